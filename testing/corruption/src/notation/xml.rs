//! XML elements and attributes.

use fastrand::Rng;
use serde_json::{Map, Value};

use super::text::FieldSchema;
use crate::injector::choose_item;
use crate::node::is_identifier;
use crate::schema::SchemaCursor;

struct XmlWriter<'a> {
    rng: &'a mut Rng,
    /// The indentation of one level, or `None` for a single line.
    indentation: Option<&'static str>,
    uses_attributes: bool,
}

pub(super) fn write_document(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let indentation = choose_item(rng, &[None, Some(""), Some("  "), Some("\t")]);
    let mut writer = XmlWriter { indentation, uses_attributes: rng.u8(..4) == 0, rng };
    if writer.rng.u8(..3) == 0 {
        let elements = match value {
            Value::Array(items) => writer.write_items("item", cursor, items, 0),
            _ => writer.write_members(cursor, value.as_object()?, 0),
        };
        return Some(elements?.join(&writer.write_line_break(0)));
    }
    let declaration = if writer.rng.u8(..6) == 0 { "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" } else { "" };
    let name = choose_item(writer.rng, &["result", "response", "data", "report"]);
    Some(declaration.to_owned() + &writer.write_element(name, FieldSchema { cursor, is_optional: false }, value, 0)?)
}

impl XmlWriter<'_> {
    fn write_line_break(&self, depth: usize) -> String {
        self.indentation.map_or_else(String::new, |unit| format!("\n{}", unit.repeat(depth)))
    }

    fn write_element(&mut self, name: &str, field: FieldSchema<'_>, value: &Value, depth: usize) -> Option<String> {
        let mut attributes = Vec::new();
        let content = match value {
            Value::Null => choose_item(self.rng, &["", "null"]).to_owned(),
            Value::Array(items) => {
                let item_name = choose_item(self.rng, &["item", "item", "entry", "li"]);
                let children = self.write_items(item_name, field.cursor, items, depth + 1)?;
                self.join_children(&children, depth)
            }
            Value::Object(map) => {
                let mut members = Map::new();
                for (key, member) in map {
                    match self.write_attribute(field.cursor, key, member) {
                        Some(attribute) => attributes.push(attribute),
                        None => drop(members.insert(key.clone(), member.clone())),
                    }
                }
                let children = self.write_members(field.cursor, &members, depth + 1)?;
                self.join_children(&children, depth)
            }
            // In a union, CDATA marks a string.
            _ if field.cursor.has_alternative_branches && !value.is_string() => value.to_string(),
            _ => self.write_content(&field.write_text(value)?),
        };
        let is_empty = content.is_empty() && attributes.is_empty();
        if is_empty && !value.is_null() && (field.cursor.is_nullable || field.cursor.has_alternative_branches) {
            return None;
        }
        let attributes = attributes.concat();
        Some(if content.is_empty() && self.rng.bool() {
            format!("<{name}{attributes}/>")
        } else {
            format!("<{name}{attributes}>{content}</{name}>")
        })
    }

    fn join_children(&self, children: &[String], depth: usize) -> String {
        if children.is_empty() {
            return String::new();
        }
        let line_break = self.write_line_break(depth + 1);
        format!("{line_break}{}{}", children.join(&line_break), self.write_line_break(depth))
    }

    fn write_items(
        &mut self,
        name: &str,
        cursor: SchemaCursor<'_>,
        items: &[Value],
        depth: usize,
    ) -> Option<Vec<String>> {
        items
            .iter()
            .map(|item| self.write_element(name, FieldSchema::from_element(cursor, item), item, depth))
            .collect()
    }

    fn write_members(
        &mut self,
        cursor: SchemaCursor<'_>,
        map: &Map<String, Value>,
        depth: usize,
    ) -> Option<Vec<String>> {
        let mut elements = Vec::new();
        for (key, member) in map {
            if !is_identifier(&key.replace('-', "_")) {
                return None;
            }
            let field = FieldSchema::from_member(cursor, key, member);
            match member {
                Value::Array(items) if can_repeat_element(field.cursor, items) && self.rng.bool() => {
                    elements.extend(self.write_items(key, field.cursor, items, depth)?);
                }
                _ => elements.push(self.write_element(key, field, member, depth)?),
            }
        }
        Some(elements)
    }

    /// Returns the attribute with its leading space, or `None` if the field is to be an element.
    fn write_attribute(&mut self, cursor: SchemaCursor<'_>, key: &str, value: &Value) -> Option<String> {
        let is_scalar = value.is_string() || value.is_number() || value.is_boolean();
        if !(self.uses_attributes && is_scalar && cursor.get_declared_keys().any(|name| name == key) && self.rng.bool())
        {
            return None;
        }
        let text = FieldSchema::from_member(cursor, key, value).write_text(value)?;
        let quote = choose_item(self.rng, &['"', '"', '\'']);
        Some(format!(" {key}={quote}{}{quote}", escape_text(&text, |c| c == quote || c.is_control())))
    }

    fn write_content(&mut self, text: &str) -> String {
        match self.rng.u8(..8) {
            0 | 1 if !text.is_empty() && !text.contains('\r') => {
                format!("<![CDATA[{}]]>", text.replace("]]>", "]]]]><![CDATA[>"))
            }
            2 => escape_text(text, |c| !c.is_ascii() || c.is_control() || c == '"' || c == '\''),
            // A `<` or `&` that begins no markup needs no entity.
            3 if !text.contains('\r') && text.split(['<', '&']).skip(1).all(|rest| rest.starts_with(' ')) => {
                text.to_owned()
            }
            _ => escape_text(text, |c| c.is_control() && c != '\n' && c != '\t'),
        }
    }
}

/// Returns whether one element for each of `items`, named for the field, differs from every wrapped array.
fn can_repeat_element(cursor: SchemaCursor<'_>, items: &[Value]) -> bool {
    let is_distinct = |item: &Value| match item {
        Value::Null | Value::Array(_) => false,
        Value::Object(_) => super::has_declared_fields(cursor.get_element(), item),
        _ => item != "" && item != "null" && item != "N/A",
    };
    let resembles_list =
        matches!(items, [Value::String(text)] if text.starts_with(['[', '{']) || text.contains([',', ';', '\n']));
    !cursor.has_alternative_branches && !items.is_empty() && !resembles_list && items.iter().all(is_distinct)
}

/// Replaces `<`, `>`, `&` and each character that satisfies `needs_entity` with an entity.
fn escape_text(text: &str, needs_entity: impl Fn(char) -> bool) -> String {
    let escape_character = |character| match character {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ if !needs_entity(character) => character.to_string(),
        '"' => "&quot;".to_owned(),
        '\'' => "&apos;".to_owned(),
        _ if character.is_ascii() => format!("&#{};", u32::from(character)),
        _ => format!("&#x{:X};", u32::from(character)),
    };
    text.chars().map(escape_character).collect()
}
