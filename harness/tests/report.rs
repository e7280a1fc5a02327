//! The baseline, and the tables of the docs.

use serde_json::{Value, json};

use crate::run::Folder;

fn case(kind: &str, text: &str) -> Value {
    json!({"kind": kind, "text": text, "expect": {"value": [1]}})
}

#[test]
fn a_gain_in_one_kind_does_not_hide_a_loss_in_another() {
    let folder = Folder::new();
    let check = ["log", "--only", "sapwood", "--baseline=base"];
    folder.lines("log", &[case("a", "[1]"), case("b", "")]).report(&["log", "--save-baseline=base"]);
    folder.lines("log", &[case("a", "[1]"), case("b", "[1]")]).report(&check);

    let message = folder.lines("log", &[case("a", ""), case("b", "[1]")]).failure(&check, 1);
    assert_eq!(
        message,
        "regression: log: logged values: a: 0 right, 0 wrong, 0 crashed, from 1 right, 0 wrong, 0 crashed\n"
    );
    assert!(folder.lines("log", &[case("a", "[1]"), case("b", "[2]")]).failure(&check, 1).contains("1 wrong"));
    assert!(folder.lines("log", &[case("a", "[1]")]).failure(&check, 1).contains("no longer"));
}

#[test]
fn only_the_tables_of_a_page_are_rewritten() {
    let folder = Folder::new();
    folder.write("page", "Before\n<!-- harness: kind log: logged values -->\nstale\n<!-- end -->\nAfter\n");
    folder.lines("log", &[case("a", "[1]")]).report(&["log", "--only", "sapwood", "--update", "page"]);
    let expected = "Before
<!-- harness: kind log: logged values -->

| Kind | Replies | sapwood     |
|------|---------|-------------|
| a    | 1       | 100.0 / 0.0 |

<!-- end -->
After
";
    assert_eq!(folder.read("page"), expected);
}
