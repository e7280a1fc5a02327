//! Calls in markup that is not in the table of markers are read by their structure, or rejected.

use std::collections::BTreeMap;

use sapwood::Parser;
use sapwood_corruption::InventedSample;
use sapwood_invariants::is_json_equal;
use serde_json::{Value, json};

use super::{get_case_count, get_seed};

const MIN_CORRECT_PERCENT: usize = 90;
const MAX_REPORTED_CASE_COUNT: usize = 10;

/// The results of a test that tolerates some errors but no wrong value. A missed call, `[]`, is a wrong value.
#[derive(Default)]
struct Outcomes {
    correct_count: usize,
    /// The number of errors for each kind of input.
    error_counts: BTreeMap<String, usize>,
    /// Each input with a wrong value, as a case file line that also has the value.
    wrong_cases: Vec<String>,
    rejected_inputs: Vec<String>,
}

impl Outcomes {
    fn record_result(&mut self, parser: &Parser, sample: &InventedSample) {
        let InventedSample { tools, calls, text, kind } = sample;
        match parser.parse_with(text, None) {
            Ok(parsed) if is_json_equal(&parsed.value, calls) => self.correct_count += 1,
            Ok(parsed) => {
                let expect: Value = json!({"value": calls});
                let case =
                    json!({"kind": kind, "text": text, "tools": tools, "expect": expect, "actual": parsed.value});
                self.wrong_cases.push(case.to_string());
            }
            Err(_) => {
                *self.error_counts.entry(kind.clone()).or_default() += 1;
                self.rejected_inputs.push(format!("{text:?}"));
            }
        }
    }

    #[track_caller]
    fn assert_correct_percent(&self, min_percent: usize) {
        let Self { correct_count, error_counts, wrong_cases, rejected_inputs } = self;
        let total_count = correct_count + error_counts.values().sum::<usize>() + wrong_cases.len();
        println!("{correct_count} of {total_count} are correct");
        assert!(
            total_count > 0 && wrong_cases.is_empty() && correct_count * 100 >= total_count * min_percent,
            "{correct_count} of {total_count} are correct and {} are wrong; errors: {error_counts:?}\n{}",
            wrong_cases.len(),
            wrong_cases
                .iter()
                .chain(rejected_inputs)
                .take(MAX_REPORTED_CASE_COUNT)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n")
        );
    }
}

fn generate_seeds(count: u32) -> impl Iterator<Item = u64> {
    let mut rng = fastrand::Rng::with_seed(get_seed());
    (0..count).map(move |_| rng.u64(..))
}

fn parse_samples(samples: impl Iterator<Item = InventedSample>) -> Outcomes {
    let mut outcomes = Outcomes::default();
    for sample in samples {
        outcomes.record_result(&Parser::from_tools(&sample.tools).unwrap(), &sample);
    }
    outcomes
}

#[test]
fn invented_dialects_are_read_by_structure() {
    parse_samples(generate_seeds(get_case_count()).map(InventedSample::new))
        .assert_correct_percent(MIN_CORRECT_PERCENT);
}

#[test]
fn invented_controls_make_no_call() {
    // A tag such as `<invoke name="note">` calls a tool that was not offered, which is an error.
    let calls_unknown_tool = |sample: &InventedSample| {
        matches!(&*sample.kind, "control/text" | "control/data")
            && ["call", "function", "invoke", "tool"].iter().any(|word| sample.text.to_lowercase().contains(word))
    };
    let (unknown_calls, controls): (Vec<_>, Vec<_>) =
        generate_seeds(get_case_count()).map(InventedSample::new_control).partition(calls_unknown_tool);
    parse_samples(controls.into_iter()).assert_correct_percent(100);
    parse_samples(unknown_calls.into_iter()).assert_correct_percent(0);
}

#[cfg(feature = "ablation")]
mod ablation {
    use sapwood_corruption::{Corruption, Dialect, ToolSample, write_calls};

    use super::*;

    /// The generated dialects whose name does not contain that of their family in the table of markers.
    const FAMILY_MEMBERS: &[(&str, &[Dialect])] = &[
        ("Qwen3-Coder", &[Dialect::SeedOss, Dialect::MiMo, Dialect::Zaya]),
        ("Harmony", &[Dialect::Beam, Dialect::Muse]),
        ("prompted models", &[Dialect::ToolUse, Dialect::Cline, Dialect::ArgTags, Dialect::NameTag]),
    ];

    /// Returns whether `dialect` belongs to `family`, which may be a list such as `Hermes, Qwen`.
    fn is_in_family(dialect: Dialect, family: &str) -> bool {
        let normalize_name = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let mut names = family.split(", ").flat_map(|names| names.split(" and "));
        names.any(|name| normalize_name(dialect.name()).contains(&normalize_name(name)))
            || FAMILY_MEMBERS.iter().any(|(name, members)| *name == family && members.contains(&dialect))
    }

    /// Parses the output for `seed` in `dialect` without the markers of `family`, if `dialect` can express the calls.
    fn record_ablated_result(outcomes: &mut Outcomes, family: &str, dialect: Dialect, seed: u64) {
        let ToolSample { tools, calls } = ToolSample::new(seed);
        // No reasoning: only the table can tell that a marker such as `<ctrl1>` encloses a draft.
        let corruptions = if seed.is_multiple_of(3) { &[Corruption::SurroundingText][..] } else { &[] };
        if let Some(output) = write_calls(&tools, &calls, dialect, corruptions, seed) {
            let parser = Parser::from_tools(&tools).unwrap().without_dialect(family);
            let kind = format!("{} without {family}", dialect.name());
            outcomes.record_result(&parser, &InventedSample { tools, calls, text: output.text, kind });
        }
    }

    #[test]
    fn each_family_is_read_without_its_markers() {
        let pairs: Vec<_> = sapwood::list_dialect_names()
            .into_iter()
            .flat_map(|family| Dialect::ALL.iter().map(move |&dialect| (family, dialect)))
            .filter(|&(family, dialect)| is_in_family(dialect, family))
            .collect();
        let mut outcomes = Outcomes::default();
        for (seed, &(family, dialect)) in generate_seeds(get_case_count()).zip(pairs.iter().cycle()) {
            record_ablated_result(&mut outcomes, family, dialect, seed);
        }
        outcomes.assert_correct_percent(MIN_CORRECT_PERCENT);
    }
}
