//! Detects UTF-16 and UTF-32 input that has no byte order mark.
//!
//! ASCII in those encodings is valid UTF-8 with NUL bytes between the characters, so it would parse to a wrong value.

use crate::cost::lexer_limit::{ENCODING_SAMPLE_BYTES, SUFFICIENT_NUL_RUN_COUNT};

/// Returns whether NUL bytes separate the characters at the start or the end of `input`. It takes constant time.
#[inline]
pub(crate) fn is_utf16_or_utf32(input: &[u8]) -> bool {
    if matches!(input, [b'{' | b'[', 1..=u8::MAX, ..]) {
        return false;
    }
    let sample_length = input.len().min(ENCODING_SAMPLE_BYTES);
    let (head, tail) = (&input[..sample_length], &input[input.len() - sample_length..]);
    has_nul_padding(head, head.iter()) || has_nul_padding(tail, tail.iter().rev())
}

/// Returns whether `sample` has several runs of NUL bytes, of which the outermost is outside a string. `from_edge`
/// iterates over `sample` from the edge of the input.
fn has_nul_padding<'a>(sample: &[u8], mut from_edge: impl Iterator<Item = &'a u8>) -> bool {
    if memchr::memchr(0, sample).is_none() {
        return false;
    }
    let is_outside_string = from_edge.find(|byte| matches!(byte, 0 | b'"' | b'\'' | b'`')) == Some(&0);
    let run_count = sample.chunk_by(|left, right| left == right).filter(|run| run[0] == 0).count();
    is_outside_string && run_count >= (sample.len() / 4).clamp(2, SUFFICIENT_NUL_RUN_COUNT)
}
