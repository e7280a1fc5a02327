//! The fast path for consecutive scalar members that are written as in JSON.

use super::tape::Sink;
use super::{Input, Reader, State};
use crate::lexer::{Quote, TokenKind};

impl Reader {
    /// Reads keys and scalars from `start` for as long as their fast paths match. Returns the offset of the next token.
    #[inline(always)]
    pub(super) fn read_members<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        mut start: usize,
        is_object: bool,
    ) -> usize {
        loop {
            if is_object {
                if !self.try_read_key(&input.lexer, sink, start) {
                    return start;
                }
                start = input.lexer.skip_space(self.offset);
            }
            let is_read = match input.lexer.match_common_token(start).map(|token| token.kind) {
                Some(TokenKind::Quote(Quote::Double)) => self.try_read_string(input, sink, start, Quote::Double),
                Some(TokenKind::Quote(_)) => self.try_read_string(input, sink, start, Quote::Single),
                Some(TokenKind::Word) => self.try_read_literal(input, sink, start),
                _ => false,
            };
            if !is_read {
                return start;
            }
            start = input.lexer.skip_space(self.offset);
            if self.state == State::AfterValue {
                return start;
            }
        }
    }
}
