//! Parentheses: a tuple, a group around one value, or part of an unquoted value.

use super::{Frame, FrameKind, Input, Reader, State, Step};
use crate::cost::RepairKind;
use crate::lexer::{Bracket, Lexer, Token, TokenKind};
use crate::syntax::tape::Sink;

/// Returns whether `opening_token` begins a tuple, rather than arithmetic or words such as `(none)`.
fn is_tuple(lexer: &Lexer<'_>, opening_token: Token) -> bool {
    let mut depth = 1_usize;
    for offset in opening_token.end.. {
        match lexer.peek_byte(offset) {
            Some(b'(') => depth += 1,
            Some(b')') if depth == 1 => return lexer.skip_space(opening_token.end) == offset,
            Some(b')') => depth -= 1,
            Some(b',' | b'"' | b'\'' | b'[' | b'{') | None => break,
            Some(0xEF) if lexer.has_prefix(offset, "，") => break,
            Some(0xEF) if lexer.has_prefix(offset, "）") => return false,
            _ => {}
        }
    }
    true
}

/// Returns whether the parenthesis `opening_token` encloses one literal, string or container, with no comma after it.
fn is_group(lexer: &Lexer<'_>, opening_token: Token) -> bool {
    let (mut token, mut depth) = (lexer.next_token(opening_token.end), 0_usize);
    loop {
        let end = match token.kind {
            TokenKind::Quote(quote) => lexer.find_closing_quote(token.end, quote).map(|(_, end)| end),
            TokenKind::Word if depth == 0 => lexer.match_literal(token.start).map(|(_, end)| end),
            TokenKind::Open(_) => {
                depth += 1;
                Some(token.end)
            }
            TokenKind::Close(_) if depth > 0 => {
                depth -= 1;
                Some(token.end)
            }
            TokenKind::End => None,
            _ => (depth > 0).then_some(token.end),
        };
        let Some(end) = end else { return false };
        let is_string = matches!(token.kind, TokenKind::Quote(_));
        token = lexer.next_token(end);
        if is_string && lexer.has_prefix(token.start, "+") {
            token = lexer.next_token(token.end);
        }
        // Adjacent strings are concatenated.
        if depth == 0 && !(is_string && matches!(token.kind, TokenKind::Quote(_))) {
            let next = lexer.next_significant_token(token.end);
            let ends_value = matches!(next.kind, TokenKind::Comma | TokenKind::Close(_) | TokenKind::End)
                || lexer.has_line_break(token.end, next.start);
            return token.kind == TokenKind::Close(Bracket::Round) && ends_value;
        }
    }
}

impl Reader {
    pub(super) fn is_in_group(&self) -> bool {
        self.get_top_frame().is_some_and(|frame| frame.kind == FrameKind::Group)
    }

    /// Reads the parenthesis `opening_token`, which begins a value.
    #[cold]
    pub(super) fn open_parenthesis<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, opening_token: Token) -> Step {
        let (is_group, is_tuple) = input.lexer.with_lookahead(opening_token.end, |lexer| {
            (is_group(lexer, opening_token), is_tuple(lexer, opening_token))
        });
        input.ensure_input_complete()?;
        // At the root, `(4)` is surrounding text.
        if is_group && (!self.stack.is_empty() || input.lexer.has_prefix(opening_token.end, "{")) {
            sink.repair_next(RepairKind::Punctuation, opening_token.span());
            self.stack.push(Frame { is_object: false, bracket: Bracket::Round, kind: FrameKind::Group });
            self.enter_state(State::Value, opening_token.end);
            Ok(())
        } else if is_tuple {
            self.open_container(input, sink, opening_token, Bracket::Round)
        } else {
            self.read_unquoted_value(input, sink, opening_token.start)
        }
    }

    /// Reads the delimiter `closing_token`, which must end a group.
    pub(super) fn close_group<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, closing_token: Token) -> Step {
        if closing_token.kind != TokenKind::Close(Bracket::Round) {
            return self.fail_with_syntax_error(closing_token.span(), "a closing parenthesis");
        }
        sink.repair(RepairKind::Punctuation, closing_token.span());
        self.stack.pop();
        self.end_value_and_comma(input, closing_token.end);
        Ok(())
    }
}
