//! A call that a provider has already split into a name and the text of its arguments.

use super::assemble::{Call, Calls, resolve_tool};
use super::concatenation::split_objects;
use super::envelope::{Element, EnvelopeWalker, is_parallel_wrapper};
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::options::Limit;
use crate::scan::OfferedTools;
use crate::search::{Candidate, Failure, ParseBuffers};
use crate::select::select_value;
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, RepairRecord};

impl Calls {
    /// Parses one call whose arguments are `context.input`. The call is the root of the value tape, with no array.
    pub(crate) fn read_native(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        name: &str,
        finished: Option<bool>,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Failure> {
        self.reset_buffers(context, buffers)?;
        let (checkpoint, input_span) = (buffers.values.create_checkpoint(), Span::new(0, context.input.len()));
        // Some servers include the rest of a Harmony header in the name.
        let name = if name.contains('<') { name.split("<|").next().unwrap_or(name) } else { name }.trim();
        let (mut tool, name_repair) = resolve_tool(context, tools, tools.find_index(name), name);
        let embedded_arguments = if tool.is_none() && is_parallel_wrapper(name) {
            read_wrapped_call(context, tools, buffers)?.map(|(wrapped_tool, arguments)| {
                tool = Some(wrapped_tool);
                arguments
            })
        } else {
            context.with_schema(tools.get_schema(tool), false, |context| read_concatenated_object(context, buffers))?
        };
        let schema = tools.get_schema(tool);
        let result = context.with_schema(schema, false, |context| {
            if let Some(arguments) = &embedded_arguments {
                return buffers.align_candidate(context, arguments, finished);
            }
            buffers.tape.truncate(NodeIndex::ROOT, 0);
            if tool.is_some()
                && !matches!(
                    input_span.trim(context.input).slice_text(context.input),
                    "" | "null" | "None" | "[]" | "\"\""
                )
            {
                return select_value(context, finished, buffers);
            }
            buffers.tape.nodes.push(Node::new(NodeKind::Object, input_span));
            let is_undelimited = input_span.trim(context.input).is_empty();
            buffers.align_candidate(
                context,
                &Candidate { span: input_span, is_undelimited, ..Candidate::default() },
                finished,
            )
        });
        let failure = match result {
            _ if tool.is_none() => Some(Failure::UnknownTool(Span::default())),
            Err(Failure::Truncated { .. }) => Some(Failure::Truncated { salvage: false }),
            result => result.err(),
        };
        let mut arguments = ItemIndex::ROOT;
        if let Some(tool) = tool.map(|tool| &tools.definitions[tool]).filter(|_| !buffers.values.items.is_empty()) {
            for repair in std::mem::take(&mut buffers.syntax_repairs) {
                let item_index =
                    buffers.values.view(context.input).find_item_for_node(ItemIndex::ROOT, repair.get_node()).to_raw();
                buffers.values.add_repair(RepairRecord { index: item_index, ..repair });
            }
            buffers.tape.nodes.push(Node::new(NodeKind::Object, input_span));
            arguments = tools.layout.wrap_arguments(
                &tool.name,
                tool.is_unit,
                NodeIndex::from_end(&buffers.tape.nodes) - 1,
                checkpoint,
                &mut buffers.values,
            );
            let is_blank = buffers.tape.nodes.len() == 2 && !input_span.slice_text(context.input).contains('{');
            for kind in
                name_repair.into_iter().chain((is_blank || embedded_arguments.is_some()).then_some(RepairKind::Dialect))
            {
                buffers.values.add_repair(RepairRecord { kind, span: Span::default(), index: 0 });
            }
        }
        let (empty_span, errors) = (Span::default(), 0..buffers.values.errors.len());
        self.entries.push(Call {
            tool,
            name: empty_span,
            id: empty_span,
            span: input_span,
            is_marked: true,
            item: ItemIndex::ROOT,
            arguments,
            errors,
            failure,
            is_dropped: false,
        });
        Ok(())
    }
}

/// Reads the value at `offset`, or returns `None` if it is not complete, strict JSON.
fn read_strict_value(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
    offset: usize,
) -> Result<Option<Candidate>, Limit> {
    let candidate = buffers.read_candidate(context, offset, None)?;
    Ok((candidate.is_complete() && candidate.repairs.is_empty()).then_some(candidate))
}

/// Reads the arguments from concatenated objects, if the non-empty ones are identical.
fn read_concatenated_object(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
) -> Result<Option<Candidate>, Limit> {
    let get_text = |object: &Span| object.slice_text(context.input);
    match split_objects(context.input, Span::new(0, context.input.len()), false).as_deref() {
        Some([first, others @ ..]) if others.iter().all(|other| get_text(other) == get_text(first)) => {
            read_strict_value(context, buffers, first.start())
        }
        _ => Ok(None),
    }
}

/// Reads the tool and the arguments of the call inside `multi_tool_use.parallel`, if there is exactly one.
fn read_wrapped_call(
    context: &ParseContext<'_>,
    tools: &Tools,
    buffers: &mut ParseBuffers,
) -> Result<Option<(usize, Candidate)>, Limit> {
    let span = Span::new(0, context.input.len()).trim(context.input);
    let Some(wrapper) = read_strict_value(context, buffers, span.start())?.filter(|wrapper| wrapper.span == span)
    else {
        return Ok(None);
    };
    let mut elements = Vec::new();
    EnvelopeWalker {
        context,
        tools,
        tape: &mut buffers.tape,
        repairs: wrapper.repairs.clone(),
        elements: &mut elements,
    }
    .visit_value(wrapper.root, Span::default(), 0);
    Ok(match &elements[..] {
        [Element::Call(call)] if !call.may_be_data => call.tool.map(|tool| {
            (tool, Candidate { root: call.arguments, span: buffers.tape.nodes[call.arguments].span(), ..wrapper })
        }),
        _ => None,
    })
}
