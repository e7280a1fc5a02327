//! Resolves a `$ref` to a subschema of the same document. Nothing is fetched.
//!
//! A local JSON Pointer is followed here. `validator` resolves anchors and URIs.

use serde_json::Value;

use super::document::{Document, Draft, Keywords, Subschema};
use crate::pointer::unescape_token;

impl<'s> Document<'s> {
    /// Resolves `reference` as a JSON Pointer within the resource of `keywords`. Returns `None` for other references.
    pub(super) fn resolve_pointer(&self, keywords: Keywords<'s>, reference: &str) -> Option<Subschema<'s>> {
        let pointer = reference.strip_prefix('#').filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        let root = Subschema { value: keywords.resource, resource: keywords.resource };
        pointer.split('/').skip(1).try_fold(root, |parent, segment| {
            let segment = percent_encoding::percent_decode_str(segment).decode_utf8().ok()?;
            let value = match parent.value {
                Value::Array(values) => values.get(segment.parse::<usize>().ok()?)?,
                value => value.get(unescape_token(&segment).as_deref().unwrap_or(&segment))?,
            };
            Some(Subschema { value, resource: self.get_resource(parent) })
        })
    }

    /// Returns the resource against which the JSON Pointers inside `subschema` resolve.
    pub(super) fn get_resource(&self, Subschema { value, resource }: Subschema<'s>) -> &'s Value {
        let id = value.get(if self.is_older_than(Draft::V6) { "id" } else { "$id" }).and_then(Value::as_str);
        let is_ignored = || self.is_older_than(Draft::V2019) && value.get("$ref").is_some();
        if id.is_some_and(|id| !id.is_empty() && !id.starts_with('#') && !is_ignored()) { value } else { resource }
    }
}
