//! Compiles a union with the keyword `x-sapwood-exclusive-keys`.
//!
//! JSON Schema lets one branch accept, as an undeclared key, a key that another branch declares. A type that ignores
//! undeclared keys would lose its value, so with the keyword each branch forbids the keys of the others.

use foldhash::HashSet;

use super::Compiler;
use crate::cost::schema_limit::MAX_EXCLUDED_KEY_COUNT;
use crate::schema::ir::{Conjunction, EXCLUSIVE_KEYS_KEYWORD, ObjectIr, SchemaError};
use crate::schema::{AdditionalProperties, Field, Names, SchemaNode, SchemaNodeId, Types};
use crate::text::spelling::fold;

impl<'s> Compiler<'s> {
    /// Returns the node of each of the `branches` of `union`.
    pub(super) fn compile_branches(
        &mut self,
        union: &Conjunction<'s>,
        branches: Vec<Conjunction<'s>>,
    ) -> Result<Vec<SchemaNodeId>, SchemaError> {
        let keys = if self.read_flag(union, EXCLUSIVE_KEYS_KEYWORD)? {
            self.find_exclusive_keys(union, &branches)?
        } else {
            Vec::new()
        };
        branches.into_iter().map(|branch| self.compile_branch(branch, &keys)).collect()
    }

    /// Returns whether `branch` is an object with `properties`.
    fn is_record(&self, branch: &Conjunction<'s>) -> Result<bool, SchemaError> {
        let has_alternatives = ["anyOf", "oneOf", "enum", "const"]
            .iter()
            .any(|keyword| branch.iter_values(keyword).any(|value| !branch.is_expanded(value)));
        Ok(branch.contains("properties")
            && !branch.is_unsatisfiable
            && !has_alternatives
            && self.ir.read_declared_types(branch)? == Some(Types::OBJECT))
    }

    /// Returns the keys that the records among `branches` declare, or none if a discriminator selects the record.
    fn find_exclusive_keys(
        &mut self,
        union: &Conjunction<'s>,
        branches: &[Conjunction<'s>],
    ) -> Result<Vec<&'s str>, SchemaError> {
        let mut records = Vec::new();
        for branch in branches {
            if self.is_record(branch)? {
                records.push(self.ir.expand_object(branch)?);
            }
        }
        let [first, _, ..] = records.as_slice() else { return Ok(Vec::new()) };
        for key in first.iter_declared_names() {
            if self.is_discriminator(&records, key)? {
                return Ok(Vec::new());
            }
        }
        let mut seen_keys = HashSet::default();
        let keys: Vec<_> =
            records.iter().flat_map(ObjectIr::iter_declared_names).filter(|&key| seen_keys.insert(key)).collect();
        self.excluded_key_count += keys.len() * records.len();
        match union.iter_values(EXCLUSIVE_KEYS_KEYWORD).next() {
            Some(flag) if self.excluded_key_count > MAX_EXCLUDED_KEY_COUNT => {
                Err(self.ir.document.create_error(flag, "a union with fewer branches or keys"))
            }
            _ => Ok(keys),
        }
    }

    /// Returns whether `key` is an enum in each of `records`, and no two of them share a value.
    fn is_discriminator(&mut self, records: &[ObjectIr<'s>], key: &str) -> Result<bool, SchemaError> {
        let mut seen_tags = HashSet::default();
        for record in records {
            let property = self.ir.merge_property(record, key)?;
            let tags = self.ir.read_enum_values(&property, None)?;
            if !tags.is_some_and(|tags| tags.into_iter().all(|tag| seen_tags.insert(tag))) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Compiles `branch`. A record without a schema for undeclared keys forbids those of `keys` that it lacks.
    fn compile_branch(&mut self, branch: Conjunction<'s>, keys: &[&str]) -> Result<SchemaNodeId, SchemaError> {
        let accepts_any_key = || branch.iter_values("additionalProperties").any(serde_json::Value::is_object);
        if keys.is_empty() || accepts_any_key() || !self.is_record(&branch)? {
            return Ok(self.intern_conjunction(branch));
        }
        let mut object = self.compile_object(&branch)?;
        let declared_keys: HashSet<String> = object.names.iter().map(fold).collect();
        let excluded_keys = keys.iter().copied().filter(|key| !declared_keys.contains(&fold(key)));
        object.names = Names::new(object.names.iter().chain(excluded_keys));
        // Without fields, the record was compiled as a map.
        if object.fields.is_empty() && !branch.contains("additionalProperties") {
            object.additional_properties = AdditionalProperties::Unspecified;
        }
        let create_field = || Field { schema_id: SchemaNodeId::NEVER, is_required: false, description: Box::default() };
        object.fields.resize_with(object.names.len(), create_field);
        Ok(self.push_node(SchemaNode::Object(object)))
    }
}
