//! The partial value that has been emitted so far. It is append-only until it is reset.
//!
//! It is a value tape with its own text buffer, so all code that reads a value tape can read it.

use super::pointer_buffer::PointerBuffer;
use crate::align::value_tape::{ValueKind, ValueNode, View};
use crate::cost::stream_limit::{INITIAL_ITEM_COUNT, INITIAL_POINTER_BYTES, INITIAL_TEXT_BYTES};
use crate::index::{ItemIndex, Packed};
use crate::pointer::Segment;
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// More content may follow.
    Open,
    /// Its text is complete, but it has not been validated.
    Closed,
    /// It does not match the schema, and may be dropped.
    Invalid,
    Done,
}

pub(super) const STATES: [State; 4] = [State::Open, State::Closed, State::Invalid, State::Done];

/// The final state of a container, and that of its nested containers.
pub(super) type States = (State, State);
pub(super) const DONE: States = (State::Done, State::Done);

/// A change since the caller last received events.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Set(Packed<ItemIndex>),
    /// An empty string started.
    Begin(Packed<ItemIndex>),
    Append(Packed<ItemIndex>, Span),
    Done(Packed<ItemIndex>),
    Reset,
    /// These spans refer to `PartialValue::content`.
    Text(Span),
    Reasoning(Span),
}

/// The destination of a new value: its parent container and its key. The root has no parent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot<'a> {
    pub(super) parent: Option<ItemIndex>,
    pub(super) key: Option<&'a str>,
}

#[derive(Debug, Default)]
pub(super) struct PartialValue {
    /// The `node` field of each item stores the index of its parent.
    pub(super) items: Vec<ValueNode>,
    /// For each item, its index in its parent, with its state in the two low bits.
    metadata: Vec<u32>,
    text: String,
    pub(super) pointer_buffer: PointerBuffer,
    pub(super) changes: Vec<Change>,
    /// The text and the reasoning in `changes`, which are not part of the value.
    pub(super) content: String,
    /// Whether the caller has received events since the last reset.
    has_delivered_events: bool,
    /// The number of resets.
    pub(super) reset_count: usize,
}

impl ValueNode {
    /// Returns an item of a partial value that is a child of `parent`.
    #[inline(always)]
    fn with_parent(kind: ValueKind, parent: ItemIndex) -> Self {
        Self { kind, node: Packed::from_raw(parent.to_raw()) }
    }

    /// Returns the parent of an item of a partial value. The root is its own parent.
    #[inline(always)]
    pub(super) fn get_parent(&self) -> ItemIndex {
        ItemIndex::new(self.node.to_raw() as usize)
    }
}

impl PartialValue {
    #[inline]
    pub(super) fn view(&self) -> View<'_> {
        View { items: &self.items, input: &self.text, scratch: "" }
    }

    pub(super) fn get_parent(&self, item: ItemIndex) -> Option<ItemIndex> {
        (item > ItemIndex::ROOT).then(|| self.items[item].get_parent())
    }

    pub(super) fn get_state(&self, item: ItemIndex) -> State {
        STATES[self.metadata[item.get()] as usize & 3]
    }

    fn set_state(&mut self, item: ItemIndex, state: State) {
        self.metadata[item.get()] = self.metadata[item.get()] & !3 | state as u32;
    }

    pub(super) fn is_object(&self, item: ItemIndex) -> bool {
        matches!(self.items[item].kind, ValueKind::Object { .. })
    }

    /// Returns `item` and its ancestors, innermost first.
    pub(super) fn iter_ancestors(&self, item: ItemIndex) -> impl Iterator<Item = ItemIndex> + Clone {
        std::iter::successors(Some(item), |&item| self.get_parent(item))
    }

    /// Returns the last segment of the path of `item`, which must not be the root.
    #[inline]
    pub(super) fn get_segment(&self, item: ItemIndex) -> Segment<'_> {
        if self.is_object(self.items[item].get_parent()) {
            self.view().get_name(item - 1).into()
        } else {
            Segment::Index(self.metadata[item.get()] as usize >> 2)
        }
    }

    /// Returns whether `pointer` refers to `item`.
    pub(super) fn matches_pointer(&self, item: ItemIndex, pointer: &str) -> bool {
        let mut segments = pointer.rsplit('/');
        let is_same = self
            .iter_ancestors(item)
            .take_while(|&item| item > ItemIndex::ROOT)
            .all(|item| segments.next().is_some_and(|token| self.get_segment(item).matches_token(token)));
        is_same && segments.next() == Some("") && segments.next().is_none()
    }

    /// Clears the changes that the caller has received.
    #[inline]
    pub(super) fn clear_changes(&mut self) {
        self.has_delivered_events = !self.items.is_empty();
        self.changes.clear();
    }

    /// Frees the items without counting a reset, and returns their text.
    pub(super) fn release(&mut self) -> String {
        std::mem::replace(
            self,
            Self { has_delivered_events: self.has_delivered_events, reset_count: self.reset_count, ..Self::default() },
        )
        .text
    }

    /// Reserves capacity for `item_count` items in total, and for `byte_count` more bytes of text.
    pub(super) fn reserve(&mut self, item_count: usize, byte_count: usize) {
        self.text.reserve_exact(byte_count);
        let additional_count = item_count.saturating_sub(self.items.len());
        self.items.reserve_exact(additional_count);
        self.metadata.reserve_exact(additional_count);
    }

    #[cold]
    fn reserve_initial_capacity(&mut self) {
        self.reserve(INITIAL_ITEM_COUNT, INITIAL_TEXT_BYTES);
        self.pointer_buffer.reserve(INITIAL_POINTER_BYTES);
    }

    /// Reserves capacity for more items if a large buffer is nearly full.
    #[inline]
    pub(super) fn reserve_spare_capacity(&mut self) {
        reserve_quarter(&mut self.items);
        reserve_quarter(&mut self.metadata);
    }

    pub(super) fn reset(&mut self) {
        if self.items.is_empty() {
            return;
        }
        self.items.clear();
        self.metadata.clear();
        self.text.clear();
        self.pointer_buffer.clear();
        self.changes.clear();
        self.changes.extend(self.has_delivered_events.then_some(Change::Reset));
        self.reset_count += 1;
    }

    #[inline(always)]
    pub(super) fn store_text(&mut self, text: &str) -> Span {
        self.text.push_str(text);
        Span::new(self.text.len() - text.len(), self.text.len())
    }

    #[inline(always)]
    pub(super) fn push_item(
        &mut self,
        slot: Slot<'_>,
        create_kind: impl FnOnce(&mut Self) -> ValueKind,
        state: State,
    ) -> ItemIndex {
        let parent = slot.parent.unwrap_or(ItemIndex::ROOT);
        let mut index = 0;
        if slot.parent.is_none() {
            self.reserve_initial_capacity();
        } else if let ValueKind::Array { len, .. } | ValueKind::Object { len, .. } = &mut self.items[parent].kind {
            index = *len;
            *len += 1;
        }
        let next_item = ItemIndex::from_end(&self.items);
        if let Some(key) = slot.key {
            self.pointer_buffer.enter_property(parent, key, next_item + 1);
            let value_kind = ValueKind::Str(self.store_text(key));
            self.items.push(ValueNode::with_parent(value_kind, parent));
            self.metadata.push(index << 2 | State::Done as u32);
        } else if slot.parent.is_some() {
            self.pointer_buffer.enter_element(parent, index, next_item);
        }
        let value_kind = create_kind(self);
        self.items.push(ValueNode::with_parent(value_kind, parent));
        self.metadata.push(index << 2 | state as u32);
        ItemIndex::from_end(&self.items) - 1
    }

    /// Emits an empty array or object.
    #[inline]
    pub(super) fn open_container(&mut self, slot: Slot<'_>, is_object: bool) -> ItemIndex {
        let value_kind =
            if is_object { ValueKind::Object { len: 0, size: 0 } } else { ValueKind::Array { len: 0, size: 0 } };
        let item = self.push_item(slot, |_| value_kind, State::Open);
        self.changes.push(Change::Set(item.pack()));
        item
    }

    #[inline]
    pub(super) fn close_container(&mut self, item: ItemIndex, state: State) {
        self.update_size(item, ItemIndex::from_end(&self.items));
        self.finalize_state(item, state);
    }

    #[inline]
    fn finalize_state(&mut self, item: ItemIndex, state: State) {
        if self.get_state(item) != State::Done {
            self.set_state(item, state);
            if state == State::Done {
                self.changes.push(Change::Done(item.pack()));
            }
        }
    }

    #[inline]
    fn update_size(&mut self, item: ItemIndex, end: ItemIndex) {
        if let ValueKind::Array { size, .. } | ValueKind::Object { size, .. } = &mut self.items[item].kind {
            *size = (end - item - 1) as u32;
        }
    }

    /// Sets the `size` of each open container to its current size.
    pub(super) fn update_open_sizes(&mut self) {
        let mut next_item = self.items.len().checked_sub(1).map(ItemIndex::new);
        while let Some(item) = next_item {
            self.update_size(item, ItemIndex::from_end(&self.items));
            next_item = self.get_parent(item);
        }
    }

    /// Emits an empty string, to which text is appended later.
    #[inline]
    pub(super) fn begin_string(&mut self, slot: Slot<'_>) -> ItemIndex {
        let create_kind = |partial_value: &mut Self| ValueKind::Str(Span::empty_at(partial_value.text.len()));
        let item = self.push_item(slot, create_kind, State::Open);
        self.changes.push(Change::Begin(item.pack()));
        item
    }

    /// Appends `input[offset..]` to the last emitted string.
    #[inline(never)]
    pub(super) fn append_input(&mut self, input: &str, offset: usize) {
        self.append(&input[offset..]);
    }

    /// Appends `text` to the last emitted string.
    #[inline(always)]
    pub(super) fn append(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let added_span = self.store_text(text);
        let item = ItemIndex::from_end(&self.items) - 1;
        if let ValueKind::Str(span) = &mut self.items[item].kind {
            span.end = added_span.end;
            match self.changes.last_mut() {
                Some(Change::Append(last_item, span)) if last_item.unpack() == item => span.end = added_span.end,
                _ => self.changes.push(Change::Append(item.pack(), added_span)),
            }
        }
    }

    /// Emits the complete value at `source_index` of `view`.
    #[inline]
    pub(super) fn add_value(&mut self, slot: Slot<'_>, view: &View<'_>, source_index: ItemIndex, states: States) {
        let value_kind = view.items[source_index].kind;
        if matches!(value_kind, ValueKind::Array { .. } | ValueKind::Object { .. }) {
            let item = self.open_container(slot, matches!(value_kind, ValueKind::Object { .. }));
            self.merge_members(item, view, source_index, &mut (item + 1), states);
            return;
        }
        self.add_scalar(slot, value_kind, |span| view.get_text(span));
    }

    #[inline(always)]
    pub(super) fn add_scalar<'t>(
        &mut self,
        slot: Slot<'_>,
        value_kind: ValueKind,
        get_text: impl FnOnce(Span) -> &'t str,
    ) {
        let store_scalar = |partial_value: &mut Self| match value_kind {
            ValueKind::Str(span) => ValueKind::Str(partial_value.store_text(get_text(span))),
            ValueKind::Number(span) => ValueKind::Number(partial_value.store_text(get_text(span))),
            _ => value_kind,
        };
        let item = self.push_item(slot, store_scalar, State::Done);
        self.changes.push(Change::Set(item.pack()));
    }

    /// Extends `item`, which must be the last emitted subtree, to the value at `source_index` of `view`. Returns
    /// `false` if that would retract emitted data.
    pub(super) fn merge_value(
        &mut self,
        item: ItemIndex,
        view: &View<'_>,
        source_index: ItemIndex,
        states: States,
    ) -> bool {
        self.merge_from(&mut { item }, view, source_index, states)
    }

    /// Makes the partial value equal to the value at `source_index` of `view`, with a reset if necessary.
    pub(super) fn merge_final_value(&mut self, view: &View<'_>, source_index: ItemIndex) {
        let item_count = view.skip_subtree(source_index) - source_index;
        self.reserve(item_count, 0);
        self.changes.reserve_exact(item_count.saturating_sub(self.items.len()));
        if self.items.is_empty() || !self.merge_value(ItemIndex::ROOT, view, source_index, DONE) {
            self.reset();
            self.changes.reserve_exact(item_count);
            self.add_value(Slot::default(), view, source_index, DONE);
        }
    }

    /// On entry, `next_item` is the item that corresponds to `source_index`. On return, it is the item after that
    /// subtree.
    #[inline]
    fn merge_from(
        &mut self,
        next_item: &mut ItemIndex,
        view: &View<'_>,
        source_index: ItemIndex,
        states: States,
    ) -> bool {
        let item = std::mem::replace(next_item, *next_item + 1);
        match (self.items[item].kind, view.items[source_index].kind) {
            (ValueKind::Array { .. }, ValueKind::Array { .. })
            | (ValueKind::Object { .. }, ValueKind::Object { .. }) => {
                self.merge_members(item, view, source_index, next_item, states)
            }
            (ValueKind::Str(emitted_kind), ValueKind::Str(other)) => {
                match view.get_text(other).strip_prefix(emitted_kind.slice_text(&self.text)) {
                    Some(suffix)
                        if *next_item == ItemIndex::from_end(&self.items)
                            && self.get_parent(item).is_none_or(|parent| self.get_state(parent) != State::Done) =>
                    {
                        self.append(suffix);
                        self.set_state(item, State::Done);
                        true
                    }
                    suffix => suffix == Some(""),
                }
            }
            (ValueKind::Number(emitted_kind), ValueKind::Number(other)) => {
                emitted_kind.slice_text(&self.text) == view.get_text(other)
            }
            (ValueKind::Int(emitted_kind), ValueKind::Int(other)) => ({ emitted_kind.0 }) == { other.0 },
            (ValueKind::Bool(emitted_kind), ValueKind::Bool(other)) => emitted_kind == other,
            (emitted_kind, other) => matches!((emitted_kind, other), (ValueKind::Null, ValueKind::Null)),
        }
    }

    fn merge_members(
        &mut self,
        item: ItemIndex,
        view: &View<'_>,
        source_index: ItemIndex,
        next_item: &mut ItemIndex,
        states: States,
    ) -> bool {
        let key_width = usize::from(self.is_object(item));
        let is_inside = |partial_value: &Self, next_item: ItemIndex| {
            partial_value.items.get(next_item.get()).is_some_and(|node| node.get_parent() == item)
        };
        for member in view.members(source_index) {
            let key = (key_width == 1).then(|| view.get_name(member));
            if *next_item == ItemIndex::from_end(&self.items) && self.get_state(item) != State::Done {
                self.add_value(Slot { parent: Some(item), key }, view, member + key_width, (states.1, states.1));
                *next_item = ItemIndex::from_end(&self.items);
                continue;
            }
            if !is_inside(self, *next_item) || key.is_some_and(|key| key != self.view().get_name(*next_item)) {
                return false;
            }
            *next_item += key_width;
            if !self.merge_from(next_item, view, member + key_width, (states.1, states.1)) {
                return false;
            }
        }
        let is_same = !is_inside(self, *next_item);
        if is_same {
            self.update_size(item, *next_item);
            self.finalize_state(item, states.0);
        }
        is_same
    }
}

/// Grows a large, nearly full `vector` by a quarter, instead of letting it double.
#[inline]
pub(super) fn reserve_quarter<T>(vector: &mut Vec<T>) {
    if vector.len() > 1 << 14 && vector.capacity() - vector.len() < 1 << 10 {
        vector.reserve_exact(vector.len() / 4);
    }
}
