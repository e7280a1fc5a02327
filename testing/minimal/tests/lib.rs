//! sapwood without the feature `jsonschema`: `cargo test --package sapwood-minimal -- --include-ignored`.

use std::collections::{BTreeMap, BTreeSet};

use sapwood::{ErrorKind, Parser};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

#[test]
#[ignore = "a build of the whole workspace enables the feature"]
fn a_rare_keyword_is_a_schema_error_that_names_the_feature() {
    let cases = [
        ("not", json!({"properties": {"a": {"not": {"const": 1}}}})),
        ("if", json!({"if": {"type": "string"}, "then": {"minLength": 1}})),
        ("unevaluatedProperties", json!({"unevaluatedProperties": false})),
        ("oneOf", json!({"oneOf": [{"type": "integer"}, {"type": "number"}]})),
        ("enum", json!({"enum": [[1], [2]]})),
        ("enum", json!({"enum": ["a", "bb"], "minLength": 2})),
        ("patternProperties", json!({"patternProperties": {"^a": {"type": "string"}, "b$": {"minLength": 1}}})),
        ("$ref", json!({"$ref": "#name", "$defs": {"name": {"$anchor": "name", "type": "string"}}})),
    ];
    for (keyword, schema) in cases {
        let Err(error) = Parser::from_schema(&schema) else { panic!("{schema} was accepted") };
        assert_eq!(error.kind(), ErrorKind::Schema, "{schema}");
        let expected =
            format!("expected only keywords that sapwood checks without its feature `jsonschema`, found `{keyword}`");
        assert!(error.to_string().ends_with(&expected), "{schema}: {error}");
    }
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
enum Color {
    /// A description makes `schemars` write `oneOf`.
    Red,
    Green,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, String),
    Record { id: u8 },
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(tag = "type")]
enum Internal {
    Unit,
    Record { id: u8 },
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(tag = "tag", content = "content")]
enum Adjacent {
    Unit,
    Newtype(u8),
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(untagged)]
enum Untagged {
    Number(u8),
    Text(String),
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Record {
    color: Option<Color>,
    external: Vec<External>,
    adjacent: Adjacent,
    untagged: Untagged,
    tree: Tree,
    by_number: BTreeMap<u32, char>,
    by_color: BTreeMap<Color, f64>,
    set: BTreeSet<String>,
    #[serde(flatten)]
    internal: Internal,
}

#[test]
fn derived_schemas_need_no_validator() {
    let input = r#"{
        "color": "Red", "external": ["Unit", {"Newtype": 1}, {"Tuple": [1, "a"]}, {"Record": {"id": 1}}],
        "adjacent": {"tag": "Newtype", "content": 2}, "untagged": "a", "tree": {"children": [{"children": []}]},
        "by_number": {"1": "a"}, "by_color": {"Green": 0.5}, "set": ["a"], "type": "Record", "id": 3
    }"#;
    let expected: Record = serde_json::from_str(input).unwrap();
    assert_eq!(sapwood::from_str::<Record>(&input.replace('"', "'")).unwrap(), expected);
}
