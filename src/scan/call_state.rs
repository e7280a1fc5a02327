//! What the scanner remembers about the markup, arrays and calls before its offset.

use super::call_header::{MarkerConfidence, NameContext};
use super::scanner::{ScanState, Scanner, Segment};
use super::tag::Marker;
use crate::span::Span;

/// The context of a call, derived from the preceding input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "independent flags of one call")]
pub(crate) struct CallContext {
    pub(crate) is_marked: bool,
    pub(crate) is_in_array: bool,
    pub(crate) is_fenced: bool,
    /// A fence encloses its markers too, so it may be a sample.
    pub(crate) is_marker_fenced: bool,
    /// It directly follows a special token that has no other purpose, which marks a call to an offered tool.
    pub(crate) follows_token: bool,
    /// Only a tag that is in no dialect, and not named for a call, marks it.
    pub(crate) is_inferred: bool,
    /// No text separates it from the previous call.
    pub(crate) follows_call: bool,
    /// Calls with the same run index are in one array, one fence or one sequence of tagged blocks.
    pub(crate) run: u32,
    /// The start offset of the markers, brackets and fences before it.
    pub(crate) start: usize,
    /// The offset at which they end.
    pub(crate) markup_end: usize,
}

/// The opening markers that no call or text has followed yet.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PendingMarker {
    pub(super) confidence: MarkerConfidence,
    /// One of them begins a line, or is a token.
    pub(super) is_standalone: bool,
    /// The last one is a special token that has no role, or begins a turn that has no speaker.
    pub(super) is_other_token: bool,
    /// The last one, if it is in no dialect and may be a marker.
    pub(super) tag: Option<Marker>,
}

/// An open array that may contain calls.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenArray {
    /// The number of open arrays nested in it.
    nested_depth: u32,
    position: ArrayPosition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ArrayPosition {
    BeforeFirstCall,
    AfterCall,
    AfterComma,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PrecedingCall {
    #[default]
    None,
    BeforeText,
    /// Only markup has occurred since the last call.
    Adjacent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PrecedingText {
    #[default]
    None,
    Text,
    /// The text includes a line that may begin a user's turn.
    UserLine,
}

/// How the markup of the last calls ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum MarkupEnd {
    #[default]
    Open,
    /// Their array, fence or section was closed.
    Closed,
    /// The input ends inside a marker or a name.
    Truncated,
}

#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent flags of the scan")]
pub(super) struct CallState {
    pub(super) marker: PendingMarker,
    pub(super) array: Option<OpenArray>,
    pub(super) in_section: bool,
    /// No marker preceded the last opening fence.
    pub(super) is_fence_unmarked: bool,
    /// The start offset of the opening markup since the last text or call.
    pub(super) markup_start: Option<usize>,
    pub(super) markup_end: MarkupEnd,
    /// The start offset of the last unexpected element that is itself markup, or that a marker announced.
    pub(super) marked_element_start: Option<usize>,
    pub(super) run_index: u32,
    pub(super) preceding_call: PrecedingCall,
    pub(super) preceding_text: PrecedingText,
    /// An array of calls was closed.
    pub(super) has_closed_array: bool,
    /// Source code has begun, in which unmarked calls are ignored.
    pub(super) in_source_code: bool,
}

impl CallState {
    pub(super) fn has_marker(&self) -> bool {
        self.marker.confidence > MarkerConfidence::None
    }

    pub(super) fn has_call(&self) -> bool {
        self.preceding_call > PrecedingCall::None
    }

    pub(super) fn follows_call(&self) -> bool {
        self.preceding_call == PrecedingCall::Adjacent
    }

    pub(super) fn has_text(&self) -> bool {
        self.preceding_text > PrecedingText::None
    }

    /// Returns whether [`Scanner::skip_text`] would change nothing but the offset.
    #[inline]
    pub(super) fn is_in_plain_text(&self) -> bool {
        matches!(
            self.marker,
            PendingMarker {
                confidence: MarkerConfidence::None,
                is_standalone: false,
                is_other_token: false,
                tag: None
            }
        ) && self.markup_start.is_none()
            && self.array.is_none()
            && self.has_text()
            && !self.follows_call()
            && (!self.in_section || self.has_call())
    }

    pub(super) fn accepts_calls(&self) -> bool {
        !self.in_source_code || self.has_marker()
    }

    pub(super) fn is_in_array_with_call(&self) -> bool {
        self.array.is_some_and(|array| array.position != ArrayPosition::BeforeFirstCall)
    }

    pub(super) fn is_after_comma(&self) -> bool {
        self.array.is_some_and(|array| array.position == ArrayPosition::AfterComma)
    }

    /// Sets the position in the open array, if that array has a call.
    pub(super) fn move_in_array(&mut self, position: ArrayPosition) {
        if let Some(array) = self.array.as_mut().filter(|array| array.position != ArrayPosition::BeforeFirstCall) {
            array.position = position;
        }
    }

    pub(super) fn open_array(&mut self) {
        if let Some(array) = &mut self.array {
            array.nested_depth += 1;
        } else {
            self.array = Some(OpenArray { nested_depth: 0, position: ArrayPosition::BeforeFirstCall });
            self.run_index += u32::from(!self.has_marker());
        }
    }

    pub(super) fn close_array(&mut self) {
        let Some(array) = &mut self.array else { return };
        if array.nested_depth > 0 {
            array.nested_depth -= 1;
            return;
        }
        if self.is_in_array_with_call() {
            self.markup_end = MarkupEnd::Closed;
            self.has_closed_array = true;
        }
        self.run_index += u32::from(!self.in_section);
        self.array = None;
        self.marker = PendingMarker::default();
    }
}

impl Scanner {
    /// Returns the context of a call that begins at `start`, the offset of the last segment.
    pub(crate) fn get_call_context(&self, start: usize) -> CallContext {
        let calls = &self.calls;
        CallContext {
            is_marked: calls.marker.confidence == MarkerConfidence::Certain
                || calls.in_section
                || calls.marked_element_start == Some(start),
            is_in_array: calls.array.is_some(),
            is_fenced: self.is_fenced && !calls.in_section,
            is_marker_fenced: self.is_fenced && calls.is_fence_unmarked,
            follows_token: calls.marker.is_other_token,
            is_inferred: calls.marker.tag.is_some_and(|tag| !tag.is_token) && !calls.has_marker() && !calls.in_section,
            follows_call: calls.follows_call(),
            run: calls.run_index,
            start: calls.markup_start.unwrap_or(start),
            markup_end: start,
        }
    }

    /// Returns the start offset of the markup that a call may still follow, or the scanner's offset if there is none.
    pub(crate) fn get_markup_start(&self) -> usize {
        self.calls.markup_start.unwrap_or(self.offset)
    }

    pub(crate) fn has_pending_marker(&self) -> bool {
        self.calls.has_marker()
    }

    /// Returns whether the last calls are in an array, fence, section or turn that was closed.
    pub(crate) fn has_closed_calls(&self) -> bool {
        self.calls.markup_end == MarkupEnd::Closed
    }

    /// Returns whether a call or an array of calls is unclosed at the end of the input.
    pub(crate) fn has_open_call(&self) -> bool {
        let calls = &self.calls;
        self.state != ScanState::EndOfTurn
            && (calls.markup_end == MarkupEnd::Truncated
                || calls.marker.is_standalone
                || calls.is_in_array_with_call()
                || (calls.array.is_some() && !calls.has_text()))
    }

    /// Resumes at `end` in `text`, after a call or, if `is_array`, an entire array of calls.
    pub(crate) fn skip_call(&mut self, text: &str, end: usize, is_array: bool) {
        self.offset = end;
        let calls = &mut self.calls;
        calls.marker = PendingMarker::default();
        calls.markup_start = None;
        calls.markup_end = if is_array { MarkupEnd::Closed } else { MarkupEnd::Open };
        calls.preceding_call = PrecedingCall::Adjacent;
        calls.array = calls.array.map(|array| OpenArray { position: ArrayPosition::AfterCall, ..array });
        calls.has_closed_array |= is_array;
        // The reader may have consumed the array's `]` as the call's missing delimiter, or as an extra one.
        text[..end].bytes().rev().take_while(|&byte| byte == b']').for_each(|_| calls.close_array());
    }

    /// Resumes at `end`, treating the input from `start` as text. Returns [`Segment::TextStart`] if it follows a call.
    pub(crate) fn skip_text(&mut self, start: usize, end: usize) -> Option<Segment> {
        self.offset = end;
        let calls = &mut self.calls;
        let text_start = calls.markup_start.take().unwrap_or(start);
        let segment = calls.follows_call().then_some(Segment::TextStart(text_start));
        calls.run_index += u32::from(calls.follows_call() && !calls.in_section);
        calls.marker = PendingMarker::default();
        calls.array = None;
        calls.in_section &= calls.has_call();
        calls.preceding_call = calls.preceding_call.min(PrecedingCall::BeforeText);
        calls.preceding_text = calls.preceding_text.max(PrecedingText::Text);
        segment
    }

    /// Skips `span`, which is opening markup if a call follows and text otherwise.
    pub(super) fn skip_opening_markup(&mut self, span: Span) -> Option<Segment> {
        self.calls.markup_start.get_or_insert(span.start());
        self.offset = span.end();
        None
    }

    /// Skips `span`, which is closing markup if a call precedes it and text otherwise.
    pub(super) fn skip_closing_markup(&mut self, span: Span) -> Option<Segment> {
        if !self.calls.follows_call() {
            return self.skip_text(span.start(), span.end());
        }
        self.calls.markup_start = None;
        self.offset = span.end();
        None
    }

    pub(super) fn get_name_context(&self, offset: usize) -> NameContext {
        let CallState { marker, array, markup_start, .. } = self.calls;
        NameContext {
            confidence: marker.confidence,
            is_in_array: array.is_some(),
            tag: marker.tag,
            start: markup_start.unwrap_or(offset),
            follows_call: self.calls.follows_call(),
        }
    }

    /// Returns whether a marker was read after which nothing but a call can follow.
    pub(super) fn expects_call(&self) -> bool {
        self.calls.marker.confidence == MarkerConfidence::Certain && self.calls.marker.is_standalone && !self.is_fenced
    }
}
