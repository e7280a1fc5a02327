//! Random instances of the generated schemas.

use fastrand::Rng;
use serde_json::Value;

use super::words::{self, MAP_KEYS};
use crate::injector::choose_item;
use crate::schema::get_array_items;

pub(super) fn generate_instance(rng: &mut Rng, schema: &Value) -> Value {
    let mut choose_element =
        |choices: &Value| choose_item(rng, &get_array_items(choices).iter().collect::<Vec<_>>()).clone();
    if let Some(branches) = schema.get("anyOf").or(schema.get("oneOf")) {
        let branch = choose_element(branches);
        return generate_instance(rng, &branch);
    }
    if let Some(constant) = schema.get("enum").map(&mut choose_element).or_else(|| schema.get("const").cloned()) {
        return constant;
    }
    let type_name = if schema["type"].is_array() { choose_element(&schema["type"]) } else { schema["type"].clone() };
    match (type_name.as_str().unwrap_or_default(), schema["maximum"].as_i64()) {
        ("object", _) => generate_object(rng, schema),
        ("array", _) => {
            let length = choose_item(rng, &[0, 1, 1, 2, 2, 3]).max(schema["minItems"].as_u64().unwrap_or(0));
            (0..length).map(|_| generate_instance(rng, &schema["items"])).collect()
        }
        ("string", _) => generate_string(rng, schema["format"].as_str()).into(),
        ("boolean", _) => rng.bool().into(),
        ("integer", Some(maximum)) => rng.i64(1..=maximum).into(),
        ("integer", None) => {
            choose_item(rng, &[0, 1, 7, 42, -3, 1000, 1234, 250_000, 9_007_199_254_740_993, i64::MIN]).into()
        }
        ("number", Some(_)) => (f64::from(rng.u8(1..100)) / 100.0).into(),
        ("number", None) if rng.u8(..4) == 0 => rng.u8(..20).into(),
        ("number", None) => choose_item(rng, &[0.25, 12.5, -0.5, 1234.56, 0.125, 2.5e-9, 1e21]).into(),
        _ => Value::Null,
    }
}

fn generate_object(rng: &mut Rng, schema: &Value) -> Value {
    let mut members = Vec::new();
    if let Some(fields) = schema["properties"].as_object() {
        for (key, field) in fields {
            if get_array_items(&schema["required"]).iter().any(|name| name == key) || rng.u8(..3) != 0 {
                members.push((key.as_str(), generate_instance(rng, field)));
            }
        }
    } else if rng.u8(..6) != 0 {
        for key in words::pick_subset(rng, MAP_KEYS, 3) {
            members.push((key, generate_instance(rng, &schema["additionalProperties"])));
        }
    }
    members.into_iter().collect()
}

fn generate_string(rng: &mut Rng, format: Option<&str>) -> String {
    let date = format!("{}-{:02}-{:02}", rng.u16(1990..2040), rng.u8(1..=12), rng.u8(1..=28));
    let time = format!("{:02}:{:02}:00{}", rng.u8(..24), rng.u8(..60), choose_item(rng, &["", "Z", "+02:00"]));
    match format {
        Some("date") => date,
        Some("time") => time,
        Some(_) => format!("{date}T{time}"),
        None => words::generate_string(rng),
    }
}
