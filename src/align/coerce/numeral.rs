//! Digits with their separators, in either decimal convention: `1,234.56` and `1.234,56`.

use nom::Parser;
use nom::character::complete::{digit1, one_of};
use nom::combinator::{opt, recognize};
use nom::multi::many0;

use super::Parsed;
use crate::cost::align_limit::{MAX_CURRENCY_BYTES, MAX_NUMERAL_BYTES};
use crate::options::DecimalSeparator;
use crate::text::units::is_currency;

pub(crate) struct Numeral<'t> {
    /// Empty in `.5`.
    leading_digits: &'t str,
    /// Each further run of digits, with the separator before it.
    groups: Vec<(char, &'t str)>,
    exponent: &'t str,
}

impl<'t> Numeral<'t> {
    pub(crate) fn parse(text: &'t str) -> Parsed<'t, Self> {
        let exponent = recognize((one_of("eE"), opt(one_of("+-")), digit1));
        let (rest, (leading_digits, groups, exponent)) =
            (opt(digit1), many0((one_of(",.' _"), digit1)), opt(exponent)).parse(text)?;
        Ok((rest, Self { leading_digits: leading_digits.unwrap_or("0"), groups, exponent: exponent.unwrap_or("") }))
    }

    /// Returns the separator of a numeral that is valid in both conventions, with different values: `1,250`, `1.250`.
    pub(crate) fn find_ambiguous_separator(&self) -> Option<char> {
        let [(separator @ (',' | '.'), digits)] = *self.groups.as_slice() else { return None };
        (digits.len() == 3
            && self.leading_digits.len() <= 3
            && !self.leading_digits.starts_with('0')
            && self.exponent.is_empty())
        .then_some(separator)
    }

    /// Returns the JSON number, or `None` if the digit groups are invalid. Without `separator`, it is inferred.
    pub(crate) fn to_json(&self, separator: Option<DecimalSeparator>) -> Option<String> {
        let decimal_separator = separator.unwrap_or_else(|| self.infer_separator()).to_char();
        let (groups, fraction) = match self.groups.split_last() {
            Some((&(character, digits), groups)) if character == decimal_separator => (groups, Some(digits)),
            _ => (self.groups.as_slice(), None),
        };
        if let Some((&(group_separator, last_group), inner_groups)) = groups.split_last() {
            // Indian usage groups by two, except at the end.
            let is_grouped_by = |size: usize| {
                self.leading_digits.len() <= size
                    && inner_groups
                        .iter()
                        .all(|&(character, digits)| character == group_separator && digits.len() == size)
            };
            let is_grouped = is_grouped_by(3) || (group_separator == ',' && is_grouped_by(2));
            if group_separator == decimal_separator
                || last_group.len() != 3
                || self.leading_digits.starts_with('0')
                || !is_grouped
            {
                return None;
            }
        }
        let mut number: String =
            std::iter::once(self.leading_digits).chain(groups.iter().map(|group| group.1)).collect();
        number.drain(..number.len() - number.trim_start_matches('0').len().max(1));
        number.extend(fraction.into_iter().flat_map(|digits| [".", digits]));
        Some(number + self.exponent)
    }

    fn infer_separator(&self) -> DecimalSeparator {
        let is_comma = match *self.groups.as_slice() {
            [(',', digits)] => digits.len() != 3 || self.leading_digits == "0",
            [.., (previous, _), (',', _)] => previous != ',',
            [.., ('.', _), ('.', _)] => true,
            _ => false,
        };
        if is_comma { DecimalSeparator::Comma } else { DecimalSeparator::Point }
    }
}

/// Returns whether a number in `input` is valid only with a decimal comma: `"12,5"`, `40,00 €`, `1.234,56`.
pub(crate) fn has_decimal_comma(input: &str) -> bool {
    let mut runs = input.split(|c: char| !(c.is_ascii_digit() || matches!(c, ',' | '.')));
    runs.any(|run| {
        let run = run.trim_matches([',', '.']);
        let Some(range) = input.substr_range(run).filter(|_| (3..=MAX_NUMERAL_BYTES).contains(&run.len())) else {
            return false;
        };
        let Ok(("", numeral)) = Numeral::parse(run) else { return false };
        if numeral.infer_separator() != DecimalSeparator::Comma || numeral.to_json(None).is_none() {
            return false;
        }
        let (text_before, text_after) = (&input[..range.start], &input[range.end..]);
        // `[1,2]` is an array and `192.168.100.200` an address, so the context must show one number.
        let is_address = numeral.groups.len() == 3 && !run.contains(',');
        is_beside_currency(text_before, text_after) || (!is_address && is_whole_value(text_before, text_after))
    })
}

fn is_beside_currency(text_before: &str, text_after: &str) -> bool {
    let is_delimiter = |c: char| c.is_whitespace() || (c.is_ascii_punctuation() && c != '$');
    let text_before =
        text_before[text_before.ceil_char_boundary(text_before.len().saturating_sub(MAX_CURRENCY_BYTES))..].trim_end();
    let text_after = text_after[..text_after.floor_char_boundary(MAX_CURRENCY_BYTES)].trim_start();
    text_before.rsplit(is_delimiter).take(1).chain(text_after.split(is_delimiter).take(1)).any(is_currency)
}

/// Returns whether the number starts a string, an element's text, a cell or the value after a label, and is not a fragment
/// of an array or a concatenation.
fn is_whole_value(text_before: &str, text_after: &str) -> bool {
    let text_before = text_before.strip_suffix(['-', '+']).unwrap_or(text_before);
    let is_padding = |c: char| matches!(c, '"' | '\'' | '\\' | ' ' | '\n');
    let is_fragment = text_after.starts_with([']', ')', ':'])
        || text_after.starts_with("\\\n")
        || text_after.trim_start_matches(is_padding).starts_with('+')
        || text_before.trim_end_matches(is_padding).ends_with('+');
    let is_after_cell = text_before.strip_suffix('\t').is_some_and(|cell| cell.ends_with(char::is_alphanumeric));
    !is_fragment
        && (text_before.ends_with(['"', '\'', '>', ';', '|'])
            || is_after_cell
            || text_before.ends_with(": ")
            || text_before.ends_with("| "))
}
