//! The value after a label or a bullet.

use super::labels::OpenObject;
use super::line::{Line, Pair, find_closing_quote};
use super::yaml::BlockHeader;
use super::{EXPECTED_LINE, Lines};
use crate::cost::reader_limit::{MAX_INDENTATION_DEPTH, MAX_LABEL_LENGTH};
use crate::lexer::{Literal, TokenKind};
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::syntax::{Input, Mode, Stop, Termination};

impl Lines<'_> {
    /// Reads the value of the field `pair` on `line`, which has been consumed.
    pub(super) fn read_field_value(
        &mut self,
        tape: &mut Tape,
        object: &OpenObject,
        line: Line,
        pair: Pair,
        id: SchemaNodeId,
        depth: usize,
    ) {
        let types = self.input.schema.get_declared_types(id);
        if self.is_free_text(id, pair.value) {
            self.reject_node_property(pair.value);
            let is_quoted =
                pair.value.slice_text(self.text).starts_with(|c: char| !c.is_alphanumeric() && !matches!(c, '[' | '{'))
                    && self.read_delimited_value(tape, pair.value.start(), id, Some(line.indent + 1));
            if !is_quoted && !self.read_continued_text(tape, object, line, pair) {
                self.read_value(tape, line, pair.value, id, depth);
            }
        } else if pair.value.is_empty()
            && types != Types::NONE
            && self.line.is_some_and(|next| self.begins_body(next, line, object, id))
        {
            self.read_body(tape, object, id, depth);
        } else if !(pair.value.is_empty() && self.read_nested_table(tape, id)) {
            self.read_value(tape, line, pair.value, id, depth);
        }
    }

    /// Returns whether `next` begins the value of the schema node `id`, although it is not nested under the label on
    /// `line`.
    fn begins_body(&self, next: Line, line: Line, object: &OpenObject, id: SchemaNodeId) -> bool {
        let types = self.input.schema.get_declared_types(id);
        if next.indent > line.indent || object.is_dedented(next) || self.is_yaml() || self.is_document_end(next) {
            return false;
        }
        let is_bold = self.text[line.start..].starts_with("**");
        if next.toggles_fence(self.text) {
            return !self.is_fenced;
        }
        if !types.intersects(Types::ARRAY.union(Types::OBJECT)) {
            return next.is_sibling(line)
                && (is_bold || !next.follows_blank)
                && self.parse_field(next, object).is_none()
                && !self.text[next.start..].starts_with('#');
        }
        is_bold
            && !next.is_bullet()
            && self.parse_pair(next).is_some_and(|pair| {
                !self.is_outer_key(pair.key)
                    && [id, self.get_element_id(id, 0)].iter().any(|&id| self.find_field(id, pair.key).is_some())
            })
    }

    pub(super) fn read_inline_value(&mut self, tape: &mut Tape, value: Span, types: Types) {
        let value = self.strip_comment(value, types);
        let is_null = matches!(value.slice_text(self.text), "" | "~");
        tape.scalar(if is_null { Node::new(NodeKind::Null, value) } else { self.build_scalar(value, types) });
    }

    /// Reads the value that begins with `rest` on `line`, and the lines nested under it.
    pub(super) fn read_value(&mut self, tape: &mut Tape, line: Line, mut rest: Span, id: SchemaNodeId, depth: usize) {
        let types = self.input.schema.get_declared_types(id);
        if rest.slice_text(self.text).starts_with('#') {
            rest = self.strip_comment(rest, types);
        }
        if self.reject_node_property(rest) {
            rest.end = rest.start;
        }
        let source = rest.slice_text(self.text);
        if let Some(header) = BlockHeader::parse(source) {
            if self.read_block_scalar(tape, line, header) {
                return;
            } else if self.is_yaml() {
                return tape.scalar(Node::new(NodeKind::Str, Span::empty_at(rest.end())));
            }
        }
        if source.is_empty() && types != Types::STRING {
            self.skip_comments_before(|next| next.indent > line.indent || next.is_bullet());
        }
        let is_nested = |next: &Line| next.indent > line.indent;
        let child_line = self
            .line
            .filter(|next| is_nested(next) || (next.is_bullet() && !line.is_bullet() && next.indent == line.indent));
        let is_container = types == Types::NONE || types.intersects(Types::ARRAY.union(Types::OBJECT));
        match child_line.filter(|_| source.is_empty() && depth < MAX_INDENTATION_DEPTH && types != Types::STRING) {
            Some(next)
                if (!next.is_bullet()
                    || types.intersects(Types::OBJECT) && !(self.is_yaml() && types.intersects(Types::ARRAY)))
                    && is_container
                    && self.parse_member(next, id).is_some() =>
            {
                return self.read_object(tape, id, depth + 1);
            }
            Some(next) if next.is_bullet() => return self.read_array(tape, id, depth + 1),
            _ => {}
        }
        let value_line = self.line.filter(|_| source.is_empty());
        let min_indent = value_line.is_none_or(|next| is_nested(&next)).then_some(line.indent + 1);
        if self.read_delimited_value(tape, value_line.map_or(rest.start(), |next| next.start), id, min_indent) {
            return;
        }
        let nested_line = self.line.filter(is_nested);
        while self.line.is_some_and(|next| is_nested(&next)) {
            self.advance();
        }
        let Some(first_line) = nested_line else { return self.read_inline_value(tape, rest, types) };
        if source.is_empty() && first_line.content.end() == self.end && !first_line.is_bullet() {
            return self.read_inline_value(tape, first_line.content, types);
        }
        let last_line_start = self.text[..self.end].rfind('\n').map_or(0, |offset| offset + 1);
        let end = self.strip_comment(Span::new(last_line_start, self.end), types).end();
        tape.scalar(if source.is_empty() {
            let flags = if first_line.is_bullet() { flag::BLOCK } else { flag::FOLDED };
            Node { flags, ..Node::new(NodeKind::Str, Span::new(first_line.start - first_line.indent, end)) }
        } else {
            if !self.is_wrapped_line(first_line, rest) {
                self.syntax_error.get_or_insert((first_line.content, EXPECTED_LINE));
            }
            Node { flags: flag::FOLDED, ..Node::new(NodeKind::Str, Span::new(rest.start(), end)) }
        });
    }

    /// Returns whether the indented `line` continues the plain scalar whose first line is `value`.
    pub(super) fn is_wrapped_line(&self, line: Line, value: Span) -> bool {
        let has_yaml_key = |pair: Pair| self.text[pair.key.end()..].starts_with(':') || !self.may_be_yaml();
        // YAML allows a dash at the start of a wrapped line.
        let is_item = line.is_bullet()
            && !(self.is_yaml()
                && !value.slice_text(self.text).ends_with(':')
                && value.range().len() > MAX_LABEL_LENGTH);
        !is_item && !self.parse_pair(line).is_some_and(has_yaml_key)
    }

    /// Returns the node for the text at `rest`, without a comment, quotes or emphasis around it.
    pub(super) fn build_scalar(&self, mut rest: Span, types: Types) -> Node {
        let mut source = rest.slice_text(self.text);
        if source.ends_with(',') || !types.intersects(Types::STRING) && source.contains('#') {
            let word = source.split([' ', ',']).next().unwrap_or(source);
            let text_after = source[word.len()..].trim_start();
            if Literal::from_text(word).is_some() && (text_after == "," || text_after.starts_with("# ")) {
                source = word;
                rest.end = rest.start + word.len() as u32;
            }
        }
        if let Some(inner_text) = source
            .strip_prefix('"')
            .and_then(|inner_text| inner_text.strip_suffix('"'))
            .filter(|inner_text| !inner_text.contains(['"', '\\']))
        {
            return Node {
                quotes: (1, 1),
                ..Node::new(NodeKind::Str, Span::new(rest.start() + 1, rest.start() + 1 + inner_text.len()))
            };
        }
        for marker in ["**", "`"] {
            if let Some(inner_text) = source
                .strip_prefix(marker)
                .and_then(|inner_text| inner_text.strip_suffix(marker))
                .filter(|inner_text| !inner_text.contains(marker))
            {
                (source, rest) = (inner_text, Span::new(rest.start() + marker.len(), rest.end() - marker.len()));
            }
        }
        Node::new(Literal::from_text(source).map_or(NodeKind::Unquoted, NodeKind::from), rest)
    }

    /// Reads a bracketed or quoted value of the schema node `id` at `offset`, if there is one that ends its line. A quoted
    /// value is read only with `min_indent`, the indentation of its continuation lines.
    pub(super) fn read_delimited_value(
        &mut self,
        tape: &mut Tape,
        offset: usize,
        id: SchemaNodeId,
        min_indent: Option<usize>,
    ) -> bool {
        let types = self.input.schema.get_declared_types(id);
        match (self.text.as_bytes().get(offset), min_indent) {
            (Some(byte), _) if byte.is_ascii_alphanumeric() => return false,
            (Some(b'"' | b'\''), Some(min_indent)) => {
                if self.read_quoted_scalar(tape, offset, min_indent) {
                    return true;
                }
                let is_open = find_closing_quote(self.text, offset, min_indent) == Err(self.text.len());
                if is_open && (self.may_be_yaml() || self.text[offset..].starts_with('"')) {
                    self.is_truncated = true;
                    return false;
                }
            }
            (Some(b'[' | b'{'), _) if types != Types::STRING && self.syntax_error.is_none() => {
                if let Some(end) = self.read_flow_collection(tape, offset, id) {
                    self.resume_after_value(end);
                    return true;
                }
            }
            _ => {}
        }
        let lexer = &self.input.lexer;
        let line_end = lexer.find_line_end(offset);
        let is_container = match lexer.next_token(offset).kind {
            TokenKind::Quote(_) if min_indent.is_some() => false,
            TokenKind::Open(_)
                if types != Types::STRING && !lexer.has_prefix(offset, "(") && self.syntax_error.is_none() =>
            {
                true
            }
            _ => return false,
        };
        // A quote may begin unquoted text, so a string is read only to the end of its line.
        let bounded_input = Input::new(
            if is_container { lexer.text } else { &lexer.text[..line_end] },
            self.input.schema,
            self.input.max_depth.saturating_sub(MAX_INDENTATION_DEPTH),
        );
        let mut value_tape = Tape::default();
        self.reader.start(offset, Mode::First);
        let stop = self.reader.run(&bounded_input, &mut value_tape, usize::MAX);
        let end = self.reader.get_offset();
        let rest = lexer.text[end..lexer.find_line_end(end)].trim();
        let is_complete = stop == Stop::Done
            && self.reader.termination == Termination::Closed
            && !self.reader.ambiguity.has_choice_point;
        if !is_complete || !(rest.is_empty() || rest == "," || rest.starts_with("# ")) {
            if is_container && (end > line_end || self.reader.termination != Termination::Closed) {
                self.syntax_error = Some((Span::new(offset, line_end), EXPECTED_LINE));
            }
            return false;
        }
        tape.append(&value_tape);
        self.skip_to_offset(end);
        true
    }
}
