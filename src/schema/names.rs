//! A table of keys or enum values, with lookup by exact match, by normalized form and by edit distance.

use std::cell::RefCell;
use std::sync::OnceLock;

use foldhash::HashMap;

use crate::cost::fuel;
use crate::cost::text_threshold::{MAX_NAME_BYTES, MAX_TYPO_SEARCH_NAME_COUNT, MIN_OTHER_NAME_DISTANCE};
use crate::text::similarity::{KeyWords, Similarity};
use crate::text::spelling::{compute_folded_checksum, fold, fold_into, has_digit_separator_conflict};
use crate::text::typo::{NameKind, is_typo_of};
use crate::text::unit_symbols::has_unit_case_conflict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Match {
    One(usize),
    Several,
}

#[derive(Debug, Default)]
pub(crate) struct Names {
    entries: Vec<Box<str>>,
    /// An open-addressing hash table with a load factor of at most 1/3.
    slots: Vec<Slot>,
    /// Built on the first failed exact lookup, which valid input never causes.
    normalized_table: OnceLock<NormalizedTable>,
    /// The words of each name, built for the first undeclared key.
    words: OnceLock<Vec<KeyWords>>,
    kind: NameKind,
}

#[derive(Debug, Default)]
struct NormalizedTable {
    matches: HashMap<String, Match>,
    /// A bit set of the checksums of the keys of `matches`, which rejects most other text before it is folded.
    checksums: [u64; 4],
}

/// Stores a short name inline, so that a lookup reads no other memory.
#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    end_words: (u64, u64),
    len: u32,
    /// The index in `entries` plus one; 0 in an empty slot.
    index_plus_one: u32,
}

impl Names {
    /// Creates a table of `names` in their order, without duplicates.
    pub(crate) fn new<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        let names: Vec<&str> = names.into_iter().collect();
        let slots = vec![Slot::default(); (names.len() * 3).next_power_of_two()];
        let mut table = Self { entries: Vec::with_capacity(names.len()), slots, ..Self::default() };
        for name in names {
            if let Err(slot) = table.find_slot(name.as_bytes()) {
                table.entries.push(name.into());
                table.slots[slot] = Slot {
                    end_words: read_end_words(name.as_bytes()),
                    len: name.len() as u32,
                    index_plus_one: table.entries.len() as u32,
                };
            }
        }
        table
    }

    /// Creates a table of enum `values`, in which the case of unit symbols and digit separators are significant.
    pub(crate) fn from_enum_values<'n>(values: impl IntoIterator<Item = &'n str>) -> Self {
        Self { kind: NameKind::EnumValue, ..Self::new(values) }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &str {
        &self.entries[index]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().map(|name| &**name)
    }

    #[inline(always)]
    pub(crate) fn find_exact(&self, name: &[u8]) -> Option<usize> {
        if self.entries.is_empty() { None } else { self.find_slot(name).ok() }
    }

    /// Returns the index of `name`, or else the empty slot at which to insert it.
    #[inline(always)]
    fn find_slot(&self, name: &[u8]) -> Result<usize, usize> {
        let mask = self.slots.len() - 1;
        let (head, tail) = read_end_words(name);
        let mut slot = compute_hash(name, head, tail) & mask;
        loop {
            let entry = &self.slots[slot];
            let Some(index) = (entry.index_plus_one as usize).checked_sub(1) else { return Err(slot) };
            if entry.end_words == (head, tail)
                && entry.len as usize == name.len()
                && (name.len() <= 16 || self.entries[index].as_bytes() == name)
            {
                return Ok(index);
            }
            slot = (slot + 1) & mask;
        }
    }

    /// Returns the name that matches `text`, ignoring case, accents and separators.
    pub(crate) fn find_normalized(&self, text: &str) -> Option<Match> {
        thread_local!(static BUFFER: RefCell<String> = const { RefCell::new(String::new()) });
        if let Some(index) = self.find_exact(text.as_bytes()) {
            return Some(Match::One(index));
        }
        if self.entries.is_empty() || text.len() > MAX_NAME_BYTES {
            return None;
        }
        let table = self.get_normalized_table();
        if compute_folded_checksum(text)
            .is_some_and(|sum| table.checksums[usize::from(sum / 64)] >> (sum % 64) & 1 == 0)
        {
            return None;
        }
        let name_match = BUFFER.with_borrow_mut(|normalized_name| {
            fold_into(text, normalized_name);
            table.matches.get(normalized_name.as_str()).copied()
        })?;
        let index = if let Match::One(index) = name_match {
            index
        } else {
            // Names that differ in their separators are distinguishable if `text` differs from one only in case.
            let mut case_matches = (0..self.len()).filter(|&index| self.get(index).eq_ignore_ascii_case(text));
            let (Some(index), None) = (case_matches.next(), case_matches.next()) else { return Some(Match::Several) };
            index
        };
        let is_other_value = self.kind == NameKind::EnumValue
            && (has_digit_separator_conflict(text, self.get(index))
                || has_unit_case_conflict(text, self.get(index), &self.iter()));
        (!is_other_value).then_some(Match::One(index))
    }

    /// Returns the index of each name that the undeclared `key` may refer to.
    pub(crate) fn find_similar(&self, key: &str) -> Vec<(usize, Similarity)> {
        if key.len() > MAX_NAME_BYTES {
            return Vec::new();
        }
        let (key, names) = (KeyWords::new(key), self.words.get_or_init(|| self.iter().map(KeyWords::new).collect()));
        names.iter().enumerate().filter_map(|(index, name)| Some((index, key.compare(name)?))).collect()
    }

    /// Estimates the steps of `find_by_edit_distance`. A small table costs 0, so that realistic input never exhausts
    /// its fuel.
    pub(crate) fn estimate_typo_steps(&self, text: &str) -> usize {
        if self.len() > MAX_TYPO_SEARCH_NAME_COUNT {
            0
        } else {
            fuel::get_typo_search_steps(self.len(), text.len().min(MAX_NAME_BYTES))
        }
    }

    /// Returns the index of the name of which `text` is an unambiguous single-edit typo.
    pub(crate) fn find_by_edit_distance(&self, text: &str) -> Option<usize> {
        if text.len() > MAX_NAME_BYTES || self.len() > MAX_TYPO_SEARCH_NAME_COUNT {
            return None;
        }
        let text = fold(text);
        let is_near = |name: &str, max_edits: usize| is_within_edit_distance(name, &text, max_edits);
        let has_same_first_byte = |name: &str| name.as_bytes().first() == text.as_bytes().first();
        let (_, &Match::One(index)) = self
            .get_normalized_table()
            .matches
            .iter()
            .find(|(name, _)| has_same_first_byte(name) && is_near(name, 1))?
        else {
            return None;
        };
        let is_unique = || {
            self.get_normalized_table().matches.keys().filter(|name| is_near(name, MIN_OTHER_NAME_DISTANCE - 1)).count()
                == 1
        };
        (is_typo_of(&text, self.get(index), self.kind) && is_unique()).then_some(index)
    }

    #[inline]
    fn get_normalized_table(&self) -> &NormalizedTable {
        self.normalized_table.get_or_init(|| {
            let mut table = NormalizedTable::default();
            for (index, name) in self.iter().map(fold).enumerate() {
                if let Some(sum) = compute_folded_checksum(&name) {
                    table.checksums[usize::from(sum / 64)] |= 1 << (sum % 64);
                }
                table
                    .matches
                    .entry(name)
                    .and_modify(|name_match| *name_match = Match::Several)
                    .or_insert(Match::One(index));
            }
            table
        })
    }
}

/// Returns whether the edit distance between `a` and `b` is at most `max_edits`.
fn is_within_edit_distance(a: &str, b: &str, max_edits: usize) -> bool {
    if a.len().abs_diff(b.len()) > max_edits {
        return false;
    }
    // The distance takes quadratic time, so strip the common prefix and suffix, and check byte parity first.
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let prefix_length = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    let suffix_length =
        a[prefix_length..].iter().rev().zip(b[prefix_length..].iter().rev()).take_while(|(x, y)| x == y).count();
    let (a, b) = (&a[prefix_length..a.len() - suffix_length], &b[prefix_length..b.len() - suffix_length]);
    let compute_byte_parity = |name: &[u8]| name.iter().fold(0_u64, |parity_bits, byte| parity_bits ^ 1 << (byte % 64));
    (compute_byte_parity(a) ^ compute_byte_parity(b)).count_ones() as usize <= 2 * max_edits
        && strsim::osa_distance(&String::from_utf8_lossy(a), &String::from_utf8_lossy(b)) <= max_edits
}

/// Returns the first and last bytes of `name` as two words, which cover a name of up to 16 bytes.
#[inline(always)]
fn read_end_words(name: &[u8]) -> (u64, u64) {
    if let (Some(head), Some(tail)) = (name.first_chunk::<8>(), name.last_chunk()) {
        (u64::from_le_bytes(*head), u64::from_le_bytes(*tail))
    } else if let (Some(head), Some(tail)) = (name.first_chunk::<4>(), name.last_chunk()) {
        (u32::from_le_bytes(*head).into(), u32::from_le_bytes(*tail).into())
    } else if let (Some(&head), Some(&tail)) = (name.first(), name.last()) {
        (u64::from(head) << 8 | u64::from(name[name.len() / 2]), tail.into())
    } else {
        (0, 0)
    }
}

/// Only the schema's names are inserted, so the input cannot flood the table and the hash needs no seed.
#[inline(always)]
fn compute_hash(name: &[u8], mut head: u64, tail: u64) -> usize {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    if name.len() > 16 {
        for word in name[8..].as_chunks::<8>().0.iter().take(8) {
            head = (head.rotate_left(23) ^ u64::from_le_bytes(*word)).wrapping_mul(MULTIPLIER);
        }
    }
    let product =
        u128::from(head ^ MULTIPLIER) * u128::from(tail ^ MULTIPLIER.rotate_left(31) ^ (name.len() as u64) << 56);
    ((product >> 64) as u64 ^ (product as u64) >> 32) as usize
}
