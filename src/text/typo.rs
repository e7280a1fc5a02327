//! Detects one unambiguous typo: a transposed, doubled or omitted letter in a long name.

use super::spelling::split_identifier;
use super::vocabulary::{CONFUSABLE_WORDS, PREFIXED_WORDS};
use crate::cost::text_threshold::{MIN_LONG_NAME_LENGTH, MIN_LONG_WORD_LENGTH, MIN_SHORT_WORD_LENGTH};

/// The kind of a declared name. An enum value is data, so it tolerates fewer differences than a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NameKind {
    #[default]
    Key,
    EnumValue,
}

/// The single edit that turns a declared word into the source word, with its byte offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Typo {
    Transposed(usize),
    Doubled,
    Omitted(usize),
}

/// Returns whether `source_text`, which is folded, is `declared_name` with one typo that does not produce another word.
pub(crate) fn is_typo_of(source_text: &str, declared_name: &str, kind: NameKind) -> bool {
    let words = split_identifier(declared_name);
    let is_long_name = words.iter().map(String::len).sum::<usize>() >= MIN_LONG_NAME_LENGTH;
    words.iter().enumerate().any(|(index, word)| {
        let (prefix, suffix) = (words[..index].concat(), words[index + 1..].concat());
        let Some(source_word) = source_text.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix)) else {
            return false;
        };
        let Some(typo) = find_typo(source_word, word).filter(|_| !CONFUSABLE_WORDS.contains(source_word)) else {
            return false;
        };
        let is_long_word = word.len() >= MIN_LONG_WORD_LENGTH;
        let is_long_key = is_long_name && kind == NameKind::Key;
        match typo {
            Typo::Doubled => is_long_word || (is_long_name && word.len() >= MIN_SHORT_WORD_LENGTH),
            Typo::Transposed(offset) => {
                offset > 0 && (is_long_word || (is_long_name && word.len() >= MIN_SHORT_WORD_LENGTH))
            }
            // The first letter may be a prefix, and the last one an inflection.
            Typo::Omitted(0) => is_long_key && is_long_word && index > 0 && !PREFIXED_WORDS.contains(word),
            Typo::Omitted(offset) if offset + 1 == word.len() => {
                is_long_key && word.len() >= MIN_LONG_NAME_LENGTH && !word.ends_with(['s', 'd', 'r', 'e', 'y'])
            }
            Typo::Omitted(offset) => {
                (is_long_word && (offset > 1 || is_long_name)) || (is_long_key && word.len() > MIN_SHORT_WORD_LENGTH)
            }
        }
    })
}

fn find_typo(source_text: &str, declared_name: &str) -> Option<Typo> {
    let (source_text, declared_name) = (source_text.as_bytes(), declared_name.as_bytes());
    if !source_text.iter().chain(declared_name).all(u8::is_ascii_lowercase) {
        return None;
    }
    let offset = source_text.iter().zip(declared_name).take_while(|(first, second)| first == second).count();
    let is_repeat = |letter: u8| offset > 0 && declared_name[offset - 1] == letter;
    match (&source_text[offset..], &declared_name[offset..]) {
        ([letter, rest @ ..], expected) if rest == expected && is_repeat(*letter) => Some(Typo::Doubled),
        // Either letter of a pair may be the omitted one.
        (rest, [letter, expected @ ..]) if rest == expected => {
            Some(Typo::Omitted(offset - usize::from(expected.is_empty() && is_repeat(*letter))))
        }
        ([a, b, rest @ ..], [c, d, expected @ ..]) if (a, b) == (d, c) && rest == expected => {
            Some(Typo::Transposed(offset))
        }
        _ => None,
    }
}
