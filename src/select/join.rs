//! Joins separate values into one array: JSON Lines, or one object per paragraph.

use foldhash::HashSet;

use super::value::ScoredCandidate;
use crate::align::value_tape::ValueKind;
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::schema::Types;
use crate::search::{Candidate, Failure, Search};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{self, Node, NodeKind, RepairRecord, flag};
use crate::text::classify::{Cues, has_cue};

impl Search<'_> {
    /// Replaces the `entries` that are single elements with one array that contains them.
    pub(super) fn join_elements(&mut self, entries: &mut Vec<ScoredCandidate>) -> Result<(), Failure> {
        let input = self.context.input;
        let are_adjacent = |a: &ScoredCandidate, b: &ScoredCandidate| a.candidate.is_adjacent_to(&b.candidate, input);
        self.mark_adjacent_objects(entries);
        if let Some(array_index) = entries.iter().position(|entry| entry.is_relevant && !entry.is_element) {
            // An object that is adjacent to an array may be one of its elements.
            let adjacent_entries = &entries[array_index.saturating_sub(1)..entries.len().min(array_index + 2)];
            if let Some(pair) = adjacent_entries.windows(2).find(|pair| {
                pair[0].is_element != pair[1].is_element
                    && pair.iter().all(|entry| entry.is_valid() || entry.is_element && entry.is_truncated())
                    && are_adjacent(&pair[0], &pair[1])
            }) {
                return Err(Failure::AmbiguousCandidates(pair[0].candidate.span, pair[1].candidate.span));
            }
            self.remove_restated_elements(entries);
            return Ok(());
        }
        // In a run of adjacent values, one that does not match the schema is an invalid element and is kept.
        let mut membership = Vec::with_capacity(entries.len());
        for run in entries.chunk_by(are_adjacent) {
            let is_array = run.iter().any(|entry| entry.is_relevant);
            membership.extend(run.iter().map(|_| is_array));
        }
        if !membership.contains(&true) {
            return Ok(());
        }
        let (mut membership, mut elements) = (membership.into_iter(), std::mem::take(entries));
        elements.retain(|_| membership.next() == Some(true));
        self.remove_restatements(&mut elements);
        let has_comma = |last: &ScoredCandidate| input[last.candidate.span.end()..].trim() == ",";
        let (Some(first), Some(last)) =
            (elements.first(), elements.last().filter(|last| elements.len() > 1 || has_comma(last)))
        else {
            *entries = elements;
            return Ok(());
        };
        for pair in elements.windows(2) {
            if !are_adjacent(&pair[0], &pair[1]) && self.has_exclusion_cue(&pair[0].candidate, &pair[1].candidate) {
                return Err(Failure::AmbiguousCandidates(pair[0].candidate.span, pair[1].candidate.span));
            }
        }
        if let Some(tied) = elements.iter().find_map(|entry| entry.candidate.tied_hypotheses.first()) {
            return Err(Failure::AmbiguousSyntax(tied.divergence_offset));
        }
        let span = Span { start: first.candidate.span.start, end: last.candidate.span.end };
        // No other candidate remains, so the array replaces the tape.
        let source = std::mem::take(&mut self.buffers.tape);
        let (tape, root) = (&mut self.buffers.tape, NodeIndex::ROOT);
        tape.nodes.reserve_exact(
            1 + elements.iter().map(|entry| source.nodes[entry.candidate.root].size as usize + 1).sum::<usize>(),
        );
        tape.nodes.push(Node::new(NodeKind::Array, span));
        tape.repairs.push(RepairRecord { kind: RepairKind::JoinedValues, span, index: root.to_raw() });
        for (index, entry) in elements.iter().enumerate() {
            let (source_index, target_index) = (entry.candidate.root, NodeIndex::from_end(&tape.nodes));
            if let Some(previous) = elements[..index].last().filter(|previous| !are_adjacent(previous, entry)) {
                tape.repairs.push(RepairRecord {
                    kind: RepairKind::SurroundingText,
                    span: previous.candidate.get_gap_to(&entry.candidate).trim(input),
                    index: root.to_raw(),
                });
            }
            let source_end = tape::skip_subtree(&source.nodes, source_index);
            tape.nodes.extend_from_slice(&source.nodes[source_index.get()..source_end.get()]);
            tape.repairs.extend(source.repairs[entry.candidate.repairs.clone()].iter().map(|repair| RepairRecord {
                index: repair.index + target_index.to_raw() - source_index.to_raw(),
                ..*repair
            }));
        }
        let termination = if has_comma(last) { Termination::AfterComma } else { last.candidate.termination };
        tape.nodes[root].size = (tape.nodes.len() - root.get() - 1) as u32;
        tape.nodes[root].flags = if termination == Termination::Closed { 0 } else { flag::AT_END };
        let joined = Candidate {
            termination,
            ambiguous_offset: elements.iter().find_map(|entry| entry.candidate.ambiguous_offset),
            syntax_error: elements.iter().find_map(|entry| entry.candidate.syntax_error),
            is_undelimited: termination == Termination::Closed
                && !(last.candidate.is_fenced
                    && first.candidate.is_fenced
                    && are_adjacent(first, &elements[1.min(elements.len() - 1)])
                    && input[span.end()..].contains("```")),
            ..Candidate::new(tape, root, 0, span)
        };
        drop((elements, source));
        entries.push(self.score_candidate(joined)?);
        Ok(())
    }

    /// Removes the `elements` that restate another one in the middle of a sentence.
    fn remove_restatements(&self, elements: &mut Vec<ScoredCandidate>) {
        if elements.iter().all(|entry| !entry.is_mid_sentence) {
            return;
        }
        let mut digests: HashSet<u64> =
            elements.iter().filter(|entry| !entry.is_mid_sentence).map(|entry| entry.digest).collect();
        let mut is_retained = Vec::with_capacity(elements.len());
        for run in elements.chunk_by(|a, b| a.candidate.is_adjacent_to(&b.candidate, self.context.input)) {
            let is_restatement =
                run[0].is_mid_sentence && run.iter().all(|entry| entry.is_valid() && digests.contains(&entry.digest));
            digests.extend(run.iter().map(|entry| entry.digest));
            is_retained.extend(run.iter().map(|_| !is_restatement));
        }
        let mut is_retained = is_retained.into_iter();
        elements.retain(|_| is_retained.next() == Some(true));
    }

    /// Removes the single elements from `entries`, which has an array, except the valid ones that no array contains.
    fn remove_restated_elements(&mut self, entries: &mut Vec<ScoredCandidate>) {
        let has_array = entries.iter().any(|entry| entry.is_valid() && !entry.is_element);
        entries.retain(|entry| !entry.is_element || has_array && entry.is_valid());
        if entries.iter().all(|entry| !entry.is_element) {
            return;
        }
        let mut digests = HashSet::default();
        for entry in entries.iter().filter(|entry| entry.is_valid() && !entry.is_element) {
            digests.extend(self.compute_element_digests(&entry.candidate));
        }
        entries.retain(|entry| {
            !entry.is_element
                || !self.compute_element_digests(&entry.candidate).iter().all(|digest| digests.contains(digest))
        });
    }

    /// Returns the digest of each element of the array that `candidate` aligns to.
    fn compute_element_digests(&mut self, candidate: &Candidate) -> Vec<u64> {
        if self.realign_candidate(candidate).is_err() {
            return Vec::new();
        }
        let view = self.buffers.values.view(self.context.input);
        if !matches!(view.items[ItemIndex::ROOT].kind, ValueKind::Array { .. }) {
            return Vec::new();
        }
        view.members(ItemIndex::ROOT).map(|element| view.compute_digest(element)).collect()
    }

    /// Marks runs of adjacent objects in `entries` as elements, if the array's elements have no required fields.
    fn mark_adjacent_objects(&self, entries: &mut [ScoredCandidate]) {
        // In a run of adjacent objects, a single-key map is not a wrapper and `{}` is a real element.
        let schema = self.context.schema;
        let accepts_any_object = schema
            .iter_arrays(schema.root)
            .any(|constraints| schema.iter_objects(constraints.rest).any(|constraints| constraints.required == 0));
        if accepts_any_object && !schema.get_allowed_types(schema.root).intersects(Types::OBJECT) {
            let is_object =
                |entry: &ScoredCandidate| self.buffers.tape.nodes[entry.candidate.root].kind == NodeKind::Object;
            for run in entries
                .chunk_by_mut(|a, b| {
                    a.candidate.is_adjacent_to(&b.candidate, self.context.input) && is_object(a) && is_object(b)
                })
                .filter(|run| run.len() > 1)
            {
                for entry in run {
                    entry.is_element = true;
                    entry.is_relevant = true;
                }
            }
        }
    }

    /// Returns whether the text marks `first` or `second` as a correction, an example or an excluded value.
    fn has_exclusion_cue(&self, first: &Candidate, second: &Candidate) -> bool {
        let text = first.get_gap_to(second).slice_text(self.context.input);
        let text_before = self.get_view().get_text_before(first).rsplit(['\n', '}']).next().unwrap_or_default();
        self.has_correction_between(first, second)
            || has_cue(text, Cues::EXCLUSION)
            || has_cue(text_before, Cues::EXAMPLE) != has_cue(text, Cues::EXAMPLE)
    }
}
