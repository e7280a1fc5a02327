//! Random schemas and tools, with matching values and calls.
//!
//! Keys are inserted in sorted order, so a seed gives the same output with and without `preserve_order`.

mod schema;
mod value;
mod words;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::injector::choose_item;

/// A JSON Schema and a valid instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Usually an object or array schema, up to three levels deep.
    pub schema: Value,
    /// An instance with only keys that `schema` declares or explicitly allows.
    pub value: Value,
}

impl Sample {
    /// Generates the sample for `seed`.
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let depth = rng.u8(..3);
        let schema = match rng.u8(..10) {
            0..6 => schema::generate_object(rng, depth),
            6..9 => schema::generate_array(rng, depth),
            _ => schema::generate_schema(rng, depth),
        };
        Self { value: value::generate_instance(rng, &schema), schema }
    }

    /// Generates, for `seed`, an array of objects whose fields are scalars.
    pub fn new_table(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let schema = json!({"items": schema::generate_object(rng, 0), "type": "array"});
        let value = (0..rng.u8(1..=5)).map(|_| value::generate_instance(rng, &schema["items"])).collect();
        Self { schema, value }
    }
}

/// Tool definitions and valid calls to them.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSample {
    /// `[{"name": …, "parameters": {…}}, …]`
    pub tools: Value,
    /// `[{"name": …, "arguments": {…}}, …]`: one to three distinct calls.
    pub calls: Value,
}

impl ToolSample {
    /// Generates the sample for `seed`.
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut tools = Vec::new();
        for name in words::pick_subset(rng, words::TOOLS, 3) {
            let parameters = match rng.u8(..10) {
                0 => json!({"properties": {}, "type": "object"}),
                size => schema::generate_object(rng, size / 4),
            };
            tools.push(json!({"name": name, "parameters": parameters}));
        }
        let mut calls = Vec::new();
        for _ in 0..choose_item(rng, &[1, 1, 2, 3]) {
            let tool = choose_item(rng, &tools.iter().collect::<Vec<_>>());
            let call = json!({"arguments": value::generate_instance(rng, &tool["parameters"]), "name": tool["name"]});
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
        Self { tools: tools.into(), calls: calls.into() }
    }
}
