//! Alternative spellings of keys, enum values and tool names.

use crate::injector::CorruptionInjector;

/// Returns whether `name` is in `names` and is unique after case and separator normalization.
pub(crate) fn is_distinct(name: &str, names: &[&str]) -> bool {
    let normalize_name = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    names.contains(&name) && names.iter().filter(|other| normalize_name(other) == normalize_name(name)).count() == 1
}

/// Converts the `snake_case` `name` to a random case style. Returns `None` if it is unchanged.
pub(crate) fn change_case_style(name: &str, injector: &mut CorruptionInjector) -> Option<String> {
    if !name.split('_').all(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic())) {
        return None;
    }
    let capitalize_word = |word: &str| word[..1].to_uppercase() + &word[1..];
    let pascal_case: String = name.split('_').map(capitalize_word).collect();
    let styled_name = match injector.rng.u8(..4) {
        0 => name.to_uppercase(),
        1 => name.replace('_', "-"),
        2 => name[..1].to_owned() + &pascal_case[1..],
        _ => pascal_case,
    };
    (styled_name != name).then_some(styled_name)
}

/// Deletes, duplicates or transposes an interior letter of `name`, which must have at least 8 letters.
pub(crate) fn insert_typo(name: &str, injector: &mut CorruptionInjector) -> Option<String> {
    let mut letters: Vec<char> = name.chars().collect();
    if letters.len() < 8 || !letters.iter().all(char::is_ascii_alphabetic) {
        return None;
    }
    let index = injector.rng.u32(3..letters.len() as u32 - 2) as usize;
    match injector.rng.u8(..3) {
        0 => drop(letters.remove(index)),
        1 => letters.insert(index, letters[index]),
        _ => letters.swap(index, index + 1),
    }
    Some(String::from_iter(letters)).filter(|misspelling| misspelling != name)
}

/// Returns whether exactly one of `names` is within edit distance 2 of `misspelling`.
pub(crate) fn has_unique_match(misspelling: &str, names: &[&str]) -> bool {
    names.iter().filter(|name| strsim::osa_distance(name, misspelling) <= 2).count() == 1
}
