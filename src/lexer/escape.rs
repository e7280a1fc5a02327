//! The syntax of one escape sequence. `rest` is always the text after the backslash.

use crate::byte_search::find_byte;

/// Returns the character of the two-byte JSON escape that ends in `letter`.
#[inline(always)]
pub(super) fn decode_short_escape(letter: u8) -> Option<char> {
    Some(match letter {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'"' | b'\\' | b'/' => char::from(letter),
        _ => return None,
    })
}

/// Returns whether `rest` begins a JSON escape.
#[inline]
pub(crate) fn is_escape(rest: &[u8]) -> bool {
    rest.first().is_some_and(|&letter| decode_short_escape(letter).is_some()) || is_unicode_escape(rest)
}

#[inline]
pub(super) fn is_unicode_escape(rest: &[u8]) -> bool {
    parse_code_unit(rest).is_some()
}

/// Returns whether `rest` begins a two-byte escape for a control character.
#[inline(always)]
pub(super) fn is_control_escape(rest: &[u8]) -> bool {
    matches!(rest, [b'b' | b'f' | b'n' | b'r' | b't', ..])
}

#[inline]
fn parse_code_unit(rest: &[u8]) -> Option<u32> {
    parse_digits(rest.strip_prefix(b"u")?.get(..4)?, 16)
}

#[inline]
fn parse_digits(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0, |code, &digit| Some(code * radix + char::from(digit).to_digit(radix)?))
}

/// Returns the character of a `\u` escape or surrogate pair and its length in bytes, or `None` for a lone surrogate.
pub(super) fn parse_unicode_escape(rest: &[u8]) -> Option<(char, usize)> {
    let high_surrogate = parse_code_unit(rest)?;
    if let Some(character) = char::from_u32(high_surrogate) {
        return Some((character, 6));
    }
    let low_surrogate = parse_code_unit(rest[5..].strip_prefix(b"\\")?)?;
    Some((char::decode_utf16([high_surrogate as u16, low_surrogate as u16]).next()?.ok()?, 12))
}

/// Returns the character of `\x41`, `\033` or `\U0001F600` and the length of the escape in bytes.
pub(super) fn parse_python_escape(rest: &[u8]) -> Option<(char, usize)> {
    let (digits, radix, prefix_length) = match rest.first()? {
        b'x' => (rest.get(1..3)?, 16, 2),
        b'U' => (rest.get(1..9)?, 16, 2),
        b'0' => (&rest[..rest.iter().take(3).take_while(|digit| (b'0'..b'8').contains(digit)).count()], 8, 1),
        _ => return None,
    };
    Some((char::from_u32(parse_digits(digits, radix)?)?, prefix_length + digits.len()))
}

/// Returns whether the byte at `offset` follows an odd number of backslashes.
pub(super) fn is_escaped(body: &[u8], offset: usize) -> bool {
    body[..offset].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Returns the offset and `rest` of each backslash in `body` that is not the second of a pair.
pub(super) fn find_escapes(body: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next_offset = 0;
    std::iter::from_fn(move || {
        let offset = next_offset + find_byte(body.get(next_offset..)?, *b"\\")?;
        next_offset = offset + 2;
        Some((offset, &body[offset + 1..]))
    })
}

/// Removes an escape that the end of the input truncated from the end of `body`.
pub(crate) fn strip_truncated_escape(mut body: &str) -> &str {
    while let Some(distance) = body.bytes().rev().take(6).position(|byte| byte == b'\\') {
        let offset = body.len() - 1 - distance;
        let is_truncated = match &body.as_bytes()[offset + 1..] {
            [] => true,
            [b'u', digits @ ..] if digits.len() < 4 => digits.iter().all(u8::is_ascii_hexdigit),
            rest => parse_code_unit(rest).is_some_and(|unit| (0xD800..0xDC00).contains(&unit)),
        };
        if !is_truncated || is_escaped(body.as_bytes(), offset) {
            break;
        }
        body = &body[..offset];
    }
    body
}
