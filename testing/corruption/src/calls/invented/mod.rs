//! Tool calls in dialects that no model uses, to test a parser on markup that is not in its tables.

mod format;
mod markup;

use fastrand::Rng;
use serde_json::{Value, json};

use self::format::{InventedDialect, Shape};
use super::markers::CallSyntax;
use super::{Call, prepare_call, tags};
use crate::injector::{CorruptionInjector, choose_item};
use crate::node::Node;
use crate::schema::get_array_items;
use crate::{ToolSample, syntax};

#[rustfmt::skip]
const MARKUP_STRINGS: &[&str] = &[
    "a < b && c > d", "x <= 3", "R&D", "Tom &amp; Jerry", "say \"hi\" & 'bye'", "<p>Hello <b>world</b></p>",
    "<a href=\"/x?a=1&b=2\">link</a>", "<ul>\n  <li>one</li>\n  <li>two</li>\n</ul>", "line one<br>line two",
    "Vec<Option<u8>>", "first line\n\nthird line", "cat <<EOF > out.txt\nhi\nEOF", "see [1] and [[Main Page]]", "«bonjour»",
];
const INTRODUCTIONS: &[&str] =
    &["I'll do that now.\n", "Sure, one moment.\n\n", "好的。\n", "That needs fresh data.\n\n", "Let me check. "];
const ANSWERS: &[&str] = &["It is 21 degrees and sunny.", "Paris is the capital of France.", "Nothing more is needed."];

/// Model output in a randomly generated dialect, and the calls that it makes.
#[derive(Clone, Debug, PartialEq)]
pub struct InventedSample {
    /// `[{"name": …, "parameters": {…}}, …]`
    pub tools: Value,
    /// `[{"name": …, "arguments": {…}}, …]`: one to three calls, or none for a control.
    pub calls: Value,
    /// The model output.
    pub text: String,
    /// The shape of the calls, such as `tags/attribute/element`, or the kind of control, such as `control/html`.
    pub kind: String,
}

impl InventedSample {
    /// Generates the sample for `seed`: calls, possibly after reasoning and text.
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut sample = generate_calls(rng, |_| true);
        if rng.u8(..3) == 0 {
            sample.text.insert_str(0, choose_item(rng, INTRODUCTIONS));
        }
        if rng.u8(..4) == 0 {
            let name = sample.calls[0]["name"].as_str().unwrap_or_default();
            let opening_tag = choose_item(rng, &["<think>\n", "<think>", ""]);
            sample.text.insert_str(0, &format!("{opening_tag}The user needs {name} for this.\n</think>\n\n"));
        }
        sample
    }

    /// Generates the control for `seed`: output that resembles a call but makes none.
    pub fn new_control(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let kind = choose_item(rng, &["text", "data", "html", "code_span", "fence", "reasoning"]);
        let Self { tools, calls, text, .. } = generate_calls(rng, |text| match kind {
            "code_span" => !text.contains(['`', '\n']),
            "fence" => !text.contains("```"),
            "reasoning" => !text.contains("think>"),
            _ => true,
        });
        let answer = choose_item(rng, ANSWERS);
        let text = match kind {
            "text" => {
                let [opening_tag, closing_tag] = InventedDialect::generate(rng, false).format.call_tags;
                [&opening_tag, answer, &closing_tag].concat().replace("$name", "note").replace("$index", "1")
            }
            "data" => write_unrelated_data(rng),
            "html" => write_html_mention(rng, calls[0]["name"].as_str().unwrap_or_default()),
            "code_span" => format!("For example, a call is written as `{text}` in this format."),
            "fence" => {
                let label = choose_item(rng, &["", "xml", "text"]);
                format!("For example, a call looks like this:\n\n```{label}\n{text}\n```\n")
            }
            _ => format!("<think>\nI could write\n{text}\nbut I know the answer.\n</think>\n{answer}"),
        };
        Self { tools, calls: json!([]), text, kind: format!("control/{kind}") }
    }
}

/// Generates dialects and calls until the dialect can express the calls in a text that satisfies `is_accepted`.
fn generate_calls(rng: &mut Rng, is_accepted: impl Fn(&str) -> bool) -> InventedSample {
    loop {
        let dialect = InventedDialect::generate(rng, true);
        let ToolSample { tools, mut calls } = ToolSample::new(rng.u64(..));
        insert_markup_strings(rng, &tools, &mut calls);
        if let Some(text) = write_calls(&dialect, &tools, &calls, rng.u64(..)).filter(|text| is_accepted(text)) {
            return InventedSample { tools, calls, text, kind: dialect.kind };
        }
    }
}

/// Replaces a quarter of the unconstrained string arguments in `calls` with `MARKUP_STRINGS`.
fn insert_markup_strings(rng: &mut Rng, tools: &Value, calls: &mut Value) {
    for call in calls.as_array_mut().into_iter().flatten() {
        let Some(tool) = get_array_items(tools).iter().find(|tool| tool["name"] == call["name"]) else { continue };
        for (key, value) in call["arguments"].as_object_mut().into_iter().flatten() {
            if tool["parameters"]["properties"][key] == json!({"type": "string"}) && rng.u8(..4) == 0 {
                *value = choose_item(rng, MARKUP_STRINGS).into();
            }
        }
    }
}

fn write_calls(dialect: &InventedDialect, tools: &Value, calls: &Value, seed: u64) -> Option<String> {
    let injector = &mut CorruptionInjector::new(&[], seed);
    let mut blocks = Vec::new();
    for (index, call) in get_array_items(calls).iter().enumerate() {
        let call = prepare_call(index, call, tools, CallSyntax::Named, injector)?;
        blocks.push(write_call(dialect, &call, injector)?);
    }
    let body = if matches!(dialect.shape, Shape::Envelope { is_array: true, .. }) {
        dialect.format.call_tags.join(&format!("[{}]", blocks.join(", ")))
    } else {
        blocks.join(dialect.separator)
    };
    Some(dialect.section_tags.join(&body))
}

fn write_call(dialect: &InventedDialect, call: &Call<'_>, injector: &mut CorruptionInjector) -> Option<String> {
    let arguments = Node::Object(call.arguments.clone());
    match dialect.shape {
        Shape::Envelope { name_key, arguments_key, is_array } => {
            let envelope =
                Node::from_members([(name_key, Node::Quoted(call.name.clone())), (arguments_key, arguments)]);
            let json = syntax::write_node(&envelope, injector);
            Some(if is_array { json } else { dialect.format.call_tags.join(&json) })
        }
        Shape::Named => Some(dialect.format.format_call_tags(call).join(&syntax::write_node(&arguments, injector))),
        Shape::Tags => {
            let has_key_tags = dialect.kind.ends_with("/tag");
            // A key would be indistinguishable from another tag of the same name.
            let has_conflict = has_key_tags
                && call.parameters.get_declared_keys().any(|key| dialect.tag_names.iter().any(|name| name == key));
            (!has_conflict).then(|| tags::write_formatted_call(&dialect.format, call, injector))?
        }
    }
}

/// Writes a record in an invented dialect. It contains no tool name and no parameter of a `ToolSample`.
fn write_unrelated_data(rng: &mut Rng) -> String {
    let mut dialect = InventedDialect::generate(rng, false);
    if let Shape::Envelope { is_array, .. } = dialect.shape {
        // With an `arguments` key, the record would be a call to an unknown tool.
        dialect.shape = Shape::Envelope { name_key: "station", arguments_key: "readings", is_array };
    }
    let name = choose_item(rng, &["Blindern", "north_pier", "report"]);
    let properties = json!({"humidity": {"type": "integer"}, "sky": {"type": "string"}});
    let records = json!([{"arguments": {"humidity": rng.u8(..100), "sky": "clear"}, "name": name}]);
    let schemas = json!([{"name": name, "parameters": {"properties": properties, "type": "object"}}]);
    write_calls(&dialect, &schemas, &records, rng.u64(..)).unwrap_or_default()
}

fn write_html_mention(rng: &mut Rng, name: &str) -> String {
    #[rustfmt::skip]
    let template = choose_item(rng, &[
        "<p>The $name tool is described in the manual.</p>",
        "<p>You can use <code>$name</code> for that, if you have an account.</p>",
        "The <b>$name</b> tool was not needed here.",
        "<ul>\n<li>The $name tool takes a few parameters.</li>\n<li>It is fast.</li>\n</ul>",
        "<div class=\"note\">See <a href=\"/docs/$name\">the page on $name</a> for details.</div>",
        "<h2>About $name</h2>\n<p>It has been available since <em>March</em>.</p>",
    ]);
    template.replace("$name", name)
}
