//! The unescaped quotes inside one string: their pairing, and the penalty for keeping each one.

use crate::cost::penalty;
use crate::cost::reader_limit::MAX_CURLY_QUOTATION_LENGTH;

/// The first code point of the scripts that do not separate words by spaces.
const FIRST_CJK_CHAR: char = '\u{2e80}';

/// Whether a quotation is open inside the string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Quotation {
    #[default]
    Closed,
    Open,
    /// The quotation was opened on an earlier line or by a [`QuoteRole::MaybeOpening`] quote, so its opening quote may
    /// be unpaired.
    MaybeOpen,
}

/// The function of a quote that is string content, judged by the characters next to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum QuoteRole {
    Opening,
    Closing,
    /// The quote is located between two spaces, or between two letters of a script that separates words by spaces.
    MaybeOpening,
    /// An apostrophe, an inch mark or a character literal, which is not part of a pair.
    Neutral,
    /// The quote is positioned like a closing quote, but no quotation is open.
    Unpaired,
}

/// The strongest evidence that a quote which was kept as content is the end of the string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SkippedEnd {
    #[default]
    None,
    /// All quotes before it are paired and JSON structure follows it, but it is positioned like an opening quote.
    Possible,
    /// The quote is also positioned like a closing quote, or another member follows it.
    Likely,
}

/// The state of a string's body up to `scanned_offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about the body")]
pub(super) struct InnerQuotes {
    /// The number of quotes kept as content. It saturates.
    pub(super) count: u8,
    pub(super) quotation: Quotation,
    pub(super) is_multiline: bool,
    /// The body contains what looks like another key or element, or an unpaired quote.
    pub(super) has_member: bool,
    pub(super) skipped_end: SkippedEnd,
    /// After `skipped_end`, the body contains a key that supports it.
    pub(super) has_key_past_end: bool,
    /// The string was continued past other members, so at the end of the input it is malformed, not truncated.
    pub(super) has_consumed_members: bool,
    /// A quote was kept that another hypothesis parses as the closing quote.
    pub(super) may_have_ended: bool,
    /// The first quote is unpaired and followed by a space.
    pub(super) has_separator: bool,
    pub(super) bracket_depth: u32,
    scanned_offset: u32,
}

impl InnerQuotes {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn is_quoting(&self) -> bool {
        self.quotation != Quotation::Closed
    }

    /// Returns whether the string can end here with every quote and bracket paired.
    pub(super) fn is_balanced(&self) -> bool {
        !self.is_quoting() && (self.bracket_depth == 0 || self.is_empty())
    }

    /// Counts the brackets and line breaks up to `end_offset` in the body that begins at `body_offset`.
    pub(super) fn scan_body(&mut self, text: &str, body_offset: u32, end_offset: usize) {
        let mut bytes = text.as_bytes()[self.scanned_offset.max(body_offset) as usize..end_offset].iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'{' | b'[' => self.bracket_depth += 1,
                b'}' | b']' => self.bracket_depth = self.bracket_depth.saturating_sub(1),
                b'\\' if !matches!(bytes.next(), Some(b'n' | b'\n')) => {}
                b'\\' | b'\n' => {
                    self.is_multiline = true;
                    if self.is_quoting() {
                        self.quotation = Quotation::MaybeOpen;
                    }
                }
                _ => {}
            }
        }
        self.scanned_offset = end_offset as u32;
    }

    /// Returns the role of `quote`, which is located between `body` and `rest`.
    pub(super) fn classify_quote(&self, body: &str, quote: &str, rest: &str) -> QuoteRole {
        let (previous_char, next) = (get_last_char(body), rest.chars().next());
        let follows_word = previous_char.is_some_and(char::is_alphanumeric);
        let precedes_word = next.is_some_and(char::is_alphanumeric);
        // A backtick that follows a word closes a code span.
        let before_backtick = body.strip_suffix('`').map_or(previous_char, get_last_char);
        let follows_separator = before_backtick.is_none_or(|c| c.is_whitespace() || "([{=:,>+：，".contains(c));
        let is_apostrophe = matches!(quote, "'" | "’")
            && (follows_word && precedes_word || !self.is_quoting() && is_abbreviated_year(rest));
        let is_character_literal = quote == "\"" && previous_char == Some('\'') && next == Some('\'');
        let is_escaped_in_content = count_trailing_backslashes(body) % 4 == 2;
        let is_triple = body.strip_suffix(quote).is_some_and(|body| body.ends_with(quote));
        let is_inch_mark = previous_char.is_some_and(|c| c.is_ascii_digit()) && !precedes_word;
        let closes_curly_quote = || {
            body.chars()
                .rev()
                .take(MAX_CURLY_QUOTATION_LENGTH)
                .find(|c| "„“”\"".contains(*c))
                .is_some_and(|c| "„“".contains(c))
        };
        match self.quotation {
            _ if is_apostrophe || is_character_literal || is_escaped_in_content => QuoteRole::Neutral,
            // The opening and closing quotes of a docstring are identical, so neither opens a quotation.
            _ if is_triple => QuoteRole::Closing,
            Quotation::MaybeOpen if follows_separator && precedes_word => QuoteRole::Opening,
            Quotation::Open | Quotation::MaybeOpen => QuoteRole::Closing,
            Quotation::Closed if is_inch_mark || closes_curly_quote() => QuoteRole::Neutral,
            // After a tag, a quote opens the tag's text only if that follows on the same line.
            Quotation::Closed if previous_char == Some('>') && matches!(next, Some('\n' | '\r')) => QuoteRole::Unpaired,
            Quotation::Closed if (previous_char, next) == (Some(' '), Some(' ')) => QuoteRole::MaybeOpening,
            Quotation::Closed if follows_separator || ends_with_string_prefix(body) => QuoteRole::Opening,
            Quotation::Closed if follows_word && precedes_word && next < Some(FIRST_CJK_CHAR) => {
                QuoteRole::MaybeOpening
            }
            Quotation::Closed if precedes_word => QuoteRole::Opening,
            Quotation::Closed if quote.len() > 1 && !(follows_word && "“”＂".contains(quote)) => {
                QuoteRole::Opening
            }
            Quotation::Closed => QuoteRole::Unpaired,
        }
    }

    /// Records a quote that is kept as content, and returns its search penalty.
    ///
    /// A model that does not escape one quote escapes none, so only the first few quotes are penalized, unless the
    /// string has already skipped a plausible end.
    pub(super) fn add_quote(&mut self, role: QuoteRole) -> u32 {
        let is_penalized = self.count < penalty::PENALIZED_QUOTE_COUNT
            || self.skipped_end == SkippedEnd::Likely
            || self.has_key_past_end;
        self.count = self.count.saturating_add(1);
        match role {
            QuoteRole::Opening => self.quotation = Quotation::Open,
            QuoteRole::MaybeOpening => self.quotation = Quotation::MaybeOpen,
            QuoteRole::Closing => self.quotation = Quotation::Closed,
            QuoteRole::Unpaired => self.has_member = true,
            QuoteRole::Neutral => {}
        }
        match role {
            _ if !is_penalized => 0,
            QuoteRole::Unpaired => penalty::UNPAIRED_QUOTE,
            _ => penalty::INNER_QUOTE,
        }
    }

    /// Returns whether the string has unescaped quotes, and no other evidence against ending at the current offset.
    pub(super) fn is_paired(&self) -> bool {
        !self.is_empty() && !self.is_quoting() && self.skipped_end != SkippedEnd::Likely && !self.has_key_past_end
    }

    /// Returns whether another end is equally plausible if the string ends at the current offset.
    ///
    /// In `"say "hi"` the last quote may close the quotation. A string that skipped a plausible end is ambiguous if
    /// there is any further evidence against it.
    pub(super) fn is_end_ambiguous(&self) -> bool {
        self.quotation == Quotation::Open
            || self.skipped_end != SkippedEnd::None && self.is_quoting()
            || self.has_key_past_end
    }

    /// Returns the search penalty for ending the string here.
    pub(super) fn get_end_penalty(&self) -> u32 {
        match self.quotation {
            _ if self.is_end_ambiguous() => penalty::OPEN_QUOTATION,
            Quotation::Closed if self.is_balanced() => 0,
            // An excerpt of source code often leaves a block open.
            Quotation::Closed if self.is_multiline => penalty::INNER_QUOTE,
            _ => penalty::UNPAIRED_QUOTE,
        }
    }
}

fn count_trailing_backslashes(body: &str) -> usize {
    body.bytes().rev().take_while(|&byte| byte == b'\\').count()
}

/// Returns the last character of `body`, with a space for an escaped line break or tab.
pub(super) fn get_last_char(body: &str) -> Option<char> {
    match body.strip_suffix(['n', 'r', 't']) {
        Some(text_before) if count_trailing_backslashes(text_before) % 2 == 1 => Some(' '),
        _ => body.chars().next_back(),
    }
}

/// Returns whether `body` ends with the prefix of a string literal, as in `f"…"` or `r#"…"#`.
fn ends_with_string_prefix(body: &str) -> bool {
    ["r", "f", "b", "u", "L", "rb", "br", "r#"].iter().any(|prefix| {
        body.strip_suffix(prefix)
            .is_some_and(|text_before| get_last_char(text_before).is_some_and(|c| " ([{=,".contains(c)))
    })
}

/// Returns whether `rest`, the text after an apostrophe, continues like `'90s`.
fn is_abbreviated_year(rest: &str) -> bool {
    matches!(rest.as_bytes(), [b'0'..=b'9', b'0', b's', ..])
}
