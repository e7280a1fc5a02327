//! Input with an invalid or truncated call: per-call outcomes, feedback, and the options that accept the other calls.

use sapwood::{Error, ErrorKind, RepairKind};
use serde_json::{Value, json};

use super::{create_parser, create_time_call, create_weather_call, format_repairs};
use crate::get_error_paths;

/// Returns the value or error kind of each call in `error`.
fn collect_outcomes(error: &Error) -> Vec<Result<Value, ErrorKind>> {
    error.calls().iter().map(|outcome| outcome.value().map_err(|error| error.kind())).collect()
}

#[test]
fn each_call_has_an_outcome() {
    let input = "[get_time(), get_weather(city='Oslo', days=2.5), get_tide(port='Bergen'), get_weather(city='Rome')]";
    let error = create_parser().parse(input).unwrap_err();
    assert_eq!((error.kind(), get_error_paths(&error)), (ErrorKind::UnknownTool, vec!["/1/arguments/days", "/2"]));
    assert_eq!(
        collect_outcomes(&error),
        [
            Ok(create_time_call()),
            Err(ErrorKind::Mismatch),
            Err(ErrorKind::UnknownTool),
            Ok(create_weather_call("Rome"))
        ]
    );
    assert_eq!(error.salvage_json(), None);

    let unknown = error.calls()[2].call();
    assert_eq!((unknown.name(), &input[unknown.span()]), ("get_tide", "get_tide(port='Bergen')"));
    assert_eq!(error.calls()[0].json().unwrap(), r#"{"name":"get_time","arguments":{}}"#);
}

#[test]
fn call_feedback_covers_only_that_call() {
    let error = create_parser().parse("[get_weather(city='Oslo', days=2.5), get_tide(port='Bergen')]").unwrap_err();
    let feedback: Vec<_> = error.calls().iter().map(|outcome| outcome.json().unwrap_err().feedback()).collect();
    assert_eq!(
        feedback,
        [
            "Your tool call does not fit the tool's parameters.\n\
             - /days: expected an integer, found `2.5`\n\
             Make the call again, corrected.",
            "Your reply calls a tool that does not exist.\n\
             - expected one of the tools \"get_time\", \"get_weather\", found `get_tide`\n\
             Call only the tools on offer.",
        ]
    );
    assert!(["/0/arguments/days", "get_tide"].iter().all(|part| error.feedback().contains(part)), "{error}");
}

#[test]
fn invalid_call_keeps_its_id() {
    let input = "[TOOL_CALLS]get_time[CALL_ID]a1[ARGS]{}[TOOL_CALLS]get_weather[CALL_ID]b2[ARGS]{}";
    let error = create_parser().parse(input).unwrap_err();
    let ids: Vec<_> = error.calls().iter().map(|outcome| outcome.call().id()).collect();
    assert_eq!(
        (ids, collect_outcomes(&error)),
        (vec![Some("a1"), Some("b2")], vec![Ok(create_time_call()), Err(ErrorKind::Mismatch)])
    );
}

#[test]
fn call_without_a_name_is_reported() {
    let input = "<tool_call>{\"name\": \"get_time\"}</tool_call>\n<tool_call>{\"arguments\": {\"x\": 1}}</tool_call>";
    assert_eq!(
        collect_outcomes(&create_parser().parse(input).unwrap_err()),
        [Ok(create_time_call()), Err(ErrorKind::Mismatch)]
    );
}

#[test]
fn input_level_error_has_no_outcomes() {
    let error = create_parser().parse(" \n").unwrap_err();
    assert_eq!((error.kind(), error.calls().len()), (ErrorKind::Empty, 0));
    assert!(error.feedback().ends_with("Answer, or call a tool."));

    let error = create_parser().max_bytes(4).parse("[get_time()]").unwrap_err();
    assert_eq!((error.kind(), error.calls().len()), (ErrorKind::Limit, 0));
}

#[test]
fn retracted_call_has_no_successful_outcome() {
    let error =
        create_parser().parse("[get_weather(city='Oslo')]\nSorry, I meant:\n[get_weather(city='Rome')]").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Ambiguous);
    assert!(!collect_outcomes(&error).contains(&Ok(create_weather_call("Oslo"))), "{:?}", collect_outcomes(&error));
}

#[test]
fn problem_positions_are_relative_to_the_input() {
    let inputs = [
        ("Så:\n<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Ås\", \"days\": 2.5}}", (3, 61)),
        ("Så:\r\n[get_weather(city='Ås', days=2.5)]", (2, 30)),
        (
            "<function=get_weather>\n<parameter=city>\nÅs\n</parameter>\n<parameter=days>\n2.5\n</parameter>\n</function>",
            (6, 1),
        ),
    ];
    for (input, position) in inputs {
        let error = create_parser().parse(input).unwrap_err();
        for (error, path) in [(&error, "/0/arguments/days"), (error.calls()[0].json().unwrap_err(), "/days")] {
            let [problem] = error.problems() else { panic!("{error}") };
            assert_eq!((problem.path(), &input[problem.span()]), (path, "2.5"));
            assert_eq!((problem.line(), problem.column()), position, "{input}");
        }
    }
}

#[test]
fn drop_invalid_reports_dropped_arguments_and_calls() {
    let input = "[get_weather(days=2), get_weather(city='Oslo', days=2.5), get_time(zone='UTC')]";
    let parsed = create_parser().drop_invalid(true).parse(input).unwrap();
    assert_eq!(parsed.value, json!([create_weather_call("Oslo"), create_time_call()]));
    assert_eq!(parsed.calls.iter().map(sapwood::Call::name).collect::<Vec<_>>(), ["get_weather", "get_time"]);

    let dropped = parsed.repairs.iter().filter(|repair| repair.kind() == RepairKind::DroppedInvalid);
    let dropped: Vec<_> = dropped.map(|repair| &input[repair.span()]).collect();
    assert_eq!(dropped.len(), 3, "{:?}", format_repairs(&parsed, input));
    assert!(
        dropped[0] == "get_weather(days=2)" && dropped[1].contains("2.5") && dropped[2].contains("zone"),
        "{dropped:?}"
    );
}

#[test]
fn drop_invalid_keeps_an_unknown_tool_an_error() {
    let error = create_parser().drop_invalid(true).parse("[get_time(), get_tide(port='Bergen')]").unwrap_err();
    assert_eq!(collect_outcomes(&error), [Ok(create_time_call()), Err(ErrorKind::UnknownTool)]);
}

const TRUNCATED_INPUT: &str = "[get_time(), get_weather(city='Oslo', days=1";

#[test]
fn partial_value_of_truncated_input_has_the_complete_calls() {
    let error = create_parser().parse(TRUNCATED_INPUT).unwrap_err();
    assert_eq!((error.kind(), error.salvage()), (ErrorKind::Truncated, Some(json!([create_time_call()]))));
    assert_eq!(collect_outcomes(&error), [Ok(create_time_call()), Err(ErrorKind::Truncated)]);
    assert!(error.feedback().starts_with("Your reply was cut off."));
    assert_eq!(create_parser().drop_invalid(true).parse(TRUNCATED_INPUT).unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
fn allow_truncated_never_returns_an_incomplete_call() {
    let parsed = create_parser().allow_truncated(true).parse(TRUNCATED_INPUT).unwrap();
    assert_eq!((&parsed.value, parsed.truncated, parsed.calls.len()), (&json!([create_time_call()]), true, 1));
    assert!(parsed.repairs.iter().any(|repair| repair.kind() == RepairKind::Truncated));
    assert!(!create_parser().allow_truncated(true).parse("[get_time()]").unwrap().truncated);
}

#[test]
fn allow_truncated_does_not_accept_an_invalid_call() {
    let error = create_parser().allow_truncated(true).parse("[get_weather(days=2), get_weather(city='Os").unwrap_err();
    assert_eq!(collect_outcomes(&error), [Err(ErrorKind::Mismatch), Err(ErrorKind::Truncated)]);
    assert_eq!(error.salvage_json(), None);
}
