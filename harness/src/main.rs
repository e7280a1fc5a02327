//! Compares parsers of language-model output on the same replies.
//!
//! `load` makes cases, `contest` puts them to each contestant in a child process, `score` judges the answers,
//! and `report` shows the counts.

mod args;
mod case;
mod contest;
mod files;
mod load;
mod report;
mod score;
mod target;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::args::{Args, own};
use crate::report::{Report, baseline};

fn main() -> ExitCode {
    run(&Args::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(args: &Args) -> Result<ExitCode> {
    if let Some(native) = args.worker {
        contest::serve(native)?;
        return Ok(ExitCode::SUCCESS);
    }
    let baseline_path = |path: &Option<_>| path.clone().unwrap_or_else(|| own("baseline.jsonl"));
    let before = args.baseline.as_ref().map(|path| files::read_lines(&baseline_path(path))).transpose()?;
    let cases = load::cases(args)?;
    let contestants = contest::roster(args)?;
    let outcomes = contestants.iter().map(|contestant| contestant.compete(&cases)).collect::<Result<Vec<_>>>()?;
    let report = Report::new(&cases, &contestants, &outcomes);

    match io::stdout().write_all(report::terminal(&report, &args.by).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ => {}
    }
    if let Some(path) = &args.json {
        files::write(path, &serde_json::to_string(&report)?)?;
    }
    if let Some(path) = &args.html {
        files::write(path, &report::html(&report)?)?;
    }
    if let Some(path) = &args.chart {
        files::write(path, &report::chart(&report)?)?;
    }
    for path in &args.update {
        let page = report::update(&files::read(path)?, &report);
        files::write(path, &page.with_context(|| format!("cannot update {}", path.display()))?)?;
    }
    if let Some(path) = &args.save_baseline {
        files::write(&baseline_path(path), &baseline::render(&report)?)?;
    }
    let regressions = before.map(|before| baseline::regressions(&before, &report)).transpose()?.unwrap_or_default();
    for regression in &regressions {
        eprintln!("regression: {regression}");
    }
    Ok(ExitCode::from(u8::from(!regressions.is_empty())))
}
