//! Compares the beam search with exhaustive enumeration of the choice points, on small inputs.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::cost_sink::CostSink;
use super::{Candidate, Failure, ParseBuffers, beam};
use crate::context::ParseContext;
use crate::cost::beam_limit::BEAM_THRESHOLD;
use crate::cost::{MARGIN, penalty};
use crate::index::ItemIndex;
use crate::options::Options;
use crate::output;
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::tape::Tape;
use crate::syntax::{Mode, Reader, Stop, Termination};

/// One sequence of recovery actions that consumes the entire input.
#[derive(Debug)]
struct Hypothesis {
    cost: u32,
    /// Its value as JSON, if it matches the schema.
    value: Option<String>,
    /// It reaches the end of the input inside the value.
    is_truncated: bool,
    /// The reader reported an ambiguous offset.
    is_ambiguous: bool,
}

/// Appends every hypothesis reachable from `reader` to `hypotheses`. `sink` and `tape` receive the same events.
fn enumerate_hypotheses(
    context: &ParseContext<'_>,
    mut reader: Reader,
    mut sink: CostSink<'_>,
    tape: &Tape,
    hypotheses: &mut Vec<Hypothesis>,
) {
    let mut buffers = ParseBuffers { tape: tape.clone(), ..ParseBuffers::default() };
    reader.clone().run(&context.create_reader_input(), &mut buffers.tape, usize::MAX);
    match reader.run(&context.create_reader_input(), &mut sink, usize::MAX) {
        Stop::ChoicePoint => {
            let (actions, key) = reader.get_choice_point();
            for &action in actions.iter().filter(|&&action| beam::should_explore_action(&sink, actions[0], action, key))
            {
                let mut next = reader.clone();
                next.select_action(action);
                enumerate_hypotheses(context, next, sink.clone(), &buffers.tape, hypotheses);
            }
        }
        Stop::Done if reader.termination == Termination::Closed && reader.get_offset() == context.input.len() => {
            let (span, ambiguous_offset) = (Span::new(0, reader.get_offset()), reader.ambiguity.ambiguous_offset);
            let is_valid = buffers
                .align_candidate(context, &Candidate { span, ambiguous_offset, ..Candidate::default() }, None)
                .is_ok();
            hypotheses.push(Hypothesis {
                is_truncated: false,
                is_ambiguous: ambiguous_offset.is_some(),
                cost: sink.cost,
                value: is_valid.then(|| output::to_json(buffers.values.view(context.input), ItemIndex::ROOT)),
            });
        }
        Stop::Done if reader.termination == Termination::Truncated => {
            hypotheses.push(Hypothesis {
                is_truncated: true,
                is_ambiguous: false,
                cost: sink.cost + penalty::TRUNCATED,
                value: None,
            });
        }
        Stop::Done if reader.ambiguity.ambiguous_offset.is_some() => {
            hypotheses.push(Hypothesis { is_truncated: true, is_ambiguous: true, cost: sink.cost, value: None });
        }
        _ => {}
    }
}

/// Checks the search result for `input`, and returns the number of hypotheses.
fn check_input(schema: &Schema, input: &str) -> usize {
    let (options, scratch, mut buffers) = (Options::default(), RefCell::default(), ParseBuffers::default());
    let context = ParseContext::new(input, schema, &options);
    let Ok(first) = buffers.read_candidate(&context, 0, None) else { return 0 };
    let mode = if buffers.reader.ambiguity.is_unbalanced { Mode::Rebalance } else { Mode::Explore };
    let is_fast_path = !buffers.needs_search(&first);
    let (mut reader, mut hypotheses) = (Reader::default(), Vec::new());
    reader.start(0, mode);
    enumerate_hypotheses(&context, reader, CostSink::new(&context, &scratch), &Tape::default(), &mut hypotheses);
    let result = crate::select::select_value(&context, None, &mut buffers);
    let Some(min_cost) =
        hypotheses.iter().filter(|hypothesis| !hypothesis.is_truncated).map(|hypothesis| hypothesis.cost).min()
    else {
        return 0;
    };
    let mut tied_values: Vec<&String> = hypotheses
        .iter()
        .filter(|hypothesis| hypothesis.cost < min_cost + MARGIN)
        .filter_map(|hypothesis| hypothesis.value.as_ref())
        .collect();
    let may_be_truncated = hypotheses
        .iter()
        .any(|hypothesis| hypothesis.is_truncated && !hypothesis.is_ambiguous && hypothesis.cost < min_cost + MARGIN);
    tied_values.sort();
    tied_values.dedup();
    match result {
        // Input that parses without ambiguity takes the fast path and is not searched.
        _ if is_fast_path => {}
        Ok(()) => {
            let value = output::to_json(buffers.values.view(input), ItemIndex::ROOT);
            assert!(
                tied_values == [&value],
                "{input}\nreturned {value}, but the cheapest are {tied_values:?} of {hypotheses:#?}"
            );
        }
        // The beam prunes a hypothesis beyond `BEAM_THRESHOLD`, even if the cheaper one later has a syntax error.
        Err(_) if min_cost > BEAM_THRESHOLD => {}
        Err(Failure::AmbiguousSyntax(_)) => {
            let is_ambiguous =
                hypotheses.iter().any(|hypothesis| hypothesis.is_ambiguous && hypothesis.cost < min_cost + MARGIN);
            assert!(tied_values.len() > 1 || is_ambiguous, "{input}\nis not a tie: {hypotheses:#?}");
        }
        Err(Failure::AlignErrors | Failure::Unreadable(..)) if !may_be_truncated => {
            assert!(tied_values.len() != 1, "{input}\nwas rejected, though {tied_values:?} is the cheapest");
        }
        Err(_) => {}
    }
    hypotheses.len()
}

fn create_fixtures() -> [(Value, &'static str); 4] {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let array = |items: &Value| json!({"type": "array", "items": items});
    let pair = object(json!({"a": text, "n": number}), &["a"]);
    [
        (object(json!({"a": text, "b": text, "n": number}), &["a"]), r#"{"a": "x y", "b": "z w", "n": 1}"#),
        (array(&pair), r#"[{"a": "x y", "n": 1}, {"a": "z"}]"#),
        (
            object(json!({"l": array(&text), "o": pair, "b": text}), &[]),
            r#"{"l": ["x", "y z"], "o": {"a": "w"}, "b": "v"}"#,
        ),
        (array(&array(&text)), r#"[["x", "y"], ["z w"]]"#),
    ]
}

#[test]
fn beam_search_returns_cheapest_hypothesis_and_reports_ties() {
    const CORRUPTIONS: &[&str] = &["", "", "\"", "\"", "\"", "\", \"", "}", "]", ",", "\"q\"", "\"n\": "];
    let (mut rng, mut branching_count) = (fastrand::Rng::with_seed(5), 0);
    for (schema, valid_json) in create_fixtures() {
        let schema = Schema::compile(&schema).unwrap();
        for _ in 0..5000 {
            let mut input = valid_json.to_owned();
            for _ in 0..rng.usize(1..4) {
                let (offset, corruption) = (rng.usize(2..input.len() - 1), CORRUPTIONS[rng.usize(..CORRUPTIONS.len())]);
                input.replace_range(offset..offset + usize::from(corruption.is_empty()), corruption);
            }
            branching_count += usize::from(check_input(&schema, &input) > 1);
        }
    }
    assert!(branching_count > 1000, "only {branching_count} inputs had several hypotheses");
}
