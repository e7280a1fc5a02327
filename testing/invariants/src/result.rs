//! Invariants of every parse result, for any input.

use sapwood::{Parsed, Parser, Problem};
use serde_json::Value;

use crate::{CheckResult, ParseResult, ensure, is_json_equal, matches_schema};

fn get_value_or_partial(result: &ParseResult) -> Option<Value> {
    result.as_ref().map_or_else(sapwood::Error::salvage, |parsed| Some(parsed.value.clone()))
}

/// Checks that the parsed or partial value in `result` validates against `schema`.
pub fn check_soundness(schema: &Value, result: &ParseResult) -> CheckResult {
    let invalid_value = get_value_or_partial(result).filter(|value| !matches_schema(schema, value));
    invalid_value.map_or(Ok(()), |value| Err(format!("{value} does not validate")))
}

/// Checks that each parsed or partial call names one of `tools` (`[{"name", "parameters"}, …]`) and validates against
/// its parameters.
pub fn check_call_soundness(tools: &Value, result: &ParseResult) -> CheckResult {
    let Some(calls) = get_value_or_partial(result) else { return Ok(()) };
    for call in calls.as_array().ok_or_else(|| format!("{calls} is not an array of calls"))? {
        let tool = tools.as_array().into_iter().flatten().find(|tool| tool["name"] == call["name"]);
        ensure!(
            tool.is_some_and(|tool| matches_schema(&tool["parameters"], &call["arguments"])),
            "{call} matches no tool"
        );
    }
    Ok(())
}

/// Checks that each repair, call and problem span is within `text` and on character boundaries.
pub fn check_spans(text: &str, result: &ParseResult) -> CheckResult {
    let all_spans: Vec<_> = match result {
        Ok(parsed) => parsed
            .repairs
            .iter()
            .map(|repair| repair.span())
            .chain(parsed.calls.iter().map(sapwood::Call::span))
            .collect(),
        Err(error) => error.problems().iter().map(Problem::span).collect(),
    };
    let invalid_span = all_spans.into_iter().find(|span| text.get(span.clone()).is_none());
    invalid_span.map_or(Ok(()), |span| Err(format!("span {span:?} is not a valid range of the input")))
}

/// Checks that the cost is the sum of the repair costs, and that a value that differs from `text` reports a repair.
pub fn check_repairs_reported(text: &str, parsed: &Parsed<Value>) -> CheckResult {
    let total_cost: u32 = parsed.repairs.iter().map(|repair| repair.cost()).sum();
    ensure!(total_cost == parsed.cost, "cost {}, but the repairs add up to {total_cost}", parsed.cost);
    let is_unchanged = || {
        serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text))
            .is_ok_and(|source_value| is_json_equal(&source_value, &parsed.value))
    };
    ensure!(!parsed.repairs.is_empty() || is_unchanged(), "changed to {} with no repair reported", parsed.value);
    Ok(())
}

/// Checks that `value`, serialized as strict JSON, parses unchanged at cost 0. It must use only declared keys.
pub fn check_round_trip(parser: &Parser, value: &Value) -> CheckResult {
    let reparsed_output =
        parser.parse(&value.to_string()).map_err(|error| format!("{value} failed to reparse: {error}"))?;
    ensure!(
        is_json_equal(&reparsed_output.value, value) && reparsed_output.cost == 0,
        "{value} reparsed as {} at cost {}",
        reparsed_output.value,
        reparsed_output.cost
    );
    Ok(())
}
