//! Detects names that the target type accepts although its schema omits them.
//!
//! `schemars` does not list `#[serde(alias)]`, and `flatten` and the enum representations hide a struct's names from
//! the deserializer. So the type is probed with small documents that contain the name, and the result is cached.

use std::sync::{OnceLock, PoisonError, RwLock};

use foldhash::HashMap;

use super::describe::quote_text;
use super::sample::Template;
use super::{AdditionalProperties, ObjectConstraints, Schema, SchemaNode, SchemaNodeId};
use crate::cost::schema_limit::MAX_SAMPLE_DEPTH;
use crate::cost::text_threshold::MAX_NAME_BYTES;

/// Deserializes the target type from JSON text, and returns only the error message.
pub(crate) type Probe = fn(&str) -> Result<(), String>;

/// The maximum number of cached results per schema node. The input controls the names, so the cache is bounded.
const MAX_CACHE_ENTRY_COUNT: usize = 1024;

/// A value that no field is likely to accept, and a name that no variant is likely to have.
const INVALID_VALUE: &str = r#"[[{"\u0001":[]}],0]"#;
const UNKNOWN_NAME: &str = "\u{1}?";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alias {
    No,
    /// An alias of the field with this index.
    Field(usize),
    /// A name that the type accepts, for an unidentified field or variant.
    Known,
    /// A name that an enum accepts only through a catch-all variant.
    CatchAll,
}

#[derive(Debug)]
pub(crate) struct Aliases {
    probe: Probe,
    /// The text around a value of this schema in a document of the target type. A prefix that ends in a comma replaces
    /// the value's opening delimiter.
    outer_template: Template,
    templates: OnceLock<HashMap<SchemaNodeId, Template>>,
    cache: RwLock<HashMap<SchemaNodeId, HashMap<Box<str>, Alias>>>,
}

impl Aliases {
    pub(crate) fn new(probe: Probe, outer_template: Template) -> Self {
        Self { probe, outer_template, templates: OnceLock::new(), cache: RwLock::default() }
    }
}

impl Schema {
    /// Binds the schema to the Rust type that it was derived from. `schemars` emits `additionalProperties: false`
    /// only where `serde` rejects unknown keys.
    pub(crate) fn bind_target_type(&mut self, aliases: Aliases) {
        self.aliases = Some(aliases);
        for node in &mut self.nodes {
            if let SchemaNode::Object(constraints) = node {
                constraints.forbids_unknown_keys |=
                    constraints.additional_properties == AdditionalProperties::Forbidden;
            }
        }
    }

    /// Returns how the target type treats `name`, as a key of the object `id` or a value of the enum `id`.
    pub(crate) fn find_alias(&self, id: SchemaNodeId, name: &str) -> Alias {
        let Some(aliases) = self.aliases.as_ref().filter(|_| name.len() <= MAX_NAME_BYTES) else { return Alias::No };
        let cache = aliases.cache.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&alias) = cache.get(&id).and_then(|cache| cache.get(name)) {
            return alias;
        }
        drop(cache);
        let Some((prefix, suffix)) = aliases.templates.get_or_init(|| self.build_templates()).get(&id) else {
            return Alias::No;
        };
        let run_probe = |value: &str| {
            let document = [prefix, value, suffix].concat();
            let (outer_prefix, outer_suffix) = &aliases.outer_template;
            (aliases.probe)(
                &[outer_prefix, &document[usize::from(outer_prefix.ends_with(','))..], outer_suffix].concat(),
            )
        };
        let alias = match self.iter_objects(id).next() {
            Some(constraints) => self.probe_key(constraints, &quote_text(name), &run_probe),
            None => probe_enum_value(name, &self.generate_sample(id, MAX_SAMPLE_DEPTH).unwrap_or_default(), &run_probe),
        };
        let mut cache = aliases.cache.write().unwrap_or_else(PoisonError::into_inner);
        let cache = cache.entry(id).or_default();
        if cache.len() >= MAX_CACHE_ENTRY_COUNT {
            cache.clear();
        }
        cache.insert(name.into(), alias);
        alias
    }

    fn probe_key(
        &self,
        constraints: &ObjectConstraints,
        key: &str,
        run_probe: &dyn Fn(&str) -> Result<(), String>,
    ) -> Alias {
        let run_probe = |leading_members: &[&String], excluded_index: Option<usize>| {
            let other_members = self.generate_members(constraints, excluded_index, MAX_SAMPLE_DEPTH);
            let members: Vec<&str> =
                leading_members.iter().copied().chain(&other_members).map(String::as_str).collect();
            run_probe(&format!("{{{}}}", members.join(",")))
        };
        // An unknown key gives the same outcome as any other unknown key, whatever its value.
        let probe_duplicate = |key: &str| {
            let member = format!("{key}:{INVALID_VALUE}");
            run_probe(&[&member, &member], None)
        };
        let outcome = probe_duplicate(key);
        let unknown_outcome = probe_duplicate(&quote_text(UNKNOWN_NAME));
        let is_rejected =
            |outcome: &Result<(), String>| outcome.as_ref().is_err_and(|message| message.starts_with("unknown "));
        let is_opaque = outcome.as_ref().is_err_and(|message| message.starts_with("data did not match"));
        if is_rejected(&outcome) || (outcome == unknown_outcome && !is_opaque) {
            return Alias::No;
        }
        for (index, field) in constraints.fields.iter().enumerate() {
            let Some(value) = self.generate_sample(field.schema_id, MAX_SAMPLE_DEPTH) else { continue };
            let aliased_member = format!("{key}:{value}");
            let canonical_member = format!("{}:{value}", quote_text(constraints.names.get(index)));
            let Err(message) = run_probe(&[&aliased_member, &canonical_member], Some(index)) else { continue };
            // Untagged enums hide the message. There, an alias is accepted instead of the field, but not with it.
            if message == format!("duplicate field `{}`", constraints.names.get(index))
                || (run_probe(&[&aliased_member], Some(index)).is_ok()
                    && run_probe(&[&canonical_member], Some(index)).is_ok())
            {
                return Alias::Field(index);
            }
        }
        if outcome == unknown_outcome
            || is_rejected(&unknown_outcome) && constraints.required == 1 && constraints.fields.len() == 1
        {
            Alias::No
        } else {
            Alias::Known
        }
    }
}

/// Probes `name` as an enum value. `known_value` is a value that the enum declares.
fn probe_enum_value(name: &str, known_value: &str, run_probe: &dyn Fn(&str) -> Result<(), String>) -> Alias {
    let outcome = run_probe(&quote_text(name));
    let unknown_outcome = run_probe(&quote_text(UNKNOWN_NAME));
    let is_rejected =
        |outcome: &Result<(), String>| outcome.as_ref().is_err_and(|message| message.starts_with("unknown variant"));
    match (&outcome, &unknown_outcome) {
        (Ok(()), Ok(())) => Alias::CatchAll,
        (Ok(()), Err(_)) => Alias::Known,
        // The enum accepted `name`, and the document failed with the same error as for `known_value`.
        (Err(_), _) if is_rejected(&unknown_outcome) && outcome == run_probe(known_value) => Alias::Known,
        _ => Alias::No,
    }
}
