//! The metadata of a parse result: call ids, spans, surrounding text and repairs.

use sapwood::{Call, ErrorKind, Parser, RepairClass};
use serde_json::json;

use super::{create_parser, create_time_call, create_weather_call, format_repairs};

#[test]
fn call_ids_are_preserved_and_excluded_from_arguments() {
    let dialects = [
        (r#"[TOOL_CALLS][{"name": "get_weather", "arguments": A, "id": "a1b2c3d4e"}]"#, Some("a1b2c3d4e")),
        ("[TOOL_CALLS]get_weather[CALL_ID]a1b2c3d4e[ARGS]A", Some("a1b2c3d4e")),
        (
            r#"<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "get_weather", "parameters": A}]<|END_ACTION|>"#,
            Some("0"),
        ),
        (
            r#"{"tool_calls": [{"id": "c1", "type": "function", "function": {"name": "get_weather", "arguments": "{\"city\": \"Oslo\"}"}}]}"#,
            Some("c1"),
        ),
        (r#"{"type": "function_call", "call_id": "c2", "name": "get_weather", "arguments": A}"#, Some("c2")),
        (r#"{"type": "tool_use", "id": "toolu_1", "name": "get_weather", "input": A}"#, Some("toolu_1")),
        (
            "<|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>A<|tool_call_end|>",
            Some("functions.get_weather:0"),
        ),
        (r#"<tool_call>{"name": "get_weather", "arguments": A}</tool_call>"#, None),
        ("get_weather(city='Oslo')", None),
    ];
    for (input, id) in dialects {
        let input = input
            .replace(": A", r#": {"city": "Oslo"}"#)
            .replace("]A", r#"]{"city": "Oslo"}"#)
            .replace(">A", r#">{"city": "Oslo"}"#);
        let parsed = create_parser().parse(&input).unwrap();
        assert_eq!((parsed.value, parsed.calls[0].id()), (json!([create_weather_call("Oslo")]), id), "{input}");
    }
}

#[test]
fn a_parameter_named_id_is_an_argument() {
    let tools = json!([{"name": "close", "parameters": {"properties": {"id": {"type": "string"}}}}]);
    for input in [r#"{"name": "close", "arguments": {"id": "7"}}"#, r#"{"name": "close", "id": "7"}"#] {
        let parsed = Parser::from_tools(&tools).unwrap().parse(input).unwrap();
        assert_eq!((&parsed.value[0]["arguments"], parsed.calls[0].id()), (&json!({"id": "7"}), None), "{input}");
    }
}

#[test]
fn calls_have_their_declared_name_and_span() {
    let input = "Voilà:\n[GetTime(), functions.get_weather(city='Oslo')]";
    let parsed = create_parser().parse(input).unwrap();
    assert_eq!(parsed.calls.iter().map(Call::name).collect::<Vec<_>>(), ["get_time", "get_weather"]);
    let source_texts: Vec<_> = parsed.calls.iter().map(|call| &input[call.span()]).collect();
    assert_eq!(source_texts, ["GetTime()", "functions.get_weather(city='Oslo')"]);
}

#[test]
fn prose_contains_only_user_visible_text() {
    let inputs = [
        ("[get_time()]", ""),
        (
            "One moment.\n<tool_call>{\"name\": \"get_time\"}</tool_call>\nBack soon.<|im_end|>",
            "One moment.\nBack soon.",
        ),
        ("<think>Perhaps get_weather(city='Oslo').</think>Checking.\n```tool_code\nget_time()\n```", "Checking."),
        ("Checking.\n<function=get_time>{}</function>\n<tool_response>noon</tool_response>\nIt is noon.", "Checking."),
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.get_time<|message|>{}<|call|>",
            "",
        ),
    ];
    for (input, prose) in inputs {
        let parsed = create_parser().parse(input).unwrap();
        assert_eq!((parsed.value, parsed.prose.as_str()), (json!([create_time_call()]), prose), "{input}");
    }
}

#[test]
fn input_without_a_call_is_returned_as_prose() {
    let input = "I cannot do that. The tool get_time() only tells the time.";
    let parsed = create_parser().parse(input).unwrap();
    assert_eq!((parsed.value, parsed.calls.len(), parsed.prose.as_str()), (json!([]), 0, input));
}

#[test]
fn value_reparses_at_zero_cost() {
    for value in [json!([]), json!([create_weather_call("Oslo"), create_time_call()])] {
        let parsed = create_parser().parse(&value.to_string()).unwrap();
        assert_eq!((parsed.value, parsed.cost, parsed.prose.as_str()), (value, 0, ""));
    }
}

#[test]
fn repairs_have_a_value_path_and_an_input_span() {
    let input = r#"Voilà: [{"name": "get_time", "arguments": {}}, {"name": "getWeather", "arguments": {"City": 'Oslo', "days": "2"}}]"#;
    let parsed = create_parser().parse(input).unwrap();
    assert_eq!(
        format_repairs(&parsed, input),
        [
            "surrounding_text  Voilà:",
            "name_spelling /1 getWeather",
            "key_spelling /1/arguments/city \"City\"",
            "quotes /1/arguments/city 'Oslo'",
            "to_number /1/arguments/days \"2\"",
        ]
    );
    assert_eq!(parsed.repairs.iter().map(|repair| repair.cost()).sum::<u32>(), parsed.cost);
}

#[test]
fn dialect_is_reported_as_one_repair_per_call() {
    let input = r#"[get_time(), get_weather(city="Oslo", days=2)]"#;
    let parsed = create_parser().parse(input).unwrap();
    assert_eq!(
        format_repairs(&parsed, input),
        ["dialect /0 get_time()", r#"dialect /1 get_weather(city="Oslo", days=2)"#]
    );
}

#[test]
fn fuzzy_repairs_are_opt_in() {
    let tools = json!([{"name": "mail", "parameters": {"properties": {"recipient": {}}, "required": ["recipient"]}}]);
    let (parser, input) = (Parser::from_tools(&tools).unwrap(), "mail(recipeint='ada')");
    assert_eq!(parser.parse(input).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(parser.repairs(RepairClass::Fuzzy).parse(input).unwrap().value[0]["arguments"]["recipient"], "ada");
}

#[test]
fn a_disabled_repair_fails_only_the_call_that_needs_it() {
    let tools = json!([{"name": "roll", "parameters": {"properties": {"sides": {"type": "integer"}}}}]);
    let parser = Parser::from_tools(&tools).unwrap().disabled_repairs([sapwood::RepairKind::ExtraComma]);
    let input = r#"[{"name": "roll", "arguments": {"sides": 6}}, {"name": "roll", "arguments": {"sides": 8,}}]"#;
    let error = parser.parse(input).unwrap_err();
    assert_eq!(error.calls().iter().map(|call| call.json().is_ok()).collect::<Vec<_>>(), [true, false]);

    let error = parser.parse_call("roll", r#"{"sides": 8,}"#, true).unwrap_err();
    assert_eq!((error.kind(), error.problems()[0].span()), (ErrorKind::Mismatch, 11..12));
    assert!(error.to_string().contains("`extra_comma`"), "{error}");
}

#[test]
fn a_position_on_which_both_orders_agree_is_not_ambiguous() {
    let parameters =
        json!({"properties": {"file": {}, "height": {}, "width": {}}, "required": ["file", "width", "height"]});
    let parser = Parser::from_tools(&json!([{"name": "resize", "parameters": parameters}])).unwrap();
    let arguments = json!({"file": "a.png", "width": 1, "height": 2});
    assert_eq!(parser.parse("resize('a.png', width=1, height=2)").unwrap().value[0]["arguments"], arguments);
}

#[test]
fn positional_arguments_follow_the_known_parameter_order() {
    let parameters = json!({"properties": {"width": {}, "height": {}}, "required": ["height", "width"]});
    let keeps_order = parameters["properties"].as_object().unwrap().keys().next().unwrap() == "width";
    let parser = Parser::from_tools(&json!([{"name": "resize", "parameters": parameters}])).unwrap();
    let result = parser.parse("resize(1, 2)").map(|parsed| parsed.value[0]["arguments"].clone());
    let expected = if keeps_order { Err(ErrorKind::Ambiguous) } else { Ok(json!({"height": 1, "width": 2})) };
    assert_eq!(result.map_err(|error| error.kind()), expected);
}
