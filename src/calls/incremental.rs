//! Runs the collector on growing input, to find the text that no later input can turn into a call or markup.
//!
//! The collector reads a call only once a resumable reader has found its end, so it reads what it will read in the
//! complete input.

use super::collector::{CallCandidate, CallCollector};
use super::content::iter_gaps;
use super::json::find_parallel_calls;
use super::named::is_plausible_call;
use super::select::create_group;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::options::CallPolicy;
use crate::scan::{ArgumentSyntax, MarkupLexer, ReasoningBlock, Scanner, Segment};
use crate::search::{Candidate, ParseBuffers};
use crate::select::calls::{Decision, Enclosure, Prominence};
use crate::span::Span;
use crate::syntax::{Input, Reader, Stop};

/// The text after a call that is most likely to make it a quotation: every closing quotation mark.
const CLOSING_QUOTATION_MARKS: &str = "\"`”“»」』";

/// A part of the input whose classification is final.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Content {
    /// A run of text. It is reported again, with a later end, until it `is_complete`.
    Text { span: Span, is_complete: bool },
    /// Likewise for the content of a reasoning block.
    Reasoning { span: Span, is_complete: bool },
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Scanning,
    /// Waiting for the end of the value or the arguments that this segment starts.
    Value(Segment),
    /// The segment has a syntax error. It is read when the input has this length.
    Retry(Segment, usize),
    /// Only the complete input determines what follows.
    Stopped,
}

/// What a run of adjacent call candidates is in the result, whatever follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RunKind {
    Text,
    Calls,
    Undecided,
}

#[derive(Debug, Default)]
pub(crate) struct IncrementalCollector {
    phase: Phase,
    collector: CallCollector,
    buffers: ParseBuffers,
    /// The buffers of the reader that finds the end of a call.
    lookahead_buffers: ParseBuffers,
    /// The index of the first candidate that has not been classified, and of the first ignored span after `text_start`.
    run_start: usize,
    ignored_start: usize,
    /// The start offset of the last run of text.
    text_start: usize,
    /// The offset before which the input is classified.
    decided_end: usize,
    /// A search chose the end of a candidate, which more input may move. Only text can then still be classified.
    is_speculative: bool,
    /// The input is the content of a reasoning block, in which only marked calls that end the input are made.
    is_reasoning: bool,
    /// The collector for the content of the open reasoning block.
    reasoning_collector: Option<Box<Self>>,
}

impl IncrementalCollector {
    pub(crate) fn new(in_reasoning: bool) -> Self {
        let mut this = Self::default();
        this.collector.scanner = Scanner::new(in_reasoning);
        this
    }

    /// Creates a collector for the content of a reasoning block, which begins at `start`.
    fn for_reasoning(start: usize) -> Self {
        let mut this = Self { text_start: start, decided_end: start, is_reasoning: true, ..Self::default() };
        this.collector.scanner.restart_after_reasoning(start);
        this
    }

    /// Processes the available input, and passes its content to `emit` in input order. Returns the offset at which
    /// processing will resume, or `None` if the rest must wait for the end of the input.
    pub(crate) fn advance(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        emit: &mut dyn FnMut(Content),
    ) -> Option<usize> {
        loop {
            let resume_offset = match self.phase {
                Phase::Scanning => self.consume_segment(context, tools, emit),
                Phase::Value(segment) => self.wait_for_value(context, tools, segment, emit),
                Phase::Retry(_, length) if context.input.len() < length => Some(context.input.len()),
                Phase::Retry(segment, _) => self.read_segment(context, tools, segment, true, emit),
                Phase::Stopped => return None,
            };
            if resume_offset.is_some() {
                return resume_offset;
            }
        }
    }

    /// Returns the reader that waits for the end of a value, if there is one.
    pub(crate) fn get_pending_reader(&self) -> Option<&Reader> {
        matches!(self.phase, Phase::Value(_)).then_some(&self.lookahead_buffers.reader)
    }

    /// Returns the offset of the scanner, if it waits for input outside values and reasoning.
    pub(crate) fn get_scan_offset(&self) -> Option<usize> {
        let scanner = &self.collector.scanner;
        (matches!(self.phase, Phase::Scanning) && !scanner.is_in_reasoning()).then(|| scanner.get_offset())
    }

    fn consume_segment(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        emit: &mut dyn FnMut(Content),
    ) -> Option<usize> {
        let lexer = MarkupLexer::for_growing_input(context.input, context.get_marker_table());
        let segment = self.collector.scanner.next_segment(&lexer, Some(tools));
        let (offset, markup_start) = (self.collector.scanner.get_offset(), self.collector.scanner.get_markup_start());
        let start = match segment {
            Segment::CallStart(_, call_context) => call_context.start,
            Segment::ValueStart(start) => start,
            Segment::Reasoning(ReasoningBlock { span, .. })
            | Segment::UnclosedReasoning(span)
            | Segment::Markup(span)
            | Segment::UnexpectedElement(span) => span.start(),
            Segment::End | Segment::PartialCallStart(..) => offset,
            _ => self.decided_end,
        };
        self.emit_text(start.min(markup_start), emit);
        match segment {
            Segment::End | Segment::PartialCallStart(..) => return Some(offset),
            Segment::CallStart(header, _) if find_parallel_calls(context.input, &header).is_some() => {
                self.phase = Phase::Stopped;
            }
            Segment::CallStart(header, call_context) if is_plausible_call(context.input, header, call_context) => {
                self.lookahead_buffers.begin_value(header.arguments);
                self.phase = match header.syntax {
                    ArgumentSyntax::Object | ArgumentSyntax::Python => Phase::Value(segment),
                    ArgumentSyntax::None => return self.read_segment(context, tools, segment, false, emit),
                    // A raw value may quote the end of its call, so any later closing tag may extend it.
                    _ => Phase::Stopped,
                };
            }
            Segment::ValueStart(start) => {
                self.lookahead_buffers.begin_value(start);
                self.phase = Phase::Value(segment);
            }
            Segment::CallStart(..) | Segment::TextStart(_) | Segment::UnexpectedElement(_) => {
                return self.read_segment(context, tools, segment, false, emit);
            }
            _ if self.is_speculative => self.phase = Phase::Stopped,
            Segment::UnclosedReasoning(_) if self.is_reasoning => return Some(offset),
            Segment::UnclosedReasoning(opening_marker) => {
                let start = opening_marker.end();
                let collector = self.reasoning_collector.get_or_insert_with(|| Box::new(Self::for_reasoning(start)));
                let resume_offset = collector.advance(context, tools, &mut |_| {});
                let span = Span::new(start, collector.decided_end.min(offset));
                emit(Content::Reasoning { span, is_complete: false });
                return Some(resume_offset.map_or(offset, |resume_offset| resume_offset.min(offset)));
            }
            Segment::Reasoning(_) | Segment::ReasoningEnd(_) => {
                self.end_reasoning(context, tools, segment, emit);
            }
            Segment::EndOfTurn(start) => {
                self.collector.end_extent(start);
                self.phase = Phase::Stopped;
                if !self.is_reasoning && self.end_run(context) {
                    self.emit_text(start, emit);
                }
            }
            _ => return self.read_segment(context, tools, segment, false, emit),
        }
        None
    }

    /// Handles a `segment` that ends a reasoning block.
    fn end_reasoning(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        segment: Segment,
        emit: &mut dyn FnMut(Content),
    ) {
        self.reasoning_collector = None;
        let mut start = self.decided_end;
        if self.collector.handle_segment(context, tools, &mut self.buffers, segment).is_err() {
            self.phase = Phase::Stopped;
        }
        if let Segment::Reasoning(block) = segment {
            start = block.span.start();
        } else {
            // The collector has discarded all that precedes the closing marker.
            self.run_start = 0;
            self.ignored_start = 0;
        }
        for span in self.collector.reasoning.iter_content(start) {
            emit(Content::Reasoning { span, is_complete: true });
        }
    }

    fn wait_for_value(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        segment: Segment,
        emit: &mut dyn FnMut(Content),
    ) -> Option<usize> {
        let (schema, is_python_call) = match segment {
            Segment::CallStart(header, _) => (tools.get_schema(header.tool), header.syntax == ArgumentSyntax::Python),
            _ => (tools.get_envelope_schema(), false),
        };
        let ParseBuffers { reader, tape, .. } = &mut self.lookahead_buffers;
        let is_closed = context.with_schema(schema, is_python_call, |context| {
            let input = context.create_reader_input();
            match reader.run(&input, tape, usize::MAX) {
                Stop::NeedMore => None,
                // The reader does not wait for the input after the root, so it reads that once it is available.
                Stop::Done if !reader.check_root_continues(&input)? => {
                    Some(reader.run(&Input { may_grow: false, ..input }, tape, usize::MAX) == Stop::Done)
                }
                _ => Some(false),
            }
        });
        let Some(is_closed) = is_closed else { return Some(reader.get_offset()) };
        let needs_search = !is_closed || self.lookahead_buffers.needs_search(&Candidate::default());
        self.read_segment(context, tools, segment, needs_search, emit);
        // The collector has read a further object after the arguments, which may be incomplete.
        if !needs_search && self.collector.scanner.get_offset() > self.lookahead_buffers.reader.get_offset() {
            self.phase = Phase::Stopped;
        }
        None
    }

    /// Passes `segment` to the collector. With `needs_search`, more input may change what it reads.
    fn read_segment(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        segment: Segment,
        needs_search: bool,
        emit: &mut dyn FnMut(Content),
    ) -> Option<usize> {
        let collector = &mut self.collector;
        let (scanner, is_extent_open) = (collector.scanner, collector.is_extent_open);
        let counts = (collector.candidates.len(), collector.ignored_spans.len(), collector.repair_ranges.len());
        let result = context.with_prefix(context.input.len(), |context| {
            collector.handle_segment(context, tools, &mut self.buffers, segment)
        });
        self.phase = if result.is_ok() { Phase::Scanning } else { Phase::Stopped };
        let has_candidates = collector.candidates.len() > counts.0;
        if result.is_ok() && needs_search && (has_candidates || collector.repair_ranges.len() > counts.2) {
            let rest = context.input[collector.scanner.get_offset()..].trim_start();
            if !has_candidates || collector.candidates[counts.0..].iter().any(|call| call.context.is_marked) {
                self.phase = Phase::Stopped;
            } else if rest.is_empty() {
                let pending_length = context.input.len() - scanner.get_offset();
                self.phase = Phase::Retry(segment, context.input.len() + pending_length);
                collector.scanner = scanner;
                collector.is_extent_open = is_extent_open;
                collector.candidates.truncate(counts.0);
                collector.ignored_spans.truncate(counts.1);
                collector.repair_ranges.truncate(counts.2);
            } else {
                self.is_speculative = true;
            }
        }
        if matches!(self.phase, Phase::Scanning) && self.end_run(context) && matches!(segment, Segment::TextStart(_)) {
            self.emit_text(self.collector.scanner.get_markup_start(), emit);
        }
        None
    }

    /// Classifies the last run of candidates if it has ended. Returns whether the input after it can be classified.
    fn end_run(&mut self, context: &ParseContext<'_>) -> bool {
        let calls = &self.collector.candidates[self.run_start..];
        let (Some(last), false) = (calls.last(), self.collector.is_extent_open) else { return true };
        let end = last.extent.end();
        match self.classify_run(context, calls, end) {
            RunKind::Text => {}
            RunKind::Calls => self.text_start = end,
            RunKind::Undecided => {
                self.phase = Phase::Stopped;
                return false;
            }
        }
        self.run_start = self.collector.candidates.len();
        self.buffers.tape.truncate(NodeIndex::ROOT, 0);
        true
    }

    /// Classifies `calls`, the last run of candidates, whose markup ends at `end`.
    fn classify_run(&self, context: &ParseContext<'_>, calls: &[CallCandidate], end: usize) -> RunKind {
        let CallCollector { candidates, ignored_spans, .. } = &self.collector;
        let (policy, marked_count) =
            (context.options.call_policy, calls.iter().filter(|call| call.context.is_marked).count());
        if marked_count == 0 && (self.is_reasoning || policy == CallPolicy::Marked) {
            return RunKind::Text;
        }
        if marked_count > 0 && self.is_speculative {
            return RunKind::Undecided;
        }
        if self.is_reasoning {
            // A token that ends the response may follow calls that are made.
            return if context.input[end..].starts_with('<') { RunKind::Undecided } else { RunKind::Text };
        }
        let (text, nodes) = (&context.input[..end], &self.buffers.tape.nodes);
        let mut group = create_group(text, nodes, candidates, self.run_start..candidates.len(), ignored_spans);
        group.surrounding.after = if marked_count > 0 { CLOSING_QUOTATION_MARKS } else { "" };
        let mut intents =
            [false, true].into_iter().map(|has_earlier_call| group.classify_intent(policy, None, has_earlier_call));
        if calls.iter().all(|call| call.context.is_marked && !call.context.is_marker_fenced)
            && intents.all(|intent| intent.enclosure == Enclosure::None && intent.decision != Decision::Text)
        {
            RunKind::Calls
        } else if calls.iter().all(|call| !call.context.is_marked && call.tool.is_none())
            && intents.all(|intent| intent.prominence == Prominence::Inline)
        {
            RunKind::Text
        } else {
            RunKind::Undecided
        }
    }

    /// Emits the text before `end`, unless a run of candidates precedes it that has not been classified.
    fn emit_text(&mut self, end: usize, emit: &mut dyn FnMut(Content)) {
        let CallCollector { candidates, ignored_spans, .. } = &self.collector;
        if candidates.len() > self.run_start || end <= self.decided_end {
            return;
        }
        let ignored_spans = &ignored_spans[self.ignored_start..];
        let ignored_spans = &ignored_spans[..ignored_spans.iter().take_while(|span| span.start() < end).count()];
        for span in iter_gaps(ignored_spans, Span::new(self.text_start, end)) {
            emit(Content::Text { span, is_complete: span.end() < end });
        }
        self.text_start = ignored_spans.iter().map(|span| span.end()).fold(self.text_start, usize::max);
        self.ignored_start += ignored_spans.len();
        self.decided_end = end;
    }
}
