//! Value comparison and validation, independent of sapwood.

use std::cell::RefCell;
use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::{Number, Value};

/// Returns whether `a` equals `b`, ignoring key order. `1` equals `1.0`, and integers are compared exactly.
pub fn is_json_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => is_number_equal(a, b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_json_equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_json_equal(a, b)))
        }
        _ => a == b,
    }
}

fn is_number_equal(a: &Number, b: &Number) -> bool {
    match (a.as_f64(), b.as_f64()) {
        // By default, `serde_json` may parse a float with an error in the last bits.
        (Some(x), Some(y)) if a.is_f64() && b.is_f64() => (x - y).abs() <= x.abs() * 2.0 * f64::EPSILON,
        (Some(x), Some(y)) if a.is_f64() || b.is_f64() => {
            let (float, integer) = if a.is_f64() { (x, b) } else { (y, a) };
            // Adding 0 turns -0 into 0.
            float.fract() == 0.0 && format!("{:.0}", float + 0.0) == integer.to_string()
        }
        _ => a == b,
    }
}

/// Applies `predicate` to the validator for `schema`. Validators are cached because compiling them is expensive.
fn with_validator(schema: &Value, predicate: impl FnOnce(&Validator) -> bool) -> bool {
    thread_local!(static CACHE: RefCell<HashMap<String, Option<Validator>>> = RefCell::default());
    CACHE.with_borrow_mut(|cache| {
        if cache.len() > 1024 {
            cache.clear();
        }
        let build_validator = || jsonschema::options().should_validate_formats(false).build(schema).ok();
        cache.entry(schema.to_string()).or_insert_with(build_validator).as_ref().is_some_and(predicate)
    })
}

/// Returns whether `jsonschema` accepts `value`, with format checks disabled. Returns `false` if `schema` is invalid.
pub fn matches_schema(schema: &Value, value: &Value) -> bool {
    with_validator(schema, |validator| validator.is_valid(value))
}

/// Returns whether `jsonschema` compiles `schema`.
pub fn is_valid_schema(schema: &Value) -> bool {
    with_validator(schema, |_| true)
}
