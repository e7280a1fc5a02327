//! Iterators over the sentences and the words of a text.

use crate::byte_search::find_char;

const TERMINATORS: [char; 6] = ['.', '!', '?', '\n', '。', '？'];
const APOSTROPHES: [char; 2] = ['\'', '’'];

/// Splits `text` into sentences, each including its terminator.
pub(crate) fn split_sentences(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    Sentences { rest: text }
}

struct Sentences<'a> {
    rest: &'a str,
}

impl<'a> Iterator for Sentences<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let end = find_char(self.rest, TERMINATORS).map_or(self.rest.len(), |(offset, c)| offset + c.len_utf8());
        let (sentence, rest) = self.rest.split_at(end);
        self.rest = rest;
        (end > 0).then_some(sentence)
    }
}

impl DoubleEndedIterator for Sentences<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let sentence = self.rest.split_inclusive(TERMINATORS).next_back()?;
        self.rest = &self.rest[..self.rest.len() - sentence.len()];
        Some(sentence)
    }
}

/// Iterates over the words of `text`. An apostrophe inside a word is kept.
pub(crate) fn iter_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    Words { rest: text }
}

struct Words<'a> {
    rest: &'a str,
}

#[inline(always)]
fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == APOSTROPHES[0] || c == APOSTROPHES[1]
}

/// Returns the offset of the first character of `text` from `offset` that does not satisfy `predicate`.
#[inline(always)]
fn skip_characters(text: &str, mut offset: usize, predicate: impl Fn(char) -> bool) -> usize {
    while let Some(&byte) = text.as_bytes().get(offset) {
        if byte.is_ascii() && predicate(char::from(byte)) {
            offset += 1;
        } else if !byte.is_ascii()
            && let Some(c) = text[offset..].chars().next().filter(|&c| predicate(c))
        {
            offset += c.len_utf8();
        } else {
            break;
        }
    }
    offset
}

#[inline(always)]
fn trim_final_apostrophes(word: &str) -> &str {
    if word.as_bytes().last().is_some_and(u8::is_ascii_alphanumeric) {
        word
    } else {
        word.trim_end_matches(APOSTROPHES)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let start = skip_characters(self.rest, 0, |c| !c.is_alphanumeric());
        let (head, rest) = self.rest.split_at(skip_characters(self.rest, start, is_word_character));
        self.rest = rest;
        (start < head.len()).then(|| trim_final_apostrophes(&head[start..]))
    }
}

impl DoubleEndedIterator for Words<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let head = self.rest.trim_end_matches(|c: char| !c.is_alphanumeric());
        self.rest = head.trim_end_matches(is_word_character);
        (!head.is_empty()).then(|| head[self.rest.len()..].trim_start_matches(APOSTROPHES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iterators_yield_the_same_items_in_both_directions() {
        let text = "'Don’t' ' stop…at 3.5’! 好。x";
        let words = ["Don’t", "stop", "at", "3", "5", "好", "x"];
        assert!(iter_words(text).eq(words) && iter_words(text).rev().eq(words.into_iter().rev()));
        let sentences = ["'Don’t' ' stop…at 3.", "5’!", " 好。", "x"];
        assert!(split_sentences(text).eq(sentences) && split_sentences(text).rev().eq(sentences.into_iter().rev()));
        assert_eq!((iter_words("' ").next(), split_sentences("").next()), (None, None));
    }
}
