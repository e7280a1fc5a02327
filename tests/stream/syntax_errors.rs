//! An object or array with syntax errors or string-encoded scalars never resets, even fenced or after other text.

use sapwood::Parser;
use serde_json::json;

use super::{
    assert_no_failures, assert_no_resets, create_array_parser, create_person_parser, create_person_schema,
    stream_prefix,
};

const SURROUNDING_TEXTS: [(&str, &str); 7] = [
    ("", ""),
    ("\u{feff}\r\n", "\r\n"),
    ("```json\n", "\n```"),
    ("Sure! Here it is: ", " Anything else?"),
    ("Here's the result (see [1]):\n\n```\n", "\n```\nDone."),
    ("<answer>", "</answer>"),
    ("<think>Perhaps {\"name\": \"Bo\"} or [9].</think>\n", "<|im_end|>"),
];

const SYNTAX_ERROR_INPUTS: [&str; 26] = [
    r#"{"name": "Ada", "age": 36, "tags": ["a", "b"], "home": {"city": "Oslo"}}"#,
    "{name: 'Ada', age: 36}",
    "{name: Ada Lovelace, age: 36}",
    "{“name”: “Ada”, “age”: 36}",
    "{`name`: `Ada`, age: 36}",
    "｛\"name\"：\"Ada\"，\"age\"：36｝",
    r#"{"name": "Ada",, "tags": ["a", "b",],}"#,
    r#"{"name": "Ada" "age": 36 "active": true}"#,
    "{\"name\": \"Ada\"\n\"tags\": [\"a\"\n\"b\"]}",
    r#"{"name" "Ada", "age": 36}"#,
    r#"{"name" = "Ada"; "age" = 36}"#,
    r#"{"name" => "Ada", "age" => 36}"#,
    "{ // who\n\"name\": \"Ada\", /* years */ \"age\": 36 # about\n}",
    "{'name': 'Ada', 'active': True, 'note': None, 'tags': ('a', 'b')}",
    "{'name': 'O'Brien', 'age': 36}",
    r#"{"name": "27" monitor", "age": 36}"#,
    r#"{"name": "Ada "the Countess", of Lovelace", "age": 36}"#,
    r#"{"name": "Ada, "age": 36}"#,
    r#"{"name": Ada", "age": 36}"#,
    r#"{"name: "Ada", "age": 36}"#,
    r#"{"name": """Ada""", "age": 36}"#,
    r#"{"name": "Ada", "tags": ["a", "b"}, "age": 36}"#,
    r#"{"name": "Ada", "tags": ["a"]], "age": 36}"#,
    r#"{"name": "Ada", "age": +36, "height": .5}"#,
    r#"{"name": "Ada", "home": {"city": "Oslo"}}, "age": 36}"#,
    r#"{\"name\": \"Ada\", \"age\": 36}"#,
];

const COERCION_INPUTS: [&str; 9] = [
    r#"{"age": "36", "name": "Ada"}"#,
    r#"{"name": "Ada", "age": "1,234", "height": "1.70"}"#,
    r#"{"name": "Ada", "age": 1,234, "height": "$3.50"}"#,
    r#"{"name": "Ada", "age": 36.0, "active": "true"}"#,
    r#"{"name": "Ada", "age": " 36 ", "active": "yes"}"#,
    r#"{"name": 12.50, "tags": [1, true]}"#,
    r#"{"Name": "Ada", "AGE": 36, "mood": "Happy"}"#,
    r#"{"name": "Ada", "note": "null", "age": null}"#,
    r#"{"name": "Ada", "tags": "a", "mood": happy-ish}"#,
];

fn add_surrounding_texts(values: &[&str]) -> Vec<String> {
    values
        .iter()
        .flat_map(|value| {
            SURROUNDING_TEXTS.map(|(text_before, text_after)| format!("{text_before}{value}{text_after}"))
        })
        .collect()
}

#[test]
fn syntax_errors_in_an_object_do_not_reset() {
    assert_no_resets(&create_person_parser(), add_surrounding_texts(&SYNTAX_ERROR_INPUTS));
}

#[test]
fn syntax_errors_without_a_schema_do_not_reset() {
    let parser = Parser::schemaless();
    assert_no_resets(
        &parser,
        add_surrounding_texts(&SYNTAX_ERROR_INPUTS).iter().filter(|text| parser.parse(text).is_ok()),
    );
}

#[test]
fn coerced_scalars_do_not_reset() {
    assert_no_resets(&create_person_parser(), add_surrounding_texts(&COERCION_INPUTS));
}

#[test]
fn syntax_errors_in_an_array_of_objects_do_not_reset() {
    let arrays = SYNTAX_ERROR_INPUTS.iter().chain(&COERCION_INPUTS).map(|value| format!("[{value}, {value}]"));
    let parser = create_array_parser(&create_person_schema());
    assert_no_resets(&parser, arrays.filter(|text| parser.parse(text).is_ok()));
    assert_no_resets(
        &parser,
        add_surrounding_texts(&["[{name: 'a'} {name: 'b'},]", r#"[{"name": "a", {"name": "b"}]"#]),
    );
}

#[test]
fn syntax_errors_in_an_array_of_scalars_do_not_reset() {
    let numbers = ["[1, 2, 3,]", "[1 2 3]", r#"["1", '2', 3.0]"#, "[1, /* two */ 2]", "[1,200,3]", "[1, 2}"];
    assert_no_resets(&create_array_parser(&json!({"type": "integer"})), add_surrounding_texts(&numbers));
    let strings = ["['a', \"b\",]", "[red, light blue]", r#"["a" "b"]"#, "['it's', 'b']", r#"["a", 2]"#];
    assert_no_resets(&create_array_parser(&json!({"type": "string"})), add_surrounding_texts(&strings));
}

#[test]
fn array_unclosed_before_the_next_key_does_not_reset() {
    assert_no_resets(&create_person_parser(), [r#"{"name": "Ada", "tags": ["a", "age": 36}"#]);
    assert_no_resets(&Parser::schemaless(), [r#"{"a": [1, "b": 2}"#]);
}

#[test]
fn unescaped_quote_inside_a_word_does_not_reset() {
    assert_no_resets(&create_array_parser(&json!({"type": "string"})), [r#"["x"y"]"#]);
    assert_no_resets(&Parser::schemaless(), [r#"{"a": "x"y", "b": 2}"#]);
}

#[test]
fn syntax_error_does_not_stall_the_stream() {
    // The last two inputs close the root early or escape every quote, so a following member may be deferred.
    let texts =
        add_surrounding_texts(&SYNTAX_ERROR_INPUTS[..24]).into_iter().chain(add_surrounding_texts(&COERCION_INPUTS));
    let (parser, rest) = (create_person_parser(), r#", "motto": "Onwards and upwards"#);
    let find_stall = |text: String| {
        let prefix = [&text[..text.rfind(['}', '｝'])?], rest].concat();
        let value = stream_prefix(&parser, &prefix);
        value.get("motto").is_none().then(|| format!("{prefix:?} emits {value}"))
    };
    assert_no_failures(texts.filter_map(find_stall));
}
