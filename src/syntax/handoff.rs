//! Lets a fast path read regular tokens in place of the reader, which then continues after them.

use super::string::OpenString;
use super::tape::Tape;
use super::{Frame, FrameKind, Input, Reader, State};
use crate::lexer::{Bracket, Quote, TokenKind};
use crate::span::Span;

impl Frame {
    #[inline(always)]
    fn create_regular(is_object: bool) -> Self {
        Self { is_object, bracket: Bracket::from_is_object(is_object), kind: FrameKind::Container }
    }
}

impl Reader {
    /// Returns whether regular tokens have their usual meaning in the innermost container, an object if `is_object`.
    #[inline]
    pub(crate) fn allows_handoff(&self, input: &Input<'_>, is_object: bool) -> bool {
        self.get_top_frame() == Some(Frame::create_regular(is_object))
            && !self.is_python(input)
            && self.is_escaped != Some(true)
    }

    /// Inserts a container that the fast path has left open, at the index `depth` of the stack.
    pub(crate) fn insert_container(&mut self, depth: usize, is_object: bool) {
        self.stack.insert(depth, Frame::create_regular(is_object));
    }

    /// Continues at `offset` in `text`, directly after an opening delimiter, a comma or a value.
    #[inline]
    pub(crate) fn continue_after_token(&mut self, text: &str, offset: usize, is_object: bool) {
        let last_byte = text.as_bytes()[offset - 1];
        self.comma = self.find_comma_before(text, offset);
        self.offset = offset;
        self.is_first_member = matches!(last_byte, b'{' | b'[');
        if self.is_first_member || last_byte == b',' {
            self.expect_member(Frame::create_regular(is_object));
        } else {
            self.state = State::AfterValue;
        }
    }

    /// Returns the comma that precedes `offset` in `text`, which is the reader's offset or the end of a later token. The
    /// span is empty if there is none.
    #[inline(always)]
    pub(crate) fn find_comma_before(&self, text: &str, offset: usize) -> Span {
        match text.as_bytes()[offset - 1] {
            _ if offset == self.offset => self.comma,
            b',' => Span::new(offset - 1, offset),
            _ => Span::default(),
        }
    }

    /// Skips the comment at `start`, before a member of an object if `is_object`. Returns its end offset.
    pub(crate) fn skip_comment(
        &mut self,
        input: &Input<'_>,
        tape: &mut Tape,
        start: usize,
        is_object: bool,
    ) -> Option<usize> {
        let token = Some(input.lexer.next_token(start)).filter(|token| token.kind == TokenKind::Comment)?;
        self.stack.push(Frame::create_regular(is_object));
        let step = self.skip_trivia(input, tape, token);
        self.stack.pop();
        step.ok().map(|()| token.end)
    }

    /// Continues with the value at `offset`, after a key.
    #[inline]
    pub(crate) fn continue_at_value(&mut self, offset: usize) {
        self.enter_state(State::Value, offset);
    }

    /// Records that the last string began with the quote at `offset` in `text`.
    #[inline]
    pub(crate) fn set_last_string(&mut self, text: &str, offset: usize) {
        let quote = if text.as_bytes()[offset] == b'"' { Quote::Double } else { Quote::Single };
        self.string = OpenString::new(quote, Span::new(offset, offset + 1));
    }
}
