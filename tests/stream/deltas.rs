//! Provider-native calls, streamed as deltas.

use sapwood::ErrorKind;
use serde_json::json;

use super::{create_tool_parser, create_weather_call, format_event, get_partial_value};
use crate::replay::Replay;
use crate::summarize_result;

#[test]
fn calls_may_be_interleaved() {
    let arguments = [r#"{"city": "Tromsø", "days": 2}"#, "{City: 'Bergen', days: '13',}"];
    let (mut deltas, mut replays) = (create_tool_parser().stream_deltas(), [Replay::default(), Replay::default()]);
    let mut yielded_calls = Vec::new();
    for offset in 0..40 {
        for (index, replay) in replays.iter_mut().enumerate() {
            let fragment = arguments[index].as_bytes().get(offset..=offset).unwrap_or_default();
            replay.extend(deltas.push(index, if offset == 0 { "get_weather" } else { "" }, fragment));
            assert_eq!(get_partial_value(deltas.call(index).unwrap()), replay.value);
            yielded_calls.extend(deltas.take(index).map(|call| (offset + 1, call.unwrap())));
        }
    }
    assert_eq!(
        yielded_calls,
        [
            (arguments[1].len(), create_weather_call("Bergen", 13)),
            (arguments[0].len(), create_weather_call("Tromsø", 2))
        ]
    );
    for (index, call) in deltas.finish() {
        assert_eq!((replays[index].reset_count, replays[index].value.clone()), (0, Some(call.unwrap().value)));
    }
}

#[test]
fn name_is_emitted_immediately() {
    let mut deltas = create_tool_parser().stream_deltas();
    let events: Vec<_> = deltas.push(7, "get_weather", "").map(format_event).collect();
    assert_eq!(events, ["set  {}", r#"set /name "get_weather""#, "set /arguments {}"]);
    assert!(deltas.take(7).is_none() && deltas.take(0).is_none() && deltas.call(0).is_none());
}

#[test]
fn a_name_may_be_split_repeated_or_late() {
    for names in [["get_", "weather", ""], ["get_weather"; 3], ["", "", "get_weather"]] {
        let (mut deltas, mut replay) = (create_tool_parser().stream_deltas(), Replay::default());
        for (name, fragment) in names.into_iter().zip(["", r#"{"city": "Os"#, r#"lo", "days": 2}"#]) {
            replay.extend(deltas.push(0, name, fragment));
        }
        assert_eq!(deltas.take(0).unwrap().unwrap(), create_weather_call("Oslo", 2), "{names:?}");
        assert_eq!((replay.reset_count, replay.value.clone()), (0, Some(create_weather_call("Oslo", 2))), "{names:?}");
    }
}

#[test]
fn finish_equals_parse_call_for_each_call() {
    let calls = [
        ("get_time", ""),
        ("launch", "{}"),
        ("get_weather", r#"{"days": 2}"#),
        ("get_weather", r#"{"city": "Os"#),
        ("get_weather", r#"{"city": "Oslo", "days": 2"#),
        ("get_weather", r#"{"city": "Oslo"}{"city": "Bergen"}"#),
        ("functions.get_weather", r#""{\"city\": \"Oslo\"}""#),
    ];
    for finished in [None, Some(true), Some(false)] {
        let mut deltas = create_tool_parser().stream_deltas();
        for (index, (name, arguments)) in calls.into_iter().enumerate() {
            deltas.push(index, name, arguments);
        }
        assert!((0..5).all(|index| deltas.take(index).is_none()));
        for (result, (name, arguments)) in deltas.finish_with(finished).values().zip(calls) {
            assert_eq!(
                summarize_result(result),
                summarize_result(&create_tool_parser().parse_call(name, arguments, finished))
            );
        }
    }
}

#[test]
fn a_call_with_no_arguments_is_yielded_at_its_end() {
    let mut deltas = create_tool_parser().stream_deltas();
    deltas.push(0, "get_time", "");
    deltas.call(0).unwrap().end(true);
    assert_eq!(deltas.take(0).unwrap().unwrap(), json!({"name": "get_time", "arguments": {}}));
}

#[test]
fn a_unit_variant_is_yielded_as_its_arguments_close() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    enum Tool {
        Stop,
        Go { steps: u8 },
    }

    let mut deltas = sapwood::Parser::<Vec<Tool>>::from_enum().unwrap().stream_deltas();
    deltas.push(0, "Stop", "{}");
    assert_eq!(deltas.take(0).map(Result::unwrap), Some(Tool::Stop));
}

#[test]
fn a_delta_after_the_end_is_ignored() {
    let mut deltas = create_tool_parser().stream_deltas();
    deltas.push(0, "get_time", "{}");
    deltas.call(0).unwrap().end(true);
    assert_eq!(deltas.push(0, "x", "{}").map(format_event).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_contradicted_call_is_an_error() {
    let mut deltas = create_tool_parser().stream_deltas_json();
    deltas.push(0, "get_weather", r#"{"city": "Oslo"}"#);
    assert_eq!(deltas.take(0).unwrap().unwrap(), r#"{"name":"get_weather","arguments":{"city":"Oslo"}}"#);
    deltas.push(0, "", r#", "days": 2}"#);
    assert!(deltas.take(0).is_none());
    assert_eq!(deltas.finish()[&0].as_ref().unwrap_err().kind(), ErrorKind::Ambiguous);
}
