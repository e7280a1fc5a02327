//! The tables, which are Markdown both in a terminal and in the docs.

use std::fmt::Write;
use std::iter::once;
use std::time::Duration;

use comfy_table::{Table, presets};

use super::tally::{Share, Tally};
use super::{Figures, Report, Row, Split};

const NO_CALLS: &str = "no calls";

const LEGEND: &str = "Percentages, with 95% intervals. Time is the median for a reply. Crashed counts hangs too.
Where a table has one cell for each contestant, it reads right / silently wrong.";

pub fn terminal(report: &Report<'_>, splits: &[Split]) -> String {
    let mut text = String::new();
    for figures in &report.sets {
        let _ = write!(text, "{} ({} replies)\n\n{}\n\n", figures.set, figures.replies, detail(report, figures));
        for &split in splits.iter().filter(|&&split| !figures.parts(split).is_empty()) {
            let _ = write!(text, "{}\n\n", parts(report, figures, split));
        }
    }
    format!("{text}{LEGEND}\n")
}

/// All figures of one set, by contestant.
pub fn detail(report: &Report<'_>, figures: &Figures<'_>) -> String {
    let share = |share: &Share| format!("{:.1} ({:.1}–{:.1})", share.percent, share.low, share.high);
    let mut table = table(["Contestant", "Right", "Silently wrong", "Refused", "Crashed", "Time"].map(String::from));
    let mut absent = Vec::new();
    for (contestant, tally) in report.contestants.iter().zip(&figures.all) {
        let Some(tally) = tally else {
            absent.push(contestant.name.as_str());
            continue;
        };
        let (right, wrong, refused) = (share(&tally.right), share(&tally.wrong), share(&tally.refused));
        table.add_row([contestant.name.clone(), right, wrong, refused, tally.crashed.count.to_string(), time(tally)]);
    }
    if absent.is_empty() {
        table.to_string()
    } else {
        format!("{table}\n\nNo notion of tool calls: {}.", absent.join(", "))
    }
}

/// One set, by model or by kind.
pub fn parts(report: &Report<'_>, figures: &Figures<'_>, split: Split) -> String {
    let present: Vec<_> = (0..figures.all.len()).filter(|&who| figures.all[who].is_some()).collect();
    let names = present.iter().map(|&who| report.contestants[who].name.clone());
    let mut table = table([format!("{split:?}"), "Replies".to_owned()].into_iter().chain(names));
    for (name, row) in figures.parts(split) {
        let replies = row.iter().flatten().next().map_or(0, |tally| tally.replies);
        table.add_row(
            [(*name).to_owned(), replies.to_string()].into_iter().chain(present.iter().map(|&who| brief(row, who))),
        );
    }
    table.to_string()
}

/// Several sets side by side, with the time in the first. Those who take part in none are left out.
pub fn summary(report: &Report<'_>, sets: &[&Figures<'_>]) -> String {
    let titles = sets.iter().map(|figures| format!("{} ({})", figures.set, figures.replies));
    let mut table = table(once("Right / silently wrong, %".to_owned()).chain(titles).chain(once("Time".to_owned())));
    for (who, contestant) in report.contestants.iter().enumerate() {
        if sets.iter().all(|figures| figures.all[who].is_none()) {
            continue;
        }
        let cells = sets.iter().map(|figures| brief(&figures.all, who));
        let time = sets.first().and_then(|figures| figures.all[who].as_ref()).map_or_default(time);
        table.add_row(once(contestant.name.clone()).chain(cells).chain(once(time)));
    }
    table.to_string()
}

pub fn contestants(report: &Report<'_>) -> String {
    let mut table = table(["Contestant", "Version and use"].map(String::from));
    table.add_rows(report.contestants.iter().map(|contestant| [&contestant.name, &contestant.about]));
    table.to_string()
}

fn table(header: impl IntoIterator<Item = String>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header.into_iter().collect::<Vec<_>>());
    table
}

fn brief(row: &Row, who: usize) -> String {
    row[who].as_ref().map_or(NO_CALLS.to_owned(), |it| format!("{:.1} / {:.1}", it.right.percent, it.wrong.percent))
}

fn time(tally: &Tally) -> String {
    let micros = |nanos| Duration::from_nanos(nanos).as_secs_f64() * 1e6;
    tally.nanos.as_ref().map_or_default(|nanos| format!("{:.1} µs", micros(nanos.median)))
}
