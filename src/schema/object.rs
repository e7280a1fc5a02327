//! The constraints on an object.

use std::sync::OnceLock;

use super::key_cache::NormalizedKeyCache;
use super::key_predictor::KeyPredictor;
use super::string::Pattern;
use super::{Names, SchemaNodeId};
use crate::limit::Limit;

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) schema_id: SchemaNodeId,
    pub(crate) is_required: bool,
    pub(crate) description: Box<str>,
}

/// The policy for undeclared keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AdditionalProperties {
    /// The schema has no `additionalProperties`.
    Unspecified,
    Forbidden,
    Allowed(SchemaNodeId),
}

#[derive(Debug)]
pub(crate) struct ObjectConstraints {
    /// The declared keys; `fields` has the same order.
    pub(crate) names: Names,
    pub(crate) fields: Vec<Field>,
    pub(crate) required: usize,
    pub(crate) patterns: Vec<(Pattern, SchemaNodeId)>,
    pub(crate) additional_properties: AdditionalProperties,
    /// The target type rejects a key that matches no field, so such a key is an error and is never dropped.
    pub(crate) forbids_unknown_keys: bool,
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) key_cache: NormalizedKeyCache,
    pub(super) key_predictor: OnceLock<KeyPredictor>,
}

impl ObjectConstraints {
    /// Returns constraints that allow any keys with any values.
    pub(crate) fn any() -> Self {
        Self {
            names: Names::default(),
            fields: Vec::new(),
            required: 0,
            patterns: Vec::new(),
            additional_properties: AdditionalProperties::Allowed(SchemaNodeId::ANY),
            forbids_unknown_keys: false,
            min: 0,
            max: usize::MAX,
            key_cache: NormalizedKeyCache::default(),
            key_predictor: OnceLock::new(),
        }
    }

    #[inline(always)]
    pub(crate) fn get_key_predictor(&self) -> &KeyPredictor {
        self.key_predictor.get_or_init(|| KeyPredictor::new(&self.names))
    }

    /// Returns whether the schema explicitly allows undeclared keys.
    pub(crate) fn is_map(&self) -> bool {
        matches!(self.additional_properties, AdditionalProperties::Allowed(_)) || !self.patterns.is_empty()
    }

    /// Returns the schema node of every value, if the object declares no key and allows all.
    #[inline(always)]
    pub(crate) fn get_map_value_id(&self) -> Option<SchemaNodeId> {
        let is_uniform = self.fields.is_empty() && self.patterns.is_empty();
        self.additional_properties.get_allowed_id().filter(|&id| is_uniform && id != SchemaNodeId::NEVER)
    }

    #[inline]
    pub(crate) fn get_additional_properties(&self, key: &str) -> Result<AdditionalProperties, Limit> {
        for (pattern, node_id) in &self.patterns {
            if pattern.matches(key)? {
                return Ok(AdditionalProperties::Allowed(*node_id));
            }
        }
        Ok(self.additional_properties)
    }

    /// Returns the index of the only required field, which an unwrapped value would fill.
    pub(crate) fn find_sole_required_field(&self) -> Option<usize> {
        self.fields.iter().position(|field| field.is_required).filter(|_| self.required == 1)
    }
}
