//! Each array element is yielded once, as soon as it closes, and a later contradiction is reported.

use sapwood::{ErrorKind, Parser, Stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{create_array_parser, create_person_parser, create_person_schema, push_bytewise};
use crate::get_error_paths;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Row {
    id: u8,
}

fn create_row_parser() -> Parser<Vec<Row>> {
    Parser::new().unwrap()
}

/// Pushes `text`, and returns the ids of the rows then yielded at `path`.
fn push_and_collect_ids<T>(stream: &mut Stream<T>, path: &str, text: &str) -> Vec<u8> {
    push_bytewise(stream, text);
    stream.elements::<Row>(path).map(|row| row.unwrap().id).collect()
}

#[test]
fn root_element_is_yielded_at_its_closing_delimiter() {
    let mut stream = create_row_parser().stream();
    assert_eq!(push_and_collect_ids(&mut stream, "", "Rows:\n```json\n[{id: '1'"), [0_u8; 0]);
    assert_eq!(push_and_collect_ids(&mut stream, "", "}"), [1]);
    assert_eq!(push_and_collect_ids(&mut stream, "", ", "), [0_u8; 0]);
    assert_eq!(push_and_collect_ids(&mut stream, "", "{id: 1}, {ID: 3}"), [1, 3]);
    assert_eq!(push_and_collect_ids(&mut stream, "", "]\n```"), [0_u8; 0]);
    stream.end(None);
    assert_eq!(push_and_collect_ids(&mut stream, "", ""), [0_u8; 0]);
    assert_eq!(stream.finish().unwrap().value.len(), 3);
}

#[test]
fn arrays_at_different_paths_are_independent() {
    let mut stream = Parser::schemaless().stream();
    assert_eq!(
        push_and_collect_ids(&mut stream, "/b/0/c~1d", r#"{"a": [{"id": 1}, {"id": 2}], "b": [{"c/d": ["#),
        [0_u8; 0]
    );
    assert_eq!(push_and_collect_ids(&mut stream, "/b/0/c~1d", r#"{"id": 3}"#), [3]);
    assert_eq!(push_and_collect_ids(&mut stream, "/a", "]}]}"), [1, 2]);
    for path in ["", "/a", "/a/0", "/nowhere"] {
        assert!(push_and_collect_ids(&mut stream, path, "").is_empty(), "{path}");
    }
    stream.finish().unwrap();
}

#[test]
fn dropped_iterator_loses_no_elements() {
    let mut stream = create_person_parser().stream();
    stream.push("{name: 'Ada', Tags: ['a', 'b', 'c'], ");
    assert_eq!(stream.elements_json("/tags").next().unwrap(), r#""a""#);
    assert_eq!(stream.elements_json("/tags").collect::<Vec<_>>(), [r#""b""#, r#""c""#]);
}

#[test]
fn json_lines_and_wrapped_arrays_yield_elements() {
    for text in ["{\"id\": 1}\n{\"id\": 2}\n", r#"{"rows": [{"id": 1}, {"id": 2}]}"#] {
        let mut stream = create_row_parser().stream();
        assert_eq!(push_and_collect_ids(&mut stream, "", text), [1, 2], "{text}");
        stream.finish().unwrap();
    }
}

#[test]
fn invalid_element_is_not_yielded() {
    let text = "[{id: 1}, {id: 300}, {}, {id: 4}]";
    let mut stream = create_row_parser().stream();
    assert!(matches!(push_and_collect_ids(&mut stream, "", text)[..], [1] | [1, 4]));
    assert_eq!(stream.finish().unwrap_err().kind(), ErrorKind::Mismatch);

    let mut stream = create_row_parser().drop_invalid(true).stream();
    assert_eq!(push_and_collect_ids(&mut stream, "", text), [1, 4]);
    assert_eq!(stream.finish().unwrap().value, [Row { id: 1 }, Row { id: 4 }]);
}

#[test]
fn element_that_violates_a_rare_keyword_is_not_yielded() {
    let mut stream = create_array_parser(&json!({"not": {"required": ["a"]}})).stream();
    stream.push(r#"[{"a": 1}, {"#);
    assert_eq!(stream.elements_json("").next(), None);

    let mut stream = create_array_parser(&json!({"not": {"required": ["a"]}})).stream();
    stream.push(r#"[{"b": 1}]"#);
    stream.end(None);
    assert_eq!(stream.elements_json("").count(), 1);
}

#[test]
fn element_type_mismatch_is_an_error_with_its_path() {
    let mut stream = Parser::schemaless().stream();
    stream.push(r#"[{"id": "x"}, {"id": 2}]"#);
    let rows: Vec<Result<Row, _>> = stream.elements("").collect();
    assert_eq!(get_error_paths(rows[0].as_ref().unwrap_err()), ["/0/id"]);
    assert_eq!(rows[1].as_ref().unwrap().id, 2);
}

#[test]
fn syntax_error_in_one_element_does_not_block_the_next() {
    let malformed_elements = [
        r#"{"name": "27" monitor"}"#,
        r#"{"name": "a "b", c"}"#,
        r#"{"name": "a", "tags": ["b"}"#,
        r#"{"name": "a, "age": 1}"#,
        r#"{"name": "a"}}"#,
        r#"{"name": "a""#,
        r#"{"name": "a", "name": "a"}"#,
        r#"{"name": "a", "other": 1}"#,
    ];
    let parser = create_array_parser(&create_person_schema());
    let find_stall = |malformed_element: &str| {
        let mut stream = parser.stream();
        push_bytewise(&mut stream, &format!("[{malformed_element}{}", r#", {"name": "z"}"#.repeat(100)));
        let count = stream.elements::<Value>("").count();
        (count < 101).then(|| format!("{count} of 101 elements after {malformed_element}"))
    };
    super::assert_no_failures(malformed_elements.into_iter().filter_map(find_stall));
}

#[test]
fn reset_yields_no_element_twice() {
    let mut stream = create_row_parser().stream();
    assert_eq!(push_and_collect_ids(&mut stream, "", "[{id: 1}]"), [1]);
    assert_eq!(push_and_collect_ids(&mut stream, "", "</think>[{id: 1}, {id: 2}]"), [2]);
    assert_eq!(stream.finish().unwrap().value.len(), 2);
}

#[test]
fn finish_reports_a_contradiction() {
    for (final_text, path) in [("[{id: 1}, {id: 3}, {id: 4}]", "/1"), ("[{id: 1}]", "/1"), ("[]", "/0")] {
        let mut stream = create_row_parser().stream();
        assert_eq!(push_and_collect_ids(&mut stream, "", "[{id: 1}, {id: 2}]"), [1, 2]);
        assert_eq!(push_and_collect_ids(&mut stream, "", &format!("</think>{final_text}")), [0_u8; 0]);
        let error = stream.finish().unwrap_err();
        assert_eq!((error.kind(), get_error_paths(&error)), (ErrorKind::Ambiguous, vec![path]));
    }
}

#[test]
fn unyielded_elements_cannot_be_contradicted() {
    let mut stream = create_row_parser().stream();
    assert_eq!(push_and_collect_ids(&mut stream, "", "[{id: 1"), [0_u8; 0]);
    stream.push("}]</think>[{id: 2}]");
    assert_eq!(stream.finish().unwrap().value, [Row { id: 2 }]);
}

#[test]
fn an_invalid_path_is_a_schema_error() {
    for path in ["tags", "tags/", "/ta~gs", "/tag", "/Tags", "/name", "", "/tags/0", "/tags/"] {
        let mut stream = create_person_parser().stream();
        stream.push("{name: 'Ada', tags: ['a']}");
        let items: Vec<Result<Value, _>> = stream.elements(path).collect();
        let [Err(error)] = &items[..] else { panic!("{path}: {items:?}") };
        assert_eq!(error.kind(), ErrorKind::Schema, "{path}");
        assert_eq!(stream.elements_json(path).count(), 0);
        assert_eq!(stream.finish().unwrap_err().to_string(), error.to_string());
    }
    assert!(Parser::schemaless().stream().check_elements_path("a").is_err());
}

#[test]
fn a_path_is_resolved_through_unions_maps_and_tool_calls() {
    let map = json!({"type": "object", "additionalProperties": {"type": ["array", "null"]}});
    let stream = create_array_parser(&json!({"anyOf": [{"type": "string"}, map]})).stream();
    for (path, is_valid) in [("", true), ("/3/a~1b", true), ("/3", false), ("/03/a", false), ("/-/a", false)] {
        assert_eq!(stream.check_elements_path(path).is_ok(), is_valid, "{path}");
    }

    let parser = Parser::from_tools(&json!([{"name": "add", "parameters": create_person_schema()}])).unwrap();
    for (path, is_valid) in [("", true), ("/1/arguments/tags", true), ("/1/tags", false), ("/arguments/tags", false)] {
        assert_eq!(parser.stream().check_elements_path(path).is_ok(), is_valid, "{path}");
    }
    let mut deltas = parser.stream_deltas();
    deltas.push(0, "add", r#"{"name": "Ada", "tags": ["a"]}"#);
    let call = deltas.call(0).unwrap();
    assert_eq!(call.elements_json("/arguments/tags").count(), 1);
    assert!(call.check_elements_path("").is_err());
}
