//! Property tests of the invariants on generated input. The seed is fixed; `PROPTEST_CASES` sets the case count, and
//! `PROPTEST_RNG_SEED` the seed.

mod any_text;
mod dialects;
mod generator;
mod input;
mod notations;
mod recovery;
mod rejection;
mod stream;

use std::env;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sapwood_invariants::CheckResult;

const DEFAULT_CASE_COUNT: u32 = 4000;

fn get_case_count() -> u32 {
    env::var("PROPTEST_CASES").map_or(DEFAULT_CASE_COUNT, |cases| cases.parse().unwrap())
}

fn get_seed() -> u64 {
    env::var("PROPTEST_RNG_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Checks `property` on generated `inputs`, and panics with the shrunk failure.
#[track_caller]
fn check_property<S: Strategy>(inputs: &S, property: impl Fn(S::Value) -> CheckResult) {
    let config = Config {
        cases: get_case_count(),
        max_local_rejects: u32::MAX,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(get_seed()),
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(inputs, |input| property(input).map_err(TestCaseError::fail)) {
        panic!("{failure}");
    }
}
