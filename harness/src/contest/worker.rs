//! The child process in which a Rust contestant runs.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Native;
use crate::case::Options;

/// The best of this many runs is a reply's time, unless one takes longer than `SLOW` nanoseconds.
const RUNS: usize = 3;
const SLOW: u64 = 10_000_000;

#[derive(Deserialize)]
pub struct Request {
    pub text: String,
    pub schema: Option<Value>,
    pub tools: Option<Value>,
    #[serde(flatten)]
    pub options: Options,
}

/// Answers each line of standard input.
pub fn serve(native: Native) -> Result<()> {
    // An endless loop that allocates must not take the machine with it. A lower limit already in force stays.
    #[cfg(target_os = "linux")]
    rlimit::Resource::DATA.set(2 << 30, 2 << 30).ok();
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let (outcome, nanos) = match native.prepare(&request) {
            Ok(parse) => time(|| parse(&request.text)),
            Err(error) => (Err(error), 0),
        };
        let answer = match outcome {
            Ok(value) => json!({"ok": true, "value": value, "nanos": nanos}),
            Err(error) => json!({"ok": false, "error": {"message": describe(&error)}, "nanos": nanos}),
        };
        io::stdout().write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}

fn describe(error: &anyhow::Error) -> String {
    match error.downcast_ref::<sapwood::Error>() {
        Some(error) => format!("{}: {error}", error.kind().name()),
        None => error.to_string(),
    }
}

fn time<T>(work: impl Fn() -> T) -> (T, u64) {
    let once = || {
        let start = Instant::now();
        (std::hint::black_box(work()), start.elapsed().as_nanos() as u64)
    };
    let (outcome, first) = once();
    let runs = if first > SLOW { 1 } else { RUNS };
    (outcome, (1..runs).map(|_| once().1).fold(first, u64::min))
}
