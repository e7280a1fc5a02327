//! The raw text of an element, a section or a cell, as the type that the schema expects.

use super::{Block, read_table};
use crate::cost::RepairKind;
use crate::cost::stream_limit::MAX_PADDING_BYTES;
use crate::lexer::{Literal, TokenKind};
use crate::schema::{Schema, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::syntax::{Input, PartialString, Step, Termination, read_embedded_value};
use crate::text::omission::is_omission_element;

const CONTAINER_TYPES: Types = Types::ARRAY.union(Types::OBJECT);

/// Returns the schema node of the element at `index` of the array `array_id`.
pub(super) fn get_element_id(schema: &Schema, array_id: SchemaNodeId, index: usize) -> SchemaNodeId {
    schema.iter_arrays(array_id).next().map_or(SchemaNodeId::ANY, |array| array.get_element_id(index))
}

/// Returns whether `types` allows nothing but a string or null.
fn is_text_type(types: Types) -> bool {
    types.union(Types::NULL) == Types::STRING.union(Types::NULL) && types != Types::NULL
}

/// Appends the trimmed text at `span` to `tape`. `flags` are those of a string.
#[inline]
pub(super) fn push_text(input: &Input<'_>, span: Span, schema_id: SchemaNodeId, flags: u8, tape: &mut Tape) -> Step {
    let (text, types) = (span.slice_text(input.lexer.text), input.schema.get_allowed_types(schema_id));
    let allows = |expected: Types| !types.intersects(Types::STRING) || types.intersects(expected);
    let kind = match text.as_bytes().first() {
        _ if types == Types::STRING || flags == flag::XML => NodeKind::Str,
        None if types == Types::ALL => NodeKind::Str,
        None if types.intersects(CONTAINER_TYPES) && !types.intersects(Types::NULL) => {
            if types.intersects(Types::ARRAY) { NodeKind::Array } else { NodeKind::Object }
        }
        None if allows(Types::NULL) => NodeKind::Null,
        // Where a string is allowed, a capitalized word in brackets is text.
        Some(b'[') if types.intersects(Types::STRING) && text[1..].starts_with(char::is_uppercase) => NodeKind::Str,
        Some(b'{' | b'[' | b'`') if types.intersects(CONTAINER_TYPES) && push_json(input, span, tape)? => return Ok(()),
        Some(_) if types.intersects(Types::ARRAY) && !types.intersects(Types::STRING) && is_list(text) => {
            return push_list(input, span, schema_id, tape);
        }
        // Damaged tags are not the bare value of an object's only field.
        Some(_)
            if types.intersects(CONTAINER_TYPES)
                && !types.intersects(Types::STRING)
                && text.contains("</")
                && text.ends_with('>')
                && !text.starts_with('<') =>
        {
            NodeKind::Absent
        }
        _ => match Literal::from_text(text).or_else(|| Literal::from_constant(text).filter(|_| types != Types::ALL)) {
            Some(Literal::Null) if allows(Types::NULL) => NodeKind::Null,
            Some(literal @ (Literal::True | Literal::False)) if allows(Types::BOOLEAN) => literal.into(),
            // The point of `1.250` may group digits, which the coercion of a string decides.
            Some(Literal::Float) if !types.intersects(Types::STRING) && has_three_fraction_digits(text) => {
                NodeKind::Str
            }
            Some(literal @ (Literal::Int | Literal::Float)) if allows(Types::NUMBER) => literal.into(),
            _ => NodeKind::Str,
        },
    };
    let node = Node { flags: if kind == NodeKind::Str { flags } else { 0 }, ..Node::new(kind, span) };
    tape.scalar(node);
    Ok(())
}

fn has_three_fraction_digits(number: &str) -> bool {
    matches!(number.as_bytes(), [.., b'.', _, b'0'..=b'9', _]) && !number.contains(['e', 'E'])
}

/// Appends the JSON at `span`, which may be in a fence, and returns whether it is one complete value.
fn push_json(input: &Input<'_>, span: Span, tape: &mut Tape) -> Step<bool> {
    let text = span.slice_text(input.lexer.text);
    let content = text.trim_start_matches('`').trim_start_matches(char::is_alphabetic).trim_start();
    let span = Span::new(span.end() - content.len(), span.end() - content.len() + content.trim_end_matches('`').len());
    Ok(content.starts_with(['{', '[']) && read_embedded_value(input, span.trim(input.lexer.text), tape)?)
}

fn is_list(text: &str) -> bool {
    text.contains('\n') || text.contains("<br") || strip_bullet(text).is_some()
}

fn strip_bullet(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '•'])
    };
    rest?.strip_prefix(' ')
}

/// Appends the bullets at `span` as an array. Other lines are an error, because they may or may not be elements.
fn push_list(input: &Input<'_>, span: Span, array_id: SchemaNodeId, tape: &mut Tape) -> Step {
    let text = input.lexer.text;
    let lines = span.slice_text(text).lines().map(str::trim).filter(|line| !line.is_empty());
    if lines.clone().any(|line| strip_bullet(line).is_none() || line.contains("<br")) {
        push_table(input, span, array_id, tape);
        return Ok(());
    }
    tape.open(NodeKind::Array, span.start());
    for (index, range) in lines.filter_map(|line| text.substr_range(strip_bullet(line)?)).enumerate() {
        let (element, element_id) =
            (Span::new(range.start, range.end).trim(text), get_element_id(input.schema, array_id, index));
        if is_omission_element(element.slice_text(text)) {
            tape.repair(RepairKind::Truncated, element);
        } else if input.schema.get_declared_types(element_id).intersects(Types::ARRAY) {
            tape.scalar(Node::new(NodeKind::Str, element));
        } else {
            push_text(input, element, element_id, 0, tape)?;
        }
    }
    tape.close(span.end(), 0);
    Ok(())
}

/// Appends the table that fills `span` as the array `array_id`, or else a value that is missing.
fn push_table(input: &Input<'_>, span: Span, array_id: SchemaNodeId, tape: &mut Tape) {
    let (text, mut rows) = (input.lexer.text, Tape::default());
    // The line break after the last row shows that it is complete.
    let end = span.end() + usize::from(text[span.end()..].starts_with(['\n', '\r']));
    let input = Input::new(&text[..end], input.schema, input.max_depth);
    let header = Span::new(span.start(), input.lexer.find_line_end(span.start()));
    let is_complete = |block: Block| {
        block.span.end >= span.end
            && block.termination == Termination::Closed
            && block.syntax_error.is_none()
            && block.unclear_span.is_none()
    };
    if read_table(&input, header, get_element_id(input.schema, array_id, 0), &mut rows).is_some_and(is_complete) {
        tape.append(&rows);
    } else {
        tape.scalar(Node::new(NodeKind::Absent, span));
    }
}

/// Returns the certain prefix of a string whose untrimmed text so far is `span`, if the schema expects a string.
pub(super) fn get_partial_text(input: &Input<'_>, span: Span, schema_id: SchemaNodeId) -> Option<PartialString> {
    let (types, bytes) = (input.schema.get_allowed_types(schema_id), &input.lexer.text.as_bytes()[span.range()]);
    let start = bytes.iter().take(MAX_PADDING_BYTES).position(|byte| !byte.is_ascii_whitespace())?;
    let end = bytes.len() - bytes.iter().rev().take(MAX_PADDING_BYTES).position(|byte| !byte.is_ascii_whitespace())?;
    // The indentation of several lines is known only at the end.
    let is_indented = bytes[..start].contains(&b'\n') && bytes[start - 1] != b'\n';
    let is_string = types == Types::STRING || is_text_type(types) && end - start > "undefined".len();
    let body = Span::new(span.start() + start, span.start() + end);
    let string =
        PartialString { body, quote: 0, is_raw: true, is_fragment: false, can_grow: true, has_ascii_quote: false };
    (is_string && !is_indented).then_some(string)
}

/// Returns `span` without its outer whitespace, and the flags of that string. Several lines lose only the indentation
/// that they share.
pub(super) fn trim_block(text: &str, span: Span) -> (Span, u8) {
    let trimmed = span.trim(text);
    let (padding, content) = (&text[span.start()..trimmed.start()], trimmed.slice_text(text));
    match padding.rsplit_once('\n') {
        Some((_, indentation)) if !indentation.is_empty() && content.contains('\n') => {
            let is_shared = content.lines().skip(1).all(|line| line.starts_with(indentation) || line.trim().is_empty());
            (Span::new(trimmed.start() - indentation.len(), trimmed.end()), if is_shared { flag::BLOCK } else { 0 })
        }
        _ => (trimmed, 0),
    }
}

/// Returns whether the content of the field `schema_id`, from `offset`, is the JSON of the whole value.
pub(super) fn wraps_root_value(input: &Input<'_>, offset: usize, schema_id: SchemaNodeId) -> bool {
    let (lexer, schema) = (&input.lexer, input.schema);
    let mut start = lexer.skip_space(offset);
    if lexer.has_prefix(start, "```") {
        start = lexer.skip_space(lexer.skip_while(start, |byte| byte == b'`' || byte.is_ascii_alphabetic()));
    }
    let token = lexer.has_prefix(start, "{").then(|| lexer.next_token(start + 1));
    token.is_some_and(|token| {
        let key_start = if matches!(token.kind, TokenKind::Quote(_)) { token.end } else { token.start };
        let key_end =
            lexer.with_lookahead(key_start, |lexer| lexer.skip_while(key_start, |byte| !b"\"':".contains(&byte)));
        let key = &lexer.text[key_start..key_end];
        schema.declares_key(schema.root, key) && !schema.declares_key(schema_id, key)
    })
}
