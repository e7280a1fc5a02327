//! The names and strings used in samples.

use fastrand::Rng;

use crate::injector::choose_item;

pub(super) const TOOLS: &[&str] = &["get_weather", "search", "write_file", "send_message", "book_table", "run_query"];

#[rustfmt::skip]
pub(super) const KEYS: &[&str] = &[
    "author", "body", "category", "delivery_note", "destination", "first_name", "id", "location", "name", "priority",
    "summary", "title", "value", "zip_code", "名前",
];

pub(super) const MAP_KEYS: &[&str] = &["a/b", "de", "en-GB", "north", "two words", "x~y", "東京"];

pub(super) const ENUM_VALUES: &[&str] =
    &["approved", "cancelled", "crimson", "high", "in_progress", "low", "negative", "on_hold", "scheduled"];

const SIMPLE_STRINGS: &[&str] = &["oak", "Oslo", "red cedar", "Ada Lovelace", "Zürich", "東京", "walnut shelf"];

#[rustfmt::skip]
const EDGE_CASE_STRINGS: &[&str] = &[
    // Strings that resemble other scalars.
    "", " padded ", "007", "1.50", "42", "true", "null", "N/A", "2024-03-15",
    // Punctuation and quotes.
    "Hello, world!", "it's fine", "Dr. Lee (retired)", "a: b", "He said \"hi\" and left", "\"Dune\", a novel", "a 5\" nail",
    "“curly” and ‘single’", "a\", \"b", "50% off; 2 + 2 = 4",
    // Backslashes and line breaks.
    r"C:\new\dir", r"^\d+\.\w*$", r"$\alpha \times \beta$", r"ends in \", r"\\server\share", "one\ntwo", "tab\there",
    "last line\n", "dos\r\nline", "bell\u{7}",
    // Other scripts.
    "你好，世界：再见", "🌲 and 👩‍👩‍👧", "e\u{301}\u{2028}x",
    // Code.
    "if (a[0] < b) { return; }", "def f(x):\n    return x  # same", "printf(\"%d\\n\", n);", "{\"a\": [1, 2]}", "}]",
    "https://example.com/a?b=1&amp;c#d", "/* no comment */", "{{user}}", "```json\n{\"a\": 1}\n```", "run `ls`",
    // Markers.
    "<think>", "</think>", "<tool_call>", "</tool_call>", "see </parameter> here", "<b>bold</b>", "[TOOL_CALLS]",
    "<|im_end|>", "Observation: none", "search(id=1)",
];

pub(super) fn generate_string(rng: &mut Rng) -> String {
    match rng.u8(..8) {
        0..4 => choose_item(rng, SIMPLE_STRINGS).to_owned(),
        4..7 => choose_item(rng, EDGE_CASE_STRINGS).to_owned(),
        _ => {
            [choose_item(rng, EDGE_CASE_STRINGS), choose_item(rng, SIMPLE_STRINGS), choose_item(rng, EDGE_CASE_STRINGS)]
                .join(" ")
        }
    }
}

/// Returns 1 to `max_count` distinct `words`, sorted.
pub(super) fn pick_subset(rng: &mut Rng, words: &[&'static str], max_count: u8) -> Vec<&'static str> {
    let mut chosen_words: Vec<_> = (0..rng.u8(1..=max_count)).map(|_| choose_item(rng, words)).collect();
    chosen_words.sort_unstable();
    chosen_words.dedup();
    chosen_words
}
