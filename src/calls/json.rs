//! Reads an array or object that may contain calls.

use super::collector::{CallCandidate, CallCollector, Notation, create_empty_arguments, create_nameless_call};
use super::concatenation::deduplicate_objects;
use super::envelope::{Element, EnvelopeCall, EnvelopeWalker, KeyPurpose, PARALLEL_CALLS_KEY, is_parallel_wrapper};
use super::named::read_embedded_keywords;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::scan_limit::{CALL_ARRAY_KEY_NODE_COUNT, ENVELOPE_KEY_NODE_COUNT, MAX_UNDECIDED_NODE_COUNT};
use crate::index::NodeIndex;
use crate::options::Limit;
use crate::scan::{ArgumentSyntax, CallContext, CallHeader, OfferedTools, begins_line};
use crate::search::{Candidate, ParseBuffers};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{Node, NodeKind, flag};

impl CallCollector {
    pub(super) fn read_json_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        start: usize,
    ) -> Result<(), Limit> {
        self.read_envelope(context, tools, buffers, start, self.scanner.get_call_context(start))
    }

    /// Reads the calls that `multi_tool_use.parallel` has as its arguments, in the array or object at `start`.
    pub(super) fn read_parallel_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        start: usize,
        call_context: CallContext,
    ) -> Result<(), Limit> {
        let previous_count = self.repair_ranges.len();
        let root = NodeIndex::from_end(&buffers.tape.nodes);
        self.read_envelope(context, tools, buffers, start, call_context)?;
        if self.repair_ranges.len() > previous_count
            && let Some(node) = buffers.tape.nodes.get(root.get())
            && let Some(rest) = context.input[node.span().end()..].trim_start().strip_prefix(')')
        {
            self.scanner.skip_call(context.input, context.input.len() - rest.len(), true);
        }
        Ok(())
    }

    fn read_envelope(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        start: usize,
        mut call_context: CallContext,
    ) -> Result<(), Limit> {
        let mut is_fast_path = true;
        let (candidate, has_keys) = context.with_schema(tools.get_envelope_schema(), false, |context| {
            let first = buffers.read_candidate(context, start, None)?;
            is_fast_path = !buffers.needs_search(&first);
            // The keys matter only for malformed or incomplete JSON.
            let has_keys = !(is_fast_path && first.is_complete())
                && looks_like_envelope(context.input, tools, &buffers.tape.nodes[first.root.get()..]);
            let should_search = (has_keys || call_context.is_marked) && !is_fast_path;
            Ok::<_, Limit>((if should_search { buffers.run_beam_search(context, first)? } else { first }, has_keys))
        })?;
        if self.skip_reasoning_draft(context, buffers, &candidate)? {
            return Ok(());
        }
        let (root, mut elements) = (buffers.tape.nodes[candidate.root], Vec::new());
        let last_node = NodeIndex::from_end(&buffers.tape.nodes) - 1;
        EnvelopeWalker {
            context,
            tools,
            tape: &mut buffers.tape,
            repairs: candidate.repairs.clone(),
            elements: &mut elements,
        }
        .visit_value(candidate.root, Span::default(), 0);
        let is_call =
            |element: &Element| matches!(element, Element::Call(call) if call.tool.is_some() || call.has_arguments_key);
        let has_calls = elements.iter().any(is_call);
        let is_incomplete = candidate.syntax_error.is_none()
            && !candidate.is_complete()
            && (has_keys || (root.size <= MAX_UNDECIDED_NODE_COUNT && begins_line(context.input, start)));
        if !has_calls && !call_context.is_marked && !is_incomplete {
            // Brackets in ordinary text may enclose a call, but a marker inside a string is not a marker.
            let nodes = &buffers.tape.nodes[candidate.root.get()..];
            let has_string = nodes.iter().any(|node| node.kind == NodeKind::Str)
                && !nodes
                    .iter()
                    .any(|node| node.kind == NodeKind::Unquoted && node.body.slice_text(context.input).ends_with(')'));
            return self.reject_candidate(
                context,
                buffers,
                &candidate,
                if candidate.is_complete() && is_fast_path && has_string {
                    candidate.span.end()
                } else {
                    context.input.ceil_char_boundary(start + 1)
                },
            );
        }
        call_context.is_marked |= self.scanner.has_pending_marker();
        call_context.is_in_array |= root.kind == NodeKind::Array;
        self.is_open = candidate.termination != Termination::Closed
            && (elements.is_empty()
                || buffers.tape.nodes[candidate.root.get()..=last_node.get()]
                    .iter()
                    .any(|node| node.kind == NodeKind::Array && node.has_flags(flag::AT_END)));
        self.has_omission |= candidate.has_omission();
        self.repair_ranges.push(candidate.repairs.clone());
        if elements.iter().all(|element| matches!(element, Element::Ignored)) {
            self.ignored_spans
                .extend(call_context.is_marked.then_some(Span::new(call_context.start, candidate.span.end())));
        }
        self.check_count(context, elements.len())?;
        for element in elements {
            let call_candidate = match element {
                Element::Ignored => continue,
                Element::Call(call) => {
                    create_envelope_candidate(context, tools, buffers, &candidate, &call, call_context)?
                }
                Element::Other(node) => {
                    let span = buffers.tape.nodes[node].span();
                    let termination = if buffers.tape.nodes[node].has_flags(flag::AT_END) {
                        candidate.termination
                    } else {
                        Termination::Closed
                    };
                    create_nameless_call(
                        span,
                        Candidate { termination, ..create_empty_arguments(buffers, span) },
                        call_context,
                    )
                }
            };
            call_context.follows_call = true;
            call_context.start = call_candidate.span.end();
            self.push_candidate(call_candidate);
        }
        // The malformed input after the last call may be another call.
        if let Some((span, _)) = candidate
            .syntax_error
            .filter(|_| self.candidates.last().is_none_or(|last| last.arguments.syntax_error.is_none()))
        {
            self.push_candidate(create_nameless_call(span, create_empty_arguments(buffers, span), call_context));
        }
        self.scanner.skip_call(
            context.input,
            candidate.span.end(),
            root.kind == NodeKind::Array
                || buffers.tape.nodes[candidate.root.get()..=last_node.get()]
                    .iter()
                    .take(CALL_ARRAY_KEY_NODE_COUNT)
                    .any(|node| &context.input.as_bytes()[node.body.range()] == b"tool_calls"),
        );
        Ok(())
    }
}

/// Returns the offset of the array or object that holds the calls, if `header` is that of `multi_tool_use.parallel`.
pub(super) fn find_parallel_calls(text: &str, header: &CallHeader) -> Option<usize> {
    if header.tool.is_some()
        || !matches!(header.syntax, ArgumentSyntax::Object | ArgumentSyntax::Python)
        || !is_parallel_wrapper(header.name.slice_text(text))
    {
        return None;
    }
    let arguments = text[header.arguments..].strip_prefix('(').unwrap_or(&text[header.arguments..]).trim_start();
    let calls = match arguments.strip_prefix(PARALLEL_CALLS_KEY) {
        Some(rest) => Some(rest.trim_start_matches([' ', '='])).filter(|calls| calls.starts_with('[')),
        None => Some(arguments).filter(|object| {
            object.strip_prefix('{').is_some_and(|members| {
                members.trim_start().trim_start_matches(['"', '\'']).starts_with(PARALLEL_CALLS_KEY)
            })
        }),
    };
    calls.map(|calls| text.len() - calls.len())
}

/// Creates the call candidate for `call`, which is contained in the JSON value `candidate`.
fn create_envelope_candidate(
    context: &ParseContext<'_>,
    tools: &Tools,
    buffers: &mut ParseBuffers,
    candidate: &Candidate,
    call: &EnvelopeCall,
    call_context: CallContext,
) -> Result<CallCandidate, Limit> {
    let (node, arguments_node) = (buffers.tape.nodes[call.node], buffers.tape.nodes[call.arguments]);
    let span = Span { start: node.span().start.min(call.name.start), end: node.span().end };
    let tied_hypotheses = candidate
        .tied_hypotheses
        .iter()
        .filter(|tied| span.range().contains(&tied.divergence_offset) || span.end == candidate.span.end)
        .cloned()
        .collect();
    // If the call has no arguments yet, they may have been truncated.
    let termination = if node.has_flags(flag::AT_END) { candidate.termination } else { Termination::Closed };
    let syntax_error = candidate
        .syntax_error
        .filter(|(syntax_error, _)| syntax_error.start < span.end && node.has_flags(flag::UNCLOSED));
    let mut arguments = Candidate {
        root: call.arguments,
        repairs: call.repairs.clone(),
        repair_kinds: buffers.tape.repairs[call.repairs.clone()].iter().map(|repair| repair.kind).collect(),
        span: arguments_node.span(),
        termination,
        syntax_error,
        ambiguous_offset: candidate.ambiguous_offset.filter(|&offset| offset < span.end),
        tied_hypotheses,
        ..Candidate::default()
    };
    if call.may_be_data && !call_context.is_marked {
        arguments.ambiguous_offset.get_or_insert(call.name.start);
    }
    let mut is_standard = call.is_standard;
    if let Some(tool) = call.tool.filter(|_| arguments_node.kind == NodeKind::Str && termination == Termination::Closed)
    {
        context.with_schema(&tools.definitions[tool].schema, false, |context| {
            is_standard &= !deduplicate_objects(context, buffers, &mut arguments)?;
            read_embedded_keywords(context, buffers, arguments_node.body, &mut arguments)
        })?;
    }
    let notation = match (is_standard, call.has_arguments_key) {
        (true, _) => Notation::Standard,
        (_, true) => Notation::Envelope,
        _ => Notation::Other,
    };
    let extent = Span::new(call_context.start.min(span.start()), span.end());
    Ok(CallCandidate {
        tool: call.tool,
        name: call.name,
        id: call.id,
        span,
        extent,
        arguments,
        notation,
        context: call_context,
    })
}

/// Returns whether the first of `nodes` include an envelope key or a tool name.
fn looks_like_envelope(text: &str, tools: &Tools, nodes: &[Node]) -> bool {
    nodes.iter().take(ENVELOPE_KEY_NODE_COUNT).filter(|node| !node.is_container()).any(|node| {
        let source_text = node.body.slice_text(text);
        let is_envelope_key = KeyPurpose::from_key(source_text, true) == KeyPurpose::Arguments
            || source_text.starts_with("tool_")
            || source_text == "function_call";
        is_envelope_key
            || (node.has_flags(flag::AT_END) && !source_text.is_empty() && tools.has_name_prefix(source_text))
            || tools.find_index(source_text).is_some()
    })
}
