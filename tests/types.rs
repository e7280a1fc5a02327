//! Deserialization into Rust types: valid and malformed input both yield the value that `serde_json` parses from the
//! valid JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::net::Ipv4Addr;
use std::num::NonZeroU8;

use sapwood::ErrorKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::get_error_paths;

trait Target: DeserializeOwned + JsonSchema + PartialEq + Debug + 'static {}
impl<T: DeserializeOwned + JsonSchema + PartialEq + Debug + 'static> Target for T {}

/// Asserts that `valid_input`, fenced `valid_input` and `malformed_input` all parse to the value that `serde_json`
/// parses from `valid_input`.
#[track_caller]
fn assert_parses<T: Target>(valid_input: &str, malformed_input: &str) {
    let expected: T = serde_json::from_str(valid_input).unwrap();
    let fenced_input = format!("Here it is:\n```json\n{valid_input}\n```");
    for text in [valid_input, &fenced_input, malformed_input] {
        match sapwood::from_str::<T>(text) {
            Ok(value) => assert_eq!(value, expected, "from {text}"),
            Err(error) => panic!("{text} was rejected: {error}"),
        }
    }
}

/// Asserts that parsing `text` fails with a mismatch at `path`.
#[track_caller]
fn assert_rejects<T: Target>(text: &str, path: &str) {
    let error = sapwood::from_str::<T>(text).expect_err(text);
    assert_eq!(error.kind(), ErrorKind::Mismatch, "{text}: {error}");
    assert!(get_error_paths(&error).contains(&path), "{text}: {path:?} is not reported in: {error}");
}

/// Declares types with the derives that a [`Target`] needs.
macro_rules! declare_targets {
    ($($item:item)*) => {
        $(#[derive(Debug, PartialEq, Deserialize, JsonSchema)] $item)*
    };
}

#[test]
fn scalars_and_collections_at_the_root() {
    assert_parses::<bool>("true", "True");
    assert_parses::<i32>("-42", "The answer is -42.");
    assert_parses::<f64>("0.5", ".5");
    assert_parses::<f32>("0.1", r#""0.1""#);
    assert_parses::<char>(r#""é""#, "'é'");
    assert_parses::<String>(r#""a\n\u00e9""#, r"'a\né'");
    assert_parses::<()>("null", "None");
    assert_parses::<Option<u8>>("null", "None");
    assert_parses::<Option<u8>>("7", r#""7""#);
    assert_parses::<Vec<u8>>("[1, 2]", "- 1\n- 2\n");
    assert_parses::<BTreeSet<String>>(r#"["a", "b"]"#, "{'b', 'a'}");
}

#[test]
fn rename_and_rename_all() {
    declare_targets!(
        #[serde(rename_all = "camelCase")]
        struct Job {
            task_id: u32,
            #[serde(rename = "type")]
            kind: String,
            run_state: State,
        }
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        enum State {
            InProgress,
            #[serde(rename = "ok")]
            Done,
        }
    );
    assert_parses::<Job>(
        r#"{"taskId": 1, "type": "sync", "runState": "IN_PROGRESS"}"#,
        "{task_id: '1', Type: sync, 'run state': 'in progress',}",
    );
    assert_parses::<State>(r#""ok""#, "'OK'");
}

#[test]
fn defaults_come_from_the_type() {
    fn get_default_tries() -> u8 {
        3
    }
    declare_targets!(
        struct Retry {
            host: String,
            #[serde(default = "get_default_tries")]
            tries: u8,
            #[serde(default)]
            codes: Vec<u16>,
            note: Option<String>,
            #[serde(skip)]
            used: u8,
        }
        #[derive(Default)]
        #[serde(default)]
        struct Margins {
            top: u8,
            left: u8,
        }
    );
    assert_parses::<Retry>(r#"{"host": "a"}"#, "{host: 'a', tries: null, codes: None}");
    assert_parses::<Margins>("{}", "{ /* as usual */ }");
    assert_parses::<Margins>(r#"{"left": 2}"#, "{Left: '2'}");
    assert_rejects::<Margins>(r#"{"error": "no page"}"#, "");
}

#[test]
fn flattened_fields_are_parsed() {
    declare_targets!(
        struct Page {
            number: u32,
            last: bool,
        }
        struct Listing {
            title: String,
            #[serde(flatten)]
            page: Page,
        }
        struct Maybe {
            title: String,
            #[serde(flatten)]
            page: Option<Page>,
        }
        struct Scores {
            name: String,
            #[serde(flatten)]
            rest: BTreeMap<String, f64>,
        }
        #[serde(tag = "via", rename_all = "lowercase")]
        enum Channel {
            Mail { to: String },
            Pager { code: u16 },
        }
        struct Alert {
            level: u8,
            #[serde(flatten)]
            channel: Channel,
        }
    );
    let valid_input = r#"{"number": 2, "title": "a", "last": true}"#;
    assert_parses::<Listing>(valid_input, "{Number: '2', title: a, last: 'yes'}");
    assert_parses::<Maybe>(valid_input, "{'number': 2, 'title': 'a', 'last': True}");
    assert_parses::<Maybe>(r#"{"title": "a"}"#, "{title: 'a'}");
    assert_parses::<Scores>(r#"{"name": "a", "art": 1.5, "PE": 2}"#, "{name: a, art: '1.5', PE: 2}");
    assert_parses::<Alert>(r#"{"level": 1, "via": "pager", "code": 9}"#, "{code: '9', via: Pager, level: '1'}");
}

#[test]
fn unknown_fields() {
    declare_targets!(
        struct Open {
            id: u8,
        }
        #[serde(deny_unknown_fields)]
        struct Closed {
            id: u8,
        }
    );
    assert_parses::<Open>(r#"{"why": [{"a": null}], "id": 1}"#, "{why: [{a: None}], id: 1}");
    assert_parses::<Closed>(r#"{"id": 1}"#, r#"{"result": {"ID": "1"}}"#);
    let error = sapwood::from_str::<Closed>(r#"{"id": 1, "why": "asked"}"#).unwrap_err();
    assert_eq!((error.kind(), error.problems()[0].path()), (ErrorKind::Mismatch, "/why"));
}

#[test]
fn externally_tagged_enums() {
    declare_targets!(
        enum Move {
            Stop,
            Wait(u32),
            Go(i8, i8),
            Turn { degrees: f64 },
        }
    );
    assert_parses::<Vec<Move>>(
        r#"["Stop", {"Wait": 5}, {"Go": [1, -1]}, {"Turn": {"degrees": 90.5}}]"#,
        "['stop', {wait: '5'}, {Go: (1, '-1')}, {TURN: {Degrees: '90.5'}},]",
    );
    assert_rejects::<Vec<Move>>(r#"["Stop", "Jump"]"#, "/1");
}

#[test]
fn internally_tagged_enums() {
    declare_targets!(
        struct Spot {
            x: i32,
        }
        #[serde(tag = "op", rename_all = "snake_case")]
        enum Action {
            LogOut,
            Click(Spot),
            TypeText { text: String, delay: Option<u32> },
        }
    );
    assert_parses::<Vec<Action>>(
        r#"[{"op": "log_out"}, {"x": 3, "op": "click"}, {"op": "type_text", "text": "007"}]"#,
        "[{op: LogOut}, {x: '3', op: 'CLICK'}, {op: 'type text', text: 007}]",
    );
    assert_rejects::<Action>(r#"{"op": "click", "x": "left"}"#, "/x");
}

#[test]
fn adjacently_tagged_enums() {
    declare_targets!(
        #[serde(tag = "t", content = "c")]
        enum Cell {
            Blank,
            Count(u32),
            Label(String),
            Span(u8, u8),
            Link { url: String },
        }
    );
    assert_parses::<Vec<Cell>>(
        r#"[{"t": "Blank"}, {"c": 5, "t": "Count"}, {"t": "Label", "c": "5"},
            {"t": "Span", "c": [1, 2]}, {"t": "Link", "c": {"url": "a"}}]"#,
        "[{t: blank}, {c: '5', t: count}, {t: label, c: 5},
          {t: Span, c: (1, 2)}, {t: Link, c: {URL: a}}]",
    );
}

#[test]
fn untagged_enums() {
    declare_targets!(
        #[serde(untagged)]
        enum Loose {
            Nothing,
            Count(u32),
            Text(String),
            Many(Vec<u32>),
            Range { from: u32, to: u32 },
        }
        #[serde(untagged)]
        enum Overlap {
            Short { a: u8 },
            Long { a: u8, b: u8 },
        }
    );
    assert_parses::<Vec<Loose>>(
        r#"[null, 5, "5", [5], {"from": 1, "to": 2}]"#,
        "[None, 5, '5', ['5'], {From: '1', to: 2.0}]",
    );
    assert_parses::<Overlap>(r#"{"a": 1, "b": 2}"#, "{a: 1, b: 2}");
}

#[test]
fn tuples_arrays_and_newtypes() {
    declare_targets!(
        struct Metres(f64);
        struct Pair(String, u8);
        struct Marker;
        #[serde(transparent)]
        struct Name {
            text: String,
        }
        struct All {
            height: Metres,
            pair: Pair,
            marker: Marker,
            name: Name,
            rgb: [u8; 3],
        }
    );
    assert_parses::<(u8, String, bool)>(r#"[1, "2", true]"#, "('1', 2, 'yes')");
    assert_parses::<All>(
        r#"{"height": 2, "pair": ["a", 1], "marker": null, "name": "9", "rgb": [0, 128, 255]}"#,
        "{height: '2', pair: ('a', '1'), marker: None, name: 9, rgb: [0, 0x80, 0xFF]}",
    );
    assert_rejects::<(u8, u8)>("[1, 2, 3]", "");
    assert_rejects::<[u8; 3]>("[1, 2]", "");
}

#[test]
fn maps_with_keys_that_are_not_strings() {
    declare_targets!(
        #[derive(Eq, PartialOrd, Ord)]
        enum Day {
            Mon,
            Tue,
        }
        #[derive(Eq, PartialOrd, Ord)]
        struct Id(u32);
    );
    assert_parses::<HashMap<u32, String>>(r#"{"1": "a", "20": "b"}"#, "{1: 'a', 20: 'b'}");
    assert_parses::<BTreeMap<i64, bool>>(r#"{"-1": true}"#, "{'-1': 'yes'}");
    assert_parses::<BTreeMap<u128, u8>>(r#"{"18446744073709551616": 1}"#, "{18446744073709551616: 1}");
    assert_parses::<BTreeMap<bool, u8>>(r#"{"true": 1, "false": 0}"#, "{true: 1, false: '0'}");
    assert_parses::<BTreeMap<char, u8>>(r#"{"a": 1}"#, "{a: 1}");
    assert_parses::<BTreeMap<Day, u8>>(r#"{"Mon": 1, "Tue": 2}"#, "{Mon: '1', Tue: 2}");
    assert_parses::<BTreeMap<Id, u8>>(r#"{"7": 1}"#, "{7: 1}");
    assert_rejects::<BTreeMap<u8, u8>>(r#"{"300": 1}"#, "/300");
}

#[test]
fn recursive_types() {
    declare_targets!(
        struct Tree {
            name: String,
            #[serde(default)]
            children: Vec<Tree>,
        }
        struct Chain {
            n: u8,
            next: Option<Box<Chain>>,
        }
        enum Expr {
            Num(i32),
            Neg(Box<Expr>),
            Add(Box<Expr>, Box<Expr>),
        }
    );
    assert_parses::<Tree>(
        r#"{"name": "a", "children": [{"name": "b", "children": [{"name": "3"}]}]}"#,
        "{name: a, children: [{Name: b, children: {name: 3}}]}",
    );
    assert_parses::<Chain>(r#"{"n": 1, "next": {"n": 2}}"#, "{n: 1, next: {n: '2', next: None}}");
    assert_parses::<Expr>(r#"{"Add": [{"Num": 1}, {"Neg": {"Num": 2}}]}"#, "{add: [{num: '1'}, {neg: {num: 2}}]}");
    assert_rejects::<Chain>("{n: 1, next: {n: 2, next: {n: 'three'}}}", "/next/next/n");
}

#[test]
fn each_instance_of_a_generic_type_has_its_own_schema() {
    declare_targets!(
        struct Batch<T> {
            items: Vec<T>,
        }
    );
    let malformed_input = "{items: [1, '0']}";
    assert_parses::<Batch<u8>>(r#"{"items": [1, 0]}"#, malformed_input);
    assert_parses::<Batch<String>>(r#"{"items": ["1", "0"]}"#, malformed_input);
    assert_parses::<Batch<Batch<bool>>>(r#"{"items": [{"items": [true]}]}"#, "{items: [{items: [1]}]}");
}

#[test]
fn wide_integers_are_exact() {
    declare_targets!(
        struct Wide {
            a: u64,
            b: i64,
            c: i128,
            d: u128,
        }
    );
    let (a, b, c, d) = (u64::MAX, i64::MIN, i128::MIN, u128::MAX);
    assert_parses::<Wide>(
        &format!(r#"{{"a": {a}, "b": {b}, "c": {c}, "d": {d}}}"#),
        &format!("{{a: '{a}', b: '{b}', c: '{c}', d: {d},}}"),
    );
    assert_parses::<u64>("9007199254740993", r#""9,007,199,254,740,993""#);
}

#[test]
fn integers_out_of_range_are_not_wrapped() {
    assert_rejects::<Vec<u8>>("[255, 256]", "/1");
    assert_rejects::<Vec<u32>>("[-1]", "/0");
    assert_rejects::<Vec<i32>>("[2147483648]", "/0");
    assert_rejects::<Vec<u64>>("[18446744073709551616]", "/0");
    assert_rejects::<Vec<i128>>(&format!("[{}]", u128::MAX), "/0");
    assert_rejects::<Vec<NonZeroU8>>("[0]", "/0");
}

#[test]
fn value_fields_are_not_coerced() {
    declare_targets!(
        struct Event {
            id: u8,
            data: Value,
            meta: serde_json::Map<String, Value>,
        }
    );
    assert_parses::<Event>(
        r#"{"id": 1, "data": ["1", 1, 1.0, -2, null, "[1]"], "meta": {"On": "yes"}}"#,
        "{id: '1', data: ['1', 1, 1.0, -2, None, '[1]'], meta: {On: 'yes'}}",
    );
}

#[test]
fn chrono_fields() {
    use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
    declare_targets!(
        struct Visit {
            day: NaiveDate,
            time: NaiveTime,
            wall: NaiveDateTime,
            utc: DateTime<Utc>,
            zoned: DateTime<FixedOffset>,
        }
    );
    assert_parses::<Visit>(
        r#"{"day": "2024-03-15", "time": "09:30:00", "wall": "2024-03-15T09:30:00",
            "utc": "2024-03-15T09:30:00Z", "zoned": "2024-03-15T09:30:00+02:00"}"#,
        "{day: 'March 15, 2024', time: '09:30:00', wall: '2024-03-15T09:30:00',
          utc: '2024-03-15 09:30:00Z', zoned: '2024-03-15 09:30:00+02:00'}",
    );
    // The schema allows a missing time zone, but the type requires one and none is inferred.
    assert_rejects::<Vec<DateTime<Utc>>>(r#"["2024-03-15T09:30:00"]"#, "/0");
}

#[test]
fn jiff_fields() {
    use jiff::{Timestamp, civil};
    declare_targets!(
        struct Visit {
            day: civil::Date,
            time: civil::Time,
            wall: civil::DateTime,
            at: Timestamp,
        }
    );
    assert_parses::<Visit>(
        r#"{"day": "2024-03-15", "time": "09:30:00", "wall": "2024-03-15T09:30:00",
            "at": "2024-03-15T09:30:00Z"}"#,
        "{day: '2024/03/15', time: '09:30:00', wall: '2024-03-15T09:30:00',
          at: '2024-03-15 09:30:00Z'}",
    );
    assert_rejects::<Vec<Timestamp>>(r#"["2024-03-15T09:30:00"]"#, "/0");
}

#[test]
fn uuid_fields() {
    declare_targets!(
        struct Row {
            id: uuid::Uuid,
        }
    );
    assert_parses::<Row>(
        r#"{"id": "67e55044-10b1-426f-9247-bb680e5fe0c8"}"#,
        "{ID: 67e55044-10b1-426f-9247-bb680e5fe0c8}",
    );
    assert_rejects::<Row>(r#"{"id": "not-a-uuid"}"#, "/id");
}

#[test]
fn schema_constraints_apply_even_if_serde_accepts_the_value() {
    declare_targets!(
        struct Review {
            #[schemars(range(min = 1, max = 5))]
            stars: u8,
            #[schemars(length(max = 2))]
            tags: Vec<String>,
        }
    );
    assert_parses::<Review>(r#"{"stars": 5, "tags": ["a"]}"#, "{stars: '5', tags: 'a'}");
    assert_rejects::<Review>(r#"{"stars": 6, "tags": []}"#, "/stars");
    assert_rejects::<Review>(r#"{"stars": 5, "tags": ["a", "b", "c"]}"#, "/tags");
}

#[test]
fn a_failure_inside_deserialize_is_a_mismatch_with_its_path() {
    declare_targets!(
        #[serde(try_from = "u32")]
        struct Even(u32);
        struct Row {
            size: Even,
            host: Option<Ipv4Addr>,
        }
        struct Table {
            rows: Vec<Row>,
        }
    );
    impl TryFrom<u32> for Even {
        type Error = &'static str;

        fn try_from(n: u32) -> Result<Self, Self::Error> {
            n.is_multiple_of(2).then_some(Self(n)).ok_or("an odd size")
        }
    }
    assert_parses::<Table>(r#"{"rows": [{"size": 2}]}"#, "{rows: [{size: '2'}]}");
    assert_rejects::<Table>(r#"{"rows": [{"size": 2, "host": "1.2.3"}]}"#, "/rows/0/host");
    for text in [r#"{"rows": [{"size": 2}, {"size": 3}]}"#, "So: {Rows: [{size: 2}, {size: 3},]}"] {
        assert_rejects::<Table>(text, "/rows/1/size");
        let error = sapwood::from_str::<Table>(text).unwrap_err();
        assert!(error.to_string().contains("an odd size"), "{error}");
        assert_eq!(&text[error.problems()[0].span()], "3");
    }
}

/// `schemars` omits aliases from the schema, so they are available only from the type.
mod aliases {
    use super::{BTreeMap, Deserialize, ErrorKind, JsonSchema, assert_parses, assert_rejects};

    declare_targets!(
        struct Line {
            sku: String,
            #[serde(alias = "qty", alias = "n")]
            #[schemars(range(max = 10))]
            quantity: u32,
            #[serde(alias = "memo")]
            note: Option<String>,
        }
    );

    /// Asserts that `text` is rejected at the quantity field of `parent`, under its name or its alias.
    #[track_caller]
    fn assert_rejects_quantity<T: super::Target>(text: &str, parent: &str) {
        let error = sapwood::from_str::<T>(text).expect_err(text);
        assert_eq!(error.kind(), ErrorKind::Mismatch, "{text}: {error}");
        let names = [format!("{parent}/qty"), format!("{parent}/quantity")];
        let is_reported = crate::get_error_paths(&error).iter().any(|path| names.iter().any(|name| name == path));
        assert!(is_reported, "{text}: {error}");
    }

    #[test]
    fn on_a_simple_struct() {
        assert_parses::<Line>(r#"{"sku": "a", "qty": 2}"#, "{sku: a, qty: '2'}");
        assert_parses::<Line>(r#"{"n": 2, "sku": "a"}"#, "n: 2\nsku: a\n");
        assert_rejects_quantity::<Line>(r#"{"sku": "a", "qty": 11}"#, "");
        assert_rejects_quantity::<Line>("{sku: a, qty: '11'}", "");
    }

    #[test]
    fn on_an_optional_field() {
        assert_parses::<Line>(r#"{"sku": "a", "quantity": 2, "memo": "7"}"#, "{sku: a, quantity: 2, memo: 7}");
    }

    #[test]
    fn where_every_field_is_optional() {
        declare_targets!(
            struct Filter {
                #[serde(alias = "qty")]
                #[schemars(range(max = 10))]
                quantity: Option<u32>,
            }
        );
        assert_parses::<Filter>(r#"{"qty": 2}"#, "{qty: '2'}");
        assert_rejects_quantity::<Filter>(r#"{"qty": 11}"#, "");
    }

    #[test]
    fn conflicting_values_for_name_and_alias_are_rejected() {
        assert!(sapwood::from_str::<Line>(r#"{"sku": "a", "quantity": 1, "qty": 2}"#).is_err());
    }

    #[test]
    fn on_nested_types() {
        declare_targets!(
            struct Order {
                #[serde(alias = "rows")]
                lines: Vec<Line>,
                gift: Option<Box<Line>>,
            }
        );
        assert_parses::<Order>(
            r#"{"rows": [{"sku": "a", "qty": 1}, {"sku": "b", "quantity": 2}],
                "gift": {"sku": "c", "n": 3}}"#,
            "{rows: [{sku: a, qty: '1'}, {sku: b, quantity: 2}], gift: {sku: c, n: 3.0}}",
        );
        assert_parses::<BTreeMap<String, Line>>(r#"{"x": {"sku": "a", "qty": 1}}"#, "{x: {sku: a, qty: '1'}}");
        assert_rejects_quantity::<Order>(r#"{"lines": [{"sku": "a", "qty": 11}]}"#, "/lines/0");
    }

    #[test]
    fn are_scoped_to_their_struct() {
        declare_targets!(
            struct Stock {
                #[serde(alias = "qty")]
                level: String,
                line: Line,
            }
        );
        assert_parses::<Stock>(
            r#"{"qty": "50", "line": {"sku": "a", "qty": 1}}"#,
            "{qty: 50, line: {sku: a, qty: '1'}}",
        );
    }

    #[test]
    fn are_not_dropped_by_deny_unknown_fields() {
        declare_targets!(
            #[serde(deny_unknown_fields)]
            struct Closed {
                sku: String,
                #[serde(alias = "qty")]
                #[schemars(range(max = 10))]
                quantity: Option<u32>,
            }
        );
        assert_parses::<Closed>(r#"{"sku": "a", "qty": 2}"#, "{sku: a, qty: '2'}");
        assert_rejects_quantity::<Closed>(r#"{"sku": "a", "qty": 11}"#, "");
    }

    #[test]
    fn on_flattened_types() {
        declare_targets!(
            struct Entry {
                #[serde(alias = "no")]
                id: u8,
                #[serde(flatten)]
                line: Line,
            }
        );
        assert_parses::<Entry>(
            r#"{"no": 1, "sku": "a", "qty": 2, "memo": "7"}"#,
            "{no: '1', sku: a, qty: '2', memo: 7}",
        );
        assert_rejects_quantity::<Entry>(r#"{"id": 1, "sku": "a", "qty": 11}"#, "");
    }

    #[test]
    fn in_externally_tagged_enums() {
        declare_targets!(
            enum Change {
                Clear,
                Add {
                    #[serde(alias = "qty")]
                    #[schemars(range(max = 10))]
                    quantity: u32,
                },
            }
        );
        assert_parses::<Change>(r#"{"Add": {"qty": 2}}"#, "{add: {qty: '2'}}");
        assert_rejects_quantity::<Change>(r#"{"Add": {"qty": 11}}"#, "/Add");
    }

    #[test]
    fn in_internally_tagged_enums() {
        declare_targets!(
            #[serde(tag = "op")]
            enum Change {
                Set(Line),
                Add {
                    #[serde(alias = "qty")]
                    #[schemars(range(max = 10))]
                    quantity: u32,
                },
            }
        );
        assert_parses::<Change>(r#"{"op": "Add", "qty": 2}"#, "{qty: '2', op: add}");
        assert_parses::<Change>(r#"{"op": "Set", "sku": "a", "n": 2}"#, "{op: Set, sku: a, n: '2'}");
        assert_rejects_quantity::<Change>(r#"{"op": "Add", "qty": 11}"#, "");
    }

    #[test]
    fn in_adjacently_tagged_enums() {
        declare_targets!(
            #[serde(tag = "op", content = "with")]
            enum Change {
                Clear,
                Set(Line),
            }
        );
        assert_parses::<Change>(
            r#"{"op": "Set", "with": {"sku": "a", "qty": 2}}"#,
            "{with: {sku: a, qty: '2'}, op: set}",
        );
        assert_rejects_quantity::<Change>(r#"{"op": "Set", "with": {"sku": "a", "qty": 11}}"#, "/with");
    }

    #[test]
    fn in_untagged_enums() {
        declare_targets!(
            #[serde(untagged)]
            enum Entry {
                Remark {
                    #[serde(alias = "msg")]
                    text: String,
                },
                Item(Line),
            }
        );
        assert_parses::<Vec<Entry>>(r#"[{"msg": "hi"}, {"sku": "a", "qty": 2}]"#, "[{msg: hi}, {sku: a, qty: '2'}]");
        let error = sapwood::from_str::<Entry>(r#"{"sku": "a", "qty": 11}"#).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Mismatch);
    }

    #[test]
    fn on_unit_variants() {
        declare_targets!(
            enum Status {
                #[serde(alias = "enabled")]
                Active,
                #[serde(alias = "off", alias = "inactive")]
                Paused,
            }
        );
        assert_parses::<Vec<Status>>(
            r#"["enabled", "inactive", "off", "Active"]"#,
            "[enabled, 'inactive', off, active,]",
        );
        assert_rejects::<Vec<Status>>(r#"["deleted"]"#, "/0");
    }

    #[test]
    fn on_variants_with_data() {
        declare_targets!(
            enum External {
                Clear,
                #[serde(alias = "plus")]
                Add {
                    #[schemars(range(max = 10))]
                    quantity: u32,
                },
            }
            #[serde(tag = "op")]
            enum Internal {
                Clear,
                #[serde(alias = "plus")]
                Add {
                    #[schemars(range(max = 10))]
                    quantity: u32,
                },
            }
            #[serde(tag = "op", content = "with")]
            enum Adjacent {
                Clear,
                #[serde(alias = "plus")]
                Add(u32),
            }
        );
        assert_parses::<External>(r#"{"plus": {"quantity": 2}}"#, "{plus: {quantity: '2'}}");
        assert_parses::<Internal>(r#"{"op": "plus", "quantity": 2}"#, "{op: plus, quantity: '2'}");
        assert_parses::<Adjacent>(r#"{"op": "plus", "with": 2}"#, "{op: plus, with: '2'}");
        assert!(sapwood::from_str::<External>(r#"{"plus": {"quantity": 11}}"#).is_err());
        assert_rejects_quantity::<Internal>(r#"{"op": "plus", "quantity": 11}"#, "");
    }
}
