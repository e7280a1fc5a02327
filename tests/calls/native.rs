//! Provider-native calls, given as a name and an argument string.

use sapwood::{ErrorKind, Parser, RepairClass};
use serde_json::json;

use super::{create_parser, create_time_call, create_weather_call, format_repairs};
use crate::get_error_paths;

#[test]
fn clean_arguments_have_zero_cost() {
    let parsed = create_parser().parse_call("get_weather", r#"{"city": "Oslo"}"#, None).unwrap();
    assert_eq!((parsed.value, parsed.cost), (create_weather_call("Oslo"), 0));
    assert_eq!((parsed.calls.len(), parsed.calls[0].name(), parsed.calls[0].id()), (1, "get_weather", None));
}

#[test]
fn malformed_arguments_are_repaired() {
    for arguments in
        ["{city: 'Oslo',}", "```json\n{\"City\": \"Oslo\"}\n```", r#""{\"city\": \"Oslo\"}""#, r#"{"city": "Oslo"}}"#]
    {
        assert_eq!(
            create_parser().parse_call("get_weather", arguments, None).unwrap().value,
            create_weather_call("Oslo"),
            "{arguments}"
        );
    }
}

#[test]
fn repair_spans_are_relative_to_the_arguments() {
    let arguments = r#"{"city": 'Oslo', "days": "2"}"#;
    let parsed = create_parser().parse_call("get_weather", arguments, None).unwrap();
    assert_eq!(
        format_repairs(&parsed, arguments),
        ["quotes /arguments/city 'Oslo'", "to_number /arguments/days \"2\""]
    );
}

#[test]
fn empty_arguments_are_an_empty_object() {
    for arguments in ["", " \n", "{}", "null", "None", "[]", "\"\""] {
        assert_eq!(
            create_parser().parse_call("get_time", arguments, None).unwrap().value,
            create_time_call(),
            "{arguments}"
        );
        let error = create_parser().parse_call("get_weather", arguments, true).unwrap_err();
        assert_eq!((error.kind(), get_error_paths(&error)), (ErrorKind::Mismatch, vec!["/city"]), "{arguments}");
    }
}

#[test]
fn duplicated_arguments_are_deduplicated() {
    for arguments in [r#"{"city": "Oslo"}{"city": "Oslo"}"#, r#"{}{"city": "Oslo"}"#] {
        assert_eq!(
            create_parser().parse_call("get_weather", arguments, true).unwrap().value,
            create_weather_call("Oslo"),
            "{arguments}"
        );
    }
    assert_eq!(create_parser().parse_call("get_time", "{}{}", true).unwrap().value, create_time_call());
}

#[test]
fn empty_objects_beside_optional_arguments_are_dropped() {
    let parser =
        Parser::from_tools(&json!([{"name": "search", "parameters": {"properties": {"query": {"type": "string"}}}}]))
            .unwrap();
    for arguments in [r#"{}{"query": "}{"}"#, r#"{"query": "}{"}{}"#, r#"{} {"query": "}{"} {"query": "}{"}"#] {
        let parsed = parser.parse_call("search", arguments, true).unwrap();
        assert_eq!(parsed.value, json!({"name": "search", "arguments": {"query": "}{"}}), "{arguments}");
        assert!(parsed.cost > 0, "{arguments}");
    }
}

#[test]
fn parallel_wrapper_is_unwrapped_only_around_one_call() {
    let call = json!({"recipient_name": "functions.get_weather", "parameters": {"city": "Oslo"}});
    let parse_wrapper =
        |calls| create_parser().parse_call("multi_tool_use.parallel", &json!({"tool_uses": calls}).to_string(), true);
    assert_eq!(parse_wrapper(vec![&call]).unwrap().value, create_weather_call("Oslo"));
    assert_eq!(parse_wrapper(vec![&call, &call]).unwrap_err().kind(), ErrorKind::UnknownTool);
    assert_eq!(parse_wrapper(Vec::new()).unwrap_err().kind(), ErrorKind::UnknownTool);
}

#[test]
fn a_doubled_name_is_read_once() {
    for name in ["get_weatherget_weather", "get_weather.get_weather"] {
        let parsed = create_parser().parse_call(name, r#"{"city": "Oslo"}{"city": "Oslo"}"#, true).unwrap();
        assert_eq!(parsed.value, create_weather_call("Oslo"), "{name}");
    }
}

#[test]
fn two_different_sets_of_arguments_are_ambiguous() {
    let error = create_parser().parse_call("get_weather", r#"{"city": "Oslo"}{"city": "Rome"}"#, true).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Ambiguous);
}

#[test]
fn truncated_arguments_have_no_partial_value() {
    let truncated_inputs =
        [(r#"{"city": "Os"#, None), (r#"{"city": "Oslo", "days": 1"#, None), (r#"{"city": "Oslo""#, Some(false))];
    for (arguments, finished) in truncated_inputs {
        let error = create_parser().allow_truncated(true).parse_call("get_weather", arguments, finished).unwrap_err();
        assert_eq!((error.kind(), error.salvage_json()), (ErrorKind::Truncated, None), "{arguments}");
    }
}

#[test]
fn unfinished_call_without_arguments_is_truncated() {
    assert_eq!(create_parser().parse_call("get_weather", "", false).unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
fn finished_call_may_omit_its_closing_delimiter() {
    assert_eq!(
        create_parser().parse_call("get_weather", r#"{"city": "Oslo""#, true).unwrap().value,
        create_weather_call("Oslo")
    );
}

#[test]
fn a_name_matches_across_case_and_separators() {
    for name in ["getWeather", "GET-WEATHER", "functions.get_weather", " get_weather<|channel|>commentary"] {
        assert_eq!(
            create_parser().parse_call(name, r#"{"city": "Oslo"}"#, true).unwrap().value,
            create_weather_call("Oslo"),
            "{name}"
        );
    }
    let error = create_parser().repairs(RepairClass::Syntax).parse_call("getTime", "{}", true).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownTool);
}

#[test]
fn unknown_name_feedback_lists_the_available_tools() {
    for name in ["get_wether", ""] {
        let error =
            create_parser().repairs(RepairClass::Fuzzy).parse_call(name, r#"{"city": "Oslo"}"#, true).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownTool);
        assert!([name, "get_weather", "get_time"].iter().all(|name| error.feedback().contains(name)), "{error}");
    }
    assert_eq!(Parser::schemaless().parse_call("get_time", "{}", true).unwrap_err().kind(), ErrorKind::UnknownTool);
}

#[test]
fn problem_positions_are_relative_to_the_arguments() {
    let error = create_parser().parse_call("get_weather", "{\"city\": \"Oslo\",\n \"days\": 2.5}", true).unwrap_err();
    assert_eq!(error.to_string(), "/days: expected an integer, found `2.5` (line 2, column 10)");
}

#[test]
fn undeclared_argument_is_dropped_only_with_drop_invalid() {
    let arguments = r#"{"city": "Oslo", "dry_run": true}"#;
    assert_eq!(create_parser().parse_call("get_weather", arguments, true).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(
        create_parser().drop_invalid(true).parse_call("get_weather", arguments, true).unwrap().value,
        create_weather_call("Oslo")
    );
}

#[test]
fn json_text_keeps_order_and_digits() {
    let parser = Parser::from_tools(&json!([{"name": "f", "parameters": {"additionalProperties": true}}])).unwrap();
    let parsed = parser.parse_call_json("f", "{z: 123456789012345678901234567890, a: 1}", true).unwrap();
    assert_eq!(parsed.value, r#"{"name":"f","arguments":{"z":123456789012345678901234567890,"a":1}}"#);
}
