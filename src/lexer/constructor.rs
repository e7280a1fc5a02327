//! The start of a Python constructor call: a class name, a parenthesis and a keyword.

use super::Lexer;
use crate::cost::reader_limit::MAX_CLASS_NAME_BYTES;
use crate::schema::{Schema, Types};
use crate::span::Span;

/// Classes that declare a field.
const DECLARATION_CLASSES: &[&str] = &["Field", "Column", "ConfigDict"];
/// Keywords after which a call is not a value.
const STATEMENT_KEYWORDS: &[&str] = &["class", "def", "raise", "except", "case"];

pub(crate) fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(crate) fn is_path_byte(byte: u8) -> bool {
    is_identifier_byte(byte) || byte == b'.'
}

/// Returns `path` without its modules: `Job` for `models.Job`.
pub(crate) fn strip_modules(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

pub(crate) fn is_class_name(path: &str) -> bool {
    path.len() <= MAX_CLASS_NAME_BYTES
        && path.starts_with(|c: char| c.is_ascii_alphabetic())
        && strip_modules(path).starts_with(|c: char| c.is_ascii_uppercase())
}

/// What follows the opening parenthesis of a call.
pub(crate) enum FirstArgument {
    Keyword(Span),
    /// The input ends before that is known.
    Truncated,
    Absent,
    Other,
}

pub(crate) fn peek_first_argument(lexer: &Lexer<'_>, offset: usize) -> FirstArgument {
    lexer.with_lookahead(offset, |window| {
        let start = window.next_significant_token(offset).start;
        let end = window.skip_while(start, |byte| is_identifier_byte(byte) || !byte.is_ascii());
        let next_offset = window.skip_space(end);
        match window.peek_byte(next_offset) {
            Some(b'=') if end > start && !window.has_prefix(next_offset, "==") => {
                FirstArgument::Keyword(Span::new(start, end))
            }
            Some(b')') if end == start => FirstArgument::Absent,
            None if next_offset == lexer.text.len() => FirstArgument::Truncated,
            _ => FirstArgument::Other,
        }
    })
}

/// Returns the offset of the class name before the parenthesis at `offset`, if a constructor call of a value of `schema`
/// begins there. Its first argument must be a keyword, which `schema` declares unless the call begins a line.
pub(crate) fn find_constructor_start(lexer: &Lexer<'_>, schema: &Schema, offset: usize) -> Option<usize> {
    let bytes_before = lexer.text.as_bytes()[..offset].iter().rev().take(MAX_CLASS_NAME_BYTES + 1);
    let start = offset - bytes_before.take_while(|&&byte| is_path_byte(byte)).count();
    let path = &lexer.text[start..offset];
    if !is_class_name(path) || DECLARATION_CLASSES.contains(&strip_modules(path)) {
        return None;
    }
    let text_before = &lexer.text[lexer.text.ceil_char_boundary(start.saturating_sub(MAX_CLASS_NAME_BYTES))..start];
    let prefix = text_before.rsplit('\n').next().unwrap_or_default();
    // An indented statement is in the body of a class or a function.
    let is_statement = STATEMENT_KEYWORDS.contains(&prefix.trim())
        || prefix.ends_with('@')
        || prefix.starts_with([' ', '\t'])
            && prefix.len() < text_before.len()
            && (prefix.ends_with("= ") || prefix.ends_with("return "));
    let is_constructor = match peek_first_argument(lexer, offset + 1) {
        FirstArgument::Keyword(keyword) => {
            schema.is_known_key(keyword.slice_text(lexer.text))
                || prefix.is_empty()
                    && schema.get_declared_types(schema.root).intersects(Types::OBJECT.union(Types::ARRAY))
        }
        FirstArgument::Truncated => prefix.is_empty() && schema.iter_keys().next().is_some(),
        FirstArgument::Absent | FirstArgument::Other => false,
    };
    (is_constructor && !is_statement).then_some(start)
}

/// Returns the name of the class, without its modules, if `text` begins with one and a parenthesis.
pub(crate) fn get_class_name(text: &str) -> Option<&str> {
    let length = text.bytes().take(MAX_CLASS_NAME_BYTES).take_while(|&byte| is_path_byte(byte)).count();
    let (path, rest) = text.split_at(length);
    (rest.starts_with('(') && is_class_name(path)).then(|| strip_modules(path))
}
