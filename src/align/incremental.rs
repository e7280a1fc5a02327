//! Aligns a value while it is being read, with an explicit stack in place of recursion.
//!
//! An open array or object is entered on the assumption that it needs no structural repair, and its members go through
//! the same functions as those of a closed one. If the assumption fails, its items are rolled back and it is replayed
//! through `Aligner::align_value`. The result therefore equals the alignment of the complete tape.

use super::container::{Container, FieldId};
use super::frame::{Frame, FrameState};
use super::misplaced::SimilarFieldCache;
use super::object::Member;
use super::{AlignResult, Aligner, branch};
use crate::align::value_tape::{ValueKind, ValueTape};
use crate::context::{DecimalComma, ParseContext};
use crate::cost::RepairKind;
use crate::cost::align_limit::{KEY_PREFIX_WINDOW_BYTES, MAX_REPLAY_FACTOR};
use crate::index::{ItemIndex, NodeIndex};
use crate::schema::{FieldSet, Schema, SchemaCursor, SchemaNodeId};
use crate::syntax::PartialTape;
use crate::syntax::tape::{self, Node, NodeKind, flag};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    /// There is no root, or a limit was exceeded.
    #[default]
    Stopped,
    Running,
    /// The root is aligned, possibly with errors.
    Finished,
}

#[derive(Debug, Default)]
pub(crate) struct IncrementalAligner {
    pub(super) status: Status,
    pub(super) frames: Vec<Frame>,
    /// The index of the first node that is not aligned.
    pub(super) next_node: NodeIndex,
    root_node: NodeIndex,
    pub(super) root_id: SchemaNodeId,
    /// The fuel of all steps, and of those that were rolled back. The caller is charged only for the difference.
    total_fuel: usize,
    discarded_fuel: usize,
    replayed_node_count: usize,
    /// The lowest item index that was rolled back since `take_rollback_index`.
    rollback_index: Option<ItemIndex>,
    assumes_no_decimal_comma: bool,
    similar_fields: SimilarFieldCache,
}

impl IncrementalAligner {
    /// Starts to align the value at `node_index` to `schema_id`, into `output`.
    #[inline]
    pub(crate) fn begin(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId, output: &mut ValueTape) {
        output.clear();
        self.frames.clear();
        self.similar_fields.clear();
        self.status = Status::Running;
        self.next_node = node_index;
        self.root_node = node_index;
        self.root_id = schema_id;
        self.discarded_fuel = self.total_fuel;
        self.replayed_node_count = 0;
        self.rollback_index = None;
        self.assumes_no_decimal_comma = false;
    }

    /// Stops the alignment, and resets the fuel for another input.
    pub(crate) fn reset(&mut self) {
        self.stop();
        self.total_fuel = 0;
    }

    pub(crate) fn stop(&mut self) {
        self.status = Status::Stopped;
        self.next_node = NodeIndex::MAX;
    }

    pub(crate) fn get_status(&self) -> Status {
        self.status
    }

    /// Returns whether the value at `node_index` is being aligned, or has been, to `schema_id`.
    pub(crate) fn has_root(&self, node_index: NodeIndex, schema_id: SchemaNodeId) -> bool {
        self.status != Status::Stopped && self.root_node == node_index && self.root_id == schema_id
    }

    /// Completes the alignment of the root, which is closed. Returns `false` if the caller must align it instead.
    #[inline]
    pub(crate) fn finish(&mut self, context: &ParseContext<'_>, nodes: &[Node], output: &mut ValueTape) -> bool {
        // The alignment of an unclosed value depends on whether the input is complete.
        let is_reusable = self.has_root(NodeIndex::ROOT, context.schema.root)
            && (self.status == Status::Finished || !self.frames.is_empty())
            && !nodes[NodeIndex::ROOT].has_flags(flag::UNCLOSED | flag::AT_END)
            && !(self.assumes_no_decimal_comma && context.has_decimal_comma());
        if is_reusable {
            self.advance(context, &PartialTape { text: context.input, nodes, string: None }, output);
        }
        let is_finished = is_reusable && self.status == Status::Finished;
        self.stop();
        is_finished && context.consume_fuel(self.total_fuel - self.discarded_fuel).is_ok()
    }

    /// Aligns the nodes of `tape` as far as possible.
    #[inline]
    pub(crate) fn advance(&mut self, context: &ParseContext<'_>, tape: &PartialTape<'_>, output: &mut ValueTape) {
        let is_open = |frame: &Frame| tape.is_open(frame.container.node_index);
        let is_idle = self.next_node == NodeIndex::from_end(tape.nodes) && self.frames.last().is_none_or(is_open);
        if self.status == Status::Running && !is_idle {
            self.run_steps(context, tape, output);
        }
    }

    #[inline(never)]
    fn run_steps(&mut self, context: &ParseContext<'_>, tape: &PartialTape<'_>, output: &mut ValueTape) {
        self.with_aligner(context, tape.nodes, output, |this, aligner| {
            while this.status == Status::Running && this.run_step(aligner, tape)? {
                this.total_fuel = context.get_consumed_fuel();
            }
            Ok(true)
        });
    }

    /// Aligns the last of `nodes`, a scalar, as the next value of `frame`, which is at the nesting level `depth` and
    /// not on the stack. Returns whether it is aligned.
    #[inline(never)]
    pub(super) fn align_last_node(
        &mut self,
        context: &ParseContext<'_>,
        nodes: &[Node],
        output: &mut ValueTape,
        frame: &mut Frame,
        depth: usize,
    ) -> bool {
        self.with_aligner(context, nodes, output, |_, aligner| {
            aligner.depth = depth;
            aligner.field = frame.field;
            Ok((frame.is_object || frame.has_expected_nesting(aligner))
                && frame.align_value(aligner, NodeIndex::from_end(nodes) - 1)?)
        })
    }

    /// Runs `operation` with the fuel and the cache of this alignment. At a limit, stops and returns `false`.
    #[inline(always)]
    fn with_aligner(
        &mut self,
        context: &ParseContext<'_>,
        nodes: &[Node],
        output: &mut ValueTape,
        operation: impl FnOnce(&mut Self, &mut Aligner<'_>) -> AlignResult<bool>,
    ) -> bool {
        let outer_fuel = context.replace_consumed_fuel(self.total_fuel);
        let mut aligner = Aligner::new(context, context.input, nodes, true, output);
        std::mem::swap(&mut aligner.similar_fields, &mut self.similar_fields);
        let result = operation(self, &mut aligner);
        std::mem::swap(&mut aligner.similar_fields, &mut self.similar_fields);
        self.total_fuel = context.replace_consumed_fuel(outer_fuel);
        self.assumes_no_decimal_comma |= context.decimal_comma.get() == DecimalComma::AssumedAbsent;
        result.inspect_err(|_| self.stop()).unwrap_or(false)
    }

    /// Sets the index of the first node that is not aligned, unless the alignment has stopped.
    #[inline]
    pub(super) fn set_next_node(&mut self, node_index: NodeIndex) {
        if self.status == Status::Running {
            self.next_node = node_index;
        }
    }

    /// Aligns one key, value or end of a container. Returns `false` if more input is needed.
    fn run_step(&mut self, aligner: &mut Aligner<'_>, tape: &PartialTape<'_>) -> AlignResult<bool> {
        aligner.depth = self.frames.len();
        aligner.field = self.frames.last().and_then(|frame| frame.field);
        let (node_index, has_node) = (self.next_node, self.next_node < NodeIndex::from_end(tape.nodes));
        let Some(frame) = self.frames.last_mut() else {
            if !has_node || tape.is_open(node_index) {
                return Ok(has_node && self.enter_container(aligner, tape, self.root_id));
            }
            aligner.align_value(node_index, self.root_id)?;
            self.end_root();
            return Ok(true);
        };
        let container_node = &tape.nodes[frame.container.node_index];
        if frame.is_object != (container_node.kind == NodeKind::Object) {
            // The object is a set.
            self.roll_back_frame(aligner);
        } else if !container_node.has_flags(flag::OPEN) {
            self.close_frame(aligner)?;
        } else if frame.state == FrameState::Deferred || !has_node {
            return Ok(false);
        } else if frame.is_object && frame.value_node != node_index {
            if aligner.may_be_wrapper(tape, &frame.container) {
                return Ok(false);
            }
            // A later key that matches a renamed field exactly is a duplicate, and so causes a replay.
            frame.container.exact_fields = Some(FieldSet::default());
            frame.member = aligner.align_key(&mut frame.container, node_index)?;
            self.next_node += 1;
            frame.value_node = self.next_node;
            if frame.container.has_duplicate_key {
                frame.state = FrameState::Deferred;
            }
        } else if !frame.is_object && !frame.has_expected_nesting(aligner) {
            frame.state = FrameState::Deferred;
        } else if tape.is_open(node_index) {
            let value_id = frame.container.cursor.value_id;
            return Ok(self.enter_container(aligner, tape, value_id));
        } else if frame.align_value(aligner, node_index)? {
            self.next_node = tape::skip_subtree(aligner.nodes, node_index);
        }
        Ok(true)
    }

    fn enter_container(&mut self, aligner: &mut Aligner<'_>, tape: &PartialTape<'_>, schema_id: SchemaNodeId) -> bool {
        let Some(branch) = aligner.predict_branch(tape, self.next_node, schema_id) else { return false };
        let is_object = tape.nodes[self.next_node].kind == NodeKind::Object;
        self.push_frame(aligner.schema, (branch, FrameState::Predicted), is_object, aligner.output);
        true
    }

    /// Enters the container at `next_node`.
    #[inline(always)]
    pub(super) fn push_frame(
        &mut self,
        schema: &Schema,
        branch: (SchemaNodeId, FrameState),
        is_object: bool,
        output: &mut ValueTape,
    ) {
        let field = self.frames.last().and_then(|parent| parent.get_member_field(schema));
        self.frames.push(self.open_frame(schema, branch, is_object, self.next_node, field, output));
        self.next_node += 1;
    }

    /// Appends the empty container for `node_index` to `output`, and returns its frame.
    #[inline(always)]
    pub(super) fn open_frame(
        &self,
        schema: &Schema,
        (schema_id, state): (SchemaNodeId, FrameState),
        is_object: bool,
        node_index: NodeIndex,
        field: Option<FieldId>,
        output: &mut ValueTape,
    ) -> Frame {
        let node_kind = if is_object { NodeKind::Object } else { NodeKind::Array };
        let checkpoint = output.create_checkpoint();
        output.push_item(ValueKind::create_empty_container(node_kind), node_index);
        Frame {
            container: Container::new(
                SchemaCursor::open(schema, schema_id, is_object),
                node_index,
                checkpoint.next_item,
            ),
            is_object,
            state,
            value_node: NodeIndex::ROOT,
            member: Member::Extra,
            field,
            checkpoint,
            initial_fuel: self.total_fuel - self.discarded_fuel,
        }
    }

    /// Leaves the innermost container, which is complete and valid.
    #[inline(always)]
    pub(super) fn pop_frame(&mut self, schema: &Schema) {
        self.frames.pop();
        match self.frames.last_mut() {
            Some(parent) if parent.is_object => {}
            Some(parent) => parent.container.add_elements(1, schema.get_array(parent.container.cursor.schema_id)),
            None => self.end_root(),
        }
    }

    fn end_root(&mut self) {
        self.status = Status::Finished;
        self.next_node = NodeIndex::MAX;
    }

    /// Aligns the remaining members of the innermost container, which has closed, and leaves or replays it.
    fn close_frame(&mut self, aligner: &mut Aligner<'_>) -> AlignResult {
        let (nodes, mut next_node) = (aligner.nodes, self.next_node);
        let [outer_frames @ .., frame] = self.frames.as_mut_slice() else { return Ok(()) };
        let has_expected_nesting = frame.is_object || frame.has_expected_nesting(aligner);
        let (container, field) = (&mut frame.container, aligner.field);
        let end = tape::skip_subtree(nodes, container.node_index);
        let needs_replay = if frame.state == FrameState::Deferred {
            true
        } else if frame.is_object {
            container.exact_fields = None;
            if frame.value_node == next_node {
                aligner.align_member_value(container, next_node - 1, frame.member)?;
                next_node = tape::skip_subtree(nodes, next_node);
            }
            aligner.align_members(container, tape::keys_between(nodes, next_node, end))?;
            aligner.depth -= 1;
            aligner.field = field;
            aligner.close_object(container, 0)? || container.has_duplicate_key
        } else {
            aligner.align_elements(container, tape::nodes_between(nodes, next_node, end))?;
            aligner.close_array(container.node_index, container.cursor.schema_id, container.item_index, container.len);
            !has_expected_nesting
        };
        let expected_id = outer_frames.last().map_or(self.root_id, |parent| parent.container.cursor.value_id);
        let repairs = &aligner.output.repairs[frame.checkpoint.repair_count..];
        let is_final = !needs_replay
            && aligner.output.errors.is_empty()
            && repairs.last().is_none_or(|repair| repair.kind != RepairKind::DuplicateKey)
            && (frame.state == FrameState::Certain
                || aligner.is_branch_confirmed(container, expected_id, frame.checkpoint));
        if is_final {
            self.next_node = end;
            self.pop_frame(aligner.schema);
            return Ok(());
        }
        // Only a stream gains from continuing after a container in which a member failed.
        let is_replay_wasted = frame.state == FrameState::Deferred && !aligner.context.may_grow;
        self.replayed_node_count += end - container.node_index;
        if self.frames.len() > 1 && (is_replay_wasted || self.replayed_node_count > MAX_REPLAY_FACTOR * nodes.len()) {
            self.frames.truncate(2);
            self.frames[0].state = FrameState::Deferred;
        }
        self.roll_back_frame(aligner);
        Ok(())
    }

    /// Leaves the innermost container and discards its items, so that it is aligned again.
    #[cold]
    fn roll_back_frame(&mut self, aligner: &mut Aligner<'_>) {
        let Some(frame) = self.frames.pop() else { return };
        aligner.output.roll_back(frame.checkpoint);
        self.next_node = frame.container.node_index;
        self.discarded_fuel = aligner.context.get_consumed_fuel() - frame.initial_fuel;
        self.rollback_index = Some(frame.checkpoint.next_item.min(self.rollback_index.unwrap_or(ItemIndex::MAX)));
    }

    /// Returns the lowest item index that was rolled back since the last call.
    pub(crate) fn take_rollback_index(&mut self) -> Option<ItemIndex> {
        self.rollback_index.take()
    }

    /// If the container at `item_index` and nesting level `depth` is open, returns whether it has an undeclared key.
    #[inline]
    pub(crate) fn find_open_container(&self, depth: usize, item_index: ItemIndex) -> Option<bool> {
        let container = &self.frames.get(depth)?.container;
        (container.item_index == item_index).then_some(container.extra_count > 0)
    }

    /// Returns the value that has started in `tape` and has no item yet. Its key, if any, is the last item.
    #[inline]
    pub(crate) fn get_pending_value(
        &self,
        schema: &Schema,
        tape: &PartialTape<'_>,
    ) -> Option<(NodeKind, SchemaNodeId)> {
        let node_kind = tape.get_kind(self.next_node)?;
        let schema_id = match self.frames.last() {
            None => self.root_id,
            Some(frame)
                if frame.state == FrameState::Deferred || frame.is_object && frame.value_node != self.next_node =>
            {
                return None;
            }
            Some(frame) => frame.container.cursor.value_id,
        };
        let is_certain = match tape.string {
            Some(string) if self.next_node == NodeIndex::from_end(tape.nodes) => {
                !self.may_be_key(schema, tape, string.body.slice_text(tape.text))
            }
            _ => branch::get_container_type(schema, tape, self.next_node, schema_id).is_some(),
        };
        (is_certain && schema_id != SchemaNodeId::NEVER).then_some((node_kind, schema_id))
    }

    /// Returns whether a string in an array that begins with `prefix` may be the next key of the enclosing object.
    fn may_be_key(&self, schema: &Schema, tape: &PartialTape<'_>, prefix: &str) -> bool {
        let [.., Frame { container: object, .. }, Frame { container: array, is_object: false, .. }] =
            self.frames.as_slice()
        else {
            return false;
        };
        let is_unseen_prefix =
            |(index, name): (usize, &str)| !object.cursor.seen_fields.contains(index) && name.starts_with(prefix);
        array.len > 0
            && (schema.get_object(object.cursor.schema_id).names.iter().enumerate().any(is_unseen_prefix)
                || (object.cursor.schema_id == SchemaNodeId::ANY
                    && tape.get_kind(array.node_index + 1) != Some(NodeKind::Str)
                    && prefix.len() < KEY_PREFIX_WINDOW_BYTES))
    }
}
