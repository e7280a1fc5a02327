//! The dialects that write unescaped strings between tags.

use super::tag_format::{TagFormat, ValueEncoding};
use super::{Call, Dialect};
use crate::injector::CorruptionInjector;
use crate::node::{Members, Node, is_identifier};
use crate::schema::SchemaCursor;
use crate::syntax;

pub(super) fn write_call(dialect: Dialect, call: &Call<'_>, injector: &mut CorruptionInjector) -> Option<String> {
    if dialect == Dialect::NameTag && call.parameters.get_declared_keys().any(|key| key == "name") {
        return None;
    }
    write_formatted_call(&TagFormat::from_dialect(dialect, injector), call, injector)
}

/// Writes `call` in `format`, or returns `None` if `format` cannot express one of its arguments.
pub(super) fn write_formatted_call(
    format: &TagFormat,
    call: &Call<'_>,
    injector: &mut CorruptionInjector,
) -> Option<String> {
    let body = write_members(format, call.parameters, &call.arguments, injector)?;
    Some(format.format_call_tags(call).join(&body))
}

fn write_members(
    format: &TagFormat,
    cursor: SchemaCursor<'_>,
    members: &Members,
    injector: &mut CorruptionInjector,
) -> Option<String> {
    members.iter().map(|(key, node)| write_argument(format, key, find_parameter(cursor, key), node, injector)).collect()
}

fn write_argument(
    format: &TagFormat,
    key: &str,
    cursor: SchemaCursor<'_>,
    node: &Node,
    injector: &mut CorruptionInjector,
) -> Option<String> {
    let type_name = get_type_name(node);
    let [opening_tag, closing_tag] = format.argument_tags.each_ref().map(|tag| {
        tag.replace("$type", type_name).replace("$is_string", &(type_name == "string").to_string()).replace("$key", key)
    });
    let value = match (format.encoding, node) {
        (ValueEncoding::Elements, Node::Object(members)) if cursor.requires_type("object") => members
            .iter()
            .all(|(key, _)| is_identifier(key))
            .then(|| write_members(format, cursor, members, injector))??,
        (ValueEncoding::Elements, Node::Array(items)) if cursor.requires_type("array") => items
            .iter()
            .map(|item| write_argument(format, "item", cursor.get_element(), item, injector))
            .collect::<Option<_>>()?,
        (ValueEncoding::Elements, Node::Object(_) | Node::Array(_)) => return None,
        _ => {
            let value = format_raw_value(format.encoding, cursor, node, injector)?;
            if format.encoding == ValueEncoding::Cdata && value.contains(['<', '&', '\n']) {
                (!value.contains("]]>")).then(|| format!("<![CDATA[{value}]]>"))?
            } else if value.split(closing_tag.trim()).skip(1).any(|rest| rest.trim_start().starts_with('<')) {
                // A closing tag followed by another tag would terminate the value early.
                return None;
            } else {
                value
            }
        }
    };
    Some(opening_tag + &value + &closing_tag)
}

fn get_type_name(node: &Node) -> &'static str {
    match node {
        Node::Null => "null",
        Node::Bool(_) => "boolean",
        Node::Number(_) | Node::Literal(_) => "number",
        Node::Text(_) | Node::Quoted(_) => "string",
        Node::Array(_) => "array",
        Node::Object(_) => "object",
    }
}

/// Returns the parameter that matches `key`, ignoring case and separators.
fn find_parameter<'a>(parameters: SchemaCursor<'a>, key: &str) -> SchemaCursor<'a> {
    let normalize_name = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    parameters.get_field(
        parameters.get_declared_keys().find(|name| normalize_name(name) == normalize_name(key)).unwrap_or(key),
    )
}

/// Formats `node` without quotes, or returns `None` if the schema could not then determine its type.
fn format_raw_value(
    encoding: ValueEncoding,
    cursor: SchemaCursor<'_>,
    node: &Node,
    injector: &mut CorruptionInjector,
) -> Option<String> {
    let is_typed = cursor.get_type().is_some() || encoding == ValueEncoding::Typed;
    match node {
        Node::Text(text) if (cursor.is_nullable || !is_typed) && ["null", "None"].contains(&text.trim()) => None,
        Node::Text(text) if !is_typed && !text.starts_with(char::is_alphabetic) => None,
        Node::Text(text) if !is_typed && ["true", "false"].contains(&&*text.to_lowercase()) => None,
        Node::Text(text) | Node::Quoted(text) => Some(text.clone()),
        _ if !is_typed || (*node == Node::Null && cursor.requires_type("string") && !cursor.is_nullable) => None,
        Node::Null if encoding == ValueEncoding::Python => Some("None".to_owned()),
        Node::Null => Some("null".to_owned()),
        Node::Bool(flag) if encoding == ValueEncoding::Python => Some(if *flag { "True" } else { "False" }.to_owned()),
        _ => Some(syntax::write_node(node, injector)),
    }
}

pub(super) fn write_gemma_call(dialect: Dialect, call: &Call<'_>) -> Option<String> {
    let [opening_tag, quote, closing_tag] = match dialect {
        Dialect::Gemma4 => ["<|tool_call>", "<|\"|>", "<tool_call|>"],
        _ => ["<start_function_call>", "<escape>", "<end_function_call>"],
    };
    let arguments = write_gemma_value(&Node::Object(call.arguments.clone()), quote)?;
    Some(format!("{opening_tag}call:{}{arguments}{closing_tag}", call.name))
}

fn write_gemma_value(node: &Node, quote: &str) -> Option<String> {
    let quote_string = |text: &str| (!text.contains(quote)).then(|| [quote, text, quote].concat());
    let join = |parts: Option<Vec<String>>| parts.map(|parts| parts.join(","));
    match node {
        Node::Null => Some("null".to_owned()),
        Node::Bool(flag) => Some(flag.to_string()),
        Node::Number(text) | Node::Literal(text) => Some(text.clone()),
        Node::Text(text) | Node::Quoted(text) => quote_string(text),
        Node::Array(items) => {
            Some(format!("[{}]", join(items.iter().map(|item| write_gemma_value(item, quote)).collect())?))
        }
        Node::Object(members) => {
            let write_member = |(key, node): &(String, Node)| {
                let key = if is_identifier(key) { key.clone() } else { quote_string(key)? };
                Some(format!("{key}:{}", write_gemma_value(node, quote)?))
            };
            Some(format!("{{{}}}", join(members.iter().map(write_member).collect())?))
        }
    }
}
