//! A JSON tree that allows duplicate keys and preserves the source text of numbers.

use serde_json::Value;

pub(crate) type Members = Vec<(String, Node)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Null,
    Bool(bool),
    /// A number in JSON syntax.
    Number(String),
    /// Text that is written verbatim, without quotes.
    Literal(String),
    /// A string that may be written unquoted.
    Text(String),
    /// A string that encodes another value and is always quoted.
    Quoted(String),
    Array(Vec<Node>),
    Object(Members),
}

impl Node {
    pub(crate) fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub(crate) fn from_members<const N: usize>(members: [(&str, Self); N]) -> Self {
        Self::Object(members.into_iter().map(|(key, node)| (key.to_owned(), node)).collect())
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(number.to_string()),
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Value::Object(map) => Self::Object(map.iter().map(|(key, value)| (key.clone(), value.into())).collect()),
        }
    }
}

/// Returns whether `text` is alphabetic words separated by single spaces or underscores, none of them a constant.
pub(crate) fn is_alphabetic_phrase(text: &str) -> bool {
    const CONSTANTS: &[&str] = &["true", "false", "null", "none", "nil", "undefined", "nan", "infinity"];
    text.split([' ', '_']).all(|word| {
        !word.is_empty() && word.chars().all(char::is_alphabetic) && !CONSTANTS.contains(&&*word.to_lowercase())
    })
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Returns `text` as a JSON string literal.
pub(crate) fn quote_json(text: &str) -> String {
    Value::from(text).to_string()
}
