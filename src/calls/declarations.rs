//! Reads tool declarations in the formats of the providers. An entry that is not understood is an error.

use core::fmt::NumBuffer;
use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::tools::create_schema_error;
use crate::schema::SchemaError;

/// The keys under which providers nest a tool or an array of tools, in order of precedence.
#[rustfmt::skip]
const CONTAINER_KEYS: &[&str] = &[
    "function", "custom", "toolSpec", "tool_spec", "tools", "functions", "functionDeclarations", "function_declarations",
    "toolConfig", "tool_config", "result",
];

/// The keys of a tool's JSON Schema.
const SCHEMA_KEYS: &[&str] =
    &["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];

/// The key of a tool's parameters in Cohere's API v1.
const DEFINITIONS_KEY: &str = "parameter_definitions";

/// The keys of arrays and objects in a declaration that do not describe its parameters.
#[rustfmt::skip]
const METADATA_KEYS: &[&str] = &[
    "_meta", "allowed_callers", "annotations", "cache_control", "execution", "format", "icons", "input_examples", "meta",
    "metadata", "outputSchema", "output_schema", "response", "responseJsonSchema", "response_json_schema", "tags",
];

/// The `type` of each tool that a provider executes, without a version suffix such as `_preview` or `_20250305`.
#[rustfmt::skip]
const PROVIDER_TYPES: &[&str] = &[
    "advisor", "browser_search", "code_execution", "code_interpreter", "connector", "document_library", "file_search",
    "google_maps", "google_search", "image_generation", "mcp", "retrieval", "tool_search", "url_context", "web_fetch",
    "web_search", "x_search",
];

/// The `type` of each tool that the client executes, but whose parameters only the provider knows.
const PREDEFINED_TYPES: &[&str] = &["apply_patch", "bash", "computer", "local_shell", "memory", "shell", "text_editor"];

/// The keys, in lower case and without underscores, of the entries of Gemini and Bedrock that declare no function.
#[rustfmt::skip]
const PROVIDER_KEYS: &[&str] = &[
    "cachepoint", "codeexecution", "computeruse", "enterprisewebsearch", "filesearch", "googlemaps", "googlesearch",
    "googlesearchretrieval", "mcpservers", "parallelaisearch", "retrieval", "systemtool", "urlcontext",
];

/// One tool, as declared in a provider's format.
pub(super) struct ToolDeclaration<'a> {
    /// The JSON pointer of the declaration.
    pub(super) path: &'a str,
    pub(super) name: &'a str,
    pub(super) description: &'a str,
    /// The path of its parameters, relative to `path`, and their schema. `None` if it has no parameters.
    pub(super) parameters: Option<(&'static str, Cow<'a, Value>)>,
}

/// Calls `visit` for each tool in `value`: an array of tools, a request that contains one, or a single tool.
pub(super) fn visit_tools(
    value: &Value,
    path: &mut String,
    visit: &mut dyn FnMut(ToolDeclaration<'_>) -> Result<(), SchemaError>,
) -> Result<(), SchemaError> {
    let mut descend = |segment: &str, value: &Value| {
        let length = path.len();
        path.extend(["/", segment]);
        visit_tools(value, path, visit)?;
        path.truncate(length);
        Ok(())
    };
    if let Value::Array(entries) = value {
        return entries
            .iter()
            .enumerate()
            .try_for_each(|(index, entry)| descend(index.format_into(&mut NumBuffer::new()), entry));
    }
    let schema = find_member(value, SCHEMA_KEYS);
    let name = value["name"].as_str().filter(|name| !name.is_empty());
    let container = find_member(value, CONTAINER_KEYS).filter(|(_, inner)| inner.is_array() || inner.is_object());
    if let Some((key, inner)) = container.filter(|_| name.is_none() || schema.is_none()) {
        return descend(key, inner);
    }
    if schema.is_none() && has_type(value, PROVIDER_TYPES) {
        return Ok(());
    }
    let Some(name) = name else {
        let is_built_in = has_type(value, PREDEFINED_TYPES) || has_only_provider_keys(value);
        return if is_built_in { Ok(()) } else { Err(create_schema_error(path, "a tool with a name", value)) };
    };
    let parameters = match (schema, value[DEFINITIONS_KEY].as_object()) {
        (Some((key, schema)), _) => Some(match (key, schema.get("json")) {
            ("inputSchema", Some(inner)) => ("inputSchema/json", Cow::Borrowed(inner)),
            ("input_schema", Some(inner)) => ("input_schema/json", Cow::Borrowed(inner)),
            _ => (key, Cow::Borrowed(schema)),
        }),
        (None, Some(definitions)) => Some((DEFINITIONS_KEY, Cow::Owned(convert_definitions(definitions, path)?))),
        (None, None) if has_type(value, PREDEFINED_TYPES) => {
            Some(("type", Cow::Owned(json!({"type": "object", "additionalProperties": true}))))
        }
        (None, None) => check_no_parameters(value, path).map(|()| None)?,
    };
    visit(ToolDeclaration { path, name, description: value["description"].as_str().unwrap_or_default(), parameters })
}

/// Returns the first of `keys` whose value in `entry` is not null, and that value.
fn find_member<'a>(entry: &'a Value, keys: &[&'static str]) -> Option<(&'static str, &'a Value)> {
    keys.iter().map(|&key| (key, &entry[key])).find(|(_, value)| !value.is_null())
}

/// Returns whether the `type` of `entry` is one of `types`, with or without a suffix that begins with `_`.
fn has_type(entry: &Value, types: &[&str]) -> bool {
    let name = entry["type"].as_str().unwrap_or_default();
    let name = name.strip_prefix("openrouter:").unwrap_or(name);
    types.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(|rest| rest.is_empty() || rest.starts_with('_'))
}

/// Returns whether `entry` is like `{"googleSearch": {}}` or `{"cachePoint": {…}}`. SDKs add null for absent members.
fn has_only_provider_keys(entry: &Value) -> bool {
    let mut members = entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).peekable();
    members.peek().is_some()
        && members.all(|(key, _)| PROVIDER_KEYS.contains(&key.replace('_', "").to_ascii_lowercase().as_str()))
}

/// Fails if `entry`, which has no schema, has an unknown member that may declare its parameters.
fn check_no_parameters(entry: &Value, path: &str) -> Result<(), SchemaError> {
    let has_members = |value: &Value| {
        value.as_object().is_some_and(|members| !members.is_empty())
            || value.as_array().is_some_and(|elements| !elements.is_empty())
    };
    let mut members = entry.as_object().into_iter().flatten();
    match members.find(|(key, value)| has_members(value) && !METADATA_KEYS.contains(&key.as_str())) {
        Some((key, _)) => {
            let expected = "the tool's schema under `parameters`, `input_schema` or `inputSchema`";
            Err(create_schema_error(path, expected, &key.as_str().into()))
        }
        None => Ok(()),
    }
}

/// Converts Cohere's `{key: {"type", "description", "required"}}` to a schema. `path` is that of the tool.
fn convert_definitions(definitions: &Map<String, Value>, path: &str) -> Result<Value, SchemaError> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (key, definition) in definitions {
        let mut schema = definition["type"].as_str().map(convert_python_type).ok_or_else(|| {
            create_schema_error(&format!("{path}/{DEFINITIONS_KEY}"), "a parameter with a `type`", definition)
        })?;
        if let Some(description) = definition["description"].as_str() {
            schema["description"] = description.into();
        }
        properties.insert(key.clone(), schema);
        required.extend((definition["required"] == true).then_some(key));
    }
    Ok(json!({"type": "object", "properties": properties, "required": required}))
}

/// Converts a Python annotation such as `str` or `List[int]`. Only the outermost element type is retained.
fn convert_python_type(annotation: &str) -> Value {
    let get_base_name = |annotation: &str| annotation.split(['[', ']']).next().unwrap_or_default().to_lowercase();
    match (get_base_name(annotation).as_str(), annotation.split_once('[')) {
        ("list", Some((_, element))) => json!({"type": "array", "items": {"type": get_base_name(element)}}),
        (name, _) => json!({"type": name}),
    }
}
