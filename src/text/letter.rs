//! Character classes by script.

/// Returns whether `c` is a letter of a script whose words are not delimited by spaces, or take suffixes without one.
#[inline]
pub(crate) fn is_unspaced_letter(c: char) -> bool {
    // The ranges of common Han, Hangul and kana letters avoid the slow lookup in `is_alphabetic`.
    c >= '\u{2e80}'
        && (matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | 'ぁ'..='ゖ' | 'ァ'..='ヺ')
            || c.is_alphabetic())
}

/// Returns whether `c` is a digit, or a letter of a script whose words are delimited by spaces.
#[inline]
pub(crate) fn is_spaced_letter(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric()
    } else {
        matches!(c, 'А'..='я' | 'à'..='ö') || !is_unspaced_letter(c) && c.is_alphanumeric()
    }
}
