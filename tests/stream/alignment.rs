//! Alignment during reading: early decisions that later input contradicts never reach the result.

use sapwood::Parser;
use serde_json::{Value, json};

use super::{stream_and_verify, stream_prefix};

/// Checks that every chunk size gives the result of `parse`, and returns that value.
fn parse_in_all_chunk_sizes(schema: &Value, text: &str) -> Option<Value> {
    let parser = Parser::from_schema(schema).unwrap();
    for chunk_size in 1..=text.len() {
        stream_and_verify(&parser, text, chunk_size);
    }
    parser.parse(text).ok().map(|parsed| parsed.value)
}

fn create_object_schema(properties: &Value) -> Value {
    json!({"type": "object", "properties": properties})
}

#[test]
fn later_exact_key_takes_the_field_from_a_renamed_key() {
    let schema = create_object_schema(&json!({"name": {"type": "string"}, "id": {"type": "integer"}}));
    let value = parse_in_all_chunk_sizes(&schema, r#"{"Name": "oak", "id": 1, "name": "ash"}"#);
    assert_eq!(value, Some(json!({"Name": "oak", "id": 1, "name": "ash"})));
}

#[test]
fn later_decimal_comma_makes_an_earlier_number_ambiguous() {
    let schema = json!({"type": "array", "items": {"type": "number"}});
    assert_eq!(parse_in_all_chunk_sizes(&schema, r#"["1.250", "3"]"#), Some(json!([1.25, 3])));
    assert_eq!(parse_in_all_chunk_sizes(&schema, r#"["1.250", "3", "12,5"]"#), None);
}

#[test]
fn members_after_a_premature_closing_delimiter_are_kept() {
    let schema = create_object_schema(&json!({"width": {"type": "integer"}, "depth": {"type": "integer"}}));
    let value = parse_in_all_chunk_sizes(&schema, r#"{"width": 1}, "depth": 2}"#);
    assert_eq!(value, Some(json!({"width": 1, "depth": 2})));
}

#[test]
fn concatenated_element_is_aligned_once() {
    let schema = json!({"type": "array", "prefixItems": [{"enum": ["a", "ab"]}, {"type": "integer"}]});
    assert_eq!(parse_in_all_chunk_sizes(&schema, r#"["a" + "b", 2]"#), Some(json!(["ab", 2])));
}

#[test]
fn key_order_may_change_between_elements() {
    let long_key = "a_key_of_more_than_sixteen_bytes";
    let element = create_object_schema(&json!({"a": {"type": "integer"}, "ab": {"type": "integer"}, long_key: {}}));
    let text = r#"[{"a": 1, "ab": 2, "a_key_of_more_than_sixteen_bytes": 3}, {"ab": 4, "a": 5},
        {"a": 6, "ab": 7, "a_key_of_more_than_sixteen_bits": 8}, {"a": 9, "a": 9}]"#;
    let value = parse_in_all_chunk_sizes(&json!({"type": "array", "items": element}), text);
    assert_eq!(value, serde_json::from_str(text).ok());
}

#[test]
fn containers_inside_argument_tags_are_emitted_incrementally() {
    let stop = create_object_schema(&json!({"city": {"type": "string"}, "nights": {"type": "integer"}}));
    let parameters = create_object_schema(&json!({"stops": {"type": "array", "items": stop}}));
    let parser = Parser::from_tools(&json!([{"name": "plan", "parameters": parameters}])).unwrap();
    let prefix = r#"[{"city": "Oslo", "nights": "2"}, {"city": "Ber"#;
    for (opening_text, closing_text) in [
        ("<tool_call>\n<function=plan>\n<parameter=stops>\n", "\n</parameter>\n</function>\n</tool_call>"),
        ("<invoke name=\"plan\"><parameter name=\"stops\">", "</parameter></invoke>"),
        ("<tool_call>plan\n<arg_key>stops</arg_key>\n<arg_value>", "</arg_value>\n</tool_call>"),
    ] {
        let partial_value = stream_prefix(&parser, &format!("{opening_text}{prefix}"));
        assert_eq!(partial_value[0]["arguments"]["stops"], json!([{"city": "Oslo", "nights": 2}, {"city": "Ber"}]));
        for chunk_size in [1, 3, 16] {
            let replay =
                stream_and_verify(&parser, &format!("{opening_text}{prefix}gen <b>\"}}]{closing_text}"), chunk_size);
            assert_eq!(replay.reset_count, 0, "{opening_text:?}");
            assert_eq!(replay.value.as_ref().unwrap()[0]["arguments"]["stops"][1]["city"], "Bergen <b>");
        }
    }
}

#[test]
fn argument_that_only_begins_like_an_array_does_not_reset() {
    let parameters = create_object_schema(&json!({"tags": {"type": "array", "items": {"type": "string"}}}));
    let parser = Parser::from_tools(&json!([{"name": "label", "parameters": parameters}])).unwrap();
    for (argument, expected) in [("[x] y", json!(["[x] y"])), (r#"["x"],"y"]"#, json!(["x", "y"]))] {
        let replay = stream_and_verify(
            &parser,
            &format!("<function=label><parameter=tags>{argument}</parameter></function>"),
            1,
        );
        assert_eq!((replay.reset_count, &replay.value.as_ref().unwrap()[0]["arguments"]["tags"]), (0, &expected));
    }
}
