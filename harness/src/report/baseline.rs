//! Holds sapwood to its earlier counts. Times are too noisy to hold.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Report;

/// sapwood's counts in a set, or in one model or kind of it, so that a gain in one cannot hide a loss in another.
#[derive(Debug, Deserialize, Serialize)]
pub struct Counts {
    of: String,
    replies: u32,
    right: u32,
    wrong: u32,
    crashed: u32,
}

fn counts(report: &Report<'_>) -> Result<Vec<Counts>> {
    let who = report.contestants.iter().position(|contestant| contestant.name == "sapwood");
    let who = who.context("a baseline needs the contestant `sapwood`")?;
    let rows = report.sets.iter().flat_map(|figures| {
        let parts =
            figures.model.iter().chain(&figures.kind).map(|(name, row)| (format!("{}: {name}", figures.set), row));
        [(figures.set.to_string(), &figures.all)].into_iter().chain(parts)
    });
    let counts = rows.filter_map(|(of, row)| {
        let it = row[who].as_ref()?;
        Some(Counts {
            of,
            replies: it.replies,
            right: it.right.count,
            wrong: it.wrong.count,
            crashed: it.crashed.count,
        })
    });
    Ok(counts.collect())
}

/// The baseline, as JSON Lines.
pub fn render(report: &Report<'_>) -> Result<String> {
    counts(report)?.iter().map(|counts| Ok(serde_json::to_string(counts)? + "\n")).collect()
}

/// A line for each count that got worse, or that can no longer be compared.
pub fn regressions(before: &[Counts], report: &Report<'_>) -> Result<Vec<String>> {
    ensure!(!before.is_empty(), "expected counts in the baseline, found none");
    let all = counts(report)?;
    let regression = |was: &Counts| {
        let Some(now) = all.iter().find(|now| now.of == was.of && now.replies == was.replies) else {
            return Some(format!(
                "{}: no longer {} replies; if that is meant, run --save-baseline",
                was.of, was.replies
            ));
        };
        (now.right < was.right || now.wrong > was.wrong || now.crashed > was.crashed).then(|| {
            let show = |it: &Counts| format!("{} right, {} wrong, {} crashed", it.right, it.wrong, it.crashed);
            format!("{}: {}, from {}", was.of, show(now), show(was))
        })
    };
    Ok(before.iter().filter_map(regression).collect())
}
