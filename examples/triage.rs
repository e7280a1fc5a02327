//! Sorts a log of failed replies: which can be mended, and for the others, which field is to blame.
//!
//! Run it with `cargo run --example triage [SCHEMA LOG]`. A line of the log has a `reply`, and may have a `finish_reason`.

use std::collections::BTreeMap;
use std::{env, fs};

use sapwood::Parser;
use serde::Deserialize;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SCHEMA: &str = include_str!("order.schema.json");
const LOG: &str = r#"
{"reply": "{customer: 'Ada', items: [{name: 'oak', qty: 2},]}", "finish_reason": "stop"}
{"reply": "{\"customer\": \"Bo\", \"items\": [{\"name\": \"ash\", \"qty\": 0.5}]}"}
{"reply": "{\"customer\": \"Cy\", \"items\": [{\"name\": \"elm\", \"qty\": 1}, {\"name\": \"yew\", \"qty\": \"some\"}]}"}
{"reply": "{\"customer\": \"Di\", \"items\": [{\"name\": \"fir\", \"qty\": 1}, {\"na", "finish_reason": "length"}
{"reply": "I cannot help with that.", "finish_reason": "stop"}
"#;

#[derive(Deserialize)]
struct Entry {
    reply: String,
    finish_reason: Option<String>,
}

/// How many replies have each verdict.
fn triage(schema: &str, log: &str) -> Result<BTreeMap<String, usize>> {
    let parser = Parser::from_schema(&serde_json::from_str(schema.trim_start_matches('\u{feff}'))?)?;
    let mut counts = BTreeMap::new();
    for entry in serde_json::Deserializer::from_str(log.trim_start_matches('\u{feff}')).into_iter() {
        let Entry { reply, finish_reason } = entry?;
        let verdict = match parser.parse_with(&reply, finish_reason.map(|reason| reason != "length")) {
            Ok(parsed) if parsed.repairs.is_empty() => "valid as it stands".into(),
            Ok(_) => "mended".into(),
            Err(error) if error.salvage_json().is_some() => "truncated, with a salvage".into(),
            Err(error) => format!("{} {}", error.kind().name(), field(error.problems()[0].path())),
        };
        *counts.entry(verdict.trim_end().into()).or_default() += 1;
    }
    Ok(counts)
}

/// The path without its indices, so that the elements of a list count together.
fn field(path: &str) -> String {
    path.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step }).collect::<Vec<_>>().join("/")
}

fn main() -> Result<()> {
    let counts = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => triage(SCHEMA, LOG)?,
        [schema, log] => triage(&fs::read_to_string(schema)?, &fs::read_to_string(log)?)?,
        _ => return Err("usage: triage [SCHEMA LOG]".into()),
    };
    for (verdict, count) in counts {
        println!("{count:>6}  {}", verdict.escape_debug());
    }
    Ok(())
}

#[test]
fn replies_are_counted_by_cause() {
    let wanted = [("mended", 1), ("mismatch /items/*/qty", 2), ("not_found", 1), ("truncated, with a salvage", 1)];
    assert_eq!(triage(SCHEMA, LOG).unwrap(), wanted.map(|(verdict, count)| (verdict.to_owned(), count)).into());
}
