//! Adapts the value tape to the `jsonschema` crate. A `serde_json::Value` would take many times the memory.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::LazyLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, cmp};
use jsonschema::{JsonType, ValidationError};
use serde_json::{Number, Value, json};

use super::deserialize;
use crate::align::value_tape::{ValueKind, View};
use crate::index::ItemIndex;
use crate::schema::{BigIntegers, TapeJson, Validator};

/// The maximum number of validation errors that are reported.
const MAX_REPORTED_ERROR_COUNT: usize = 100;
/// The maximum number of errors that the validator may generate. It retains each, at about 400 bytes.
const MAX_GENERATED_ERROR_COUNT: usize = 20_000;

/// Returns the path and message of each error that `validator` finds in the value at `item_index`.
pub(crate) fn collect_validation_errors(
    validator: &Validator,
    big_integers: &BigIntegers,
    view: View<'_>,
    item_index: ItemIndex,
) -> Vec<(String, String)> {
    if let Err(message) = check_numbers(big_integers, view, item_index) {
        return vec![(String::new(), message)];
    }
    let pass = ValidationPass { view, remaining_error_count: Cell::new(usize::MAX) };
    let root = Instance::Item(ItemCursor { pass: &pass, item_index });
    if validator.is_valid(root) {
        return Vec::new();
    }
    let collect_errors = |max_error_count| -> Vec<_> {
        pass.remaining_error_count.set(max_error_count);
        let errors = validator.iter_errors(root).take_while(|error| !error.instance().is_null());
        errors
            .take(MAX_REPORTED_ERROR_COUNT)
            .map(|error| (error.instance_path().to_string(), format_message(&error)))
            .collect()
    };
    // The validator generates all errors before it yields the first, so the pass is aborted early. It is repeated with
    // a higher limit if most errors were nested in others, as those of an `anyOf` are.
    let first_batch = collect_errors(10 * MAX_REPORTED_ERROR_COUNT);
    let mut reported_errors = if first_batch.len() == MAX_REPORTED_ERROR_COUNT || !pass.is_aborted() {
        first_batch
    } else {
        collect_errors(MAX_GENERATED_ERROR_COUNT)
    };
    if reported_errors.is_empty() {
        reported_errors.push((String::new(), "the value fails in too many places to list".into()));
    }
    reported_errors
}

/// Rejects a number that the validator cannot represent, or would wrongly find equal to a number of the schema.
fn check_numbers(big_integers: &BigIntegers, view: View<'_>, item_index: ItemIndex) -> Result<(), String> {
    let check_child = |child_index| check_numbers(big_integers, view, child_index);
    match view.items[item_index].kind {
        ValueKind::Number(span) => {
            let number: Number = deserialize(view, item_index).map_err(|error| error.to_string())?;
            if big_integers.has_collision(&number, view.get_text(span)) {
                return Err(format!(
                    "a number near {number} differs from one in the schema only beyond 64-bit precision"
                ));
            }
            Ok(())
        }
        ValueKind::Object { .. } => view.members(item_index).try_for_each(|key| check_child(key + 1)),
        _ => view.members(item_index).try_for_each(check_child),
    }
}

fn format_message(error: &ValidationError<'_>) -> String {
    // Only this message inspects the instance, of which `to_value` keeps only the length.
    if let (ValidationErrorKind::AdditionalItems { limit }, Some(len)) = (error.kind(), error.instance().as_u64()) {
        let extra_count = (len as usize).saturating_sub(*limit);
        return format!(
            "Additional items are not allowed ({extra_count} item{})",
            if extra_count == 1 { "" } else { "s" }
        );
    }
    error.masked_with("the value").to_string()
}

/// One pass of the validator over a value.
struct ValidationPass<'a> {
    view: View<'a>,
    /// The number of errors until the pass is aborted, after which array and object iterators yield nothing.
    remaining_error_count: Cell<usize>,
}

impl ValidationPass<'_> {
    fn is_aborted(&self) -> bool {
        self.remaining_error_count.get() == 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ItemCursor<'a> {
    pass: &'a ValidationPass<'a>,
    item_index: ItemIndex,
}

impl<'a> ItemCursor<'a> {
    fn get_kind(self) -> ValueKind {
        self.pass.view.items[self.item_index].kind
    }

    fn count_members(self) -> usize {
        if let ValueKind::Array { len, .. } | ValueKind::Object { len, .. } = self.get_kind() {
            len as usize
        } else {
            0
        }
    }

    fn create_instance(self, item_index: ItemIndex) -> Instance<'a> {
        Instance::Item(Self { item_index, ..self })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Instance<'a> {
    Item(ItemCursor<'a>),
    /// A key, as validated by `propertyNames`.
    Name(&'a str),
}

impl<'a> Instance<'a> {
    fn get_cursor_if_type(self, expected_type: JsonType) -> Option<ItemCursor<'a>> {
        match self {
            Self::Item(cursor) if self.json_type() == expected_type => Some(cursor),
            _ => None,
        }
    }
}

impl Json for TapeJson {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = 2;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), name: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        visit(Instance::Name(name))
    }
}

impl<'a> Node<'a, TapeJson> for Instance<'a> {
    type Object = ItemCursor<'a>;
    type Array = ItemCursor<'a>;
    type Number = Number;

    fn json_type(&self) -> JsonType {
        let Self::Item(cursor) = self else { return JsonType::String };
        match cursor.get_kind() {
            ValueKind::Null | ValueKind::Tombstone(_) => JsonType::Null,
            ValueKind::Bool(_) => JsonType::Boolean,
            ValueKind::Int(_) | ValueKind::Number(_) => JsonType::Number,
            ValueKind::Str(_) => JsonType::String,
            ValueKind::Array { .. } => JsonType::Array,
            ValueKind::Object { .. } => JsonType::Object,
        }
    }

    fn as_object(&self) -> Option<ItemCursor<'a>> {
        self.get_cursor_if_type(JsonType::Object)
    }

    fn as_array(&self) -> Option<ItemCursor<'a>> {
        self.get_cursor_if_type(JsonType::Array)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        match *self {
            Self::Name(name) => Some(name.into()),
            Self::Item(_) => self
                .get_cursor_if_type(JsonType::String)
                .map(|cursor| cursor.pass.view.get_name(cursor.item_index).into()),
        }
    }

    fn as_number(&self) -> Option<Number> {
        self.get_cursor_if_type(JsonType::Number)
            .and_then(|cursor| deserialize(cursor.pass.view, cursor.item_index).ok())
    }

    fn as_boolean(&self) -> Option<bool> {
        self.get_cursor_if_type(JsonType::Boolean).map(|cursor| matches!(cursor.get_kind(), ValueKind::Bool(true)))
    }

    fn is_null(&self) -> bool {
        self.json_type() == JsonType::Null
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match expected {
            Value::Null => self.is_null(),
            Value::Bool(value) => self.as_boolean() == Some(*value),
            Value::Number(_) => self.as_number().is_some_and(|actual| cmp::equal(&actual.into(), expected)),
            Value::String(text) => self.as_string().is_some_and(|actual| actual == *text),
            Value::Array(values) => self.as_array().is_some_and(|array| {
                array.count_members() == values.len()
                    && array.elements().zip(values).all(|(actual, value)| actual.equals_value(value))
            }),
            Value::Object(map) => self.as_object().is_some_and(|object| {
                object.count_members() == map.len()
                    && map.iter().all(|(key, value)| object.get(key).is_some_and(|actual| actual.equals_value(value)))
            }),
        }
    }

    /// Called only to build errors, whose messages mask the value. Returns the member count, or null to flag an error
    /// as unreliable because the pass was aborted.
    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(match self {
            Self::Name(name) => Value::from(*name),
            Self::Item(cursor) if cursor.pass.is_aborted() => Value::Null,
            Self::Item(cursor) => {
                cursor.pass.remaining_error_count.update(|remaining_count| remaining_count - 1);
                cursor.count_members().into()
            }
        })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(match self {
            Self::Item(cursor) => NodeIdentity::tagged(cursor.item_index.get(), 0),
            Self::Name(name) => NodeIdentity::tagged(name.as_ptr().addr(), 1),
        })
    }
}

impl<'a> Object<'a, TapeJson> for ItemCursor<'a> {
    type Node = Instance<'a>;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, Instance<'a>)> + 'a>;

    fn len(&self) -> usize {
        self.count_members()
    }

    fn get(&self, name: &String) -> Option<Instance<'a>> {
        let view = self.pass.view;
        view.members(self.item_index).find(|&key| view.get_name(key) == name).map(|key| self.create_instance(key + 1))
    }

    /// Iterates in the key order of `serde_json::Map`, which determines the order of the errors.
    fn members(&self) -> Self::MembersIter {
        static IS_SORTED: LazyLock<bool> = LazyLock::new(|| json!({"b": 0, "a": 0}).to_string().starts_with("{\"a"));
        let (cursor, view) = (*self, self.pass.view);
        let mut keys: Vec<ItemIndex> = view.members(self.item_index).collect();
        if *IS_SORTED {
            keys.sort_unstable_by_key(|&key| view.get_name(key));
        }
        let keys = keys.into_iter().take_while(move |_| !cursor.pass.is_aborted());
        Box::new(keys.map(move |key| (view.get_name(key), cursor.create_instance(key + 1))))
    }
}

impl<'a> Array<'a, TapeJson> for ItemCursor<'a> {
    type Node = Instance<'a>;
    type ElementsIter = Box<dyn Iterator<Item = Instance<'a>> + 'a>;

    fn len(&self) -> usize {
        self.count_members()
    }

    fn elements(&self) -> Self::ElementsIter {
        let cursor = *self;
        let elements = self.pass.view.members(self.item_index).take_while(move |_| !cursor.pass.is_aborted());
        Box::new(elements.map(move |element| cursor.create_instance(element)))
    }

    fn is_unique(&self) -> bool {
        let view = self.pass.view;
        let mut digests: Vec<u64> = view.members(self.item_index).map(|element| view.compute_digest(element)).collect();
        digests.sort_unstable();
        digests.windows(2).all(|pair| pair[0] != pair[1])
    }
}
