//! Normalizes text and phrases alike, to lower-case words that are delimited by spaces and grouped into sentences.
//!
//! Word boundaries and anchors are then ordinary bytes of a pattern.

use super::letter::{is_spaced_letter, is_unspaced_letter};

/// The punctuation byte for `¿` and `؟`. It is not in UTF-8, so no phrase has it.
const OTHER_QUESTION_MARK: u8 = 0xFF;

/// The punctuation bytes that denote a question.
#[allow(dead_code, reason = "only the build script uses it")]
pub(crate) const QUESTION_MARKS: [u8; 2] = [b'?', OTHER_QUESTION_MARK];

/// A consumer of normalized text. Each `offset` is the one up to which the source text has been read.
pub(crate) trait NormalizedSink {
    fn push_byte(&mut self, byte: u8, offset: usize);
    /// Receives a punctuation mark, which can end a phrase but does not interrupt one.
    fn push_punctuation(&mut self, byte: u8, offset: usize);
}

/// Collects the text without its punctuation.
impl NormalizedSink for Vec<u8> {
    fn push_byte(&mut self, byte: u8, _: usize) {
        self.push(byte);
    }

    fn push_punctuation(&mut self, _: u8, _: usize) {}
}

/// Returns the pattern for `phrase`, an entry of the lexicon.
#[allow(dead_code, reason = "only the build script uses it")]
pub(crate) fn compile_phrase(phrase: &str) -> Vec<u8> {
    let prefix: &[u8] = match phrase.as_bytes().first() {
        Some(b'^') => b"\n ",
        Some(b'*') => b"",
        _ => b" ",
    };
    let suffix: &[u8] = match phrase.as_bytes().last() {
        Some(b'$') => b" \n",
        Some(b'*') => b"",
        Some(&byte @ (b',' | b':' | b'?')) => &[b' ', byte],
        _ => b" ",
    };
    let mut words = Vec::new();
    normalize_text(phrase, &mut words);
    [prefix, words.trim_ascii(), suffix].concat()
}

#[derive(PartialEq)]
enum Position {
    SentenceStart,
    InWord,
    AfterWord,
}

/// Sends the normalized `text` to `sink`.
///
/// `Wait, that's WRONG. No` is normalized to `\n wait ,that's wrong \n no \n `.
#[inline(always)]
pub(crate) fn normalize_text(text: &str, sink: &mut impl NormalizedSink) {
    /// The lower-case form of each ASCII letter and digit, and 0 for any other byte.
    static LOWERCASE_BYTES: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0_u8);
        while byte.is_ascii() {
            if byte.is_ascii_alphanumeric() {
                table[byte as usize] = byte.to_ascii_lowercase();
            }
            byte += 1;
        }
        table
    };
    let (mut position, mut end) = (Position::SentenceStart, 0);
    sink.push_byte(b'\n', 0);
    sink.push_byte(b' ', 0);
    while let Some(&byte) = text.as_bytes().get(end) {
        let (offset, lowercase_byte) = (end, LOWERCASE_BYTES[usize::from(byte)]);
        end += 1;
        if lowercase_byte != 0 {
            sink.push_byte(lowercase_byte, end);
            position = Position::InWord;
            continue;
        }
        if byte == b' ' {
            end_word(&mut position, offset, sink);
            continue;
        }
        let c = if byte.is_ascii() { char::from(byte) } else { text[offset..].chars().next().unwrap_or_default() };
        end = offset + c.len_utf8();
        // `don't`, `example.com` and `sample_id` are single words.
        let is_inside_word = position == Position::InWord
            && matches!(c, '\'' | '’' | '.' | '_')
            && text[end..].starts_with(is_spaced_letter);
        if is_inside_word || is_spaced_letter(c) {
            for lowercase in if c == '’' { '\'' } else { c }.to_lowercase() {
                for byte in lowercase.encode_utf8(&mut [0; 4]).bytes() {
                    sink.push_byte(byte, end);
                }
            }
            position = Position::InWord;
            continue;
        }
        end_word(&mut position, offset, sink);
        match c {
            ',' | '，' | '、' => sink.push_punctuation(b',', end),
            ':' | '：' => sink.push_punctuation(b':', end),
            '?' | '？' => sink.push_punctuation(b'?', end),
            '¿' | '؟' => sink.push_punctuation(OTHER_QUESTION_MARK, end),
            _ if is_unspaced_letter(c) => {
                for &byte in &text.as_bytes()[offset..end] {
                    sink.push_byte(byte, end);
                }
                sink.push_byte(b' ', end);
                position = Position::AfterWord;
            }
            _ => {}
        }
        if matches!(c, '.' | '!' | '?' | '\n' | '。' | '！' | '？') {
            end_sentence(&mut position, end, sink);
        }
    }
    end_word(&mut position, end, sink);
    end_sentence(&mut position, end, sink);
}

#[inline(always)]
fn end_word(position: &mut Position, offset: usize, sink: &mut impl NormalizedSink) {
    if *position == Position::InWord {
        sink.push_byte(b' ', offset);
        *position = Position::AfterWord;
    }
}

#[inline(always)]
fn end_sentence(position: &mut Position, offset: usize, sink: &mut impl NormalizedSink) {
    if *position == Position::AfterWord {
        sink.push_byte(b'\n', offset);
        sink.push_byte(b' ', offset);
        *position = Position::SentenceStart;
    }
}
