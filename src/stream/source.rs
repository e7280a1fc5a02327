//! Dispatches streaming input to the value or call source, and schedules when it is parsed.

use super::calls::{CallSource, OpenCall};
use super::partial_value::{DONE, PartialValue};
use super::skip_state::{SkipMask, SkipState};
use super::values::ValueSource;
use crate::context::ParseContext;
use crate::cost::stream_limit::{EMPTY_ARGUMENTS_WINDOW_BYTES, MAX_EAGER_PENDING_BYTES, REPARSE_INTERVAL_DIVISOR};
use crate::index::ItemIndex;
use crate::parser::{Parser, Target};
use crate::scan::OfferedTools;
use crate::schema::Schema;
use crate::search::ParseBuffers;

#[derive(Debug)]
enum SourceKind {
    Value(ValueSource),
    Calls(Box<CallSource>),
    /// The arguments of one call whose name the provider supplies.
    Native {
        name: String,
        tool: Option<usize>,
        arguments: Option<ValueSource>,
    },
    Ended,
}

#[derive(Debug)]
pub(super) struct Source {
    kind: SourceKind,
    pub(super) skip_state: SkipState,
    /// Whether bytes may be skipped. Any byte may begin or end a marker of a user dialect.
    allows_skipping: bool,
    /// The input is not parsed again until it has this length.
    next_parse_length: usize,
    /// The search fuel consumed so far.
    consumed_fuel: usize,
}

impl Source {
    pub(super) fn new(parser: &Parser<()>) -> Self {
        let kind = match &*parser.target {
            Target::Value(_) => SourceKind::Value(ValueSource::new(parser.options.in_reasoning)),
            Target::Calls(_) => SourceKind::Calls(Box::new(CallSource::new(parser.options.in_reasoning))),
        };
        Self::from_kind(parser, kind)
    }

    fn from_kind(parser: &Parser<()>, kind: SourceKind) -> Self {
        let allows_skipping = !parser.options.dialects.has_user_markers();
        Self { kind, skip_state: SkipState::MustParse, allows_skipping, next_parse_length: 0, consumed_fuel: 0 }
    }

    /// Creates a source for the arguments of a call to `name`, and emits the call's name immediately.
    pub(super) fn for_native_call(parser: &Parser<()>, name: String, partial_value: &mut PartialValue) -> Self {
        let tools = if let Target::Calls(tools) = &*parser.target { Some(tools) } else { None };
        let tool = tools.and_then(|tools| tools.find_index(&name));
        let call = tools.zip(tool).and_then(|(tools, tool)| OpenCall::emit_header(tools, tool, None, partial_value));
        let arguments = call.and_then(|call| call.arguments).map(ValueSource::for_arguments);
        Self::from_kind(parser, SourceKind::Native { name, tool, arguments })
    }

    /// Ends the input. Returns the name of a native call, or the buffers from which the parse of a value can resume.
    pub(super) fn release(&mut self) -> (Option<String>, Option<Box<ParseBuffers>>) {
        match std::mem::replace(&mut self.kind, SourceKind::Ended) {
            SourceKind::Native { name, .. } => (Some(name), None),
            SourceKind::Value(source) => (None, Some(source.preview.buffers)),
            SourceKind::Calls(_) | SourceKind::Ended => (None, None),
        }
    }

    pub(super) fn get_native_name(&self) -> Option<&str> {
        if let SourceKind::Native { name, .. } = &self.kind { Some(name) } else { None }
    }

    /// Handles the new input `text[offset..]`, whose bytes preserve the states in `skip_mask`.
    #[inline(always)]
    pub(super) fn handle_input(
        &mut self,
        parser: &Parser<()>,
        text: &str,
        offset: usize,
        skip_mask: SkipMask,
        partial_value: &mut PartialValue,
    ) {
        if !skip_mask.contains(self.skip_state) {
            self.handle_significant_input(parser, text, offset, partial_value);
        } else if self.skip_state.is_emitted() {
            partial_value.append_input(text, offset);
        }
    }

    /// Handles the new input `text[offset..]`, which changes the skip state.
    #[inline(never)]
    fn handle_significant_input(
        &mut self,
        parser: &Parser<()>,
        text: &str,
        offset: usize,
        partial_value: &mut PartialValue,
    ) {
        let chunk = &text.as_bytes()[offset..];
        self.skip_state = match self.skip_state {
            SkipState::Key => SkipState::Key.scan_bytes(chunk),
            state if let Some(quote_offset) = state.find_trailing_quote(chunk) => {
                if state.is_emitted() && text.len() <= parser.options.max_bytes {
                    partial_value.append(&text[offset..offset + quote_offset]);
                }
                SkipState::AfterQuote
            }
            _ => SkipState::MustParse,
        };
        if self.skip_state != SkipState::MustParse
            || text.len() < self.next_parse_length
            || text.len() > parser.options.max_bytes
        {
            return;
        }
        partial_value.reserve_spare_capacity();
        if let (SourceKind::Value(source), Target::Value(schema)) = (&mut self.kind, &*parser.target) {
            let context = ParseContext::for_preview(text, schema, &parser.options);
            context.replace_consumed_fuel(self.consumed_fuel);
            let resume_offset = source.advance(&context, partial_value);
            let skip_state = source.get_skip_state(text);
            self.schedule_next_parse(&context, skip_state, resume_offset);
        } else {
            self.advance_calls(parser, text, partial_value);
        }
    }

    #[inline(always)]
    fn schedule_next_parse(&mut self, context: &ParseContext<'_>, skip_state: SkipState, resume_offset: usize) {
        self.consumed_fuel = context.get_consumed_fuel();
        self.skip_state = if self.allows_skipping { skip_state } else { SkipState::MustParse };
        self.next_parse_length = get_next_parse_length(context.input.len(), resume_offset);
    }

    #[inline(never)]
    fn advance_calls(&mut self, parser: &Parser<()>, text: &str, partial_value: &mut PartialValue) {
        let schema = match (&*parser.target, &self.kind) {
            (Target::Value(schema), _) => schema,
            (Target::Calls(tools), SourceKind::Native { tool: Some(tool), .. }) => &tools.definitions[*tool].schema,
            _ => Schema::get_shared_any(),
        };
        let context = ParseContext::for_preview(text, schema, &parser.options);
        context.replace_consumed_fuel(self.consumed_fuel);
        let resume_offset = match (&mut self.kind, &*parser.target) {
            (SourceKind::Calls(source), Target::Calls(tools)) => source.advance(&context, tools, partial_value),
            (SourceKind::Native { name, arguments: None, .. }, _)
                if text.len() < EMPTY_ARGUMENTS_WINDOW_BYTES && text.trim() == "{}" =>
            {
                let _ = parser.parse_call_as(
                    name,
                    text,
                    Some(true),
                    |view, item_index| {
                        partial_value.merge_final_value(&view, item_index);
                        Ok(())
                    },
                    None,
                );
                text.len()
            }
            (SourceKind::Native { name, arguments, .. }, _) => {
                let resume_offset =
                    arguments.as_mut().map_or(text.len(), |source| source.advance(&context, partial_value));
                if arguments.take_if(|source| source.has_value()).is_some() {
                    let _ = parser.parse_call_as(
                        name,
                        text,
                        Some(true),
                        |view, item_index| Ok(partial_value.merge_value(ItemIndex::ROOT, &view, item_index, DONE)),
                        None,
                    );
                }
                resume_offset
            }
            _ => text.len(),
        };
        let skip_state = match &self.kind {
            SourceKind::Native { arguments: Some(source), .. } => source.get_skip_state(text),
            SourceKind::Calls(source) => source.get_skip_state(text),
            _ if text.len() < EMPTY_ARGUMENTS_WINDOW_BYTES => SkipState::MustParse,
            _ => SkipState::Reasoning,
        };
        self.schedule_next_parse(&context, skip_state, resume_offset);
    }
}

/// Returns the length at which an input of `length` bytes is parsed again from `resume_offset`. Pending input is
/// reparsed from its start, so the interval grows with its length.
#[inline]
pub(super) fn get_next_parse_length(length: usize, resume_offset: usize) -> usize {
    let pending_length = length.saturating_sub(resume_offset);
    length + if pending_length > MAX_EAGER_PENDING_BYTES { pending_length / REPARSE_INTERVAL_DIVISOR } else { 0 }
}
