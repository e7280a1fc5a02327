//! The attributes of an XML tag, and the entities in its text.

use crate::span::Span;

pub(crate) const CDATA_START: &str = "<![CDATA[";
pub(crate) const CDATA_END: &str = "]]>";
/// The length of `&#x0010FFFF;`.
const MAX_ENTITY_BYTES: usize = 12;

/// Appends `text` to `output`, with its CDATA sections, numeric entities and the five predefined entities decoded. Any
/// other `<` or `&` is text.
pub(crate) fn decode(mut text: &str, output: &mut String) {
    while let Some(offset) = memchr::memchr2(b'&', b'<', text.as_bytes()) {
        output.push_str(&text[..offset]);
        text = &text[offset..];
        if let Some(section) = text.strip_prefix(CDATA_START) {
            let content;
            (content, text) = section.split_once(CDATA_END).unwrap_or((section, ""));
            output.push_str(content);
        } else {
            let (c, length) = match_entity(text).unwrap_or((char::from(text.as_bytes()[0]), 1));
            output.push(c);
            text = &text[length..];
        }
    }
    output.push_str(text);
}

/// Returns the character of the entity that begins `text`, and the length of the entity.
fn match_entity(text: &str) -> Option<(char, usize)> {
    let (name, _) = text[..text.floor_char_boundary(MAX_ENTITY_BYTES)].strip_prefix('&')?.split_once(';')?;
    let c = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        _ => {
            let number = name.strip_prefix('#').filter(|number| !number.contains('+'))?;
            let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)?
        }
    };
    Some((c, name.len() + "&;".len()))
}

/// Iterates over the key and value of each attribute in `span`. The key is empty in `<name=value>` and `<name value>`.
pub(crate) fn iter_attributes(text: &str, span: Span) -> impl Iterator<Item = (&str, Span)> {
    let mut rest = span.slice_text(text);
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '=', ':', ',', '\n', '\r', '\t']);
        let word_length = rest.find([' ', '=', '"', '\'', '\\']).unwrap_or(rest.len());
        let mut key = "";
        if let Some(value) = rest[word_length..].trim_start().strip_prefix('=') {
            key = &rest[..word_length];
            rest = value.trim_start();
        }
        let value;
        let has_escaped_quotes = !rest.starts_with(['"', '\'']);
        (value, rest) = match rest.trim_start_matches('\\').split_at_checked(1) {
            Some((quote @ ("\"" | "'"), body)) => body.split_once(quote).unwrap_or((body, &body[body.len()..])),
            _ if rest.is_empty() => return None,
            _ => rest.split_at(rest.find(' ').unwrap_or(rest.len())),
        };
        Some((key, Span::from_slice(text, if has_escaped_quotes { value.trim_end_matches('\\') } else { value })?))
    })
}
