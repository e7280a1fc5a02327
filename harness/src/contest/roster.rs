//! Who takes part.

use std::env;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::{Calls, Contestant, Native, Program, python};
use crate::args::Args;

/// Milliseconds that a reply may take. The Rust peers need microseconds, and some of them hang often.
const SHORT_WAIT: u64 = 500;
const LONG_WAIT: u64 = 10_000;

pub fn roster(args: &Args) -> Result<Vec<Contestant>> {
    let program = |words, wait, is_prompt| Program {
        words,
        timeout: Duration::from_millis(args.timeout.unwrap_or(wait)),
        is_prompt,
    };
    let no_calls = if args.calls_as_json { Calls::AsJson } else { Calls::Never };
    let mut all = Vec::new();
    for &native in Native::value_variants() {
        let name = native.to_possible_value().context("a contestant has no name")?.get_name().to_owned();
        let has_schema = matches!(native, Native::Sapwood | Native::FirstReading);
        let wait = if has_schema || native == Native::NoSchema { LONG_WAIT } else { SHORT_WAIT };
        all.push(Contestant {
            program: program(vec![env::current_exe()?.into(), "--worker".into(), name.clone().into()], wait, true),
            name,
            about: native.about().to_owned(),
            calls: if has_schema { Calls::Tools } else { no_calls },
            is_validated: !has_schema,
        });
    }
    for python::Peer { name, about, words } in if args.python { python::peers()? } else { Vec::new() } {
        let program = program(words, LONG_WAIT, true);
        all.push(Contestant { name, about, program, calls: no_calls, is_validated: true });
    }
    for option in &args.with {
        let (name, command, words) =
            split(option).with_context(|| format!("expected NAME=COMMAND, found `{option}`"))?;
        ensure!(all.iter().all(|other| other.name != name), "the name `{name}` is taken");
        let program = program(words, LONG_WAIT, false);
        all.push(Contestant {
            name: name.into(),
            about: command.into(),
            program,
            calls: Calls::Tools,
            is_validated: false,
        });
    }
    let names: Vec<_> = all.iter().map(|contestant| contestant.name.clone()).collect();
    for name in &args.only {
        ensure!(names.contains(name), "expected one of {}, found `{name}`", names.join(", "));
    }
    all.retain(|contestant| args.only.is_empty() || args.only.contains(&contestant.name));
    Ok(all)
}

fn split(option: &str) -> Option<(&str, &str, Vec<OsString>)> {
    let (name, command) = option.split_once('=')?;
    let words: Vec<_> = shlex::split(command)?.into_iter().map(OsString::from).collect();
    (!name.is_empty() && !words.is_empty()).then_some((name, command, words))
}
