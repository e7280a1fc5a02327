//! Serializes strings with quoting and escaping errors.

use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::node::{is_alphabetic_phrase, quote_json};

pub(super) fn should_omit_quotes(text: &str, injector: &mut CorruptionInjector) -> bool {
    is_alphabetic_phrase(text) && injector.try_apply_randomly(Corruption::UnquotedWords)
}

/// Returns whether `text` is words with punctuation that cannot be parsed as value, key or comment syntax.
pub(super) fn is_sentence(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && !text.ends_with([' ', ','])
        && text.contains([',', '.', '!', '\''])
        && text.chars().all(|c| c.is_alphanumeric() || " ,.!?'-()".contains(c))
}

pub(super) fn write_quoted(text: &str, injector: &mut CorruptionInjector) -> String {
    write_with_alternate_quotes(text, injector).unwrap_or_else(|| quote_json(text))
}

pub(super) fn write_value(text: &str, injector: &mut CorruptionInjector) -> String {
    let is_one_line = !text.contains(char::is_control);
    if let Some(offset) = injector.pick_inner_offset(text) {
        let (head, tail) = text.split_at(offset);
        if injector.try_apply_randomly(Corruption::Concatenation) {
            return format!("{} + {}", quote_json(head), quote_json(tail));
        }
        if !text.contains('\\')
            && !tail.starts_with(char::is_whitespace)
            && injector.try_apply_randomly(Corruption::LineContinuation)
        {
            return format!("\"{}\\\n{}\"", escape_string(head, '"', false), escape_string(tail, '"', false));
        }
    }
    if is_one_line && has_detectable_raw_backslashes(text) && injector.try_apply_randomly(Corruption::RawBackslashes) {
        format!("\"{text}\"")
    } else if has_unambiguous_quotes(text) && injector.try_apply_randomly(Corruption::RawQuotes) {
        format!("\"{}\"", escape_string(text, '\\', false))
    } else if can_use_triple_quotes(text) && injector.try_apply_randomly(Corruption::TripleQuotes) {
        format!("\"\"\"{text}\"\"\"")
    } else if is_one_line
        && !text.is_empty()
        && !text.contains(['`', '\\'])
        && injector.try_apply_randomly(Corruption::BackQuotes)
    {
        format!("`{text}`")
    } else if text.contains('\n') && injector.try_apply_randomly(Corruption::RawNewlines) {
        format!("\"{}\"", escape_string(text, '"', true))
    } else {
        write_quoted(text, injector)
    }
}

fn write_with_alternate_quotes(text: &str, injector: &mut CorruptionInjector) -> Option<String> {
    if injector.try_apply_randomly(Corruption::SingleQuotes) {
        Some(format!("'{}'", escape_string(text, '\'', false)))
    } else {
        (!text.contains(['“', '”', '"']) && injector.try_apply_randomly(Corruption::CurlyQuotes))
            .then(|| format!("“{}”", escape_string(text, '"', false)))
    }
}

/// Applies JSON escaping to `text`, escaping `delimiter` instead of the double quote.
fn escape_string(text: &str, delimiter: char, keeps_newlines: bool) -> String {
    let mut escaped_text = String::new();
    for c in text.chars() {
        match c {
            '\n' if keeps_newlines => escaped_text.push(c),
            _ if c == '\\' || c == delimiter => escaped_text.extend(['\\', c]),
            ..' ' => escaped_text += quote_json(&c.to_string()).trim_matches('"'),
            _ => escaped_text.push(c),
        }
    }
    escaped_text
}

fn can_use_triple_quotes(text: &str) -> bool {
    let is_trimmed = !text.is_empty() && text.trim_matches(|c: char| c == '"' || c.is_whitespace()) == text;
    is_trimmed && !text.contains('\\') && !text.contains("\"\"\"")
}

/// Returns whether `text` contains quotes that, unescaped, cannot be parsed as a boundary between two strings.
fn has_unambiguous_quotes(text: &str) -> bool {
    let without_spaces = format!("\"{}\"", text.replace(' ', ""));
    text.contains('"') && !["\",\"", "\":", "\"+\"", "\"\"\""].iter().any(|boundary| without_spaces.contains(boundary))
}

/// Returns whether unescaped `text` has an invalid escape, and valid escapes only in a Windows path or LaTeX.
fn has_detectable_raw_backslashes(text: &str) -> bool {
    let escapes: Vec<_> = text.split('\\').skip(1).map(|rest| rest.chars().next().unwrap_or('\\')).collect();
    let is_path = text.get(1..3) == Some(":\\") && !text.contains(' ');
    let is_latex = text.starts_with('$') && text.ends_with('$');
    !text.contains('"')
        && escapes.iter().any(|c| !"ntrbf".contains(*c))
        && escapes.iter().all(|c| !"\\/u'".contains(*c) && (is_path || is_latex || !"ntrbf".contains(*c)))
}
