//! Random dialects over the three shapes of a call.

use fastrand::Rng;

use super::markup::{Markup, generate_word};
use crate::calls::tag_format::{TagFormat, ValueEncoding};
use crate::injector::choose_item;

/// Tag names that announce a call in a published dialect.
const PUBLISHED_CALL_WORDS: &[&str] =
    &["tool_call", "function_call", "function", "invoke", "tool_use", "call", "tool", "action"];
const CALL_WORDS: &[&str] = &["run", "exec", "use", "command", "request", "dispatch", "skill", "api", "op", "fn", "do"];
const PUBLISHED_SECTION_WORDS: &[&str] = &["tool_calls", "function_calls", "calls", "tools", "actions"];
const SECTION_WORDS: &[&str] = &["batch", "commands", "ops", "block", "requests"];
const NAME_WORDS: &[&str] = &["name", "name", "tool_name", "target", "callee", "method", "id", "n"];
const BODY_WORDS: &[&str] = &["args", "arguments", "params", "input", "payload", "with", "json", "sep"];
const ARGUMENT_WORDS: &[&str] = &["parameter", "param", "arg", "argument", "field", "slot", "option", "set", "p"];
const KEY_WORDS: &[&str] = &["name", "key", "key", "arg_name", "id", "k"];
const VALUE_WORDS: &[&str] = &["value", "val", "arg_val", "content", "v"];

/// How the name and the arguments are written.
pub(super) enum Shape {
    /// JSON that holds the name, under these keys. With `is_array`, one marker encloses all calls.
    Envelope { name_key: &'static str, arguments_key: &'static str, is_array: bool },
    /// The name in the markup, then JSON.
    Named,
    /// A tag for each argument.
    Tags,
}

pub(super) struct InventedDialect {
    pub(super) shape: Shape,
    /// The shape and its variant, such as `tags/attribute/element`.
    pub(super) kind: String,
    /// `argument_tags` is empty unless `shape` is `Tags`.
    pub(super) format: TagFormat,
    pub(super) section_tags: [String; 2],
    pub(super) separator: &'static str,
    /// The tag names that are neither a tool name nor a key.
    pub(super) tag_names: Vec<String>,
}

impl InventedDialect {
    /// Generates a dialect. Its tags may be named as in a published dialect only if `allows_published_words`.
    pub(super) fn generate(rng: &mut Rng, allows_published_words: bool) -> Self {
        let markup = Markup::generate(rng);
        let mut builder = FormatBuilder {
            nonsense_percent: choose_item(rng, &[0, 0, 40, 100]),
            space: choose_item(rng, &["", "", "\n", "\n", "\n", " "]),
            tag_names: Vec::new(),
            markup: &markup,
            rng,
        };
        let is_published = allows_published_words && builder.rng.bool();
        let call_word = builder.choose_tag_name(if is_published { PUBLISHED_CALL_WORDS } else { CALL_WORDS });
        let mut argument_tags = <[String; 2]>::default();
        let (shape, kind, call_tags) = match builder.rng.u8(..4) {
            0 => builder.build_envelope(&call_word),
            1 => {
                let (name_style, call_tags) = builder.build_call_tags(&call_word, true);
                (Shape::Named, format!("named/{name_style}"), call_tags)
            }
            _ => {
                let (name_style, call_tags) = builder.build_call_tags(&call_word, false);
                let key_style;
                (key_style, argument_tags) = builder.build_argument_tags();
                (Shape::Tags, format!("tags/{name_style}/{key_style}"), call_tags)
            }
        };
        let section_tags = if builder.rng.u8(..3) == 0 {
            let word = builder.choose_tag_name(if is_published { PUBLISHED_SECTION_WORDS } else { SECTION_WORDS });
            builder.build_block(&word, "")
        } else {
            Default::default()
        };
        let FormatBuilder { space: separator, tag_names, .. } = builder;
        let format = TagFormat { call_tags, argument_tags, encoding: ValueEncoding::Raw };
        Self { shape, kind, format, section_tags, separator, tag_names }
    }
}

struct FormatBuilder<'a> {
    rng: &'a mut Rng,
    markup: &'a Markup,
    /// The probability that a tag or attribute name has no meaning.
    nonsense_percent: u8,
    /// The white space between tags.
    space: &'static str,
    tag_names: Vec<String>,
}

impl FormatBuilder<'_> {
    fn choose_word(&mut self, words: &[&str]) -> String {
        if self.rng.u8(..100) < self.nonsense_percent {
            generate_word(self.rng)
        } else {
            choose_item(self.rng, words).to_owned()
        }
    }

    /// Chooses a word that names no other tag of the dialect.
    fn choose_tag_name(&mut self, words: &[&str]) -> String {
        loop {
            let word = self.choose_word(words);
            if !self.tag_names.contains(&word) {
                self.tag_names.push(word.clone());
                return word;
            }
        }
    }

    /// Returns the tags of an element, with white space around its content.
    fn build_block(&self, name: &str, attributes: &str) -> [String; 2] {
        let [opening_tag, closing_tag] = self.markup.format_tags(name, attributes);
        [opening_tag + self.space, format!("{}{closing_tag}", self.space)]
    }

    /// Returns an element that contains `text`, followed by white space.
    fn build_leaf(&mut self, words: &[&str], text: &str) -> String {
        let word = self.choose_tag_name(words);
        self.markup.format_tags(&word, "").join(text) + self.space
    }

    fn build_envelope(&mut self, call_word: &str) -> (Shape, String, [String; 2]) {
        #[rustfmt::skip]
        let [name_key, arguments_key] = choose_item(self.rng, &[
            ["name", "arguments"], ["name", "arguments"], ["name", "parameters"], ["tool", "args"], ["function", "input"],
            ["method", "params"], ["op", "with"], ["callee", "payload"],
        ]);
        let call_tags = if self.rng.u8(..4) == 0 {
            [self.markup.format_token(call_word) + self.space, String::new()]
        } else {
            self.build_block(call_word, "")
        };
        let is_array = self.rng.u8(..4) == 0;
        let kind = if is_array { "envelope/array" } else { "envelope/object" };
        (Shape::Envelope { name_key, arguments_key, is_array }, kind.to_owned(), call_tags)
    }

    /// Returns the style of the tool name, and the text around the arguments.
    fn build_call_tags(&mut self, call_word: &str, has_json_body: bool) -> (&'static str, [String; 2]) {
        let (style, [mut opening_tag, mut closing_tag]) = match self.rng.u8(..if has_json_body { 10 } else { 9 }) {
            0..3 => {
                let mut attributes = {
                    let word = self.choose_word(NAME_WORDS);
                    self.markup.format_attribute(&word, "$name")
                };
                if self.rng.u8(..5) == 0 {
                    attributes += &self.markup.format_attribute(choose_item(self.rng, &["index", "seq"]), "$index");
                }
                ("attribute", self.build_block(call_word, &attributes))
            }
            3 | 4 => {
                let attributes = choose_item(self.rng, &["=$name", "=$name", ":$name", " $name"]);
                ("inline", self.build_block(call_word, attributes))
            }
            5 | 6 => {
                let [opening_tag, closing_tag] = self.build_block(call_word, "");
                ("element", [opening_tag + &self.build_leaf(NAME_WORDS, "$name"), closing_tag])
            }
            7 => {
                let [opening_tag, closing_tag] = self.build_block(call_word, "");
                ("text", [format!("{}$name{}", opening_tag.trim_end(), self.space), closing_tag])
            }
            8 => ("tag", self.build_block("$name", "")),
            _ => {
                let word = self.choose_tag_name(BODY_WORDS);
                let [opening_tag, closing_tag] = self.markup.format_tags(call_word, "");
                let closing_tag = if self.rng.bool() { closing_tag } else { String::new() };
                return ("separator", [format!("{opening_tag}$name{}", self.markup.format_token(&word)), closing_tag]);
            }
        };
        if self.rng.u8(..6) < if style == "element" { 4 } else { 1 } {
            let word = self.choose_tag_name(BODY_WORDS);
            let [opening_body_tag, closing_body_tag] = self.build_block(&word, "");
            opening_tag += &opening_body_tag;
            closing_tag.insert_str(0, &closing_body_tag);
        }
        if !has_json_body {
            // Each argument ends with white space.
            closing_tag = closing_tag.trim_start().to_owned();
        }
        (style, [opening_tag, closing_tag])
    }

    /// Returns the style of the key, and the text around a value.
    fn build_argument_tags(&mut self) -> (&'static str, [String; 2]) {
        let word = self.choose_tag_name(ARGUMENT_WORDS);
        let (style, [opening_tag, closing_tag]) = match self.rng.u8(..8) {
            0..3 => {
                let key_word = self.choose_word(KEY_WORDS);
                let mut attributes = self.markup.format_attribute(&key_word, "$key");
                if self.rng.u8(..5) == 0 {
                    attributes += &self.markup.format_attribute("type", "$type");
                }
                ("attribute", self.markup.format_tags(&word, &attributes))
            }
            3 | 4 => ("inline", self.markup.format_tags(&word, choose_item(self.rng, &["=$key", "=$key", ":$key"]))),
            5 | 6 => {
                let key_element = self.build_leaf(KEY_WORDS, "$key");
                let value_word = self.choose_tag_name(VALUE_WORDS);
                let [opening_tag, closing_tag] = self.markup.format_tags(&value_word, "");
                let [prefix, suffix] =
                    if self.rng.u8(..4) == 0 { self.build_block(&word, "") } else { Default::default() };
                ("element", [prefix + &key_element + &opening_tag, closing_tag + &suffix])
            }
            _ => ("tag", self.markup.format_tags("$key", "")),
        };
        let (indentation, padding) = if self.space == "\n" {
            choose_item(self.rng, &[("", ""), ("", ""), ("  ", ""), ("", "\n")])
        } else {
            ("", "")
        };
        (style, [format!("{indentation}{opening_tag}{padding}"), format!("{padding}{closing_tag}{}", self.space)])
    }
}
