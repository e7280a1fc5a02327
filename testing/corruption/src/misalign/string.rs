//! Misaligns enum values, dates, and strings that resemble other scalars.

use super::spelling;
use crate::Corruption;
use crate::injector::CorruptionInjector;
use crate::node::{Node, is_alphabetic_phrase};
use crate::schema::SchemaCursor;

const MONTHS: &str = "January February March April May June July August September October November December";

pub(super) fn misalign_string(cursor: SchemaCursor<'_>, text: &str, injector: &mut CorruptionInjector) -> Node {
    let enum_values = cursor.get_enum_values();
    let corrupted_text = if !enum_values.is_empty() {
        spelling::is_distinct(text, &enum_values).then(|| misalign_enum_value(text, injector)).flatten()
    } else if cursor.schema["const"] == text {
        spelling::change_case_style(text, injector).filter(|_| injector.try_apply_randomly(Corruption::TagSpelling))
    } else if let Some(format) = cursor.schema["format"].as_str() {
        reformat_date(format, text, injector).filter(|_| injector.try_apply_randomly(Corruption::DateFormat))
    } else if cursor.requires_type("string")
        && is_literal(text)
        && injector.try_apply_randomly(Corruption::StringAsLiteral)
    {
        return Node::Literal(text.to_owned());
    } else {
        None
    };
    corrupted_text.map_or_else(|| Node::Text(text.to_owned()), Node::Quoted)
}

fn is_literal(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text == "true" || text == "false" || text.splitn(2, '.').all(is_digits)
}

fn misalign_enum_value(text: &str, injector: &mut CorruptionInjector) -> Option<String> {
    let restyled_text =
        spelling::change_case_style(text, injector).filter(|_| injector.try_apply_randomly(Corruption::EnumSpelling));
    restyled_text
        .or_else(|| spelling::insert_typo(text, injector).filter(|_| injector.try_apply_randomly(Corruption::EnumTypo)))
        .or_else(|| {
            (is_alphabetic_phrase(text) && injector.try_apply_randomly(Corruption::EnumPhrase))
                .then(|| format!("{} {text}", injector.choose_item(&["probably", "It is"])))
        })
}

fn reformat_date(format: &str, text: &str, injector: &mut CorruptionInjector) -> Option<String> {
    match (format, &text.split('-').collect::<Vec<_>>()[..]) {
        ("date-time", _) if text.contains('T') => Some(text.replace('T', " ")),
        ("date", _) if injector.rng.bool() => Some(text.replace('-', "/")),
        ("date", [year, month, day]) => {
            let month = MONTHS.split(' ').nth(month.parse::<usize>().ok()?.checked_sub(1)?)?;
            Some(format!("{month} {}, {year}", day.trim_start_matches('0')))
        }
        _ => None,
    }
}
