//! Missing, invalid, contradictory or truncated data is an error.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use sapwood::{ErrorKind, Parser};
use sapwood_corruption::{Corruption, Sample};
use sapwood_invariants::{CheckResult, check_soundness, ensure, is_json_equal, matches_schema};
use serde_json::{Value, json};

use super::check_property;
use super::input::{GeneratedInput, generate_containers, generate_corruptions, generate_seeds};

/// A node of a sample with no union among its ancestors.
#[derive(Clone, Debug)]
struct SampleNode {
    path: String,
    schema: Value,
    value: Value,
}

fn collect_nodes(path: &str, schema: &Value, value: &Value, nodes: &mut Vec<SampleNode>) {
    if !schema["type"].is_string() {
        return;
    }
    nodes.push(SampleNode { path: path.to_owned(), schema: schema.clone(), value: value.clone() });
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        collect_nodes(&format!("{path}/{index}"), &schema["items"], item, nodes);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        let field = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        collect_nodes(&format!("{path}/{}", key.replace('~', "~0").replace('/', "~1")), field, member, nodes);
    }
}

/// Generates samples with one node replaced by `change`, which also returns the expected error path.
fn generate_modified_samples(
    change: fn(&SampleNode) -> Option<(Value, String)>,
) -> impl Strategy<Value = (Sample, Value, String)> {
    (generate_seeds(), any::<Index>()).prop_filter_map("no applicable node", move |(base_seed, index)| {
        (0..100).map(|step| Sample::new(base_seed ^ step)).find_map(|sample| {
            let mut nodes = Vec::new();
            collect_nodes("", &sample.schema, &sample.value, &mut nodes);
            let changes: Vec<_> = nodes.iter().filter_map(|node| Some((&node.path, change(node)?))).collect();
            let (node_path, (replacement, path)) = (!changes.is_empty()).then(|| index.get(&changes).clone())?;
            let mut value = sample.value.clone();
            *value.pointer_mut(node_path)? = replacement;
            Some((sample, value, path))
        })
    })
}

fn generate_syntax_errors() -> impl Strategy<Value = Vec<Corruption>> {
    use Corruption::{Fence, SingleQuotes, SurroundingText, TrailingComma, UnquotedKeys};
    generate_corruptions(0..=2, |corruption| {
        matches!(corruption, Fence | SurroundingText | SingleQuotes | TrailingComma | UnquotedKeys)
    })
}

fn assert_rejected_at_path(change: fn(&SampleNode) -> Option<(Value, String)>) {
    check_property(
        &(generate_modified_samples(change), generate_syntax_errors(), generate_seeds()),
        |((sample, value, path), syntax_errors, seed)| {
            let input = GeneratedInput::from_sample(Sample { value, ..sample }, &syntax_errors, seed);
            input.check_with_context(|| match input.parse() {
                Ok(parsed) => Err(format!("WRONG value {} despite {path}", parsed.value)),
                Err(error) if crate::get_error_paths(&error).contains(&&*path) => Ok(()),
                Err(error) => Err(format!("{path} is not reported in `{}`: {error}", error.kind().name())),
            })
        },
    );
}

#[test]
fn a_missing_field_is_not_invented() {
    assert_rejected_at_path(|SampleNode { path, schema, value }| {
        let mut required_keys = schema["required"].as_array()?.iter().filter_map(Value::as_str);
        let key = required_keys.find(|&key| !matches_schema(&schema["properties"][key], &Value::Null))?;
        let mut rest = value.as_object()?.clone();
        rest.remove(key);
        // For an empty object, the error may be reported at the object's path instead.
        (!rest.is_empty()).then(|| (rest.into(), format!("{path}/{key}")))
    });
}

#[test]
fn invalid_node_is_reported() {
    assert_rejected_at_path(|SampleNode { path, schema, .. }| {
        let invalid_value = match schema["type"].as_str()? {
            "integer" => schema["maximum"].as_i64().map_or(json!(3.7), |maximum| json!(maximum + 1)),
            "number" => json!("2 or 3"),
            "boolean" => json!("maybe"),
            "string" if schema["format"] == "date" => json!("03/04/2024"),
            "string" if schema["enum"].is_array() => json!(format!("not {}", schema["enum"][0].as_str()?)),
            "string" => json!({"oak": 1, "pine": 2}),
            _ => return None,
        };
        (!path.is_empty()).then(|| (invalid_value, path.clone()))
    });
}

#[test]
fn two_different_values_are_ambiguous() {
    let value_pairs = generate_modified_samples(|SampleNode { path, schema, value }| {
        let candidates = [json!(value != true), json!(if value == 1 { 2 } else { 1 }), json!("birch")];
        let other_value = candidates
            .into_iter()
            .find(|other_value| schema["format"].is_null() && matches_schema(schema, other_value))?;
        (!path.is_empty()).then(|| (other_value, path.clone()))
    });
    let templates =
        [["", "\n", ""], ["It could be ", " or it could be ", "."], ["```json\n", "\n```\n```json\n", "\n```"]];
    check_property(
        &(value_pairs, select(templates.to_vec())),
        |((sample, other_value, _), [before, between, after])| {
            // Two arrays may be fragments of one array, or the elements of a nested array.
            if sample.value.is_array() {
                return Ok(());
            }
            let text = format!("{before}{}{between}{other_value}{after}", sample.value);
            let input = GeneratedInput { text, ..GeneratedInput::from_sample(sample, &[], 0) };
            input.check_with_context(|| match input.parse() {
                Err(error) if error.kind() == ErrorKind::Ambiguous => Ok(()),
                Err(error) => Err(format!("rejected as `{}`: {error}", error.kind().name())),
                Ok(parsed) => Err(format!("WRONG value {}", parsed.value)),
            })
        },
    );
}

/// Returns whether the last `count` closing delimiters of `value` may be omitted: each must close an object that has
/// all its declared fields, and the preceding value must be self-delimiting.
///
/// In a union without a discriminator, further keys could select another branch. `allows_unions` ignores this.
fn can_omit_closing_delimiters(schema: &Value, value: &Value, count: usize, allows_unions: bool) -> bool {
    if count == 0 {
        return value.is_string() || value.is_array() || value.is_object();
    }
    if let Some(branches) = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array) {
        let is_undiscriminated_union =
            schema["anyOf"].is_array() && branches.iter().all(|branch| branch["type"] != "null");
        let is_complete =
            |branch| matches_schema(branch, value) && can_omit_closing_delimiters(branch, value, count, allows_unions);
        return (allows_unions || !is_undiscriminated_union) && branches.iter().any(is_complete);
    }
    let (Some(fields), Some(map)) = (schema["properties"].as_object(), value.as_object()) else { return false };
    let last = map.iter().next_back();
    fields.len() == map.len()
        && last.is_some_and(|(key, last)| can_omit_closing_delimiters(&fields[key], last, count - 1, allows_unions))
}

fn check_prefixes(Sample { schema, value }: &Sample) -> CheckResult {
    let (parser, text) = (Parser::from_schema(schema).unwrap(), value.to_string());
    for (offset, _) in text.char_indices().skip(1) {
        let (prefix, rest) = text.split_at(offset);
        let is_complete = |allows_unions| {
            rest.bytes().all(|byte| byte == b'}')
                && can_omit_closing_delimiters(schema, value, rest.len(), allows_unions)
        };
        let result = parser.parse(prefix);
        match &result {
            Ok(parsed) => ensure!(
                is_complete(true) && is_json_equal(&parsed.value, value),
                "WRONG value {} for {prefix}\n{schema}",
                parsed.value
            ),
            Err(error) => ensure!(!is_complete(false), "{prefix} is complete, but was rejected: {error}\n{schema}"),
        }
        // Validating every partial value would dominate the run time.
        if offset.is_multiple_of(8) {
            check_soundness(schema, &result)?;
        }
    }
    Ok(())
}

#[test]
fn proper_prefix_is_an_error_unless_complete() {
    check_property(&generate_containers(), |sample| check_prefixes(&sample));
}
