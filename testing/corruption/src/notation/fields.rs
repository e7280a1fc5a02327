//! The notations in which a label precedes each field of the root object.

use fastrand::Rng;
use serde_json::Value;

use super::text::{FieldSchema, contains_control_markup, write_label};
use crate::injector::choose_item;
use crate::schema::SchemaCursor;

pub(super) fn write_sections(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let mut sections = Vec::new();
    for (key, member) in value.as_object()? {
        let text = match member {
            Value::Null if rng.bool() => "None".to_owned(),
            Value::Array(_) | Value::Object(_) if rng.bool() => format!("{member:#}"),
            _ => write_unquoted_text(FieldSchema::from_member(cursor, key, member), member)?,
        };
        sections.push(format!("[[ ## {key} ## ]]\n{text}"));
    }
    if rng.u8(..4) != 0 {
        sections.push("[[ ## completed ## ]]".to_owned());
    }
    Some(sections.join(choose_item(rng, &["\n\n", "\n\n", "\n"])))
}

pub(super) fn write_headings(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let (marker, is_title_case) = (choose_item(rng, &["#", "##", "###"]), rng.bool());
    let line_break = choose_item(rng, &["\n", "\n\n"]);
    let mut sections = Vec::new();
    for (key, member) in value.as_object()? {
        let field = FieldSchema::from_member(cursor, key, member);
        let text = write_bullets(field, member, rng).or_else(|| write_unquoted_text(field, member))?;
        sections.push(format!("{marker} {}{line_break}{text}", write_label(key, is_title_case)));
    }
    Some(sections.join("\n\n"))
}

pub(super) fn write_bold_labels(cursor: SchemaCursor<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let (bullet, label_end) = (choose_item(rng, &["", "", "- "]), choose_item(rng, &[":**", "**:"]));
    let is_title_case = rng.bool();
    let mut lines = Vec::new();
    for (key, member) in value.as_object()? {
        let field = FieldSchema::from_member(cursor, key, member);
        let text = match write_bullets(field, member, rng) {
            Some(bullets) => format!("\n{bullets}").replace('\n', if bullet.is_empty() { "\n" } else { "\n  " }),
            None => {
                format!(" {}", write_unquoted_text(field, member).filter(|text| !has_ambiguous_continuation(text))?)
            }
        };
        lines.push(format!("{bullet}**{}{label_end}{text}", write_label(key, is_title_case)));
    }
    Some(lines.join(choose_item(rng, &["\n", "\n\n"])))
}

/// Returns a Markdown list, or `None` unless `value` is a non-empty array of single-line scalars.
fn write_bullets(field: FieldSchema<'_>, value: &Value, rng: &mut Rng) -> Option<String> {
    let items = value.as_array().filter(|items| !items.is_empty() && !field.cursor.has_alternative_branches)?;
    let marker = choose_item(rng, &[Some("-"), Some("-"), Some("*"), None]);
    let mut lines = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let text = write_unquoted_text(FieldSchema::from_element(field.cursor, item), item)
            .filter(|text| !item.is_array() && !item.is_object() && !text.contains('\n'))?;
        lines.push(marker.map_or_else(|| format!("{}. {text}", index + 1), |marker| format!("{marker} {text}")));
    }
    Some(lines.join("\n"))
}

/// Returns `None` for the strings `""` and `"null"` too, since they denote a field that was not filled in.
fn write_unquoted_text(field: FieldSchema<'_>, value: &Value) -> Option<String> {
    field
        .write_text(value)
        .filter(|text| !(text.is_empty() || value.is_string() && (text == "null" || contains_control_markup(text))))
}

/// Returns whether the second line of `text` resembles another label, or the rest of a line that Markdown wraps.
fn has_ambiguous_continuation(text: &str) -> bool {
    text.split_once('\n').is_some_and(|(first_line, rest)| {
        rest.starts_with(' ') && !first_line.ends_with(':')
            || (rest.contains(": ") || rest.contains(":\n")) && !rest.starts_with(['{', ' '])
    })
}

/// Returns whether the only field of `value` is an object that is also a root object, so its label may be a title.
pub(super) fn resembles_titled_object(cursor: SchemaCursor<'_>, value: &Value) -> bool {
    let members: Vec<_> = value.as_object().into_iter().flat_map(|map| map.values()).collect();
    let [Value::Object(map)] = members[..] else { return false };
    map.is_empty() || map.keys().any(|key| cursor.get_declared_keys().any(|name| name == key))
}
