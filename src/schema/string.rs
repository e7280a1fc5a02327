//! The constraints on a string.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};

use crate::cost::schema_limit::{MIN_PATTERN_STEP_LIMIT, PATTERN_STEPS_PER_BYTE, PATTERN_TIER_COUNT};
use crate::limit::Limit;

/// The formats that are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Date,
    Time,
    DateTime,
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub(crate) source: Box<str>,
    /// The regex compiled with each step limit. All but the first are built lazily, for long strings.
    tiers: Box<[OnceLock<Option<Regex>>; PATTERN_TIER_COUNT]>,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Option<Self> {
        let pattern = Self { source: source.into(), tiers: Box::default() };
        pattern.get_regex(0).is_some().then_some(pattern)
    }

    fn get_regex(&self, tier: usize) -> Option<&Regex> {
        let build = || {
            RegexBuilder::new(&jsonschema_regex::to_rust_regex(&self.source).ok()?)
                .backtrack_limit(MIN_PATTERN_STEP_LIMIT << tier)
                .build()
                .ok()
        };
        self.tiers[tier].get_or_init(build).as_ref()
    }

    pub(crate) fn matches(&self, text: &str) -> Result<bool, Limit> {
        let try_match = |tier: usize| self.get_regex(tier)?.is_match(text).ok();
        let scaled_tier = (text.len() * PATTERN_STEPS_PER_BYTE / MIN_PATTERN_STEP_LIMIT).max(1).ilog2() as usize;
        try_match(0).or_else(|| try_match(scaled_tier.min(PATTERN_TIER_COUNT - 1))).ok_or(Limit::Pattern)
    }
}

#[derive(Debug)]
pub(crate) struct StringConstraints {
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) format: Option<Format>,
    /// The source text of `format`, whether or not it is checked.
    pub(super) format_name: Box<str>,
}

impl StringConstraints {
    /// Returns whether every string is allowed.
    #[inline]
    pub(crate) fn is_unconstrained(&self) -> bool {
        self.min == 0 && self.max == usize::MAX && self.patterns.is_empty() && self.format.is_none()
    }

    /// Checks the length of `text` and the patterns. `align` checks the format.
    pub(crate) fn allows(&self, text: &str) -> Result<bool, Limit> {
        let is_length_certainly_valid = text.len() <= self.max && text.len().div_ceil(4) >= self.min;
        if !is_length_certainly_valid && !(self.min..=self.max).contains(&text.chars().count()) {
            return Ok(false);
        }
        self.patterns.iter().try_fold(true, |is_match, pattern| Ok(is_match && pattern.matches(text)?))
    }
}
