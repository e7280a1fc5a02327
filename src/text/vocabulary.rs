//! The lexicon's word lists, and lists of identifiers. A word around a value is removed only if it is listed as not
//! changing the value.

use super::lexicon::WordList;

/// Keys under which a model wraps its entire answer.
#[rustfmt::skip]
pub(crate) static WRAPPER_KEYS: Identifiers = Identifiers(&[
    "result", "results", "data", "response", "output", "answer", "value", "json", "properties", "arguments",
    "parameters", "payload",
]);

/// Words of a tag name that, like the `WRAPPER_KEYS`, give its content no meaning.
#[rustfmt::skip]
pub(crate) static WRAPPER_TAGS: Identifiers = Identifiers(&[
    "final", "reply", "solution", "completion", "assistant", "model", "message", "content", "text", "body", "root",
    "return", "start", "begin", "of", "turn", "s", "bos", "p", "b", "i", "em", "strong", "span", "div", "code", "pre",
]);

/// Type names, which are placeholders for values in a template.
pub(crate) static TYPE_NAMES: Identifiers =
    Identifiers(&["string", "str", "int", "integer", "float", "number", "bool", "boolean"]);

/// Names from data formats and programming languages, which do not depend on the language of the text.
pub(crate) struct Identifiers(&'static [&'static str]);

impl Identifiers {
    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains(&name)
    }
}

macro_rules! word_lists {
    ($($(#[$doc:meta])* $list:ident = $section:literal;)*) => {
        $($(#[$doc])* pub(crate) static $list: WordList = WordList::new($section);)*

        #[cfg(test)]
        pub(super) static WORD_LISTS: &[&WordList] = &[$(&$list),*];
    };
}

word_lists! {
    /// Words that do not change the meaning of an adjacent value.
    FILLER_WORDS = "filler";
    /// Words that introduce an answer in a sentence. Inside a field value they may change its meaning: `to be paid`.
    INTRODUCTORY_WORDS = "introductory";
    /// Verbs that present the bracketed value after them as a result: `it is [1]`.
    INTRODUCING_VERBS = "introducing_verb";
    /// Forms of "to be".
    COPULAS = "copula";
    /// Words that make the number after them a bound, an estimate or an operand.
    QUALIFIER_WORDS = "qualifier";
    /// Words that join clauses.
    CONJUNCTIONS = "conjunction";
    /// Words for the boolean `true`.
    YES_WORDS = "yes";
    /// Words for the boolean `false`.
    NO_WORDS = "no";
    /// The `NO_WORDS` that are not an answer before a noun.
    DETERMINERS = "determiner";
    /// Labels of a table row that aggregates the other rows.
    AGGREGATE_WORDS = "aggregate";
    /// Null placeholders, in folded form.
    NULL_WORDS = "null";
    /// Words that make `<…>` a placeholder, not a tag.
    PLACEHOLDER_WORDS = "placeholder";

    /// Acknowledgements and connectives. A sentence of only these commits to the call after it: "Sure, first:". In a
    /// script without spaces, a word is all the text between two punctuation marks.
    ACTION_WORDS = "action";
    /// Verbs for what a tool does, in the form that follows an intention: "I'll search".
    ACTION_VERBS = "action_verb";
    /// Adverbs and objects between an intention and its verb, in a script without spaces: 我会`先帮你`查询.
    PREVERBS = "preverb";
    /// Words that put the object before the verb: 我会`把`文件删除.
    OBJECT_MARKERS = "object_marker";
    /// Endings that make one of the `ACTION_VERBS` a commitment: 削除`します`.
    ACTION_ENDINGS = "action_ending";
    /// Particles that make the call before them the subject of a description.
    TOPIC_PARTICLES = "topic_particle";
    /// Prepositions that, between a call and a number, state when the call is made: `at 5`.
    TIME_PREPOSITIONS = "time_preposition";
    /// Endings of a progressive verb. A short sentence whose first word has one commits to a call: "Rolling."
    PROGRESSIVE_SUFFIXES = "progressive_suffix";
    /// Words that prevent such a sentence from committing: nouns with that ending ("Warning"), and words that make the
    /// verb a subject ("Running this will").
    NON_PROGRESSIVE_WORDS = "non_progressive";

    /// Nouns that label an answer.
    ANSWER_LABELS = "answer_label";
    /// Nouns that label a score or a class.
    RATING_LABELS = "rating_label";
    /// Nouns that label an answer or an intermediate result.
    RESULT_LABELS = "result_label";
    /// Words before or after such a noun that make the label final.
    FINAL_QUALIFIERS = "final_qualifier";
    /// Articles and connectives that may precede such a noun, in addition to the `FILLER_WORDS`.
    LABEL_PREFIXES = "label_prefix";
    /// Verbs and particles between such a noun and the value.
    LABEL_COPULAS = "label_copula";
    /// Copulas that follow the value: 42`です`.
    SENTENCE_FINAL_COPULAS = "sentence_final_copula";
    /// Words that make an answer uncertain. Unlike the cue `HEDGE`, they include no negation.
    UNCERTAINTY_WORDS = "uncertainty";
    /// Words for "or".
    ALTERNATIVE_WORDS = "alternative";
    /// Words that begin the reason for an answer.
    CAUSAL_CONJUNCTIONS = "causal_conjunction";
    /// Abbreviations whose point is a part of a name, without that point.
    ABBREVIATIONS = "abbreviation";

    /// Words that refer to further array elements.
    REMAINDER_WORDS = "remainder";
    /// Abbreviations that replace further array elements, without their final point.
    ET_CETERA_WORDS = "et_cetera";
    /// Words that begin a comment on a complete array: `no more items`, `end of list`, `sorted by name`.
    COMPLETION_WORDS = "completion";
    /// Labels that are common inside running text: `Note: …`.
    DISCOURSE_WORDS = "discourse";
    /// Words before a field's name that make a label another version of that field: `Final score`.
    LABEL_QUALIFIERS = "label_qualifier";

    /// Words for `%`.
    PERCENT_WORDS = "percent";
    /// The twelve months, from January, for each language that has the section.
    MONTHS = "month";
    /// The seven weekdays, from Sunday, for each language that has the section.
    WEEKDAYS = "weekday";
    /// Articles before the day of a date: `the` 4th.
    DATE_PREFIXES = "date_prefix";
    /// Words between the day, the month and the year: 4 `de` enero.
    DATE_CONNECTORS = "date_connector";
    /// Endings of the day of a date: 1`er`.
    ORDINAL_SUFFIXES = "ordinal_suffix";
    /// Words after the year of a date: 2027 `года`.
    YEAR_SUFFIXES = "year_suffix";
    /// Words between a date and its time.
    CLOCK_PREPOSITIONS = "clock_preposition";
    /// Words after a time of day: 14:30 `Uhr`.
    CLOCK_SUFFIXES = "clock_suffix";
    /// Words for a.m. that precede the hour.
    MORNING_WORDS = "morning";
    /// Words for p.m. that precede the hour.
    AFTERNOON_WORDS = "afternoon";
    /// Words between a score and the maximum after it: 7 `out of` 10.
    SCALE_AFTER_WORDS = "scale_after";
    /// Words between a maximum and the score after it: 10点`満点中`7点.
    SCALE_BEFORE_WORDS = "scale_before";
    /// Units of a score.
    SCORE_UNITS = "score_unit";
    /// Enum values that a cross mark or a red symbol contradicts.
    AFFIRMATIVE_LABELS = "affirmative_label";
    /// Words of enum values that a check mark or a green symbol contradicts.
    NEGATIVE_LABELS = "negative_label";
    /// Phrases by which an explanation weakens or retracts the enum value before it.
    WEAKENING_PHRASES = "weakening";
    /// Keys that can wrap an element of any array.
    ELEMENT_KEYS = "element_key";
    /// Count nouns, in the singular. None of them scales or measures the number before it.
    COUNT_NOUNS = "count_noun";
    /// Words that scale the number before them, even where a field's name has them too.
    MULTIPLIER_WORDS = "multiplier";

    /// Words that add no meaning to a key, in the singular: `email_address` is `email`.
    KEY_FILLER_WORDS = "key_filler";
    /// Last words of a key that describe a value instead of holding it, in the singular: `price_currency`.
    ATTRIBUTE_WORDS = "attribute";
    /// Valid words that are one edit away from another valid word, and so are never treated as a typo.
    CONFUSABLE_WORDS = "confusable";
    /// Words whose first letter is a prefix, so that they mean something else without it.
    PREFIXED_WORDS = "prefixed";
}
