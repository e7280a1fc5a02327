//! A chart of stacked bars, with a panel for each set of values.

use std::fmt::Write;

use anyhow::{Result, ensure};
use html_escape::encode_text;

use super::Report;
use super::tally::Tally;
use crate::case::Shape;

/// Each verdict's name and colour. They can be told apart with any colour vision.
const VERDICTS: [(&str, &str); 4] =
    [("right", "#0072b2"), ("silently wrong", "#d55e00"), ("refused", "#d4d7dc"), ("crashed or hung", "#222222")];

/// Sizes in pixels.
const NAMES: usize = 150;
const BAR: u32 = 170;
const PANEL: usize = BAR as usize + 22;
const TOP: usize = 72;
const LINE: usize = 22;

pub fn chart(report: &Report<'_>) -> Result<String> {
    let sets: Vec<_> = report.sets.iter().filter(|figures| figures.set.shape == Shape::Values).collect();
    ensure!(!sets.is_empty(), "the chart shows sets of values, and this run has none");
    let (width, height) = (NAMES + PANEL * sets.len().max(3), TOP + LINE * report.contestants.len() + 10);
    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img""#
    )?;
    writeln!(svg, r#"  font-family="system-ui, sans-serif" font-size="12">"#)?;
    writeln!(svg, "<title>The share of replies that each parser got right, got silently wrong or refused</title>")?;
    writeln!(svg, r#"<rect width="{width}" height="{height}" rx="6" fill="white"/>"#)?;
    for (index, (name, colour)) in VERDICTS.iter().enumerate() {
        let x = NAMES + index * 120;
        writeln!(svg, r#"<rect x="{x}" y="10" width="12" height="12" fill="{colour}"/>"#)?;
        writeln!(svg, r#"<text x="{}" y="20">{name}</text>"#, x + 17)?;
    }
    for (who, contestant) in report.contestants.iter().enumerate() {
        let (x, y) = (NAMES - 8, TOP + who * LINE + 13);
        writeln!(svg, r#"<text x="{x}" y="{y}" text-anchor="end">{}</text>"#, encode_text(&contestant.name))?;
    }
    for (index, figures) in sets.iter().enumerate() {
        let x = NAMES + index * PANEL;
        writeln!(svg, r#"<text x="{x}" y="47" font-weight="600">{}</text>"#, encode_text(&figures.set.to_string()))?;
        writeln!(svg, r#"<text x="{x}" y="63" fill="dimgray">{} replies</text>"#, figures.replies)?;
        for (who, tally) in figures.all.iter().enumerate().filter_map(|(who, tally)| Some((who, tally.as_ref()?))) {
            writeln!(svg, r#"<g transform="translate({x} {})">{}</g>"#, TOP + who * LINE, bar(tally)?)?;
        }
    }
    Ok(svg + "</svg>\n")
}

fn bar(tally: &Tally) -> Result<String> {
    let (mut svg, mut x) = (String::new(), 0.0);
    let shares = [&tally.right, &tally.wrong, &tally.refused, &tally.crashed];
    for (share, (name, colour)) in shares.into_iter().zip(VERDICTS).filter(|(share, _)| share.count > 0) {
        let width = share.percent * f64::from(BAR) / 100.0;
        write!(svg, r#"<rect x="{x:.1}" width="{width:.1}" height="18" fill="{colour}"/>"#)?;
        if width > 19.0 && name != "refused" {
            write!(svg, r#"<text x="{:.1}" y="13" font-size="11" fill="white">{:.0}</text>"#, x + 3.0, share.percent)?;
        }
        x += width;
    }
    Ok(svg)
}
