//! Computes the JSON Pointer of an item.

use crate::align::value_tape::{ValueKind, View};
use crate::index::{ItemIndex, Packed};
use crate::pointer::Segment;

/// The initial capacity of a pointer, which most do not exceed.
const INITIAL_POINTER_BYTES: usize = 48;

/// For each item, its parent and its location in the parent: the array index, or the item index of its key.
#[derive(Clone, Debug)]
pub(super) struct Paths(Vec<(Packed<ItemIndex>, u32)>);

impl Paths {
    pub(super) fn new(view: View<'_>) -> Self {
        let mut locations = vec![(ItemIndex::ROOT.pack(), 0); view.items.len()];
        for (parent, item) in view.items.iter().enumerate() {
            let parent = ItemIndex::new(parent);
            let is_object = matches!(item.kind, ValueKind::Object { .. });
            let (mut child_index, mut index) = (parent + 1, 0);
            while child_index < view.skip_subtree(parent) {
                let is_tombstone = matches!(view.items[child_index].kind, ValueKind::Tombstone(_));
                let value_index = child_index + usize::from(is_object || is_tombstone);
                let location = (parent.pack(), if is_object { child_index.to_raw() } else { index });
                locations[child_index.get()] = location;
                locations[value_index.get()] = location;
                // A dropped element still counts, so that paths refer to the array in the input.
                child_index = view.skip_subtree(value_index);
                index += 1;
            }
        }
        Self(locations)
    }

    /// Returns the JSON Pointer from the item `root` to `item`.
    pub(super) fn get_pointer(&self, view: View<'_>, root: ItemIndex, item: ItemIndex) -> String {
        let mut pointer = String::new();
        if item > root && item.get() < self.0.len() {
            pointer.reserve(INITIAL_POINTER_BYTES);
            self.write_pointer(&view, root, item, &mut pointer);
        }
        pointer
    }

    /// Appends the segments from `root` to `item`, which must come after it. It recurses once for each level of nesting.
    fn write_pointer(&self, view: &View<'_>, root: ItemIndex, item: ItemIndex, pointer: &mut String) {
        let (parent, location) = self.0[item.get()];
        let parent = parent.unpack();
        if parent > root {
            self.write_pointer(view, root, parent, pointer);
        }
        let segment = match view.items[parent].kind {
            ValueKind::Object { .. } => view.get_name(ItemIndex::new(location as usize)).into(),
            _ => Segment::Index(location as usize),
        };
        segment.append_to_pointer(pointer);
    }
}
