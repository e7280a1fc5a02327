//! Detects the closing remarks and offers with which a model ends its response.

use super::classify::{Cues, classify_text, find_text_after_cue, has_cue};
use super::iter_sentences;
use crate::cost::text_threshold::MAX_CLOSING_LINE_BYTES;

/// Returns whether every sentence of `line` is a closing remark or offer.
pub(crate) fn is_closing_line(line: &str) -> bool {
    let mut sentences = iter_sentences(line).peekable();
    line.len() <= MAX_CLOSING_LINE_BYTES && sentences.peek().is_some() && sentences.all(is_closing_sentence)
}

/// Returns whether `line` ends with an offer of further assistance.
pub(crate) fn ends_with_assistance_offer(line: &str) -> bool {
    let last_sentence = iter_sentences(line).next_back();
    last_sentence.is_some_and(|sentence| is_closing_sentence(sentence) && has_cue(sentence, Cues::ASSISTANCE))
}

fn is_closing_sentence(sentence: &str) -> bool {
    let cues = classify_text(sentence);
    cues.contains(Cues::CLOSING)
        || cues.contains(Cues::CLOSING_CONDITION | Cues::CLOSING_OFFER)
        || cues.contains(Cues::CLOSING_PREFIX)
            && find_text_after_cue(sentence, Cues::CLOSING_PREFIX).is_some_and(|rest| has_cue(rest, Cues::CLOSING))
}
