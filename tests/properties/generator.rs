//! Checks that the generator covers every corruption and dialect.

use std::collections::BTreeSet;

use sapwood_corruption::{Corruption, Dialect, Sample, ToolSample, write_calls, write_value};
use sapwood_invariants::{ensure, matches_schema};

use super::check_property;
use super::input::generate_samples;

#[test]
fn samples_match_their_schemas() {
    check_property(&generate_samples(), |Sample { schema, value }| {
        ensure!(matches_schema(&schema, &value), "{value} does not match {schema}");
        Ok(())
    });
}

#[test]
fn every_corruption_applies_and_changes_the_text() {
    for &corruption in Corruption::ALL {
        let is_applied = |seed| {
            let (Sample { schema, value }, ToolSample { tools, calls }) = (Sample::new(seed), ToolSample::new(seed));
            let serialize_value = |corruptions: &[Corruption]| Some(write_value(&schema, &value, corruptions, seed));
            let serialize_calls = |corruptions: &[Corruption]| {
                write_calls(&tools, &calls, Dialect::ALL[seed as usize % Dialect::ALL.len()], corruptions, seed)
            };
            [
                (serialize_value(&[corruption]), serialize_value(&[])),
                (serialize_calls(&[corruption]), serialize_calls(&[])),
            ]
            .into_iter()
            .any(|pair| {
                matches!(pair, (Some(corrupted_input), Some(valid_input))
                    if corrupted_input.applied == [corruption] && corrupted_input.text != valid_input.text)
            })
        };
        assert!((0..2000).any(is_applied), "{} never applies", corruption.name());
    }
}

#[test]
fn every_dialect_serializes_most_calls_distinctly() {
    let mut seen_corruptions = BTreeSet::new();
    for &dialect in Dialect::ALL {
        let serialize_sample = |seed| {
            let ToolSample { tools, calls } = ToolSample::new(seed);
            write_calls(&tools, &calls, dialect, &[], seed).map(|output| output.text)
        };
        let texts: Vec<_> = (0..40).filter_map(serialize_sample).collect();
        assert!(texts.len() >= 20 && seen_corruptions.insert(texts), "{}", dialect.name());
    }
}
