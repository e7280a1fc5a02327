//! String values: a resumable scan of the body.

use super::inner_quotes::InnerQuotes;
use super::{Input, Mode, Reader, RecoveryAction, State, Step, Stop, Termination, regular};
use crate::cost::RepairKind;
use crate::cost::reader_limit::{CLOSING_QUOTE_WINDOW_BYTES, MAX_FENCE_PADDING_BYTES, MAX_INFO_STRING_BYTES};
use crate::lexer::blocks::skip_common_escapes;
use crate::lexer::decode::{is_escape, starts_with_drive};
use crate::lexer::{Lexer, Quote, Token, TokenKind};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};

/// The state of the current string or, outside a string, of the previous one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about the body so far")]
pub(super) struct OpenString {
    pub(super) quote: Quote,
    /// The offsets of the opening quote and of the body.
    pub(super) opening_offset: u32,
    pub(super) body: u32,
    pub(super) flags: u8,
    /// The string continues a concatenation.
    pub(super) is_fragment: bool,
    /// Backslashes are content.
    pub(super) is_raw: bool,
    pub(super) has_control: bool,
    pub(super) has_invalid_escape: bool,
    pub(super) inner_quotes: InnerQuotes,
}

impl Default for OpenString {
    fn default() -> Self {
        Self {
            quote: Quote::Double,
            opening_offset: 0,
            body: 0,
            flags: 0,
            is_fragment: false,
            is_raw: false,
            has_control: false,
            has_invalid_escape: false,
            inner_quotes: InnerQuotes::default(),
        }
    }
}

impl OpenString {
    #[inline(always)]
    pub(super) fn new(quote: Quote, opening_quote: Span) -> Self {
        Self { quote, opening_offset: opening_quote.start, body: opening_quote.end, ..Self::default() }
    }

    /// Returns the offset of the first unescaped `quote` from `offset`, in the string that opens at `start`. Returns
    /// `None` if a control character or an invalid escape precedes it.
    #[inline(never)]
    pub(super) fn find_regular_end(text: &str, start: usize, offset: usize, quote: Quote) -> Option<usize> {
        let mut string = Self::new(quote, Span::new(start, start + 1));
        let end = string.scan_body(&Lexer::new(text), offset, Mode::First);
        let is_regular = !string.has_control && !string.has_invalid_escape;
        (is_regular && text.as_bytes().get(end) == Some(&quote.to_ascii())).then_some(end)
    }

    /// Scans from `offset` to the next quote or backslash that may end the string, or to the end of the input.
    #[inline(always)]
    fn scan_body(&mut self, lexer: &Lexer<'_>, mut offset: usize, mode: Mode) -> usize {
        let (bytes, quote) = (lexer.text.as_bytes(), self.quote);
        loop {
            offset = lexer.find_string_stop(offset, quote);
            match bytes.get(offset) {
                Some(b'\\') => match bytes.get(offset + 1) {
                    Some(&next) if next == quote.to_ascii() && self.may_end_at_backslash(bytes, mode) => return offset,
                    Some(next) => {
                        self.flags = flag::ESCAPES;
                        self.has_invalid_escape |= next.is_ascii_alphabetic() && *next != b'u' && !is_escape(&[*next]);
                        offset += 1 + usize::from(next.is_ascii());
                        if matches!(quote, Quote::Double | Quote::Single) && !self.may_end_at_backslash(bytes, mode) {
                            offset = skip_common_escapes(bytes, offset, quote.to_ascii());
                        }
                    }
                    None => return offset,
                },
                Some(..b' ') => (self.has_control, offset) = (true, offset + 1),
                _ => return offset,
            }
        }
    }

    /// Returns whether `\"` could be a path's last backslash and the closing quote.
    #[inline]
    fn may_end_at_backslash(&self, bytes: &[u8], mode: Mode) -> bool {
        self.has_invalid_escape || (mode != Mode::First && starts_with_drive(&bytes[self.body as usize..]))
    }
}

/// A string whose end has not been read.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about the string")]
pub(crate) struct PartialString {
    /// The part of its body that has been read.
    pub(crate) body: Span,
    pub(crate) quote: u8,
    /// Backslashes are content.
    pub(crate) is_raw: bool,
    /// The string continues a concatenation.
    pub(crate) is_fragment: bool,
    /// The final content begins with `body` decoded once, so it can be emitted incrementally.
    pub(crate) can_grow: bool,
    /// The string is in ASCII double or single quotes.
    pub(crate) has_ascii_quote: bool,
}

impl Reader {
    #[inline]
    pub(crate) fn get_partial_string(&self) -> Option<PartialString> {
        let OpenString { quote, body, is_raw, is_fragment, .. } = self.string;
        self.is_in_string().then(|| PartialString {
            // After a plausible closing quote was skipped, the following text may not be content.
            body: Span::new(
                body as usize,
                if self.string.inner_quotes.may_have_ended { body as usize } else { self.offset },
            ),
            quote: quote.to_ascii(),
            is_raw: is_raw || quote.is_raw(),
            is_fragment,
            has_ascii_quote: matches!(quote, Quote::Double | Quote::Single),
            can_grow: !matches!(quote, Quote::Fence | Quote::EscapedTriple)
                && quote.count_backslashes() == 0
                && self.is_escaped != Some(true),
        })
    }

    /// Reads the string whose ASCII `quote` is at `start`, if it has no escapes and is followed as in valid JSON.
    /// Returns whether it did.
    #[inline(always)]
    pub(super) fn try_read_string<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        start: usize,
        quote: Quote,
    ) -> bool {
        self.string = OpenString::new(quote, Span::new(start, start + 1));
        self.try_end_string_fast(input, sink, input.lexer.find_string_stop(start + 1, quote), quote)
    }

    #[inline(always)]
    pub(super) fn begin_string<S: Sink>(
        &mut self,
        input: &Input<'_>,
        sink: &mut S,
        opening_quote: Token,
        quote: Quote,
    ) -> Step {
        self.string = OpenString::new(quote, opening_quote.span());
        if matches!(quote, Quote::Double | Quote::Single) {
            return self.scan_string(input, sink, opening_quote.end);
        }
        // `""""Doc.""" …"` is a double-quoted string that begins with a docstring, or triple quotes around a quotation.
        if quote == Quote::TripleDouble
            && input.lexer.has_prefix(opening_quote.end, "\"")
            && !input.lexer.has_prefix(opening_quote.end, "\"\"\"")
        {
            input.ensure_input_complete()?;
            if self.choose_action(&[RecoveryAction::KeepQuote, RecoveryAction::Accept], Span::default())?
                == RecoveryAction::KeepQuote
            {
                self.string.quote = Quote::Double;
                self.string.body = opening_quote.start as u32 + 1;
                self.enter_state(State::InString, opening_quote.start + 1);
                return Ok(());
            }
        }
        input.ensure_input_complete()?;
        self.detect_escaped_input(input.lexer.text, opening_quote, quote);
        self.enter_state(State::InString, opening_quote.end);
        Ok(())
    }

    /// Sets `is_escaped`: the entire input is escaped if its first double quote is.
    pub(super) fn detect_escaped_input(&mut self, text: &str, opening_quote: Token, quote: Quote) {
        if matches!(quote, Quote::EscapedDouble(1) | Quote::EscapedTriple) && self.is_escaped.is_none() {
            let text_before = &text[self.start..opening_quote.start];
            self.is_escaped = Some(text_before.matches('"').count() == text_before.matches("\\\"").count());
        }
    }

    #[inline(never)]
    pub(super) fn resume_string<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S) -> Step {
        match self.string.quote {
            quote if quote.get_fixed_closing_quote().is_some() || quote.count_backslashes() > 0 => {
                self.scan_to_closing_quote(input, sink, quote)
            }
            _ => self.scan_string(input, sink, self.offset),
        }
    }

    #[inline(never)]
    fn scan_string<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, offset: usize) -> Step {
        let bytes = input.lexer.text.as_bytes();
        let offset = self.string.scan_body(&input.lexer, offset, self.mode);
        if self.try_end_string_fast(input, sink, offset, self.string.quote) {
            return Ok(());
        }
        self.enter_state(State::InString, offset);
        if offset + usize::from(bytes.get(offset) == Some(&b'\\')) < bytes.len() {
            input.ensure_input_complete()?;
            self.resolve_quote(input, sink)
        } else if input.may_grow {
            Err(Stop::NeedMore)
        } else {
            self.end_truncated_string(input, sink)
        }
    }

    /// Ends the string and returns `true` if the fast path accepts the byte at `offset` as its closing quote.
    #[inline(always)]
    fn try_end_string_fast<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, offset: usize, quote: Quote) -> bool {
        if input.lexer.text.as_bytes().get(offset) == Some(&quote.to_ascii())
            && let Some(next_offset) = self.find_next_token_fast(input, offset + 1)
        {
            self.end_string(input, sink, Span::new(offset, offset + 1));
            // The whitespace has already been scanned.
            self.offset = next_offset;
            return true;
        }
        false
    }

    /// Returns the offset of the next token if it shows that the string's first quote, which ends at `offset`, closes it.
    #[inline(always)]
    fn find_next_token_fast(&self, input: &Input<'_>, offset: usize) -> Option<usize> {
        let frame = self.get_top_frame().filter(|_| self.mode == Mode::First && self.string.inner_quotes.is_empty())?;
        let lexer = &input.lexer;
        if let Some(separator) = regular::find_token_after_string(lexer, offset, frame.bracket) {
            return Some(separator.next_offset);
        }
        let regular::Separator { has_comma, next_offset, .. } =
            self.is_in_arguments().then(|| regular::skip_separator(lexer, offset))?;
        let is_expected_token = match lexer.text.as_bytes().get(next_offset)? {
            b')' => !has_comma,
            _ => self.has_constructor && has_comma && self.find_keyword_end(lexer, next_offset).is_some(),
        };
        is_expected_token.then_some(next_offset)
    }

    #[cold]
    fn scan_to_closing_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, quote: Quote) -> Step {
        let lexer = &input.lexer;
        self.string.flags = if quote.is_raw() { 0 } else { flag::ESCAPES };
        let Some((mut start, end)) = lexer.find_closing_quote(self.offset, quote) else {
            if quote.get_fixed_closing_quote().is_some() {
                self.offset = self
                    .offset
                    .max(lexer.text.floor_char_boundary(lexer.text.len().saturating_sub(CLOSING_QUOTE_WINDOW_BYTES)));
            }
            return self.end_truncated_string(input, sink);
        };
        let is_key =
            quote.count_backslashes() > 0 && !self.is_in_object() && lexer.next_token(end).kind == TokenKind::Colon;
        let plus_offset = lexer.skip_space(end);
        let next_fragment = lexer.has_prefix(plus_offset, "+").then(|| lexer.next_token(plus_offset + 1));
        input.ensure_input_complete()?;
        if is_key {
            return self.fail_with_syntax_error(Span::new(self.string.opening_offset as usize, end), "a value");
        }
        if quote == Quote::Fence {
            // The label and the line breaks adjacent to the fences are not part of the code.
            let body = &lexer.text[self.string.body as usize..start];
            let label = body.split_once('\n').filter(|(first_line, _)| {
                is_info_string(first_line).unwrap_or_else(|| {
                    self.mark_ambiguous(self.string.body as usize);
                    false
                })
            });
            if let Some((label, code)) = label {
                self.string.body += label.len() as u32 + 1;
                let trimmed_code = code
                    .trim_end_matches([' ', '\t'])
                    .strip_suffix('\n')
                    .map_or(code, |code| code.trim_end_matches('\r'));
                start -= (code.len() - trimmed_code.len()).min(MAX_FENCE_PADDING_BYTES);
            }
        }
        self.end_string(input, sink, Span::new(start, end));
        if let Some(opening_quote @ Token { kind: TokenKind::Quote(next_quote), .. }) = next_fragment {
            self.begin_fragment(sink, end, next_quote, opening_quote.span());
        }
        Ok(())
    }

    #[cold]
    fn end_truncated_string<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S) -> Step {
        if input.may_grow {
            return Err(Stop::NeedMore);
        }
        let end = input.lexer.text.len();
        if self.string.inner_quotes.has_consumed_members {
            self.ambiguity.has_choice_point = true;
            return self.fail_with_syntax_error(
                Span::new(self.string.opening_offset as usize, end),
                "a string with paired quotes",
            );
        }
        if let Some(closing_quote) = self.find_final_mismatched_quote(input.lexer.text) {
            self.ambiguity.has_choice_point = true;
            self.end_string_without_quote(input, sink, closing_quote);
            return Ok(());
        }
        self.string.flags |= flag::AT_END
            | if input.lexer.text.ends_with('\\') && !self.string.quote.is_raw() { flag::ESCAPES } else { 0 };
        self.ambiguity.has_choice_point |= !self.string.inner_quotes.is_empty()
            || starts_with_drive(&input.lexer.text.as_bytes()[self.string.body as usize..]);
        self.end_string(input, sink, Span::empty_at(end));
        self.close_all(sink, end, Termination::Truncated)
    }

    #[inline(always)]
    pub(super) fn end_string<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, closing_quote: Span) {
        let string = &mut self.string;
        if string.flags & flag::ESCAPES != 0 {
            let is_escaped_twice = self.is_escaped == Some(true) && string.quote != Quote::Double;
            string.flags |= if input.is_python_call || self.has_constructor { flag::PYTHON_CALL } else { 0 };
            string.flags |=
                if is_escaped_twice && string.quote.count_backslashes() == 0 { flag::ESCAPED_TWICE } else { 0 };
        }
        let node = Node {
            kind: NodeKind::Str,
            flags: if string.is_raw { string.flags & !flag::ESCAPES } else { string.flags },
            quotes: ((string.body - string.opening_offset) as u8, (closing_quote.end - closing_quote.start) as u8),
            body: Span { start: string.body, end: closing_quote.start },
            size: 0,
        };
        // A prefix such as `f` is part of the opening quote.
        if string.quote != Quote::Double || node.quotes.0 != 1 {
            sink.repair_next(RepairKind::Quotes, node.span());
        }
        if string.has_control {
            sink.repair_next(RepairKind::RawControl, node.span());
        }
        if std::mem::take(&mut string.is_fragment) {
            sink.append_fragment(node);
        } else {
            sink.scalar(node);
        }
        self.end_value_and_comma(input, closing_quote.end());
    }
}

/// Returns whether `line`, the rest of the line after a fence, is a label such as `js title="a.js"` rather than code.
/// `None` if it can be either, as `python tool.py` can.
fn is_info_string(line: &str) -> Option<bool> {
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+#./:".contains(c));
    let is_attribute = |word: &str| word.split_once("=\"").is_some_and(|(name, _)| !name.is_empty() && is_name(name));
    let mut words = line.split_whitespace();
    let has_language = line.len() <= MAX_INFO_STRING_BYTES && words.next().is_none_or(is_name);
    match words.next() {
        None => Some(has_language),
        Some(word) if has_language && is_name(word) && word.contains('.') && words.next().is_none() => None,
        Some(word) => Some(has_language && is_attribute(word)),
    }
}
