//! The classifier: turns text into [`Cues`], by searching it for the phrases of the lexicon.
//!
//! The build script compiles the phrases to one automaton, so one pass over the normalized text finds every cue.

use std::cell::Cell;

use super::automaton::{Automaton, State, get_output_index};
use super::normalize::{NormalizedSink, normalize_text};
use crate::steps::count_steps;

bitflags::bitflags! {
    /// What a text expresses. The lexicon's sections `[cue.name]` have the phrases for the cue `NAME`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Cues: u64 {
        /// A question mark. It has no phrases.
        const QUESTION = 1;

        /// What follows is an illustration: "for example", "would look like".
        const EXAMPLE = 1 << 1;
        /// A noun that names an illustration, or else the subject of the task: "a template".
        const EXAMPLE_NOUN = 1 << 2;
        /// The call's sentence labels it as an example or as quoted output. This applies even if a call is required.
        const EXAMPLE_LABEL = 1 << 3;

        /// The model states that it cannot do something: "I can't".
        const REFUSAL = 1 << 4;
        /// Something is impossible, whatever the subject: "cannot".
        const INABILITY = 1 << 5;
        /// "Sorry", which may also precede an answer.
        const APOLOGY = 1 << 6;
        /// The model requests missing input: "please provide".
        const INPUT_REQUEST = 1 << 7;

        /// What precedes is withdrawn: "Scratch that."
        const RETRACTION = 1 << 8;
        /// A sentence opens like a correction: "Wait", "Actually".
        const CORRECTION_OPENER = 1 << 9;
        /// Something is wrong: "incorrect".
        const MISTAKE = 1 << 10;
        /// Something was intended to be different: "should be".
        const AMENDMENT = 1 << 11;
        /// The model doubts its statement: "oops", "guessing".
        const DOUBT = 1 << 12;
        /// What follows replaces what precedes: "instead".
        const REPLACEMENT = 1 << 13;
        /// What follows may replace what precedes: "updated", "final".
        const REVISION = 1 << 14;
        /// What follows replaces the last call, even one to another tool: "wrong tool".
        const TOOL_REPLACEMENT = 1 << 15;
        /// What follows is not an element of the result: "excluded".
        const EXCLUSION = 1 << 16;

        // The cues for calls. "The call's sentence" is the one that contains the call, on both sides of it, or else the
        // last one before it. Unless a cue says otherwise, its phrases are searched for anywhere in that sentence.

        /// The call is made in addition to an earlier one: "also", an opening "And".
        const ADDITION = 1 << 17;
        /// A sentence opens with "Or" or "Option", so the call is one of several alternatives.
        const ALTERNATIVE = 1 << 19;
        /// Between two calls of one sentence, both are made: "and", "then".
        const SEQUENCE = 1 << 22;
        /// A new clause begins, to which an earlier `NEGATION` or `PAST` does not apply: "but", "so".
        const CONTRAST = 1 << 23;

        /// The model states that it acts now: "I am calling". This is the allow-list that makes an
        /// unmarked call, so it has no phrase that also fits an instruction to the user or a general statement. It may
        /// be a verb ending.
        const COMMITMENT = 1 << 24;
        /// The model states an intention: "I'll", "let me". Before one of the `ACTION_VERBS` it is a commitment.
        const INTENTION = 1 << 18;
        /// An intention whose verb ends the clause: "ich werde".
        const VERB_FINAL_INTENTION = 1 << 20;
        /// A noun for a tool call: "function call". With `PRESENTATION` it is a commitment.
        const CALL_NOUN = 1 << 25;
        /// Something is presented: "here is", "the following", a final "is". With `CALL_NOUN` it is a commitment.
        const PRESENTATION = 1 << 58;
        /// The call requires the user's confirmation: "shall I", "once you confirm".
        const OFFER = 1 << 27;
        /// The call's sentence, or the one before or after it, ends with a request for permission: "Please confirm."
        /// Not "Shall I proceed with the booking?"
        const PERMISSION_REQUEST = 1 << 28;
        /// The model shows or explains the call, or leaves it to the user: "explain", "usage". It cancels a commitment.
        const EXPLANATION = 1 << 61;

        /// The call was already made: "I ran", "you called".
        const PAST = 1 << 30;
        /// An earlier turn is referred to: "previously".
        const EARLIER_TURN = 1 << 31;
        /// The part of the call's sentence after the call reports its result: "failed", "returned".
        const OUTCOME = 1 << 63;
        /// The text between two calls opens with the label of a tool's output: "Result:".
        const RESULT_LABEL = 1 << 32;

        /// Any negation, or something is unavailable: "not", "missing". It cancels a commitment, so it must cover the
        /// negated form of every `COMMITMENT`.
        const NEGATION = 1 << 35;
        /// The call's sentence, or the next one, declines to execute it: "do not run", "won't call", "refuse".
        const DECLINE = 1 << 62;
        /// A `DECLINE` in the same sentence is limited to other occasions: "again", "unless".
        const EXCEPTION = 1 << 37;
        /// A condition or a later time: "if", "once", "later". It cancels a commitment.
        const CONDITIONAL = 1 << 38;
        /// A condition on what the user wants or has: "if you".
        const USER_CONDITION = 1 << 36;
        /// A time that may be that of the call, or of its subject: "tomorrow". It cancels a commitment.
        const LATER_TIME = 1 << 21;
        /// A `LATER_TIME` in the same sentence is not the time of the call: "now", "for tomorrow".
        const IMMEDIACY = 1 << 26;
        /// The word for "if" means "whether", and is not a `CONDITIONAL`: "check if".
        const INDIRECT_QUESTION = 1 << 60;
        /// The conditional mood: "would", "could". It cancels a `COMMITMENT`.
        const HYPOTHETICAL = 1 << 59;

        /// A nearby value is negated or weakened: "not", "maybe".
        const HEDGE = 1 << 40;
        /// A yes or no is qualified: "however".
        const CAVEAT = 1 << 41;
        /// A verb or pronoun that makes the text a sentence, not a name: "is".
        const STATEMENT = 1 << 42;
        /// The next word is not an answer: "I'm" (positive), "checked for" (spam).
        const NON_ANSWER = 1 << 43;

        /// A closing remark: "Hope this helps".
        const CLOSING = 1 << 44;
        /// A word that may precede a `CLOSING`: "Please".
        const CLOSING_PREFIX = 1 << 45;
        /// With a `CLOSING_OFFER`, a closing remark: "If you".
        const CLOSING_CONDITION = 1 << 46;
        /// With a `CLOSING_CONDITION`, a closing remark: "just ask".
        const CLOSING_OFFER = 1 << 47;
        /// The response itself or further assistance is referred to: "adjust".
        const ASSISTANCE = 1 << 48;

        /// Something was omitted: "for brevity".
        const OMISSION = 1 << 49;
        /// Further elements exist: "and so on".
        const REMAINDER = 1 << 50;
        /// With `LISTING`, only some elements are shown: "only the first".
        const PARTIAL_LISTING = 1 << 51;
        /// A verb of listing: "shown".
        const LISTING = 1 << 52;

        /// What follows was written by someone else, or is the input: "the submission says", "quoted below".
        const QUOTATION = 1 << 53;
        /// The adjacent value is the user's, or an earlier belief: "You sent", "I thought". The phrase opens the text
        /// before the value or, in a verb-final language, the text after it.
        const ATTRIBUTION = 1 << 29;
        /// What follows is not yet the answer: the label "Draft", "Did you mean".
        const TENTATIVE = 1 << 33;
        /// A word for an example refers to the input: "in the sample data".
        const INPUT_REFERENCE = 1 << 34;
        /// The input for the task is absent or unreadable: "I don't see", "didn't come through", "once you share".
        const MISSING_INPUT = 1 << 54;
        /// What follows shows the form of a future answer, or has made-up data: "the format I'll use", "dummy".
        const PLACEHOLDER = 1 << 55;
        /// An apology is for something other than a missing answer: "sorry for" (the delay).
        const COURTESY = 1 << 56;
    }
}

impl Cues {
    /// Any indication that the model does not do what was requested.
    pub(crate) const POSSIBLE_REFUSAL: Self = Self::REFUSAL.union(Self::INABILITY).union(Self::APOLOGY);

    /// Returns whether a sentence with these cues withdraws the value or call before it.
    pub(crate) fn is_retraction(self) -> bool {
        self.contains(Self::RETRACTION)
            || self.contains(Self::CORRECTION_OPENER) && self.intersects(Self::MISTAKE | Self::AMENDMENT)
            || self.contains(Self::APOLOGY | Self::MISTAKE)
                && !self.intersects(Self::COURTESY | Self::CONDITIONAL | Self::EARLIER_TURN)
    }
}

/// Returns the cues of `text`.
pub(crate) fn classify_text(text: &str) -> Cues {
    let mut cues = Cues::empty();
    visit_matches(text, |matched_cues, _| cues |= matched_cues);
    cues
}

/// Memoizes [`classify_text`] for the last `N` distinct slices. Its key is the address range, so every slice must
/// outlive the cache.
pub(crate) struct CueCache<const N: usize> {
    /// The address, the length and the cues of each slice.
    entries: [Cell<(usize, usize, Cues)>; N],
    insertion_count: Cell<usize>,
}

impl<const N: usize> CueCache<N> {
    pub(crate) const fn new() -> Self {
        Self { entries: [const { Cell::new((0, 0, Cues::empty())) }; N], insertion_count: Cell::new(0) }
    }

    /// Returns the cues of `text`.
    pub(crate) fn classify_text(&self, text: &str) -> Cues {
        let text = text.trim_ascii();
        if text.is_empty() {
            return Cues::empty();
        }
        let (address, length, count) = (text.as_ptr().addr(), text.len(), self.insertion_count.get());
        let mut entries = self.entries.iter().take(count).map(Cell::get);
        if let Some((.., cues)) = entries.find(|entry| (entry.0, entry.1) == (address, length)) {
            return cues;
        }
        let cues = classify_text(text);
        self.entries[count % N].set((address, length, cues));
        self.insertion_count.set(count + 1);
        cues
    }

    /// Returns whether `text` has any of `cues`.
    pub(crate) fn has_cue(&self, text: &str, cues: Cues) -> bool {
        self.classify_text(text).intersects(cues)
    }
}

/// Returns whether `text` has any of `cues`.
pub(crate) fn has_cue(text: &str, cues: Cues) -> bool {
    classify_text(text).intersects(cues)
}

/// Returns the part of `text` after the last phrase for `cue`.
pub(crate) fn find_text_after_cue(text: &str, cue: Cues) -> Option<&str> {
    let mut end = None;
    visit_matches(text, |matched_cues, offset| end = if matched_cues.contains(cue) { Some(offset) } else { end });
    Some(&text[end?..])
}

static PHRASES: Automaton<'static> =
    Automaton::from_bytes(include_bytes!(concat!(env!("OUT_DIR"), "/phrase_states.bin")));

/// The bits of the cues for each output index of `PHRASES`.
static PHRASE_OUTPUTS: &[u64] = &include!(concat!(env!("OUT_DIR"), "/phrase_outputs.rs"));

/// Calls `visit` with the cues and the end offset of each phrase in `text`, in the order of those offsets.
#[inline(always)]
fn visit_matches(text: &str, visit: impl FnMut(Cues, usize)) {
    count_steps(text.len());
    if !text.is_empty() {
        normalize_text(text, &mut PhraseMatcher { state: PHRASES.get_root(), visit });
    }
}

struct PhraseMatcher<F> {
    state: &'static State,
    visit: F,
}

impl<F: FnMut(Cues, usize)> PhraseMatcher<F> {
    /// Reports the phrases that end with `byte`, and returns the state after it.
    #[inline(always)]
    fn match_byte(&mut self, byte: u8, offset: usize) -> &'static State {
        let state = PHRASES.get_next_state(self.state, byte);
        let output_index = get_output_index(state);
        if output_index != 0 {
            (self.visit)(Cues::from_bits_retain(PHRASE_OUTPUTS[output_index]), offset);
        }
        state
    }
}

impl<F: FnMut(Cues, usize)> NormalizedSink for PhraseMatcher<F> {
    #[inline(always)]
    fn push_byte(&mut self, byte: u8, offset: usize) {
        self.state = self.match_byte(byte, offset);
    }

    #[inline(always)]
    fn push_punctuation(&mut self, byte: u8, offset: usize) {
        self.match_byte(byte, offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::lexicon::iter_sections;

    #[test]
    fn each_phrase_has_its_cue_in_any_letter_case() {
        let mut defined_cues = Cues::QUESTION;
        for (name, phrases) in iter_sections("cue") {
            let cue = Cues::from_name(&name.to_uppercase()).unwrap();
            defined_cues |= cue;
            for text in phrases.map(|phrase| phrase.replace(['^', '$', '*'], "")) {
                assert!(has_cue(&text, cue) && has_cue(&text.to_uppercase(), cue), "{name}: {text}");
            }
        }
        assert_eq!(defined_cues, Cues::all());
    }

    #[test]
    fn phrases_respect_boundaries_and_anchors() {
        for (text, cue, expected) in [
            ("I can’t.", Cues::REFUSAL, true),
            ("Wi-Fi cannoteer", Cues::INABILITY, false),
            ("see example.com", Cues::EXAMPLE_NOUN, false),
            ("JSON示例如下", Cues::EXAMPLE, true),
            ("这是example吗", Cues::EXAMPLE_NOUN, true),
            ("Done. **Wait**", Cues::CORRECTION_OPENER, true),
            ("Please wait", Cues::CORRECTION_OPENER, false),
            ("Oh, scratch that! Next", Cues::RETRACTION, true),
            ("Scratch that ticket", Cues::RETRACTION, false),
            ("if you want, I can", Cues::OFFER, true),
            ("Thanks for. Example", Cues::EXAMPLE_LABEL, true),
            ("if you. Agree", Cues::OFFER, false),
            ("No， 3", Cues::REVISION, true),
            ("No more", Cues::REVISION, false),
            ("rows omitted", Cues::OMISSION, true),
            ("a promise", Cues::OMISSION, false),
            ("Codebeispiele", Cues::EXAMPLE, true),
            ("?", Cues::QUESTION, true),
            ("¿Sí", Cues::QUESTION, true),
            ("ÿ", Cues::QUESTION, false),
        ] {
            assert_eq!(has_cue(text, cue), expected, "{text}");
            assert_eq!(classify_text(text).contains(cue), expected, "{text}");
        }
    }
}
