//! Determines the text content: the input that is not a call, markup, reasoning or a hallucinated turn.

use super::assemble::Calls;
use super::collector::CallCollector;
use super::select::select_groups;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::options::Limit;
use crate::scan::ReasoningBlock;
use crate::search::{Failure, ParseBuffers};
use crate::span::Span;
use crate::syntax::tape::RepairRecord;

/// Text that consists of only this states that no tool is called, so it is not content.
pub(crate) const EMPTY_CALL_ARRAY: &str = "[]";

impl Calls {
    /// Collects the text content, and records all input outside the calls as repairs.
    pub(super) fn record_surrounding_text(&mut self, context: &ParseContext<'_>, buffers: &mut ParseBuffers) {
        let mut add_repair = |kind, span| buffers.values.add_repair(RepairRecord { kind, span, index: 0 });
        let is_in_call = |offset: u32| {
            let calls = &self.entries[..self.entries.partition_point(|call| call.span.start <= offset)];
            calls.last().is_some_and(|call| offset < call.span.end)
        };
        for repair in self
            .collector
            .repair_ranges
            .iter()
            .flat_map(|repair_range| &buffers.tape.repairs[repair_range.clone()])
            .filter(|repair| !is_in_call(repair.span.start))
        {
            add_repair(repair.kind, repair.span);
        }
        let gaps = iter_gaps(&self.extents, Span::new(0, context.input.len()));
        for span in gaps.filter_map(|gap| gap.find_non_blank(context.input)) {
            if !self.entries.is_empty()
                || span.slice_text(context.input) != EMPTY_CALL_ARRAY
                || context.input.contains(|c: char| !"[] \t\r\n".contains(c))
            {
                add_repair(RepairKind::SurroundingText, span);
            }
        }
        if self.is_truncated && self.entries.last().is_none_or(|call| !call.is_dropped) {
            add_repair(RepairKind::Truncated, Span::empty_at(context.input.len()));
        }
        let scanner = &self.collector.scanner;
        let ends_in_markup = scanner.has_open_call() && (self.is_truncated || scanner.has_pending_marker());
        self.collect_text(context.input, if ends_in_markup { scanner.get_markup_start() } else { context.input.len() });
    }

    /// Collects the text content and the reasoning of an input for which `read_input` returned `failure`.
    #[cold]
    pub(crate) fn recover_content(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        failure: &Failure,
        buffers: &mut ParseBuffers,
    ) {
        let end = match *failure {
            Failure::InReasoning(opening_marker) => {
                let call_start = CallCollector::find_final_marked_call(context, tools, buffers, opening_marker.end());
                self.collector.end_unclosed_reasoning(opening_marker, call_start.unwrap_or(context.input.len()));
                opening_marker.start()
            }
            Failure::Empty | Failure::Limit(Limit::Bytes) => return,
            _ => self.collector.get_decided_end(),
        };
        let CallCollector { candidates, ignored_spans, .. } = &self.collector;
        let groups =
            select_groups(context.input, &buffers.tape.nodes, candidates, ignored_spans, context.options.call_policy);
        let calls = groups.iter().flat_map(|group| group.calls).filter(|call| !call.is_source_code(context.input));
        self.extents = calls.map(|call| call.extent).collect();
        self.collect_text(context.input, end);
    }

    /// Sets `text_spans` to the text content before `end`.
    fn collect_text(&mut self, input: &str, end: usize) {
        self.extents.extend(self.collector.ignored_spans.iter().chain(&self.duplicate_extents));
        self.extents.sort_unstable_by_key(|span| span.start);
        let is_content = |gap: &Span| !matches!(gap.trim(input).slice_text(input), "" | EMPTY_CALL_ARRAY);
        self.text_spans.extend(iter_gaps(&self.extents, Span::new(0, end)).filter(is_content));
    }

    /// Returns the text content of `input`. See [`Span::join_trimmed`].
    pub(crate) fn join_text(&self, input: &str) -> String {
        Span::join_trimmed(self.text_spans.iter().copied(), input)
    }
}

impl CallCollector {
    /// Returns the offset before which no further call, and no markup of the last call, can begin.
    pub(super) fn get_decided_end(&self) -> usize {
        let open_call = self.candidates.last().filter(|_| self.is_extent_open);
        open_call.map_or(self.scanner.get_markup_start(), |call| call.extent.start())
    }

    /// Records that the reasoning block that `opening_marker` begins ends at `end`, without a closing marker.
    pub(super) fn end_unclosed_reasoning(&mut self, opening_marker: Span, end: usize) {
        let span = Span::new(opening_marker.start(), end);
        self.end_extent(span.start());
        self.ignored_spans.push(span);
        self.reasoning.push(ReasoningBlock { span, content: Span::new(opening_marker.end(), end) });
    }
}

/// Iterates over the non-empty parts of `range` that none of `spans` covers. `spans` must be sorted by start offset.
pub(super) fn iter_gaps(spans: &[Span], range: Span) -> impl Iterator<Item = Span> {
    let mut start = range.start;
    spans.iter().copied().chain([Span::empty_at(range.end())]).filter_map(move |span| {
        let gap = Span { start, end: span.start.min(range.end) };
        start = start.max(span.end);
        (gap.start < gap.end).then_some(gap)
    })
}
