//! Finds the tool calls in a streaming input, and aligns their arguments incrementally.
//!
//! The final value of a call is never decided here: when its text ends, that text is parsed as a complete input.

use foldhash::HashMap;

use super::emitter::Destination;
use super::envelope::{EnvelopeCursor, EnvelopeEvent};
use super::partial_value::{DONE, PartialValue, Slot};
use super::preview::Preview;
use super::skip_state::SkipState;
use super::values::{ValueLocation, locate_in_object};
use crate::align::value_tape::ValueKind;
use crate::calls::{self, TagReader, Tools};
use crate::context::ParseContext;
use crate::cost::fuel;
use crate::cost::stream_limit::MAX_PENDING_SCAN_BYTES;
use crate::cost::stream_limit::MAX_RESET_COUNT;
use crate::index::{ItemIndex, NodeIndex};
use crate::options::{CallPolicy, Options};
use crate::parser::with_cached_buffers;
use crate::scan::{ArgumentSyntax, CallContext, CallHeader, MarkupLexer, ReasoningBlock, Scanner, Segment};
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::Stop;

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Scanning,
    /// Inside the arguments of a call that starts with its name.
    Named(CallHeader),
    Tags(CallHeader, Box<TagReader>),
    Json(usize, EnvelopeCursor),
    /// The input needs the full parser, so the remainder is deferred to `finish`.
    Stopped,
}

/// The call that is being emitted.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenCall {
    pub(super) item: ItemIndex,
    /// The item index of the arguments object, or `None` if the tool takes no arguments.
    pub(super) arguments: Option<ItemIndex>,
    is_aligning: bool,
}

impl OpenCall {
    /// Emits a call of `tool` with empty arguments. Returns `None` if the layout represents the call as only its name.
    pub(super) fn emit_header(
        tools: &Tools,
        tool: usize,
        parent: Option<ItemIndex>,
        partial_value: &mut PartialValue,
    ) -> Option<Self> {
        let tool = &tools.definitions[tool];
        let (tag, content) = tools.layout.get_keys(&tool.name);
        if tool.is_unit && tag.is_none() {
            return None;
        }
        let item = partial_value.open_container(Slot { parent, key: None }, true);
        if tag.is_some() {
            partial_value
                .add_scalar(Slot { parent: Some(item), key: tag }, ValueKind::Str(Span::default()), |_| &tool.name);
        }
        let arguments = (!tool.is_unit).then(|| {
            content.map_or(item, |_| partial_value.open_container(Slot { parent: Some(item), key: content }, true))
        });
        Some(Self { item, arguments, is_aligning: false })
    }
}

#[derive(Debug, Default)]
pub(super) struct CallSource {
    phase: Phase,
    scanner: Scanner,
    call_context: CallContext,
    preview: Preview,
    open_call: Option<OpenCall>,
    /// Whether the text presents the latest calls as actual calls, not as mentions.
    is_presented: bool,
    has_marked_call: bool,
    /// The start offset of the text before the next call.
    text_start: usize,
    /// The first run in which each tool occurred, and likewise for the digest of each complete call.
    tool_runs: HashMap<usize, u32>,
    call_runs: HashMap<u64, u32>,
}

impl CallSource {
    pub(super) fn new(in_reasoning: bool) -> Self {
        Self { scanner: Scanner::new(in_reasoning), ..Self::default() }
    }

    #[inline]
    pub(super) fn get_skip_state(&self, text: &str) -> SkipState {
        match self.phase {
            Phase::Named(CallHeader { syntax: ArgumentSyntax::Python, .. })
                if self.preview.buffers.reader.expects_key() =>
            {
                SkipState::Word.scan_pending(text, self.preview.get_offset())
            }
            Phase::Named(_) | Phase::Json(..) => self.preview.get_skip_state(text),
            Phase::Tags(..) if self.preview.emitter.has_emitted_up_to(text.len()) => SkipState::EmittedString,
            // The length of a run of words may decide where the header of a call ends.
            Phase::Scanning
                if !self.scanner.is_in_reasoning()
                    && self.scanner.get_offset() + MAX_PENDING_SCAN_BYTES < text.len() =>
            {
                SkipState::MustParse
            }
            Phase::Scanning if !self.scanner.is_in_reasoning() => {
                match SkipState::Word.scan_pending(text, self.scanner.get_offset()) {
                    SkipState::MustParse => SkipState::from_pending_tag(text, self.scanner.get_offset()),
                    skip_state => skip_state,
                }
            }
            Phase::Tags(_, ref reader) => SkipState::from_pending_tag(text, reader.get_offset()),
            Phase::Scanning | Phase::Stopped => SkipState::Reasoning,
        }
    }

    /// Processes the available input, and returns the offset at which processing will resume.
    pub(super) fn advance(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        partial_value: &mut PartialValue,
    ) -> usize {
        loop {
            let resume_offset = match self.phase {
                Phase::Scanning => self.consume_segment(context, tools, partial_value),
                Phase::Named(header) => self.parse_named_call(context, tools, header, partial_value),
                Phase::Tags(header, _) => self.parse_tag_call(context, tools, header, partial_value),
                Phase::Json(start, _) => self.parse_json_call(context, tools, start, partial_value),
                Phase::Stopped => Some(context.input.len()),
            };
            if let Some(offset) = resume_offset {
                return offset;
            }
        }
    }

    fn consume_segment(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        partial_value: &mut PartialValue,
    ) -> Option<usize> {
        match self
            .scanner
            .next_segment(&MarkupLexer::for_growing_input(context.input, context.get_marker_table()), Some(tools))
        {
            // A marked name is certain before the syntax of its arguments is known.
            Segment::PartialCallStart(CallHeader { tool: Some(tool), name, .. }, call_context)
                if name.end() + 1 < context.input.len() && call_context.is_marked && self.open_call.is_none() =>
            {
                self.update_call_context(context, call_context);
                self.open_call(tools, tool, partial_value);
                return Some(self.scanner.get_offset());
            }
            Segment::PartialCallStart(..) | Segment::UnclosedReasoning(_) | Segment::End => {
                return Some(self.scanner.get_offset());
            }
            Segment::CallStart(header, call_context) => {
                self.update_call_context(context, call_context);
                self.preview.start(header.arguments);
                if let Some(tool) = header.tool.filter(|_| self.open_call.is_none()) {
                    self.open_call(tools, tool, partial_value);
                }
                match header.syntax {
                    ArgumentSyntax::Object | ArgumentSyntax::Python => self.phase = Phase::Named(header),
                    ArgumentSyntax::Tags => {
                        let reader = context.with_schema(tools.get_schema(header.tool), false, |context| {
                            TagReader::begin(context, &header, call_context, &mut self.preview.buffers.tape)
                        });
                        self.phase = Phase::Tags(header, Box::new(reader));
                    }
                    ArgumentSyntax::None => {
                        self.end_named_call(context, tools, header, header.arguments, partial_value);
                    }
                    _ => self.phase = Phase::Stopped,
                }
            }
            Segment::ValueStart(start) if self.open_call.is_none() => {
                self.update_call_context(context, self.scanner.get_call_context(start));
                self.preview.start(start);
                self.phase = Phase::Json(start, EnvelopeCursor::default());
            }
            Segment::ReasoningEnd(closing_marker) if partial_value.reset_count < MAX_RESET_COUNT => {
                partial_value.reset();
                *self = Self { scanner: self.scanner, text_start: closing_marker.end(), ..Self::default() };
            }
            Segment::Markup(span) | Segment::Reasoning(ReasoningBlock { span, .. }) => self.text_start = span.end(),
            Segment::TextStart(_) | Segment::EndOfTurn(_) if self.open_call.is_none() => {}
            _ => self.phase = Phase::Stopped,
        }
        None
    }

    fn update_call_context(&mut self, context: &ParseContext<'_>, call_context: CallContext) {
        if self.open_call.is_some() && call_context == self.call_context {
            return;
        }
        let is_unmarked = !call_context.is_marked && context.options.call_policy == CallPolicy::Marked;
        self.is_presented &= !is_unmarked;
        if !call_context.follows_call {
            let text_before = Span::new(self.text_start.min(call_context.start), call_context.start);
            self.is_presented = (call_context.is_marked || !self.has_marked_call)
                && calls::is_presented(
                    context.input,
                    text_before,
                    call_context,
                    context.options.call_policy,
                    !self.call_runs.is_empty(),
                );
        }
        self.call_context = call_context;
    }

    /// Emits the name of a call, unless the call may be a duplicate of an earlier one.
    fn open_call(&mut self, tools: &Tools, tool_index: usize, partial_value: &mut PartialValue) {
        if self.is_presented
            && *self.tool_runs.entry(tool_index).or_insert(self.call_context.run) == self.call_context.run
        {
            self.open_call =
                OpenCall::emit_header(tools, tool_index, Some(ensure_call_array(partial_value)), partial_value);
        }
    }

    /// Incrementally aligns the arguments at `node_index` to the schema of `context`.
    fn align_arguments(
        &mut self,
        context: &ParseContext<'_>,
        node_index: NodeIndex,
        partial_string: Option<crate::syntax::PartialString>,
        partial_value: &mut PartialValue,
    ) {
        let Some(open_call @ OpenCall { arguments: Some(item), .. }) = self.open_call else { return };
        if !open_call.is_aligning {
            let partial_tape = self.preview.get_partial_tape(context);
            let location =
                partial_tape.get_kind(node_index).map(|_| locate_in_object(context.schema, &partial_tape, node_index));
            let Some(ValueLocation::Value(node)) = location else { return };
            self.preview.begin_alignment(node, context.schema.root, Destination::Arguments(item), partial_value);
            self.open_call = Some(OpenCall { is_aligning: true, ..open_call });
        }
        self.preview.emit_available(context, partial_string, partial_value);
    }

    fn parse_named_call(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        header: CallHeader,
        partial_value: &mut PartialValue,
    ) -> Option<usize> {
        let stop =
            context.with_schema(tools.get_schema(header.tool), header.syntax == ArgumentSyntax::Python, |context| {
                let stop = self.preview.read_available(context);
                self.align_arguments(
                    context,
                    NodeIndex::ROOT,
                    self.preview.buffers.reader.get_partial_string(),
                    partial_value,
                );
                stop
            });
        let end = self.preview.get_offset();
        match stop {
            Stop::NeedMore => return Some(end),
            Stop::Done => self.end_named_call(context, tools, header, end, partial_value),
            _ => self.abandon_candidate(context, Span::new(header.name.start(), end), header.name.end()),
        }
        None
    }

    fn parse_tag_call(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        header: CallHeader,
        partial_value: &mut PartialValue,
    ) -> Option<usize> {
        let Phase::Tags(_, mut reader) = std::mem::take(&mut self.phase) else { return None };
        let result = context.with_schema(tools.get_schema(header.tool), false, |context| {
            let result = reader.read_fields(context, tools, &mut self.preview.buffers.tape);
            self.align_arguments(context, NodeIndex::ROOT, reader.get_partial_string(context), partial_value);
            result
        });
        let offset = reader.get_offset();
        match result {
            Ok(None) => self.phase = Phase::Tags(header, reader),
            Ok(Some(_)) => self.end_named_call(context, tools, header, offset, partial_value),
            Err(_) => self.phase = Phase::Stopped,
        }
        matches!(result, Ok(None)).then_some(offset)
    }

    fn end_named_call(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        header: CallHeader,
        end: usize,
        partial_value: &mut PartialValue,
    ) {
        self.phase = Phase::Scanning;
        let span = Span::new(self.call_context.start.min(header.name.start()), end);
        if self.is_presented
            && (header.tool.is_some() || self.call_context.is_marked)
            && self.complete_calls(context, tools, span, partial_value)
        {
            self.scanner.skip_call(context.input, end, false);
            self.text_start = end;
        } else if matches!(self.phase, Phase::Scanning) {
            // A call may be nested in `print(…)` or a similar wrapper.
            self.abandon_candidate(context, span, if header.tool.is_some() { end } else { header.name.end() });
        }
    }

    /// Resumes scanning at `next_offset`, because `span` is not a call.
    fn abandon_candidate(&mut self, context: &ParseContext<'_>, span: Span, next_offset: usize) {
        let can_resume = self.open_call.is_none()
            && !self.call_context.is_marked
            && context.consume_fuel(fuel::get_call_rescan_steps(span.end().saturating_sub(next_offset))).is_ok();
        self.phase = if can_resume { Phase::Scanning } else { Phase::Stopped };
        self.scanner.skip_text(span.start(), next_offset);
    }

    fn parse_json_call(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        start: usize,
        partial_value: &mut PartialValue,
    ) -> Option<usize> {
        let Phase::Json(_, mut cursor) = std::mem::take(&mut self.phase) else { return None };
        let stop =
            context.with_schema(tools.get_envelope_schema(), false, |context| self.preview.read_available(context));
        while self.is_presented && matches!(self.phase, Phase::Scanning) {
            match cursor.next_event(self.preview.get_partial_tape(context), tools) {
                EnvelopeEvent::NeedMore => break,
                EnvelopeEvent::Name(tool) => self.open_call(tools, tool, partial_value),
                EnvelopeEvent::Arguments(tool, node_index) => {
                    let partial_string = self.preview.buffers.reader.get_partial_string();
                    context.with_schema(&tools.definitions[tool].schema, false, |context| {
                        self.align_arguments(context, node_index, partial_string, partial_value);
                    });
                    break;
                }
                EnvelopeEvent::End(span) => _ = self.complete_calls(context, tools, span, partial_value),
            }
        }
        let end = self.preview.get_offset();
        match stop {
            _ if matches!(self.phase, Phase::Stopped) => {}
            Stop::NeedMore => {
                self.phase = Phase::Json(start, cursor);
                return Some(end);
            }
            Stop::Done
                if cursor.has_call()
                    || (self.is_presented
                        && self.complete_calls(context, tools, Span::new(start, end), partial_value)) =>
            {
                self.scanner.skip_call(context.input, end, context.input[start..].starts_with('['));
                self.text_start = end;
            }
            _ if matches!(self.phase, Phase::Stopped) || cursor.has_call() => self.phase = Phase::Stopped,
            Stop::Done => self.abandon_candidate(context, Span::new(start, end), end),
            _ => self.abandon_candidate(
                context,
                Span::new(start, end),
                start + context.input[start..].chars().next().map_or(1, char::len_utf8),
            ),
        }
        None
    }

    /// Parses `span` as a complete input, emits its calls as done, and returns whether it has any.
    fn complete_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        span: Span,
        partial_value: &mut PartialValue,
    ) -> bool {
        // The policy has already accepted the calls, and `span` may exclude their markers.
        let options = Options { in_reasoning: false, call_policy: CallPolicy::Required, ..context.options.clone() };
        let input = span.slice_text(context.input);
        let subcontext = ParseContext::new(input, Schema::get_shared_any(), &options);
        with_cached_buffers(input.len(), |buffers, calls| {
            let outcome = calls.read_input(&subcontext, tools, Some(true), buffers);
            let mut is_valid = outcome.is_ok()
                && context.consume_fuel(subcontext.get_consumed_fuel() + input.len()).is_ok()
                && calls.entries.iter().all(|call| call.failure.is_none());
            let view = buffers.values.view(input);
            for call in calls.entries.iter().filter(|_| outcome.is_ok()) {
                let is_new = is_valid
                    && *self.call_runs.entry(view.compute_digest(call.item)).or_insert(self.call_context.run)
                        == self.call_context.run;
                match self.open_call.take() {
                    Some(open_call) => {
                        is_valid = is_new && partial_value.merge_value(open_call.item, &view, call.item, DONE);
                    }
                    None if is_new => {
                        let parent = Some(ensure_call_array(partial_value));
                        partial_value.add_value(Slot { parent, key: None }, &view, call.item, DONE);
                    }
                    None => {}
                }
            }
            if !is_valid || self.open_call.is_some() {
                self.phase = Phase::Stopped;
            }
            let has_calls = is_valid && !calls.entries.is_empty();
            self.has_marked_call |= has_calls && self.call_context.is_marked;
            has_calls
        })
    }
}

/// Returns the item index of the array of calls, which is emitted with the first call.
fn ensure_call_array(partial_value: &mut PartialValue) -> ItemIndex {
    if partial_value.items.is_empty() { partial_value.open_container(Slot::default(), false) } else { ItemIndex::ROOT }
}
