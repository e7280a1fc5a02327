//! Skips, in one step, a run of words in which the scanner's steps for calls would find nothing.

use super::markup::MarkupLexer;
use super::scanner::Scanner;
use crate::steps::count_steps;

/// The skip ends inside a longer run without spaces, such as `1,2,3`, which would be scanned again at each of its steps.
const MAX_WORD_BYTES: usize = 32;

impl Scanner {
    /// Advances over words and punctuation that continue a line of text, to an offset at which a step would begin.
    #[inline]
    pub(super) fn skip_plain_text(&mut self, lexer: &MarkupLexer<'_>) {
        if self.calls.is_in_plain_text() && !lexer.table.has_user_markers() {
            self.offset = find_plain_text_end(lexer.text.as_bytes(), self.offset);
        }
    }
}

/// Returns the offset of the last word boundary in the plain text from `start`, or `start` if it has none.
///
/// Plain text has only ASCII letters and digits, commas, points, apostrophes after a letter or digit, and single spaces
/// before a letter or digit. No word in it is followed by markup or arguments, and none defines a function.
fn find_plain_text_end(bytes: &[u8], start: usize) -> usize {
    static IS_ALPHANUMERIC: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < table.len() {
            table[index] = (index as u8).is_ascii_alphanumeric();
            index += 1;
        }
        table
    };
    let is_alphanumeric = |byte: &u8| IS_ALPHANUMERIC[usize::from(*byte)];
    let (mut offset, mut end) = (start, start);
    loop {
        offset += bytes[offset..].iter().take_while(|byte| is_alphanumeric(byte)).count();
        match &bytes[offset..] {
            [b' ', next, ..] if is_alphanumeric(next) && !bytes[..offset].ends_with(b"def") => end = offset,
            [b'.' | b',', b' ' | b'\n', ..] => end = offset + 1,
            [b'.' | b',' | b'\'', ..]
                if offset - end < MAX_WORD_BYTES && bytes[..offset].last().is_some_and(is_alphanumeric) => {}
            _ => break,
        }
        offset += 1;
    }
    count_steps(offset - start);
    end
}
