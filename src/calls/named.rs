//! Reads the arguments of a call that begins with its name.

use super::collector::{CallCandidate, CallCollector, Notation, create_empty_arguments};
use super::tags;
use super::tools::Tools;
use crate::context::ParseContext;
use crate::cost::fuel::{LABEL_SEARCH_BYTES_PER_STEP, REREAD_BYTES_PER_STEP};
use crate::index::NodeIndex;
use crate::lexer::{Bracket, Literal, TokenKind};
use crate::options::Limit;
use crate::scan::{
    ArgumentSyntax, CallContext, CallHeader, Field, FieldEvent, FieldMatcher, Marker, MarkupLexer, OfferedTools, Role,
    TagStyle, begins_line,
};
use crate::search::{Candidate, ParseBuffers};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{self, Node, NodeKind, flag};
use crate::text::vocabulary::TYPE_NAMES;

impl CallCollector {
    pub(super) fn read_named_call(
        &mut self,
        context: &ParseContext<'_>,
        tools: &Tools,
        buffers: &mut ParseBuffers,
        header: CallHeader,
        call_context: CallContext,
    ) -> Result<(), Limit> {
        let schema = tools.get_schema(header.tool);
        let is_python_call = header.syntax == ArgumentSyntax::Python;
        let is_plausible = is_plausible_call(context.input, header, call_context);
        let arguments = context.with_schema(schema, is_python_call, |context| match header.syntax {
            _ if !is_plausible => Ok(None),
            ArgumentSyntax::Object | ArgumentSyntax::Python => {
                let first = buffers.read_candidate(context, header.arguments, None)?;
                let is_incomplete = first.termination != Termination::Closed
                    && first.syntax_error.is_none()
                    && header.tool.is_some()
                    && begins_line(context.input, header.name.start());
                let is_presented_as_answer =
                    is_incomplete || call_context.is_marked || call_context.is_in_array && header.tool.is_some();
                if !(is_presented_as_answer || has_argument_value(context, &buffers.tape.nodes, &first))
                    || is_python_call && is_definition(context.input, header.name)
                {
                    context.consume_fuel(first.span.range().len() / REREAD_BYTES_PER_STEP)?;
                    buffers.tape.truncate(first.root, first.repairs.start);
                    return Ok(None);
                }
                let mut candidate =
                    if buffers.needs_search(&first) { buffers.run_beam_search(context, first)? } else { first };
                if let [
                    root_node,
                    Node { kind: NodeKind::Position, .. },
                    string_node @ Node { kind: NodeKind::Str, .. },
                    ..,
                ] = buffers.tape.nodes[candidate.root.get()..]
                    && string_node
                        .body
                        .slice_text(context.input)
                        .split_once('=')
                        .is_some_and(|(key, _)| context.schema.declares_key(context.schema.root, key))
                {
                    candidate.syntax_error = candidate
                        .syntax_error
                        .or((root_node.size > 2).then_some((string_node.span(), "a keyword outside the quotes")));
                    read_embedded_keywords(context, buffers, string_node.body, &mut candidate)?;
                }
                if header.syntax == ArgumentSyntax::Object {
                    candidate = read_further_arguments(context, tools, buffers, header, candidate)?;
                }
                Ok(Some(candidate))
            }
            ArgumentSyntax::Tags => {
                tags::read_arguments(context, tools, &header, call_context, &mut buffers.tape).map(Some)
            }
            ArgumentSyntax::Content => read_element_content(context, buffers, &header, call_context).map(Some),
            ArgumentSyntax::Unreadable | ArgumentSyntax::Envelope => {
                Ok(Some(create_unreadable_arguments(buffers, &header)))
            }
            ArgumentSyntax::Unquoted => read_unquoted_input(context, buffers, header.arguments).map(Some),
            ArgumentSyntax::None => Ok(Some(create_empty_arguments(buffers, Span::empty_at(header.arguments)))),
            ArgumentSyntax::Truncated => Ok(Some(create_truncated_arguments(context.input, buffers, &header))),
        })?;
        let Some(arguments) = arguments else {
            self.skip_text(header.name.start(), header.name.end());
            return Ok(());
        };
        if matches!(header.syntax, ArgumentSyntax::Object | ArgumentSyntax::Python)
            && self.skip_reasoning_draft(context, buffers, &arguments)?
        {
            return Ok(());
        }
        // A call's marker may be mentioned in reasoning, whose end must not become part of an unquoted argument.
        if header.syntax == ArgumentSyntax::Unquoted
            && let Some(closing_marker) =
                MarkupLexer::new(context.input, context.get_marker_table()).find_reasoning_end_within(arguments.span)
        {
            return self.reject_candidate(context, buffers, &arguments, closing_marker.start());
        }
        let span = Span { start: header.name.start, end: arguments.span.end };
        self.scanner.skip_call(context.input, span.end(), false);
        let notation = match header.syntax {
            ArgumentSyntax::Python => Notation::Python,
            ArgumentSyntax::Unreadable | ArgumentSyntax::Content if arguments.syntax_error.is_some() => {
                Notation::Unreadable
            }
            _ => Notation::Other,
        };
        let extent = Span::new(call_context.start.min(span.start()), span.end());
        self.push_candidate(CallCandidate {
            tool: header.tool,
            name: header.name,
            id: header.id,
            span,
            extent,
            arguments,
            notation,
            context: call_context,
        });
        Ok(())
    }
}

/// Returns whether the arguments after `header` are worth reading.
pub(super) fn is_plausible_call(text: &str, header: CallHeader, call_context: CallContext) -> bool {
    header.tool.is_some()
        || call_context.is_marked
        || call_context.is_in_array
        || call_context.follows_call
        || begins_line(text, header.name.start())
}

fn create_truncated_arguments(text: &str, buffers: &mut ParseBuffers, header: &CallHeader) -> Candidate {
    let arguments = create_empty_arguments(buffers, Span::empty_at(text.len()));
    buffers.tape.nodes[arguments.root].flags = flag::AT_END | flag::UNCLOSED;
    let ends_after_name = !header.has_separator || text[header.name.end()..].trim_matches(['"', ' ', '\n']) == ">";
    let termination = if header.tool.is_some() && ends_after_name { Termination::Open } else { Termination::Truncated };
    Candidate { termination, ..arguments }
}

fn create_unreadable_arguments(buffers: &mut ParseBuffers, header: &CallHeader) -> Candidate {
    let syntax_error =
        Some((Span::new(header.name.start(), header.arguments), "a call with arguments in JSON or in tags"));
    Candidate { syntax_error, ..create_empty_arguments(buffers, Span::empty_at(header.arguments)) }
}

/// Reads any objects that are concatenated to the object `arguments`. An empty or repeated one is dropped, and a
/// different one is an error, as is an argument in tags.
fn read_further_arguments(
    context: &ParseContext<'_>,
    tools: &Tools,
    buffers: &mut ParseBuffers,
    header: CallHeader,
    mut arguments: Candidate,
) -> Result<Candidate, Limit> {
    let lexer = MarkupLexer::new(context.input, context.get_marker_table());
    let is_declared = |key: &str| context.schema.declares_key(context.schema.root, key);
    let mut source_span = arguments.span;
    while arguments.syntax_error.is_none() {
        let start = lexer.skip_space(lexer.skip_while(arguments.span.end(), |byte| b",;".contains(&byte)));
        let is_adjacent = start == arguments.span.end();
        let is_arguments = lexer.has_prefix(start, "{")
            && lexer.match_tag(start).is_none()
            && CallHeader { arguments: start, ..header }.peek_first_member(&lexer).map_or(
                is_adjacent,
                |(key, value)| {
                    is_declared(key)
                        || is_adjacent && !tools.starts_envelope(None, key, value) && tools.find_index(key).is_none()
                },
            );
        if !is_arguments {
            let matcher = FieldMatcher { lexer: &lexer, tools, is_declared: &is_declared, open_tags: &[] };
            let end = lexer
                .match_tag(start)
                .filter(|tag| tag.is_closing && tag.role.is_none())
                .map_or(start, |tag| tag.span.end());
            if let FieldEvent::Field(field @ Field { is_certain: true, .. }) = matcher.match_without_wrappers(end)
                && !matcher.starts_call(field.key_tag)
            {
                arguments.syntax_error = Some((field.key_tag.span, "each argument inside the object"));
            }
            break;
        }
        let first = buffers.read_candidate(context, start, None)?;
        let next = if buffers.needs_search(&first) { buffers.run_beam_search(context, first)? } else { first };
        let is_empty = |candidate: &Candidate| buffers.tape.nodes[candidate.root].size == 0 && candidate.is_complete();
        if is_empty(&arguments) || next.termination != Termination::Closed && !next.is_complete() {
            source_span = next.span;
            arguments = next;
        } else {
            let is_repeated =
                is_empty(&next) || next.span.slice_text(context.input) == source_span.slice_text(context.input);
            arguments.syntax_error = (!is_repeated).then_some((next.span, "one object of arguments for each call"));
            arguments.span.end = next.span.end;
        }
    }
    Ok(arguments)
}

/// Reads the content of the element that contains the tool name, as the tool's only parameter or as keyword arguments.
fn read_element_content(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
    header: &CallHeader,
    call_context: CallContext,
) -> Result<Candidate, Limit> {
    let (text, lexer) = (context.input, MarkupLexer::new(context.input, context.get_marker_table()));
    let tags = lexer
        .iter_tags(call_context.start, header.arguments)
        .last()
        .zip(lexer.iter_tags(header.arguments, text.len()).next());
    let end = tags.map_or(text.len(), |(_, next)| next.span.start());
    context.consume_fuel((end - header.arguments) / REREAD_BYTES_PER_STEP)?;
    let is_call_tag = |tag: Marker| tag.name == header.name || tag.is_template_marker(text);
    if !tags.is_some_and(|(opening, closing)| is_call_tag(opening) && closing.closes(opening, text)) {
        return Ok(create_unreadable_arguments(buffers, header));
    }
    let (span, root) = (Span::new(header.arguments, end).trim(text), NodeIndex::from_end(&buffers.tape.nodes));
    buffers.tape.nodes.push(Node::new(NodeKind::Unquoted, span));
    let mut candidate = Candidate::new(&buffers.tape, root, buffers.tape.repairs.len(), span);
    read_embedded_keywords(context, buffers, span, &mut candidate)?;
    let is_only_parameter = context.schema.iter_keys().count() == 1;
    Ok(if candidate.root != root || is_only_parameter {
        candidate
    } else {
        create_unreadable_arguments(buffers, header)
    })
}

/// Returns whether `name` follows a keyword that defines a function.
fn is_definition(text: &str, name: Span) -> bool {
    ["def ", "fn ", "func "].iter().any(|keyword| text[..name.start()].ends_with(keyword))
}

/// Returns whether the arguments contain a value, unlike those of a signature: `(city, days)`, `(city: str)`, `(...)`.
fn has_argument_value(context: &ParseContext<'_>, nodes: &[Node], candidate: &Candidate) -> bool {
    // A positional argument has no key, so its placeholder names any parameter, or has several words.
    let names_parameter = |key: NodeIndex, placeholder: &str| match nodes[key].kind {
        NodeKind::Position => {
            placeholder.contains(' ') || context.schema.iter_keys().any(|name| placeholder.contains(name))
        }
        _ => placeholder.contains(nodes[key].body.slice_text(context.input)),
    };
    let is_value = |key: NodeIndex| {
        let (value, word) = (&nodes[key + 1], nodes[key + 1].body.slice_text(context.input));
        let is_typed = context.input[nodes[key].body.end()..].starts_with(':') && context.is_python_call;
        let is_placeholder =
            TYPE_NAMES.contains(word) || word.starts_with(['<', '…']) || word.starts_with("..") || word == ".";
        match value.kind {
            NodeKind::Unquoted if nodes[key].kind == NodeKind::Position => {
                word.starts_with(|c: char| c.is_ascii_digit() || c == '-') || Literal::from_constant(word).is_some()
            }
            NodeKind::Unquoted => !(is_typed || is_placeholder),
            NodeKind::Absent => nodes[key].kind != NodeKind::Position && !is_typed,
            _ => {
                !(value.kind == NodeKind::Str
                    && is_placeholder
                    && (word.ends_with('.')
                        || word.ends_with('>') && !word.contains("</") && names_parameter(key, word)))
            }
        }
    };
    let is_signature = |key: NodeIndex| {
        nodes[key].kind == NodeKind::Position
            && context.schema.declares_key(context.schema.root, nodes[key + 1].body.slice_text(context.input))
            && nodes[key + 1].kind == NodeKind::Unquoted
    };
    let mut keys = tape::keys(nodes, candidate.root).peekable();
    nodes[candidate.root].kind == NodeKind::Object
        && match keys.peek() {
            None => candidate.syntax_error.is_none(),
            Some(&first) if is_signature(first) && !begins_line(context.input, candidate.span.start()) => false,
            Some(_) => keys.any(is_value),
        }
}

/// Reads the single value after `Action Input:`, which ends with its paragraph or at the next marker.
fn read_unquoted_input(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
    start: usize,
) -> Result<Candidate, Limit> {
    let lexer = MarkupLexer::new(context.input, context.get_marker_table());
    let observation_offset =
        lexer.table.iter_literals(Role::ArgumentEnd).filter_map(|label| lexer.find(start, label)).min();
    context.consume_fuel((observation_offset.unwrap_or(context.input.len()) - start) / LABEL_SEARCH_BYTES_PER_STEP)?;
    let (has_observation, mut end) = (observation_offset.is_some(), start);
    loop {
        end = lexer.skip_text_while(end, |byte| !matches!(byte, b'\n' | b'<' | b'['));
        let next = lexer.skip_space(end);
        let is_label = || {
            lexer.has_prefix(lexer.skip_while(next, |byte| byte.is_ascii_alphabetic() || byte == b' '), ":")
                && lexer.peek_byte(next).is_some_and(|byte| byte.is_ascii_uppercase())
        };
        let is_marker = lexer.match_marker(next).is_some_and(|marker| marker.is_token || marker.role.is_some());
        let ends_paragraph =
            !has_observation && (lexer.text[end..next].matches('\n').count() > 1 || lexer.has_prefix(next, "```"));
        if lexer.peek_byte(next).is_none() || is_marker || ends_paragraph || (next > end && is_label()) {
            break;
        }
        end = next.max(end + 1);
    }
    let span = Span::new(start, end).trim(context.input);
    let (root, repair_start) = (NodeIndex::from_end(&buffers.tape.nodes), buffers.tape.repairs.len());
    let is_delimited = matches!(lexer.next_token(start).kind, TokenKind::Quote(_) | TokenKind::Open(Bracket::Square));
    let is_undelimited = end == context.input.len();
    let mut termination = Termination::Closed;
    if !(is_delimited && tags::read_embedded_value(context, span, false, &mut buffers.tape)?) {
        let kind = Literal::from_text(span.slice_text(context.input)).map_or(NodeKind::Unquoted, NodeKind::from);
        buffers.tape.nodes.push(Node::new(kind, span));
        if is_delimited
            && is_undelimited
            && lexer.next_token(start).kind != TokenKind::Open(Bracket::Square)
            && span.slice_text(context.input).matches(['"']).count() == 1
        {
            termination = Termination::Truncated;
        }
    }
    let mut candidate =
        Candidate { termination, is_undelimited, ..Candidate::new(&buffers.tape, root, repair_start, span) };
    // Arguments in unknown tags are never the text of one argument.
    let is_markup =
        |tag: &Marker| !tag.is_html(context.input) && tag.style != TagStyle::Prose && tag.is_end(context.input);
    let is_field = |tag: &Marker| tag.role.is_some_and(Role::is_field);
    let next_tag = lexer.match_marker(lexer.skip_space(end)).filter(is_field);
    if !is_delimited && let Some(tag) = lexer.iter_tags(span.start(), span.end()).find(is_markup).or(next_tag) {
        candidate.syntax_error = Some((tag.span, "arguments in JSON or in tags"));
    }
    let body = buffers.tape.nodes[root].body;
    read_embedded_keywords(context, buffers, body, &mut candidate)?;
    Ok(candidate)
}

/// If `body` begins like `city="Oslo", days=2`, parses it into `arguments`. It is never treated as one string.
pub(super) fn read_embedded_keywords(
    context: &ParseContext<'_>,
    buffers: &mut ParseBuffers,
    body: Span,
    arguments: &mut Candidate,
) -> Result<(), Limit> {
    let key = body.slice_text(context.input).split_once(['=', ':']).map(|(key, _)| key);
    if key.is_some_and(|key| context.schema.declares_key(context.schema.root, key)) {
        let root = NodeIndex::from_end(&buffers.tape.nodes);
        if tags::read_embedded_value(context, body, true, &mut buffers.tape)? {
            buffers.tape.nodes[root.get()..]
                .iter_mut()
                .for_each(|node| node.flags &= !(flag::PYTHON_CALL | flag::UNCLOSED));
            arguments.root = root;
        } else {
            arguments.syntax_error = Some((body, "arguments as a JSON object"));
        }
    }
    Ok(())
}
