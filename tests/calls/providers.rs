//! Tool lists, arguments and results in the formats of the providers.

use sapwood::{CallFormat, ErrorKind, Parser, standard_tools};
use serde_json::{Value, json};

use super::create_parser;

#[test]
fn each_format_declares_the_same_tool() {
    let schema = json!({"type": "object", "properties": {"sides": {"type": "integer"}}, "required": ["sides"]});
    let function = json!({"name": "roll", "parameters": schema});
    let bedrock = json!([
        {"toolSpec": {"name": "roll", "inputSchema": {"json": schema}}},
        {"cachePoint": {"type": "default"}},
        {"systemTool": {"name": "nova_grounding"}},
    ]);
    for tools in [
        json!({"modelId": "m", "toolConfig": {"tools": bedrock, "toolChoice": {"auto": {}}}}),
        bedrock,
        json!([{"type": "function", "function": function}, {"type": "document_library", "library_ids": ["a"]}]),
        json!([{"type": "namespace", "name": "dice", "tools": [function]}, {"type": "web_search_preview_2025_03_11"}]),
        json!([{"name": "roll", "input_schema": schema}, {"type": "web_search_20250305", "name": "web_search"}]),
        json!({"tools": [{"functionDeclarations": [function]}, {"googleSearch": {}}], "toolConfig": {}}),
        json!([{"function_declarations": [function]}, {"function_declarations": null, "url_context": {}, "code_execution": {}}]),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "roll", "inputSchema": schema}]}}),
        json!([{"name": "roll", "parameter_definitions": {"sides": {"type": "int", "required": true}}}]),
    ] {
        let expected = json!({"name": "roll", "description": "", "parameters": schema});
        assert_eq!(standard_tools(&tools).unwrap(), [expected], "{tools}");
        let calls = Parser::from_tools(&tools).unwrap().parse("[roll(sides='6')]").unwrap().value;
        assert_eq!(calls, json!([{"name": "roll", "arguments": {"sides": 6}}]), "{tools}");
    }
}

#[test]
fn cohere_types_are_converted() {
    let definitions = json!({"ids": {"type": "List[int]"}, "labels": {"type": "Dict[str, int]"}});
    let parser = Parser::from_tools(&json!({"name": "tag", "parameter_definitions": definitions})).unwrap();
    let call = parser.parse_call("tag", "{ids: ['1'], labels: {a: 1}}", true).unwrap().value;
    assert_eq!(call["arguments"], json!({"ids": [1], "labels": {"a": 1}}));
}

#[test]
fn a_predefined_tool_accepts_any_arguments() {
    let parser = Parser::from_tools(&json!([{"type": "bash_20250124", "name": "bash"}])).unwrap();
    assert_eq!(
        parser.parse_call("bash", "{command: 'ls'}", true).unwrap().value["arguments"],
        json!({"command": "ls"})
    );
}

#[test]
fn an_unknown_entry_is_a_schema_error() {
    for (entry, path) in [
        (json!({"toolSpecification": {"name": "roll"}}), "/0"),
        (json!({"roll": {"description": "Rolls a die."}}), "/0"),
        (json!({"type": "funtion", "fn": {"name": "roll"}}), "/0"),
        (json!({"name": "roll", "args_schema": {"type": "object"}}), "/0"),
        (json!({"googleSearch": {}, "functionDeclaration": {"name": "roll"}}), "/0"),
        (json!({"toolSpec": {"inputSchema": {"json": {}}}}), "/0/toolSpec"),
        (json!({"toolSpec": {"name": "a", "inputSchema": {"json": {"type": 1}}}}), "/0/toolSpec/inputSchema/json/type"),
        (json!({"name": "roll", "parameter_definitions": {"sides": 1}}), "/0/parameter_definitions"),
        (json!({}), "/0"),
        (json!("roll"), "/0"),
    ] {
        let error = Parser::from_tools(&json!([entry])).unwrap_err();
        assert_eq!((error.kind(), error.problems()[0].path()), (ErrorKind::Schema, path), "{entry}");
    }
}

#[test]
fn decoded_arguments_are_aligned() {
    let parse = |arguments| create_parser().parse_call_value("getWeather", &arguments);
    let expected = json!({"name": "get_weather", "arguments": {"city": "a \"b\"\n\\n", "days": 2}});
    let arguments = json!({"City": "a \"b\"\n\\n", "days": "2"});
    assert_eq!(parse(arguments.to_string().into()).unwrap().value, expected);
    assert_eq!(parse(arguments).unwrap().value, expected);
    assert_eq!(parse(json!({"city": "Oslo", "days": 2.5})).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(parse(json!(r#"{"city": "Os"#)).unwrap_err().kind(), ErrorKind::Truncated);
    assert_eq!(create_parser().parse_call_value("get_time", &Value::Null).unwrap().value["arguments"], json!({}));
}

#[test]
fn calls_convert_to_each_format() {
    let input = r#"[TOOL_CALLS]get_weather[CALL_ID]a1[ARGS]{city: "Oslo"}"#;
    let parsed = create_parser().parse(input).unwrap();
    let function = json!({"name": "get_weather", "arguments": r#"{"city":"Oslo"}"#});
    for (format, expected) in [
        (CallFormat::OpenAi, json!({"id": "a1", "type": "function", "function": function})),
        (
            CallFormat::Anthropic,
            json!({"type": "tool_use", "id": "a1", "name": "get_weather", "input": {"city": "Oslo"}}),
        ),
    ] {
        let text = format.format_json([("get_weather", Some("a1"), r#"{"city":"Oslo"}"#)]);
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), json!([expected]));
        assert_eq!(parsed.format_calls(format), [expected]);
        assert_eq!(create_parser().parse("It is sunny.").unwrap().format_calls(format).len(), 0);
        assert_eq!(create_parser().parse_call("get_time", "", true).unwrap().format_calls(format).len(), 1);
    }
}

#[test]
fn a_missing_invalid_or_repeated_id_is_generated() {
    let long_id = "a".repeat(41);
    let model_ids = [Some("a1"), Some("a1"), None, None, Some("functions.f:0"), Some(&*long_id), Some("a b")];
    for (format, prefix, retained_index) in [(CallFormat::OpenAi, "call_", 4), (CallFormat::Anthropic, "toolu_", 5)] {
        let blocks: Vec<Value> =
            serde_json::from_str(&format.format_json(model_ids.map(|id| ("f", id, "{}")))).unwrap();
        let ids: Vec<_> = blocks.iter().map(|block| block["id"].as_str().unwrap()).collect();
        for (index, &id) in ids.iter().enumerate() {
            let is_expected = if [0, retained_index].contains(&index) {
                Some(id) == model_ids[index]
            } else {
                id.starts_with(prefix)
            };
            assert!(is_expected && !ids[..index].contains(&id), "{ids:?}");
        }
    }
}

#[test]
fn an_unknown_tool_error_lists_the_nearest_names_first() {
    let names = (0..100).map(|index| format!("task_{index}")).chain(["read_file".into(), "list_files".into()]);
    let parser = Parser::from_tools(&names.map(|name| json!({"name": name})).collect()).unwrap();
    for name in ["functions.raed_file", "fileRead"] {
        let message = parser.parse_call(name, "{}", true).unwrap_err().to_string();
        assert!(message.contains(r#"one of the tools "read_file", "list_files", "task_0""#), "{message}");
        assert!(message.contains("and 82 more"), "{message}");
    }
}
