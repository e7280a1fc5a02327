//! Selects the lowest-cost alternative for aligning one node: a union branch or a structural coercion.

use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, Checkpoint};
use crate::cost::align_limit::{
    MAX_ERROR_COUNT, MAX_EXACT_DISCRIMINATING_KEY_COUNT, MAX_INEXACT_DISCRIMINATING_KEY_COUNT, RECURSION_DEPTH_FACTOR,
};
use crate::cost::{MARGIN, RepairKind};
use crate::index::{ItemIndex, NodeIndex, Packed};
use crate::lexer::constructor::get_class_name;
use crate::options::Limit;
use crate::schema::{SchemaNode, SchemaNodeId, Types, Union};
use crate::syntax::tape::NodeKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alternative {
    Branch(SchemaNodeId),
    Direct,
    /// The node is the array's only element, or the object's only required field.
    Wrap,
    /// The value is the node with this index, inside a wrapper.
    Unwrap(Packed<NodeIndex>),
}

/// The structural coercions applied since the last descent into a member. They restrict further coercions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "independent flags that form a memo key")]
pub(super) struct ReshapeState {
    pub(super) wrap_count: u8,
    pub(super) is_unwrapped: bool,
    pub(super) is_wrapped_in_object: bool,
    /// A union branch is being tried; a field value without its key cannot identify it.
    pub(super) is_in_union_branch: bool,
    /// The union has several object branches, so only its keys can identify the object.
    pub(super) has_other_objects: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Selection {
    /// The lowest-cost alternative or, if none is valid, the one with the most informative errors.
    Selected(Alternative),
    Tie,
    /// Every alternative fails at the node itself.
    TypeMismatch,
}

/// `has_coercion` outranks any `cost`, so a value that is already valid is never changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_coercion: bool,
    cost: u32,
}

impl<'a> Aligner<'a> {
    pub(super) fn align_union(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        union: &'a Union,
    ) -> AlignResult {
        if let Some(non_null_id) = union.non_null_id {
            return self.align_nullable(node_index, schema_id, non_null_id);
        }
        let is_object = self.nodes[node_index].kind == NodeKind::Object;
        let keys = is_object.then(|| self.iter_keys(node_index));
        let tagged_branch = keys.clone().and_then(|keys| self.find_branch_by_discriminator(keys, union));
        match (tagged_branch, self.find_branch_by_class(node_index, union)) {
            (Some(branch), Some(class_branch)) if branch != class_branch => {
                return self.record_error(AlignErrorKind::Ambiguous, node_index, schema_id);
            }
            (Some(branch), _) | (_, Some(branch)) => return self.align_value(node_index, branch),
            (None, None) => {}
        }
        let (schema, preferred_branch) = (self.schema, keys.and_then(|keys| self.find_branch_by_keys(keys, union)));
        let container_item = ItemIndex::from_end(&self.output.items);
        let saved_state = self.reshape_state;
        self.reshape_state.is_in_union_branch = true;
        self.reshape_state.has_other_objects |= is_object && schema.iter_objects(schema_id).nth(1).is_some();
        self.align_best_alternative(
            node_index,
            schema_id,
            self.order_branches(node_index, union, preferred_branch).map(Alternative::Branch),
        )?;
        self.reshape_state = saved_state;
        if self.is_truncated(node_index) && is_object && schema.iter_objects(schema_id).count() > 1 {
            // The truncated keys might have selected another branch.
            self.record_truncation(node_index, container_item);
        }
        Ok(())
    }

    /// Returns the branches of `union` in the order of trial. After `preferred_branch` come those that accept the
    /// node's type, since one of them usually matches without a repair.
    pub(super) fn order_branches(
        &self,
        node_index: NodeIndex,
        union: &'a Union,
        preferred_branch: Option<SchemaNodeId>,
    ) -> impl Iterator<Item = SchemaNodeId> + Clone + use<'a> {
        let (schema, source_type) = (self.schema, self.get_source_type(node_index));
        let matches_source_type =
            move |branch: &SchemaNodeId| schema.get_allowed_types(*branch).intersects(source_type);
        let accepts_text =
            source_type == Types::STRING && union.branches.iter().any(|&branch| self.accepts_any_string(branch));
        let same_type_branches = union
            .branches
            .iter()
            .copied()
            .filter(move |branch| matches_source_type(branch) && Some(*branch) != preferred_branch);
        let other_branches = union.branches.iter().copied().filter(move |branch| {
            !(matches_source_type(branch) || accepts_text && schema.get_allowed_types(*branch) == Types::NULL)
        });
        preferred_branch.into_iter().chain(same_type_branches).chain(other_branches)
    }

    /// Returns the branch of `union` that alone declares one of the first `keys`.
    pub(super) fn find_branch_by_keys(
        &self,
        keys: impl Iterator<Item = NodeIndex> + Clone,
        union: &Union,
    ) -> Option<SchemaNodeId> {
        let table = &union.discriminating_keys;
        keys.clone()
            .take(MAX_EXACT_DISCRIMINATING_KEY_COUNT)
            .find_map(|key| table.get(self.get_bytes(&self.nodes[key])))
            .or_else(|| {
                keys.take(MAX_INEXACT_DISCRIMINATING_KEY_COUNT)
                    .filter(|_| union.is_discriminated_by_keys)
                    .find_map(|key| table.find_normalized(&self.get_content(key)))
            })
    }

    /// Returns whether `schema_id` accepts `N/A` as a string, so that it is not a null placeholder.
    fn accepts_any_string(&self, schema_id: SchemaNodeId) -> bool {
        matches!(self.schema.get_node(schema_id), SchemaNode::String(constraints) if constraints.format.is_none())
    }

    #[inline]
    fn align_nullable(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        non_null_id: SchemaNodeId,
    ) -> AlignResult {
        if self.is_null(node_index) {
            return self.align_value(node_index, SchemaNodeId::NULL);
        }

        let checkpoint = self.output.create_checkpoint();
        self.align_slow_path(node_index, non_null_id)?;
        if self.output.errors.len() > checkpoint.error_count && self.is_shallow_mismatch(node_index, checkpoint) {
            self.output.roll_back(checkpoint);
            let is_null = !self.accepts_any_string(non_null_id)
                && self.allows_repair(RepairKind::ToNull)
                && !self.is_truncated(node_index)
                && self.is_null_placeholder(node_index);
            return if is_null {
                self.align_value(node_index, SchemaNodeId::NULL)
            } else {
                self.record_type_mismatch(node_index, schema_id)
            };
        }
        Ok(())
    }

    pub(super) fn find_branch_by_discriminator(
        &self,
        mut keys: impl Iterator<Item = NodeIndex>,
        union: &Union,
    ) -> Option<SchemaNodeId> {
        let discriminator = union.discriminator.as_ref()?;
        let key = keys.find(|&key| self.get_bytes(&self.nodes[key]) == discriminator.key.as_bytes())?;
        let tag = self.nodes.get(key.get() + 1)?;
        discriminator
            .tags
            .get(self.get_bytes(tag))
            .filter(|_| matches!(tag.kind, NodeKind::Str | NodeKind::Unquoted) && !self.is_truncated(key + 1))
    }

    /// Returns the branch of `union` whose discriminator value is the class name of the constructor call `node_index`.
    #[inline]
    pub(super) fn find_branch_by_class(&self, node_index: NodeIndex, union: &Union) -> Option<SchemaNodeId> {
        let node = &self.nodes[node_index];
        let discriminator = union.discriminator.as_ref().filter(|_| node.kind == NodeKind::Object)?;
        discriminator.tags.find_normalized(get_class_name(node.body.slice_text(self.text))?)
    }

    /// Returns whether the only error since `checkpoint` is a type mismatch of the node itself.
    fn is_shallow_mismatch(&self, node_index: NodeIndex, checkpoint: Checkpoint) -> bool {
        let is_whole_node = |item: ItemIndex, span| {
            span == self.get_span(node_index) && (self.origin.is_none() || item == checkpoint.next_item)
        };
        matches!(&self.output.errors[checkpoint.error_count..], [error]
            if error.kind == AlignErrorKind::TypeMismatch
                && is_whole_node(error.item, error.span)
                && !self.output.repairs[checkpoint.repair_count..]
                    .iter()
                    .any(|record| record.kind == RepairKind::Encoded))
    }

    pub(super) fn align_best_alternative(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternatives: impl Iterator<Item = Alternative> + Clone,
    ) -> AlignResult {
        self.recursion_depth += 1;
        if self.recursion_depth > RECURSION_DEPTH_FACTOR * self.context.options.max_depth {
            return Err(Limit::Depth);
        }
        let memo_key = (self.get_memo_index(node_index), schema_id, self.reshape_state);
        let is_memoizable = self.nodes[node_index].size > 1;
        let cached_selection =
            if is_memoizable && !self.memo.is_empty() { self.memo.get(&memo_key).copied() } else { None };
        let (selection, is_applied) = match cached_selection {
            Some(selection) => (selection, false),
            None => self.compare_alternatives(node_index, schema_id, alternatives)?,
        };
        if is_memoizable && cached_selection.is_none() && (self.trial_depth > 0 || !is_applied) {
            self.memo.insert(memo_key, selection);
        }
        match selection {
            _ if is_applied => {}
            Selection::Selected(alternative) => self.apply_alternative(node_index, schema_id, alternative)?,
            Selection::Tie => self.record_error(AlignErrorKind::Ambiguous, node_index, schema_id)?,
            Selection::TypeMismatch => self.record_type_mismatch(node_index, schema_id)?,
        }
        self.recursion_depth -= 1;
        if self.recursion_depth == 0 && !self.memo.is_empty() {
            self.memo = foldhash::HashMap::default();
        }
        Ok(())
    }

    /// Returns the node index for the memo key, which differs between the segments of a split object.
    fn get_memo_index(&self, node_index: NodeIndex) -> NodeIndex {
        self.key_window.filter(|key_window| key_window.0 == node_index).map_or(node_index, |key_window| key_window.1)
    }

    /// Tries all `alternatives`. One that needs no coercion, or that the keys discriminate, is selected immediately and
    /// remains in the output; the returned flag is then `true`.
    fn compare_alternatives(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternatives: impl Iterator<Item = Alternative> + Clone,
    ) -> AlignResult<(Selection, bool)> {
        let checkpoint = self.output.create_checkpoint();
        let mut valid_alternatives: Vec<(Rank, Alternative)> = Vec::new();
        for alternative in alternatives.clone() {
            if self.try_alternative(node_index, schema_id, alternative, checkpoint.error_count)? {
                let is_discriminated = self.nodes[node_index].kind == NodeKind::Object
                    && matches!(self.schema.get_node(schema_id), SchemaNode::Union(union) if union.is_discriminated_by_keys);
                if self.output.is_decisive_since(&checkpoint, is_discriminated) {
                    return Ok((Selection::Selected(alternative), true));
                }
                let (score, initial_score) = (self.output.score, checkpoint.score);
                let coercion_cost = score.coercion - initial_score.coercion;
                let cost =
                    coercion_cost + (score.syntax - initial_score.syntax) + (score.penalty - initial_score.penalty);
                let is_lossy = self.output.repairs[checkpoint.repair_count..]
                    .iter()
                    .any(|record| matches!(record.kind, RepairKind::DroppedInvalid | RepairKind::Encoded));
                valid_alternatives.push((Rank { has_coercion: coercion_cost > 0 || is_lossy, cost }, alternative));
            }
            self.roll_back_trial(checkpoint)?;
        }
        let Some(&(best_rank, best_alternative)) = valid_alternatives.iter().min_by_key(|(rank, _)| *rank) else {
            return Ok((self.select_closest_alternative(node_index, schema_id, alternatives)?, false));
        };
        let mut best_digest = None;
        for &(_, competitor) in valid_alternatives.iter().filter(|(rank, alternative)| {
            *alternative != best_alternative
                && rank.has_coercion == best_rank.has_coercion
                && rank.cost < best_rank.cost + MARGIN
        }) {
            let best_digest = match best_digest {
                Some(best_digest) => best_digest,
                None => {
                    *best_digest.insert(self.compute_alternative_digest(node_index, schema_id, best_alternative)?)
                }
            };
            if self.compute_alternative_digest(node_index, schema_id, competitor)? != best_digest {
                return Ok((Selection::Tie, false));
            }
        }
        Ok((Selection::Selected(best_alternative), false))
    }

    /// Applies `alternative` until the error count exceeds `max_error_count`, and returns whether it is valid.
    fn try_alternative(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternative: Alternative,
        max_error_count: usize,
    ) -> AlignResult<bool> {
        let (error_count, saved_max_error_count) =
            (self.output.errors.len(), std::mem::replace(&mut self.max_error_count, max_error_count));
        self.trial_depth += 1;
        self.apply_alternative(node_index, schema_id, alternative)?;
        self.trial_depth -= 1;
        self.max_error_count = saved_max_error_count;
        Ok(self.output.errors.len() == error_count)
    }

    /// Rolls back to `checkpoint` and consumes fuel for the discarded steps.
    pub(super) fn roll_back_trial(&mut self, checkpoint: Checkpoint) -> AlignResult {
        self.context.consume_fuel(self.output.count_steps_since(checkpoint))?;
        self.output.roll_back(checkpoint);
        Ok(())
    }

    fn compute_alternative_digest(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternative: Alternative,
    ) -> AlignResult<u64> {
        let checkpoint = self.output.create_checkpoint();
        self.try_alternative(node_index, schema_id, alternative, checkpoint.error_count + MAX_ERROR_COUNT)?;
        let digest = self.create_view().compute_digest(checkpoint.next_item);
        self.roll_back_trial(checkpoint)?;
        Ok(digest)
    }

    /// Selects the closest match among `alternatives`, all of which are invalid.
    fn select_closest_alternative(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        alternatives: impl Iterator<Item = Alternative>,
    ) -> AlignResult<Selection> {
        let checkpoint = self.output.create_checkpoint();
        let mut closest_alternative = None;
        for alternative in alternatives {
            self.try_alternative(node_index, schema_id, alternative, checkpoint.error_count + MAX_ERROR_COUNT)?;
            let errors = &self.output.errors[checkpoint.error_count..];
            // A discriminator mismatch is stronger evidence against a branch than any other error.
            let is_tag =
                |tag_id| matches!(self.schema.get_node(tag_id), SchemaNode::Enum(values) if values.strings.len() == 1);
            let has_tag_mismatch =
                errors.iter().any(|error| error.kind == AlignErrorKind::TypeMismatch && is_tag(error.schema_id));
            let distance = (has_tag_mismatch, std::cmp::Reverse(self.output.score.key_count), errors.len());
            if !self.is_shallow_mismatch(node_index, checkpoint)
                && closest_alternative.is_none_or(|(min_distance, _)| distance < min_distance)
            {
                closest_alternative = Some((distance, alternative));
            }
            self.roll_back_trial(checkpoint)?;
        }
        Ok(closest_alternative.map_or(Selection::TypeMismatch, |(_, alternative)| Selection::Selected(alternative)))
    }
}
