//! A summary of each schema node, by which a value that matches exactly is accepted in a few instructions.

use super::{Schema, SchemaNode, SchemaNodeId, Types};
use crate::span::Span;

bitflags::bitflags! {
    /// The values that a schema node accepts without a repair or a further check.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Accepts: u16 {
        const NULL = 1;
        const BOOLEAN = 1 << 1;
        /// Every number with a fraction or an exponent.
        const FLOAT = 1 << 2;
        /// Every integer of more than 18 digits, and `-0`.
        const WIDE_INTEGER = 1 << 3;
        const STRING = 1 << 4;
        /// The strings of the enum `FlatNode::id`.
        const ENUM_STRING = 1 << 5;
        /// An array or object whose members match the constraints of `FlatNode::id`.
        const ARRAY = 1 << 6;
        const OBJECT = 1 << 7;
        /// The values of the union `FlatNode::id`, after a branch is selected.
        const UNION = 1 << 8;
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FlatNode {
    /// The inclusive range of the accepted integers, which may be empty.
    min_integer: i64,
    max_integer: i64,
    /// The schema node itself or, for a nullable union, its non-null branch.
    pub(crate) id: SchemaNodeId,
    accepted: Accepts,
}

impl FlatNode {
    fn new(schema: &Schema, schema_id: SchemaNodeId) -> Self {
        let id = schema.strip_null(schema_id);
        let (mut min_integer, mut max_integer) = (i64::MAX, i64::MIN);
        let mut accepted = match schema.get_node(id) {
            SchemaNode::Any => {
                (min_integer, max_integer) = (i64::MIN, i64::MAX);
                (Accepts::ENUM_STRING | Accepts::UNION).complement()
            }
            SchemaNode::Number(constraints) if !constraints.as_text && constraints.steps.is_empty() => {
                (min_integer, max_integer) = constraints.compute_integer_range();
                if constraints.integer || constraints.is_bounded() { Accepts::empty() } else { Accepts::FLOAT }
            }
            SchemaNode::Boolean => Accepts::BOOLEAN,
            SchemaNode::String(constraints) if constraints.is_unconstrained() => Accepts::STRING,
            SchemaNode::Enum(_) => Accepts::ENUM_STRING,
            SchemaNode::Array(_) => Accepts::ARRAY,
            SchemaNode::Object(_) => Accepts::OBJECT,
            SchemaNode::Union(_) => Accepts::UNION,
            _ => Accepts::empty(),
        };
        accepted.set(Accepts::NULL, schema.get_allowed_types(schema_id).intersects(Types::NULL));
        Self { min_integer, max_integer, id, accepted }
    }

    #[inline(always)]
    pub(crate) fn accepts(&self, values: Accepts) -> bool {
        self.accepted.intersects(values)
    }

    #[inline(always)]
    pub(crate) fn accepts_integer(&self, value: i64) -> bool {
        self.min_integer <= value && value <= self.max_integer
    }
}

impl Schema {
    /// Builds the flat nodes. Call it after the last change to the nodes.
    pub(super) fn flatten_nodes(mut self) -> Self {
        self.flat_nodes = (0..self.nodes.len() as u32).map(|index| FlatNode::new(&self, SchemaNodeId(index))).collect();
        self
    }

    #[inline(always)]
    pub(crate) fn get_flat_node(&self, id: SchemaNodeId) -> &FlatNode {
        &self.flat_nodes[id.0 as usize]
    }

    /// Returns whether `flat_node` accepts the string at `span` in `text`.
    #[inline(always)]
    pub(crate) fn accepts_string(&self, flat_node: &FlatNode, text: &str, span: Span) -> bool {
        flat_node.accepts(Accepts::STRING)
            || flat_node.accepts(Accepts::ENUM_STRING)
                && self.is_enum_string(flat_node.id, &text.as_bytes()[span.range()])
    }

    #[inline(never)]
    fn is_enum_string(&self, id: SchemaNodeId, content: &[u8]) -> bool {
        matches!(self.get_node(id), SchemaNode::Enum(values) if values.strings.find_exact(content).is_some())
    }
}
