//! Random tag syntax and tag names.

use fastrand::Rng;

use crate::injector::choose_item;

#[rustfmt::skip]
const BRACKETS: &[[&str; 2]] = &[
    ["<", ">"], ["<", ">"], ["<", ">"], ["<", ">"], ["<|", "|>"], ["<|", "|>"], ["<｜", "｜>"], ["[", "]"], ["[", "]"],
    ["[[", "]]"], ["<<", ">>"], ["<<<", ">>>"], ["«", "»"], ["⟦", "⟧"], ["【", "】"], ["◁", "▷"], ["⟨", "⟩"], ["@@", "@@"],
    ["%%", "%%"], ["{{", "}}"], ["{%", "%}"], ["[|", "|]"], ["<:", ":>"],
];

/// How a closing tag differs from its opening tag.
#[derive(Clone, Copy)]
enum ClosingStyle {
    /// Affixes of the name: `[opening prefix, opening suffix, closing prefix, closing suffix]`.
    Affixes([&'static str; 4]),
    /// One closing tag for every element, such as `</>`.
    Shared(&'static str),
    /// `<|x>` and `<x|>`.
    Mirrored,
}

/// The syntax that all tags of one dialect share.
pub(super) struct Markup {
    brackets: [&'static str; 2],
    prefix: String,
    suffix: String,
    closing_style: ClosingStyle,
    is_uppercase: bool,
    quote: &'static str,
}

impl Markup {
    pub(super) fn generate(rng: &mut Rng) -> Self {
        let brackets = choose_item(rng, BRACKETS);
        let vendor = generate_word(rng);
        let (prefix, suffix) = match rng.u8(..10) {
            0..3 => (vendor + choose_item(rng, &[":", ":", "_", "|", ".", "-"]), String::new()),
            3 => (format!("｜{}｜", vendor.to_uppercase()), String::new()),
            4 => (String::new(), format!(":{:08x}", rng.u32(..))),
            5 => (String::new(), choose_item(rng, &["_v2", "_1", ".v3"]).to_owned()),
            _ => (String::new(), String::new()),
        };
        let closing_style = match rng.u8(..16) {
            0 => ClosingStyle::Affixes(["", "", "end_", ""]),
            1 => ClosingStyle::Affixes(["begin_", "", "end_", ""]),
            2 => ClosingStyle::Affixes(["", "_begin", "", "_end"]),
            3 => ClosingStyle::Affixes(["", "_start", "", "_stop"]),
            4 => ClosingStyle::Affixes(["", "_open", "", "_close"]),
            5 => ClosingStyle::Shared(choose_item(rng, &["/", "end"])),
            6 if brackets[0] == "<" => ClosingStyle::Mirrored,
            _ => ClosingStyle::Affixes(["", "", "/", ""]),
        };
        let is_uppercase = rng.u8(..8) < if brackets[0] == "[" { 6 } else { 1 };
        Self {
            brackets,
            prefix,
            suffix,
            closing_style,
            is_uppercase,
            quote: choose_item(rng, &["\"", "\"", "\"", "'", ""]),
        }
    }

    /// Returns the opening and closing tag of the element `name`. `attributes` follows the name in the opening tag.
    pub(super) fn format_tags(&self, name: &str, attributes: &str) -> [String; 2] {
        let [left, right] = self.brackets;
        match self.closing_style {
            ClosingStyle::Affixes([opening_prefix, opening_suffix, closing_prefix, closing_suffix]) => [
                format!("{left}{}{attributes}{right}", self.format_name(opening_prefix, name, opening_suffix)),
                format!("{left}{}{right}", self.format_name(closing_prefix, name, closing_suffix)),
            ],
            ClosingStyle::Shared(word) => [
                format!("{left}{}{attributes}{right}", self.format_name("", name, "")),
                format!("{left}{}{right}", self.apply_case(word)),
            ],
            ClosingStyle::Mirrored => {
                let name = self.format_name("", name, "");
                [format!("<|{name}{attributes}>"), format!("<{name}|>")]
            }
        }
    }

    /// Returns a marker that has no closing tag.
    pub(super) fn format_token(&self, name: &str) -> String {
        [self.brackets[0], &self.format_name("", name, ""), self.brackets[1]].concat()
    }

    pub(super) fn format_attribute(&self, name: &str, value: &str) -> String {
        format!(" {name}={0}{value}{0}", self.quote)
    }

    fn format_name(&self, before: &str, name: &str, after: &str) -> String {
        let (slash, before) = if before == "/" { ("/", "") } else { ("", before) };
        let [before, name, after] = [before, name, after].map(|word| self.apply_case(word));
        format!("{slash}{}{before}{name}{after}{}", self.prefix, self.suffix)
    }

    /// Applies the dialect's letter case to `word`, unless it is a placeholder.
    fn apply_case(&self, word: &str) -> String {
        if self.is_uppercase && !word.starts_with('$') { word.to_uppercase() } else { word.to_owned() }
    }
}

/// Generates a word that has no meaning.
pub(super) fn generate_word(rng: &mut Rng) -> String {
    let mut word = String::new();
    for _ in 0..rng.u8(1..=2) {
        word.push_str(choose_item(rng, &["z", "qu", "vr", "kl", "x", "gl", "zw", "pf"]));
        word.push_str(choose_item(rng, &["a", "e", "i", "o", "u"]));
    }
    word + choose_item(rng, &["rp", "x", "lk", "mb", "q", "7"])
}
