//! Chooses the notation of the root: JSON, JSON in a string, or lines.

use crate::injector::CorruptionInjector;
use crate::node::{Node, is_alphabetic_phrase, is_identifier, quote_json};
use crate::schema::SchemaCursor;
use crate::{Corruption, syntax};

/// The serialized value, without surrounding text.
pub(crate) struct Body {
    pub(crate) text: String,
    /// Whether `text` is a single array or object delimited by brackets.
    pub(crate) is_bracketed: bool,
}

pub(crate) fn write_body(cursor: SchemaCursor<'_>, node: &Node, injector: &mut CorruptionInjector) -> Body {
    if let Some(lines) = write_lines(cursor, node, injector) {
        return Body { text: lines.join("\n"), is_bracketed: false };
    }
    if is_bracketed_word(node) {
        // `[redacted]` would parse as a bracketed note.
        injector.disable_corruptions(&[Corruption::UnquotedWords]);
    } else if !node.is_container() {
        // An unquoted scalar at the root is indistinguishable from surrounding text.
        injector.disable_corruptions(&[
            Corruption::UnquotedWords,
            Corruption::BackQuotes,
            Corruption::Concatenation,
            Corruption::RawQuotes,
        ]);
    }
    let text = syntax::write_node(node, injector);
    let is_typed = node.is_container() && (cursor.requires_type("object") || cursor.requires_type("array"));
    if is_typed && injector.try_apply(Corruption::Encoded) {
        let encoded_json = quote_json(&text);
        Body {
            text: if injector.rng.u8(..4) == 0 { quote_json(&encoded_json) } else { encoded_json },
            is_bracketed: false,
        }
    } else if is_typed && starts_with_string(&text) && injector.try_apply(Corruption::Escaped) {
        let quoted_text = quote_json(&text);
        Body { text: quoted_text[1..quoted_text.len() - 1].to_owned(), is_bracketed: false }
    } else {
        Body { text, is_bracketed: node.is_container() }
    }
}

fn is_bracketed_word(node: &Node) -> bool {
    matches!(node, Node::Array(items) if matches!(&items[..], [single] if matches!(single, Node::Text(_)) || is_bracketed_word(single)))
}

/// Returns whether the first token after the opening brackets is a string, which makes escaping detectable.
fn starts_with_string(text: &str) -> bool {
    text.trim_start_matches(['{', '[', ' ', '\n']).starts_with('"')
}

fn write_lines(cursor: SchemaCursor<'_>, node: &Node, injector: &mut CorruptionInjector) -> Option<Vec<String>> {
    match node {
        Node::Array(items) if cursor.requires_type("array") && items.len() > 1 => {
            if items.iter().all(|item| matches!(item, Node::Object(_))) && injector.try_apply(Corruption::JsonLines) {
                injector.is_pretty = false;
                return Some(items.iter().map(|item| syntax::write_node(item, injector)).collect());
            }
            let bullet = injector.choose_item(&["-", "*"]);
            let lines: Option<_> =
                items.iter().map(|item| Some(format!("{bullet} {}", format_unquoted_scalar(item)?))).collect();
            lines.filter(|_| injector.try_apply(Corruption::Bullets))
        }
        Node::Object(members) if cursor.requires_type("object") && !members.is_empty() => {
            let format_line = |(key, node): &(String, Node)| {
                let is_declared = is_identifier(key) && cursor.get_declared_keys().any(|name| name == key);
                format_unquoted_scalar(node).filter(|_| is_declared).map(|word| format!("{key}: {word}"))
            };
            members
                .iter()
                .map(format_line)
                .collect::<Option<_>>()
                .filter(|_| injector.try_apply(Corruption::KeyValueLines))
        }
        _ => None,
    }
}

/// Formats `node` if it is a scalar that needs no quotes on its own line.
fn format_unquoted_scalar(node: &Node) -> Option<String> {
    match node {
        Node::Bool(flag) => Some(flag.to_string()),
        Node::Number(text) => Some(text.clone()),
        Node::Text(text) if is_alphabetic_phrase(text) => Some(text.clone()),
        _ => None,
    }
}
