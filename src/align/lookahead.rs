//! Selects the branch of a union for a container that is about to be read, by looking ahead at its first members.

use super::frame::FrameState;
use crate::cost::align_limit::{MAX_EXACT_DISCRIMINATING_KEY_COUNT, MAX_INEXACT_DISCRIMINATING_KEY_COUNT};
use crate::lexer::{Bracket, Lexer, Quote};
use crate::schema::{Accepts, FlatNode, Schema, SchemaNode, SchemaNodeId, Types, Union};
use crate::span::Span;
use crate::syntax::regular::{self, Separator};

/// Returns the branch of `flat_node` for the object or array that opens at `offset`, if its first members decide that.
#[inline(always)]
pub(crate) fn select_branch(
    schema: &Schema,
    text: &str,
    offset: usize,
    is_object: bool,
    flat_node: &FlatNode,
) -> Option<(SchemaNodeId, FrameState)> {
    if flat_node.accepts(if is_object { Accepts::OBJECT } else { Accepts::ARRAY }) {
        return Some((flat_node.id, FrameState::Certain));
    }
    select_union_branch(schema, text, offset, is_object, flat_node.id)
}

#[inline(never)]
fn select_union_branch(
    schema: &Schema,
    text: &str,
    offset: usize,
    is_object: bool,
    union_id: SchemaNodeId,
) -> Option<(SchemaNodeId, FrameState)> {
    let SchemaNode::Union(union) = schema.get_node(union_id) else { return None };
    if is_object && (union.discriminator.is_some() || union.discriminating_keys.names.len() > 0) {
        // The class name of a constructor call also selects a branch.
        let is_regular = text.as_bytes()[offset] == b'{';
        return is_regular.then(|| select_branch_by_members(schema, text, offset + 1, union))?;
    }
    let (source_type, accepted) =
        if is_object { (Types::OBJECT, Accepts::OBJECT) } else { (Types::ARRAY, Accepts::ARRAY) };
    let mut branches = union.branches.iter().filter(|&&id| schema.get_allowed_types(id).intersects(source_type));
    let branch = *branches.next().filter(|_| branches.next().is_none())?;
    schema.get_flat_node(branch).accepts(accepted).then_some((branch, FrameState::Preferred))
}

/// Selects the branch of `union` by the regular members from `offset`, up to the first that has a container.
#[inline(always)]
fn select_branch_by_members(
    schema: &Schema,
    text: &str,
    offset: usize,
    union: &Union,
) -> Option<(SchemaNodeId, FrameState)> {
    let (lexer, bytes, table) = (Lexer::new(text), text.as_bytes(), &union.discriminating_keys);
    let mut start = lexer.skip_space(offset);
    for key_index in 0..MAX_EXACT_DISCRIMINATING_KEY_COUNT {
        let key = regular::match_key(&lexer, start)?;
        let name = &bytes[key.body.range()];
        if union.discriminator.is_none() {
            let allows_spelling = union.is_discriminated_by_keys && key_index < MAX_INEXACT_DISCRIMINATING_KEY_COUNT;
            let find_by_spelling = || allows_spelling.then(|| find_branch_by_cached_spelling(schema, union, name))?;
            if let Some(branch) = table.get(name).or_else(find_by_spelling) {
                let state =
                    if union.is_discriminated_by_keys { FrameState::Discriminated } else { FrameState::Preferred };
                return Some((branch, state));
            }
        }
        let (value, separator) = skip_scalar(&lexer, regular::skip_space_after_colon(&lexer, key.span().end() + 1))?;
        if let Some(discriminator) =
            union.discriminator.as_ref().filter(|discriminator| name == discriminator.key.as_bytes())
        {
            return Some((discriminator.tags.get(&bytes[value?.range()])?, FrameState::Certain));
        }
        start = separator.has_comma.then_some(separator.next_offset)?;
    }
    None
}

/// Returns the branch of `union` that alone declares `name`, in a spelling that the aligner has repaired before.
fn find_branch_by_cached_spelling(schema: &Schema, union: &Union, name: &[u8]) -> Option<SchemaNodeId> {
    union.branches.iter().find_map(|&branch| {
        let constraints = schema.get_object(branch);
        union.discriminating_keys.get(constraints.names.get(constraints.key_cache.get(name)?).as_bytes())
    })
}

/// Skips the regular scalar at `start`, in an object. Returns its body if it is a string, and the separator after it.
#[inline(always)]
fn skip_scalar(lexer: &Lexer<'_>, start: usize) -> Option<(Option<Span>, Separator)> {
    let first_byte = *lexer.text.as_bytes().get(start)?;
    if first_byte == b'"' || first_byte == b'\'' {
        let quote = if first_byte == b'"' { Quote::Double } else { Quote::Single };
        let (body, _) = regular::match_string(lexer, start, quote)?;
        return Some((Some(body), regular::find_token_after_string(lexer, body.end() + 1, Bracket::Curly)?));
    }
    let literal_end = regular::match_literal(lexer, start, true).map(|node| node.body.end());
    let end = literal_end.or_else(|| regular::find_constant_end(lexer.text, start, true))?;
    Some((None, regular::skip_separator(lexer, end)))
}
