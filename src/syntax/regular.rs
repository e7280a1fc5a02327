//! Regular keys and scalars: those that are written as in JSON, Python or JavaScript, and need no recovery action.
//!
//! These functions have no state, so the reader and the fast paths share them. None accepts a token that further input
//! could change.

use super::string::OpenString;
use super::tape::{Node, NodeKind};
use crate::cost::reader_limit::MAX_UNQUOTED_KEY_BYTES;
use crate::lexer::{Bracket, Lexer, Literal, Quote};
use crate::span::{Span, get_block};

/// The length of `undefined`.
const MAX_CONSTANT_BYTES: usize = 9;

/// Returns a string node for `body`, which has a quote of one byte at each end.
#[inline(always)]
pub(crate) fn create_quoted_node(body: Span) -> Node {
    Node { quotes: (1, 1), ..Node::new(NodeKind::Str, body) }
}

/// Returns the key at `start` if it is not empty, has no escapes, and is directly followed by a colon.
#[inline(always)]
pub(crate) fn match_key(lexer: &Lexer<'_>, start: usize) -> Option<Node> {
    let bytes = lexer.text.as_bytes();
    let match_quoted_key = |quote: Quote, end: usize| {
        let has_colon = get_block(bytes, end) == Some(&[quote.to_ascii(), b':']);
        (has_colon && end > start + 1).then(|| create_quoted_node(Span::new(start + 1, end)))
    };
    match bytes.get(start)? {
        b'"' => match_quoted_key(Quote::Double, lexer.find_string_stop(start + 1, Quote::Double)),
        b'\'' => match_quoted_key(Quote::Single, lexer.find_string_stop(start + 1, Quote::Single)),
        b'a'..=b'z' | b'A'..=b'Z' => Some(Node::new(NodeKind::Unquoted, Span::new(start, find_key_end(bytes, start)?))),
        _ => None,
    }
}

/// Returns the end of the identifier at `start` if a colon follows it, other than that of `https://` or `T09:30`.
#[inline(never)]
fn find_key_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut window = bytes[start..].iter().take(MAX_UNQUOTED_KEY_BYTES);
    let end = start + window.position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    match bytes[end - 1..] {
        [_, b':', b'/', ..] | [b'0'..=b'9', b':', b'0'..=b'9', ..] => None,
        [_, b':', _, ..] => Some(end),
        _ => None,
    }
}

/// Returns the offset of the value after the colon that ends at `offset`.
#[inline(always)]
pub(crate) fn skip_space_after_colon(lexer: &Lexer<'_>, offset: usize) -> usize {
    match get_block(lexer.text.as_bytes(), offset) {
        Some([b' ', b'!'..=u8::MAX]) => offset + 1,
        _ => lexer.skip_space(offset),
    }
}

/// Returns the body of the string whose ASCII `quote` is at `start`, up to its first unescaped quote, and whether it has
/// escapes. Returns `None` if it has a control character or an invalid escape. Only `find_token_after_string` decides
/// whether the string ends there.
#[inline(always)]
pub(crate) fn match_string(lexer: &Lexer<'_>, start: usize, quote: Quote) -> Option<(Span, bool)> {
    let stop_offset = lexer.find_string_stop(start + 1, quote);
    let has_escapes = *lexer.text.as_bytes().get(stop_offset)? != quote.to_ascii();
    let end =
        if has_escapes { OpenString::find_regular_end(lexer.text, start, stop_offset, quote)? } else { stop_offset };
    Some((Span::new(start + 1, end), has_escapes))
}

/// The text between a value and the next token.
#[derive(Clone, Copy)]
pub(crate) struct Separator {
    pub(crate) has_comma: bool,
    /// The end of the comma or, if there is none, of the value.
    pub(crate) end: usize,
    pub(crate) next_offset: usize,
}

/// Returns the separator after the value that ends at `offset`. A comma must directly follow the value.
#[inline(always)]
pub(crate) fn skip_separator(lexer: &Lexer<'_>, offset: usize) -> Separator {
    // Where the branch is predicted, the next token does not wait for this comparison.
    if lexer.text.as_bytes().get(offset) == Some(&b',') {
        Separator { has_comma: true, end: offset + 1, next_offset: lexer.skip_space(offset + 1) }
    } else {
        Separator { has_comma: false, end: offset, next_offset: lexer.skip_space(offset) }
    }
}

/// Like `skip_separator`, if the next token shows that a string ends at `offset`, in a container with `bracket`. A wrong
/// guess soon causes a syntax error, and the search then examines every quote.
#[inline(always)]
pub(crate) fn find_token_after_string(lexer: &Lexer<'_>, offset: usize, bracket: Bracket) -> Option<Separator> {
    let (bytes, separator @ Separator { has_comma, next_offset, .. }) =
        (lexer.text.as_bytes(), skip_separator(lexer, offset));
    let next_byte = *bytes.get(next_offset)?;
    let is_expected_token = if has_comma {
        next_byte == b'"' || next_byte == b'\'' || is_unquoted_member(bytes, next_offset, bracket)
    } else {
        matches!((next_byte, bracket), (b'}', Bracket::Curly) | (b']', Bracket::Square))
    };
    is_expected_token.then_some(separator)
}

/// Like `find_token_after_string`, for a comma and a line comment before a quote. The input must be complete.
#[cold]
pub(crate) fn find_comment_after_string(text: &str, offset: usize) -> Option<Separator> {
    let lexer = Lexer::new(text);
    let separator @ Separator { has_comma, next_offset: start, .. } = skip_separator(&lexer, offset);
    let end = (has_comma && lexer.has_prefix(start, "//")).then(|| lexer.next_token(start).end)?;
    let is_line_end = matches!(lexer.peek_byte(end)?, b'\n' | b'\r');
    (is_line_end && matches!(lexer.peek_byte(lexer.skip_space(end))?, b'"' | b'\'')).then_some(separator)
}

/// Returns whether an unquoted member or a closing delimiter is at `offset`, after a comma in a container with `bracket`.
#[inline(never)]
fn is_unquoted_member(bytes: &[u8], offset: usize, bracket: Bracket) -> bool {
    match bytes[offset] {
        b'}' | b']' => true,
        b'a'..=b'z' | b'A'..=b'Z' if bracket == Bracket::Curly => find_key_end(bytes, offset).is_some(),
        b'{' | b'[' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => bracket == Bracket::Square,
        _ => false,
    }
}

/// Returns the JSON literal at `start`, if a delimiter follows it.
#[inline(always)]
pub(crate) fn match_literal(lexer: &Lexer<'_>, start: usize, is_in_object: bool) -> Option<Node> {
    let (literal, end) = lexer.match_literal(start)?;
    is_word_end(lexer.text.as_bytes(), end, is_in_object).then(|| Node::new(literal.into(), Span::new(start, end)))
}

/// Returns the end of the constant of another language at `start`, such as `None`, if a delimiter follows it.
#[inline(never)]
pub(crate) fn find_constant_end(text: &str, start: usize, is_in_object: bool) -> Option<usize> {
    let mut window = text.as_bytes().get(start..)?.iter().take(MAX_CONSTANT_BYTES + 1);
    let end = start + window.position(|byte| !byte.is_ascii_alphabetic())?;
    Literal::from_constant(&text[start..end])?;
    is_word_end(text.as_bytes(), end, is_in_object).then_some(end)
}

#[inline(always)]
fn is_word_end(bytes: &[u8], offset: usize, is_in_object: bool) -> bool {
    let (Some(&byte), next_byte) = (bytes.get(offset), bytes.get(offset + 1)) else { return false };
    if byte == b',' {
        // `1,234.5` in an object is one number.
        return !is_in_object || next_byte.is_some_and(|next| !next.is_ascii_digit());
    }
    let is_closing_delimiter = |byte: u8| matches!(byte, b'}' | b']');
    is_closing_delimiter(byte)
        || byte == b'\n'
        || byte == b'\r'
        || byte == b' ' && next_byte.is_some_and(|&next| is_closing_delimiter(next))
}
