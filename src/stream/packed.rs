//! Packs a partial value into a few bytes per item, to reduce memory use during the final parse.

use super::partial_value::{PartialValue, STATES, Slot};
use crate::align::value_tape::{Int, ValueKind};
use crate::index::ItemIndex;

#[derive(Debug)]
pub(super) struct PackedValue {
    /// For each value, as LEB128 varints: its kind and state, the distance to its parent, its key length and its
    /// payload.
    varints: Vec<u8>,
    /// The keys, strings and numbers, in order.
    text: String,
    item_count: usize,
}

impl PackedValue {
    /// Moves the items out of `partial_value` and packs them.
    pub(super) fn pack(partial_value: &mut PartialValue) -> Self {
        let (view, mut varints, mut key) =
            (partial_value.view(), Vec::with_capacity(4 * partial_value.items.len()), None);
        for (item_index, item) in view.items.iter().enumerate() {
            let item_index = ItemIndex::new(item_index);
            if key.is_none()
                && partial_value.get_parent(item_index).is_some_and(|parent| partial_value.is_object(parent))
            {
                key = Some(view.get_name(item_index).len());
                continue;
            }
            let (kind, payload) = match item.kind {
                ValueKind::Null | ValueKind::Tombstone(_) => (0, 0),
                ValueKind::Bool(value) => (1, value.into()),
                ValueKind::Int(Int(value)) => (2, value.cast_unsigned()),
                ValueKind::Number(span) => (3, span.range().len() as u64),
                ValueKind::Str(span) => (4, span.range().len() as u64),
                ValueKind::Array { size, .. } => (5, size.into()),
                ValueKind::Object { size, .. } => (6, size.into()),
            };
            let parent_distance = item_index - usize::from(key.is_some()) - item.get_parent();
            let (header, parent_distance) =
                (kind << 2 | partial_value.get_state(item_index) as u64, parent_distance as u64);
            for mut number in
                [header, parent_distance].into_iter().chain(key.take().map(|len| len as u64)).chain([payload])
            {
                while number >= 0x80 {
                    varints.push(number as u8 | 0x80);
                    number >>= 7;
                }
                varints.push(number as u8);
            }
        }
        let (item_count, mut text) = (view.items.len(), partial_value.release());
        varints.shrink_to_fit();
        text.shrink_to_fit();
        Self { varints, text, item_count }
    }

    /// Unpacks the items into `partial_value`.
    pub(super) fn restore(self, partial_value: &mut PartialValue) {
        let (mut bytes, mut text) = (self.varints.iter(), self.text.as_str());
        let mut read_varint = || {
            let mut number = 0;
            for (bit_offset, &byte) in (0..).step_by(7).zip(&mut bytes) {
                number |= u64::from(byte & 0x7f) << bit_offset;
                if byte < 0x80 {
                    break;
                }
            }
            number
        };
        let mut take_text = |len: u64| {
            let fragment;
            (fragment, text) = text.split_at(len as usize);
            fragment
        };
        partial_value.reserve(self.item_count, self.text.len());
        while partial_value.items.len() < self.item_count {
            let (header, parent_distance) = (read_varint(), read_varint() as usize);
            let parent = (parent_distance > 0).then(|| ItemIndex::from_end(&partial_value.items) - parent_distance);
            let key = parent.filter(|&parent| partial_value.is_object(parent)).map(|_| take_text(read_varint()));
            let payload = read_varint();
            let value_kind = |partial_value: &mut PartialValue| match header >> 2 {
                0 => ValueKind::Null,
                1 => ValueKind::Bool(payload == 1),
                2 => ValueKind::Int(Int(payload.cast_signed())),
                3 => ValueKind::Number(partial_value.store_text(take_text(payload))),
                4 => ValueKind::Str(partial_value.store_text(take_text(payload))),
                5 => ValueKind::Array { len: 0, size: payload as u32 },
                _ => ValueKind::Object { len: 0, size: payload as u32 },
            };
            partial_value.push_item(Slot { parent, key }, value_kind, STATES[header as usize & 3]);
        }
    }
}
