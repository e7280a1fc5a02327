//! The type notation resolves references and merges subschemas as the parser does.

use sapwood_ask::notation;
use serde_json::json;

#[test]
fn references_resolve_against_the_enclosing_resource() {
    let schema = json!({
        "$id": "https://schemas.invalid/root.json",
        "$defs": {"n": {"type": "boolean"}},
        "properties": {
            "a": {"$id": "inner.json", "$defs": {"n": {"type": "integer"}}, "items": {"$ref": "#/$defs/n"}},
            "b": {"$ref": "inner.json#/$defs/n"},
        },
    });
    assert_eq!(notation(&schema), "{\n a?: integer[]\n b?: integer\n}");
}

#[test]
fn ref_siblings_apply_since_draft_2019_and_descriptions_always() {
    for (draft, expected) in [
        ("http://json-schema.org/draft-07/schema#", "string[] // a code"),
        ("https://json-schema.org/draft/2019-09/schema", "string[] // a code (maxLength: 2)"),
    ] {
        let schema = json!({
            "$schema": draft,
            "definitions": {"code": {"type": "string"}},
            "items": {"$ref": "#/definitions/code", "description": "a code", "maxLength": 2},
        });
        assert_eq!(notation(&schema), expected);
    }
}

#[test]
fn all_of_merges_tuples_and_omits_forbidden_properties() {
    let tuple = json!({"prefixItems": [{"type": "string"}], "allOf": [{"prefixItems": [true, {"type": "number"}]}]});
    assert_eq!(notation(&tuple), "[string, number]");
    let closed = json!({"properties": {"a": {"type": "null"}}, "additionalProperties": false});
    assert_eq!(notation(&json!({"allOf": [closed, {"properties": {"b": {"type": "null"}}}]})), "{\n a?: null\n}");
}

#[test]
fn a_tag_precedes_the_fields_of_a_referenced_type() {
    let schema = json!({
        "$defs": {"cat": {"properties": {"name": {"type": "string"}}}},
        "$ref": "#/$defs/cat",
        "properties": {"kind": {"const": "cat"}},
    });
    assert_eq!(notation(&schema), "{\n kind?: \"cat\"\n name?: string\n}");
}

#[test]
fn an_invalid_schema_is_any() {
    assert_eq!(notation(&json!({"$ref": "#"})), "any");
}
