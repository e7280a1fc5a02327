//! Reads each value candidate that the scanner finds to the tape.

use super::candidate::{Candidate, CandidateView, Confidence};
use super::example::is_enumeration_gap;
use super::restart::{find_content_end, find_restart};
use super::{Failure, Search, is_example_in_refusal};
use crate::cost::RepairKind;
use crate::cost::scan_limit::{BASE_CANDIDATE_COUNT, BYTES_PER_VALUE_CANDIDATE, get_rescan_budget};
use crate::lexer::{Bracket, Lexer, Literal, TokenKind, normalize_loose_number};
use crate::options::Limit;
use crate::scan::{MarkupLexer, ReasoningBlock, Scanner, Segment};
use crate::schema::Types;
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::notation::{Found, NotationFinder};
use crate::syntax::tape::{NodeKind, RepairRecord};
use crate::text::omission::starts_with_ellipsis;

impl Search<'_> {
    pub(crate) fn get_view(&self) -> CandidateView<'_> {
        CandidateView { text: self.context.input, nodes: &self.buffers.tape.nodes, schema: self.context.schema }
    }

    pub(super) fn scan_candidates(&mut self) -> Result<(), Failure> {
        let lexer =
            MarkupLexer::new(self.context.input, self.context.get_marker_table()).with_schema(self.context.schema);
        let mut scanner = Scanner::new(self.context.options.in_reasoning);
        let mut rescan_budget = get_rescan_budget(lexer.text.len());
        let (input, mut finder) = (self.context.create_reader_input(), NotationFinder::default());
        loop {
            let (mut offset, is_fenced, is_in_reasoning) =
                (scanner.get_offset(), scanner.is_fenced(), scanner.is_in_reasoning());
            let segment = scanner.next_segment(&lexer, None);
            let end = loop {
                let end = match (!is_in_reasoning).then(|| finder.find(&input, offset, segment).ok()?).flatten() {
                    Some(Found::Value(mut reader)) => {
                        self.collect_notation(&lexer, &mut reader, is_fenced, &mut rescan_budget)?
                    }
                    Some(Found::Marker(end)) => Some(end),
                    None => None,
                };
                match end {
                    // The text up to `segment` has been scanned, and may contain further tables.
                    Some(end) if offset < end && Some(end) < segment.get_start(lexer.text.len()) => offset = end,
                    _ => break end,
                }
            };
            if let Some(end) = end {
                scanner.resume_after_notation(end, is_fenced);
                continue;
            }
            match segment {
                Segment::TextStart(start) if rescan_budget == 0 || !may_start_standalone_value(&lexer, start) => {}
                Segment::TextStart(start) | Segment::ValueStart(start) => {
                    self.collect_candidate(&lexer, &mut scanner, start, &mut rescan_budget)?;
                }
                Segment::Reasoning(block @ ReasoningBlock { span, .. }) => {
                    self.buffers.reasoning.push(block);
                    let text_before = Span::new(self.last_segment_start, span.start());
                    self.earlier_segments.extend((span.start() > 0).then_some(text_before));
                    self.last_segment_start = span.end();
                }
                Segment::ReasoningEnd(closing_marker) => self.discard_before(closing_marker),
                Segment::UnclosedReasoning(opening_marker) => return Err(Failure::InReasoning(opening_marker)),
                Segment::End => return Ok(()),
                _ => {}
            }
        }
    }

    /// Discards all state for the input before `closing_marker`, which was reasoning.
    fn discard_before(&mut self, closing_marker: Span) {
        let offset = closing_marker.end();
        self.buffers.reasoning.extend_to(closing_marker);
        self.buffers.candidates.clear();
        self.buffers.begin_value(offset);
        self.earlier_segments.clear();
        self.template_spans.clear();
        self.citation_spans.clear();
        self.last_segment_start = offset;
    }

    /// Reads the value at `start`, stores it as a candidate if it can be the result, and advances `scanner`.
    fn collect_candidate(
        &mut self,
        lexer: &MarkupLexer<'_>,
        scanner: &mut Scanner,
        start: usize,
        rescan_budget: &mut usize,
    ) -> Result<(), Limit> {
        let input = self.context.input;
        let mut candidate =
            Candidate { is_fenced: scanner.is_fenced(), ..self.buffers.read_answer_candidate(self.context, start)? };
        let needs_search = self.buffers.needs_search(&candidate);
        if (needs_search || !candidate.is_complete() || candidate.has_delimiter_repair())
            && self.finished != Some(false)
            && let text = input.get(start..*self.content_end.get_or_insert_with(|| find_content_end(input)))
            && let Some(length) = text.and_then(|text| find_restart(text, self.context.schema, rescan_budget))
            && lexer.find_reasoning_end_within(Span::new(start, start + length)).is_none()
        {
            self.buffers.discard_candidate(&candidate);
            self.template_spans.push(Span::new(start, start + length));
            scanner.skip_value(start + length, false);
            return Ok(());
        }
        let mut scanned_end = candidate.span.end().max(self.buffers.reader.get_offset());
        let is_container = self.buffers.tape.nodes[candidate.root].is_container();
        let looks_like_data = (needs_search || candidate.termination != Termination::Closed)
            && is_container
            && (self.get_view().looks_like_data(&candidate)
                || self.get_view().is_incomplete_array(&candidate)
                || self.get_view().opens_nested_array(&candidate));
        if needs_search && looks_like_data {
            candidate = self.buffers.run_beam_search(self.context, candidate)?;
        }
        if looks_like_data && candidate.syntax_error.is_some() {
            scanned_end = candidate.span.end();
        }
        if (needs_search || candidate.termination != Termination::Closed || !is_container)
            && let Some(closing_marker) = lexer.find_reasoning_end_within(candidate.span)
        {
            *rescan_budget = rescan_budget.checked_sub(scanned_end - start).ok_or(Limit::Fuel)?;
            // The candidate was a draft inside reasoning.
            self.discard_before(closing_marker);
            scanner.restart_after_reasoning(closing_marker.end());
            return Ok(());
        }
        if needs_search && candidate.syntax_error.is_none() && self.is_array_suffix(&candidate) {
            candidate.syntax_error = Some((candidate.span, "a whole list, not the end of one"));
        }
        let is_bracketed = input[start..].starts_with(['{', '[', '｛', '［']) || candidate.is_constructor(input);
        let confidence = if is_bracketed || self.is_standalone(&candidate) {
            self.classify_example(&candidate, self.get_view().classify_confidence(&candidate))
        } else {
            Confidence::Text
        };
        let should_rescan = !is_bracketed && confidence == Confidence::Text
            || is_bracketed && !candidate.is_complete() && !looks_like_data;
        let mut next_offset = candidate.span.end();
        if should_rescan {
            *rescan_budget = rescan_budget.saturating_sub(scanned_end - start);
            next_offset = if *rescan_budget > 0 || !is_bracketed { start } else { next_offset };
        }
        if matches!(confidence, Confidence::Weak | Confidence::Strong) {
            // `["tag", ...]` may be a template.
            let is_ellipsis = |repair: &RepairRecord| {
                repair.kind == RepairKind::Truncated && starts_with_ellipsis(repair.span.slice_text(input))
            };
            candidate.is_weak = confidence == Confidence::Weak
                || candidate.has_omission()
                    && self.buffers.tape.repairs[candidate.repairs.clone()].iter().any(is_ellipsis);
            candidate.is_undelimited = !is_container && self.buffers.tape.nodes[candidate.root].kind != NodeKind::Str;
            self.push_candidate(candidate)?;
        } else {
            self.record_citation(&candidate);
            self.buffers.discard_candidate(&candidate);
            self.template_spans
                .extend((confidence == Confidence::Template && candidate.is_complete()).then_some(candidate.span));
        }
        // A line whose opening brace is missing may follow.
        let is_kept = self.buffers.candidates.last().is_some_and(|last| last.span.end() == next_offset);
        scanner.skip_value(next_offset, is_kept && lexer.has_prefix(lexer.skip_space(next_offset), "\""));
        Ok(())
    }

    #[inline]
    pub(super) fn push_candidate(&mut self, candidate: Candidate) -> Result<(), Limit> {
        if self.buffers.candidates.len() > BASE_CANDIDATE_COUNT + self.context.input.len() / BYTES_PER_VALUE_CANDIDATE {
            return Err(Limit::Fuel);
        }
        self.buffers.candidates.push(candidate);
        Ok(())
    }

    /// Returns `Template` if `candidate` is the example in a refusal, and otherwise its `confidence`.
    #[inline]
    pub(super) fn classify_example(&mut self, candidate: &Candidate, confidence: Confidence) -> Confidence {
        let is_example = || {
            let previous_end = self.buffers.candidates.last().map_or(0, |last| last.span.end());
            let text_before = self.get_text_since(previous_end, candidate.span.start());
            let gap = self.example_end.and_then(|end| self.context.input.get(end..candidate.span.start()));
            gap.is_some_and(|gap| gap.len() <= text_before.len() && is_enumeration_gap(gap))
                || is_example_in_refusal(
                    text_before,
                    &self.context.input[candidate.span.end()..],
                    self.context.schema,
                    &self.cue_cache,
                )
        };
        if candidate.span.start > 0 && matches!(confidence, Confidence::Weak | Confidence::Strong) && is_example() {
            self.example_end = Some(candidate.span.end());
            return Confidence::Template;
        }
        confidence
    }

    /// Records the discarded `candidate` if it is a citation such as `[3]`, and not an index as in `x[3]`.
    fn record_citation(&mut self, candidate: &Candidate) {
        let (nodes, start) = (&self.buffers.tape.nodes[candidate.root.get()..], candidate.span.start);
        let last_spans = [self.buffers.candidates.last().map(|last| last.span), self.citation_spans.last().copied()];
        let is_index = self.context.input[..candidate.span.start()]
            .ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, ']' | ')'))
            && last_spans.iter().flatten().all(|last| last.end != start);
        if nodes[0].kind == NodeKind::Array
            && nodes.get(1).is_some_and(|first| first.kind == NodeKind::Int)
            && candidate.repairs.is_empty()
            && candidate.is_complete()
            && !is_index
        {
            self.citation_spans.push(candidate.span);
        }
    }

    /// Returns whether `candidate` is between a comma and a `]`, with no parsed element before that comma.
    fn is_array_suffix(&self, candidate: &Candidate) -> bool {
        let input = self.context.input;
        let before = Span::new(0, candidate.span.start()).trim(input);
        let node_end = self.buffers.tape.nodes[candidate.root].span().end();
        let follows_element = self.buffers.candidates.last().is_some_and(|last| last.span.end + 1 >= before.end);
        before.slice_text(input).ends_with(',')
            && node_end < candidate.span.end()
            && candidate.span.slice_text(input).ends_with(']')
            && !follows_element
    }

    /// Returns whether `candidate`, which has no opening bracket, fills its segment of the input.
    fn is_standalone(&self, candidate: &Candidate) -> bool {
        let lexer = Lexer::new(self.context.input);
        let node = &self.buffers.tape.nodes[candidate.root];
        let body = node.body.slice_text(lexer.text);
        let is_followed = || {
            let next =
                lexer.with_lookahead(candidate.span.end(), |lexer| lexer.next_significant_token(candidate.span.end()));
            !matches!(next.kind, TokenKind::End | TokenKind::Boundary) && !lexer.has_prefix(next.start, "<")
        };
        let is_repaired = candidate.repairs.len()
            > usize::from(node.kind == NodeKind::Str && !lexer.has_prefix(candidate.span.start(), "\""));
        match node.kind {
            // The object began with a declared key.
            NodeKind::Object => candidate.is_complete() || self.buffers.candidates.is_empty(),
            _ if candidate.syntax_error.is_some() || is_followed() => false,
            // In `'{"a": 1}'` the quotes are part of the surrounding text.
            NodeKind::Str
                if body.trim_start().starts_with(['{', '['])
                    && self.context.schema.get_allowed_types(self.context.schema.root).union(Types::NULL)
                        != Types::STRING.union(Types::NULL) =>
            {
                candidate.repairs.is_empty()
            }
            NodeKind::Str => candidate.termination == Termination::Closed || !is_repaired,
            NodeKind::Unquoted => Literal::from_constant(body).is_some() || normalize_loose_number(body).is_some(),
            // A truncated tuple remains a candidate, so that its first elements are not selected instead.
            _ => candidate.termination == Termination::Closed || node.size > 1,
        }
    }
}

/// Returns whether a string, number, constant or tuple may begin at `offset`.
#[inline]
fn may_start_standalone_value(lexer: &Lexer<'_>, offset: usize) -> bool {
    !matches!(lexer.peek_byte(offset), None | Some(b'{' | b'[' | b'<'))
        && lexer.with_lookahead(offset, |lexer| match lexer.next_token(offset).kind {
            TokenKind::Quote(_) | TokenKind::Open(Bracket::Round) => true,
            TokenKind::Word => {
                let word = &lexer.text
                    [offset..lexer.skip_while(offset, |byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))];
                Literal::from_constant(word).is_some()
                    || word.starts_with(|c: char| c.is_ascii_digit())
                    || normalize_loose_number(word).is_some()
            }
            _ => false,
        })
}
