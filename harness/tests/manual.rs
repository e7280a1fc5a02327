//! The manual's commands run as they are written.
#![cfg(unix)]

use serde_json::json;

use crate::run::Folder;

const PAGES: [&str; 2] = [include_str!("../../docs/harness.md"), include_str!("../../docs/comparison.md")];
const COMMAND: &str = "$ cargo run --release -p sapwood-harness";

/// What the commands with or without `--python` print, and the folder that they ran in.
fn printed(has_python: bool) -> (Vec<String>, Folder) {
    let folder = Folder::new();
    folder.lines("my-log.jsonl", &[json!({"text": "[1,]", "schema": {"type": "array"}, "expect": {"value": [1]}})]);
    folder.write("parser", "#!/bin/sh\nexec sed 's/.*/{\"ok\": true, \"value\": 1}/'");
    let lines = PAGES.iter().flat_map(|page| page.lines()).filter_map(|line| line.strip_prefix(COMMAND));
    let run = |options: &str| {
        let output = folder.shell(&format!("chmod +x parser; harness {}", options.trim_start_matches(" -- ")));
        assert!(output.status.success(), "{options}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    (lines.filter(|line| line.contains("--python") == has_python).map(run).collect(), folder)
}

#[test]
fn the_commands_print_their_tables() {
    let (tables, folder) = printed(false);
    assert!(tables.len() == 3 && tables.iter().all(|table| table.contains("| jsonrepair")), "{tables:?}");
    assert!(tables[1].contains("| mine") && folder.read("report.html").contains("jsonrepair"));
}

#[test]
#[ignore = "it installs packages from PyPI"]
fn the_python_peers_take_part() {
    let (tables, _) = printed(true);
    assert!(tables[0].contains("| json_repair") && tables[0].contains("| baml"), "{tables:?}");
}
