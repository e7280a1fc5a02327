//! Compiles array and object constraints.

use serde_json::Value;

use super::{Compiler, find_description};
use crate::schema::ir::{Conjunction, Keywords, SchemaError};
use crate::schema::key_cache::NormalizedKeyCache;
use crate::schema::{AdditionalProperties, ArrayConstraints, Field, Names, ObjectConstraints, SchemaNodeId};

impl<'s> Compiler<'s> {
    pub(super) fn compile_array(&mut self, conjunction: &Conjunction<'s>) -> Result<ArrayConstraints, SchemaError> {
        let (min, max) = self.ir.document.read_count_range(conjunction.get_subschemas(), "minItems", "maxItems")?;
        let has_unique_items = self.read_flag(conjunction, "uniqueItems")?;
        let array = self.ir.expand_array(conjunction)?;
        let prefix = array.prefix.into_iter().map(|element| self.intern_conjunction(element)).collect();
        Ok(ArrayConstraints {
            prefix,
            rest: self.intern_conjunction(array.additional_items),
            min,
            max,
            has_unique_items,
        })
    }

    pub(super) fn compile_object(&mut self, conjunction: &Conjunction<'s>) -> Result<ObjectConstraints, SchemaError> {
        let subschemas = conjunction.get_subschemas();
        let (min, max) = self.ir.document.read_count_range(subschemas, "minProperties", "maxProperties")?;
        let mut object = self.ir.expand_object(conjunction)?;
        let names = Names::new(object.iter_declared_names().chain(object.required_names.iter().copied()));
        let mut fields = Vec::with_capacity(names.len());
        for name in names.iter() {
            let property = self.ir.merge_property(&object, name)?;
            let description = find_description(&property);
            fields.push(Field { schema_id: self.intern_conjunction(property), is_required: false, description });
        }
        for index in object.required_names.iter().filter_map(|name| names.find_exact(name.as_bytes())) {
            fields[index].is_required = true;
        }
        let additional_id = object
            .additional_properties
            .take()
            .map(|additional_conjunction| self.intern_conjunction(additional_conjunction));
        let mut patterns = Vec::new();
        for (pattern, subschema) in object.into_patterns() {
            let property = self.ir.merge_subschemas([subschema])?;
            patterns.push((pattern, self.intern_conjunction(property)));
        }
        let forbids_unknown_keys = self.read_flag(conjunction, "x-sapwood-forbid-unknown-keys")?;
        let is_map = fields.is_empty() && patterns.is_empty() && !forbids_unknown_keys;
        let additional_properties = match additional_id {
            Some(SchemaNodeId::NEVER) => AdditionalProperties::Forbidden,
            Some(id) => AdditionalProperties::Allowed(id),
            None if is_map || subschemas.iter().copied().any(may_declare_more_keys) => {
                AdditionalProperties::Allowed(SchemaNodeId::ANY)
            }
            None => AdditionalProperties::Unspecified,
        };
        let required = fields.iter().filter(|field| field.is_required).count();
        Ok(ObjectConstraints {
            names,
            fields,
            required,
            patterns,
            additional_properties,
            forbids_unknown_keys,
            min,
            max,
            key_cache: NormalizedKeyCache::default(),
            key_predictor: std::sync::OnceLock::new(),
        })
    }

    /// Returns whether the boolean `keyword` is `true` in any subschema of `conjunction`.
    pub(super) fn read_flag(&self, conjunction: &Conjunction<'s>, keyword: &str) -> Result<bool, SchemaError> {
        conjunction.get_subschemas().iter().try_fold(false, |is_set, &subschema| {
            Ok(self.ir.document.read_keyword(subschema, keyword, "a boolean", Value::as_bool)? == Some(true) || is_set)
        })
    }
}

/// Returns whether `subschema` has a conditional subschema, which may declare further keys.
fn may_declare_more_keys(subschema: Keywords<'_>) -> bool {
    let conditional_keywords =
        ["if", "dependentSchemas", "dependencies", "dependentRequired", "$dynamicRef", "$recursiveRef"];
    conditional_keywords.iter().any(|keyword| subschema.contains(keyword))
        || subschema.get("unevaluatedProperties").is_some_and(|value| *value != false)
}
