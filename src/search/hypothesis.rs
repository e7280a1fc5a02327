//! Finds the cheapest parse hypothesis for the value at one offset.

use super::candidate::Candidate;
use super::{ParseBuffers, beam};
use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::lexer::Lexer;
use crate::lexer::constructor::get_class_name;
use crate::options::Limit;
use crate::span::Span;
use crate::syntax::{Mode, Stop, Termination};

impl ParseBuffers {
    /// Appends the value at `start` to the tape, using `decisions` if given and the default actions otherwise.
    pub(crate) fn read_candidate(
        &mut self,
        context: &ParseContext<'_>,
        start: usize,
        decisions: Option<&beam::DecisionList>,
    ) -> Result<Candidate, Limit> {
        let input = context.create_reader_input();
        let (root, repair_start) = (NodeIndex::from_end(&self.tape.nodes), self.tape.repairs.len());
        if root == NodeIndex::ROOT {
            self.aligner.stop();
        }
        self.tape.begin();
        let stop = if let Some(decisions) = decisions {
            decisions.replay_decisions(start, &mut self.reader, &input, &mut self.tape)
        } else {
            self.reader.start(start, Mode::First);
            self.reader.run(&input, &mut self.tape, usize::MAX)
        };
        self.create_candidate(start, root, repair_start, stop)
    }

    /// Like `read_candidate` with the default actions. The first value on the tape is aligned in the same pass.
    #[inline]
    pub(super) fn read_answer_candidate(
        &mut self,
        context: &ParseContext<'_>,
        start: usize,
    ) -> Result<Candidate, Limit> {
        if !self.tape.nodes.is_empty() {
            return self.read_candidate(context, start, None);
        }
        let stop = self.read_first_value(context, start);
        self.create_candidate(start, NodeIndex::ROOT, 0, stop)
    }

    /// Returns the candidate that the reader has read from the offset `start` until `stop`.
    #[inline]
    fn create_candidate(
        &mut self,
        start: usize,
        root: NodeIndex,
        repair_start: usize,
        stop: Stop,
    ) -> Result<Candidate, Limit> {
        let (reader, tape) = (&mut self.reader, &mut self.tape);
        if stop == Stop::TooDeep {
            return Err(Limit::Depth);
        }
        let syntax_error = (stop == Stop::SyntaxError).then_some(reader.syntax_error);
        if syntax_error.is_some() {
            reader.abandon(tape);
        }
        let span = Span::new(start, syntax_error.map_or(reader.get_offset(), |(span, _)| span.end()));
        Ok(Candidate {
            termination: reader.termination,
            syntax_error,
            ambiguous_offset: reader.ambiguity.ambiguous_offset,
            ..Candidate::new(tape, root, repair_start, span)
        })
    }

    /// Returns whether another hypothesis may be cheaper than `first`, the most recently read candidate.
    pub(crate) fn needs_search(&self, first: &Candidate) -> bool {
        let ambiguity = self.reader.ambiguity;
        ambiguity.has_choice_point
            || ambiguity.is_unbalanced
            || ambiguity.has_unexpected_tail
            || first.syntax_error.is_some()
    }

    /// Replaces `first`, the most recently read candidate, with the cheapest hypothesis.
    pub(crate) fn run_beam_search(&mut self, context: &ParseContext<'_>, first: Candidate) -> Result<Candidate, Limit> {
        let mut best_hypothesis = self.find_cheapest_hypothesis(context, first)?;
        if best_hypothesis.syntax_error.is_some() {
            // Values nested in a malformed value are not separate candidates.
            best_hypothesis.span.end = find_balanced_end(context, best_hypothesis.span) as u32;
        }
        Ok(best_hypothesis)
    }

    fn find_cheapest_hypothesis(&mut self, context: &ParseContext<'_>, first: Candidate) -> Result<Candidate, Limit> {
        #[cfg(feature = "ablation")]
        if context.options.first_reading {
            return Ok(first);
        }
        let start = first.span.start();
        let mode = if self.reader.ambiguity.is_unbalanced { Mode::Rebalance } else { Mode::Explore };
        let Some((best_hypothesis, tied_hypotheses)) =
            beam::search_hypotheses(context, &context.create_reader_input(), start, mode)?
        else {
            // The first pass may have skipped a quote at which every hypothesis has a syntax error.
            let unpaired_quote_error =
                (first.termination == Termination::Closed).then_some((first.span, "a value with paired quotes"));
            return Ok(Candidate { syntax_error: first.syntax_error.or(unpaired_quote_error), ..first });
        };
        if first.syntax_error.is_some() && best_hypothesis.is_truncated {
            return Ok(first);
        }
        self.tape.truncate(first.root, first.repairs.start);
        let mut candidate = Candidate {
            tied_hypotheses: tied_hypotheses.into(),
            is_fenced: first.is_fenced,
            ..self.read_candidate(context, start, Some(&best_hypothesis))?
        };
        if self.reader.ambiguity.has_unexpected_tail {
            let end = candidate.span.end();
            let tail = Span::new(end, Lexer::new(context.input).find_line_end(end));
            candidate.syntax_error = Some((tail, "the end of the value"));
            candidate.span.end = tail.end;
        }
        Ok(candidate)
    }
}

/// Returns the offset at which the brackets opened in `parsed_span` balance by count, or that of the next fence.
fn find_balanced_end(context: &ParseContext<'_>, parsed_span: Span) -> usize {
    let text = context.input;
    let is_constructor = get_class_name(parsed_span.slice_text(text)).is_some();
    let (opening_delimiter, closing_delimiter) =
        if context.is_python_call || is_constructor { (b'(', b')') } else { (b'{', b'}') };
    let mut depth =
        usize::from(!is_constructor && !parsed_span.slice_text(text).starts_with([char::from(opening_delimiter), '[']));
    for (offset, byte) in text.bytes().enumerate().skip(parsed_span.start()) {
        match byte {
            _ if byte == opening_delimiter || byte == b'[' => depth += 1,
            _ if byte == closing_delimiter || byte == b']' => depth = depth.saturating_sub(1),
            b'`' if offset >= parsed_span.end() && text[offset..].starts_with("```") => return offset,
            _ => {}
        }
        if depth == 0 && offset + 1 >= parsed_span.end() && text.is_char_boundary(offset + 1) {
            return offset + 1;
        }
    }
    text.len()
}
