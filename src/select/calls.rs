//! The policy for calls: decides from a call's position, and then from the cues around it, whether the model makes it.
//!
//! Under [`CallPolicy::Auto`] a phrase is needed to make an unmarked call after text, never to prevent one. So text in
//! an unknown language gives [`Decision::Ambiguous`].

use std::cell::OnceCell;

use crate::cost::text_threshold::{CALL_CONTEXT_BYTES, MAX_CONTINUATION_WORD_COUNT, MAX_PROGRESSIVE_WORD_COUNT};
use crate::options::CallPolicy;
use crate::span::Span;
use crate::text::classify::{CueCache, Cues, classify_text, find_text_after_cue, has_cue};
use crate::text::vocabulary::{
    ACTION_ENDINGS, ACTION_VERBS, ACTION_WORDS, NON_PROGRESSIVE_WORDS, OBJECT_MARKERS, PREVERBS, PROGRESSIVE_SUFFIXES,
    TIME_PREPOSITIONS, TOPIC_PARTICLES,
};
use crate::text::{
    begins_sentence, find_sentence_end, is_clause_end, is_unspaced_letter, iter_words, split_words, to_lowercase,
};

/// The model, or something else, cannot perform an action.
const IMPOSSIBLE: Cues = Cues::REFUSAL.union(Cues::INABILITY);
/// An action is impossible or is not performed.
const NEGATIVE: Cues = IMPOSSIBLE.union(Cues::NEGATION).union(Cues::DECLINE);
/// The model waits for the user's confirmation.
const ASKING: Cues = Cues::OFFER.union(Cues::PERMISSION_REQUEST);
/// The calls are shown rather than made.
const SHOWING: Cues = Cues::EXAMPLE.union(Cues::EXPLANATION);

/// How explicitly the structure of the input presents a call, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Prominence {
    /// It is inside a sentence.
    Inline,
    /// It has its own line, array or fence.
    Standalone,
    Marked,
}

/// What encloses a call, other than its markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Enclosure {
    None,
    Fence,
    /// Quotation marks or a code span.
    Quotation,
    /// A comment or a block quotation.
    Comment,
    /// An HTML comment in which the calls have their own lines. Some models use it in place of markers.
    BlockComment,
    /// A program, at its top level.
    Program,
    /// The body of a function, a loop or a branch.
    Block,
}

/// What is done with a group of calls, in ascending order of acceptance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Text,
    Ambiguous,
    Selected,
}

/// The earlier call that a call replaces, according to the preceding text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replacement {
    None,
    SameTool,
    LastCall,
}

/// The properties of a group of calls that follow from the structure of the input, in any language.
#[derive(Clone, Copy)]
pub(crate) struct CallPosition<'a> {
    pub(crate) prominence: Prominence,
    pub(crate) enclosure: Enclosure,
    pub(crate) has_markers: bool,
    /// Returns whether the calls begin a line, with no text since the start of the input or the previous calls.
    pub(crate) is_leading: &'a dyn Fn() -> bool,
    /// The decision for the previous group of calls.
    pub(crate) previous: Option<Decision>,
    /// An earlier call that is marked or standalone is not text.
    pub(crate) has_earlier_call: bool,
}

/// The text around a group of calls.
pub(crate) struct CallText<'a> {
    /// All text since the previous call.
    pub(crate) gap: &'a str,
    /// The end of `gap`.
    pub(crate) before: &'a str,
    /// The start of the text up to the next call.
    pub(crate) after: &'a str,
    /// The last sentence of `before`.
    sentence: &'a str,
    /// The start of `after` that continues the sentence of the calls.
    suffix: &'a str,
    cue_cache: CueCache<16>,
    /// The memoized result of [`Self::has_commitment`].
    has_commitment: OnceCell<bool>,
}

impl<'a> CallText<'a> {
    /// `span_before` and `span_after` are the text of `input` between the group and the previous and next calls.
    pub(crate) fn new(input: &'a str, span_before: Span, span_after: Span) -> Self {
        let (gap, after) = (span_before.slice_text(input), span_after.slice_text(input));
        let before = &gap[gap.ceil_char_boundary(gap.len().saturating_sub(CALL_CONTEXT_BYTES))..];
        let after = &after[..after.floor_char_boundary(CALL_CONTEXT_BYTES)];
        let ends_sentence =
            input[..span_after.start()].trim_end_matches([' ', '\t']).ends_with('\n') || begins_sentence(before, after);
        let suffix = if ends_sentence { "" } else { &after[..find_sentence_end(after)] };
        Self {
            gap,
            before,
            after,
            sentence: iter_sentences(before).last().unwrap_or(""),
            suffix,
            cue_cache: CueCache::new(),
            has_commitment: OnceCell::new(),
        }
    }

    /// Returns whether `before` is the entire gap.
    pub(crate) fn is_gap_short(&self) -> bool {
        self.gap.len() <= CALL_CONTEXT_BYTES
    }

    pub(crate) fn has_example_cue(&self) -> bool {
        self.has_cue(self.sentence, Cues::EXAMPLE)
    }

    /// Returns whether the sentence of the calls commits to them.
    pub(crate) fn has_commitment(&self) -> bool {
        *self.has_commitment.get_or_init(|| self.is_commitment(self.sentence))
    }

    pub(crate) fn classify_replacement(&self) -> Replacement {
        let (cues_before, cues) = (self.classify_text(self.before), self.classify_text(self.sentence));
        let is_correction = cues.intersects(Cues::MISTAKE | Cues::DOUBT) || cues_before.contains(Cues::REPLACEMENT);
        if cues_before.contains(Cues::TOOL_REPLACEMENT) {
            Replacement::LastCall
        } else if cues.contains(Cues::ALTERNATIVE) || is_correction && !cues.contains(Cues::ADDITION) {
            Replacement::SameTool
        } else {
            Replacement::None
        }
    }

    /// Applies `policy` to the calls at `position`.
    pub(crate) fn decide(&self, position: CallPosition<'_>, policy: CallPolicy) -> Decision {
        let CallPosition { enclosure, has_markers, .. } = position;
        match (policy, enclosure) {
            (_, Enclosure::None) if has_markers => self.decide_marked(position),
            (_, Enclosure::Block) | (CallPolicy::Auto | CallPolicy::Marked, Enclosure::Program) => Decision::Text,
            (CallPolicy::Marked, _) if !has_markers || enclosure != Enclosure::Fence => Decision::Text,
            (CallPolicy::Auto | CallPolicy::Marked, _) if has_markers && self.has_example_cue() => Decision::Text,
            _ => match self.decide_by_negative_cues(position) {
                Some(decision) => decision,
                None if enclosure == Enclosure::Comment => Decision::Ambiguous,
                None if policy == CallPolicy::Required => Decision::Selected,
                None if enclosure != Enclosure::BlockComment && self.is_allowed(position) => Decision::Selected,
                None => Decision::Ambiguous,
            },
        }
    }

    /// Decides on marked calls, which are made after text in any language.
    fn decide_marked(&self, position: CallPosition<'_>) -> Decision {
        let has_cue_before = |cues| self.has_cue(self.before, cues);
        if self.has_cue(self.sentence, Cues::EXAMPLE)
            && (has_cue_before(IMPOSSIBLE)
                || has_cue_before(Cues::CONDITIONAL | Cues::HYPOTHETICAL)
                    && (position.has_earlier_call || has_cue_before(NEGATIVE)))
        {
            Decision::Text
        } else if self.is_retracted() || self.follows_result(position) {
            Decision::Ambiguous
        } else {
            Decision::Selected
        }
    }

    /// Returns the decision for unmarked calls that a cue identifies as an example, a question or retracted.
    fn decide_by_negative_cues(&self, position: CallPosition<'_>) -> Option<Decision> {
        let (cues, suffix_cues) = (self.classify_text(self.sentence), self.classify_text(self.suffix));
        let next_cues = self.classify_text(self.get_next_sentence());
        let previous_cues = self.classify_text(self.get_previous_sentence());
        let is_inline = position.prominence == Prominence::Inline;
        let is_committed = || self.has_commitment();
        let is_past = (cues | suffix_cues).contains(Cues::PAST) && !is_committed();
        // "And for the evening, for example museums:" continues the task.
        let is_continuation = position.has_earlier_call && !is_inline && cues.contains(Cues::ADDITION);
        if self.is_illustration(position, cues) && !is_committed() {
            return Some(if is_continuation { Decision::Ambiguous } else { Decision::Text });
        }
        // After a call, a condition introduces a remark if it addresses the user. Otherwise it may introduce the next
        // step, or be another language's word: the Spanish "Se" is not the Portuguese "if".
        if position.has_earlier_call && self.opens_with_condition() && !is_committed() {
            let remark_cues = SHOWING | ASKING | Cues::HYPOTHETICAL | Cues::REPLACEMENT | Cues::USER_CONDITION;
            let is_remark = (cues | suffix_cues).intersects(remark_cues) && !is_continuation;
            return Some(if is_remark { Decision::Text } else { Decision::Ambiguous });
        }
        // A request for permission after the last of several calls may be about all of them.
        if (cues | suffix_cues).intersects(ASKING)
            || previous_cues.contains(Cues::PERMISSION_REQUEST) && position.previous.is_none()
            || next_cues.contains(Cues::PERMISSION_REQUEST) && !position.has_earlier_call
            || is_past && (is_inline || cues.contains(Cues::EARLIER_TURN))
            || is_inline && suffix_cues.intersects(Cues::QUESTION | Cues::OUTCOME) && !is_committed()
        {
            return Some(Decision::Text);
        }
        let is_ambiguous = is_past
            || self.is_retracted()
            || self.follows_result(position)
            || (cues | suffix_cues).intersects(Cues::ALTERNATIVE | Cues::EXAMPLE_LABEL)
            || (cues | suffix_cues).contains(Cues::QUESTION)
            || next_cues.contains(Cues::PERMISSION_REQUEST)
            || is_declined(suffix_cues | next_cues);
        is_ambiguous.then_some(Decision::Ambiguous)
    }

    /// Returns whether the text presents the calls as an illustration. `cues` are those of their sentence.
    fn is_illustration(&self, position: CallPosition<'_>, cues: Cues) -> bool {
        let (has_cue_before, has_cue_after) =
            (|cues| self.has_cue(self.before, cues), |cues| self.has_cue(self.after, cues));
        let is_example = cues.contains(Cues::EXAMPLE);
        let is_unreal = cues.intersects(Cues::CONDITIONAL | Cues::HYPOTHETICAL);
        let clause_cues = self
            .classify_text(self.sentence.trim_end().trim_end_matches(',').rsplit(is_clause_end).next().unwrap_or(""));
        if position.has_earlier_call && is_example || is_declined(clause_cues) {
            true
        } else if position.prominence == Prominence::Inline {
            is_example
                || clause_cues.intersects(NEGATIVE)
                || is_unreal && (has_cue_before(NEGATIVE) || has_cue_after(NEGATIVE))
                || self.has_cue(self.suffix, Cues::HYPOTHETICAL) && is_progressive(self.sentence)
        } else {
            is_example && (has_cue_before(NEGATIVE) || has_cue_after(IMPOSSIBLE | Cues::QUESTION))
                || is_unreal && has_cue_before(IMPOSSIBLE)
        }
    }

    fn opens_with_condition(&self) -> bool {
        // Bullets that each open with a condition are parallel cases, not a remark on the earlier call.
        self.sentence.trim_start().starts_with(char::is_alphabetic)
            && iter_words(self.sentence).next().is_some_and(|word| self.has_cue(word, Cues::CONDITIONAL))
    }

    /// Returns whether the allow-list of [`CallPolicy::Auto`] makes the calls.
    fn is_allowed(&self, position: CallPosition<'_>) -> bool {
        let next_cues = self.classify_text(self.get_next_sentence());
        // After a commitment, only a question that is known to be about something else is harmless.
        if next_cues.contains(Cues::QUESTION)
            && (self.sentence.is_empty() || !next_cues.intersects(Cues::CLOSING | Cues::ADDITION))
        {
            return false;
        }
        if iter_sentences(self.after).take(2).any(|sentence| is_declined(self.classify_text(sentence))) {
            return false;
        }
        if self.has_commitment() {
            return true;
        }
        let is_after_selected_call = position.previous == Some(Decision::Selected);
        let is_leading = (position.is_leading)();
        let introduction = iter_sentences(self.before).filter(|sentence| !is_acknowledgement(sentence)).last();
        match introduction.filter(|_| !is_leading) {
            None => {
                (is_leading || self.is_gap_short() && !self.sentence.is_empty())
                    && (is_after_selected_call || position.previous.is_none())
                    && is_acknowledgement(self.suffix)
            }
            Some(introduction) => {
                self.is_commitment(introduction)
                    || self.is_presentation(introduction) && !self.has_cue(self.before, IMPOSSIBLE | Cues::DECLINE)
                    || is_after_selected_call
                        && introduction.trim() == self.gap.trim()
                        && self.is_continuation(introduction)
            }
        }
    }

    fn is_retracted(&self) -> bool {
        [self.suffix, self.get_next_sentence()].into_iter().any(|text| self.classify_text(text).is_retraction())
    }

    /// Returns whether the calls follow a line that may be a hallucinated result on which they depend.
    fn follows_result(&self, position: CallPosition<'_>) -> bool {
        let find_label = || self.gap.trim_start().split_inclusive([':', '：', '\n', '.']).next();
        position.has_earlier_call && find_label().is_some_and(|label| self.has_cue(label, Cues::RESULT_LABEL))
    }

    fn get_previous_sentence(&self) -> &str {
        let end = self.before.substr_range(self.sentence).map_or(0, |range| range.start);
        iter_sentences(&self.before[..end]).last().unwrap_or("")
    }

    fn get_next_sentence(&self) -> &str {
        iter_sentences(&self.after[self.suffix.len()..]).next().unwrap_or("")
    }

    /// Returns the cues of the calls' sentence, which begins with `prefix`, or `None` if they cancel any commitment.
    fn classify_assertion(&self, prefix: &str) -> Option<Cues> {
        let cues = self.classify_unquoted(prefix) | self.classify_text(self.suffix);
        let is_conditional = cues.contains(Cues::CONDITIONAL) && !cues.contains(Cues::INDIRECT_QUESTION);
        // In a complete sentence, an explanation may be the purpose of the action: "Let me see what it says."
        let is_explanation = cues.contains(Cues::EXPLANATION)
            && !(prefix.trim_end().ends_with(['.', '!'])
                && iter_unquoted(prefix).any(|text| {
                    !text.contains(is_unspaced_letter) && has_intended_action(text, self.classify_text(text))
                }));
        let is_cancelled = cues.intersects(Cues::QUESTION | Cues::ALTERNATIVE | Cues::EXAMPLE | ASKING);
        (!is_conditional && !is_explanation && !is_cancelled).then_some(cues)
    }

    /// Returns whether the calls' sentence, which has `cues`, postpones them: "tomorrow", "at 5".
    fn is_deferred(&self, cues: Cues) -> bool {
        let has_time = self.suffix.split_once(|c: char| c.is_ascii_digit()).is_some_and(|(preposition, _)| {
            TIME_PREPOSITIONS.contains_ignore_case(preposition.trim_matches([' ', '`']))
        });
        // Directly after the calls, a time applies to them whatever the rest of the sentence has.
        has_time
            || cues.contains(Cues::LATER_TIME)
                && (!cues.contains(Cues::IMMEDIACY)
                    || iter_words(self.suffix).next().is_some_and(|word| self.has_cue(word, Cues::LATER_TIME))
                        && !self.has_cue(self.suffix, Cues::IMMEDIACY))
    }

    /// Returns whether the model states that it acts now, in `prefix` or after the calls: "I'll run", "Rolling."
    fn is_commitment(&self, prefix: &str) -> bool {
        let Some(cues) = self.classify_assertion(prefix).filter(|&cues| !self.is_deferred(cues)) else { return false };
        let suffix = self.suffix;
        let cancelling_cues = NEGATIVE | Cues::HYPOTHETICAL | Cues::PAST;
        let slice_from = |clause| &prefix[prefix.substr_range(clause).map_or(0, |range| range.start)..];
        let has_phrase = |text: &&str| iter_unquoted(text).any(|text| self.has_commitment_phrase(text));
        let is_topic = || TOPIC_PARTICLES.iter().any(|word| suffix.trim_start_matches([' ', '`']).starts_with(word));
        let mut clauses = prefix.split_inclusive(is_clause_end);
        if !has_phrase(&prefix) && (!has_phrase(&suffix) || is_topic()) {
            // With a predicate after them, the calls are the subject: "Calling f(…) deletes it."
            return !cues.intersects(cancelling_cues | Cues::STATEMENT | Cues::OUTCOME)
                && clauses.find(|clause| !is_acknowledgement(clause)).map(slice_from).is_some_and(is_progressive)
                && iter_words(suffix).next().is_none_or(|word| ACTION_WORDS.contains_ignore_case(word));
        }
        if !cues.intersects(cancelling_cues) {
            return true;
        }
        // A negation in an earlier clause does not apply: "I don't know, so I'll look."
        let scope = clauses.rfind(has_phrase).map_or(prefix, slice_from);
        let scope = find_text_after_cue(scope, Cues::CONTRAST).filter(has_phrase).unwrap_or(scope);
        !cues.contains(Cues::DECLINE)
            && !(self.classify_unquoted(scope) | self.classify_text(suffix)).intersects(cancelling_cues)
    }

    /// Returns whether `text`, a part of the calls' sentence, has a commitment or an intention to act.
    fn has_commitment_phrase(&self, text: &str) -> bool {
        let cues = self.classify_text(text);
        let has_final_verb = || {
            let predicate = find_text_after_cue(text, Cues::VERB_FINAL_INTENTION).unwrap_or_default();
            ends_clause_with_action(predicate)
                || !predicate.contains(is_clause_end) && ends_clause_with_action(self.suffix)
        };
        cues.contains(Cues::COMMITMENT)
            || has_intended_action(text, cues)
            || cues.contains(Cues::VERB_FINAL_INTENTION) && has_final_verb()
    }

    /// Returns whether the sentence that begins with `prefix` presents the calls as the answer: "Here is the call".
    fn is_presentation(&self, prefix: &str) -> bool {
        self.classify_assertion(prefix).is_some_and(|cues| {
            // Without an intention, a time belongs to the task: "The call to find a concert tonight is".
            cues.contains(Cues::CALL_NOUN | Cues::PRESENTATION)
                && !(cues.contains(Cues::INTENTION) && self.is_deferred(cues))
                && !cues.intersects(
                    NEGATIVE | Cues::PAST | Cues::EARLIER_TURN | Cues::OUTCOME | Cues::MISTAKE | Cues::EXAMPLE_NOUN,
                )
        })
    }

    /// Returns whether a short `prefix` adds the calls to the previous ones: "And for Rome:".
    fn is_continuation(&self, prefix: &str) -> bool {
        let word_count = iter_words(prefix).count() + prefix.matches(is_unspaced_letter).count() / 2;
        word_count <= MAX_CONTINUATION_WORD_COUNT
            && is_acknowledgement(self.suffix)
            && iter_words(prefix).next().is_some_and(|word| self.has_cue(word, Cues::ADDITION | Cues::SEQUENCE))
            && self.classify_assertion(prefix).is_some_and(|cues| {
                !cues.intersects(NEGATIVE | Cues::HYPOTHETICAL | Cues::PAST | Cues::STATEMENT)
                    && !self.is_deferred(cues)
            })
    }

    fn classify_unquoted(&self, text: &str) -> Cues {
        iter_unquoted(text).map(|part| self.classify_text(part)).collect()
    }

    fn classify_text(&self, text: &str) -> Cues {
        self.cue_cache.classify_text(text)
    }

    fn has_cue(&self, text: &str, cues: Cues) -> bool {
        self.cue_cache.has_cue(text, cues)
    }
}

/// Returns whether `gap` joins two calls within one sentence: "and then".
pub(crate) fn is_coordination(gap: &str) -> bool {
    let other_cues = Cues::CONTRAST | Cues::CONDITIONAL | Cues::HYPOTHETICAL | Cues::PAST | Cues::OUTCOME;
    gap.len() <= CALL_CONTEXT_BYTES
        && find_sentence_end(gap) == gap.len()
        && !gap.contains(['\n', ':', '：'])
        && (gap.trim() == "、"
            || classify_text(gap) & (Cues::SEQUENCE | other_cues | NEGATIVE | ASKING | SHOWING) == Cues::SEQUENCE)
}

/// Returns whether `text` has an intention, and one of the `ACTION_VERBS` as its verb: "I'll now run", 削除します.
fn has_intended_action(text: &str, cues: Cues) -> bool {
    let has_verb_after_intention = || {
        let mut verbs = split_words(text).filter(|(_, word)| ACTION_VERBS.contains_ignore_case(word));
        verbs.any(|(offset, _)| find_text_after_cue(&text[..offset], Cues::INTENTION).is_some_and(is_acknowledgement))
    };
    let has_unspaced_verb = || {
        let mut predicates =
            text.split(is_clause_end).filter_map(|clause| find_text_after_cue(clause, Cues::INTENTION));
        cues.contains(Cues::INTENTION) && predicates.any(starts_with_unspaced_action)
    };
    let has_verb_before_ending = || {
        let mut endings = ACTION_ENDINGS.iter().flat_map(|ending| text.match_indices(ending));
        endings.any(|(offset, _)| ACTION_VERBS.is_suffix_of(text[..offset].trim_end_matches([' ', 'を', '을', '를'])))
    };
    cues.contains(Cues::INTENTION) && has_verb_after_intention()
        || text.contains(is_unspaced_letter) && (has_unspaced_verb() || has_verb_before_ending())
}

/// Returns whether `predicate`, in a script without spaces, has one of the `ACTION_VERBS` after any `PREVERBS`.
fn starts_with_unspaced_action(predicate: &str) -> bool {
    let skip_preverb = |text: &&'_ str| PREVERBS.iter().find(|word| text.starts_with(word)).map(str::len);
    std::iter::successors(Some(predicate), |text| Some(&text[skip_preverb(text)?..])).any(|text| {
        let has_object = OBJECT_MARKERS.iter().any(|marker| text.starts_with(marker));
        let mut verbs = ACTION_VERBS.iter().filter(|verb| verb.starts_with(is_unspaced_letter));
        verbs.any(|verb| if has_object { text.contains(verb) } else { text.starts_with(verb) })
    })
}

/// Returns whether the first clause of `text` ends with one of the `ACTION_VERBS`.
fn ends_clause_with_action(text: &str) -> bool {
    let last_word = text.split(is_clause_end).next().and_then(|clause| iter_words(clause).next_back());
    last_word.is_some_and(|word| ACTION_VERBS.contains_ignore_case(word))
}

/// Returns whether `text` is short and opens with a progressive verb.
fn is_progressive(text: &str) -> bool {
    let first_word = iter_words(text).next().map_or_default(to_lowercase);
    PROGRESSIVE_SUFFIXES.iter().any(|suffix| first_word.len() > suffix.len() && first_word.ends_with(suffix))
        && !text.trim_start().starts_with('#')
        && iter_words(text).count() + text.matches(is_unspaced_letter).count() / 2 <= MAX_PROGRESSIVE_WORD_COUNT
        && !iter_words(text).any(|word| NON_PROGRESSIVE_WORDS.contains_ignore_case(word))
}

/// Returns whether `text` has no question mark and no word, other than list numbers, but the `ACTION_WORDS`.
fn is_acknowledgement(text: &str) -> bool {
    !text.contains(['?', '？'])
        && iter_words(text).all(|word| ACTION_WORDS.contains_ignore_case(word) || word.parse::<u8>().is_ok())
}

fn is_declined(cues: Cues) -> bool {
    cues.contains(Cues::DECLINE) && !cues.contains(Cues::EXCEPTION)
}

/// Iterates over the parts of `text` outside quotation marks.
fn iter_unquoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '“', '”', '„', '«', '»', '「', '」']).step_by(2)
}

/// Returns `text` without leading lines that have only markup, such as `<?xml?>` or `</calls>`.
pub(crate) fn skip_markup_lines(mut text: &str) -> &str {
    loop {
        let rest = text.trim_start();
        let is_instruction = rest.starts_with("<?");
        let is_tag_byte = |&byte: &u8| match byte {
            b'>' | b'\n' => false,
            _ => is_instruction || byte.is_ascii_alphanumeric() || matches!(byte, b'<' | b'/' | b'_'),
        };
        let (tag, rest) = rest.split_at(rest.bytes().take_while(is_tag_byte).count());
        match rest.strip_prefix('>').map(|rest| rest.trim_start_matches('>')) {
            Some(rest)
                if !tag.is_empty()
                    && !has_cue(tag, Cues::EXAMPLE_NOUN)
                    && (rest.is_empty() || rest.starts_with(['\n', '\r'])) =>
            {
                text = rest;
            }
            _ => return text,
        }
    }
}

/// Iterates over the sentences of `text` that have a letter.
fn iter_sentences(mut text: &str) -> impl Iterator<Item = &str> {
    let sentences = std::iter::from_fn(move || {
        text = skip_markup_lines(Some(text).filter(|text| !text.is_empty())?);
        let sentence;
        (sentence, text) = text.split_at(find_sentence_end(text));
        (!sentence.is_empty()).then_some(sentence)
    });
    sentences.filter(|sentence| sentence.contains(char::is_alphabetic))
}
