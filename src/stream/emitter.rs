//! Emits the items of a growing value tape to the partial value.

use std::hash::BuildHasher;

use foldhash::HashSet;

use super::partial_value::{PartialValue, Slot, State};
use super::string_emitter::StringEmitter;
use crate::align::value_tape::{ValueKind, ValueTape, View};
use crate::align::{self, IncrementalAligner};
use crate::context::ParseContext;
use crate::index::ItemIndex;
use crate::schema::{SchemaNode, SchemaNodeId, StringConstraints, Types};
use crate::syntax::PartialTape;
use crate::syntax::tape::NodeKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    /// More input is needed.
    Waiting,
    #[default]
    Done,
    /// The value does not match the schema, or contradicts what was emitted.
    Failed,
}

/// The position of the aligned value in the partial value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Destination {
    /// The root, which may already have been emitted empty.
    Root,
    /// The next element of the array with this item index.
    Element(ItemIndex),
    /// The empty arguments object with this item index. The caller validates and closes it.
    Arguments(ItemIndex),
}

/// An emitted array or object whose members are not all emitted.
#[derive(Debug)]
struct OpenContainer {
    /// Its index in the value tape, and in the partial value.
    source_index: ItemIndex,
    item_index: ItemIndex,
    is_object: bool,
    /// The hashes of its keys, from the first undeclared one on.
    key_hashes: Option<HashSet<u64>>,
    last_key_index: ItemIndex,
}

impl OpenContainer {
    /// Returns whether the key at `key_index` of `view` differs from all earlier ones.
    fn is_new_key(&mut self, key_index: ItemIndex, view: &View<'_>) -> bool {
        let key_hashes = self.key_hashes.get_or_insert_default();
        if self.last_key_index != key_index && key_hashes.insert(key_hashes.hasher().hash_one(view.get_name(key_index)))
        {
            self.last_key_index = key_index;
        }
        self.last_key_index == key_index
    }
}

/// A cursor over the value tape.
#[derive(Debug, Default)]
pub(super) struct Emitter {
    pub(super) status: Status,
    /// The item index of the array to which the root is appended.
    parent_index: Option<ItemIndex>,
    is_arguments: bool,
    /// The index in the value tape of the next member.
    next_index: ItemIndex,
    containers: Vec<OpenContainer>,
    /// The item index of the next member's value, if a prefix of it has been emitted.
    started_index: Option<ItemIndex>,
    open_string: Option<StringEmitter>,
    buffer: String,
}

impl Emitter {
    pub(super) fn begin(&mut self, destination: Destination, partial_value: &PartialValue) {
        self.containers.clear();
        self.status = Status::Waiting;
        self.next_index = ItemIndex::ROOT;
        self.open_string = None;
        self.is_arguments = matches!(destination, Destination::Arguments(_));
        let (parent_index, started_index) = match destination {
            Destination::Root => (None, (!partial_value.items.is_empty()).then_some(ItemIndex::ROOT)),
            Destination::Element(array_index) => (Some(array_index), None),
            Destination::Arguments(item_index) => (None, Some(item_index)),
        };
        self.parent_index = parent_index;
        self.started_index = started_index;
    }

    /// Emits the new items of `values`, which `aligner` produces from `tape`, and the prefix of the next value.
    #[inline(always)]
    pub(super) fn emit_available(
        &mut self,
        context: &ParseContext<'_>,
        tape: &PartialTape<'_>,
        aligner: &mut IncrementalAligner,
        values: &ValueTape,
        partial_value: &mut PartialValue,
    ) {
        if self.status != Status::Waiting {
            return;
        }
        if let Some(rollback_index) = aligner.take_rollback_index() {
            while let Some(container) = self.containers.pop_if(|container| container.source_index >= rollback_index) {
                self.next_index = container.source_index - self.get_key_width();
                self.started_index = Some(container.item_index);
                self.open_string = None;
            }
        }
        match aligner.get_status() {
            align::Status::Finished if self.is_arguments && self.containers.is_empty() => {
                return self.status = Status::Done;
            }
            align::Status::Running | align::Status::Finished if values.errors.is_empty() => {}
            _ => return self.status = Status::Failed,
        }
        let view = values.view(context.input);
        while self.emit_next(context, tape, aligner, &view, partial_value) && self.status == Status::Waiting {}
    }

    /// Returns the number of items that the key of the next member has.
    #[inline(always)]
    fn get_key_width(&self) -> usize {
        usize::from(self.containers.last().is_some_and(|container| container.is_object))
    }

    /// Emits one member or the end of a container. Returns `false` if more input is needed.
    #[inline(always)]
    fn emit_next(
        &mut self,
        context: &ParseContext<'_>,
        tape: &PartialTape<'_>,
        aligner: &IncrementalAligner,
        view: &View<'_>,
        partial_value: &mut PartialValue,
    ) -> bool {
        let (depth, value_index) = (self.containers.len(), self.next_index + self.get_key_width());
        let mut has_undeclared_key = false;
        if let Some(container) = self.containers.last() {
            match aligner.find_open_container(depth - 1, container.source_index) {
                None if self.next_index == view.skip_subtree(container.source_index) => {
                    self.close_container(get_closed_state(context), partial_value);
                    return true;
                }
                open_container => has_undeclared_key = open_container == Some(true),
            }
            match view.items.get(self.next_index.get()).map(|item| item.kind) {
                None if container.is_object => return false,
                Some(ValueKind::Tombstone(_)) => {
                    if let Some(item_index) = self.started_index.take() {
                        partial_value.close_container(item_index, State::Invalid);
                    }
                    self.end_member(view.skip_subtree(self.next_index + 1));
                    return true;
                }
                _ => {}
            }
        }
        // The last occurrence of a duplicate key wins, so the object is replayed when it closes.
        if has_undeclared_key && !self.containers[depth - 1].is_new_key(self.next_index, view) {
            return false;
        }
        let has_value = value_index < ItemIndex::from_end(view.items);
        if has_value {
            self.emit_value(context, aligner, view, value_index, partial_value);
        } else if let Some((node_kind, schema_id)) = aligner.get_pending_value(context.schema, tape) {
            self.emit_prefix(context, tape, node_kind, schema_id, view, partial_value);
        }
        has_value
    }

    /// Returns the destination of the next member of `view`.
    #[inline(always)]
    fn get_slot<'a>(&self, view: &View<'a>) -> Slot<'a> {
        let Some(container) = self.containers.last() else { return Slot { parent: self.parent_index, key: None } };
        let key = if container.is_object { Some(view.get_name(self.next_index)) } else { None };
        Slot { parent: Some(container.item_index), key }
    }

    /// Emits the value at `source_index` of `view`, or enters it if it is an open container.
    #[inline(always)]
    fn emit_value(
        &mut self,
        context: &ParseContext<'_>,
        aligner: &IncrementalAligner,
        view: &View<'_>,
        source_index: ItemIndex,
        partial_value: &mut PartialValue,
    ) {
        let value_kind = view.items[source_index].kind;
        let (state, is_object) = (get_closed_state(context), matches!(value_kind, ValueKind::Object { .. }));
        if aligner.find_open_container(self.containers.len(), source_index).is_some() {
            let item_index = self
                .started_index
                .take()
                .unwrap_or_else(|| partial_value.open_container(self.get_slot(view), is_object));
            if self.open_string.take().is_some_and(|emitter| emitter.item.is_some())
                || partial_value.is_object(item_index) != is_object
            {
                self.status = Status::Failed;
            }
            self.containers.push(OpenContainer {
                source_index,
                item_index,
                is_object,
                key_hashes: None,
                last_key_index: ItemIndex::ROOT,
            });
            self.next_index = source_index + 1;
            return;
        }
        // More members may follow the root's closing delimiter, if that is an extra one.
        let is_root = self.containers.is_empty() && self.parent_index.is_none();
        let states = (if is_root { State::Open } else { state }, state);
        match self.started_index.take() {
            None => partial_value.add_value(self.get_slot(view), view, source_index, states),
            Some(item_index) if partial_value.merge_value(item_index, view, source_index, states) => {}
            Some(item_index) if context.options.drop_invalid && !self.containers.is_empty() => {
                partial_value.close_container(item_index, State::Invalid);
            }
            Some(_) => self.status = Status::Failed,
        }
        self.end_member(view.skip_subtree(source_index));
    }

    /// Emits the certain part of an incomplete value: an empty container, or the beginning of a string.
    #[inline]
    fn emit_prefix(
        &mut self,
        context: &ParseContext<'_>,
        tape: &PartialTape<'_>,
        node_kind: NodeKind,
        schema_id: SchemaNodeId,
        view: &View<'_>,
        partial_value: &mut PartialValue,
    ) {
        let Some(partial_string) = tape.string.as_ref().filter(|_| node_kind == NodeKind::Str) else {
            if self.started_index.is_none() {
                self.started_index =
                    Some(partial_value.open_container(self.get_slot(view), node_kind == NodeKind::Object));
            }
            return;
        };
        if self.open_string.is_none() {
            let is_verbatim = partial_string.can_grow && is_string_verbatim(context, schema_id);
            self.started_index = is_verbatim.then(|| partial_value.begin_string(self.get_slot(view)));
        }
        self.open_string
            .get_or_insert_with(|| StringEmitter::new(self.started_index, partial_string, partial_value))
            .emit_pending(context.input, partial_string, &mut self.buffer, partial_value);
    }

    #[inline]
    fn close_container(&mut self, state: State, partial_value: &mut PartialValue) {
        let Some(container) = self.containers.pop() else { return };
        if self.started_index.is_some() {
            // The apparent element was a key, and the array ended before it.
            self.status = Status::Failed;
        } else if !self.containers.is_empty() || self.parent_index.is_some() {
            partial_value.close_container(container.item_index, state);
        }
        self.end_member(self.next_index);
    }

    #[inline]
    fn end_member(&mut self, next_index: ItemIndex) {
        self.next_index = next_index;
        self.open_string = None;
        if self.containers.is_empty() && self.status == Status::Waiting {
            self.status = Status::Done;
        }
    }

    /// Returns whether a string is being emitted incrementally, or may be later.
    #[inline]
    pub(super) fn may_emit_string(&self) -> bool {
        self.status == Status::Waiting
            && self.open_string.is_none_or(|string_emitter| string_emitter.emitted_offset.is_some())
    }

    /// Returns whether the current string has been emitted up to the offset `end`.
    #[inline]
    pub(super) fn has_emitted_up_to(&self, end: usize) -> bool {
        self.status == Status::Waiting
            && self.open_string.is_some_and(|string_emitter| string_emitter.emitted_offset == Some(end))
    }
}

/// Returns the state of a closed container. Keywords that need the validator are checked only on the final value.
pub(super) fn get_closed_state(context: &ParseContext<'_>) -> State {
    if context.schema.validator.is_some() { State::Closed } else { State::Done }
}

/// Returns whether `schema_id` leaves a string unchanged, whatever follows its prefix.
fn is_string_verbatim(context: &ParseContext<'_>, schema_id: SchemaNodeId) -> bool {
    let is_verbatim = |branch: SchemaNodeId| match context.schema.get_node(branch) {
        SchemaNode::Any => true,
        SchemaNode::Unspecified(types) => types.intersects(Types::STRING),
        SchemaNode::String(constraints @ StringConstraints { format: None, .. }) => {
            constraints.is_unconstrained()
                || context.schema.get_allowed_types(schema_id).union(Types::NULL) == Types::STRING.union(Types::NULL)
        }
        _ => false,
    };
    match context.schema.get_node(schema_id) {
        SchemaNode::Union(_) => context.schema.iter_branches(schema_id).any(is_verbatim),
        _ => is_verbatim(schema_id),
    }
}
