//! The repairs of a result. Sorting and path computation are lazy.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use super::paths::Paths;
use crate::align::value_tape::{ValueKind, ValueNode, View};
use crate::cost::RepairKind;
use crate::index::ItemIndex;
use crate::search::ParseBuffers;
use crate::span::Span;
use crate::syntax::tape::RepairRecord;

/// With more text than this for each item, copying only the keys is faster than copying all of it.
const MAX_COPIED_BYTES_PER_ITEM: usize = 256;

/// A dropped log is reused by the thread's next parse, unless its buffers exceed this capacity.
const MAX_RETAINED_BYTES: usize = 1 << 13;

thread_local!(static SPARE_LOG: Cell<Option<Box<RepairLog>>> = const { Cell::new(None) });

/// Every difference between the input and its value, in input order.
#[derive(Clone, Default)]
pub struct Repairs(Option<Box<RepairLog>>);

#[derive(Clone, Default)]
struct RepairLog {
    syntax_repairs: Vec<RepairRecord>,
    value_repairs: Vec<RepairRecord>,
    /// The value tape, for paths. It is empty if every path is that of the root, and only its keys have valid spans.
    items: Vec<ValueNode>,
    input: String,
    scratch: String,
    sorted_records: OnceLock<Vec<RepairRecord>>,
    paths: OnceLock<Paths>,
}

impl Drop for Repairs {
    #[inline]
    fn drop(&mut self) {
        if let Some(log) = self.0.take() {
            log.recycle();
        }
    }
}

impl RepairLog {
    /// Clears the log and keeps it as the spare one of this thread, if it is small.
    fn recycle(mut self: Box<Self>) {
        let byte_count = (self.syntax_repairs.capacity() + self.value_repairs.capacity()) * size_of::<RepairRecord>()
            + self.items.capacity() * size_of::<ValueNode>()
            + self.input.capacity()
            + self.scratch.capacity();
        if byte_count <= MAX_RETAINED_BYTES {
            self.items.clear();
            self.input.clear();
            self.scratch.clear();
            self.sorted_records.take();
            self.paths.take();
            // This fails only while the thread exits.
            SPARE_LOG.try_with(|spare_log| spare_log.set(Some(self))).ok();
        }
    }

    fn view(&self) -> View<'_> {
        View { items: &self.items, input: &self.input, scratch: &self.scratch }
    }

    fn get_sorted(&self) -> &[RepairRecord] {
        self.sorted_records.get_or_init(|| {
            let mut repairs = [self.syntax_repairs.as_slice(), &self.value_repairs].concat();
            for repair in &mut repairs[..self.syntax_repairs.len()] {
                repair.index = self.view().find_item_for_node(ItemIndex::ROOT, repair.get_node()).to_raw();
            }
            repairs.sort_by_key(|repair| repair.span.start);
            repairs
        })
    }
}

/// Copies a short `source` to `target`, so that the next parse can reuse it, and moves a long one.
fn copy_or_take<T: Copy>(source: &mut Vec<T>, target: &mut Vec<T>) {
    if source.len() > 1 << 16 {
        *target = std::mem::take(source);
    } else {
        target.clear();
        target.extend_from_slice(source);
    }
}

/// Appends the text of each key in `view` to `keys`, and makes `items`, a copy of its items, refer to that text.
fn extract_keys(view: View<'_>, items: &mut [ValueNode], keys: &mut String) {
    let objects = (0..items.len()).map(ItemIndex::new);
    for object in objects.filter(|&index| matches!(view.items[index].kind, ValueKind::Object { .. })) {
        let mut key = object + 1;
        while key < view.skip_subtree(object) {
            if let ValueKind::Str(span) | ValueKind::Tombstone(span) = &mut items[key.get()].kind {
                let start = keys.len();
                keys.push_str(view.get_name(key));
                *span = Span::new(start, keys.len());
            }
            key = view.skip_subtree(key + 1);
        }
    }
}

impl Repairs {
    pub(crate) fn new(buffers: &mut ParseBuffers, input: &str) -> Self {
        let ParseBuffers { syntax_repairs, values, .. } = buffers;
        if syntax_repairs.is_empty() && values.repairs.is_empty() {
            return Self(None);
        }
        let root_node = values.items.first().map(|root| root.node.unpack());
        let has_only_root_paths = syntax_repairs.iter().all(|repair| Some(repair.get_node()) == root_node)
            && values.repairs.iter().all(|repair| repair.get_item() == ItemIndex::ROOT);
        let mut log = SPARE_LOG.try_with(Cell::take).ok().flatten().unwrap_or_default();
        copy_or_take(syntax_repairs, &mut log.syntax_repairs);
        copy_or_take(&mut values.repairs, &mut log.value_repairs);
        if has_only_root_paths {
            return Self(Some(log));
        }
        if input.len() + values.scratch.len() > values.items.len().saturating_mul(MAX_COPIED_BYTES_PER_ITEM) {
            log.items.extend_from_slice(&values.items);
            extract_keys(values.view(input), &mut log.items, &mut log.input);
        } else {
            copy_or_take(&mut values.items, &mut log.items);
            log.input.push_str(input);
            log.scratch.push_str(&values.scratch);
        }
        Self(Some(log))
    }

    /// Returns the number of repairs.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |log| log.syntax_repairs.len() + log.value_repairs.len())
    }

    /// Returns whether the input was parsed without repairs.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Returns the repairs, ordered by start offset.
    pub fn iter(&self) -> RepairsIter<'_> {
        let log = self.0.as_deref();
        RepairsIter { log, repairs: log.map_or([].as_slice(), RepairLog::get_sorted).iter() }
    }
}

impl fmt::Debug for Repairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<'a> IntoIterator for &'a Repairs {
    type Item = Repair<'a>;
    type IntoIter = RepairsIter<'a>;

    fn into_iter(self) -> RepairsIter<'a> {
        self.iter()
    }
}

/// The iterator of [`Repairs::iter`].
#[derive(Clone)]
pub struct RepairsIter<'a> {
    log: Option<&'a RepairLog>,
    repairs: std::slice::Iter<'a, RepairRecord>,
}

impl<'a> Iterator for RepairsIter<'a> {
    type Item = Repair<'a>;

    fn next(&mut self) -> Option<Repair<'a>> {
        Some(Repair { log: self.log?, repair: *self.repairs.next()? })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.repairs.size_hint()
    }
}

impl ExactSizeIterator for RepairsIter<'_> {}

/// One difference between the input and its value.
#[derive(Clone, Copy)]
pub struct Repair<'a> {
    log: &'a RepairLog,
    repair: RepairRecord,
}

impl Repair<'_> {
    /// Returns the kind of the repair.
    pub fn kind(&self) -> RepairKind {
        self.repair.kind
    }

    /// Returns the affected byte range of the input. The range is empty for an insertion.
    pub fn span(&self) -> Range<usize> {
        self.repair.span.range()
    }

    /// Returns the JSON Pointer of the affected value.
    pub fn path(&self) -> String {
        let view = self.log.view();
        self.log.paths.get_or_init(|| Paths::new(view)).get_pointer(view, ItemIndex::ROOT, self.repair.get_item())
    }

    /// Returns this repair's contribution to the result's cost.
    pub fn cost(&self) -> u32 {
        self.repair.kind.cost()
    }
}

impl fmt::Debug for Repair<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repair")
            .field("kind", &self.kind())
            .field("span", &self.span())
            .field("path", &self.path())
            .finish()
    }
}
