//! Units of measure and currencies, each with the spellings that name it.

use super::spelling::split_identifier;
use super::unit_symbols::is_confusable_symbol;
use super::{split_words, to_lowercase};

/// The spellings of one unit or currency.
type Unit = &'static [&'static str];

/// The units of each dimension. Single letters are spelled here in the case that they must have after a number.
const DIMENSIONS: &[&[Unit]] = &[
    // Time
    &[
        &["ns", "nanosecond"],
        &["µs", "μs", "microsecond"],
        &["ms", "msec", "milli", "millisecond"],
        &["s", "sec", "second", "秒"],
        &["min", "minute", "分钟"],
        &["h", "hr", "hour", "小时"],
        &["d", "day", "天"],
        &["night"],
        &["wk", "week", "周"],
        &["mo", "month", "个月"],
        &["yr", "year", "年", "岁"],
    ],
    // Length
    &[
        &["nm", "nanometer", "nanometre"],
        &["mm", "millimeter", "millimetre", "毫米"],
        &["cm", "centimeter", "centimetre", "厘米"],
        &["m", "meter", "metre", "米"],
        &["km", "kilometer", "kilometre", "公里"],
        &["in", "inch", "inches"],
        &["ft", "foot", "feet"],
        &["yd", "yard"],
        &["mi", "mile"],
    ],
    // Area
    &[&["m2", "m²", "sqm"], &["sqft", "ft2", "ft²", "sq ft"], &["ha", "hectare"], &["acre"]],
    // Mass
    &[
        &["mg", "milligram"],
        &["mcg", "µg", "μg", "ug", "microgram"],
        &["g", "gram", "gramme", "克"],
        &["kg", "kilo", "kilogram", "公斤", "千克"],
        &["t", "tonne", "ton", "吨"],
        &["oz", "ounce"],
        &["lb", "pound"],
    ],
    // Volume
    &[&["ml", "milliliter", "millilitre", "毫升"], &["l", "L", "liter", "litre", "升"], &["gal", "gallon"], &["cup"]],
    // Data
    &[
        &["byte"],
        &["kb", "kilobyte"],
        &["mb", "megabyte"],
        &["gb", "gigabyte"],
        &["tb", "terabyte"],
        &["kib"],
        &["mib"],
        &["gib"],
    ],
    // Bandwidth
    &[&["mbps"]],
    // Temperature
    &[
        &["°c", "C", "℃", "celsius", "centigrade", "degrees celsius", "degrees c", "degc"],
        &["°f", "F", "℉", "fahrenheit", "degrees fahrenheit", "degrees f", "degf"],
        &["kelvin"],
    ],
    // Angle
    &[&["°", "deg", "degree"]],
    // Speed
    &[&["km/h", "kmh", "kph"], &["mph"], &["m/s", "mps"]],
    // Power
    &[&["W", "watt"], &["kw", "kilowatt"]],
    // Energy
    &[&["kwh"]],
    // Voltage
    &[&["V", "volt"]],
    // Frequency
    &[&["hz", "hertz"], &["mhz"], &["ghz"]],
    // Food energy
    &[&["kcal", "cal", "calorie"]],
    // Resolution
    &[&["px", "pixel"]],
    // Rate
    &[&["bpm"], &["rpm"]],
];

/// One currency per row, starting with its code. A shared symbol occurs in each of its rows.
const CURRENCIES: &[Unit] = &[
    &["usd", "$", "us$", "dollar"],
    &["cad", "$", "c$", "ca$", "dollar"],
    &["aud", "$", "a$", "au$", "dollar"],
    &["nzd", "$", "nz$", "dollar"],
    &["sgd", "$", "s$", "dollar"],
    &["hkd", "$", "hk$", "dollar"],
    &["mxn", "$", "peso"],
    &["brl", "r$", "reais"],
    &["eur", "€", "euro"],
    &["gbp", "£", "sterling"],
    &["jpy", "¥", "￥", "yen", "円"],
    &["cny", "¥", "￥", "rmb", "yuan", "元"],
    &["inr", "₹", "rupee"],
    &["krw", "₩"],
    &["rub", "₽", "ruble", "rouble"],
    &["chf", "franc"],
    &["sek", "kr"],
    &["nok", "kr"],
    &["dkk", "kr"],
    &["pln", "zł"],
    &["czk", "kč"],
    &["huf", "forint"],
    &["uah", "₴"],
    &["ils", "₪", "shekel"],
    &["thb", "฿", "baht"],
    &["vnd", "₫"],
    &["ngn", "₦", "naira"],
    &["zar"],
    &["aed", "dirham"],
    &["idr", "rupiah"],
    &["₺", "lira"],
    &["btc", "₿", "bitcoin"],
];

/// Words that scale the unit of a field, as in `price_cents`.
const SCALE_WORDS: &[&str] = &["cent", "pence", "penny", "minor", "thousand", "million", "billion"];

/// Spellings that are also common words, and so denote a unit only at the end of a field name.
const AMBIGUOUS_SPELLINGS: &[&str] = &["in", "min", "second", "s", "d", "h", "m", "t", "g", "l", "C", "F", "V", "W"];

/// A field's name and description, from which its unit is inferred.
pub(crate) struct Hints {
    name: Vec<String>,
    description: String,
}

impl Hints {
    pub(crate) fn new(name: &str, descriptions: [&str; 2]) -> Self {
        Self { name: split_identifier(name), description: descriptions.join(" ").to_lowercase() }
    }

    /// Returns whether `word`, in the singular or plural, is part of the field name.
    pub(crate) fn is_in_name(&self, word: &str) -> bool {
        self.name.iter().any(|name_word| is_same_noun(name_word, word))
    }

    pub(crate) fn indicates_percent(&self) -> bool {
        ["percent", "percentage", "pct", "%", "百分"].iter().any(|word| self.contains_spelling(word))
    }

    fn contains_spelling(&self, spelling: &str) -> bool {
        self.name_contains(spelling) || self.description_contains(spelling)
    }

    fn name_contains(&self, spelling: &str) -> bool {
        if AMBIGUOUS_SPELLINGS.contains(&spelling) {
            let last = self.name.last().filter(|_| self.name.len() > 1);
            last.is_some_and(|last| last.eq_ignore_ascii_case(spelling))
                || (spelling.len() > 2
                    && self.name.iter().any(|name_word| name_word.strip_suffix('s') == Some(spelling)))
        } else {
            self.is_in_name(spelling)
                || (!spelling.is_ascii() && self.name.iter().any(|name_word| name_word.contains(spelling)))
        }
    }

    fn description_contains(&self, spelling: &str) -> bool {
        self.find_in_description(spelling).next().is_some()
    }

    /// Returns the text before each occurrence of `spelling` in the description.
    fn find_in_description(&self, spelling: &str) -> impl Iterator<Item = &str> {
        let text = self.description.as_str();
        let offsets: Vec<usize> = if spelling.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let (is_ambiguous, lower_spelling) = (AMBIGUOUS_SPELLINGS.contains(&spelling), to_lowercase(spelling));
            let is_occurrence = |&(offset, word): &(usize, &str)| {
                let is_plural = spelling.len() > 2 && word.strip_suffix('s') == Some(spelling);
                // `km/h` is a separate unit.
                let is_speed = ["/h", "/s"].iter().any(|divisor| text[offset + word.len()..].starts_with(divisor));
                !is_speed
                    && (is_plural
                        || (is_same_noun(word, &lower_spelling) && (!is_ambiguous || introduces_unit(&text[..offset]))))
            };
            split_words(text).filter(is_occurrence).map(|(offset, _)| offset).collect()
        } else {
            text.match_indices(spelling).map(|(offset, _)| offset).collect()
        };
        offsets.into_iter().map(move |offset| &text[..offset])
    }

    fn has_unit_in_name(&self, unit: Unit) -> bool {
        unit.iter().any(|spelling| self.name_contains(spelling))
    }

    /// Returns whether the description declares `unit`, as in "in seconds" or "(kg)".
    fn declares_unit(&self, unit: Unit) -> bool {
        unit.iter().any(|spelling| self.find_in_description(spelling).any(introduces_unit))
    }

    /// Returns whether the description has `unit` other than as a divisor.
    fn mentions_unit(&self, unit: Unit) -> bool {
        let is_divisor = |text_before: &str| text_before.ends_with("per ") || text_before.ends_with('/');
        unit.iter().any(|spelling| self.find_in_description(spelling).any(|text_before| !is_divisor(text_before)))
    }

    /// Returns whether `source_text` is the field's unit of measure, or `None` if it is not a unit.
    pub(crate) fn allows_measure(&self, source_text: &str) -> Option<bool> {
        let find_unit = |source_text: &str| list_measures().find(|unit| is_spelling_of(unit, source_text));
        let is_unit_in_name = |unit: Unit| unit.iter().any(|spelling| self.is_in_name(spelling));
        if let Some((numerator, denominator)) = source_text
            .split_once('/')
            .and_then(|(numerator, denominator)| find_unit(numerator).zip(find_unit(denominator)))
            && is_unit_in_name(numerator)
            && is_unit_in_name(denominator)
        {
            return Some(true);
        }
        let unit = find_unit(source_text)?;
        // The name takes precedence over the description, which may mention other units.
        let name_unit_count = list_measures().filter(|unit| self.has_unit_in_name(unit)).count();
        let is_named = if name_unit_count > 0 {
            // In `speed_km_h` and `price_per_kg`, one unit alone is not the field's.
            let is_divisor = self.name.iter().skip_while(|word| *word != "per").any(|word| is_spelling_of(unit, word));
            self.has_unit_in_name(unit) && !is_divisor && (name_unit_count == 1 || self.is_in_name("per"))
        } else {
            // "In seconds, such as 0.5 for 500 ms" declares one unit and mentions another.
            let dimension = DIMENSIONS.iter().find(|dimension| dimension.contains(&unit))?;
            let mut other_units = dimension.iter().filter(|other| **other != unit);
            if self.declares_unit(unit) {
                !other_units.any(|other| self.declares_unit(other))
            } else {
                self.mentions_unit(unit) && !other_units.any(|other| self.mentions_unit(other))
            }
        };
        Some(is_named && !self.is_scaled() && !is_confusable_symbol(source_text))
    }

    /// Returns whether the field may be a count of `noun`, and is not a measure: `dose_mg` counts no "units".
    pub(crate) fn may_count(&self, noun: &str) -> bool {
        let is_in_name = self.is_in_name(noun);
        let is_unit = |word: &String| {
            // `visits_last_month` and `guests_min` are counts.
            let is_qualifier = matches!(word.as_str(), "day" | "night" | "week" | "month" | "year")
                || (is_in_name && AMBIGUOUS_SPELLINGS.contains(&word.as_str()));
            !is_qualifier && list_units().any(|unit| is_spelling_of(unit, word) && self.has_unit_in_name(unit))
        };
        let has_unit_in_name = self.name.iter().take_while(|word| *word != "per").any(is_unit);
        !has_unit_in_name && (is_in_name || !list_units().any(|unit| self.declares_unit(unit)))
    }

    /// Returns whether the field declares no currency other than `source_text`, or `None` if that is not a currency.
    pub(crate) fn allows_currency(&self, source_text: &str) -> Option<bool> {
        if !is_currency(source_text) {
            return None;
        }
        // A code takes precedence over a symbol, and the name over the description.
        let predicates: [&dyn Fn(Unit) -> bool; 4] = [
            &|currency| self.name_contains(currency[0]),
            &|currency| self.has_unit_in_name(currency),
            &|currency| self.description_contains(currency[0]),
            &|currency| currency.iter().any(|spelling| self.description_contains(spelling)),
        ];
        let is_named = predicates.into_iter().find(|is_named| CURRENCIES.iter().any(|currency| is_named(currency)));
        let is_compatible = is_named.is_none_or(|is_named| {
            CURRENCIES.iter().any(|currency| is_spelling_of(currency, source_text) && is_named(currency))
        });
        Some(is_compatible && !self.is_scaled())
    }

    fn is_scaled(&self) -> bool {
        SCALE_WORDS.iter().any(|scale| self.contains_spelling(scale))
    }
}

fn list_measures() -> impl Iterator<Item = Unit> {
    DIMENSIONS.iter().copied().flatten().copied()
}

fn list_units() -> impl Iterator<Item = Unit> {
    list_measures().chain(CURRENCIES.iter().copied())
}

pub(crate) fn is_currency(source_text: &str) -> bool {
    !source_text.is_empty() && CURRENCIES.iter().any(|currency| is_spelling_of(currency, source_text))
}

/// Returns whether `text_before`, a part of a description, introduces the field's unit.
fn introduces_unit(text_before: &str) -> bool {
    text_before.ends_with(['(', '['])
        || text_before == "in "
        || [" in ", "(in "].iter().any(|end| text_before.ends_with(end))
}

fn is_spelling_of(unit: &[&str], source_text: &str) -> bool {
    // Single letters are case-sensitive (`5M`, `5m`); longer spellings are not.
    if source_text.len() == 1 {
        return unit.contains(&source_text);
    }
    let source_text = to_lowercase(source_text);
    unit.iter().any(|&spelling| {
        source_text == spelling || (spelling.len() > 1 && source_text.strip_suffix('s') == Some(spelling))
    })
}

/// Returns whether the lower-case words `first` and `second` differ by at most an English plural suffix.
pub(crate) fn is_same_noun(first: &str, second: &str) -> bool {
    list_singular_forms(first).any(|singular| singular == second)
        || list_singular_forms(second).any(|singular| singular == first)
}

/// Iterates over `word` and its possible singular forms.
pub(crate) fn list_singular_forms(word: &str) -> impl Iterator<Item = String> {
    [("", ""), ("s", ""), ("es", ""), ("ies", "y")].into_iter().filter_map(move |(plural, singular)| {
        let stem = word.strip_suffix(plural).filter(|stem| plural.is_empty() || stem.len() > 1)?;
        Some(format!("{stem}{singular}"))
    })
}
