//! `Options` as data.

use sapwood::{
    CallPolicy, CandidatePolicy, DecimalSeparator, ErrorKind, OptionError, Options, Parser, RepairClass, RepairKind,
};
use serde_json::{Value, json};

fn deserialize_options(options: Value) -> Options {
    serde_json::from_value(options).unwrap()
}

#[test]
fn each_option_equals_its_builder_method() {
    let options = json!({
        "allow_truncated": true, "drop_invalid": true, "in_reasoning": true, "repairs": "syntax",
        "disabled_repairs": ["comment"], "decimal_separator": ",", "max_bytes": u64::MAX, "max_depth": 5000,
        "candidate": "last", "call_policy": "marked", "dialects": [{"name": "acme", "call_start": ["@@CALL"]}],
        "text_events": true,
    });
    assert!(Options::NAMES.iter().all(|name| options.get(name).is_some()));
    let expected = Parser::schemaless()
        .allow_truncated(true)
        .drop_invalid(true)
        .in_reasoning(true)
        .text_events(true)
        .repairs(RepairClass::Syntax)
        .disabled_repairs([RepairKind::Comment])
        .decimal_separator(DecimalSeparator::Comma)
        .candidate(CandidatePolicy::Last)
        .call_policy(CallPolicy::Marked)
        .dialects([sapwood::Dialect::new("acme").call_start("@@CALL")])
        .unwrap()
        .max_bytes(1 << 30)
        .max_depth(1024);
    let parser = Parser::schemaless().with_options(deserialize_options(options));
    assert_eq!(format!("{parser:?}"), format!("{expected:?}"));
}

#[test]
fn null_is_the_same_as_an_absent_key() {
    let options = Options::NAMES.iter().map(|&name| (name, Value::Null)).collect();
    assert_eq!(deserialize_options(options), Options::default());
}

#[test]
fn default_repair_class_depends_on_the_target() {
    let tools = Parser::from_tools(&json!([{"name": "ping"}])).unwrap().repairs(RepairClass::Fuzzy);
    assert!(!tools.clone().with_options(Options::default()).allows_repair(RepairKind::KeyTypo));
    assert!(tools.with_options(deserialize_options(json!({"repairs": "fuzzy"}))).allows_repair(RepairKind::KeyTypo));
    assert!(Parser::schemaless().with_options(Options::default()).allows_repair(RepairKind::KeyTypo));
}

#[test]
fn error_names_the_option_and_leaves_it_unchanged() {
    use OptionError::{InvalidType, InvalidValue};
    type CreateError = fn(String) -> OptionError;
    let cases: [(_, _, CreateError, _); 6] = [
        ("in_reasoning", json!("yes"), InvalidType, r#"true or false, found `"yes"`"#),
        ("max_depth", json!(1.5), InvalidType, "an integer from 0, found `1.5`"),
        ("max_depth", json!(-1), InvalidValue, "an integer from 0, found `-1`"),
        ("disabled_repairs", json!("comment"), InvalidType, r#"an array of strings, found `"comment"`"#),
        (
            "disabled_repairs",
            json!(["comment", "commas"]),
            InvalidValue,
            r#"the name of a repair kind, such as "to_number", found `"commas"`"#,
        ),
        (
            "decimal_separator",
            json!("é".repeat(50)),
            InvalidValue,
            &format!(r#""." or ",", found `"{}…`"#, "é".repeat(39)),
        ),
    ];
    for (name, value, create_error, expected) in cases {
        let mut options = Options::default();
        assert_eq!(options.set(name, &value), Err(create_error(format!("`{name}`: expected {expected}"))));
        assert_eq!(options, Options::default());
    }
}

#[test]
fn unknown_key_is_an_error_unless_the_options_are_flattened() {
    #[derive(serde::Deserialize)]
    struct Request {
        text: String,
        #[serde(flatten)]
        options: Options,
    }
    let json = r#"{"max_depth": 1, "model": "m", "text": "[[1]]"}"#;
    assert!(serde_json::from_str::<Options>(json).unwrap_err().to_string().contains(r#"found "model""#));
    let request: Request = serde_json::from_str(json).unwrap();
    let error = Parser::schemaless().with_options(request.options).parse(&request.text).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
