//! Each adversarial shape at 1 MB and at 10 MB, whole and streamed: its outcome, time and peak memory.
//!
//! Command-line arguments select shapes by a part of their name, or after `=` by all of it.
//! `--once NAME BYTES CHUNK` makes one run, for a profiler or for this table. A chunk of 0 is the whole input.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use sapwood_benches::adversarial::{Shape, create_shapes};
use sapwood_benches::memory::measure_peak_memory;

#[global_allocator]
static ALLOCATOR: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const SIZES: [usize; 2] = [1_000_000, 10_000_000];
/// The number of runs of each size, unless `TIMEOUT` expires first.
const ROUND_COUNT: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(1);

/// Milliseconds per megabyte, the peak memory divided by the input size, and the outcome.
type Measurement = (f64, f64, String);

#[expect(clippy::cast_precision_loss, reason = "the sizes are small")]
fn measure_in_process(shape: &Shape, bytes: usize, chunk: usize) -> Measurement {
    let text = shape.generate_text(bytes);
    // Time spent waiting for a core would count against long runs, since only a short one can escape it.
    let start = ProcessTime::now();
    let (outcome, peak) = measure_peak_memory(shape, &text, (chunk > 0).then_some(chunk));
    let (time, size) = (start.elapsed().as_secs_f64(), text.len() as f64);
    (time / size * 1e9, peak as f64 / size, outcome.map_or_else(|error| error.kind().name(), |_| "value").into())
}

/// In one process, a small run would reuse the pages of the run before it, while a large one always gets fresh ones.
fn measure_in_subprocess(shape: &Shape, bytes: usize, chunk: usize) -> Measurement {
    let output = Command::new(std::env::current_exe().expect("the benchmark has a path"))
        .args(["--once", shape.name, &bytes.to_string(), &chunk.to_string()])
        .stderr(Stdio::inherit())
        .output()
        .expect("the benchmark starts");
    serde_json::from_slice(&output.stdout).expect("the run prints its measurement")
}

/// Returns the fastest run of each size.
fn measure_fastest_runs(shape: &Shape, chunk: usize) -> [Measurement; 2] {
    let run_round = || SIZES.map(|bytes| measure_in_subprocess(shape, bytes, chunk));
    let started = Instant::now();
    let mut best = run_round();
    for _ in (1..ROUND_COUNT).take_while(|_| started.elapsed() < TIMEOUT) {
        for (best, run) in best.iter_mut().zip(run_round()) {
            best.0 = best.0.min(run.0);
        }
    }
    best
}

fn main() {
    let (mut arguments, shapes) = (std::env::args().skip(1).collect::<Vec<_>>(), create_shapes());
    if let [flag, name, bytes, chunk, ..] = &arguments[..]
        && flag == "--once"
    {
        let shape = shapes.iter().find(|shape| shape.name == name).expect("a shape has that name");
        let [bytes, chunk] = [bytes, chunk].map(|argument| argument.parse().expect("a size is a number"));
        return println!("{}", serde_json::json!(measure_in_process(shape, bytes, chunk)));
    }
    arguments.retain(|argument| !argument.starts_with('-'));
    println!("{:26}{:14}{:>24}{:>24}", "", "", "whole", "streamed");
    println!("{:26}{:14}{}", "shape", "outcome", "   ms/MB  growth  memory".repeat(2));
    for shape in shapes.iter().filter(|shape| {
        arguments.is_empty()
            || arguments.iter().any(|argument| {
                argument.strip_prefix('=').map_or(shape.name.contains(argument), |name| name == shape.name)
            })
    }) {
        let rows = [0, 4].map(|chunk| measure_fastest_runs(shape, chunk));
        print!("{:26}{:14}", shape.name, rows[0][1].2);
        for [small, large] in rows {
            print!("{:8.1}{:7.1}x{:7.1}x", small.0.max(large.0), 10.0 * large.0 / small.0, small.1.max(large.1));
        }
        println!();
    }
}
