//! The same arguments as a plain value, and as a call in three dialects with 100 tools declared.

use std::fmt::Write;
use std::hint::black_box;

use criterion::{Criterion, Throughput};
use sapwood::Parser;
use sapwood_benches::{Order, create_order, create_orders};
use schemars::{JsonSchema, schema_for};
use serde::Serialize;
use serde_json::{Value, json};

const TOOL: &str = "place_order";

/// The larger arguments.
#[derive(Serialize, JsonSchema)]
struct Batch<'a> {
    warehouse: &'a str,
    orders: &'a [Order],
}

/// Returns the called tool and 99 others, each with different parameters.
fn create_tools(parameters: &Value) -> Value {
    const VERBS: [&str; 9] = ["get", "list", "create", "update", "delete", "search", "export", "place", "cancel"];
    const NOUNS: [&str; 11] =
        ["user", "invoice", "ticket", "file", "event", "message", "product", "refund", "report", "offer", "shipment"];
    let other = |verb: &str, noun: &str| {
        let id = format!("{noun}_id");
        let properties = json!({&id: {"type": "string"}, format!("{verb}_limit"): {"type": "integer"}});
        let parameters = json!({"type": "object", "properties": properties, "required": [id]});
        json!({"name": format!("{verb}_{noun}"), "parameters": parameters})
    };
    let mut tools: Vec<_> = VERBS.iter().flat_map(|verb| NOUNS.map(|noun| other(verb, noun))).collect();
    tools.insert(tools.len() / 2, json!({"name": TOOL, "parameters": parameters}));
    tools.into()
}

fn iterate_members(arguments: &Value) -> impl Iterator<Item = (&String, &Value)> {
    arguments.as_object().expect("arguments are an object").iter()
}

/// Returns `value` on one line, with a space after each separator. In Python, strings have single quotes; none here holds a quote.
fn write_literal(value: &Value, is_python: bool) -> String {
    let list = |parts: Vec<String>| parts.join(", ");
    let member = |(key, value): (&String, &Value)| {
        format!("{}: {}", write_literal(&key.as_str().into(), is_python), write_literal(value, is_python))
    };
    match value {
        Value::Array(items) => format!("[{}]", list(items.iter().map(|item| write_literal(item, is_python)).collect())),
        Value::Object(members) => format!("{{{}}}", list(members.iter().map(member).collect())),
        Value::Null if is_python => "None".into(),
        Value::Bool(true) if is_python => "True".into(),
        Value::Bool(false) if is_python => "False".into(),
        Value::String(_) if is_python => value.to_string().replace('"', "'"),
        _ => value.to_string(),
    }
}

fn write_hermes(arguments: &Value) -> String {
    format!("<tool_call>\n{{\"name\": \"{TOOL}\", \"arguments\": {}}}\n</tool_call>", write_literal(arguments, false))
}

fn write_python(arguments: &Value) -> String {
    let keywords: Vec<_> =
        iterate_members(arguments).map(|(key, value)| format!("{key}={}", write_literal(value, true))).collect();
    format!("[{TOOL}({})]", keywords.join(", "))
}

fn write_qwen3_coder(arguments: &Value) -> String {
    let mut text = format!("<tool_call>\n<function={TOOL}>\n");
    for (key, value) in iterate_members(arguments) {
        let is_scalar = !value.is_array() && !value.is_object();
        let value = value.as_str().map_or_else(|| write_literal(value, is_scalar), str::to_owned);
        writeln!(text, "<parameter={key}>\n{value}\n</parameter>").unwrap();
    }
    text + "</function>\n</tool_call>"
}

fn compare_dialects(criterion: &mut Criterion, name: &str, bytes: usize, schema: &Value, arguments: &Value) {
    let plain = write_literal(arguments, false);
    let dialects = [
        ("hermes", write_hermes(arguments)),
        ("python", write_python(arguments)),
        ("qwen3_coder", write_qwen3_coder(arguments)),
    ];
    let values = Parser::from_schema(schema).unwrap();
    let calls = Parser::from_tools(&create_tools(schema)).unwrap();

    assert!(plain.len().abs_diff(bytes) <= bytes / 10, "{name} is {} bytes", plain.len());
    assert_eq!(values.parse(&plain).unwrap().value, *arguments, "{name}");
    for (dialect, text) in &dialects {
        assert_eq!(
            calls.parse(text).unwrap().value,
            json!([{"name": TOOL, "arguments": arguments}]),
            "{name} {dialect}"
        );
    }

    let mut group = criterion.benchmark_group(format!("calls/{name}"));
    // Every row counts the plain value's bytes, so throughputs compare as the times do.
    group.throughput(Throughput::Bytes(plain.len() as u64));
    group.bench_function("value", |bencher| bencher.iter(|| values.parse(black_box(&plain))));
    for (dialect, text) in &dialects {
        group.bench_function(*dialect, |bencher| bencher.iter(|| calls.parse(black_box(text))));
    }
    group.finish();
}

fn main() {
    let mut criterion = sapwood_benches::configure_criterion();

    let mut order = json!(create_order(0));
    order["note"] = "Ring twice, then leave the parcel at the side door, under the bench.".into();
    compare_dialects(&mut criterion, "300B", 300, schema_for!(Order).as_value(), &order);

    let batch = json!(Batch { warehouse: "Bergen", orders: &create_orders(20 * 385) });
    compare_dialects(&mut criterion, "5KB", 5_000, schema_for!(Batch).as_value(), &batch);
    criterion.final_summary();
}
