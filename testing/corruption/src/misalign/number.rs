//! Numbers in human-readable formats.

use serde_json::Number;

use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::node::Node;
use crate::schema::SchemaCursor;

const UNITS: &[&str] = &["kg", "km", "cm", "ms", "seconds", "minutes"];

pub(super) fn misalign_number(cursor: SchemaCursor<'_>, number: &Number, injector: &mut CorruptionInjector) -> Node {
    let text = number.to_string();
    // Negative, exponential and long numbers are only quoted.
    let is_short_decimal = text.len() <= 12 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if let Some(node) = is_short_decimal
        .then(|| format_as_text(cursor, &text, injector).or_else(|| format_as_literal(cursor, &text, injector)))
        .flatten()
    {
        node
    } else if !is_ambiguous(&text, injector) && injector.try_apply_randomly(Corruption::NumberAsString) {
        Node::Quoted(text)
    } else {
        Node::Number(text)
    }
}

/// Returns whether `text` has a lone separator before three digits, in output that may have a decimal comma.
/// Such a number has two values, so writing it as text would lose information.
fn is_ambiguous(text: &str, injector: &CorruptionInjector) -> bool {
    let Some((integer_part, last_group)) = text.trim_start_matches('-').split_once(['.', ',']) else { return false };
    injector.is_enabled(Corruption::DecimalComma)
        && integer_part != "0"
        && integer_part.len() <= 3
        && last_group.len() == 3
}

fn format_as_text(cursor: SchemaCursor<'_>, text: &str, injector: &mut CorruptionInjector) -> Option<Node> {
    let (integer_part, fraction) = text.split_once('.').unwrap_or((text, ""));
    if is_ambiguous(text, injector) {
        return None;
    }
    let last_word = cursor.name.rsplit('_').next().unwrap_or_default();
    let maximum = cursor.schema["maximum"].as_f64();
    Some(Node::Quoted(if UNITS.contains(&last_word) && injector.try_apply_randomly(Corruption::Unit) {
        format!("{text} {last_word}")
    } else if ["price", "cost"].contains(&last_word)
        && cursor.requires_type("number")
        && injector.try_apply_randomly(Corruption::Currency)
    {
        format!("${}.{fraction:0<2}", group_digits(integer_part, ','))
    } else if maximum == Some(100.0) && injector.try_apply_randomly(Corruption::Percent) {
        format!("{text}%")
    } else if maximum == Some(1.0)
        && integer_part == "0"
        && fraction.len() == 2
        && injector.try_apply_randomly(Corruption::Percent)
    {
        format!("{}%", fraction.trim_start_matches('0'))
    } else if (1..=2).contains(&fraction.len()) && injector.try_apply_randomly(Corruption::DecimalComma) {
        format!("{},{fraction}", group_digits(integer_part, '.'))
    } else if fraction.is_empty() && integer_part.len() > 3 && injector.try_apply_randomly(Corruption::GroupedDigits) {
        let grouped_digits = group_digits(integer_part, ',');
        if is_ambiguous(&grouped_digits, injector) { group_digits(integer_part, ' ') } else { grouped_digits }
    } else if cursor.requires_type("integer")
        && !UNITS.contains(&last_word)
        && injector.try_apply_randomly(Corruption::NumberWithNoun)
    {
        format!("{text} items")
    } else {
        return None;
    }))
}

fn format_as_literal(cursor: SchemaCursor<'_>, text: &str, injector: &mut CorruptionInjector) -> Option<Node> {
    let (integer_part, fraction) = text.split_once('.').unwrap_or((text, ""));
    let integer_part: u64 = integer_part.parse().ok()?;
    let quarter_entry = ["", "25", "5", "75"].into_iter().zip(0..).find(|&(digits, _)| digits == fraction);
    Some(Node::Literal(match quarter_entry?.1 {
        0 if cursor.requires_type("integer") && injector.try_apply_randomly(Corruption::IntegerAsFloat) => {
            if integer_part.is_multiple_of(1000) {
                format!("{}e3", integer_part / 1000)
            } else {
                format!("{integer_part}.0")
            }
        }
        0 if cursor.requires_type("number")
            && integer_part.is_multiple_of(2)
            && injector.try_apply_randomly(Corruption::Arithmetic) =>
        {
            format!("2*{}", integer_part / 2)
        }
        quarter_entry @ 1.. if injector.try_apply_randomly(Corruption::Arithmetic) => {
            format!("{}/4", integer_part * 4 + quarter_entry)
        }
        _ => return None,
    }))
}

/// Inserts `separator` between groups of three `digits`.
pub(crate) fn group_digits(digits: &str, separator: char) -> String {
    let mut grouped_digits = String::new();
    for (index, digit) in digits.char_indices() {
        grouped_digits.extend((index > 0 && (digits.len() - index).is_multiple_of(3)).then_some(separator));
        grouped_digits.push(digit);
    }
    grouped_digits
}
