//! Introduces type, spelling and structure mismatches that the schema can resolve.

mod number;
mod object;
pub(crate) mod spelling;
mod string;

use serde_json::Value;

pub(crate) use self::number::group_digits;
pub(crate) use self::object::misalign_members;
use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::node::{Node, is_alphabetic_phrase};
use crate::schema::SchemaCursor;

/// Misaligns the root `value`. A container remains a container, since unstructured text is not a value.
pub(crate) fn misalign_root(cursor: SchemaCursor<'_>, value: &Value, injector: &mut CorruptionInjector) -> Node {
    misalign_structure(cursor, value, true, injector)
}

fn misalign_nested(cursor: SchemaCursor<'_>, value: &Value, injector: &mut CorruptionInjector) -> Node {
    misalign_structure(cursor, value, false, injector)
}

/// Changes at most one level of structure, so that two changes cannot cancel out.
fn misalign_structure(
    cursor: SchemaCursor<'_>,
    value: &Value,
    is_root: bool,
    injector: &mut CorruptionInjector,
) -> Node {
    let cursor = cursor.select_branch(value);
    match value {
        Value::Array(items) if cursor.requires_type("array") => {
            let element = cursor.get_element();
            let can_unwrap = |single_value: &Value| match single_value {
                Value::Object(map) => {
                    !map.is_empty() && element.requires_type("object") && element.get_declared_keys().next().is_some()
                }
                _ => !is_root && element.get_type().is_some() && is_simple_scalar(single_value),
            };
            // In a nested array, `[a, b]` could mean either `[[a, b]]` or `[[a], [b]]`.
            if let [single_value] = &items[..]
                && !cursor.is_element
                && can_unwrap(single_value)
                && injector.try_apply_randomly(Corruption::UnwrappedElement)
            {
                // An unwrapped `"1,000"` could parse as two elements.
                if single_value.is_object() {
                    misalign_contents(element, single_value, injector)
                } else {
                    single_value.into()
                }
            } else if !is_root && injector.try_apply_randomly(Corruption::ArrayInString) {
                Node::Quoted(value.to_string())
            } else if is_wrapper_unambiguous(element) && injector.try_apply_randomly(Corruption::ArrayWrapper) {
                Node::from_members([(
                    injector.choose_item(&["items", "results"]),
                    misalign_contents(cursor, value, injector),
                )])
            } else {
                misalign_contents(cursor, value, injector)
            }
        }
        Value::Object(map)
            if cursor.requires_type("object") && cursor.get_declared_keys().any(|key| map.contains_key(key)) =>
        {
            let wrapper = injector.choose_item(&["result", "properties", "data"]);
            let required_keys: Vec<_> = cursor.get_required_keys().collect();
            if let [key] = required_keys[..]
                && let Some(single_value) = map.get(key)
                && (!is_root
                    && map.len() == 1
                    && is_simple_scalar(single_value)
                    && injector.try_apply_randomly(Corruption::UnwrappedField))
            {
                single_value.into()
            } else if cursor.get_declared_keys().all(|key| key != wrapper)
                && injector.try_apply_randomly(Corruption::ObjectWrapper)
            {
                Node::from_members([(wrapper, misalign_contents(cursor, value, injector))])
            } else if injector.try_apply_randomly(Corruption::ObjectInArray) {
                Node::Array(vec![misalign_contents(cursor, value, injector)])
            } else {
                misalign_contents(cursor, value, injector)
            }
        }
        _ => misalign_contents(cursor, value, injector),
    }
}

fn is_simple_scalar(value: &Value) -> bool {
    value.is_number() || value.is_boolean() || value.as_str().is_some_and(is_alphabetic_phrase)
}

/// Returns whether a wrapper object around an array cannot match the `element` schema.
fn is_wrapper_unambiguous(element: SchemaCursor<'_>) -> bool {
    match element.get_type() {
        Some("object") => {
            element.get_required_keys().next().is_some()
                && element.get_declared_keys().all(|key| key != "items" && key != "results")
        }
        Some("array") | None => false,
        Some(_) => true,
    }
}

fn misalign_contents(cursor: SchemaCursor<'_>, value: &Value, injector: &mut CorruptionInjector) -> Node {
    match value {
        Value::Array(items) => {
            let mut nodes = items.iter().map(|item| misalign_nested(cursor.get_element(), item, injector)).collect();
            object::merge_first_objects(cursor.get_element(), &mut nodes, injector);
            Node::Array(nodes)
        }
        Value::Object(map) => Node::Object(misalign_members(cursor, map, injector)),
        _ if cursor.has_alternative_branches => value.into(),
        Value::Null
            if matches!(cursor.get_type(), Some("integer" | "number" | "boolean"))
                && injector.try_apply_randomly(Corruption::NullAsWord) =>
        {
            Node::Quoted(injector.choose_item(&["null", "N/A", ""]).to_owned())
        }
        Value::Bool(flag) if cursor.requires_type("boolean") => misalign_boolean(*flag, injector),
        Value::Number(number) if cursor.requires_type("integer") || cursor.requires_type("number") => {
            number::misalign_number(cursor, number, injector)
        }
        Value::String(text) => string::misalign_string(cursor, text, injector),
        _ => value.into(),
    }
}

fn misalign_boolean(flag: bool, injector: &mut CorruptionInjector) -> Node {
    let select_word = |words: [&str; 2]| words[usize::from(flag)].to_owned();
    if injector.try_apply_randomly(Corruption::BooleanAsString) {
        Node::Quoted(select_word(injector.choose_item(&[["false", "true"], ["False", "True"]])))
    } else if !injector.try_apply_randomly(Corruption::BooleanAsWord) {
        Node::Bool(flag)
    } else if injector.rng.bool() {
        Node::Quoted(select_word(["no", "yes"]))
    } else {
        Node::Literal(select_word(["0", "1"]))
    }
}
