//! Finds the value in a streaming input, and aligns it incrementally.

use super::emitter::{self, Destination, Status};
use super::notation::NotationPreview;
use super::partial_value::{PartialValue, Slot, State};
use super::preview::Preview;
use super::skip_state::SkipState;
use crate::align::value_tape::ValueKind;
use crate::context::ParseContext;
use crate::cost::fuel;
use crate::cost::stream_limit::{LEADING_SPACE_WINDOW_BYTES, MAX_RESET_COUNT};
use crate::index::{ItemIndex, NodeIndex};
use crate::scan::{MarkupLexer, Scanner, Segment};
use crate::schema::{Schema, SchemaNodeId, Types};
use crate::search::PrecedingContext;
use crate::syntax::PartialTape;
use crate::syntax::Stop;
use crate::syntax::notation::{Found, NotationFinder};
use crate::syntax::tape::NodeKind;
use crate::text::spelling::fold;
use crate::text::vocabulary::{TYPE_NAMES, WRAPPER_KEYS};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
enum Phase {
    #[default]
    Scanning,
    /// A candidate is being parsed: to locate the value in it, to emit it, or only to find its end.
    Locating(PrecedingContext),
    Aligning,
    Skipping,
    /// A value in another notation is being read.
    Notation,
}

/// The outcome of the candidates so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Outcome {
    #[default]
    Nothing,
    /// The candidates are elements of the expected array, and more may follow.
    Elements,
    /// The value is closed, unless the next token shows that its closing delimiter was an extra one.
    Closing,
    Value,
    Mismatch,
    /// A candidate has a syntax error, so later brackets may be nested in it.
    SyntaxError,
}

#[derive(Debug, Default)]
pub(super) struct ValueSource {
    phase: Phase,
    outcome: Outcome,
    scanner: Scanner,
    /// The start offset of the candidate that is being parsed.
    candidate_start: usize,
    pub(super) preview: Preview,
    finder: NotationFinder,
    notation: Option<NotationPreview>,
    /// The item index of the arguments object, if the value is the arguments of a call.
    arguments: Option<ItemIndex>,
}

impl ValueSource {
    pub(super) fn for_arguments(item: ItemIndex) -> Self {
        Self { arguments: Some(item), ..Self::default() }
    }

    pub(super) fn new(in_reasoning: bool) -> Self {
        Self { scanner: Scanner::new(in_reasoning), ..Self::default() }
    }

    pub(super) fn has_value(&self) -> bool {
        self.outcome == Outcome::Value
    }

    #[inline(always)]
    pub(super) fn get_skip_state(&self, text: &str) -> SkipState {
        match self.phase {
            Phase::Aligning | Phase::Skipping => self.preview.get_skip_state(text),
            Phase::Scanning if self.scanner.is_in_reasoning() => SkipState::Reasoning,
            Phase::Scanning
                if self.scanner.is_in_text()
                    && self.scanner.get_offset() == text.len()
                    && self.outcome != Outcome::Closing =>
            {
                SkipState::Word
            }
            _ => SkipState::MustParse,
        }
    }

    /// Processes the available input, and returns the offset at which processing will resume.
    #[inline(always)]
    pub(super) fn advance(&mut self, context: &ParseContext<'_>, partial_value: &mut PartialValue) -> usize {
        loop {
            let resume_offset = match self.phase {
                Phase::Aligning | Phase::Locating(_) | Phase::Skipping => self.read_candidate(context, partial_value),
                Phase::Scanning => self.consume_segment(context, partial_value),
                Phase::Notation => self.read_notation(context, partial_value),
            };
            if let Some(next_offset) = resume_offset {
                return next_offset;
            }
        }
    }

    #[inline(never)]
    fn consume_segment(&mut self, context: &ParseContext<'_>, partial_value: &mut PartialValue) -> Option<usize> {
        let lexer =
            MarkupLexer::for_growing_input(context.input, context.get_marker_table()).with_schema(context.schema);
        if self.outcome == Outcome::Closing {
            self.scanner.skip_value(lexer.skip_space(self.scanner.get_offset()), false);
            let Some(next_byte) = lexer.peek_byte(self.scanner.get_offset()) else { return Some(context.input.len()) };
            self.outcome = Outcome::Value;
            if !b",}]\"'".contains(&next_byte) {
                partial_value.close_container(ItemIndex::ROOT, emitter::get_closed_state(context));
            }
        }
        let previous = self.scanner;
        let segment = self.scanner.next_segment(&lexer, None);
        if self.outcome == Outcome::Nothing && self.arguments.is_none() && !previous.is_in_reasoning() {
            match self.finder.find(&context.create_reader_input(), previous.get_offset(), segment) {
                Ok(None) => {}
                Ok(Some(Found::Marker(end))) => {
                    self.scanner.resume_after_notation(end, previous.is_fenced());
                    return None;
                }
                Ok(Some(Found::Value(reader))) => {
                    self.notation = Some(NotationPreview::new(context, reader, partial_value));
                    self.scanner = previous;
                    self.phase = Phase::Notation;
                    return None;
                }
                Err(_) => {
                    self.scanner = previous;
                    return Some(previous.get_offset());
                }
            }
        }
        match segment {
            Segment::TextStart(start) => self.begin_unbracketed_candidate(context, start, partial_value),
            Segment::ValueStart(start) => self.begin_candidate(context, start, partial_value),
            Segment::ReasoningEnd(_) if self.arguments.is_none() && partial_value.reset_count < MAX_RESET_COUNT => {
                partial_value.reset();
                self.outcome = Outcome::Nothing;
            }
            Segment::LabelledFence(_) if self.outcome == Outcome::SyntaxError => self.outcome = Outcome::Mismatch,
            Segment::Reasoning(block) => self.finder.skip_to(block.span.end()),
            Segment::UnclosedReasoning(_) | Segment::End => return Some(self.scanner.get_offset()),
            _ => {}
        }
        None
    }

    #[inline(never)]
    fn read_notation(&mut self, context: &ParseContext<'_>, partial_value: &mut PartialValue) -> Option<usize> {
        let end = match self.notation.as_mut()?.advance(context, partial_value) {
            Ok(end) => end,
            Err(resume_offset) => return Some(resume_offset),
        };
        self.outcome = if partial_value.items.is_empty() { Outcome::Nothing } else { Outcome::Value };
        self.scanner.resume_after_notation(end, self.scanner.is_fenced());
        self.finder.skip_to(end);
        self.notation = None;
        self.phase = Phase::Scanning;
        None
    }

    /// Starts parsing the text at `start` if it is a tuple or a string, and the schema expects that type.
    fn begin_unbracketed_candidate(&mut self, context: &ParseContext<'_>, start: usize, partial_value: &PartialValue) {
        let root = context.schema.root;
        let types = context.schema.get_declared_types(root);
        let expects_string = types.union(Types::NULL) == Types::STRING.union(Types::NULL);
        self.phase = match context.input.as_bytes().get(start) {
            // A tuple is the value only if nothing follows it, and its elements are not candidates.
            Some(b'(') if types.intersects(Types::ARRAY) => Phase::Skipping,
            Some(b'"') if expects_string && partial_value.items.is_empty() => Phase::Aligning,
            _ => return,
        };
        self.candidate_start = start;
        self.preview.start(start);
        if self.phase == Phase::Aligning {
            self.preview.begin_alignment(NodeIndex::ROOT, context.schema.root, Destination::Root, partial_value);
        }
    }

    /// Starts parsing the array or object at `start`.
    fn begin_candidate(&mut self, context: &ParseContext<'_>, start: usize, partial_value: &mut PartialValue) {
        let preceding_context = PrecedingContext::from_offset(context, start);
        self.candidate_start = start;
        self.preview.start(start);
        if self.outcome == Outcome::Mismatch
            && preceding_context == PrecedingContext::LineStart
            && self.arguments.is_none()
            && partial_value.reset_count < MAX_RESET_COUNT
        {
            partial_value.reset();
            self.outcome = Outcome::Nothing;
        }
        let is_eligible = matches!(self.outcome, Outcome::Nothing | Outcome::Elements)
            && preceding_context != PrecedingContext::Example;
        self.phase = if is_eligible { Phase::Locating(preceding_context) } else { Phase::Skipping };
        if is_eligible {
            self.preview.predict_root(NodeIndex::ROOT, context.schema.root);
        }
        let is_object = !context.input[start..].starts_with(['[', '［']);
        let declared_types = context.schema.get_declared_types(context.schema.root).union(Types::NULL);
        let is_type_certain = declared_types == if is_object { Types::OBJECT } else { Types::ARRAY }.union(Types::NULL);
        if is_eligible
            && is_type_certain
            && preceding_context == PrecedingContext::LineStart
            && partial_value.items.is_empty()
        {
            partial_value.open_container(Slot::default(), is_object);
        }
    }

    #[inline(always)]
    fn read_candidate(&mut self, context: &ParseContext<'_>, partial_value: &mut PartialValue) -> Option<usize> {
        let start_offset = self.preview.get_offset();
        let stop = self.preview.read_available(context);
        if stop == Stop::NeedMore && self.preview.get_offset() == start_offset {
            return Some(start_offset);
        }
        if let Phase::Locating(preceding_context) = self.phase {
            self.select_root(context, preceding_context, partial_value);
        }
        if self.phase == Phase::Aligning {
            self.preview.emit_available_inline(
                context,
                self.preview.buffers.reader.get_partial_string(),
                partial_value,
            );
        }
        if stop == Stop::NeedMore {
            return Some(self.preview.get_offset());
        }
        self.end_candidate(context, stop, partial_value);
        None
    }

    #[inline(never)]
    fn end_candidate(&mut self, context: &ParseContext<'_>, stop: Stop, partial_value: &PartialValue) {
        let root = self.arguments.unwrap_or(ItemIndex::ROOT);
        let is_empty = partial_value.items.len() <= root.get() + 1
            && partial_value.items.get(root.get()).is_none_or(|node| {
                partial_value.get_state(root) == State::Open && !matches!(node.kind, ValueKind::Str(_))
            });
        if self.phase == Phase::Aligning {
            self.outcome = match (stop, self.preview.emitter.status) {
                (Stop::Done, Status::Done) if self.outcome == Outcome::Elements => Outcome::Elements,
                (Stop::Done, Status::Done)
                    if self.arguments.is_none()
                        && partial_value.items.first().is_some_and(|root| !matches!(root.kind, ValueKind::Str(_))) =>
                {
                    Outcome::Closing
                }
                (Stop::Done, Status::Done) => Outcome::Value,
                _ if is_empty => Outcome::Nothing,
                (Stop::Done, _) => Outcome::Mismatch,
                _ => Outcome::SyntaxError,
            };
        }
        let end_offset = self.preview.get_offset().max(self.candidate_start + 1);
        self.finder.skip_to(context.input.floor_char_boundary(end_offset));
        // Brackets in the surrounding text may enclose the value.
        let should_rescan = stop == Stop::SyntaxError
            && is_empty
            && context.consume_fuel(fuel::get_value_rescan_steps(end_offset - self.candidate_start)).is_ok();
        self.scanner.skip_value(if should_rescan { self.candidate_start + 1 } else { end_offset }, false);
        self.phase = Phase::Scanning;
    }

    /// Locates the value in the candidate, once its first members determine the location.
    #[inline(never)]
    fn select_root(
        &mut self,
        context: &ParseContext<'_>,
        preceding_context: PrecedingContext,
        partial_value: &mut PartialValue,
    ) {
        let (partial_tape, root) = (self.preview.get_partial_tape(context), context.schema.root);
        let item = self.arguments.or((!partial_value.items.is_empty()).then_some(ItemIndex::ROOT));
        let is_first = self.candidate_start < LEADING_SPACE_WINDOW_BYTES
            && context.input[..self.candidate_start].trim().is_empty();
        let is_template = if is_first { Some(false) } else { starts_like_template(&partial_tape) };
        let (node_index, schema_id, destination) = match is_template.map_or(ValueLocation::Undecided, |is_template| {
            if is_template {
                ValueLocation::NotFound
            } else {
                locate_value(context.schema, &partial_tape, preceding_context)
            }
        }) {
            ValueLocation::Undecided => return,
            ValueLocation::Value(node) if self.outcome == Outcome::Nothing => {
                (node, root, self.arguments.map_or(Destination::Root, Destination::Arguments))
            }
            ValueLocation::Element(schema_id) if item.is_none_or(|item| !partial_value.is_object(item)) => {
                self.outcome = Outcome::Elements;
                let array_index = item.unwrap_or_else(|| partial_value.open_container(Slot::default(), false));
                (NodeIndex::ROOT, schema_id, Destination::Element(array_index))
            }
            _ => return self.phase = Phase::Skipping,
        };
        self.preview.begin_alignment(node_index, schema_id, destination, partial_value);
        self.phase = Phase::Aligning;
    }
}

/// Returns whether the candidate's first value is a placeholder, or `None` if more input is needed.
fn starts_like_template(partial_tape: &PartialTape<'_>) -> Option<bool> {
    let node_index = NodeIndex::ROOT + 1 + usize::from(partial_tape.get_kind(NodeIndex::ROOT)? == NodeKind::Object);
    let (text, is_unquoted) = match partial_tape.nodes.get(node_index.get()) {
        Some(node) if node.is_container() => return Some(false),
        Some(node) => (partial_tape.get_body(node_index), node.kind == NodeKind::Unquoted),
        None if !partial_tape.is_open(NodeIndex::ROOT) => return Some(false),
        None => (
            partial_tape
                .string
                .map(|partial_string| partial_string.body.slice_text(partial_tape.text))
                .filter(|text| !text.is_empty())?,
            false,
        ),
    };
    Some(
        text.starts_with(['.', '…'])
            || text.starts_with("___")
            || (is_unquoted && (text.starts_with('<') || TYPE_NAMES.contains(text))),
    )
}

pub(super) enum ValueLocation {
    Undecided,
    /// The value is the node with this index: the candidate, or the content of a wrapper.
    Value(NodeIndex),
    /// The candidate is one element of the expected array, with this schema node.
    Element(SchemaNodeId),
    NotFound,
}

fn locate_value(schema: &Schema, partial_tape: &PartialTape<'_>, preceding_context: PrecedingContext) -> ValueLocation {
    let root = schema.root;
    let (Some(kind), first_kind) = (partial_tape.get_kind(NodeIndex::ROOT), partial_tape.get_kind(NodeIndex::new(1)))
    else {
        return ValueLocation::Undecided;
    };
    let (types, is_open) = (schema.get_allowed_types(root), partial_tape.is_open(NodeIndex::ROOT));
    let undecided = if is_open { ValueLocation::Undecided } else { ValueLocation::NotFound };
    let is_presented = preceding_context != PrecedingContext::Inline;
    match (kind, first_kind) {
        (_, None) => {
            if is_open || preceding_context != PrecedingContext::LineStart {
                undecided
            } else {
                ValueLocation::Value(NodeIndex::ROOT)
            }
        }
        (NodeKind::Object, _) if types.intersects(Types::OBJECT) => {
            match locate_in_object(schema, partial_tape, NodeIndex::ROOT) {
                ValueLocation::Value(NodeIndex::ROOT)
                    if !is_presented
                        && first_kind != Some(NodeKind::Str)
                        && !schema.is_known_key(partial_tape.get_body(NodeIndex::new(1))) =>
                {
                    ValueLocation::NotFound
                }
                location => location,
            }
        }
        (NodeKind::Object, _) => {
            match schema
                .iter_arrays(root)
                .next()
                .filter(|constraints| constraints.prefix.is_empty())
                .map(|constraints| constraints.rest)
            {
                Some(element) if schema.declares_key(element, partial_tape.get_body(NodeIndex::new(1))) => {
                    ValueLocation::Element(element)
                }
                Some(_) if partial_tape.get_kind(NodeIndex::new(2)) == Some(NodeKind::Array) => {
                    ValueLocation::Value(NodeIndex::new(2))
                }
                Some(_) if partial_tape.get_kind(NodeIndex::new(2)).is_none() => undecided,
                _ => ValueLocation::NotFound,
            }
        }
        (_, Some(NodeKind::Object)) if !types.intersects(Types::ARRAY) => ValueLocation::Value(NodeIndex::new(1)),
        // `[1]` may be a citation, and `[note]` an annotation.
        (_, Some(NodeKind::Object | NodeKind::Array | NodeKind::Str)) if types.intersects(Types::ARRAY) => {
            ValueLocation::Value(NodeIndex::ROOT)
        }
        _ if is_presented && types.intersects(Types::ARRAY) => {
            match (partial_tape.get_kind(NodeIndex::new(2)), first_kind) {
                (None, _) if is_open => ValueLocation::Undecided,
                (None, Some(NodeKind::Unquoted)) => ValueLocation::NotFound,
                _ => ValueLocation::Value(NodeIndex::ROOT),
            }
        }
        _ => ValueLocation::NotFound,
    }
}

/// Locates the object that matches `schema` in the object at `node_index`, which may be a wrapper.
pub(super) fn locate_in_object(
    schema: &Schema,
    partial_tape: &PartialTape<'_>,
    node_index: NodeIndex,
) -> ValueLocation {
    let schema_id = schema.root;
    let Some(key_index) = partial_tape.iter_keys(node_index).next() else {
        return if partial_tape.is_open(node_index) {
            ValueLocation::Undecided
        } else {
            ValueLocation::Value(node_index)
        };
    };
    if schema.declares_key(schema_id, partial_tape.get_body(key_index))
        || schema.iter_objects(schema_id).all(|constraints| constraints.fields.is_empty() || constraints.is_map())
    {
        return ValueLocation::Value(node_index);
    }
    let is_wrapper = WRAPPER_KEYS.contains(&fold(partial_tape.get_body(key_index)))
        || matches!(partial_tape.get_body(key_index), "params" | "");
    match (partial_tape.get_kind(key_index + 1), partial_tape.nodes.get(key_index.get() + 2)) {
        (None, _) => ValueLocation::Undecided,
        (Some(NodeKind::Object), None) if partial_tape.is_open(key_index + 1) => ValueLocation::Undecided,
        (Some(NodeKind::Object), Some(inner))
            if is_wrapper && schema.declares_key(schema_id, inner.body.slice_text(partial_tape.text)) =>
        {
            ValueLocation::Value(key_index + 1)
        }
        _ => ValueLocation::Value(node_index),
    }
}
