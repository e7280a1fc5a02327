//! The words for yes and no, in the languages of the lexicon.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::spelling::fold;
use super::vocabulary::{NO_WORDS, YES_WORDS};

static FOLDED_WORDS: LazyLock<HashMap<String, bool>> = LazyLock::new(|| {
    YES_WORDS.iter().map(|word| (fold(word), true)).chain(NO_WORDS.iter().map(|word| (fold(word), false))).collect()
});

/// Returns the boolean that `word` denotes, regardless of case, accents, quotes and a final stop: `Sí`, `nein`, `否`.
///
/// `word` must be a whole value or be set off by punctuation. Inside a sentence, `si` is "if" and `是` is "is".
pub(crate) fn parse_boolean_word(word: &str) -> Option<bool> {
    let word = word.trim_start_matches('¡');
    // `N/O` and `s.i.m` are abbreviations.
    let has_separator = word.trim_matches(|c: char| !c.is_alphanumeric()).contains(['/', '.']);
    FOLDED_WORDS.get(fold(word).trim_end_matches('!')).copied().filter(|_| !has_separator)
}
