//! Tool calls through the Rust API. The dialects themselves are in `cases/calls`.

mod enums;
mod native;
mod outcomes;
mod parsed;
mod providers;

use sapwood::{Parsed, Parser};
use serde_json::{Value, json};

fn create_parser() -> Parser {
    let weather = json!({
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city"],
    });
    Parser::from_tools(&json!([{"name": "get_weather", "parameters": weather}, {"name": "get_time"}])).unwrap()
}

fn create_weather_call(city: &str) -> Value {
    json!({"name": "get_weather", "arguments": {"city": city}})
}

fn create_time_call() -> Value {
    json!({"name": "get_time", "arguments": {}})
}

/// Formats each repair as `kind path source_text`.
fn format_repairs<T>(parsed: &Parsed<T>, input: &str) -> Vec<String> {
    let format_repair =
        |repair: sapwood::Repair| format!("{} {} {}", repair.kind().name(), repair.path(), &input[repair.span()]);
    parsed.repairs.iter().map(format_repair).collect()
}
