//! Alignment of objects: declared fields, additional properties and missing fields.

use foldhash::HashMap;

use super::container::{Container, FieldId};
use super::key::KeyRole;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, ValueKind, View};
use crate::cost::fuel;
use crate::cost::{RepairKind, penalty};
use crate::index::{ItemIndex, NodeIndex};
use crate::schema::{AdditionalProperties, ObjectConstraints, SchemaCursor, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{self, NodeKind, flag};

/// Up to this many keys, duplicates are found by pairwise comparison instead of a hash map.
const MAX_LINEAR_SCAN_KEY_COUNT: usize = 24;

/// The result of aligning a key, which determines how its value is aligned.
#[derive(Clone, Copy, Debug)]
pub(super) enum Member {
    /// The key of the declared field with this index is pushed.
    Field(u32),
    /// An undeclared key is pushed.
    Extra,
    /// The declared field with this index and output key occurs again.
    Duplicate(u32, Span),
    /// The schema does not allow the key with this name.
    Undeclared(Span),
    Invalid(AlignErrorKind, Span),
    Undecodable(AlignErrorKind),
}

impl<'a> Aligner<'a> {
    /// Aligns the object without reshaping it. Returns whether unwrapping or wrapping it should be tried.
    pub(super) fn align_object(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) -> AlignResult<bool> {
        let initial_error_count = self.output.errors.len();
        let mut object = self.open_container(node_index, SchemaCursor::new(schema_id, SchemaNodeId::NEVER));
        let keys = self.iter_keys(node_index);
        self.with_nested_depth(|aligner| aligner.align_members(&mut object, keys))?;
        self.close_object(&mut object, initial_error_count)
    }

    /// Aligns the members of `object` that have the key nodes `keys`.
    #[inline(always)]
    pub(super) fn align_members(
        &mut self,
        object: &mut Container,
        keys: impl Iterator<Item = NodeIndex>,
    ) -> AlignResult {
        let constraints = self.get_constraints(object);
        for key_node in keys {
            if let Some(index) = self.try_exact_key(object, constraints, key_node) {
                self.align_field_value(object, constraints, key_node, index)?;
            } else {
                let member = self.align_inexact_key(object, constraints, key_node)?;
                self.align_member_value(object, key_node, member)?;
            }
            if self.output.errors.len() > self.max_error_count {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn get_constraints(&self, object: &Container) -> &'a ObjectConstraints {
        self.schema.get_object(object.cursor.schema_id)
    }

    /// Checks `object` after its last member. Returns whether unwrapping or wrapping it should be tried.
    #[inline(always)]
    pub(super) fn close_object(&mut self, object: &mut Container, initial_error_count: usize) -> AlignResult<bool> {
        let (node_index, item_index, constraints) =
            (object.node_index, object.item_index, self.get_constraints(object));
        self.output.score.key_count += object.declared_count;
        let is_truncated = self.nodes[node_index].has_flags(flag::AT_END);
        if (is_truncated || !(object.is_valid_map(constraints) || object.is_exact_match(constraints.required)))
            && self.output.errors.len() <= self.max_error_count
        {
            self.handle_absent_fields(object)?;
        }
        self.output.close_container(item_index, object.len);
        if object.extra_count > 1 {
            self.drop_duplicate_keys(object);
        }
        if !(constraints.min..=constraints.max).contains(&(object.len as usize)) {
            let schema_id = object.cursor.schema_id;
            self.record_item_error(AlignErrorKind::TypeMismatch, self.get_span(node_index), item_index, schema_id);
        }
        let has_errors = self.output.errors.len() > initial_error_count;
        Ok((has_errors && (object.declared_count == 0 || object.key_count == 1))
            || (object.declared_count + object.allowed_count < object.key_count
                && (self.has_properties_key(node_index) || self.find_call_arguments(node_index).is_some()))
            || (has_errors && self.find_call_arguments(node_index).is_some()))
    }

    fn has_properties_key(&self, node_index: NodeIndex) -> bool {
        self.iter_keys(node_index).any(|key_node| self.get_bytes(&self.nodes[key_node]) == b"properties")
    }

    /// Aligns the key `key_node` of `object`.
    #[inline]
    pub(super) fn align_key(&mut self, object: &mut Container, key_node: NodeIndex) -> AlignResult<Member> {
        let constraints = self.get_constraints(object);
        match self.try_exact_key(object, constraints, key_node) {
            Some(index) => Ok(Member::Field(index as u32)),
            None => self.align_inexact_key(object, constraints, key_node),
        }
    }

    /// Counts the key. If it is the first exact match of a declared field, pushes it and returns the field's index.
    #[inline(always)]
    fn try_exact_key(
        &mut self,
        object: &mut Container,
        constraints: &ObjectConstraints,
        key_node: NodeIndex,
    ) -> Option<usize> {
        let node = &self.nodes[key_node];
        object.key_count += 1;
        let index = constraints.names.find_exact(self.get_bytes(node))?;
        if node.flags != 0 || self.origin.is_some() || object.cursor.seen_fields.contains(index) {
            return None;
        }
        object.add_field(index, &constraints.fields[index]);
        self.push_item(key_node, ValueKind::Str(node.body));
        Some(index)
    }

    /// Aligns the value after `key_node`, for which `align_key` returned `member`.
    #[inline(always)]
    pub(super) fn align_member_value(
        &mut self,
        object: &mut Container,
        key_node: NodeIndex,
        member: Member,
    ) -> AlignResult {
        match member {
            Member::Field(index) => {
                self.align_field_value(object, self.get_constraints(object), key_node, index as usize)
            }
            Member::Extra => {
                if self.try_fast_path(key_node + 1, object.cursor.value_id) {
                    return Ok(());
                }
                self.field = self.get_member_field(object, member);
                self.align_optional_value(object, key_node, object.cursor.value_id)
            }
            Member::Duplicate(index, name) => self.align_duplicate_field(object, key_node, index, name),
            Member::Undeclared(name) => self.drop_undeclared_member(object, key_node, name),
            Member::Invalid(reason, name) => self.reject_member(object, key_node, reason, name),
            Member::Undecodable(reason) => {
                self.push_item(key_node, ValueKind::Tombstone(Span::default()));
                self.push_item(key_node, ValueKind::Null);
                object.has_ambiguous_position |= reason == AlignErrorKind::AmbiguousPosition;
                let is_positional = self.nodes[key_node].kind == NodeKind::Position;
                let span = self.get_span(key_node + usize::from(is_positional));
                self.record_item_error(reason, span, object.item_index, object.cursor.schema_id);
                Ok(())
            }
        }
    }

    /// Returns the field that provides the coercion hints for the value of `member`. A map's field provides them for
    /// its values, but a sibling field provides none for an extra key.
    #[inline(always)]
    pub(super) fn get_member_field(&self, object: &Container, member: Member) -> Option<FieldId> {
        match member {
            Member::Field(index) => Some(FieldId { object_id: object.cursor.schema_id, index }),
            _ => self.field.filter(|_| self.get_constraints(object).fields.is_empty()),
        }
    }

    /// Aligns the value of the declared field `index`, whose key is already pushed.
    #[inline(always)]
    fn align_field_value(
        &mut self,
        object: &mut Container,
        constraints: &ObjectConstraints,
        key_node: NodeIndex,
        index: usize,
    ) -> AlignResult {
        let field = &constraints.fields[index];
        if self.try_fast_path(key_node + 1, field.schema_id) {
            return Ok(());
        }
        self.field = self.get_member_field(object, Member::Field(index as u32));
        if field.is_required {
            return self.align_slow_path(key_node + 1, field.schema_id);
        }
        let is_absent = self.is_null(key_node + 1)
            && !self.is_truncated(key_node + 1)
            && !self.schema.get_allowed_types(field.schema_id).intersects(Types::NULL);
        if is_absent && self.allows_repair(RepairKind::DroppedNull) {
            self.drop_pushed_key(object, key_node, RepairKind::DroppedNull);
            return Ok(());
        }
        self.align_optional_value(object, key_node, field.schema_id)
    }

    /// Aligns an optional value whose key is already pushed, dropping both if the value is invalid and droppable.
    #[inline]
    fn align_optional_value(
        &mut self,
        object: &mut Container,
        key_node: NodeIndex,
        schema_id: SchemaNodeId,
    ) -> AlignResult {
        let Some(drop_reason) = self.find_drop_reason(key_node + 1) else {
            return self.align_slow_path(key_node + 1, schema_id);
        };
        let checkpoint = self.output.create_checkpoint();
        self.align_value(key_node + 1, schema_id)?;
        if self.output.errors.len() > checkpoint.error_count {
            self.output.roll_back(checkpoint);
            self.drop_pushed_key(object, key_node, drop_reason);
        }
        Ok(())
    }

    /// Replaces the last pushed key with a tombstone and records the repair `kind`.
    #[cold]
    fn drop_pushed_key(&mut self, object: &mut Container, key_node: NodeIndex, kind: RepairKind) {
        let item_index = ItemIndex::from_end(&self.output.items) - 1;
        if let ValueKind::Str(name) = self.output.items[item_index].kind {
            self.output.items[item_index].kind = ValueKind::Tombstone(name);
        }
        self.record_item_repair(
            kind,
            Span { start: self.get_span(key_node).start, end: self.get_span(key_node + 1).end },
            item_index,
        );
        self.push_item(key_node, ValueKind::Null);
        object.len -= 1;
    }

    /// Aligns a key that is not the first exact match of a declared field.
    #[inline(always)]
    fn align_inexact_key(
        &mut self,
        object: &mut Container,
        constraints: &ObjectConstraints,
        key_node: NodeIndex,
    ) -> AlignResult<Member> {
        object.cursor.value_id = SchemaNodeId::NEVER;
        let source_key = match self.decode_key(object, key_node) {
            Ok(source_key) => source_key,
            Err(reason) => return Ok(Member::Undecodable(reason)),
        };
        let role = self.resolve_key_role(object, constraints, &source_key)?;
        let name = self.borrow_or_store(match role {
            KeyRole::Field(index, Some(_)) => constraints.names.get(index),
            _ => &source_key,
        });
        if let KeyRole::Additional(additional_properties) = role
            && self.may_be_misplaced_field(object, constraints, additional_properties)
        {
            object.undeclared_keys.push(key_node);
        }
        let value_id = match role {
            KeyRole::Field(index, repair) => {
                self.record_optional_repair(repair, key_node);
                if object.cursor.seen_fields.contains(index) {
                    object.has_duplicate_key = true;
                    return Ok(Member::Duplicate(index as u32, name));
                }
                object.add_field(index, &constraints.fields[index]);
                self.push_item(key_node, ValueKind::Str(name));
                return Ok(Member::Field(index as u32));
            }
            KeyRole::UnknownAlias => {
                object.has_unknown_alias = true;
                object.allowed_count += 1;
                SchemaNodeId::ANY
            }
            KeyRole::Additional(AdditionalProperties::Allowed(schema_id)) if schema_id != SchemaNodeId::NEVER => {
                object.allowed_count += 1;
                schema_id
            }
            KeyRole::Additional(AdditionalProperties::Unspecified)
                if !self.is_in_call(1) && !constraints.forbids_unknown_keys =>
            {
                self.output.score.penalty += penalty::UNDECLARED_KEY;
                SchemaNodeId::ANY
            }
            KeyRole::Additional(_) => return Ok(Member::Undeclared(name)),
            KeyRole::Ambiguous => return Ok(Member::Invalid(AlignErrorKind::Ambiguous, name)),
        };
        self.push_item(key_node, ValueKind::Str(name));
        object.add_extra_member(value_id);
        Ok(Member::Extra)
    }

    /// Drops a member whose key, `name`, the schema does not allow, or records an error if no repair permits that.
    fn drop_undeclared_member(&mut self, object: &mut Container, key_node: NodeIndex, name: Span) -> AlignResult {
        // Dropping an argument, or passing an undeclared one, changes the behavior of the call.
        let repair = if !self.is_in_call(1) {
            let is_droppable =
                !self.get_constraints(object).forbids_unknown_keys && self.allows_repair(RepairKind::DroppedKey);
            is_droppable.then_some(RepairKind::DroppedKey)
        } else if self.is_null(key_node + 1) && self.allows_repair(RepairKind::DroppedNull) {
            Some(RepairKind::DroppedNull)
        } else {
            self.find_drop_reason(key_node + 1)
        };
        let Some(kind) = repair else { return self.reject_member(object, key_node, AlignErrorKind::Undeclared, name) };
        // An object may be a wrapper around the arguments.
        object.allowed_count += u32::from(self.is_in_call(1) && self.nodes[key_node + 1].kind != NodeKind::Object);
        self.drop_member(kind, key_node, key_node + 1, name);
        Ok(())
    }

    fn reject_member(
        &mut self,
        object: &mut Container,
        key_node: NodeIndex,
        reason: AlignErrorKind,
        name: Span,
    ) -> AlignResult {
        self.push_item(key_node, ValueKind::Str(name));
        object.len += 1;
        self.record_error(reason, key_node, object.cursor.schema_id)
    }

    /// Returns whether a key that matches no field is accepted, and so must be checked against the absent fields.
    #[inline(always)]
    fn may_be_misplaced_field(
        &self,
        object: &Container,
        constraints: &ObjectConstraints,
        additional_properties: AdditionalProperties,
    ) -> bool {
        match additional_properties {
            // A valid object with explicitly allowed keys is never rejected.
            AdditionalProperties::Allowed(_) => (object.required_count as usize) < constraints.required,
            _ => !self.is_in_call(1) && !constraints.forbids_unknown_keys,
        }
    }

    /// Aligns a duplicate of the field `index`. It is dropped if the values are equal, and is otherwise ambiguous.
    #[cold]
    fn align_duplicate_field(
        &mut self,
        object: &mut Container,
        key_node: NodeIndex,
        index: u32,
        name: Span,
    ) -> AlignResult {
        let item_index = ItemIndex::from_end(&self.output.items);
        self.context.consume_fuel(object.len as usize)?;
        self.push_item(key_node, ValueKind::Tombstone(name));
        self.field = self.get_member_field(object, Member::Field(index));
        let checkpoint = self.output.create_checkpoint();
        self.align_value(key_node + 1, self.get_constraints(object).fields[index as usize].schema_id)?;
        let view = self.create_view();
        let mut earlier_keys =
            std::iter::successors(Some(object.item_index + 1), |&key_item| Some(view.skip_subtree(key_item + 1)))
                .take_while(|&key_item| key_item < item_index);
        let first = earlier_keys.find(|&key_item| view.get_name(key_item) == view.get_text(name));
        self.context.consume_fuel(first.map_or(0, |first| {
            view.skip_subtree(first + 1) - first + view.get_name(first + 1).len() / fuel::VALUE_BYTES_PER_STEP
        }))?;
        let is_absent =
            |first: ItemIndex| matches!(view.items[first].kind, ValueKind::Tombstone(_)) && self.is_null(key_node + 1);
        let is_same_value = first.is_some_and(|first| {
            is_absent(first)
                || (self.output.errors.len() == checkpoint.error_count
                    && view.compute_digest(first + 1) == view.compute_digest(item_index + 1))
        });
        self.output.roll_back(checkpoint);
        if is_same_value {
            self.record_item_repair(RepairKind::DuplicateKey, self.get_span(key_node), item_index);
            self.push_item(key_node, ValueKind::Null);
            return Ok(());
        }
        self.record_error(AlignErrorKind::RepeatedKey, key_node, object.cursor.schema_id)
    }

    /// Fills in or reports the fields that are absent from `object`.
    fn handle_absent_fields(&mut self, object: &mut Container) -> AlignResult {
        let (node_index, constraints) = (object.node_index, self.get_constraints(object));
        if self.is_truncated(node_index)
            && ((object.declared_count as usize) < constraints.fields.len() || constraints.is_map())
        {
            self.record_truncation(node_index, object.item_index);
        }
        if object.has_unknown_alias {
            self.output.score.alias_count += 1;
            return Ok(());
        }
        if object.has_ambiguous_position {
            return Ok(());
        }
        let lacks_declared_key = object.key_count > 0
            && !(self.is_in_call(0) && object.len > 0)
            && object.declared_count + object.allowed_count == 0
            && (!constraints.fields.is_empty() || object.len == 0)
            && self.needs_declared_key(object);
        let may_fill_null = object.declared_count > 0
            && !self.nodes[node_index].has_flags(flag::UNCLOSED)
            && self.allows_repair(RepairKind::FilledNull);
        let is_nullable = |schema_id: SchemaNodeId| self.schema.get_declared_types(schema_id).intersects(Types::NULL);
        if lacks_declared_key
            && constraints.fields.iter().all(|field| !field.is_required || is_nullable(field.schema_id))
        {
            self.record_item_error(
                AlignErrorKind::NoDeclaredKey,
                self.get_span(node_index),
                object.item_index,
                object.cursor.schema_id,
            );
            return Ok(());
        }
        let has_absent_field =
            (object.declared_count as usize) < constraints.fields.len() && !self.is_truncated(node_index);
        let misplaced_fields = if has_absent_field { self.find_misplaced_fields(object)? } else { Vec::new() };
        for field in misplaced_fields.iter().filter(|field| !constraints.fields[field.field_index].is_required) {
            if !matches!(
                constraints.get_additional_properties(&self.get_content(field.key_node))?,
                AdditionalProperties::Allowed(_)
            ) {
                let reason = AlignErrorKind::MisplacedField(field.field_index as u32);
                self.record_item_error(
                    reason,
                    self.get_span(field.key_node),
                    object.item_index,
                    object.cursor.schema_id,
                );
            }
        }
        if object.required_count as usize == constraints.required {
            return Ok(());
        }
        // The node indices of items must not decrease.
        let last_node = self
            .iter_keys(node_index)
            .last()
            .map_or(node_index, |key_node| tape::skip_subtree(self.nodes, key_node + 1) - 1);
        let object_span = self.get_span(node_index);
        let insertion_span = if self.nodes[node_index].kind == NodeKind::Object
            && self.origin.is_none()
            && self.text[..object_span.end()].ends_with('}')
        {
            Span::empty_at(object_span.end() - 1)
        } else {
            Span::empty_at(object_span.end())
        };
        for (index, field) in object.cursor.iter_missing_fields(constraints) {
            let name = self.output.store_text(constraints.names.get(index));
            self.push_item(last_node, ValueKind::Str(name));
            let is_misplaced = misplaced_fields.iter().any(|field| field.field_index == index);
            if may_fill_null && self.schema.get_declared_types(field.schema_id).intersects(Types::NULL) && !is_misplaced
            {
                self.record_item_repair(
                    RepairKind::FilledNull,
                    insertion_span,
                    ItemIndex::from_end(&self.output.items),
                );
            } else {
                self.record_item_error(
                    AlignErrorKind::Missing,
                    object_span,
                    ItemIndex::from_end(&self.output.items),
                    field.schema_id,
                );
            }
            self.push_item(last_node, ValueKind::Null);
            object.len += 1;
            if self.output.errors.len() > self.max_error_count {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether only a declared key can identify `object`. Otherwise its parent does, and any key is valid.
    fn needs_declared_key(&self, object: &Container) -> bool {
        let is_reshaped = self.reshape_state.wrap_count > 0 || self.reshape_state.is_unwrapped;
        self.depth == 0
            || is_reshaped
            || self.reshape_state.has_other_objects
            || self.wraps_declared_key(object.node_index, object.cursor.schema_id)
    }

    /// Keeps the last occurrence of each duplicate undeclared key.
    fn drop_duplicate_keys(&mut self, object: &mut Container) {
        let (node_index, container_item) = (object.node_index, object.item_index);
        let duplicate_keys = find_duplicate_items(&self.create_view(), object);
        for &key_item in &duplicate_keys {
            if let ValueKind::Str(name) = self.output.items[key_item].kind {
                self.output.items[key_item].kind = ValueKind::Tombstone(name);
            }
            let node = if self.origin.is_some() { node_index } else { self.output.items[key_item].node.unpack() };
            self.record_item_repair(RepairKind::DuplicateKey, self.get_span(node), key_item);
        }
        object.len -= duplicate_keys.len() as u32;
        object.has_duplicate_key |= !duplicate_keys.is_empty();
        self.output.close_container(container_item, object.len);
    }
}

/// Returns the items of the keys of `object`, whose members are all aligned, that a later key repeats.
#[inline(never)]
pub(super) fn find_duplicate_items(view: &View<'_>, object: &Container) -> Vec<ItemIndex> {
    find_duplicate_keys(view.iter_members(object.item_index + 1, object.len, 1).map(|key| (key, view.get_name(key))))
}

/// Returns the identifier of each of `keys` whose name occurs again later.
#[inline]
pub(super) fn find_duplicate_keys<'n, K>(keys: impl ExactSizeIterator<Item = (K, &'n str)> + Clone) -> Vec<K> {
    if keys.len() > MAX_LINEAR_SCAN_KEY_COUNT {
        let mut last_occurrences =
            HashMap::with_capacity_and_hasher(keys.len(), foldhash::fast::RandomState::default());
        return keys.filter_map(|(key, name)| last_occurrences.insert(name, key)).collect();
    }
    // A key is compared with the earlier ones only if one of them has its fingerprint.
    let (mut duplicate_keys, mut fingerprints) = (Vec::new(), [0_u64; 4]);
    for (count, (_, name)) in keys.clone().enumerate() {
        let get_byte = |index: usize| usize::from(name.as_bytes().get(index).copied().unwrap_or(0));
        let fingerprint = (name.len() * 67 + get_byte(0) * 11 + get_byte(name.len().wrapping_sub(1))) % 256;
        let (word, bit) = (&mut fingerprints[fingerprint / 64], 1 << (fingerprint % 64));
        if std::mem::replace(word, *word | bit) & bit != 0 {
            duplicate_keys
                .extend(keys.clone().take(count).filter(|earlier| earlier.1 == name).last().map(|(key, _)| key));
        }
    }
    duplicate_keys
}
