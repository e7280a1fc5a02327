//! The self-contained page.

use anyhow::Result;

use super::Report;

pub fn html(report: &Report<'_>) -> Result<String> {
    // With no `<`, no reply can end the element that holds the data. The script shows data only as text nodes.
    let data = serde_json::to_string(report)?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("../../page/page.html"),
        style = include_str!("../../page/page.css"),
        script = include_str!("../../page/page.js"),
        data = data,
    ))
}
