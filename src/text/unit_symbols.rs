//! Unit symbols, in which letter case has a meaning: `mW` and `MW`, `Mb` and `MB`.

/// Symbols that take a metric or binary prefix.
const BASE_UNITS: &[&str] = &[
    "m", "g", "s", "A", "mol", "Hz", "N", "Pa", "J", "W", "Wh", "V", "VA", "Ah", "F", "Ω", "S", "T", "H", "l", "L",
    "M", "eV", "Sv", "Gy", "Bq", "Eq", "IU", "b", "B", "bit", "bps", "Bps", "bar", "cal",
];

const PREFIXES: &[&str] =
    &["p", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "K", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti"];

/// Returns whether `source_text` changes the case of a unit symbol in the enum value `declared_name`. `enum_values`
/// distinguishes a single-case symbol (`MB` beside `GB`) from an abbreviation (`MB` beside `ON`).
pub(crate) fn has_unit_case_conflict<'a>(
    source_text: &str,
    declared_name: &str,
    enum_values: &(impl Iterator<Item = &'a str> + Clone),
) -> bool {
    split_letter_runs(source_text).zip(split_letter_runs(declared_name)).any(|(source_text, declared_name)| {
        // The litre has both symbols.
        if source_text == declared_name || source_text.replace('L', "l") == declared_name.replace('L', "l") {
            return false;
        }
        let Some(base_unit) = find_base_unit(declared_name) else { return false };
        let changes_meaning =
            source_text.chars().zip(declared_name.chars()).enumerate().any(|(index, (first, second))| {
                first != second
                    && (matches!(first, 'b' | 'B') || (index == 0 && matches!(first, 'm' | 'M' | 'p' | 'P')))
            });
        is_mixed_case_symbol(declared_name)
            || (changes_meaning && (is_mixed_case_symbol(source_text) || is_unit_enum(base_unit, enum_values.clone())))
    })
}

/// Returns whether `source_text` is a symbol that a case-insensitive field name would not denote: `Mb` for `size_mb`.
pub(crate) fn is_confusable_symbol(source_text: &str) -> bool {
    matches!(source_text, "Kb" | "Mb" | "Gb" | "Tb" | "Kib" | "Mib" | "Gib" | "MBps" | "mHz" | "Mg" | "Mm")
}

fn split_letter_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty())
}

/// Returns the base unit of a symbol that has a prefix.
fn find_base_unit(symbol: &str) -> Option<&str> {
    PREFIXES.iter().filter_map(|prefix| symbol.strip_prefix(prefix)).find(|rest| BASE_UNITS.contains(rest))
}

fn is_mixed_case_symbol(text: &str) -> bool {
    // `Ms` is a title.
    find_base_unit(text).is_some()
        && text.contains(char::is_lowercase)
        && text.contains(char::is_uppercase)
        && text != "Ms"
}

/// Returns whether `base_unit` occurs in two enum values, and in at least a third of them.
fn is_unit_enum<'a>(base_unit: &str, enum_values: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_same_unit = |run: &str| run == base_unit || find_base_unit(run) == Some(base_unit);
    let unit_count = enum_values.clone().filter(|value| split_letter_runs(value).any(is_same_unit)).count();
    unit_count >= 2 && unit_count * 3 >= enum_values.count()
}
