//! Emits the part of an unfinished string that more input cannot change.

use super::partial_value::PartialValue;
use crate::cost::stream_limit::MAX_SEPARATOR_BYTES;
use crate::index::ItemIndex;
use crate::lexer::decode::{self, DecodeOptions, Escapes};
use crate::syntax::PartialString;

#[derive(Clone, Copy, Debug)]
pub(super) struct StringEmitter {
    /// The string's item index, or `None` if it is emitted only when complete.
    pub(super) item: Option<ItemIndex>,
    /// The input offset up to which it was emitted, or `None` if the rest must wait for the closing quote.
    pub(super) emitted_offset: Option<usize>,
    /// The length of the emitted text at that time. Text emitted since was copied verbatim.
    emitted_length: usize,
}

impl StringEmitter {
    pub(super) fn new(item: Option<ItemIndex>, partial_string: &PartialString, partial_value: &PartialValue) -> Self {
        Self {
            item,
            emitted_offset: item.map(|_| partial_string.body.start()),
            emitted_length: partial_value.view().input.len(),
        }
    }

    #[inline]
    pub(super) fn emit_pending(
        &mut self,
        text: &str,
        partial_string: &PartialString,
        buffer: &mut String,
        partial_value: &mut PartialValue,
    ) {
        self.emitted_offset = self
            .emitted_offset
            .map(|emitted_offset| emitted_offset + partial_value.view().input.len() - self.emitted_length);
        self.emit_delta(text, partial_string, buffer, partial_value);
        self.emitted_length = partial_value.view().input.len();
    }

    #[inline]
    fn emit_delta(
        &mut self,
        text: &str,
        partial_string: &PartialString,
        buffer: &mut String,
        partial_value: &mut PartialValue,
    ) {
        let Some(start) = self.emitted_offset.filter(|&start| start < partial_string.body.end()) else { return };
        let mut delta = &text[start..partial_string.body.end()];
        if !partial_string.is_raw && delta.bytes().any(|byte| matches!(byte, b'\\' | b',' | b'\n')) {
            delta = strip_trailing_separator(strip_incomplete_escape(delta));
            if let Some(backslash_offset) = delta.bytes().position(|byte| byte == b'\\') {
                let body = &text[partial_string.body.start()..start + delta.len()];
                let delta_start = body.len() - delta.len();
                let options = DecodeOptions { quote: partial_string.quote, ..DecodeOptions::default() };
                buffer.clear();
                let escapes = decode::decode_escaped(body, delta_start, options, buffer);
                // The meaning of a backslash that may be unescaped depends on the whole string.
                if escapes.is_none_or(|escapes| escapes > Escapes::Repaired) || may_have_path(body, delta_start) {
                    self.emitted_offset = None;
                    return partial_value.append(&delta[..backslash_offset]);
                }
                self.emitted_offset = Some(start + delta.len());
                return partial_value.append(buffer);
            }
        }
        self.emitted_offset = Some(start + delta.len());
        partial_value.append(delta);
    }
}

/// Removes a last escape from `delta` if it is truncated, or if more letters could make it a LaTeX command.
fn strip_incomplete_escape(delta: &str) -> &str {
    let letter_count = delta.bytes().rev().take(decode::MAX_COMMAND_BYTES).take_while(u8::is_ascii_lowercase).count();
    let (text_before, word) = delta.split_at(delta.len() - letter_count);
    let complete_text = decode::strip_truncated_escape(text_before);
    let may_be_command = complete_text.len() + 1 == text_before.len() && word.starts_with(['b', 'f', 'n', 'r', 't']);
    decode::strip_truncated_escape(if may_be_command { complete_text } else { delta })
}

/// Removes a last comma or line break from `delta`: it may follow a string whose closing quote is missing.
fn strip_trailing_separator(delta: &str) -> &str {
    let length = delta.bytes().rev().take(MAX_SEPARATOR_BYTES).take_while(|byte| b", \t\r\n".contains(byte)).count();
    let start = delta.len() - length;
    let end = delta[start..].find([',', '\r', '\n']).map_or(delta.len(), |offset| start + offset);
    // A backslash before a line break is one escape with it.
    decode::strip_truncated_escape(&delta[..end])
}

/// Returns whether `body[start..]` has a single backslash between a drive and a name.
fn may_have_path(body: &str, start: usize) -> bool {
    let bytes = body.as_bytes();
    (start..bytes.len()).any(|offset| {
        matches!(bytes[offset..], [b'\\', b'a'..=b'z', b'a'..=b'z' | b'0'..=b'9', ..])
            && decode::follows_drive(bytes, offset)
    })
}
