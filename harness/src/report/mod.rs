//! The counts, and the ways to show them. `Report` is also the JSON report and the data of the page.

pub mod baseline;
mod chart;
mod html;
mod markdown;
mod tables;
mod tally;

use std::rc::Rc;

use clap::ValueEnum;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

pub use self::chart::chart;
pub use self::html::html;
pub use self::markdown::update;
pub use self::tables::terminal;
use self::tally::Tally;
use crate::case::{Case, Set};
use crate::contest::{Contestant, Outcome};

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    contestants: &'a [Contestant],
    sets: Vec<Figures<'a>>,
    /// The schemas and tool lists, each once.
    targets: Vec<Option<&'a Value>>,
    cases: Vec<Entry<'a>>,
}

/// A tally for each contestant, or `None` for one with no notion of tool calls.
type Row = Vec<Option<Tally>>;

/// The figures of one set.
#[derive(Debug, Serialize)]
struct Figures<'a> {
    set: &'a Set,
    replies: usize,
    all: Row,
    model: Vec<(&'a str, Row)>,
    kind: Vec<(&'a str, Row)>,
}

#[derive(Debug, Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    case: &'a Case,
    /// An index into `targets`.
    target: usize,
    /// In the order of `contestants`.
    outcomes: Vec<Option<&'a Outcome>>,
}

/// A way to divide a set.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Split {
    Model,
    Kind,
}

impl<'a> Report<'a> {
    /// `outcomes` has a list for each contestant, in the order of `cases`.
    pub fn new(cases: &'a [Case], contestants: &'a [Contestant], outcomes: &'a [Vec<Option<Outcome>>]) -> Self {
        let (mut seen, mut targets) = (IndexSet::new(), Vec::new());
        let entry = |(index, case): (usize, &'a Case)| {
            let (target, is_new) = seen.insert_full(Rc::as_ptr(&case.target));
            targets.extend(is_new.then_some(case.target.tools.as_ref().or(case.target.schema.as_ref())));
            Entry { case, target, outcomes: outcomes.iter().map(|own| own[index].as_ref()).collect() }
        };
        let cases: Vec<_> = cases.iter().enumerate().map(entry).collect();
        let row = |entries: &[&Entry<'a>]| -> Row {
            (0..contestants.len())
                .map(|who| Tally::of(entries.iter().filter_map(|entry| entry.outcomes[who])))
                .collect()
        };
        let figures = |(set, entries): (&'a Set, Vec<&Entry<'a>>)| {
            let split = |key: fn(&'a Case) -> Option<&'a str>| {
                group(entries.iter().copied(), key).into_iter().map(|(name, part)| (name, row(&part))).collect()
            };
            let (model, kind) = (split(|case| case.model.as_deref()), split(|case| case.kind.as_deref()));
            Figures { set, replies: entries.len(), all: row(&entries), model, kind }
        };
        let sets = group(&cases, |case| Some(&case.set)).into_iter().map(figures).collect();
        Self { contestants, sets, targets, cases }
    }
}

impl<'a> Figures<'a> {
    fn parts(&self, split: Split) -> &[(&'a str, Row)] {
        match split {
            Split::Model => &self.model,
            Split::Kind => &self.kind,
        }
    }
}

fn group<'a, 'e, K: Eq + std::hash::Hash>(
    entries: impl IntoIterator<Item = &'e Entry<'a>>,
    key: impl Fn(&'a Case) -> Option<K>,
) -> IndexMap<K, Vec<&'e Entry<'a>>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (key, entry) in entries.into_iter().filter_map(|entry| Some((key(entry.case)?, entry))) {
        groups.entry(key).or_default().push(entry);
    }
    groups
}
