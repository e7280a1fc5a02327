//! Streams through the Rust API. Every case under `cases` is streamed too.

mod alignment;
mod calls;
mod deltas;
mod elements;
mod finish;
mod partial;
mod reasoning;
mod strings;
mod syntax_errors;
mod text_events;
mod updates;

use sapwood::{Event, Parser, Stream};
use serde_json::{Value, json};

use crate::replay::Replay;
use crate::summarize_result;

fn create_parser(schema: &Value) -> Parser {
    Parser::from_schema(schema).unwrap()
}

fn create_array_parser(items: &Value) -> Parser {
    create_parser(&json!({"type": "array", "items": items}))
}

fn create_person_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "age": {"type": "integer"},
            "height": {"type": "number"},
            "active": {"type": "boolean"},
            "mood": {"enum": ["happy", "happy-ish", "sad"]},
            "note": {"type": ["string", "null"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "home": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
        },
        "required": ["name"],
    })
}

fn create_person_parser() -> Parser {
    create_parser(&create_person_schema())
}

fn create_tool_parser() -> Parser {
    let weather = json!({
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city"],
    });
    Parser::from_tools(&json!([{"name": "get_weather", "parameters": weather}, {"name": "get_time"}])).unwrap()
}

fn create_weather_call(city: &str, days: u8) -> Value {
    json!({"name": "get_weather", "arguments": {"city": city, "days": days}})
}

/// Pushes `text` one byte at a time.
fn push_bytewise<T>(stream: &mut Stream<T>, text: &str) {
    for byte in text.bytes() {
        stream.push([byte]);
    }
}

fn get_partial_value<T>(stream: &mut Stream<T>) -> Option<Value> {
    stream.partial_json().map(|json| json.parse().unwrap_or_else(|error| panic!("{json}: {error}")))
}

/// Returns the partial value after pushing `prefix` bytewise, or `null` if there is none.
fn stream_prefix(parser: &Parser, prefix: &str) -> Value {
    let mut stream = parser.stream();
    push_bytewise(&mut stream, prefix);
    get_partial_value(&mut stream).unwrap_or_default()
}

fn format_event(event: Event<'_>) -> String {
    match event {
        Event::Set { path, value } => format!("set {path} {value}"),
        Event::Append { path, text } => format!("append {path} {}", text.into_owned()),
        Event::Done { path } => format!("done {path}"),
        Event::Reset => "reset".into(),
        _ => panic!("expected an event of the partial value, found {event:?}"),
    }
}

/// Streams `text`, and asserts that the partial value always equals the replayed events and the result equals that of
/// `parse`.
#[track_caller]
fn stream_and_verify(parser: &Parser, text: &str, chunk_size: usize) -> Replay {
    let (mut stream, mut replay) = (parser.stream(), Replay::default());
    for chunk in text.as_bytes().chunks(chunk_size) {
        replay.extend(stream.push(chunk));
        assert_eq!(get_partial_value(&mut stream), replay.value, "{:?} in chunks of {chunk_size}", stream.text());
    }
    replay.extend(stream.end(None));
    assert_eq!(get_partial_value(&mut stream), replay.value, "{text:?} in chunks of {chunk_size}");
    let result = stream.finish();
    assert_eq!(summarize_result(&result), summarize_result(&parser.parse(text)), "{text:?} in chunks of {chunk_size}");
    if let Ok(parsed) = result {
        assert_eq!(replay.value, Some(parsed.value), "{text:?} in chunks of {chunk_size}");
    }
    replay
}

/// Asserts that each of `texts` parses, and streams without a reset.
#[track_caller]
fn assert_no_resets(parser: &Parser, texts: impl IntoIterator<Item: AsRef<str>>) {
    let find_failure = |text: &str| match parser.parse(text) {
        Ok(_) => [1, 2, 3, 7, 1000]
            .into_iter()
            .find(|&chunk_size| stream_and_verify(parser, text, chunk_size).reset_count > 0)
            .map(|chunk_size| format!("{text:?} resets in chunks of {chunk_size}")),
        Err(error) => Some(format!("{text:?} failed to parse: {error}")),
    };
    assert_no_failures(texts.into_iter().filter_map(|text| find_failure(text.as_ref())));
}

#[track_caller]
fn assert_no_failures(failures: impl IntoIterator<Item = String>) {
    let failures: Vec<_> = failures.into_iter().collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
