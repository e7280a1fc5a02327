//! Calls in JSON that contains the tool name: `{"name": …, "arguments": …}` and its variants.

use std::borrow::Cow;
use std::ops::Range;

use super::tags::read_embedded_value;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::scan_limit::MAX_ENVELOPE_DEPTH;
use crate::index::NodeIndex;
use crate::scan::{OfferedTools, Role};
use crate::span::Span;
use crate::syntax::tape::{self, Node, NodeKind, Tape};
use crate::text::spelling::fold;

/// The keys for a tool's name. `name` is last, since it may be an argument if another of these is present.
pub(super) const NAME_KEYS: &[&str] = &[
    "tool_name",
    "function_name",
    "func_name",
    "api_name",
    "recipient_name",
    "tool",
    "function",
    "function_call",
    "action",
    "func",
    "name",
];
pub(super) const ARGUMENT_KEYS: &[&str] = &[
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "action_input",
    "tool_input",
    "tool_args",
    "tool_arguments",
    "function_arguments",
    "function_args",
    "kwargs",
    "inputs",
];
const ID_KEYS: &[&str] = &["call_id", "tool_call_id", "id"];
/// Keys whose value is a call or an array of calls.
const NESTING_KEYS: &[&str] = &[
    "tool_calls",
    "function",
    "function_call",
    "functionCall",
    "tool_call",
    "function_calls",
    "calls",
    "tool_uses",
    "toolUse",
    "functions",
    "actions",
    "content",
    "parts",
    "message",
    "choices",
    "output",
];
/// Keys that hold metadata of a call, not arguments.
const METADATA_KEYS: &[&str] = &[
    "type",
    "index",
    "role",
    "status",
    "thought",
    "thoughts",
    "reasoning",
    "reason",
    "rationale",
    "explanation",
    "description",
    "comment",
    "step",
    "jsonrpc",
];
/// Keys that hold reasoning beside a wrapped call.
const REASONING_KEYS: &[&str] = &["thought", "thoughts", "reasoning", "reason", "rationale"];
/// Values by which a member with any key declares its object to be a call.
const CALL_TYPE_NAMES: &[&str] = &["call", "function", "function_call", "tool", "tool_call", "tool_use"];
/// Parts of a key whose value reports, illustrates or proposes a call, and may not make it.
const REPORT_KEY_PARTS: &[&str] = &[
    "result",
    "respons",
    "output",
    "return",
    "error",
    "fail",
    "example",
    "sample",
    "usage",
    "default",
    "previous",
    "last",
    "called",
    "used",
    "suggest",
    "recommend",
    "propos",
];
/// The parameter of `multi_tool_use.parallel` that holds the calls.
pub(super) const PARALLEL_CALLS_KEY: &str = "tool_uses";

/// Returns whether `name` is that of OpenAI's wrapper around parallel calls.
pub(super) fn is_parallel_wrapper(name: &str) -> bool {
    matches!(name.trim_start_matches("functions."), "multi_tool_use.parallel" | "multi_tool_use" | "parallel")
}

/// Returns the envelope keys that do not hold the arguments.
pub(super) fn iter_non_argument_keys() -> impl Iterator<Item = &'static str> {
    [NAME_KEYS, ID_KEYS, NESTING_KEYS, &["type"]].into_iter().flatten().copied()
}

/// The purpose of an envelope key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyPurpose {
    Name,
    Arguments,
    Id,
    Nesting,
    Other,
}

impl KeyPurpose {
    /// Returns the purpose of `key`, whose value is an array or object if `is_container`.
    pub(crate) fn from_key(key: &str, is_container: bool) -> Self {
        let is_in = |keys: &[&str]| keys.iter().any(|known_key| known_key.eq_ignore_ascii_case(key));
        match key {
            "arguments" => Self::Arguments,
            "name" if !is_container => Self::Name,
            _ if is_in(ARGUMENT_KEYS) => Self::Arguments,
            _ if is_container && is_in(NESTING_KEYS) => Self::Nesting,
            _ if is_container => Self::Other,
            _ if is_in(NAME_KEYS) => Self::Name,
            _ if is_in(ID_KEYS) => Self::Id,
            _ => Self::Other,
        }
    }
}

/// One call on the tape.
#[derive(Clone, Debug)]
pub(super) struct EnvelopeCall {
    /// The node index of the entire call.
    pub(super) node: NodeIndex,
    pub(super) tool: Option<usize>,
    pub(super) name: Span,
    pub(super) id: Span,
    /// The node index of its arguments, and the range of the repairs inside the call.
    pub(super) arguments: NodeIndex,
    pub(super) repairs: Range<usize>,
    /// Its source already has the standard layout.
    pub(super) is_standard: bool,
    /// It has a key for its arguments, so it is a call even if the tool is unknown.
    pub(super) has_arguments_key: bool,
    /// Its keys are unknown, and it could equally be data that mentions the tool.
    pub(super) may_be_data: bool,
}

/// The classification of a JSON element.
#[derive(Clone, Debug)]
pub(super) enum Element {
    Call(EnvelopeCall),
    /// A tool definition, or a statement that no tool is called.
    Ignored,
    /// Any other value, with its node index.
    Other(NodeIndex),
}

pub(super) struct EnvelopeWalker<'a> {
    pub(super) context: &'a ParseContext<'a>,
    pub(super) tools: &'a Tools,
    pub(super) tape: &'a mut Tape,
    /// The range of the repairs of the entire JSON value.
    pub(super) repairs: Range<usize>,
    pub(super) elements: &'a mut Vec<Element>,
}

/// The node indices of one object's values, by the purpose of their keys.
#[derive(Default)]
struct EnvelopeKeys {
    name: Option<(NodeIndex, Option<usize>)>,
    arguments: Option<NodeIndex>,
    id: Option<NodeIndex>,
    nesting: Option<NodeIndex>,
    count: usize,
    /// `name` and `arguments` were identified by their values, not by their keys.
    is_inferred: bool,
}

impl<'a> EnvelopeWalker<'a> {
    /// Collects the calls in the value at `node_index`. `id` is the id of the enclosing envelope.
    pub(super) fn visit_value(&mut self, node_index: NodeIndex, id: Span, depth: usize) {
        let end = tape::skip_subtree(&self.tape.nodes, node_index);
        match self.tape.nodes[node_index].kind {
            NodeKind::Array if depth < MAX_ENVELOPE_DEPTH => {
                let mut element = node_index + 1;
                while element < end {
                    self.visit_value(element, Span::default(), depth + 1);
                    element = tape::skip_subtree(&self.tape.nodes, element);
                }
            }
            NodeKind::Object if depth < MAX_ENVELOPE_DEPTH => self.visit_object(node_index, id, depth),
            _ => self.elements.push(Element::Other(node_index)),
        }
    }

    fn get_content(&self, node_index: NodeIndex) -> Cow<'a, str> {
        match tape::get_content(&self.tape.nodes, self.context.input, node_index) {
            // Models escape underscores as Markdown does, in keys too.
            Cow::Owned(content) => content.replace("\\_", "_").into(),
            verbatim @ Cow::Borrowed(_) => verbatim,
        }
    }

    /// Returns the tool that the string at `node_index` names, possibly in tag syntax: `function=name`.
    fn find_tool(&self, node_index: NodeIndex) -> Option<usize> {
        let content = self.get_content(node_index);
        self.tools.find_index(&content).or_else(|| {
            let (key, name) = content.trim_matches(['<', '>']).split_once('=')?;
            NAME_KEYS.contains(&key).then(|| self.tools.find_index(name))?
        })
    }

    /// Returns whether the value at `node_index` denotes no arguments.
    fn is_empty_value(&self, node_index: NodeIndex) -> bool {
        let node = self.tape.nodes[node_index];
        node.size == 0
            && match node.kind {
                NodeKind::Str => matches!(node.body.slice_text(self.context.input).trim(), "" | "{}"),
                kind => matches!(kind, NodeKind::Null | NodeKind::Array | NodeKind::Object),
            }
    }

    fn classify_keys(&self, node_index: NodeIndex) -> EnvelopeKeys {
        let (nodes, mut keys) = (&self.tape.nodes, EnvelopeKeys::default());
        for key in tape::keys(nodes, node_index) {
            keys.count += 1;
            let key_text = self.get_content(key);
            match KeyPurpose::from_key(&key_text, nodes[key + 1].is_container()) {
                KeyPurpose::Name if matches!(nodes[key + 1].kind, NodeKind::Str | NodeKind::Unquoted) => {
                    let tool = self.find_tool(key + 1);
                    let is_better = keys.name.is_none_or(|(name, current)| {
                        (tool.is_some(), key_text != "name") > (current.is_some(), self.get_content(name - 1) != "name")
                    });
                    keys.name = if is_better { Some((key + 1, tool)) } else { keys.name };
                }
                KeyPurpose::Arguments
                    if keys.arguments.is_none_or(|current| {
                        (nodes[current].size == 0 && nodes[key + 1].size > 0)
                            || (self.is_empty_value(current) && self.is_encoded_object(key + 1))
                    }) =>
                {
                    keys.arguments = Some(key + 1);
                }
                KeyPurpose::Id if keys.id.is_none() || key_text != "id" => keys.id = Some(key + 1),
                KeyPurpose::Nesting if keys.nesting.is_none() || key_text.contains("call") => {
                    keys.nesting = Some(key + 1);
                }
                _ => {}
            }
        }
        keys
    }

    fn visit_object(&mut self, node_index: NodeIndex, id: Span, depth: usize) {
        let keys = self.classify_keys(node_index);
        let id = keys.id.map_or(id, |id| self.tape.nodes[id].body);
        let element = match (keys.name, keys.nesting) {
            (Some((name, Some(tool))), _) => self.build_call(node_index, name, Some(tool), id, &keys),
            (Some((name, None)), _) if let Some(calls) = self.find_parallel_calls(name, &keys) => {
                return self.visit_value(calls, Span::default(), depth + 1);
            }
            _ if let Some(element) = self.infer_call(node_index, id, &keys) => element,
            (_, Some(inner)) => return self.visit_nested(node_index, inner, id, depth, &keys),
            (Some((name, None)), _)
                if self.tools.marker_table.has_literal(Role::NoTool, &fold(&self.get_content(name))) =>
            {
                Element::Ignored
            }
            (Some((name, None)), _) => self.build_call(node_index, name, None, id, &keys),
            (None, None) => return self.visit_name_keys(node_index, depth),
        };
        self.elements.push(element);
    }

    /// Returns the node index of the wrapped calls, if the node `name` names the wrapper of parallel calls.
    fn find_parallel_calls(&mut self, name: NodeIndex, keys: &EnvelopeKeys) -> Option<NodeIndex> {
        let mut arguments = keys.arguments.filter(|_| is_parallel_wrapper(&self.get_content(name)))?;
        let node = self.tape.nodes[arguments];
        if node.kind == NodeKind::Str && node.size == 0 && !node.has_flags(tape::flag::AT_END) {
            arguments = NodeIndex::from_end(&self.tape.nodes);
            read_embedded_value(self.context, node.body, false, self.tape).ok().filter(|&is_read| is_read)?;
        }
        let calls = self.find_member(arguments, PARALLEL_CALLS_KEY)?;
        if node.kind == NodeKind::Str
            && let Some(last_call) = tape::children(&self.tape.nodes, calls).last()
            && self.tape.nodes[last_call].is_container()
        {
            // The closing quote is part of the envelope, not input that was skipped after the call.
            self.tape.nodes[last_call].body.end = node.span().end;
        }
        (tape::keys(&self.tape.nodes, arguments).count() == 1).then_some(calls)
    }

    fn is_encoded_object(&self, node_index: NodeIndex) -> bool {
        let node = self.tape.nodes[node_index];
        node.kind == NodeKind::Str && node.body.slice_text(self.context.input).starts_with('{')
    }

    /// Returns whether the value at `node_index` is an object, possibly encoded, with a parameter of `tool` as a key.
    fn has_parameter_key(&self, node_index: NodeIndex, tool: usize) -> bool {
        let nodes = &self.tape.nodes;
        if self.is_encoded_object(node_index) {
            let first_key = nodes[node_index].body.slice_text(self.context.input).split(':').next().unwrap_or_default();
            return self.tools.declares_parameter(tool, first_key.trim_matches(['{', ' ', '\\', '"', '\'']));
        }
        nodes[node_index].kind == NodeKind::Object
            && tape::keys(nodes, node_index).any(|key| self.tools.declares_parameter(tool, &self.get_content(key)))
    }

    /// Identifies a call whose keys are unknown by its values: a tool's name, and that tool's parameters.
    fn infer_call(&mut self, node_index: NodeIndex, id: Span, keys: &EnvelopeKeys) -> Option<Element> {
        if keys.count < 2 || (keys.name.is_some() && keys.arguments.is_some()) {
            return None;
        }
        let nodes = &self.tape.nodes;
        let iter_values = || tape::keys(nodes, node_index).map(|key| key + 1);
        let (name, tool) = iter_values().find_map(|value| {
            let tool = (nodes[value].kind == NodeKind::Str).then(|| self.find_tool(value))??;
            let key_text = self.get_content(value - 1);
            (!self.tools.declares_parameter(tool, &key_text) || keys.count == 2).then_some((value, tool))
        })?;
        let is_parameter =
            |value: NodeIndex| value != name && self.tools.declares_parameter(tool, &self.get_content(value - 1));
        // Unlike `search`, a name such as `get_weather` is not a word that data would contain.
        let is_identifier = self.tools.definitions[tool].name.contains(['_', '.', '-']);
        let arguments = iter_values().find(|&value| self.has_parameter_key(value, tool)).or_else(|| {
            iter_values().find(|&value| {
                nodes[value].kind == NodeKind::Object
                    && !is_parameter(value)
                    && (Some(value) == keys.arguments || (keys.count == 2 && (is_identifier || nodes[value].size == 0)))
            })
        });
        let is_nested_call = keys.nesting.is_some_and(|inner| {
            Some(inner) != arguments || self.classify_keys(inner).name.is_some_and(|(_, tool)| tool.is_some())
        });
        if is_nested_call || (arguments.is_none() && !iter_values().any(is_parameter)) {
            return None;
        }
        let is_report = |value: NodeIndex| {
            let key_text = self.get_content(value - 1).to_ascii_lowercase();
            REPORT_KEY_PARTS.iter().any(|part| key_text.contains(part))
        };
        let may_be_data = is_report(name) || arguments.is_none_or(is_report);
        let id = if keys.id == Some(name) { Span::default() } else { id };
        let keys = EnvelopeKeys { arguments, is_inferred: true, ..*keys };
        Some(match self.build_call(node_index, name, Some(tool), id, &keys) {
            Element::Call(call) => Element::Call(EnvelopeCall { may_be_data, ..call }),
            element => element,
        })
    }

    fn visit_nested(&mut self, node_index: NodeIndex, inner: NodeIndex, id: Span, depth: usize, keys: &EnvelopeKeys) {
        let previous_count = self.elements.len();
        self.visit_value(inner, id, depth + 1);
        match (&mut self.elements[previous_count..], keys.arguments) {
            // `{"function": {"name": …}, "arguments": …}`
            ([Element::Call(call)], Some(arguments))
                if !call.has_arguments_key && self.tape.nodes[call.arguments].size == 0 =>
            {
                call.node = node_index;
                call.arguments = arguments;
                call.has_arguments_key = true;
            }
            // Other parts of a message, such as its text, are not malformed calls.
            (elements, _) if !self.tape.nodes[inner - 1].body.slice_text(self.context.input).contains("call") => {
                let has_call = elements.iter().any(|element| matches!(element, Element::Call(_)));
                elements
                    .iter_mut()
                    .filter(|element| has_call && matches!(element, Element::Other(_)))
                    .for_each(|other| *other = Element::Ignored);
            }
            _ => {}
        }
    }

    /// Collects calls of the form `{name: arguments}`, for one or several tools.
    fn visit_name_keys(&mut self, node_index: NodeIndex, depth: usize) {
        let keys: Vec<NodeIndex> = tape::keys(&self.tape.nodes, node_index).collect();
        let is_call = |&key: &NodeIndex| self.find_tool(key).is_some() && self.tape.nodes[key + 1].is_container();
        if !keys.iter().any(is_call) {
            // The object may be a wrapper with an arbitrary key.
            let previous_count = self.elements.len();
            let is_wrapper = |key: &&NodeIndex| keys.len() == 1 || !REASONING_KEYS.contains(&&*self.get_content(**key));
            if let [&single_key] = keys.iter().filter(is_wrapper).take(2).collect::<Vec<_>>()[..] {
                self.visit_value(single_key + 1, Span::default(), depth + 1);
            }
            if !self.elements[previous_count..]
                .iter()
                .any(|element| matches!(element, Element::Call(EnvelopeCall { tool: Some(_), .. })))
            {
                self.elements.truncate(previous_count);
                self.elements.push(Element::Other(node_index));
            }
            return;
        }
        for &key in &keys {
            let (key_text, value) = (self.get_content(key), self.tape.nodes[key + 1]);
            let tool = self.find_tool(key);
            let element = match tool {
                None if !value.is_container() && METADATA_KEYS.contains(&&*key_text) => continue,
                _ if self.is_definition(key + 1)
                    || self.find_member(key + 1, "parameters").is_some_and(|inner| self.is_definition(inner)) =>
                {
                    Element::Ignored
                }
                _ if tool.is_none() && value.kind != NodeKind::Object => Element::Other(key + 1),
                _ => Element::Call(EnvelopeCall {
                    node: if keys.len() == 1 { node_index } else { key + 1 },
                    tool,
                    name: self.tape.nodes[key].body,
                    id: Span::default(),
                    arguments: key + 1,
                    repairs: self
                        .find_repairs_in(Span { start: self.tape.nodes[key].span().start, end: value.span().end }),
                    is_standard: false,
                    has_arguments_key: true,
                    may_be_data: false,
                }),
            };
            self.elements.push(element);
        }
    }

    fn find_member(&self, node_index: NodeIndex, name: &str) -> Option<NodeIndex> {
        let nodes = &self.tape.nodes;
        let mut keys = (nodes[node_index].kind == NodeKind::Object).then(|| tape::keys(nodes, node_index))?;
        keys.find(|&key| &self.context.input.as_bytes()[nodes[key].body.range()] == name.as_bytes()).map(|key| key + 1)
    }

    /// Returns whether the value at `node_index` is a parameter schema, rather than arguments.
    fn is_definition(&self, node_index: NodeIndex) -> bool {
        let has_schema_keyword = |key: NodeIndex| {
            ["type", "$ref", "anyOf", "enum", "description"]
                .iter()
                .any(|keyword| self.find_member(key + 1, keyword).is_some())
        };
        let properties =
            self.find_member(node_index, "properties").filter(|&inner| self.tape.nodes[inner].kind == NodeKind::Object);
        properties.is_some_and(|inner| {
            self.find_member(node_index, "type").is_some()
                && tape::keys(&self.tape.nodes, inner).all(has_schema_keyword)
        })
    }

    fn find_repairs_in(&self, span: Span) -> Range<usize> {
        let repairs = &self.tape.repairs[self.repairs.clone()];
        let find_first_repair =
            |offset: u32| self.repairs.start + repairs.partition_point(|repair| repair.span.start < offset);
        find_first_repair(span.start)..find_first_repair(span.end).max(find_first_repair(span.start))
    }

    fn build_call(
        &mut self,
        node_index: NodeIndex,
        name: NodeIndex,
        tool: Option<usize>,
        id: Span,
        keys: &EnvelopeKeys,
    ) -> Element {
        let nodes = &self.tape.nodes;
        let declares =
            |key: NodeIndex| tool.is_some_and(|tool| self.tools.declares_parameter(tool, &self.get_content(key)));
        // If the tool declares that key, it holds the arguments only if its value looks like an arguments object.
        let holds_arguments = |&value: &NodeIndex| {
            !declares(value - 1)
                || (nodes[value].kind == NodeKind::Object && (nodes[value].size == 0 || declares(value + 1)))
        };
        let arguments = keys.arguments.filter(holds_arguments);
        let is_argument = |&key: &NodeIndex| {
            let is_metadata = || {
                let key_text = self.get_content(key);
                METADATA_KEYS.contains(&&*key_text)
                    || ID_KEYS.contains(&&*key_text)
                    || (self.is_empty_value(key + 1) && ARGUMENT_KEYS.contains(&&*key_text))
                    || (keys.is_inferred && CALL_TYPE_NAMES.contains(&&*self.get_content(key + 1)))
            };
            let is_envelope_key = || arguments.is_some() && matches!(&*self.get_content(key), "id" | "type");
            let duplicates_member = |value: NodeIndex| {
                self.get_content(key) == self.get_content(value - 1)
                    && self.get_content(key + 1) == self.get_content(value)
            };
            !(duplicates_member(name) || arguments.is_some_and(duplicates_member))
                && (!is_metadata() || (declares(key) && !is_envelope_key()))
        };
        let is_minimal_envelope = keys.count == 2 && arguments.is_some();
        let sibling_keys: Vec<NodeIndex> =
            if is_minimal_envelope { Vec::new() } else { tape::keys(nodes, node_index).filter(is_argument).collect() };
        let is_standard = is_minimal_envelope
            && self.get_content(name - 1) == "name"
            && arguments.is_some_and(|value| self.get_content(value - 1) == "arguments");
        let find_other_member = |key: &str| if is_standard { None } else { self.find_member(node_index, key) };
        let is_described = find_other_member("description").is_some_and(|value| !declares(value - 1));
        let schema = ["input_schema", "inputSchema"].into_iter().find_map(find_other_member).or(arguments);
        let is_schema = |schema: NodeIndex| {
            (self.is_definition(schema) && !tape::keys(nodes, schema).all(declares))
                || (is_described && nodes[schema].size == 0 && self.get_content(schema - 1) != "arguments")
        };
        if schema.map_or(is_described && sibling_keys.is_empty(), is_schema) {
            return Element::Ignored;
        }
        let id = if keys.id.is_some_and(|id| sibling_keys.contains(&(id - 1))) { Span::default() } else { id };
        let (name, repairs) = (nodes[name].body, self.find_repairs_in(nodes[node_index].span()));
        let root = match arguments {
            Some(arguments) if sibling_keys.is_empty() => arguments,
            _ => self.merge_arguments(node_index, arguments, &sibling_keys, repairs.clone()),
        };
        Element::Call(EnvelopeCall {
            node: node_index,
            tool,
            name,
            id,
            arguments: root,
            repairs,
            is_standard,
            has_arguments_key: arguments.is_some(),
            may_be_data: false,
        })
    }

    /// Copies the members of `arguments` and those at `sibling_keys` into a new object, and returns its node index.
    fn merge_arguments(
        &mut self,
        call: NodeIndex,
        arguments: Option<NodeIndex>,
        sibling_keys: &[NodeIndex],
        repairs: Range<usize>,
    ) -> NodeIndex {
        let arguments = arguments.filter(|&node_index| !self.is_empty_value(node_index));
        let nodes = &mut self.tape.nodes;
        let root = NodeIndex::from_end(nodes);
        nodes.push(Node { size: 0, ..nodes[call] });
        let inner = arguments.map(|node_index| match nodes[node_index].kind {
            NodeKind::Object => node_index + 1..tape::skip_subtree(nodes, node_index),
            _ => node_index - 1..tape::skip_subtree(nodes, node_index),
        });
        let mut node_ranges: Vec<Range<NodeIndex>> =
            sibling_keys.iter().map(|&key| key..tape::skip_subtree(nodes, key + 1)).chain(inner).collect();
        node_ranges.sort_by_key(|node_range| node_range.start);
        let mut target_indices = Vec::with_capacity(node_ranges.len());
        for node_range in &node_ranges {
            target_indices.push(NodeIndex::from_end(nodes));
            nodes.extend_from_within(node_range.start.get()..node_range.end.get());
        }
        nodes[root].size = (nodes.len() - root.get() - 1) as u32;
        for repair in &mut self.tape.repairs[repairs] {
            let node_index = repair.get_node();
            let index = node_ranges.partition_point(|node_range| node_range.end <= node_index);
            if let Some(node_range) = node_ranges.get(index).filter(|node_range| node_range.contains(&node_index)) {
                repair.index = (target_indices[index] + (node_index - node_range.start)).to_raw();
            }
        }
        root
    }
}
