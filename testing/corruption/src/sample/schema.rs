//! Random schemas. `depth` is the maximum remaining container nesting.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::words::{self, ENUM_VALUES, KEYS};
use crate::injector::choose_item;

pub(super) fn generate_schema(rng: &mut Rng, depth: u8) -> Value {
    let schema = match depth.checked_sub(1).map(|child_depth| (rng.u8(..10), child_depth)) {
        Some((0 | 1, child_depth)) => generate_object(rng, child_depth),
        Some((2 | 3, child_depth)) => generate_array(rng, child_depth),
        Some((4, child_depth)) => json!({"additionalProperties": generate_schema(rng, child_depth), "type": "object"}),
        Some((5, child_depth)) => return generate_union(rng, child_depth),
        _ => generate_scalar(rng),
    };
    if rng.u8(..6) == 0 { make_nullable(rng, schema) } else { schema }
}

fn make_nullable(rng: &mut Rng, mut schema: Value) -> Value {
    if schema["enum"].is_null() && schema["type"].is_string() && rng.bool() {
        schema["type"] = json!([schema["type"], "null"]);
        schema
    } else {
        json!({"anyOf": [schema, {"type": "null"}]})
    }
}

fn generate_scalar(rng: &mut Rng) -> Value {
    match rng.u8(..14) {
        0..5 => json!({"type": "string"}),
        5 | 6 => json!({"type": "integer"}),
        7 => json!({"maximum": choose_item(rng, &[10, 100]), "minimum": 1, "type": "integer"}),
        8 => json!({"type": "number"}),
        9 => json!({"maximum": 1, "minimum": 0, "type": "number"}),
        10 => json!({"type": "boolean"}),
        11 => json!({"format": choose_item(rng, &["date", "date", "time", "date-time"]), "type": "string"}),
        _ => json!({"enum": words::pick_subset(rng, ENUM_VALUES, 4), "type": "string"}),
    }
}

pub(super) fn generate_array(rng: &mut Rng, depth: u8) -> Value {
    let items =
        if rng.u8(..3) == 0 { generate_object(rng, depth.saturating_sub(1)) } else { generate_schema(rng, depth) };
    if rng.u8(..5) == 0 {
        json!({"items": items, "maxItems": 5, "minItems": 1, "type": "array"})
    } else {
        json!({"items": items, "type": "array"})
    }
}

pub(super) fn generate_object(rng: &mut Rng, depth: u8) -> Value {
    generate_record(rng, depth, None)
}

/// Generates an object schema, with `discriminator` as an additional required field.
fn generate_record(rng: &mut Rng, depth: u8, discriminator: Option<(&'static str, Value)>) -> Value {
    let mut fields: BTreeMap<_, _> =
        words::pick_subset(rng, KEYS, 4).into_iter().map(|key| (key, generate_schema(rng, depth))).collect();
    if rng.u8(..5) == 0 {
        fields.insert(choose_item(rng, &["unit_price", "weight_kg", "timeout_seconds"]), json!({"type": "number"}));
    }
    let mut required_keys: Vec<_> = fields.keys().copied().filter(|_| rng.u8(..3) != 0).collect();
    required_keys.extend(discriminator.as_ref().map(|(key, _)| *key));
    fields.extend(discriminator);
    if rng.u8(..3) == 0 {
        json!({"additionalProperties": false, "properties": fields, "required": required_keys, "type": "object"})
    } else {
        json!({"properties": fields, "required": required_keys, "type": "object"})
    }
}

fn generate_union(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..4) {
        0 | 1 => {
            let key = choose_item(rng, &["action", "type"]);
            let generate_variant =
                |tag| generate_record(rng, depth, Some((key, json!({"const": tag, "type": "string"}))));
            json!({"oneOf": (["create", "remove_all"].map(generate_variant))})
        }
        2 => {
            let generate_variant = |key| generate_record(rng, depth, Some((key, json!({"type": "integer"}))));
            json!({"anyOf": (["radius", "width"].map(generate_variant))})
        }
        _ => {
            json!({"anyOf": [generate_scalar(rng), if rng.bool() { generate_scalar(rng) } else { generate_array(rng, depth) }]})
        }
    }
}
