//! Times one tool call after a sentence, whole and in chunks, with sapwood, `tool-parser` and `dynamo-parsers`.
//!
//! Every parser returns the arguments as JSON text. Parsers, tools and chunks are built before the timing begins.
//! The baselines receive each tag as one chunk, so they have fewer chunks than sapwood.
//! Arguments on the command line select the dialects.

mod baselines;
#[path = "../../src/timing.rs"]
mod timing;
mod workloads;

use std::hint::black_box;

use sapwood::{Parsed, Parser};
use serde_json::{Value, json};

use self::baselines::{CallText, DynamoBaseline, ToolParserBaseline};
use self::timing::time_interleaved;
use self::workloads::{DIALECTS, Dialect, TOOL_NAME, create_tools};

const REPLY_BYTES: [usize; 2] = [200, 4_000];
const CHUNK_BYTES: usize = 4;

/// Splits `text` into chunks of `CHUNK_BYTES`, each extended to the end of its last character.
fn split_chunks(mut text: &str) -> Vec<&str> {
    let chunks = std::iter::from_fn(|| {
        let chunk;
        (chunk, text) = text.split_at(text.ceil_char_boundary(CHUNK_BYTES));
        (!chunk.is_empty()).then_some(chunk)
    });
    chunks.collect()
}

/// Like [`split_chunks`], with each tag as one chunk. `tool-parser` loses a call if a chunk splits its opening marker.
fn split_chunks_outside_tags(text: &str) -> Vec<&str> {
    let parts = text.split_inclusive('>').map(|part| part.split_at(part.find('<').unwrap_or(part.len())));
    let chunks = parts.flat_map(|(text, tag)| split_chunks(text).into_iter().chain([tag]));
    chunks.filter(|chunk| !chunk.is_empty()).collect()
}

fn parse_chunks(parser: &Parser, chunks: &[&str]) -> Parsed<String> {
    let mut stream = parser.stream_json();
    for chunk in chunks {
        stream.push(chunk).for_each(|event| drop(black_box(event)));
    }
    stream.finish().expect("the reply is valid")
}

/// Panics unless `calls`, which `parser_name` returned, are one call with `expected_arguments`.
fn assert_call(parser_name: &str, calls: &[CallText], expected_arguments: &Value) {
    let parse_call = |(name, arguments): &CallText| (name.clone(), serde_json::from_str::<Value>(arguments).ok());
    let actual: Vec<_> = calls.iter().map(parse_call).collect();
    assert_eq!(actual, [(TOOL_NAME.to_owned(), Some(expected_arguments.clone()))], "{parser_name}: {calls:?}");
}

/// Prints the times of one row in microseconds, and the ratio of the faster baseline's time to sapwood's.
fn print_row(label: &str, mode: &str, [sapwood, tool_parser, dynamo]: [f64; 3]) {
    let speedup = tool_parser.min(dynamo) / sapwood;
    let [sapwood, tool_parser, dynamo] = [sapwood, tool_parser, dynamo].map(|seconds| seconds * 1e6);
    println!("| {label} | {mode} | {sapwood:.2} | {tool_parser:.2} | {dynamo:.2} | {speedup:.1} |");
}

fn compare_parsers(dialect: &Dialect, min_bytes: usize) {
    let tools = create_tools();
    let parser = Parser::from_tools(&tools).expect("the tools are valid");
    let text_parser = parser.clone().text_events(true);
    let mut tool_parser = ToolParserBaseline::new(dialect.tool_parser_name, &tools);
    let dynamo = DynamoBaseline::new(dialect.dynamo_name, &tools);
    let (reply, arguments) = dialect.create_reply(min_bytes);
    let chunks = split_chunks(&reply);
    let baseline_chunks = split_chunks_outside_tags(&reply);
    let messages = DynamoBaseline::create_messages(&baseline_chunks);

    let whole = parser.parse_json(&reply, None).expect("the reply is valid");
    for parsed in [whole, parse_chunks(&parser, &chunks), parse_chunks(&text_parser, &chunks)] {
        let calls = serde_json::from_str::<Value>(&parsed.value).ok();
        assert_eq!(calls, Some(json!([{"name": TOOL_NAME, "arguments": arguments}])), "sapwood");
    }
    assert_call("tool-parser", &tool_parser.parse_reply(&reply), &arguments);
    assert_call("tool-parser in chunks", &tool_parser.collect_calls(&baseline_chunks), &arguments);
    assert_call("dynamo-parsers", &dynamo.parse_reply(&reply), &arguments);
    assert_call("dynamo-parsers in chunks", &dynamo.collect_calls(messages.clone()), &arguments);

    let label = format!("{} | {}", dialect.name, reply.len());
    let times = time_interleaved(&mut [
        &mut || drop(black_box(parser.parse_json(black_box(&reply), None))),
        &mut || drop(black_box(tool_parser.parse_reply(black_box(&reply)))),
        &mut || drop(black_box(dynamo.parse_reply(black_box(&reply)))),
    ]);
    print_row(&label, "whole", [times[0], times[1], times[2]]);

    let times = time_interleaved(&mut [
        &mut || drop(black_box(parse_chunks(&parser, black_box(&chunks)))),
        &mut || drop(black_box(parse_chunks(&text_parser, black_box(&chunks)))),
        &mut || tool_parser.parse_chunks(black_box(&baseline_chunks), |delta| drop(black_box(delta))),
        &mut || dynamo.parse_messages(messages.clone(), |message| drop(black_box(message))),
        &mut || drop(black_box(messages.clone())),
    ]);
    // `dynamo-parsers` consumes its input, so the time to copy and free that is subtracted.
    let dynamo_time = times[3] - times[4];
    print_row(&label, "chunks", [times[0], times[2], dynamo_time]);
    print_row(&label, "chunks, text events", [times[1], times[2], dynamo_time]);
}

fn main() {
    let names: Vec<String> = std::env::args().skip(1).collect();
    println!("| Dialect | Bytes | Input | sapwood, µs | tool-parser, µs | dynamo-parsers, µs | Speedup |");
    println!("|---|---|---|---|---|---|---|");
    for min_bytes in REPLY_BYTES {
        for dialect in &DIALECTS {
            if names.is_empty() || names.iter().any(|name| name == dialect.name) {
                compare_parsers(dialect, min_bytes);
            }
        }
    }
}
