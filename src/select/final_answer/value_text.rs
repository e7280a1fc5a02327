//! Separates the text of a value from its emphasis, its math delimiters and its explanation.

use crate::lexer::latex_text::{find_group_end, strip_font_command};
use crate::text::answer_label::{is_decoration, trim_decoration};
use crate::text::vocabulary::{ABBREVIATIONS, SENTENCE_FINAL_COPULAS};

/// The maximum number of nested delimiters around a value.
const MAX_DELIMITER_DEPTH: usize = 6;
/// In a string of more words, a final point is a part of the string.
const MAX_NAME_WORD_COUNT: usize = 3;

const DELIMITER_PAIRS: [(&str, &str); 11] = [
    ("**", "**"),
    ("$$", "$$"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("`", "`"),
    ("\"", "\""),
    ("“", "”"),
    ("«", "»"),
    ("「", "」"),
    ("[[", "]]"),
];

/// Returns the content of the pair of delimiters or the font command that encloses all of `text`.
fn strip_delimiters(text: &str) -> Option<&str> {
    let strip_pair = |&(opening, closing): &(&str, &str)| {
        text.strip_prefix(opening)?.strip_suffix(closing).filter(|content| !content.contains(closing))
    };
    DELIMITER_PAIRS.iter().find_map(strip_pair).or_else(|| {
        let argument = strip_font_command(text)?;
        find_group_end(argument).filter(|end| end + 1 == argument.len()).map(|end| &argument[..end])
    })
}

/// Returns `text` without the delimiters that enclose it.
pub(super) fn trim_delimiters(text: &str) -> &str {
    let layers = std::iter::successors(Some(text.trim()), |text| strip_delimiters(text).map(str::trim));
    layers.take(MAX_DELIMITER_DEPTH).last().unwrap_or(text)
}

/// Returns `text` without trailing decoration, sentence terminator and copula: `42です。`
pub(super) fn trim_sentence_end(text: &str) -> &str {
    let text = text.trim_end_matches(|c| is_decoration(c) && c != '#' || matches!(c, '.' | '。' | '！'));
    // `5!` is a factorial.
    let text = text.strip_suffix('!').filter(|rest| !rest.ends_with(char::is_numeric)).unwrap_or(text);
    SENTENCE_FINAL_COPULAS.iter().find_map(|copula| text.strip_suffix(copula)).unwrap_or(text).trim_end()
}

/// Returns the number, boolean or enum value that fills `text`.
pub(super) fn trim_value(text: &str) -> &str {
    let mut text = if text.trim_start().starts_with("- ") { text.trim() } else { trim_decoration(text) };
    for _ in 0..MAX_DELIMITER_DEPTH {
        let trimmed = trim_delimiters(trim_sentence_end(text.trim_start_matches(is_decoration)));
        // `(B)` is a choice, but `(5)` may be a negative amount.
        let choice = trimmed.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        text = choice.filter(|choice| choice.chars().all(char::is_alphabetic)).unwrap_or(trimmed);
    }
    text
}

/// Returns the string that fills `text`, the rest of a labelled line.
pub(super) fn trim_string(text: &str) -> &str {
    // The label's emphasis may end after its colon, or after the value.
    let text = text.strip_prefix("** ").unwrap_or(text).trim();
    let text = text.strip_suffix("**").filter(|rest| !rest.contains("**")).unwrap_or(text);
    let is_name = |name: &&str| {
        strip_delimiters(name).is_some()
            || !name.contains(['.', '。'])
                && name.split(' ').count() <= MAX_NAME_WORD_COUNT
                && !ABBREVIATIONS.is_suffix_of(name)
    };
    trim_delimiters(text.strip_suffix(['.', '。']).filter(is_name).unwrap_or(text))
}

/// Splits `text` at the first punctuation that can separate a value from its explanation.
pub(super) fn split_explanation(text: &str) -> (&str, &str) {
    let is_separator = |&(offset, c): &(usize, char)| {
        let rest = &text[offset + c.len_utf8()..];
        match c {
            '\n' | '。' | '，' | '、' | '：' | '！' | '；' | '（' | '—' => true,
            '.' | ',' | ':' | ';' | '!' | ')' => {
                rest.trim_start_matches(['*', '_']).chars().next().is_none_or(char::is_whitespace)
            }
            ' ' => rest.starts_with(['(', '–']) || rest.starts_with("- ") || rest.starts_with("-- "),
            _ => false,
        }
    };
    let end = text.char_indices().find(is_separator).map_or(text.len(), |(offset, _)| offset);
    let is_parenthesized = text.starts_with('(') && text[end..].starts_with(')');
    text.split_at(end + usize::from(is_parenthesized))
}
