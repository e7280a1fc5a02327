//! The value of one argument in tags: which whitespace is markup, and which type its raw text has.

use super::value_end::{ValueEnd, ValueScan};
use crate::context::ParseContext;
use crate::cost::scan_limit::{MAX_MARKER_NAME_BYTES, MAX_TAG_BYTES};
use crate::cost::stream_limit::MAX_PADDING_BYTES;
use crate::lexer::Literal;
use crate::lexer::xml::CDATA_START;
use crate::limit::Limit;
use crate::scan::{Field, Marker, MarkupLexer, Role, TagStyle};
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::syntax::{self, Input, PartialString};

/// An argument whose value is being read.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenValue {
    pub(super) field: Field,
    pub(super) schema_id: SchemaNodeId,
    /// The start offset of the value.
    pub(super) start: usize,
    pub(super) scan: ValueScan,
    /// The offset of a CDATA section that begins the value, until its end is found.
    pub(super) cdata_start: Option<usize>,
    /// Whether the value is a string, if the markup states it.
    pub(super) is_string: Option<bool>,
    /// A line break on each side of the value belongs to the tags.
    pub(super) is_padded: bool,
    /// Entities and CDATA sections are decoded.
    pub(super) is_xml: bool,
}

impl OpenValue {
    pub(super) fn new(
        context: &ParseContext<'_>,
        lexer: &MarkupLexer<'_>,
        field: Field,
        schema_id: SchemaNodeId,
        enclosing_tags: &[Marker],
    ) -> Self {
        let (text, table, tag) = (context.input, context.get_marker_table(), field.value_tag);
        let has_name = |role, tag: &Marker| table.has_literal(role, tag.qualified_name.slice_text(text));
        let is_xml =
            has_name(Role::XmlTagName, &tag) && enclosing_tags.iter().any(|tag| has_name(Role::XmlTagName, tag));
        let prefix = tag.iter_segments(text).next().filter(|&segment| segment != tag.name);
        let has_known_prefix = prefix.map(|prefix| table.has_literal(Role::TagPrefix, prefix.slice_text(text)));
        let is_known = match tag.role {
            Some(Role::Field) => {
                has_known_prefix.unwrap_or(tag.style == TagStyle::Xml && tag.qualified_name == tag.name)
                    && tag.value == field.key
                    && !tag.attributes.slice_text(text).starts_with('=')
            }
            Some(_) => has_known_prefix.unwrap_or(tag.style == TagStyle::Xml || tag.name.is_empty()),
            None if field.is_named_by_key() => {
                tag.has_sigil()
                    || tag.qualified_name == field.key
                        && tag.style == TagStyle::Xml
                        && enclosing_tags.iter().any(|tag| tag.role == Some(Role::Bracket))
            }
            None => is_xml || tag.is_token && field.type_name.is_some(),
        };
        // An unknown template is assumed to add line breaks as Qwen3-Coder's does.
        let rest = &text[tag.span.end()..];

        let padding = ["\n", "\r\n"].into_iter().find(|newline| !is_known && rest.starts_with(newline));
        let start = tag.span.end() + padding.map_or(0, str::len);
        let start = if lexer.opens_unterminated_value(tag) { lexer.skip_space(start) } else { start };
        let has_cdata = (is_xml || tag.role.is_none() && !tag.is_token) && text[start..].starts_with(CDATA_START);
        let allows_both = || {
            let types = context.schema.get_allowed_types(schema_id);
            types.intersects(Types::STRING) && types != Types::STRING
        };
        let has_string_type =
            field.type_name.filter(|_| allows_both()).map(|name| name.slice_text(text).starts_with("str"));
        Self {
            field,
            schema_id,
            start,
            scan: ValueScan::new(start),
            cdata_start: has_cdata.then_some(start),
            is_string: tag
                .find_attribute(text, "string")
                .map(|value| value.slice_text(text) == "true")
                .or(has_string_type),
            is_padded: padding.is_some(),
            is_xml: is_xml || has_cdata,
        }
    }

    /// Reads as much of the value of `field` as `new` depends on, so that `lexer` records whether the input ends there.
    pub(super) fn peek_start(lexer: &MarkupLexer<'_>, field: &Field) {
        lexer.with_lookahead(field.value_tag.span.end(), |window| {
            window.has_prefix(window.skip_space(field.value_tag.span.end()), CDATA_START)
        });
    }

    /// Returns the span of the value, or `None` if it is missing or its end is in doubt.
    pub(super) fn get_body(&self, lexer: &MarkupLexer<'_>, value_end: ValueEnd) -> Option<Span> {
        let mut body = &lexer.text[self.start.min(value_end.body_end)..value_end.body_end];
        let start = value_end.body_end - body.len();
        let mut is_closed = value_end.is_closed();
        if !is_closed {
            body = strip_line_break(body.trim_end_matches([' ', '\t']));
            // A closing tag with another name: `<arg name="city">Oslo</param>`.
            let window_start = body.ceil_char_boundary(body.len().saturating_sub(MAX_TAG_BYTES));
            if let Some(tag) = lexer.iter_tags(start + window_start, start + body.len()).last()
                && tag.span.end() == start + body.len()
                && tag.is_closing
                && !tag.is_html(lexer.text)
                && !body.contains(&["<", tag.qualified_name.slice_text(lexer.text)].concat())
            {
                body = &body[..tag.span.start() - start];
                is_closed = true;
            }
        }
        let unindented = body.trim_end_matches([' ', '\t']);
        if is_closed && self.is_indentable() && unindented.len() < body.len() && unindented.ends_with('\n') {
            let span = Span::new(start, start + strip_line_break(unindented).len());
            return Some(if span.slice_text(lexer.text).contains('\n') { span } else { span.trim(lexer.text) });
        }
        let length = if is_closed && self.is_padded { strip_line_break(body).len() } else { body.len() };
        let is_missing = body.trim().is_empty() && !is_closed;
        // What is left of a damaged tag: `ls</command`, `<ag_value>ls`.
        let tail = &body[body.ceil_char_boundary(body.len().saturating_sub(MAX_MARKER_NAME_BYTES))..];
        let name = self.field.value_tag.name.slice_text(lexer.text);
        let has_fragment = !is_closed
            && (tail.rsplit_once("</").is_some_and(|(_, rest)| !rest.contains('>'))
                || !name.is_empty()
                    && tail
                        .strip_suffix('>')
                        .and_then(|rest| rest.strip_suffix(name))
                        .is_some_and(|rest| rest.ends_with(['/', '<'])))
            || self.field.lacks_value_tag && lexer.match_marker(start).is_some_and(|tag| !tag.is_html(lexer.text));
        (!is_missing && !has_fragment && !value_end.is_doubtful).then(|| Span::new(start, start + length))
    }

    /// Returns whether the value may be indented with its tags, as in formatted XML.
    fn is_indentable(&self) -> bool {
        self.is_padded && self.field.value_tag.role.is_none()
    }

    /// Returns the kind of container that the child elements in `body` form, if the schema expects one.
    pub(super) fn find_container_kind(&self, context: &ParseContext<'_>, body: Span) -> Option<NodeKind> {
        let (text, types) = (context.input, context.schema.get_allowed_types(self.schema_id));
        if types.intersects(Types::STRING) && !self.field.value_tag.has_sigil() {
            return None;
        }
        if body.is_empty() && self.field.value_tag.has_sigil() && !types.intersects(Types::STRING) {
            let kinds = [(Types::ARRAY, NodeKind::Array), (Types::OBJECT, NodeKind::Object)];
            return kinds.into_iter().find(|&(expected, _)| types.intersects(expected)).map(|(_, kind)| kind);
        }
        let child =
            MarkupLexer::new(&text[..body.end()], context.get_marker_table()).match_tag(body.trim(text).start())?;
        let (own_tag, name) = (self.field.key_tag, child.name.slice_text(text));
        let has_own_bracket = text.as_bytes()[child.span.start()] == text.as_bytes()[own_tag.span.start()]
            && child.style == own_tag.style;
        if !has_own_bracket && child.style != TagStyle::Xml || own_tag.has_sigil() != child.has_sigil() {
            return None;
        }
        let is_member_of = |id| context.schema.declares_key(id, name);
        let is_array = match (types.intersects(Types::ARRAY), types.intersects(Types::OBJECT)) {
            (true, true) => name == "item" && !is_member_of(self.schema_id),
            (is_array, _) => is_array,
        };
        Some(if is_array { NodeKind::Array } else { NodeKind::Object })
    }

    /// Returns the offset of the value's opening delimiter, if it is before `end` and the value cannot be a string.
    pub(super) fn find_container_start(&self, context: &ParseContext<'_>, end: usize) -> Option<usize> {
        let prefix = &context.input.as_bytes()[self.start.min(end)..end];
        let start = self.start + prefix.iter().take(MAX_PADDING_BYTES).position(|byte| !byte.is_ascii_whitespace())?;
        let get_types = || context.schema.get_allowed_types(self.schema_id);
        // `[x] y` and `{name}` are text.
        let first_member = context.input.as_bytes()[start + 1..end]
            .iter()
            .take(MAX_PADDING_BYTES)
            .find(|byte| !byte.is_ascii_whitespace())?;
        let is_container = matches!(context.input.as_bytes()[start], b'{' | b'[')
            && matches!(first_member, b'"' | b'\'' | b'{' | b'[' | b'-' | b'0'..=b'9')
            && !self.is_string.unwrap_or_else(|| get_types().intersects(Types::STRING));
        is_container.then_some(start)
    }

    /// Returns the prefix of the value, once its type is known to be string.
    pub(super) fn get_partial_string(&self, context: &ParseContext<'_>) -> Option<PartialString> {
        let source_text = &context.input[self.start..self.scan.get_certain_end().max(self.start)];
        if self.is_xml || self.is_indentable() && !source_text.starts_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        // The line break before a closing tag is not part of the value.
        let whitespace_length =
            source_text.bytes().rev().take(MAX_PADDING_BYTES).take_while(u8::is_ascii_whitespace).count();
        let body = Span::new(self.start, self.start + source_text.len() - whitespace_length);
        let types = context.schema.get_allowed_types(self.schema_id);
        let is_text = types == Types::STRING
            || (types == Types::STRING.union(Types::NULL)
                && body.range().len() > "undefined".len()
                && !source_text.starts_with(char::is_whitespace));
        self.is_string.unwrap_or(is_text).then_some(PartialString {
            body,
            quote: 0,
            is_raw: true,
            is_fragment: false,
            can_grow: true,
            has_ascii_quote: false,
        })
    }

    /// Appends the raw text `body` to the tape, as the type that the schema expects.
    pub(super) fn push_text(&self, context: &ParseContext<'_>, body: Span, tape: &mut Tape) -> Result<(), Limit> {
        let is_encoded = self.is_xml && body.slice_text(context.input).contains(['&', '<']);
        let (schema, trimmed) = (context.schema, body.trim(context.input));
        let (schema_id, word) = (self.schema_id, trimmed.slice_text(context.input));
        let allows_string =
            schema.get_allowed_types(schema_id).intersects(Types::STRING) && self.is_string != Some(false);
        let allows_types = |types: Types| !allows_string || schema.get_allowed_types(schema_id).intersects(types);
        let literal = Literal::from_text(word);
        let is_typed = match literal.or_else(|| Literal::from_constant(word)) {
            _ if self.is_string == Some(true) || is_encoded => false,
            Some(Literal::Null) => allows_types(Types::NULL),
            Some(Literal::True | Literal::False) => allows_types(Types::BOOLEAN),
            Some(Literal::Int | Literal::Float) => allows_types(Types::NUMBER),
            None => {
                let is_json = match word.as_bytes().first() {
                    Some(b'{' | b'[' | b'(') => allows_types(Types::ARRAY.union(Types::OBJECT)),
                    Some(b'"' | b'\'') => !allows_string,
                    _ => false,
                };
                if is_json && read_embedded_value(context, trimmed, false, tape)? {
                    return Ok(());
                }
                if is_json && self.is_string == Some(false) {
                    tape.scalar(Node::new(NodeKind::Absent, trimmed));
                    return Ok(());
                }
                !allows_string && !word.is_empty() && !is_json
            }
        };
        tape.scalar(if is_typed {
            Node::new(literal.map_or(NodeKind::Unquoted, NodeKind::from), trimmed)
        } else {
            Node { flags: if is_encoded { flag::XML } else { 0 }, ..Node::new(NodeKind::Str, body) }
        });
        Ok(())
    }
}

fn strip_line_break(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |rest| rest.strip_suffix('\r').unwrap_or(rest))
}

/// Appends the value that fills `span` to the tape if it parses without choice points, and returns whether it did. If
/// `is_python_call`, the value is keyword arguments without parentheses.
pub(in crate::calls) fn read_embedded_value(
    context: &ParseContext<'_>,
    span: Span,
    is_python_call: bool,
    tape: &mut Tape,
) -> Result<bool, Limit> {
    let input = Input { is_python_call, ..Input::new(context.input, context.schema, context.options.max_depth) };
    syntax::read_embedded_value(&input, span, tape).map_err(|_| Limit::Depth)
}
