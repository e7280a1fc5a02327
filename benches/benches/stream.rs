//! A stream of 4-byte chunks, with the JSON Pointer of each event: against one parse, at ten times the size, and
//! against reading each prefix again.

use std::hint::black_box;

use criterion::{Criterion, SamplingMode, Throughput};
use sapwood::{Event, Parser};
use sapwood_benches::{Order, configure_criterion, create_orders};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const CHUNK_BYTES: usize = 4;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "it is only built")]
struct Article {
    title: String,
    body: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only built")]
enum OrdersOrRefusal {
    Orders(Vec<Order>),
    Refusal(String),
}

fn generate_text(bytes: usize) -> String {
    let paragraph = "The sapwood carries water from the roots to the leaves, and lies just under the bark.\n\"Heartwood\" is older. ";
    paragraph.repeat(bytes / paragraph.len())
}

fn write_orders(bytes: usize) -> String {
    serde_json::to_string_pretty(&create_orders(bytes)).unwrap()
}

fn parse_streamed<T: DeserializeOwned>(parser: &Parser<T>, text: &str, reads_partial: bool) -> T {
    let mut stream = parser.stream();
    for chunk in text.as_bytes().chunks(CHUNK_BYTES) {
        for event in stream.push(chunk) {
            if let Event::Set { path, .. } | Event::Append { path, .. } | Event::Done { path } = &event {
                black_box(&*path.to_pointer());
            }
            black_box(event);
        }
        if reads_partial {
            black_box(stream.partial_json());
        }
    }
    stream.finish().unwrap().value
}

fn compare_modes<T: DeserializeOwned>(
    criterion: &mut Criterion,
    name: &str,
    parser: &Parser<T>,
    write: impl Fn(usize) -> String,
) {
    for (size, bytes) in [("100KB", 100_000), ("1MB", 1_000_000)] {
        let text = write(bytes);
        let mut group = criterion.benchmark_group(format!("{name}/{size}"));
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function("parse", |bencher| bencher.iter(|| parser.parse(black_box(&text)).unwrap().value));
        group.bench_function("stream", |bencher| bencher.iter(|| parse_streamed(parser, black_box(&text), false)));
        group.bench_function("stream+partial", |bencher| {
            bencher.iter(|| parse_streamed(parser, black_box(&text), true));
        });
        if name == "records" && size == "100KB" {
            group.sampling_mode(SamplingMode::Flat).sample_size(10);
            group.bench_function("jiter", |bencher| bencher.iter(|| parse_each_prefix(black_box(&text))));
        }
        group.finish();
    }
}

fn parse_each_prefix(text: &str) {
    for end in (CHUNK_BYTES..text.len()).step_by(CHUNK_BYTES) {
        let _ = black_box(jiter::JsonValue::parse_with_config(
            &text.as_bytes()[..end],
            false,
            jiter::PartialMode::TrailingStrings,
        ));
    }
}

fn main() {
    let mut criterion = configure_criterion();
    let article = |bytes| serde_json::json!({"title": "Wood", "body": generate_text(bytes)});
    compare_modes(&mut criterion, "records", &Parser::<Vec<Order>>::new().unwrap(), write_orders);
    compare_modes(&mut criterion, "union", &Parser::<OrdersOrRefusal>::new().unwrap(), write_orders);
    compare_modes(&mut criterion, "string", &Parser::<Article>::new().unwrap(), |bytes| article(bytes).to_string());
    compare_modes(&mut criterion, "reasoning", &Parser::<Vec<Order>>::new().unwrap(), |bytes| {
        format!("<think>{}</think>{}", generate_text(bytes), write_orders(400))
    });
    let text = serde_json::json!({"type": "string"});
    let tools = Parser::from_tools(
        &serde_json::json!([{"name": "publish", "parameters": {"properties": {"title": text, "body": text}}}]),
    )
    .unwrap();
    compare_modes(&mut criterion, "calls", &tools, |bytes| {
        format!("<tool_call>\n{{\"name\": \"publish\", \"arguments\": {}}}\n</tool_call>\n", article(250))
            .repeat(bytes / 320)
    });
    criterion.final_summary();
}
