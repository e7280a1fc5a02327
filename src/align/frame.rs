//! An array or object that is aligned while it is being read.

use super::container::{Container, FieldId};
use super::object::{Member, find_duplicate_items};
use super::{AlignResult, Aligner};
use crate::align::value_tape::{Checkpoint, ValueTape};
use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::schema::{ArrayConstraints, ObjectConstraints, Schema, SchemaNodeId};
use crate::syntax::tape::flag;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameState {
    /// The schema has one branch for the container.
    Certain,
    /// The branch is the first that its union tries, and is selected if it needs no coercion.
    Preferred,
    /// Like `Preferred`, in a union that is discriminated by keys, where most coercions are allowed.
    Discriminated,
    /// The branch is a prediction, to be confirmed when the container closes.
    Predicted,
    /// The container is replayed when it closes.
    Deferred,
}

#[derive(Debug)]
pub(super) struct Frame {
    pub(super) container: Container,
    pub(super) is_object: bool,
    pub(super) state: FrameState,
    /// The last aligned key: the node index of its value, and its role.
    pub(super) value_node: NodeIndex,
    pub(super) member: Member,
    /// The field that provides the coercion hints for the container.
    pub(super) field: Option<FieldId>,
    /// The state of the value tape, and the net fuel, before the container.
    pub(super) checkpoint: Checkpoint,
    pub(super) initial_fuel: usize,
}

impl Frame {
    /// Returns the index of the object's last field, or the field count of `constraints` if it has none.
    #[inline(always)]
    pub(super) fn get_previous_index(&self, constraints: &ObjectConstraints) -> usize {
        if let Member::Field(index) = self.member { index as usize } else { constraints.fields.len() }
    }

    /// Returns the field that provides the coercion hints for the current member.
    #[inline(always)]
    pub(super) fn get_member_field(&self, schema: &Schema) -> Option<FieldId> {
        let object_id = self.container.cursor.schema_id;
        match self.member {
            Member::Field(index) => Some(FieldId { object_id, index }),
            _ => self.field.filter(|_| !self.is_object || schema.get_object(object_id).fields.is_empty()),
        }
    }

    /// Counts `key_node` as the first occurrence of the field `index`.
    #[inline(always)]
    pub(super) fn select_field(&mut self, constraints: &ObjectConstraints, index: usize, key_node: NodeIndex) {
        self.container.add_declared_key(index, constraints);
        self.member = Member::Field(index as u32);
        self.value_node = key_node + 1;
    }

    /// Counts `key_node` as a key of a map, whose values have the schema node `value_id`.
    #[inline(always)]
    pub(super) fn select_map_entry(&mut self, value_id: SchemaNodeId, key_node: NodeIndex) {
        self.container.add_map_key(value_id);
        self.member = Member::Extra;
        self.value_node = key_node + 1;
    }

    /// Counts one value if the container is an array, which then has `constraints`.
    #[inline(always)]
    pub(super) fn count_element(&mut self, constraints: Option<&ArrayConstraints>) {
        if let Some(constraints) = constraints {
            self.container.add_elements(1, constraints);
        }
    }

    /// Returns whether the array has as many levels as its schema node, so far as it has been read.
    pub(super) fn has_expected_nesting(&self, aligner: &Aligner<'_>) -> bool {
        let (array, node) = (&self.container, &aligner.nodes[self.container.node_index]);
        let is_empty = node.size == 0 && !node.has_flags(flag::OPEN);
        is_empty || aligner.has_expected_nesting(array.node_index, aligner.schema.get_array(array.cursor.schema_id))
    }

    /// Aligns the complete value at `node_index` as the next member. Returns `false` if the container is deferred.
    pub(super) fn align_value(&mut self, aligner: &mut Aligner<'_>, node_index: NodeIndex) -> AlignResult<bool> {
        let checkpoint = aligner.output.create_checkpoint();
        if self.is_object {
            aligner.align_member_value(&mut self.container, node_index - 1, self.member)?;
        } else {
            aligner.align_elements(&mut self.container, std::iter::once(node_index))?;
        }
        let is_valid = aligner.output.errors.is_empty();
        if !is_valid {
            // An enclosing container may still be reshaped, split or dropped.
            aligner.output.roll_back(checkpoint);
            self.state = FrameState::Deferred;
        }
        Ok(is_valid)
    }

    /// Closes the container in `output` if its members, which are all aligned, match exactly. Returns whether it did.
    #[inline(always)]
    pub(super) fn try_close(&self, context: &ParseContext<'_>, is_object: bool, output: &mut ValueTape) -> bool {
        let container = &self.container;
        let is_branch_selected = self.state == FrameState::Certain
            || matches!(self.state, FrameState::Preferred | FrameState::Discriminated)
                && output.is_decisive_since(&self.checkpoint, self.state == FrameState::Discriminated);
        let has_unique_keys = || find_duplicate_items(&output.view(context.input), container).is_empty();
        let is_exact_match = is_branch_selected && container.is_complete(context.schema, is_object, has_unique_keys);
        if is_exact_match {
            output.score.key_count += container.declared_count;
            output.close_container(container.item_index, container.len);
        }
        is_exact_match
    }
}
