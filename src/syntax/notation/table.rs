//! Markdown tables, CSV and TSV whose header has declared field names.

use super::Block;
use super::table_row::{Cell, Row, split_row};
use super::text::push_text;
use crate::byte_search::find_byte;
use crate::cost::RepairKind;
use crate::cost::reader_limit::MAX_LABEL_WORD_COUNT;
use crate::lexer::Lexer;
use crate::schema::{Match, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape};
use crate::syntax::{Input, Step, Termination};
use crate::text::closing::is_closing_line;
use crate::text::omission::{is_certain_omission, is_omission_element};
use crate::text::vocabulary::AGGREGATE_WORDS;

const DELIMITERS: [u8; 4] = *b"|\t;,";
const SENTENCE_ENDS: [char; 7] = ['.', ':', '!', '?', '。', '：', '？'];

#[derive(Clone, Copy, Debug)]
struct Column {
    /// Empty for a column that has no name, or only numbers the rows.
    key: Span,
    schema_id: SchemaNodeId,
    /// An empty cell means that the field is absent.
    is_optional: bool,
    /// The field must be a string.
    is_text: bool,
}

#[derive(Debug)]
pub(crate) struct TableReader {
    delimiter: u8,
    header: Span,
    columns: Vec<Column>,
    /// The schema node of the object, if each row is one of its fields: `| Field | Value |`.
    object_id: Option<SchemaNodeId>,
    /// The offset of the next row.
    offset: usize,
    is_open: bool,
    cells: Vec<Cell>,
    /// The first cell of the last row that is not empty.
    last_label: Span,
    has_several_rows: bool,
    pub(super) block: Block,
}

impl TableReader {
    /// Returns whether `line` has a delimiter, and is neither a sentence nor the start of another notation.
    #[inline]
    pub(super) fn may_be_header(line: &str) -> bool {
        find_byte(line.as_bytes(), DELIMITERS).is_some()
            && !line.trim_end().ends_with(SENTENCE_ENDS)
            && !line.starts_with(['{', '[', '<'])
    }

    /// Creates a reader if the `line` is the header of a table of the objects `record_id`.
    pub(crate) fn match_header(input: &Input<'_>, line: Span, record_id: SchemaNodeId) -> Option<Self> {
        let (schema, text) = (input.schema, input.lexer.text);
        let source_text = line.slice_text(text).trim_end();
        if !Self::may_be_header(source_text) {
            return None;
        }
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| source_text.as_bytes().contains(&delimiter))?;
        let mut cells = Vec::new();
        let header = split_row(&Lexer::new(&text[..line.end()]), line.start(), delimiter, &mut cells).span;
        let object = schema.iter_objects(record_id).max_by_key(|object| object.fields.len())?;
        // A currency sign does not change a number: `Price ($)`.
        let get_key = |cell: &Cell| {
            let key = strip_emphasis(text, cell.span);
            let name = key
                .slice_text(text)
                .strip_suffix(')')
                .and_then(|rest| rest.strip_suffix(['$', '€', '£', '¥'])?.strip_suffix(" ("));
            name.and_then(|name| Span::from_slice(text, name)).unwrap_or(key)
        };
        let create_column = |cell: &Cell| {
            let key = Some(get_key(cell)).filter(|key| key.slice_text(text) != "#");
            let key = key.unwrap_or(Span::empty_at(cell.span.start()));
            let is_optional = match object.names.find_normalized(key.slice_text(text)) {
                Some(Match::One(index)) => !object.fields[index].is_required,
                _ => true,
            };
            let schema_id = schema.get_member_id(record_id, key.slice_text(text));
            Column { key, schema_id, is_optional, is_text: schema.get_allowed_types(schema_id) == Types::STRING }
        };
        let is_declared = |cell: &Cell| schema.declares_key(record_id, get_key(cell).slice_text(text));
        let declared_count = cells.iter().filter(|cell| is_declared(cell)).count();
        if declared_count == 0 && delimiter != b'|' {
            return None;
        }
        let (columns, offset) = (cells.iter().map(create_column).collect(), (line.end() + 1).min(text.len()));
        let is_label = |cell: &Cell| cell.span.slice_text(text).split(' ').count() <= MAX_LABEL_WORD_COUNT;
        let has_fields =
            declared_count >= object.fields.len().min(cells.len()).clamp(1, 2) && cells.iter().all(is_label);
        let is_pair = cells.len() == 2 && delimiter == b'|' && record_id == schema.root;
        let starts_with_field = cells.first().is_some_and(is_declared);
        let block = Block { span: header, ..Block::default() };
        let mut reader = Self {
            delimiter,
            header,
            columns,
            object_id: None,
            offset,
            is_open: false,
            cells,
            last_label: Span::default(),
            has_several_rows: false,
            block,
        };
        let mut row = reader.split_next_row(input, offset);
        let has_rule = reader.is_rule(text);
        if has_rule {
            row = reader.split_next_row(input, row.next_offset);
        }
        if has_fields
            && (has_rule
                || (reader.cells.len() > 1 || !source_text.contains(' ') && !row.span.is_empty())
                    && !reader.is_sentence(text, row)
                || reader.cells.len() == reader.columns.len() && delimiter == b'|')
        {
            return Some(reader);
        }
        reader.offset = if starts_with_field { line.start() } else { offset };
        reader.object_id = Some(record_id);
        (is_pair && has_rule && reader.cells.first().is_some_and(is_declared)).then_some(reader)
    }

    /// Splits the first row from `offset` that is not blank.
    #[inline]
    fn split_next_row(&mut self, input: &Input<'_>, mut offset: usize) -> Row {
        loop {
            let row = split_row(&input.lexer, offset, self.delimiter, &mut self.cells);
            if row.next_offset == input.lexer.text.len()
                || self.cells.iter().any(|cell| !cell.span.is_empty() || cell.is_quoted)
            {
                return row;
            }
            offset = row.next_offset;
        }
    }

    /// Returns whether the last row that was split is the rule under a header: `|---|:-:|`.
    fn is_rule(&self, text: &str) -> bool {
        let is_rule = |cell: &Cell| {
            let dashes = cell.span.slice_text(text).trim_matches(':');
            !dashes.is_empty() && dashes.bytes().all(|byte| matches!(byte, b'-' | b'+'))
        };
        self.delimiter == b'|' && !self.cells.is_empty() && self.cells.iter().all(is_rule)
    }

    /// Returns whether `row` is a sentence, whose commas are followed by a space although those of the header are not.
    fn is_sentence(&self, text: &str, row: Row) -> bool {
        let is_spaced = |line: &str| line.split(char::from(self.delimiter)).skip(1).all(|rest| rest.starts_with(' '));
        let line = row.span.slice_text(text);
        matches!(self.delimiter, b',' | b';')
            && line.ends_with(SENTENCE_ENDS)
            && is_spaced(line)
            && (!is_spaced(self.header.slice_text(text)) || is_closing_line(line))
    }

    pub(crate) fn run(&mut self, input: &Input<'_>, tape: &mut Tape) -> Step<Block> {
        if !std::mem::replace(&mut self.is_open, true) {
            tape.repair_next(RepairKind::Notation, self.header);
            tape.open(if self.object_id.is_some() { NodeKind::Object } else { NodeKind::Array }, self.header.start());
        }
        while self.read_row(input, tape)? {}
        if self.has_several_rows
            && self.object_id.is_none()
            && is_aggregate(self.last_label.slice_text(input.lexer.text))
        {
            self.block.unclear_span.get_or_insert(self.last_label);
        }
        self.block.is_undelimited = input.lexer.skip_space(self.block.span.end()) == input.lexer.text.len();
        tape.close(self.block.span.end(), self.block.get_closing_flags());
        Ok(self.block)
    }

    /// Reads the next row, and returns whether the table may continue.
    #[inline]
    fn read_row(&mut self, input: &Input<'_>, tape: &mut Tape) -> Step<bool> {
        let text = input.lexer.text;
        let row = self.split_next_row(input, self.offset);
        input.ensure_input_complete()?;
        let line = row.span.slice_text(text);
        if self.cells.iter().all(|cell| cell.span.is_empty() && !cell.is_quoted)
            && !(line == "|" && row.span.end() == text.len())
        {
            return Ok(false);
        }
        while self.cells.len() > self.columns.len() && self.cells.pop_if(|cell| cell.span.is_empty()).is_some() {}
        let follows_blank = text[self.offset..row.span.start().max(self.offset)].contains('\n');
        let is_markdown = self.delimiter == b'|';
        let header = self.header.slice_text(text);
        let has_row_form = if is_markdown {
            line.starts_with('|')
                || self.cells.len() > 1 && (!header.starts_with('|') || !follows_blank && line.ends_with('|'))
        } else {
            !self.is_sentence(text, row) && (!line.starts_with("```") || self.cells.len() > 1)
        };
        let is_at_end = row.span.end() == text.len();
        let is_unterminated = is_markdown && header.ends_with('|') && !line.ends_with('|');
        let is_omission = || {
            self.cells.first().is_some_and(|cell| {
                is_omission_element(cell.span.slice_text(text))
                    && self
                        .cells
                        .iter()
                        .skip(1)
                        .all(|cell| cell.span.is_empty() || is_omission_element(cell.span.slice_text(text)))
            })
        };
        if is_omission() || self.cells.len() == 1 && !follows_blank && !has_row_form && is_certain_omission(line) {
            tape.repair(RepairKind::Truncated, row.span);
        } else if !has_row_form
            || self.cells.len() != self.columns.len()
                && !is_markdown
                && (follows_blank || self.cells.len() == 1 && (!is_at_end || line.starts_with('<')))
        {
            self.check_text_after(input, row, follows_blank)?;
            return Ok(false);
        } else if is_at_end && (row.is_in_quote || is_unterminated || self.cells.len() < self.columns.len()) {
            self.block.termination = Termination::Truncated;
        } else if self.is_rule(text) || line == header && self.object_id.is_none() {
        } else if follows_blank && is_markdown && precedes_rule(input, row)? {
            return Ok(false);
        } else if self.cells.len() == self.columns.len() {
            if follows_blank
                && !is_markdown
                && line.ends_with(SENTENCE_ENDS)
                && line.contains(", ")
                && header.contains(", ")
            {
                self.block.unclear_span.get_or_insert(row.span);
            }
            self.check_row_label(text, row);
            self.push_row(input, row, tape)?;
        } else {
            self.block.syntax_error.get_or_insert((row.span, "a row with as many cells as the header"));
        }
        self.block.span.end = row.span.end;
        self.offset = row.next_offset;
        Ok(true)
    }

    /// Records `row` as unclear if it may not be an element: a total, the title of a group, or the rest of a row.
    #[inline]
    fn check_row_label(&mut self, text: &str, row: Row) {
        let is_first = std::mem::replace(
            &mut self.last_label,
            self.cells.iter().find(|cell| !cell.span.is_empty()).map_or(row.span, |cell| cell.span),
        )
        .is_empty();
        let (label, first) = (strip_emphasis(text, self.last_label), self.columns[0]);
        let is_title = label != self.last_label
            && self.cells.len() > 1
            && self.cells.iter().filter(|cell| !cell.span.is_empty()).count() == 1
            && text[row.span.start()..label.start()].ends_with("**");
        let is_continuation =
            self.delimiter == b'|' && self.cells[0].span.is_empty() && !first.is_optional && first.is_text;
        let is_total = label != self.last_label && is_aggregate(label.slice_text(text));
        if self.object_id.is_none() && (is_title || !is_first && (is_continuation || is_total)) {
            self.block.unclear_span.get_or_insert(row.span);
        }
        self.has_several_rows = !is_first;
    }

    /// Records an error if `line`, which is not a row, interrupts the table or may be a damaged row.
    fn check_text_after(&mut self, input: &Input<'_>, line: Row, follows_blank: bool) -> Step {
        let (text, source_text) = (input.lexer.text, line.span.slice_text(input.lexer.text));
        if source_text.starts_with('<') {
            return Ok(());
        }
        let is_text = source_text.ends_with(SENTENCE_ENDS)
            || self.delimiter == b'|'
            || follows_blank && self.cells.len() == 1
            || source_text.starts_with("```");
        let mut next = self.split_next_row(input, line.next_offset);
        // The rows may continue in another fence.
        if next.span.slice_text(text).starts_with("```") {
            next = self.split_next_row(input, next.next_offset);
        } else if source_text.starts_with("```") {
            return input.ensure_input_complete();
        }
        let is_row = self.cells.len() == self.columns.len()
            && self.cells.len() > 1
            && !self.is_sentence(text, next)
            && next.span.slice_text(text) != self.header.slice_text(text)
            && !precedes_rule(input, next)?;
        input.ensure_input_complete()?;
        if is_row || !is_text && !is_closing_line(source_text) {
            self.block.syntax_error.get_or_insert((line.span, "a row with as many cells as the header"));
        }
        Ok(())
    }

    #[inline]
    fn push_row(&mut self, input: &Input<'_>, row: Row, tape: &mut Tape) -> Step {
        let text = input.lexer.text;
        if let (Some(object_id), &[key, value]) = (self.object_id, self.cells.as_slice()) {
            let key = strip_emphasis(text, key.span);
            tape.key(Node::new(NodeKind::Str, key));
            return self.push_cell(input, value, input.schema.get_member_id(object_id, key.slice_text(text)), tape);
        }
        tape.open(NodeKind::Object, row.span.start());
        for (column, &(mut cell)) in self.columns.iter().zip(&self.cells) {
            // A dash fills an empty cell.
            if matches!(cell.span.slice_text(text), "-" | "–" | "—")
                && !input.schema.get_allowed_types(column.schema_id).intersects(Types::STRING)
            {
                cell.span = Span::empty_at(cell.span.start());
            }
            let allows_null = || input.schema.get_declared_types(column.schema_id).intersects(Types::NULL);
            if column.key.is_empty()
                && !cell.span.slice_text(text).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
            {
                self.block.syntax_error.get_or_insert((cell.span, "a cell in a column that has a name"));
            }
            let is_absent = cell.span.is_empty() && !cell.is_quoted && column.is_optional && !allows_null();
            if !column.key.is_empty() && !is_absent {
                tape.key(Node::new(NodeKind::Str, column.key));
                self.push_cell(input, cell, column.schema_id, tape)?;
            }
        }
        tape.close(row.span.end(), 0);
        Ok(())
    }

    #[inline]
    fn push_cell(&self, input: &Input<'_>, cell: Cell, schema_id: SchemaNodeId, tape: &mut Tape) -> Step {
        let text = input.lexer.text;
        let span = if self.delimiter == b'|' { strip_emphasis(text, cell.span) } else { cell.span };
        if !cell.has_escape {
            return push_text(input, span, schema_id, 0, tape);
        }
        // Each fragment ends before the first character of an escape.
        let (mut start, escape) = (span.start(), if cell.is_quoted { "\"\"" } else { "\\|" });
        let ends = span.slice_text(text).match_indices(escape).map(|(offset, _)| span.start() + offset);
        for end in ends.chain([span.end()]) {
            let fragment = Node::new(NodeKind::Str, Span::new(start, end));
            if start == span.start() {
                tape.scalar(fragment);
            } else {
                tape.append_fragment(fragment);
            }
            start = end + 1;
        }
        Ok(())
    }
}

fn is_aggregate(label: &str) -> bool {
    AGGREGATE_WORDS.contains_ignore_case(label.trim_end_matches([':', '：']))
}

/// Returns `span` without the Markdown emphasis or the code span around all of it.
#[inline]
fn strip_emphasis(text: &str, span: Span) -> Span {
    if !matches!(text.as_bytes().get(span.start()), Some(b'*' | b'`')) {
        return span;
    }
    let is_enclosed = |marker: &&str| {
        let inner_text = span.slice_text(text).strip_prefix(*marker).and_then(|rest| rest.strip_suffix(*marker));
        inner_text.is_some_and(|inner_text| !inner_text.is_empty() && !inner_text.contains(*marker))
    };
    let length = ["**", "`"].into_iter().find(is_enclosed).map_or(0, str::len);
    Span::new(span.start() + length, span.end() - length)
}

/// Returns whether `row` is the header of another table.
fn precedes_rule(input: &Input<'_>, row: Row) -> Step<bool> {
    let next = &input.lexer.text[row.next_offset..input.lexer.find_line_end(row.next_offset)];
    input.ensure_input_complete()?;
    Ok(next.contains("--") && next.bytes().all(|byte| b"|-: ".contains(&byte)))
}
