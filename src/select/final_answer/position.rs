//! An enum value or a yes/no that is the answer by its position: it opens the reply, or closes it after a colon.

use super::retraction::{MENTION_CUES, StatedValue, is_hedged_by_suffix, is_retracted};
use super::value_text::{split_explanation, trim_value};
use super::{Answer, Notation};
use crate::cost::text_threshold::{MAX_INTRODUCTION_BYTES, MAX_NAME_BYTES};
use crate::options::Limit;
use crate::search::{Failure, Search, get_introduction};
use crate::text::answer_label::{skip_courtesy, trim_decoration};
use crate::text::classify::{Cues, classify_text, has_cue};
use crate::text::closing::is_closing_line;
use crate::text::vocabulary::{CAUSAL_CONJUNCTIONS, FILLER_WORDS, UNCERTAINTY_WORDS};
use crate::text::{find_sentence_end, is_clause_end};

impl<'a> Search<'a> {
    /// Returns the value that opens or closes `text`. Fails if it is retracted.
    pub(super) fn find_positional_answer(&mut self, text: &'a str) -> Result<Option<Answer<'a>>, Failure> {
        let Some((answer, text_after)) = self.find_opening_answer(text)? else {
            return Ok(self.find_closing_answer(text)?);
        };
        let value = self.get_stated_value(&answer)?;
        let suffix = &text_after[..find_sentence_end(text_after)];
        let next_sentence = text_after.trim_start_matches(|c: char| !c.is_alphanumeric());
        let next_sentence = &next_sentence[..find_sentence_end(next_sentence)];
        // In `Yes, please send the text` and `No, I cannot help`, the word answers another question.
        if has_cue(text_after, Cues::INPUT_REQUEST) || has_cue(next_sentence, Cues::REFUSAL) {
            return Err(Failure::NotFound);
        }
        let is_boolean = matches!(value, StatedValue::Boolean(_));
        // `No. 5` is a number, and an offer of help before a question is not a verdict.
        let is_abbreviation = text_after.strip_prefix(". ").is_some_and(|rest| rest.starts_with(char::is_numeric))
            && matches!(value, StatedValue::Boolean(false));
        let is_offer = has_cue(next_sentence, Cues::ASSISTANCE)
            && text_after.trim_end().ends_with(['?', '？'])
            && !is_closing_line(next_sentence);
        if is_abbreviation || is_boolean && is_offer {
            return Err(Failure::NotFound);
        }
        let first_clause = suffix.split(is_clause_end).find(|clause| clause.contains(char::is_alphanumeric));
        let is_conditional = is_boolean
            && first_clause.map(classify_text).is_some_and(|cues| cues.contains(Cues::CAVEAT | Cues::CONDITIONAL));
        if is_conditional || is_hedged_by_suffix(suffix) || is_retracted(&value, text_after, true) {
            return Err(Failure::UnassertedValue(answer.candidate.span));
        }
        Ok(Some(answer))
    }

    /// Returns the value that opens `text` and is set off from the rest, and that rest.
    pub(super) fn find_opening_answer(&mut self, text: &'a str) -> Result<Option<(Answer<'a>, &'a str)>, Limit> {
        let text = skip_courtesy(text);
        let content = trim_decoration(text).trim_start_matches('¡');
        let window = &content[..content.floor_char_boundary(MAX_NAME_BYTES)];
        let mut head = split_explanation(window).0;
        // Emphasis sets the value off too, unless the sentence continues: `**Positive** reviews are rare.`
        if let Some((emphasized, rest)) = head.split_once("** ")
            && rest.starts_with(char::is_uppercase)
        {
            head = emphasized;
        }
        // An enum value may itself contain punctuation: `Yes, partially`.
        let first_sentence = window[..find_sentence_end(window)].trim_end_matches(['.', '\n', '。']);
        let separator_ends = first_sentence.match_indices([',', ':', '(', '—']).map(|(offset, _)| offset);
        for end in separator_ends.chain([first_sentence.len()]) {
            let name = first_sentence[..end].trim_end();
            let extends_head = name.get(head.len()..).is_some_and(|rest| rest.contains(char::is_alphanumeric));
            if extends_head && self.read_exact_name(name)?.is_some() {
                head = name;
            }
        }
        let rest = &content[head.len()..];
        let Some(answer) = self.read_exact_name(head)?.filter(|_| rest.contains(char::is_alphanumeric) || head != text)
        else {
            return Ok(None);
        };
        // After a comma, an enum value may be the first of several adjectives: `Positive, upbeat reviews are rare.`
        let is_adjective = rest.strip_prefix(", ").is_some_and(|words| {
            !head.ends_with('*')
                && [&CAUSAL_CONJUNCTIONS, &FILLER_WORDS].iter().all(|list| list.strip_leading_words(words).is_none())
        }) && !matches!(self.get_stated_value(&answer)?, StatedValue::Boolean(_));
        Ok((!is_adjective).then_some((answer, rest)))
    }

    /// Returns the value that is alone on the last line of `text`, after a sentence that ends with a colon.
    fn find_closing_answer(&mut self, text: &'a str) -> Result<Option<Answer<'a>>, Limit> {
        let mut lines =
            text.lines().rev().filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"));
        let Some(last_line) = lines.find(|line| !is_closing_line(line)) else { return Ok(None) };
        let previous_line = lines.next().unwrap_or_default().trim_end_matches([' ', '*']);
        let Some(introduction) = previous_line.strip_suffix([':', '：']).map(get_introduction) else {
            return Ok(None);
        };
        let last_clause = introduction.rsplit(is_clause_end).next().unwrap_or_default();
        let is_mention = has_cue(last_clause, MENTION_CUES | Cues::HEDGE | Cues::EXCLUSION | Cues::ALTERNATIVE)
            || has_cue(introduction, Cues::EXAMPLE | Cues::PLACEHOLDER | Cues::CONDITIONAL | Cues::ALTERNATIVE)
            || has_cue(&text[..text.floor_char_boundary(MAX_INTRODUCTION_BYTES)], Cues::REFUSAL)
            || UNCERTAINTY_WORDS.occurs_in(introduction);
        let Some(answer) = self.read_exact_name(trim_decoration(last_line))?.filter(|_| !is_mention) else {
            return Ok(None);
        };
        // Another value on a line of its own may answer another question, or the same one.
        for line in lines.filter(|line| line.len() <= MAX_NAME_BYTES) {
            let value_text = line.rsplit([':', '：']).next().unwrap_or(line);
            if self.read_exact_name(trim_decoration(value_text))?.is_some_and(|other| other.digest != answer.digest) {
                return Ok(None);
            }
        }
        Ok(Some(answer))
    }

    /// Returns the enum value or boolean that `text` spells with letters, and without a typo or another word.
    fn read_exact_name(&mut self, text: &'a str) -> Result<Option<Answer<'a>>, Limit> {
        let name = trim_value(text);
        if !name.contains(char::is_alphabetic) || name.contains(['?', '？', '/', '\\']) {
            return Ok(None);
        }
        let answer = self.read_answer(name, Notation::Text)?;
        let is_name = answer.is_exact
            && matches!(self.get_stated_value(&answer)?, StatedValue::Boolean(_) | StatedValue::Enum(..));
        Ok(is_name.then_some(answer))
    }
}
