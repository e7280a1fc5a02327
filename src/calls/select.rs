//! Selects the most prominent call candidates and deduplicates them.

use std::ops::Range;

use foldhash::HashMap;

use super::collector::CallCandidate;
use super::intent::{CallGroup, Intent};
use crate::options::CallPolicy;
use crate::select::calls::{CallText, Decision, Prominence, Replacement, is_coordination};
use crate::span::Span;
use crate::syntax::tape::Node;

/// Consecutive calls, with at most a conjunction between them, that the model may intend to make.
pub(super) struct SelectedGroup<'a> {
    pub(super) calls: &'a [CallCandidate],
    pub(super) intent: Intent,
    pub(super) replacement: Replacement,
    has_commitment: bool,
    /// Only markup separates it from the previous or the next group.
    is_adjacent: bool,
}

pub(super) fn select_groups<'a>(
    text: &str,
    nodes: &[Node],
    candidates: &'a [CallCandidate],
    ignored_spans: &[Span],
    policy: CallPolicy,
) -> Vec<SelectedGroup<'a>> {
    let (mut groups, mut first_index, mut max_prominence) = (Vec::<SelectedGroup<'a>>::new(), 0, None);
    for calls in candidates.chunk_by(|call, next| is_same_group(text, call, next)) {
        let group = create_group(text, nodes, candidates, first_index..first_index + calls.len(), ignored_spans);
        let previous = groups.last().map(|group| group.intent);
        let intent = group.classify_intent(policy, previous, max_prominence >= Some(Prominence::Standalone));
        let replacement = if first_index > 0 { group.surrounding.classify_replacement() } else { Replacement::None };
        let has_commitment = calls.len() < candidates.len() && group.surrounding.has_commitment();
        let next_call = candidates.get(first_index + calls.len());
        let is_adjacent = calls.first().into_iter().chain(next_call).any(|call| call.context.follows_call);
        groups.push(SelectedGroup { calls, intent, replacement, has_commitment, is_adjacent });
        max_prominence = max_prominence.max((intent.decision != Decision::Text).then_some(intent.prominence));
        first_index += calls.len();
    }
    // A less prominent call explains the most prominent ones, unless it may be a separate step.
    groups.retain_mut(|group| match group.intent {
        Intent { decision: Decision::Text, .. } => false,
        Intent { prominence, .. } if Some(prominence) == max_prominence => true,
        // JSON on its own line may be a call whose markers were stripped.
        Intent { prominence: Prominence::Standalone, .. } if group.calls.iter().all(CallCandidate::is_json) => true,
        Intent { prominence: Prominence::Standalone, .. } if group.is_adjacent => true,
        Intent { decision, .. } => {
            group.intent.decision = Decision::Ambiguous;
            decision == Decision::Selected && (group.has_commitment || group.calls.iter().all(CallCandidate::is_json))
        }
    });
    groups
}

/// Returns whether one decision applies to `call` and to the `next` candidate.
fn is_same_group(text: &str, call: &CallCandidate, next: &CallCandidate) -> bool {
    let slice_until = |end: usize| &text[call.span.end().min(end)..end];
    if !next.context.follows_call {
        let is_inline =
            |call: &CallCandidate| call.tool.is_some() && !call.context.is_marked && !call.context.is_fenced;
        return is_inline(call) && is_inline(next) && is_coordination(slice_until(next.extent.start()));
    }
    // A marker does not apply to an adjacent call outside its element, nor a fence's introduction to a marked call.
    let separator = slice_until(next.span.start());
    match (call.context.is_marked, next.context.is_marked) {
        (true, true) => call.context.is_marker_fenced == next.context.is_marker_fenced,
        (false, true) => call.context.is_in_array && !separator.contains(']'),
        _ if next.tool.is_none() => true,
        (true, false) => !separator.contains("</"),
        (false, false) => call.context.is_fenced == next.context.is_fenced || call.context.is_in_array,
    }
}

pub(super) fn create_group<'a>(
    text: &'a str,
    nodes: &'a [Node],
    candidates: &'a [CallCandidate],
    calls: Range<usize>,
    ignored_spans: &[Span],
) -> CallGroup<'a> {
    let (start, end) = (candidates[calls.start].extent.start, candidates[calls.end - 1].extent.end);
    // Reasoning and hallucinated turns are excluded from the surrounding text.
    let split_index = ignored_spans.partition_point(|ignored_span| ignored_span.start < start);
    let previous_end = candidates[..calls.start]
        .last()
        .map_or(0, |call| call.extent.end)
        .max(ignored_spans[..split_index].last().map_or(0, |ignored_span| ignored_span.end));
    let split_index = ignored_spans.partition_point(|ignored_span| ignored_span.start < end);
    let next_start = candidates
        .get(calls.end)
        .map(|call| call.extent.start)
        .into_iter()
        .chain(ignored_spans.get(split_index).map(|ignored_span| ignored_span.start))
        .min();
    let span_before = Span { start: previous_end.min(start), end: start };
    // In a stream, `text` ends with the calls, and an ignored span may begin later.
    let span_after = Span { start: end, end: next_start.unwrap_or(u32::MAX).min(text.len() as u32).max(end) };
    // A labelled line before a hallucinated `Assistant:` is the user's turn, in any language.
    let get_label = || span_after.slice_text(text).split_once([':', '：']).map_or("", |(label, _)| label);
    let is_user_turn =
        ignored_spans.last().is_some_and(|span| span.start == span_after.end && span.end() == text.len())
            && get_label().split_whitespace().count() == 1
            && text[span_after.end()..].starts_with(char::is_alphabetic);
    let span_after = if is_user_turn { Span::empty_at(span_after.start()) } else { span_after };
    CallGroup { text, nodes, calls: &candidates[calls], surrounding: CallText::new(text, span_before, span_after) }
}

/// Tracks earlier calls to detect duplicates and replacements.
#[derive(Default)]
pub(super) struct CallDeduplicator {
    /// The calls belong to more than one run.
    has_multiple_runs: bool,
    /// Maps the digest of a call's value to the span and run of its first occurrence.
    first_by_digest: HashMap<u64, (Span, u32)>,
    /// The span and run of the last call to each tool, and of the last call overall.
    last_by_tool: HashMap<Option<usize>, (Span, u32)>,
    last_call: Option<(Span, u32)>,
}

pub(super) enum DuplicateStatus {
    New,
    /// It duplicates the call at this span.
    Duplicate(Span),
    /// The text presents it as a replacement for the call at this span.
    Replaces(Span),
}

impl CallDeduplicator {
    pub(super) fn new(candidates: &[CallCandidate]) -> Self {
        let run = |call: &CallCandidate| call.context.run;
        Self { has_multiple_runs: candidates.first().map(run) != candidates.last().map(run), ..Self::default() }
    }

    /// Records `call` and compares it with earlier calls. `digest` computes the hash of its value.
    pub(super) fn classify_call(
        &mut self,
        call: &CallCandidate,
        digest: impl FnOnce() -> u64,
        replacement: Replacement,
    ) -> DuplicateStatus {
        if !self.has_multiple_runs {
            return DuplicateStatus::New;
        }
        let run = call.context.run;
        let (first, previous_run) = *self.first_by_digest.entry(digest()).or_insert((call.span, run));
        if previous_run != run {
            return DuplicateStatus::Duplicate(first);
        }
        let (same_tool_call, latest) =
            (self.last_by_tool.insert(call.tool, (call.span, run)), self.last_call.replace((call.span, run)));
        let previous = match replacement {
            Replacement::None => None,
            Replacement::SameTool => same_tool_call,
            Replacement::LastCall => latest,
        };
        previous
            .filter(|&(_, previous_run)| previous_run != run)
            .map_or(DuplicateStatus::New, |(span, _)| DuplicateStatus::Replaces(span))
    }
}
