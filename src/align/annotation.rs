//! An enum value with an annotation that does not change it: emoji, an explanation, or the name of its class.

use super::enum_value::{find_mentions, split_phrase_words};
use crate::cost::RepairKind;
use crate::cost::align_limit::MAX_EXPLANATION_BYTES;
use crate::schema::{Match, Names};
use crate::text::boolean::parse_boolean_word;
use crate::text::classify::{Cues, classify_text, has_cue};
use crate::text::spelling::{fold, split_identifier};
use crate::text::vocabulary::{AFFIRMATIVE_LABELS, NEGATIVE_LABELS, NULL_WORDS, WEAKENING_PHRASES};
use crate::text::{is_unspaced_letter, iter_words};

/// Symbols that negate any value but a negative one.
const NEGATING_SYMBOLS: &str = "❌❎✖✗✘✕☒☐🚫⛔👎🙅";
/// Symbols that contradict an affirmative value.
const WARNING_SYMBOLS: &str = "🔴🟥🛑⚠🚨🟡🟠🚩";
/// Symbols that contradict a negative value.
const AFFIRMING_SYMBOLS: &str = "✅✔✓☑👍🟢🟩";
/// Symbols that weaken any value.
const DOUBT_SYMBOLS: &str = "❓❔🤔🤷🙄🙃";

/// Returns the index of the one of `names` that `text` has with an annotation, and the repair that removes that.
pub(super) fn find_annotated_value(names: &Names, text: &str) -> Option<(usize, RepairKind)> {
    if text.len() > MAX_EXPLANATION_BYTES {
        return None;
    }
    if let Some(index) = find_decorated_value(names, text).or_else(|| find_class_member(names, text)) {
        return Some((index, RepairKind::EnumSpelling));
    }
    let (value, explanation) = split_explanation(text)?;
    let index = find_decorated_value(names, value)?;
    is_consistent_explanation(names, index, explanation).then_some((index, RepairKind::EnumPhrase))
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{2793}' | '\u{2b1b}'..='\u{2b55}' | '\u{23e9}'..='\u{23fa}' | '\u{1f300}'..='\u{1faff}')
        || matches!(c, 'ℹ' | '\u{fe0f}' | '\u{200d}')
}

fn find_value(names: &Names, text: &str) -> Option<usize> {
    if let Match::One(index) = names.find_normalized(text)? { Some(index) } else { None }
}

/// Returns the index of the name that `text` is, apart from emoji before and after it that do not contradict it.
fn find_decorated_value(names: &Names, text: &str) -> Option<usize> {
    let value = text.trim_matches(|c: char| is_emoji(c) || c.is_whitespace() || c == '*');
    let index = find_value(names, value).filter(|_| !value.is_empty())?;
    let is_part_of_name = text.matches(is_emoji).any(|emoji| names.iter().any(|name| name.contains(emoji)));
    (!is_part_of_name && !has_contradicting_symbol(names.get(index), text)).then_some(index)
}

pub(crate) fn has_contradicting_symbol(name: &str, text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let has_symbol = |symbols: &str| text.contains(|c| symbols.contains(c));
    let (words, boolean) = (split_identifier(name), parse_boolean_word(name));
    let is_negative = boolean == Some(false) || words.iter().any(|word| NEGATIVE_LABELS.contains(word));
    let is_affirmative = boolean == Some(true) || words.iter().any(|word| AFFIRMATIVE_LABELS.contains(word));
    has_symbol(DOUBT_SYMBOLS)
        || if is_negative {
            has_symbol(AFFIRMING_SYMBOLS)
        } else {
            has_symbol(NEGATING_SYMBOLS) || is_affirmative && has_symbol(WARNING_SYMBOLS)
        }
}

/// Returns the index of the name that `text` has as the member of a Python enum: `Color.RED`.
fn find_class_member(names: &Names, text: &str) -> Option<usize> {
    let (class, member) = text.split_once('.')?;
    let is_identifier = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let is_class = is_identifier(class)
        && class.starts_with(char::is_uppercase)
        && class.contains(char::is_lowercase)
        && names.find_normalized(class).is_none()
        && !has_cue(class, Cues::HEDGE);
    find_value(names, member).filter(|_| is_class && is_identifier(member))
}

/// Splits `text` at its first dash, colon or opening parenthesis. A hyphen needs a space on both sides.
fn split_explanation(text: &str) -> Option<(&str, &str)> {
    let separators = [" - ", " -- ", "–", "—", ": ", "：", " (", "（"].into_iter();
    let (offset, separator) = separators.filter_map(|separator| Some((text.find(separator)?, separator))).min()?;
    Some((&text[..offset], text[offset + separator.len()..].trim_matches([' ', '—', ')', '）', '.', '。'])))
}

/// Returns whether `explanation` neither retracts nor weakens the name at `index`, nor offers another of `names`.
fn is_consistent_explanation(names: &Names, index: usize, explanation: &str) -> bool {
    let cues = classify_text(explanation);
    let opposing_cues =
        Cues::QUESTION | Cues::CORRECTION_OPENER | Cues::CONDITIONAL | Cues::ALTERNATIVE | Cues::TENTATIVE;
    let is_hedged = cues.intersects(Cues::HEDGE | Cues::NEGATION);
    // In `spam: no` and `positive: 0.1`, the name is a label and not the value.
    let first_clause = explanation.split([',', ';', '，', '、']).next().unwrap_or_default();
    let is_value = !first_clause.contains(char::is_alphabetic)
        || parse_boolean_word(first_clause).is_some()
        || NULL_WORDS.contains(&fold(first_clause));
    let word_count = iter_words(explanation).count() + explanation.matches(is_unspaced_letter).count() / 3;
    let is_conflict = |other_index: usize| other_index != index || is_hedged;
    let spaced_text = explanation.replace(['/', '–', '—'], " ");
    let has_conflicting_mention = [explanation, &spaced_text.replace('-', " ")].into_iter().any(|text| {
        let mentions = find_mentions(names, text, &split_phrase_words(text));
        mentions.iter().any(|(mention, _)| !matches!(*mention, Match::One(other_index) if !is_conflict(other_index)))
    });
    let has_unspaced_mention = explanation.contains(is_unspaced_letter)
        && names.iter().enumerate().any(|(other_index, name)| is_conflict(other_index) && explanation.contains(name));
    !(is_value
        || cues.intersects(opposing_cues | Cues::RETRACTION)
        || is_hedged && word_count == 1
        || has_conflicting_mention
        || has_unspaced_mention
        || WEAKENING_PHRASES.occurs_in(explanation)
        || has_contradicting_symbol(names.get(index), explanation))
}
