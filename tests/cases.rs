//! Runs the case files under `tests/cases`, and checks the invariants on each result.

use std::collections::HashSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use sapwood::{Error, ErrorKind, Parsed, Parser, RepairClass};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use sapwood_invariants::{check_text_events, matches_schema};

use crate::replay::Replay;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    id: String,
    kind: String,
    text: String,
    schema: Option<Value>,
    tools: Option<Value>,
    #[serde(default)]
    allow_truncated: bool,
    #[serde(default)]
    drop_invalid: bool,
    finished: Option<bool>,
    repairs: Option<String>,
    #[serde(default)]
    disabled_repairs: Vec<String>,
    decimal_separator: Option<String>,
    candidate: Option<String>,
    call_policy: Option<String>,
    expect: Expectation,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expectation {
    #[serde(deserialize_with = "deserialize_present")]
    value: Option<Value>,
    one_of: Vec<Value>,
    or_error: bool,
    error: Option<String>,
    sound: bool,
}

/// Distinguishes an expected `null` from an absent expected value.
fn deserialize_present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// The result of a check. The error describes the violation.
type CheckResult = Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

impl Expectation {
    fn get_values(&self) -> impl Iterator<Item = &Value> {
        self.value.iter().chain(&self.one_of)
    }

    fn accepts_value(&self, value: &Value) -> bool {
        self.sound || self.get_values().any(|expected| is_json_equal(expected, value))
    }

    fn accepts_error(&self, kind: ErrorKind) -> bool {
        let matches_kind = |name: &str| name == "any" || name == kind.name();
        self.sound || self.or_error || self.error.as_deref().is_some_and(matches_kind)
    }

    fn format_alternatives(&self) -> String {
        let mut options: Vec<_> = self.get_values().map(Value::to_string).collect();
        options.extend(self.error.iter().map(|kind| format!("error `{kind}`")));
        options.extend(self.or_error.then(|| "an error".to_owned()));
        options.join(" or ")
    }
}

impl Case {
    fn get_max_repair_class(&self) -> RepairClass {
        let name = self.repairs.as_deref();
        name.map_or(if self.tools.is_some() { RepairClass::Coercion } else { RepairClass::Fuzzy }, |name| {
            name.parse().unwrap()
        })
    }

    fn run_checks(&self) -> CheckResult {
        let parser = match (&self.schema, &self.tools) {
            (Some(schema), _) => Parser::from_schema(schema),
            (_, Some(tools)) => Parser::from_tools(tools),
            _ => Ok(Parser::schemaless()),
        };
        let parser = match parser {
            Ok(parser) => parser
                .allow_truncated(self.allow_truncated)
                .drop_invalid(self.drop_invalid)
                .repairs(self.get_max_repair_class())
                .disabled_repairs(self.disabled_repairs.iter().map(|name| name.parse().unwrap()))
                .candidate(self.candidate.as_ref().map_or_default(|name| name.parse().unwrap()))
                .call_policy(self.call_policy.as_ref().map_or_default(|name| name.parse().unwrap()))
                .decimal_separator(self.decimal_separator.as_ref().map(|separator| separator.parse().unwrap())),
            Err(error) => return self.check_error(&error),
        };
        let result = parser.parse_with(&self.text, self.finished);
        match &result {
            Ok(parsed) => {
                self.check_value(parsed)?;
                self.check_repairs(parsed)?;
                self.check_round_trip(&parser, &parsed.value)?;
            }
            Err(error) => self.check_error(error)?,
        }
        if self.tools.is_some() {
            [1, 3, 16, usize::MAX]
                .into_iter()
                .try_for_each(|chunk_size| check_text_events(&parser, &self.text, self.finished, &[chunk_size]))?;
        }
        [1, 3, usize::MAX].into_iter().try_for_each(|chunk_size| self.check_stream(&parser, chunk_size, &result))
    }

    /// Checks that streaming in chunks of `chunk_size` bytes returns `parsed`, and that the events reconstruct its
    /// value.
    fn check_stream(&self, parser: &Parser, chunk_size: usize, parsed: &Result<Parsed<Value>, Error>) -> CheckResult {
        let (mut stream, mut replay) = (parser.stream(), Replay::default());
        for chunk in self.text.as_bytes().chunks(chunk_size) {
            replay.extend(stream.push(chunk));
        }
        replay.extend(stream.end(self.finished));
        let (actual, expected) = (crate::summarize_result(&stream.finish()), crate::summarize_result(parsed));
        ensure!(
            actual == expected,
            "chunks of {chunk_size}: `finish` returned {actual}, `parse_with` returned {expected}"
        );
        if let Ok(Parsed { value, .. }) = parsed {
            let is_equal = replay.value.as_ref().is_some_and(|replayed_value| is_json_equal(replayed_value, value));
            ensure!(is_equal, "chunks of {chunk_size}: the events built {:?}, `finish` returned {value}", replay.value);
        }
        Ok(())
    }

    fn is_sound(&self, value: &Value) -> bool {
        let schema = self.schema.as_ref();
        schema.is_none_or(|schema| matches_schema(schema, value))
    }

    fn has_only_declared_keys(&self, value: &Value) -> bool {
        self.schema.clone().is_none_or(|mut schema| {
            forbid_undeclared_keys(&mut schema);
            matches_schema(&schema, value)
        })
    }

    fn check_error(&self, error: &Error) -> CheckResult {
        let is_accepted = self.expect.accepts_error(error.kind());
        let (kind, expected) = (error.kind().name(), self.expect.format_alternatives());
        ensure!(is_accepted, "rejected as `{kind}` ({error}), expected {expected}");
        ensure!(!error.feedback().is_empty(), "no feedback");
        for span in error.problems().iter().map(sapwood::Problem::span) {
            let slice = self.text.get(span.clone());
            ensure!(slice.is_some(), "problem span {span:?} is not a valid range of the input");
        }
        if let Some(partial_value) = error.salvage::<Value>() {
            ensure!(self.is_sound(&partial_value), "partial value {partial_value} does not validate");
        }
        Ok(())
    }

    fn check_value(&self, parsed: &Parsed<Value>) -> CheckResult {
        let (value, expected) = (&parsed.value, self.expect.format_alternatives());
        ensure!(self.expect.accepts_value(value), "WRONG value {value}, expected {expected}");
        ensure!(self.is_sound(value), "{value} does not validate");
        ensure!(self.allow_truncated || !parsed.truncated, "truncated input was accepted without `allow_truncated`");
        Ok(())
    }

    fn check_repairs(&self, parsed: &Parsed<Value>) -> CheckResult {
        let (mut total_cost, mut last_start) = (0, 0);
        for repair in &parsed.repairs {
            let (name, span, path) = (repair.kind().name(), repair.span(), repair.path());
            let slice = self.text.get(span.clone());
            ensure!(slice.is_some(), "{name}: span {span:?} is not a valid range of the input");
            ensure!(span.start >= last_start, "{name}: not sorted by offset");
            ensure!(path.is_empty() || path.starts_with('/'), "{name}: path {path:?}");
            ensure!(repair.kind().class() <= self.get_max_repair_class(), "{name}: its repair class is disabled");
            ensure!(self.disabled_repairs.iter().all(|disabled_name| disabled_name != name), "{name}: it is disabled");
            total_cost += repair.cost();
            last_start = span.start;
        }
        ensure!(total_cost == parsed.cost, "cost {}, but the repairs add up to {total_cost}", parsed.cost);
        let source_value = serde_json::from_str(self.text.trim_start_matches('\u{feff}'));
        // `serde_json` rounds long decimals, so numbers are compared as `f64`.
        let is_unchanged = source_value.is_ok_and(|source| is_equal_by(&source, &parsed.value, Number::as_f64));
        ensure!(is_unchanged || !parsed.repairs.is_empty(), "changed with no repair reported");
        Ok(())
    }

    /// Checks that `parse_json` returns `value`, and that its output reparses without repairs.
    fn check_round_trip(&self, parser: &Parser, value: &Value) -> CheckResult {
        let json = parser.parse_json(&self.text, self.finished);
        let json = json.map_err(|error| format!("`parse_json` rejected: {error}"))?.value;
        let is_equal =
            serde_json::from_str(&json).is_ok_and(|deserialized_value| is_json_equal(&deserialized_value, value));
        ensure!(is_equal, "`parse_json` returned {json}, `parse_with` returned {value}");
        if self.has_only_declared_keys(value) {
            // The value is plain JSON, which `CallPolicy::Marked` treats as text.
            let reparsed_output = parser.clone().call_policy(sapwood::CallPolicy::Auto).parse(&json);
            let reparsed_output = reparsed_output.map_err(|error| format!("{json} failed to reparse: {error}"))?;
            let is_idempotent = is_json_equal(&reparsed_output.value, value) && reparsed_output.cost == 0;
            ensure!(is_idempotent, "{json} reparsed as {} at cost {}", reparsed_output.value, reparsed_output.cost);
        }
        Ok(())
    }
}

/// Defaults `additionalProperties` to `false` in each object schema. Under `allOf` this also forbids some declared
/// keys, which only exempts a case from the round-trip check.
fn forbid_undeclared_keys(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(forbid_undeclared_keys),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(forbid_undeclared_keys);
            if keywords.get("type").is_some_and(|name| name == "object") {
                keywords.entry("additionalProperties").or_insert(Value::Bool(false));
            }
        }
        _ => {}
    }
}

/// Returns whether `a` equals `b`. `1` equals `1.0`, and integers are compared exactly.
fn is_json_equal(a: &Value, b: &Value) -> bool {
    is_equal_by(a, b, |number| match number.as_f64() {
        Some(float) if number.is_f64() => float.to_string(),
        _ => number.to_string(),
    })
}

/// Returns whether `a` equals `b`, comparing numbers by `number_key`.
fn is_equal_by<M: PartialEq>(a: &Value, b: &Value, number_key: fn(&Number) -> M) -> bool {
    let is_equal = |a, b| is_equal_by(a, b, number_key);
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => number_key(a) == number_key(b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b)))
        }
        _ => a == b,
    }
}

fn load_cases(directory: &Path, cases: &mut Vec<Case>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            load_cases(&path, cases);
        } else if path.extension().is_some_and(|extension| extension == "jsonl") {
            for (index, line) in fs::read_to_string(&path).unwrap().lines().enumerate() {
                let case = serde_json::from_str(line);
                cases.push(case.unwrap_or_else(|error| panic!("{}:{}: {error}", path.display(), index + 1)));
            }
        }
    }
}

#[test]
fn every_case_matches_its_expectation_and_the_invariants() {
    let mut cases = Vec::new();
    load_cases(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"), &mut cases);
    assert!(!cases.is_empty(), "no cases under tests/cases");
    cases.sort_by(|a, b| (&a.kind, &a.id).cmp(&(&b.kind, &b.id)));

    let mut ids = HashSet::new();
    let mut failures = Vec::new();
    for case in &cases {
        assert!(ids.insert(&case.id), "duplicate case id {}", case.id);
        let check_result = catch_unwind(AssertUnwindSafe(|| case.run_checks()));
        if let Err(message) = check_result.unwrap_or_else(|_| Err("panicked".to_owned())) {
            let text: String = case.text.chars().take(200).collect();
            failures.push(format!("{}: {text:?}\n    {message}", case.id));
        }
    }
    assert!(failures.is_empty(), "{}\n\n{} of {} cases failed", failures.join("\n"), failures.len(), cases.len());
}
