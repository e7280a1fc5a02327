//! Matches the markup at an offset: a tag, a chat-template token, a label, a fence or a reasoning marker.

use std::ops::Deref;

use super::call_header::scan_name;
use super::markers::{MarkerSyntax, MarkerTable, Role};
use super::tag::{Marker, TagStyle, extend_to_compound_tag, is_truncated_compound_tag, parse_tag};
use super::tag_name::starts_with_call_word;
use crate::byte_search::find_byte;
use crate::cost::scan_limit::{MAX_MARKER_NAME_BYTES, MAX_TAG_BYTES};
use crate::lexer::Lexer;
use crate::schema::Schema;
use crate::span::Span;
use crate::steps::count_steps;

pub(super) const RECIPIENT_PREFIX: &str = "to=";

/// Markup that delimits values, blocks or reasoning, whether or not there are tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delimiter {
    /// `{` or `[`.
    Bracket,
    /// A code fence, including its label.
    Fence { is_labelled: bool },
    /// An XML-like tag or a chat-template token.
    Tag,
    /// The opening marker of the reasoning pair at this index.
    ReasoningStart(usize),
    /// The end of a reasoning block that began before the input.
    ReasoningEnd,
}

/// A lexer that also matches the markers of a table.
pub(crate) struct MarkupLexer<'t> {
    lexer: Lexer<'t>,
    pub(crate) table: &'t MarkerTable,
    /// More input may follow the text.
    pub(super) may_grow: bool,
    /// An element that is named for one of its fields is not reasoning.
    pub(super) schema: Option<&'t Schema>,
}

impl<'t> Deref for MarkupLexer<'t> {
    type Target = Lexer<'t>;

    #[inline(always)]
    fn deref(&self) -> &Lexer<'t> {
        &self.lexer
    }
}

impl<'t> MarkupLexer<'t> {
    #[inline]
    pub(crate) fn new(text: &'t str, table: &'t MarkerTable) -> Self {
        Self { lexer: Lexer::new(text), table, may_grow: false, schema: None }
    }

    #[inline]
    pub(crate) fn with_schema(self, schema: &'t Schema) -> Self {
        Self { schema: Some(schema), ..self }
    }

    #[inline]
    pub(crate) fn for_growing_input(text: &'t str, table: &'t MarkerTable) -> Self {
        Self { may_grow: true, ..Self::new(text, table) }
    }

    /// Like [`Lexer::with_lookahead`], for a `callback` that matches markers.
    pub(super) fn with_marker_lookahead<R>(&self, offset: usize, callback: impl FnOnce(&MarkupLexer<'_>) -> R) -> R {
        self.with_lookahead(offset, |window| {
            let lexer = MarkupLexer { lexer: Lexer::new(window.text), ..*self };
            let result = callback(&lexer);
            if lexer.has_reached_end() {
                // Reading past the end records it in `window` too.
                window.peek_byte(window.text.len());
            }
            result
        })
    }

    /// Returns the first offset from `offset` whose byte can begin a [`Delimiter`] or a constructor's arguments, or the input length.
    #[inline]
    pub(super) fn skip_to_markup(&self, offset: usize) -> usize {
        self.skip_to_bytes(offset, *b"{[(<`~\xE2\xEF")
    }

    /// Returns the first offset from `offset` that has one of `initials` or begins a user marker, or the input length.
    #[inline(always)]
    fn skip_to_bytes<const N: usize>(&self, mut offset: usize, initials: [u8; N]) -> usize {
        if self.table.user_markers.is_some() {
            return self.skip_text_while(offset, |byte| !initials.contains(&byte));
        }
        let rest = self.text.as_bytes().get(offset..).unwrap_or_default();
        let distance = find_byte(rest, initials).unwrap_or(rest.len());
        count_steps(distance);
        offset += distance;
        // Reading past the end records it in the lexer.
        self.peek_byte(offset);
        offset
    }

    /// Like [`Self::skip_text_while`]. If growing input ends inside the run, it stops before the last letter, so that
    /// the scanner does not wait for the rest of a long message or sentence.
    pub(super) fn skip_text_run(&self, offset: usize, predicate: impl Fn(u8) -> bool) -> usize {
        if self.may_grow {
            let lexer = MarkupLexer { lexer: Lexer::new(self.text), ..*self };
            let (start, end) = (self.text.ceil_char_boundary(offset), lexer.skip_text_while(offset, &predicate));
            if !lexer.has_reached_end() {
                return end;
            }
            if let Some(index) = self.text.get(start..end).and_then(|run| run.rfind(char::is_alphabetic)) {
                return start + index;
            }
        }
        self.skip_text_while(offset, predicate)
    }

    /// Returns the span of the first tag, token or fence at or after `offset`.
    pub(crate) fn find_markup(&self, mut offset: usize) -> Option<Span> {
        loop {
            offset = self.skip_to_bytes(offset, *b"[<`~\xE2");
            self.peek_byte(offset)?;
            match self.match_markup(offset) {
                None | Some((Delimiter::Bracket, _)) => offset += 1,
                Some((_, span)) => return Some(span),
            }
        }
    }

    /// Returns the delimiter that begins at `offset`.
    #[inline]
    pub(super) fn match_markup(&self, offset: usize) -> Option<(Delimiter, Span)> {
        match self.match_delimiter(offset) {
            None | Some((Delimiter::Bracket, _)) if let Some(end) = self.find_tag_end(offset) => {
                Some((Delimiter::Tag, Span::new(offset, end)))
            }
            delimiter => delimiter,
        }
    }

    /// Like [`Self::match_markup`], but does not match tags.
    #[inline]
    pub(super) fn match_delimiter(&self, offset: usize) -> Option<(Delimiter, Span)> {
        let (delimiter, end) = match self.peek_byte(offset)? {
            _ if self.match_user_reasoning(offset).is_some() => self.match_reasoning_marker(offset)?,
            b'{' => (Delimiter::Bracket, offset + 1),
            b'[' if matches!(self.peek_byte(offset + 1), Some(b'{' | b'"' | b'\n')) => (Delimiter::Bracket, offset + 1),
            b'[' => self.match_reasoning_marker(offset).unwrap_or((Delimiter::Bracket, offset + 1)),
            b'<' => self.match_reasoning_marker(offset)?,
            0xE2 if self.has_prefix(offset, "◁") => self.match_reasoning_marker(offset)?,
            0xEF if self.has_prefix(offset, "｛") || self.has_prefix(offset, "［") => {
                (Delimiter::Bracket, offset + 3)
            }
            fence_byte @ (b'`' | b'~') => self.match_fence(offset, fence_byte)?,
            _ => return None,
        };
        Some((delimiter, Span::new(offset, end)))
    }

    fn match_fence(&self, offset: usize, fence_byte: u8) -> Option<(Delimiter, usize)> {
        let fence_end = self.skip_while(offset, |byte| byte == fence_byte);
        if fence_end - offset < "```".len() {
            return None;
        }
        let label_end = self.skip_while(fence_end, |byte| byte.is_ascii_alphanumeric() || b"_+-".contains(&byte));
        let is_labelled = self.peek_byte(fence_end).is_some_and(|byte| byte.is_ascii_alphabetic())
            && self.peek_byte(label_end).is_none_or(|byte| byte.is_ascii_whitespace() || b"{[\"".contains(&byte));
        Some((Delimiter::Fence { is_labelled }, if is_labelled { label_end } else { fence_end }))
    }

    /// Returns the end offset of the tag or token at `offset`, including the speaker's name after it. The tag may have
    /// any content except the start of a value.
    #[inline]
    fn find_tag_end(&self, offset: usize) -> Option<usize> {
        match self.peek_byte(offset)? {
            b'[' if !self.starts_user_marker(offset) => {
                return self.match_marker(offset).map(|marker| marker.span.end());
            }
            b'<' => {}
            _ => return None,
        }
        let is_token = self.starts_token(offset);
        if !is_token && !self.peek_byte(offset + 1).is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'/') {
            return None;
        }
        let bracket_offset = (offset + 1..offset + MAX_TAG_BYTES)
            .find(|&offset| self.peek_byte(offset).is_none_or(|byte| b"<>{[\n".contains(&byte)))?;
        let end = self.has_prefix(bracket_offset, ">").then_some(bracket_offset + 1)?;
        if !is_token && !self.table.has_literal(Role::Turn, &self.text[offset..end]) {
            return Some(end);
        }
        let speaker_name = self.table.iter_literals(Role::SpeakerName).find(|name| {
            self.has_prefix(end, name) && self.peek_byte(end + name.len()).is_none_or(|byte| b"\r\n<".contains(&byte))
        });
        Some(end + speaker_name.map_or(0, str::len))
    }

    /// Returns whether `<` and a vertical bar are at `offset`.
    pub(super) fn starts_token(&self, offset: usize) -> bool {
        self.has_prefix(offset, "<|") || self.has_prefix(offset, "<｜")
    }

    pub(super) fn is_header_word(&self, word: Span) -> bool {
        self.table.iter_header_words().any(|header_word| header_word == word.slice_text(self.text))
    }

    /// Returns whether the header of a message begins at `offset`: `to=name<|…`.
    pub(super) fn starts_recipient(&self, offset: usize) -> bool {
        self.has_prefix(offset, RECIPIENT_PREFIX)
            && self.starts_token(scan_name(self, offset + RECIPIENT_PREFIX.len()).end())
    }

    /// Returns whether a backtick that is not part of a fence precedes `offset`.
    pub(super) fn follows_backtick(&self, offset: usize) -> bool {
        self.text[..offset].ends_with('`') && !self.text[..offset].ends_with("```")
    }

    /// Returns whether the input ends inside the tag or token that begins at `offset`.
    pub(crate) fn is_truncated_marker(&self, offset: usize) -> bool {
        let end = match self.peek_byte(offset) {
            Some(b'<') if is_truncated_compound_tag(self, offset) => return true,
            Some(b'<') if self.peek_byte(offset + 1) != Some(b' ') => {
                self.with_lookahead(offset, |lexer| lexer.skip_while(offset + 1, |byte| !b"<>\n".contains(&byte)))
            }
            Some(b'[') => self.skip_while(offset + 1, |byte| byte.is_ascii_uppercase() || byte == b'_'),
            _ => {
                let rest = &self.text[offset..];
                let is_sigil = |sigil: &str| rest.len() > 1 && sigil.starts_with(rest);
                return self.table.iter_literals(Role::TagSigil).any(|sigil| {
                    is_sigil(sigil) || rest.starts_with(sigil) && self.is_truncated_marker(offset + sigil.len())
                }) || rest.is_empty()
                    || self.ends_inside_user_marker(offset);
            }
        };
        end == self.text.len() || self.ends_inside_user_marker(offset)
    }

    /// Like [`Self::match_marker`], but matches a tag in any brackets. Only tool calls have such tags.
    #[inline]
    pub(crate) fn match_tag(&self, offset: usize) -> Option<Marker> {
        let byte = self.peek_byte(offset)?;
        if byte.is_ascii_alphanumeric() && !self.table.has_user_markers() {
            return None;
        }
        self.match_marker(offset).or_else(|| {
            let may_be_bracket = !byte.is_ascii_alphanumeric()
                && !matches!(byte, b'<' | b'"' | b'\'' | b'(' | b')' | b',' | b'.' | b' ' | b'\n');
            may_be_bracket.then(|| self.with_lookahead(offset, |lexer| parse_tag(lexer, self.table, offset)))?
        })
    }

    /// Iterates over the tags that begin between the offsets `start` and `end`.
    pub(crate) fn iter_tags(&self, mut start: usize, end: usize) -> impl Iterator<Item = Marker> {
        std::iter::from_fn(move || {
            let tag = (start..end)
                .filter(|&offset| self.text.is_char_boundary(offset))
                .find_map(|offset| self.match_tag(offset))?;
            start = tag.span.end();
            Some(tag)
        })
    }

    /// Parses the tag or token at `offset`.
    pub(crate) fn match_marker(&self, offset: usize) -> Option<Marker> {
        match self.peek_byte(offset)? {
            _ if self.starts_user_marker(offset) => self.match_user_marker(offset),
            b'<' => match self.find_cached_tag(offset) {
                Some(tag) if tag.may_open_compound_tag() => {
                    self.with_lookahead(offset, |lexer| extend_to_compound_tag(lexer, self.table, tag))
                }
                None => self.with_lookahead(offset, |lexer| parse_tag(lexer, self.table, offset)),
                tag => tag,
            },
            b'[' => {
                let is_closing = self.has_prefix(offset + 1, "/");
                let start = offset + 1 + usize::from(is_closing);
                let end = self.skip_while(start, |byte| byte.is_ascii_uppercase() || byte == b'_');
                let name = self.has_prefix(end, "]").then(|| &self.text[start..end])?;
                let role = self.table.find_role(MarkerSyntax::Bracketed, name)?;
                Some(Marker { is_closing, is_token: true, ..Marker::new(Some(role), Span::new(offset, end + 1)) })
            }
            _ => None,
        }
    }

    /// Returns a marker for the fence at `span`, with the role of its label.
    pub(super) fn classify_fence(&self, span: Span) -> Marker {
        let label = span.slice_text(self.text).trim_start_matches(['`', '~']);
        Marker::new(self.table.find_role(MarkerSyntax::Fence, label), span)
    }

    /// Returns whether the input from `offset` is only words that no label begins with, so that none can follow.
    fn ends_with_other_words(&self, offset: usize) -> bool {
        let rest = &self.text[offset..];
        rest.len() <= MAX_MARKER_NAME_BYTES
            && rest.starts_with(char::is_alphabetic)
            && rest.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b' ' | 0x80..0xEF))
            && !starts_with_call_word(rest)
            && !self.table.has_label_prefix(rest.trim_end())
    }

    /// Parses the label that begins the line at `offset`: `Action:`, `**Action:**`, `### Instruction`. Its role may be `None`.
    pub(super) fn match_label(&self, offset: usize) -> Option<Marker> {
        if self.may_grow && self.ends_with_other_words(offset) {
            return None;
        }
        self.with_lookahead(offset, |lexer| {
            let start = lexer.skip_while(offset, |byte| b"#* ".contains(&byte));
            let initial = lexer.peek_byte(start).filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())?;
            let end = (start..start + MAX_MARKER_NAME_BYTES).find(|&offset| {
                !lexer
                    .peek_byte(offset)
                    .is_some_and(|byte| byte.is_ascii_alphabetic() || matches!(byte, b' ' | b'_' | 0x80..0xEF))
            })?;
            let colon = lexer.skip_while(end, |byte| byte == b'*');
            let is_heading =
                lexer.has_prefix(offset, "##") && matches!(lexer.peek_byte(colon), None | Some(b'\n' | b'\r'));
            let after = if lexer.has_prefix(colon, ":") {
                lexer.skip_while(colon + 1, |byte| byte == b'*')
            } else if lexer.has_prefix(colon, "：") {
                colon + 3
            } else {
                is_heading.then_some(colon)?
            };
            let name = Span::new(start, end).trim(lexer.text);
            let role = self.table.find_role(MarkerSyntax::Label, name.slice_text(lexer.text));
            let role = role.filter(|&role| !initial.is_ascii_lowercase() || role == Role::Separator);
            Some(Marker { qualified_name: name, style: TagStyle::Prose, ..Marker::new(role, Span::new(offset, after)) })
        })
    }

    /// Parses `word` and the following symbol as a marker that directly precedes a call, such as `to=`.
    pub(super) fn match_prefix(&self, word: Span) -> Option<Marker> {
        let end = match self.peek_byte(word.end())? {
            b'[' => word.end(),
            b':' | b'=' if self.peek_byte(word.end() + 1)?.is_ascii_alphabetic() => word.end() + 1,
            _ => return None,
        };
        let span = Span::new(word.start(), end);
        Some(Marker::new(Some(self.table.find_role(MarkerSyntax::Prefix, span.slice_text(self.text))?), span))
    }
}
