//! Numbers and constants.

use super::Lexer;
use crate::span::get_block;

/// A JSON number or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Null,
    True,
    False,
    Int,
    Float,
}

impl Literal {
    /// Returns the JSON literal that matches all of `text`.
    #[inline]
    pub(crate) fn from_text(text: &str) -> Option<Self> {
        Lexer::new(text).match_literal(0).filter(|&(_, end)| end == text.len()).map(|(literal, _)| literal)
    }

    /// Parses `word` as a JSON, Python, JavaScript or Ruby constant.
    #[inline]
    pub(crate) fn from_constant(word: &str) -> Option<Self> {
        match word {
            "true" | "True" | "TRUE" => Some(Self::True),
            "false" | "False" | "FALSE" => Some(Self::False),
            "null" | "Null" | "NULL" | "None" | "undefined" | "nil" => Some(Self::Null),
            _ => None,
        }
    }
}

impl Lexer<'_> {
    /// Returns the end of the digits from `start`, or `None` if there is none.
    #[inline(always)]
    fn find_digits_end(&self, start: usize) -> Option<usize> {
        let non_digit_mask = get_block(self.text.as_bytes(), start).map_or(0, |window| {
            // Each digit becomes its value, and the sum sets the high bit of each value above 9.
            let values = u64::from_le_bytes(*window) ^ u64::from_le_bytes([b'0'; 8]);
            (values.wrapping_add(u64::from_le_bytes([0x80 - 10; 8])) | values) & u64::from_le_bytes([0x80; 8])
        });
        let end = if non_digit_mask == 0 {
            self.skip_while(start, |byte| byte.is_ascii_digit())
        } else {
            start + non_digit_mask.trailing_zeros() as usize / 8
        };
        (end > start).then_some(end)
    }

    /// Returns the longest JSON literal at `offset`, and its end offset.
    #[inline(always)]
    pub(crate) fn match_literal(&self, offset: usize) -> Option<(Literal, usize)> {
        let first_byte = self.peek_byte(offset)?;
        if first_byte > b'9' {
            return match first_byte {
                b'n' => self.has_prefix(offset, "null").then_some((Literal::Null, offset + 4)),
                b't' => self.has_prefix(offset, "true").then_some((Literal::True, offset + 4)),
                b'f' => self.has_prefix(offset, "false").then_some((Literal::False, offset + 5)),
                _ => None,
            };
        }
        let digits_start = offset + usize::from(first_byte == b'-');
        let integer_end =
            if self.peek_byte(digits_start)? == b'0' { digits_start + 1 } else { self.find_digits_end(digits_start)? };
        let mut end = integer_end;
        if self.peek_byte(end) == Some(b'.') {
            end = self.find_digits_end(end + 1)?;
        }
        if matches!(self.peek_byte(end), Some(b'e' | b'E')) {
            end = self.find_digits_end(end + 1 + usize::from(matches!(self.peek_byte(end + 1), Some(b'+' | b'-'))))?;
        }
        Some((if end == integer_end { Literal::Int } else { Literal::Float }, end))
    }
}

/// Converts a JSON5 or Python number to JSON syntax: `+1`, `.5`, `5.`, `1_000`, `0xFF`. A leading zero is rejected,
/// since `007` is as likely to be text.
pub(crate) fn normalize_loose_number(text: &str) -> Option<String> {
    let unsigned_text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { "-" } else { "" };
    let radix = match unsigned_text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o', ..] => 8,
        [b'0', b'b', ..] => 2,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => 10,
        _ => return None,
    };
    if radix != 10 {
        let digits = Some(unsigned_text[2..].replace('_', "")).filter(|digits| !digits.starts_with('+'))?;
        return Some(format!("{sign}{}", u128::from_str_radix(&digits, radix).ok()?));
    }
    let (mantissa, exponent) = unsigned_text.split_at(unsigned_text.find(['e', 'E']).unwrap_or(unsigned_text.len()));
    let (integer_part, fraction) =
        mantissa.split_once('.').map_or((mantissa, None), |(integer_part, fraction)| (integer_part, Some(fraction)));
    // `2024_01_15` is a name, not a number.
    if integer_part.split('_').skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let normalize_digits = |digits: &str| if digits.is_empty() { "0".to_owned() } else { digits.replace('_', "") };
    let fraction = fraction.map_or_default(|fraction| format!(".{}", normalize_digits(fraction)));
    let number = format!("{sign}{}{fraction}{exponent}", normalize_digits(integer_part));
    Literal::from_text(&number).map(|_| number)
}
