//! Options, limits, repairs and errors in the public API.

use std::collections::HashSet;
use std::fmt::Debug;

use sapwood::{DEFAULT_MAX_BYTES, Error, ErrorKind, Parsed, Parser, RepairClass, RepairKind};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::get_error_paths;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Order {
    customer: String,
    items: Vec<Item>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Item {
    qty: u32,
}

const CLEAN_INPUT: &str = r#"{"customer": "Zoë", "items": [{"qty": 1}, {"qty": 2}]}"#;
const TRUNCATED_INPUT: &str = r#"{"customer": "Zoë", "items": [{"qty": 1}, {"qty": 2}, {"q"#;

fn get_expected_order() -> Order {
    serde_json::from_str(CLEAN_INPUT).unwrap()
}

fn create_order_parser() -> Parser<Order> {
    Parser::new().unwrap()
}

#[track_caller]
fn get_error_kind<T: Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// Returns the path, source text and class of each repair.
fn collect_repairs<'a, T>(parsed: &Parsed<T>, text: &'a str) -> Vec<(String, &'a str, RepairClass)> {
    let repairs = parsed.repairs.iter();
    repairs.map(|repair| (repair.path(), &text[repair.span()], repair.kind().class())).collect()
}

#[test]
fn valid_json_has_zero_cost() {
    for text in [CLEAN_INPUT.to_owned(), format!("\u{feff} {CLEAN_INPUT}\r\n")] {
        let parsed = create_order_parser().parse(&text).unwrap();
        assert_eq!(parsed.value, get_expected_order());
        assert_eq!((parsed.cost, parsed.truncated), (0, false));
        assert!(parsed.repairs.is_empty());
    }
}

#[test]
fn json_output_keeps_key_order_and_big_numbers() {
    let text = "{z: 123456789012345678901234567890123456789012, a: [True, 'é\"'],}";
    let json = Parser::schemaless().parse_json(text, None).unwrap().value;
    assert_eq!(json, r#"{"z":123456789012345678901234567890123456789012,"a":[true,"é\""]}"#);

    let json = create_order_parser().parse_json("{items: [], Customer: 7}", None).unwrap().value;
    assert_eq!(json, r#"{"items":[],"customer":"7"}"#);
}

#[test]
fn repair_has_a_path_and_a_byte_span_in_the_original_input() {
    let text = "\u{feff}{\"customer\": \"Zoë\", \"items\": [{\"qty\": 1}, {\"qty\": \"2\"}]}";
    let parsed = create_order_parser().parse(text).unwrap();
    assert_eq!(collect_repairs(&parsed, text), [("/items/1/qty".to_owned(), "\"2\"", RepairClass::Coercion)]);
    assert!(parsed.cost > 0);
}

#[test]
fn syntax_repair_span_covers_the_syntax_error() {
    let text = "[1, /* two */ 2,]";
    let parsed = Parser::schemaless().parse(text).unwrap();
    let actual_repairs: Vec<_> =
        collect_repairs(&parsed, text).into_iter().map(|(_, source_text, class)| (source_text, class)).collect();
    assert_eq!(actual_repairs, [("/* two */", RepairClass::Syntax), (",", RepairClass::Syntax)]);
}

#[test]
fn repair_under_a_renamed_key_uses_the_output_path() {
    let text = r#"Voilà: {"customer": "Zoë", "Items": [{"qty": "1"}]}"#;
    let actual_repairs = collect_repairs(&create_order_parser().parse(text).unwrap(), text);
    assert!(
        actual_repairs.contains(&("/items/0/qty".to_owned(), "\"1\"", RepairClass::Coercion)),
        "{actual_repairs:?}"
    );
}

#[test]
fn repair_paths_do_not_depend_on_string_length_or_earlier_results() {
    let parser = Parser::schemaless();
    for length in [1, 10_000, 1] {
        let text = format!(r#"Result: {{"body": "{}", "a\u0062": [{{key: 1}}]}}"#, "x".repeat(length));
        let paths: Vec<_> = parser.parse(&text).unwrap().repairs.iter().map(|repair| repair.path()).collect();
        assert_eq!(paths, ["", "/ab/0/key"]);
        assert!(parser.parse("Result: [1]").unwrap().repairs.iter().map(|repair| repair.path()).eq([""]));
    }
}

#[test]
fn paths_are_json_pointers() {
    let parser = Parser::from_schema(&json!({"additionalProperties": {"type": "integer"}})).unwrap();
    let text = r#"{"a/b~c": "1"}"#;
    assert_eq!(collect_repairs(&parser.parse(text).unwrap(), text)[0].0, "/a~1b~0c");
    assert_eq!(get_error_paths(&parser.parse(r#"{"a/b~c": "x"}"#).unwrap_err()), ["/a~1b~0c"]);
}

#[test]
fn repairs_are_sorted_by_offset_and_sum_to_the_cost() {
    let parsed =
        create_order_parser().parse("```\n{Customer: 'Zoë', // her\n items: [{qty: '1'} {qty: 2.0},]}\n```").unwrap();
    assert_eq!(parsed.value, get_expected_order());
    assert_eq!(parsed.repairs.iter().count(), parsed.repairs.len());
    assert!(parsed.repairs.iter().map(|repair| repair.span().start).is_sorted());
    assert_eq!(parsed.repairs.iter().map(|repair| repair.cost()).sum::<u32>(), parsed.cost);
}

#[test]
fn repair_kinds_have_distinct_names_and_a_description() {
    let mut names = HashSet::new();
    for kind in RepairKind::ALL {
        let name = kind.name();
        assert!(name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'), "{name}");
        assert!(names.insert(name), "{name} is listed twice");
        assert!(!kind.description().is_empty(), "{name}");
    }
}

#[test]
fn each_repair_class_includes_the_previous_one() {
    let classes = [RepairClass::Syntax, RepairClass::Coercion, RepairClass::Fuzzy];
    assert!(classes.is_sorted());
    let texts = ["{customer: 'a', items: [],}", "{customer: 7, items: []}", "{custommer: 'a', items: []}"];
    for (required_class, text) in classes.into_iter().zip(texts) {
        assert!(create_order_parser().parse(text).is_ok(), "{text}");
        for allowed_class in classes {
            let result = create_order_parser().repairs(allowed_class).parse(text);
            assert_eq!(result.is_ok(), allowed_class >= required_class, "{text} with {}", allowed_class.name());
        }
    }
}

#[test]
fn repair_classes_parse_from_names() {
    for name in ["syntax", "coercion", "fuzzy"] {
        assert_eq!(name.parse::<RepairClass>().unwrap().name(), name);
    }
    assert!("all".parse::<RepairClass>().is_err());
}

#[test]
fn drop_invalid_reports_what_it_drops() {
    let text = r#"{"customer": "Zoë", "items": [{"qty": 1}, {"qty": "some"}, {"qty": 2}]}"#;
    assert_eq!(get_error_paths(&create_order_parser().parse(text).unwrap_err()), ["/items/1/qty"]);

    let parsed = create_order_parser().drop_invalid(true).parse(text).unwrap();
    assert_eq!(parsed.value, get_expected_order());
    let actual_repairs = collect_repairs(&parsed, text);
    assert!(
        actual_repairs.iter().any(|(_, dropped_text, _)| *dropped_text == r#"{"qty": "some"}"#),
        "{actual_repairs:?}"
    );
}

#[test]
fn options_on_a_clone_do_not_affect_the_original() {
    let strict_parser = create_order_parser();
    assert!(strict_parser.clone().allow_truncated(true).parse(TRUNCATED_INPUT).is_ok());
    assert_eq!(get_error_kind(strict_parser.parse(TRUNCATED_INPUT)), ErrorKind::Truncated);
    assert_eq!(get_error_kind(sapwood::from_str::<Order>(TRUNCATED_INPUT)), ErrorKind::Truncated);
}

#[test]
fn truncated_error_exposes_the_partial_value() {
    let error = create_order_parser().parse(TRUNCATED_INPUT).unwrap_err();
    assert_eq!(error.salvage::<Order>(), Some(get_expected_order()));
    assert_eq!(error.salvage_json(), Some(r#"{"customer":"Zoë","items":[{"qty":1},{"qty":2}]}"#));
    assert_eq!(error.salvage::<u8>(), None);
}

#[test]
fn no_partial_value_without_a_required_field_or_from_reasoning() {
    for text in [r#"{"customer": "Zo"#, &format!("<think>Perhaps {CLEAN_INPUT}")] {
        let error = create_order_parser().allow_truncated(true).parse(text).unwrap_err();
        assert_eq!((error.kind(), error.salvage_json()), (ErrorKind::Truncated, None), "{text}");
    }
}

#[test]
fn allow_truncated_flags_only_truncated_input() {
    let parser = create_order_parser().allow_truncated(true);
    let truncated_result = parser.parse(TRUNCATED_INPUT).unwrap();
    assert_eq!((truncated_result.value, truncated_result.truncated), (get_expected_order(), true));
    assert!(!parser.parse(CLEAN_INPUT).unwrap().truncated);
}

#[test]
fn no_prefix_parses_as_complete() {
    // Until the array's closing delimiter, more items may follow.
    let unclosed_input = CLEAN_INPUT.strip_suffix("]}").unwrap();
    for (offset, last_char) in unclosed_input.char_indices() {
        let text = &unclosed_input[..offset + last_char.len_utf8()];
        assert_eq!(get_error_kind(create_order_parser().parse(text)), ErrorKind::Truncated, "{text}");
    }
}

#[test]
fn finished_decides_whether_missing_delimiters_are_truncation() {
    let parser = Parser::<Vec<u32>>::new().unwrap();
    let complete_result = parser.parse_with("[1, 2", true).unwrap();
    assert_eq!((complete_result.value, complete_result.truncated), (vec![1, 2], false));
    assert!(!complete_result.repairs.is_empty());
    for finished in [None, Some(false)] {
        let error = parser.parse_with("[1, 2", finished).unwrap_err();
        assert_eq!((error.kind(), error.salvage()), (ErrorKind::Truncated, Some(vec![1])));
    }
}

#[test]
fn unfinished_input_is_complete_only_if_its_value_is_closed() {
    let parser = Parser::<u32>::new().unwrap();
    assert_eq!(parser.parse("12").unwrap().value, 12);
    assert_eq!(get_error_kind(parser.parse_with("12", false)), ErrorKind::Truncated);
    assert_eq!(create_order_parser().parse_with(CLEAN_INPUT, false).unwrap().value, get_expected_order());
}

#[test]
fn max_bytes_is_inclusive() {
    assert_eq!(DEFAULT_MAX_BYTES, 64 << 20);
    assert!(create_order_parser().max_bytes(CLEAN_INPUT.len()).parse(CLEAN_INPUT).is_ok());
    assert_eq!(
        get_error_kind(create_order_parser().max_bytes(CLEAN_INPUT.len() - 1).parse(CLEAN_INPUT)),
        ErrorKind::Limit
    );
    assert_eq!(get_error_kind(create_order_parser().parse(&" ".repeat(DEFAULT_MAX_BYTES + 1))), ErrorKind::Limit);
}

#[test]
fn max_depth_is_inclusive() {
    let build_nested_array = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (parser, depth) in [(Parser::schemaless(), 256), (Parser::schemaless().max_depth(3), 3)] {
        assert!(parser.parse(&build_nested_array(depth)).is_ok());
        assert_eq!(get_error_kind(parser.parse(&build_nested_array(depth + 1))), ErrorKind::Limit);
    }
}

#[test]
fn long_repetitions_of_a_fragment_return_an_error() {
    let parser = create_order_parser();
    for fragment in ["[", "{", "}", "\"", "'", "\\", "{\"a\":", "```\n", "<think>", "/*", "- ", "{} ", "\"a\", "] {
        assert!(parser.parse(&fragment.repeat(20_000)).is_err(), "{fragment}");
    }
}

#[test]
fn error_kinds_have_stable_names() {
    let ambiguous_input = "{customer: 'a', items: []} or {customer: 'b', items: []}";
    let cases = [
        (" ", "empty"),
        ("I cannot help with that.", "not_found"),
        (r#"{"customer": null, "items": []}"#, "mismatch"),
        (ambiguous_input, "ambiguous"),
        (TRUNCATED_INPUT, "truncated"),
    ];
    for (text, name) in cases {
        let error = create_order_parser().parse(text).unwrap_err();
        assert_eq!(error.kind().name(), name);
        assert!(!error.to_string().is_empty() && !error.feedback().is_empty(), "{name}");
    }
    let other_kinds = [ErrorKind::UnknownTool, ErrorKind::Limit, ErrorKind::Schema];
    assert_eq!(other_kinds.map(ErrorKind::name), ["unknown_tool", "limit", "schema"]);
}

#[test]
fn problem_reports_expected_found_and_position() {
    let text = "{\"customer\": \"Zoë\",\n \"items\": [{\"qty\": 3.7}]}";
    let error = create_order_parser().parse(text).unwrap_err();
    let [problem] = error.problems() else { panic!("expected exactly one problem: {error}") };
    assert_eq!((problem.path(), &text[problem.span()]), ("/items/0/qty", "3.7"));
    assert_eq!((problem.line(), problem.column()), (2, 20));
    assert!(problem.expected().contains("integer"), "{problem}");
    assert!(problem.found().contains("3.7"), "{problem}");
    assert_eq!(error.salvage_json(), None);
}

#[test]
fn error_reports_every_failing_path() {
    let text = r#"{"customer": null, "items": [{"qty": -1}, {"qty": 1}, {"qty": "few"}]}"#;
    let error = create_order_parser().parse(text).unwrap_err();
    let expected = ["/customer", "/items/0/qty", "/items/2/qty"];
    assert_eq!(get_error_paths(&error), expected);
    for message in [error.to_string(), error.feedback()] {
        assert!(expected.iter().all(|path| message.contains(path)), "{message}");
    }
}

#[test]
fn error_reports_a_missing_field() {
    let error = create_order_parser().parse(r#"{"items": []}"#).unwrap_err();
    assert!(error.feedback().contains("customer"), "{}", error.feedback());
}

#[test]
fn error_message_has_no_control_characters_from_the_input() {
    let parser = Parser::from_schema(&json!({"additionalProperties": {"type": "integer"}})).unwrap();
    let message = parser.parse("{\"k\u{7}\": \"\u{1b}[31mred\"}").unwrap_err().to_string();
    assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
}

#[test]
fn parser_is_shared_between_threads() {
    let parser = Parser::<Item>::new().unwrap();
    std::thread::scope(|scope| {
        for qty in 0..4 {
            let parser = &parser;
            scope.spawn(move || {
                assert_eq!(parser.parse(&format!("{{qty: '{qty}'}}")).unwrap().value, Item { qty });
            });
        }
    });
}

#[test]
fn public_types_are_send_and_sync() {
    fn assert_send_sync<T: Send + Sync + 'static>() {}
    fn assert_error_trait<T: std::error::Error + Clone>() {}
    assert_send_sync::<Parser<Order>>();
    assert_send_sync::<Parsed<Value>>();
    assert_send_sync::<Error>();
    assert_error_trait::<Error>();
}

#[test]
fn error_is_pointer_sized() {
    assert_eq!(size_of::<Error>(), size_of::<usize>());
    assert_eq!(size_of::<Result<(), Error>>(), size_of::<usize>());
}

#[test]
fn exceeding_the_step_limit_is_a_limit_error() {
    let fields: serde_json::Map<_, _> = (0..2000).map(|n| (format!("field_number_{n}"), json!({}))).collect();
    let parser = Parser::from_schema(&json!({"type": "object", "properties": fields})).unwrap();
    let build_misspelled_object = |count: usize| {
        let members: Vec<_> = (0..count).map(|n| format!(r#""field_numbar_x{n}": 1"#)).collect();
        format!(r#"{{"field_number_0": 1, {}}}"#, members.join(", "))
    };
    assert!(parser.parse(&build_misspelled_object(5)).is_ok());
    assert_eq!(get_error_kind(parser.parse(&build_misspelled_object(500))), ErrorKind::Limit);
}
