//! Converts byte spans to the string indices of other languages.

use std::ops::Range;

/// An [`OffsetMap`] stores one offset for each block of this many bytes.
const BLOCK_BYTES: usize = 64;

/// Converts the byte spans of repairs, problems and calls to code points or UTF-16 code units.
///
/// Creating a map is linear in the length of the text, and each conversion takes constant time. The default map leaves
/// spans unchanged.
///
/// ```
/// use sapwood::{OffsetMap, Parser};
///
/// let input = r#"["🌲",]"#;
/// let span = Parser::schemaless().parse(input)?.repairs.iter().next().unwrap().span();
/// assert_eq!(span, 7..8);
/// assert_eq!(OffsetMap::code_points(input).convert_span(span.clone()), 4..5);
/// assert_eq!(OffsetMap::utf16(input).convert_span(span), 5..6);
/// # Ok::<(), sapwood::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OffsetMap<'a> {
    bytes: &'a [u8],
    is_utf16: bool,
    /// The converted offset of the start of each block, and of the end of the text. Empty for ASCII text.
    block_offsets: Vec<usize>,
}

impl<'a> OffsetMap<'a> {
    /// Creates a map to the code points of `text`, which index a Python `str`.
    pub fn code_points(text: &'a str) -> Self {
        Self::new(text, false)
    }

    /// Creates a map to the UTF-16 code units of `text`, which index a JavaScript string.
    pub fn utf16(text: &'a str) -> Self {
        Self::new(text, true)
    }

    fn new(text: &'a str, is_utf16: bool) -> Self {
        if text.is_ascii() {
            return Self::default();
        }
        let block_ends = text.as_bytes().chunks(BLOCK_BYTES).scan(0, |offset, block| {
            *offset += count_units(block, is_utf16);
            Some(*offset)
        });
        Self { bytes: text.as_bytes(), is_utf16, block_offsets: std::iter::once(0).chain(block_ends).collect() }
    }

    /// Converts `span`, a byte range of the text. An offset inside a character moves to the end of that character, and
    /// one past the end of the text is unchanged.
    pub fn convert_span(&self, span: Range<usize>) -> Range<usize> {
        self.convert_offset(span.start)..self.convert_offset(span.end)
    }

    fn convert_offset(&self, offset: usize) -> usize {
        let block_index = offset / BLOCK_BYTES;
        match (self.block_offsets.get(block_index), self.bytes.get(block_index * BLOCK_BYTES..offset)) {
            (Some(block_offset), Some(prefix)) => block_offset + count_units(prefix, self.is_utf16),
            _ => offset,
        }
    }
}

/// Returns the length of the characters that start in the UTF-8 `bytes`. One of four bytes is a surrogate pair.
fn count_units(bytes: &[u8], is_utf16: bool) -> usize {
    bytes.iter().map(|&byte| usize::from(byte & 0xC0 != 0x80) + usize::from(is_utf16 && byte >= 0xF0)).sum()
}
