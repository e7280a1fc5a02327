//! Serializes the partial value incrementally as JSON text. Only the closing delimiters are rewritten.

use super::partial_value::PartialValue;
use crate::align::value_tape::{ValueKind, ValueNode};
use crate::index::ItemIndex;
use crate::output;

#[derive(Debug, Default)]
pub(super) struct PartialJson {
    json: String,
    /// The length of `json` without its closing delimiters.
    stable_length: usize,
    /// The index after the last serialized item, and the serialized byte length of that item if it is a string.
    next_item: ItemIndex,
    string_length: usize,
    /// For each container that still needs a closing delimiter, its item index and whether it is an object.
    open_containers: Vec<(ItemIndex, bool)>,
    /// The reset count and the text length of the partial value at the last update.
    reset_count: usize,
    text_length: usize,
}

impl PartialJson {
    /// Updates `json` from `partial_value`, in time proportional to the new data and the depth.
    #[inline]
    pub(super) fn update(&mut self, partial_value: &PartialValue) -> &str {
        let view = partial_value.view();
        if self.next_item != ItemIndex::from_end(view.items)
            || self.text_length != view.input.len()
            || self.reset_count != partial_value.reset_count
        {
            self.write_changes(partial_value);
        }
        &self.json
    }

    #[inline(never)]
    fn write_changes(&mut self, partial_value: &PartialValue) {
        if self.reset_count != partial_value.reset_count {
            *self = Self { reset_count: partial_value.reset_count, ..Self::default() };
        }
        let view = partial_value.view();
        self.text_length = view.input.len();
        self.json.truncate(self.stable_length);
        loop {
            let last_item = view.items[..self.next_item.get()].last();
            self.stable_length = self.json.len();
            if let Some(&ValueNode { kind: ValueKind::Str(span), .. }) = last_item {
                let text = span.slice_text(view.input);
                if text.len() > self.string_length {
                    output::write_escaped(&text[self.string_length..], &mut self.json);
                    self.string_length = text.len();
                    self.stable_length = self.json.len();
                }
                self.json.push('"');
            }
            if self.next_item == ItemIndex::from_end(view.items) {
                break;
            }
            self.write_member(partial_value);
        }
        for &(_, is_object) in self.open_containers.iter().rev() {
            self.json.push(get_closing_delimiter(is_object));
        }
    }

    /// Writes the next key and its value. For a string value, writes only the opening quote.
    fn write_member(&mut self, partial_value: &PartialValue) {
        let (view, parent) = (partial_value.view(), partial_value.get_parent(self.next_item));
        while let Some((_, is_object)) = self.open_containers.pop_if(|(item, _)| Some(*item) != parent) {
            self.json.push(get_closing_delimiter(is_object));
        }
        if let Some(&(parent, is_object)) = self.open_containers.last() {
            if parent + 1 < self.next_item {
                self.json.push(',');
            }
            if is_object {
                output::write_value(&view, self.next_item, &mut self.json);
                self.json.push(':');
                self.next_item += 1;
            }
        }
        match view.items[self.next_item].kind {
            ValueKind::Str(_) => self.json.push('"'),
            ValueKind::Array { .. } | ValueKind::Object { .. } => {
                let is_object = partial_value.is_object(self.next_item);
                self.json.push(if is_object { '{' } else { '[' });
                self.open_containers.push((self.next_item, is_object));
            }
            _ => output::write_value(&view, self.next_item, &mut self.json),
        }
        self.next_item += 1;
        self.string_length = 0;
    }
}

fn get_closing_delimiter(is_object: bool) -> char {
    if is_object { '}' } else { ']' }
}
