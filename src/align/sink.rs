//! Aligns each token as the reader produces it, for as long as the input matches the schema exactly.
//!
//! At any other token the alignment falls behind the tape, and `IncrementalAligner::advance` catches up before the
//! next member, when the container closes or when the chunk ends.

use super::IncrementalAligner;
use super::exact::match_exact_scalar;
use super::fast_path::FastPath;
use super::frame::{Frame, FrameState};
use super::lookahead::select_branch;
use crate::align::value_tape::{ValueKind, ValueTape};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::NodeIndex;
use crate::schema::{Accepts, ArrayConstraints, Schema};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape};
use crate::syntax::{Input, PartialTape, Reader};

pub(crate) struct AligningSink<'a> {
    pub(crate) context: &'a ParseContext<'a>,
    pub(crate) tape: &'a mut Tape,
    pub(crate) aligner: &'a mut IncrementalAligner,
    pub(crate) output: &'a mut ValueTape,
}

#[inline(always)]
fn get_array_constraints<'a>(schema: &'a Schema, frame: &Frame) -> Option<&'a ArrayConstraints> {
    (!frame.is_object).then(|| schema.get_array(frame.container.cursor.schema_id))
}

impl AligningSink<'_> {
    /// Returns whether every node of the tape is aligned.
    #[inline(always)]
    fn is_up_to_date(&self) -> bool {
        self.aligner.next_node == NodeIndex::from_end(&self.tape.nodes)
    }

    fn catch_up(&mut self) {
        let tape = PartialTape { text: self.context.input, nodes: &self.tape.nodes, string: None };
        self.aligner.advance(self.context, &tape, self.output);
    }

    /// Appends `value_kind` as the item of the next node.
    #[inline(always)]
    fn push_item(&mut self, value_kind: ValueKind) {
        self.output.push_item(value_kind, self.aligner.next_node);
        self.aligner.next_node += 1;
    }

    /// Aligns `key` if it is the first occurrence of a declared field.
    #[inline(never)]
    fn align_key(&mut self, key: Node) {
        let Some(frame) = self.aligner.frames.last_mut().filter(|_| key.flags == 0) else { return };
        let constraints = self.context.schema.get_object(frame.container.cursor.schema_id);
        let index = constraints.names.find_exact(&self.context.input.as_bytes()[key.body.range()]);
        if let Some(index) = index.filter(|&index| !frame.container.cursor.seen_fields.contains(index)) {
            frame.select_field(constraints, index, self.aligner.next_node);
            self.push_item(ValueKind::Str(key.body));
        }
    }

    #[inline(never)]
    fn align_scalar(&mut self, value: Node) {
        let (schema, Some(frame)) = (self.context.schema, self.aligner.frames.last_mut()) else { return };
        let flat_node = schema.get_flat_node(frame.container.cursor.value_id);
        if let Some(value_kind) = match_exact_scalar(schema, self.context.input, value, flat_node) {
            frame.count_element(get_array_constraints(schema, frame));
            self.push_item(value_kind);
        }
    }

    #[inline(never)]
    fn enter_container(&mut self, is_object: bool, offset: usize) {
        let (schema, parent) = (self.context.schema, self.aligner.frames.last());
        let flat_node =
            schema.get_flat_node(parent.map_or(self.aligner.root_id, |parent| parent.container.cursor.value_id));
        // A stream would emit the container at once, although `{"a", "b"}` may still become an array.
        let has_other_types = flat_node.accepts(Accepts::UNION | Accepts::STRING);
        if !(self.context.may_grow && has_other_types)
            && let Some(branch) = select_branch(schema, self.context.input, offset, is_object, flat_node)
        {
            self.aligner.push_frame(schema, branch, is_object, self.output);
        }
    }

    /// Leaves the container at `node_index`, which the tape has closed.
    #[inline(never)]
    fn leave_container(&mut self, node_index: NodeIndex) {
        let Some(frame) = self.aligner.frames.last().filter(|frame| frame.container.node_index == node_index) else {
            return;
        };
        if self.is_up_to_date() && frame.try_close(self.context, frame.is_object, self.output) {
            self.aligner.pop_frame(self.context.schema);
        } else if self.aligner.frames.len() > 1 {
            // The root is left to the caller, which may discard the candidate.
            self.catch_up();
        }
    }

    /// Returns the innermost container of the tape, if it is aligned member by member.
    #[inline(always)]
    fn get_open_frame(&self) -> Option<&Frame> {
        self.aligner.frames.last().filter(|frame| {
            frame.container.node_index == self.tape.get_open_index() && frame.state != FrameState::Deferred
        })
    }
}

impl Sink for AligningSink<'_> {
    #[inline(always)]
    fn key(&mut self, key: Node) {
        if self.is_up_to_date() {
            self.align_key(key);
        }
        self.tape.key(key);
    }

    #[inline(always)]
    fn scalar(&mut self, value: Node) {
        if self.is_up_to_date() {
            self.align_scalar(value);
        }
        self.tape.scalar(value);
    }

    #[cold]
    fn append_fragment(&mut self, fragment: Node) {
        // `scalar` aligned the first fragment as a whole string.
        if self.is_up_to_date()
            && let Some(frame) = self.aligner.frames.last_mut()
        {
            if let Some(constraints) = get_array_constraints(self.context.schema, frame) {
                frame.container.remove_last_element(constraints);
            }
            self.output.items.pop();
            self.aligner.next_node -= 1;
        }
        self.tape.append_fragment(fragment);
    }

    #[inline(always)]
    fn repair_next(&mut self, kind: RepairKind, span: Span) {
        self.tape.repair_next(kind, span);
    }

    #[inline(always)]
    fn open(&mut self, kind: NodeKind, offset: usize) {
        if self.is_up_to_date() {
            self.enter_container(kind == NodeKind::Object, offset);
        }
        self.tape.open(kind, offset);
    }

    #[inline(always)]
    fn run_fast_path(&mut self, reader: &mut Reader, input: &Input<'_>) {
        let Some(frame) = self.get_open_frame().filter(|_| !input.may_grow) else { return };
        if !reader.allows_handoff(input, frame.is_object) {
            return;
        }
        // An object whose first key is not aligned may be a wrapper.
        if !self.is_up_to_date() && (frame.container.key_count > 0 || !frame.is_object) {
            self.catch_up();
        }
        if self.is_up_to_date() && self.get_open_frame().is_some() {
            FastPath::resume(self.context, reader, self.tape, self.aligner, self.output);
        }
    }

    fn convert_to_array(&mut self) {
        self.tape.convert_to_array();
    }

    #[inline(always)]
    fn close(&mut self, end: usize, flags: u8) {
        let node_index = self.tape.get_open_index();
        self.tape.close(end, flags);
        if flags == 0 {
            self.leave_container(node_index);
        }
    }

    #[inline(always)]
    fn repair(&mut self, kind: RepairKind, span: Span) {
        self.tape.repair(kind, span);
    }
}
