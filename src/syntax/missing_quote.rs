//! Strings whose closing quote is missing or of the wrong kind, and strings with a doubled quote.

use super::following_token::FollowingToken;
use super::key::peek_key;
use super::{Input, Reader};
use crate::byte_search::iter_chars;
use crate::cost::RepairKind;
use crate::lexer::{Bracket, Lexer, Quote, TokenKind};
use crate::span::Span;
use crate::syntax::tape::Sink;

/// Evidence that a quote inside a string opens the next key or element.
#[derive(Clone, Copy, Debug)]
pub(super) struct NextMember {
    /// The name of the key that the quote opens.
    pub(super) key: Option<Span>,
    /// The closing quote of the current string, which is empty if it is missing. `None` if the string cannot end.
    pub(super) closing_quote: Option<Span>,
}

impl Reader {
    /// Returns the evidence that the quote at `offset` opens the next member, if there is any.
    pub(super) fn find_next_member(&self, input: &Input<'_>, lexer: &Lexer<'_>, offset: usize) -> Option<NextMember> {
        let body_offset = self.string.body as usize;
        let body = &lexer.text[body_offset..offset];
        let before_delimiters = body.trim_end_matches(|c: char| c.is_whitespace() || "{[(".contains(c));
        let separator = &body[before_delimiters.len()..];
        let opens_container = !separator.trim_start().is_empty();
        let before_comma = before_delimiters.strip_suffix([',', '，']);
        let is_separated = before_comma.is_some() || separator.contains('\n');
        if !is_separated && !separator.trim_end().ends_with('{') {
            return None;
        }
        let token = lexer.next_token(offset);
        let key = peek_key(lexer, token).get_name();
        let mut content = before_comma.unwrap_or(before_delimiters);
        let mut depth = self.stack.len();
        if self.string.inner_quotes.is_empty() {
            (content, depth) = self.strip_closing_delimiters(content);
        }
        let closing_quote = self.get_mismatched_quote(content, body_offset);
        let is_in_object = depth > 0 && self.stack[depth - 1].is_object;
        let can_end = is_separated
            && depth > 0
            && if is_in_object {
                !opens_container && key.is_some()
            } else {
                // On one line, `["He said, "no"]` is insufficient evidence of two elements.
                let has_boundary_evidence = if opens_container {
                    depth < self.stack.len()
                } else {
                    separator.contains('\n') || !closing_quote.is_empty()
                };
                has_boundary_evidence
                    && self.string.inner_quotes.is_empty()
                    && (key.is_some() || self.is_whole_string(input, lexer, offset))
            };
        (key.is_some() || can_end).then_some(NextMember { key, closing_quote: can_end.then_some(closing_quote) })
    }

    /// Removes from the end of `content` the delimiters that close the open containers and nothing in `content`.
    /// Returns the rest, and the number of containers that are still open.
    fn strip_closing_delimiters<'t>(&self, content: &'t str) -> (&'t str, usize) {
        let (mut unmatched_offset, mut bracket_depth) = (None, 0_usize);
        let run_offset = content.trim_end_matches(|c: char| c.is_whitespace() || "}])".contains(c)).len();
        for (offset, byte) in content.bytes().enumerate() {
            match byte {
                b'{' | b'[' | b'(' => bracket_depth += 1,
                b'}' | b']' | b')' if bracket_depth == 0 && offset >= run_offset => {
                    unmatched_offset = Some(offset);
                    break;
                }
                b'}' | b']' | b')' => bracket_depth = bracket_depth.saturating_sub(1),
                _ => {}
            }
        }
        let stripped_content = unmatched_offset.and_then(|offset| {
            let (depth, length) = self.match_closing_delimiters(&content[offset..]);
            (offset + length == content.trim_end().len()).then(|| (content[..offset].trim_end(), depth))
        });
        stripped_content.unwrap_or((content, self.stack.len()))
    }

    /// Matches the start of `text` against the closing delimiters of the open containers.
    /// Returns the number of containers that are still open, and the length matched.
    fn match_closing_delimiters(&self, text: &str) -> (usize, usize) {
        let (mut depth, mut rest) = (self.stack.len(), text);
        for frame in self.stack.iter().rev() {
            let delimiter = match frame.bracket {
                Bracket::Curly => '}',
                Bracket::Square => ']',
                Bracket::Round => ')',
            };
            let Some(text_after) = rest.trim_start().strip_prefix(delimiter) else { break };
            (depth, rest) = (depth - 1, text_after);
        }
        (depth, text.len() - rest.len())
    }

    /// Returns the span of the unpaired quote of another kind that ends `content`, or else the empty span at its end.
    fn get_mismatched_quote(&self, content: &str, body_offset: usize) -> Span {
        let end = body_offset + content.len();
        let is_unpaired = |family: &&str| {
            let is_apostrophe = |offset: usize, quote: &str| {
                "'’".contains(quote)
                    && content[..offset].ends_with(char::is_alphanumeric)
                    && content[offset + quote.len()..].starts_with(char::is_alphanumeric)
            };
            let quotes = content.match_indices(|c| family.contains(c));
            content.ends_with(|c| family.contains(c) && c != char::from(self.string.quote.to_ascii()))
                && quotes.filter(|&(offset, quote)| !is_apostrophe(offset, quote)).count() % 2 == 1
        };
        let has_quote = ["“”„", "‘’", "'", "\""].iter().any(is_unpaired);
        let quote = content.chars().next_back().filter(|_| has_quote);
        Span::new(end - quote.map_or(0, char::len_utf8), end)
    }

    /// For a string that reaches the end of `text`, returns a quote of another kind after which the value closes.
    pub(super) fn find_final_mismatched_quote(&self, text: &str) -> Option<Span> {
        let body_offset = self.string.body as usize;
        let body = (self.string.inner_quotes.is_empty() && !self.stack.is_empty()).then(|| &text[body_offset..])?;
        let (offset, quote) = iter_chars(body, ['”', '“', '’', '\'', '"']).find(|(offset, quote)| {
            let rest = &body[offset + quote.len_utf8()..];
            let (depth, length) = self.match_closing_delimiters(rest);
            depth == 0 && matches!(rest.as_bytes().get(length), None | Some(b'\n' | b'\r' | b'<' | b'`'))
        })?;
        let content = &body[..offset + quote.len_utf8()];
        let is_balanced = content.matches(['{', '[', '(']).count() == content.matches(['}', ']', ')']).count();
        Some(self.get_mismatched_quote(content, body_offset)).filter(|quote| is_balanced && !quote.is_empty())
    }

    /// Returns whether the quote at `offset` opens a string of one line that is followed by JSON structure.
    pub(super) fn is_whole_string(&self, input: &Input<'_>, lexer: &Lexer<'_>, offset: usize) -> bool {
        let token = lexer.next_token(offset);
        let TokenKind::Quote(quote @ (Quote::Double | Quote::Single)) = token.kind else { return false };
        lexer.find_closing_quote(token.end, quote).is_some_and(|(start, end)| {
            // In `"Dune", a novel` the words after the comma are not an element.
            let precedes_words =
                || lexer.has_prefix(end, ", ") && lexer.peek_char(end + 2).is_some_and(char::is_alphabetic);
            start > token.end
                && !lexer.has_line_break(token.end, start)
                && !lexer.has_prefix(end, ";")
                && match self.classify_following_token(input, lexer, end) {
                    FollowingToken::Structure => !precedes_words(),
                    FollowingToken::Key { name, is_quoted } => {
                        is_quoted || input.schema.is_known_key(name.slice_text(lexer.text))
                    }
                    FollowingToken::Concatenation(..) => false,
                    following_token => following_token.is_structure(),
                }
        })
    }

    /// If the unpaired quote that ends at `offset` is the first of `""` or `","` before JSON structure, returns the
    /// offset after the second.
    pub(super) fn find_repeated_quote(&self, input: &Input<'_>, lexer: &Lexer<'_>, offset: usize) -> Option<usize> {
        let end = offset + ["\"", ",\""].into_iter().find(|repeat| lexer.has_prefix(offset, repeat))?.len();
        let following_token = self.classify_following_token(input, lexer, end);
        (following_token.is_structure() && !matches!(following_token, FollowingToken::Concatenation(..))).then_some(end)
    }

    /// Ends the string at `closing_quote`, which is missing or of the wrong kind.
    pub(super) fn end_string_without_quote<S: Sink>(&mut self, input: &Input<'_>, sink: &mut S, closing_quote: Span) {
        sink.repair_next(RepairKind::MissingQuote, closing_quote);
        let content = &input.lexer.text[self.string.body as usize..closing_quote.start()];
        self.string.has_control &= content.contains(char::is_control);
        self.end_string(input, sink, closing_quote);
    }
}
