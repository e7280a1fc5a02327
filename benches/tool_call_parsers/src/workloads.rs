//! The tools, and one call after a sentence in each dialect.

use serde_json::{Value, json};

pub const TOOL_NAME: &str = "send_note";
const SENTENCE: &str = "I'll send the note to Ann now.\n";

/// A format of tool calls, with the name of its parser in each baseline crate.
pub struct Dialect {
    pub name: &'static str,
    pub tool_parser_name: &'static str,
    pub dynamo_name: &'static str,
    /// Returns the markup of a call that has these arguments.
    format_call: fn(&Value) -> String,
}

/// Harmony is absent: `tool-parser` has no parser for it, and that of `dynamo-parsers` downloads a tokenizer.
pub const DIALECTS: [Dialect; 7] = [
    Dialect { name: "hermes", tool_parser_name: "qwen", dynamo_name: "hermes", format_call: format_hermes },
    Dialect { name: "mistral", tool_parser_name: "mistral", dynamo_name: "mistral", format_call: format_mistral },
    Dialect { name: "kimi_k2", tool_parser_name: "kimik2", dynamo_name: "kimi_k2", format_call: format_kimi },
    Dialect {
        name: "deepseek",
        tool_parser_name: "deepseek31",
        dynamo_name: "deepseek_v3_1",
        format_call: format_deepseek,
    },
    Dialect { name: "qwen3_coder", tool_parser_name: "qwen_xml", dynamo_name: "qwen3_coder", format_call: format_qwen },
    Dialect { name: "glm", tool_parser_name: "glm47_moe", dynamo_name: "glm47", format_call: format_glm },
    Dialect { name: "pythonic", tool_parser_name: "pythonic", dynamo_name: "pythonic", format_call: format_python },
];

impl Dialect {
    /// Returns a reply of at least `min_bytes` bytes, and the arguments of its call.
    pub fn create_reply(&self, min_bytes: usize) -> (String, Value) {
        const TEXT: &str =
            "Meet at the ferry terminal at noon, by gate 3. The boat leaves on time.\nBring the tickets. ";
        let mut words = TEXT.split_inclusive(' ').cycle();
        let mut body = String::new();
        loop {
            body.extend(words.next());
            let arguments = json!({"to": "Ann", "body": body.trim_end(), "priority": 2});
            let reply = format!("{SENTENCE}{}", (self.format_call)(&arguments));
            if reply.len() >= min_bytes {
                return (reply, arguments);
            }
        }
    }
}

/// Returns the tool list in OpenAI's format.
pub fn create_tools() -> Value {
    let create_tool = |name: &str, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        json!({"type": "function", "function": {"name": name, "parameters": parameters}})
    };
    let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    json!([
        create_tool("get_weather", json!({"city": string, "days": integer}), &["city"]),
        create_tool("search_notes", json!({"query": string, "limit": integer}), &["query"]),
        create_tool(TOOL_NAME, json!({"to": string, "body": string, "priority": integer}), &["to", "body"]),
        create_tool("delete_note", json!({"id": integer}), &["id"]),
    ])
}

/// Formats each member of `arguments` with `format_member`, and joins them with `separator`.
fn join_members(arguments: &Value, separator: &str, format_member: fn(&str, &Value) -> String) -> String {
    let members = arguments.as_object().into_iter().flatten().map(|(key, value)| format_member(key, value));
    members.collect::<Vec<_>>().join(separator)
}

/// Returns `arguments` as JSON on one line, with a space after each separator.
pub fn format_json(arguments: &Value) -> String {
    format!("{{{}}}", join_members(arguments, ", ", |key, value| format!("\"{key}\": {value}")))
}

/// Returns the text of a string, or any other `value` as JSON.
fn format_raw(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn format_hermes(arguments: &Value) -> String {
    format!("<tool_call>\n{{\"name\": \"{TOOL_NAME}\", \"arguments\": {}}}\n</tool_call>", format_json(arguments))
}

fn format_mistral(arguments: &Value) -> String {
    format!("[TOOL_CALLS] [{{\"name\": \"{TOOL_NAME}\", \"arguments\": {}}}]", format_json(arguments))
}

fn format_kimi(arguments: &Value) -> String {
    let call = format!("functions.{TOOL_NAME}:0<|tool_call_argument_begin|>{}", format_json(arguments));
    format!("<|tool_calls_section_begin|><|tool_call_begin|>{call}<|tool_call_end|><|tool_calls_section_end|>")
}

fn format_deepseek(arguments: &Value) -> String {
    let call = format!("{TOOL_NAME}<｜tool▁sep｜>{}", format_json(arguments));
    format!("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>")
}

fn format_qwen(arguments: &Value) -> String {
    let parameters =
        join_members(arguments, "\n", |key, value| format!("<parameter={key}>\n{}\n</parameter>", format_raw(value)));
    format!("<tool_call>\n<function={TOOL_NAME}>\n{parameters}\n</function>\n</tool_call>")
}

fn format_glm(arguments: &Value) -> String {
    let members = join_members(arguments, "", |key, value| {
        format!("<arg_key>{key}</arg_key><arg_value>{}</arg_value>", format_raw(value))
    });
    format!("<tool_call>{TOOL_NAME}{members}</tool_call>")
}

fn format_python(arguments: &Value) -> String {
    format!("[{TOOL_NAME}({})]", join_members(arguments, ", ", |key, value| format!("{key}={value}")))
}
