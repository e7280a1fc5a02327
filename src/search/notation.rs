//! Values in XML, sections and tables as candidates.

use super::Search;
use super::candidate::{Candidate, Confidence};
use crate::index::NodeIndex;
use crate::limit::Limit;
use crate::scan::MarkupLexer;
use crate::syntax::Termination;
use crate::syntax::notation::NotationReader;
use crate::text::vocabulary::CONJUNCTIONS;

impl Search<'_> {
    /// Reads the value of `reader`, and stores it as a candidate if it can be the result. Returns its end offset, or
    /// `None` if it is only text.
    pub(super) fn collect_notation(
        &mut self,
        lexer: &MarkupLexer<'_>,
        reader: &mut NotationReader,
        is_fenced: bool,
        rescan_budget: &mut usize,
    ) -> Result<Option<usize>, Limit> {
        let tape = &mut self.buffers.tape;
        let (root, repair_start) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
        tape.begin();
        let block = reader.run(&self.context.create_reader_input(), tape).map_err(|_| Limit::Depth)?;
        let mut candidate = Candidate {
            termination: block.termination,
            syntax_error: block.syntax_error,
            is_fenced,
            is_undelimited: block.is_undelimited,
            unclear_line: block.unclear_span,
            ..Candidate::new(tape, root, repair_start, block.span)
        };
        let text = block.span.slice_text(lexer.text);
        // An element that is never closed may only mention a field, or be a draft inside reasoning.
        let is_text = !candidate.is_complete() || matches!(reader, NotationReader::Sections(_));
        let is_mention = || {
            block.termination != Termination::Closed
                && self.buffers.tape.nodes[root].size <= 2
                && (!self.get_view().begins_line(&candidate) || text.contains("{\""))
        };
        // "between <answer> and </answer>", "Use the [[ ## answer ## ]] marker".
        let is_in_sentence = || {
            let (nodes, before) = (&self.buffers.tape.nodes[root.get()..], &lexer.text[..block.span.start()]);
            let [_, _, value] = nodes else { return false };
            let is_padded = lexer.text[..value.body.start()].ends_with(' ')
                && (block.is_undelimited && is_text || lexer.has_prefix(value.body.end(), " "));
            is_padded
                && before.trim_end_matches(' ').ends_with(char::is_alphabetic)
                && (is_text || CONJUNCTIONS.contains(value.body.slice_text(lexer.text)))
        };
        if is_in_sentence() || is_text && (is_mention() || lexer.find_reasoning_end_within(block.span).is_some()) {
            self.buffers.discard_candidate(&candidate);
            *rescan_budget = rescan_budget.checked_sub(text.len()).ok_or(Limit::Fuel)?;
            return Ok(None);
        }
        let confidence = self.get_view().classify_placeholders(&candidate, false).unwrap_or(Confidence::Strong);
        match self.classify_example(&candidate, confidence) {
            Confidence::Template | Confidence::Text => {
                self.buffers.discard_candidate(&candidate);
                self.template_spans.push(block.span);
            }
            confidence => {
                candidate.is_weak = confidence == Confidence::Weak;
                self.push_candidate(candidate)?;
            }
        }
        Ok(Some(block.span.end()))
    }
}
