//! Leads `tryparse` by a schema.
//!
//! The crate is at its best with a type that derives `LlmDeserialize`, and these schemas are known only at run time.
//! So this module calls the crate's own coercers as derived code would, node by node.

use std::any::Any;
use std::cell::RefCell;

use serde_json::{Map, Value};
use tryparse::deserializer::enum_coercer::match_enum_variant;
use tryparse::deserializer::{
    CoercionContext, EnumMatcher, EnumVariant, FieldDescriptor, LlmDeserialize, StructDeserializer,
};
use tryparse::error::{DeserializeError, ParseError, Result};
use tryparse::value::FlexValue;

use crate::target::list;

/// The most references and unions that are followed in a row, since they may form a cycle.
const MOST_HOPS: usize = 16;

// `LlmDeserialize` has no argument that could carry it.
thread_local!(static SCHEMA: RefCell<Value> = const { RefCell::new(Value::Null) });

/// Sets the schema for the calls of `parse` that follow.
pub fn expect(schema: Value) {
    SCHEMA.set(schema);
}

pub fn parse(text: &str) -> Result<Value> {
    tryparse::parse_llm::<Guided>(text).map(|guided| guided.0)
}

struct Guided(Value);

impl Guided {
    fn read(value: &FlexValue, context: &mut CoercionContext, is_strict: bool) -> Result<Self> {
        SCHEMA.with_borrow(|root| Guide { root, is_strict, hops: 0 }.read(root, value, context)).map(Self)
    }
}

impl LlmDeserialize for Guided {
    fn try_deserialize(value: &FlexValue, context: &mut CoercionContext) -> Option<Self> {
        Self::read(value, context, true).ok()
    }

    fn deserialize(value: &FlexValue, context: &mut CoercionContext) -> Result<Self> {
        Self::read(value, context, false)
    }
}

#[derive(Clone, Copy)]
struct Guide<'a> {
    root: &'a Value,
    is_strict: bool,
    hops: usize,
}

impl Guide<'_> {
    fn read(self, schema: &Value, value: &FlexValue, context: &mut CoercionContext) -> Result<Value> {
        let further = Self { hops: self.hops + 1, ..self };
        let linked = schema["$ref"].as_str().and_then(|link| self.root.pointer(link.strip_prefix('#')?));
        let branches = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array());
        let members = schema.get("const").map_or(list(&schema["enum"]), std::slice::from_ref);
        if self.hops > MOST_HOPS {
            Err(mismatch())
        } else if let Some(linked) = linked {
            further.read(linked, value, context)
        } else if let Some(branches) = branches.filter(|_| schema["properties"].is_null()) {
            // Among lenient readings, an exact tag decides first.
            let (tagged, rest): (Vec<_>, Vec<_>) = branches.iter().partition(|branch| self.has_tag(branch, value));
            let branches = if tagged.is_empty() { rest } else { tagged };
            further.first(&branches, |guide, branch| guide.read(branch, value, context))
        } else if !members.is_empty() {
            self.member(members, value)
        } else if let Some(kinds) = schema["type"].as_array() {
            self.first(kinds, |guide, kind| guide.typed(kind.as_str(), schema, value, context))
        } else {
            self.typed(schema["type"].as_str(), schema, value, context)
        }
    }

    /// The first choice that fits strictly, or else the first that can be coerced.
    fn first<T>(self, choices: &[T], mut read: impl FnMut(Self, &T) -> Result<Value>) -> Result<Value> {
        let mut pass = |is_strict| choices.iter().find_map(|choice| read(Self { is_strict, ..self }, choice).ok());
        pass(true).or_else(|| if self.is_strict { None } else { pass(false) }).ok_or_else(mismatch)
    }

    fn has_tag(self, branch: &Value, value: &FlexValue) -> bool {
        let linked = branch["$ref"].as_str().and_then(|link| self.root.pointer(link.strip_prefix('#')?));
        linked.unwrap_or(branch)["properties"].as_object().into_iter().flatten().any(|(key, field)| {
            let members = field.get("const").map_or(list(&field["enum"]), std::slice::from_ref);
            members.len() == 1 && members.first() == value.value.get(key)
        })
    }

    fn member(self, members: &[Value], value: &FlexValue) -> Result<Value> {
        if members.contains(&value.value) {
            return Ok(value.value.clone());
        }
        let spell = |member: &Value| member.as_str().map_or_else(|| member.to_string(), str::to_owned);
        let variants = members.iter().filter(|_| !self.is_strict).map(|member| EnumVariant::new(spell(member)));
        let name = match_enum_variant(value, &variants.fold(EnumMatcher::new(), EnumMatcher::variant))?;
        members.iter().find(|member| spell(member) == name).cloned().ok_or_else(mismatch)
    }

    fn typed(
        self,
        kind: Option<&str>,
        schema: &Value,
        value: &FlexValue,
        context: &mut CoercionContext,
    ) -> Result<Value> {
        let inner = Self { hops: 0, ..self };
        let mut part =
            |schema, part: &Value| inner.read(schema, &FlexValue::new(part.clone(), value.source.clone()), context);
        match (kind, &value.value) {
            (Some("array"), Value::Array(items)) => items.iter().map(|item| part(&schema["items"], item)).collect(),
            (Some("array"), _) if !self.is_strict => Ok(vec![self.read(&schema["items"], value, context)?].into()),
            (Some("object") | None, _) if schema["properties"].as_object().is_some_and(|map| !map.is_empty()) => {
                self.record(schema, value, context)
            }
            (Some("object"), Value::Object(map)) => {
                map.iter().map(|(key, item)| Ok((key, part(&schema["additionalProperties"], item)?))).collect()
            }
            (Some("string"), _) => self.scalar::<String>(value, context),
            (Some("integer"), _) => self.scalar::<i64>(value, context),
            (Some("number"), _) => self.scalar::<f64>(value, context),
            (Some("boolean"), _) => self.scalar::<bool>(value, context),
            (Some("null"), Value::Null) | (None, _) => Ok(value.value.clone()),
            _ => Err(mismatch()),
        }
    }

    fn scalar<T: LlmDeserialize + Into<Value>>(
        self,
        value: &FlexValue,
        context: &mut CoercionContext,
    ) -> Result<Value> {
        let read = if self.is_strict {
            T::try_deserialize(value, context).ok_or_else(mismatch)
        } else {
            T::deserialize(value, context)
        };
        read.map(Into::into)
    }

    fn record(self, schema: &Value, value: &FlexValue, context: &mut CoercionContext) -> Result<Value> {
        let fields = || schema["properties"].as_object().into_iter().flatten();
        let is_required = |key: &str| list(&schema["required"]).iter().any(|name| name == key);
        // A field that admits null is an `Option`.
        let is_nullable = |field: &Value| {
            list(&field["type"])
                .iter()
                .chain(list(&field["anyOf"]).iter().map(|branch| &branch["type"]))
                .any(|kind| kind == "null")
        };
        let describe =
            |(key, field): (&String, _)| FieldDescriptor::new(key, "", !is_required(key) || is_nullable(field));
        let mut reader = fields().map(describe).fold(StructDeserializer::new(), StructDeserializer::field);
        let field = |key: &str, value: &FlexValue, context: &mut CoercionContext, is_strict| {
            let field = &schema["properties"][key];
            if value.value.is_null() && !is_required(key) && !is_nullable(field) {
                return Ok(Box::new(()) as Box<dyn Any>);
            }
            Ok(Box::new(Self { is_strict, hops: 0, ..self }.read(field, value, context)?) as Box<dyn Any>)
        };
        // The crate detects cycles by the name of the type.
        let name = format!("{schema:p}");
        let mut found = if self.is_strict {
            reader
                .try_deserialize(value, context, &name, |key, value, context| field(key, value, context, true).ok())?
        } else {
            reader.deserialize(value, context, &name, field)?
        };
        let members = fields().filter_map(|(key, _)| {
            let value = found.remove(key).and_then(|value| value.downcast::<Value>().ok()).map(|value| *value);
            Some((key.clone(), value.or(is_required(key).then_some(Value::Null))?))
        });
        Ok(members.collect::<Map<_, _>>().into())
    }
}

fn mismatch() -> ParseError {
    ParseError::DeserializeFailed(DeserializeError::type_mismatch("the schema's type", "another"))
}
