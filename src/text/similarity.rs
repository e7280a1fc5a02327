//! Detects undeclared keys that may be another name for a field. The result only rejects values; it never renames a
//! key.

use super::spelling::{fold, split_identifier};
use super::vocabulary::{ATTRIBUTE_WORDS, CONFUSABLE_WORDS, KEY_FILLER_WORDS};
use crate::cost::text_threshold::{MIN_LONG_WORD_LENGTH, MIN_PLURAL_BYTES, MIN_SHORT_WORD_LENGTH};

/// Words and abbreviations that are equivalent in a key. The first of each row is the canonical form.
const SYNONYMS: &[&[&str]] = &[
    &["email", "mail"],
    &["phone", "telephone", "tel"],
    &["zip", "postal", "postcode"],
    &["address", "addr"],
    &["number", "num", "nr", "count"],
    &["quantity", "qty"],
    &["amount", "amt"],
    &["description", "desc"],
    &["message", "msg"],
    &["language", "lang"],
    &["directory", "dir", "folder"],
    &["url", "uri", "link"],
    &["id", "identifier"],
    &["image", "img"],
    &["organization", "organisation", "org"],
    &["department", "dept"],
    &["configuration", "config"],
    &["parameter", "param"],
    &["argument", "arg"],
    &["temperature", "temp"],
    &["latitude", "lat"],
    &["longitude", "lon", "lng"],
    &["maximum", "max"],
    &["minimum", "min"],
    &["reason", "reasoning"],
];

/// Single words that expand to two.
const COMPOUNDS: &[(&str, [&str; 2])] =
    &[("dob", ["birth", "date"]), ("birthday", ["birth", "date"]), ("surname", ["last", "name"])];

/// Words that are often written without a separator after another, as in `phonenumber`.
const JOINED_SUFFIXES: &[&str] = &["address", "number", "code", "name", "path", "date"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Similarity {
    /// The same words, apart from order, plurals, synonyms, filler words and one typo: `birth_date`, `date_of_birth`.
    Equivalent,
    /// The key has the field's words and more: `work_email` for `email`.
    MoreSpecific,
    /// The field has the key's words and more: `total` for `total_price`.
    LessSpecific,
}

/// The normalized words of a key.
#[derive(Debug)]
pub(crate) struct KeyWords {
    words: Vec<String>,
    folded_name: String,
}

impl KeyWords {
    pub(crate) fn new(key: &str) -> Self {
        let mut words = Vec::new();
        for word in split_identifier(key).iter().map(|word| fold(word)) {
            let suffix =
                JOINED_SUFFIXES.iter().find(|&suffix| word.len() >= suffix.len() + 3 && word.ends_with(suffix));
            match (COMPOUNDS.iter().find(|(compound_word, _)| *compound_word == word), suffix) {
                (Some((_, parts)), _) => words.extend(parts.map(normalize_word)),
                (None, Some(suffix)) => words.extend([&word[..word.len() - suffix.len()], suffix].map(normalize_word)),
                (None, None) => words.push(normalize_word(&word)),
            }
        }
        Self { words, folded_name: fold(key) }
    }

    /// Returns how this key is similar to the declared `field`, if it may be that field.
    pub(crate) fn compare(&self, field: &Self) -> Option<Similarity> {
        if self.folded_name == field.folded_name {
            return Some(Similarity::Equivalent);
        }
        // Scripts without spaces qualify a noun by a prefix.
        let is_unspaced = |name: &str| name.chars().nth(1).is_some() && name.chars().all(|c| c >= '\u{2e80}');
        if is_unspaced(&field.folded_name) && is_unspaced(&self.folded_name) {
            let is_more_specific = self.folded_name.ends_with(&field.folded_name)
                || self
                    .folded_name
                    .strip_prefix(&field.folded_name)
                    .is_some_and(|rest| KEY_FILLER_WORDS.contains(rest));
            return (is_more_specific.then_some(Similarity::MoreSpecific))
                .or_else(|| field.folded_name.ends_with(&self.folded_name).then_some(Similarity::LessSpecific));
        }
        let is_shared = |word: &String| !KEY_FILLER_WORDS.contains(word) || field.words.len() == 1;
        if !self.words.iter().any(|word| is_shared(word) && field.contains(word)) {
            return None;
        }
        let (added_words, removed_words) = (self.subtract_words(field), field.subtract_words(self));
        // `email_status` is an attribute of the email, but `primary_email` is one.
        let is_attribute = |name: &Self, extra_words: &[&str]| {
            name.words.last().is_some_and(|last| extra_words.contains(&last.as_str()) && ATTRIBUTE_WORDS.contains(last))
        };
        match (added_words.as_slice(), removed_words.as_slice()) {
            ([], []) => Some(Similarity::Equivalent),
            (extra_words, []) if !is_attribute(self, extra_words) => Some(Similarity::MoreSpecific),
            ([], extra_words) if !is_attribute(field, extra_words) => Some(Similarity::LessSpecific),
            _ => None,
        }
    }

    fn contains(&self, word: &str) -> bool {
        self.words.iter().any(|other| other == word || is_one_edit_apart(word, other))
    }

    /// Returns the words that `other` lacks, without filler words.
    fn subtract_words(&self, other: &Self) -> Vec<&str> {
        self.words
            .iter()
            .map(String::as_str)
            .filter(|word| !other.contains(word) && !KEY_FILLER_WORDS.contains(word))
            .collect()
    }
}

/// Returns the singular of `word`, or its first synonym.
fn normalize_word(word: &str) -> String {
    let singular = match word.strip_suffix("ies") {
        Some(stem) if stem.len() > 1 => format!("{stem}y"),
        _ if ["sses", "xes", "ches"].iter().any(|suffix| word.ends_with(suffix)) => word[..word.len() - 2].into(),
        _ if word.len() < MIN_PLURAL_BYTES || ["ss", "us", "is"].iter().any(|suffix| word.ends_with(suffix)) => {
            word.into()
        }
        _ => word.strip_suffix('s').unwrap_or(word).into(),
    };
    SYNONYMS.iter().find(|row| row.contains(&singular.as_str())).map_or(singular, |row| row[0].into())
}

/// Returns whether `first` and `second` differ by one edit and are not both in `CONFUSABLE_WORDS`.
fn is_one_edit_apart(first: &str, second: &str) -> bool {
    let (shorter_word, longer_word) = if first.len() <= second.len() { (first, second) } else { (second, first) };
    if shorter_word.len() < MIN_SHORT_WORD_LENGTH
        || longer_word.len() > shorter_word.len() + 1
        || first.chars().next() != second.chars().next()
    {
        return false;
    }
    // In a short word, a substituted letter makes another word: `date`, `data`.
    let is_substitution =
        first.len() == second.len() && first.bytes().zip(second.bytes()).filter(|(a, b)| a != b).count() == 1;
    !(is_substitution && shorter_word.len() < MIN_LONG_WORD_LENGTH)
        && first.chars().chain(second.chars()).all(char::is_alphabetic)
        && strsim::osa_distance(first, second) == 1
        && !(CONFUSABLE_WORDS.contains(first) && CONFUSABLE_WORDS.contains(second))
}
