//! Classifies the token after a quote, as evidence that the quote ends its string.

use super::inner_quotes::get_last_char;
use super::key::{KeyLookahead, peek_key};
use super::{Input, Reader};
use crate::lexer::{Bracket, Lexer, Literal, Quote, Token, TokenKind};
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FollowingToken {
    /// A token that cannot follow a value.
    Text,
    /// Any other token that can follow a value.
    Structure,
    /// A comma and a string in an array.
    Element,
    Key {
        name: Span,
        is_quoted: bool,
    },
    /// A colon outside an object.
    Colon,
    /// The opening quote of a string that is concatenated to this one.
    Concatenation(Quote, Span),
}

impl FollowingToken {
    /// Returns whether a value can precede this token.
    pub(super) fn is_structure(self) -> bool {
        !matches!(self, Self::Text | Self::Colon)
    }
}

impl Reader {
    /// Classifies the text after the quote that ends at `offset`.
    pub(super) fn classify_following_token(
        &self,
        input: &Input<'_>,
        lexer: &Lexer<'_>,
        offset: usize,
    ) -> FollowingToken {
        let first_token = lexer.next_token(offset);
        if first_token.kind == TokenKind::Comment && self.is_string_content(lexer, offset, first_token) {
            return FollowingToken::Text;
        }
        let next = lexer.next_significant_token(offset);
        let has_line_break = lexer.has_line_break(offset, next.start);
        let is_separated = next.start > offset;
        match next.kind {
            TokenKind::End | TokenKind::Boundary => FollowingToken::Structure,
            TokenKind::Colon if !self.is_in_object() && lexer.has_prefix(next.start, ":") => FollowingToken::Colon,
            TokenKind::Word if lexer.has_prefix(next.start, "+") => match lexer.next_significant_token(next.end) {
                opening_quote @ Token { kind: TokenKind::Quote(_), .. }
                    if self.is_quoted_plus(lexer, offset, opening_quote) =>
                {
                    FollowingToken::Text
                }
                opening_quote @ Token { kind: TokenKind::Quote(quote), .. } => {
                    FollowingToken::Concatenation(quote, opening_quote.span())
                }
                Token { kind: TokenKind::End, .. } => FollowingToken::Structure,
                _ => FollowingToken::Text,
            },
            _ if self.stack.is_empty() => {
                if has_line_break || next.kind == TokenKind::Comma && lexer.next_token(next.end).kind == TokenKind::End
                {
                    FollowingToken::Structure
                } else {
                    FollowingToken::Text
                }
            }
            TokenKind::Comma => self.classify_after_comma(input, lexer, next.end),
            TokenKind::Close(_) => self.classify_after_closing_delimiters(lexer, next),
            // Python concatenates adjacent string literals.
            TokenKind::Quote(quote)
                if is_separated
                    && (self.is_in_arguments()
                        || self.is_in_group()
                        || self.is_in_object() && is_concatenation_boundary(input, lexer, offset, next))
                    && peek_key(lexer, next).get_name().is_none()
                    && self.string.inner_quotes.is_empty() =>
            {
                FollowingToken::Concatenation(quote, next.span())
            }
            TokenKind::Quote(_) | TokenKind::Word if self.is_in_object() => match peek_key(lexer, next) {
                key @ KeyLookahead::Key { name, is_quoted }
                    if has_line_break
                        || (is_separated && is_quoted)
                        || ((is_separated || is_quoted) && key.is_declared(input)) =>
                {
                    FollowingToken::Key { name, is_quoted }
                }
                // `"a""note": "b"` lacks a comma.
                KeyLookahead::Key { name, is_quoted: true }
                    if self.string.inner_quotes.is_empty()
                        && offset > self.string.body as usize + 1
                        && is_single_word_key_with_value(lexer, name) =>
                {
                    FollowingToken::Key { name, is_quoted: true }
                }
                // `"a" note: "b"` also lacks a comma.
                KeyLookahead::Key { name, is_quoted }
                    if is_separated
                        && self.string.inner_quotes.is_empty()
                        && is_single_word_key_with_value(lexer, name) =>
                {
                    FollowingToken::Key { name, is_quoted }
                }
                KeyLookahead::Truncated if has_line_break && next.kind != TokenKind::Word => FollowingToken::Structure,
                _ => FollowingToken::Text,
            },
            TokenKind::Open(Bracket::Curly) if self.is_in_object() && has_line_break => FollowingToken::Structure,
            // `[{"a": "x" {"a": "y"}]` lacks a brace and a comma.
            TokenKind::Open(Bracket::Curly)
                if is_separated
                    && self.string.inner_quotes.is_empty()
                    && self.get_parent_frame().is_some_and(|parent| !parent.is_object)
                    && begins_element(lexer, next) =>
            {
                FollowingToken::Structure
            }
            TokenKind::Quote(_) if is_separated => FollowingToken::Structure,
            TokenKind::Open(_) | TokenKind::Word
                if is_separated
                    && !self.is_in_object()
                    && self.string.inner_quotes.is_empty()
                    && begins_element(lexer, next) =>
            {
                FollowingToken::Structure
            }
            TokenKind::Open(_) | TokenKind::Word
                if has_line_break
                    && !self.is_in_object()
                    && (next.kind != TokenKind::Word
                        || lexer.match_literal(next.start).is_some()
                        || self.string.inner_quotes.is_empty()) =>
            {
                FollowingToken::Structure
            }
            _ => FollowingToken::Text,
        }
    }

    /// Returns whether `comment`, after the quote that ends at `offset`, is string content, as in `href="#top"`,
    /// `glob("/*.txt")` and `"the "best" #1 choice",`.
    fn is_string_content(&self, lexer: &Lexer<'_>, offset: usize, comment: Token) -> bool {
        let (quote, source_text) = (char::from(self.string.quote.to_ascii()), comment.span().slice_text(lexer.text));
        let may_open_quotation =
            lexer.text[..offset].chars().rev().nth(1).is_some_and(|c| c.is_whitespace() || "=([,".contains(c));
        let ends_with_quote = source_text.trim_end_matches([' ', ',', '}', ']']).ends_with(quote)
            && source_text.matches(quote).count() % 2 == 1;
        (comment.start == offset && (may_open_quotation || source_text.starts_with('#')))
            || (ends_with_quote && !lexer.has_line_break(offset, comment.start))
    }

    /// Returns whether the plus sign between the quote that ends at `offset` and `opening_quote` is content, as in
    /// `"s.split("+")"` and `"Type "+" to add"`.
    fn is_quoted_plus(&self, lexer: &Lexer<'_>, offset: usize, opening_quote: Token) -> bool {
        let body = &lexer.text[self.string.body as usize..offset];
        let previous_char = body.strip_suffix(char::from(self.string.quote.to_ascii())).and_then(get_last_char);
        let (Some(previous_char), Some(next)) = (previous_char, lexer.peek_char(opening_quote.end)) else {
            return false;
        };
        let is_unspaced = opening_quote.start == offset + 1;
        let follows_name = body.chars().rev().nth(2).is_some_and(char::is_alphanumeric);
        follows_name && (previous_char, next) == ('(', ')')
            || is_unspaced && " ([{=,:`".contains(previous_char) && " )]},.;:`\\".contains(next)
    }

    fn classify_after_comma(&self, input: &Input<'_>, lexer: &Lexer<'_>, offset: usize) -> FollowingToken {
        let mut next = lexer.next_significant_token(offset);
        while next.kind == TokenKind::Comma {
            next = lexer.next_significant_token(next.end);
        }
        match next.kind {
            TokenKind::End | TokenKind::Boundary => FollowingToken::Structure,
            TokenKind::Close(_) => self.classify_after_closing_delimiters(lexer, next),
            TokenKind::Quote(_) if !self.is_in_object() => FollowingToken::Element,
            TokenKind::Open(Bracket::Curly) if self.get_parent_frame().is_some_and(|parent| !parent.is_object) => {
                FollowingToken::Structure
            }
            TokenKind::Open(_) | TokenKind::Word if !self.is_in_object() => FollowingToken::Structure,
            _ => match peek_key(lexer, next) {
                KeyLookahead::Key { name, is_quoted } => FollowingToken::Key { name, is_quoted },
                KeyLookahead::Truncated => FollowingToken::Structure,
                KeyLookahead::Other if self.is_in_arguments() && self.string.inner_quotes.is_empty() => {
                    FollowingToken::Structure
                }
                // A malformed key or an ellipsis: the string is complete, and the syntax error follows it.
                KeyLookahead::Other
                    if lexer.has_line_break(offset, next.start)
                        || lexer.has_prefix(next.start, "...")
                        || find_malformed_key(lexer, next).is_some_and(|name| {
                            self.string.inner_quotes.is_empty() || input.schema.is_known_key(name)
                        }) =>
                {
                    FollowingToken::Structure
                }
                KeyLookahead::Other => FollowingToken::Text,
            },
        }
    }

    fn classify_after_closing_delimiters(&self, lexer: &Lexer<'_>, mut next: Token) -> FollowingToken {
        let (mut depth, mut offset) = (self.stack.len(), next.start);
        while let TokenKind::Close(bracket) = next.kind {
            let is_unmatched = bracket == Bracket::Round && !self.stack.iter().any(|frame| frame.bracket == bracket);
            let may_close_object = || {
                matches!(lexer.next_token(next.end).kind, TokenKind::End | TokenKind::Boundary)
                    && !lexer.text[self.string.body as usize..next.start].contains('(')
            };
            if is_unmatched && (!self.string.inner_quotes.is_empty() || self.is_in_object() && !may_close_object()) {
                return FollowingToken::Text;
            }
            let mut open_frames =
                self.stack[..depth].iter().rev().take(if self.string.inner_quotes.is_empty() { 2 } else { 1 });
            depth -= open_frames.position(|frame| frame.bracket == bracket).map_or(0, |inner_index| inner_index + 1);
            if depth == 0 {
                return FollowingToken::Structure;
            }
            offset = next.end;
            next = lexer.next_significant_token(offset);
        }
        let is_structure = match next.kind {
            // A semicolon ends a statement, unless the next call follows it.
            TokenKind::Comma => !lexer.has_prefix(next.start, ";") || lexer.has_prefix(lexer.skip_space(next.end), "{"),
            TokenKind::End | TokenKind::Boundary | TokenKind::Open(_) => true,
            _ => lexer.has_line_break(offset, next.start) || peek_key(lexer, next).get_name().is_some(),
        };
        if is_structure { FollowingToken::Structure } else { FollowingToken::Text }
    }
}

/// Returns whether the string that ends at `offset` and the one that `opening_quote` begins are one string, split
/// between two words. In `"split on " " here"` the quotes are content.
fn is_concatenation_boundary(input: &Input<'_>, lexer: &Lexer<'_>, offset: usize, opening_quote: Token) -> bool {
    let body = lexer.text[..offset].strip_suffix(['"', '\'']).unwrap_or_default();
    let (is_spaced, next) = (body.ends_with(' ') || body.ends_with("\\n"), lexer.peek_char(opening_quote.end));
    let splits_words = if lexer.has_line_break(offset, opening_quote.start) {
        is_spaced || next == Some(' ')
    } else {
        is_spaced && next.is_some_and(char::is_alphanumeric)
    };
    splits_words
        && matches!(peek_key(lexer, opening_quote), KeyLookahead::Other)
        && !find_malformed_key(lexer, opening_quote).is_some_and(|name| input.schema.is_known_key(name))
}

/// Returns the word at `token` if it is a key that lacks a quote or its colon.
fn find_malformed_key<'t>(lexer: &Lexer<'t>, token: Token) -> Option<&'t str> {
    let is_quoted = matches!(token.kind, TokenKind::Quote(_));
    let start = if is_quoted { token.end } else { token.start };
    let end = lexer.skip_while(start, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let has_value = || {
        matches!(lexer.next_token(end + 1).kind, TokenKind::Quote(_) | TokenKind::Open(_) | TokenKind::Colon)
            || lexer.match_literal(lexer.skip_space(end + 1)).is_some()
    };
    let is_malformed_key = match lexer.peek_byte(end) {
        Some(b':') => is_quoted,
        Some(b'"' | b'\'') => has_value(),
        _ => false,
    };
    (is_malformed_key && end > start).then(|| &lexer.text[start..end])
}

/// Returns whether the key `name` is one word, and a string, container or literal follows its colon.
fn is_single_word_key_with_value(lexer: &Lexer<'_>, name: Span) -> bool {
    let name_end = name.end() + usize::from(lexer.has_prefix(name.end(), "\""));
    let value = lexer.next_token(lexer.next_significant_token(name_end).end);
    !name.slice_text(lexer.text).contains(' ')
        && (matches!(value.kind, TokenKind::Quote(_) | TokenKind::Open(_))
            || lexer.match_literal(value.start).is_some())
}

/// Returns whether `token` begins a complete literal, an object with a key, or an array of such objects.
fn begins_element(lexer: &Lexer<'_>, token: Token) -> bool {
    let is_element_end = |end: usize| {
        matches!(lexer.next_token(end).kind, TokenKind::Comma | TokenKind::Close(Bracket::Square) | TokenKind::Boundary)
            || (lexer.skip_space(end) > end
                && (matches!(lexer.next_token(end).kind, TokenKind::Quote(_) | TokenKind::Open(_))
                    || lexer.match_literal(lexer.skip_space(end)).is_some()))
    };
    match token.kind {
        TokenKind::Open(_) if lexer.has_prefix(token.end, "{") => begins_element(lexer, lexer.next_token(token.end)),
        TokenKind::Open(Bracket::Curly) => peek_key(lexer, lexer.next_token(token.end)).get_name().is_some(),
        TokenKind::Open(Bracket::Square) => lexer.has_prefix(token.end, "]") && is_element_end(token.end + 1),
        _ => {
            let word_end = lexer.skip_while(token.start, |byte| byte.is_ascii_alphabetic());
            let constant_end = Literal::from_constant(&lexer.text[token.start..word_end]).map(|_| word_end);
            constant_end.or_else(|| Some(lexer.match_literal(token.start)?.1)).is_some_and(is_element_end)
        }
    }
}
