//! Extracts one scalar that is unquoted or inside a sentence: `urgent`, `The answer is 42.`

use std::ops::Range;

use crate::align::coerce::date;
use crate::align::enum_value::{find_mentions, split_phrase_words};
use crate::cost::RepairKind;
use crate::cost::text_threshold::{MAX_BOOLEAN_MENTION_COUNT, MAX_DATE_WORD_COUNT, MAX_SCALAR_TEXT_BYTES};
use crate::index::NodeIndex;
use crate::lexer::Literal;
use crate::options::Limit;
use crate::scan::MarkupLexer;
use crate::schema::{Format, SchemaNode};
use crate::search::{Candidate, Search};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink};
use crate::text::answer_label::skip_courtesy;
use crate::text::classify::{Cues, classify_text, has_cue};
use crate::text::vocabulary::{
    CONJUNCTIONS, DETERMINERS, FILLER_WORDS, INTRODUCTORY_WORDS, NO_WORDS, QUALIFIER_WORDS, YES_WORDS,
};
use crate::text::{SENTENCE_ENDS, get_last_sentence, is_unspaced_letter, split_words};

/// The cues that, anywhere in the text, prevent it from asserting a scalar.
const WITHDRAWAL_CUES: Cues = Cues::POSSIBLE_REFUSAL.union(Cues::RETRACTION).union(Cues::MISTAKE).union(Cues::DOUBT);

/// An occurrence of a scalar in the text.
struct Mention {
    range: Range<usize>,
    /// The repair that it requires, in addition to skipping the surrounding text.
    repair: Option<RepairKind>,
    /// Nearby words cannot negate it, as in `No, it is not.`
    is_final: bool,
}

impl Mention {
    fn new(range: Range<usize>) -> Self {
        Self { range, repair: None, is_final: false }
    }
}

impl Search<'_> {
    /// Returns `segment` without leading and trailing tags and fences.
    pub(super) fn trim_markup(&self, segment: Span) -> Span {
        let input = self.context.input;
        let lexer = MarkupLexer::new(&input[..segment.end()], self.context.get_marker_table());
        let (mut offset, mut inner) = (segment.start(), None::<Span>);
        let mut text_start = offset;
        loop {
            let next = lexer.find_markup(offset);
            offset = next.map_or(segment.end(), Span::end);
            let text = Span::new(text_start, next.map_or(offset, Span::start));
            if !text.trim(input).is_empty() {
                inner = Some(Span { start: inner.map_or(text.start, |inner| inner.start), end: text.end });
            }
            text_start = offset;
            if next.is_none() {
                return inner.unwrap_or(Span::empty_at(segment.end()));
            }
        }
    }

    /// Returns the text outside reasoning, without the markup around it, if no reasoning divides it.
    pub(super) fn find_only_segment(&self) -> Option<Span> {
        let segments =
            self.get_segments().into_iter().map(|segment| self.trim_markup(segment).trim(self.context.input));
        let mut segments = segments.filter(|segment| !segment.is_empty());
        segments.next().filter(|_| segments.next().is_none())
    }

    /// Returns a candidate for a scalar that is the entire input, or the only one mentioned in it.
    pub(super) fn find_scalar_in_text(&mut self) -> Result<Option<Candidate>, Limit> {
        let segment = self.find_only_segment().filter(|segment| segment.range().len() <= MAX_SCALAR_TEXT_BYTES);
        segment.map_or(Ok(None), |segment| self.find_scalar_in_segment(segment))
    }

    /// Returns a candidate for a scalar that is all of `segment`, or the only one mentioned in it.
    pub(super) fn find_scalar_in_segment(&mut self, segment: Span) -> Result<Option<Candidate>, Limit> {
        let (input, schema) = (self.context.input, self.context.schema);
        let text = segment.slice_text(input);
        let mut mentions = Vec::new();
        for schema_node in schema.iter_branches(schema.root).map(|branch| schema.get_node(branch)) {
            let matches_entire_text = match schema_node {
                SchemaNode::String(constraints) if constraints.format.is_none() => {
                    !constraints.patterns.is_empty() && constraints.allows(text)? || is_unquoted_name(text)
                }
                SchemaNode::Enum(enum_values) => {
                    enum_values.strings.find_normalized(text).is_some()
                        || (!text.contains(' ') && enum_values.strings.find_by_edit_distance(text).is_some())
                }
                SchemaNode::Null => {
                    !schema.get_declared_types(schema.root).intersects(crate::schema::Types::STRING)
                        && matches!(text, "N/A" | "none")
                }
                _ => false,
            };
            if matches_entire_text {
                mentions = vec![Mention { is_final: true, ..Mention::new(0..text.len()) }];
                break;
            }
            match schema_node {
                SchemaNode::Number(_) => mentions.extend(find_numbers(text)),
                SchemaNode::Boolean => mentions.extend(find_booleans(text)),
                SchemaNode::String(constraints) => {
                    mentions.extend(
                        constraints.format.map_or_else(|| find_quoted_strings(text), |format| find_dates(text, format)),
                    );
                }
                SchemaNode::Enum(enum_values) if enum_values.strings.len() == 0 => mentions.extend(find_numbers(text)),
                SchemaNode::Enum(enum_values) => {
                    let words = split_phrase_words(text);
                    for (_, word_range) in find_mentions(&enum_values.strings, text, &words) {
                        let range = words[word_range.start].start..words[word_range.end - 1].end;
                        let is_introduced = introduces_answer(text, range.start);
                        // An enum value after an unknown word conflicts with the others, but cannot be the result.
                        mentions.extend((!is_introduced).then(|| Mention::new(0..0)));
                        mentions.push(Mention { repair: Some(RepairKind::EnumPhrase), ..Mention::new(range) });
                    }
                }
                _ => {}
            }
        }
        let Some(first) = mentions.first() else { return Ok(None) };
        let is_same = |other: &Mention| text[other.range.clone()].eq_ignore_ascii_case(&text[first.range.clone()]);
        let is_allowed = first.repair.is_none_or(|kind| self.context.options.allows_repair(kind));
        if !is_allowed
            || has_cue(text, Cues::INPUT_REQUEST)
            || !mentions.iter().all(|other| is_same(other) && (first.is_final || is_affirmed(text, &other.range)))
            || first.range.is_empty()
        {
            return Ok(None);
        }
        let span = Span::new(segment.start() + first.range.start, segment.start() + first.range.end);
        let tape = &mut self.buffers.tape;
        let (root, repair_start) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
        first.repair.into_iter().for_each(|kind| tape.repair_next(kind, segment));
        let flags = if span.end() == input.len() { crate::syntax::tape::flag::AT_END } else { 0 };
        tape.scalar(Node {
            flags,
            ..Node::new(Literal::from_text(span.slice_text(input)).map_or(NodeKind::Unquoted, NodeKind::from), span)
        });
        Ok(Some(Candidate { is_undelimited: true, ..Candidate::new(tape, root, repair_start, span) }))
    }
}

/// Returns whether `text` is a name or a title, rather than a sentence about one.
fn is_unquoted_name(text: &str) -> bool {
    !text.contains(['\n', '"', '“', '`', '{', '['])
        && !text.contains(": ")
        && !text.ends_with(['.', '!', '?', ':', '。'])
        && !classify_text(text).intersects(Cues::POSSIBLE_REFUSAL | Cues::STATEMENT)
}

/// Returns whether the words before `offset` introduce a result, unlike `I'm positive` and `I checked for spam`.
fn introduces_answer(text: &str, offset: usize) -> bool {
    let before = get_text_before(text, offset);
    !before.ends_with(char::is_alphanumeric)
        || (FILLER_WORDS.is_suffix_of(before) || INTRODUCTORY_WORDS.is_suffix_of(before))
            && !has_cue(get_last_sentence(before), Cues::NON_ANSWER)
}

/// Returns `text` up to `offset`, without trailing spaces, quotes and emphasis.
fn get_text_before(text: &str, offset: usize) -> &str {
    text[..offset].trim_end_matches(|c| " \"'`*_“‘".contains(c))
}

/// Returns whether the sentence of `mention` has no hedge, and the rest of `text` has no retraction.
fn is_affirmed(text: &str, mention: &Range<usize>) -> bool {
    let (before, after) = (&text[..mention.start], &text[mention.end..]);
    let courtesy_length = text.len() - skip_courtesy(text).len();
    let before = before.get(courtesy_length..).unwrap_or(before);
    // In `1. I don't know`, the number is a list marker.
    let is_ordinal =
        before.trim().is_empty() && after.starts_with(". ") && text.starts_with(|c: char| c.is_ascii_digit());
    let search_start = if is_ordinal { 2 } else { 0 };
    let ends = SENTENCE_ENDS.iter().filter_map(|end| Some(search_start + after[search_start..].find(end)? + end.len()));
    let end = ends.min().unwrap_or(after.len());
    let is_hedged = |fragment: &str| classify_text(fragment).intersects(Cues::HEDGE | Cues::QUESTION);
    let is_retracted = |fragment: &str| classify_text(fragment).intersects(WITHDRAWAL_CUES);
    !(is_hedged(get_last_sentence(before)) || is_hedged(&after[..end]) || is_retracted(before) || is_retracted(after))
}

/// Returns each word that has a digit, including the next word if that may be a unit or a multiplier.
fn find_numbers(text: &str) -> Vec<Mention> {
    let words = split_phrase_words(text).into_iter().filter_map(|word| {
        let source_text = &text[word.clone()];
        let digit = source_text.find(|c: char| c.is_ascii_digit())?;
        if let Some((before, boxed)) = source_text.split_once("\\boxed{") {
            let start = word.start + before.len() + "\\boxed{".len();
            return Some(start..start + boxed.trim_end_matches(['$', '\\']).trim_end_matches('}').len());
        }
        let start = source_text[..digit]
            .char_indices()
            .rfind(|(_, c)| is_unspaced_letter(*c))
            .map_or(0, |(offset, c)| offset + c.len_utf8());
        Some(word.start + start..word.end)
    });
    let mentions = words.map(|mut range| {
        let before = text[..range.start].trim_end();
        let is_qualified = QUALIFIER_WORDS.is_suffix_of(get_text_before(text, range.start))
            || before.ends_with(['<', '>', '~', '≈', '≤', '≥']);
        let next = text[range.end..]
            .trim_start_matches('*')
            .strip_prefix(' ')
            .and_then(|rest| rest.split([' ', '\n', ',', '.', ';', '*']).next());
        if let Some(next) = next.filter(|next| {
            next.starts_with(|c: char| c.is_alphabetic() || "%°€$".contains(c))
                && ![&FILLER_WORDS, &CONJUNCTIONS, &INTRODUCTORY_WORDS]
                    .iter()
                    .any(|list| list.contains_ignore_case(next))
        }) {
            range.end = text.substr_range(next).map_or(range.end, |next| next.end);
        }
        Mention::new(if is_qualified { 0..0 } else { range })
    });
    mentions.collect()
}

fn find_booleans(text: &str) -> Vec<Mention> {
    let boolean_mentions = split_words(text).filter_map(|(offset, word)| {
        // `no` before a noun is not an answer.
        let is_standalone =
            !text[offset + word.len()..].trim_start_matches(['*', ' ']).starts_with(char::is_alphanumeric);
        let value = YES_WORDS.contains_ignore_case(word);
        if !(value || NO_WORDS.contains_ignore_case(word) && (is_standalone || !DETERMINERS.contains_ignore_case(word)))
        {
            return None;
        }
        let starts_text = text[..offset].trim_matches(['*', ' ']).is_empty()
            && is_standalone
            && !text[offset + word.len()..].starts_with(['?', '/']);
        let is_final = starts_text && !classify_text(text).intersects(WITHDRAWAL_CUES | Cues::CAVEAT);
        Some((value, Mention { is_final, ..Mention::new(offset..offset + word.len()) }))
    });
    let mut boolean_mentions: Vec<(bool, Mention)> = boolean_mentions.take(MAX_BOOLEAN_MENTION_COUNT).collect();
    // `Yes, that is true` has two mentions of the same value.
    if boolean_mentions
        .first()
        .is_some_and(|first| first.1.is_final && boolean_mentions.iter().all(|other| other.0 == first.0))
    {
        boolean_mentions.truncate(1);
    }
    boolean_mentions.into_iter().map(|(_, mention)| mention).collect()
}

fn find_quoted_strings(text: &str) -> Vec<Mention> {
    let quotes: Vec<(usize, &str)> = text.match_indices(['"', '“', '”']).collect();
    // A string that opens an array or an object is a part of it, not the answer.
    let is_in_container = |offset: usize| text[..offset].trim_end().ends_with(['[', '{']);
    quotes
        .chunks(2)
        .map(|pair| {
            Mention::new(
                pair.get(1)
                    .filter(|_| !is_in_container(pair[0].0))
                    .map_or(0..0, |closing_quote| pair[0].0 + pair[0].1.len()..closing_quote.0),
            )
        })
        .collect()
}

/// Returns the longest word sequences that are dates. Any other word with a digit yields an empty mention.
fn find_dates(text: &str, format: Format) -> Vec<Mention> {
    let words = split_phrase_words(text);
    let (mut mentions, mut word_index) = (Vec::new(), 0);
    while word_index < words.len() {
        let get_range = |end: usize| words[word_index].start..words[end].end;
        let end = (word_index..words.len().min(word_index + MAX_DATE_WORD_COUNT))
            .rev()
            .find(|&end| date::normalize(format, &text[get_range(end)]).is_some());
        let is_qualified = QUALIFIER_WORDS.is_suffix_of(get_text_before(text, words[word_index].start));
        match end {
            Some(end) if !is_qualified => mentions.push(Mention::new(get_range(end))),
            _ if text[get_range(word_index)].contains(|c: char| c.is_ascii_digit()) => {
                mentions.push(Mention::new(0..0));
            }
            _ => {}
        }
        word_index = end.unwrap_or(word_index) + 1;
    }
    mentions
}
