//! Speaks the `batch` protocol to a child process, and starts another when it crashes or hangs.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::score::Answer;

/// A request that any contestant can answer, and how long it has to start up and do so.
const GREETING: &str = "{\"id\": \"greeting\", \"text\": \"{}\"}\n";
const START_UP: Duration = Duration::from_secs(60);

/// An answer, and the nanoseconds it took.
type Timed = (Answer, Option<u64>);

#[derive(Debug)]
pub struct Program {
    pub words: Vec<OsString>,
    /// The longest wait for one answer.
    pub timeout: Duration,
    /// It flushes each answer, so the first request without one is to blame for a crash.
    pub is_prompt: bool,
}

impl Program {
    /// One answer for each request.
    pub fn ask(&self, requests: &[String], progress: &ProgressBar) -> Result<Vec<Timed>> {
        if let (_, Some(why)) = self.run(&[GREETING.into()], START_UP, Stdio::inherit(), &ProgressBar::hidden())? {
            bail!("expected an answer to a first request, but it {why}");
        }
        let all: Vec<Arc<str>> = requests.iter().map(|request| request.as_str().into()).collect();
        let (mut answers, mut window) = (Vec::new(), all.len());
        while answers.len() < all.len() {
            let batch = &all[answers.len()..all.len().min(answers.len() + window)];
            let (given, failure) = self.run(batch, self.timeout, Stdio::null(), progress)?;
            answers.extend(given);
            match failure {
                Some(why) if self.is_prompt || batch.len() == 1 => answers.push((Answer::Crash(why), None)),
                // Answers may have died in its buffer, so only a request that fails alone is to blame.
                Some(_) => window = 1,
                None => window = all.len().min(window * 4),
            }
            progress.set_position(answers.len() as u64);
        }
        Ok(answers)
    }

    /// The answers of one process, and why there are no more if some are missing.
    fn run(
        &self,
        requests: &[Arc<str>],
        timeout: Duration,
        stderr: Stdio,
        progress: &ProgressBar,
    ) -> Result<(Vec<Timed>, Option<String>)> {
        let start = Instant::now();
        let mut command = Command::new(&self.words[0]);
        // A backtrace for each error would be charged to the contestant's time.
        command.env("RUST_LIB_BACKTRACE", "0");
        let mut child =
            command.args(&self.words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("the child has no pipes")?;
        // Neither thread is joined: a grandchild may hold a pipe open for ever.
        let (sender, lines) = mpsc::channel();
        let queue = requests.to_vec();
        thread::spawn(move || queue.iter().try_for_each(|request| input.write_all(request.as_bytes())));
        thread::spawn(move || {
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.filter(|line| !line.trim_ascii().is_empty()).try_for_each(|line| sender.send(line))
        });

        let (mut answers, mut failure) = (Vec::new(), None);
        while answers.len() < requests.len() && failure.is_none() {
            match lines.recv_timeout(timeout).map(|line| decode(&line)) {
                Ok(Some(answer)) => answers.push(answer),
                Ok(None) => failure = Some("wrote a line that is no answer".to_owned()),
                Err(RecvTimeoutError::Timeout) => failure = Some(format!("gave no answer in {timeout:?}")),
                Err(RecvTimeoutError::Disconnected) => failure = Some("ended without an answer".to_owned()),
            }
            progress.inc(1);
        }
        // A command that does not time itself is charged an equal share of its whole run.
        let share = start.elapsed().as_nanos() as u64 / answers.len().max(1) as u64;
        for (_, nanos) in answers.iter_mut().filter(|_| failure.is_none()) {
            nanos.get_or_insert(share);
        }
        child.kill()?;
        child.wait()?;
        Ok((answers, failure))
    }
}

fn decode(line: &[u8]) -> Option<Timed> {
    let mut line: Value = serde_json::from_slice(line).ok()?;
    let answer = if line.get("ok")?.as_bool()? {
        Answer::Value(line.get_mut("value")?.take())
    } else {
        let parts = ["kind", "message"].map(|key| line["error"][key].as_str());
        Answer::Error(parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
    };
    Some((answer, line["nanos"].as_u64()))
}
