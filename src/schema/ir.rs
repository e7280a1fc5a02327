//! The intermediate representation (IR) of a schema: subschemas with `$ref` and `allOf` merged.
//!
//! A node is a [`Conjunction`] of subschemas. `$ref` and `allOf` extend it, and `anyOf` and `oneOf` split it into one
//! conjunction per branch. The IR borrows from the document and is expanded one level at a time, so a recursive schema
//! is finite: a consumer detects a node that it has visited by [`Conjunction::get_key`].
//!
//! The schema compiler and `sapwood-ask` are its consumers. It is not part of the stable API.

use serde_json::{Map, Value};

pub use super::Types;
use super::document::{Document, Draft};
pub use super::document::{Keywords, SchemaError, Subschema};
use super::number::Number;
use super::string::Pattern;
use crate::cost::schema_limit::MAX_REFERENCE_DEPTH;

/// Makes each record in a union forbid the keys that only the other records declare.
pub(super) const EXCLUSIVE_KEYS_KEYWORD: &str = "x-sapwood-exclusive-keys";

/// Keywords that only the validator checks.
const VALIDATOR_KEYWORDS: &[&str] = &[
    "not",
    "if",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
];

/// The order of the subschemas in a conjunction, and hence of its properties. It does not affect validity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeOrder {
    /// The targets of `$ref` and `allOf`, and the branch of a union, precede the subschema that contains them.
    InnerFirst,
    /// They follow it.
    OuterFirst,
}

/// Subschemas that a value must all match.
#[derive(Clone, Default)]
pub struct Conjunction<'s> {
    subschemas: Vec<Keywords<'s>>,
    /// The `anyOf` and `oneOf` arrays of which one branch is already in `subschemas`.
    expanded_unions: Vec<&'s [Value]>,
    /// Whether one of the subschemas is `false`.
    pub is_unsatisfiable: bool,
    /// The first subschema with a `$ref`. Before draft 2019-09 it is not one of the subschemas.
    pub referrer: Option<Keywords<'s>>,
}

impl<'s> Conjunction<'s> {
    /// Returns the subschemas. Their `$ref` and `allOf` are already merged.
    pub fn get_subschemas(&self) -> &[Keywords<'s>] {
        &self.subschemas
    }

    /// Returns the value of `keyword` in each subschema that has it.
    pub fn iter_values(&self, keyword: &str) -> impl DoubleEndedIterator<Item = &'s Value> + Clone {
        self.subschemas.iter().filter_map(move |subschema| subschema.get(keyword))
    }

    /// Returns whether any subschema has `keyword`.
    pub fn contains(&self, keyword: &str) -> bool {
        self.iter_values(keyword).next().is_some()
    }

    /// Returns a key that is equal for conjunctions of the same subschemas and expanded unions.
    pub fn get_key(&self) -> Vec<usize> {
        let subschemas = self.subschemas.iter().map(|subschema| std::ptr::from_ref(subschema.map).addr());
        // Add 1 to distinguish the address of an array from that of its first subschema.
        let unions = self.expanded_unions.iter().map(|alternatives| alternatives.as_ptr().addr() + 1);
        let mut key: Vec<usize> = subschemas.chain(unions).collect();
        key.sort_unstable();
        key
    }

    /// Returns whether `value` is an `anyOf` or `oneOf` array of which one branch is already merged.
    pub fn is_expanded(&self, value: &Value) -> bool {
        self.expanded_unions.iter().any(|alternatives| is_same_array(value, alternatives))
    }

    /// Removes the subschemas for which `predicate` returns `false`.
    pub fn retain(&mut self, predicate: impl FnMut(&Keywords<'s>) -> bool) {
        self.subschemas.retain(predicate);
        self.prune_expanded_unions();
    }

    /// Removes the unions that no subschema contains, which would give equal conjunctions different keys.
    fn prune_expanded_unions(&mut self) {
        self.expanded_unions.retain(|alternatives| {
            let mut values = self.subschemas.iter().flat_map(|subschema| subschema.map.values());
            values.any(|value| is_same_array(value, alternatives))
        });
    }

    /// Returns the types that some keyword other than `type` constrains.
    pub(super) fn get_constrained_types(&self) -> Types {
        let keywords = self.subschemas.iter().flat_map(|subschema| subschema.map.keys());
        keywords.fold(Types::NONE, |types, keyword| {
            types.union(match keyword.as_str() {
                "properties"
                | "patternProperties"
                | "additionalProperties"
                | "required"
                | "minProperties"
                | "maxProperties" => Types::OBJECT,
                "items" | "prefixItems" | "minItems" | "maxItems" | "uniqueItems" => Types::ARRAY,
                "minLength" | "maxLength" | "pattern" | "format" => Types::STRING,
                "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Types::NUMBER,
                _ => Types::NONE,
            })
        })
    }
}

/// A conjunction split at an `anyOf` or `oneOf`.
pub struct UnionIr<'s> {
    /// Each alternative, merged with the other subschemas of the conjunction.
    pub branches: Vec<Conjunction<'s>>,
    /// Whether the keyword is `oneOf`.
    pub is_exclusive: bool,
}

/// The element schemas of a conjunction.
pub struct ArrayIr<'s> {
    /// The schemas of the leading elements, by index.
    pub prefix: Vec<Conjunction<'s>>,
    /// The schema of every later element.
    pub additional_items: Conjunction<'s>,
}

/// The property schemas of a conjunction. [`SchemaIr::merge_property`] returns that of one key.
pub struct ObjectIr<'s> {
    tables: Vec<PropertyTable<'s>>,
    /// The names in `required`, possibly with duplicates.
    pub required_names: Vec<&'s str>,
    /// The merged `additionalProperties`, if any subschema has that keyword.
    pub additional_properties: Option<Conjunction<'s>>,
}

/// The keywords of one subschema that constrain the values of properties.
struct PropertyTable<'s> {
    subschema: Keywords<'s>,
    properties: Option<&'s Map<String, Value>>,
    patterns: Vec<(Pattern, Subschema<'s>)>,
    additional_subschema: Option<Subschema<'s>>,
}

impl<'s> ObjectIr<'s> {
    /// Returns the keys of `properties`, possibly with duplicates.
    pub fn iter_declared_names(&self) -> impl Iterator<Item = &'s str> {
        self.tables.iter().filter_map(|table| table.properties).flat_map(Map::keys).map(String::as_str)
    }

    /// Returns the subschemas of `patternProperties`.
    pub fn iter_pattern_subschemas(&self) -> impl Iterator<Item = Subschema<'s>> {
        self.tables.iter().flat_map(|table| &table.patterns).map(|(_, subschema)| *subschema)
    }

    pub(super) fn into_patterns(self) -> impl Iterator<Item = (Pattern, Subschema<'s>)> {
        self.tables.into_iter().flat_map(|table| table.patterns)
    }
}

/// Expands the IR of one schema document.
pub struct SchemaIr<'s> {
    pub(super) document: Document<'s>,
    order: MergeOrder,
    /// The first keyword for which the nodes expanded so far accept more values than the schema does.
    pub(super) rare_keyword: Option<&'s str>,
}

impl<'s> SchemaIr<'s> {
    /// Creates the IR of `schema`. An invalid subschema is reported when it is expanded.
    pub fn new(schema: &'s Value, order: MergeOrder) -> Self {
        Self { document: Document::new(schema), order, rare_keyword: None }
    }

    /// Records that only the validator can check this use of `keyword`.
    pub(super) fn require_validator(&mut self, keyword: &'s str) {
        self.rare_keyword.get_or_insert(keyword);
    }

    /// Returns the conjunction of the root schema.
    pub fn merge_root(&mut self) -> Result<Conjunction<'s>, SchemaError> {
        self.merge_subschemas([self.document.get_root()])
    }

    /// Returns the conjunction of `subschemas` and all that they reference.
    pub fn merge_subschemas(
        &mut self,
        subschemas: impl IntoIterator<Item = Subschema<'s>>,
    ) -> Result<Conjunction<'s>, SchemaError> {
        let mut conjunction = Conjunction::default();
        for subschema in subschemas {
            self.add_subschema(&mut conjunction, subschema, &mut Vec::new())?;
        }
        Ok(conjunction)
    }

    /// Adds `subschema` and all that it references to `conjunction`. `ancestors` is the current reference chain.
    fn add_subschema(
        &mut self,
        conjunction: &mut Conjunction<'s>,
        subschema: Subschema<'s>,
        ancestors: &mut Vec<*const Value>,
    ) -> Result<(), SchemaError> {
        if let Value::Bool(is_allowed) = subschema.value {
            conjunction.is_unsatisfiable |= !is_allowed;
            return Ok(());
        }
        if ancestors.len() > MAX_REFERENCE_DEPTH || ancestors.contains(&std::ptr::from_ref(subschema.value)) {
            return Err(self.document.create_error(subschema.value, "a reference that is not circular"));
        }
        let keywords = self.document.get_keywords(subschema)?;
        if conjunction.subschemas.contains(&keywords) {
            return Ok(());
        }
        let initial_count = conjunction.subschemas.len();
        let reference =
            self.document.read_keyword(keywords, "$ref", "a string", |value| Some((value, value.as_str()?)))?;
        let all_of = self.document.read_array(keywords, "allOf")?;
        let siblings_apply = reference.is_none() || !self.document.is_older_than(Draft::V2019);
        if reference.is_some() || all_of.is_some() {
            ancestors.push(subschema.value);
            if let Some((value, text)) = reference {
                conjunction.referrer.get_or_insert(keywords);
                if let Some(target) = self.resolve_reference(keywords, value, text)? {
                    self.add_subschema(conjunction, target, ancestors)?;
                }
            }
            for value in all_of.filter(|_| siblings_apply).unwrap_or_default() {
                self.add_subschema(conjunction, keywords.get_child(value), ancestors)?;
            }
            ancestors.pop();
        }
        // A `$ref` without siblings adds no constraint, so all such references to one target have the same key.
        if siblings_apply && keywords.map.len() > usize::from(reference.is_some()) {
            for (keyword, value) in keywords.map {
                if VALIDATOR_KEYWORDS.contains(&keyword.as_str())
                    && !(keyword == "propertyNames" && *value == serde_json::json!({"type": "string"}))
                {
                    self.require_validator(keyword);
                }
            }
            match self.order {
                MergeOrder::InnerFirst => conjunction.subschemas.push(keywords),
                MergeOrder::OuterFirst => conjunction.subschemas.insert(initial_count, keywords),
            }
        }
        Ok(())
    }

    /// Returns the target of the `$ref` of `keywords`, whose value is `value` and `text`, if it is in the document.
    fn resolve_reference(
        &mut self,
        keywords: Keywords<'s>,
        value: &Value,
        text: &str,
    ) -> Result<Option<Subschema<'s>>, SchemaError> {
        if let Some(target) = self.document.resolve_pointer(keywords, text) {
            return Ok(Some(target));
        }
        if text.starts_with("#/") {
            return Err(self.document.create_error(value, "a reference to a part of this schema"));
        }
        // The validator checks a value against a metaschema, and rejects any other external reference.
        self.require_validator("$ref");
        Ok(self.document.resolve_uri(value))
    }

    /// Splits `conjunction` at its first `oneOf` or `anyOf` that is not yet expanded and satisfies `predicate`.
    pub fn split_union(
        &mut self,
        conjunction: &Conjunction<'s>,
        predicate: impl Fn(&[Value]) -> bool,
    ) -> Result<Option<UnionIr<'s>>, SchemaError> {
        for &subschema in &conjunction.subschemas {
            for keyword in ["oneOf", "anyOf"] {
                if let Some(alternatives) = self.document.read_array(subschema, keyword)?
                    && !conjunction
                        .expanded_unions
                        .iter()
                        .any(|&expanded_union| std::ptr::eq(expanded_union, alternatives))
                    && predicate(alternatives)
                {
                    let merge = |value| self.merge_branch(conjunction, subschema, alternatives, value);
                    let branches = alternatives.iter().map(merge).collect::<Result<_, _>>()?;
                    return Ok(Some(UnionIr { branches, is_exclusive: keyword == "oneOf" }));
                }
            }
        }
        Ok(None)
    }

    /// Merges `alternative`, one of the `alternatives` of `owner`, with the subschemas of `parent`.
    fn merge_branch(
        &mut self,
        parent: &Conjunction<'s>,
        owner: Keywords<'s>,
        alternatives: &'s [Value],
        alternative: &'s Value,
    ) -> Result<Conjunction<'s>, SchemaError> {
        let mut branch = self.merge_subschemas([owner.get_child(alternative)])?;
        // A branch that references its own union requires the validator.
        if branch.subschemas.contains(&owner) {
            self.require_validator("$ref");
        }
        let inner_count = branch.subschemas.len();
        for &outer in &parent.subschemas {
            // A subschema that contains only this union would give equal branches different keys.
            if !has_only_union(outer, alternatives) && !branch.subschemas.contains(&outer) {
                branch.subschemas.push(outer);
            }
        }
        if self.order == MergeOrder::OuterFirst {
            branch.subschemas.rotate_left(inner_count);
        }
        branch.expanded_unions = parent.expanded_unions.iter().copied().chain([alternatives]).collect();
        branch.prune_expanded_unions();
        Ok(branch)
    }

    /// Returns the types common to every `type` of `conjunction`, or `None` if there is no such keyword.
    pub fn read_declared_types(&self, conjunction: &Conjunction<'s>) -> Result<Option<Types>, SchemaError> {
        conjunction.iter_values("type").try_fold(None, |types, value| {
            Ok(Some(self.document.parse_types(value)?.intersect(types.unwrap_or(Types::ALL))))
        })
    }

    /// Returns the values of `declared_types` common to every `enum` and `const` of `conjunction`, or `None` if there
    /// is no such keyword.
    pub fn read_enum_values(
        &self,
        conjunction: &Conjunction<'s>,
        declared_types: Option<Types>,
    ) -> Result<Option<Vec<&'s Value>>, SchemaError> {
        let has_type = |value: &&Value| declared_types.is_none_or(|types| Types::from_value(value).intersects(types));
        let mut common_values: Option<Vec<&Value>> = None;
        for &subschema in &conjunction.subschemas {
            let constant = subschema.get("const").filter(|_| !self.document.is_older_than(Draft::V6));
            let enum_values = self.document.read_array(subschema, "enum")?;
            for allowed_values in enum_values.into_iter().chain(constant.map(std::slice::from_ref)) {
                if let Some(values) = &mut common_values {
                    values.retain(|value| allowed_values.iter().any(|other| is_json_equal(value, other)));
                } else {
                    common_values = Some(allowed_values.iter().filter(has_type).collect());
                }
            }
        }
        Ok(common_values)
    }

    /// Merges `prefixItems`, `items` and `additionalItems` of `conjunction` for each element index.
    pub fn expand_array(&mut self, conjunction: &Conjunction<'s>) -> Result<ArrayIr<'s>, SchemaError> {
        let mut layouts = Vec::with_capacity(conjunction.subschemas.len());
        for &subschema in &conjunction.subschemas {
            layouts.push(match subschema.get("items") {
                Some(Value::Array(prefix)) => (subschema, prefix.as_slice(), subschema.get("additionalItems")),
                items if self.document.is_older_than(Draft::V2020) => (subschema, [].as_slice(), items),
                items => (subschema, self.document.read_array(subschema, "prefixItems")?.unwrap_or_default(), items),
            });
        }
        let mut merge_element = |index: usize| {
            self.merge_subschemas(
                layouts
                    .iter()
                    .filter_map(|(subschema, prefix, items)| Some(subschema.get_child(prefix.get(index).or(*items)?))),
            )
        };
        let prefix_length = layouts.iter().map(|(_, prefix, _)| prefix.len()).max().unwrap_or(0);
        let prefix = (0..prefix_length).map(&mut merge_element).collect::<Result<_, _>>()?;
        Ok(ArrayIr { prefix, additional_items: merge_element(prefix_length)? })
    }

    /// Reads the keywords of `conjunction` that declare properties.
    pub fn expand_object(&mut self, conjunction: &Conjunction<'s>) -> Result<ObjectIr<'s>, SchemaError> {
        let mut tables = Vec::with_capacity(conjunction.subschemas.len());
        let mut required_names = Vec::new();
        for &subschema in &conjunction.subschemas {
            let read_object = |keyword| self.document.read_keyword(subschema, keyword, "an object", Value::as_object);
            let mut patterns = Vec::new();
            for (source, value) in read_object("patternProperties")?.into_iter().flatten() {
                patterns.push((self.document.compile_pattern(source, value)?, subschema.get_child(value)));
            }
            let properties = read_object("properties")?;
            let additional_subschema = subschema.get("additionalProperties").map(|value| subschema.get_child(value));
            tables.push(PropertyTable { subschema, properties, patterns, additional_subschema });
            for name in self.document.read_array(subschema, "required")?.unwrap_or_default() {
                let create_error = || self.document.create_error(name, "the name of a property");
                required_names.push(name.as_str().ok_or_else(create_error)?);
            }
        }
        // A key is aligned to the first pattern that it matches. With several patterns or subschemas, the validator
        // must check the others.
        let pattern_count: usize = tables.iter().map(|table| table.patterns.len()).sum();
        if pattern_count > 1
            || pattern_count == 1
                && tables.iter().any(|table| table.patterns.is_empty() && table.additional_subschema.is_some())
        {
            self.require_validator("patternProperties");
        }
        let mut additional_subschemas = tables.iter().filter_map(|table| table.additional_subschema).peekable();
        let additional_properties =
            additional_subschemas.peek().is_some().then(|| self.merge_subschemas(additional_subschemas)).transpose()?;
        Ok(ObjectIr { tables, required_names, additional_properties })
    }

    /// Returns the conjunction of the subschemas of `object` that apply to the value of `key`.
    pub fn merge_property(&mut self, object: &ObjectIr<'s>, key: &str) -> Result<Conjunction<'s>, SchemaError> {
        let mut conjunction = Conjunction::default();
        for table in &object.tables {
            let declared_subschema = table.properties.and_then(|properties| properties.get(key));
            let matching_patterns = table.patterns.iter().filter(|(pattern, _)| pattern.matches(key) == Ok(true));
            let declared_subschema = declared_subschema.map(|value| table.subschema.get_child(value));
            let mut subschemas =
                declared_subschema.into_iter().chain(matching_patterns.map(|(_, subschema)| *subschema));
            for subschema in subschemas.next().or(table.additional_subschema).into_iter().chain(subschemas) {
                self.add_subschema(&mut conjunction, subschema, &mut Vec::new())?;
            }
        }
        Ok(conjunction)
    }
}

/// Returns whether `left` and `right` are equal as JSON Schema defines it, where `1` equals `1.0`.
fn is_json_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Number::from_json(left) == Number::from_json(right),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_json_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| is_json_equal(left, right)))
        }
        _ => left == right,
    }
}

fn is_same_array(value: &Value, alternatives: &[Value]) -> bool {
    value.as_array().is_some_and(|array| std::ptr::eq(array.as_slice(), alternatives))
}

/// Returns whether `subschema` contains only `alternatives` and annotations.
fn has_only_union(subschema: Keywords<'_>, alternatives: &[Value]) -> bool {
    let annotations =
        ["title", "description", "default", "discriminator", "$schema", "$defs", "definitions", EXCLUSIVE_KEYS_KEYWORD];
    subschema
        .map
        .iter()
        .all(|(keyword, value)| annotations.contains(&keyword.as_str()) || is_same_array(value, alternatives))
}
