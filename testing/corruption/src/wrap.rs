//! Adds the text around a value, and truncates the output.

use serde_json::Value;

use crate::injector::CorruptionInjector;
use crate::layout::Body;
use crate::node::quote_json;
use crate::{CorruptedText, Corruption};

const LEADING_TEXTS: &[&str] = &[
    "Here is the result:\n",
    "Sure! Here's what I found.\n\n",
    "Based on the text (see \"Notes\"), I get:\n",
    "好的，结果如下：\n",
    "Here you go: ",
];
const TRAILING_TEXTS: &[&str] =
    &["", "\nLet me know if you need more.", "\n\nThat's all (I hope it helps)!", "\n希望有帮助。"];
const CLOSING_PHRASES: &[&str] = &["", "\n\nLet me know if you need more.", "\n\nI hope this helps!"];

/// The text before and after the value.
#[derive(Default)]
pub(crate) struct Affixes {
    pub(crate) prefix: String,
    pub(crate) suffix: String,
}

impl Affixes {
    pub(crate) fn add_layer(&mut self, text_before: &str, text_after: &str) {
        self.prefix.insert_str(0, text_before);
        self.suffix.push_str(text_after);
    }

    /// Adds the outermost layers, shared by values and calls. `draft` is the discarded value in the reasoning block.
    pub(crate) fn add_outer_layers(&mut self, draft: &str, injector: &mut CorruptionInjector) {
        if injector.try_apply(Corruption::Reasoning) {
            let tag = injector.choose_item(&["think", "thinking"]);
            self.add_layer(&format!("<{tag}>\nLet's see. Maybe {draft}? No, that's wrong.\n</{tag}>\n"), "");
        } else if injector.try_apply(Corruption::UnopenedReasoning) {
            self.add_layer(&format!("Maybe {draft}? No.\n</think>\n\n"), "");
        }
        if injector.try_apply(Corruption::TemplateTokens) {
            self.add_layer("", injector.choose_item(&["<|im_end|>", "<|eot_id|>", "<｜end▁of▁sentence｜>"]));
        }
        if injector.try_apply(Corruption::ByteOrderMark) {
            self.add_layer("\u{feff}", "");
        }
    }
}

pub(crate) fn wrap_value(schema: &Value, value: &Value, body: Body, mut injector: CorruptionInjector) -> CorruptedText {
    let Body { mut text, is_bracketed } = body;
    // Two of three quotes would parse as a complete empty string.
    let truncation_offset = injector
        .pick_inner_offset(&text)
        .filter(|&offset| !text[..offset].ends_with("\"\"") && injector.try_apply(Corruption::Truncation));
    let mut affixes = Affixes::default();
    let fence = format!("```{}\n", injector.choose_item(&["json", "", "JSON", "javascript"]));
    let is_closed = is_bracketed
        && truncation_offset.is_none()
        && text.ends_with([']', '}'])
        && !injector.has_applied(Corruption::DoubledBraces);
    // A field is provably absent only if its object is closed.
    if is_closed
        && text.len() > 2
        && !injector.has_applied(Corruption::AbsentForNull)
        && injector.try_apply(Corruption::MissingClosingDelimiter)
    {
        text.pop();
        injector.try_apply(Corruption::Fence);
        affixes.add_layer(&fence, "\n```");
    } else {
        if is_closed && injector.try_apply(Corruption::ExtraClosingDelimiter) {
            text.push(injector.choose_item(&[']', '}']));
        }
        if injector.try_apply(Corruption::Fence) {
            affixes.add_layer(&fence, "\n```");
        } else if injector.try_apply(Corruption::OpenFence) {
            affixes.add_layer(&fence, "");
        }
    }
    if injector.try_apply(Corruption::Tags) {
        let tag = injector.choose_item(&["answer", "json", "output"]);
        affixes.add_layer(&format!("<{tag}>\n"), &format!("\n</{tag}>"));
    }
    if is_bracketed {
        add_preamble(schema, value, &mut affixes, &mut injector);
    }
    affixes.add_outer_layers(&create_draft(value).to_string(), &mut injector);
    match truncation_offset {
        Some(offset) => injector.build_output(affixes.prefix + &text[..offset], (!is_bracketed).then_some(false)),
        None => injector.build_output(affixes.prefix + &text + &affixes.suffix, None),
    }
}

/// Adds the text around `body`, which is `value` in a notation other than JSON.
pub(crate) fn wrap_notation(
    value: &Value,
    body: &str,
    fence_label: &str,
    mut injector: CorruptionInjector,
) -> CorruptedText {
    let mut affixes = Affixes::default();
    if injector.try_apply(Corruption::Fence) {
        let fence = if body.contains("```") { "````" } else { "```" };
        let label = injector.choose_item(&[fence_label, fence_label, ""]);
        affixes.add_layer(&format!("{fence}{label}\n"), &format!("\n{fence}"));
    }
    if injector.try_apply(Corruption::SurroundingText) {
        let text_before = injector.choose_item(LEADING_TEXTS).trim_end_matches(' ');
        let separator = if text_before.ends_with('\n') { "" } else { "\n" };
        // Without a fence, only a known closing phrase is distinguishable from a continuation of the last field.
        let trailing_texts = if affixes.suffix.is_empty() { CLOSING_PHRASES } else { TRAILING_TEXTS };
        affixes.add_layer(&[text_before, separator].concat(), injector.choose_item(trailing_texts));
    } else if injector.rng.bool() {
        affixes.add_layer("", "\n");
    }
    affixes.add_outer_layers(&create_draft(value).to_string(), &mut injector);
    injector.build_output(affixes.prefix + body + &affixes.suffix, None)
}

fn add_preamble(schema: &Value, value: &Value, affixes: &mut Affixes, injector: &mut CorruptionInjector) {
    if injector.try_apply(Corruption::SurroundingText) {
        let text_before = injector.choose_item(LEADING_TEXTS);
        let separator = if affixes.prefix.is_empty() || text_before.ends_with('\n') { "" } else { "\n" };
        affixes.add_layer(&[text_before, separator].concat(), injector.choose_item(TRAILING_TEXTS));
    }
    if let Some(map) = value.as_object().filter(|map| !map.is_empty() && schema["properties"].is_object()) {
        if injector.try_apply(Corruption::TemplateEcho) {
            let fields: Vec<_> = map.keys().map(|key| format!("{}: ...", quote_json(key))).collect();
            affixes.add_layer(&format!("The format is {{{}}}.\n", fields.join(", ")), "");
        }
        if injector.try_apply(Corruption::SchemaEcho) {
            affixes.add_layer(&format!("The schema is:\n{schema}\n\n"), "");
        }
    }
}

/// Returns `value` with booleans negated, arrays reversed and strings that may contain markers replaced.
fn create_draft(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => Value::Bool(!flag),
        Value::String(text) if text.contains('<') => "draft".into(),
        Value::Array(items) => items.iter().rev().map(create_draft).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), create_draft(value))).collect(),
        _ => value.clone(),
    }
}
