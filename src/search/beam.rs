//! Beam search over the choice points of one candidate.
//!
//! Hypotheses advance through the input in lockstep. Two with the same offset and state have identical continuations,
//! so only the cheaper is kept. This resolves each choice point within its own value, and keeps the running time linear
//! in the number of values.

use std::cell::RefCell;
use std::rc::Rc;

use super::cost_sink::CostSink;
use crate::context::ParseContext;
use crate::cost::beam_limit::{BEAM_THRESHOLD, BEAM_WIDTH, MAX_CONSUMED_KEY_COUNT, MAX_TIE_COUNT};
use crate::cost::{MARGIN, fuel, penalty};
use crate::lexer::{Lexer, TokenKind};
use crate::options::Limit;
use crate::scan::{Marker, MarkerTable, MarkupLexer, Role};
use crate::span::Span;
use crate::syntax::tape::{Sink, Tape};
use crate::syntax::{Input, Mode, Reader, RecoveryAction, Stop, Termination};

/// The reader's offset and depth at a choice point. Choice points can share an offset, but not both values.
type ChoicePosition = (usize, usize);

/// A non-default recovery action, linked to the previous one.
struct DecisionNode {
    position: ChoicePosition,
    action: RecoveryAction,
    previous_node: Option<Rc<DecisionNode>>,
}

impl Drop for DecisionNode {
    /// Drops the list iteratively, since a long input would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.previous_node.take();
        while let Some(mut node) = next.and_then(Rc::into_inner) {
            next = node.previous_node.take();
        }
    }
}

/// The non-default recovery actions of a hypothesis, in reverse input order.
#[derive(Clone, Debug)]
pub(crate) struct DecisionList {
    decisions: Vec<(ChoicePosition, RecoveryAction)>,
    mode: Mode,
    pub(super) is_truncated: bool,
    /// The offset at which this hypothesis diverges from the best one.
    pub(crate) divergence_offset: usize,
}

impl DecisionList {
    pub(super) fn replay_decisions(
        &self,
        start: usize,
        reader: &mut Reader,
        input: &Input<'_>,
        tape: &mut Tape,
    ) -> Stop {
        let mut decisions = self.decisions.iter().rev().peekable();
        reader.start(start, self.mode);
        loop {
            match reader.run(input, tape, usize::MAX) {
                Stop::ChoicePoint => {
                    let actions = reader.get_choice_point().0;
                    let recorded_decision = decisions.next_if(|(position, action)| {
                        *position == (reader.get_offset(), reader.get_depth()) && actions.contains(action)
                    });
                    reader.select_action(recorded_decision.map_or(actions[0], |(_, action)| *action));
                }
                stop => return stop,
            }
        }
    }
}

#[derive(Clone)]
struct Hypothesis<'a> {
    reader: Reader,
    sink: CostSink<'a>,
    decisions: Option<Rc<DecisionNode>>,
    /// Hypotheses merged into this one within `MARGIN` of its cost: their decisions, and the number of this one's
    /// decisions that they replace.
    tied_hypotheses: Vec<(Option<Rc<DecisionNode>>, usize)>,
    decision_count: usize,
    /// Another hypothesis read more members after the offset at which this one ended.
    is_superseded: bool,
    /// It ended before a closing tag or the next call, so the following text contains none of its members.
    precedes_boundary: bool,
}

impl Hypothesis<'_> {
    fn iter_decisions(node: Option<&Rc<DecisionNode>>) -> impl Iterator<Item = (ChoicePosition, RecoveryAction)> {
        std::iter::successors(node, |node| node.previous_node.as_ref()).map(|node| (node.position, node.action))
    }

    fn is_truncated(&self) -> bool {
        self.reader.termination != Termination::Closed
    }

    /// Merges `other`, which has the same continuation, keeping the cheaper of the two.
    fn merge_hypothesis(&mut self, mut other: Self) {
        if other.sink.cost < self.sink.cost {
            std::mem::swap(self, &mut other);
        }
        let (retained_sink, merged_sink) = (&self.sink, &other.sink);
        if merged_sink.cost < retained_sink.cost + MARGIN
            && merged_sink.digest != retained_sink.digest
            && merged_sink.mismatch_count <= retained_sink.mismatch_count + 1
            && self.tied_hypotheses.len() < MAX_TIE_COUNT
        {
            self.tied_hypotheses.push((other.decisions, self.decision_count));
        }
    }
}

struct Beam<'a> {
    text: &'a str,
    marker_table: &'a MarkerTable,
    start: usize,
    is_python_call: bool,
    active_hypotheses: Vec<Hypothesis<'a>>,
    completed_hypotheses: Vec<Hypothesis<'a>>,
}

/// Returns the cheapest hypothesis for the value at `start` and its ties, or `None` if all have syntax errors.
pub(super) fn search_hypotheses(
    context: &ParseContext<'_>,
    input: &Input<'_>,
    start: usize,
    mode: Mode,
) -> Result<Option<(DecisionList, Vec<DecisionList>)>, Limit> {
    let scratch = RefCell::default();
    let mut reader = Reader::default();
    reader.start(start, mode);
    let first = Hypothesis {
        reader,
        sink: CostSink::new(context, &scratch),
        decisions: None,
        tied_hypotheses: Vec::new(),
        decision_count: 0,
        is_superseded: false,
        precedes_boundary: false,
    };
    let mut beam = Beam {
        text: context.input,
        marker_table: context.get_marker_table(),
        start,
        is_python_call: context.is_python_call,
        active_hypotheses: vec![first],
        completed_hypotheses: Vec::new(),
    };
    while let Some(index) =
        (0..beam.active_hypotheses.len()).min_by_key(|&index| beam.active_hypotheses[index].reader.get_offset())
    {
        let mut hypothesis = beam.active_hypotheses.swap_remove(index);
        let start_offset = hypothesis.reader.get_offset();
        let is_only_hypothesis = beam.active_hypotheses.is_empty()
            && beam.completed_hypotheses.iter().all(|other| other.is_superseded || other.is_truncated());
        let stop = hypothesis.reader.run(
            input,
            &mut hypothesis.sink,
            if is_only_hypothesis { usize::MAX } else { start_offset + 1 },
        );
        context.consume_fuel(fuel::get_hypothesis_steps(
            hypothesis.reader.get_depth(),
            hypothesis.reader.get_offset().saturating_sub(start_offset),
        ))?;
        match stop {
            Stop::Paused => beam.insert_hypothesis(hypothesis),
            Stop::ChoicePoint => beam.expand_choice_point(hypothesis),
            Stop::Done => beam.complete_hypothesis(hypothesis),
            Stop::SyntaxError => beam.prune_after_syntax_error(&hypothesis),
            Stop::TooDeep | Stop::NeedMore => {}
        }
    }
    Ok(beam.select_best(mode))
}

/// Returns whether to explore `action`. A closing delimiter is moved only if the schema expects `key` on its other
/// side.
pub(super) fn should_explore_action(
    sink: &CostSink<'_>,
    default_action: RecoveryAction,
    action: RecoveryAction,
    key: Span,
) -> bool {
    match (default_action, action) {
        (RecoveryAction::Accept, RecoveryAction::InsertClosingDelimiter) => {
            sink.check_missing_field(key) == (false, true)
        }
        (RecoveryAction::Accept, RecoveryAction::DropClosingDelimiter) => {
            sink.check_missing_field(key) == (true, false)
        }
        _ => true,
    }
}

impl<'a> Beam<'a> {
    fn expand_choice_point(&mut self, mut hypothesis: Hypothesis<'a>) {
        let (actions, key) = hypothesis.reader.get_choice_point();
        for &action in &actions[1..] {
            if should_explore_action(&hypothesis.sink, actions[0], action, key) {
                let mut other = hypothesis.clone();
                let position = (hypothesis.reader.get_offset(), hypothesis.reader.get_depth());
                other.decisions =
                    Some(Rc::new(DecisionNode { position, action, previous_node: other.decisions.take() }));
                other.decision_count += 1;
                other.reader.select_action(action);
                self.active_hypotheses.push(other);
            }
        }
        hypothesis.reader.select_action(actions[0]);
        self.active_hypotheses.push(hypothesis);
    }

    fn insert_hypothesis(&mut self, hypothesis: Hypothesis<'a>) {
        let (offset, cost) = (hypothesis.reader.get_offset(), hypothesis.sink.cost);
        let is_beyond_threshold = |other: &Hypothesis<'_>| {
            !other.is_superseded
                && !other.is_truncated()
                && other.sink.cost.saturating_add(penalty::UNEXPECTED_TAIL + BEAM_THRESHOLD) < cost
        };
        if self.completed_hypotheses.iter().any(is_beyond_threshold) && hypothesis.reader.is_in_string() {
            return;
        }
        // Consuming another closing delimiter does not count as reading another member.
        let follows_closing_delimiter = self.is_python_call && self.text[..offset].ends_with([']', '}', ')']);
        if !hypothesis.reader.is_in_string() && !follows_closing_delimiter {
            for other in self
                .completed_hypotheses
                .iter_mut()
                .filter(|other| other.reader.get_offset() < offset && !other.precedes_boundary)
            {
                other.is_superseded |= cost < other.sink.cost + penalty::UNEXPECTED_TAIL;
            }
        }
        match self.active_hypotheses.iter_mut().find(|other| {
            other.reader.has_same_state(&hypothesis.reader) && other.sink.has_same_state(&hypothesis.sink)
        }) {
            Some(other) => other.merge_hypothesis(hypothesis),
            None => self.active_hypotheses.push(hypothesis),
        }
        // A hypothesis at a later offset already includes the cost of more input, so it is not comparable.
        self.active_hypotheses.retain(|other| {
            other.reader.get_offset() > offset || other.sink.cost <= cost.saturating_add(BEAM_THRESHOLD)
        });
        if self.active_hypotheses.len() > BEAM_WIDTH {
            self.active_hypotheses.sort_by_key(|hypothesis| hypothesis.sink.cost);
            self.active_hypotheses.truncate(BEAM_WIDTH);
        }
    }

    /// Prunes hypotheses that avoid the syntax error of `failed_hypothesis` by consuming the preceding members into a
    /// string.
    fn prune_after_syntax_error(&mut self, failed_hypothesis: &Hypothesis<'a>) {
        self.active_hypotheses.retain(|other| {
            other.reader.get_offset() < failed_hypothesis.reader.get_offset()
                || other.sink.cost < failed_hypothesis.sink.cost
                || other.sink.key_count + MAX_CONSUMED_KEY_COUNT >= failed_hypothesis.sink.key_count
        });
    }

    fn complete_hypothesis(&mut self, mut hypothesis: Hypothesis<'a>) {
        // Any input can be parsed as a truncated value, so only the default hypothesis may end that way.
        if hypothesis.reader.termination == Termination::Truncated
            && hypothesis.decisions.is_some()
            && self.completed_hypotheses.len() + self.active_hypotheses.len() > 0
        {
            hypothesis.sink.cost = hypothesis.sink.cost.saturating_add(u32::MAX / 2);
        }
        let penalties = [
            (hypothesis.reader.termination == Termination::Truncated, penalty::TRUNCATED),
            (hypothesis.reader.ambiguity.has_unexpected_tail, penalty::UNEXPECTED_TAIL),
        ];
        hypothesis.sink.cost = penalties
            .iter()
            .filter(|entry| entry.0)
            .fold(hypothesis.sink.cost, |cost, entry| cost.saturating_add(entry.1));
        hypothesis.precedes_boundary =
            !hypothesis.is_truncated() && self.is_value_boundary(hypothesis.reader.get_offset());
        // A hypothesis that ended inside this one's last string skips the rest of it.
        if let Some(body_offset) = hypothesis.reader.get_paired_string_offset().filter(|_| !hypothesis.is_truncated()) {
            let end = hypothesis.reader.get_offset();
            for other in &mut self.completed_hypotheses {
                if (body_offset..end).contains(&other.reader.get_offset()) && !other.precedes_boundary {
                    other.sink.add_penalty(penalty::get_skip_penalty(end - other.reader.get_offset()));
                }
            }
        }
        self.completed_hypotheses.push(hypothesis);
        if self.completed_hypotheses.len() > BEAM_WIDTH {
            // The earliest hypotheses are the most likely to have ended prematurely.
            let superseded_index = self.completed_hypotheses.iter().position(|other| other.is_superseded);
            let costliest_index =
                (0..self.completed_hypotheses.len()).max_by_key(|&index| self.completed_hypotheses[index].sink.cost);
            self.completed_hypotheses.remove(superseded_index.or(costliest_index).unwrap_or(0));
        }
    }

    /// Returns whether a closing tag on its own line, another call, or a sibling value follows `offset`.
    fn is_value_boundary(&self, offset: usize) -> bool {
        let lexer = Lexer::new(self.text);
        let find_name_end = |name_offset: usize| {
            lexer.with_lookahead(name_offset, |lexer| {
                lexer.skip_while(name_offset, |byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
            })
        };
        // In `print(f(…))`, another parenthesis precedes the next line.
        let next = lexer.next_token(offset + usize::from(self.is_python_call && lexer.has_prefix(offset, ")")));
        let is_new_line = lexer.has_line_break(offset, next.start);
        let after_separator = if next.kind == TokenKind::Comma { lexer.skip_space(next.end) } else { next.start };
        if self.is_python_call && (is_new_line || next.kind == TokenKind::Comma) {
            let end = find_name_end(after_separator);
            if end > after_separator && lexer.has_prefix(end, "(") {
                return true;
            }
        }
        let get_first_key = |brace_offset: usize| {
            let quote = lexer.has_prefix(brace_offset, "{").then(|| lexer.next_token(brace_offset + 1))?;
            let key =
                matches!(quote.kind, TokenKind::Quote(_)).then(|| &self.text[quote.end..find_name_end(quote.end)]);
            key.filter(|key| !key.is_empty())
        };
        let is_sibling = || {
            (is_new_line || lexer.has_prefix(next.start, ";"))
                && get_first_key(after_separator).is_some_and(|key| Some(key) == get_first_key(self.start))
        };
        (next.kind == TokenKind::Boundary && lexer.has_prefix(next.start, "<") && is_new_line)
            || (lexer.has_prefix(next.start, "[")
                && MarkupLexer::new(lexer.text, self.marker_table)
                    .match_marker(next.start)
                    .and_then(Marker::get_opening_role)
                    == Some(Role::CallStart))
            || is_sibling()
    }

    fn select_best(mut self, mode: Mode) -> Option<(DecisionList, Vec<DecisionList>)> {
        // Discard hypotheses that ended before members that another hypothesis read.
        let is_eligible = |hypothesis: &&Hypothesis<'_>| !hypothesis.is_truncated() || hypothesis.decisions.is_none();
        let max_offset = self
            .completed_hypotheses
            .iter()
            .filter(is_eligible)
            .map(|hypothesis| hypothesis.reader.get_offset())
            .max()
            .unwrap_or(0);
        self.completed_hypotheses
            .retain(|hypothesis| !hypothesis.is_superseded || hypothesis.reader.get_offset() >= max_offset);
        self.completed_hypotheses.sort_by_key(|hypothesis| (hypothesis.sink.cost, !hypothesis.is_truncated()));
        let mut completed_hypotheses = self.completed_hypotheses.into_iter();
        let mut best_hypothesis = completed_hypotheses.next()?;
        for other in completed_hypotheses {
            if other.reader.termination == Termination::Truncated
                && other.sink.cost < best_hypothesis.sink.cost.saturating_add(MARGIN)
                && !best_hypothesis.is_truncated()
            {
                // Within `MARGIN`, prefer truncation, so that truncated input is not reported as complete.
                best_hypothesis = other;
            } else if !best_hypothesis.is_truncated() {
                best_hypothesis.merge_hypothesis(other);
            }
        }
        let decisions: Vec<_> = Hypothesis::iter_decisions(best_hypothesis.decisions.as_ref()).collect();
        let tied_hypotheses = best_hypothesis.tied_hypotheses.iter().map(|(tied_decisions, replaced_count)| {
            let (later_decisions, replaced_decisions) = decisions.split_at(decisions.len() - replaced_count);
            let tied_decisions: Vec<_> = Hypothesis::iter_decisions(tied_decisions.as_ref()).collect();
            let shared_count =
                tied_decisions.iter().rev().zip(replaced_decisions.iter().rev()).take_while(|(a, b)| a == b).count();
            let divergence_offset = [&tied_decisions[..], replaced_decisions]
                .iter()
                .filter_map(|decisions| Some(decisions.iter().rev().nth(shared_count)?.0.0))
                .min()
                .unwrap_or(0);
            DecisionList {
                decisions: [later_decisions, &tied_decisions].concat(),
                mode,
                is_truncated: false,
                divergence_offset,
            }
        });
        let tied_hypotheses = tied_hypotheses.collect();
        Some((
            DecisionList {
                decisions,
                mode,
                is_truncated: best_hypothesis.reader.termination == Termination::Truncated,
                divergence_offset: 0,
            },
            tied_hypotheses,
        ))
    }
}
