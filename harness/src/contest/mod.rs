//! The contestants, and how each is put to the cases.

mod child;
mod native;
mod python;
mod roster;
mod tryparse;
mod worker;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use self::child::Program;
pub use self::native::Native;
pub use self::roster::roster;
pub use self::worker::serve;
use crate::case::Case;
use crate::score::{self, Answer, Verdict};

#[derive(Debug, Serialize)]
pub struct Contestant {
    pub name: String,
    /// Its version, and how it is called.
    pub about: String,
    #[serde(skip)]
    program: Program,
    calls: Calls,
    /// Its values are validated for it, since it does not promise that they fit.
    is_validated: bool,
}

/// How a contestant is asked for tool calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Calls {
    Tools,
    AsJson,
    Never,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    #[serde(flatten)]
    pub answer: Answer,
    pub nanos: Option<u64>,
}

impl Contestant {
    /// The outcome of each case, or `None` where the contestant has no notion of what it asks.
    pub fn compete(&self, cases: &[Case]) -> Result<Vec<Option<Outcome>>> {
        let takes = |case: &Case| case.target.tools.is_none() || self.calls != Calls::Never;
        let requests: Vec<_> = cases.iter().filter(|case| takes(case)).map(|case| self.request(case)).collect();
        let style = ProgressStyle::with_template("{msg:24} {wide_bar} {human_pos}/{human_len}")?;
        let progress = ProgressBar::new(requests.len() as u64).with_style(style).with_message(self.name.clone());
        let replies = self.program.ask(&requests, &progress.with_finish(ProgressFinish::AndClear));
        let mut replies = replies.with_context(|| format!("cannot run `{}`", self.name))?.into_iter();
        let outcome = |case| {
            let (answer, nanos) = takes(case).then(|| replies.next())??;
            let (verdict, answer) = score::judge(case, answer, self.is_validated);
            Some(Outcome { verdict, answer, nanos })
        };
        Ok(cases.iter().map(outcome).collect())
    }

    fn request(&self, case: &Case) -> String {
        let mut request = json!(case.options);
        request["id"] = case.id.as_str().into();
        request["text"] = case.text.as_str().into();
        match (&case.target.tools, &case.target.schema) {
            (Some(tools), _) if self.calls == Calls::Tools => request["tools"] = tools.clone(),
            (_, Some(schema)) => request["schema"] = schema.clone(),
            _ => {}
        }
        format!("{request}\n")
    }
}
