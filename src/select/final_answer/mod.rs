//! The policy for a scalar schema: an explicit answer wins over the other values in the text.
//!
//! `marker` finds the explicit answers and `position` the implicit ones. `value_text` isolates the text that the
//! aligner converts, and `retraction` checks the text around it.

mod marker;
mod position;
mod retraction;
mod value_text;

use self::marker::{Marker, MarkerKind, Rank, iter_markers};
use self::retraction::{MENTION_CUES, StatedValue, is_hedged_by_suffix, is_hedged_in_sentence, is_retracted};
use self::value_text::{split_explanation, trim_delimiters, trim_string, trim_value};
use crate::align::annotation::has_contradicting_symbol;
use crate::align::value_tape::ValueKind;
use crate::cost::RepairKind;
use crate::cost::text_threshold::{MAX_ANSWER_MARKER_COUNT, MAX_SCALAR_TEXT_BYTES};
use crate::index::{ItemIndex, NodeIndex};
use crate::lexer::Literal;
use crate::options::{CandidatePolicy, Limit};
use crate::output::to_json;
use crate::schema::{SchemaNode, Types};
use crate::search::{Candidate, Failure, Search, get_introduction, is_example_in_refusal, trim_closing_markup};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, flag};
use crate::text::answer_label::{LabelNoun, LabelSeparator, is_decoration};
use crate::text::classify::{Cues, has_cue};
use crate::text::closing::is_closing_line;
use crate::text::vocabulary::{ALTERNATIVE_WORDS, UNCERTAINTY_WORDS};
use crate::text::{find_sentence_end, to_lowercase};

/// The text of a value, read as a candidate.
struct Answer<'t> {
    candidate: Candidate,
    source_text: &'t str,
    /// The digest of the aligned value, or `None` if it does not match the schema.
    digest: Option<u64>,
    /// It matches the schema without a fuzzy repair.
    is_exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    Text,
    Latex,
}

impl<'a> Search<'a> {
    /// Returns the candidate for the answer that the input marks or positions as such, if the schema is a scalar.
    #[inline]
    pub(super) fn find_final_answer(&mut self) -> Result<Option<Candidate>, Failure> {
        let schema = self.context.schema;
        if schema.get_allowed_types(schema.root).intersects(Types::OBJECT.union(Types::ARRAY)) {
            return Ok(None);
        }
        self.find_scalar_answer()
    }

    #[inline(never)]
    fn find_scalar_answer(&mut self) -> Result<Option<Candidate>, Failure> {
        let input = self.context.input;
        let is_entire_input = |candidate: &Candidate| {
            candidate.span.trim(input) == Span::new(0, input.len()).trim(input) && !input.trim_start().starts_with("[[")
        };
        if self.buffers.candidates.first().is_some_and(is_entire_input) {
            return Ok(None);
        }
        let markers = self.collect_markers()?;
        let mut answer = self.select_marked_answer(&markers)?;
        let has_names =
            self.context.schema.iter_branches(self.context.schema.root).any(|branch| {
                matches!(self.context.schema.get_node(branch), SchemaNode::Boolean | SchemaNode::Enum(_))
            });
        if answer.is_none()
            && has_names
            && self.buffers.candidates.iter().all(|candidate| candidate.is_weak)
            && let Some(segment) = self.find_only_segment()
        {
            answer = self.find_positional_answer(segment.slice_text(input))?;
        }
        let Some(answer) = answer else { return Ok(None) };
        if self.has_contradicting_decoration(&answer) {
            return Err(Failure::UnassertedValue(answer.candidate.span));
        }
        // A JSON object is an explicit answer too.
        for index in 0..self.buffers.candidates.len() {
            let other = self.buffers.candidates[index].clone();
            if !other.is_weak && self.buffers.tape.nodes[other.root].kind == NodeKind::Object {
                let entry = self.score_candidate(other)?;
                if entry.is_valid() && Some(entry.digest) != answer.digest {
                    return Err(Failure::AmbiguousCandidates(entry.candidate.span, answer.candidate.span));
                }
            }
        }
        Ok(Some(answer.candidate))
    }

    /// Returns whether an emoji next to `answer` contradicts it: `❌ PASS`.
    fn has_contradicting_decoration(&self, answer: &Answer<'_>) -> bool {
        let (input, span) = (self.context.input, answer.candidate.span);
        let is_inline_decoration = |c: char| is_decoration(c) && c != '\n';
        let start = input[..span.start()].trim_end_matches(is_inline_decoration).len();
        let end = input.len() - input[span.end()..].trim_start_matches(is_inline_decoration).len();
        has_contradicting_symbol(answer.source_text, &input[start..end])
    }

    /// Returns the span of `slice`, which must be a part of the input.
    fn get_span(&self, slice: &str) -> Span {
        self.context.input.substr_range(slice).map_or_default(|range| Span::new(range.start, range.end))
    }

    /// Returns the markers outside reasoning and JSON, in input order.
    fn collect_markers(&self) -> Result<Vec<Marker<'a>>, Limit> {
        let (input, candidates) = (self.context.input, &self.buffers.candidates);
        let is_outside_json = |marker: &Marker<'_>| {
            let (start, content) = (self.get_span(marker.source).start, self.get_span(marker.content));
            let earlier = &candidates[..candidates.partition_point(|candidate| candidate.span.start < content.end)];
            earlier.last().is_none_or(|last| {
                let is_inside = last.span.start < start && start < last.span.end;
                let is_content = last.span.start >= content.start && {
                    let node = &self.buffers.tape.nodes[last.root];
                    node.kind != NodeKind::Unquoted && !node.is_verbatim() || node.is_container()
                };
                last.is_weak || !(is_inside || is_content && marker.kind != MarkerKind::Box)
            })
        };
        let segments = self.get_segments().into_iter();
        let markers = segments.flat_map(|segment| iter_markers(segment.slice_text(input))).filter(is_outside_json);
        let mut markers: Vec<_> = markers.take(MAX_ANSWER_MARKER_COUNT + 1).collect();
        markers.sort_by_key(|marker| self.get_span(marker.source).start);
        if markers.len() > MAX_ANSWER_MARKER_COUNT { Err(Limit::Fuel) } else { Ok(markers) }
    }

    /// Returns the answer on which the markers of the highest rank, and all later ones, agree.
    fn select_marked_answer(&mut self, markers: &[Marker<'a>]) -> Result<Option<Answer<'a>>, Failure> {
        let mut entries = Vec::new();
        for marker in markers {
            if marker.kind == MarkerKind::UnclosedBox {
                return Err(Failure::Truncated { salvage: false });
            }
            let Some(answer) = self.read_marker(marker)? else { continue };
            // `Conclusion:` before a sentence, and `[[a link]]`, are ordinary text.
            let may_be_text = marker.noun == LabelNoun::Result || marker.kind == MarkerKind::DoubleBrackets;
            if answer.digest.is_some() || !may_be_text || marker.content.contains(char::is_numeric) {
                entries.push((marker, answer));
            }
        }
        let Some(rank) = entries.iter().map(|(marker, _)| marker.rank).max() else { return Ok(None) };
        let last_index = entries.iter().rposition(|(marker, _)| marker.rank == rank).unwrap_or_default();
        let mut index = 0..;
        entries.retain(|(marker, answer)| {
            let is_earlier = index.next() < Some(last_index);
            if is_earlier {
                marker.rank == rank && (answer.digest.is_some() || !marker.is_label())
            } else {
                marker.rank == rank || answer.digest.is_some()
            }
        });
        // A sentence that repeats the previous answer adds nothing: `\boxed{42} Final answer: 42 km in total`.
        if let [.., (_, previous), (marker, last)] = &entries[..]
            && last.digest.is_none()
            && marker.is_label()
            && marker.content.split(|c: char| !c.is_alphanumeric()).any(|word| word == previous.source_text)
            && !has_cue(marker.content, Cues::HEDGE)
        {
            entries.pop();
        }
        match self.context.options.candidate {
            CandidatePolicy::First => entries.truncate(1),
            CandidatePolicy::Last => drop(entries.drain(..entries.len() - 1)),
            CandidatePolicy::Unique => {}
        }
        let Some((marker, answer)) = entries.pop() else { return Ok(None) };
        if let Some((_, other)) = entries.iter().find(|(_, other)| other.digest != answer.digest) {
            return Err(self.create_conflict_error(other, &answer));
        }
        if answer.digest.is_none() {
            let is_explicit = rank == Rank::Final && marker.kind != MarkerKind::Label(LabelSeparator::Copula);
            return Ok(is_explicit.then_some(answer));
        }
        self.check_marker_context(marker, answer)
    }

    fn create_conflict_error(&mut self, first: &Answer<'_>, second: &Answer<'_>) -> Failure {
        let mut listed = Vec::new();
        for Answer { candidate, .. } in [first, second] {
            if self.realign_candidate(candidate).is_err() {
                return Failure::AmbiguousCandidates(first.candidate.span, second.candidate.span);
            }
            listed.push((candidate.span, to_json(self.buffers.values.view(self.context.input), ItemIndex::ROOT)));
        }
        Failure::SeveralCandidates(listed)
    }

    /// Returns `answer` if the text around its `marker` asserts it, and `None` if the marker is not conclusive.
    fn check_marker_context(&mut self, marker: &Marker<'a>, answer: Answer<'a>) -> Result<Option<Answer<'a>>, Failure> {
        let (input, span) = (self.context.input, self.get_span(marker.source));
        let value = self.get_stated_value(&answer)?;
        let segment = self.get_segments().into_iter().find(|segment| span.end <= segment.end).unwrap_or(span);
        let before = &input[segment.start().min(span.start())..span.start()];
        let end = if marker.is_label() { answer.candidate.span.end() } else { span.end() };
        let after = &input[end..segment.end()];
        let is_first = !before.contains(char::is_alphanumeric);
        let is_last = trim_closing_markup(&input[span.end()..])
            .lines()
            .all(|line| !line.contains(char::is_alphanumeric) || is_closing_line(line));
        let is_sentence = marker.kind == MarkerKind::Label(LabelSeparator::Copula);
        let is_conclusive = match value {
            // A string may continue on the next line.
            StatedValue::Other if marker.is_label() => is_last,
            StatedValue::Boolean(_) | StatedValue::Enum(..) if !is_sentence => true,
            _ => marker.rank == Rank::Final || is_last || marker.rank == Rank::Answer && is_first,
        };
        if !is_conclusive || is_sentence && has_cue(before, Cues::REFUSAL | Cues::INPUT_REQUEST) {
            return Ok(None);
        }
        let introduction = get_introduction(before);
        let is_hedged = match marker.kind {
            MarkerKind::Label(_) => is_hedged_by_suffix(&after[..find_sentence_end(after)]),
            MarkerKind::Tag => is_hedged_in_sentence(
                before.rsplit('>').next().unwrap_or(before),
                after.split('<').next().unwrap_or(after),
            ),
            _ => is_hedged_in_sentence(before, after),
        };
        let is_mention = introduction.ends_with([':', '：']) && has_cue(introduction, MENTION_CUES)
            || is_example_in_refusal(before, after, self.context.schema, &self.cue_cache);
        let is_explanation = marker.rank < Rank::Final && !matches!(value, StatedValue::Number(_));
        let mut later_segments = self.get_segments().into_iter().filter(|later| later.start >= segment.end);
        let is_withdrawn = self.context.options.candidate != CandidatePolicy::First
            && (is_retracted(&value, after, is_explanation)
                || later_segments.any(|later| is_retracted(&value, later.slice_text(input), false)));
        if is_hedged || is_mention || is_withdrawn {
            return if is_sentence && marker.rank < Rank::Final && !is_withdrawn {
                Ok(None)
            } else {
                Err(Failure::AmbiguousCandidates(
                    answer.candidate.span,
                    Span::new(span.start(), segment.end()).trim(input),
                ))
            };
        }
        // Only a final answer supersedes the value that opens the reply.
        if marker.rank < Rank::Final
            && let Some((opening, _)) = self.find_opening_answer(before)?
            && opening.digest != answer.digest
        {
            return Err(self.create_conflict_error(&opening, &answer));
        }
        Ok(Some(answer))
    }

    /// Reads the value of `marker`. Returns `None` if the marker is not explicit enough for the schema's type.
    fn read_marker(&mut self, marker: &Marker<'a>) -> Result<Option<Answer<'a>>, Limit> {
        let schema = self.context.schema;
        let accepts_any_text = schema.iter_branches(schema.root).any(
            |branch| matches!(schema.get_node(branch), SchemaNode::String(constraints) if constraints.format.is_none()),
        );
        if accepts_any_text {
            return self.read_string_marker(marker);
        }
        let notation = if marker.kind == MarkerKind::Box || marker.content.contains('\\') {
            Notation::Latex
        } else {
            Notation::Text
        };
        let content = marker.content.trim_start_matches(is_decoration);
        let content = if marker.is_label() {
            content.strip_prefix("- ").filter(|rest| !rest.starts_with(char::is_numeric)).unwrap_or(content)
        } else {
            content
        };
        // In `x = 5` the variable is not a part of the value.
        let value_text = match trim_value(content).split_once('=') {
            Some((variable, value)) if variable.trim().len() == 1 && variable.starts_with(char::is_alphabetic) => {
                trim_value(value)
            }
            _ => trim_value(content),
        };
        let (head, explanation) = split_explanation(content);
        let continues_number = !explanation.trim_start().starts_with(['(', '（', '.', '。'])
            && head.contains(char::is_numeric)
            && explanation.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_numeric);
        let mut answer = self.read_answer(value_text, notation)?;
        let is_exact = answer.is_exact;
        // The explanation is checked for a retraction only if it is outside the candidate.
        if marker.is_label() && explanation.contains(char::is_alphanumeric) && !continues_number {
            let head_answer = self.read_answer(trim_value(head), notation)?;
            if head_answer.digest.is_some() && (!is_exact || head_answer.digest == answer.digest) {
                answer = head_answer;
            }
        }
        if answer.digest.is_none()
            && marker.kind != MarkerKind::Box
            && !content.starts_with("- ")
            && content.len() <= MAX_SCALAR_TEXT_BYTES
            && let Some(candidate) = self.find_scalar_in_segment(self.get_span(content))?
        {
            let digest = self.realign_candidate(&candidate).is_ok().then(|| self.compute_value_digest());
            answer = Answer {
                source_text: candidate.span.slice_text(self.context.input),
                candidate,
                digest,
                is_exact: false,
            };
        }
        // `10/10` is a rating, not 1, and `1.000` is not the integer 1.
        let is_quotient = answer.digest.is_some()
            && self.realign_candidate(&answer.candidate).is_ok()
            && self.buffers.iter_root_repairs().any(|kind| kind == RepairKind::Arithmetic);
        let root_node = schema.get_node(schema.strip_null(schema.root));
        let is_integer_schema = matches!(root_node, SchemaNode::Number(constraints) if constraints.integer);
        if is_quotient && (marker.noun == LabelNoun::Rating || is_integer_schema && notation == Notation::Text)
            || is_integer_schema
                && answer.source_text.ends_with(".000")
                && self.context.options.decimal_separator.is_none()
        {
            answer.candidate.ambiguous_offset = Some(answer.candidate.span.start);
            answer.digest = None;
        }
        Ok(Some(answer))
    }

    fn read_string_marker(&mut self, marker: &Marker<'a>) -> Result<Option<Answer<'a>>, Limit> {
        let (text, notation) = match marker.kind {
            MarkerKind::Box => {
                let text = trim_delimiters(marker.content);
                // A formula is returned as it is written.
                let is_formula = text.len() == marker.content.trim().len();
                (text, if is_formula { Notation::Text } else { Notation::Latex })
            }
            // The JSON reader has a quoted string, with its escapes and its padding.
            MarkerKind::Tag if marker.content.trim().strip_circumfix('"', '"').is_some() => return Ok(None),
            MarkerKind::Tag if marker.noun != LabelNoun::Rating => (trim_delimiters(marker.content), Notation::Text),
            MarkerKind::Label(separator)
                if marker.noun == LabelNoun::Answer
                    && (separator != LabelSeparator::Copula || marker.source.starts_with("#### ")) =>
            {
                (trim_string(marker.content), Notation::Text)
            }
            _ => return Ok(None),
        };
        let mut answer = self.read_answer(text, notation)?;
        let is_hedged = has_cue(text, Cues::POSSIBLE_REFUSAL | Cues::INPUT_REQUEST | Cues::CORRECTION_OPENER)
            || UNCERTAINTY_WORDS.occurs_in(text)
            || ALTERNATIVE_WORDS.occurs_in(text)
            || text.starts_with('<') && text.ends_with('>');
        if is_hedged || text.is_empty() {
            answer.candidate.ambiguous_offset = Some(answer.candidate.span.start);
            answer.digest = None;
        }
        Ok(Some(answer))
    }

    /// Adds `source_text`, a slice of the input, to the tape as an unquoted scalar, and aligns it.
    fn read_answer(&mut self, source_text: &'a str, notation: Notation) -> Result<Answer<'a>, Limit> {
        let span = self.get_span(source_text);
        let tape = &mut self.buffers.tape;
        let (root, repair_start) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
        let mut flags = if span.end() == self.context.input.len() { flag::AT_END } else { 0 };
        if notation == Notation::Latex && source_text.contains(['\\', '{']) {
            flags |= flag::LATEX;
            tape.repair_next(RepairKind::Backslash, span);
        }
        let kind = Literal::from_text(source_text).map_or(NodeKind::Unquoted, NodeKind::from);
        tape.scalar(Node { flags, ..Node::new(kind, span) });
        let candidate = Candidate { is_undelimited: true, ..Candidate::new(tape, root, repair_start, span) };
        let digest = match self.buffers.align_root_candidate(self.context, &candidate, None) {
            Err(Failure::Limit(limit)) => return Err(limit),
            result => result.is_ok().then(|| self.compute_value_digest()),
        };
        let is_fuzzy = |kind| matches!(kind, RepairKind::EnumTypo | RepairKind::EnumPhrase);
        let is_exact = digest.is_some() && !self.buffers.iter_root_repairs().any(is_fuzzy);
        Ok(Answer { candidate, source_text, digest, is_exact })
    }

    /// Aligns `answer`, which must be valid, and returns its value.
    fn get_stated_value(&mut self, answer: &Answer<'a>) -> Result<StatedValue<'a>, Limit> {
        if let Err(Failure::Limit(limit)) = self.buffers.align_root_candidate(self.context, &answer.candidate, None) {
            return Err(limit);
        }
        let (schema, view) = (self.context.schema, self.buffers.values.view(self.context.input));
        Ok(match view.items[ItemIndex::ROOT].kind {
            ValueKind::Bool(value) => StatedValue::Boolean(value),
            ValueKind::Null => StatedValue::Other,
            ValueKind::Str(content) => {
                let names = schema.iter_branches(schema.root).filter_map(|branch| match schema.get_node(branch) {
                    SchemaNode::Enum(enum_values) => Some(enum_values.strings.iter()),
                    _ => None,
                });
                let names: Vec<&str> = names.flatten().collect();
                let normalize_name = |name: &&str| {
                    if name.len() == 1 { (*name).to_owned() } else { to_lowercase(name).replace('_', " ") }
                };
                let index = names.iter().position(|name| *name == view.get_text(content));
                index.map_or(StatedValue::Other, |index| {
                    StatedValue::Enum(names.iter().map(normalize_name).collect(), index)
                })
            }
            _ => StatedValue::Number(answer.source_text),
        })
    }
}
