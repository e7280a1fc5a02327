//! The events that build the partial value.

use std::borrow::Cow;
use std::fmt;

use super::partial_value::{Change, PartialValue};
use crate::index::{ItemIndex, Packed};
use crate::output::Leaf;
use crate::pointer::{Segment, format_pointer, parse_index, parse_pointer};

/// One incremental update of the partial value, which only a [`Reset`](Self::Reset) retracts, or a fragment of text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Sets a path to a complete scalar, or to an empty string, array or object.
    Set {
        /// The path of the value.
        path: Path<'a>,
        /// The value, already aligned to the schema.
        value: Leaf<'a>,
    },
    /// Appends text to a string.
    Append {
        /// The path of the string.
        path: Path<'a>,
        /// The appended text.
        text: Cow<'a, str>,
    },
    /// An array or object is complete and valid.
    Done {
        /// The path of the array or object.
        path: Path<'a>,
    },
    /// A better parse was found: discard the partial value.
    Reset,
    /// Text around the calls, with [`Parser::text_events`](crate::Parser::text_events). It is never retracted.
    Text {
        /// The next fragment of [`Parsed::prose`](crate::Parsed::prose).
        text: Cow<'a, str>,
    },
    /// Reasoning, with [`Parser::text_events`](crate::Parser::text_events). It is never retracted.
    Reasoning {
        /// The next fragment of [`Parsed::reasoning`](crate::Parsed::reasoning).
        text: Cow<'a, str>,
    },
}

/// A path into the partial value. It displays as a JSON Pointer.
///
/// ```
/// use sapwood::{Event, Parser, Segment};
///
/// let mut stream = Parser::schemaless().stream();
/// let Some(Event::Set { path, .. }) = stream.push("{'km/h': [30, ").last() else { unreachable!() };
/// assert_eq!(path.to_pointer(), "/km~1h/0");
/// assert_eq!(path.segments(), [Segment::from("km/h"), Segment::Index(0)]);
/// ```
#[derive(Clone)]
pub struct Path<'a>(PathSource<'a>);

#[derive(Clone)]
enum PathSource<'a> {
    Item(&'a PartialValue, ItemIndex),
    /// A JSON Pointer and, for each of its tokens, whether it is an array index.
    Owned(String, Box<[bool]>),
}

impl<'a> Path<'a> {
    #[inline]
    pub(super) fn from_item(partial_value: &'a PartialValue, item: ItemIndex) -> Self {
        Self(PathSource::Item(partial_value, item))
    }

    /// Returns the keys and array indices from the root to the value.
    pub fn segments(&self) -> Vec<Segment<'_>> {
        match &self.0 {
            PathSource::Item(partial_value, item) => {
                let items = partial_value.iter_ancestors(*item).take_while(|&item| item > ItemIndex::ROOT);
                let mut segments = Vec::with_capacity(items.clone().count());
                segments.extend(items.map(|item| partial_value.get_segment(item)));
                segments.reverse();
                segments
            }
            PathSource::Owned(pointer, index_flags) => {
                let tokens = parse_pointer(pointer).unwrap_or_default().into_iter().zip(index_flags);
                tokens
                    .map(|(token, &is_index)| match parse_index(&token) {
                        Some(index) if is_index => Segment::Index(index),
                        _ => Segment::Key(token),
                    })
                    .collect()
            }
        }
    }

    /// Returns the JSON Pointer. For most events of a short chunk, it is borrowed from the stream.
    #[inline]
    pub fn to_pointer(&self) -> Cow<'_, str> {
        self.find_stored_pointer().map_or_else(|| self.build_pointer().into(), Cow::Borrowed)
    }

    #[inline]
    fn find_stored_pointer(&self) -> Option<&str> {
        match &self.0 {
            PathSource::Item(partial_value, item) => partial_value.pointer_buffer.find_pointer(*item),
            PathSource::Owned(pointer, _) => Some(pointer),
        }
    }

    #[inline(never)]
    fn build_pointer(&self) -> String {
        if let PathSource::Item(partial_value, item) = self.0
            && let Some(parent) = partial_value.get_parent(item)
            && let Some(parent_pointer) = partial_value.pointer_buffer.find_pointer(parent)
        {
            let mut pointer = String::with_capacity(parent_pointer.len() + 32);
            pointer.push_str(parent_pointer);
            partial_value.get_segment(item).append_to_pointer(&mut pointer);
            return pointer;
        }
        format_pointer(self.segments())
    }

    fn into_owned(self) -> Path<'static> {
        let segments = self.segments();
        let index_flags = segments.iter().map(|segment| matches!(segment, Segment::Index(_))).collect();
        Path(PathSource::Owned(format_pointer(segments), index_flags))
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.find_stored_pointer() {
            Some(pointer) => f.write_str(pointer),
            None => f.write_str(&self.build_pointer()),
        }
    }
}

impl fmt::Debug for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_pointer().fmt(f)
    }
}

impl PartialEq<&str> for Path<'_> {
    fn eq(&self, other: &&str) -> bool {
        match &self.0 {
            PathSource::Item(partial_value, item) => partial_value.matches_pointer(*item, other),
            PathSource::Owned(pointer, _) => pointer == other,
        }
    }
}

impl PartialEq for Path<'_> {
    fn eq(&self, other: &Self) -> bool {
        *self == &*other.to_pointer()
    }
}

impl Event<'_> {
    /// Converts the event to one that does not borrow from its stream.
    pub fn into_owned(self) -> Event<'static> {
        match self {
            Self::Set { path, value } => {
                let value = match value {
                    Leaf::Null => Leaf::Null,
                    Leaf::Bool(value) => Leaf::Bool(value),
                    Leaf::Integer(value) => Leaf::Integer(value),
                    Leaf::Number(text) => Leaf::Number(text.into_owned().into()),
                    Leaf::String(text) => Leaf::String(text.into_owned().into()),
                    Leaf::List => Leaf::List,
                    Leaf::Object => Leaf::Object,
                };
                Event::Set { path: path.into_owned(), value }
            }
            Self::Append { path, text } => Event::Append { path: path.into_owned(), text: text.into_owned().into() },
            Self::Done { path } => Event::Done { path: path.into_owned() },
            Self::Reset => Event::Reset,
            Self::Text { text } => Event::Text { text: text.into_owned().into() },
            Self::Reasoning { text } => Event::Reasoning { text: text.into_owned().into() },
        }
    }
}

/// The events of one chunk.
#[derive(Clone, Debug)]
pub struct Events<'a> {
    partial_value: &'a PartialValue,
    changes: std::slice::Iter<'a, Change>,
}

impl<'a> Events<'a> {
    #[inline]
    pub(super) fn new(partial_value: &'a PartialValue) -> Self {
        Self { partial_value, changes: partial_value.changes.iter() }
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Event<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Event<'a>> {
        let change = *self.changes.next()?;
        let (view, path) =
            (self.partial_value.view(), |item: Packed<ItemIndex>| Path::from_item(self.partial_value, item.unpack()));
        Some(match change {
            Change::Set(item) => Event::Set { path: path(item), value: Leaf::from_view(view, item.unpack()) },
            Change::Begin(item) => Event::Set { path: path(item), value: Leaf::String("".into()) },
            Change::Append(item, span) => Event::Append { path: path(item), text: span.slice_text(view.input).into() },
            Change::Done(item) => Event::Done { path: path(item) },
            Change::Reset => Event::Reset,
            Change::Text(span) => Event::Text { text: span.slice_text(&self.partial_value.content).into() },
            Change::Reasoning(span) => Event::Reasoning { text: span.slice_text(&self.partial_value.content).into() },
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.changes.size_hint()
    }
}

impl ExactSizeIterator for Events<'_> {}
