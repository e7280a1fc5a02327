//! The arguments of a Python call: an object in parentheses whose keys are optional.

use super::key::{KeyLookahead, peek_key};
use super::{Frame, FrameKind, Input, Reader, State, Step};
use crate::lexer::{Bracket, Lexer, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink};

fn find_word_end(lexer: &Lexer<'_>, offset: usize) -> usize {
    lexer.skip_while(offset, |byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Returns whether the string that ends at `offset` is part of an expression: `"a" + name`, `"%s" % name`,
/// `"a".upper()` or `"a" if b else c`.
pub(super) fn continues_expression(lexer: &Lexer<'_>, offset: usize) -> bool {
    let next_offset = lexer.skip_space(offset);
    match lexer.peek_byte(next_offset) {
        Some(b'+' | b'%' | b'*') => {
            !matches!(lexer.next_token(next_offset + 1).kind, TokenKind::Quote(_) | TokenKind::End)
        }
        Some(b'.') => lexer.has_prefix(find_word_end(lexer, next_offset + 1), "("),
        _ => {
            next_offset > offset
                && ["if ", "for ", "or ", "and "].iter().any(|word| lexer.has_prefix(next_offset, word))
        }
    }
}

/// Returns whether `body` ends like `…, city=`, so that a quote after it opens the value of a declared keyword.
pub(super) fn ends_with_keyword(input: &Input<'_>, body: &str) -> bool {
    body.trim_end().strip_suffix('=').is_some_and(|rest| {
        let rest = rest.trim_end();
        let text_before = rest.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        text_before.trim_end().ends_with(',') && input.schema.is_known_key(&rest[text_before.len()..])
    })
}

impl Reader {
    #[inline(always)]
    pub(super) fn is_in_arguments(&self) -> bool {
        self.get_top_frame().is_some_and(|frame| frame.is_object && frame.bracket == Bracket::Round)
    }

    /// Begins the arguments after `opening_delimiter`, which is empty if the input has no parentheses.
    pub(crate) fn open_arguments<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, opening_delimiter: Span) -> Step {
        self.push_frame(
            input,
            sink,
            opening_delimiter.start(),
            Frame { is_object: true, bracket: Bracket::Round, kind: FrameKind::Container },
        )?;
        self.offset = opening_delimiter.end();
        Ok(())
    }

    /// Reads up to the value of the argument that begins with `token`. Returns `false` if the caller must read the key.
    pub(super) fn read_argument<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) -> Step<bool> {
        let lexer = &input.lexer;
        if !matches!(token.kind, TokenKind::Word | TokenKind::Quote(_) | TokenKind::Open(_)) {
            return Ok(false);
        }
        let end = find_word_end(lexer, token.start);
        let is_keyword = end > token.start && lexer.has_prefix(end, "=") && !lexer.has_prefix(end, "==");
        let lookahead = if is_keyword {
            KeyLookahead::Other
        } else {
            lexer.with_lookahead(token.start, |lexer| peek_key(lexer, token))
        };
        let is_unpacked = lexer.has_prefix(token.start, "**{");
        input.ensure_input_complete()?;
        let (key, value_offset) = match lookahead {
            _ if is_keyword => (Node::new(NodeKind::Unquoted, Span::new(token.start, end)), end + 1),
            KeyLookahead::Key { .. } | KeyLookahead::Truncated
                if self.has_keyword || lookahead != KeyLookahead::Truncated =>
            {
                self.has_keyword = true;
                return Ok(false);
            }
            _ if self.has_keyword || (!self.is_first_member && self.comma.is_empty()) => {
                return self
                    .fail_with_syntax_error(Span::new(token.start, end.max(token.end)), "a keyword and its value");
            }
            _ => (
                Node::new(NodeKind::Position, Span::empty_at(token.start)),
                token.start + if is_unpacked { 2 } else { 0 },
            ),
        };
        sink.key(key);
        self.enter_state(State::Value, value_offset);
        self.has_keyword = is_keyword;
        Ok(true)
    }
}
