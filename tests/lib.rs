//! Tests of the public API, with one module per topic.

mod api;
mod calls;
mod cases;
mod cues;
mod docs;
mod encoding;
mod locations;
mod module_order;
mod options;
mod properties;
mod replay;
mod schemas;
mod stream;
mod types;
mod user_dialects;

use sapwood::{Error, Parsed, Problem};
use serde_json::Value;

/// Returns the sorted, deduplicated paths of the problems in `error`.
fn get_error_paths(error: &Error) -> Vec<&str> {
    let mut paths: Vec<_> = error.problems().iter().map(Problem::path).collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}

/// Formats the observable fields of `result` for comparison.
fn summarize_result(result: &Result<Parsed<Value>, Error>) -> String {
    match result {
        Ok(Parsed { value, cost, truncated, repairs, calls, prose, .. }) => {
            format!("{value}, cost {cost}, truncated {truncated}, {repairs:?}, {calls:?}, {prose:?}")
        }
        Err(error) => format!("{}: {error}, salvage {:?}", error.kind().name(), error.salvage_json()),
    }
}
