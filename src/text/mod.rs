//! Natural-language utilities: the lexicon, the classifier, name normalization and typo detection.

pub(crate) mod answer_label;
mod automaton;
#[cfg(test)]
mod automaton_builder;
pub(crate) mod boolean;
pub(crate) mod classify;
pub(crate) mod closing;
mod letter;
pub(crate) mod lexicon;
mod normalize;
pub(crate) mod omission;
pub(crate) mod similarity;
pub(crate) mod spelling;
mod split;
pub(crate) mod typo;
pub(crate) mod unit_symbols;
pub(crate) mod units;
pub(crate) mod vocabulary;

pub(crate) use self::letter::is_unspaced_letter;
pub(crate) use self::split::{iter_words, split_sentences};
use crate::byte_search::{find_last_byte, iter_chars};

/// Iterates over the sentences of `text` that have a word.
pub(crate) fn iter_sentences(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    split_sentences(text).filter(|sentence| sentence.contains(char::is_alphanumeric))
}

/// Sentence terminators for text that may contain decimal points.
pub(crate) const SENTENCE_ENDS: [&str; 5] = [". ", "! ", "? ", "\n", "。"];

/// Returns the part of `text` after the last of the [`SENTENCE_ENDS`].
pub(crate) fn get_last_sentence(text: &str) -> &str {
    let bytes = text.as_bytes();
    let mut end = bytes.len();
    while let Some(offset) = find_last_byte(&bytes[..end], *b"\n.!?\x82") {
        match bytes[offset..] {
            [b'.' | b'!' | b'?', b' ', ..] => return &text[offset + 2..],
            [b'\n', ..] => return &text[offset + 1..],
            _ if bytes[..=offset].ends_with("。".as_bytes()) => return &text[offset + 1..],
            _ => end = offset,
        }
    }
    text
}

/// Returns whether `c` separates two clauses of a sentence.
pub(crate) fn is_clause_end(c: char) -> bool {
    matches!(c, ',' | ';' | '，' | '；' | '、' | '—' | '–')
}

/// Returns whether `after`, the text after a value or a call, begins a sentence on its line. `before` precedes it.
pub(crate) fn begins_sentence(before: &str, after: &str) -> bool {
    // After a word, it is inside a sentence, which a capitalized noun may continue.
    after.trim_start_matches([' ', '\t']).starts_with(char::is_uppercase)
        && !before.trim_end_matches([' ', '\t']).ends_with(char::is_alphabetic)
}

/// Returns the offset after the first sentence of `text`. A point inside a word or number does not end one.
pub(crate) fn find_sentence_end(text: &str) -> usize {
    let mut terminators = iter_chars(text, ['.', '!', '?', '\n', '。', '！', '？']);
    let ends_sentence = |&(offset, terminator): &(usize, char)| {
        terminator != '.' || !text[offset + 1..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
    };
    terminators.find(ends_sentence).map_or(text.len(), |(offset, terminator)| offset + terminator.len_utf8())
}

/// Iterates over the words of `text` with their byte offsets.
pub(crate) fn split_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    iter_words(text).filter_map(move |word| Some((text.substr_range(word)?.start, word)))
}

/// Converts `word` to lower case with ASCII apostrophes, as in the word lists.
pub(crate) fn to_lowercase(word: &str) -> String {
    if word.is_ascii() { word.to_ascii_lowercase() } else { word.to_lowercase().replace('’', "'") }
}
