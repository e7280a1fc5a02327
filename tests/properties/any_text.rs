//! Invariants that hold for any input.

use proptest::prelude::*;
use sapwood::Parser;
use sapwood_invariants::{
    CheckResult, check_call_soundness, check_repairs_reported, check_round_trip, check_soundness, check_spans, ensure,
    is_json_equal,
};
use serde_json::Value;

use super::check_property;
use super::input::{GeneratedInput, Target, generate_any_inputs};

fn check_invariants(input: &GeneratedInput, parser: &Parser) -> CheckResult {
    let result = parser.parse_with(&input.text, input.finished);
    check_spans(&input.text, &result)?;
    match &input.target {
        Target::Schema(schema) => check_soundness(schema, &result)?,
        Target::Tools(tools) => check_call_soundness(tools, &result)?,
    }
    match (&result, &input.target) {
        // Text without a call yields an empty array but is not its serialization.
        (Ok(parsed), Target::Tools(_)) if parsed.calls.is_empty() => Ok(()),
        (Ok(parsed), _) => check_repairs_reported(&input.text, parsed),
        (Err(_), _) => Ok(()),
    }
}

#[test]
fn every_result_is_sound_and_reports_its_repairs() {
    check_property(&(generate_any_inputs(), any::<(bool, bool)>()), |(input, (allow_truncated, drop_invalid))| {
        input.check_with_context(|| {
            check_invariants(&input, &input.create_parser().allow_truncated(allow_truncated).drop_invalid(drop_invalid))
        })
    });
}

/// Returns whether `value` has a key that does not occur in `known_json`.
fn has_unknown_key(value: &Value, known_json: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_unknown_key(item, known_json)),
        Value::Object(map) => map
            .iter()
            .any(|(key, value)| !known_json.contains(&format!("\"{key}\":")) || has_unknown_key(value, known_json)),
        _ => false,
    }
}

fn check_idempotence(input: &GeneratedInput) -> CheckResult {
    let parser = input.create_parser();
    let Ok(parsed) = parser.parse_with(&input.text, input.finished) else { return Ok(()) };
    match &input.target {
        Target::Schema(schema) if has_unknown_key(&parsed.value, &format!("{schema}{}", input.expected)) => Ok(()),
        Target::Schema(_) => check_round_trip(&parser, &parsed.value),
        Target::Tools(_) => {
            let reparsed_output = parser
                .parse(&parsed.value.to_string())
                .map_err(|error| format!("{} failed to reparse: {error}", parsed.value))?;
            let is_zero_cost = reparsed_output.cost == 0 || reparsed_output.calls.is_empty();
            ensure!(
                is_json_equal(&reparsed_output.value, &parsed.value) && is_zero_cost,
                "{} reparsed as {} at cost {}",
                parsed.value,
                reparsed_output.value,
                reparsed_output.cost
            );
            Ok(())
        }
    }
}

#[test]
fn result_reparses_at_zero_cost() {
    check_property(&generate_any_inputs(), |input| input.check_with_context(|| check_idempotence(&input)));
}
