//! The keys and scalars that match their schema node exactly, or except for their spelling. They need no `Aligner`.

use super::coerce::date;
use super::container::Container;
use crate::align::value_tape::{Int, ValueKind};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::lexer::{Lexer, Literal};
use crate::schema::{Accepts, FlatNode, Number, ObjectConstraints, Schema, SchemaNode, SchemaNodeId, Types};
use crate::span::Span;
use crate::steps::count_steps;
use crate::syntax::regular;
use crate::syntax::tape::{Node, NodeKind, flag};

/// Parses the JSON integer at `span`, of up to 18 digits. Returns `None` for `-0`, which is a float, as in `serde_json`.
#[inline(always)]
pub(super) fn parse_small_int(bytes: &[u8], span: Span) -> Option<i64> {
    let is_negative = bytes[span.start()] == b'-';
    let (start, end) = (span.start() + usize::from(is_negative), span.end());
    let magnitude = match bytes[..end].last_chunk() {
        Some(window) if end - start <= 8 => parse_last_digits(*window, end - start),
        _ if end - start <= 18 => bytes[start..end].iter().fold(0, |value, digit| value * 10 + i64::from(digit & 0xF)),
        _ => return None,
    };
    if is_negative { (magnitude != 0).then_some(-magnitude) } else { Some(magnitude) }
}

/// Parses the last `digit_count` bytes of `window`, from 1 to 8, without a branch.
#[inline(always)]
fn parse_last_digits(window: [u8; 8], digit_count: usize) -> i64 {
    let digits = u64::from_le_bytes(window) & 0x0F0F_0F0F_0F0F_0F0F & u64::MAX << (64 - 8 * digit_count);
    // Each step combines adjacent lanes into one of twice the width.
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (quads.wrapping_mul(10_000 << 32 | 1) >> 32).cast_signed()
}

/// Returns the value of the scalar `node` if it matches `flat_node` exactly, without a repair.
#[inline(always)]
pub(crate) fn match_exact_scalar(schema: &Schema, text: &str, node: Node, flat_node: &FlatNode) -> Option<ValueKind> {
    count_steps(1);
    if node.flags != 0 || node.size != 0 {
        return None;
    }
    let (is_accepted, value_kind) = match node.kind {
        NodeKind::Str => (schema.accepts_string(flat_node, text, node.body), ValueKind::Str(node.body)),
        NodeKind::Int => match parse_small_int(text.as_bytes(), node.body) {
            Some(value) => (flat_node.accepts_integer(value), ValueKind::Int(Int(value))),
            None => (flat_node.accepts(Accepts::WIDE_INTEGER), ValueKind::Number(node.body)),
        },
        NodeKind::Float => (flat_node.accepts(Accepts::FLOAT), ValueKind::Number(node.body)),
        NodeKind::True => (flat_node.accepts(Accepts::BOOLEAN), ValueKind::Bool(true)),
        NodeKind::False => (flat_node.accepts(Accepts::BOOLEAN), ValueKind::Bool(false)),
        NodeKind::Null => (flat_node.accepts(Accepts::NULL), ValueKind::Null),
        _ => return None,
    };
    is_accepted.then_some(value_kind)
}

/// Returns the value and the repair of `node`, if it is a literal that matches `flat_node` except for quotes or
/// capitalization. The caller has found that it does not match exactly.
#[inline(always)]
pub(super) fn match_coerced_literal(
    context: &ParseContext<'_>,
    node: Node,
    flat_node: &FlatNode,
) -> Option<(ValueKind, RepairKind)> {
    let (text, body) = (context.input, node.body);
    let parse_constant = || Literal::from_constant(body.slice_text(text));
    let (literal, repair) = match node.kind {
        _ if flat_node.accepts(Accepts::UNION) => return None,
        NodeKind::Unquoted => (parse_constant()?, RepairKind::Constant),
        NodeKind::Str if flat_node.accepts(Accepts::BOOLEAN) => {
            (parse_constant().filter(|&literal| literal != Literal::Null)?, RepairKind::ToBoolean)
        }
        NodeKind::Str => match Lexer::new(text).match_literal(body.start()).filter(|&(_, end)| end == body.end())?.0 {
            Literal::Int => (Literal::Int, RepairKind::ToNumber),
            Literal::Float if !context.depends_on_separator(body.slice_text(text)) => {
                (Literal::Float, RepairKind::ToNumber)
            }
            _ => return None,
        },
        _ => return None,
    };
    let literal_node = Node { kind: literal.into(), flags: node.flags & !flag::PYTHON_CALL, ..node };
    let value_kind = match_exact_scalar(context.schema, text, literal_node, flat_node)?;
    context.options.allows_repair(repair).then_some((value_kind, repair))
}

/// Returns the value of the regular scalar `node`, which `match_exact_scalar` rejects, and its repair, if it matches
/// `schema_id` after a check of its constraints, or except for quotes or capitalization.
#[inline(always)]
pub(super) fn match_inexact_scalar(
    context: &ParseContext<'_>,
    node: Node,
    schema_id: SchemaNodeId,
) -> Option<(ValueKind, Option<RepairKind>)> {
    let (schema, text) = (context.schema, context.input);
    if let Some((value_kind, repair)) = match_coerced_literal(context, node, schema.get_flat_node(schema_id)) {
        return Some((value_kind, Some(repair)));
    }
    let value_kind = match_exact_scalar(schema, text, node, schema.get_flat_node(SchemaNodeId::ANY))?;
    accepts_scalar(schema, schema_id, node.kind, node.body.slice_text(text)).then_some((value_kind, None))
}

/// Returns whether `schema_id` accepts the scalar of `kind` with `content` unchanged. `false` may also mean that only
/// the aligner can decide.
#[inline(never)]
pub(super) fn accepts_scalar(schema: &Schema, schema_id: SchemaNodeId, kind: NodeKind, content: &str) -> bool {
    let source_type = match kind {
        NodeKind::Str => Types::STRING,
        NodeKind::Int | NodeKind::Float => Types::NUMBER,
        NodeKind::True | NodeKind::False => Types::BOOLEAN,
        _ => return false,
    };
    // A union tries the branches of the scalar's type first.
    let Some(branch) = schema.iter_branches(schema_id).find(|&id| schema.get_allowed_types(id).intersects(source_type))
    else {
        return false;
    };
    match schema.get_node(branch) {
        SchemaNode::String(constraints) => {
            constraints.format.is_none_or(|format| date::is_valid(format, content))
                && constraints.allows(content).unwrap_or(false)
        }
        SchemaNode::Number(constraints) if kind == NodeKind::Float => {
            !constraints.integer
                && !constraints.as_text
                && constraints.allows_number(Number::parse(content))
                && constraints.allows_step(content)
        }
        _ => {
            let node = Node::new(kind, Span::new(0, content.len()));
            match_exact_scalar(schema, content, node, schema.get_flat_node(branch)).is_some()
        }
    }
}

/// The role of a regular key.
#[derive(Clone, Copy)]
pub(super) enum KeyMatch {
    /// The first occurrence of the field with this index.
    Field(usize),
    /// Like `Field`, in a spelling that the aligner has repaired before.
    Renamed(usize),
    /// A key of a map, whose values have this schema node.
    MapEntry(SchemaNodeId),
}

/// Returns the regular key at `offset` and its role in `object`, whose last field has the index `previous_index`.
#[inline(always)]
pub(super) fn match_key(
    context: &ParseContext<'_>,
    offset: usize,
    constraints: &ObjectConstraints,
    object: &Container,
    previous_index: usize,
) -> Option<(Node, KeyMatch)> {
    let key = regular::match_key(&Lexer::new(context.input), offset)?;
    if let Some(value_id) = constraints.get_map_value_id() {
        return Some((key, KeyMatch::MapEntry(value_id)));
    }
    let name = &context.input.as_bytes()[key.body.range()];
    let (index, key_match) = if let Some(index) = constraints.names.find_exact(name) {
        constraints.get_key_predictor().record_successor(previous_index, index);
        (index, KeyMatch::Field(index))
    } else {
        let may_rename = !constraints.is_map() && context.options.allows_repair(RepairKind::KeySpelling);
        let index = constraints.key_cache.get(name).filter(|_| may_rename)?;
        (index, KeyMatch::Renamed(index))
    };
    (!object.cursor.seen_fields.contains(index)).then_some((key, key_match))
}
