//! Parses a number with a currency, unit or filler words: `$1,234.50`, `1.234,56`, `12 kg`, `45%`, `42 items`.

use super::numeral::Numeral;
use crate::align::value_tape::AlignErrorKind;
use crate::options::DecimalSeparator;
use crate::schema::{Decimal, Number, NumberConstraints};
use crate::text::to_lowercase;
use crate::text::units::{Hints, is_currency, list_singular_forms};
use crate::text::vocabulary::{COUNT_NOUNS, FILLER_WORDS, MULTIPLIER_WORDS, PERCENT_WORDS};

/// Currencies that precede the amount where a point groups digits: `€ 1.250`, `R$ 1.250`.
const DECIMAL_COMMA_CURRENCIES: [&str; 7] = ["€", "EUR", "R$", "BRL", "kr", "Rp", "₺"];

/// Returns the only number in `text` in JSON syntax, if the surrounding text is known not to change its value.
/// `has_decimal_comma` returns whether another number in the input has a decimal comma.
pub(crate) fn parse_quantity(
    text: &str,
    constraints: &NumberConstraints,
    separator: Option<DecimalSeparator>,
    has_decimal_comma: impl Fn() -> bool,
    hints: impl Fn() -> Hints,
) -> Result<String, AlignErrorKind> {
    let text: String = text.trim().chars().map(normalize_width).collect();
    let text = text.trim_matches(['*', '`']).trim_end_matches(['.', '。']);
    let digit_offset = text.find(|c: char| c.is_ascii_digit()).ok_or(AlignErrorKind::TypeMismatch)?;
    let start = if text[..digit_offset].ends_with('.') && !text[..digit_offset - 1].ends_with(char::is_alphabetic) {
        digit_offset - 1
    } else {
        digit_offset
    };
    let (text_after, numeral) = Numeral::parse(&text[start..]).map_err(|_| AlignErrorKind::TypeMismatch)?;
    let (text_before, text_after) = (&text[..start], text_after.trim());

    // The sign is adjacent to the number or its currency: `-$5`, `$-5`.
    let (words, prefix) = text_before.trim_end().rsplit_once(' ').unwrap_or(("", text_before.trim_end()));
    let is_negative = prefix.starts_with('-') != (prefix.len() > 1 && prefix.ends_with('-'));
    let prefix = prefix.trim_matches(['-', '+']);
    let is_detached_sign = prefix.is_empty() && text_before.ends_with(' ') && !text_before.trim().is_empty();
    let mut number = numeral.to_json(separator).ok_or(AlignErrorKind::TypeMismatch)?;
    if is_detached_sign || text_before.matches(['-', '+']).count() > 1 {
        return Err(AlignErrorKind::TypeMismatch);
    }
    if !(words.is_empty() && prefix.is_empty() && text_after.is_empty()) {
        let hints = hints();
        let is_filler = |word: &str| {
            let word = to_lowercase(word.trim_end_matches([':', '=']));
            FILLER_WORDS.contains(&word) || hints.is_in_name(&word)
        };
        let is_prefix_allowed = prefix.is_empty()
            || hints
                .allows_currency(prefix)
                .unwrap_or_else(|| text_before.ends_with([' ', ':', '=']) && !is_negative && is_filler(prefix));
        if !is_prefix_allowed || !words.split_whitespace().all(is_filler) {
            return Err(AlignErrorKind::TypeMismatch);
        }
        if text_after == "%" || PERCENT_WORDS.contains_ignore_case(text_after) {
            number = convert_percent(&number, constraints, &hints)?;
        } else if !text_after.is_empty() && !is_unit_or_count_noun(text_after, &hints) {
            return Err(AlignErrorKind::TypeMismatch);
        }
    }
    if let Some(ambiguous_separator) = numeral.find_ambiguous_separator().filter(|_| separator.is_none())
        && ((ambiguous_separator == '.' && (is_currency(text_after) || DECIMAL_COMMA_CURRENCIES.contains(&prefix)))
            || has_decimal_comma())
    {
        return Err(AlignErrorKind::DecimalSeparator);
    }
    Ok(if is_negative { format!("-{number}") } else { number })
}

/// Returns the ASCII equivalent of a full-width digit or sign.
fn normalize_width(c: char) -> char {
    match c {
        '−' => '-',
        '\u{a0}' | '\u{202f}' | '\u{2009}' => ' ',
        '０'..='９' | '．' | '－' | '＋' | '％' => char::from_u32(c as u32 - 0xFEE0).unwrap_or(c),
        _ => c,
    }
}

fn is_unit_or_count_noun(suffix: &str, hints: &Hints) -> bool {
    hints.allows_measure(suffix).or_else(|| hints.allows_currency(suffix)).unwrap_or_else(|| {
        let word = to_lowercase(suffix);
        let is_word = word.chars().all(char::is_alphabetic) && word.len() > 1;
        is_word
            && !list_singular_forms(&word).any(|singular| MULTIPLIER_WORDS.contains(&singular))
            && (list_singular_forms(&word).any(|singular| COUNT_NOUNS.contains(&singular)) || hints.is_in_name(&word))
            && hints.may_count(&word)
    })
}

fn convert_percent(number: &str, constraints: &NumberConstraints, hints: &Hints) -> Result<String, AlignErrorKind> {
    match constraints.max.map(|max| max.limit) {
        Some(max) if max.eq(&Number::Int(1)) => Ok(Decimal::parse(number).scale_by_power_of_ten(-2).to_string()),
        max if max == Some(Number::Int(100)) || hints.indicates_percent() => Ok(number.into()),
        _ => Err(AlignErrorKind::Percent),
    }
}
