//! Generated inputs and their proptest strategies.

use std::fmt;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use sapwood::{Parser, RepairClass};
use sapwood_corruption::{
    Corruption, Dialect, Sample, Stage, ToolSample, generate_noise, mutate_text, write_calls, write_value,
};
use sapwood_invariants::{CheckResult, ParseResult};
use serde_json::{Value, json};

#[derive(Clone)]
pub enum Target {
    Schema(Value),
    Tools(Value),
}

#[derive(Clone)]
pub struct GeneratedInput {
    pub target: Target,
    pub text: String,
    pub finished: Option<bool>,
    /// The value before corruption.
    pub expected: Value,
    pub applied_corruptions: Vec<Corruption>,
}

impl GeneratedInput {
    pub fn from_sample(Sample { schema, value }: Sample, corruptions: &[Corruption], seed: u64) -> Self {
        let output = write_value(&schema, &value, corruptions, seed);
        let (text, finished, applied_corruptions) = (output.text, output.finished, output.applied);
        Self { target: Target::Schema(schema), text, finished, expected: value, applied_corruptions }
    }

    pub fn from_tool_sample(
        ToolSample { tools, calls }: ToolSample,
        dialect: Dialect,
        corruptions: &[Corruption],
        seed: u64,
    ) -> Option<Self> {
        let output = write_calls(&tools, &calls, dialect, corruptions, seed)?;
        let (text, finished, applied_corruptions) = (output.text, output.finished, output.applied);
        Some(Self { target: Target::Tools(tools), text, finished, expected: calls, applied_corruptions })
    }

    pub fn create_parser(&self) -> Parser {
        let is_fuzzy = self.applied_corruptions.iter().any(|corruption| corruption.stage() == Stage::Fuzzy);
        match &self.target {
            Target::Schema(schema) => Parser::from_schema(schema).unwrap(),
            Target::Tools(tools) if is_fuzzy => Parser::from_tools(tools).unwrap().repairs(RepairClass::Fuzzy),
            Target::Tools(tools) => Parser::from_tools(tools).unwrap(),
        }
    }

    pub fn parse(&self) -> ParseResult {
        self.create_parser().parse_with(&self.text, self.finished)
    }

    /// Runs `property`, and appends this input to its error or panic.
    pub fn check_with_context(&self, property: impl FnOnce() -> CheckResult) -> CheckResult {
        let check_result = catch_unwind(AssertUnwindSafe(property)).unwrap_or_else(|_| Err("panicked".to_owned()));
        check_result.map_err(|message| format!("{message}\n{self:?}"))
    }
}

/// Formats the input as a case file line, without an `id`.
impl fmt::Debug for GeneratedInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, target) = match &self.target {
            Target::Schema(schema) => ("schema", schema),
            Target::Tools(tools) => ("tools", tools),
        };
        let kind = self.applied_corruptions.iter().map(|corruption| corruption.name()).collect::<Vec<_>>().join("+");
        let expect = json!({"value": self.expected});
        write!(
            f,
            "{}",
            json!({"kind": kind, "text": self.text, key: target, "finished": self.finished, "expect": expect})
        )
    }
}

/// Generates `count` corruptions that satisfy `predicate`. Most are not applicable to a given value.
pub fn generate_corruptions(
    count: RangeInclusive<usize>,
    predicate: fn(Corruption) -> bool,
) -> impl Strategy<Value = Vec<Corruption>> {
    subsequence(Corruption::ALL.iter().copied().filter(|&corruption| predicate(corruption)).collect::<Vec<_>>(), count)
}

/// Generates seeds without shrinking, since a smaller seed gives no simpler input.
pub fn generate_seeds() -> impl Strategy<Value = u64> {
    any::<u64>().no_shrink()
}

pub fn generate_samples() -> impl Strategy<Value = Sample> {
    generate_seeds().prop_map(Sample::new)
}

pub fn generate_containers() -> impl Strategy<Value = Sample> {
    generate_samples().prop_filter("a scalar", |sample| sample.value.is_array() || sample.value.is_object())
}

pub fn generate_value_inputs(
    corruptions: impl Strategy<Value = Vec<Corruption>>,
) -> impl Strategy<Value = GeneratedInput> {
    (generate_samples(), corruptions, generate_seeds())
        .prop_map(|(sample, corruptions, seed)| GeneratedInput::from_sample(sample, &corruptions, seed))
}

pub fn generate_call_inputs(
    corruptions: impl Strategy<Value = Vec<Corruption>>,
) -> impl Strategy<Value = GeneratedInput> {
    (generate_seeds(), select(Dialect::ALL), corruptions).prop_filter_map(
        "the dialect cannot express the calls",
        |(seed, dialect, corruptions)| {
            GeneratedInput::from_tool_sample(ToolSample::new(seed), dialect, &corruptions, seed)
        },
    )
}

/// Generates values and calls that are corrupted, mutated or replaced by arbitrary text, with any `finished` flag.
pub fn generate_any_inputs() -> impl Strategy<Value = GeneratedInput> {
    let generate_any_corruptions = || generate_corruptions(0..=8, |_| true);
    let inputs = prop_oneof![
        generate_value_inputs(generate_any_corruptions()),
        generate_call_inputs(generate_any_corruptions())
    ];
    (inputs, 0..8, generate_seeds(), any::<String>(), any::<Option<bool>>()).prop_map(
        |(input, choice, seed, arbitrary_text, finished)| {
            let text = match choice {
                0 | 1 => input.text.clone(),
                2..6 => mutate_text(&input.text, seed),
                6 => generate_noise(seed),
                _ => arbitrary_text,
            };
            GeneratedInput { text, finished, ..input }
        },
    )
}
