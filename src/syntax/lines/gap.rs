//! The text between two fields of one object.

use super::Lines;
use super::labels::{Label, OpenObject};
use super::line::{Line, Pair};
use crate::cost::reader_limit::MAX_LABEL_LENGTH;
use crate::schema::Types;
use crate::span::Span;
use crate::text::closing::is_closing_line;

impl Lines<'_> {
    /// Moves to the line of the next field of `object`, whose latest field is `previous_pair`.
    /// Returns whether it has one.
    pub(super) fn seek_next_field(&mut self, object: &OpenObject, previous_pair: Pair) -> bool {
        let Some(line) = self.line else { return false };
        if object.is_dedented(line) && (line.is_bullet() || line.pair.is_some())
            || self.ends_section(line)
            || self.is_document_end(line)
        {
            return false;
        }
        let label = self.classify_label(line, object);
        if !matches!(label, Some(Label::NewField | Label::RepeatedField))
            && self.detect_made_up_turn(line, object, false)
        {
            return false;
        }
        if label == Some(Label::ConflictingField) {
            self.unclear_span.get_or_insert(line.content);
        }
        if line.is_sibling(object.first_line)
            && self.parse_member(line, object.id).is_some()
            && (object.field_level == 0 || label != Some(Label::Undeclared))
            && label != Some(Label::OuterField)
            && (!line.follows_blank
                || label == Some(Label::SimilarField)
                || self.is_yaml()
                || self.leads_to_field(line, object.id)
                || !object.is_root && self.is_map(object.id) && line.indent > 0)
        {
            return true;
        }
        let next_field = self.find_field_after_gap(line, object, previous_pair);
        if label.is_none()
            && (object.field_level == 0 || !previous_pair.value.is_empty())
            && self.may_continue_value(line, object, previous_pair)
        {
            self.unclear_span.get_or_insert(line.content);
        }
        let Some(next_field) = next_field else { return false };
        self.continuation_spans.push(Span::new(line.start, next_field.start));
        self.skip_to_offset(next_field.start);
        true
    }

    fn find_field_after_gap(&mut self, first_line: Line, object: &OpenObject, previous_pair: Pair) -> Option<Line> {
        let text = self.text;
        if self.is_map(object.id) {
            return Some(first_line).filter(|&line| {
                object.field_level > 0
                    && self.parse_heading(line).is_some_and(|heading| heading.level == object.field_level)
            });
        }
        let mut is_in_undeclared_section = false;
        for line in std::iter::successors(Some(first_line), |line| line.find_next(text)) {
            let is_sibling = line.is_sibling(object.first_line);
            let label = self.classify_label(line, object);
            let heading = self.parse_heading(line).filter(|_| self.parse_pair(line).is_none());
            let is_outside = match heading {
                Some(_) => {
                    self.ends_section(line)
                        || object.outer_level == 0
                            && object.field_level == 0
                            && !self.is_yaml_comment_before(line, object)
                }
                None => object.is_dedented(line) || label.is_some() && !is_sibling && object.field_level == 0,
            };
            if !object.is_root && is_outside
                || label != Some(Label::NewField) && self.detect_made_up_turn(line, object, false)
            {
                return None;
            }
            if let Some(heading) = heading.filter(|_| object.field_level > 0) {
                let is_subsection = heading.level > object.field_level;
                // A subsection of an undeclared section may describe another object.
                if is_in_undeclared_section && is_subsection && label == Some(Label::NewField) {
                    self.unclear_span.get_or_insert(line.content);
                }
                is_in_undeclared_section |= !is_subsection && label.is_none();
                if label == Some(Label::SimilarField) {
                    return Some(line);
                }
            }
            let is_sibling = is_sibling || heading.is_some();
            match label {
                Some(Label::NewField) => {
                    // It may belong to an undeclared object that begins in the gap.
                    if line.start > first_line.start && line.indent > object.first_line.indent + 1 {
                        self.unclear_span.get_or_insert(line.content);
                    }
                    return Some(line);
                }
                Some(Label::RepeatedField) => {
                    return (object.is_root && is_sibling && !self.restates_object(line, object, previous_pair.key))
                        .then_some(line);
                }
                Some(Label::OuterField) => return None,
                Some(Label::ConflictingField) => {
                    self.unclear_span.get_or_insert(line.content);
                }
                Some(Label::SimilarField | Label::Undeclared) | None => {}
            }
        }
        None
    }

    /// Returns whether the unindented `line` is a YAML comment between two fields of the nested `object`.
    fn is_yaml_comment_before(&self, line: Line, object: &OpenObject) -> bool {
        self.may_be_yaml()
            && line.indent < object.first_line.indent
            && self.find_line_after(line).is_some_and(|next| next.is_sibling(object.first_line))
    }

    /// Returns whether `line`, which has no label, may be the rest of the value of `previous_pair`.
    fn may_continue_value(&self, line: Line, object: &OpenObject, previous_pair: Pair) -> bool {
        let content = line.content.slice_text(self.text);
        let id = self.get_member_id(object.id, previous_pair.key);
        let types = self.input.schema.get_declared_types(id);
        let next_line = self.find_line_after(line);
        if content.starts_with(['`', '~', '<', '#', '{'])
            || self.is_introduction(line, true)
            || is_closing_line(content)
        {
            return false;
        }
        if types.intersects(Types::ARRAY) && !object.is_dedented(line) {
            let precedes_bullet = next_line.is_some_and(|next| next.is_bullet() && self.parse_pair(next).is_none());
            let is_closed = previous_pair.value.slice_text(self.text).ends_with(']');
            let is_sentence = content.ends_with(['.', '!', '。']) && !content.starts_with(char::is_lowercase);
            return !is_closed && (line.is_bullet() || precedes_bullet || !(line.follows_blank || is_sentence));
        }
        if line.follows_blank || line.is_bullet() || (types != Types::NONE && !types.intersects(Types::STRING)) {
            return false;
        }
        let precedes_field = || next_line.is_some_and(|next| self.leads_to_field(next, object.id));
        let is_undeclared = !self.input.schema.declares_key(object.id, previous_pair.key.slice_text(self.text));
        let is_text = self.is_free_text(id, previous_pair.value);
        (is_text && !object.is_dedented(line))
            || (is_text || is_undeclared) && (content.starts_with(char::is_lowercase) || precedes_field())
    }

    /// Returns whether `line` introduces the lines after it. With `allows_number`, a title such as `Person 2` does.
    pub(super) fn is_introduction(&self, line: Line, allows_number: bool) -> bool {
        let content = line.content.slice_text(self.text);
        let is_numbered_title = || {
            allows_number
                && content.len() < MAX_LABEL_LENGTH
                && content.ends_with(|character: char| character.is_ascii_digit())
                && content.split(' ').count() == 2
        };
        line.is_heading(self.text) || (!line.is_bullet() && (content.ends_with([':', '：']) || is_numbered_title()))
    }
}
