//! Detects a sentence after the last value that retracts it, or corrects it without a new value: `Correction: the age
//! is 37.`

use crate::cost::text_threshold::{MAX_ASSERTION_COUNT, MAX_CORRECTION_BYTES};
use crate::index::ItemIndex;
use crate::schema::Schema;
use crate::search::Search;
use crate::span::Span;
use crate::text::classify::{CueCache, Cues, classify_text, has_cue};
use crate::text::vocabulary::COPULAS;
use crate::text::{is_unspaced_letter, iter_sentences, iter_words, split_sentences, split_words};

impl Search<'_> {
    /// Returns the span of a correction sentence after `last_span`, the last candidate. The result must be aligned.
    pub(super) fn find_correction_after(&self, last_span: Span) -> Option<Span> {
        let input = self.context.input;
        let answer = self.buffers.tape.nodes[self.buffers.values.items[ItemIndex::ROOT].node.unpack()].span();
        if last_span.end() == input.len() || last_span.end() < self.last_segment_start || answer.end > last_span.end {
            return None;
        }
        let sentence = find_correction(
            input.get(last_span.end()..)?,
            answer.slice_text(input),
            self.context.schema,
            &self.cue_cache,
        )?;
        input.substr_range(sentence.trim()).map(|range| Span::new(range.start, range.end))
    }
}

/// Returns the sentence of `text_after` that retracts or corrects `answer`.
fn find_correction<'a>(text_after: &'a str, answer: &str, schema: &Schema, cue_cache: &CueCache<2>) -> Option<&'a str> {
    let window = &text_after[..text_after.floor_char_boundary(MAX_CORRECTION_BYTES)];
    if !window.contains(char::is_alphanumeric) {
        return None;
    }
    // As for a call, a retraction is in the rest of the value's sentence or in the next one.
    let suffix = split_sentences(window).next()?;
    // The value's own sentence may disown it: `The output {…} was incorrect.`
    let suffix_cues = cue_cache.classify_text(suffix);
    if suffix_cues.intersects(Cues::MISTAKE | Cues::DECLINE)
        && !suffix_cues.intersects(Cues::CONDITIONAL | Cues::COURTESY)
    {
        return Some(suffix);
    }
    let mut adjacent_sentences = std::iter::once(suffix).chain(iter_sentences(&window[suffix.len()..]).next());
    adjacent_sentences.find(|sentence| cue_cache.classify_text(sentence).is_retraction()).or_else(|| {
        // A capital letter may also start a sentence: `Note: Actually, …`.
        let starts_sentence = |&(offset, word): &(usize, &str)| {
            let mut bytes_before = window.as_bytes()[..offset].iter();
            word.starts_with(char::is_uppercase)
                || bytes_before
                    .rposition(|byte| !matches!(byte, b' ' | b'*' | b'('))
                    .is_none_or(|last_offset| window[..=last_offset].ends_with(['.', '!', '?', '\n', '。']))
        };
        split_words(window)
            .filter(starts_sentence)
            .filter_map(|(offset, _)| split_sentences(&text_after[offset..]).next())
            .find(|sentence| {
                sentence.len() <= MAX_CORRECTION_BYTES
                    && cue_cache.has_cue(sentence, Cues::CORRECTION_OPENER)
                    && is_correction_sentence(sentence, answer, schema)
            })
    })
}

/// Returns whether `sentence`, which opens like a correction, declares `answer` wrong or asserts a value that it lacks.
fn is_correction_sentence(sentence: &str, answer: &str, schema: &Schema) -> bool {
    // `Correction: …`
    let has_label = sentence.split_once([':', '：']).is_some_and(|(label, rest)| {
        iter_words(label).nth(1).is_none()
            && has_cue(label, Cues::REPLACEMENT | Cues::REVISION)
            && rest.contains(char::is_alphanumeric)
    });
    let is_new = |word: &str| !iter_words(answer).any(|other| other.eq_ignore_ascii_case(word));
    let is_new_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && is_new(word);
    // `Actually, it is 37`, `Actually, the city is Bergen`
    let words: Vec<&str> = iter_words(sentence).collect();
    let is_assertion_word = |word: &str| COPULAS.contains_ignore_case(word) || has_cue(word, Cues::CORRECTION_OPENER);
    let assertions = (1..words.len()).filter(|&index| is_assertion_word(words[index - 1]));
    let asserts_value = assertions.take(MAX_ASSERTION_COUNT).any(|index| {
        let is_name = words[index].starts_with(char::is_uppercase);
        is_new_number(words[index])
            || is_name && index > 1 && schema.is_known_key(words[index - 2]) && is_new(words[index])
    });
    // In any language: the sentence has only one number, which ends it or is in a script without spaces.
    let mut numbers = sentence.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    let states_number = numbers.next().is_some_and(|number| {
        numbers.next().is_none()
            && (words.last() == Some(&number) || sentence.contains(is_unspaced_letter))
            && is_new(number)
    });
    classify_text(sentence).is_retraction() || has_label || asserts_value || states_number
}
