//! The position of a parse in the schema: which schema node the next value of an array or object must match.

use super::{ArrayConstraints, Field, ObjectConstraints, Schema, SchemaNodeId};

/// The number of words of a `FieldSet` that need no allocation.
const INLINE_WORD_COUNT: usize = 2;

/// A set of field indices that allocates only for an object with more than 128 fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldSet {
    low_words: [u64; INLINE_WORD_COUNT],
    #[expect(clippy::box_collection, reason = "it keeps the set at 24 bytes")]
    high_words: Option<Box<Vec<u64>>>,
}

impl FieldSet {
    #[inline(always)]
    pub(crate) fn contains(&self, index: usize) -> bool {
        let get_high_word = || self.high_words.as_ref()?.get(index / 64 - INLINE_WORD_COUNT);
        self.low_words.get(index / 64).or_else(get_high_word).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, index: usize) {
        match self.low_words.get_mut(index / 64) {
            Some(word) => *word |= 1 << (index % 64),
            None => self.insert_high(index - 64 * INLINE_WORD_COUNT),
        }
    }

    #[cold]
    fn insert_high(&mut self, high_index: usize) {
        let high_words = self.high_words.get_or_insert_default();
        high_words.resize(high_words.len().max(high_index / 64 + 1), 0);
        high_words[high_index / 64] |= 1 << (high_index % 64);
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The position inside one array or object. The aligner and the search's cost sink each keep a stack of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SchemaCursor {
    /// The schema node of the array or object.
    pub(crate) schema_id: SchemaNodeId,
    /// The schema node of its next value.
    pub(crate) value_id: SchemaNodeId,
    pub(crate) seen_fields: FieldSet,
    /// The number of tuple elements that have been passed.
    prefix_count: u32,
}

impl SchemaCursor {
    #[inline(always)]
    pub(crate) fn new(schema_id: SchemaNodeId, value_id: SchemaNodeId) -> Self {
        Self { schema_id, value_id, seen_fields: FieldSet::default(), prefix_count: 0 }
    }

    /// Creates a cursor at the first element of the array `schema_id`, which has `constraints`.
    #[inline(always)]
    pub(crate) fn for_array(schema_id: SchemaNodeId, constraints: &ArrayConstraints) -> Self {
        Self::new(schema_id, constraints.get_element_id(0))
    }

    /// Creates a cursor at the start of the object or array `schema_id`.
    #[inline(always)]
    pub(crate) fn open(schema: &Schema, schema_id: SchemaNodeId, is_object: bool) -> Self {
        if is_object {
            Self::new(schema_id, SchemaNodeId::NEVER)
        } else {
            Self::for_array(schema_id, schema.get_array(schema_id))
        }
    }

    /// Moves to the value of `field`, which has the index `field_index`.
    #[inline(always)]
    pub(crate) fn select_field(&mut self, field_index: usize, field: &Field) {
        self.seen_fields.insert(field_index);
        self.value_id = field.schema_id;
    }

    /// Moves past `element_count` elements of an array with `constraints`.
    #[inline(always)]
    pub(crate) fn skip_elements(&mut self, element_count: usize, constraints: &ArrayConstraints) {
        if (self.prefix_count as usize) < constraints.prefix.len() {
            self.prefix_count += element_count as u32;
            self.value_id = constraints.get_element_id(self.prefix_count as usize);
        }
    }

    /// Iterates over the required fields of `constraints` that have not been selected, with their indices.
    pub(crate) fn iter_missing_fields<'a>(
        &self,
        constraints: &'a ObjectConstraints,
    ) -> impl Iterator<Item = (usize, &'a Field)> {
        constraints
            .fields
            .iter()
            .enumerate()
            .filter(|(index, field)| field.is_required && !self.seen_fields.contains(*index))
    }
}
