//! Replies made by spoiling the tasks' right answers.

use std::rc::Rc;

use fastrand::Rng;
use sapwood_corruption::{CorruptedText, Corruption, Dialect, Stage, write_calls, write_value};
use serde_json::Value;

use super::tasks::{Task, Tasks};
use crate::case::{Case, Expect, Options, Set, Shape, Sort};

/// The most replies for one corruption or dialect, so that common corruptions do not outweigh rare ones.
const EACH: usize = 20;

/// The most replies with several corruptions at once, and how many are tried on each.
const MIXED: usize = 200;
const TRIED: usize = 8;

/// A task and its right answer.
struct Original<'a> {
    id: &'a str,
    task: &'a Task,
    value: Value,
}

struct Generator<'a> {
    set: Set,
    originals: Vec<Original<'a>>,
    rng: Rng,
    cases: Vec<Case>,
}

pub fn generate(source: &Rc<str>, tasks: &Tasks, seed: u64) -> Vec<Case> {
    let of_shape = |shape| {
        let set = Set { source: Rc::clone(source), sort: Sort::Damaged, shape };
        let originals =
            tasks.iter().filter(|(_, task)| task.shape == shape).filter_map(|(id, task)| original(id, task));
        Generator { set, originals: originals.collect(), rng: Rng::with_seed(seed), cases: Vec::new() }.run()
    };
    [Shape::Values, Shape::Calls].into_iter().flat_map(of_shape).collect()
}

/// Some of BFCL's possible answers break their own schema. Those are left out.
fn original<'a>(id: &'a str, task: &'a Task) -> Option<Original<'a>> {
    let value = match &task.expect {
        Expect::OneOf(values) => values.first()?.clone(),
        Expect::Calls(truth) => Some(truth.example()).filter(|calls| truth.accepts(calls))?,
        _ => return None,
    };
    task.target.admits(&value).then_some(Original { id, task, value })
}

impl Generator<'_> {
    fn run(mut self) -> Vec<Case> {
        let is_calls = self.set.shape == Shape::Calls;
        // A typo in a call is refused by default, because calls have side effects.
        let unfit = if is_calls { Stage::Fuzzy } else { Stage::Call };
        let corruptions: Vec<_> =
            Corruption::ALL.iter().copied().filter(|corruption| corruption.stage() != unfit).collect();
        if is_calls {
            for &dialect in Dialect::ALL {
                self.fill(&format!("clean {}", dialect.name()), EACH, 0, &[dialect], |_| Vec::new());
            }
        } else {
            self.fill("clean", EACH, 0, Dialect::ALL, |_| Vec::new());
        }
        for &corruption in &corruptions {
            self.fill(corruption.name(), EACH, 1, Dialect::ALL, |_| vec![corruption]);
        }
        let lossless: Vec<_> = corruptions.into_iter().filter(|corruption| corruption.is_lossless()).collect();
        self.fill("mixed", MIXED, 2, Dialect::ALL, |rng| (0..TRIED).map(|_| pick(rng, &lossless)).collect());
        self.cases
    }

    /// Adds up to `count` different replies, in each of which at least `least` corruptions were applied.
    fn fill(
        &mut self,
        kind: &str,
        count: usize,
        least: usize,
        dialects: &[Dialect],
        corruptions: impl Fn(&mut Rng) -> Vec<Corruption>,
    ) {
        let first = self.cases.len();
        for _ in 0..count * 20 {
            if self.originals.is_empty() || self.cases.len() == first + count {
                break;
            }
            let Original { id, task, value } = &self.originals[self.rng.u32(..self.originals.len() as u32) as usize];
            let (corruptions, seed) = (corruptions(&mut self.rng), self.rng.u64(..));
            let output = match (&task.target.tools, &task.target.schema) {
                (Some(tools), _) => write_calls(tools, value, pick(&mut self.rng, dialects), &corruptions, seed),
                (None, schema) => Some(write_value(schema.as_ref().unwrap_or(&Value::Null), value, &corruptions, seed)),
            };
            let Some(CorruptedText { text, applied, finished, .. }) = output else { continue };
            if applied.len() < least || self.cases[first..].iter().any(|case| case.text == text) {
                continue;
            }
            // Only a cut reply has lost its value, so only there is a refusal right.
            let expect = if applied.contains(&Corruption::Truncation) { Expect::ErrorOr } else { Expect::OneOf };
            self.cases.push(Case {
                id: (*id).to_owned(),
                set: self.set.clone(),
                model: None,
                kind: Some(kind.to_owned()),
                text,
                options: Options::finished(finished),
                target: Rc::clone(&task.target),
                expect: expect(vec![value.clone()]),
            });
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    // A `u32`, so that a seed means the same on every platform.
    choices[rng.u32(..choices.len() as u32) as usize]
}
