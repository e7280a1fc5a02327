//! BFCL's possible answers, and its rules for matching calls against them.

use std::slice;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::same;
use crate::target::list;

/// The key that names the tool in a flat call.
const NAME_KEY: &str = "function_name";

/// The calls that a task asks for, in any order.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Truth {
    /// Each tool's name, and the options for each argument. The option `""` lets an argument be absent.
    calls: Vec<(String, Value)>,
    #[serde(skip)]
    tools: Value,
}

impl Truth {
    /// Reads a `ground_truth`: today a list of `{name: arguments}`, in 2024 one object with numbered names.
    pub fn new(ground_truth: &Value, tools: &Value) -> Self {
        let names: Vec<_> = list(tools).iter().filter_map(|tool| tool["name"].as_str()).collect();
        let declared = |key: &str| {
            let is_number = |rest: &str| rest.trim_start_matches(['_', ' ']).bytes().all(|byte| byte.is_ascii_digit());
            let fitting =
                names.iter().filter(|name| names.len() == 1 || key.strip_prefix(*name).is_some_and(is_number));
            fitting.max_by_key(|name| name.len()).map_or(key, |name| name).to_owned()
        };
        let entries = one_or_many(ground_truth).iter().filter_map(Value::as_object).flatten();
        Self { calls: entries.map(|(key, options)| (declared(key), options.clone())).collect(), tools: tools.clone() }
    }

    /// Whether `[{"name", "arguments"}, …]` is a right answer.
    pub fn accepts(&self, calls: &Value) -> bool {
        let calls = list(calls);
        let mut partners = vec![None; calls.len()];
        calls.len() == self.calls.len()
            && (0..calls.len()).all(|wanted| self.pair(wanted, calls, &mut partners, &mut vec![false; calls.len()]))
    }

    /// As `accepts`, for one or more flat calls. A call with no name is to the first tool that knows its keys.
    pub fn accepts_flat(&self, calls: &Value) -> bool {
        let nest = |call: &Value| {
            let mut arguments = call.as_object()?.clone();
            arguments.retain(|_, value| !value.is_null());
            let name = arguments.remove(NAME_KEY).or_else(|| {
                let knows =
                    |tool: &&Value| arguments.keys().all(|key| !tool["parameters"]["properties"][key].is_null());
                list(&self.tools).iter().find(knows).map(|tool| tool["name"].clone())
            })?;
            Some(json!({"name": name, "arguments": arguments}))
        };
        one_or_many(calls).iter().map(nest).collect::<Option<Value>>().is_some_and(|calls| self.accepts(&calls))
    }

    /// The calls with the first option of each argument.
    pub fn example(&self) -> Value {
        self.calls.iter().map(|(name, options)| json!({"name": name, "arguments": example(options)})).collect()
    }

    /// Finds a partner for one wanted call, moving earlier ones aside where they have another.
    fn pair(&self, wanted: usize, calls: &[Value], partners: &mut [Option<usize>], seen: &mut [bool]) -> bool {
        for (index, call) in calls.iter().enumerate() {
            if !seen[index] && self.fits(call, wanted) {
                seen[index] = true;
                if partners[index].is_none_or(|other| self.pair(other, calls, partners, seen)) {
                    partners[index] = Some(wanted);
                    return true;
                }
            }
        }
        false
    }

    fn fits(&self, call: &Value, wanted: usize) -> bool {
        let (name, options) = &self.calls[wanted];
        let has_its_keys = |tool: &Value| {
            let (parameters, arguments) = (&tool["parameters"], &call["arguments"]);
            let mut given = arguments.as_object().into_iter().flat_map(Map::keys);
            list(&parameters["required"]).iter().filter_map(Value::as_str).all(|key| arguments.get(key).is_some())
                && given.all(|key| parameters["properties"].get(key).is_some())
        };
        call["name"] == *name
            && list(&self.tools).iter().find(|tool| tool["name"] == *name).is_some_and(has_its_keys)
            && matches(&call["arguments"], options)
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(slice::from_ref(value), Vec::as_slice)
}

fn matches(value: &Value, option: &Value) -> bool {
    match (value, option) {
        (Value::String(a), Value::String(b)) => standardize(a) == standardize(b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| matches(a, b)),
        (Value::Object(given), Value::Object(wanted)) => {
            given.keys().all(|key| wanted.contains_key(key))
                && wanted.iter().all(|(key, options)| {
                    let is_met = |option: &Value| given.get(key).map_or(option == "", |value| matches(value, option));
                    one_or_many(options).iter().any(is_met)
                })
        }
        _ => same(value, option),
    }
}

/// The leaderboard ignores case, spaces and some punctuation.
fn standardize(text: &str) -> String {
    text.replace([' ', ',', '.', '/', '-', '_', '*', '^'], "").replace('\'', "\"").to_lowercase()
}

fn example(option: &Value) -> Value {
    match option {
        Value::Array(items) => items.iter().map(example).collect(),
        Value::Object(wanted) => {
            let first = |options| one_or_many(options).iter().find(|&option| option != "").map(example);
            wanted
                .iter()
                .filter_map(|(key, options)| Some((key.clone(), first(options)?)))
                .collect::<Map<_, _>>()
                .into()
        }
        _ => option.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn truth(ground_truth: &Value) -> Truth {
        Truth::new(
            ground_truth,
            &json!([{"name": "f", "parameters": {"properties": {"a": {}, "b": {}}, "required": ["a"]}}, {"name": "g"}]),
        )
    }

    fn calls(arguments: &[Value]) -> Value {
        arguments.iter().map(|arguments| json!({"name": "f", "arguments": arguments})).collect()
    }

    #[test]
    fn arguments_match_by_the_leaderboards_rules() {
        let truth = truth(&json!([{"f": {"a": ["New York, NY", ""], "b": ["", 1.0]}}]));
        assert!(truth.accepts(&calls(&[json!({"a": "new-york ny"})])));
        assert!(truth.accepts(&calls(&[json!({"a": "New York, NY", "b": 1})])));
        for wrong in [json!({}), json!({"a": "York"}), json!({"a": "", "b": true}), json!({"a": "", "c": 1})] {
            assert!(!truth.accepts(&calls(&[wrong])));
        }
    }

    #[test]
    fn calls_pair_off_in_any_order() {
        let truth = truth(&json!({"f_1": {"a": [1, 2]}, "f 2": {"a": [1]}}));
        assert!(truth.accepts(&calls(&[json!({"a": 1}), json!({"a": 2})])));
        assert!(!truth.accepts(&calls(&[json!({"a": 2}), json!({"a": 2})])));
        assert!(!truth.accepts(&calls(&[json!({"a": 1})])));
    }
}
