//! Accumulates the input from chunks that may split a UTF-8 character.

use crate::cost::stream_limit::INITIAL_TEXT_BYTES;
use crate::parser::decode_utf8;
use crate::report::Error;

#[derive(Debug, Default)]
pub(super) struct TextBuffer {
    pub(super) decoded_text: String,
    /// The leading bytes of an incomplete character.
    pending_bytes: Vec<u8>,
    /// Whether an invalid UTF-8 byte follows `decoded_text`.
    pub(super) is_invalid: bool,
}

impl TextBuffer {
    /// Appends the prefix of `chunk` that is ASCII without NUL and fits the capacity, passes each of its bytes to
    /// `visit_byte`, and returns the rest. For a few bytes, this is faster than `from_utf8` and `push_str`. The previous
    /// chunk must not have ended inside a character.
    #[inline(always)]
    pub(super) fn push_ascii_prefix<'a>(&mut self, mut chunk: &'a [u8], mut visit_byte: impl FnMut(u8)) -> &'a [u8] {
        while let Some((&byte, rest)) = chunk.split_first()
            && byte.cast_signed() > 0
            && self.decoded_text.len() != self.decoded_text.capacity()
        {
            self.decoded_text.push(char::from(byte));
            visit_byte(byte);
            chunk = rest;
        }
        chunk
    }

    /// Appends `chunk`. Beyond `max_bytes`, only enough bytes are stored to detect that the limit is exceeded.
    #[inline]
    pub(super) fn push(&mut self, chunk: &[u8], max_bytes: usize) {
        if self.is_invalid || self.decoded_text.len() > max_bytes {
            return;
        }
        if self.decoded_text.capacity() == 0 {
            self.decoded_text.reserve(INITIAL_TEXT_BYTES);
        }
        let chunk = &chunk[..chunk.len().min(max_bytes + 8 - self.decoded_text.len())];
        if self.pending_bytes.is_empty()
            && let Ok(text) = str::from_utf8(chunk)
        {
            return self.decoded_text.push_str(text);
        }
        self.pending_bytes.extend_from_slice(chunk);
        let valid_prefix = self.pending_bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.decoded_text.push_str(valid_prefix);
        self.pending_bytes.drain(..valid_prefix.len());
        self.is_invalid = self.has_incomplete_character()
            && str::from_utf8(&self.pending_bytes).is_err_and(|error| error.error_len().is_some());
    }

    /// Returns the error for the invalid byte after `decoded_text`, if there is one.
    pub(super) fn check_encoding(&self) -> Result<(), Error> {
        if self.is_invalid {
            decode_utf8(&[self.decoded_text.as_bytes(), &self.pending_bytes].concat()).map(drop)
        } else {
            Ok(())
        }
    }

    /// Returns whether the last chunk ended inside a character.
    pub(super) fn has_incomplete_character(&self) -> bool {
        !self.pending_bytes.is_empty()
    }
}
