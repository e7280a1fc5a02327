//! Recognizes the start of a value in XML, and skips the elements that only enclose it.

use super::text::{get_element_id, wraps_root_value};
use super::xml::XmlReader;
use super::xml_schema::{find_key, is_leaf_type};
use super::xml_tag::{Tag, TagKind};
use crate::cost::notation_limit::MAX_INSPECTED_TAG_COUNT;
use crate::scan::is_html_name;
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::Input;
use crate::syntax::tape::NodeKind;

/// Names that any array may give its elements.
const ELEMENT_NAMES: &[&str] = &["element", "entry", "item", "li", "string", "value"];

pub(super) enum XmlStart {
    Value(XmlReader),
    /// An element of HTML, which contains no value, has this name.
    Html(Span),
}

/// Returns what begins with the tag at `start`. `record_id` is the schema node of the root object or of its elements.
pub(super) fn match_xml_start(input: &Input<'_>, start: usize, record_id: Option<SchemaNodeId>) -> Option<XmlStart> {
    let (lexer, schema, text) = (&input.lexer, input.schema, input.lexer.text);
    let (mut wrappers, mut offset) = (Vec::<Tag>::new(), start);
    let find_child =
        |tag: Tag| Tag::parse_at(lexer, lexer.skip_space(tag.span.end())).filter(|_| tag.kind == TagKind::Opening);
    for _ in 0..MAX_INSPECTED_TAG_COUNT {
        let tag = Tag::parse_at(lexer, lexer.skip_space(offset))?;
        offset = tag.span.end();
        if !tag.is_element() {
            wrappers
                .pop_if(|_| tag.kind == TagKind::Closing)
                .map(drop)
                .or((tag.kind == TagKind::Comment).then_some(()))?;
            continue;
        }
        let (name, child) = (tag.name.slice_text(text), find_child(tag).filter(|child| child.kind != TagKind::Closing));
        let declares = |key: Span| record_id.is_some_and(|id| schema.declares_key(id, key.slice_text(text)));
        if let Some(record_id) = record_id.filter(|&id| declares(find_key(input, tag, id))) {
            let field_id = schema.get_member_id(record_id, find_key(input, tag, record_id).slice_text(text));
            if wraps_root_value(input, offset, field_id) {
                return None;
            }
            // The root element may have the name of a field: `<summary><title>…</title><summary>…`.
            let is_wrapper = is_leaf_type(schema, field_id)
                && (child.is_some_and(|child| declares(child.name))
                    || tag.kind == TagKind::Empty && has_attribute(tag, text, declares));
            if !is_wrapper {
                return Some(XmlStart::Value(begin_records(input, start, &wrappers, record_id)));
            }
        } else if is_html_name(name) && (name != "li" || wrappers.is_empty()) {
            return (tag.kind == TagKind::Opening && !matches!(name, "br" | "hr" | "img"))
                .then_some(XmlStart::Html(tag.name));
        }
        if let Some(record_id) = record_id.filter(|_| has_attribute(tag, text, declares)) {
            wrappers.push(tag);
            return Some(XmlStart::Value(begin_records(input, start, &wrappers, record_id)));
        } else if child.is_some() {
            wrappers.push(tag);
        } else if tag.kind == TagKind::Opening {
            let content = lexer.skip_space(offset);
            lexer.peek_byte(content)?;
            if ["{", "[", "`", "｛", "［"].iter().any(|bracket| lexer.has_prefix(content, bracket)) {
                return None;
            }
            let end = lexer.with_lookahead(content, |lexer| lexer.find(content, "</"))?;
            offset = Tag::parse_at(lexer, end).filter(|end| end.has_name(tag.name, text))?.span.end();
            if record_id.is_none() {
                return match_scalar_array(input, start, wrappers.last().copied(), tag, offset).map(XmlStart::Value);
            }
        }
    }
    None
}

fn has_attribute(tag: Tag, text: &str, is_declared: impl Fn(Span) -> bool) -> bool {
    !tag.attributes.is_empty() && tag.iter_attributes(text).any(|(key, _)| is_declared(key))
}

/// Creates the reader for the fields that follow the open `wrappers`.
fn begin_records(input: &Input<'_>, start: usize, wrappers: &[Tag], record_id: SchemaNodeId) -> XmlReader {
    let root_id = input.schema.root;
    match wrappers {
        [] => XmlReader::new(start, None, NodeKind::Object, record_id),
        [.., root] if record_id == root_id => XmlReader::new(start, Some(*root), NodeKind::Object, root_id),
        [record] => XmlReader::new(record.span.start(), None, NodeKind::Array, root_id),
        [.., root, _] => XmlReader::new(start, Some(*root), NodeKind::Array, root_id),
    }
}

/// Creates the reader for an array of scalars whose `first` element ends at `end`, if its names show that it is one.
fn match_scalar_array(
    input: &Input<'_>,
    start: usize,
    parent: Option<Tag>,
    first: Tag,
    end: usize,
) -> Option<XmlReader> {
    let (lexer, schema) = (&input.lexer, input.schema);
    let name = first.name.slice_text(lexer.text);
    let is_repeated =
        || Tag::parse_at(lexer, lexer.skip_space(end)).is_some_and(|next| next.has_name(first.name, lexer.text));
    // `<cities><city>`
    let is_singular = |parent: Tag| parent.name.slice_text(lexer.text).starts_with(name.trim_end_matches('y'));
    let is_array = parent.is_some_and(|parent| ELEMENT_NAMES.contains(&name) || is_singular(parent)) || is_repeated();
    let has_scalars = schema.get_allowed_types(get_element_id(schema, schema.root, 0)).intersects(Types::SCALAR);
    let start = if parent.is_some() { start } else { first.span.start() };
    (is_array && has_scalars).then(|| XmlReader::new(start, parent, NodeKind::Array, schema.root))
}
