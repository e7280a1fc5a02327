//! Each contestant does what it is there to show, and a failure costs one case.

use serde_json::json;

use crate::run::{Folder, verdicts};

#[test]
fn tryparse_is_led_by_the_schema() {
    let properties = json!({"max_count": {"type": "integer"}, "state": {"enum": ["in_progress", "done"]}});
    let case = json!({
        "text": "Here:\n```json\n{\"maxCount\": \"3\", \"state\": \"In Progress\"}\n```",
        "schema": {"type": "object", "properties": properties},
        "expect": {"value": {"max_count": 3, "state": "in_progress"}},
    });
    assert_eq!(verdicts(&Folder::new().lines("log", &[case]).report(&["log"]), "tryparse"), "right");
}

#[test]
fn the_first_reading_compares_no_candidates() {
    let case = json!({"text": "Given {\"x\": 1}, I get {\"a\": 2}", "schema": {"required": ["a"]}, "expect": {"value": {"a": 2}}});
    let report = Folder::new().lines("log", &[case]).report(&["log"]);
    assert_eq!([verdicts(&report, "sapwood"), verdicts(&report, "sapwood/first-reading")], ["right", "refused"]);
}

#[cfg(unix)]
#[test]
fn a_command_that_buffers_loses_only_the_cases_it_fails_on() {
    let script = r#"
        while read -r line; do
            case $line in *crash*) exit 3;; *hang*) exec sleep 60;; *babble*) echo what; exit;; esac
            answers="$answers"'{"ok": true, "value": 1}\n'
        done
        printf "$answers""#;
    let cases =
        ["1", "crash", "1", "1", "babble", "hang", "1"].map(|text| json!({"text": text, "expect": {"value": 1}}));
    let args = ["log", "--with", "mine=sh script", "--only", "mine", "--timeout", "2000"];
    let report = Folder::new().write("script", script).lines("log", &cases).report(&args);
    assert_eq!(verdicts(&report, "mine"), "right crashed right right crashed crashed right");
}

#[test]
fn a_command_that_cannot_run_is_an_error() {
    let folder = Folder::new();
    folder.lines("log", &[json!({"text": "1", "expect": {"value": 1}})]);
    assert!(folder.failure(&["log", "--with", "mine=./absent"], 2).contains("cannot run `mine`"));
    assert!(folder.failure(&["log", "--with", "./absent"], 2).contains("NAME=COMMAND"));
}
