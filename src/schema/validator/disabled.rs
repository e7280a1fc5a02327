//! Replaces the validator when the feature `jsonschema` is disabled: a schema that needs it is an error.

use std::marker::PhantomData;

use serde_json::Value;

use crate::schema::document::{Document, SchemaError, Subschema};

/// Uninhabited, so no schema has a validator.
#[derive(Debug)]
pub(crate) enum Validator {}

pub(in crate::schema) type UriTargetCache<'s> = PhantomData<&'s Value>;

#[expect(clippy::unused_self, reason = "the signatures are those of `enabled`")]
impl<'s> Document<'s> {
    /// Returns the error for a schema in which `rare_keyword` needs the validator.
    pub(in crate::schema) fn build_validator(&self, rare_keyword: &str) -> Result<Validator, SchemaError> {
        let expected = "only keywords that sapwood checks without its feature `jsonschema`".into();
        Err(SchemaError { path: String::new(), expected, found: rare_keyword.into() })
    }

    /// Returns `None`: only JSON Pointers are resolved.
    pub(in crate::schema) fn resolve_uri(&self, _reference: &Value) -> Option<Subschema<'s>> {
        None
    }
}
