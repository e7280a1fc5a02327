//! Serializes tool calls in a model's dialect.

mod dialect;
mod invented;
mod json;
mod markers;
mod python;
mod tag_format;
mod tags;

use serde_json::Value;

pub use self::dialect::Dialect;
pub use self::invented::InventedSample;
use self::markers::{CallSequence, CallSyntax};
use crate::injector::CorruptionInjector;
use crate::misalign::{self, spelling};
use crate::node::Members;
use crate::schema::{SchemaCursor, get_array_items};
use crate::wrap::Affixes;
use crate::{CorruptedText, Corruption};

/// A call that is misaligned but not yet serialized.
struct Call<'a> {
    index: usize,
    name: String,
    parameters: SchemaCursor<'a>,
    arguments: Members,
}

/// Writes `calls` (`[{"name", "arguments"}, …]`) of `tools` (`[{"name", "parameters"}, …]`) in `dialect`, with
/// the applicable `corruptions`.
///
/// Returns `None` if `calls` is empty, names an unknown tool, or cannot be expressed in `dialect`, which may allow only
/// one call per turn or be unable to escape a string.
pub fn write_calls(
    tools: &Value,
    calls: &Value,
    dialect: Dialect,
    corruptions: &[Corruption],
    seed: u64,
) -> Option<CorruptedText> {
    let mut injector = CorruptionInjector::new(corruptions, seed);
    // An undeclared argument is a schema mismatch, not a repairable error.
    injector.disable_corruptions(&[Corruption::ExtraKey]);
    let (call_syntax, sequence) = markers::get_syntax(dialect);
    call_syntax.disable_inapplicable(&mut injector);
    if dialect == Dialect::Apertus {
        // The name is a key, in which the backslash would be escaped.
        injector.disable_corruptions(&[Corruption::EscapedUnderscore]);
    }
    let mut blocks = Vec::new();
    for (index, call) in get_array_items(calls).iter().enumerate() {
        let call = prepare_call(index, call, tools, call_syntax, &mut injector)?;
        blocks.push(match call_syntax {
            CallSyntax::Envelope => json::write_envelope(dialect, &call, &mut injector),
            CallSyntax::Named => json::write_named_call(dialect, &call, &mut injector),
            CallSyntax::Gemma => tags::write_gemma_call(dialect, &call)?,
            CallSyntax::Tags => tags::write_call(dialect, &call, &mut injector)?,
            CallSyntax::Python => python::write_call(dialect, &call, &mut injector)?,
        });
    }
    assemble_output(dialect, &blocks, &sequence, injector)
}

fn prepare_call<'a>(
    index: usize,
    call: &Value,
    tools: &'a Value,
    call_syntax: CallSyntax,
    injector: &mut CorruptionInjector,
) -> Option<Call<'a>> {
    let name = call["name"].as_str()?;
    let names: Vec<_> = get_array_items(tools).iter().filter_map(|tool| tool["name"].as_str()).collect();
    let parameters =
        SchemaCursor::from_root(&get_array_items(tools).iter().find(|tool| tool["name"] == name)?["parameters"]);
    let is_valid_name = |styled: &String| {
        spelling::is_distinct(name, &names) && (call_syntax != CallSyntax::Python || !styled.contains('-'))
    };
    let name = match spelling::change_case_style(name, injector).filter(is_valid_name) {
        Some(styled) if injector.try_apply_randomly(Corruption::NameStyle) => styled,
        _ if injector.try_apply_randomly(Corruption::Namespace) => {
            format!("{}.{name}", injector.choose_item(&["functions", "default_api"]))
        }
        _ if name.contains('_') && injector.try_apply_randomly(Corruption::EscapedUnderscore) => {
            name.replace('_', "\\_")
        }
        _ => name.to_owned(),
    };
    let arguments = misalign::misalign_members(parameters, call["arguments"].as_object()?, injector);
    Some(Call { index, name, parameters, arguments })
}

fn assemble_output(
    dialect: Dialect,
    blocks: &[String],
    sequence: &CallSequence,
    mut injector: CorruptionInjector,
) -> Option<CorruptedText> {
    let last_block = blocks.last()?;
    let separator = if blocks.len() == 1 { "" } else { sequence.separator? };
    let mut affixes = Affixes::default();
    affixes.add_layer(sequence.brackets[0], sequence.brackets[1]);
    if sequence.markers[0].is_empty() || !injector.try_apply(Corruption::DroppedMarkers) {
        affixes.add_layer(sequence.markers[0], sequence.markers[1]);
    }
    let body = blocks.join(separator);
    if injector.try_apply(Corruption::HallucinatedResult) {
        let repeated_call = [&affixes.prefix, last_block.as_str(), &affixes.suffix].concat();
        affixes.add_layer("", &format!("\n<tool_response>\n{{\"ok\": true}}\n</tool_response>\n{repeated_call}"));
    }
    if injector.try_apply(Corruption::SurroundingText) {
        let [opening_marker, closing_marker] = markers::get_text_markers(dialect);
        let text = injector.choose_item(&["I'll do that now.\n", "Sure, one moment.\n\n", "好的。\n"]);
        affixes.add_layer(&[opening_marker, text, closing_marker].concat(), "");
    }
    let draft = "{\"name\": \"search\", \"arguments\": {}}";
    if let Some([opening_marker, closing_marker]) = markers::get_reasoning_markers(dialect, &mut injector)
        && injector.try_apply_randomly(Corruption::Reasoning)
    {
        affixes.add_layer(&format!("{opening_marker}Maybe {draft}? No, that's wrong.{closing_marker}"), "");
        injector.disable_corruptions(&[Corruption::Reasoning, Corruption::UnopenedReasoning]);
    }
    affixes.add_outer_layers(draft, &mut injector);
    // Truncate in the second half of the last call, so that the prefix is still recognizable as a call.
    let midpoint = last_block.ceil_char_boundary(last_block.len() / 2);
    Some(
        match injector.pick_inner_offset(&last_block[midpoint..]).filter(|_| injector.try_apply(Corruption::Truncation))
        {
            Some(offset) => injector
                .build_output(affixes.prefix + &body[..body.len() - last_block.len() + midpoint + offset], Some(false)),
            None => injector.build_output(affixes.prefix + &body + &affixes.suffix, None),
        },
    )
}
