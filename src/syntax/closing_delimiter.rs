//! Closing delimiters of arrays and objects: matching, mismatched, missing and extra.

use super::key::{KeyLookahead, peek_key};
use super::{Frame, FrameKind, Input, Mode, Reader, RecoveryAction, State, Step, Stop, Termination};
use crate::cost::RepairKind;
use crate::cost::reader_limit::KEY_LOOKBEHIND_BYTES;
use crate::lexer::{Bracket, Lexer, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::{Sink, flag};

impl Reader {
    #[inline(always)]
    pub(super) fn read_closing_delimiter<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        token: Token,
        bracket: Bracket,
    ) -> Step {
        match self.get_top_frame() {
            Some(frame)
                if frame.bracket == bracket
                    && frame.kind == FrameKind::Container
                    && self.stack.len() > 1
                    && self.mode != Mode::Rebalance =>
            {
                self.close_container(input, sink, token);
                Ok(())
            }
            Some(frame) => self.resolve_closing_delimiter(input, sink, token, bracket, frame),
            None => self.fail_with_syntax_error(token.span(), "a value"),
        }
    }

    #[inline(always)]
    fn close_container<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) {
        self.drop_comma(sink);
        self.consume_punctuation(input, sink, token);
        sink.close(token.end, 0);
        self.stack.pop();
        self.end_value_and_comma(input, token.end);
    }

    #[inline(always)]
    fn drop_comma<S: Sink>(&mut self, sink: &mut S) {
        if !self.comma.is_empty() {
            sink.repair(RepairKind::ExtraComma, std::mem::take(&mut self.comma));
        }
    }

    #[inline(never)]
    fn resolve_closing_delimiter<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        token: Token,
        bracket: Bracket,
        frame: Frame,
    ) -> Step {
        let lexer = &input.lexer;
        if frame.kind == FrameKind::Group {
            return self.close_group(input, sink, token);
        }
        if input.may_grow && input.is_embedded && self.stack.len() == 1 {
            return Err(Stop::NeedMore);
        }
        let (actions, key) = if frame.bracket != bracket {
            (
                lexer.with_lookahead(token.end, |lexer| {
                    self.get_actions_for_mismatched_delimiter(lexer, token, bracket)
                }),
                Span::default(),
            )
        } else if let FrameKind::RepeatedBraces(extra_count) = frame.kind {
            return self.close_repeated_braces(input, sink, token, extra_count);
        } else if self.stack.len() == 1 {
            // A stream does not wait for input that may never arrive; `finish` makes the final decision.
            let has_more_members = !matches!(lexer.text.as_bytes()[token.end..], [] | [b'\n'] | [b'\n', b'`', ..])
                && Lexer::new(lexer.text)
                    .with_lookahead(token.end, |lexer| has_more_members(input, lexer, token.end, frame.is_object));
            (
                if has_more_members {
                    [RecoveryAction::DropClosingDelimiter].as_slice()
                } else {
                    &[RecoveryAction::Accept]
                },
                Span::default(),
            )
        } else {
            match lexer
                .with_lookahead(token.end, |lexer| peek_member_after_comma(lexer, token.end))
                .and_then(|(_, key)| key.get_name())
            {
                Some(key) if frame.is_object => {
                    ([RecoveryAction::Accept, RecoveryAction::DropClosingDelimiter].as_slice(), key)
                }
                _ => ([RecoveryAction::Accept].as_slice(), Span::default()),
            }
        };
        input.ensure_input_complete()?;
        let action = self.choose_action(actions, key)?;
        self.ambiguity.is_unbalanced |= action != RecoveryAction::Accept;
        self.closes_array = !frame.is_object;
        match action {
            RecoveryAction::DropClosingDelimiter => {
                sink.repair(RepairKind::SurplusCloser, token.span());
                self.offset = token.end;
                return Ok(());
            }
            RecoveryAction::InsertClosingDelimiter => {
                self.drop_comma(sink);
                self.insert_closing_delimiter(sink, token.start, 0);
                self.end_value(token.start);
                return Ok(());
            }
            RecoveryAction::ReplaceClosingDelimiter => sink.repair(RepairKind::WrongCloser, token.span()),
            _ => {}
        }
        self.close_container(input, sink, token);
        Ok(())
    }

    /// Returns whether this reader, which has read a prefix of `input`, is in the state that it would have reached on
    /// all of `input` from `start`.
    pub(crate) fn can_resume(&self, input: &Input<'_>, start: usize) -> bool {
        let is_root_end_premature = || {
            let is_object = !self.closes_array;
            input.lexer.with_lookahead(self.offset, |lexer| has_more_members(input, lexer, self.offset, is_object))
        };
        self.start == start
            && self.offset > start
            && self.syntax_error == Default::default()
            && !(self.ambiguity.has_choice_point || self.ambiguity.is_unbalanced)
            && !(self.state == State::Tail && is_root_end_premature())
    }

    /// Returns whether the root, which this reader has closed in the growing `input`, continues after its closing
    /// delimiter. Returns `None` while further input can change that, or the result of `read_tail`.
    pub(crate) fn check_root_continues(&self, input: &Input<'_>) -> Option<bool> {
        if self.state != State::Tail {
            return Some(false);
        }
        let lexer = Lexer::new(input.lexer.text);
        let is_continued = lexer.with_lookahead(self.offset, |lexer| {
            let token = lexer.next_token(self.offset);
            if token.kind != TokenKind::Boundary && !lexer.has_line_break(self.offset, token.start) {
                // Only the extent of its lookahead matters here.
                self.string.may_continue_at(lexer, self.offset);
            }
            has_more_members(input, lexer, self.offset, !self.closes_array)
        });
        (!lexer.has_reached_end()).then_some(is_continued)
    }

    /// Closes an object at `first_brace`, and consumes up to `extra_count` further braces.
    fn close_repeated_braces<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        first_brace: Token,
        extra_count: u8,
    ) -> Step {
        let mut last_brace = first_brace;
        for _ in 0..extra_count {
            let next = input.lexer.next_significant_token(last_brace.end);
            input.ensure_input_complete()?;
            match next.kind {
                TokenKind::Close(Bracket::Curly) => last_brace = next,
                // `{{"a": 1}, {"a": 2}}` holds two objects, not one.
                TokenKind::Comma if self.stack.len() == 1 => {
                    return self.fail_with_syntax_error(next.span(), "a second closing brace");
                }
                _ => break,
            }
        }
        if last_brace.start > first_brace.start {
            sink.repair(RepairKind::DoubledBrace, Span::new(first_brace.start, last_brace.start));
        }
        self.close_container(input, sink, last_brace);
        Ok(())
    }

    /// Returns the recovery actions for the mismatched `token`. The first leaves open the container that matches the
    /// following member.
    fn get_actions_for_mismatched_delimiter(
        &self,
        lexer: &Lexer<'_>,
        token: Token,
        bracket: Bracket,
    ) -> &'static [RecoveryAction] {
        use RecoveryAction::{DropClosingDelimiter, InsertClosingDelimiter, ReplaceClosingDelimiter};
        let depth = self.stack.len() - 1;
        let matching_depth = self.stack.iter().rposition(|frame| frame.bracket == bracket);
        let preferred_action =
            match (lexer.next_significant_token(token.end).kind, peek_member_after_comma(lexer, token.end)) {
                (TokenKind::Close(next), _) if next == self.stack[depth].bracket => match matching_depth {
                    Some(matching_depth)
                        if matching_depth + 1 == depth
                            && matching_depth > 0
                            && self.stack[matching_depth - 1].bracket == next =>
                    {
                        InsertClosingDelimiter
                    }
                    Some(matching_depth) if matching_depth + 1 == depth => ReplaceClosingDelimiter,
                    _ => DropClosingDelimiter,
                },
                (_, Some((_, key))) => {
                    let matches_next_member = |depth: Option<usize>| {
                        depth.is_some_and(|depth| self.stack[depth].is_object == key.get_name().is_some())
                    };
                    if matches_next_member(matching_depth.and_then(|matching_depth| matching_depth.checked_sub(1))) {
                        InsertClosingDelimiter
                    } else if matches_next_member(depth.checked_sub(1))
                        || !matches_next_member(Some(depth)) && depth > 0
                    {
                        ReplaceClosingDelimiter
                    } else {
                        DropClosingDelimiter
                    }
                }
                // `{] {"a": 1}` is two objects, not a doubled brace.
                (TokenKind::Open(_), _) if self.is_first_member => return &[ReplaceClosingDelimiter],
                _ if matching_depth.is_some() => InsertClosingDelimiter,
                _ => ReplaceClosingDelimiter,
            };
        match (preferred_action, matching_depth) {
            (InsertClosingDelimiter, _) => &[InsertClosingDelimiter, ReplaceClosingDelimiter, DropClosingDelimiter],
            (DropClosingDelimiter, _) if depth == 0 => &[DropClosingDelimiter],

            (ReplaceClosingDelimiter, Some(_)) => {
                &[ReplaceClosingDelimiter, InsertClosingDelimiter, DropClosingDelimiter]
            }
            (ReplaceClosingDelimiter, None) => &[ReplaceClosingDelimiter, DropClosingDelimiter],
            (_, Some(_)) => &[DropClosingDelimiter, ReplaceClosingDelimiter, InsertClosingDelimiter],
            (_, None) => &[DropClosingDelimiter, ReplaceClosingDelimiter],
        }
    }

    fn insert_closing_delimiter<S: Sink>(&mut self, sink: &mut S, offset: usize, flags: u8) {
        sink.repair(RepairKind::MissingCloser, Span::empty_at(offset));
        if !self.is_in_group() {
            sink.close(offset, flags);
        }
        self.stack.pop();
    }

    /// Closes the innermost container before the next member, which belongs to the parent container.
    pub(super) fn close_before_member<S: Sink>(&mut self, sink: &mut S) {
        self.ambiguity.is_unbalanced = true;
        self.insert_closing_delimiter(sink, if self.comma.is_empty() { self.offset } else { self.comma.start() }, 0);
        if let Some(frame) = self.get_top_frame() {
            self.expect_member(frame);
        }
    }

    /// Closes all open containers at `offset`, where the value's source text ends.
    #[cold]
    pub(super) fn close_all<S: Sink>(&mut self, sink: &mut S, offset: usize, termination: Termination) -> Step {
        self.ambiguity.is_unbalanced |= matches!(termination, Termination::Closed | Termination::Open);
        self.drop_comma(sink);
        while !self.stack.is_empty() {
            self.insert_closing_delimiter(
                sink,
                offset,
                if termination == Termination::Closed { flag::UNCLOSED } else { flag::UNCLOSED | flag::AT_END },
            );
        }
        self.enter_state(State::Finished, offset);
        self.termination = termination;
        Err(Stop::Done)
    }

    /// Consumes extra closing delimiters after the root value, and sets `has_unexpected_tail` from the rest of the
    /// line.
    pub(super) fn read_tail<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S) -> Step {
        let lexer = Lexer::new(input.lexer.text);
        let mut token = lexer.next_token(self.offset);
        while matches!(token.kind, TokenKind::Close(Bracket::Curly | Bracket::Square)) {
            sink.repair(RepairKind::SurplusCloser, token.span());
            self.offset = token.end;
            self.ambiguity.is_unbalanced = true;
            token = lexer.next_token(self.offset);
        }
        if !matches!(token.kind, TokenKind::End | TokenKind::Boundary)
            && !lexer.has_line_break(self.offset, token.start)
        {
            // If the delimiters were already unbalanced, another one on the line shows that the value continues.
            let has_later_closing_delimiter = || {
                lexer.with_lookahead(self.offset, |lexer| {
                    let line = &lexer.text[self.offset..lexer.find_line_end(self.offset)];
                    line.matches(['}', ']']).count() > line.matches(['{', '[']).count()
                })
            };
            let is_truncated_after_comma = || {
                token.kind == TokenKind::Comma
                    && lexer.with_lookahead(token.end, |window| {
                        let next = window.next_significant_token(token.end);
                        window.text.len() == lexer.text.len()
                            && match next.kind {
                                TokenKind::Quote(_) => peek_key(window, next) == KeyLookahead::Truncated,
                                kind => kind == TokenKind::End,
                            }
                    })
            };
            self.ambiguity.has_unexpected_tail = self.string.may_continue_at(&lexer, self.offset)
                || (self.ambiguity.is_unbalanced && is_truncated_after_comma())
                || (self.ambiguity.is_unbalanced
                    && (self.closes_array || !lexer.has_prefix(token.start, ","))
                    && has_later_closing_delimiter());
        }
        self.state = State::Finished;
        Err(Stop::Done)
    }
}

/// Returns the first token of the member that follows a comma at `offset`, and its classification as a key.
fn peek_member_after_comma(lexer: &Lexer<'_>, offset: usize) -> Option<(Token, KeyLookahead)> {
    let comma = lexer.next_significant_token(offset);
    let mut first_token = lexer.next_significant_token(comma.end);
    while first_token.kind == TokenKind::Comma {
        first_token = lexer.next_significant_token(first_token.end);
    }
    let is_member = comma.kind == TokenKind::Comma
        && matches!(first_token.kind, TokenKind::Quote(_) | TokenKind::Open(_) | TokenKind::Word);
    is_member.then(|| (first_token, peek_key(lexer, first_token)))
}

/// Returns whether more members follow the root's closing delimiter at `offset`, which is then premature.
fn has_more_members(input: &Input<'_>, lexer: &Lexer<'_>, mut offset: usize, is_object: bool) -> bool {
    let mut next = lexer.next_significant_token(offset);
    while matches!(next.kind, TokenKind::Close(_)) {
        offset = next.end;
        next = lexer.next_significant_token(offset);
    }
    let is_key_initial = |c: char| c.is_alphanumeric() || "_$@".contains(c);
    match peek_member_after_comma(lexer, offset) {
        Some((_, key)) if is_object => {
            matches!(key, KeyLookahead::Key { is_quoted: true, .. }) || key.is_declared(input)
        }
        Some((first_token, KeyLookahead::Other | KeyLookahead::Truncated)) => {
            let line = &lexer.text[first_token.start..lexer.find_line_end(first_token.start)];
            let has_unmatched_bracket = line.matches(']').count() > line.matches('[').count();
            let follows_object = lexer.text[..offset].trim_end_matches([']', ' ', '\n', '\r', '\t']).ends_with('}');
            has_unmatched_bracket || (follows_object && first_token.kind == TokenKind::Open(Bracket::Curly))
        }
        // The backtick that ends a code span does not open a key.
        None if lexer.has_prefix(offset, "`") && !lexer.peek_char(offset + 1).is_some_and(is_key_initial) => false,
        // Without a comma, only a declared key that has not occurred yet is sufficient evidence.
        None if is_object && matches!(next.kind, TokenKind::Quote(_)) => {
            let key = peek_key(lexer, next);
            let text_before = &lexer.text.as_bytes()[offset.saturating_sub(KEY_LOOKBEHIND_BYTES)..offset];
            key.is_declared(input)
                && key.get_name().is_some_and(|name| {
                    memchr::memmem::find(text_before, name.slice_text(lexer.text).as_bytes()).is_none()
                })
        }
        _ => false,
    }
}
