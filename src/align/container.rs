//! The state of one array or object while its members are aligned.

use crate::index::{ItemIndex, NodeIndex};
use crate::schema::{ArrayConstraints, Field, FieldSet, ObjectConstraints, Schema, SchemaCursor, SchemaNodeId};

/// A declared field: the schema node of its object, and its index there.
#[derive(Clone, Copy, Debug)]
pub(super) struct FieldId {
    pub(super) object_id: SchemaNodeId,
    pub(super) index: u32,
}

#[derive(Debug)]
pub(super) struct Container {
    pub(super) cursor: SchemaCursor,
    /// Its index in the syntax tape, and in the value tape.
    pub(super) node_index: NodeIndex,
    pub(super) item_index: ItemIndex,
    /// The number of members in the output.
    pub(super) len: u32,
    /// The number of keys in the input.
    pub(super) key_count: u32,
    pub(super) declared_count: u32,
    pub(super) required_count: u32,
    /// The number of members with undeclared keys; `allowed_count` is the number that the schema allows.
    pub(super) extra_count: u32,
    pub(super) allowed_count: u32,
    /// The number of positional arguments.
    pub(super) positional_count: u32,
    /// Whether the target type accepts a key that may be an alias of any field.
    pub(super) has_unknown_alias: bool,
    pub(super) has_ambiguous_position: bool,
    pub(super) has_duplicate_key: bool,
    /// The fields that a key matches exactly; computed when a key first needs a repair.
    pub(super) exact_fields: Option<FieldSet>,
    /// The nodes of the keys that match no field, and may correspond to an absent one.
    pub(super) undeclared_keys: Vec<NodeIndex>,
}

impl Container {
    #[inline(always)]
    pub(super) fn new(cursor: SchemaCursor, node_index: NodeIndex, item_index: ItemIndex) -> Self {
        Self {
            cursor,
            node_index,
            item_index,
            len: 0,
            key_count: 0,
            declared_count: 0,
            required_count: 0,
            extra_count: 0,
            allowed_count: 0,
            positional_count: 0,
            has_unknown_alias: false,
            has_ambiguous_position: false,
            has_duplicate_key: false,
            exact_fields: None,
            undeclared_keys: Vec::new(),
        }
    }

    /// Counts the first occurrence of `field`, which has the index `field_index`, and moves the cursor to its value.
    #[inline(always)]
    pub(super) fn add_field(&mut self, field_index: usize, field: &Field) {
        self.cursor.select_field(field_index, field);
        self.declared_count += 1;
        self.required_count += u32::from(field.is_required);
        self.len += 1;
    }

    /// Counts a key, and its member as the first occurrence of the field `field_index` of `constraints`.
    #[inline(always)]
    pub(super) fn add_declared_key(&mut self, field_index: usize, constraints: &ObjectConstraints) {
        self.key_count += 1;
        self.add_field(field_index, &constraints.fields[field_index]);
    }

    /// Counts a key of a map, and its member, whose value has the schema node `value_id`.
    #[inline(always)]
    pub(super) fn add_map_key(&mut self, value_id: SchemaNodeId) {
        self.key_count += 1;
        self.allowed_count += 1;
        self.add_extra_member(value_id);
    }

    /// Counts a member with an undeclared key, and moves the cursor to its value, which has the schema node `value_id`.
    #[inline(always)]
    pub(super) fn add_extra_member(&mut self, value_id: SchemaNodeId) {
        self.cursor.value_id = value_id;
        self.extra_count += 1;
        self.len += 1;
    }

    /// Counts `element_count` elements of an array with `constraints`, and moves the cursor to the next one.
    #[inline(always)]
    pub(super) fn add_elements(&mut self, element_count: usize, constraints: &ArrayConstraints) {
        self.len += element_count as u32;
        self.cursor.skip_elements(element_count, constraints);
    }

    /// Reverts `add_elements` for one element.
    pub(super) fn remove_last_element(&mut self, constraints: &ArrayConstraints) {
        self.len -= 1;
        self.cursor = SchemaCursor::for_array(self.cursor.schema_id, constraints);
        self.cursor.skip_elements(self.len as usize, constraints);
    }

    /// Returns whether `constraints` declare no field, and allow every key of the object.
    #[inline(always)]
    pub(super) fn is_valid_map(&self, constraints: &ObjectConstraints) -> bool {
        constraints.fields.is_empty() && self.allowed_count == self.key_count
    }

    /// Returns whether the container needs no repair and no further check if it ends here. `has_unique_keys` is called
    /// only for a map.
    #[inline(always)]
    pub(super) fn is_complete(&self, schema: &Schema, is_object: bool, has_unique_keys: impl FnOnce() -> bool) -> bool {
        let (schema_id, len) = (self.cursor.schema_id, self.len as usize);
        if is_object {
            let constraints = schema.get_object(schema_id);
            (constraints.min..=constraints.max).contains(&len)
                && (self.is_exact_match(constraints.required)
                    || self.is_valid_map(constraints) && self.len == self.key_count && has_unique_keys())
        } else {
            let constraints = schema.get_array(schema_id);
            (constraints.min..=constraints.max).contains(&len) && !constraints.has_unique_items
        }
    }

    /// Returns whether every key is declared, and all `required_count` required fields are present.
    #[inline(always)]
    pub(super) fn is_exact_match(&self, required_count: usize) -> bool {
        self.required_count as usize == required_count && self.declared_count == self.key_count
    }
}
