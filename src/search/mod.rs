//! Finds the cheapest parse hypothesis over all candidates in the input and their choice points.

mod alignment;
mod beam;
mod candidate;
mod cost_sink;
mod example;
mod hypothesis;
mod notation;
#[cfg(test)]
mod oracle;
mod read;
mod restart;
mod scan;
mod template;

pub(crate) use self::candidate::{Candidate, PrecedingContext};
pub(crate) use self::example::{get_introduction, is_example_in_refusal};
pub(crate) use self::restart::trim_closing_markup;
use crate::align::IncrementalAligner;
use crate::align::value_tape::ValueTape;
use crate::context::ParseContext;
use crate::cost::{RepairKind, RepairSet};
use crate::index::NodeIndex;
use crate::options::{Limit, Options};
use crate::scan::ReasoningBlocks;
use crate::span::Span;
use crate::syntax::Reader;
use crate::syntax::tape::{RepairRecord, Tape};
use crate::text::classify::CueCache;

/// The buffers of one parse. After a search they hold the result, or the hypothesis that failed.
#[derive(Debug, Default)]
pub(crate) struct ParseBuffers {
    pub(crate) tape: Tape,
    pub(crate) values: ValueTape,
    /// The result's syntax repairs, each indexed by a tape node.
    pub(crate) syntax_repairs: Vec<RepairRecord>,
    pub(crate) reader: Reader,
    /// Aligns the first value of `tape` into `values` while it is read.
    pub(crate) aligner: IncrementalAligner,
    /// The buffers of a stream, which has read and aligned a prefix of the input.
    pub(crate) suspended: Option<Box<Self>>,
    pub(crate) candidates: Vec<Candidate>,
    /// The reasoning blocks around the candidates.
    pub(crate) reasoning: ReasoningBlocks,
}

impl ParseBuffers {
    /// Returns the syntax repairs of the result, followed by its coercions.
    #[inline]
    pub(crate) fn iter_repairs(&self) -> impl Iterator<Item = &RepairRecord> {
        self.syntax_repairs.iter().chain(&self.values.repairs)
    }

    pub(crate) fn cost(&self) -> u32 {
        let score = self.values.score;
        self.syntax_repairs
            .iter()
            .fold(score.syntax.saturating_add(score.coercion), |cost, repair| cost.saturating_add(repair.kind.cost()))
    }
}

/// The reason that the input has no complete value.
#[derive(Debug)]
pub(crate) enum Failure {
    Empty,
    NotFound,
    Limit(Limit),
    /// The value tape has alignment errors.
    AlignErrors,
    /// A syntax error inside the aligned candidate: its span, and a description of the expected input.
    Unreadable(Span, &'static str),
    /// The value violates constraints that only the validator checks: the paths and messages of the errors.
    Invalid(Vec<(String, String)>),
    /// The spans of two candidates, neither of which is clearly better.
    AmbiguousCandidates(Span, Span),
    /// Several different candidates match the schema: the span and the JSON text of each. The option `candidate` applies.
    SeveralCandidates(Vec<(Span, String)>),
    /// Two hypotheses for one candidate diverge at this offset.
    AmbiguousSyntax(usize),
    /// The input ends inside the value. If `salvage` is true, the value tape holds the partial value.
    Truncated {
        salvage: bool,
    },
    InReasoning(Span),
    /// A line among `key: value` lines may or may not belong to a field.
    UnclearLine(Span),
    /// The text around a call may only mention it rather than make it.
    MayBeMention(Span),
    /// The text around a value asks about it, drafts it, quotes it or uses it in a program.
    UnassertedValue(Span),
    /// The value needs this repair, which is in `disabled_repairs`.
    DisabledRepair(RepairRecord),
    /// A call names a tool that was not offered.
    UnknownTool(Span),
}

/// Fails with the first of `records`, by offset, whose kind is in `disabled_repairs`. The reader ignores that option.
#[inline]
pub(crate) fn check_disabled_repairs<'a>(
    options: &Options,
    records: impl IntoIterator<Item = &'a RepairRecord>,
) -> Result<(), Failure> {
    if options.disabled_repairs == RepairSet::default() {
        return Ok(());
    }
    let disabled = records.into_iter().filter(|record| options.disabled_repairs.contains(record.kind));
    disabled.min_by_key(|record| record.span.start).map_or(Ok(()), |record| Err(Failure::DisabledRepair(*record)))
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// The state of one search over one input.
pub(crate) struct Search<'a> {
    pub(crate) context: &'a ParseContext<'a>,
    /// Whether generation ended normally; `None` if the caller does not know.
    pub(crate) finished: Option<bool>,
    pub(crate) buffers: &'a mut ParseBuffers,
    /// The input segments between reasoning blocks, except the last, and the start offset of the last.
    earlier_segments: Vec<Span>,
    pub(crate) last_segment_start: usize,
    /// The end offset of the last example in a refusal.
    example_end: Option<usize>,
    /// The offset at which a restarted object must end, once it is needed.
    content_end: Option<usize>,
    /// The spans of templates and schema echoes. Blocks of lines inside them are ignored too.
    pub(crate) template_spans: Vec<Span>,
    /// The spans of all candidates, in input order, if there are several.
    pub(crate) candidate_spans: Vec<Span>,
    /// The spans of citations such as `[3]`, in input order.
    pub(crate) citation_spans: Vec<Span>,
    /// The cues of the sentences that introduce the last candidates.
    pub(crate) cue_cache: CueCache<2>,
}

/// Clears `buffers` for a search of `context.input`.
#[inline]
pub(crate) fn start_search<'a>(
    context: &'a ParseContext<'a>,
    finished: Option<bool>,
    buffers: &'a mut ParseBuffers,
) -> Result<Search<'a>, Failure> {
    if context.input.len() > context.options.max_bytes {
        return Err(Limit::Bytes.into());
    }
    buffers.tape.truncate(NodeIndex::ROOT, 0);
    buffers.syntax_repairs.clear();
    buffers.candidates.clear();
    buffers.reasoning.clear();
    buffers.aligner.reset();
    Ok(Search {
        context,
        finished,
        buffers,
        earlier_segments: Vec::new(),
        last_segment_start: 0,
        example_end: None,
        content_end: None,
        template_spans: Vec::new(),
        candidate_spans: Vec::new(),
        citation_spans: Vec::new(),
        cue_cache: CueCache::new(),
    })
}

impl Search<'_> {
    /// Reads the candidates in the input into the buffers.
    #[inline]
    pub(crate) fn find_candidates(&mut self) -> Result<(), Failure> {
        let scan_result = self.scan_candidates();
        self.buffers.suspended = None;
        scan_result
    }

    pub(crate) fn get_segments(&self) -> Vec<Span> {
        self.earlier_segments
            .iter()
            .copied()
            .chain([Span::new(self.last_segment_start, self.context.input.len())])
            .collect()
    }

    /// Returns the text between `offset` and the candidate or reasoning before it. `previous_end` is the end offset of
    /// that candidate.
    pub(crate) fn get_text_since(&self, previous_end: usize, offset: usize) -> &str {
        let index = self.earlier_segments.partition_point(|segment| segment.end() < offset);
        let segment_start = self.earlier_segments.get(index).map_or(self.last_segment_start, |segment| segment.start());
        &self.context.input[segment_start.max(previous_end).min(offset)..offset]
    }

    /// Returns the skipped text before and after `candidate`, up to the nearest candidate, template or reasoning.
    pub(crate) fn get_surrounding_text(&self, candidate: &Candidate) -> [Span; 2] {
        let span = candidate.span;
        let last_segment = Span::new(self.last_segment_start, self.context.input.len());
        let mut bounds =
            self.earlier_segments.iter().copied().find(|segment| span.end <= segment.end).unwrap_or(last_segment);
        for other in self.candidate_spans.iter().chain(&self.template_spans) {
            if other.end <= span.start {
                bounds.start = bounds.start.max(other.end);
            } else if other.start >= span.end {
                bounds.end = bounds.end.min(other.start);
            }
        }
        [
            Span { start: bounds.start.min(span.start), end: span.start },
            Span { start: span.end, end: bounds.end.max(span.end) },
        ]
    }

    /// Records the syntax repairs and surrounding text of the aligned `candidate` as those of the result.
    pub(crate) fn accept_candidate(&mut self, candidate: &Candidate) {
        let input = self.context.input;
        std::mem::swap(&mut self.buffers.syntax_repairs, &mut self.buffers.tape.repairs);
        self.buffers.syntax_repairs.truncate(candidate.repairs.end);
        self.buffers.syntax_repairs.drain(..candidate.repairs.start);
        for surrounding in [Span::new(0, candidate.span.start()), Span::new(candidate.span.end(), input.len())] {
            if let Some(span) = surrounding.find_non_blank(input) {
                self.buffers.syntax_repairs.push(RepairRecord {
                    kind: RepairKind::SurroundingText,
                    span,
                    index: candidate.root.to_raw(),
                });
            }
        }
    }
}
