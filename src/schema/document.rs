//! Reads the source schema document: its draft and keyword values.

use serde_json::{Map, Value};

use super::Types;
use super::string::Pattern;
use super::validator::UriTargetCache;
use crate::pointer::Segment;

/// A version of JSON Schema, in order of publication.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

/// The error for an invalid or unsupported schema.
#[derive(Debug)]
pub struct SchemaError {
    /// A JSON Pointer into the schema.
    pub(crate) path: String,
    pub(crate) expected: String,
    pub(crate) found: String,
}

/// A subschema, with the resource against which its `#/…` references resolve.
#[derive(Clone, Copy)]
pub struct Subschema<'s> {
    pub(super) value: &'s Value,
    pub(super) resource: &'s Value,
}

/// The keywords of one subschema. Equality compares addresses in the document.
#[derive(Clone, Copy)]
pub struct Keywords<'s> {
    /// The keywords and their values.
    pub map: &'s Map<String, Value>,
    pub(super) resource: &'s Value,
}

impl PartialEq for Keywords<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.map, other.map)
    }
}

impl<'s> Keywords<'s> {
    /// Returns the value of `keyword`.
    pub fn get(self, keyword: &str) -> Option<&'s Value> {
        // Subschemas have few keywords, so a linear search is faster than hashing.
        self.map.iter().find(|(name, _)| *name == keyword).map(|(_, value)| value)
    }

    pub(super) fn contains(self, keyword: &str) -> bool {
        self.get(keyword).is_some()
    }

    /// Returns `value`, which must be nested in these keywords, as a subschema.
    pub fn get_child(self, value: &'s Value) -> Subschema<'s> {
        Subschema { value, resource: self.resource }
    }
}

pub(super) struct Document<'s> {
    root: &'s Value,
    /// The draft that `$schema` declares.
    pub(super) draft: Option<Draft>,
    pub(super) uri_targets: UriTargetCache<'s>,
}

impl<'s> Document<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        let drafts = [
            ("draft-04", Draft::V4),
            ("draft-06", Draft::V6),
            ("draft-07", Draft::V7),
            ("2019-09", Draft::V2019),
            ("2020-12", Draft::V2020),
        ];
        let uri = root.get("$schema").and_then(Value::as_str).unwrap_or_default();
        let draft = drafts.into_iter().find(|(name, _)| uri.contains(name)).map(|(_, draft)| draft);
        Self { root, draft, uri_targets: UriTargetCache::default() }
    }

    pub(super) fn get_root(&self) -> Subschema<'s> {
        Subschema { value: self.root, resource: self.root }
    }

    /// Returns whether the declared draft is known and older than `draft`.
    pub(super) fn is_older_than(&self, draft: Draft) -> bool {
        self.draft.is_some_and(|declared_draft| declared_draft < draft)
    }

    pub(super) fn get_keywords(&self, subschema: Subschema<'s>) -> Result<Keywords<'s>, SchemaError> {
        let map = subschema.value.as_object().ok_or_else(|| self.create_error(subschema.value, "a schema"))?;
        Ok(Keywords { map, resource: self.get_resource(subschema) })
    }

    pub(super) fn parse_types(&self, value: &Value) -> Result<Types, SchemaError> {
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        names.iter().try_fold(Types::NONE, |types, name| {
            let entry = Types::NAMES.iter().find(|(type_name, _)| name == type_name);
            let create_error = || self.create_error(name, "null, boolean, integer, number, string, array or object");
            Ok(types.union(entry.ok_or_else(create_error)?.1))
        })
    }

    /// Returns the value of `keyword` converted by `read`, or `None` if the keyword is absent.
    pub(super) fn read_keyword<T>(
        &self,
        keywords: Keywords<'s>,
        keyword: &str,
        expected: &str,
        read_value: impl FnOnce(&'s Value) -> Option<T>,
    ) -> Result<Option<T>, SchemaError> {
        keywords
            .get(keyword)
            .map(|value| read_value(value).ok_or_else(|| self.create_error(value, expected)))
            .transpose()
    }

    pub(super) fn read_array(&self, keywords: Keywords<'s>, keyword: &str) -> Result<Option<&'s [Value]>, SchemaError> {
        self.read_keyword(keywords, keyword, "a list", |value| value.as_array().map(Vec::as_slice))
    }

    /// Returns the narrowest range that `subschemas` give with a keyword pair such as `minItems` and `maxItems`.
    pub(super) fn read_count_range(
        &self,
        subschemas: &[Keywords<'s>],
        min_keyword: &str,
        max_keyword: &str,
    ) -> Result<(usize, usize), SchemaError> {
        #[expect(clippy::cast_sign_loss, reason = "the sign is checked first")]
        let parse_count = |value: &Value| value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as usize);
        subschemas.iter().try_fold((0, usize::MAX), |(lower_bound, upper_bound), &subschema| {
            let read_count = |keyword| self.read_keyword(subschema, keyword, "a count", parse_count);
            Ok((
                read_count(min_keyword)?.unwrap_or(0).max(lower_bound),
                read_count(max_keyword)?.unwrap_or(usize::MAX).min(upper_bound),
            ))
        })
    }

    pub(super) fn compile_pattern(&self, source: &str, value: &Value) -> Result<Pattern, SchemaError> {
        Pattern::new(source).ok_or_else(|| SchemaError {
            found: Value::from(source).to_string(),
            ..self.create_error(value, "a regular expression")
        })
    }

    #[cold]
    pub(super) fn create_error(&self, value: &Value, expected: &str) -> SchemaError {
        let mut pending_values = vec![(String::new(), self.root)];
        while let Some((path, current_value)) = pending_values.pop() {
            if std::ptr::eq(current_value, value) {
                return SchemaError { path, expected: expected.into(), found: value.to_string() };
            }
            let children = iter_children(current_value);
            pending_values.extend(children.map(|(key, child)| (format!("{path}/{}", Segment::Key(key.into())), child)));
        }
        SchemaError { path: String::new(), expected: expected.into(), found: value.to_string() }
    }
}

fn iter_children(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    let members = value.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
    let elements = value.as_array().into_iter().flatten().enumerate().map(|(index, child)| (index.to_string(), child));
    members.chain(elements)
}
