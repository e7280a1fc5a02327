//! Markdown sections: a heading is a key, and the lines up to the next heading of its level are the value.

use super::Lines;
use super::labels::{Label, OpenObject};
use super::line::{Heading, Line};
use crate::cost::reader_limit::MAX_INDENTATION_DEPTH;
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::notation::read_table;
use crate::syntax::tape::{NodeKind, Sink, Tape};

impl Lines<'_> {
    #[inline(always)]
    pub(super) fn parse_heading(&self, line: Line) -> Option<Heading> {
        line.parse_heading(self.text).filter(|_| !self.is_comment(line))
    }

    /// Returns whether `line` is a heading that ends the innermost open section.
    pub(super) fn ends_section(&self, line: Line) -> bool {
        self.section_level > 0
            && self.parse_heading(line).is_some_and(|heading| {
                // Without an underlined heading before it, a line above `---` is text above a rule.
                heading.level <= self.section_level && (!heading.is_underlined || self.has_underlined_heading)
            })
    }

    /// Returns the heading on `line` if it names a field of `object_id`, and is not only a title above its fields.
    pub(super) fn parse_field_heading(&self, line: Line, object_id: SchemaNodeId) -> Option<Heading> {
        let heading = self.parse_heading(line)?;
        let field = self.find_field(object_id, heading.pair.key)?;
        if !heading.pair.value.is_empty() {
            return Some(heading);
        }
        let next = self.find_line_after(line)?;
        let next_heading = self.parse_heading(next);
        if next_heading.is_some_and(|next| next.level <= heading.level && next.is_underlined == heading.is_underlined) {
            return None;
        }
        let next_key = next_heading.map(|next| next.pair).or_else(|| self.parse_pair(next)).map(|pair| pair.key);
        let is_container = self.input.schema.get_declared_types(field.id).intersects(Types::ARRAY.union(Types::OBJECT));
        let is_title = next_key.is_some_and(|key| {
            let is_member = |id| self.find_field(id, key).is_some();
            is_member(object_id)
                && !(is_container && (is_member(field.id) || is_member(self.get_element_id(field.id, 0))))
        });
        (!is_title).then_some(heading)
    }

    /// Reads the value of the field under `heading`, whose `line` has been consumed.
    pub(super) fn read_section(
        &mut self,
        tape: &mut Tape,
        object: &OpenObject,
        line: Line,
        heading: Heading,
        depth: usize,
    ) {
        let id = self.get_member_id(object.id, heading.pair.key);
        let outer_level = std::mem::replace(&mut self.section_level, heading.level);
        self.has_underlined_heading |= heading.is_underlined;
        if !heading.pair.value.is_empty() {
            self.read_inline_value(tape, heading.pair.value, self.input.schema.get_declared_types(id));
        } else if !self.is_free_text(id, heading.pair.value) {
            self.read_body(tape, object, id, depth);
        } else if !self.read_continued_text(tape, object, line, heading.pair) {
            self.read_value(tape, line, heading.pair.value, id, depth);
        }
        self.section_level = outer_level;
    }

    /// Returns the current line, unless it ends the open section or begins another field of `object`.
    fn get_body_line(&self, object: &OpenObject) -> Option<Line> {
        self.line.filter(|&line| {
            !self.ends_section(line)
                && !matches!(
                    self.classify_label(line, object),
                    Some(Label::NewField | Label::RepeatedField | Label::OuterField)
                )
        })
    }

    /// Reads the value of the schema node `id`, which is not free text, from the lines under a heading or label.
    pub(super) fn read_body(&mut self, tape: &mut Tape, object: &OpenObject, id: SchemaNodeId, depth: usize) {
        let types = self.input.schema.get_declared_types(id);
        let element_id = self.get_element_id(id, 0);
        let is_container = types == Types::NONE || types.intersects(Types::ARRAY.union(Types::OBJECT));
        let mut introduction = None;
        if let Some(line) = self.get_body_line(object)
            && !line.is_bullet()
            && line.content.slice_text(self.text).ends_with([':', '：'])
            && self.parse_heading(line).is_none()
            && !self.leads_to_field(line, id)
            && !self.leads_to_field(line, element_id)
        {
            introduction = Some(line.content);
            self.advance();
        }
        let is_fenced = self.line.is_some_and(|line| line.toggles_fence(self.text));
        if is_fenced {
            self.advance();
        }
        let Some(line) = self.line.filter(|&line| !self.ends_section(line) && depth < MAX_INDENTATION_DEPTH) else {
            return self.read_inline_value(tape, Span::empty_at(self.end), types);
        };
        let has_records = self.input.schema.get_declared_types(element_id).intersects(Types::OBJECT);
        let is_heading = self.parse_heading(line).is_some();
        if is_container && (self.read_nested_table(tape, id) || self.read_delimited_value(tape, line.start, id, None)) {
        } else if types.intersects(Types::OBJECT) && (is_heading || self.parse_pair(line).is_some()) {
            self.read_object(tape, id, depth + 1);
        } else if has_records && is_heading {
            self.read_record_sections(tape, element_id, depth + 1);
        } else if is_container && line.is_bullet() || has_records && self.leads_to_field(line, element_id) {
            self.read_array(tape, id, depth + 1);
        } else {
            self.advance();
            self.read_inline_value(tape, line.content, types);
            // In a union with a string, the introduction may be the first line of that string.
            if is_container && types.intersects(Types::STRING) {
                self.unclear_span = self.unclear_span.or(introduction);
            }
            // A second line may be another element, another number or the rest of a sentence.
            if let Some(next) = self.get_body_line(object).filter(|next| !next.toggles_fence(self.text))
                && let content = next.content.slice_text(self.text)
                && (is_container && !next.follows_blank
                    || line.is_bullet() && next.is_bullet()
                    || !next.follows_blank && content.starts_with(char::is_lowercase)
                    || content.trim_matches('*').bytes().all(|byte| b"0123456789./".contains(&byte)))
            {
                self.unclear_span.get_or_insert(next.content);
            }
        }
        if is_fenced && self.line.is_some_and(|line| line.toggles_fence(self.text)) {
            self.advance();
        }
        if is_container && self.section_level > 0 {
            self.check_remaining_elements(object);
        }
    }

    /// Reads the Markdown table or CSV at the current line as the array `id`, and returns whether there is one.
    pub(super) fn read_nested_table(&mut self, tape: &mut Tape, id: SchemaNodeId) -> bool {
        let Some(line) = self.line.filter(|line| !line.is_bullet() && line.pair.is_none()) else { return false };
        let element_id = self.get_element_id(id, 0);
        if self.is_map(element_id) {
            return false;
        }
        let mut table_tape = Tape::default();
        let Some(table) = read_table(self.input, line.content, element_id, &mut table_tape) else { return false };
        tape.append(&table_tape);
        self.syntax_error = self.syntax_error.or(table.syntax_error);
        self.unclear_span = self.unclear_span.or(table.unclear_span);
        self.is_truncated |= table.termination != Termination::Closed;
        self.resume_after_value(table.span.end());
        true
    }

    /// Records the first line of the rest of the section that may be another element of the value before it.
    fn check_remaining_elements(&mut self, object: &OpenObject) {
        let start = self.line;
        while let Some(line) = self.get_body_line(object).filter(|_| self.unclear_span.is_none()) {
            if line.is_bullet() || line.content.slice_text(self.text).starts_with(['[', '{', '|']) {
                self.unclear_span = Some(line.content);
            }
            self.line = self.find_line_after(line);
        }
        self.line = start;
    }

    /// Reads an array of `element_id` whose records are subsections, or runs of them.
    pub(super) fn read_record_sections(&mut self, tape: &mut Tape, element_id: SchemaNodeId, depth: usize) {
        let Some(first_line) = self.line else { return };
        tape.open(NodeKind::Array, first_line.start);
        let (outer_level, mut end) = (self.section_level, first_line.content.end());
        let (mut title, mut record_level) = (None::<(Line, u8)>, 0);
        while let Some(line) = self.line.filter(|&line| !self.ends_section(line)) {
            if self.leads_to_field(line, element_id) || self.parse_field_heading(line, element_id).is_some() {
                record_level = title.take().map_or(record_level, |(_, level)| level);
                let is_title_above = self.parse_heading(line).is_none_or(|heading| heading.level > record_level);
                self.section_level = if is_title_above { record_level.max(outer_level) } else { outer_level };
                self.read_object(tape, element_id, depth + 1);
                (self.section_level, end) = (outer_level, self.end);
                continue;
            }
            let heading = self.parse_heading(line);
            let key = heading.map(|heading| heading.pair).or_else(|| self.parse_pair(line)).map(|pair| pair.key);
            if key.is_some_and(|key| self.is_outer_key(key)) {
                break;
            }
            if let Some(heading) = heading {
                // A subsection without fields may be a record that would be lost.
                let empty_record = title.filter(|&(_, level)| level == heading.level);
                self.unclear_span = self.unclear_span.or(empty_record.map(|(line, _)| line.content));
                title = Some((line, heading.level));
            } else if line.is_bullet() && title.is_none() {
                self.unclear_span.get_or_insert(line.content);
            }
            self.advance();
        }
        let empty_record = title.filter(|&(_, level)| outer_level > 0 && level >= record_level);
        self.unclear_span = self.unclear_span.or(empty_record.map(|(line, _)| line.content));
        self.end = end;
        tape.close(end, 0);
    }
}
