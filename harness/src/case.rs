//! One reply, and the answer it should get.

use std::fmt;
use std::rc::Rc;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::score::Truth;
use crate::target::Target;

#[derive(Debug, Serialize)]
pub struct Case {
    pub id: String,
    pub set: Set,
    pub model: Option<String>,
    /// What is wrong with the reply, where that is known.
    pub kind: Option<String>,
    pub text: String,
    #[serde(flatten)]
    pub options: Options,
    #[serde(skip)]
    pub target: Rc<Target>,
    pub expect: Expect,
}

/// The optional keys of a `batch` request.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_truncated: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop_invalid: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_reasoning: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repairs: Option<Repairs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled_repairs: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal_separator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_policy: Option<String>,
}

impl Options {
    pub fn finished(finished: Option<bool>) -> Self {
        Self { finished, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repairs {
    Syntax,
    Coercion,
    Fuzzy,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Expect {
    /// Any of these values.
    OneOf(Vec<Value>),
    /// An error, or any of these values.
    ErrorOr(Vec<Value>),
    /// An error, or any value that validates.
    Sound,
    /// Calls that the leaderboard accepts.
    Calls(Rc<Truth>),
    /// The same, each written as one object with its name among the arguments.
    FlatCalls(Rc<Truth>),
    NoCall,
}

/// Where a reply comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum)]
pub enum Sort {
    /// A model's reply to a task
    Recorded,
    /// A model's reply to BAML's prompt
    Sap,
    /// Written to show a fault
    Written,
    /// A right answer, spoiled by the generator
    Damaged,
    /// A line of a case file
    Logged,
}

/// What a reply should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    Values,
    Calls,
    Irrelevance,
}

/// Replies that are counted together. Sets are never added up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set {
    /// The name of the folder or file.
    pub source: Rc<str>,
    pub sort: Sort,
    pub shape: Shape,
}

impl fmt::Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.source, format!("{:?} {:?}", self.sort, self.shape).to_lowercase())
    }
}

impl Serialize for Set {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
