//! Byte ranges of the input.

use std::ops::Range;

/// Returns the `N` bytes of the input `bytes` from `offset`, or `None` if fewer remain.
#[inline(always)]
pub(crate) fn get_block<const N: usize>(bytes: &[u8], offset: usize) -> Option<&[u8; N]> {
    // The cast proves to the compiler that the sum does not overflow, which leaves one comparison.
    let start = offset as u32 as usize;
    bytes.get(start..start + N)?.as_array()
}

/// A byte range. The input limit keeps offsets within `u32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Returns the empty span at `offset`, which locates a missing token.
    pub(crate) fn empty_at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    /// Returns the span of `slice`, if that is a part of `text`.
    pub(crate) fn from_slice(text: &str, slice: &str) -> Option<Self> {
        text.substr_range(slice).map(|range| Self::new(range.start, range.end))
    }

    #[inline]
    pub(crate) fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        self.end as usize
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    #[inline]
    pub(crate) fn slice_text(self, text: &str) -> &str {
        &text[self.range()]
    }

    /// Returns the span without its leading and trailing whitespace.
    #[inline]
    pub(crate) fn trim(self, text: &str) -> Self {
        let bytes = &text.as_bytes()[self.range()];
        let rest = bytes.trim_ascii_start();
        let trimmed_bytes = rest.trim_ascii_end();
        let trimmed_span = Self::new(self.end() - rest.len(), self.end() - rest.len() + trimmed_bytes.len());
        let is_ascii_boundary = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
        if is_ascii_boundary(trimmed_bytes.first()) && is_ascii_boundary(trimmed_bytes.last()) {
            trimmed_span
        } else {
            trimmed_span.trim_unicode(text)
        }
    }

    #[cold]
    fn trim_unicode(self, text: &str) -> Self {
        let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
        let rest = self.slice_text(text).trim_start_matches(is_blank);
        let start = self.end() - rest.len();
        Self::new(start, start + rest.trim_end_matches(is_blank).len())
    }

    /// Returns the trimmed span, or `None` if it contains only JSON whitespace and a byte order mark at offset 0.
    #[inline]
    pub(crate) fn find_non_blank(self, text: &str) -> Option<Self> {
        let start = if self.start == 0 && self.slice_text(text).starts_with('\u{feff}') { 3 } else { self.start() };
        let is_blank = text.as_bytes()[start..self.end()].iter().all(|byte| b" \t\r\n".contains(byte));
        (!is_blank).then(|| Some(self.trim(text)).filter(|trimmed_span| !trimmed_span.is_empty()).unwrap_or(self))
    }

    /// Returns the trimmed text of the `spans` that are not blank, with a line break between them.
    pub(crate) fn join_trimmed(spans: impl Iterator<Item = Self>, text: &str) -> String {
        let mut joined_text = String::new();
        for span in spans.map(|span| span.trim(text)).filter(|span| !span.is_empty()) {
            if joined_text.is_empty() {
                joined_text = span.slice_text(text).into();
            } else {
                joined_text.extend(["\n", span.slice_text(text)]);
            }
        }
        joined_text
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}
