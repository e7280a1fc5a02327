//! The time to parse recorded replies to a `serde_json::Value`, against `jsonrepair` and then `serde_json`.
//!
//! Each command-line argument is a case file: JSON Lines with `text`, `schema` and optionally `finished`. Without one,
//! it reads the recorded extraction replies of the corpus. Schemas are compiled before the timing, and errors count.

use std::collections::HashMap;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use rlimit::Resource;
use sapwood::Parser;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const CORPUS_NAME: &str = "corpus";
const ROUND_COUNT: usize = 7;
const CALLS_PER_ROUND: usize = 3;
/// Makes the process run the baseline on the cases from this index, and print a line after each.
const SCREEN_VARIABLE: &str = "SAPWOOD_SCREEN_FROM";
const MAX_SCREEN_BYTES: u64 = 256 << 20;
const MAX_SCREEN_SECONDS: u64 = 5;

#[derive(Deserialize)]
struct Case {
    #[serde(alias = "input", alias = "result")]
    text: String,
    schema: Option<Value>,
    finished: Option<bool>,
    #[serde(default)]
    id: Value,
}

fn read_json_lines<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let content = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let lines = content.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{}: {error}", path.display()))).collect()
}

fn read_cases(source: &str) -> Vec<Case> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    if source != CORPUS_NAME {
        // Cargo runs a benchmark in the directory of its package.
        return read_json_lines(&root.join(source));
    }
    let tasks: Vec<Value> = read_json_lines(&root.join("corpus/data/sapwood_extraction.json"));
    let mut cases: Vec<Case> =
        read_json_lines(&root.join("corpus/result/SmolLM2-360M-Instruct/sapwood_extraction_result.json"));
    for case in &mut cases {
        case.schema = tasks.iter().find(|task| task["id"] == case.id).map(|task| task["schema"].clone());
    }
    cases
}

fn parse_with_baseline(text: &str) -> Option<Value> {
    serde_json::from_str(&jsonrepair::repair_json(text, &jsonrepair::Options::default()).ok()?).ok()
}

/// Returns the indices of the cases on which `jsonrepair` does not terminate. It runs in child processes with limits.
fn find_nonterminating_cases(source: &str, case_count: usize) -> Vec<usize> {
    let (mut indices, mut start) = (Vec::new(), 0);
    while start < case_count {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(source).env(SCREEN_VARIABLE, start.to_string()).env("RUST_BACKTRACE", "0");
        start += command.output().unwrap().stdout.len();
        indices.extend((start < case_count).then_some(start));
        start += 1;
    }
    indices
}

fn screen_cases(cases: &[Case]) {
    Resource::DATA.set(MAX_SCREEN_BYTES, MAX_SCREEN_BYTES).ok();
    Resource::CPU.set(MAX_SCREEN_SECONDS, MAX_SCREEN_SECONDS).ok();
    Resource::CORE.set(0, 0).ok();
    for case in cases {
        black_box(parse_with_baseline(&case.text));
        println!();
    }
}

fn measure_microseconds(function: impl Fn()) -> f64 {
    let time_call = |_| {
        let start = Instant::now();
        function();
        start.elapsed().as_secs_f64() * 1e6
    };
    (0..CALLS_PER_ROUND).map(time_call).fold(f64::INFINITY, f64::min)
}

fn compute_median(values: &[f64]) -> f64 {
    let mut sorted_values = values.to_vec();
    sorted_values.sort_by(f64::total_cmp);
    sorted_values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn print_row(source: &str) {
    let mut cases = read_cases(source);
    let excluded_indices = find_nonterminating_cases(source, cases.len());
    for &index in excluded_indices.iter().rev() {
        cases.remove(index);
    }
    let mut parsers = HashMap::new();
    for Case { schema, .. } in &cases {
        let compile = || schema.as_ref().map_or_else(Parser::schemaless, |schema| Parser::from_schema(schema).unwrap());
        parsers.entry(schema).or_insert_with(compile);
    }
    let (mut times, mut baseline_times) = (vec![f64::INFINITY; cases.len()], vec![f64::INFINITY; cases.len()]);
    for (index, Case { text, schema, finished, .. }) in (0..ROUND_COUNT).flat_map(|_| cases.iter().enumerate()) {
        let parser = &parsers[schema];
        let time = measure_microseconds(|| drop(black_box(parser.parse_with(black_box(text), *finished))));
        let baseline_time = measure_microseconds(|| drop(black_box(parse_with_baseline(black_box(text)))));
        times[index] = times[index].min(time);
        baseline_times[index] = baseline_times[index].min(baseline_time);
    }
    let value_count =
        cases.iter().filter(|case| parsers[&case.schema].parse_with(&case.text, case.finished).is_ok()).count();
    let baseline_value_count = cases.iter().filter_map(|case| parse_with_baseline(&case.text)).count();
    let (median, baseline_median) = (compute_median(&times), compute_median(&baseline_times));
    println!(
        "| {source} | {} | {} | {value_count}, {baseline_value_count} | {median:.2}, {baseline_median:.2} | {:.2} | {:.2} |",
        cases.len(),
        excluded_indices.len(),
        baseline_median / median,
        baseline_times.iter().sum::<f64>() / times.iter().sum::<f64>(),
    );
}

fn main() {
    let mut sources: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if sources.is_empty() {
        sources.push(CORPUS_NAME.to_owned());
    }
    if let Ok(start) = env::var(SCREEN_VARIABLE) {
        return screen_cases(&read_cases(&sources[0])[start.parse().unwrap()..]);
    }
    println!("Pairs are sapwood, then the baseline. A case is excluded if the baseline does not terminate on it.\n");
    println!("| Cases | Timed | Excluded | Values returned | Median, µs | Median speedup | Total speedup |");
    println!("|---|---|---|---|---|---|---|");
    for source in &sources {
        print_row(source);
    }
}
