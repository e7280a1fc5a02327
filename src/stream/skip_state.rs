//! Skips bytes that cannot produce an event, so that most small chunks need no parsing on arrival.
//!
//! This is only an optimization: all pending input is parsed when a significant byte arrives.

use crate::cost::stream_limit::MAX_PENDING_SCAN_BYTES;

/// The lexical state at the end of the input. Each discriminant is the bit in `SKIPPABLE_BYTES` of the bytes that
/// preserve that state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u16)]
pub(super) enum SkipState {
    #[default]
    MustParse = 0,
    /// Before the colon of a key.
    Key = 1,
    /// Before a value, or in an unquoted value.
    Word = 2,
    /// After a quote that may end a string.
    AfterQuote = 4,
    /// In a string that is emitted incrementally, and has been emitted up to the end of the input.
    EmittedString = 8,
    /// In a string that is emitted only when complete.
    DeferredString = 16,
    /// Like `EmittedString` and `DeferredString`, where a reader resolves the closing quote only at the next token.
    EmittedInDoubleQuotes = 128,
    EmittedInSingleQuotes = 256,
    DeferredInQuotes = 512,
    Reasoning = 32,
    /// In the name of a tag.
    TagName = 64,
}

const SKIPPABLE_BYTES: [u16; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 {
        let byte = index as u8;
        let is_word = byte.is_ascii_alphanumeric() || byte.is_ascii_whitespace() || matches!(byte, b'.' | b'-' | b'_');
        let is_quote = matches!(byte, b'"' | b'\'' | b'<');
        let is_verbatim = !is_quote && !matches!(byte, ..b' ' | b'\\' | b',');
        let is_skippable = [
            (SkipState::Key, is_word || matches!(byte, b'"' | b'\'')),
            (SkipState::Word, is_word),
            (SkipState::AfterQuote, byte.is_ascii_whitespace() || byte == b','),
            (SkipState::EmittedString, is_verbatim),
            (SkipState::DeferredString, !is_quote),
            (SkipState::EmittedInDoubleQuotes, is_verbatim || byte == b'\''),
            (SkipState::EmittedInSingleQuotes, is_verbatim || byte == b'"'),
            (SkipState::DeferredInQuotes, !is_quote),
            // The last bytes of closing markers, of which 0xB7 is that of `▷`, and the start of a value.
            (SkipState::Reasoning, !matches!(byte, b'>' | b']' | b':' | 0xB7 | b'{')),
            // The bytes that are not ASCII are those of `｜` and `▁`.
            (
                SkipState::TagName,
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'|' | 0xEF | 0xBD | 0x9C | 0xE2 | 0x96 | 0x81),
            ),
        ];
        let mut state_index = 0;
        while state_index < is_skippable.len() {
            if let (state, true) = is_skippable[state_index] {
                table[index] |= state as u16;
            }
            state_index += 1;
        }
        index += 1;
    }
    table
};

/// The set of states that every byte of a chunk preserves.
#[derive(Clone, Copy)]
pub(super) struct SkipMask(u16);

impl SkipMask {
    pub(super) const ALL: Self = Self(u16::MAX);

    #[inline(always)]
    pub(super) fn add_byte(&mut self, byte: u8) {
        self.0 &= SKIPPABLE_BYTES[usize::from(byte)];
    }

    #[inline(always)]
    pub(super) fn contains(self, state: SkipState) -> bool {
        self.0 & state as u16 != 0
    }
}

impl SkipState {
    /// Returns whether the bytes that preserve this state are appended to the partial value.
    #[inline(always)]
    pub(super) fn is_emitted(self) -> bool {
        self as u16
            & (Self::EmittedString as u16 | Self::EmittedInDoubleQuotes as u16 | Self::EmittedInSingleQuotes as u16)
            != 0
    }

    /// Returns the mask of this state if all of `bytes` preserve it, and otherwise the empty mask.
    #[inline]
    pub(super) fn compute_mask(self, bytes: &[u8]) -> SkipMask {
        SkipMask(if bytes.iter().all(|&byte| self.can_skip(byte)) { self as u16 } else { 0 })
    }

    /// Returns the offset of the quote in `chunk`, if that has the rest of a string, a quote and no further token.
    #[inline]
    pub(super) fn find_trailing_quote(self, chunk: &[u8]) -> Option<usize> {
        if !matches!(self, Self::EmittedInDoubleQuotes | Self::EmittedInSingleQuotes | Self::DeferredInQuotes)
            || chunk.len() > MAX_PENDING_SCAN_BYTES
        {
            return None;
        }
        let quote_offset = chunk.iter().position(|&byte| !self.can_skip(byte))?;
        let [b'"' | b'\'', rest @ ..] = &chunk[quote_offset..] else { return None };
        let padding = rest.strip_prefix(b",").unwrap_or(rest);
        padding.iter().all(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).then_some(quote_offset)
    }

    #[inline(always)]
    fn can_skip(self, byte: u8) -> bool {
        SkipMask(SKIPPABLE_BYTES[usize::from(byte)]).contains(self)
    }

    /// Returns the state at the end of `text`, given that `self` is the state at `offset`, where parsing is paused.
    #[inline]
    pub(super) fn scan_pending(self, text: &str, offset: usize) -> Self {
        self.scan_bytes(
            &text.as_bytes()[offset.max(text.len().saturating_sub(MAX_PENDING_SCAN_BYTES)).min(text.len())..],
        )
    }

    /// Returns `TagName` if `text` ends inside a tag that begins at or after `offset`, and otherwise `MustParse`.
    pub(super) fn from_pending_tag(text: &str, offset: usize) -> Self {
        let pending = &text.as_bytes()[offset.max(text.len().saturating_sub(MAX_PENDING_SCAN_BYTES)).min(text.len())..];
        let is_name_byte = |byte: &u8| Self::TagName.can_skip(*byte);
        let find_name_start =
            |bytes: &[u8]| bytes.iter().rposition(|byte| !is_name_byte(byte)).map_or(0, |last| last + 1);
        let (before, name) = pending.split_at(find_name_start(pending));
        let before = before.strip_suffix(b"=").map_or(before, |before| &before[..find_name_start(before)]);
        if name.len() > 1 && matches!(before, [.., b'<'] | [.., b'<', b'/']) { Self::TagName } else { Self::MustParse }
    }

    /// Returns the state after `bytes`.
    #[inline(always)]
    pub(super) fn scan_bytes(mut self, bytes: &[u8]) -> Self {
        for &byte in bytes {
            if !self.can_skip(byte) {
                if self != Self::Key || byte != b':' {
                    return Self::MustParse;
                }
                self = Self::Word;
            }
        }
        self
    }
}
