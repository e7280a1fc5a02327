//! Maintains the JSON Pointer of the last emitted item, so that the path of most events is a slice of one buffer.

use crate::index::{ItemIndex, Packed};
use crate::pointer::Segment;

#[derive(Debug, Default)]
pub(super) struct PointerBuffer {
    pointer: String,
    /// For each segment of `pointer`, the item that it refers to and its end offset. Both increase.
    segment_ends: Vec<(Packed<ItemIndex>, u32)>,
}

impl PointerBuffer {
    /// Sets the pointer to that of the root.
    pub(super) fn clear(&mut self) {
        self.pointer.clear();
        self.segment_ends.clear();
    }

    pub(super) fn reserve(&mut self, byte_count: usize) {
        self.pointer.reserve(byte_count);
    }

    /// Sets the pointer to that of `item`, the value of `key` in `parent`. `parent` must be on the current path.
    #[inline(always)]
    pub(super) fn enter_property(&mut self, parent: ItemIndex, key: &str, item: ItemIndex) {
        self.pop_descendants(parent);
        self.push_segment(&key.into(), item);
    }

    /// Sets the pointer to that of `item`, the element `index` of `parent`. The previous element, or else `parent`,
    /// must be on the current path.
    #[inline(always)]
    pub(super) fn enter_element(&mut self, parent: ItemIndex, index: u32, item: ItemIndex) {
        match (self.pop_descendants(parent), (index % 10) as u8) {
            // Only the last digit differs from the pointer of the previous element.
            (Some(end), digit @ 1..) => {
                self.pointer.truncate(end as usize - 1);
                self.pointer.push(char::from(b'0' + digit));
                self.segment_ends.push((item.pack(), end));
            }
            _ => self.push_segment(&Segment::Index(index as usize), item),
        }
    }

    /// Removes the descendants of `parent` from `segment_ends`, and returns the end offset of its child.
    #[inline(always)]
    fn pop_descendants(&mut self, parent: ItemIndex) -> Option<u32> {
        let mut child_end = None;
        while let Some((_, end)) = self.segment_ends.pop_if(|(item, _)| item.unpack() > parent) {
            child_end = Some(end);
        }
        child_end
    }

    #[inline(always)]
    fn push_segment(&mut self, segment: &Segment<'_>, item: ItemIndex) {
        self.pointer.truncate(self.segment_ends.last().map_or(0, |&(_, end)| end as usize));
        segment.append_to_pointer(&mut self.pointer);
        self.segment_ends.push((item.pack(), self.pointer.len() as u32));
    }

    /// Returns the JSON Pointer of `item`, if it is on the current path.
    #[inline]
    pub(super) fn find_pointer(&self, item: ItemIndex) -> Option<&str> {
        match self.segment_ends.last() {
            Some((last_item, _)) if last_item.unpack() == item => Some(&self.pointer),
            _ => self.find_ancestor_pointer(item),
        }
    }

    fn find_ancestor_pointer(&self, item: ItemIndex) -> Option<&str> {
        match self.segment_ends.iter().rfind(|(ancestor, _)| ancestor.unpack() <= item) {
            Some(&(ancestor, end)) => (ancestor.unpack() == item).then(|| &self.pointer[..end as usize]),
            None => (item == ItemIndex::ROOT).then_some(""),
        }
    }
}
