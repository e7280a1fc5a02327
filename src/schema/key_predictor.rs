//! Predicts the next key of an object from the previous one, so that reading a key is one comparison.

use std::sync::atomic::{AtomicU32, Ordering};

use super::Names;
use crate::span::get_block;

/// The length of two quotes and a colon.
const DELIMITER_BYTES: usize = 3;

/// A key that matches its prediction.
#[derive(Clone, Copy)]
pub(crate) struct PredictedKey<'a> {
    pub(crate) field_index: usize,
    pub(crate) name: &'a str,
    /// The offset after the colon.
    pub(crate) end: usize,
    pub(crate) is_single_quoted: bool,
}

/// The source text of one field's key, with its colon.
#[derive(Debug)]
struct KeyPattern {
    /// Its first 16 bytes with each kind of quote, and a mask of the bits that they occupy.
    double_quoted_head: u128,
    single_quoted_head: u128,
    mask: u128,
    name: Box<str>,
    /// The index of the pattern that followed this one most recently.
    successor: AtomicU32,
}

impl KeyPattern {
    fn new(name: &str, successor: usize) -> Self {
        let is_verbatim = !name.is_empty() && !name.contains(|c| matches!(c, '"' | '\'' | '\\' | ..' '));
        let create_head = |quote: u8| {
            let (mut head, key) = ([0; 16], [quote].into_iter().chain(name.bytes()).chain([quote, b':']));
            head.iter_mut().zip(key).for_each(|(target, byte)| *target = byte);
            u128::from_le_bytes(head)
        };
        let key_length = name.len() + DELIMITER_BYTES;
        Self {
            double_quoted_head: create_head(b'"'),
            single_quoted_head: create_head(b'\''),
            // With an empty mask nothing matches, as a name that may need escapes requires.
            mask: if is_verbatim { u128::MAX >> (128 - 8 * key_length.min(16)) } else { 0 },
            name: name.into(),
            successor: AtomicU32::new(successor as u32),
        }
    }

    #[inline(never)]
    fn matches_long_name(&self, key: &[u8]) -> bool {
        key[1..].strip_prefix(self.name.as_bytes()).is_some_and(|rest| rest.first_chunk() == Some(&[key[0], b':']))
    }
}

/// It learns the key order from the inputs, and is shared between threads. A prediction never changes a result.
#[derive(Debug)]
pub(crate) struct KeyPredictor {
    /// One pattern for each field, then one for the start of the object.
    patterns: Box<[KeyPattern]>,
}

impl KeyPredictor {
    pub(super) fn new(names: &Names) -> Self {
        let create_pattern = |(index, name)| KeyPattern::new(name, (index + 1) % (names.len() + 1));
        Self { patterns: names.iter().chain([""]).enumerate().map(create_pattern).collect() }
    }

    /// Returns the key that is predicted after the field `previous_index`, if `bytes` has it at `offset`. At the start of
    /// an object, `previous_index` is the field count.
    #[inline(always)]
    pub(crate) fn match_next(&self, previous_index: usize, bytes: &[u8], offset: usize) -> Option<PredictedKey<'_>> {
        let index = self.patterns.get(previous_index)?.successor.load(Ordering::Relaxed) as usize;
        let pattern = self.patterns.get(index)?;
        let head = u128::from_le_bytes(*get_block(bytes, offset)?) & pattern.mask;
        let is_single_quoted = head != pattern.double_quoted_head;
        let key_length = pattern.name.len() + DELIMITER_BYTES;
        let is_match = (!is_single_quoted || head == pattern.single_quoted_head)
            && (key_length <= 16 || pattern.matches_long_name(&bytes[offset..]));
        is_match.then_some(PredictedKey {
            field_index: index,
            name: &pattern.name,
            end: offset + key_length,
            is_single_quoted,
        })
    }

    /// Records that the field `index` followed the field `previous_index`.
    #[inline]
    pub(crate) fn record_successor(&self, previous_index: usize, index: usize) {
        // A redundant store would invalidate the cache line in other threads.
        if let Some(previous_pattern) = self.patterns.get(previous_index)
            && previous_pattern.successor.load(Ordering::Relaxed) != index as u32
        {
            previous_pattern.successor.store(index as u32, Ordering::Relaxed);
        }
    }
}
