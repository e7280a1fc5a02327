//! Text with no recoverable value, for the invariants that hold for any input.

use fastrand::Rng;

use crate::injector::choose_item;

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "{", "}", "[", "]", "(", ")", ",", ":", "=", "\"", "\"", "'", "`", "“", "”", "\"\"\"", "\\", "\\u", "\\ud83d", "\\n",
    " ", "\n", "\r\n", "\t", "\0", "\u{feff}", "//", "/*", "*/", "#", "- ", "...", "+", "-", ".", "e", "0", "1", "42",
    "1e999", "null", "true", "None", "title", "\"title\": ", "é", "木", "🌲", "，", "：", "```", "```json\n", "<", ">",
    "<think>", "</think>", "<tool_call>", "</tool_call>", "<function=", "<parameter=", "</parameter>", "[TOOL_CALLS]",
    "<|im_end|>", "<｜tool▁sep｜>", "get_weather", "\"name\": ", "\"arguments\": ", "Action: ",
];

/// Returns `text` after one to three random edits: token insertion or replacement, range deletion or duplication, or
/// truncation.
pub fn mutate_text(text: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..rng.u8(1..=3) {
        let start = rng.u32(..=chars.len() as u32) as usize;
        let end = chars.len().min(start + choose_item(&mut rng, &[1, 1, 2, 8, 40]));
        let (range, replacement) = match rng.u8(..8) {
            0 => (start..chars.len(), Vec::new()),
            1 | 2 => (start..end, Vec::new()),
            3 => (start..start, chars[start..end].to_vec()),
            4 => (start..end, choose_item(&mut rng, TOKENS).chars().collect()),
            _ => (start..start, choose_item(&mut rng, TOKENS).chars().collect()),
        };
        chars.splice(range, replacement);
    }
    chars.into_iter().collect()
}

/// Returns a random sequence of punctuation, markers and words.
pub fn generate_noise(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    (0..rng.u8(..24)).map(|_| choose_item(&mut rng, TOKENS)).collect()
}
