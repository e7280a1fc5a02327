//! Alignment of arrays.

use foldhash::HashSet;

use super::container::Container;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, Checkpoint, ValueKind};
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::schema::{ArrayConstraints, SchemaCursor, SchemaNodeId};
use crate::span::Span;
use crate::syntax::tape::{self, NodeKind};

impl Aligner<'_> {
    pub(super) fn align_array(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult {
        let cursor = SchemaCursor::for_array(schema_id, self.schema.get_array(schema_id));
        let mut array = self.open_container(node_index, cursor);
        let elements = tape::children(self.nodes, node_index);
        self.with_nested_depth(|aligner| aligner.align_elements(&mut array, elements))?;
        if self.is_truncated(node_index) {
            self.record_truncation(node_index, array.item_index);
        }
        self.close_array(node_index, schema_id, array.item_index, array.len);
        Ok(())
    }

    /// Aligns the nodes `elements` as the next elements of `array`.
    #[inline(always)]
    pub(super) fn align_elements(
        &mut self,
        array: &mut Container,
        elements: impl Iterator<Item = NodeIndex>,
    ) -> AlignResult {
        let constraints = self.schema.get_array(array.cursor.schema_id);
        for element in elements {
            let element_count = if self.try_fast_path(element, array.cursor.value_id) {
                1
            } else {
                self.align_or_drop_element(element, array.cursor.value_id, array.len as usize, constraints)?
            };
            array.add_elements(element_count, constraints);
            if self.output.errors.len() > self.max_error_count {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn align_or_drop_element(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        index: usize,
        constraints: &ArrayConstraints,
    ) -> AlignResult<usize> {
        match self.find_drop_reason(node_index) {
            Some(drop_reason) => {
                self.align_droppable_element(node_index, schema_id, drop_reason, index >= constraints.prefix.len())
            }
            None => self.align_element(node_index, schema_id),
        }
    }

    #[cold]
    fn align_droppable_element(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        drop_reason: RepairKind,
        is_after_prefix: bool,
    ) -> AlignResult<usize> {
        let checkpoint = self.output.create_checkpoint();
        let count = self.align_element(node_index, schema_id)?;
        let is_empty_container = self.is_truncated(node_index)
            && matches!(
                self.output.items[checkpoint.next_item].kind,
                ValueKind::Array { len: 0, .. } | ValueKind::Object { len: 0, .. }
            );
        // In a tuple, dropping one element would shift the indices of the following ones.
        if (self.output.errors.len() > checkpoint.error_count || is_empty_container)
            && (is_after_prefix || self.is_truncated(node_index))
        {
            self.output.roll_back(checkpoint);
            self.drop_member(drop_reason, node_index, node_index, Span::default());
            return Ok(0);
        }
        Ok(count)
    }

    /// Aligns one node and returns the number of elements that it produced.
    #[inline(always)]
    pub(super) fn align_element(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult<usize> {
        let checkpoint = self.output.create_checkpoint();
        self.align_slow_path(node_index, schema_id)?;
        let has_errors = self.output.errors.len() > checkpoint.error_count;
        let has_repeated_key = self.output.repairs[checkpoint.repair_count..]
            .last()
            .is_some_and(|record| record.kind == RepairKind::DuplicateKey);
        if (has_errors || has_repeated_key)
            && self.nodes[node_index].kind == NodeKind::Object
            && self.key_window.is_none()
        {
            return self.split_merged_objects(node_index, schema_id, checkpoint, has_errors);
        }
        Ok(1)
    }

    /// Splits an object with duplicate keys into several elements, if each is then complete. Without `has_errors` the
    /// duplicates are undeclared or have equal values, so only a repeated key sequence is evidence.
    #[cold]
    fn split_merged_objects(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        checkpoint: Checkpoint,
        has_errors: bool,
    ) -> AlignResult<usize> {
        let mut segments = vec![(node_index + 1, 0_usize)];
        let mut seen_keys = HashSet::default();
        for key_node in self.iter_keys(node_index) {
            let name = self.get_content(key_node);
            if seen_keys.contains(&name) && self.schema.declares_key(schema_id, &name) == has_errors {
                seen_keys.clear();
                segments.push((key_node, 0));
            }
            seen_keys.insert(name);
            segments.last_mut().into_iter().for_each(|(_, count)| *count += 1);
        }
        // Without a required field any segment would be valid, so the segments must have equal key counts.
        let have_equal_key_counts = segments.iter().all(|start| start.1 == segments[0].1);
        let repeats_first_keys = |&(start, key_count): &(NodeIndex, usize)| {
            let get_names = |first: NodeIndex| {
                [first, tape::skip_subtree(self.nodes, first + 1)].map(|key_node| self.get_content(key_node))
            };
            key_count > 1 && get_names(start) == get_names(node_index + 1)
        };
        let has_evidence = if has_errors {
            have_equal_key_counts || self.schema.iter_objects(schema_id).all(|constraints| constraints.required > 0)
        } else {
            segments.iter().all(repeats_first_keys)
        };
        if segments.len() == 1 || !has_evidence {
            return Ok(1);
        }
        self.roll_back_trial(checkpoint)?;
        for (index, &(start, _)) in segments.iter().enumerate() {
            if index > 0 {
                self.record_item_repair(
                    RepairKind::SplitObject,
                    Span::empty_at(self.get_span(start).start()),
                    ItemIndex::from_end(&self.output.items),
                );
            }
            self.key_window = Some((
                node_index,
                start,
                segments.get(index + 1).map_or(tape::skip_subtree(self.nodes, node_index), |next| next.0),
            ));
            self.align_value(node_index, schema_id)?;
        }
        self.key_window = None;
        let has_filled_or_dropped_field = self.output.repairs[checkpoint.repair_count..]
            .iter()
            .any(|record| matches!(record.kind, RepairKind::FilledNull | RepairKind::DroppedInvalid));
        if self.output.errors.len() == checkpoint.error_count && !has_filled_or_dropped_field {
            return Ok(segments.len());
        }
        self.roll_back_trial(checkpoint)?;
        self.align_value(node_index, schema_id).map(|()| 1)
    }

    /// Checks the array at `container_item`, which has `len` elements, after its last element.
    #[inline]
    pub(super) fn close_array(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        container_item: ItemIndex,
        len: u32,
    ) {
        let constraints = self.schema.get_array(schema_id);
        self.output.close_container(container_item, len);
        if self.output.errors.len() > self.max_error_count {
            return;
        }
        if !(constraints.min..=constraints.max).contains(&(len as usize)) {
            self.record_item_error(AlignErrorKind::TypeMismatch, self.get_span(node_index), container_item, schema_id);
        }
        if constraints.has_unique_items && self.output.errors.last().is_none_or(|error| error.item <= container_item) {
            let (view, mut seen_digests) = (self.create_view(), HashSet::default());
            let duplicate_element =
                view.members(container_item).find(|&element| !seen_digests.insert(view.compute_digest(element)));
            if let Some(element) = duplicate_element {
                let node = if self.origin.is_some() { node_index } else { self.output.items[element].node.unpack() };
                self.record_item_error(AlignErrorKind::RepeatedElement, self.get_span(node), element, schema_id);
            }
        }
    }
}
