//! Arguments as key and value tags. This is not XML: a value is raw text, and the schema determines its type.

mod value;
mod value_end;

use std::cell::Cell;

use self::value::OpenValue;
pub(super) use self::value::read_embedded_value;
use self::value_end::ValueContext;
use crate::context::ParseContext;
use crate::cost::fuel::TAG_SEARCH_BYTES_PER_STEP;
use crate::cost::scan_limit::MAX_ENCLOSING_TAG_COUNT;
use crate::index::NodeIndex;
use crate::limit::Limit;
use crate::scan::{CallContext, CallHeader, Field, FieldEvent, FieldMatcher, Marker, MarkupLexer, OfferedTools, Role};
use crate::schema::SchemaNodeId;
use crate::search::Candidate;
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::syntax::{Input, Mode, PartialString, Reader, Stop, Termination};

/// What the tags of a `TagReader` are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Content {
    #[default]
    Arguments,
    /// The child elements of an argument.
    Members,
    Elements,
}

/// Reads arguments to the tape as an object. It can pause and resume at any byte.
#[derive(Debug, Default)]
pub(crate) struct TagReader {
    offset: usize,
    content: Content,
    /// The schema node of the object or array, and the number of containers around it.
    schema_id: SchemaNodeId,
    depth: usize,
    member_count: usize,
    /// The call is one tag, whose attributes are the arguments.
    is_self_closing: bool,
    last_key_tag: Option<Marker>,
    /// The open tags of the call. Those from `wrapper_index` were opened among the arguments.
    enclosing_tags: Vec<Marker>,
    wrapper_index: usize,
    /// The argument whose value is being read.
    open_value: Option<OpenValue>,
    /// The declared keys read so far.
    seen_keys: Vec<Span>,
    /// In a stream, the reader of the open value if that is an array or object, and whether it needs more input.
    container_reader: Option<(Reader, bool)>,
}

impl TagReader {
    /// Begins the arguments of the call that has `header`. `context` has the schema of its tool.
    pub(crate) fn begin(context: &ParseContext<'_>, header: &CallHeader, call: CallContext, tape: &mut Tape) -> Self {
        let lexer = MarkupLexer::new(context.input, context.get_marker_table());
        let mut reader = Self { offset: header.arguments, schema_id: context.schema.root, ..Self::default() };
        tape.begin();
        tape.open(NodeKind::Object, header.arguments);
        for tag in lexer.iter_tags(call.start.min(header.name.start()), header.arguments) {
            if tag.span.range().contains(&header.name.start()) {
                push_attributes(context, tag, header.name, tape);
                reader.is_self_closing = tag.is_self_closing && tag.span.end() == header.arguments;
            }
            if !tag.is_closing
                && !tag.is_generic_end(context.input)
                && reader.enclosing_tags.len() < MAX_ENCLOSING_TAG_COUNT
            {
                reader.enclosing_tags.push(tag);
            }
        }
        reader.wrapper_index = reader.enclosing_tags.len();
        reader
    }

    /// Returns the offset at which reading resumes.
    pub(crate) fn get_offset(&self) -> usize {
        self.open_value.as_ref().map_or(self.offset, |value| value.scan.offset)
    }

    /// Reads to the end of the arguments. In a stream, returns `None` when the result depends on further input.
    pub(crate) fn read_fields(
        &mut self,
        context: &ParseContext<'_>,
        tools: &dyn OfferedTools,
        tape: &mut Tape,
    ) -> Result<Option<Termination>, Limit> {
        let (text, schema, schema_id) = (context.input, context.schema, self.schema_id);
        let lexer = MarkupLexer::new(text, context.get_marker_table());
        let is_declared = |key: &str| schema.declares_key(schema_id, key);

        let is_pending = || context.may_grow && lexer.has_reached_end();
        let next_event = Cell::new(None);
        let termination = loop {
            if self.is_self_closing {
                break Termination::Closed;
            }
            let matcher =
                FieldMatcher { lexer: &lexer, tools, is_declared: &is_declared, open_tags: &self.enclosing_tags };
            let Some(value) = &mut self.open_value else {
                let event = match next_event.take() {
                    Some((offset, event)) if offset == self.offset => event,
                    _ => matcher.match_at(self.offset),
                };
                let event = self.adjust_event(event, matcher);
                if let FieldEvent::Field(field) = &event {
                    OpenValue::peek_start(&lexer, field);
                }
                let is_last = matches!(event, FieldEvent::Tag(tag) if self.ends_arguments(tag, matcher));
                match event {
                    _ if is_pending() => return Ok(None),
                    FieldEvent::Field(field) => self.begin_field(context, &lexer, tools, field, tape)?,
                    FieldEvent::Wrapper(tag) => {
                        let is_open =
                            tag.role != Some(Role::CallStart) && self.enclosing_tags.len() < MAX_ENCLOSING_TAG_COUNT;
                        self.enclosing_tags.extend(is_open.then_some(tag));
                        self.offset = tag.span.end();
                    }
                    // The element of all arguments ends the call, unless another argument follows it.
                    _ if is_last => break Termination::Closed,
                    FieldEvent::Tag(tag) if self.closes_wrapper(tag, text) => {
                        self.enclosing_tags.pop();
                        self.offset = tag.span.end();
                    }
                    // A doubled closing tag.
                    FieldEvent::Tag(tag) if tag.is_closing && tag.role.is_some_and(Role::is_field) => {
                        self.offset = tag.span.end();
                    }
                    FieldEvent::Tag(_) | FieldEvent::Text => break Termination::Closed,
                    FieldEvent::End => break Termination::Open,
                    FieldEvent::Truncated => break Termination::Truncated,
                }
                continue;
            };
            let is_new_key =
                |key: &str| is_declared(key) && self.seen_keys.iter().all(|seen| seen.slice_text(text) != key);
            let value_context =
                ValueContext { matcher, field: &value.field, is_new_key: &is_new_key, next_event: &next_event };
            let mut value_end = None;
            let is_scannable = value.cdata_start.is_none_or(|start| value.scan.skip_cdata(&lexer, start));
            value.cdata_start.take_if(|_| is_scannable);
            while is_scannable && value_end.is_none() && value.scan.seek_tag(&lexer, &value.field) {
                let mut next = value.scan;
                value_end = next.consume_tag(value_context);
                if is_pending() {
                    value_end = None;
                    break;
                }
                value.scan = next;
            }
            if context.may_grow && value_end.is_none() {
                let end = value.scan.get_certain_end();
                self.read_container(context, end, true, tape)?;
                return Ok(None);
            }
            let value = *value;
            let Some(value_end) = value_end.or(value.scan.get_final_end(&value.field)) else {
                let body = Span::new(value.start, text.len());
                tape.scalar(Node { flags: flag::AT_END, ..Node::new(NodeKind::Str, body) });
                break Termination::Truncated;
            };
            context.consume_fuel(value.scan.offset.saturating_sub(value_end.end) / TAG_SEARCH_BYTES_PER_STEP)?;
            if self.container_reader.is_some() {
                self.read_container(context, value_end.body_end, false, tape)?;
                self.container_reader = None;
            } else if let Some(body) = value.get_body(&lexer, value_end) {
                self.push_value(context, tools, &value, body, tape)?;
            } else {
                tape.scalar(Node::new(NodeKind::Absent, Span::new(value.start, value_end.end.max(value.start))));
            }
            self.offset = value_end.end;
            self.open_value = None;
        };
        if self.content == Content::Arguments {
            self.offset = if termination == Termination::Closed { self.offset } else { text.len() };
            tape.close(self.offset, if termination == Termination::Closed { 0 } else { flag::UNCLOSED | flag::AT_END });
        }
        Ok(Some(termination))
    }

    /// Returns what `event`, which follows the last argument, is here. Inside an argument, every opening tag is a member.
    fn adjust_event(&self, event: FieldEvent, matcher: FieldMatcher<'_, '_>) -> FieldEvent {
        let text = matcher.lexer.text;
        let is_reopened = |tag: Marker| {
            self.enclosing_tags[..self.wrapper_index]
                .first()
                .is_some_and(|&open| open.has_same_name(tag, text) && tag.role.is_none())
        };
        match event {
            FieldEvent::Wrapper(tag) | FieldEvent::Tag(tag)
                if self.content != Content::Arguments && !tag.is_closing =>
            {
                FieldEvent::Field(Field::new(tag.name, tag, false))
            }
            // The next call begins, although this one was not closed.
            FieldEvent::Wrapper(tag) | FieldEvent::Field(Field { key_tag: tag, is_certain: false, .. })
                if is_reopened(tag) && self.member_count > 0 =>
            {
                FieldEvent::Tag(tag)
            }
            // An argument whose opening tag is damaged, or whose key is not declared.
            FieldEvent::Tag(tag) if self.is_malformed_field(tag, matcher) => {
                FieldEvent::Field(Field::new(tag.span, tag, false))
            }
            event => event,
        }
    }

    fn is_malformed_field(&self, tag: Marker, matcher: FieldMatcher<'_, '_>) -> bool {
        let (text, name) = (matcher.lexer.text, tag.name.slice_text(matcher.lexer.text));
        let is_open = |open: &Marker| tag.closes(*open, text);
        if tag.is_closing {
            (matcher.is_declared)(name)
                && !self.seen_keys.iter().any(|seen| seen.slice_text(text) == name)
                && !self.enclosing_tags.iter().any(is_open)
                && !matches!(matcher.match_at(tag.span.end()), FieldEvent::End | FieldEvent::Tag(_))
        } else {
            self.last_key_tag.is_some_and(|last| last.has_same_name(tag, text)) && !matcher.starts_call(tag)
        }
    }

    fn ends_arguments(&self, tag: Marker, matcher: FieldMatcher<'_, '_>) -> bool {
        let text = matcher.lexer.text;
        tag.name.slice_text(text).ends_with(['s', 'S'])
            && tag.names_arguments(text)
            && self.closes_wrapper(tag, text)
            && !matches!(matcher.match_at(tag.span.end()), FieldEvent::Field(Field { is_certain: true, .. }))
    }

    fn closes_wrapper(&self, tag: Marker, text: &str) -> bool {
        self.enclosing_tags[self.wrapper_index..].last().is_some_and(|&wrapper| tag.closes(wrapper, text))
    }

    fn begin_field(
        &mut self,
        context: &ParseContext<'_>,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        field: Field,
        tape: &mut Tape,
    ) -> Result<(), Limit> {
        let (text, schema, key) = (context.input, context.schema, field.key.slice_text(context.input));
        let schema_id = if self.content == Content::Elements {
            let array = schema.iter_arrays(self.schema_id).next();
            array.map_or(SchemaNodeId::ANY, |array| array.get_element_id(self.member_count))
        } else {
            if schema.declares_key(self.schema_id, key)
                && self.seen_keys.iter().all(|seen| seen.slice_text(text) != key)
            {
                self.seen_keys.push(field.key);
            }
            tape.key(Node::new(NodeKind::Str, field.key));
            schema.get_member_id(self.schema_id, key)
        };
        self.member_count += 1;
        self.last_key_tag = Some(field.key_tag);
        let value = OpenValue::new(context, lexer, field, schema_id, &self.enclosing_tags);
        if !field.value_tag.is_self_closing {
            self.open_value = Some(value);
            return Ok(());
        }
        self.offset = field.value_tag.span.end();
        let body = field.value_tag.find_attribute(text, "value").unwrap_or(Span::empty_at(self.offset));
        self.push_value(context, tools, &OpenValue { is_xml: true, ..value }, body, tape)
    }

    /// Appends the complete `value`, whose text is `body`, to the tape.
    fn push_value(
        &self,
        context: &ParseContext<'_>,
        tools: &dyn OfferedTools,
        value: &OpenValue,
        body: Span,
        tape: &mut Tape,
    ) -> Result<(), Limit> {
        let Some(kind) = value.find_container_kind(context, body) else { return value.push_text(context, body, tape) };
        if self.depth + 1 >= context.options.max_depth.min(MAX_ENCLOSING_TAG_COUNT) {
            return Err(Limit::Depth);
        }
        let mut reader = Self {
            offset: body.start(),
            content: if kind == NodeKind::Array { Content::Elements } else { Content::Members },
            schema_id: value.schema_id,
            depth: self.depth + 1,
            ..Self::default()
        };
        let mut children = Tape::default();
        children.open(kind, body.start());
        let termination =
            context.with_prefix(body.end(), |context| reader.read_fields(context, tools, &mut children))?;
        if termination != Some(Termination::Open) {
            tape.scalar(Node::new(NodeKind::Absent, body));
            return Ok(());
        }
        children.close(body.end(), 0);
        tape.append(&children);
        Ok(())
    }

    /// Reads the open value up to the offset `end`, if it is an array or object, so that a stream can emit its members.
    fn read_container(
        &mut self,
        context: &ParseContext<'_>,
        end: usize,
        may_grow: bool,
        tape: &mut Tape,
    ) -> Result<(), Limit> {
        if let (None, Some(value)) = (&self.container_reader, &self.open_value)
            && let Some(start) = value.find_container_start(context, end)
        {
            let mut reader = Reader::default();
            reader.start(start, Mode::First);
            self.container_reader = Some((reader, true));
        }
        let Some((reader, needs_input @ true)) = &mut self.container_reader else { return Ok(()) };
        let text = &context.input[..end.max(reader.get_offset())];
        let stop = reader.run(
            &Input { may_grow, is_embedded: true, ..Input::new(text, context.schema, context.options.max_depth) },
            tape,
            usize::MAX,
        );
        *needs_input = stop == Stop::NeedMore;
        match stop {
            Stop::TooDeep => return Err(Limit::Depth),
            Stop::SyntaxError => reader.abandon(tape),
            _ => {}
        }
        Ok(())
    }

    /// Returns the prefix of the open string: the value, once its type is known to be string, or a member of it.
    pub(crate) fn get_partial_string(&self, context: &ParseContext<'_>) -> Option<PartialString> {
        match &self.container_reader {
            Some((reader, needs_input)) => reader.get_partial_string().filter(|_| *needs_input),
            None => self.open_value.as_ref()?.get_partial_string(context),
        }
    }
}

/// Appends the attributes of `tag`, which contains the tool's `name`, that are arguments: `<read_file path="a.txt"/>`.
fn push_attributes(context: &ParseContext<'_>, tag: Marker, name: Span, tape: &mut Tape) {
    let (text, schema) = (context.input, context.schema);
    for (key, body) in tag.iter_argument_attributes(text, name, |key| schema.declares_key(schema.root, key)) {
        tape.key(Node::new(NodeKind::Str, key));
        tape.scalar(Node { flags: flag::XML, ..Node::new(NodeKind::Str, body) });
    }
}

/// Reads the arguments of the call that has `header` to the tape.
pub(super) fn read_arguments(
    context: &ParseContext<'_>,
    tools: &dyn OfferedTools,
    header: &CallHeader,
    call_context: CallContext,
    tape: &mut Tape,
) -> Result<Candidate, Limit> {
    let (root, repair_start) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
    let mut reader = TagReader::begin(context, header, call_context, tape);
    let termination = reader.read_fields(context, tools, tape)?.unwrap_or(Termination::Truncated);
    let span = Span::new(header.arguments, reader.offset);
    Ok(Candidate { termination, ..Candidate::new(tape, root, repair_start, span) })
}
