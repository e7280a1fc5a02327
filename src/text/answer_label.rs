//! Recognizes the labels that introduce an answer: `**Final answer:**`, `Verdict:`, `So the answer is`, `最终答案：`.

use super::classify::{Cues, classify_text};
use super::vocabulary::{
    ANSWER_LABELS, FILLER_WORDS, FINAL_QUALIFIERS, LABEL_COPULAS, LABEL_PREFIXES, RATING_LABELS, RESULT_LABELS,
};
use crate::cost::text_threshold::{MAX_INTRODUCTION_BYTES, MAX_LABEL_PREFIX_WORD_COUNT};

/// The class of a label's noun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LabelNoun {
    Answer,
    /// A score or a class. After it, `7/10` is not a fraction.
    Rating,
    /// It may also label one step of the working.
    Result,
}

/// What separates a label from its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LabelSeparator {
    Colon,
    Copula,
    LineBreak,
}

pub(crate) struct AnswerLabel<'t> {
    pub(crate) noun: LabelNoun,
    /// It has one of the `FINAL_QUALIFIERS`.
    pub(crate) is_final: bool,
    pub(crate) separator: LabelSeparator,
    /// The text after the separator.
    pub(crate) rest: &'t str,
}

/// Returns whether `c` is a bullet, a heading or emphasis mark, an emoji or white space.
pub(crate) fn is_decoration(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '*' | '_' | '#' | '`' | '•' | '【' | '】' | '→' | '\u{fe0f}')
        || matches!(c, '\u{25a0}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}')
}

/// Returns `text` without its leading decoration and list bullet.
pub(crate) fn trim_decoration(text: &str) -> &str {
    let text = text.trim_start_matches(is_decoration);
    text.strip_prefix("- ").unwrap_or(text).trim_start_matches(is_decoration)
}

/// Parses the label that begins `text`, which must have no line break.
pub(crate) fn parse_answer_label(text: &str) -> Option<AnswerLabel<'_>> {
    let (mut rest, mut is_final) = (trim_decoration(text), false);
    for _ in 0..=MAX_LABEL_PREFIX_WORD_COUNT {
        let nouns = [
            (&ANSWER_LABELS, LabelNoun::Answer),
            (&RATING_LABELS, LabelNoun::Rating),
            (&RESULT_LABELS, LabelNoun::Result),
        ];
        let label =
            nouns.into_iter().find_map(|(list, noun)| parse_separator(list.strip_leading_words(rest)?, noun, is_final));
        if label.is_some() {
            return label;
        }
        let after_qualifier = FINAL_QUALIFIERS.strip_leading_words(rest);
        is_final |= after_qualifier.is_some();
        rest = after_qualifier
            .or_else(|| LABEL_PREFIXES.strip_leading_words(rest))
            .or_else(|| FILLER_WORDS.strip_leading_words(rest))?
            .trim_start_matches(|c| is_decoration(c) || matches!(c, ',' | '，' | '、'));
    }
    None
}

/// Parses `text`, which follows the `noun` of a label.
fn parse_separator(text: &str, noun: LabelNoun, is_final: bool) -> Option<AnswerLabel<'_>> {
    let text = text.trim_start_matches(is_decoration);
    let after_qualifier = FINAL_QUALIFIERS.strip_leading_words(text);
    let text = after_qualifier.unwrap_or(text).trim_start_matches(is_decoration);
    let after_copula = LABEL_COPULAS.strip_leading_words(text);
    let after_colon =
        after_copula.unwrap_or(text).trim_start_matches(is_decoration).strip_prefix([':', '：', '—', '–']);
    let (separator, rest) = match (after_copula, after_colon) {
        (_, Some(rest)) => (LabelSeparator::Colon, rest),
        (Some(rest), None) => (LabelSeparator::Copula, rest.trim_start_matches('、')),
        _ if text.is_empty() => (LabelSeparator::LineBreak, text),
        _ => return None,
    };
    Some(AnswerLabel { noun, is_final: is_final || after_qualifier.is_some(), separator, rest })
}

/// Returns `text` without an opening apology that is only a courtesy: `Sorry for the confusion.`
pub(crate) fn skip_courtesy(text: &str) -> &str {
    let window = &text[..text.floor_char_boundary(MAX_INTRODUCTION_BYTES)];
    let is_courtesy = |clause: &str| {
        let cues = classify_text(clause);
        cues.contains(Cues::APOLOGY | Cues::COURTESY)
            && !cues.intersects(Cues::REFUSAL | Cues::INABILITY)
            && !clause.contains(char::is_numeric)
    };
    let find_end = |terminators: &[char]| window.split_inclusive(terminators).next().filter(|part| is_courtesy(part));
    let courtesy =
        find_end(&[',', '，', '、', '.', '!', '。', '！', '\n']).or_else(|| find_end(&['.', '!', '。', '！']));
    text[courtesy.filter(|part| part.len() < text.len()).map_or(0, str::len)..].trim_start()
}
