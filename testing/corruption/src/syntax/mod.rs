//! Serializes a node as JSON with syntax errors.

mod string;

use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::misalign::group_digits;
use crate::node::{Members, Node, is_identifier};

pub(crate) fn write_node(node: &Node, injector: &mut CorruptionInjector) -> String {
    write_value(node, 0, injector)
}

fn write_value(node: &Node, depth: usize, injector: &mut CorruptionInjector) -> String {
    match node {
        Node::Null if injector.try_apply_randomly(Corruption::Undefined) => "undefined".to_owned(),
        Node::Null => if injector.try_apply_randomly(Corruption::PythonConstants) { "None" } else { "null" }.to_owned(),
        Node::Bool(flag) if injector.try_apply_randomly(Corruption::PythonConstants) => {
            if *flag { "True" } else { "False" }.to_owned()
        }
        Node::Bool(flag) => flag.to_string(),
        Node::Number(text) => corrupt_number(text, injector)
            .filter(|_| injector.try_apply_randomly(Corruption::NumberSyntax))
            .unwrap_or_else(|| text.clone()),
        Node::Literal(text) => text.clone(),
        Node::Text(text) if string::should_omit_quotes(text, injector) => text.clone(),
        Node::Text(text) | Node::Quoted(text) => string::write_value(text, injector),
        Node::Array(items) => write_array(items, depth, injector),
        Node::Object(members) => write_object(members, depth, injector),
    }
}

fn corrupt_number(text: &str, injector: &mut CorruptionInjector) -> Option<String> {
    match (text.parse::<u32>(), injector.rng.u8(..3)) {
        (Ok(integer), 0) => Some(format!("{integer:#x}")),
        (Ok(1000..), 1) => Some(group_digits(text, '_')),
        _ if text.starts_with("0.") => Some(text[1..].to_owned()),
        _ => (!text.starts_with('-')).then(|| format!("+{text}")),
    }
}

fn write_array(items: &[Node], depth: usize, injector: &mut CorruptionInjector) -> String {
    // A tuple or set needs commas, and root-level parentheses are ambiguous with surrounding text.
    let can_be_python = items.len() > 1
        && !injector.is_enabled(Corruption::MissingComma)
        && (depth > 0 || !injector.is_enabled(Corruption::SurroundingText));
    // `{oak, pine}` would parse as a template of keys.
    let is_set = |injector: &CorruptionInjector| {
        !injector.is_enabled(Corruption::UnquotedWords)
            && items.iter().enumerate().all(|(index, item)| !item.is_container() && !items[..index].contains(item))
    };
    let brackets = if can_be_python && injector.try_apply_randomly(Corruption::Tuples) {
        ["(", ")"]
    } else if can_be_python
        && injector.is_enabled(Corruption::Sets)
        && is_set(injector)
        && injector.try_apply_randomly(Corruption::Sets)
    {
        ["{", "}"]
    } else {
        ["[", if should_swap_closing_delimiter(injector) { "}" } else { "]" }]
    };
    let parts: Vec<_> = items.iter().map(|item| write_value(item, depth + 1, injector)).collect();
    write_container(brackets, &parts, depth, injector)
}

fn write_object(members: &Members, depth: usize, injector: &mut CorruptionInjector) -> String {
    let mut parts: Vec<_> = members.iter().map(|(key, node)| write_member(key, node, depth + 1, injector)).collect();
    // With missing braces, a duplicate key would start another element.
    let can_repeat = !injector.has_applied(Corruption::MissingBraces)
        && members.last().is_some_and(|(_, node)| !node.is_container());
    if can_repeat && injector.try_apply_randomly(Corruption::RepeatedKey) {
        parts.extend(parts.last().cloned());
    }
    let brackets = if injector.try_apply(Corruption::DoubledBraces) {
        ["{{", "}}"]
    } else {
        ["{", if should_swap_closing_delimiter(injector) { "]" } else { "}" }]
    };
    write_container(brackets, &parts, depth, injector)
}

fn should_swap_closing_delimiter(injector: &mut CorruptionInjector) -> bool {
    !injector.has_applied(Corruption::WrongClosingDelimiter)
        && injector.rng.bool()
        && injector.try_apply(Corruption::WrongClosingDelimiter)
}

fn write_member(key: &str, node: &Node, depth: usize, injector: &mut CorruptionInjector) -> String {
    let key = if is_identifier(key) && injector.try_apply_randomly(Corruption::UnquotedKeys) {
        key.to_owned()
    } else {
        string::write_quoted(key, injector)
    };
    let colon = if injector.try_apply_randomly(Corruption::EqualsSign) {
        injector.choose_item(&["=", " = "])
    } else if injector.try_apply_randomly(Corruption::FullWidth) {
        "："
    } else {
        ": "
    };
    match node {
        Node::Text(text) if string::is_sentence(text) && injector.try_apply_randomly(Corruption::UnquotedText) => {
            [&key, colon, text].concat()
        }
        _ => key + colon + &write_value(node, depth, injector),
    }
}

fn write_container(
    [opening_delimiter, closing_delimiter]: [&str; 2],
    parts: &[String],
    depth: usize,
    injector: &mut CorruptionInjector,
) -> String {
    let format_line_break = |depth: usize| format!("\n{}", "  ".repeat(depth));
    let mut text = opening_delimiter.to_owned();
    for (index, part) in parts.iter().enumerate() {
        let mut needs_line_break = injector.is_pretty;
        if index > 0 {
            let comma = choose_comma(injector);
            // Only a line break can separate two values without quotes or brackets.
            needs_line_break |= comma.is_empty() && !text.ends_with(['"', ']', '}']);
            text += comma;
            text += if needs_line_break { "" } else { " " };
        }
        if needs_line_break {
            text += &format_line_break(depth + 1);
        }
        if injector.rng.bool() && injector.try_apply_randomly(Corruption::Comments) {
            text += injector.choose_item(&[
                "/* see above */ ",
                "// it's \"fine\", really\n",
                "# checked [1]\n",
                "/* a: {1} */",
            ]);
        }
        text += part;
    }
    if !parts.is_empty() {
        text += if injector.try_apply_randomly(Corruption::TrailingComma) { "," } else { "" };
        text.extend(injector.is_pretty.then(|| format_line_break(depth)));
    }
    text + closing_delimiter
}

fn choose_comma(injector: &mut CorruptionInjector) -> &'static str {
    let replacements =
        [(Corruption::MissingComma, ""), (Corruption::DoubledComma, ",,"), (Corruption::FullWidth, "，")];
    replacements
        .into_iter()
        .find(|&(corruption, _)| injector.try_apply_randomly(corruption))
        .map_or(",", |(_, comma)| comma)
}
