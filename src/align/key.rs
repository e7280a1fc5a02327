//! Resolution of keys to declared fields.

use std::borrow::Cow;

use super::container::Container;
use super::{AlignResult, Aligner};
use crate::align::value_tape::AlignErrorKind;
use crate::cost::RepairKind;
use crate::index::NodeIndex;
use crate::lexer::decode::Escapes;
use crate::schema::{AdditionalProperties, Alias, FieldSet, Match, ObjectConstraints};
use crate::syntax::tape::NodeKind;

#[derive(Clone, Copy)]
pub(super) enum KeyRole {
    /// The field index and the key's repair. Without a repair, the source key is kept.
    Field(usize, Option<RepairKind>),
    UnknownAlias,
    Additional(AdditionalProperties),
    /// The normalized key matches more than one field.
    Ambiguous,
}

impl<'a> Aligner<'a> {
    /// Returns the decoded content of `key_node`, or the parameter name for a positional argument.
    #[inline(always)]
    pub(super) fn decode_key(
        &mut self,
        object: &mut Container,
        key_node: NodeIndex,
    ) -> Result<Cow<'a, str>, AlignErrorKind> {
        let node = &self.nodes[key_node];
        if node.kind == NodeKind::Position {
            object.positional_count += 1;
            return match self
                .schema
                .parameters
                .as_ref()
                .and_then(|parameters| parameters.get(object.positional_count as usize - 1))
            {
                Some(parameter) if parameter.is_position_ambiguous => Err(AlignErrorKind::AmbiguousPosition),
                Some(parameter) => Ok(Cow::Borrowed(&parameter.name)),
                None => Err(AlignErrorKind::Position),
            };
        }
        if node.is_verbatim() {
            return Ok(Cow::Borrowed(node.body.slice_text(self.text)));
        }
        let mut text = String::new();
        match node.decode(self.text, false, &mut text) {
            Escapes::Json => {}
            Escapes::Repaired => self.record_repair(RepairKind::Backslash, key_node),
            Escapes::Ambiguous => return Err(AlignErrorKind::Backslash),
            Escapes::LoneSurrogate => return Err(AlignErrorKind::LoneSurrogate),
        }
        Ok(Cow::Owned(text))
    }

    #[inline(always)]
    pub(super) fn resolve_key_role(
        &mut self,
        object: &mut Container,
        constraints: &ObjectConstraints,
        source_key: &str,
    ) -> AlignResult<KeyRole> {
        let additional_properties = constraints.get_additional_properties(source_key)?;
        if constraints.fields.is_empty() {
            return Ok(KeyRole::Additional(additional_properties));
        }
        let is_allowed = matches!(additional_properties, AdditionalProperties::Allowed(_));
        if let Some(index) =
            constraints.key_cache.get(source_key.as_bytes()).filter(|_| self.allows_repair(RepairKind::KeySpelling))
        {
            return Ok(self.resolve_renamed_key(object, additional_properties, Some(index), RepairKind::KeySpelling));
        }
        if let Some(index) = constraints.names.find_exact(source_key.as_bytes()) {
            return Ok(KeyRole::Field(index, None));
        }
        match self.schema.find_alias(object.cursor.schema_id, source_key) {
            Alias::Field(index) => {
                self.output.score.alias_count += 1;
                return Ok(KeyRole::Field(index, None));
            }
            Alias::Known if !is_allowed => return Ok(KeyRole::UnknownAlias),
            _ => {}
        }
        let (index, repair) = match constraints.names.find_normalized(source_key) {
            _ if !self.allows_repair(RepairKind::KeySpelling) => return Ok(KeyRole::Additional(additional_properties)),
            Some(Match::One(index)) => {
                constraints.key_cache.set(source_key.as_bytes(), index, constraints.fields.len());
                (Some(index), RepairKind::KeySpelling)
            }
            Some(Match::Several) if !is_allowed => return Ok(KeyRole::Ambiguous),
            None if self.allows_repair(RepairKind::KeyTypo) && self.has_unmatched_field(object) => {
                self.context.consume_fuel(constraints.names.estimate_typo_steps(source_key))?;
                (constraints.names.find_by_edit_distance(source_key), RepairKind::KeyTypo)
            }
            _ => return Ok(KeyRole::Additional(additional_properties)),
        };
        Ok(self.resolve_renamed_key(object, additional_properties, index, repair))
    }

    /// A key that is allowed as an additional property is renamed only if the object is otherwise invalid.
    #[inline]
    fn resolve_renamed_key(
        &self,
        object: &mut Container,
        additional_properties: AdditionalProperties,
        index: Option<usize>,
        repair: RepairKind,
    ) -> KeyRole {
        let (constraints, is_allowed) =
            (self.get_constraints(object), matches!(additional_properties, AdditionalProperties::Allowed(_)));
        let index = index.filter(|&index| {
            !self.get_exact_fields(object).contains(index) && (!is_allowed || constraints.fields[index].is_required)
        });
        index.map_or(KeyRole::Additional(additional_properties), |index| KeyRole::Field(index, Some(repair)))
    }

    fn has_unmatched_field(&self, object: &mut Container) -> bool {
        let field_count = self.get_constraints(object).fields.len();
        let exact_fields = self.get_exact_fields(object);
        (0..field_count).any(|index| !exact_fields.contains(index))
    }

    fn get_exact_fields<'p>(&self, object: &'p mut Container) -> &'p FieldSet {
        let (node_index, constraints) = (object.node_index, self.get_constraints(object));
        object.exact_fields.get_or_insert_with(|| {
            let mut exact_fields = FieldSet::default();
            self.iter_keys(node_index)
                .filter_map(|key_node| constraints.names.find_exact(self.get_content(key_node).as_bytes()))
                .for_each(|index| exact_fields.insert(index));
            exact_fields
        })
    }
}
