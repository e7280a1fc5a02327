//! Absent fields whose data may be under an undeclared key.

use std::sync::Arc;

use super::container::Container;
use super::{AlignResult, Aligner};
use crate::cost::align_limit::{MAX_CACHED_KEY_COUNT, MIN_IDENTIFIER_DIGITS};
use crate::cost::fuel;
use crate::index::NodeIndex;
use crate::lexer::Literal;
use crate::schema::{SchemaNodeId, Types};
use crate::syntax::tape::{self, NodeKind};
use crate::text::similarity::Similarity;
use crate::text::vocabulary::{NO_WORDS, YES_WORDS};

type SimilarFields = Arc<[(usize, Similarity)]>;

/// The fields that are similar to an undeclared key, by object schema node and key.
#[derive(Debug, Default)]
pub(super) struct SimilarFieldCache(Vec<(SchemaNodeId, Box<str>, SimilarFields)>);

impl SimilarFieldCache {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }
}

/// An undeclared key that may be, or hold, an absent field.
#[derive(Clone, Copy)]
pub(super) struct MisplacedField {
    pub(super) field_index: usize,
    pub(super) key_node: NodeIndex,
}

impl Aligner<'_> {
    /// Returns the absent fields of `object` that one of its undeclared keys may be or hold, each once.
    pub(super) fn find_misplaced_fields(&mut self, object: &Container) -> AlignResult<Vec<MisplacedField>> {
        let mut misplaced_fields: Vec<MisplacedField> = Vec::new();
        for &key_node in &object.undeclared_keys {
            if !self.has_data(key_node + 1) {
                continue;
            }
            let mut field_indexes = self.find_renamed_fields(object, key_node)?;
            field_indexes.extend(self.find_flattened_fields(object, key_node));
            if self.nodes[key_node + 1].kind == NodeKind::Object {
                self.find_nested_fields(object, key_node, &mut field_indexes)?;
            }
            for field_index in field_indexes {
                if !object.cursor.seen_fields.contains(field_index)
                    && misplaced_fields.iter().all(|existing_field| existing_field.field_index != field_index)
                {
                    misplaced_fields.push(MisplacedField { field_index, key_node });
                }
            }
        }
        Ok(misplaced_fields)
    }

    /// Returns the fields for which the key may be another name: `email` for `email_address`.
    fn find_renamed_fields(&mut self, object: &Container, key_node: NodeIndex) -> AlignResult<Vec<usize>> {
        let similar_fields = self.find_similar_fields(object, &self.get_content(key_node))?;
        // Beside `first_name` and `last_name`, the key `name` is not an absent `middle_name`.
        let is_general = similar_fields.iter().any(|&(index, similarity)| {
            similarity == Similarity::LessSpecific && object.cursor.seen_fields.contains(index)
        });
        let is_candidate = |&&(index, similarity): &&(usize, Similarity)| {
            !(is_general && similarity == Similarity::LessSpecific)
                && (similarity == Similarity::Equivalent
                    || self.has_compatible_type(key_node + 1, self.get_constraints(object).fields[index].schema_id))
        };
        Ok(similar_fields.iter().filter(is_candidate).map(|&(index, _)| index).collect())
    }

    /// Returns the absent fields that are objects and declare the key: `options` for `dry_run`.
    fn find_flattened_fields(&self, object: &Container, key_node: NodeIndex) -> Vec<usize> {
        let key = self.get_content(key_node);
        let declares_key = |&index: &usize| {
            let schema_id = self.get_constraints(object).fields[index].schema_id;
            !object.cursor.seen_fields.contains(index)
                && self.schema.declares_key(schema_id, &key)
                && self.has_compatible_type(key_node + 1, self.schema.get_member_id(schema_id, &key))
        };
        (0..self.get_constraints(object).fields.len()).filter(declares_key).collect()
    }

    /// Appends the fields in the object under `key_node`: `email` in `contact`, or `home_city` as `city` in `home`.
    fn find_nested_fields(
        &mut self,
        object: &Container,
        key_node: NodeIndex,
        field_indexes: &mut Vec<usize>,
    ) -> AlignResult {
        let outer_key = self.get_content(key_node);
        let outer_key = &outer_key[..outer_key.floor_char_boundary(crate::cost::text_threshold::MAX_NAME_BYTES)];
        for inner_node in tape::keys(self.nodes, key_node + 1) {
            if !self.has_data(inner_node + 1) {
                continue;
            }
            let inner_key = self.get_content(inner_node);
            for key in [&*inner_key, &format!("{outer_key}_{inner_key}")] {
                let similar_fields = self.find_similar_fields(object, key)?;
                let equivalent_fields =
                    similar_fields.iter().filter(|(_, similarity)| *similarity == Similarity::Equivalent);
                field_indexes.extend(equivalent_fields.map(|(index, _)| index));
            }
        }
        Ok(())
    }

    fn find_similar_fields(&mut self, object: &Container, key: &str) -> AlignResult<SimilarFields> {
        let constraints = self.get_constraints(object);
        let cache = &mut self.similar_fields.0;
        if let Some((_, _, similar_fields)) = cache
            .iter()
            .find(|(schema_id, cached_key, _)| *schema_id == object.cursor.schema_id && **cached_key == *key)
        {
            return Ok(Arc::clone(similar_fields));
        }
        self.context.consume_fuel(fuel::get_similarity_search_steps(constraints.fields.len()))?;
        let similar_fields = SimilarFields::from(constraints.names.find_similar(key));
        if cache.len() < MAX_CACHED_KEY_COUNT {
            cache.push((object.cursor.schema_id, key.into(), Arc::clone(&similar_fields)));
        }
        Ok(similar_fields)
    }

    /// Returns whether the node is more than null, an empty container or a placeholder such as `"N/A"`.
    fn has_data(&self, node_index: NodeIndex) -> bool {
        let node = &self.nodes[node_index];
        !(self.is_null(node_index) || self.is_null_placeholder(node_index) || (node.is_container() && node.size == 0))
    }

    /// Returns whether the node's type could be coerced to `schema_id`. A boolean `email_sent` is not the string
    /// `email`.
    fn has_compatible_type(&self, node_index: NodeIndex, schema_id: SchemaNodeId) -> bool {
        let is_compatible = |node_index: NodeIndex, schema_id: SchemaNodeId| {
            let (source_type, expected) = (self.get_source_type(node_index), self.schema.get_allowed_types(schema_id));
            let node = &self.nodes[node_index];
            let is_identifier = node.kind == NodeKind::Int && node.body.range().len() >= MIN_IDENTIFIER_DIGITS;
            expected.intersects(source_type)
                || (is_identifier && expected.intersects(Types::STRING))
                || (source_type == Types::STRING && {
                    let text = self.get_content(node_index);
                    let is_boolean = matches!(Literal::from_constant(&text), Some(Literal::True | Literal::False))
                        || [&YES_WORDS, &NO_WORDS].iter().any(|list| list.contains_ignore_case(&text));
                    (expected.intersects(Types::NUMBER) && text.contains(|c: char| c.is_ascii_digit()))
                        || (expected.intersects(Types::BOOLEAN) && is_boolean)
                })
        };
        let is_array = self.nodes[node_index].kind == NodeKind::Array && self.nodes[node_index].size > 0;
        is_compatible(node_index, schema_id)
            || (is_array && is_compatible(node_index + 1, schema_id))
            || self.schema.iter_arrays(schema_id).any(|array| is_compatible(node_index, array.get_element_id(0)))
    }
}
