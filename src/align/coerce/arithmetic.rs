//! Constant arithmetic, such as `1/4` or `2 * (3 + 4)`. The caller bounds the length, and so the depth.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, one_of, space0};
use nom::combinator::{all_consuming, opt};
use nom::multi::many0;
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded};

use super::Parsed;
use crate::cost::align_limit::MAX_PARENTHESIS_COUNT;
use crate::schema::{Number, NumberConstraints};
use crate::text::units::Hints;

/// Above this limit, `f64` cannot represent every integer.
const MAX_EXACT_FLOAT_INTEGER: f64 = 9_007_199_254_740_992.0;

/// Fields in which `4/5` is a rating or a date, not a fraction.
const NON_FRACTION_FIELDS: &[&str] =
    &["rating", "score", "star", "grade", "mark", "rank", "page", "date", "day", "month", "year", "pressure", "bp"];

/// Fields in which `5/325` is the amounts of two ingredients.
const DOSE_FIELDS: &[&str] = &["dose", "dosage", "strength"];

/// Evaluates `text` to a JSON number. With `is_quoted`, only a common fraction counts as arithmetic. With
/// `is_python_call`, parentheses and a minus with spaces around it count too.
pub(crate) fn evaluate_expression(
    text: &str,
    is_quoted: bool,
    is_python_call: bool,
    constraints: &NumberConstraints,
    hints: impl Fn() -> Hints,
) -> Option<String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let fraction = text.split_once('/').map(|(numerator, denominator)| (numerator.trim(), denominator.trim()));
    let fraction = fraction.filter(|(numerator, denominator)| is_digits(numerator) && is_digits(denominator));
    // A minus alone is a range or a date, `+1 555` a telephone number, and `3/15/2024` a date.
    let has_operator = text.trim_start_matches(['+', '-']).contains(['*', '/', '+'])
        || (is_python_call && (text.contains(" - ") || text.starts_with('(')));
    let is_date = text.split('/').count() > 2 && text.split('/').all(is_digits);
    if !has_operator
        || is_date
        || (is_quoted && fraction.is_none())
        || text.matches('(').count() > MAX_PARENTHESIS_COUNT
    {
        return None;
    }
    let (_, value) = all_consuming(parse_sum).parse(text).ok()?;
    let is_exact = value.abs() < MAX_EXACT_FLOAT_INTEGER || text.contains(['.', 'e', 'E']);
    let is_number_pair = fraction.is_some_and(|(numerator, denominator)| {
        let hints = hints();
        let name_contains_any = |words: &[&str]| words.iter().any(|word| hints.is_in_name(word));
        // Where the maximum is 10, `7/10` is a rating.
        let is_scale = denominator != "1" && constraints.max.is_some_and(|max| max.limit == Number::parse(denominator));
        is_scale
            || name_contains_any(NON_FRACTION_FIELDS)
            || ((is_quoted || name_contains_any(DOSE_FIELDS)) && !is_common_fraction(numerator, denominator))
    });
    (value.is_finite() && is_exact && !is_number_pair).then(|| {
        if value.fract() == 0.0 && value.abs() < MAX_EXACT_FLOAT_INTEGER {
            format!("{value}")
        } else {
            format!("{value:?}")
        }
    })
}

/// Returns whether the fraction is proper, in lowest terms, and one of those used in measures: `1/2`, `2/3`, `5/8`.
fn is_common_fraction(numerator: &str, denominator: &str) -> bool {
    match (numerator.parse::<u8>(), denominator.parse::<u8>()) {
        (Ok(1 | 2), Ok(3)) => true,
        (Ok(numerator), Ok(denominator @ (2 | 4 | 8))) => numerator < denominator && numerator % 2 == 1,
        _ => false,
    }
}

fn parse_sum(text: &str) -> Parsed<'_, f64> {
    let (rest, (first, terms)) = (parse_product, many0((one_of("+-"), parse_product))).parse(text)?;
    Ok((
        rest,
        terms.into_iter().fold(
            first,
            |accumulator, (operator, term)| if operator == '+' { accumulator + term } else { accumulator - term },
        ),
    ))
}

fn parse_product(text: &str) -> Parsed<'_, f64> {
    let (rest, (first, factors)) =
        (parse_power, many0((alt((tag("//"), tag("*"), tag("/"))), parse_power))).parse(text)?;
    Ok((
        rest,
        factors.into_iter().fold(first, |accumulator, (operator, factor)| match operator {
            "*" => accumulator * factor,
            "/" => accumulator / factor,
            _ => (accumulator / factor).floor(),
        }),
    ))
}

fn parse_power(text: &str) -> Parsed<'_, f64> {
    let (rest, (sign, base, exponent)) =
        (preceded(space0, opt(one_of("+-"))), parse_atom, opt(preceded(tag("**"), parse_power))).parse(text)?;
    let value = exponent.map_or(base, |exponent| base.powf(exponent));
    Ok((rest, if sign == Some('-') { -value } else { value }))
}

fn parse_atom(text: &str) -> Parsed<'_, f64> {
    // `03` belongs to a date.
    let has_leading_zero = |digits: &str| matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let number = recognize_float.map_opt(|digits: &str| digits.parse().ok().filter(|_| !has_leading_zero(digits)));
    delimited(space0, alt((number, delimited(char('('), parse_sum, char(')')))), space0).parse(text)
}
