//! Streaming calls in every dialect: the name is emitted before the arguments, and each call as soon as it closes.

use sapwood::{ErrorKind, Parser};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    assert_no_failures, assert_no_resets, create_tool_parser, create_weather_call, push_bytewise, stream_and_verify,
    stream_prefix,
};

/// The prefix, call template, separator and suffix of each dialect. In a template, `@C` is the complete call as JSON,
/// and `@A` its arguments.
const DIALECTS: &[[&str; 4]] = &[
    ["", "<tool_call>\n@C\n</tool_call>", "\n", "<|im_end|>"],
    ["", "```json\n@C\n```", "\n", ""],
    ["<|python_tag|>", r#"{"name": "get_weather", "parameters": @A}"#, "; ", "<|eom_id|>"],
    ["", r#"{"type": "function", "name": "get_weather", "parameters": @A}"#, "; ", ""],
    ["[TOOL_CALLS][", r#"{"name": "get_weather", "arguments": @A, "id": "a1b2c3d4e"}"#, ", ", "]"],
    ["<|tool_call|>[", "@C", ", ", "]"],
    ["<tool_call>[", "@C", ", ", "]"],
    ["", "<function_call> @C", "\n", ""],
    ["functools[", "@C", ", ", "]"],
    ["", "<|tool_call|>@C<|/tool_call|>", "", ""],
    ["<tool_calls>\n", "@C", "\n", "\n</tool_calls>"],
    [
        "<|START_ACTION|>[",
        r#"{"tool_call_id": "0", "tool_name": "get_weather", "parameters": @A}"#,
        ", ",
        "]<|END_ACTION|>",
    ],
    ["Action:\n```json\n[", r#"{"tool_name": "get_weather", "parameters": @A}"#, ", ", "]\n```"],
    [
        r#"{"tool_calls": ["#,
        r#"{"id": "c1", "type": "function", "function": {"name": "get_weather", "arguments": "{\"city\": \"Oslo\", \"days\": 2}"}}"#,
        ", ",
        "]}",
    ],
    ["", "<function=get_weather>@A</function>", "", ""],
    ["", "[TOOL_CALLS]get_weather[ARGS]@A", "", ""],
    ["", "[TOOL_CALLS]get_weather[CALL_ID]a1b2c3d4e[ARGS]@A", "", ""],
    ["", "[TOOL_CALLS]get_weather@A", "", ""],
    [
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n```json\n@A\n```<｜tool▁call▁end｜>",
        "\n",
        "<｜tool▁calls▁end｜><｜end▁of▁sentence｜>",
    ],
    [
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>@A<｜tool▁call▁end｜>",
        "",
        "<｜tool▁calls▁end｜>",
    ],
    [
        "<|tool_calls_section_begin|>",
        "<|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>@A<|tool_call_end|>",
        "",
        "<|tool_calls_section_end|>",
    ],
    [
        "",
        "<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>@A<|call|>",
        "<|start|>assistant",
        "",
    ],
    ["", " to=functions.get_weather<|channel|>commentary<|message|>@A<|call|>", "<|start|>assistant", ""],
    ["", "<|channel|>analysis to=functions.get_weather<|message|>@A<|call|>", "<|start|>assistant", ""],
    ["Thought: I need the forecast.\n", "Action: get_weather\nAction Input: @A", "\n", ""],
    ["", "<start_function_call>call:get_weather{city:<escape>Oslo<escape>,days:2}<end_function_call>", "", ""],
    ["", r#"<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>,days:2}<tool_call|>"#, "", ""],
    [
        "",
        "<tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>",
        "\n",
        "",
    ],
    [
        "",
        "<tool_call>get_weather\n<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>\n<arg_key>days</arg_key>\n<arg_value>2</arg_value>\n</tool_call>",
        "\n",
        "",
    ],
    [
        "",
        "<tool_call>get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value><arg_key>days</arg_key><arg_value>2</arg_value></tool_call>",
        "",
        "",
    ],
    [
        "<minimax:tool_call>\n",
        "<invoke name=\"get_weather\">\n<parameter name=\"city\">Oslo</parameter>\n<parameter name=\"days\">2</parameter>\n</invoke>",
        "\n",
        "\n</minimax:tool_call>",
    ],
    [
        "<function_calls>\n",
        "<invoke>\n<tool_name>get_weather</tool_name>\n<parameters>\n<city>Oslo</city>\n<days>2</days>\n</parameters>\n</invoke>",
        "\n",
        "\n</function_calls>",
    ],
    [
        "<｜DSML｜function_calls>\n",
        "<｜DSML｜invoke name=\"get_weather\">\n<｜DSML｜parameter name=\"city\" string=\"true\">Oslo</｜DSML｜parameter>\n<｜DSML｜parameter name=\"days\" string=\"false\">2</｜DSML｜parameter>\n</｜DSML｜invoke>",
        "\n",
        "\n</｜DSML｜function_calls>",
    ],
    ["[", r#"get_weather(city="Oslo", days=2)"#, ", ", "]"],
    ["<|python_start|>[", r#"get_weather(city="Oslo", days=2)"#, ", ", "]<|python_end|>"],
    ["", r#"<|python_tag|>get_weather.call(city="Oslo", days="2")"#, "\n", ""],
    ["```tool_code\n", r#"get_weather(city="Oslo", days=2)"#, "\n", "\n```"],
    ["```tool_code\n", r#"print(default_api.get_weather(city="Oslo", days=2))"#, "\n", "\n```"],
];

/// Generates input in each dialect, with and without leading reasoning and text. Each has three fragments: through the
/// call for Oslo, through the call for Bergen, and the remainder.
fn generate_inputs() -> impl Iterator<Item = [String; 3]> {
    DIALECTS.iter().flat_map(|[text_before, call, between, after]| {
        let call = call.replace("@C", r#"{"name": "get_weather", "arguments": @A}"#);
        let call = call.replace("@A", r#"{"city": "Oslo", "days": 2}"#);
        ["", "<think>get_time()?</think>\nI will look.\n"].map(|preamble| {
            [
                format!("{preamble}{text_before}{call}"),
                format!("{between}{}", call.replace("Oslo", "Bergen")),
                (*after).into(),
            ]
        })
    })
}

#[test]
fn no_dialect_resets() {
    assert_no_resets(&create_tool_parser(), generate_inputs().map(|input| input.concat()));
}

#[test]
fn name_is_emitted_before_the_arguments() {
    let parser = create_tool_parser();
    assert_no_failures(generate_inputs().filter_map(|[first, ..]| {
        let prefix = &first[..first.find("Oslo").unwrap()];
        (stream_prefix(&parser, prefix)[0]["name"] != "get_weather").then(|| format!("{prefix:?}"))
    }));
}

#[test]
fn long_argument_is_emitted_incrementally() {
    let parser = create_tool_parser();
    // String-encoded arguments are not emitted incrementally.
    assert_no_failures(generate_inputs().filter(|[first, ..]| !first.contains(r#""arguments": ""#)).filter_map(
        |[first, ..]| {
            let text_before = &first[..first.find("Oslo").unwrap()];
            let value = stream_prefix(&parser, &format!("{text_before}{}", "far away ".repeat(20)));
            (value[0]["arguments"]["city"].as_str().map_or(0, str::len) < 150)
                .then(|| format!("{text_before:?} emits {value}"))
        },
    ));
}

#[test]
fn each_call_is_yielded_as_it_closes() {
    let parser = create_tool_parser();
    assert_no_failures(generate_inputs().filter_map(|input| {
        let mut stream = parser.stream();
        let yielded_calls = input.each_ref().map(|fragment| {
            push_bytewise(&mut stream, fragment);
            stream.elements("").map(Result::unwrap).collect::<Vec<Value>>()
        });
        assert_eq!(
            stream.finish().unwrap().value,
            json!([create_weather_call("Oslo", 2), create_weather_call("Bergen", 2)]),
            "{input:?}"
        );
        let is_immediate =
            yielded_calls == [vec![create_weather_call("Oslo", 2)], vec![create_weather_call("Bergen", 2)], vec![]];
        (!is_immediate).then(|| format!("{:?} yields {:?}", input[0], yielded_calls.map(|calls| calls.len())))
    }));
}

#[test]
fn unusual_calls_do_not_reset() {
    let inputs = [
        r#"<tool_call>{"arguments": {"city": "Oslo"}, "name": "get_weather"}</tool_call>"#,
        r#"<tool_call>{"name": "get_weather", "arguments": {"city": "a </tool_call> b"}}</tool_call>"#,
        "<tool_call>{name: 'get_weather', arguments: {City: 'Oslo', days: '2',}}</tool_call>",
        "<function=get_weather><parameter=city>a </parameter> b & <c></parameter></function>",
        "<function=get_weather>\n<parameter=city>\n  Oslo\n\n<parameter=days>\n2\n</parameter>\n</function>",
        "Action: get_weather\nAction Input: Oslo\nObservation: sunny\nAction: get_time\nAction Input: {}",
        "[get_time(), get_weather('Oslo', days=2)]",
        "It is sunny.",
    ];
    assert_no_resets(&create_tool_parser(), inputs);
}

#[test]
fn non_calls_and_invalid_calls_are_not_yielded() {
    let inputs = [
        "I could use get_weather(city='Oslo'), but which city do you mean?",
        "<think><tool_call>{\"name\": \"get_time\"}</tool_call></think>No need.",
        "<tool_call>{\"name\": \"get_weather\", \"arguments\": {\"days\": 2}}</tool_call>",
        "<tool_call>{\"name\": \"launch\", \"arguments\": {}}</tool_call>",
        "<tool_call>{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Os",
    ];
    let parser = create_tool_parser();
    assert_no_failures(inputs.into_iter().filter_map(|input| {
        stream_and_verify(&parser, input, 1);
        let mut stream = parser.stream();
        push_bytewise(&mut stream, input);
        let call = stream.elements_json("").next()?;
        Some(format!("{input:?} yields {call}, and parses as {}", crate::summarize_result(&parser.parse(input))))
    }));
}

#[test]
fn call_introduced_as_an_example_is_not_yielded() {
    let (mut stream, input) = (create_tool_parser().stream(), "Example:\nget_time()\nShall I?");
    assert_eq!(create_tool_parser().parse(input).unwrap().value, json!([]));
    push_bytewise(&mut stream, input);
    assert_eq!(stream.elements_json("").next(), None);
}

#[test]
fn yielded_call_inside_unopened_reasoning_is_ambiguous() {
    let mut stream = create_tool_parser().stream();
    stream.push("<function=get_time>{}</function>");
    assert_eq!(stream.elements_json("").count(), 1);
    stream.push("</think><function=get_weather>{city: 'Oslo'}</function>");
    assert_eq!(stream.finish().unwrap_err().kind(), ErrorKind::Ambiguous);
}

/// Generates the same test for each serde enum representation.
macro_rules! generate_tagging_test {
    ($style:ident $(, $key:ident = $name:literal)*) => {
        #[test]
        fn $style() {
            #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
            #[serde(rename_all = "snake_case" $(, $key = $name)*)]
            enum Tool {
                GetWeather { city: String, days: u8 },
                GetTime,
            }

            let parser = Parser::<Vec<Tool>>::from_enum().unwrap();
            let create_weather_variant = |city: &str| Tool::GetWeather { city: city.into(), days: 2 };
            let with_unit = "[get_time(), get_weather(city='Oslo', days='2')]".to_owned();
            let inputs = generate_inputs().map(|input| (input.concat(), [create_weather_variant("Oslo"), create_weather_variant("Bergen")]));
            for (input, expected) in inputs.chain([(with_unit, [Tool::GetTime, create_weather_variant("Oslo")])]) {
                let (mut stream, mut yielded_calls) = (parser.stream(), Vec::<Tool>::new());
                let mut replay = crate::replay::Replay::default();
                for byte in input.bytes() {
                    replay.extend(stream.push([byte]));
                    yielded_calls.extend(stream.elements::<Tool>("").map(Result::unwrap));
                }
                assert!(!yielded_calls.is_empty(), "{input}");
                replay.extend(stream.end(None));
                yielded_calls.extend(stream.elements::<Tool>("").map(Result::unwrap));
                assert_eq!((&yielded_calls[..], replay.reset_count), (&expected[..], 0), "{input}");
                assert_eq!(stream.finish().unwrap().value, expected, "{input}");
            }

            let mut deltas = parser.stream_deltas();
            deltas.push(0, "get_time", "{}");
            deltas.push(1, "get_weather", "{city: 'Oslo', days: '2'}");
            assert_eq!(deltas.take(1).expect("the struct variant").unwrap(), create_weather_variant("Oslo"));
            deltas.call(0).unwrap().end(true);
            assert_eq!(deltas.take(0).expect("the unit variant").unwrap(), Tool::GetTime);
            assert!(deltas.finish().values().all(Result::is_ok));
        }
    };
}

generate_tagging_test!(externally_tagged_enums_are_yielded);
generate_tagging_test!(adjacently_tagged_enums_are_yielded, tag = "name", content = "arguments");
generate_tagging_test!(internally_tagged_enums_are_yielded, tag = "tool");
