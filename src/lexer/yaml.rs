//! The content of YAML scalars: line folding, indentation and escapes.

use super::escape::{decode_short_escape, parse_python_escape, parse_unicode_escape};

/// Returns the character of the escape whose text after the backslash is `rest`, and its length in bytes.
pub(crate) fn parse_escape(rest: &[u8]) -> Option<(char, usize)> {
    let character = match *rest.first()? {
        b'u' => return parse_unicode_escape(rest),
        b'x' | b'U' => return parse_python_escape(rest),
        b'0' => '\0',
        b'a' => '\u{7}',
        b'v' => '\u{b}',
        b'e' => '\u{1b}',
        b'N' => '\u{85}',
        b'_' => '\u{a0}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        blank @ (b' ' | b'\t') => char::from(blank),
        letter => decode_short_escape(letter)?,
    };
    Some((character, 2))
}

/// Appends the content of `body`, a scalar between two `quote` characters, to `output`.
pub(crate) fn decode_quoted(mut body: &str, quote: u8, output: &mut String) {
    let escape = if quote == b'"' { b'\\' } else { quote };
    while let Some(offset) = memchr::memchr2(escape, b'\n', body.as_bytes()) {
        let (head, tail) = (&body[..offset], &body[offset + 1..]);
        let is_line_break = body.as_bytes()[offset] == b'\n';
        output.push_str(if is_line_break { head.trim_end_matches([' ', '\t', '\r']) } else { head });
        if is_line_break || tail.starts_with(['\r', '\n']) {
            body = tail.trim_start_matches([' ', '\t', '\r', '\n']);
            let break_count = tail[..tail.len() - body.len()].matches('\n').count();
            output.extend((is_line_break && break_count == 0).then_some(' '));
            output.extend(std::iter::repeat_n('\n', break_count.saturating_sub(usize::from(!is_line_break))));
        } else {
            let decoded = if quote == b'"' { parse_escape(tail.as_bytes()) } else { Some(('\'', 2)) };
            let (character, length) = decoded.unwrap_or(('\\', 1));
            output.push(character);
            body = body.get(offset + length..).unwrap_or_default();
        }
    }
    output.push_str(body);
}

/// Appends the content of the block scalar `body` to `output`. Each line but the first has `indent` bytes of
/// indentation.
pub(crate) fn decode_block(body: &str, indent: usize, is_folded: bool, output: &mut String) {
    let (mut break_count, mut follows_foldable) = (0, false);
    for (index, line) in body.split('\n').enumerate() {
        let indent_length = line.bytes().take(if index == 0 { 0 } else { indent }).take_while(u8::is_ascii_whitespace);
        let line = line[indent_length.count()..].trim_end_matches('\r');
        break_count += usize::from(index > 0);
        if line.is_empty() {
            continue;
        }
        let is_foldable = is_folded && !line.starts_with([' ', '\t']);
        let is_joined = std::mem::replace(&mut follows_foldable, is_foldable) && is_foldable;
        output.extend((is_joined && break_count == 1).then_some(' '));
        output.extend(std::iter::repeat_n('\n', std::mem::take(&mut break_count) - usize::from(is_joined)));
        output.push_str(line);
    }
    output.extend(std::iter::repeat_n('\n', break_count));
}
