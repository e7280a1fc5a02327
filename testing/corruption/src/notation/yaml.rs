//! Block-style YAML.

use fastrand::Rng;
use serde_json::Value;

use super::text::contains_control_markup;
use crate::injector::choose_item;
use crate::node::{is_alphabetic_phrase, quote_json};

struct YamlWriter<'a> {
    rng: &'a mut Rng,
    indentation: &'static str,
    indents_sequences: bool,
}

pub(super) fn write_document(value: &Value, rng: &mut Rng) -> String {
    let indentation = choose_item(rng, &["  ", "  ", "    "]);
    let document_marker = if rng.u8(..8) == 0 { "---\n" } else { "" };
    let mut writer = YamlWriter { indentation, indents_sequences: rng.bool(), rng };
    document_marker.to_owned() + &writer.write_block(value).join("\n")
}

impl YamlWriter<'_> {
    /// Returns the lines of a non-empty container, and no lines for any other `value`.
    fn write_block(&mut self, value: &Value) -> Vec<String> {
        let mut lines = Vec::new();
        for item in value.as_array().into_iter().flatten() {
            let mut item_lines = self.write_block(item);
            if item_lines.is_empty() {
                item_lines = self.write_scalar(item);
            }
            lines.push(format!("- {}", item_lines[0]));
            lines.extend(indent_lines(&item_lines[1..], "  "));
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            let member_lines =
                if member.is_array() && self.rng.u8(..5) == 0 { Vec::new() } else { self.write_block(member) };
            if member_lines.is_empty() {
                let scalar_lines = self.write_scalar(member);
                lines.push(format!("{key}: {}", scalar_lines[0]));
                lines.extend(indent_lines(&scalar_lines[1..], self.indentation));
            } else {
                lines.push(format!("{key}:"));
                let indentation = if member.is_array() && !self.indents_sequences { "" } else { self.indentation };
                lines.extend(indent_lines(&member_lines, indentation));
            }
        }
        lines
    }

    /// Returns one line, or the header and the lines of a block scalar. A container is written in flow style.
    fn write_scalar(&mut self, value: &Value) -> Vec<String> {
        let Value::String(text) = value else { return vec![value.to_string()] };
        let is_printable = !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{2028}');
        if is_printable
            && text.contains('\n')
            && text.trim() == text
            && !contains_control_markup(text)
            && self.rng.bool()
        {
            return ["|-"].into_iter().chain(text.split('\n')).map(str::to_owned).collect();
        }
        let is_single_line = is_printable && !text.contains('\n');
        vec![match self.rng.u8(..6) {
            0..4 if is_single_line && is_plain_scalar(text) => text.clone(),
            0 | 4 if is_single_line => format!("'{}'", text.replace('\'', "''")),
            _ => quote_json(text),
        }]
    }
}

/// Returns whether YAML resolves the unquoted `text` to that string.
fn is_plain_scalar(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && (is_alphabetic_phrase(text) || !text.chars().all(char::is_alphabetic))
        && !["no", "N/A"].contains(&text)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !contains_control_markup(text)
}

fn indent_lines(lines: &[String], indentation: &str) -> Vec<String> {
    lines.iter().map(|line| if line.is_empty() { String::new() } else { format!("{indentation}{line}") }).collect()
}

/// Returns whether two elements of `value` have one field each, like the bullets of one record in Markdown.
pub(super) fn resembles_flat_record(value: &Value) -> bool {
    let get_only_key = |item: &Value| item.as_object().filter(|map| map.len() == 1)?.keys().next().cloned();
    let keys: Vec<_> = value.as_array().into_iter().flatten().map(get_only_key).collect();
    keys.array_windows().any(|[key, next_key]| key.is_some() && next_key.is_some() && key != next_key)
}
