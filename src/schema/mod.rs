//! A JSON Schema compiled to an arena of schema nodes, which the later stages read.
//!
//! `resolve` follows references, `ir` merges subschemas, and `compile` lowers the IR to nodes.
//!
//! The nodes check the common keywords. If a schema has a rare keyword, the nodes accept a superset of its values, and
//! the `jsonschema` crate validates the final value. Without the feature `jsonschema`, such a schema is an error.

mod alias;
mod arguments;
mod big_integers;
mod compile;
mod cursor;
mod describe;
mod document;
mod flat;
pub mod ir;
mod key_cache;
mod key_predictor;
mod names;
mod number;
mod object;
mod resolve;
mod sample;
mod string;
mod union;
mod validator;

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

pub(crate) use self::alias::{Alias, Aliases, Probe};
pub(crate) use self::arguments::{Parameter, standard_parameters};
pub(crate) use self::big_integers::BigIntegers;
pub use self::big_integers::keep_big_integers;
pub(crate) use self::cursor::{FieldSet, SchemaCursor};
pub(crate) use self::describe::{format_list, quote_text};
pub(crate) use self::document::SchemaError;
pub(crate) use self::flat::{Accepts, FlatNode};
pub(crate) use self::key_predictor::KeyPredictor;
pub(crate) use self::names::{Match, Names};
pub(crate) use self::number::{Decimal, Number, NumberConstraints};
pub(crate) use self::object::{AdditionalProperties, Field, ObjectConstraints};
pub(crate) use self::string::{Format, StringConstraints};
pub(crate) use self::union::Union;
#[cfg(feature = "jsonschema")]
pub(crate) use self::validator::TapeJson;
pub(crate) use self::validator::Validator;
use crate::cost::text_threshold::MAX_NAME_BYTES;

/// The index of a node in its schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct SchemaNodeId(u32);

impl SchemaNodeId {
    pub(crate) const ANY: Self = Self(0);
    pub(crate) const NEVER: Self = Self(1);
    pub(crate) const NULL: Self = Self(2);
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const SCALAR: Self = Self(31);
    pub(crate) const ALL: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    /// Returns the JSON Schema name of each type. `integer` is omitted if `number` includes it.
    pub fn iter_names(self) -> impl Iterator<Item = &'static str> {
        let is_included = move |types: Self| self.intersect(types) == types;
        let is_listed = move |types: Self| is_included(types) && !(types == Self::INTEGER && is_included(Self::NUMBER));
        Self::NAMES.into_iter().filter_map(move |(name, types)| is_listed(types).then_some(name))
    }

    pub(crate) const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn intersect(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Returns whether `self` and `other` share a type.
    #[inline]
    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn from_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => Self::INTEGER,
            Value::Number(_) => Self(8),
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }
}

#[derive(Debug)]
pub(crate) enum SchemaNode {
    Any,
    Never,
    Null,
    Boolean,
    Number(NumberConstraints),
    String(StringConstraints),
    Enum(EnumValues),
    Array(ArrayConstraints),
    Object(ObjectConstraints),
    Union(Union),
    /// Any value of these types, which the schema allows only because it has no `type`.
    Unspecified(Types),
}

/// The scalar values of an `enum` or `const`, except null.
#[derive(Debug, Default)]
pub(crate) struct EnumValues {
    pub(crate) strings: Names,
    pub(crate) numbers: Vec<Number>,
    pub(crate) booleans: Vec<bool>,
}

#[derive(Debug)]
pub(crate) struct ArrayConstraints {
    pub(crate) prefix: Vec<SchemaNodeId>,
    pub(crate) rest: SchemaNodeId,
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) has_unique_items: bool,
}

impl ArrayConstraints {
    pub(crate) const ANY: Self =
        Self { prefix: Vec::new(), rest: SchemaNodeId::ANY, min: 0, max: usize::MAX, has_unique_items: false };

    #[inline]
    pub(crate) fn get_element_id(&self, index: usize) -> SchemaNodeId {
        self.prefix.get(index).copied().unwrap_or(self.rest)
    }
}

impl AdditionalProperties {
    fn get_allowed_id(self) -> Option<SchemaNodeId> {
        if let Self::Allowed(id) = self { Some(id) } else { None }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Schema {
    nodes: Vec<SchemaNode>,
    /// The summary of each of `nodes`.
    flat_nodes: Box<[FlatNode]>,
    pub(crate) root: SchemaNodeId,
    /// The maximum branch count of any union.
    pub(crate) max_branch_count: usize,
    /// Validates a complete value if `nodes` cannot express every keyword.
    pub(crate) validator: Option<Validator>,
    pub(crate) big_integers: BigIntegers,
    /// Probes the target type for names that its schema omits.
    pub(crate) aliases: Option<Aliases>,
    /// For the arguments of a tool: the parameters that may be passed by position, in order.
    pub(crate) parameters: Option<Vec<Parameter>>,
    known_keys: OnceLock<Names>,
}

impl Schema {
    #[inline]
    pub(crate) fn get_node(&self, id: SchemaNodeId) -> &SchemaNode {
        &self.nodes[id.0 as usize]
    }

    /// Returns the constraints of the object node `id`. For any other node, they allow every member.
    #[inline(always)]
    pub(crate) fn get_object(&self, id: SchemaNodeId) -> &ObjectConstraints {
        static ANY_OBJECT: LazyLock<ObjectConstraints> = LazyLock::new(ObjectConstraints::any);
        if let SchemaNode::Object(constraints) = self.get_node(id) { constraints } else { &ANY_OBJECT }
    }

    /// Returns the constraints of the array node `id`. For any other node, they allow every element.
    #[inline(always)]
    pub(crate) fn get_array(&self, id: SchemaNodeId) -> &ArrayConstraints {
        static ANY_ARRAY: ArrayConstraints = ArrayConstraints::ANY;
        if let SchemaNode::Array(constraints) = self.get_node(id) { constraints } else { &ANY_ARRAY }
    }

    /// Returns the non-null branch of `id` if it is a nullable union, or else `id` itself.
    #[inline(always)]
    pub(crate) fn strip_null(&self, id: SchemaNodeId) -> SchemaNodeId {
        if let SchemaNode::Union(Union { non_null_id: Some(non_null_id), .. }) = self.get_node(id) {
            *non_null_id
        } else {
            id
        }
    }

    /// Returns the branches of `id` if it is a union, or else `id` itself.
    pub(crate) fn iter_branches(&self, id: SchemaNodeId) -> impl Iterator<Item = SchemaNodeId> + Clone {
        let (single_id, branches) = match self.get_node(id) {
            SchemaNode::Union(union) => (None, union.branches.as_slice()),
            _ => (Some(id), [].as_slice()),
        };
        single_id.into_iter().chain(branches.iter().copied())
    }

    /// Returns the types that `id` allows without coercion.
    #[inline]
    pub(crate) fn get_allowed_types(&self, id: SchemaNodeId) -> Types {
        let types_if = |is_present: bool, types: Types| if is_present { types } else { Types::NONE };
        match self.get_node(id) {
            SchemaNode::Any => Types::ALL,
            SchemaNode::Never => Types::NONE,
            SchemaNode::Null => Types::NULL,
            SchemaNode::Boolean => Types::BOOLEAN,
            SchemaNode::Number(_) => Types::NUMBER,
            SchemaNode::String(_) => Types::STRING,
            SchemaNode::Enum(values) => types_if(values.strings.len() > 0, Types::STRING)
                .union(types_if(!values.numbers.is_empty(), Types::NUMBER))
                .union(types_if(!values.booleans.is_empty(), Types::BOOLEAN)),
            SchemaNode::Array(_) => Types::ARRAY,
            SchemaNode::Object(_) => Types::OBJECT,
            SchemaNode::Union(union) => union.types,
            SchemaNode::Unspecified(types) => *types,
        }
    }

    /// Returns the types that `id` declares explicitly.
    pub(crate) fn get_declared_types(&self, id: SchemaNodeId) -> Types {
        let get_branch_types = |branch| match self.get_node(branch) {
            SchemaNode::Any | SchemaNode::Unspecified(_) => Types::NONE,
            _ => self.get_allowed_types(branch),
        };
        let SchemaNode::Union(union) = self.get_node(id) else { return get_branch_types(id) };
        union.branches.iter().fold(Types::NONE, |types, &branch| types.union(get_branch_types(branch)))
    }

    /// Returns the schema node by which to read the untyped text of the field `key` of `object_id`. That is `field_id`,
    /// unless the branches of a union give `key` different types.
    #[inline]
    pub(crate) fn widen_field_id(&self, object_id: SchemaNodeId, key: &str, field_id: SchemaNodeId) -> SchemaNodeId {
        let field_ids = self.iter_objects(object_id).filter_map(|object| match object.names.find_normalized(key)? {
            Match::One(index) => Some(object.fields[index].schema_id),
            Match::Several => None,
        });
        let get_types = |id| self.get_allowed_types(id);
        if self.iter_objects(object_id).nth(1).is_none()
            || field_ids.clone().all(|id| get_types(id) == get_types(field_id))
        {
            return field_id;
        }
        // A nullable string can be coerced to any other scalar.
        let has_container = field_ids.clone().any(|id| get_types(id).intersects(Types::ARRAY.union(Types::OBJECT)));
        let mut scalar_ids = field_ids.filter(|_| !has_container);
        scalar_ids.find(|&id| get_types(id) == Types::STRING.union(Types::NULL)).unwrap_or(SchemaNodeId::ANY)
    }

    pub(crate) fn iter_objects(&self, id: SchemaNodeId) -> impl Iterator<Item = &ObjectConstraints> + Clone {
        self.iter_branches(id).filter_map(|branch| match self.get_node(branch) {
            SchemaNode::Object(constraints) => Some(constraints),
            _ => None,
        })
    }

    pub(crate) fn iter_arrays(&self, id: SchemaNodeId) -> impl Iterator<Item = &ArrayConstraints> + Clone {
        self.iter_branches(id).filter_map(|branch| match self.get_node(branch) {
            SchemaNode::Array(constraints) => Some(constraints),
            _ => None,
        })
    }

    /// Returns whether an object branch of `id` declares `key`, after normalization.
    pub(crate) fn declares_key(&self, id: SchemaNodeId, key: &str) -> bool {
        self.iter_objects(id).any(|constraints| constraints.names.find_normalized(key).is_some())
    }

    /// Returns the schema node for the value of `key`, after normalization, in an object branch of `id`.
    pub(crate) fn get_member_id(&self, id: SchemaNodeId, key: &str) -> SchemaNodeId {
        let declared_id =
            self.iter_objects(id).find_map(|constraints| match constraints.names.find_normalized(key)? {
                Match::One(index) => Some(constraints.fields[index].schema_id),
                Match::Several => None,
            });
        let find_additional = || self.iter_objects(id).find_map(|object| object.additional_properties.get_allowed_id());
        declared_id.or_else(find_additional).unwrap_or(SchemaNodeId::ANY)
    }

    /// Returns the ids of all object nodes in the schema.
    pub(crate) fn iter_object_ids(&self) -> impl Iterator<Item = SchemaNodeId> {
        (0..self.nodes.len() as u32).map(SchemaNodeId).filter(|&id| matches!(self.get_node(id), SchemaNode::Object(_)))
    }

    /// Returns the keys that the objects of the schema declare.
    pub(crate) fn iter_keys(&self) -> impl Iterator<Item = &str> {
        self.iter_object_ids().flat_map(|id| self.iter_objects(id)).flat_map(|constraints| constraints.names.iter())
    }

    /// Returns whether any object of the schema declares `key`, after normalization.
    pub(crate) fn is_known_key(&self, key: &str) -> bool {
        let keys = self.known_keys.get_or_init(|| Names::new(self.iter_keys()));
        key.len() <= MAX_NAME_BYTES && keys.find_normalized(key).is_some()
    }
}
