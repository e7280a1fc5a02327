//! JSON Pointers (RFC 6901): their segments, formatting and parsing.

use core::fmt::NumBuffer;
use std::borrow::Cow;
use std::fmt::{self, Write};

/// One step of a path. It displays as a reference token of a JSON Pointer, with `~` and `/` escaped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment<'a> {
    /// The key of an object member, unescaped.
    Key(Cow<'a, str>),
    /// The index of an array element.
    Index(usize),
}

impl Segment<'_> {
    /// Returns whether the escaped reference `token` refers to this segment.
    pub(crate) fn matches_token(&self, token: &str) -> bool {
        match self {
            Self::Key(key) => unescape_token(token).is_some_and(|unescaped_token| unescaped_token == *key),
            Self::Index(index) => parse_index(token) == Some(*index),
        }
    }

    /// Appends a slash and the reference token to `pointer`.
    #[inline(always)]
    pub(crate) fn append_to_pointer(&self, pointer: &mut String) {
        pointer.push('/');
        let _ = self.write_token(pointer);
    }

    #[inline(always)]
    fn write_token(&self, writer: &mut impl Write) -> fmt::Result {
        match self {
            &Self::Index(index @ ..10) => writer.write_char(char::from(b'0' + index as u8)),
            Self::Index(index) => writer.write_str(index.format_into(&mut NumBuffer::new())),
            Self::Key(key) if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) => write_escaped_key(key, writer),
            Self::Key(key) => writer.write_str(key),
        }
    }
}

#[cold]
fn write_escaped_key(key: &str, writer: &mut dyn Write) -> fmt::Result {
    writer.write_str(&key.replace('~', "~0").replace('/', "~1"))
}

impl<'a> From<&'a str> for Segment<'a> {
    fn from(key: &'a str) -> Self {
        Self::Key(key.into())
    }
}

impl fmt::Display for Segment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_token(f)
    }
}

/// Returns the JSON Pointer of `segments`.
///
/// ```
/// use sapwood::{Segment, format_pointer};
///
/// assert_eq!(format_pointer([Segment::from("km/h"), Segment::Index(2)]), "/km~1h/2");
/// ```
pub fn format_pointer<'a>(segments: impl IntoIterator<Item = Segment<'a>>) -> String {
    let segments = segments.into_iter();
    let mut pointer = String::with_capacity(16 * segments.size_hint().0);
    segments.for_each(|segment| segment.append_to_pointer(&mut pointer));
    pointer
}

/// Returns the unescaped reference tokens of `pointer`, or `None` if it is not a JSON Pointer.
///
/// ```
/// assert_eq!(sapwood::parse_pointer("/km~1h/2").unwrap(), ["km/h", "2"]);
/// assert_eq!(sapwood::parse_pointer("items"), None);
/// ```
pub fn parse_pointer(pointer: &str) -> Option<Vec<Cow<'_, str>>> {
    let mut tokens = pointer.split('/');
    tokens.next().filter(|first| first.is_empty())?;
    tokens.map(unescape_token).collect()
}

/// Decodes `~0` and `~1` in `token`. Returns `None` if it has any other `~`.
pub(crate) fn unescape_token(token: &str) -> Option<Cow<'_, str>> {
    if !token.contains('~') {
        return Some(token.into());
    }
    let has_valid_escapes = token.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    has_valid_escapes.then(|| token.replace("~1", "/").replace("~0", "~").into())
}

/// Parses `token` as an array index, which has no sign and no leading zero.
pub(crate) fn parse_index(token: &str) -> Option<usize> {
    token.parse().ok().filter(|_| token == "0" || !token.starts_with(['0', '+']))
}
