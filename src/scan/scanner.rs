//! The scanner: one resumable forward pass over the input outside values and arguments.

use super::call_header::{CallHeader, OfferedTools, scan_name};
use super::call_state::{CallContext, CallState};
use super::markup::{Delimiter, MarkupLexer};
use super::quoted_value::is_in_quoted_value;
use super::reasoning_blocks::ReasoningBlock;
use crate::lexer::constructor::find_constructor_start;
use crate::lexer::{Lexer, TokenKind};
use crate::span::Span;

/// A segment of the input, or the reason that none follows. Input that no segment covers is text.
///
/// After a segment that starts a value or a call, the consumer reads it and tells the scanner where to resume.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Segment {
    /// Text begins at this offset, after a call or, without tools, at the start of the input or after markup. There it
    /// may be a value that has no brackets.
    TextStart(usize),
    /// An array, an object or a constructor call begins at this offset.
    ValueStart(usize),
    /// A call begins with its name.
    CallStart(CallHeader, CallContext),
    /// An element of an array of calls that is not a call.
    UnexpectedElement(Span),
    /// A chat-template token or, without tools, any tag or unlabelled fence.
    Markup(Span),
    /// A fence with a label such as `json`. It is reported only without tools.
    LabelledFence(Span),
    Reasoning(ReasoningBlock),
    /// All input before this closing marker was reasoning, so earlier segments are void.
    ReasoningEnd(Span),
    /// The model's turn ends at this offset; any later turns are hallucinated.
    EndOfTurn(usize),
    /// The available input ends inside the reasoning block that has this opening marker.
    UnclosedReasoning(Span),
    /// Growing input ends inside the header of a call. The scanner stays before that header.
    PartialCallStart(CallHeader, CallContext),
    /// The available input has no further segment.
    End,
}

impl Segment {
    /// Returns the offset at which the text before this segment ends, if that text can contain a value.
    #[inline]
    pub(crate) fn get_start(self, input_length: usize) -> Option<usize> {
        match self {
            Self::TextStart(start) | Self::ValueStart(start) => Some(start),
            Self::Markup(span) | Self::LabelledFence(span) | Self::UnclosedReasoning(span) => Some(span.start()),
            Self::Reasoning(block) => Some(block.span.start()),
            Self::End => Some(input_length),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ScanState {
    /// Only whitespace has occurred since the start of the input or the last markup.
    #[default]
    AfterMarkup,
    Text,
    /// Inside reasoning. `pair_index` selects its markers in the table, and is `None` if the prompt opened it.
    Reasoning {
        opening_marker: Span,
        pair_index: Option<usize>,
    },
    /// Inside a message that has no recipient, and therefore no calls.
    Message,
    EndOfTurn,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scanner {
    pub(super) offset: usize,
    pub(super) state: ScanState,
    pub(super) is_fenced: bool,
    /// A reasoning block has occurred, so a later closing marker cannot end one that the prompt opened.
    pub(super) has_reasoning: bool,
    /// An element that is named for reasoning was opened as a field or a tool, so its closing tag is not reasoning.
    has_declared_element: bool,
    pub(super) calls: CallState,
}

impl Scanner {
    /// Creates a scanner at offset 0, which is inside a reasoning block if `in_reasoning`.
    #[inline]
    pub(crate) fn new(in_reasoning: bool) -> Self {
        let reasoning = ScanState::Reasoning { opening_marker: Span::default(), pair_index: None };
        Self { state: if in_reasoning { reasoning } else { ScanState::AfterMarkup }, ..Self::default() }
    }

    /// Returns the offset at which scanning resumes.
    pub(crate) fn get_offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn is_fenced(&self) -> bool {
        self.is_fenced
    }

    pub(crate) fn is_in_reasoning(&self) -> bool {
        matches!(self.state, ScanState::Reasoning { .. })
    }

    pub(crate) fn is_in_text(&self) -> bool {
        self.state == ScanState::Text
    }

    /// Resumes at `end`, after a value. If `may_precede_value`, the text there is reported as [`Segment::TextStart`].
    pub(crate) fn skip_value(&mut self, end: usize, may_precede_value: bool) {
        self.offset = self.offset.max(end);
        self.state = if may_precede_value { ScanState::AfterMarkup } else { ScanState::Text };
    }

    /// Resumes at `end`, after a value that began before the last segment. `is_fenced` is the state at that value.
    pub(crate) fn resume_after_notation(&mut self, end: usize, is_fenced: bool) {
        *self = Self { offset: end, is_fenced, state: ScanState::AfterMarkup, ..*self };
    }

    /// Resumes at `end`, where a reasoning block ends that began before the input.
    pub(crate) fn restart_after_reasoning(&mut self, end: usize) {
        *self = Self { offset: end, has_reasoning: true, ..Self::default() };
    }

    /// Returns the next segment. Calls are recognized only if there are `tools`.
    ///
    /// If the input of `lexer` may grow, a step that depends on where it ends is rolled back, so the segments do not
    /// depend on the chunk boundaries. Such a `lexer` serves one call of this function.
    #[inline(always)]
    pub(crate) fn next_segment(&mut self, lexer: &MarkupLexer<'_>, tools: Option<&dyn OfferedTools>) -> Segment {
        if self.offset == 0 && self.state == ScanState::AfterMarkup {
            if let Some((opening_marker, pair_index)) = lexer.match_leading_reasoning(tools.is_some()) {
                self.begin_reasoning(opening_marker, pair_index);
            } else if lexer.may_grow && lexer.has_reached_end() {
                return Segment::End;
            }
        }
        loop {
            match self.state {
                ScanState::Reasoning { opening_marker, pair_index } => {
                    return self.skip_reasoning(lexer, opening_marker, pair_index);
                }
                ScanState::AfterMarkup | ScanState::Text if tools.is_some() => self.skip_plain_text(lexer),
                _ if tools.is_some() => {}
                ScanState::AfterMarkup => self.offset = lexer.skip_space(self.offset),
                _ => self.offset = lexer.skip_to_markup(self.offset),
            }
            let checkpoint = lexer.may_grow.then_some(*self);
            let segment = match tools {
                Some(tools) => self.step_with_tools(lexer, tools),
                None => self.step_without_tools(lexer),
            };
            if let Some(checkpoint) = checkpoint.filter(|_| lexer.has_reached_end()) {
                *self = checkpoint;
                return match segment {
                    Some(Segment::CallStart(header, call_context)) => Segment::PartialCallStart(header, call_context),
                    _ => Segment::End,
                };
            }
            if let Some(segment) = segment {
                return segment;
            }
        }
    }

    #[inline(always)]
    fn step_without_tools(&mut self, lexer: &MarkupLexer<'_>) -> Option<Segment> {
        let Some(byte) = lexer.peek_byte(self.offset) else { return Some(Segment::End) };
        if std::mem::replace(&mut self.state, ScanState::Text) == ScanState::AfterMarkup
            && !b"{[<".contains(&byte)
            && lexer.match_user_reasoning(self.offset).is_none()
        {
            self.offset = skip_space_and_comments(lexer, self.offset);
            return Some(Segment::TextStart(self.offset));
        }
        let Some((delimiter, span)) = lexer.match_markup(self.offset) else {
            self.offset += 1;
            let schema = lexer.schema.filter(|_| byte == b'(')?;
            return find_constructor_start(lexer, schema, self.offset - 1).map(Segment::ValueStart);
        };
        self.offset = span.end();
        let is_reasoning = matches!(delimiter, Delimiter::ReasoningStart(_) | Delimiter::ReasoningEnd);
        if is_reasoning && is_in_quoted_value(lexer, span) {
            return None;
        }
        let is_field = is_reasoning
            && self
                .is_declared_element(lexer, span, |name| lexer.schema.is_some_and(|schema| schema.is_known_key(name)));
        match if is_field { Delimiter::Tag } else { delimiter } {
            Delimiter::Bracket => Some(Segment::ValueStart(span.start())),
            Delimiter::ReasoningStart(pair_index) => self.begin_reasoning(span, pair_index),
            Delimiter::ReasoningEnd => Some(self.end_prompt_reasoning(span)),
            Delimiter::Tag => {
                self.state = ScanState::AfterMarkup;
                Some(Segment::Markup(span))
            }
            Delimiter::Fence { is_labelled } => {
                self.toggle_fence(is_labelled);
                self.state = ScanState::AfterMarkup;
                Some(if is_labelled { Segment::LabelledFence(span) } else { Segment::Markup(span) })
            }
        }
    }

    /// Returns whether the reasoning `marker` is instead a tag of an element whose name satisfies `is_declared`.
    fn is_declared_element(
        &mut self,
        lexer: &MarkupLexer<'_>,
        marker: Span,
        is_declared: impl Fn(&str) -> bool,
    ) -> bool {
        let is_element = lexer.find_reasoning_name(marker.start()).is_some_and(is_declared)
            && (self.has_declared_element || !lexer.has_prefix(marker.start(), "</"));
        self.has_declared_element |= is_element;
        is_element
    }

    /// Like [`MarkupLexer::match_delimiter`], but an element that is named for one of `tools` or for a parameter is not
    /// reasoning.
    pub(super) fn match_call_delimiter(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        offset: usize,
    ) -> Option<(Delimiter, Span)> {
        lexer.match_delimiter_with_cache(offset).filter(|&(delimiter, span)| {
            // Reasoning models write `<think>` whatever the tools are. Arguments directly follow the tag of a call, and
            // the tag of an argument directly follows another tag.
            let is_declared = |name: &str| {
                let is_closing = delimiter == Delimiter::ReasoningEnd;
                let has_arguments = |tool: usize| {
                    let start = lexer.skip_space(span.end());
                    let key = scan_name(lexer, lexer.skip_while(start, |byte| b"<{\" \n".contains(&byte)));
                    key.start() > start && tools.declares_parameter(tool, key.slice_text(lexer.text))
                };
                let follows_tag = || {
                    let tag = lexer.text[..offset].trim_end().strip_suffix('>');
                    tag.is_some_and(|tag| !tag.ends_with(['|', '｜']))
                };
                tools.find_index(name).is_some_and(|tool| is_closing || has_arguments(tool))
                    || tools.has_parameter(name) && (is_closing || follows_tag())
            };
            !matches!(delimiter, Delimiter::ReasoningStart(_) | Delimiter::ReasoningEnd)
                || !self.is_declared_element(lexer, span, is_declared)
        })
    }

    /// Records a fence. A labelled fence is always an opening fence.
    pub(super) fn toggle_fence(&mut self, is_labelled: bool) {
        self.is_fenced = is_labelled || !self.is_fenced;
    }

    pub(super) fn begin_reasoning(&mut self, opening_marker: Span, pair_index: usize) -> Option<Segment> {
        self.offset = opening_marker.end();
        self.state = ScanState::Reasoning { opening_marker, pair_index: Some(pair_index) };
        None
    }

    /// Handles a `closing_marker` of reasoning that has no opening marker.
    pub(super) fn end_prompt_reasoning(&mut self, closing_marker: Span) -> Segment {
        self.restart_after_reasoning(closing_marker.end());
        Segment::ReasoningEnd(closing_marker)
    }

    fn skip_reasoning(&mut self, lexer: &MarkupLexer<'_>, opening_marker: Span, pair_index: Option<usize>) -> Segment {
        match lexer.find_reasoning_end(self.offset, opening_marker, pair_index) {
            Ok(closing_marker) => {
                self.offset = closing_marker.end();
                self.state = ScanState::AfterMarkup;
                self.has_reasoning = true;
                Segment::Reasoning(ReasoningBlock {
                    span: Span::new(opening_marker.start(), closing_marker.end()),
                    content: Span::new(opening_marker.end(), closing_marker.start()),
                })
            }
            Err(resume_offset) => {
                self.offset = resume_offset;
                Segment::UnclosedReasoning(opening_marker)
            }
        }
    }
}

/// Skips whitespace and comments from `offset`, and returns the first offset at which a value can begin.
fn skip_space_and_comments(lexer: &Lexer<'_>, mut offset: usize) -> usize {
    loop {
        let start = lexer.skip_space(offset);
        // A Markdown heading resembles a `#` comment, and an unterminated comment is text. Neither is skipped.
        if !matches!(lexer.peek_byte(start), Some(b'/' | 0x80..)) {
            return start;
        }
        match lexer.with_lookahead(start, |lexer| (lexer.next_token(start), lexer.text.len())) {
            (token, end) if token.kind == TokenKind::Space || (token.kind == TokenKind::Comment && token.end < end) => {
                offset = token.end;
            }
            _ => return start,
        }
    }
}
