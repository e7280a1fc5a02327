//! Finds where a notation begins, among the segments that the scanner reports.

use super::NotationReader;
use super::sections::{SectionMarker, SectionReader};
use super::table::TableReader;
use super::text::{get_element_id, wraps_root_value};
use super::xml_start::{XmlStart, match_xml_start};
use super::xml_tag::{Tag, TagKind};
use crate::byte_search::find_byte;
use crate::scan::Segment;
use crate::schema::{Schema, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::{Input, Step};

pub(crate) enum Found {
    Value(Box<NotationReader>),
    /// The marker of a section that is not a field. It ends at this offset.
    Marker(usize),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NotationFinder {
    /// No line before this offset is the header of a table.
    line_offset: usize,
    /// The name of the open HTML element.
    html_name: Option<Span>,
    /// No later section is a field.
    has_no_sections: bool,
}

impl NotationFinder {
    /// Returns the notation that begins at `segment`, or in the text from `offset` up to it.
    ///
    /// If the input may grow and ends too early to tell, fails with `NeedMore`, and can be called again.
    #[inline]
    pub(crate) fn find(&mut self, input: &Input<'_>, offset: usize, segment: Segment) -> Step<Option<Found>> {
        let text = input.lexer.text;
        let Some(start) = segment.get_start(text.len()) else { return Ok(None) };
        let rest = &text.as_bytes()[start..];
        let follows_line_break = || !input.may_grow && text.as_bytes().get(offset..start) == Some(b"\n");
        match segment {
            Segment::ValueStart(_) if rest.starts_with(b"[[") => self.find_before(input, offset, start, segment),
            Segment::ValueStart(_) if start == offset || matches!(rest, [b'{' | b'[', ..]) && follows_line_break() => {
                Ok(None)
            }
            Segment::End if start == offset && !input.may_grow || follows_line_break() => Ok(None),
            _ => self.find_before(input, offset, start, segment),
        }
    }

    /// Skips the lines before `offset`, which have been read.
    pub(crate) fn skip_to(&mut self, offset: usize) {
        self.line_offset = self.line_offset.max(offset);
    }

    fn find_before(&mut self, input: &Input<'_>, offset: usize, start: usize, segment: Segment) -> Step<Option<Found>> {
        let (schema, lexer) = (input.schema, &input.lexer);
        let record_id = find_record_id(schema);
        if let Some(record_id) = record_id
            && let Some(table) = self.find_table(input, offset, start, record_id)?
        {
            return Ok(Some(Found::Value(Box::new(NotationReader::Table(table)))));
        }
        // The scanner does not report a tag that is long or has a bracket in an attribute.
        let end = if matches!(segment, Segment::Markup(_)) { start + 1 } else { start };
        let bytes = &lexer.text.as_bytes()[offset.min(end)..end];
        if find_byte(bytes, *b"<").is_none() && !matches!(segment, Segment::ValueStart(_)) {
            return input.ensure_input_complete().map(|()| None);
        }
        let mut next = *self;
        let expects_elements = record_id.is_some() || schema.get_declared_types(schema.root).intersects(Types::ARRAY);
        let mut tag_offsets = memchr::memchr_iter(b'<', bytes).take_while(|_| expects_elements);
        let found =
            tag_offsets.find_map(|distance| next.match_xml(input, offset + distance, record_id)).or_else(|| {
                let marker =
                    matches!(segment, Segment::ValueStart(_)).then(|| SectionMarker::parse_at(lexer, start))??;
                Some(next.match_sections(input, marker))
            });
        input.ensure_input_complete()?;
        *self = next;
        Ok(found)
    }

    /// Returns a reader for the first table of the objects `record_id` whose header begins between `offset` and `end`.
    fn find_table(
        &mut self,
        input: &Input<'_>,
        offset: usize,
        end: usize,
        record_id: SchemaNodeId,
    ) -> Step<Option<TableReader>> {
        let (text, schema) = (input.lexer.text, input.schema);
        // The rows may be the only field of the root object.
        let find_row_id = || {
            let object = schema.iter_objects(schema.root).next().filter(|object| object.fields.len() == 1)?;
            find_element_record_id(schema, object.fields[0].schema_id)
        };
        self.line_offset = if input.may_grow { self.line_offset } else { self.line_offset.max(offset) };
        while self.line_offset <= end && self.line_offset < text.len() {
            let start = self.line_offset;
            let is_line_start =
                matches!(text[..start].trim_end_matches([' ', '\t']).as_bytes(), [] | [.., b'\n'] | b"\xEF\xBB\xBF");
            // The rest of a line is searched only up to `end`, since a long line may have many segments.
            let limit = if is_line_start && !text[start..].starts_with(['{', '[', '<']) { text.len() } else { end };
            let Some(line_end) = find_byte(&text.as_bytes()[start..limit], *b"\n").map(|distance| start + distance)
            else {
                self.line_offset = if input.may_grow && limit == text.len() && is_line_start { start } else { limit };
                break;
            };
            let line = Span::new(start + if text[start..].starts_with('\u{feff}') { 3 } else { 0 }, line_end);
            let match_header = |record_id| TableReader::match_header(input, line, record_id);
            let table = if is_line_start && TableReader::may_be_header(line.slice_text(text)) {
                find_row_id().and_then(match_header).or_else(|| match_header(record_id))
            } else {
                None
            };
            input.ensure_input_complete()?;
            self.line_offset = line_end + 1;
            if table.is_some() {
                return Ok(table);
            }
        }
        Ok(None)
    }

    fn match_sections(&mut self, input: &Input<'_>, first: SectionMarker) -> Found {
        let (schema, text) = (input.schema, input.lexer.text);
        let is_field = |marker: &SectionMarker| {
            let name = marker.name.slice_text(text);
            schema.declares_key(schema.root, name)
                && !wraps_root_value(input, marker.span.end(), schema.get_member_id(schema.root, name))
        };
        let mut marker = (!self.has_no_sections).then_some(first);
        while let Some(current) = marker.filter(|marker| !marker.is_end(input)) {
            if is_field(&current) {
                return Found::Value(Box::new(NotationReader::Sections(SectionReader::new(first))));
            }
            marker = SectionMarker::find(&input.lexer, current.span.end()).ok();
        }
        self.has_no_sections |= !first.is_end(input);
        Found::Marker(first.span.end())
    }

    fn match_xml(&mut self, input: &Input<'_>, start: usize, record_id: Option<SchemaNodeId>) -> Option<Found> {
        let text = input.lexer.text;
        if let Some(name) = self.html_name {
            let is_end = Tag::parse_at(&input.lexer, start)
                .is_some_and(|tag| tag.kind == TagKind::Closing && tag.has_name(name, text));
            self.html_name = (!is_end).then_some(name);
            return None;
        }
        // A tag in a code span only mentions a field.
        if text[..start].ends_with('`') && !text[..start].ends_with("```")
            || text[..start].trim_end().ends_with("```html")
        {
            return None;
        }
        match match_xml_start(input, start, record_id)? {
            XmlStart::Value(reader) => Some(Found::Value(Box::new(NotationReader::Xml(reader)))),
            XmlStart::Html(name) => {
                self.html_name = Some(name);
                None
            }
        }
    }
}

/// Returns the schema node of the root, or of its elements, if that is an object with declared fields.
fn find_record_id(schema: &Schema) -> Option<SchemaNodeId> {
    Some(schema.root).filter(|&id| has_fields(schema, id)).or_else(|| find_element_record_id(schema, schema.root))
}

fn find_element_record_id(schema: &Schema, array_id: SchemaNodeId) -> Option<SchemaNodeId> {
    Some(get_element_id(schema, array_id, 0)).filter(|&id| has_fields(schema, id))
}

fn has_fields(schema: &Schema, schema_id: SchemaNodeId) -> bool {
    schema.iter_objects(schema_id).any(|object| !object.fields.is_empty())
}
