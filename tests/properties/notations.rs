//! A value in a notation other than JSON parses to the original value, never to a different one.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use sapwood_corruption::{Corruption, Notation, NotationSample, mutate_text};
use sapwood_invariants::{
    CheckResult, check_repairs_reported, check_soundness, check_spans, check_stream_matches_parse, is_json_equal,
};

use super::check_property;
use super::input::{GeneratedInput, Target, generate_seeds};

fn create_input(notation: Notation, corruptions: &[Corruption], seed: u64) -> GeneratedInput {
    let NotationSample { sample, output } = NotationSample::new(notation, corruptions, seed);
    GeneratedInput {
        target: Target::Schema(sample.schema),
        text: output.text,
        finished: None,
        expected: sample.value,
        applied_corruptions: output.applied,
    }
}

fn generate_inputs() -> impl Strategy<Value = GeneratedInput> {
    let corruptions = subsequence(NotationSample::CORRUPTIONS, 0..=NotationSample::CORRUPTIONS.len());
    (select(Notation::ALL), corruptions, generate_seeds())
        .prop_map(|(notation, corruptions, seed)| create_input(notation, &corruptions, seed))
}

/// Generates inputs in any notation, half of them mutated, with any `finished` flag.
fn generate_mutated_inputs() -> impl Strategy<Value = GeneratedInput> {
    (generate_inputs(), any::<(bool, Option<bool>)>(), generate_seeds()).prop_map(
        |(input, (is_mutated, finished), seed)| {
            let text = if is_mutated { mutate_text(&input.text, seed) } else { input.text.clone() };
            GeneratedInput { text, finished, ..input }
        },
    )
}

fn check_expected_value_or_error(input: &GeneratedInput) -> CheckResult {
    input.check_with_context(|| match input.parse() {
        Ok(parsed) if !is_json_equal(&parsed.value, &input.expected) => Err(format!("WRONG value {}", parsed.value)),
        _ => Ok(()),
    })
}

/// The rest are rejected as ambiguous: a last paragraph, for one, may be a part of the field or a closing remark.
#[test]
fn at_least_98_percent_of_each_notation_is_recovered() {
    const SAMPLE_COUNT: u64 = 200;
    for &notation in Notation::ALL {
        let is_recovered = |&seed: &u64| {
            let input = create_input(notation, NotationSample::CORRUPTIONS, seed);
            input.parse().is_ok_and(|parsed| is_json_equal(&parsed.value, &input.expected))
        };
        let missed_seeds: Vec<_> = (0..SAMPLE_COUNT).filter(|seed| !is_recovered(seed)).collect();
        assert!(missed_seeds.len() as u64 <= SAMPLE_COUNT / 50, "{}: missed seeds {missed_seeds:?}", notation.name());
    }
}

#[test]
fn no_notation_yields_a_wrong_value() {
    check_property(&generate_inputs(), |input| check_expected_value_or_error(&input));
}

#[test]
fn unfinished_prefix_is_an_error_unless_complete() {
    let prefixes = (generate_inputs(), any::<Index>()).prop_map(|(mut input, index)| {
        input.text.truncate(input.text.floor_char_boundary(index.index(input.text.len())));
        GeneratedInput { finished: Some(false), ..input }
    });
    check_property(&prefixes, |input| check_expected_value_or_error(&input));
}

#[test]
fn result_validates_and_reports_its_repairs() {
    check_property(&generate_mutated_inputs(), |input| {
        input.check_with_context(|| {
            let result = input.parse();
            if let Target::Schema(schema) = &input.target {
                check_soundness(schema, &result)?;
            }
            check_spans(&input.text, &result)?;
            result.map_or(Ok(()), |parsed| check_repairs_reported(&input.text, &parsed))
        })
    });
}

#[test]
fn streamed_result_equals_whole_result() {
    check_property(&(generate_mutated_inputs(), vec(1..40_usize, 0..4)), |(input, chunk_sizes)| {
        input.check_with_context(|| {
            check_stream_matches_parse(&input.create_parser(), &input.text, input.finished, &chunk_sizes).map(drop)
        })
    });
}
