//! Aligns one candidate and checks that it is a complete, valid instance of the schema.

use super::candidate::Candidate;
use super::{Failure, ParseBuffers};
use crate::align::value_tape::{Checkpoint, ValueKind};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::output::collect_validation_errors;
use crate::syntax::Termination;
use crate::syntax::tape::RepairRecord;

impl ParseBuffers {
    /// Appends `candidate` to the value tape. Fails if it is truncated, ambiguous, malformed or invalid.
    pub(crate) fn align_candidate(
        &mut self,
        context: &ParseContext<'_>,
        candidate: &Candidate,
        finished: Option<bool>,
    ) -> Result<(), Failure> {
        let (checkpoint, is_complete) = (self.values.create_checkpoint(), is_input_complete(candidate, finished));
        context.align(&self.tape.nodes, candidate.root, context.schema.root, is_complete, &mut self.values)?;
        self.check_alignment(context, candidate, finished, checkpoint)
    }

    /// Like `align_candidate`, with `candidate` as the only value. It is not aligned again if it was while it was read.
    #[inline]
    pub(crate) fn align_root_candidate(
        &mut self,
        context: &ParseContext<'_>,
        candidate: &Candidate,
        finished: Option<bool>,
    ) -> Result<(), Failure> {
        if candidate.root == NodeIndex::ROOT && self.aligner.finish(context, &self.tape.nodes, &mut self.values) {
            return self.check_alignment(context, candidate, finished, Checkpoint::default());
        }
        self.aligner.stop();
        self.values.clear();
        self.align_candidate(context, candidate, finished)
    }

    /// Checks `candidate`, whose alignment began at `checkpoint`.
    fn check_alignment(
        &self,
        context: &ParseContext<'_>,
        candidate: &Candidate,
        finished: Option<bool>,
        checkpoint: Checkpoint,
    ) -> Result<(), Failure> {
        let is_complete = is_input_complete(candidate, finished);
        if let Some(span) = candidate.unclear_line {
            return Err(Failure::UnclearLine(span));
        }
        if let Some((span, expected)) = candidate.syntax_error {
            return Err(Failure::Unreadable(span, expected));
        }
        if let Some(offset) = candidate.ambiguous_offset {
            return Err(Failure::AmbiguousSyntax(offset as usize));
        }
        let has_errors = self.values.errors.len() > checkpoint.error_count;
        let is_truncated = match candidate.termination {
            Termination::Truncated => true,
            _ if candidate.has_omission() => true,
            // An array inside an encoded string has its repairs on the value tape.
            _ if self.values.repairs[checkpoint.repair_count..]
                .iter()
                .any(|repair| repair.kind == RepairKind::Truncated) =>
            {
                true
            }
            Termination::AfterComma => !is_complete,
            Termination::Open if finished == Some(false) => true,
            Termination::Open => {
                // A closing delimiter inserted before a member could equally belong after the truncation point.
                let is_moved = |repair: &RepairRecord| {
                    repair.kind == RepairKind::MissingCloser && repair.span.end < candidate.span.end
                };
                !is_complete && (has_errors || self.tape.repairs[candidate.repairs.clone()].iter().any(is_moved))
            }
            // A single element may be the first line of JSON Lines.
            Termination::Closed => {
                // In `[{"a": 1]` the last delimiter may be the object's.
                let is_last = |repair: &RepairRecord| {
                    repair.kind == RepairKind::MissingCloser && repair.span.end() + 1 == context.input.len()
                };
                finished == Some(false)
                    && (candidate.is_undelimited
                        || self.tape.repairs[candidate.repairs.clone()].iter().any(is_last)
                        || self.is_wrapped() && !candidate.is_fenced)
            }
        };
        // The validator cannot check aliases, which only the target type declares.
        let skips_validator = has_errors || self.values.score.alias_count > checkpoint.score.alias_count;
        let validation_errors =
            if skips_validator { Vec::new() } else { self.run_validator(context, checkpoint.next_item) };
        match (is_truncated, has_errors, validation_errors.is_empty()) {
            (true, _, is_valid) => Err(Failure::Truncated { salvage: is_valid && !has_errors }),
            (false, true, _) => Err(Failure::AlignErrors),
            (false, false, false) => Err(Failure::Invalid(validation_errors)),
            (false, false, true) => Ok(()),
        }
    }

    /// Returns the paths and messages of the validation errors in `item`; empty if the schema has no validator.
    fn run_validator(&self, context: &ParseContext<'_>, item: ItemIndex) -> Vec<(String, String)> {
        let Some(validator) = &context.schema.validator else { return Vec::new() };
        collect_validation_errors(validator, &context.schema.big_integers, self.values.view(context.input), item)
    }

    /// Returns the kinds of the repairs to the root value.
    pub(crate) fn iter_root_repairs(&self) -> impl Iterator<Item = RepairKind> {
        self.values.repairs.iter().take_while(|repair| repair.index == 0).map(|repair| repair.kind)
    }

    /// Returns whether the root value is an array created by wrapping a single element.
    pub(crate) fn is_wrapped(&self) -> bool {
        let is_array = matches!(self.values.items.first().map(|item| item.kind), Some(ValueKind::Array { .. }));
        is_array && self.iter_root_repairs().any(|kind| kind == RepairKind::Wrapped)
    }
}

/// Returns whether nothing was meant to follow `candidate`, if the input ends inside it.
fn is_input_complete(candidate: &Candidate, finished: Option<bool>) -> bool {
    match candidate.termination {
        Termination::Truncated => false,
        _ if candidate.is_undelimited => finished != Some(false),
        _ => finished == Some(true),
    }
}
