//! Reads each call candidate that the scanner finds to the tape.

use super::json::find_parallel_calls;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::fuel::REREAD_BYTES_PER_STEP;
use crate::cost::scan_limit::{BASE_CANDIDATE_COUNT, BYTES_PER_CALL_CANDIDATE};
use crate::index::NodeIndex;
use crate::options::Limit;
use crate::scan::{CallContext, MarkupLexer, ReasoningBlocks, Scanner, Segment};
use crate::search::{Candidate, Failure, ParseBuffers};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{Node, NodeKind};

/// The source notation of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notation {
    /// Identical to the standard layout of the result.
    Standard,
    /// JSON with a key for the arguments.
    Envelope,
    Python,
    Other,
    /// It is in the position of a call, but has no name.
    Nameless,
    /// Markup contains the name of an offered tool, but no arguments can be read.
    Unreadable,
}

/// A span of the input that has the syntax of a call.
#[derive(Clone, Debug)]
pub(super) struct CallCandidate {
    pub(super) tool: Option<usize>,
    pub(super) name: Span,
    pub(super) id: Span,
    pub(super) span: Span,
    /// `span`, extended over the surrounding markers, brackets and fences.
    pub(super) extent: Span,
    pub(super) arguments: Candidate,
    pub(super) notation: Notation,
    pub(super) context: CallContext,
}

impl CallCandidate {
    pub(super) fn is_json(&self) -> bool {
        matches!(self.notation, Notation::Standard | Notation::Envelope)
    }

    /// Returns whether this is a call of an ordinary function in `text`, not of an unknown tool.
    pub(super) fn is_source_code(&self, text: &str) -> bool {
        self.tool.is_none()
            && self.notation == Notation::Python
            && (self.context.is_fenced || !self.span.slice_text(text).lines().take(1).any(|line| line.contains('=')))
            && !self.context.is_in_array
            && !self.context.is_marked
    }
}

/// Collects the call candidates of one input.
#[derive(Debug, Default)]
pub(crate) struct CallCollector {
    pub(super) scanner: Scanner,
    pub(super) candidates: Vec<CallCandidate>,
    /// Spans that are neither text nor calls: reasoning, tokens and hallucinated turns.
    pub(super) ignored_spans: Vec<Span>,
    pub(crate) reasoning: ReasoningBlocks,
    /// The repair ranges of the JSON values that contain calls.
    pub(super) repair_ranges: Vec<std::ops::Range<usize>>,
    /// The input ends inside JSON that contains calls, or could once complete.
    pub(super) is_open: bool,
    /// A note states that calls, or elements of an argument, were omitted.
    pub(super) has_omission: bool,
    /// The end of the markup after the last call is not known yet.
    pub(super) is_extent_open: bool,
}

impl CallCollector {
    pub(super) fn discard_candidates(&mut self) {
        self.candidates.clear();
        self.ignored_spans.clear();
        self.repair_ranges.clear();
        self.is_open = false;
        self.has_omission = false;
        self.is_extent_open = false;
    }

    /// Collects the call candidates of the entire input.
    pub(super) fn collect_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        finished: Option<bool>,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Failure> {
        self.scanner = Scanner::new(context.options.in_reasoning);
        match self.collect_remaining_calls(context, tools, buffers) {
            Err(Failure::InReasoning(opening_marker)) if finished == Some(true) => {
                let start = Self::find_final_marked_call(context, tools, buffers, opening_marker.end())
                    .ok_or(Failure::InReasoning(opening_marker))?;
                self.end_unclosed_reasoning(opening_marker, start);
                self.scanner.restart_after_reasoning(start);
                self.collect_remaining_calls(context, tools, buffers)
            }
            result => result,
        }
    }

    /// Returns the offset of the run of marked calls that ends the input, which is unclosed reasoning from `start`.
    pub(super) fn find_final_marked_call(
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        start: usize,
    ) -> Option<usize> {
        let mut collector = Self::default();
        collector.scanner.restart_after_reasoning(start);
        collector.collect_remaining_calls(context, tools, buffers).ok()?;
        let calls = collector.candidates.chunk_by(|_, next| next.context.follows_call).next_back()?;
        let first = calls.iter().find(|call| call.context.is_marked && !call.context.is_marker_fenced)?;
        let rest = context.input[calls.last()?.extent.end()..].trim();
        let is_end_token = rest.starts_with('<') && rest.find('>') == Some(rest.len() - 1);
        let is_quoted = context.input[first.extent.start()..].starts_with(['`', '"', '\''])
            && !context.input[first.extent.start()..].starts_with("```");
        (!is_quoted && (rest.is_empty() || is_end_token)).then_some(first.extent.start())
    }

    fn collect_remaining_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Failure> {
        let lexer = MarkupLexer::new(context.input, context.get_marker_table());
        loop {
            self.check_count(context, 0)?;
            let segment = self.scanner.next_segment(&lexer, Some(tools));
            self.handle_segment(context, tools, buffers, segment)?;
            if matches!(segment, Segment::End) {
                return Ok(());
            }
        }
    }

    /// Records `segment`, and reads the call that it starts.
    #[inline]
    pub(super) fn handle_segment(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        segment: Segment,
    ) -> Result<(), Failure> {
        match segment {
            Segment::CallStart(header, call_context)
                if let Some(start) = find_parallel_calls(context.input, &header) =>
            {
                self.read_parallel_calls(context, tools, buffers, start, call_context)?;
            }
            Segment::CallStart(header, call_context) => {
                self.read_named_call(context, tools, buffers, header, call_context)?;
            }
            Segment::ValueStart(start) => self.read_json_calls(context, tools, buffers, start)?,
            Segment::UnexpectedElement(span) => {
                let arguments = create_empty_arguments(buffers, span);
                self.push_candidate(create_nameless_call(span, arguments, self.scanner.get_call_context(span.start())));
            }
            Segment::TextStart(start) => self.end_extent(start),
            Segment::Markup(span) => self.ignored_spans.push(span),
            Segment::Reasoning(block) => {
                self.ignored_spans.push(block.span);
                self.reasoning.push(block);
            }
            Segment::ReasoningEnd(closing_marker) => {
                self.discard_candidates();
                self.ignored_spans.push(Span::new(0, closing_marker.end()));
                self.reasoning.extend_to(closing_marker);
            }
            Segment::EndOfTurn(start) => {
                self.end_extent(start);
                self.ignored_spans.push(Span::new(start, context.input.len()));
            }
            Segment::UnclosedReasoning(opening_marker) => return Err(Failure::InReasoning(opening_marker)),
            Segment::End => self.end_extent(context.input.len()),
            Segment::LabelledFence(_) | Segment::PartialCallStart(..) => {}
        }
        Ok(())
    }

    /// Fails if the candidates and `additional_count` more are too many for the length of the input.
    pub(super) fn check_count(&self, context: &ParseContext<'_>, additional_count: usize) -> Result<(), Limit> {
        if self.candidates.len() + additional_count
            > BASE_CANDIDATE_COUNT + context.input.len() / BYTES_PER_CALL_CANDIDATE
        {
            Err(Limit::Fuel)
        } else {
            Ok(())
        }
    }

    /// Returns the span between `call` and the next of `calls`, reasoning block or hallucinated turn.
    pub(super) fn get_text_after(&self, calls: &[CallCandidate], call: &CallCandidate, text: &str) -> Span {
        let next_call = calls.get(calls.partition_point(|other| other.span.start < call.span.end));
        let next_ignored_span = self
            .ignored_spans
            .get(self.ignored_spans.partition_point(|ignored_span| ignored_span.start < call.span.end));
        let starts = next_call.map(|next| next.span).into_iter().chain(next_ignored_span.copied()).map(Span::start);
        // In `["roll(sides=6)"]` the quotes are part of the markup.
        let is_quoted = text[..call.span.start()].ends_with('"') && text[call.span.end()..].starts_with('"');
        let start = call.span.end() + usize::from(is_quoted);
        Span::new(start, starts.min().unwrap_or(text.len()).max(start))
    }

    pub(super) fn end_extent(&mut self, end: usize) {
        if let Some(last) = self.candidates.last_mut().filter(|_| std::mem::take(&mut self.is_extent_open)) {
            last.extent.end = last.extent.end.max(end as u32);
        }
    }

    pub(super) fn push_candidate(&mut self, mut candidate: CallCandidate) {
        candidate.context.is_marked |= candidate.context.follows_token && candidate.tool.is_some();
        self.end_extent(candidate.extent.start());
        self.candidates.push(candidate);
        self.is_extent_open = true;
    }

    /// Discards `candidate`, which is not a call, and resumes scanning at `end`.
    pub(super) fn reject_candidate(
        &mut self,
        context: &ParseContext<'_>,
        buffers: &mut ParseBuffers,
        candidate: &Candidate,
        end: usize,
    ) -> Result<(), Limit> {
        context.consume_fuel(candidate.span.end().saturating_sub(end) / REREAD_BYTES_PER_STEP)?;
        buffers.tape.truncate(candidate.root, candidate.repairs.start);
        self.skip_text(candidate.span.start(), end);
        Ok(())
    }

    pub(super) fn skip_text(&mut self, start: usize, end: usize) {
        if let Some(Segment::TextStart(start)) = self.scanner.skip_text(start, end) {
            self.end_extent(start);
        }
    }

    /// Returns whether `candidate` is a malformed draft inside reasoning that began before the input. If so, resumes
    /// scanning at the end of the reasoning.
    pub(super) fn skip_reasoning_draft(
        &mut self,
        context: &ParseContext<'_>,
        buffers: &mut ParseBuffers,
        candidate: &Candidate,
    ) -> Result<bool, Limit> {
        let is_malformed = candidate.syntax_error.is_some()
            || candidate.termination != Termination::Closed
            || buffers.needs_search(candidate);
        match is_malformed.then(|| {
            MarkupLexer::new(context.input, context.get_marker_table()).find_reasoning_end_within(candidate.span)
        }) {
            Some(Some(closing_marker)) => {
                self.reject_candidate(context, buffers, candidate, closing_marker.start()).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}

/// Appends an empty object at `span` to the tape, and returns its candidate.
pub(super) fn create_empty_arguments(buffers: &mut ParseBuffers, span: Span) -> Candidate {
    buffers.tape.nodes.push(Node::new(NodeKind::Object, span));
    Candidate::new(&buffers.tape, NodeIndex::from_end(&buffers.tape.nodes) - 1, buffers.tape.repairs.len(), span)
}

pub(super) fn create_nameless_call(span: Span, arguments: Candidate, call_context: CallContext) -> CallCandidate {
    let (empty_span, extent) =
        (Span::empty_at(span.start()), Span::new(call_context.start.min(span.start()), span.end()));
    CallCandidate {
        tool: None,
        name: empty_span,
        id: empty_span,
        span,
        extent,
        arguments,
        notation: Notation::Nameless,
        context: call_context,
    }
}
