//! JSON Schemas for BFCL's functions.

use serde_json::{Map, Value, json};

use crate::target::list;

/// A task's `function`, which is one or a list, as a list of tools.
pub fn tools(function: Value) -> Value {
    let mut tools = if function.is_object() { json!([function]) } else { function };
    for parameters in tools.as_array_mut().into_iter().flatten().filter_map(|tool| tool.get_mut("parameters")) {
        translate(parameters);
    }
    tools
}

/// BFCL names its types as Python does, and may put a list's `enum` on the list itself.
fn translate(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("optional");
    match schema.get("type").and_then(Value::as_str) {
        Some("any") => schema.shift_remove("type"),
        Some("dict") => schema.insert("type".into(), "object".into()),
        Some("float") => schema.insert("type".into(), "number".into()),
        Some("tuple") => schema.insert("type".into(), "array".into()),
        _ => None,
    };
    if schema.get("type").is_some_and(|kind| kind == "array")
        && let Some(members) = schema.shift_remove("enum")
        && let Some(items) = schema.entry("items").or_insert(json!({})).as_object_mut()
    {
        items.insert("enum".into(), members);
    }
    schema.get_mut("items").into_iter().for_each(translate);
    schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(translate);
}

/// What BAML's prompt asks for: each call as one object of its arguments, which may also name the tool.
pub fn flat_calls(tools: &Value, is_parallel: bool) -> Value {
    let flat = |tool: &Value| {
        let mut properties = Map::from_iter([("function_name".to_owned(), json!({"enum": [tool["name"]]}))]);
        let mut schema = tool["parameters"].as_object().cloned().unwrap_or_default();
        properties.extend(tool["parameters"]["properties"].as_object().cloned().unwrap_or_default());
        schema.insert("properties".into(), properties.into());
        schema.insert("additionalProperties".into(), false.into());
        Value::Object(schema)
    };
    let call = match list(tools) {
        [only] => flat(only),
        tools => json!({"anyOf": tools.iter().map(flat).collect::<Value>()}),
    };
    if is_parallel { json!({"type": "array", "items": call}) } else { call }
}
