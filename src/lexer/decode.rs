//! Decodes the body of a string.
//!
//! One pass decodes a correctly escaped body. At the first suspicious escape it stops, `unescaped` decides for the
//! whole body which backslashes are content, and a second pass applies that.

use super::blocks::{Matches, match_byte};
use super::escape::{decode_short_escape, parse_python_escape, parse_unicode_escape};
pub(crate) use super::escape::{is_escape, strip_truncated_escape};
pub(crate) use super::unescaped::latex::MAX_COMMAND_BYTES;
use super::unescaped::path::is_whole_path;
pub(crate) use super::unescaped::path::{follows_drive, is_path_field_name, starts_with_drive};
use super::unescaped::{self, latex};

/// The result of decoding, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Escapes {
    Json,
    /// Escapes of another language, or backslashes that the model did not escape.
    Repaired,
    /// A backslash is plausible both as content and as an escape.
    Ambiguous,
    /// Half of a surrogate pair, which no string can hold.
    LoneSurrogate,
}

/// The context of a string.
#[derive(Clone, Copy, Default)]
pub(crate) struct DecodeOptions {
    /// The string's quote, which a backslash may escape.
    pub(crate) quote: u8,
    /// The name of the string's field satisfies [`is_path_field_name`].
    pub(crate) is_path_field: bool,
    /// The string is an argument in a Python call.
    pub(crate) is_python: bool,
}

impl DecodeOptions {
    /// Returns whether `rest`, the text after a backslash, is a quote that this string's syntax escapes.
    #[inline]
    pub(super) fn is_quote_escape(self, rest: &[u8]) -> bool {
        matches!(rest, [quote @ (b'\'' | b'`'), ..] if *quote == self.quote || (self.is_python && *quote == b'\''))
    }

    /// Returns whether the backslash at `offset` begins a numeric escape of a Python string.
    pub(super) fn is_python_escape(self, body: &[u8], offset: usize) -> bool {
        self.is_python && parse_python_escape(&body[offset + 1..]).is_some() && !follows_drive(body, offset)
    }
}

/// Appends the content of `body` to `output`.
pub(crate) fn decode(body: &str, options: DecodeOptions, output: &mut String) -> Escapes {
    let initial_length = output.len();
    output.reserve(body.len());
    if !(options.is_path_field && is_whole_path(body))
        && let Some(escapes) = decode_escaped(body, 0, options, output)
    {
        return escapes;
    }
    output.truncate(initial_length);
    let backslashes = unescaped::classify_backslashes(body, options);
    let escapes = decode_with(body, 0, output, |offset| Some(backslashes.is_literal(offset)));
    escapes.unwrap_or(Escapes::Repaired).max(if backslashes.is_ambiguous { Escapes::Ambiguous } else { Escapes::Json })
}

/// Appends the content of `body[start..]` to `output`. Returns `None`, with `output` partly written, at an escape
/// whose meaning depends on the whole string.
#[inline]
pub(crate) fn decode_escaped(body: &str, start: usize, options: DecodeOptions, output: &mut String) -> Option<Escapes> {
    let bytes = body.as_bytes();
    decode_with(body, start, output, |offset| {
        let rest = &bytes[offset + 1..];
        let is_decided = if is_escape(rest) {
            !latex::is_suspicious(bytes, offset)
        } else {
            options.is_quote_escape(rest) || options.is_python_escape(bytes, offset)
        };
        is_decided.then_some(false)
    })
}

/// Returns the content of `body`, which `quote` encloses, if it needs no repair in any field.
pub(crate) fn decode_unambiguous(body: &str, quote: u8) -> Option<String> {
    let (mut content, options) =
        (String::with_capacity(body.len()), DecodeOptions { quote, ..DecodeOptions::default() });
    (!is_whole_path(body) && decode_escaped(body, 0, options, &mut content)? == Escapes::Json).then_some(content)
}

/// Returns whether `body`, a correctly escaped JSON string, would be decoded differently from JSON in some field.
pub(crate) fn would_be_altered(body: &str) -> bool {
    let bytes = body.as_bytes();
    let options = DecodeOptions { is_path_field: true, ..DecodeOptions::default() };
    (is_whole_path(body) || super::escape::find_escapes(bytes).any(|(offset, _)| latex::is_suspicious(bytes, offset)))
        && decode(body, options, &mut String::new()) != Escapes::Json
}

/// Decodes `body[start..]`. `is_literal` returns whether the backslash at an offset is content, or `None` to abort.
#[inline(always)]
fn decode_with(
    body: &str,
    start: usize,
    output: &mut String,
    mut is_literal: impl FnMut(usize) -> Option<bool>,
) -> Option<Escapes> {
    let bytes = body.as_bytes();
    let mut escapes = Escapes::Json;
    let mut copied_end = start;
    for offset in Matches::new(&bytes[start..], |lane| match_byte(lane, b'\\')).map(|offset| start + offset) {
        if offset < copied_end {
            continue;
        }
        if is_literal(offset)? {
            escapes = escapes.max(Escapes::Repaired);
            continue;
        }
        output.push_str(&body[copied_end..offset]);
        let rest = &bytes[offset + 1..];
        if let Some(character) = rest.first().and_then(|&letter| decode_short_escape(letter)) {
            // The mask proves to the compiler that the character is one byte.
            output.push(char::from(character as u8 & 0x7f));
            copied_end = offset + 2;
        } else {
            let (result, length) = decode_long_escape(rest, output);
            escapes = escapes.max(result);
            copied_end = offset + length;
        }
    }
    output.push_str(&body[copied_end..]);
    Some(escapes)
}

/// Decodes any escape but JSON's two-byte ones. Returns the result and the length of the escape in bytes.
#[inline]
fn decode_long_escape(rest: &[u8], output: &mut String) -> (Escapes, usize) {
    let (result, character, length) = match rest {
        [b'u', ..] if let Some((character, length)) = parse_unicode_escape(rest) => (Escapes::Json, character, length),
        // Without a replacement character, the remaining text could spell an enum value or a number.
        [b'u', ..] => (Escapes::LoneSurrogate, char::REPLACEMENT_CHARACTER, 6),
        [b'\r', b'\n', ..] => return (Escapes::Repaired, 3),
        [b'\r' | b'\n', ..] => return (Escapes::Repaired, 2),
        [quote @ (b'\'' | b'`'), ..] => (Escapes::Repaired, char::from(*quote), 2),
        _ if let Some((character, length)) = parse_python_escape(rest) => (Escapes::Repaired, character, length),
        _ => (Escapes::Repaired, '\\', 1),
    };
    output.push(character);
    (result, length)
}
