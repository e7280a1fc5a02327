//! Matches the markers of reasoning blocks: the pairs in the table, and any tag or token that is named for reasoning.

use super::markers::{ReasoningPair, Role};
use super::markup::{Delimiter, MarkupLexer, RECIPIENT_PREFIX};
use super::tag::Marker;
use super::tag_name::{CLOSING_WORDS, has_equal_stem, is_any_of, iter_name_words};
use crate::cost::scan_limit::{MAX_REASONING_MARKER_BYTES, MAX_TAG_BYTES};
use crate::span::Span;
use crate::steps::count_steps;

/// The pair index of a block that is in no row of the table. A closing marker with the same name ends it.
const NAMED_PAIR_INDEX: usize = usize::MAX;

/// A tag or token that is named for reasoning: `<mm:think>`, `<|end_of_thought|>`, `◁/think▷`, `[THINK]`.
struct NamedMarker<'t> {
    name: &'t str,
    is_closing: bool,
    end: usize,
}

impl<'t> MarkupLexer<'t> {
    /// Returns the end offset of `literal` if it is at `offset`, ignoring ASCII case.
    fn match_ignoring_case(&self, offset: usize, literal: &str) -> Option<usize> {
        let is_equal =
            |(index, byte)| self.peek_byte(offset + index).is_some_and(|next| next.eq_ignore_ascii_case(&byte));
        literal.bytes().enumerate().all(is_equal).then_some(offset + literal.len())
    }

    fn match_named_marker(&self, offset: usize) -> Option<NamedMarker<'t>> {
        let (opening_bracket, closing_bracket) = match self.peek_byte(offset)? {
            b'<' => ("<", ">"),
            b'[' => ("[", "]"),
            _ => self.has_prefix(offset, "◁").then_some(("◁", "▷"))?,
        };
        let is_name_byte = |byte: u8| match opening_bracket {
            "[" => byte.is_ascii_uppercase() || b"/_".contains(&byte),
            _ => byte.is_ascii_alphanumeric() || b"/|_-:.".contains(&byte),
        };
        let start = offset + opening_bracket.len();
        let mut end = start;
        loop {
            end += match self.peek_byte(end).filter(|_| end - offset < MAX_REASONING_MARKER_BYTES)? {
                byte if is_name_byte(byte) => 1,
                0xE2 | 0xEF if self.has_prefix(end, "｜") || self.has_prefix(end, "▁") => "｜".len(),
                _ => break,
            };
        }
        let body = &self.text[start..end];
        let name = body.trim_matches(['/', '|', '｜']);
        let contains_word =
            |word: &str| name.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()));
        if !self.table.iter_literals(Role::ReasoningWord).any(contains_word)
            && !self.table.iter_literals(Role::ReasoningName).any(|known| known.eq_ignore_ascii_case(name))
        {
            return None;
        }
        let mut marker = NamedMarker { name, is_closing: false, end };
        // Gemma closes `<|name>` with `<name|>`.
        marker.is_closing = body.trim_start_matches(['|', '｜']).starts_with('/')
            || body.ends_with('|') && !body.starts_with('|')
            || iter_name_words(name).any(|word| is_any_of(word, CLOSING_WORDS));
        if opening_bracket == "<" && !marker.is_closing && self.has_prefix(end, " ") {
            let is_stop = |&offset: &usize| self.peek_byte(offset).is_none_or(|byte| b"<>{\n".contains(&byte));
            end = (end..offset + MAX_TAG_BYTES).find(is_stop)?;
        }
        marker.end = end + closing_bracket.len();
        // `<think/>` is empty.
        (self.has_prefix(end, closing_bracket) && !self.text[..end].ends_with('/')).then_some(marker)
    }

    /// Returns the name of the reasoning marker at `offset`, if it has one that a schema could declare.
    pub(super) fn find_reasoning_name(&self, offset: usize) -> Option<&'t str> {
        let is_element = self.has_prefix(offset, "<") && !self.starts_token(offset);
        self.match_named_marker(offset).filter(|_| is_element).map(|marker| marker.name)
    }

    /// Returns the end offset of a closing marker of `pair` at `offset`.
    fn match_closing_marker(&self, offset: usize, pair: &ReasoningPair) -> Option<usize> {
        let end = pair.closings.iter().find_map(|closing| self.match_ignoring_case(offset, closing))?;
        if pair.role != Role::StrippedReasoning {
            return Some(end);
        }
        // The closing word is ordinary text, unless the rest of a header follows it.
        let speaker_name = self.table.iter_literals(Role::SpeakerName).find(|name| self.has_prefix(end, name));
        let has_header =
            || self.table.iter_literals(Role::HeaderWord).chain([" to="]).any(|word| self.has_prefix(end, word));
        speaker_name.map(|name| end + name.len()).or_else(|| has_header().then_some(end))
    }

    /// Returns the opening or closing marker at `offset` and its end offset, even if it is quoted.
    fn match_any_marker(&self, offset: usize) -> Option<(Delimiter, usize)> {
        if self.starts_user_marker(offset) {
            self.match_user_reasoning(offset)
        } else {
            self.match_builtin_reasoning(offset)
        }
    }

    /// Like [`Self::match_any_marker`], without the markers of user dialects.
    pub(super) fn match_builtin_reasoning(&self, offset: usize) -> Option<(Delimiter, usize)> {
        let initial_offset = offset + 1 + usize::from(self.peek_byte(offset + 1)? == b'/');
        if self.table.may_be_reasoning_initial(self.peek_byte(offset)?, self.peek_byte(initial_offset)?) {
            for (pair_index, pair) in self.table.reasoning_pairs.iter().enumerate() {
                if let Some(end) = self.match_ignoring_case(offset, &pair.opening) {
                    return Some((Delimiter::ReasoningStart(pair_index), end));
                }
                if pair.role == Role::PromptReasoning
                    && let Some(end) = self.match_closing_marker(offset, pair)
                {
                    return Some((Delimiter::ReasoningEnd, end));
                }
            }
        }
        let marker = self.match_named_marker(offset)?;
        let opening = Delimiter::ReasoningStart(NAMED_PAIR_INDEX);
        Some((if marker.is_closing { Delimiter::ReasoningEnd } else { opening }, marker.end))
    }

    /// Returns the opening or closing marker at `offset`, and its end offset.
    pub(super) fn match_reasoning_marker(&self, offset: usize) -> Option<(Delimiter, usize)> {
        let marker = self.match_any_marker(offset)?;
        // A marker in backticks is quoted text, and so is one that begins a string value: `"name": "</think>"`.
        let before_quote = self.text[..offset].strip_suffix('"').map(|before| before.trim_end_matches(' '));
        let is_quoted = self.follows_backtick(offset)
            || before_quote.is_some_and(|before| before.ends_with("\":") || before.ends_with(['[', '=']));
        (!is_quoted).then_some(marker)
    }

    /// Returns the span and the pair index of an opening marker that is plain text, which must begin the input.
    ///
    /// If `has_tools`, a stripped marker is not matched here, because it may be the start of a tool name.
    #[inline]
    pub(super) fn match_leading_reasoning(&self, has_tools: bool) -> Option<(Span, usize)> {
        let is_text = |&offset: &usize| !self.peek_byte(offset).is_some_and(|byte| byte.is_ascii_whitespace());
        let start = (0..MAX_REASONING_MARKER_BYTES).find(is_text)?;
        let initial =
            self.peek_byte(start).filter(|byte| byte.is_ascii_alphabetic() && !self.starts_user_marker(start))?;
        let has_same_initial = |pair: &ReasoningPair| pair.opening.as_bytes()[0] | 0x20 == initial | 0x20;
        let mut pairs = self.table.reasoning_pairs.iter().enumerate().filter(|(_, pair)| has_same_initial(pair));
        pairs.find_map(|(pair_index, pair)| {
            let end = self.match_ignoring_case(start, &pair.opening)?;
            let is_joined = || {
                self.has_prefix(start, &pair.opening)
                    && self.peek_byte(end).is_some_and(|byte| byte.is_ascii_uppercase())
            };
            (pair.role != Role::StrippedReasoning || !has_tools && is_joined())
                .then_some((Span::new(start, end), pair_index))
        })
    }

    /// Iterates over the offsets from `start` to `end` at which a marker with brackets may begin.
    fn iter_bracket_offsets(&self, start: usize, end: usize) -> impl Iterator<Item = usize> {
        let user_offsets = self.iter_user_offsets(start, end);
        let bytes = if user_offsets.is_some() { &[] } else { &self.text.as_bytes()[start..end] };
        let offsets = memchr::memchr3_iter(b'<', b'[', 0xE2, bytes).map(move |distance| start + distance);
        offsets.chain(user_offsets.into_iter().flatten())
    }

    /// Iterates over the offsets from `start` that have the first byte of `marker`.
    fn iter_byte_offsets(&self, start: usize, marker: &str) -> impl Iterator<Item = usize> {
        memchr::memchr_iter(marker.as_bytes()[0], &self.text.as_bytes()[start..]).map(move |distance| start + distance)
    }

    /// Returns the first marker from `offset` that closes `opening_marker`. If `pair_index` is `None`, the prompt opened
    /// the block. `Err` is the first offset at which that marker may begin when there is more input.
    pub(super) fn find_reasoning_end(
        &self,
        offset: usize,
        opening_marker: Span,
        pair_index: Option<usize>,
    ) -> Result<Span, usize> {
        let length = self.text.len();
        let to_result = |start: usize, end: Option<usize>| match end {
            Some(end) => Some(Ok(Span::new(start, end))),
            None => (self.may_grow && self.has_reached_end()).then_some(Err(start)),
        };
        let result = if let Some(closing) = pair_index.and_then(|pair_index| self.get_user_reasoning_end(pair_index)) {
            self.iter_byte_offsets(offset, closing)
                .find_map(|start| to_result(start, self.has_prefix(start, closing).then_some(start + closing.len())))
        } else if let Some(pair) = pair_index.and_then(|pair_index| self.table.reasoning_pairs.get(pair_index)) {
            // A message to another recipient also ends a message of reasoning.
            let initial = pair.closings[0].as_bytes()[0];
            let other_initial = if pair.opening.contains(RECIPIENT_PREFIX) { b' ' } else { initial };
            memchr::memchr2_iter(initial, other_initial, &self.text.as_bytes()[offset..]).find_map(|distance| {
                let start = offset + distance;
                let has_recipient = || self.has_prefix(start, " ") && self.starts_recipient(start + 1);
                to_result(start, self.match_closing_marker(start, pair).or_else(|| has_recipient().then_some(start)))
            })
        } else if pair_index == Some(NAMED_PAIR_INDEX) {
            let closes_block = |marker: &NamedMarker<'_>| {
                let opening = marker.is_closing.then(|| self.match_named_marker(opening_marker.start())).flatten();
                opening.is_some_and(|opening| has_equal_stem(marker.name, opening.name))
            };
            self.iter_bracket_offsets(offset, length).find_map(|start| {
                let marker = self.match_named_marker(start).filter(closes_block);
                to_result(start, marker.map(|marker| marker.end))
            })
        } else {
            self.iter_bracket_offsets(offset, length).find_map(|start| {
                let marker =
                    self.match_any_marker(start).filter(|(delimiter, _)| *delimiter == Delimiter::ReasoningEnd);
                to_result(start, marker.map(|(_, end)| end))
            })
        };
        let result = result.unwrap_or(Err(length));
        count_steps(result.map_or_else(|resume_offset| resume_offset, Span::end) - offset);
        result
    }

    /// Returns the span of an unmatched closing marker of reasoning in `span` that begins or ends a line, or precedes
    /// a call.
    pub(crate) fn find_reasoning_end_within(&self, span: Span) -> Option<Span> {
        count_steps(span.range().len());
        let mut markers = self
            .iter_bracket_offsets(span.start(), span.end())
            .filter_map(|start| Some((start, self.match_any_marker(start).filter(|(_, end)| *end <= span.end())?)));
        let (start, (delimiter, end)) = markers.next()?;
        let precedes_call = self
            .match_marker(end)
            .and_then(Marker::get_opening_role)
            .is_some_and(|role| matches!(role, Role::CallStart | Role::Section));
        let is_at_line_break =
            self.text[span.start()..start].ends_with('\n') || self.text[end..].starts_with(['\n', '\r']);
        (delimiter == Delimiter::ReasoningEnd && (is_at_line_break || precedes_call)).then(|| Span::new(start, end))
    }
}
