//! Detects a value that is only an example or a format, in place of an answer that the model could not give.

use crate::byte_search::find_char;
use crate::cost::text_threshold::{MAX_INTRODUCTION_BYTES, MAX_REFUSAL_BYTES};
use crate::schema::Schema;
use crate::text::classify::{CueCache, Cues, classify_text, has_cue};
use crate::text::{get_last_sentence, is_clause_end, iter_sentences, iter_words};

const ILLUSTRATION_CUES: Cues = Cues::EXAMPLE.union(Cues::EXAMPLE_NOUN).union(Cues::PLACEHOLDER);
const NO_ANSWER_CUES: Cues = Cues::REFUSAL.union(Cues::MISSING_INPUT).union(Cues::INPUT_REQUEST);

fn get_suffix(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Returns the last sentence of `text_before`, which precedes a value or the fence that opens it.
pub(crate) fn get_introduction(text_before: &str) -> &str {
    let window = get_suffix(text_before, MAX_INTRODUCTION_BYTES).trim_end();
    let without_label = window.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let text = if without_label.ends_with("```") { without_label } else { window };
    get_last_sentence(text.trim_end_matches(|c: char| c.is_whitespace() || matches!(c, '`' | '>' | '。')))
}

/// Returns whether the value between `text_before` and `text_after` illustrates an answer that was not given.
pub(crate) fn is_example_in_refusal(
    text_before: &str,
    text_after: &str,
    schema: &Schema,
    cue_cache: &CueCache<2>,
) -> bool {
    let explanation = get_suffix(text_before, MAX_REFUSAL_BYTES);
    let sentence_after = get_next_sentence(text_after);
    let introduction = get_introduction(explanation);
    let cues = cue_cache.classify_text(introduction);
    if !cues.intersects(ILLUSTRATION_CUES) || cues.contains(Cues::INPUT_REFERENCE) && refers_only_to_input(introduction)
    {
        return is_disclaimer(sentence_after, cue_cache)
            && (has_cue(explanation, NO_ANSWER_CUES) || has_cue(sentence_after, NO_ANSWER_CUES));
    }
    // In `Some are missing (for example, the tax), so here is the rest:` the example is not the value.
    let last_clause = introduction.rsplit_once([',', ';', '，']).map(|(_, clause)| clause);
    let has_own_clause = last_clause
        .is_some_and(|clause| classify_text(clause) & (Cues::CONTRAST | ILLUSTRATION_CUES) == Cues::CONTRAST);
    if has_own_clause && cues.intersects(NO_ANSWER_CUES) && !cues.contains(Cues::PLACEHOLDER) {
        return false;
    }
    // `For example, no tax is shown.` is complete without the value.
    let is_complete_sentence = cues.contains(Cues::EXAMPLE_LABEL)
        && introduction.ends_with('.')
        && introduction.contains(',')
        && !cues.intersects(Cues::PLACEHOLDER | Cues::CONDITIONAL);
    // `I couldn't find the date, so it is a placeholder:`
    let is_about_field = !cues.intersects(Cues::EXAMPLE | Cues::EXAMPLE_NOUN | Cues::CONDITIONAL)
        && cues.intersects(Cues::POSSIBLE_REFUSAL | Cues::MISSING_INPUT)
        && iter_words(introduction).filter(|word| schema.is_known_key(word)).count() == 1
        && schema.iter_keys().nth(1).is_some();
    let is_example = cues.intersects(Cues::EXAMPLE | Cues::EXAMPLE_NOUN);
    let cues = cue_cache.classify_text(explanation);
    // An apology may also be for a delay, or for a mistake in an earlier turn.
    let implies_no_answer = (cues.contains(Cues::QUESTION) || is_example && cues.contains(Cues::APOLOGY))
        && !cues.intersects(Cues::COURTESY | Cues::MISTAKE | Cues::AMENDMENT | Cues::REPLACEMENT);
    let has_no_answer =
        cues.intersects(NO_ANSWER_CUES) || implies_no_answer || has_cue(sentence_after, Cues::INPUT_REQUEST);
    has_no_answer && !is_complete_sentence && !is_about_field
}

/// Returns whether each word for an example in `introduction` denotes the input: `no email in the sample data:`.
fn refers_only_to_input(introduction: &str) -> bool {
    introduction.split(is_clause_end).map(classify_text).all(|cues| {
        !cues.intersects(ILLUSTRATION_CUES)
            || cues.contains(Cues::INPUT_REFERENCE) && !cues.intersects(Cues::PLACEHOLDER | Cues::HYPOTHETICAL)
    })
}

/// Returns the first sentence of `text_after`, up to the next bracket.
fn get_next_sentence(text_after: &str) -> &str {
    let window = &text_after[..text_after.floor_char_boundary(MAX_INTRODUCTION_BYTES)];
    let end = find_char(window, ['{', '[']).map_or(window.len(), |(offset, _)| offset);
    iter_sentences(&window[..end]).next().unwrap_or_default()
}

/// Returns whether `sentence` calls the value before it an example: `This is only a sample.`
fn is_disclaimer(sentence: &str, cue_cache: &CueCache<2>) -> bool {
    let other_uses = Cues::EXAMPLE_LABEL | Cues::CLOSING | Cues::OFFER | Cues::QUESTION | Cues::CONDITIONAL;
    let cues = cue_cache.classify_text(sentence);
    cues.contains(Cues::EXAMPLE_NOUN)
        && !sentence.trim_end().ends_with(':')
        && !sentence.contains('(')
        && !cues.intersects(other_uses)
}

/// Returns whether `gap`, the text between two values, has only fences and a word such as `or`.
pub(super) fn is_enumeration_gap(gap: &str) -> bool {
    gap.len() <= MAX_INTRODUCTION_BYTES && {
        let text = get_introduction(gap);
        !gap.contains([':', '：']) && iter_words(text).nth(1).is_none() || has_cue(text, Cues::ALTERNATIVE)
    }
}
