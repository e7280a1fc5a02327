//! Rewrites the tables of a Markdown page.
//!
//! A table stands between `<!-- harness: ORDER -->` and `<!-- end -->`. The orders are `contestants`,
//! `detail SET`, `model SET`, `kind SET` and `summary SET, SET, …`.

use anyhow::{Context, Result, bail};

use super::{Report, Split, tables};

const OPENER: &str = "\n<!-- harness: ";
const CLOSER: &str = "\n<!-- end -->";

pub fn update(page: &str, report: &Report<'_>) -> Result<String> {
    let mut parts = page.split(OPENER);
    let mut updated = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (order, rest) = part.split_once(" -->").context("expected ` -->` after an order")?;
        let (_, rest) = rest.split_once(CLOSER).with_context(|| format!("expected `<!-- end -->` after `{order}`"))?;
        updated.extend([OPENER, order, " -->\n\n", &table(order, report)?, "\n", CLOSER, rest]);
    }
    Ok(updated)
}

fn table(order: &str, report: &Report<'_>) -> Result<String> {
    let set = |name: &str| {
        let found = report.sets.iter().find(|figures| figures.set.to_string() == name);
        found.with_context(|| format!("expected the set `{name}`, which this run does not have"))
    };
    Ok(match order.split_once(' ').unwrap_or((order, "")) {
        ("contestants", "") => tables::contestants(report),
        ("detail", name) => tables::detail(report, set(name)?),
        ("model", name) => tables::parts(report, set(name)?, Split::Model),
        ("kind", name) => tables::parts(report, set(name)?, Split::Kind),
        ("summary", names) => tables::summary(report, &names.split(", ").map(set).collect::<Result<Vec<_>>>()?),
        _ => bail!("expected `contestants`, `detail`, `model`, `kind` or `summary`, found `{order}`"),
    })
}
