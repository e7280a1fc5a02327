//! Schemas of each draft, and invalid schemas.

use std::io;
use std::net::TcpListener;

use sapwood::{ErrorKind, Parser};
use serde_json::{Value, json};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";
const DRAFT_6: &str = "http://json-schema.org/draft-06/schema#";
const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const DRAFT_2019: &str = "https://json-schema.org/draft/2019-09/schema";
const DRAFT_2020: &str = "https://json-schema.org/draft/2020-12/schema";
const DRAFTS: [&str; 5] = [DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, DRAFT_2020];

/// Asserts that under `schema`, `valid_input` parses to the JSON text `expected` and `invalid_input` is a mismatch.
#[track_caller]
fn assert_parses_and_rejects(schema: &Value, valid_input: &str, expected: &str, invalid_input: &str) {
    let parser = Parser::from_schema(schema).unwrap();
    match parser.parse_json(valid_input, None) {
        Ok(json) => assert_eq!(json.value, expected, "{valid_input} under {schema}"),
        Err(error) => panic!("{valid_input} under {schema}: {error}"),
    }
    let rejection = parser.parse(invalid_input).map(|parsed| parsed.value).map_err(|error| error.kind());
    assert_eq!(rejection, Err(ErrorKind::Mismatch), "{invalid_input} under {schema}");
}

#[track_caller]
fn assert_schema_error(schema: &Value) {
    let Err(error) = Parser::from_schema(schema) else { panic!("{schema} was accepted") };
    assert_eq!(error.kind(), ErrorKind::Schema, "{schema}: {error}");
}

#[test]
fn every_draft_guides_alignment() {
    for draft in DRAFTS {
        let schema = json!({
            "$schema": draft,
            "definitions": {"size": {"type": "integer", "maximum": 9}},
            "type": "object",
            "properties": {"size": {"$ref": "#/definitions/size"}},
            "required": ["size"],
        });
        assert_parses_and_rejects(&schema, "{Size: '9'}", r#"{"size":9}"#, "{size: 10}");
    }
}

#[test]
fn exclusive_bounds_are_flags_in_draft_4_and_numbers_since() {
    let flag = json!({
        "$schema": DRAFT_4,
        "items": {"type": "integer", "maximum": 5, "exclusiveMaximum": true},
    });
    assert_parses_and_rejects(&flag, "['4']", "[4]", "[5]");
    for draft in &DRAFTS[1..] {
        let number = json!({"$schema": draft, "items": {"type": "integer", "exclusiveMaximum": 5}});
        assert_parses_and_rejects(&number, "['4']", "[4]", "[5]");
    }
}

#[test]
fn tuples_support_items_and_prefix_items() {
    let pair = json!([{"type": "integer"}, {"type": "string"}]);
    for draft in &DRAFTS[..4] {
        let schema = json!({"$schema": draft, "type": "array", "items": pair, "additionalItems": false});
        assert_parses_and_rejects(&schema, "['1', 2]", r#"[1,"2"]"#, "[1, 'a', 3]");
    }
    let schema = json!({"$schema": DRAFT_2020, "type": "array", "prefixItems": pair, "items": false});
    assert_parses_and_rejects(&schema, "['1', 2]", r#"[1,"2"]"#, "[1, 'a', 3]");
}

#[test]
fn ref_siblings_apply_since_draft_2019() {
    let create_schema = |draft| {
        json!({
            "$schema": draft,
            "definitions": {"n": {"type": "integer"}},
            "items": {"$ref": "#/definitions/n", "maximum": 5},
        })
    };
    for draft in [DRAFT_4, DRAFT_6, DRAFT_7] {
        assert_parses_and_rejects(&create_schema(draft), "['6']", "[6]", "['x']");
    }
    for draft in [DRAFT_2019, DRAFT_2020] {
        assert_parses_and_rejects(&create_schema(draft), "['5']", "[5]", "[6]");
    }
}

#[test]
fn dependencies_and_dependent_required_are_supported() {
    for (draft, keyword) in [(DRAFT_4, "dependencies"), (DRAFT_7, "dependencies"), (DRAFT_2019, "dependentRequired")] {
        let schema = json!({"$schema": draft, "type": "object", keyword: {"a": ["b"]}});
        assert_parses_and_rejects(&schema, "{a: 1, b: 2}", r#"{"a":1,"b":2}"#, "{a: 1}");
    }
}

#[test]
fn references_by_anchor_and_by_embedded_id() {
    let anchor = json!({
        "$defs": {"n": {"$anchor": "count", "type": "integer"}},
        "items": {"$ref": "#count"},
    });
    assert_parses_and_rejects(&anchor, "['1']", "[1]", "['x']");
    for (draft, id) in [(DRAFT_4, "id"), (DRAFT_7, "$id"), (DRAFT_2020, "$id")] {
        let embedded_schema = json!({
            "$schema": draft,
            id: "https://schemas.invalid/list.json",
            "definitions": {"n": {id: "count.json", "type": "integer"}},
            "items": {"$ref": "count.json"},
        });
        assert_parses_and_rejects(&embedded_schema, "['1']", "[1]", "['x']");
    }
}

#[test]
fn uri_references_guide_alignment() {
    let nested_base = json!({
        "$id": "https://schemas.invalid/root.json",
        "$defs": {
            "inner": {"$id": "nested/inner.json", "$defs": {"n": {"$id": "count.json", "type": "integer"}}},
            "other": {"$id": "count.json", "type": "boolean"},
        },
        "items": {"$ref": "nested/count.json"},
    });
    let uri_with_pointer = json!({
        "$id": "urn:example:root",
        "$defs": {"n": {"type": "integer"}},
        "items": {"$ref": "urn:example:root#/$defs/n"},
    });
    let dynamic_anchor = json!({"$defs": {"n": {"$dynamicAnchor": "n", "type": "integer"}}, "items": {"$ref": "#n"}});
    let undeclared_draft_7 = json!({"definitions": {"n": {"$id": "#n", "type": "integer"}}, "items": {"$ref": "#n"}});
    let undeclared_draft_4 = json!({"definitions": {"n": {"id": "#n", "type": "integer"}}, "items": {"$ref": "#n"}});
    for schema in [nested_base, uri_with_pointer, dynamic_anchor, undeclared_draft_7, undeclared_draft_4] {
        assert_parses_and_rejects(&schema, "['1']", "[1]", "['x']");
    }
}

#[test]
fn dynamic_and_recursive_references() {
    let recursive_schema = json!({
        "$schema": DRAFT_2019,
        "$recursiveAnchor": true,
        "type": "array",
        "maxItems": 1,
        "items": {"$recursiveRef": "#"},
    });
    let dynamic_schema = json!({
        "$schema": DRAFT_2020,
        "$dynamicAnchor": "list",
        "type": "array",
        "maxItems": 1,
        "items": {"$dynamicRef": "#list"},
    });
    for schema in [recursive_schema, dynamic_schema] {
        assert_parses_and_rejects(&schema, "[[[],],]", "[[[]]]", "[[[], []]]");
    }
}

#[test]
fn a_reference_to_a_metaschema_resolves() {
    for draft in DRAFTS {
        let schema = json!({"$schema": draft, "$ref": draft});
        assert_parses_and_rejects(&schema, "{minLength: 1}", r#"{"minLength":1}"#, "{minLength: -1}");
    }
}

#[test]
fn only_date_and_time_formats_are_checked() {
    for draft in DRAFTS {
        let schema = json!({"$schema": draft, "properties": {
            "mail": {"type": "string", "format": "email"},
            "at": {"type": "string", "format": "date-time"},
        }});
        let valid_input = r#"{"mail":"nobody","at":"2024-03-15T14:30:00"}"#;
        assert_parses_and_rejects(&schema, valid_input, valid_input, r#"{"at": "teatime"}"#);
    }
}

#[test]
fn boolean_schemas_and_unknown_keywords() {
    for schema in [json!(true), json!({}), json!({"x-order": 1, "example": {"type": 5}})] {
        let parser = Parser::from_schema(&schema).unwrap();
        assert_eq!(parser.parse("[1, 'a']").unwrap().value, json!([1, "a"]));
    }
    assert_parses_and_rejects(&json!({"type": "array", "items": false}), "[]", "[]", "[1]");
}

#[test]
fn invalid_schemas_are_schema_errors() {
    for schema in [
        json!(null),
        json!("object"),
        json!([{"type": "string"}]),
        json!({"type": "text"}),
        json!({"type": 5}),
        json!({"required": "name"}),
        json!({"properties": ["name"]}),
        json!({"properties": {"name": "string"}}),
        json!({"enum": "a"}),
        json!({"anyOf": {}}),
        json!({"minimum": "1"}),
        json!({"minLength": -1}),
        json!({"multipleOf": 0}),
        json!({"pattern": "[a-"}),
        json!({"patternProperties": {"(": true}}),
        json!({"$ref": 1}),
        json!({"$ref": "#/$defs/absent"}),
        json!({"items": {"$ref": "#absent"}}),
    ] {
        assert_schema_error(&schema);
    }
}

#[test]
fn reference_cycle_terminates() {
    for schema in [
        json!({"$ref": "#"}),
        json!({"anyOf": [{"$ref": "#"}, {"type": "integer"}]}),
        json!({
            "$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"allOf": [{"$ref": "#/$defs/a"}]}},
            "$ref": "#/$defs/a",
        }),
    ] {
        // The specification leaves these undefined, so an error is acceptable.
        if let Ok(parsed) = Parser::from_schema(&schema).and_then(|parser| parser.parse("1")) {
            assert_eq!(parsed.value, json!(1));
        }
    }
}

#[test]
fn a_remote_reference_is_a_schema_error_and_is_not_fetched() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/item.json", server.local_addr().unwrap());
    assert_schema_error(&json!({"$ref": url}));
    assert_schema_error(&json!({"properties": {"a": {"not": {"$ref": url}}}}));
    assert_schema_error(&json!({"$id": url, "items": {"$ref": "sibling.json"}}));
    assert_eq!(server.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn a_reference_to_a_file_is_a_schema_error() {
    let path = format!("{}/integer.schema.json", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, r#"{"type": "integer"}"#).unwrap();
    assert_schema_error(&json!({"$ref": format!("file://{path}")}));
}

#[test]
fn unique_items_compares_numbers_exactly() {
    let schemas = [json!({"uniqueItems": true}), json!({"uniqueItems": true, "not": {"type": "null"}})];
    for parser in schemas.iter().map(|schema| Parser::from_schema(schema).unwrap()) {
        for text in ["[0.1,0.10000000000000000001]", "[100000000000000000000001,100000000000000000000002]"] {
            assert_eq!(parser.parse_json(text, None).unwrap().value, text);
        }
        assert!(parser.parse_json("[100000000000000000000000, 1e23]", None).is_err());
    }
}

#[test]
fn big_integers_are_compared_with_their_listed_digits() {
    const DIGITS: &str = "100000000000000000000002";
    let constant = json!({"const": DIGITS.parse::<serde_json::Number>().unwrap()});
    for keyword in ["items", "contains"] {
        let parser = Parser::from_schema(&json!({keyword: constant, "x-sapwood-big-integers": [DIGITS]})).unwrap();
        assert_eq!(parser.parse_json(&format!("[{DIGITS}]"), None).unwrap().cost, 0);
        assert!(parser.parse_json("[100000000000000000000001]", None).is_err());
    }
}

#[test]
fn rare_keyword_errors_match_the_validator() {
    let constraints = [
        json!({"uniqueItems": true}),
        json!({"enum": [1, "a", null, true, [1, 2], {"a": 1, "b": [0.5]}]}),
        json!({"items": [{}], "additionalItems": false}),
        json!({"items": [{}], "unevaluatedItems": {"type": "string"}}),
        json!({"contains": {"type": "integer", "minimum": 2}}),
        json!({"items": {"const": 2}}),
        json!({"items": {"anyOf": [{"items": {"type": "null"}}, {"type": "string"}]}}),
        json!({"propertyNames": {"maxLength": 1}, "required": ["a"]}),
        json!({"properties": {"a": {"type": "boolean"}}, "unevaluatedProperties": false}),
        json!({"additionalProperties": {"type": "string"}, "maxProperties": 1}),
    ];
    let long_array = format!("[{}1]", "1,".repeat(2000));
    let texts = [
        "[1, 2]",
        "[1, 1.0, \"a\"]",
        "[9007199254740992, 9007199254740993]",
        "[9223372036854775808, 9223372036854775808.0]",
        "[0, -0.0]",
        r#"[{"a": 1, "b": 2}, {"b": 2, "a": 1}]"#,
        r#"{"b": [0.5], "a": 1.0}"#,
        r#"{"zz": 1, "é": null, "a": true, "cc": "x"}"#,
        &long_array,
        &format!("[{long_array}, [1]]"),
    ];
    for constraint in constraints {
        // Under `then`, only the validator evaluates the constraint.
        let schema = json!({"$schema": DRAFT_2019, "if": {"not": {"type": "null"}}, "then": constraint});
        let (parser, validator) = (Parser::from_schema(&schema).unwrap(), jsonschema::validator_for(&schema).unwrap());
        for text in texts {
            let (tree, error) = (serde_json::from_str(text).unwrap(), parser.parse(text).err());
            let expected: Vec<_> = validator.iter_errors(&tree).take(100).collect();
            let problems = error.as_ref().map_or(&[][..], sapwood::Error::problems);
            assert_eq!(problems.len(), expected.len(), "{text:.50} under {constraint}");
            for (problem, expected_error) in problems.iter().zip(expected) {
                assert_eq!(problem.path(), expected_error.instance_path().as_str(), "{text:.50} under {constraint}");
                let message = format!("({})", expected_error.masked_with("the value"));
                assert!(problem.found().ends_with(&message), "{} does not end with {message}", problem.found());
            }
        }
    }
}

#[test]
fn exclusive_keys_select_the_branch_that_declares_a_key() {
    let parse = |small_properties: Value, large_properties: Value, is_exclusive: bool, input: &str| {
        let branches =
            [small_properties, large_properties].map(|properties| json!({"type": "object", "properties": properties}));
        let schema = json!({"anyOf": branches, "x-sapwood-exclusive-keys": is_exclusive});
        Parser::from_schema(&schema).unwrap().parse(input).map(|parsed| parsed.value).map_err(|error| error.kind())
    };
    let (small_properties, large_properties) = (json!({"id": {}}), json!({"id": {}, "amount": {"type": "number"}}));
    let input = r#"{"id": 1, "amount": "5"}"#;
    assert_eq!(
        parse(small_properties.clone(), large_properties.clone(), false, input),
        Ok(json!({"id": 1, "amount": "5"}))
    );
    assert_eq!(
        parse(small_properties.clone(), large_properties.clone(), true, input),
        Ok(json!({"id": 1, "amount": 5}))
    );
    assert_eq!(parse(json!({}), large_properties.clone(), true, input), Ok(json!({"id": 1, "amount": 5})));
    assert_eq!(
        parse(small_properties, large_properties, true, r#"{"id": 1, "amount": "many"}"#),
        Err(ErrorKind::Mismatch)
    );

    // An enum is a discriminator only if its values differ between the branches.
    let small_properties = json!({"id": {"enum": [1]}});
    let create_large = |id: u32| json!({"id": {"enum": [id]}, "amount": {"type": "number"}});
    assert_eq!(parse(small_properties.clone(), create_large(2), true, input), Ok(json!({"id": 1, "amount": "5"})));
    assert_eq!(parse(small_properties, create_large(1), true, input), Ok(json!({"id": 1, "amount": 5})));
}

#[test]
fn exclusive_keys_have_a_size_limit() {
    let create_branch = |index: u32| json!({"type": "object", "properties": {index.to_string(): {}}});
    let schema = json!({"anyOf": Vec::from_iter((0..1100).map(create_branch)), "x-sapwood-exclusive-keys": true});
    assert_eq!(Parser::from_schema(&schema).unwrap_err().kind(), ErrorKind::Schema);
}
