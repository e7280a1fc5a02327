//! What an XML element is according to the schema: its key, and the kind of its content.

use super::text::get_element_id;
use super::xml_tag::{Tag, TagKind};
use crate::scan::is_html_name;
use crate::schema::{Match, Schema, SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::Input;

/// Returns whether `schema_id` allows no array or object.
pub(super) fn is_leaf_type(schema: &Schema, schema_id: SchemaNodeId) -> bool {
    !schema.get_allowed_types(schema_id).intersects(Types::ARRAY.union(Types::OBJECT))
}

/// Returns the key of the element `tag` in the object `object_id`: its name, or that in `<field name="key">`.
#[inline]
pub(super) fn find_key(input: &Input<'_>, tag: Tag, object_id: SchemaNodeId) -> Span {
    let (text, declares) = (input.lexer.text, |key: &str| input.schema.declares_key(object_id, key));
    if tag.attributes.is_empty() || declares(tag.name.slice_text(text)) {
        return tag.name;
    }
    let is_map = || input.schema.iter_objects(object_id).any(|object| object.fields.is_empty());
    let is_key = |&(attribute, value): &(Span, Span)| {
        let attribute = attribute.slice_text(text);
        // In a map of objects, the attribute may be a field of the value.
        let is_field =
            || input.schema.declares_key(input.schema.get_member_id(object_id, tag.name.slice_text(text)), attribute);
        matches!(attribute, "name" | "key") && (declares(value.slice_text(text)) || is_map() && !is_field())
    };
    tag.iter_attributes(text).find(is_key).map_or(tag.name, |(_, value)| value)
}

/// Returns the index and the schema node of the field `key` of `object_id`.
#[inline]
pub(super) fn find_field(schema: &Schema, object_id: SchemaNodeId, key: &str) -> Option<(usize, SchemaNodeId)> {
    schema.iter_objects(object_id).find_map(|object| match object.names.find_normalized(key)? {
        Match::One(index) => Some((index, schema.widen_field_id(object_id, key, object.fields[index].schema_id))),
        Match::Several => None,
    })
}

/// What an element contains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Text,
    Members,
    Elements,
    /// The members of one element of an array, which continues while the element is repeated.
    Record,
}

/// Returns the content of `tag`, whose `schema_id` allows an array or an object. If `is_field`, it may be repeated.
pub(super) fn classify_content(input: &Input<'_>, tag: Tag, schema_id: SchemaNodeId, is_field: bool) -> Content {
    let (lexer, schema, text) = (&input.lexer, input.schema, input.lexer.text);
    let find_child = |parent: Tag| {
        let mut child =
            Tag::parse_at(lexer, lexer.skip_space(parent.span.end())).filter(|_| parent.kind == TagKind::Opening);
        if let Some(comment) = child.filter(|child| child.kind == TagKind::Comment) {
            child = Tag::parse_at(lexer, lexer.skip_space(comment.span.end()));
        }
        child
    };
    let (types, first) = (schema.get_allowed_types(schema_id), find_child(tag));
    let child = first.filter(|child| child.is_element());
    let is_blank = tag.kind == TagKind::Empty || first.is_some_and(|first| first.kind == TagKind::Closing);
    let declares = |id, key: Span| schema.declares_key(id, key.slice_text(text));
    let has_attribute = |id| !tag.attributes.is_empty() && tag.iter_attributes(text).any(|(key, _)| declares(id, key));
    let element_id = get_element_id(schema, schema_id, 0);
    // In `<items><item><item>…`, the second element is a record and the third is its field.
    let is_field_of_record = |child: Tag| {
        declares(element_id, child.name)
            && !(is_leaf_type(schema, schema.get_member_id(element_id, child.name.slice_text(text)))
                && find_child(child).is_some_and(|next| next.is_element() && declares(element_id, next.name)))
    };
    match child {
        None if !is_blank => Content::Text,
        _ if has_attribute(schema_id) => Content::Members,
        None if types == Types::ALL
            && tag.iter_attributes(text).any(|(key, _)| schema.is_known_key(key.slice_text(text))) =>
        {
            Content::Members
        }
        _ if is_field
            && types.intersects(Types::ARRAY)
            && (has_attribute(element_id) || child.is_some_and(is_field_of_record)) =>
        {
            Content::Record
        }
        None => Content::Text,
        Some(child)
            if is_html_name(child.name.slice_text(text))
                && types.intersects(Types::STRING)
                && !(types.intersects(Types::ARRAY) && child.name.slice_text(text) == "li")
                && !declares(schema_id, child.name) =>
        {
            Content::Text
        }
        Some(child)
            if types.intersects(Types::ARRAY)
                && (!types.intersects(Types::OBJECT)
                    || matches!(child.name.slice_text(text), "item" | "entry" | "li")
                        && !declares(schema_id, child.name)) =>
        {
            Content::Elements
        }
        Some(_) => Content::Members,
    }
}

/// Returns the schema node for the undeclared `key` of `object_id`, which may be the singular of an array's name.
pub(super) fn get_undeclared_id(schema: &Schema, object_id: SchemaNodeId, key: &str) -> SchemaNodeId {
    let plural_id = find_field(schema, object_id, &[key, "s"].concat()).map(|(_, field_id)| field_id);
    plural_id
        .filter(|&id| schema.iter_arrays(id).next().is_some())
        .unwrap_or_else(|| schema.get_member_id(object_id, key))
}
