//! Dialects that are added at run time.

use sapwood::{CallPolicy, Dialect, ErrorKind, Event, Options, Parser};
use serde_json::{Value, json};

use crate::summarize_result;

const PLACEHOLDERS: [&str; 11] =
    ["$CALL", "$END", "$OPEN", "$CLOSE", "$ARGS", "$KEY", "$VALUE", "$RESULT", "$STOP", "$PLAN", "$DONE"];

/// Sets of markers, in the order of `PLACEHOLDERS`.
#[rustfmt::skip]
const MARKER_SETS: &[[&str; 11]] = &[
    ["@@CALL", "@@END", "@@CALLS", "@@ENDS", "@@ARGS", "@@KEY", "@@VAL", "@@RESULT", "@@STOP", "<<plan", "plan>>"],
    ["⟦call⟧", "⟦/call⟧", "⟦all⟧", "⟦/all⟧", "→", "🔑", "＝", "⟦结果⟧", "∎", "思考开始", "思考结束"],
    ["%%call%%", "%%end%%", "%%[", "]%%", "::", "%%k", "%%v", "%%result%%", "%%stop%%", "%%plan", "%%done"],
    ["TOOL>>", "<<TOOL", "TOOLS>>", "<<TOOLS", "WITH", "KEY_", "_IS_", "OUT>>", "EOF", "PLAN:", "ANSWER:"],
    ["call>", "end>", "calls>", "ends>", "args>", "key>", "value>", "result>", "stop>", "plan>", "done>"],
    ["{{call}}", "{{end}}", "[[all]]", "[[/all]]", "((args))", "#key#", "#value#", "//result", "1stop", "(*", "*)"],
    // Built-in markers, with other roles.
    ["<think>", "</think>", "[INST]", "[/INST]", "<|im_end|>", "[ARGS]", "<tool_call>", "Action:", "to=", "<invoke>", "</invoke>"],
];

/// A value and its prose, or the kind of an error.
type Expected = Result<(Value, &'static str), ErrorKind>;

fn create_dialect(markers: &[&str; 11]) -> Dialect {
    Dialect::new("acme")
        .call_start(markers[0])
        .call_end(markers[1])
        .section_start(markers[2])
        .section_end(markers[3])
        .separator(markers[4])
        .argument_key(markers[5])
        .argument_value(markers[6])
        .result(markers[7])
        .end_of_response(markers[8])
        .reasoning(markers[9], markers[10])
        .namespace("acme::")
}

fn create_parser(dialect: Dialect) -> Parser {
    let properties = json!({"city": {"type": "string"}, "days": {"type": "integer"}});
    let tools = json!([{"name": "get_weather", "parameters": {"properties": properties}}, {"name": "get_time"}]);
    Parser::from_tools(&tools).unwrap().call_policy(CallPolicy::Marked).dialects([dialect]).unwrap()
}

fn fill_template(template: &str, markers: &[&str; 11]) -> String {
    PLACEHOLDERS
        .iter()
        .zip(markers)
        .fold(template.into(), |text, (placeholder, marker)| text.replace(placeholder, marker))
}

/// Checks that each chunk size gives the result of `parse`. Returns whether any stream was reset.
fn check_streams(parser: &Parser, input: &str) -> bool {
    let (expected, mut has_reset) = (summarize_result(&parser.parse(input)), false);
    for chunk_bytes in [1, 2, 3, 5, 8, 13, input.len()] {
        let mut stream = parser.stream();
        for chunk in input.as_bytes().chunks(chunk_bytes) {
            stream.push(chunk).for_each(|event| has_reset |= matches!(event, Event::Reset));
        }
        stream.end(None).for_each(|event| has_reset |= matches!(event, Event::Reset));
        assert_eq!(summarize_result(&stream.finish()), expected, "{input:?} in chunks of {chunk_bytes} bytes");
    }
    has_reset
}

/// Parses each template with each set of markers, and compares the result to a value and prose, or to an error kind.
fn check_templates(create: impl Fn(Dialect) -> Parser, cases: &[(&str, Expected)]) {
    let mut failures = Vec::new();
    for markers in MARKER_SETS {
        let parser = create(create_dialect(markers));
        for (template, expected) in cases {
            let input = fill_template(template, markers);
            let result = parser.parse(&input);
            let actual = result.as_ref().map(|parsed| (parsed.value.clone(), parsed.prose.as_str()));
            let has_reset = check_streams(&parser, &input);
            if actual.map_err(sapwood::Error::kind) != *expected || has_reset && expected.is_ok() {
                failures.push(format!("{input:?} (reset: {has_reset}): {:.200}", summarize_result(&result)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn literals_mark_calls_of_every_shape() {
    let weather = json!({"name": "get_weather", "arguments": {"city": "Oslo", "days": 2}});
    let time = json!({"name": "get_time", "arguments": {}});
    let (one, two) = (json!([weather]), json!([weather, time]));
    let cases = [
        (r#"Hetki$CALL{"name": "get_weather", "arguments": {"city": "Oslo", "days": 2}}$END"#, (&one, "Hetki")),
        (r#"稍等$CALLget_weather$ARGS{"city": "Oslo", "days": 2}$ENDValmis."#, (&one, "稍等\nValmis.")),
        (r#"Nro 12$CALL acme::get_weather {"city": "Oslo", "days": 2} $END"#, (&one, "Nro 12")),
        ("$CALL get_weather(city='Oslo', days=2) $END\n$CALL get_time $END", (&two, "")),
        ("$CALLget_weather$KEYcity$VALUEOslo$KEYdays$VALUE2$END$CALLget_time$END", (&two, "")),
        ("$CALL get_weather\n$KEY city $VALUE Oslo\n$KEY days $VALUE 2\n$END", (&one, "")),
        ("Hetki.\n$OPEN\nget_weather(city='Oslo', days=2)\nget_time()\n$CLOSE", (&two, "Hetki.")),
        ("$CALL get_weather('Oslo', 2) $END$RESULT 4 $CALL get_time() $END", (&one, "")),
        ("$CALL get_weather('Oslo', 2) $END$STOP$CALL get_time() $END", (&one, "")),
        ("$PLAN $CALL get_time() $END $DONE$CALL get_weather('Oslo', 2) $END", (&one, "")),
        ("Aurinko paistaa.", (&json!([]), "Aurinko paistaa.")),
    ];
    check_templates(create_parser, &cases.map(|(template, (value, prose))| (template, Ok((value.clone(), prose)))));
}

#[test]
fn incomplete_calls_are_errors() {
    let cases = [
        ("$CALL", ErrorKind::Truncated),
        ("$CALL get_weather $KEY city $VALUE Os", ErrorKind::Truncated),
        ("$PLAN $CALL get_time() $END", ErrorKind::Truncated),
        (r#"$CALL get_tide {"city": "Oslo"} $END"#, ErrorKind::UnknownTool),
        ("$CALL get_weather for Oslo $END", ErrorKind::Mismatch),
    ];
    check_templates(create_parser, &cases.map(|(template, kind)| (template, Err(kind))));
}

#[test]
fn no_prefix_or_malformed_call_gives_a_wrong_argument() {
    let templates = [
        r#"$CALLget_weather$ARGS{"city": "Oslo"}$END"#,
        r#"$CALL get_weather {"city": Oslo$END"#,
        r#"$CALL get_weather {"city": "Oslo}$END"#,
        r#"$CALL get_weather {"city": "Oslo$END$CALL get_weather {"city": "Oslo"}$END"#,
        "$CALL get_weather(city=Oslo $END\n$CALL get_weather(city=Oslo) $END",
        "$CALL get_weather $ARGS Oslo$END",
        "$CALL get_weather $KEY city $VALUE Oslo$END",
    ];
    for markers in MARKER_SETS {
        let parser = create_parser(create_dialect(markers));
        for input in templates.map(|template| fill_template(template, markers)) {
            let prefixes = input.char_indices().map(|(length, _)| (&input[..length], Some(false)));
            for (text, finished) in prefixes.chain([(input.as_str(), None), (input.as_str(), Some(true))]) {
                let Ok(parsed) = parser.parse_with(text, finished) else { continue };
                for call in parsed.value.as_array().unwrap() {
                    assert_eq!(call["arguments"], json!({"city": "Oslo"}), "{text:?}, finished: {finished:?}");
                }
            }
        }
    }
}

#[test]
fn a_marker_in_a_string_or_in_backticks_is_text() {
    for markers in MARKER_SETS {
        let (parser, city) = (create_parser(create_dialect(markers)), format!("a {}", markers.join(" ")));
        let input =
            fill_template("$CALL get_weather CITY $END", markers).replace("CITY", &json!({"city": city}).to_string());
        assert_eq!(parser.parse(&input).unwrap().value[0]["arguments"]["city"], city);
        assert!(!check_streams(&parser, &input), "{input}");
        let input = fill_template("Write `$CALL` before a call.", markers);
        assert_eq!(parser.parse(&input).unwrap().value, json!([]), "{input}");
    }
}

#[test]
fn a_value_with_an_end_marker_keeps_its_whitespace() {
    let dialect = Dialect::new("acme").call_start("@c").call_end("@/c").argument_key("@k").argument_key_end("@/k");
    let parser = create_parser(dialect.argument_value("@v").argument_value_end("@/v"));
    let input = "@cget_weather@kcity@/k@v a@b <c> @/v\n@kdays@/k@v2@/v@/c";
    assert_eq!(parser.parse(input).unwrap().value[0]["arguments"], json!({"city": " a@b <c> ", "days": 2}));
    assert!(!check_streams(&parser, input));
    if let Ok(parsed) = parser.parse("@cget_weather@kcity@/k@vOslo@kdays@/k@v2@/v@/c") {
        assert_eq!(parsed.value[0]["arguments"], json!({"city": "Oslo", "days": 2}));
    }
}

#[test]
fn a_tool_name_may_contain_a_marker() {
    let parser = create_parser(Dialect::new("acme").call_start("@").call_end("eat"));
    let input = "@get_weather(days=2)eat@get_timeeat";
    let expected = json!([{"name": "get_weather", "arguments": {"days": 2}}, {"name": "get_time", "arguments": {}}]);
    assert_eq!(parser.parse(input).unwrap().value, expected);
    assert!(!check_streams(&parser, input));
}

#[test]
fn reasoning_markers_apply_to_values() {
    let create = |dialect| Parser::schemaless().dialects([dialect]).unwrap();
    let value = || Ok((json!({"n": [[2]]}), ""));
    let cases = [
        (r#"$PLAN {"n": 1} $DONE{"n": [[2]]}"#, value()),
        (r#"Hyvä$PLAN{"n": 1}$DONE {"n": [[2]]}"#, value()),
        (r#"$PLAN {"n": 1}"#, Err(ErrorKind::Truncated)),
    ];
    check_templates(create, &cases);
    let cases = [(r#"Ehkä {"n": 1}$DONE{"n": [[2]]}"#, value())];
    check_templates(|dialect| create(dialect).in_reasoning(true), &cases);
    for markers in MARKER_SETS {
        let input = fill_template(cases[0].0, markers);
        assert_eq!(create(create_dialect(markers)).parse(&input).unwrap().value["n"], json!([[2]]), "{input}");
    }
}

#[test]
fn dialects_apply_to_native_calls_and_can_be_removed() {
    let parser = create_parser(create_dialect(&MARKER_SETS[0]));
    assert_eq!(parser.parse_call("acme::get_time", "{}", true).unwrap().value["name"], "get_time");
    let parser = parser.dialects([]).unwrap();
    assert_eq!(parser.parse_call("acme::get_time", "{}", true).unwrap_err().kind(), ErrorKind::UnknownTool);
}

#[test]
fn an_invalid_dialect_is_an_error_that_names_the_cause() {
    let many_markers: Vec<_> = (0..257).map(|index| format!("@{index}")).collect();
    for (dialects, cause) in [
        (
            json!([{"name": "a", "call_start": [""]}]),
            r#"`call_start` of "a": expected a marker, found an empty string"#,
        ),
        (json!([{"result": ["x".repeat(49)]}]), "`result`: expected a marker of at most 48 bytes"),
        (json!([{"separator": [" :"]}]), "without leading or trailing whitespace"),
        (json!([{"call_begin": ["@"]}]), "`call_begin`: unknown key; expected name, call_start, "),
        (json!([{"call_start": ["%%"]}, {"call_end": "%%"}]), r#"found "%%", which is already in `call_start`"#),
        (json!([{"call_start": [1]}]), "`call_start`: expected an array of strings, found `[1]`"),
        (json!([{"reasoning": ["<<", ">>"]}]), "expected an array of [opening, closing] pairs"),
        (json!([{"argument_key": ["@k"]}]), "expected `argument_value` as well"),
        (json!([{"call_start": many_markers}]), "expected at most 256 markers, found 257"),
        (json!(["acme"]), "expected a dialect as an object"),
        (json!("acme"), "expected an array of dialects"),
    ] {
        let message = Options::default().set("dialects", &dialects).unwrap_err().to_string();
        assert!(message.starts_with("`dialects`: ") && message.contains(cause), "{message}");
    }
    assert!(Parser::schemaless().dialects([Dialect::new("a").reasoning("", ">>")]).is_err());
}
