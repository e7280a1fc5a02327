//! Parses tokens to a tape.
//!
//! The reader is a state machine with an explicit stack, so it can pause at any byte and be cloned. It never
//! backtracks. At a choice point it lists the recovery actions, most likely first: `Mode::First` takes the first
//! action, and `search` tries all of them.

mod arguments;
mod closing_delimiter;
mod constructor;
mod embedded;
mod following_token;
mod group;
mod handoff;
mod inner_quotes;
mod key;
pub(crate) mod lines;
mod members;
mod missing_quote;
pub(crate) mod notation;
mod omission;
mod partial_tape;
mod quote;
pub(crate) mod regular;
mod string;
pub(crate) mod tape;
mod unquoted;

pub(crate) use self::embedded::read_embedded_value;
pub(crate) use self::partial_tape::PartialTape;
use self::string::OpenString;
pub(crate) use self::string::PartialString;
use crate::cost::{RepairKind, penalty};
use crate::lexer::{Bracket, Lexer, Quote, Token, TokenKind};
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};

/// The input text and its parse settings.
pub(crate) struct Input<'a> {
    pub(crate) lexer: Lexer<'a>,
    pub(crate) schema: &'a Schema,
    pub(crate) max_depth: usize,
    /// More text may be appended to the input.
    pub(crate) may_grow: bool,
    /// Markup after the value will end the input, so a stream can wait for that before it closes the root.
    pub(crate) is_embedded: bool,
    /// The value is the arguments of a Python call.
    pub(crate) is_python_call: bool,
}

impl<'a> Input<'a> {
    pub(crate) fn new(text: &'a str, schema: &'a Schema, max_depth: usize) -> Self {
        Self { lexer: Lexer::new(text), schema, max_depth, may_grow: false, is_embedded: false, is_python_call: false }
    }

    /// Returns `Stop::NeedMore` if a lookahead depended on input that has not arrived. Call it between a lookahead and
    /// the state change based on it.
    #[inline(always)]
    fn ensure_input_complete(&self) -> Step {
        if self.may_grow && self.lexer.has_reached_end() { Err(Stop::NeedMore) } else { Ok(()) }
    }
}

/// One alternative at a choice point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecoveryAction {
    /// The quote ends the string.
    EndString,
    /// The quote is content.
    KeepQuote,
    /// The quote opens the next key or element, and the string lacks its closing quote.
    EndBeforeMember,
    /// The token is accepted without repair.
    Accept,
    /// The closing delimiter is treated as that of the innermost container.
    ReplaceClosingDelimiter,
    /// The innermost container ended before this token.
    InsertClosingDelimiter,
    DropClosingDelimiter,
    /// A key in an array begins an object.
    InsertOpeningDelimiter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Done,
    /// The reader reached the `end_offset` of `Reader::run`.
    Paused,
    NeedMore,
    /// The reader waits for `Reader::select_action`.
    ChoicePoint,
    /// No recovery action applies. `Reader::syntax_error` has the span and the expected token.
    SyntaxError,
    TooDeep,
}

pub(crate) type Step<T = ()> = Result<T, Stop>;

/// How the value ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Termination {
    #[default]
    Closed,
    /// The input ended after a value, with closing delimiters missing.
    Open,
    /// The input ended after a comma.
    AfterComma,
    /// The input ended inside a string or key, or where a value must follow.
    Truncated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Takes the most likely action at each choice point.
    #[default]
    First,
    /// Stops at each choice point.
    Explore,
    /// Like `Explore`, with additional choice points where a closing delimiter may be missing or extra.
    Rebalance,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// After a colon, or at the start.
    #[default]
    Value,
    Element,
    Key,
    InString,
    AfterValue,
    /// After the root value.
    Tail,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Frame {
    is_object: bool,
    bracket: Bracket,
    kind: FrameKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FrameKind {
    Container,
    /// An object opened by `{{` or `{{{`, with the number of extra braces.
    RepeatedBraces(u8),
    /// Parentheses around one value. No container is sent to the sink.
    Group,
}

impl Frame {
    fn get_extra_brace_count(self) -> u8 {
        if let FrameKind::RepeatedBraces(count) = self.kind { count } else { 0 }
    }
}

/// Evidence that another parse hypothesis may be better than the current one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AmbiguityFlags {
    pub(crate) has_choice_point: bool,
    /// Closing delimiters were missing, mismatched or extra.
    pub(crate) is_unbalanced: bool,
    /// The rest of the line after the value appears to belong to it.
    pub(crate) has_unexpected_tail: bool,
    /// The offset of text that has two interpretations which no search can decide between.
    pub(crate) ambiguous_offset: Option<u32>,
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about the input so far")]
pub(crate) struct Reader {
    start: usize,
    offset: usize,
    state: State,
    stack: Vec<Frame>,
    mode: Mode,
    /// The span of the comma just consumed; empty if there is none.
    comma: Span,
    /// The innermost container has no member yet.
    is_first_member: bool,
    /// A keyword argument was read, so no positional argument may follow.
    has_keyword: bool,
    /// A constructor call was read, so the rest of the value is Python.
    has_constructor: bool,
    /// The last delimiter that `resolve_closing_delimiter` handled closes an array.
    closes_array: bool,
    /// A key was written as `""key""`, so string values also have doubled quotes.
    has_doubled_quotes: bool,
    /// A comment has been skipped.
    has_comment: bool,
    /// Whether the entire input is escaped. `None` until the first string that opens with `\"`.
    is_escaped: Option<bool>,
    string: OpenString,
    /// The actions of the current choice point, and the span of the key that they concern.
    choice_point: (&'static [RecoveryAction], Span),
    selected_action: Option<RecoveryAction>,
    pub(crate) ambiguity: AmbiguityFlags,
    pub(crate) termination: Termination,
    /// The span of the syntax error, and a description of the expected token.
    pub(crate) syntax_error: (Span, &'static str),
}

impl Reader {
    /// Resets the reader to read one value from `offset`.
    pub(crate) fn start(&mut self, offset: usize, mode: Mode) {
        let mut stack = std::mem::take(&mut self.stack);
        stack.clear();
        *self = Self { start: offset, offset, stack, mode, ..Self::default() };
    }

    pub(crate) fn get_offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn get_depth(&self) -> usize {
        self.stack.len()
    }

    pub(crate) fn get_choice_point(&self) -> (&'static [RecoveryAction], Span) {
        self.choice_point
    }

    pub(crate) fn select_action(&mut self, action: RecoveryAction) {
        self.selected_action = Some(action);
    }

    pub(crate) fn expects_key(&self) -> bool {
        self.state == State::Key
    }

    /// Continues at `offset` in `state`.
    #[inline(always)]
    fn enter_state(&mut self, state: State, offset: usize) {
        self.state = state;
        self.offset = offset;
    }

    pub(crate) fn is_in_string(&self) -> bool {
        self.state == State::InString
    }

    /// Returns the offset of the last string's body, if that string has unescaped quotes, all paired, and skipped no
    /// plausible end.
    pub(crate) fn get_paired_string_offset(&self) -> Option<usize> {
        self.string.inner_quotes.is_paired().then_some(self.string.body as usize)
    }

    /// Returns whether `self` and `other` would parse the remaining input identically.
    pub(crate) fn has_same_state(&self, other: &Self) -> bool {
        let get_state =
            |reader: &Self| (reader.offset, reader.state, reader.is_first_member, reader.comma, reader.selected_action);
        get_state(self) == get_state(other)
            && self.stack == other.stack
            && (!self.is_in_string() || self.string == other.string)
    }

    /// Reads until a `Stop` condition occurs or the offset reaches `end_offset`.
    pub(crate) fn run<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, end_offset: usize) -> Stop {
        while self.offset < end_offset {
            let step = match self.state {
                State::Key | State::Value | State::Element | State::AfterValue => self.read_tokens(input, sink),
                State::InString => self.resume_string(input, sink),
                // The text after the value is read once, when the input is complete.
                State::Tail if input.is_python_call || input.may_grow => Err(Stop::Done),
                State::Tail => self.read_tail(input, sink),
                State::Finished => Err(Stop::Done),
            };
            if let Err(stop) = step {
                return stop;
            }
        }
        Stop::Paused
    }

    /// Closes the containers that are open after a syntax error, so that the tape is well formed.
    pub(crate) fn abandon<S: Sink>(&mut self, sink: &mut S) {
        let is_in_value = matches!(self.state, State::Value | State::InString) && !self.string.is_fragment;
        if is_in_value && self.get_top_frame().is_none_or(|frame| frame.is_object || frame.kind == FrameKind::Group) {
            sink.scalar(Node::new(NodeKind::Absent, self.syntax_error.0));
        }
        for _ in self.stack.drain(..).filter(|frame| frame.kind != FrameKind::Group) {
            sink.close(self.syntax_error.0.end(), flag::UNCLOSED);
        }
    }

    #[inline(always)]
    fn get_top_frame(&self) -> Option<Frame> {
        self.stack.last().copied()
    }

    /// Returns the frame that encloses the innermost one.
    fn get_parent_frame(&self) -> Option<Frame> {
        self.stack.iter().rev().nth(1).copied()
    }

    #[inline(always)]
    fn is_in_object(&self) -> bool {
        self.get_top_frame().is_some_and(|frame| frame.is_object)
    }

    fn choose_action(&mut self, actions: &'static [RecoveryAction], key: Span) -> Step<RecoveryAction> {
        if let [only_action] = actions {
            return Ok(*only_action);
        }
        self.ambiguity.has_choice_point = true;
        self.choice_point = (actions, key);
        if self.mode == Mode::First { Ok(actions[0]) } else { self.selected_action.take().ok_or(Stop::ChoicePoint) }
    }

    fn mark_ambiguous(&mut self, offset: usize) {
        self.ambiguity.has_choice_point = true;
        self.ambiguity.ambiguous_offset.get_or_insert(offset as u32);
    }

    #[cold]
    fn fail_with_syntax_error<T>(&mut self, span: Span, expected: &'static str) -> Step<T> {
        self.syntax_error = (span, expected);
        Err(Stop::SyntaxError)
    }

    /// Reads the next token or, on the first pass, a run of members and the token after it.
    #[inline(always)]
    fn read_tokens<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S) -> Step {
        if self.mode == Mode::First && matches!(self.state, State::Key | State::Element) {
            sink.run_fast_path(self, input);
        }
        let mut start = input.lexer.skip_space(self.offset);
        let get_byte = |offset: usize| input.lexer.text.as_bytes().get(offset).copied();
        let state = self.state;
        match state {
            _ if get_byte(start).is_none() && input.may_grow => return Err(Stop::NeedMore),
            State::Key if self.mode == Mode::First => start = self.read_members(input, sink, start, true),
            State::Element if self.mode == Mode::First && get_byte(start) != Some(b'{') => {
                start = self.read_members(input, sink, start, false);
            }
            // A key and its value are one step of the search, unless the key takes the slow path.
            State::Key if self.try_read_key(&input.lexer, sink, start) => start = input.lexer.skip_space(self.offset),
            _ => {}
        }
        // Each arm is specialized for one delimiter, which avoids a second dispatch on valid JSON.
        let create_token = |kind| Token { kind, start, end: start + 1 };
        match (self.state, get_byte(start)) {
            (_, None) if input.may_grow => Err(Stop::NeedMore),
            (State::Key, _) => self.read_key_slow(input, sink, start),
            (State::AfterValue, Some(b'}')) => {
                self.read_closing_delimiter(input, sink, create_token(TokenKind::Close(Bracket::Curly)), Bracket::Curly)
            }
            (State::AfterValue, Some(b']')) => self.read_closing_delimiter(
                input,
                sink,
                create_token(TokenKind::Close(Bracket::Square)),
                Bracket::Square,
            ),
            (State::AfterValue, _) => self.read_after_value(input, sink, start),
            (_, Some(b'{')) => {
                self.open_container(input, sink, create_token(TokenKind::Open(Bracket::Curly)), Bracket::Curly)
            }
            (_, Some(b'[')) => {
                self.open_container(input, sink, create_token(TokenKind::Open(Bracket::Square)), Bracket::Square)
            }
            _ => self.read_value(input, sink, start),
        }
    }

    #[inline(never)]
    fn read_value<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> Step {
        let token = input.lexer.next_token(start);
        // A stream enters a string before it can see the end.
        if !matches!(input.lexer.match_common_token(start), Some(Token { kind: TokenKind::Quote(_), .. })) {
            input.ensure_input_complete()?;
        }
        match token.kind {
            TokenKind::Quote(quote) => self.begin_string(input, sink, token, quote),
            TokenKind::Word => self.read_word(input, sink, token.start),
            // In `[name, key=value]` the comma replaces the opening parenthesis.
            TokenKind::Open(Bracket::Round) | TokenKind::Comma if input.is_python_call && self.stack.is_empty() => {
                self.open_arguments(input, sink, token.span())
            }
            TokenKind::Open(Bracket::Round) if self.skip_omission(input, sink, token.start)? => Ok(()),
            TokenKind::Open(Bracket::Round) => self.open_parenthesis(input, sink, token),
            TokenKind::Open(bracket) => self.open_container(input, sink, token, bracket),
            _ if self.state == State::Element => self.read_between_members(input, sink, token),
            _ => self.recover_missing_value(input, sink, token),
        }
    }

    #[cold]
    fn recover_missing_value<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) -> Step {
        let lexer = &input.lexer;
        let source_text = token.span().slice_text(lexer.text).as_bytes();
        match token.kind {
            // `#ff0000`, `//host/path` and `C:\new` begin like a comment or an escaped line break.
            TokenKind::Comment if matches!(source_text, [b'#', next, ..] if next.is_ascii_alphanumeric()) => {
                self.read_unquoted_value(input, sink, token.start)
            }
            TokenKind::Comment | TokenKind::Space => self.skip_trivia(input, sink, token),
            TokenKind::Boundary if source_text == b"```" && !self.stack.is_empty() => {
                self.begin_string(input, sink, token, Quote::Fence)
            }
            TokenKind::End => {
                sink.scalar(Node { flags: flag::AT_END, ..Node::new(NodeKind::Absent, token.span()) });
                self.close_all(sink, token.start, Termination::Truncated)
            }
            _ => self.fail_with_syntax_error(token.span(), "a value"),
        }
    }

    #[inline(always)]
    fn open_container<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token, bracket: Bracket) -> Step {
        input.ensure_input_complete()?;
        self.push_frame(
            input,
            sink,
            token.start,
            Frame { is_object: bracket == Bracket::Curly, bracket, kind: FrameKind::Container },
        )?;
        if bracket == Bracket::Round {
            sink.repair(RepairKind::Collection, token.span());
        }
        self.consume_punctuation(input, sink, token);
        Ok(())
    }

    #[inline(always)]
    fn push_frame<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, offset: usize, frame: Frame) -> Step {
        if self.stack.len() >= input.max_depth {
            self.syntax_error = (Span::empty_at(offset), "");
            return Err(Stop::TooDeep);
        }
        sink.open(if frame.is_object { NodeKind::Object } else { NodeKind::Array }, offset);
        self.stack.push(frame);
        self.is_first_member = true;
        self.comma = Span::default();
        self.expect_member(frame);
        Ok(())
    }

    #[inline(always)]
    fn expect_member(&mut self, frame: Frame) {
        self.state = if frame.is_object { State::Key } else { State::Element };
    }

    /// Consumes `token`, a bracket, comma or colon, and records a repair if it is non-standard.
    #[inline(always)]
    fn consume_punctuation<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) {
        if !input.lexer.is_standard_punctuation(token) {
            sink.repair(RepairKind::Punctuation, token.span());
        }
        self.offset = token.end;
    }

    /// Skips a comment or non-standard whitespace.
    fn skip_trivia<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) -> Step {
        let kind = match token.kind {
            TokenKind::Comment if self.is_omission_comment(&input.lexer, token) => RepairKind::Truncated,
            TokenKind::Comment => RepairKind::Comment,
            _ => RepairKind::Punctuation,
        };
        input.ensure_input_complete()?;
        // After a string with unpaired quotes, this may be the rest of that string.
        if !self.string.inner_quotes.is_balanced() {
            sink.add_penalty(penalty::get_skip_penalty(token.end - token.start));
        }
        sink.repair(kind, token.span());
        self.has_comment |= token.kind == TokenKind::Comment;
        self.offset = token.end;
        Ok(())
    }

    /// Advances past a value that ends at `end`.
    #[inline(always)]
    fn end_value(&mut self, end: usize) {
        self.offset = end;
        self.is_first_member = false;
        self.comma = Span::default();
        self.state = if self.stack.is_empty() { State::Tail } else { State::AfterValue };
    }

    /// Like `end_value`, but also consumes a comma at `end`.
    #[inline(always)]
    fn end_value_and_comma(&mut self, input: &Input<'_>, end: usize) {
        match self.get_top_frame() {
            Some(frame) if input.lexer.text.as_bytes().get(end) == Some(&b',') => {
                self.offset = end + 1;
                self.is_first_member = false;
                self.comma = Span::new(end, end + 1);
                self.expect_member(frame);
            }
            _ => self.end_value(end),
        }
    }

    #[inline(never)]
    fn read_after_value<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, start: usize) -> Step {
        let token = input.lexer.next_token(start);
        input.ensure_input_complete()?;
        match (token.kind, self.get_top_frame()) {
            (TokenKind::Comma, Some(frame)) => {
                self.comma = token.span();
                self.consume_punctuation(input, sink, token);
                self.expect_member(frame);
                Ok(())
            }
            (TokenKind::Close(bracket), _) => self.read_closing_delimiter(input, sink, token, bracket),
            (TokenKind::Quote(_) | TokenKind::Open(_) | TokenKind::Word, Some(frame)) => {
                self.recover_missing_comma(input, sink, token, frame)
            }
            _ => self.read_between_members(input, sink, token),
        }
    }

    #[cold]
    fn recover_missing_comma<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token, frame: Frame) -> Step {
        let lexer = &input.lexer;
        if token.kind == TokenKind::Word && self.skip_omission(input, sink, token.start)? {
            return Ok(());
        }
        // In `[[1] and so on`, the words are surrounding text and not an element.
        let is_text = token.kind == TokenKind::Word && !frame.is_object && lexer.match_literal(token.start).is_none();
        // `\"\"\"a\"\"\"` is not three strings.
        if token.start == self.offset && matches!(token.kind, TokenKind::Quote(quote) if quote.count_backslashes() > 0)
        {
            return self.fail_with_syntax_error(token.span(), "a comma or a closer");
        }
        if is_text
            && !lexer.has_line_break(self.offset, token.start)
            && !unquoted::starts_with_literal(lexer, token.start)
        {
            input.ensure_input_complete()?;
            return self.fail_with_syntax_error(token.span(), "a comma or a closer");
        }
        input.ensure_input_complete()?;
        sink.repair(RepairKind::MissingComma, Span::empty_at(self.offset));
        self.expect_member(frame);
        Ok(())
    }

    /// Handles a `token` that occurs between members and does not begin one.
    #[inline]
    fn read_between_members<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, token: Token) -> Step {
        match token.kind {
            TokenKind::Close(bracket) => self.read_closing_delimiter(input, sink, token, bracket),
            TokenKind::Comment | TokenKind::Space => self.skip_trivia(input, sink, token),
            TokenKind::Comma => {
                sink.repair(RepairKind::ExtraComma, token.span());
                self.offset = token.end;
                Ok(())
            }
            TokenKind::End if self.is_first_member => self.close_all(sink, token.start, Termination::Truncated),
            TokenKind::End if self.comma.is_empty() => self.close_all(sink, token.start, Termination::Open),
            TokenKind::End => self.close_all(sink, token.start, Termination::AfterComma),
            TokenKind::Boundary if !self.is_first_member => self.close_all(sink, self.offset, Termination::Closed),
            _ if self.state == State::AfterValue => self.fail_with_syntax_error(token.span(), "a comma or a closer"),
            _ => self.fail_with_syntax_error(token.span(), if self.is_in_object() { "a key" } else { "a value" }),
        }
    }
}
