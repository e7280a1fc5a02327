//! `key: value` lines and bullets, as in YAML and Markdown. Indentation determines the nesting, and the schema
//! determines whether a line is a member or an element.

mod continuation;
mod gap;
mod labels;
mod line;
mod section;
mod turn;
mod value;
mod yaml;

use std::cell::Cell;

use foldhash::HashSet;

use self::labels::{DeclaredField, OpenObject};
use self::line::{Line, Pair, parse_yaml_pair};
use self::yaml::{BlockHeader, EXPECTED_PLAIN_YAML};
use super::{Input, Reader};
use crate::byte_search::find_byte;
use crate::cost::RepairKind;
use crate::cost::reader_limit::{MAX_INDENTATION_DEPTH, MAX_INSPECTED_LINE_COUNT};
use crate::lexer::Literal;
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape};

const EXPECTED_LINE: &str = "a `key: value` line or a bullet";

/// A run of lines that was read to the tape.
pub(crate) struct Block {
    pub(crate) span: Span,
    /// Text that belongs to the run but cannot be read as part of it, and a description of the expected input.
    pub(crate) syntax_error: Option<(Span, &'static str)>,
    /// A line that may or may not belong to a field, or a second label for one.
    pub(crate) unclear_span: Option<Span>,
    /// The text ends inside a quoted value or a table row.
    pub(crate) is_truncated: bool,
    /// The block is one section of an essay, whose heading happens to name a field.
    pub(crate) is_essay: bool,
}

/// The kind of value that a line begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockStart {
    Object,
    Array,
    RecordSections,
    FlowDocument,
}

#[expect(clippy::struct_excessive_bools, reason = "independent properties of the input")]
pub(crate) struct Lines<'a> {
    input: &'a Input<'a>,
    text: &'a str,
    /// The next line to read.
    line: Option<Line>,
    /// The end offset of the last consumed line.
    end: usize,
    syntax_error: Option<(Span, &'static str)>,
    /// A comment that says that elements were omitted.
    omission_span: Option<Span>,
    unclear_span: Option<Span>,
    /// The continuation lines and the gaps between fields so far, in input order.
    pub(crate) continuation_spans: Vec<Span>,
    /// The schema nodes of the open objects.
    outer_ids: Vec<SchemaNodeId>,
    /// Folded keys that no later line has. This keeps the search for a restated object linear.
    exhausted_keys: HashSet<String>,
    /// The next line is inside a code fence.
    is_fenced: bool,
    is_truncated: bool,
    /// The last fence is labelled as YAML.
    has_yaml_label: bool,
    /// The block's first line is a `-` bullet, or has a key that is spelled as in the schema.
    has_yaml_style: bool,
    /// The index and the first line of the value of each declared field of the open objects.
    field_values: Vec<(usize, Span)>,
    /// The arguments and the result of the last call of `find_field`.
    field_cache: Cell<Option<(SchemaNodeId, Span, Option<DeclaredField>)>>,
    /// The offset and the result of the last search for a line.
    line_cache: Cell<(usize, Option<Line>)>,
    /// The heading level of the innermost open section, or 0.
    section_level: u8,
    has_underlined_heading: bool,
    /// The number of headings so far that name no field.
    skipped_heading_count: usize,
    /// The offset of a made-up turn, and the offset before which there is none.
    turn_start: Option<usize>,
    turn_search_end: usize,
    reader: Reader,
}

impl<'a> Lines<'a> {
    /// Reads from `offset` to the end of the input's text. With `is_fenced`, a code fence is open at `offset`.
    pub(crate) fn new(input: &'a Input<'a>, offset: usize, has_yaml_label: bool, is_fenced: bool) -> Self {
        Self {
            input,
            line: Line::find(input.lexer.text, offset),
            end: offset,
            syntax_error: None,
            omission_span: None,
            text: input.lexer.text,
            unclear_span: None,
            continuation_spans: Vec::new(),
            outer_ids: Vec::new(),
            exhausted_keys: HashSet::default(),
            is_fenced,
            is_truncated: false,
            has_yaml_label,
            has_yaml_style: false,
            field_values: Vec::new(),
            field_cache: Cell::new(None),
            line_cache: Cell::new((usize::MAX, None)),
            section_level: 0,
            has_underlined_heading: false,
            skipped_heading_count: 0,
            turn_start: None,
            turn_search_end: 0,
            reader: Reader::default(),
        }
    }

    /// Skips surrounding text, and reads the next run of lines that can be a value of the schema. Returns `None` if
    /// none begins at or before the offset `max_start`.
    pub(crate) fn next_block(&mut self, tape: &mut Tape, max_start: usize) -> Option<Block> {
        let root = self.input.schema.root;
        let root_index = tape.nodes.len();
        self.has_yaml_style = false;
        tape.begin();
        let (first_line, start) = loop {
            let line = self
                .line
                .filter(|line| line.start <= max_start && self.turn_start.is_none_or(|start| line.start < start))?;
            if self.read_flow_document(tape, line) {
                break (line, BlockStart::FlowDocument);
            }
            if let Some(start) = self.classify_block_start(line) {
                break (line, start);
            }
            self.skipped_heading_count += usize::from(line.is_heading(self.text));
            self.advance();
        };
        self.has_yaml_style = self.is_yaml_styled(first_line);
        tape.repair(RepairKind::Lines, first_line.content);
        match start {
            BlockStart::FlowDocument => {}
            BlockStart::Object => self.read_object(tape, root, 0),
            BlockStart::Array => self.read_array(tape, root, 0),
            BlockStart::RecordSections => self.read_record_sections(tape, self.get_element_id(root, 0), 0),
        }
        if let Some(span) = self.omission_span.take() {
            tape.repair(RepairKind::Truncated, span);
        }
        // Without a marker before the document, `...` may instead denote omitted elements.
        if self.line.is_some_and(|line| self.is_document_end(line))
            && (self.is_yaml()
                || self.text[..first_line.start].lines().rev().take(MAX_INSPECTED_LINE_COUNT).any(|line| line == "---"))
        {
            self.advance();
        }
        let is_essay = start == BlockStart::Object && self.is_essay(first_line, &tape.nodes[root_index..]);
        Some(Block {
            span: Span::new(first_line.start, self.end),
            syntax_error: self.syntax_error.take(),
            unclear_span: self.unclear_span.take(),
            is_truncated: self.is_truncated,
            is_essay,
        })
    }

    /// Returns whether the text begins with a block, or with a title or a fence that is labelled as YAML.
    pub(crate) fn starts_with_block(&self) -> bool {
        self.line.is_some_and(|line| {
            let source = &self.text[line.start..];
            line.follows_rule
                || source.starts_with("```y")
                || line.is_heading(self.text)
                || self.classify_block_start(line).is_some()
        })
    }

    fn classify_block_start(&self, line: Line) -> Option<BlockStart> {
        let root = self.input.schema.root;
        let types = self.input.schema.get_declared_types(root);
        if types.intersects(Types::OBJECT)
            && (self.leads_to_field(line, root) || self.parse_field_heading(line, root).is_some())
        {
            return Some(BlockStart::Object);
        }
        if !types.intersects(Types::ARRAY) {
            return None;
        }
        let element_id = self.get_element_id(root, 0);
        let starts_record = self.parse_pair(line).is_some_and(|pair| self.find_field(element_id, pair.key).is_some());
        if self.parse_field_heading(line, element_id).is_some() {
            Some(BlockStart::RecordSections)
        } else {
            (line.is_bullet() || starts_record || self.starts_json_lines(line)).then_some(BlockStart::Array)
        }
    }

    /// Returns whether `line`, the first of a block, is written as YAML would be.
    fn is_yaml_styled(&self, line: Line) -> bool {
        let schema = self.input.schema;
        let is_exact = |key: &str| {
            schema.iter_objects(schema.root).any(|constraints| constraints.names.find_exact(key.as_bytes()).is_some())
        };
        let source = &self.text[line.start..line.content.end()];
        let is_plain = !line.content.slice_text(self.text).starts_with(['*', '#', '`']);
        is_plain
            && if line.is_bullet() {
                source.starts_with('-')
            } else {
                line.pair.is_some_and(|pair| {
                    source.starts_with(char::is_lowercase) || is_exact(pair.key.slice_text(self.text))
                })
            }
    }

    /// Returns whether the object `nodes`, which begins at `first_line`, is one section of text among several others.
    fn is_essay(&self, first_line: Line, nodes: &[Node]) -> bool {
        let [_, key, value] = nodes else { return false };
        let later_lines = std::iter::successors(self.line, |line| line.find_next(self.text));
        self.parse_pair(first_line).is_none()
            && self.is_free_text(self.get_member_id(self.input.schema.root, key.body), value.body)
            && self.skipped_heading_count + later_lines.take(1).filter(|line| line.is_heading(self.text)).count() > 1
    }

    /// Returns the line after `line`. Several rules look at it before it is consumed, so the result is cached.
    fn find_line_after(&self, line: Line) -> Option<Line> {
        if self.line_cache.get().0 != line.next_offset {
            self.line_cache.set((line.next_offset, line.find_next(self.text)));
        }
        self.line_cache.get().1
    }

    fn advance(&mut self) {
        if let Some(line) = self.line {
            self.end = line.content.end();
            if self.toggles_fence(line) {
                self.is_fenced ^= true;
                self.has_yaml_label = line.content.slice_text(self.text).contains("```y");
            }
            self.line = self.find_line_after(line);
            self.skip_comments();
        }
    }

    /// Returns whether `line` opens or closes a fence. In YAML, backticks inside a line are content.
    fn toggles_fence(&self, line: Line) -> bool {
        (!self.is_yaml() || self.text[line.start..].starts_with(['`', '~'])) && line.toggles_fence(self.text)
    }

    /// Consumes the lines that begin before `offset`.
    fn skip_to_offset(&mut self, offset: usize) {
        while self.line.is_some_and(|line| line.start < offset) {
            self.advance();
        }
    }

    fn parse_pair(&self, line: Line) -> Option<Pair> {
        line.pair.filter(|pair| pair.is_well_formed || self.input.schema.is_known_key(pair.key.slice_text(self.text)))
    }

    /// Returns the pair on `line` in the object `id`. The keys of a YAML map need not resemble names.
    fn parse_member(&self, line: Line, id: SchemaNodeId) -> Option<Pair> {
        let is_nested = line.indent > 0 || line.is_bullet();
        if (self.is_yaml() || self.has_yaml_style && is_nested) && self.is_map(id) {
            return parse_yaml_pair(self.text, line.content).or_else(|| {
                self.parse_pair(line).filter(|_| {
                    line.content.slice_text(self.text).starts_with(['"', '\'', '*', '`']) || !self.is_yaml()
                })
            });
        }
        self.parse_pair(line)
    }

    /// Returns whether the schema node `id` declares no fields.
    fn is_map(&self, id: SchemaNodeId) -> bool {
        self.input.schema.iter_objects(id).all(|constraints| constraints.fields.is_empty())
    }

    /// Returns the node of `key`, which has YAML's escapes if it is quoted.
    fn build_key(&mut self, line: Line, key: Span) -> Node {
        let is_quoted = matches!(self.text.as_bytes()[line.content.start()], b'"' | b'\'');
        let node =
            (is_quoted && key.start == line.content.start + 1).then(|| self.parse_quoted_scalar(key.start() - 1, 0));
        node.flatten().unwrap_or(Node::new(NodeKind::Unquoted, key))
    }

    fn get_element_id(&self, array_id: SchemaNodeId, index: usize) -> SchemaNodeId {
        self.input
            .schema
            .iter_arrays(array_id)
            .next()
            .map_or(SchemaNodeId::ANY, |constraints| constraints.get_element_id(index))
    }

    /// Returns the schema node of the value of `key`.
    fn get_member_id(&self, object: SchemaNodeId, key: Span) -> SchemaNodeId {
        let get_undeclared_id = || self.input.schema.get_member_id(object, key.slice_text(self.text));
        self.find_field(object, key).map_or_else(get_undeclared_id, |field| field.id)
    }

    /// Returns whether `line` has a declared key, or begins a run of pairs that soon has one.
    fn leads_to_field(&self, line: Line, object: SchemaNodeId) -> bool {
        let schema = self.input.schema;
        let next = |line: &Line| line.find_next(self.text).filter(|next| !next.follows_blank && next.is_sibling(*line));
        let mut pairs = std::iter::once(line)
            .flat_map(|line| std::iter::successors(next(&line), next))
            .take(MAX_INSPECTED_LINE_COUNT - 1)
            .map_while(|line| self.parse_pair(line));
        let is_declared = |Pair { key, .. }| self.find_field(object, key).is_some();
        match self.parse_pair(line) {
            Some(pair) if is_declared(pair) => true,
            Some(_)
                if self.is_yaml()
                    && self.is_fenced
                    && schema.iter_objects(object).next().is_some()
                    && self.is_map(object) =>
            {
                true
            }
            Some(Pair { value, .. }) if value.is_empty() => false,
            // A single line, such as `Error: no data`, is not parsed as a map.
            Some(_) if schema.iter_objects(object).any(|constraints| constraints.fields.is_empty()) => {
                line.is_bullet() || pairs.next().is_some()
            }
            Some(_) => pairs.any(is_declared),
            None => false,
        }
    }

    fn is_json_scalar(&self, line: Line) -> bool {
        let content = line.content.slice_text(self.text).trim_end_matches(',');
        Literal::from_text(content).is_some()
            || (content.len() > 1 && content.starts_with('"') && content.ends_with('"'))
    }

    fn starts_json_lines(&self, line: Line) -> bool {
        self.is_json_scalar(line) && self.find_line_after(line).is_some_and(|next| self.is_json_scalar(next))
    }

    fn read_object(&mut self, tape: &mut Tape, id: SchemaNodeId, depth: usize) {
        let Some(first_line) = self.line else { return };
        tape.open(NodeKind::Object, first_line.start);
        self.outer_ids.push(id);
        let mut object = OpenObject::new(id, first_line, depth == 0, self.field_values.len(), self.section_level);
        while let Some(line) = self.line
            && let Some(pair) = self.parse_field(line, &object)
        {
            let member_id = self.get_member_id(id, pair.key);
            tape.key(self.build_key(line, pair.key));
            if let Some((value, rest)) = self.split_inline_pair(line, pair.value, id) {
                self.record_field(&mut object, Pair { value, ..pair });
                let quoted =
                    value.slice_text(self.text).starts_with('\'').then(|| self.parse_quoted_scalar(value.start(), 0));
                let node = quoted.flatten().filter(|node| node.span() == value);
                tape.scalar(
                    node.unwrap_or_else(|| self.build_scalar(value, self.input.schema.get_declared_types(member_id))),
                );
                self.line = Some(rest);
                continue;
            }
            self.record_field(&mut object, pair);
            self.advance();
            if let Some(heading) = self.parse_heading(line).filter(|_| self.parse_pair(line).is_none()) {
                object.field_level = heading.level;
                self.read_section(tape, &object, line, heading, depth);
            } else {
                self.read_field_value(tape, &object, line, pair, member_id, depth);
            }
            if !self.seek_next_field(&object, pair) {
                break;
            }
        }
        if let Some(line) = self.line.filter(|line| self.may_be_yaml() && self.text[line.start..].starts_with("? ")) {
            self.syntax_error.get_or_insert((line.content, EXPECTED_PLAIN_YAML));
        }
        self.field_values.truncate(object.value_start);
        self.outer_ids.pop();
        tape.close(self.end, 0);
    }

    /// Splits `name: Ann, age: 3` into the first value and the rest of the line.
    fn split_inline_pair(&self, line: Line, value: Span, object: SchemaNodeId) -> Option<(Span, Line)> {
        let source = value.slice_text(self.text);
        if self.is_yaml()
            || find_byte(source.as_bytes(), [b':', b'=', "：".as_bytes()[0]]).is_none()
            || source.starts_with('\'')
                && !line::find_closing_quote(&self.text[..value.end()], value.start(), 0)
                    .is_ok_and(|end| end + 1 < value.end())
        {
            return None;
        }
        let is_declared =
            |rest: &Line| self.parse_pair(*rest).is_some_and(|pair| self.find_field(object, pair.key).is_some());
        // The `str` of a Pydantic model separates its fields with spaces: `name='Jo' age=3`.
        let is_keyword = self.text[..value.start()].ends_with('=');
        let closing_quote =
            source.starts_with('\'').then(|| line::find_closing_quote(&self.text[..value.end()], value.start(), 0));
        let quoted_length = closing_quote.and_then(Result::ok).map_or(0, |end| end - value.start());
        let mut separators = source
            .match_indices(|c| matches!(c, ',' | ';' | '|') || is_keyword && c == ' ')
            .filter(|&(offset, _)| offset >= quoted_length && !source.starts_with(['[', '{']));
        let (mut scanned_length, mut quote_count) = (0, 0);
        separators.find_map(|(offset, _)| {
            let rest = line.with_content(self.text, Span::new(value.start() + offset + 1, value.end()).trim(self.text));
            let first_value = Span::new(value.start(), value.start() + offset).trim(self.text);
            quote_count += source[std::mem::replace(&mut scanned_length, offset)..offset].matches('"').count();
            let is_outside_quotes = quote_count.is_multiple_of(2);
            Some(rest).filter(|rest| is_declared(rest) && is_outside_quotes).map(|rest| (first_value, rest))
        })
    }

    /// Skips a heading between the records of an array.
    fn skip_heading(&mut self, element_id: SchemaNodeId, first_line: Line) {
        let Some(line) = self.line.filter(|&line| self.is_introduction(line, true)) else { return };
        let next_record = line
            .find_next(self.text)
            .filter(|&next| next.is_sibling(first_line) && self.leads_to_field(next, element_id));
        let pair = self.parse_pair(line).or_else(|| Some(self.parse_heading(line)?.pair));
        let is_outside = self.ends_section(line)
            || pair.is_some_and(|pair| self.is_outer_key(pair.key))
            || (self.may_be_yaml() && line.pair.is_some() || line.indent < first_line.indent)
                && !self.outer_ids.is_empty();
        if next_record.is_some() && !is_outside && !self.leads_to_field(line, element_id) {
            self.line = next_record;
        }
    }

    /// Returns `line`, the first of a record of `element_id`, with the indentation of the record's other fields.
    fn align_record_line(&self, line: Line, element_id: SchemaNodeId) -> Line {
        let Some(next) = self.find_line_after(line) else { return line.without_bullet() };
        if next.indent <= line.indent {
            // In a flat run of bullets, the further fields are siblings.
            return if self.is_flat_record(line, next, element_id) { line } else { line.without_bullet() };
        }
        let has_inline_value = || {
            line.pair.is_some_and(|pair| {
                let value = pair.value.slice_text(self.text);
                let is_open_quote = value.starts_with(['"', '\''])
                    && line::find_closing_quote(&self.text[..pair.value.end()], pair.value.start(), 0).is_err();
                let is_open_bracket = value.starts_with(['[', '{']) && !value.ends_with([']', '}']);
                !(value.is_empty()
                    || value.starts_with('#')
                    || BlockHeader::parse(value).is_some()
                    || is_open_quote
                    || is_open_bracket)
            })
        };
        if next.is_sibling(line.without_bullet()) || self.parse_pair(next).is_none() || !has_inline_value() {
            return line.without_bullet();
        }
        line.with_layout(next.indent, if next.is_bullet() { line.start } else { line.content.start() })
    }

    fn read_array(&mut self, tape: &mut Tape, id: SchemaNodeId, depth: usize) {
        let Some(first_line) = self.line else { return };
        let schema = self.input.schema;
        tape.open(NodeKind::Array, first_line.start);
        let mut index = 0;
        while let Some(line) = self.line.filter(|line| line.is_sibling(first_line)) {
            let element_id = self.get_element_id(id, index);
            let types = schema.get_declared_types(element_id);
            let is_record = (element_id == SchemaNodeId::ANY || types.intersects(Types::OBJECT))
                && !line.content.slice_text(self.text).starts_with(['{', '['])
                && self.parse_member(line, element_id).is_some();
            if let Some(inner_line) =
                line.find_inner_bullet(self.text).filter(|_| depth < MAX_INDENTATION_DEPTH && types != Types::STRING)
            {
                self.line = Some(inner_line);
                self.read_array(tape, element_id, depth + 1);
            } else if !line.is_bullet()
                && !self.outer_ids.is_empty()
                && line
                    .pair
                    .is_some_and(|pair| self.find_field(element_id, pair.key).is_none() && self.is_outer_key(pair.key))
            {
                break;
            } else if is_record
                && depth < MAX_INDENTATION_DEPTH
                && (line.is_bullet() || self.leads_to_field(line, element_id))
            {
                self.line = Some(self.align_record_line(line, element_id));
                self.read_object(tape, element_id, depth + 1);
            } else if line.is_bullet() || self.is_json_scalar(line) {
                self.advance();
                self.read_value(tape, line, line.content, element_id, depth);
            } else {
                break;
            }
            index += 1;
            if !self.outer_ids.is_empty() && self.section_level == 0 {
                self.skip_comments_before(|next| next.is_sibling(first_line));
            }
            self.skip_heading(element_id, first_line);
        }
        if let Some(line) = self.line.filter(|line| line.indent > first_line.indent) {
            self.syntax_error.get_or_insert((line.content, EXPECTED_LINE));
        } else if let Some(line) =
            self.line.filter(|line| first_line.is_bullet() && !line.follows_blank && !line.is_bullet())
            && self.parse_pair(line).is_none()
            && !self.is_introduction(line, true)
            && line
                .find_next(self.text)
                .is_some_and(|next| next.is_sibling(first_line) && self.parse_pair(next).is_none())
        {
            // A line between two bullets may continue the first.
            self.unclear_span.get_or_insert(line.content);
        }
        tape.close(self.end, 0);
    }

    /// Returns whether the bullet after `line` is another field of the same record.
    fn is_flat_record(&self, line: Line, next: Line, element_id: SchemaNodeId) -> bool {
        let get_key = |line: Line| self.parse_pair(line).map(|Pair { key, .. }| key);
        let has_several_required_fields = || {
            self.input
                .schema
                .iter_objects(element_id)
                .any(|constraints| constraints.fields.iter().filter(|field| field.is_required).count() > 1)
        };
        // A bullet with a field aligned under its own begins a record.
        let begins_record = || {
            let field_indent = next.indent + (next.content.start() - next.start);
            std::iter::successors(next.find_next(self.text), |field| field.find_next(self.text))
                .take_while(|field| field.indent > next.indent)
                .any(|field| {
                    field.indent == field_indent
                        && !field.is_bullet()
                        && get_key(field).is_some_and(|key| self.find_field(element_id, key).is_some())
                })
        };
        next.is_sibling(line)
            && get_key(next).zip(get_key(line)).is_some_and(|(next_key, key)| {
                next_key.slice_text(self.text) != key.slice_text(self.text)
                    && self.find_field(element_id, next_key).is_some()
            })
            && (!(self.is_yaml() || self.has_yaml_style && !self.outer_ids.is_empty()) || has_several_required_fields())
            && !begins_record()
    }
}
