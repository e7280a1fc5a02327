//! The text of a value in a notation without typed literals.

use serde_json::Value;

use crate::schema::SchemaCursor;

/// The schema of a field or an array element.
#[derive(Clone, Copy)]
pub(super) struct FieldSchema<'a> {
    pub(super) cursor: SchemaCursor<'a>,
    pub(super) is_optional: bool,
}

impl<'a> FieldSchema<'a> {
    pub(super) fn from_member(object_cursor: SchemaCursor<'a>, key: &str, value: &Value) -> Self {
        let is_optional = !object_cursor.get_required_keys().any(|name| name == key);
        Self { cursor: object_cursor.get_field(key).select_branch(value), is_optional }
    }

    pub(super) fn from_element(mut array_cursor: SchemaCursor<'a>, value: &Value) -> Self {
        array_cursor.has_alternative_branches = false;
        Self { cursor: array_cursor.get_element().select_branch(value), is_optional: false }
    }

    /// Returns a string verbatim and any other `value` as JSON, or `None` if that text also denotes another value.
    pub(super) fn write_text(self, value: &Value) -> Option<String> {
        let Value::String(text) = value else { return Some(value.to_string()) };
        let is_ambiguous = text.trim() != text
            || (text.is_empty() && self.cursor.is_nullable)
            || (text == "null" && (self.cursor.is_nullable || self.is_optional))
            || (self.cursor.has_alternative_branches && resembles_literal(text));
        (!is_ambiguous).then(|| text.clone())
    }
}

/// Returns whether `text` could denote a value that is not a string.
fn resembles_literal(text: &str) -> bool {
    text.is_empty() || text == "no" || text.parse::<f64>().is_ok() || serde_json::from_str::<Value>(text).is_ok()
}

/// Returns whether `text` contains a reasoning tag or a chat-template token, which is markup outside quotes.
pub(super) fn contains_control_markup(text: &str) -> bool {
    ["<think>", "</think>", "<|im_end|>"].iter().any(|marker| text.contains(marker))
}

/// Returns `key` unchanged, or with `is_title_case` as capitalized words.
pub(super) fn write_label(key: &str, is_title_case: bool) -> String {
    if !is_title_case {
        return key.to_owned();
    }
    let capitalize_word = |word: &str| {
        let mut characters = word.chars();
        characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect::<String>()
    };
    key.split('_').map(capitalize_word).collect::<Vec<_>>().join(" ")
}
