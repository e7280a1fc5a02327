//! Serializes the value tape as compact JSON text, preserving key order and the digits of numbers.

use core::fmt::NumBuffer;
use std::fmt::Write;

use crate::align::value_tape::{Int, ValueKind, View};
use crate::index::ItemIndex;
use crate::lexer::blocks::find_bytes_to_escape;
use crate::lexer::decode::would_be_altered;
use crate::lexer::{Lexer, Quote};
use crate::span::Span;

pub(crate) fn to_json(view: View<'_>, item_index: ItemIndex) -> String {
    let mut json = String::with_capacity(if item_index == ItemIndex::ROOT {
        view.input.len().min(view.items.len() * 64 + view.scratch.len() * 5 / 4)
    } else {
        0
    });
    write_value(&view, item_index, &mut json);
    json
}

#[inline(always)]
pub(crate) fn write_value(view: &View<'_>, item_index: ItemIndex, json: &mut String) {
    match view.items[item_index].kind {
        ValueKind::Null | ValueKind::Tombstone(_) => json.push_str("null"),
        ValueKind::Bool(true) => json.push_str("true"),
        ValueKind::Bool(false) => json.push_str("false"),
        ValueKind::Int(Int(value)) => json.push_str(value.format_into(&mut NumBuffer::new())),
        ValueKind::Number(span) => json.push_str(view.get_text(span)),
        ValueKind::Str(span) => write_string(view, span, json),
        ValueKind::Array { .. } | ValueKind::Object { .. } => write_container(view, item_index, json),
    }
}

fn write_container(view: &View<'_>, item_index: ItemIndex, json: &mut String) {
    let is_object = matches!(view.items[item_index].kind, ValueKind::Object { .. });
    json.push(if is_object { '{' } else { '[' });
    for (index, member) in view.members(item_index).enumerate() {
        if index > 0 {
            json.push(',');
        }
        if is_object && let ValueKind::Str(name) = view.items[member].kind {
            write_string(view, name, json);
            json.push(':');
        }
        write_value(view, member + usize::from(is_object), json);
    }
    json.push(if is_object { '}' } else { ']' });
}

#[inline(always)]
fn write_string(view: &View<'_>, span: Span, json: &mut String) {
    // Most strings are in the input as JSON needs them, with their quotes.
    let (start, end, bytes) = (span.start(), span.end(), view.input.as_bytes());
    if bytes.get(end) == Some(&b'"')
        && bytes.get(start.wrapping_sub(1)) == Some(&b'"')
        && Lexer::new(view.input).find_string_stop(start, Quote::Double) == end
    {
        json.push_str(&view.input[start - 1..=end]);
    } else {
        json.push('"');
        write_escaped(view.get_text(span), json);
        json.push('"');
    }
}

/// Writes `text` as the body of a JSON string that sapwood also decodes to `text`.
pub(crate) fn write_escaped(text: &str, json: &mut String) {
    // For the few bytes of a chunk, this is faster than the search in blocks.
    if text.len() < 16 && !text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        return json.push_str(text);
    }
    let start = json.len();
    if write_escapes(text, true, json) && would_be_altered(&json[start..]) {
        json.truncate(start);
        write_escapes(text, false, json);
    }
}

/// Writes `text` with JSON's escapes; `\n`, `\r` and `\t` only with `allows_short_escapes`. Returns whether one of
/// those three is not followed by a space, as in a LaTeX command or a Windows path.
#[inline(always)]
fn write_escapes(text: &str, allows_short_escapes: bool, json: &mut String) -> bool {
    let bytes = text.as_bytes();
    let mut has_escape_before_word = false;
    let mut copied_end = 0;
    for offset in find_bytes_to_escape(text) {
        json.push_str(&text[copied_end..offset]);
        copied_end = offset + 1;
        let byte = bytes[offset];
        let letter = match byte {
            b'"' | b'\\' => byte,
            b'\n' if allows_short_escapes => b'n',
            b'\t' if allows_short_escapes => b't',
            b'\r' if allows_short_escapes => b'r',
            _ => {
                let _ = write!(json, "\\u{byte:04x}");
                continue;
            }
        };
        has_escape_before_word |= byte < b' ' && bytes.get(copied_end) != Some(&b' ');
        json.push('\\');
        json.push(char::from(letter));
    }
    json.push_str(&text[copied_end..]);
    has_escape_before_word
}
