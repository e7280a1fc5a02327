//! Parses a score that is written with its maximum: `7/10`, `7 out of 10`, `10点中7点`.

use super::numeral::Numeral;
use crate::schema::{Number, NumberConstraints};
use crate::text::vocabulary::{SCALE_AFTER_WORDS, SCALE_BEFORE_WORDS, SCORE_UNITS};

const RATING_SCALES: [&str; 4] = ["5", "10", "20", "100"];

/// Returns the score in `text` in JSON syntax, if the scale in `text` is the maximum of `constraints`.
pub(crate) fn parse_rating(text: &str, constraints: &NumberConstraints) -> Option<String> {
    let maximum = constraints.max?.limit;
    let text = text.trim().trim_matches(['*', '`']).trim_end_matches(['.', '。']);
    let (first, rest) = split_number(text)?;
    let (connector, rest) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
    let (second, suffix) = split_number(rest)?;
    let connector = strip_unit(connector);
    let (score, scale) = if matches!(connector, "/" | "／") || SCALE_AFTER_WORDS.contains_ignore_case(connector) {
        (first, second)
    } else {
        SCALE_BEFORE_WORDS.contains(connector).then_some((second, first))?
    };
    // With another denominator, `3/4` may be a fraction.
    let is_scale = Number::parse(&scale) == maximum && (connector != "/" || RATING_SCALES.contains(&scale.as_str()));
    (is_scale && strip_unit(suffix).is_empty()).then_some(score)
}

/// Returns the number that begins `text` in JSON syntax, and the text after it.
fn split_number(text: &str) -> Option<(String, &str)> {
    let (rest, numeral) = Numeral::parse(text).ok()?;
    let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && numeral.find_ambiguous_separator().is_none();
    Some((numeral.to_json(None).filter(|_| is_number)?, rest))
}

/// Removes a leading unit, and the spaces and parentheses around `text`.
fn strip_unit(text: &str) -> &str {
    let text = text.trim_start();
    SCORE_UNITS.strip_prefix_from(text).unwrap_or(text).trim_matches([' ', '(', ')', '（', '）', '，'])
}
