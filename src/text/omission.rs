//! Detects notes that array elements were omitted: `... 48 more`, `remaining rows omitted`.

use super::classify::{Cues, classify_text, has_cue};
use super::iter_words;
use super::vocabulary::{COMPLETION_WORDS, ET_CETERA_WORDS, REMAINDER_WORDS};
use crate::cost::text_threshold::{MAX_NOTE_BYTES, MAX_NOTE_WORD_COUNT, NOTE_PREFIX_WORD_COUNT};

/// The strength of the evidence in a text that elements were omitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OmissionCue {
    /// It states that the array is complete.
    Complete,
    None,
    /// It begins with a number, which may count elements in any language.
    Count,
    /// It refers to further elements, which may also be the ones that follow it.
    Remainder,
    /// It states an omission, which may also be that of a field.
    Omission,
    /// It has an ellipsis, or a count of further elements.
    Certain,
}

pub(crate) fn starts_with_ellipsis(text: &str) -> bool {
    ["...", "…", "⋯", ". . ."].iter().any(|ellipsis| text.starts_with(ellipsis))
}

/// Returns whether the unquoted array element `text` is a note, such as `...`, `etc.` or `48 more`.
pub(crate) fn is_omission_element(text: &str) -> bool {
    // `2 more eggs` is an element, unless it is enclosed in brackets.
    let is_count_note = || {
        (text.starts_with(['(', '<'])
            || iter_words(text).next_back().is_some_and(|word| REMAINDER_WORDS.contains(word)))
            && text.bytes().any(|byte| byte.is_ascii_digit())
            && is_certain_omission(text)
    };
    let is_placeholder =
        || text.starts_with('<') && text.contains(' ') && classify_omission_note(text) >= OmissionCue::Remainder;
    starts_with_ellipsis(text)
        || is_placeholder()
        || ET_CETERA_WORDS.contains(text.trim_end_matches('.'))
        || is_count_note()
}

/// Returns whether `text` is like `only the first 2 of 50 items are shown`.
pub(crate) fn is_partial_listing(text: &str) -> bool {
    text.len() <= MAX_NOTE_BYTES && classify_text(text).contains(Cues::PARTIAL_LISTING | Cues::LISTING)
}

/// Returns whether `note` states that further elements were omitted, unlike `null values omitted`.
pub(crate) fn is_omitted_remainder(note: &str) -> bool {
    note.len() <= MAX_NOTE_BYTES
        && has_cue(note, Cues::OMISSION)
        && (has_cue(note, Cues::REMAINDER) || iter_words(note).any(|word| REMAINDER_WORDS.contains_ignore_case(word)))
}

fn strip_delimiters(note: &str) -> &str {
    note.trim_matches(|c: char| {
        matches!(c, '/' | '*' | '#' | '(' | ')' | '[' | ']' | '<' | '>' | '（' | '）') || c.is_whitespace()
    })
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns whether `note` has the cue [`OmissionCue::Certain`]. An ordinary comment is rejected with no allocation.
pub(crate) fn is_certain_omission(note: &str) -> bool {
    let note = strip_delimiters(note);
    let has_remainder_count = || {
        let mut pairs = iter_words(note).zip(iter_words(note).skip(1));
        pairs.any(|(count, word)| is_number(count) && REMAINDER_WORDS.contains_ignore_case(word))
    };
    let has_cue = note.ends_with("...")
        || note.ends_with('…')
        || note.len() <= MAX_NOTE_BYTES && note.bytes().any(|byte| byte.is_ascii_digit()) && has_remainder_count();
    starts_with_ellipsis(note)
        || has_cue && iter_words(note).nth(MAX_NOTE_WORD_COUNT).is_none()
        || is_partial_listing(note)
}

/// Classifies `note`, a comment with its delimiters or a line of text.
pub(crate) fn classify_omission_note(note: &str) -> OmissionCue {
    if is_certain_omission(note) {
        return OmissionCue::Certain;
    }
    if note.len() > MAX_NOTE_BYTES {
        return OmissionCue::None;
    }
    let first_word = iter_words(note).next();
    if has_cue(note, Cues::OMISSION) {
        OmissionCue::Omission
    } else if first_word.is_some_and(|word| COMPLETION_WORDS.contains_ignore_case(word)) {
        OmissionCue::Complete
    } else if iter_words(note).take(NOTE_PREFIX_WORD_COUNT).any(|word| REMAINDER_WORDS.contains_ignore_case(word))
        || has_cue(note, Cues::REMAINDER)
    {
        OmissionCue::Remainder
    } else if first_word.is_some_and(is_number) {
        OmissionCue::Count
    } else {
        OmissionCue::None
    }
}
