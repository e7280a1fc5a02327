//! Yields each element of one array once, as soon as it is complete and valid.

use super::partial_value::{PartialValue, State};
use crate::align::value_tape::ValueKind;
use crate::index::ItemIndex;

#[derive(Debug)]
pub(super) struct ElementCursor {
    /// The JSON Pointer of the array, or `None` to treat the whole value as the only element.
    pub(super) path: Option<String>,
    array_item: Option<ItemIndex>,
    /// The index of the next item to inspect, and the number of elements before it.
    next_item: ItemIndex,
    visited_count: usize,
    reset_count: usize,
    /// The digests of the yielded elements.
    yielded_digests: Vec<u64>,
    /// The index of a yielded element whose value has since changed.
    contradicted_index: Option<usize>,
}

impl ElementCursor {
    pub(super) fn new(path: Option<&str>) -> Self {
        Self {
            path: path.map(String::from),
            array_item: None,
            next_item: ItemIndex::ROOT,
            visited_count: 0,
            reset_count: 0,
            yielded_digests: Vec::new(),
            contradicted_index: None,
        }
    }

    /// Returns the item index of the next element that has not been yielded.
    pub(super) fn take_next(&mut self, partial_value: &PartialValue) -> Option<ItemIndex> {
        loop {
            let (item, digest) = self.visit_next(partial_value)?;
            match self.yielded_digests.get(self.visited_count - 1) {
                None => {
                    self.yielded_digests.push(digest);
                    return Some(item);
                }
                Some(&yielded_digest) if yielded_digest != digest => {
                    self.contradicted_index = Some(self.visited_count - 1);
                }
                Some(_) => {}
            }
        }
    }

    /// Returns the index of the first yielded element that is not in the final value.
    pub(super) fn find_contradiction(&mut self, partial_value: &PartialValue) -> Option<usize> {
        // Restart, because a skipped element may have become valid.
        self.restart(partial_value);
        let yielded_count = self.yielded_digests.len();
        while self.visited_count < yielded_count && self.contradicted_index.is_none() {
            let index = self.visited_count;
            if self.visit_next(partial_value).is_none_or(|(_, digest)| digest != self.yielded_digests[index]) {
                self.contradicted_index = Some(index);
            }
        }
        self.contradicted_index
    }

    fn restart(&mut self, partial_value: &PartialValue) {
        self.array_item = None;
        self.next_item = ItemIndex::ROOT;
        self.visited_count = 0;
        self.reset_count = partial_value.reset_count;
        self.contradicted_index = None;
    }

    /// Advances past the next complete element, and returns its item index and digest.
    fn visit_next(&mut self, partial_value: &PartialValue) -> Option<(ItemIndex, u64)> {
        if self.reset_count != partial_value.reset_count {
            self.restart(partial_value);
        }
        let view = partial_value.view();
        if let Some(path) = self.path.as_ref().filter(|_| self.array_item.is_none()) {
            let is_target_array = |&item: &ItemIndex| {
                matches!(view.items[item].kind, ValueKind::Array { .. }) && partial_value.matches_pointer(item, path)
            };
            self.array_item = self.next_item.iter_until(ItemIndex::from_end(view.items)).find(is_target_array);
            self.next_item = self.array_item.map_or(ItemIndex::from_end(view.items), |array_item| array_item + 1);
        }
        loop {
            let item = Some(self.next_item).filter(|&item| {
                item < ItemIndex::from_end(view.items)
                    && partial_value.get_parent(item) == self.array_item
                    && self.contradicted_index.is_none()
            })?;
            match partial_value.get_state(item) {
                State::Done => {
                    self.next_item = view.skip_subtree(item);
                    self.visited_count += 1;
                    return Some((item, view.compute_digest(item)));
                }
                State::Invalid => self.next_item = view.skip_subtree(item),
                State::Open | State::Closed => return None,
            }
        }
    }
}
