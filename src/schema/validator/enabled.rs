//! Builds the validator with the `jsonschema` crate, and resolves anchors and URIs with its registry.

use std::cell::OnceCell;

use foldhash::HashMap;
use jsonschema::{Draft, PatternOptions, Registry, uri};
use serde_json::Value;

use crate::cost::schema_limit::VALIDATOR_BACKTRACK_LIMIT;
use crate::schema::document::{self, Document, SchemaError, Subschema};

/// The drafts that are tried, in order, for a document without a known `$schema`.
const FALLBACK_DRAFTS: [Draft; 3] = [Draft::Draft202012, Draft::Draft7, Draft::Draft4];

/// The base URI of a document without `$id`. It equals the validator's.
const DEFAULT_BASE_URI: &str = "json-schema:///";

/// Marker type for a validator that reads a `ValueTape` through the adapter in `output::validate`.
#[derive(Debug)]
pub(crate) struct TapeJson;

pub(crate) type Validator = jsonschema::Validator<TapeJson>;

/// Maps the address of a `$ref` value to its target.
type UriTargets<'s> = HashMap<*const Value, Subschema<'s>>;

/// The resolved references for each draft of `iter_drafts`. A registry costs more than compiling a small schema, so
/// they are resolved on demand.
pub(in crate::schema) type UriTargetCache<'s> = [OnceCell<UriTargets<'s>>; FALLBACK_DRAFTS.len()];

impl<'s> Document<'s> {
    /// Returns the declared draft, or else `FALLBACK_DRAFTS`.
    fn iter_drafts(&self) -> impl Iterator<Item = Draft> {
        let declared_draft = self.draft.map(|draft| match draft {
            document::Draft::V4 => Draft::Draft4,
            document::Draft::V6 => Draft::Draft6,
            document::Draft::V7 => Draft::Draft7,
            document::Draft::V2019 => Draft::Draft201909,
            document::Draft::V2020 => Draft::Draft202012,
        });
        declared_draft.into_iter().chain(FALLBACK_DRAFTS.into_iter().filter(|_| self.draft.is_none()))
    }

    /// Builds a validator for the whole schema. Without `$schema`, it uses the newest draft that accepts the schema.
    pub(in crate::schema) fn build_validator(&self, _rare_keyword: &str) -> Result<Validator, SchemaError> {
        let build = |draft| {
            jsonschema::options_for::<TapeJson>()
                .offline()
                .with_draft(draft)
                .should_validate_formats(false)
                .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(VALIDATOR_BACKTRACK_LIMIT))
                .build(self.get_root().value)
        };
        let mut drafts = self.iter_drafts();
        build(drafts.next().unwrap_or(FALLBACK_DRAFTS[0])).or_else(|error| {
            drafts.find_map(|draft| build(draft).ok()).ok_or_else(|| SchemaError {
                path: error.instance_path().to_string(),
                expected: "a valid schema that refers to nothing outside itself".into(),
                found: error.to_string(),
            })
        })
    }

    /// Resolves `reference`, the value of a `$ref`, as a URI. Returns `None` if its target is not in the document.
    pub(in crate::schema) fn resolve_uri(&self, reference: &Value) -> Option<Subschema<'s>> {
        self.iter_drafts().zip(&self.uri_targets).find_map(|(draft, targets)| {
            let targets = targets.get_or_init(|| self.collect_uri_targets(draft).unwrap_or_default());
            targets.get(&std::ptr::from_ref(reference)).copied()
        })
    }

    /// Resolves every `$ref` of the document by the rules of `draft`.
    fn collect_uri_targets(&self, draft: Draft) -> Option<UriTargets<'s>> {
        let root = self.get_root();
        let builder = Registry::new().draft(draft).add(DEFAULT_BASE_URI, draft.create_resource_ref(root.value));
        let registry = builder.ok()?.prepare().ok()?;
        // A lookup result borrows from `registry`, so it is mapped back to the document by its address.
        let mut subschemas = UriTargets::default();
        let mut references = Vec::new();
        let mut pending_schemas = vec![(root, registry.resolver(uri::from_str(DEFAULT_BASE_URI).ok()?))];
        while let Some((subschema, resolver)) = pending_schemas.pop() {
            let Subschema { value, .. } = subschema;
            subschemas.insert(value, subschema);
            let resolver = resolver.in_subresource(draft.create_resource_ref(value)).unwrap_or(resolver);
            if let Some(reference @ Value::String(text)) = value.get("$ref")
                && let Ok(target) = resolver.lookup(text)
            {
                references.push((std::ptr::from_ref(reference), std::ptr::from_ref(target.contents())));
            }
            let resource = self.get_resource(subschema);
            let members = value.as_object().into_iter().flat_map(|members| members.values());
            let children = members.chain(value.as_array().into_iter().flatten());
            pending_schemas.extend(children.map(|value| (Subschema { value, resource }, resolver.clone())));
        }
        Some(references.iter().filter_map(|(reference, target)| Some((*reference, *subschemas.get(target)?))).collect())
    }
}
