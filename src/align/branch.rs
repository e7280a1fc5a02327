//! Predicts the schema branch of an open array or object from its first members, and confirms it when that closes.

use super::Aligner;
use super::container::Container;
use crate::align::value_tape::Checkpoint;
use crate::index::NodeIndex;
use crate::schema::{Schema, SchemaNode, SchemaNodeId, Types};
use crate::syntax::PartialTape;
use crate::syntax::tape::NodeKind;

impl Aligner<'_> {
    /// Returns the branch of `schema_id` for the open container at `node_index`, or `None` if it is not known yet.
    pub(super) fn predict_branch(
        &self,
        tape: &PartialTape<'_>,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
    ) -> Option<SchemaNodeId> {
        let (schema, source_type) = (self.schema, get_container_type(self.schema, tape, node_index, schema_id)?);
        let mut branches =
            schema.iter_branches(schema_id).filter(|&branch| schema.get_allowed_types(branch).intersects(source_type));
        let (SchemaNode::Union(union), Some(_)) = (schema.get_node(schema_id), branches.clone().nth(1)) else {
            return branches.next();
        };
        if source_type == Types::OBJECT {
            let keys = tape.iter_keys(node_index);
            return if union.discriminator.is_some() {
                self.find_branch_by_discriminator(keys, union)
            } else {
                self.find_branch_by_keys(keys, union)
            };
        }
        let element_type = if NodeIndex::from_end(tape.nodes) > node_index + 1 {
            self.get_source_type(node_index + 1)
        } else {
            tape.string.map(|_| Types::STRING)?
        };
        let mut matching_branches = branches.filter(|&branch| {
            schema.get_allowed_types(schema.get_array(branch).get_element_id(0)).intersects(element_type)
        });
        matching_branches.next().filter(|_| matching_branches.next().is_none())
    }

    /// Returns whether `align_value` would select the branch of `schema_id` that was predicted for the closed
    /// `container`, whose alignment began at `checkpoint` and has no errors.
    pub(super) fn is_branch_confirmed(
        &self,
        container: &Container,
        schema_id: SchemaNodeId,
        checkpoint: Checkpoint,
    ) -> bool {
        let (node_index, branch) = (container.node_index, container.cursor.schema_id);
        if matches!(self.schema.get_node(branch), SchemaNode::Unspecified(_)) {
            return false;
        }
        let SchemaNode::Union(union) = self.schema.get_node(self.schema.strip_null(schema_id)) else { return true };
        if self.find_branch_by_class(node_index, union).is_some_and(|class_branch| class_branch != branch) {
            return false;
        }
        let keys = (self.nodes[node_index].kind == NodeKind::Object).then(|| self.iter_keys(node_index));
        if let Some(tagged_branch) = keys.clone().and_then(|keys| self.find_branch_by_discriminator(keys, union)) {
            return tagged_branch == branch;
        }
        let preferred_branch = keys.and_then(|keys| self.find_branch_by_keys(keys, union));
        self.order_branches(node_index, union, preferred_branch).next() == Some(branch)
            && self.output.repairs.len() == checkpoint.repair_count
            && self.output.score.penalty == checkpoint.score.penalty
    }

    /// Returns whether the open `object` may be a wrapper, because none of its first keys is declared.
    pub(super) fn may_be_wrapper(&self, tape: &PartialTape<'_>, object: &Container) -> bool {
        let constraints = self.get_constraints(object);
        let is_declared = |key_node: NodeIndex| {
            tape.nodes[key_node].kind == NodeKind::Position
                || constraints.names.find_normalized(tape.get_body(key_node)).is_some()
        };
        object.key_count == 0
            && !constraints.fields.is_empty()
            && !constraints.is_map()
            && !tape.iter_keys(object.node_index).any(is_declared)
    }
}

/// Returns the type of the open container at `node_index`, if `schema_id` allows that type and it cannot change.
pub(super) fn get_container_type(
    schema: &Schema,
    tape: &PartialTape<'_>,
    node_index: NodeIndex,
    schema_id: SchemaNodeId,
) -> Option<Types> {
    let allowed_types = schema.get_allowed_types(schema_id);
    let source_type = if tape.nodes[node_index].kind == NodeKind::Object { Types::OBJECT } else { Types::ARRAY };
    // `{"a", "b"}` is a set.
    let may_be_set = source_type == Types::OBJECT
        && allowed_types.intersects(Types::ARRAY)
        && tape.get_kind(node_index + 1).is_none();
    (allowed_types.intersects(source_type) && !may_be_set).then_some(source_type)
}
