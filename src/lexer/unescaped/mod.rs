//! Decides which backslashes are content in a string that the model may not have escaped.
//!
//! Each rule is one linear pass over the body. `docs/backslashes.md` specifies them.

mod commands;
pub(super) mod latex;
mod line;
mod math;
pub(super) mod path;

use super::decode::DecodeOptions;
use super::escape::{find_escapes, is_escape};
use crate::byte_search::find_byte;

/// The classification of the backslashes in one string body.
pub(super) struct Backslashes {
    /// One bit for each byte of the body, set where a backslash is content.
    literal_bits: Vec<u64>,
    /// Some backslash is plausible both as content and as an escape.
    pub(super) is_ambiguous: bool,
}

impl Backslashes {
    pub(super) fn is_literal(&self, offset: usize) -> bool {
        self.literal_bits[offset / 64] >> (offset % 64) & 1 != 0
    }

    fn mark_literal(&mut self, offset: usize) {
        self.literal_bits[offset / 64] |= 1 << (offset % 64);
    }

    fn mark_escape(&mut self, offset: usize) {
        self.literal_bits[offset / 64] &= !(1 << (offset % 64));
    }
}

#[cold]
pub(super) fn classify_backslashes(body: &str, options: DecodeOptions) -> Backslashes {
    let bytes = body.as_bytes();
    let mut backslashes = Backslashes { literal_bits: vec![0; bytes.len().div_ceil(64)], is_ambiguous: false };
    if options.is_path_field && path::is_whole_path(body) {
        path::mark_whole_path(bytes, &mut backslashes);
        return backslashes;
    }
    let find_invalid_escapes =
        || find_escapes(bytes).filter(|(_, rest)| !is_escape(rest) && !options.is_quote_escape(rest));
    // Python's numeric escapes are decoded only in a string that is valid Python throughout.
    let is_valid_python = |(offset, rest): (usize, &[u8])| {
        options.is_python_escape(bytes, offset) || (options.is_python && matches!(rest, [b'\r' | b'\n', ..]))
    };
    let has_invalid_escape = !find_invalid_escapes().all(is_valid_python);
    let (mut has_line_escape, mut has_regex_escape) = (false, false);
    if has_invalid_escape {
        for (offset, rest) in find_invalid_escapes() {
            backslashes.mark_literal(offset);
            has_line_escape |= matches!(rest, [b'\'' | b'\r' | b'\n', ..]);
            has_regex_escape |= is_regex_escape(rest);
        }
    }
    let is_strict = !has_invalid_escape && !bytes.contains(&b'\n');
    let latex = latex::LatexContext::new(bytes, is_strict);
    if has_invalid_escape {
        if has_line_escape {
            line::mark_escapes(body, &latex, &mut backslashes);
        }
        path::mark_separators(body, &latex, &mut backslashes);
        if has_regex_escape {
            let word_boundaries = find_escapes(bytes).filter(|(_, rest)| rest.starts_with(b"b"));
            word_boundaries.for_each(|(offset, _)| backslashes.mark_literal(offset));
        }
    }
    latex.mark_commands(&mut backslashes);
    backslashes
}

/// Returns whether `rest`, the text after a backslash, is an escape of a regular expression.
fn is_regex_escape(rest: &[u8]) -> bool {
    matches!(rest, [b'p' | b'P', b'{', ..])
        || rest.first().is_some_and(|byte| find_byte(b"dDwWsSBAZ123.+*?()[]{}|^$-", [*byte]).is_some())
}
