//! Quotes, and the scan through a string's body to the next byte that needs a decision.

use wide::u8x16;

use super::Lexer;
use super::blocks::{match_byte, match_control};
use crate::cost::lexer_limit::QUOTE_ESCAPE_WINDOW_BYTES;
use crate::span::get_block;
use crate::steps::count_steps;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quote {
    Double,
    Single,
    Back,
    /// `“` or `”`, closed by either or by `"`.
    CurlyDouble,
    /// `‘` or `’`, closed by either or by `'`.
    CurlySingle,
    TripleDouble,
    TripleSingle,
    /// A code fence where a value should be.
    Fence,
    /// `\"` or `\'`, in input with extra levels of escaping. The field is the number of backslashes.
    EscapedDouble(u8),
    EscapedSingle(u8),
    /// `\"\"\"`
    EscapedTriple,
    /// Gemma's `<escape>` and `<|"|>`.
    EscapeTag,
    Token,
    /// `&quot;`
    Entity,
    /// `""`, in JSON that was quoted as a CSV cell.
    Doubled,
}

impl Quote {
    /// Returns the closing quote if the string ends at its first occurrence, regardless of what follows.
    pub(crate) fn get_fixed_closing_quote(self) -> Option<&'static str> {
        match self {
            Self::TripleDouble => Some("\"\"\""),
            Self::TripleSingle => Some("'''"),
            Self::Fence => Some("```"),
            Self::EscapedTriple => Some(r#"\"\"\""#),
            Self::EscapeTag => Some("<escape>"),
            Self::Token => Some("<|\"|>"),
            Self::Doubled => Some("\"\""),
            Self::Entity => Some("&quot;"),
            _ => None,
        }
    }

    /// Returns whether backslashes in the string are content.
    pub(crate) fn is_raw(self) -> bool {
        matches!(self, Self::Fence | Self::EscapeTag | Self::Token)
    }

    /// Returns the number of backslashes before the quote.
    pub(crate) fn count_backslashes(self) -> usize {
        if let Self::EscapedDouble(count) | Self::EscapedSingle(count) = self { count.into() } else { 0 }
    }

    /// Returns the ASCII character that may close the string.
    #[inline]
    pub(crate) fn to_ascii(self) -> u8 {
        match self {
            Self::Single | Self::CurlySingle | Self::TripleSingle | Self::EscapedSingle(_) => b'\'',
            Self::Back | Self::Fence => b'`',
            _ => b'"',
        }
    }
}

impl Lexer<'_> {
    /// Returns the opening quote that begins with `first_char` at `offset`, and its end offset.
    pub(super) fn match_opening_quote(&self, offset: usize, first_char: char) -> Option<(Quote, usize)> {
        Some(match first_char {
            '"' if self.has_prefix(offset, "\"\"\"") => (Quote::TripleDouble, offset + 3),
            '\'' if self.has_prefix(offset, "'''") => (Quote::TripleSingle, offset + 3),
            '`' if self.has_prefix(offset, "```") => return None,
            '"' => (Quote::Double, offset + 1),
            '\'' => (Quote::Single, offset + 1),
            '`' => (Quote::Back, offset + 1),
            '“' | '”' | '„' | '＂' => (Quote::CurlyDouble, offset + 3),
            '‘' | '’' => (Quote::CurlySingle, offset + 3),
            '&' if self.has_prefix(offset, "&quot;") => (Quote::Entity, offset + 6),
            '<' if self.has_prefix(offset, "<escape>") => (Quote::EscapeTag, offset + 8),
            '<' if self.has_prefix(offset, "<|\"|>") => (Quote::Token, offset + 5),
            '\\' if self.has_prefix(offset, r#"\"\"\""#) => (Quote::EscapedTriple, offset + 6),
            '\\' => {
                let end =
                    (offset..offset + QUOTE_ESCAPE_WINDOW_BYTES).find(|&end| self.peek_byte(end) != Some(b'\\'))?;
                let count = Some((end - offset) as u8).filter(|count| matches!(count, 1 | 3 | 7))?;
                match self.peek_byte(end)? {
                    b'"' => (Quote::EscapedDouble(count), end + 1),
                    b'\'' => (Quote::EscapedSingle(count), end + 1),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// Returns the end offset of the quote at `offset`, if it can close a string opened by `quote`.
    #[inline]
    pub(crate) fn match_closing_quote(&self, offset: usize, quote: Quote) -> Option<usize> {
        if self.peek_byte(offset)? == quote.to_ascii() {
            return Some(offset + 1);
        }
        let is_curly_quote = match quote {
            Quote::CurlyDouble => matches!(self.peek_char(offset)?, '“' | '”' | '＂'),
            Quote::CurlySingle => matches!(self.peek_char(offset)?, '‘' | '’'),
            _ => false,
        };
        is_curly_quote.then_some(offset + 3)
    }

    /// Returns the offset of the next possible closing quote, backslash or control character from `offset`, or the
    /// input length.
    #[inline(always)]
    pub(crate) fn find_string_stop(&self, mut offset: usize, quote: Quote) -> usize {
        if matches!(quote, Quote::CurlyDouble | Quote::CurlySingle) {
            return self.find_curly_string_stop(offset, quote);
        }
        let bytes = self.text.as_bytes();
        let closing_quote = quote.to_ascii();
        while let Some(block) = get_block(bytes, offset) {
            count_steps(block.len());
            let lane = u8x16::from_array(*block);
            let stop_mask =
                (match_control(lane) | match_byte(lane, closing_quote) | match_byte(lane, b'\\')).to_bitmask();
            if stop_mask != 0 {
                return offset + stop_mask.trailing_zeros() as usize;
            }
            offset += block.len();
        }
        self.skip_while(offset, |byte| byte >= b' ' && byte != closing_quote && byte != b'\\')
    }

    #[cold]
    fn find_curly_string_stop(&self, offset: usize, quote: Quote) -> usize {
        let is_stop = |&(distance, c): &(usize, char)| {
            c < ' ' || c == '\\' || self.match_closing_quote(offset + distance, quote).is_some()
        };
        self.text[offset..].char_indices().find(is_stop).map_or(self.text.len(), |(distance, _)| offset + distance)
    }

    /// Returns the span of the first closing quote from `offset`, for a string whose end is not a choice point.
    pub(crate) fn find_closing_quote(&self, mut offset: usize, quote: Quote) -> Option<(usize, usize)> {
        if let Some(closing_quote) = quote.get_fixed_closing_quote() {
            let start = self.find(offset, closing_quote)?;
            // In `"""a "b""""`, the last three quotes close the string.
            let quote_unit = &closing_quote[..closing_quote.len() / 3];
            let mut end = start + closing_quote.len();
            while !quote_unit.is_empty() && closing_quote.ends_with(quote_unit) && self.has_prefix(end, quote_unit) {
                end += quote_unit.len();
            }
            return Some((end - closing_quote.len(), end));
        }
        let backslash_count = quote.count_backslashes();
        loop {
            offset = self.find_string_stop(offset, quote);
            let run_end = self.skip_while(offset, |byte| byte == b'\\');
            match self.match_closing_quote(run_end, quote) {
                // Each backslash of the content is encoded as two backslashes at the quote's escaping level.
                Some(end) if (run_end - offset) % (2 * backslash_count + 2) == backslash_count => {
                    return Some((run_end - backslash_count, end));
                }
                Some(end) => offset = end,
                None => offset = run_end + self.peek_char(run_end)?.len_utf8(),
            }
        }
    }
}
