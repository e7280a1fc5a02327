//! Corrupted text parses to the original value, never to a different one.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use sapwood_corruption::{Corruption, Sample, Stage};
use sapwood_invariants::{CheckResult, check_round_trip, ensure, is_json_equal};

use super::check_property;
use super::input::{
    GeneratedInput, generate_call_inputs, generate_corruptions, generate_samples, generate_seeds, generate_value_inputs,
};

#[expect(clippy::needless_pass_by_value, reason = "a property takes its strategy's value")]
fn check_recovery(input: GeneratedInput) -> CheckResult {
    input.check_with_context(|| match input.parse() {
        Ok(parsed) if is_json_equal(&parsed.value, &input.expected) => Ok(()),
        Ok(parsed) => Err(format!("WRONG value {}", parsed.value)),
        Err(_) if input.applied_corruptions.iter().any(|corruption| !corruption.is_lossless()) => Ok(()),
        Err(error) => Err(format!("rejected as `{}`: {error}", error.kind().name())),
    })
}

/// Checks recovery on `inputs`. Lossless corruptions can combine to hide the end of a value, as in `"a" b c]`, so one
/// input in 1,000 may be rejected, but none may yield a wrong value.
fn assert_recovery_rate(inputs: &impl Strategy<Value = GeneratedInput>) {
    let (total_count, rejected_count) = (Cell::new(0), Cell::new(0));
    check_property(inputs, |input| {
        total_count.set(total_count.get() + 1);
        check_recovery(input).or_else(|message| {
            if message.starts_with("rejected") {
                println!("{message}");
                rejected_count.set(rejected_count.get() + 1);
                Ok(())
            } else {
                Err(message)
            }
        })
    });
    assert!(
        rejected_count.get() * 1000 <= total_count.get(),
        "{} of {} were rejected",
        rejected_count.get(),
        total_count.get()
    );
}

/// Generates one or two lossy corruptions and up to three lossless ones.
fn generate_lossy_corruptions() -> impl Strategy<Value = Vec<Corruption>> {
    (
        generate_corruptions(1..=2, |corruption| !corruption.is_lossless()),
        generate_corruptions(0..=3, Corruption::is_lossless),
    )
        .prop_map(|(lossy_corruptions, lossless_corruptions)| [lossy_corruptions, lossless_corruptions].concat())
}

#[test]
fn valid_json_round_trips_at_zero_cost() {
    check_property(&generate_samples(), |Sample { schema, value }| {
        let parser = sapwood::Parser::from_schema(&schema).unwrap();
        check_round_trip(&parser, &value)?;
        check_round_trip(&sapwood::Parser::schemaless(), &value)?;
        let pretty_output =
            parser.parse_json(&format!("{value:#}"), None).map_err(|error| format!("{value:#}: {error}"))?;
        let compact_json = value.to_string();
        ensure!(
            pretty_output.value == compact_json && pretty_output.repairs.is_empty(),
            "{compact_json} became {}",
            pretty_output.value
        );
        Ok(())
    });
}

#[test]
fn each_lossless_corruption_is_repaired() {
    let kinds: Vec<_> =
        Corruption::ALL.iter().copied().filter(|kind| kind.is_lossless() && kind.stage() != Stage::Call).collect();
    // Rarely applicable corruptions get as many cases as common ones.
    let inputs = (select(kinds), generate_seeds()).prop_filter_map(
        "the corruption is not applicable",
        |(corruption, base_seed)| {
            let mut inputs = (0..500)
                .map(|step| base_seed ^ step)
                .map(|seed| GeneratedInput::from_sample(Sample::new(seed), &[corruption], seed));
            inputs.find(|input| !input.applied_corruptions.is_empty())
        },
    );
    check_property(&inputs, check_recovery);
}

#[test]
fn combined_lossless_corruptions_are_repaired() {
    assert_recovery_rate(&generate_value_inputs(generate_corruptions(2..=10, Corruption::is_lossless)));
}

#[test]
fn lossy_corruption_never_yields_a_wrong_value() {
    check_property(&generate_value_inputs(generate_lossy_corruptions()), check_recovery);
}

#[test]
fn each_dialect_parses_to_its_calls() {
    check_property(&generate_call_inputs(Just(Vec::new())), check_recovery);
}

#[test]
fn lossless_corruptions_are_repaired_in_each_dialect() {
    assert_recovery_rate(&generate_call_inputs(generate_corruptions(1..=8, Corruption::is_lossless)));
}

#[test]
fn lossy_corruption_never_yields_wrong_calls() {
    check_property(&generate_call_inputs(generate_lossy_corruptions()), check_recovery);
}
