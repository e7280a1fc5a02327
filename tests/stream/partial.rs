//! Stream events and partial values.

use sapwood::Parser;
use serde::Deserialize;
use serde_json::json;

use super::{
    assert_no_resets, create_parser, create_person_parser, format_event, push_bytewise, stream_and_verify,
    stream_prefix,
};

#[test]
fn each_chunk_yields_its_own_events() {
    let mut stream = create_person_parser().stream();
    let mut push = |chunk: &str| stream.push(chunk).map(format_event).collect::<Vec<_>>();
    assert_eq!(push(r#"{"Name": "A"#), ["set  {}", r#"set /name """#, "append /name A"]);
    assert_eq!(push(""), [""; 0]);
    assert_eq!(push(r#"da", "age": "3"#), ["append /name da"]);
    assert_eq!(push(r#"6", "tags": [], "active": tr"#), ["set /age 36", "set /tags []", "done /tags"]);
    assert_eq!(push("ue}\nDone."), ["set /active true", "done "]);
    assert_eq!(stream.end(None).len(), 0);
}

#[test]
fn incomplete_number_key_or_enum_value_is_not_emitted() {
    for truncated_member in
        [r#""ag"#, r#""age": 3"#, r#""age": "3"#, r#""height": 1."#, r#""active": tr"#, r#""mood": "happy"#]
    {
        assert_eq!(
            stream_prefix(&create_person_parser(), &format!(r#"{{"name": "Ada", {truncated_member}"#))["name"],
            "Ada",
            "{truncated_member}"
        );
        assert_eq!(
            stream_prefix(&create_person_parser(), &format!(r#"{{"name": "Ada", {truncated_member}"#))
                .as_object()
                .unwrap()
                .len(),
            1,
            "{truncated_member}"
        );
    }
}

#[test]
fn invalid_container_emits_no_done_event() {
    assert_eq!(
        stream_and_verify(&create_person_parser(), r#"{"tags": ["a"], "home": {}, "age": 1} "#, 1).done_paths,
        ["/tags"]
    );
    let pair = create_parser(&json!({"type": "array", "minItems": 3}));
    assert_eq!(stream_and_verify(&pair, "[1, 2] ", 1).done_paths, [""; 0]);
    let unique_items_parser = create_parser(&json!({"type": "array", "uniqueItems": true}));
    assert_eq!(stream_and_verify(&unique_items_parser, "[1, 1] ", 1).done_paths, [""; 0]);
}

#[test]
fn rare_keyword_violation_emits_no_done_event() {
    let schema = json!({"type": "array", "items": {"type": "object", "not": {"required": ["a"]}}});
    assert_eq!(
        stream_and_verify(&create_parser(&schema), r#"[{"a": 1}, {"b": 1}] "#, 1)
            .done_paths
            .iter()
            .find(|path| *path != "/1"),
        None
    );
}

#[test]
fn keys_are_escaped_in_paths() {
    assert_no_resets(&Parser::schemaless(), [r#"{"a/b": {"~1": ["x"], "": {"": "y"}, "\"\n": 1}}"#]);
}

#[test]
fn union_branch_is_emitted_once_discriminated() {
    let create_branch = |kind: &str, value: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, "value": {"type": value}}, "required": ["kind", "value"]});
    let union = create_parser(&json!({"oneOf": [create_branch("count", "integer"), create_branch("text", "string")]}));
    assert_eq!(stream_prefix(&union, r#"{"kind": "text", "value": "12"#), json!({"kind": "text", "value": "12"}));
    assert_no_resets(&union, [r#"{"kind": "count", "value": "12"}"#, r#"{"value": "12", "kind": "count"}"#]);
}

#[test]
fn partial_value_deserializes_into_optional_fields() {
    #[derive(Debug, Default, PartialEq, Deserialize)]
    struct Draft {
        name: Option<String>,
        age: Option<u8>,
        tags: Option<Vec<String>>,
    }

    let mut stream = create_person_parser().stream();
    assert_eq!(stream.partial::<Draft>(), None);
    stream.push("{");
    assert_eq!(stream.partial(), Some(Draft::default()));
    for byte in "Name: 'Ada', age: '36', tags: ['a', 'bc".bytes() {
        stream.push([byte]);
        assert_eq!(stream.partial(), super::get_partial_value(&mut stream));
    }
    let tags = Some(vec!["a".into(), "bc".into()]);
    assert_eq!(stream.partial(), Some(Draft { name: Some("Ada".into()), age: Some(36), tags }));
    assert_eq!(stream.partial::<Vec<u8>>(), None);
}

#[test]
fn open_path_and_is_complete_track_progress() {
    let mut stream = create_person_parser().stream();
    assert!(stream.open_path().is_none() && !stream.is_complete(""));
    push_bytewise(&mut stream, r#"{"name": "Ada", "home": {"city": "Oslo"}, "tags": ["a", "b"#);
    assert_eq!(stream.open_path().unwrap(), "/tags/1");
    for path in ["/name", "/home", "/home/city", "/tags/0"] {
        assert!(stream.is_complete(path), "{path}");
    }
    for path in ["", "/tags", "/tags/1", "/tags/2", "/age", "name", "/name/0", "/tags/x"] {
        assert!(!stream.is_complete(path), "{path}");
    }
    push_bytewise(&mut stream, r#""], "age": 3"#);
    assert_eq!(stream.open_path().unwrap(), "");
    stream.push("6}");
    stream.end(None);
    assert!(stream.open_path().is_none() && stream.is_complete(""));
}

#[test]
fn complete_returns_the_partial_value_of_a_prefix() {
    let parser = create_person_parser();
    assert_eq!(parser.complete("Let me see"), None);
    assert_eq!(parser.complete("```json\n{age: '36', Name: 'Ad").unwrap(), r#"{"age":36,"name":"Ad"}"#);
    let text = r#"Sure: {"name": "Åse\n", "tags": ["a", "b"], "age": 36}"#;
    for (end, _) in text.char_indices() {
        let completed_value = parser.complete(&text[..end]).map(|json| json.parse().unwrap());
        assert_eq!(stream_prefix(&parser, &text[..end]), completed_value.unwrap_or(json!(null)), "{}", &text[..end]);
    }
}

#[test]
fn json_text_keeps_order_and_digits() {
    let text = r#"{"z":123456789012345678901234567890,"a":[0.10000000000000000001]}"#;
    let mut stream = Parser::schemaless().stream_json();
    push_bytewise(&mut stream, text);
    assert_eq!(stream.partial_json(), Some(text));
    assert_eq!(stream.finish().unwrap().value, text);
}
