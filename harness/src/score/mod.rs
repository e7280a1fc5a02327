//! Judges an answer.

mod truth;

use serde::Serialize;
use serde_json::Value;

pub use self::truth::Truth;
use crate::case::{Case, Expect};

/// What a contestant made of a reply.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Value(Value),
    /// A value that the caller's own validation catches.
    Invalid(Value),
    Error(String),
    /// It crashed or hung.
    Crash(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Right,
    /// A success with another value.
    Wrong,
    Refused,
    Crashed,
}

/// Judges an answer. With `validate`, its value first has to pass the schema, as a careful caller would see to.
pub fn judge(case: &Case, answer: Answer, validate: bool) -> (Verdict, Answer) {
    let answer = match answer {
        Answer::Value(value) if validate && !passes(case, &value) => Answer::Invalid(value),
        answer => answer,
    };
    let verdict = match (&answer, &case.expect) {
        (Answer::Crash(_), _) => Verdict::Crashed,
        (Answer::Value(value), _) => of_value(case, value),
        (_, Expect::ErrorOr(_) | Expect::Sound | Expect::NoCall) => Verdict::Right,
        _ => Verdict::Refused,
    };
    (verdict, answer)
}

/// Callers differ on `format`, so a peer gets whichever habit serves it better.
fn passes(case: &Case, value: &Value) -> bool {
    case.target.admits(value) && (of_value(case, value) == Verdict::Right || case.target.admits_with_formats(value))
}

fn of_value(case: &Case, value: &Value) -> Verdict {
    let is_empty = value.as_array().is_some_and(Vec::is_empty);
    let is_right = match &case.expect {
        Expect::OneOf(values) | Expect::ErrorOr(values) => values.iter().any(|right| same(right, value)),
        Expect::Sound => case.target.admits(value),
        Expect::NoCall => is_empty,
        Expect::Calls(_) | Expect::FlatCalls(_) if is_empty => return Verdict::Refused,
        Expect::Calls(truth) => truth.accepts(value),
        Expect::FlatCalls(truth) => truth.accepts_flat(value),
    };
    if is_right { Verdict::Right } else { Verdict::Wrong }
}

/// Equality in JSON's terms: `1` is `1.0`, and keys have no order.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
