//! Selects the value or the calls that the model intended, by two policies over the same cues.
//!
//! `value` compares the candidates of a search, and those that `lines`, `join` and `scalar_text` add. `assertion`,
//! `correction` and `skipped_input` check the text around the winner. `calls` classifies the text around a group of
//! calls. `final_answer` precedes the comparison for a scalar schema, and `boxed_json` repeats it for JSON in LaTeX.

mod assertion;
mod boxed_json;
pub(crate) mod calls;
mod correction;
mod final_answer;
mod join;
mod lines;
mod scalar_text;
mod skipped_input;
mod value;
mod wrapper_tag;

use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::ItemIndex;
use crate::schema::Types;
use crate::search::{Failure, ParseBuffers, start_search};
use crate::syntax::tape::RepairRecord;

/// Searches `context.input` for a value, and stores the best hypothesis in `buffers`.
#[inline]
pub(crate) fn select_value(
    context: &ParseContext<'_>,
    finished: Option<bool>,
    buffers: &mut ParseBuffers,
) -> Result<(), Failure> {
    let result = run_search(context, finished, buffers);
    let is_strict_json = || buffers.syntax_repairs.iter().all(|repair| repair.kind == RepairKind::SurroundingText);
    if result.is_ok() && is_strict_json() || context.input.starts_with(['{', '[', '`', '"']) {
        return result;
    }
    select_boxed_json(context, finished, buffers).unwrap_or(result)
}

#[inline]
fn run_search(context: &ParseContext<'_>, finished: Option<bool>, buffers: &mut ParseBuffers) -> Result<(), Failure> {
    let mut search = start_search(context, finished, buffers)?;
    if let Some(result) = search.select_sole_block() {
        return result;
    }
    search.find_candidates()?;
    search.select_candidate()
}

/// Repeats the search without the LaTeX around boxed JSON. Returns `None` if `context.input` has no such box.
#[inline(never)]
fn select_boxed_json(
    context: &ParseContext<'_>,
    finished: Option<bool>,
    buffers: &mut ParseBuffers,
) -> Option<Result<(), Failure>> {
    if !context.schema.get_allowed_types(context.schema.root).intersects(Types::OBJECT.union(Types::ARRAY)) {
        return None;
    }
    let (input, span) = boxed_json::blank_box_markup(context.input)?;
    let context = ParseContext::new(&input, context.schema, context.options);
    let result = run_search(&context, finished, buffers);
    if result.is_ok() {
        let index = buffers.values.items[ItemIndex::ROOT].node.unpack().to_raw();
        buffers.syntax_repairs.push(RepairRecord { kind: RepairKind::Punctuation, span, index });
    }
    Some(result)
}
