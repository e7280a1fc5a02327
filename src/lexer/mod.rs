//! Converts bytes to tokens with spans. Lexing never fails and never copies.
//!
//! The meaning of a byte depends on the reader's state, so the lexer stores no position: the reader requests the token,
//! string body or word at an offset. Every access to the end of the input is recorded, so a caller that expects more
//! input can discard the result and retry later.

pub(crate) mod blocks;
pub(crate) mod constructor;
pub(crate) mod decode;
mod escape;
#[cfg(feature = "fuzzing")]
pub(crate) mod invariants;
pub(crate) mod latex_text;
mod string;
mod unescaped;
mod word;
pub(crate) mod xml;
pub(crate) mod yaml;

use std::cell::Cell;

pub(crate) use self::string::Quote;
pub(crate) use self::word::{Literal, normalize_loose_number};
use crate::cost::lexer_limit::MAX_LOOKAHEAD_BYTES;
use crate::span::{Span, get_block};
use crate::steps::count_steps;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bracket {
    Curly,
    Square,
    Round,
}

impl Bracket {
    /// Returns the bracket of a JSON object or array.
    #[inline(always)]
    pub(crate) fn from_is_object(is_object: bool) -> Self {
        if is_object { Self::Curly } else { Self::Square }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Open(Bracket),
    Close(Bracket),
    Comma,
    Colon,
    /// An opening quote, without the string body.
    Quote(Quote),
    Comment,
    /// Whitespace that JSON does not allow.
    Space,
    /// The start of a fence, a closing tag or a chat-template token.
    Boundary,
    /// The first character of any other token.
    Word,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: TokenKind,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Token {
    #[inline]
    pub(crate) fn span(self) -> Span {
        Span::new(self.start, self.end)
    }
}

/// Skips the whitespace from `offset` that fills a block, or is near the end of `bytes`.
#[inline(never)]
fn skip_long_space(bytes: &[u8], mut offset: usize) -> usize {
    while let Some(block) = get_block(bytes, offset) {
        count_steps(block.len());
        match blocks::count_leading_whitespace(block) {
            Some(length) => return offset + length,
            None => offset += block.len(),
        }
    }
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(offset) {
        offset += 1;
    }
    offset
}

pub(crate) struct Lexer<'t> {
    pub(crate) text: &'t str,
    reached_end_of_input: Cell<bool>,
}

impl<'t> Lexer<'t> {
    #[inline]
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, reached_end_of_input: Cell::new(false) }
    }

    /// Returns whether any result so far depended on where the input ends.
    #[inline]
    pub(crate) fn has_reached_end(&self) -> bool {
        self.reached_end_of_input.get()
    }

    #[inline(always)]
    pub(crate) fn peek_byte(&self, offset: usize) -> Option<u8> {
        count_steps(1);
        let byte = self.text.as_bytes().get(offset).copied();
        if byte.is_none() {
            self.reached_end_of_input.set(true);
        }
        byte
    }

    pub(crate) fn peek_char(&self, offset: usize) -> Option<char> {
        self.peek_byte(offset).and_then(|_| self.text[offset..].chars().next())
    }

    pub(crate) fn peek_char_before(&self, offset: usize) -> Option<char> {
        self.text[..offset].chars().next_back()
    }

    #[inline]
    pub(crate) fn has_prefix(&self, offset: usize, literal: &str) -> bool {
        literal.bytes().enumerate().all(|(index, byte)| self.peek_byte(offset + index) == Some(byte))
    }

    /// Returns the offset of the first byte from `offset` that does not satisfy `predicate`, or the input length.
    #[inline(always)]
    pub(crate) fn skip_while(&self, mut offset: usize, predicate: impl Fn(u8) -> bool) -> usize {
        while let Some(&byte) = self.text.as_bytes().get(offset) {
            count_steps(1);
            if !predicate(byte) {
                return offset;
            }
            offset += 1;
        }
        self.reached_end_of_input.set(true);
        offset
    }

    /// Skips JSON's whitespace.
    #[inline(always)]
    pub(crate) fn skip_space(&self, offset: usize) -> usize {
        count_steps(1);
        let bytes = self.text.as_bytes();
        if let Some(block) = get_block::<16>(bytes, offset) {
            if block[0] > b' ' {
                return offset;
            }
            // A line break and its indentation are usually within one block.
            if let Some(length) = blocks::count_leading_whitespace(block) {
                return offset + length;
            }
        } else if let Some(b'!'..) = bytes.get(offset) {
            return offset;
        }
        let end = skip_long_space(bytes, offset);
        self.reached_end_of_input.set(self.has_reached_end() || end >= bytes.len());
        end
    }

    /// Returns the offset of the first occurrence of `needle` at or after `offset`.
    pub(crate) fn find(&self, offset: usize, needle: &str) -> Option<usize> {
        self.record_search(offset, memchr::memmem::find(&self.text.as_bytes()[offset..], needle.as_bytes()))
    }

    /// Records a search from `offset`, and converts the `distance` of its match to an offset.
    fn record_search(&self, offset: usize, distance: Option<usize>) -> Option<usize> {
        count_steps(distance.unwrap_or(self.text.len() - offset));
        self.reached_end_of_input.set(self.has_reached_end() || distance.is_none());
        distance.map(|distance| offset + distance)
    }

    /// Returns the offset of the next line break, or the input length.
    pub(crate) fn find_line_end(&self, offset: usize) -> usize {
        self.record_search(offset, memchr::memchr2(b'\n', b'\r', &self.text.as_bytes()[offset..]))
            .unwrap_or(self.text.len())
    }

    /// Returns the end of the line comment at `offset`. In escaped JSON that is a `\n` escape that follows an escaped
    /// quote, or precedes indentation or a token.
    fn find_comment_end(&self, mut offset: usize) -> usize {
        let text_before = &self.text.as_bytes()[offset.saturating_sub(MAX_LOOKAHEAD_BYTES)..offset];
        let is_escaped = || {
            memchr::memrchr2(b'"', b'\n', text_before)
                .is_some_and(|last_index| text_before[..=last_index].ends_with(b"\\\""))
        };
        loop {
            let distance = memchr::memchr3(b'\n', b'\r', b'\\', &self.text.as_bytes()[offset..]);
            let Some(match_offset) = self.record_search(offset, distance) else { return self.text.len() };
            offset = match_offset;
            if !self.has_prefix(offset, "\\")
                || self.has_prefix(offset, "\\n  ")
                || (self.has_prefix(offset, "\\n")
                    && (self.peek_byte(offset + 2).is_some_and(|next| b"\\{}[]".contains(&next)) || is_escaped()))
            {
                return offset;
            }
            offset += 1;
        }
    }

    /// Runs `callback` on a lexer whose input ends `MAX_LOOKAHEAD_BYTES` after `offset`.
    pub(crate) fn with_lookahead<R>(&self, offset: usize, callback: impl FnOnce(&Self) -> R) -> R {
        let end = self.text.ceil_char_boundary(offset + MAX_LOOKAHEAD_BYTES);
        let window = Self::new(&self.text[..end]);
        let result = callback(&window);
        self.reached_end_of_input.set(self.has_reached_end() || (window.has_reached_end() && end == self.text.len()));
        result
    }

    /// Returns the first token at or after `offset`, skipping whitespace.
    #[inline(always)]
    pub(crate) fn next_token(&self, offset: usize) -> Token {
        let start = self.skip_space(offset);
        self.match_common_token(start).unwrap_or_else(|| self.match_rare_token(start))
    }

    /// Returns the token at `start` if one byte determines its kind. The result never depends on where the input ends.
    #[inline(always)]
    pub(crate) fn match_common_token(&self, start: usize) -> Option<Token> {
        let kind = match self.text.as_bytes().get(start) {
            Some(b'"') if self.text.as_bytes().get(start + 1).is_some_and(|&next| next != b'"') => {
                TokenKind::Quote(Quote::Double)
            }
            Some(b'\'') if self.text.as_bytes().get(start + 1).is_some_and(|&next| next != b'\'') => {
                TokenKind::Quote(Quote::Single)
            }
            Some(b',') => TokenKind::Comma,
            Some(b':') => TokenKind::Colon,
            Some(b'{') => TokenKind::Open(Bracket::Curly),
            Some(b'}') => TokenKind::Close(Bracket::Curly),
            Some(b'[') => TokenKind::Open(Bracket::Square),
            Some(b']') => TokenKind::Close(Bracket::Square),
            Some(b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-') => TokenKind::Word,
            _ => return None,
        };
        Some(Token { kind, start, end: start + 1 })
    }

    fn match_rare_token(&self, start: usize) -> Token {
        let make_token = |kind, end| Token { kind, start, end };
        let Some(first_char) = self.peek_char(start) else { return make_token(TokenKind::End, start) };
        let next_offset = start + first_char.len_utf8();
        if let Some((quote, end)) = self.match_opening_quote(start, first_char) {
            return make_token(TokenKind::Quote(quote), end);
        }
        match first_char {
            '(' | '（' => make_token(TokenKind::Open(Bracket::Round), next_offset),
            ')' | '）' => make_token(TokenKind::Close(Bracket::Round), next_offset),
            '｛' => make_token(TokenKind::Open(Bracket::Curly), next_offset),
            '｝' => make_token(TokenKind::Close(Bracket::Curly), next_offset),
            '［' | '【' => make_token(TokenKind::Open(Bracket::Square), next_offset),
            '］' | '】' => make_token(TokenKind::Close(Bracket::Square), next_offset),
            '，' | '、' | ';' | '；' => make_token(TokenKind::Comma, next_offset),
            '=' if self.has_prefix(next_offset, ">") => make_token(TokenKind::Colon, next_offset + 1),
            '：' | '=' => make_token(TokenKind::Colon, next_offset),
            '#' => make_token(TokenKind::Comment, self.find_comment_end(next_offset)),
            '/' if self.has_prefix(next_offset, "/") => {
                make_token(TokenKind::Comment, self.find_comment_end(next_offset))
            }
            '/' if self.has_prefix(next_offset, "*") => {
                make_token(TokenKind::Comment, self.find(next_offset + 1, "*/").map_or(self.text.len(), |end| end + 2))
            }
            '`' => make_token(TokenKind::Boundary, start + 3),
            '<' if self.has_prefix(next_offset, "/")
                || self.has_prefix(next_offset, "|")
                || self.has_prefix(next_offset, "｜") =>
            {
                make_token(TokenKind::Boundary, next_offset)
            }
            '\\' if matches!(self.peek_byte(next_offset), Some(b'n' | b'r' | b't' | b'\n' | b'\r')) => {
                make_token(TokenKind::Space, next_offset + 1)
            }
            _ if first_char.is_whitespace() || matches!(first_char, '\u{feff}' | '\u{200b}') => {
                make_token(TokenKind::Space, next_offset)
            }
            _ => make_token(TokenKind::Word, next_offset),
        }
    }

    /// Returns the next token that is neither a comment nor whitespace.
    #[inline]
    pub(crate) fn next_significant_token(&self, mut offset: usize) -> Token {
        loop {
            let token = self.next_token(offset);
            if !matches!(token.kind, TokenKind::Comment | TokenKind::Space) {
                return token;
            }
            offset = token.end;
        }
    }

    /// Returns whether `token`, a bracket, comma or colon, has its JSON or Python spelling.
    #[inline(always)]
    pub(crate) fn is_standard_punctuation(&self, token: Token) -> bool {
        token.end - token.start == 1 && !matches!(self.text.as_bytes()[token.start], b';' | b'=')
    }

    pub(crate) fn has_line_break(&self, start: usize, end: usize) -> bool {
        self.text.as_bytes()[start..end].iter().any(|&byte| matches!(byte, b'\n' | b'\r'))
    }
}
