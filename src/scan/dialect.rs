//! A dialect that is defined at run time: its public format and its validation.

use std::cell::RefCell;

use serde::de::{self, Deserialize, Deserializer};
use serde_json::Value;

use super::markers::{Role, SharedTable};
use crate::cost::scan_limit::{MAX_REASONING_MARKER_BYTES, MAX_USER_MARKER_COUNT};

/// The number of compiled tables that each thread retains, so that repeated options are not compiled again.
const MAX_CACHED_TABLE_COUNT: usize = 16;

/// The maximum number of characters of an invalid value that a message quotes.
const MAX_QUOTED_CHAR_COUNT: usize = 60;

/// The markers of a model or prompt that the built-in dialects lack. Each is matched as an exact literal.
///
/// A method adds one marker, and may be called repeatedly. The JSON format has a key for each method, whose value is an
/// array of markers. [`Parser::dialects`](crate::Parser::dialects) validates them.
///
/// ```
/// use sapwood::{Dialect, Parser};
/// use serde_json::json;
///
/// let dialect = Dialect::new("acme").call_start("@@CALL").call_end("@@END");
/// assert_eq!(dialect, serde_json::from_str(r#"{"name": "acme", "call_start": ["@@CALL"], "call_end": ["@@END"]}"#)?);
///
/// let parser = Parser::from_tools(&json!([{"name": "get_time"}]))?.dialects([dialect])?;
/// let parsed = parser.parse("Hetki.@@CALL get_time {} @@END")?;
/// assert_eq!(parsed.value, json!([{"name": "get_time", "arguments": {}}]));
/// assert_eq!(parsed.prose, "Hetki.");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    name: String,
    /// The markers of each key, in the order of [`MARKER_KEYS`].
    markers: [Vec<String>; MARKER_KEYS.len()],
    pub(super) reasoning_pairs: Vec<(String, String)>,
    pub(super) namespaces: Vec<String>,
}

/// A key of the JSON format whose value is an array of markers.
pub(super) struct MarkerKind {
    key: &'static str,
    pub(super) role: Role,
    pub(super) is_closing: bool,
}

/// Defines [`MARKER_KEYS`] and a builder method for each row of `key => role, is_closing`.
macro_rules! define_marker_keys {
    ($($(#[$attribute:meta])* $key:ident => $role:ident, $is_closing:literal;)*) => {
        const MARKER_KEYS: &[MarkerKind] =
            &[$(MarkerKind { key: stringify!($key), role: Role::$role, is_closing: $is_closing }),*];

        impl Dialect {
            $(
                $(#[$attribute])*
                #[must_use]
                pub fn $key(mut self, marker: impl Into<String>) -> Self {
                    if let Some(markers) = self.find_markers(stringify!($key)) {
                        markers.push(marker.into());
                    }
                    self
                }
            )*
        }
    };
}

define_marker_keys! {
    /// Adds a marker that precedes a call.
    call_start => CallStart, false;
    /// Adds a marker that follows a call.
    call_end => CallStart, true;
    /// Adds a marker that precedes a group of calls.
    section_start => Section, false;
    /// Adds a marker that follows a group of calls.
    section_end => SectionEnd, false;
    /// Adds a marker between the name of a tool and its arguments.
    separator => Separator, false;
    /// Adds a marker that precedes the key of an argument.
    argument_key => FieldKey, false;
    /// Adds a marker that follows the key of an argument.
    argument_key_end => FieldKey, true;
    /// Adds a marker that precedes the raw value of an argument.
    argument_value => FieldValue, false;
    /// Adds a marker that follows the raw value of an argument. If the dialect has none, the next marker ends the value.
    argument_value_end => FieldValue, true;
    /// Adds a marker that precedes a tool result. After a call, the input from this marker on is ignored.
    result => Result, false;
    /// Adds a marker that ends the model's response.
    end_of_response => EndOfResponse, false;
}

impl Dialect {
    /// Creates a dialect without markers. `name` identifies it in error messages.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds the markers of a reasoning block, which apply to values as well as to calls.
    #[must_use]
    pub fn reasoning(mut self, opening: impl Into<String>, closing: impl Into<String>) -> Self {
        self.reasoning_pairs.push((opening.into(), closing.into()));
        self
    }

    /// Adds a prefix that is not part of a tool name, such as `tools.`. Its JSON key is `namespaces`.
    #[must_use]
    pub fn namespace(mut self, prefix: impl Into<String>) -> Self {
        self.namespaces.push(prefix.into());
        self
    }

    fn find_markers(&mut self, key: &str) -> Option<&mut Vec<String>> {
        MARKER_KEYS.iter().position(|kind| kind.key == key).map(|index| &mut self.markers[index])
    }

    pub(super) fn iter_markers(&self) -> impl Iterator<Item = (&'static MarkerKind, &str)> {
        let groups = MARKER_KEYS.iter().zip(&self.markers);
        groups.flat_map(|(kind, markers)| markers.iter().map(move |marker| (kind, marker.as_str())))
    }

    /// Iterates over every literal, with its key in the JSON format.
    fn iter_literals(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let reasoning_markers = self.reasoning_pairs.iter().flat_map(|(opening, closing)| [opening, closing]);
        self.iter_markers()
            .map(|(kind, marker)| (kind.key, marker))
            .chain(reasoning_markers.map(|marker| ("reasoning", marker.as_str())))
            .chain(self.namespaces.iter().map(|prefix| ("namespaces", prefix.as_str())))
    }

    /// Converts a JSON object, in which `null` is the same as an absent key. `Err` is the error message.
    pub(crate) fn from_json(json: &Value) -> Result<Self, String> {
        let members = json.as_object().ok_or_else(|| describe_mismatch("a dialect as an object", json))?;
        let mut dialect = Self::new(json["name"].as_str().unwrap_or_default());
        for (key, value) in members {
            dialect.set_member(key, value).map_err(|cause| dialect.format_error(key, &cause))?;
        }
        Ok(dialect)
    }

    fn set_member(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let to_strings = || match value {
            Value::String(marker) => Ok(vec![marker.clone()]),
            _ => Option::deserialize(value)
                .map(Option::unwrap_or_default)
                .map_err(|_| describe_mismatch("an array of strings", value)),
        };
        match key {
            "name" if value.is_string() || value.is_null() => {}
            "name" => return Err(describe_mismatch("a string", value)),
            "namespaces" => self.namespaces = to_strings()?,
            "reasoning" => {
                self.reasoning_pairs = Option::deserialize(value)
                    .map(Option::unwrap_or_default)
                    .map_err(|_| describe_mismatch("an array of [opening, closing] pairs of strings", value))?;
            }
            _ if let Some(markers) = self.find_markers(key) => *markers = to_strings()?,
            _ => {
                let keys: Vec<_> = MARKER_KEYS.iter().map(|kind| kind.key).collect();
                return Err(format!("unknown key; expected name, {}, reasoning or namespaces", keys.join(", ")));
            }
        }
        Ok(())
    }

    fn format_error(&self, key: &str, cause: &str) -> String {
        if self.name.is_empty() { format!("`{key}`: {cause}") } else { format!("`{key}` of {:?}: {cause}", self.name) }
    }
}

impl<'de> Deserialize<'de> for Dialect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

fn describe_mismatch(expected: &str, found: &Value) -> String {
    let found = found.to_string();
    let ellipsis = if found.chars().count() > MAX_QUOTED_CHAR_COUNT { "…" } else { "" };
    format!("expected {expected}, found `{found:.MAX_QUOTED_CHAR_COUNT$}{ellipsis}`")
}

fn validate_dialects(dialects: &[Dialect]) -> Result<(), String> {
    let marker_count = dialects.iter().flat_map(Dialect::iter_literals).count();
    if marker_count > MAX_USER_MARKER_COUNT {
        return Err(format!("expected at most {MAX_USER_MARKER_COUNT} markers, found {marker_count}"));
    }
    let mut seen_markers = foldhash::HashMap::default();
    for dialect in dialects {
        for (key, marker) in dialect.iter_literals() {
            let cause = if marker.is_empty() {
                "expected a marker, found an empty string".into()
            } else if marker.len() > MAX_REASONING_MARKER_BYTES {
                describe_mismatch(&format!("a marker of at most {MAX_REASONING_MARKER_BYTES} bytes"), &marker.into())
            } else if marker.trim() != marker {
                describe_mismatch("a marker without leading or trailing whitespace", &marker.into())
            } else if let Some(first_key) = seen_markers.insert(marker, key) {
                format!("expected each marker once, found {marker:?}, which is already in `{first_key}`")
            } else {
                continue;
            };
            return Err(dialect.format_error(key, &cause));
        }
        // Without a marker before the value, nothing separates it from the key.
        let has_key = |key: &str| dialect.iter_markers().any(|(kind, _)| kind.key == key);
        if has_key("argument_key") && !has_key("argument_value") && !has_key("argument_key_end") {
            return Err(dialect.format_error("argument_key", "expected `argument_value` as well, found none"));
        }
    }
    Ok(())
}

impl SharedTable {
    /// Returns the table of the built-in dialects and `dialects`. `Err` is the message for an invalid dialect.
    pub(crate) fn from_dialects(dialects: Vec<Dialect>) -> Result<Self, String> {
        thread_local!(static CACHED_TABLES: RefCell<Vec<SharedTable>> = const { RefCell::new(Vec::new()) });
        if dialects.is_empty() {
            return Ok(Self::default());
        }
        CACHED_TABLES.with_borrow_mut(|tables| {
            // The most recently used table is first.
            if let Some(index) = tables.iter().position(|table| table.get_user_dialects() == dialects) {
                tables[..=index].rotate_right(1);
            } else {
                validate_dialects(&dialects)?;
                tables.truncate(MAX_CACHED_TABLE_COUNT - 1);
                tables.insert(0, Self::compile(dialects));
            }
            Ok(tables[0].clone())
        })
    }
}
