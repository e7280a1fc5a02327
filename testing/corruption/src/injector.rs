//! Decides where each corruption is applied, and records the applied ones.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::{CorruptedText, Corruption};

pub(crate) fn choose_item<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    // Sample a `u32`, so that a seed gives the same index on every platform.
    choices[rng.u32(..choices.len() as u32) as usize]
}

pub(crate) struct CorruptionInjector {
    pub(crate) rng: Rng,
    /// Whether JSON is pretty-printed, with one member per line.
    pub(crate) is_pretty: bool,
    enabled_corruptions: BTreeSet<Corruption>,
    applied_corruptions: BTreeSet<Corruption>,
}

impl CorruptionInjector {
    pub(crate) fn new(corruptions: &[Corruption], seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x5a9_d00d);
        let is_pretty = rng.u8(..3) == 0;
        let mut injector = Self {
            rng,
            is_pretty,
            enabled_corruptions: corruptions.iter().copied().collect(),
            applied_corruptions: BTreeSet::new(),
        };
        if injector.is_enabled(Corruption::Truncation) {
            // Truncated after an inner quote, these strings would appear complete.
            injector.disable_corruptions(&[Corruption::Concatenation, Corruption::RawQuotes]);
        }
        injector
    }

    pub(crate) fn is_enabled(&self, corruption: Corruption) -> bool {
        self.enabled_corruptions.contains(&corruption)
    }

    pub(crate) fn has_applied(&self, corruption: Corruption) -> bool {
        self.applied_corruptions.contains(&corruption)
    }

    pub(crate) fn disable_corruptions(&mut self, corruptions: &[Corruption]) {
        self.enabled_corruptions.retain(|corruption| !corruptions.contains(corruption));
    }

    /// Records `corruption` as applied and returns `true` if it is enabled. The caller must then modify the text.
    pub(crate) fn try_apply(&mut self, corruption: Corruption) -> bool {
        let is_enabled = self.is_enabled(corruption);
        self.applied_corruptions.extend(is_enabled.then_some(corruption));
        is_enabled
    }

    /// Like `try_apply`, with probability 3/4.
    pub(crate) fn try_apply_randomly(&mut self, corruption: Corruption) -> bool {
        self.is_enabled(corruption) && self.rng.u8(..4) != 0 && self.try_apply(corruption)
    }

    pub(crate) fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choose_item(&mut self.rng, choices)
    }

    /// Returns a random character boundary strictly inside `text`.
    pub(crate) fn pick_inner_offset(&mut self, text: &str) -> Option<usize> {
        let offsets: Vec<_> = text.char_indices().skip(1).map(|(offset, _)| offset).collect();
        (!offsets.is_empty()).then(|| self.choose_item(&offsets))
    }

    pub(crate) fn build_output(self, text: String, finished: Option<bool>) -> CorruptedText {
        CorruptedText { text, applied: self.applied_corruptions.into_iter().collect(), finished }
    }
}
