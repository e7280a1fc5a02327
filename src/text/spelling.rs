//! Normalization of names for inexact comparison.

use unicode_normalization::UnicodeNormalization;

/// Returns `name` without case, accents, quotes and separators. Significant punctuation is kept, as in `C++`, `A-`,
/// `-1` and `1.5`.
pub(crate) fn fold(name: &str) -> String {
    let mut folded_name = String::with_capacity(name.len());
    fold_into(name, &mut folded_name);
    folded_name
}

pub(crate) fn fold_into(mut name: &str, folded_name: &mut String) {
    let end_bytes = [name.as_bytes().first(), name.as_bytes().last()];
    if !end_bytes.iter().all(|byte| byte.is_some_and(u8::is_ascii_alphanumeric)) {
        name = name
            .trim_matches(is_enclosing_character)
            .trim_end_matches(['.', '!', ':', '。'])
            .trim_matches(is_enclosing_character);
    }
    if name.is_ascii() {
        fold_chars(name.bytes().map(|byte| char::from(byte.to_ascii_lowercase())), folded_name);
    } else {
        let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
        // The round trip through upper case is full case folding: `ß` becomes `ss`, and `ς` becomes `σ`.
        let uppercase_chars =
            name.nfkd().filter(|c| !is_accent(c)).flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        fold_chars(uppercase_chars.flat_map(char::to_lowercase).map(normalize_dash), folded_name);
    }
    // A name that consists only of punctuation is kept unchanged.
    if folded_name.is_empty() {
        folded_name.push_str(name);
    }
}

/// Returns a checksum of the letters of `name` that [`fold`] does not change. Returns `None` unless `name` is ASCII,
/// apart from the `▁` of special tokens.
#[inline]
pub(crate) fn compute_folded_checksum(name: &str) -> Option<u8> {
    static LETTER_VALUES: [u8; 256] = {
        let (mut table, mut letter) = ([0; 256], b'a');
        while letter <= b'z' {
            table[letter as usize] = letter;
            table[letter.to_ascii_uppercase() as usize] = letter;
            letter += 1;
        }
        table
    };
    let (mut checksum, mut all_bits) = (0_u8, 0);
    for byte in name.bytes() {
        checksum = checksum.wrapping_add(LETTER_VALUES[usize::from(byte)]);
        all_bits |= byte;
    }
    (all_bits.is_ascii() || name.chars().all(|c| c.is_ascii() || c == '▁')).then_some(checksum)
}

fn is_enclosing_character(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '`' | '*' | '“' | '”' | '‘' | '’' | '「' | '」')
}

#[inline]
fn is_separator(c: char) -> bool {
    matches!(normalize_dash(c), ' ' | '_' | '-' | '.' | '/' | '\\' | '\'' | '’')
}

#[inline]
fn normalize_dash(c: char) -> char {
    if matches!(c, '–' | '‐' | '−') { '-' } else { c }
}

#[inline]
fn fold_chars(chars: impl Iterator<Item = char>, folded_name: &mut String) {
    folded_name.clear();
    let (mut separator, mut previous_char) = (None, None::<char>);
    for c in chars {
        if c.is_ascii_lowercase() {
            folded_name.push(c);
            separator = None;
            previous_char = Some(c);
            continue;
        }
        if is_separator(c) {
            separator = Some(c);
            continue;
        }
        match (separator.take(), previous_char) {
            (Some(sign @ ('-' | '.')), None) if c.is_ascii_digit() => folded_name.push(sign),
            (Some(_), Some('0'..='9')) if c.is_ascii_digit() => folded_name.push('_'),
            _ => {}
        }
        folded_name.push(c);
        previous_char = Some(c);
    }
    if separator == Some('-') {
        folded_name.push('-');
    }
}

/// Splits an identifier such as `maxWeightKg` or `max_weight_kg` into lower-case words.
pub(crate) fn split_identifier(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lowercase = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (follows_lowercase && c.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
        follows_lowercase = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Returns whether `source_name` and `declared_name`, which are equal when folded, have different digit separators, as
/// `1-5`, `1.5` and `1/5` do. An underscore matches any separator, because an identifier can have no other.
pub(crate) fn has_digit_separator_conflict(source_name: &str, declared_name: &str) -> bool {
    let mut pairs = find_digit_separators(source_name).zip(find_digit_separators(declared_name));
    pairs.any(|(first, second)| first != second && first != '_' && second != '_')
}

/// Returns the separator of each pair of adjacent digit runs in `name`.
fn find_digit_separators(name: &str) -> impl Iterator<Item = char> {
    let digit_span = name.trim_matches(|c: char| !c.is_ascii_digit());
    let separators = digit_span.split(|c: char| c.is_ascii_digit());
    separators
        .filter(|separator| !separator.is_empty() && separator.chars().all(is_separator))
        .map(|separator| separator.trim().chars().next().map_or(' ', normalize_dash))
}
