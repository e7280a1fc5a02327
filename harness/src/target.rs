//! What a reply is read against.

use std::cell::OnceCell;

use jsonschema::Validator;
use serde_json::{Value, json};

#[derive(Debug)]
pub struct Target {
    /// For tools, the schema of their list of calls. `None` admits any value.
    pub schema: Option<Value>,
    pub tools: Option<Value>,
    /// Without and with checks of `format`. A schema that is itself invalid has none.
    validators: [OnceCell<Option<Validator>>; 2],
}

impl Target {
    pub fn of_schema(schema: Option<Value>) -> Self {
        Self { schema, tools: None, validators: Default::default() }
    }

    pub fn of_tools(tools: Value) -> Self {
        let call = |tool: &Value| {
            let tool = tool.get("function").unwrap_or(tool);
            let arguments = ["parameters", "input_schema", "inputSchema"].iter().find_map(|key| tool.get(key));
            json!({
                "type": "object",
                "properties": {"name": {"enum": [tool["name"]]}, "arguments": arguments.unwrap_or(&json!({}))},
                "required": ["name", "arguments"],
            })
        };
        let schema = json!({"type": "array", "items": {"anyOf": list(&tools).iter().map(call).collect::<Value>()}});
        Self { tools: Some(tools), ..Self::of_schema(Some(schema)) }
    }

    pub fn admits(&self, value: &Value) -> bool {
        self.validates(value, false)
    }

    pub fn admits_with_formats(&self, value: &Value) -> bool {
        self.validates(value, true)
    }

    fn validates(&self, value: &Value, formats: bool) -> bool {
        let Some(schema) = &self.schema else { return true };
        let build = || jsonschema::options().should_validate_formats(formats).build(schema).ok();
        self.validators[usize::from(formats)].get_or_init(build).as_ref().is_some_and(|check| check.is_valid(value))
    }
}

/// The elements of a list, and none of any other value.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
