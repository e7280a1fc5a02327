//! Matches the markers of the dialects that were added at run time.
//!
//! They are exact literals that may begin at any offset, so each skip over text stops at them. Every function here
//! begins with a test for `MarkerTable::user_markers`, which is `None` for the built-in table.

use std::cmp::Reverse;

use super::call_header::{OfferedTools, scan_name};
use super::dialect::Dialect;
use super::markers::Role;
use super::markup::{Delimiter, MarkupLexer};
use super::tag::Marker;
use crate::span::Span;
use crate::steps::count_steps;

/// The pair index of the first reasoning pair of a user dialect. It is above that of every built-in pair.
const FIRST_PAIR_INDEX: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    /// Part of the syntax of calls. `has_value_end` is whether its dialect has `argument_value_end`.
    Call {
        role: Role,
        is_closing: bool,
        has_value_end: bool,
    },
    /// The opening marker of the reasoning pair at this index.
    ReasoningStart(usize),
    ReasoningEnd,
}

/// The markers of user dialects, indexed by their first byte.
#[derive(Debug)]
pub(super) struct UserMarkers {
    pub(super) dialects: Vec<Dialect>,
    /// For each first byte, the markers in order of decreasing length.
    rows: Vec<Vec<(Box<str>, Purpose)>>,
    /// The closing marker of each reasoning pair.
    reasoning_closings: Vec<Box<str>>,
}

impl UserMarkers {
    /// Indexes `dialects`, which must have no empty marker.
    pub(super) fn new(dialects: Vec<Dialect>) -> Self {
        let (mut rows, mut reasoning_closings) = (vec![Vec::new(); 256], Vec::new());
        let mut add_row =
            |marker: &str, purpose| rows[usize::from(marker.as_bytes()[0])].push((Box::<str>::from(marker), purpose));
        for dialect in &dialects {
            let has_value_end =
                dialect.iter_markers().any(|(kind, _)| kind.role == Role::FieldValue && kind.is_closing);
            for (kind, marker) in dialect.iter_markers() {
                add_row(marker, Purpose::Call { role: kind.role, is_closing: kind.is_closing, has_value_end });
            }
            for (opening, closing) in &dialect.reasoning_pairs {
                add_row(opening, Purpose::ReasoningStart(FIRST_PAIR_INDEX + reasoning_closings.len()));
                add_row(closing, Purpose::ReasoningEnd);
                reasoning_closings.push(closing.as_str().into());
            }
        }
        for markers in &mut rows {
            markers.sort_by_key(|(marker, _)| Reverse(marker.len()));
        }
        Self { dialects, rows, reasoning_closings }
    }

    fn get_rows(&self, initial: u8) -> &[(Box<str>, Purpose)] {
        &self.rows[usize::from(initial)]
    }
}

impl MarkupLexer<'_> {
    /// Returns the purpose and the span of the longest user marker at `offset`.
    #[inline]
    fn match_user_row(&self, offset: usize) -> Option<(Purpose, Span)> {
        let rows = self.table.user_markers.as_ref()?.get_rows(self.peek_byte(offset)?);
        let (marker, purpose) = rows.iter().find(|(marker, _)| self.has_prefix(offset, marker))?;
        Some((*purpose, Span::new(offset, offset + marker.len())))
    }

    #[inline]
    pub(crate) fn starts_user_marker(&self, offset: usize) -> bool {
        self.match_user_row(offset).is_some()
    }

    /// Returns the user marker at `offset`, unless it is one of reasoning. It counts as a special token.
    #[inline]
    pub(super) fn match_user_marker(&self, offset: usize) -> Option<Marker> {
        let (Purpose::Call { role, is_closing, .. }, span) = self.match_user_row(offset)? else { return None };
        Some(Marker { name: Span::empty_at(offset), is_closing, is_token: true, ..Marker::new(Some(role), span) })
    }

    /// Returns the user marker of reasoning at `offset`, and its end offset.
    #[inline]
    pub(super) fn match_user_reasoning(&self, offset: usize) -> Option<(Delimiter, usize)> {
        match self.match_user_row(offset)? {
            (Purpose::ReasoningStart(pair_index), span) => Some((Delimiter::ReasoningStart(pair_index), span.end())),
            (Purpose::ReasoningEnd, span) => Some((Delimiter::ReasoningEnd, span.end())),
            (Purpose::Call { .. }, _) => None,
        }
    }

    /// Returns the closing marker of the reasoning pair at `pair_index`, if that is the pair of a user dialect.
    pub(super) fn get_user_reasoning_end(&self, pair_index: usize) -> Option<&str> {
        let closings = &self.table.user_markers.as_ref()?.reasoning_closings;
        closings.get(pair_index.checked_sub(FIRST_PAIR_INDEX)?).map(|closing| &**closing)
    }

    /// Returns the span of the first user marker that begins in `start..end`.
    #[inline]
    pub(crate) fn find_user_marker(&self, start: usize, end: usize) -> Option<Span> {
        self.table.user_markers.as_ref()?;
        (start..end).find_map(|offset| self.match_user_row(offset)).map(|(_, span)| span)
    }

    /// Like `skip_while`, but also stops at a user marker.
    #[inline]
    pub(crate) fn skip_text_while(&self, mut offset: usize, predicate: impl Fn(u8) -> bool) -> usize {
        if self.table.user_markers.is_none() {
            return self.skip_while(offset, predicate);
        }
        // In growing input, a match that depends on further bytes also ends the skip.
        while self.peek_byte(offset).is_some_and(&predicate)
            && !self.starts_user_marker(offset)
            && !self.ends_inside_user_marker(offset)
        {
            offset += 1;
        }
        offset
    }

    /// Returns the distance from `offset` to the next `<` or `initial`, or to the next byte that may begin a user marker.
    #[inline]
    pub(crate) fn find_tag_distance(&self, offset: usize, initial: u8) -> Option<usize> {
        let bytes = &self.text.as_bytes()[offset..];
        match &self.table.user_markers {
            None => memchr::memchr2(b'<', initial, bytes),
            Some(markers) => {
                bytes.iter().position(|&byte| byte == b'<' || byte == initial || !markers.get_rows(byte).is_empty())
            }
        }
    }

    /// Iterates over the offsets in `start..end` at which a user marker or a marker with brackets may begin. Returns
    /// `None` if there are no user markers.
    pub(super) fn iter_user_offsets(&self, start: usize, end: usize) -> Option<impl Iterator<Item = usize>> {
        let (markers, bytes) = (self.table.user_markers.as_ref()?, self.text.as_bytes());
        Some((start..end).filter(move |&offset| {
            count_steps(1);
            matches!(bytes[offset], b'<' | b'[' | 0xE2) || !markers.get_rows(bytes[offset]).is_empty()
        }))
    }

    /// Iterates over the purposes of the user markers of which the input from `offset` is a proper prefix.
    fn iter_truncated_rows(&self, offset: usize) -> impl Iterator<Item = Purpose> {
        let rest = self.text.as_bytes().get(offset..).unwrap_or_default();
        let rows = self.table.user_markers.as_ref().zip(rest.first()).map(|(markers, &byte)| markers.get_rows(byte));
        rows.into_iter()
            .flatten()
            .filter(move |(marker, _)| marker.len() > rest.len() && marker.as_bytes().starts_with(rest))
            .map(|(_, purpose)| *purpose)
    }

    /// Returns whether the input ends inside a user marker that begins at `offset`.
    #[inline]
    pub(super) fn ends_inside_user_marker(&self, offset: usize) -> bool {
        self.table.user_markers.is_some() && self.iter_truncated_rows(offset).next().is_some()
    }

    /// Returns whether the input ends inside a user marker at `offset` that may begin a call.
    pub(super) fn ends_inside_user_call_start(&self, offset: usize) -> bool {
        self.iter_truncated_rows(offset).any(|purpose| {
            matches!(purpose, Purpose::Call { role: Role::CallStart | Role::Section, is_closing: false, .. })
        })
    }

    /// Returns whether `opening_tag` is a user marker before a value that has no closing marker of its own.
    #[inline]
    pub(crate) fn opens_unterminated_value(&self, opening_tag: Marker) -> bool {
        matches!(self.match_user_row(opening_tag.span.start()), Some((Purpose::Call { has_value_end: false, .. }, _)))
    }

    /// Like [`scan_name`], but includes a namespace of a user dialect, and ends before a user marker.
    #[inline]
    pub(super) fn scan_word(&self, offset: usize, tools: &dyn OfferedTools) -> Span {
        if self.table.user_markers.is_none() {
            return scan_name(self, offset);
        }
        let name_start = offset + self.match_user_namespace(offset).unwrap_or(0);
        let is_letter =
            |offset| self.peek_byte(offset).is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_separator = |offset| matches!(self.peek_byte(offset), Some(b'.' | b'-' | b'\\' | b'/'));
        // The name of a tool may contain a marker.
        let ends_word = |end| {
            self.match_user_row(end)
                .is_some_and(|(_, marker)| !tools.has_name_prefix(&self.text[name_start..marker.end()]))
        };
        let mut end = name_start;
        while (is_letter(end) || is_separator(end) && is_letter(end + 1)) && (end == offset || !ends_word(end)) {
            end += 1;
        }
        Span::new(offset, end)
    }

    /// Returns the length of the namespace of a user dialect at `offset`.
    pub(super) fn match_user_namespace(&self, offset: usize) -> Option<usize> {
        let mut namespaces = self.table.user_markers.as_ref()?.dialects.iter().flat_map(|dialect| &dialect.namespaces);
        namespaces.find(|namespace| self.has_prefix(offset, namespace)).map(String::len)
    }
}
