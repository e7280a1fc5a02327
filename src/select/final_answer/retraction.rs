//! Checks that the text around a stated value neither hedges it, retracts it nor states another one.

use super::value_text::trim_sentence_end;
use crate::cost::text_threshold::{MAX_INTRODUCTION_BYTES, MAX_LABEL_PREFIX_WORD_COUNT};
use crate::text::answer_label::{is_decoration, parse_answer_label, trim_decoration};
use crate::text::classify::{Cues, classify_text, has_cue};
use crate::text::lexicon::find_phrase;
use crate::text::vocabulary::{
    ALTERNATIVE_WORDS, FILLER_WORDS, LABEL_PREFIXES, MULTIPLIER_WORDS, NO_WORDS, QUALIFIER_WORDS, UNCERTAINTY_WORDS,
    YES_WORDS,
};
use crate::text::{find_sentence_end, get_last_sentence, is_clause_end, iter_words, to_lowercase};

/// The cues by which an introduction presents a value as something other than the model's answer.
pub(super) const MENTION_CUES: Cues = Cues::EXAMPLE
    .union(Cues::EXAMPLE_LABEL)
    .union(Cues::PLACEHOLDER)
    .union(Cues::ATTRIBUTION)
    .union(Cues::QUOTATION)
    .union(Cues::TENTATIVE)
    .union(Cues::REFUSAL)
    .union(Cues::INPUT_REQUEST);

/// The value whose context is checked.
pub(super) enum StatedValue<'t> {
    Boolean(bool),
    /// The source text of a number.
    Number(&'t str),
    /// The enum's strings in lower case, except for single letters, and the index of the stated one.
    Enum(Vec<String>, usize),
    Other,
}

impl StatedValue<'_> {
    /// Returns the text of `clause` before and after its last mention of a different value, in lower case.
    fn find_other_value(&self, clause: &str) -> Option<(String, String)> {
        let lowercase = to_lowercase(clause);
        match self {
            Self::Boolean(value) => {
                // Before another word, `no` is a determiner and `true` an adjective.
                let opposite_words = if *value { &NO_WORDS } else { &YES_WORDS };
                // `yes if …` is an answer.
                let next_word = opposite_words.strip_leading_words(&lowercase).and_then(|rest| rest.strip_prefix(' '));
                if next_word
                    .and_then(|rest| iter_words(rest).next())
                    .is_some_and(|word| has_cue(word, Cues::CONDITIONAL))
                {
                    return Some((String::new(), String::new()));
                }
                let strip_word =
                    |word| lowercase.strip_suffix(word).filter(|_| opposite_words.is_suffix_of(&lowercase));
                let same_words = if *value { &YES_WORDS } else { &NO_WORDS };
                let before = opposite_words.iter().filter_map(strip_word).min_by_key(|before| before.len())?;
                // `不是` ends with `是`.
                let is_same = |word| lowercase.strip_suffix(word).is_some_and(|rest| rest.len() < before.len());
                (!same_words.iter().any(is_same)).then(|| (before.to_owned(), String::new()))
            }
            Self::Number(source_text) => {
                let before = lowercase.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
                let number = &lowercase[before.len()..];
                (!number.is_empty() && !source_text.ends_with(number)).then(|| (before.to_owned(), String::new()))
            }
            Self::Enum(names, stated_index) => {
                let find_name = |name: &String| {
                    let text = if name.len() == 1 { clause } else { &lowercase };
                    let range = find_phrase(text, name)?;
                    Some((to_lowercase(&text[..range.start]), to_lowercase(&text[range.end..])))
                };
                // `spam` is not mentioned by `not spam`.
                let stated_name = &names[*stated_index];
                let is_shadowed =
                    |name: &String| stated_name.contains(name.as_str()) && lowercase.contains(stated_name.as_str());
                names.iter().filter(|name| *name != stated_name && !is_shadowed(name)).find_map(find_name)
            }
            Self::Other => None,
        }
    }
}

/// Returns whether `before` and `after`, the text around a delimited marker, hedge it within its sentence.
pub(super) fn is_hedged_in_sentence(before: &str, after: &str) -> bool {
    let before =
        get_last_sentence(&before[before.ceil_char_boundary(before.len().saturating_sub(MAX_INTRODUCTION_BYTES))..]);
    let after = &after[..after.floor_char_boundary(MAX_INTRODUCTION_BYTES)];
    let after = after[..find_sentence_end(after)].trim_start_matches(|c| is_decoration(c) || "$\\)]".contains(c));
    let last_clause = before.rsplit(is_clause_end).next().unwrap_or_default();
    let preceding_words = last_clause.trim_end_matches(|c: char| !c.is_alphanumeric() && !matches!(c, ':' | '：'));
    let last_word = preceding_words.char_indices().rev().take_while(|(offset, c)| {
        c.is_alphanumeric() && (c.len_utf8() < 3 || preceding_words.len() - offset <= "不是".len()) || *c == '\''
    });
    let last_word = &preceding_words[last_word.last().map_or(preceding_words.len(), |(offset, _)| offset)..];
    let next_clause = after.split(is_clause_end).next().unwrap_or_default();
    let is_rating_scale = ["/", "out of"].iter().any(|prefix| after.starts_with(prefix));
    let continues_number = !is_rating_scale
        && !after.starts_with('(')
        && iter_words(next_clause).take(2).any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    UNCERTAINTY_WORDS.occurs_in(before)
        || is_hedged_by_suffix(after)
        || has_cue(last_word, Cues::HEDGE)
        || has_cue(last_clause, MENTION_CUES)
        || has_cue(before, Cues::EXAMPLE | Cues::PLACEHOLDER)
        || has_cue(next_clause, Cues::HEDGE)
        || has_cue(after, Cues::MISTAKE)
        || continues_number
}

/// Returns whether `suffix`, the rest of a value's sentence, makes it uncertain, scales it or adds an alternative.
pub(super) fn is_hedged_by_suffix(suffix: &str) -> bool {
    let words = suffix.trim_start_matches(|c: char| !c.is_alphanumeric());
    // `(approximately)`, `(in thousands)`
    let is_modifier =
        |word: &str| QUALIFIER_WORDS.contains(word) || MULTIPLIER_WORDS.contains(word.trim_end_matches('s'));
    let has_modifier = suffix.trim_start().starts_with(['(', '（'])
        && !suffix.contains(char::is_numeric)
        && iter_words(suffix).take(2).last().is_some_and(is_modifier);
    has_modifier
        || suffix.trim_end().ends_with(['?', '？']) && !has_cue(suffix, Cues::CLOSING)
        || UNCERTAINTY_WORDS.occurs_in(suffix)
        || ALTERNATIVE_WORDS.strip_leading_words(words).is_some()
        || !suffix.starts_with(['.', ',', ':']) && MULTIPLIER_WORDS.strip_leading_words(words).is_some()
}

/// Returns whether `text_after` retracts `value` or states another one. With `is_explanation`, the text is expected to
/// discuss the value, so "Actually" alone is no retraction.
pub(super) fn is_retracted(value: &StatedValue<'_>, text_after: &str, is_explanation: bool) -> bool {
    let (mut rest, mut is_first, mut is_correcting) = (text_after, true, false);
    while !rest.is_empty() {
        let sentence;
        (sentence, rest) = rest.split_at(find_sentence_end(rest));
        let Some(start) = sentence.find(char::is_alphanumeric) else { continue };
        let sentence = &sentence[start..];
        let cues = classify_text(sentence);
        let is_short = iter_words(sentence).nth(MAX_LABEL_PREFIX_WORD_COUNT).is_none() && sentence.len() < 48;
        // `No. That is incorrect.` explains the answer.
        let explains_no = is_first && matches!(value, StatedValue::Boolean(false)) && !cues.contains(Cues::DOUBT);
        if cues.is_retraction() && !(explains_no && cues.intersects(Cues::MISTAKE | Cues::NEGATION))
            || cues.contains(Cues::CORRECTION_OPENER) && (!is_explanation || cues.contains(Cues::DOUBT))
            || is_short && (cues.contains(Cues::DOUBT) || UNCERTAINTY_WORDS.occurs_in(sentence))
            || !is_explanation && cues.contains(Cues::REVISION) && cues.intersects(Cues::NEGATION | Cues::MISTAKE)
            || !is_explanation && cues.contains(Cues::CAVEAT) && cues.intersects(Cues::MISTAKE | Cues::REFUSAL)
        {
            return true;
        }
        let opens_with_no = NO_WORDS.strip_leading_words(sentence).is_some_and(|rest| rest.starts_with(is_clause_end));
        is_correcting |= cues.contains(Cues::CORRECTION_OPENER) || opens_with_no && !is_explanation;
        let is_revising = is_correcting
            || cues.intersects(Cues::ALTERNATIVE | Cues::AMENDMENT)
            || cues.contains(Cues::REVISION | Cues::INTENTION)
            || !is_explanation && cues.intersects(Cues::CAVEAT | Cues::REPLACEMENT);
        let is_last = !rest.contains(char::is_alphanumeric);
        if states_other_value(value, sentence, is_revising, is_first, is_last) {
            return true;
        }
        is_first = false;
    }
    false
}

/// Returns whether a clause of `sentence` states a value other than `value`, instead of only mentioning it.
fn states_other_value(
    value: &StatedValue<'_>,
    sentence: &str,
    is_revising: bool,
    is_first: bool,
    is_last: bool,
) -> bool {
    let is_number = matches!(value, StatedValue::Number(_));
    let clauses = sentence.split(|c| is_clause_end(c) || matches!(c, ':' | '：' | '(' | ')' | '（' | '）'));
    let mut clauses = clauses
        .flat_map(|clause| clause.split(" - "))
        .filter(|clause| clause.contains(char::is_alphanumeric))
        .enumerate()
        .peekable();
    while let Some((index, clause)) = clauses.next() {
        let clause = trim_sentence_end(trim_decoration(clause)).trim_end_matches(['"', '”', '»', '」', '$', '?', '？']);
        let Some((before, after)) = value.find_other_value(clause) else { continue };
        let ends_clause = !after.contains(char::is_alphanumeric);
        let ends_sentence = ends_clause && clauses.peek().is_none();
        let begins_clause = !before.contains(char::is_alphanumeric);
        let is_stated = || {
            has_only_filler(&before) && (!is_number || !begins_clause || index == 0 && ends_sentence)
                || parse_answer_label(&before).is_some()
                || is_last && ends_sentence && !is_number && !has_cue(&before, Cues::HEDGE)
        };
        // `Positive, negative and neutral are the labels.`
        let continues_list = is_first
            && index == 0
            && begins_clause
            && !is_number
            && after.split(' ').nth(1).is_some_and(|word| has_cue(word, Cues::SEQUENCE | Cues::CAVEAT));
        if is_revising || continues_list || UNCERTAINTY_WORDS.occurs_in(clause) || ends_clause && is_stated() {
            return true;
        }
    }
    false
}

fn has_only_filler(text: &str) -> bool {
    iter_words(text).all(|word| {
        FILLER_WORDS.contains(word)
            || LABEL_PREFIXES.contains(word)
            || ALTERNATIVE_WORDS.contains(word)
            || has_cue(word, Cues::CONTRAST | Cues::SEQUENCE)
    })
}
