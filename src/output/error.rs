//! The error of deserializing a value that matches its schema.

use std::fmt;

use serde::de;

use crate::index::ItemIndex;

/// The target type rejected a value that matches its schema.
#[derive(Debug)]
pub(crate) struct DeserializeError(Box<(String, Option<ItemIndex>, Vec<ValidationError>)>);

/// A JSON Pointer, and the reason why the caller rejects the value at it.
pub(crate) type ValidationError = (String, String);

impl DeserializeError {
    pub(crate) fn from_validation_errors(errors: Vec<ValidationError>) -> Self {
        Self(Box::new(("it breaks a rule".into(), None, errors)))
    }

    pub(crate) fn get_validation_errors(&self) -> &[ValidationError] {
        &self.0.2
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.0
    }

    /// Returns the index of the innermost item that was being deserialized.
    pub(crate) fn item(&self) -> ItemIndex {
        self.0.1.unwrap_or(ItemIndex::ROOT)
    }

    #[cold]
    pub(super) fn with_item_index(mut self, item: ItemIndex) -> Self {
        self.0.1.get_or_insert(item);
        self
    }
}

impl fmt::Display for DeserializeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for DeserializeError {}

impl de::Error for DeserializeError {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new((message.to_string(), None, Vec::new())))
    }
}

/// Converts `error`, removing its line and column, which do not refer to the input.
pub(crate) fn from_json(error: &serde_json::Error) -> DeserializeError {
    let message = error.to_string();
    de::Error::custom(message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message))
}
