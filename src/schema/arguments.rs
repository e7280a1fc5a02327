//! Compiles the schema of a tool's arguments from the providers' schema dialects.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::{
    AdditionalProperties, Names, ObjectConstraints, Schema, SchemaError, SchemaNode, SchemaNodeId, Types, Union,
};

/// Maps Python type names in tool definitions to JSON Schema type names.
const PYTHON_TYPES: &[(&str, &str)] = &[
    ("dict", "object"),
    ("list", "array"),
    ("tuple", "array"),
    ("str", "string"),
    ("int", "integer"),
    ("float", "number"),
    ("bool", "boolean"),
];
/// Keywords whose integer values Gemini serializes as strings.
const COUNT_KEYWORDS: &[&str] = &["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

/// Whether `serde_json::Value` preserves key order. Any crate in the build can enable that feature.
static PRESERVES_KEY_ORDER: LazyLock<bool> = LazyLock::new(|| json!({"b": 0, "a": 0}).to_string().starts_with("{\"b"));

/// A tool parameter that may be passed by position.
#[derive(Debug)]
pub(crate) struct Parameter {
    pub(crate) name: Box<str>,
    /// `properties` and `required` put different parameters at this position.
    pub(crate) is_position_ambiguous: bool,
}

impl Schema {
    /// Compiles the parameters of a tool. Its value is always an object.
    pub(crate) fn compile_arguments(parameters: &Value) -> Result<Self, SchemaError> {
        let parameters = standard_parameters(parameters);
        let mut schema = Self::compile(&parameters)?;
        let mut object_ids: Vec<SchemaNodeId> = schema
            .iter_branches(schema.root)
            .filter(|&id| matches!(schema.get_node(id), SchemaNode::Object(_)))
            .collect();
        if object_ids.is_empty() && schema.get_allowed_types(schema.root) == Types::ALL {
            object_ids.push(SchemaNodeId(schema.nodes.len() as u32));
            schema.nodes.push(SchemaNode::Object(ObjectConstraints::any()));
        }
        match (object_ids.as_slice(), &mut schema.nodes[schema.root.0 as usize]) {
            ([], _) => {
                let expected = "the schema of an object of arguments".into();
                return Err(SchemaError { path: String::new(), expected, found: parameters.to_string() });
            }
            ([_, _, ..], SchemaNode::Union(Union { branches, .. })) => *branches = object_ids,
            ([object_id, ..], _) => schema.root = *object_id,
        }
        // An object without fields is a map, but a tool without parameters accepts no arguments.
        if let SchemaNode::Object(constraints) = &mut schema.nodes[schema.root.0 as usize]
            && constraints.additional_properties == AdditionalProperties::Allowed(SchemaNodeId::ANY)
            && constraints.fields.is_empty()
            && schema.validator.is_none()
            && ["additionalProperties", "unevaluatedProperties", "$ref", "allOf"]
                .iter()
                .all(|keyword| parameters.get(keyword).is_none())
        {
            constraints.additional_properties = AdditionalProperties::Forbidden;
        }
        schema.parameters = Some(schema.order_parameters(&parameters));
        Ok(schema.flatten_nodes())
    }

    /// Returns the parameters in positional order: that of `properties` or, where that is lost, of `required`.
    fn order_parameters(&self, parameters: &Value) -> Vec<Parameter> {
        let SchemaNode::Object(constraints) = self.get_node(self.root) else { return Vec::new() };
        let required_names = parameters.get("required").and_then(Value::as_array).into_iter().flatten();
        let required_names = Names::new(required_names.filter_map(Value::as_str));
        let is_required = |name: &&str| required_names.find_exact(name.as_bytes()).is_some();
        let required_first = required_names.iter().chain(constraints.names.iter().filter(|name| !is_required(name)));
        if !*PRESERVES_KEY_ORDER {
            let known_count = required_names.len() + usize::from(constraints.fields.len() == required_names.len() + 1);
            let names = required_first.take(known_count);
            return names.map(|name| Parameter { name: name.into(), is_position_ambiguous: false }).collect();
        }
        // An optional parameter may precede a required one, unless a serializer has sorted `properties`.
        let is_consistent = constraints.names.iter().filter(is_required).eq(required_names.iter())
            && !constraints.names.iter().is_sorted();
        let pairs = constraints.names.iter().zip(required_first);
        pairs
            .map(|(name, other_name)| Parameter {
                name: name.into(),
                is_position_ambiguous: !is_consistent && name != other_name,
            })
            .collect()
    }
}

/// Returns `parameters` converted to standard JSON Schema.
pub(crate) fn standard_parameters(parameters: &Value) -> Cow<'_, Value> {
    let mut parameters = Cow::Borrowed(parameters);
    if is_nonstandard(&parameters) {
        translate_schema(parameters.to_mut());
    }
    parameters
}

/// Returns the JSON Schema name of the nonstandard type `name`, or `Some(None)` if `name` allows any type.
#[expect(clippy::option_option, reason = "three outcomes, of which two are rare")]
fn normalize_type_name(name: &str) -> Option<Option<String>> {
    if name.eq_ignore_ascii_case("any") || name == "TYPE_UNSPECIFIED" {
        return Some(None);
    }
    let python_type = PYTHON_TYPES
        .iter()
        .find(|(python_name, _)| *python_name == name)
        .map(|(_, standard_name)| (*standard_name).to_owned());
    python_type
        .or_else(|| name.starts_with(|c: char| c.is_ascii_uppercase()).then(|| name.to_ascii_lowercase()))
        .map(Some)
}

fn is_nonstandard(schema: &Value) -> bool {
    schema.as_object().into_iter().flatten().any(|(keyword, value)| match (keyword.as_str(), value) {
        ("type", Value::String(name)) => normalize_type_name(name).is_some(),
        ("nullable", Value::Bool(true)) => true,
        ("properties" | "$defs" | "definitions", Value::Object(schemas)) => schemas.values().any(is_nonstandard),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(schemas)) => schemas.iter().any(is_nonstandard),
        ("items" | "additionalProperties", schema) => is_nonstandard(schema),
        (keyword, value) => value.is_string() && COUNT_KEYWORDS.contains(&keyword),
    })
}

/// Rewrites Gemini's OpenAPI dialect and Python type names in `schema` as JSON Schema.
fn translate_schema(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(schemas)) => {
                schemas.values_mut().for_each(translate_schema);
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(schemas)) => {
                schemas.iter_mut().for_each(translate_schema);
            }
            ("items" | "additionalProperties", schema) => translate_schema(schema),
            (keyword, value) if COUNT_KEYWORDS.contains(&keyword) => {
                if let Some(count) = value.as_str().and_then(|digits| digits.parse::<u64>().ok()) {
                    *value = count.into();
                }
            }
            _ => {}
        }
    }
    match keywords.get("type").and_then(Value::as_str).and_then(normalize_type_name) {
        Some(Some(name)) => drop(keywords.insert("type".into(), name.into())),
        Some(None) => drop(keywords.remove("type")),
        None => {}
    }
    translate_enum_values(keywords);
    if keywords.remove("nullable") == Some(Value::Bool(true)) {
        let description = keywords.get("description").cloned().unwrap_or_default();
        *schema = json!({"anyOf": [schema.take(), {"type": "null"}], "description": description.as_str().unwrap_or_default()});
    }
}

/// Converts the values of a numeric enum, which Gemini serializes as strings, to numbers.
fn translate_enum_values(keywords: &mut Map<String, Value>) {
    let is_numeric = matches!(keywords.get("type").and_then(Value::as_str), Some("integer" | "number"));
    for value in keywords.get_mut("enum").and_then(Value::as_array_mut).filter(|_| is_numeric).into_iter().flatten() {
        if let Some(number) = value.as_str().and_then(|digits| digits.parse().ok()) {
            *value = Value::Number(number);
        }
    }
}
