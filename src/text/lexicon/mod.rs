//! The lexicon: every natural-language word and phrase that affects a result, in one text file per language.
//!
//! To add a language, add its file to [`files::FILES`]. The entries of all languages apply to every input.
//!
//! # Syntax
//!
//! A line that starts with `#` is a comment. `[name]` starts a section, which a file may omit. Entries are in lower
//! case, and are separated by `|` or a line break.
//!
//! A section `[words.name]` is one of the [`WordList`]s in `vocabulary`. Its entries are compared with a whole word.
//!
//! A section `[cue.name]` has the phrases for one of the `Cues` in `classify`. They are searched for in text, as whole
//! words, in any letter case, and regardless of the punctuation between the words of one sentence. Each Chinese,
//! Japanese or Korean character counts as a word, so phrases in those scripts match anywhere.
//!
//! | Entry | Matches |
//! |---|---|
//! | `^wait` | at the start of a sentence or of the text |
//! | `scratch that$` | at the end of a sentence or of the text |
//! | `omit*`, `*beispiel` | also as the start, or the end, of a longer word |
//! | `no,` `result:` `anything else?` | only before that punctuation mark, in ASCII or full width |

mod files;

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashSet;

pub(super) use self::files::iter_sections;
use super::letter::is_spaced_letter;
use super::{is_unspaced_letter, to_lowercase};

/// No entry of a [`WordList`] is longer.
const MAX_WORD_BYTES: usize = 48;

/// Returns whether a word can end with `before`, if `after` follows it.
fn is_word_boundary(before: &str, after: &str) -> bool {
    !(before.ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter))
}

/// Returns the byte range of the last occurrence of `phrase` in `text` as whole words.
pub(crate) fn find_phrase(text: &str, phrase: &str) -> Option<Range<usize>> {
    let is_boundary = |offset: usize| is_word_boundary(&text[..offset], &text[offset..]);
    let mut ranges = text.rmatch_indices(phrase).map(|(start, _)| start..start + phrase.len());
    ranges.find(|range| is_boundary(range.start) && is_boundary(range.end))
}

/// The entries of the sections `[words.name]`, which are read on first use.
pub(crate) struct WordList {
    name: &'static str,
    entries: OnceLock<Vec<&'static str>>,
    set: OnceLock<HashSet<&'static str>>,
    /// The length of the longest ASCII entry.
    max_ascii_bytes: OnceLock<usize>,
}

impl WordList {
    pub(super) const fn new(name: &'static str) -> Self {
        Self { name, entries: OnceLock::new(), set: OnceLock::new(), max_ascii_bytes: OnceLock::new() }
    }

    /// Iterates over the entries in file order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static str> {
        let sections = iter_sections("words").filter(|(name, _)| *name == self.name);
        self.entries.get_or_init(|| sections.flat_map(|(_, entries)| entries).collect()).iter().copied()
    }

    /// Returns whether `word`, which must be in lower case, is an entry.
    #[inline]
    pub(crate) fn contains(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.iter().collect()).contains(word)
    }

    /// Returns whether `word` is an entry in any letter case. An ASCII `word` needs no allocation.
    pub(crate) fn contains_ignore_case(&self, word: &str) -> bool {
        let mut buffer = [0; MAX_WORD_BYTES];
        let Some(lowercase) = buffer.get_mut(..word.len()) else { return false };
        if !word.is_ascii() {
            return self.contains(&to_lowercase(word));
        }
        lowercase.copy_from_slice(word.as_bytes());
        lowercase.make_ascii_lowercase();
        str::from_utf8(lowercase).is_ok_and(|word| self.contains(word))
    }

    /// Returns the text after the longest entry that begins `text`, in any letter case.
    pub(crate) fn strip_prefix_from<'t>(&self, text: &'t str) -> Option<&'t str> {
        let is_prefix = |entry: &&str| {
            text.get(..entry.len()).is_some_and(|prefix| prefix.chars().flat_map(char::to_lowercase).eq(entry.chars()))
        };
        self.iter().filter(is_prefix).map(str::len).max().map(|length| &text[length..])
    }

    /// Like [`Self::strip_prefix_from`], but the entry must end at a word boundary.
    pub(crate) fn strip_leading_words<'t>(&self, text: &'t str) -> Option<&'t str> {
        let ends = (1..=text.len().min(MAX_WORD_BYTES)).rev();
        let mut splits = ends.filter_map(|end| text.split_at_checked(end));
        let is_entry = |&(prefix, rest): &(&str, &str)| {
            prefix.ends_with(char::is_alphanumeric)
                && is_word_boundary(prefix, rest)
                && self.contains_ignore_case(prefix)
        };
        splits.find(is_entry).map(|(_, rest)| rest)
    }

    /// Returns whether an entry occurs in `text` as whole words, in any letter case.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        let lowercase = to_lowercase(text);
        self.iter().any(|entry| find_phrase(&lowercase, entry).is_some())
    }

    /// Returns whether the last words of `text` are an entry, in any letter case.
    pub(crate) fn is_suffix_of(&self, text: &str) -> bool {
        let is_word_start = |&(offset, c): &(usize, char)| {
            let text_before = text[..offset].trim_end_matches(['\'', '’']);
            is_unspaced_letter(c) || !text_before.ends_with(is_spaced_letter)
        };
        if !text.ends_with(char::is_alphanumeric) {
            return false;
        }
        let max_bytes = if text.as_bytes()[text.len().saturating_sub(MAX_WORD_BYTES)..].is_ascii() {
            *self
                .max_ascii_bytes
                .get_or_init(|| self.iter().filter(|entry| entry.is_ascii()).map(str::len).max().unwrap_or(0))
        } else {
            MAX_WORD_BYTES
        };
        let characters = text.char_indices().rev().take_while(|(offset, _)| text.len() - offset <= max_bytes);
        characters.filter(is_word_start).any(|(offset, _)| self.contains_ignore_case(&text[offset..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::vocabulary::WORD_LISTS;

    #[test]
    fn sections_are_known_and_entries_are_well_formed() {
        let section_count: usize = files::FILES.iter().map(|file| file.matches('[').count()).sum();
        assert_eq!(iter_sections("cue").count() + iter_sections("words").count(), section_count);
        for (name, entries) in iter_sections("cue").chain(iter_sections("words")) {
            for entry in entries {
                assert!(entry.contains(char::is_alphanumeric) && entry == to_lowercase(entry), "{name}: {entry:?}");
            }
        }
        for (name, mut entries) in iter_sections("words") {
            assert!(WORD_LISTS.iter().any(|list| list.name == name), "unknown section `words.{name}`");
            assert!(entries.all(|entry| entry.len() <= MAX_WORD_BYTES), "{name}");
        }
        for list in WORD_LISTS {
            assert!(list.iter().next().is_some(), "missing section `words.{}`", list.name);
        }
    }
}
