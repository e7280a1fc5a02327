//! Builds the result: an array of deduplicated calls, each aligned to its tool's schema.

use std::ops::Range;

use super::collector::{CallCandidate, CallCollector, Notation};
use super::select::{CallDeduplicator, DuplicateStatus, SelectedGroup, select_groups};
use super::tools::Tools;
use crate::align::value_tape::{ValueKind, ValueNode};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex};
use crate::options::{CallPolicy, Limit};
use crate::schema::Schema;
use crate::search::{Candidate, Failure, ParseBuffers, check_disabled_repairs};
use crate::select::calls::{Decision, Prominence, Replacement};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{self, Node, NodeKind, RepairRecord, flag};

/// One selected tool call.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) tool: Option<usize>,
    pub(crate) name: Span,
    pub(crate) id: Span,
    pub(crate) span: Span,
    pub(crate) is_marked: bool,
    /// The item indices of the call and of its arguments, and the range of its errors, on the value tape.
    pub(crate) item: ItemIndex,
    pub(crate) arguments: ItemIndex,
    pub(crate) errors: Range<usize>,
    pub(crate) failure: Option<Failure>,
    /// It is omitted from the value, because of `drop_invalid` or truncation.
    pub(crate) is_dropped: bool,
}

/// The calls of one input. Their values are on the value tape.
#[derive(Debug, Default)]
pub(crate) struct Calls {
    pub(crate) entries: Vec<Call>,
    /// The spans of text content addressed to the user.
    pub(crate) text_spans: Vec<Span>,
    /// The input may be truncated.
    pub(crate) is_truncated: bool,
    pub(crate) collector: CallCollector,
    /// The spans of the calls, including their markup.
    pub(super) extents: Vec<Span>,
    /// Likewise for the repetitions of an earlier call that are marked, or directly follow a call.
    pub(super) duplicate_extents: Vec<Span>,
}

impl Calls {
    pub(super) fn reset_buffers(
        &mut self,
        context: &ParseContext<'_>,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Failure> {
        self.entries.clear();
        self.text_spans.clear();
        self.extents.clear();
        self.duplicate_extents.clear();
        self.collector.reasoning.clear();
        self.collector.discard_candidates();
        self.is_truncated = false;
        buffers.tape.truncate(NodeIndex::ROOT, 0);
        buffers.syntax_repairs.clear();
        buffers.values.clear();
        if context.input.len() > context.options.max_bytes { Err(Limit::Bytes.into()) } else { Ok(()) }
    }

    /// Parses the complete input. An error applies to the entire input; each call has its own `failure`.
    pub(crate) fn read_input(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        finished: Option<bool>,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Failure> {
        self.reset_buffers(context, buffers)?;
        let input_span = Span::new(0, context.input.len());
        if input_span.trim(context.input).is_empty() {
            return Err(Failure::Empty);
        }
        buffers.tape.nodes.push(Node::new(NodeKind::Array, input_span));
        buffers.values.items.push(ValueNode { kind: ValueKind::Null, node: NodeIndex::ROOT.pack() });
        self.collector.collect_calls(context, tools, finished, buffers)?;
        self.collector.reject_absorbed_markers(context, &buffers.tape, finished);
        let candidates = std::mem::take(&mut self.collector.candidates);
        let result = self.assemble_calls(context, tools, &candidates, finished, buffers);
        self.collector.candidates = candidates;
        result?;
        let scanner = &self.collector.scanner;
        self.is_truncated |= match finished {
            _ if self.collector.has_omission => true,
            Some(true) => false,
            Some(false) if !scanner.has_closed_calls() => true,
            _ => scanner.has_open_call() || self.collector.is_open,
        };
        let len = self.entries.iter().filter(|call| !call.is_dropped).count() as u32;
        buffers.values.items[ItemIndex::ROOT].kind =
            ValueKind::Array { len, size: buffers.values.items.len() as u32 - 1 };
        self.record_surrounding_text(context, buffers);
        Ok(())
    }

    /// Returns whether every call that is not dropped is valid.
    pub(crate) fn is_valid(&self) -> bool {
        self.entries.iter().all(|call| call.failure.is_none() || call.is_dropped)
    }

    fn assemble_calls(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        candidates: &[CallCandidate],
        finished: Option<bool>,
        buffers: &mut ParseBuffers,
    ) -> Result<(), Limit> {
        let (mut deduplicator, policy) = (CallDeduplicator::new(candidates), context.options.call_policy);
        for SelectedGroup { calls, intent, replacement, .. } in
            select_groups(context.input, &buffers.tape.nodes, candidates, &self.collector.ignored_spans, policy)
        {
            let is_ambiguous = intent.decision == Decision::Ambiguous;
            let mut previous_call: Option<(Span, bool)> = None;
            for call in calls.iter().filter(|call| !call.is_source_code(context.input)) {
                // One marker announces all calls up to the end of its element or array.
                let is_marked = intent.prominence == Prominence::Marked
                    && (call.context.is_marked
                        || previous_call.is_some_and(|(span, is_marked)| {
                            let separator = Span::new(span.end().min(call.span.start()), call.span.start());
                            is_marked && !separator.slice_text(context.input).contains(['<', ']', '`'])
                        }));
                previous_call = Some((call.span, is_marked));
                if !is_marked && policy == CallPolicy::Marked {
                    continue;
                }
                let checkpoint = buffers.values.create_checkpoint();
                let mut aligned_call = Self::align_call(
                    context,
                    tools,
                    call,
                    self.collector.get_text_after(candidates, call, context.input),
                    finished,
                    buffers,
                )?;
                aligned_call.is_marked = is_marked;
                let replacement = if aligned_call.failure.is_none() { replacement } else { Replacement::None };
                if is_ambiguous {
                    aligned_call.failure.get_or_insert(Failure::MayBeMention(call.span));
                }
                let digest = || buffers.values.view(context.input).compute_digest(aligned_call.item);
                match deduplicator.classify_call(call, digest, replacement) {
                    DuplicateStatus::New => {}
                    DuplicateStatus::Duplicate(previous_span) => {
                        if let Some(existing_call) = self
                            .find_call_mut(previous_span)
                            .filter(|existing_call| !is_ambiguous && !existing_call.is_dropped)
                        {
                            existing_call.failure.take_if(|failure| matches!(failure, Failure::MayBeMention(_)));
                        }
                        buffers.values.roll_back(checkpoint);
                        self.duplicate_extents.extend((is_marked || call.context.follows_call).then_some(call.extent));
                        continue;
                    }
                    DuplicateStatus::Replaces(previous_span) => {
                        for existing_call in [&mut aligned_call].into_iter().chain(self.find_call_mut(previous_span)) {
                            existing_call.failure.get_or_insert(Failure::AmbiguousCandidates(previous_span, call.span));
                        }
                    }
                }
                self.push_call(context, aligned_call, checkpoint, buffers);
                self.extents.push(call.extent);
            }
        }
        Ok(())
    }

    fn find_call_mut(&mut self, span: Span) -> Option<&mut Call> {
        let index = self.entries.partition_point(|existing_call| existing_call.span.start < span.start);
        self.entries.get_mut(index)
    }

    /// Adds `call` to the result. Marks it as dropped if it is truncated, or invalid with `drop_invalid` set.
    fn push_call(
        &mut self,
        context: &ParseContext<'_>,
        mut call: Call,
        checkpoint: crate::align::value_tape::Checkpoint,
        buffers: &mut ParseBuffers,
    ) {
        let drop_reason = match call.failure {
            Some(Failure::Truncated { .. }) => Some(RepairKind::Truncated),
            None | Some(Failure::UnknownTool(_) | Failure::MayBeMention(_)) => None,
            Some(_) => context.options.drop_invalid.then_some(RepairKind::DroppedInvalid),
        };
        if let Some(kind) = drop_reason {
            // The call's items remain after a tombstone, since its errors refer to them.
            let values = &mut buffers.values;
            values.items.insert(
                call.item.get(),
                ValueNode { kind: ValueKind::Tombstone(Span::default()), ..values.items[call.item] },
            );
            values.errors[call.errors.clone()].iter_mut().for_each(|error| error.item += 1);
            values.repairs.truncate(checkpoint.repair_count);
            values.score = checkpoint.score;
            values.add_repair(RepairRecord { kind, span: call.span, index: call.item.to_raw() });
            call.item += 1;
            call.arguments += 1;
            call.is_dropped = true;
            self.is_truncated |= kind == RepairKind::Truncated;
        }
        self.entries.push(call);
    }

    /// Aligns `candidate` and appends it to the value tape.
    fn align_call(
        context: &ParseContext<'_>,
        tools: &Tools,
        candidate: &CallCandidate,
        text_after: Span,
        finished: Option<bool>,
        buffers: &mut ParseBuffers,
    ) -> Result<Call, Limit> {
        let checkpoint = buffers.values.create_checkpoint();
        let (tool, name_repair) =
            resolve_tool(context, tools, candidate.tool, candidate.name.slice_text(context.input));
        let schema = tools.get_schema(tool);
        let arguments = Candidate {
            root: resolve_arguments_node(context.input, schema, &mut buffers.tape.nodes, candidate.arguments.root),
            ..candidate.arguments.clone()
        };
        let is_truncated = arguments.termination == Termination::Truncated
            || (arguments.termination != Termination::Closed && finished != Some(true));
        let result = context.with_schema(schema, false, |context| {
            buffers
                .align_candidate(context, &arguments, finished)
                .and_then(|()| buffers.check_skipped_input(context, &arguments, text_after))
        });
        let failure = match result {
            Err(Failure::Limit(limit)) => return Err(limit),
            _ if tool.is_none() && is_truncated => Some(Failure::Truncated { salvage: false }),
            _ if candidate.notation == Notation::Nameless => {
                Some(Failure::Unreadable(candidate.span, "a call that names its tool"))
            }
            _ if tool.is_none() => Some(Failure::UnknownTool(candidate.name)),
            Ok(()) => arguments.tied_hypotheses.first().map(|tied| Failure::AmbiguousSyntax(tied.divergence_offset)),
            Err(failure) => Some(failure),
        };
        let argument_nodes = arguments.root..tape::skip_subtree(&buffers.tape.nodes, arguments.root);
        let is_in_arguments = |repair: &&RepairRecord| argument_nodes.contains(&repair.get_node());
        for &repair in buffers.tape.repairs[arguments.repairs.clone()].iter().filter(is_in_arguments) {
            let item_index =
                buffers.values.view(context.input).find_item_for_node(checkpoint.next_item, repair.get_node()).to_raw();
            buffers.values.add_repair(RepairRecord { index: item_index, ..repair });
        }
        let (name, is_unit) = tool.map_or((candidate.name.slice_text(context.input), false), |tool| {
            (&*tools.definitions[tool].name, tools.definitions[tool].is_unit)
        });
        buffers.tape.nodes.push(Node::new(NodeKind::Object, candidate.span));
        let item = tools.layout.wrap_arguments(
            name,
            is_unit,
            NodeIndex::from_end(&buffers.tape.nodes) - 1,
            checkpoint,
            &mut buffers.values,
        );
        let is_punctuation = |start: u32, end: u32| {
            Span { start, end: end.max(start) }
                .slice_text(context.input)
                .chars()
                .all(|c| "[], \t\r\n\u{feff}".contains(c))
        };
        let is_standard = candidate.notation == Notation::Standard
            && (name_repair.is_some() || candidate.name.slice_text(context.input) == name)
            && candidate.context.is_in_array
            && !candidate.context.is_marked
            && !candidate.context.is_fenced
            && is_punctuation(candidate.extent.start, candidate.span.start)
            && is_punctuation(candidate.span.end, candidate.extent.end);
        let mut add_repair =
            |kind, span| buffers.values.add_repair(RepairRecord { kind, span, index: checkpoint.next_item.to_raw() });
        if let Some(kind) = name_repair {
            add_repair(kind, candidate.name);
        }
        if !is_standard {
            add_repair(RepairKind::Dialect, candidate.span);
        }
        for repair in buffers.tape.repairs[arguments.repairs].iter().filter(|repair| !is_in_arguments(repair)) {
            add_repair(repair.kind, repair.span);
        }
        let failure = failure.or_else(|| {
            check_disabled_repairs(context.options, &buffers.values.repairs[checkpoint.repair_count..]).err()
        });
        let errors = checkpoint.error_count..buffers.values.errors.len();
        Ok(Call {
            tool,
            name: candidate.name,
            id: candidate.id,
            span: candidate.span,
            is_marked: candidate.context.is_marked,
            item: checkpoint.next_item,
            arguments: item,
            errors,
            failure,
            is_dropped: false,
        })
    }
}

/// Returns the tool that the name `source_text` resolves to, and the repair that this requires.
pub(super) fn resolve_tool(
    context: &ParseContext<'_>,
    tools: &Tools,
    tool: Option<usize>,
    source_text: &str,
) -> (Option<usize>, Option<RepairKind>) {
    match tool {
        Some(tool)
            if tools
                .strip_name_suffix(source_text)
                .unwrap_or(source_text)
                .ends_with(&*tools.definitions[tool].name) =>
        {
            (Some(tool), None)
        }
        // If the kind is disabled, the call is a mismatch, not a call to an unknown tool.
        Some(tool) if context.options.allows_class(RepairKind::NameSpelling.class()) => {
            (Some(tool), Some(RepairKind::NameSpelling))
        }
        _ => (None, None),
    }
}

/// Returns the effective arguments node for `node_index`: an empty value means no arguments, and `f({…})` means
/// `f(**{…})`.
fn resolve_arguments_node(text: &str, schema: &Schema, nodes: &mut Vec<Node>, node_index: NodeIndex) -> NodeIndex {
    let node = nodes[node_index];
    let is_empty = match node.kind {
        NodeKind::Null => true,
        NodeKind::Array => node.size == 0 && !node.has_flags(flag::AT_END),
        NodeKind::Str | NodeKind::Unquoted => {
            matches!(node.body.slice_text(text).trim(), "" | "None" | "null") && !node.has_flags(flag::AT_END)
        }
        _ => false,
    };
    if is_empty {
        nodes.push(Node::new(NodeKind::Object, node.span()));
        return NodeIndex::from_end(nodes) - 1;
    }
    let is_single_positional = node.size >= 2
        && nodes[node_index + 1].kind == NodeKind::Position
        && tape::skip_subtree(nodes, node_index + 2) == tape::skip_subtree(nodes, node_index);
    if !is_single_positional || nodes[node_index + 2].kind != NodeKind::Object {
        return node_index;
    }
    let first = schema.parameters.iter().flatten().next();
    let expects_object = schema.iter_objects(schema.root).any(|constraints| {
        let field = first.and_then(|parameter| constraints.names.find_exact(parameter.name.as_bytes()));
        field.is_some_and(|index| {
            schema.get_allowed_types(constraints.fields[index].schema_id).intersects(crate::schema::Types::OBJECT)
        })
    });
    let names_parameters =
        tape::keys(nodes, node_index + 2).all(|key| schema.declares_key(schema.root, nodes[key].body.slice_text(text)));
    let is_unpacked = text[nodes[node_index + 1].body.start()..].starts_with("**");
    if is_unpacked || !expects_object || (names_parameters && nodes[node_index + 2].size > 0) {
        node_index + 2
    } else {
        node_index
    }
}
