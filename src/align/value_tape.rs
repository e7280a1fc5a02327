//! The value tape: a value that is aligned to its schema, stored as a flat sequence of items.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::cost::fuel;
use crate::cost::{RepairClass, RepairKind};
use crate::index::{ItemIndex, NodeIndex, Packed, impl_tape_index};
use crate::pointer::Segment;
use crate::schema::{Decimal, SchemaNodeId};
use crate::span::Span;
use crate::syntax::tape::{NodeKind, RepairRecord};

/// The offset at which spans begin to index the scratch buffer. It exceeds every input length, so spans remain valid
/// while the input grows.
const SCRATCH_START: usize = 1 << 31;

/// An `i64` with 4-byte alignment, so that it adds no padding to `ValueNode`.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(crate) struct Int(pub(crate) i64);

/// Spans index the input or, from `SCRATCH_START` on, the scratch buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ValueKind {
    Null,
    Bool(bool),
    Int(Int),
    /// Any other number, in JSON syntax.
    Number(Span),
    Str(Span),
    /// `len` is the element count, and `size` the number of descendant items.
    Array {
        len: u32,
        size: u32,
    },
    /// Its children alternate between keys and values.
    Object {
        len: u32,
        size: u32,
    },
    /// A dropped key or element, kept for the path of its repair. The value after it is dropped too.
    Tombstone(Span),
}

impl ValueKind {
    /// Returns the empty object if `node_kind` is an object, or else the empty array.
    #[inline(always)]
    pub(crate) fn create_empty_container(node_kind: NodeKind) -> Self {
        if node_kind == NodeKind::Object { Self::Object { len: 0, size: 0 } } else { Self::Array { len: 0, size: 0 } }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueNode {
    pub(crate) kind: ValueKind,
    /// The index of the source node in the syntax tape. It never decreases from one item to the next.
    pub(crate) node: Packed<NodeIndex>,
}

const _: () = assert!(size_of::<ValueNode>() == 16);

impl_tape_index!(ItemIndex, ValueNode);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AlignErrorKind {
    TypeMismatch,
    Missing,
    /// The value is truncated by the end of the input.
    Truncated,
    NoDeclaredKey,
    Undeclared,
    /// A positional argument with no corresponding parameter.
    Position,
    /// An identifier in a call where a literal is expected.
    Variable,
    RepeatedElement,
    LoneSurrogate,
    /// An undeclared key may be, or hold, the absent field with this index.
    MisplacedField(u32),
    /// The value needs a repair that is in `disabled_repairs`.
    DisabledRepair(RepairKind),
    /// This and the following variants are ambiguities.
    AmbiguousPosition,
    DecimalSeparator,
    RepeatedKey,
    /// A backslash that may be content or an escape.
    Backslash,
    Percent,
    Ambiguous,
}

impl AlignErrorKind {
    pub(crate) fn is_ambiguity(self) -> bool {
        matches!(
            self,
            Self::AmbiguousPosition
                | Self::DecimalSeparator
                | Self::RepeatedKey
                | Self::Backslash
                | Self::Percent
                | Self::Ambiguous
        )
    }
}

/// A validation error. Its message is formatted only if it is reported.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AlignError {
    pub(crate) kind: AlignErrorKind,
    pub(crate) item: ItemIndex,
    pub(crate) span: Span,
    pub(crate) schema_id: SchemaNodeId,
}

/// The costs and match counts of a value, excluding validation errors.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Score {
    /// The total cost of syntax repairs; `coercion` is that of all other repairs.
    pub(crate) syntax: u32,
    pub(crate) coercion: u32,
    pub(crate) penalty: u32,
    /// The number of declared keys that were matched.
    pub(crate) key_count: u32,
    pub(crate) alias_count: u32,
}

/// A state that `ValueTape::roll_back` can restore.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Checkpoint {
    /// The index of the first item after the checkpoint.
    pub(crate) next_item: ItemIndex,
    scratch_length: usize,
    pub(crate) repair_count: usize,
    pub(crate) error_count: usize,
    pub(crate) score: Score,
}

#[derive(Debug, Default)]
pub(crate) struct ValueTape {
    pub(crate) items: Vec<ValueNode>,
    /// Text that does not occur verbatim in the input.
    pub(crate) scratch: String,
    pub(crate) repairs: Vec<RepairRecord>,
    pub(crate) errors: Vec<AlignError>,
    pub(crate) score: Score,
}

impl ValueTape {
    pub(crate) fn clear(&mut self) {
        self.roll_back(Checkpoint::default());
    }

    #[inline]
    pub(crate) fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            next_item: ItemIndex::from_end(&self.items),
            scratch_length: self.scratch.len(),
            repair_count: self.repairs.len(),
            error_count: self.errors.len(),
            score: self.score,
        }
    }

    #[inline]
    pub(crate) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.items.truncate(checkpoint.next_item.get());
        self.scratch.truncate(checkpoint.scratch_length);
        self.repairs.truncate(checkpoint.repair_count);
        self.errors.truncate(checkpoint.error_count);
        self.score = checkpoint.score;
    }

    /// Appends an item for the node at `node_index`.
    #[inline(always)]
    pub(crate) fn push_item(&mut self, kind: ValueKind, node_index: NodeIndex) {
        self.items.push(ValueNode { kind, node: node_index.pack() });
    }

    /// Returns whether the valid alternative that was aligned since `checkpoint` is selected without trying another.
    /// `is_discriminated` is true for an object in a union that is discriminated by keys.
    pub(crate) fn is_decisive_since(&self, checkpoint: &Checkpoint, is_discriminated: bool) -> bool {
        use RepairKind::{DroppedInvalid, DroppedKey, Encoded, KeyTypo, Truncated, Unwrapped, Wrapped};
        let (score, initial_score) = (self.score, checkpoint.score);
        let mut kinds = self.repairs[checkpoint.repair_count..].iter().map(|record| record.kind);
        score.penalty == initial_score.penalty
            && !kinds.clone().any(|kind| matches!(kind, DroppedInvalid | Truncated | Encoded))
            && (score.coercion == initial_score.coercion
                || is_discriminated
                    && score.alias_count == initial_score.alias_count
                    && !kinds.any(|kind| matches!(kind, DroppedKey | Unwrapped | Wrapped | KeyTypo)))
    }

    /// Copies `text` to the scratch buffer and returns its span.
    #[inline]
    pub(crate) fn store_text(&mut self, text: &str) -> Span {
        self.scratch.push_str(text);
        self.get_scratch_span(self.scratch.len() - text.len())
    }

    /// Returns the span of `scratch[start..]`.
    pub(crate) fn get_scratch_span(&self, start: usize) -> Span {
        Span::new(SCRATCH_START + start, SCRATCH_START + self.scratch.len())
    }

    /// Ends the array or object at `item_index` after the last item, with `member_count` members.
    #[inline(always)]
    pub(crate) fn close_container(&mut self, item_index: ItemIndex, member_count: u32) {
        let descendant_count = (self.items.len() - item_index.get() - 1) as u32;
        if let ValueKind::Array { len, size } | ValueKind::Object { len, size } = &mut self.items[item_index].kind {
            *len = member_count;
            *size = descendant_count;
        }
    }

    /// Estimates the number of steps taken since `checkpoint`.
    pub(crate) fn count_steps_since(&self, checkpoint: Checkpoint) -> usize {
        1 + self.items.len() - checkpoint.next_item.get()
            + (self.scratch.len() - checkpoint.scratch_length) / fuel::VALUE_BYTES_PER_STEP
    }

    #[inline(always)]
    pub(crate) fn add_repair(&mut self, record: RepairRecord) {
        let total_cost =
            if record.kind.class() == RepairClass::Syntax { &mut self.score.syntax } else { &mut self.score.coercion };
        *total_cost = total_cost.saturating_add(record.kind.cost());
        self.repairs.push(record);
    }

    #[inline]
    pub(crate) fn view<'a>(&'a self, input: &'a str) -> View<'a> {
        View { items: &self.items, input, scratch: &self.scratch }
    }
}

/// Items, with the buffers that their spans index.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) items: &'a [ValueNode],
    pub(crate) input: &'a str,
    pub(crate) scratch: &'a str,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub(crate) fn get_text(&self, span: Span) -> &'a str {
        match span.start().checked_sub(SCRATCH_START) {
            None => span.slice_text(self.input),
            Some(start) => &self.scratch[start..span.end() - SCRATCH_START],
        }
    }

    /// Returns the text of a key or string, or `""` for any other item.
    #[inline(always)]
    pub(crate) fn get_name(&self, item_index: ItemIndex) -> &'a str {
        match self.items[item_index].kind {
            ValueKind::Str(span) | ValueKind::Tombstone(span) => self.get_text(span),
            _ => "",
        }
    }

    /// Returns the index after `item_index` and all its descendants.
    #[inline]
    pub(crate) fn skip_subtree(&self, item_index: ItemIndex) -> ItemIndex {
        match self.items[item_index].kind {
            ValueKind::Array { size, .. } | ValueKind::Object { size, .. } => item_index + 1 + size as usize,
            _ => item_index + 1,
        }
    }

    /// Returns the outermost item from `start_index` on whose source is `node` or, if there is none, the last item from
    /// an earlier node.
    pub(crate) fn find_item_for_node(&self, start_index: ItemIndex, node: NodeIndex) -> ItemIndex {
        let item_index =
            start_index + self.items[start_index.get()..].partition_point(|item| item.node.unpack() < node);
        if self.items.get(item_index.get()).is_some_and(|item| item.node.unpack() == node) {
            item_index
        } else {
            ItemIndex::new(item_index.get().saturating_sub(1)).max(start_index)
        }
    }

    /// Returns the index of the first item from `item_index` on that is not dropped.
    #[inline(always)]
    pub(crate) fn skip_tombstones(&self, mut item_index: ItemIndex) -> ItemIndex {
        while let Some(ValueNode { kind: ValueKind::Tombstone(_), .. }) = self.items.get(item_index.get()) {
            item_index = self.skip_subtree(item_index + 1);
        }
        item_index
    }

    /// Iterates over the elements of an array, or the keys of an object. Each key's value is the item after it.
    #[inline]
    pub(crate) fn members(self, item_index: ItemIndex) -> impl ExactSizeIterator<Item = ItemIndex> + Clone + 'a {
        let (len, value_offset) = match self.items[item_index].kind {
            ValueKind::Array { len, .. } => (len, 0),
            ValueKind::Object { len, .. } => (len, 1),
            _ => (0, 0),
        };
        self.iter_members(item_index + 1, len, value_offset)
    }

    /// Iterates over `len` members from `next_index`. `value_offset` is 1 in an object, and 0 in an array.
    #[inline]
    pub(crate) fn iter_members(
        self,
        mut next_index: ItemIndex,
        len: u32,
        value_offset: usize,
    ) -> impl ExactSizeIterator<Item = ItemIndex> + Clone + 'a {
        (0..len).map(move |_| {
            let member = self.skip_tombstones(next_index);
            next_index = self.skip_subtree(member + value_offset);
            member
        })
    }

    /// Returns the index of the item at the JSON Pointer `pointer`, relative to `root`.
    pub(crate) fn find_by_pointer(self, root: ItemIndex, pointer: &str) -> Option<ItemIndex> {
        let mut segments = pointer.split('/');
        segments.next().filter(|first| first.is_empty())?;
        segments.try_fold(root, |item_index, segment| match self.items[item_index].kind {
            ValueKind::Object { .. } => self
                .members(item_index)
                .find(|&key| Segment::from(self.get_name(key)).matches_token(segment))
                .map(|key| key + 1),
            _ => self.members(item_index).nth(segment.parse().ok()?),
        })
    }

    /// Returns a hash that is equal for equal JSON values. The seed is random, so no input can force a collision.
    pub(crate) fn compute_digest(&self, item_index: ItemIndex) -> u64 {
        static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let mut hasher = SEED.build_hasher();
        match self.items[item_index].kind {
            ValueKind::Null | ValueKind::Tombstone(_) => 0_u8.hash(&mut hasher),
            ValueKind::Bool(value) => (1_u8, value).hash(&mut hasher),
            ValueKind::Int(Int(value)) => (2_u8, value).hash(&mut hasher),
            ValueKind::Number(span) => {
                let number = Decimal::parse(self.get_text(span));
                match number.to_string().parse::<i64>() {
                    Ok(value) => (2_u8, value).hash(&mut hasher),
                    Err(_) => (3_u8, number).hash(&mut hasher),
                }
            }
            ValueKind::Str(span) => (4_u8, self.get_text(span)).hash(&mut hasher),
            ValueKind::Array { len, .. } => {
                (5_u8, len).hash(&mut hasher);
                self.members(item_index).for_each(|element| self.compute_digest(element).hash(&mut hasher));
            }
            ValueKind::Object { .. } => {
                let members = self
                    .members(item_index)
                    .map(|key| SEED.hash_one((self.get_name(key), self.compute_digest(key + 1))));
                (6_u8, members.fold(0, u64::wrapping_add)).hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
