//! Alignment of enum values.

use std::ops::Range;

use super::annotation::find_annotated_value;
use super::{AlignResult, Aligner};
use crate::align::value_tape::{AlignErrorKind, ValueKind};
use crate::cost::RepairKind;
use crate::cost::align_limit::MAX_MENTION_WORD_COUNT;
use crate::cost::text_threshold::MAX_NAME_BYTES;
use crate::index::NodeIndex;
use crate::lexer::decode::Escapes;
use crate::schema::{Alias, EnumValues, Match, Names, Number, NumberConstraints, SchemaNodeId, Types};
use crate::syntax::tape::NodeKind;
use crate::text::to_lowercase;
use crate::text::vocabulary::FILLER_WORDS;

impl<'a> Aligner<'a> {
    pub(super) fn align_enum_value(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        enum_values: &'a EnumValues,
    ) -> AlignResult {
        let (kind, source_type, text) =
            (self.nodes[node_index].kind, self.get_source_type(node_index), self.get_content(node_index));
        let number = if enum_values.numbers.is_empty() {
            None
        } else {
            self.parse_number(node_index, &NumberConstraints::default()).ok()
        };
        let number = number.filter(|(number, _)| enum_values.numbers.contains(&Number::parse(number)));
        let boolean = if enum_values.booleans.is_empty() { None } else { self.parse_boolean(node_index) };
        let boolean = boolean.filter(|(value, repair)| {
            enum_values.booleans.contains(value) && repair.is_none_or(|kind| self.allows_repair(kind))
        });
        let exact_index = enum_values.strings.find_exact(text.as_bytes()).filter(|_| kind != NodeKind::Null);
        match (exact_index, number, boolean) {
            (_, Some((number, repair)), _) if source_type == Types::NUMBER || exact_index.is_none() => {
                self.push_number(node_index, &number, repair, false);
            }
            (_, _, Some((value, repair))) if source_type == Types::BOOLEAN || exact_index.is_none() => {
                self.record_optional_repair(repair, node_index);
                self.push_item(node_index, ValueKind::Bool(value));
            }
            (Some(_), ..) if source_type == Types::STRING || kind == NodeKind::Unquoted => {
                self.push_enum_string(node_index, &text);
            }
            (Some(_), ..) => {
                let name = self.borrow_or_store(&text);
                return self.push_coerced(node_index, schema_id, RepairKind::ToString, ValueKind::Str(name));
            }
            _ if kind == NodeKind::Null || source_type == Types::NUMBER => {
                return self.record_type_mismatch(node_index, schema_id);
            }
            _ => return self.align_inexact_enum_value(node_index, schema_id, &enum_values.strings, &text),
        }
        Ok(())
    }

    fn push_enum_string(&mut self, node_index: NodeIndex, text: &str) {
        if self.nodes[node_index].kind == NodeKind::Unquoted {
            self.record_repair(RepairKind::UnquotedValue, node_index);
        } else if !self.nodes[node_index].is_verbatim()
            && self.nodes[node_index].decode(self.text, false, &mut String::new()) == Escapes::Repaired
        {
            self.record_repair(RepairKind::Backslash, node_index);
        }
        let name = self.borrow_or_store(text);
        self.push_item(node_index, ValueKind::Str(name));
    }

    fn align_inexact_enum_value(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        names: &Names,
        text: &str,
    ) -> AlignResult {
        let alias = if self.get_source_type(node_index) == Types::STRING {
            self.schema.find_alias(schema_id, text)
        } else {
            Alias::No
        };
        let matched_value = match names.find_normalized(text) {
            _ if alias == Alias::Known => None,
            Some(Match::One(index)) => Some((index, RepairKind::EnumSpelling)),
            Some(Match::Several) => return self.record_error(AlignErrorKind::Ambiguous, node_index, schema_id),
            None if alias == Alias::No
                && let Some(annotated_value) = find_annotated_value(names, text) =>
            {
                Some(annotated_value)
            }
            None if self.allows_repair(RepairKind::EnumTypo) && alias == Alias::No && text.len() <= MAX_NAME_BYTES => {
                self.context.consume_fuel(names.estimate_typo_steps(text))?;
                let typo = names.find_by_edit_distance(text).map(|index| (index, RepairKind::EnumTypo));
                typo.or_else(|| Some((self.find_enum_value_in_phrase(names, text)?, RepairKind::EnumPhrase)))
            }
            None => None,
        };
        match matched_value {
            Some((index, kind)) => {
                let name = self.output.store_text(names.get(index));
                self.push_coerced(node_index, schema_id, kind, ValueKind::Str(name))
            }
            None if alias == Alias::No => self.record_type_mismatch(node_index, schema_id),
            None => {
                self.output.score.alias_count += 1;
                self.push_enum_string(node_index, text);
                Ok(())
            }
        }
    }

    /// Returns the index of the only enum value that `text` mentions, if all other words are filler or in the field
    /// name.
    pub(super) fn find_enum_value_in_phrase(&self, names: &Names, text: &str) -> Option<usize> {
        let words = split_phrase_words(text);
        let mentions = find_mentions(names, text, &words);
        let Match::One(index) = mentions.first()?.0 else { return None };
        let hints = self.build_hints("");
        let is_filler = |word: &str| FILLER_WORDS.contains(word) || hints.is_in_name(word);
        let is_in_mention = |word_index: usize| mentions.iter().any(|(_, range)| range.contains(&word_index));
        let has_only_filler = words
            .iter()
            .enumerate()
            .all(|(word_index, word)| is_in_mention(word_index) || is_filler(&to_lowercase(&text[word.clone()])));
        (has_only_filler && mentions.iter().all(|(other, _)| *other == Match::One(index))).then_some(index)
    }
}

/// Returns the byte ranges of the words in `text`. Punctuation that may be part of a name, as in `B+` or `non-urgent`,
/// is kept.
pub(crate) fn split_phrase_words(text: &str) -> Vec<Range<usize>> {
    let parts = text.split(|c: char| c.is_whitespace() || "()[]（）：，。；".contains(c));
    // A colon separates a label from its value, but not hours from minutes.
    let words =
        parts.flat_map(|part| part.splitn(if part.starts_with(char::is_alphabetic) { 2 } else { 1 }, [':', '=']));
    let words = words.map(|word| {
        word.trim_start_matches(|c| "\"'`*_“‘".contains(c)).trim_end_matches(|c| "\"'`*_”’,.;:=!".contains(c))
    });
    words.filter(|word| !word.is_empty()).filter_map(|word| text.substr_range(word)).map(Range::from).collect()
}

/// Returns each run of `words` that matches one of `names`, preferring the longest where runs overlap.
pub(crate) fn find_mentions(names: &Names, text: &str, words: &[Range<usize>]) -> Vec<(Match, Range<usize>)> {
    let mut mentions = Vec::new();
    let mut word_index = 0;
    while word_index < words.len() {
        let longest_mention =
            (word_index + 1..=words.len().min(word_index + MAX_MENTION_WORD_COUNT)).rev().find_map(|end| {
                let phrase = &text[words[word_index].start..words[end - 1].end];
                // The article `a` is not the grade `A`.
                let is_article = phrase == "A" && word_index == 0 && words.len() > 1;
                let name_match = if phrase.len() == 1 {
                    names.find_exact(phrase.as_bytes()).map(Match::One)
                } else {
                    names.find_normalized(phrase)
                };
                name_match.filter(|_| !is_article).map(|name_match| (name_match, word_index..end))
            });
        word_index = longest_mention.as_ref().map_or(word_index + 1, |(_, range)| range.end);
        mentions.extend(longest_mention);
    }
    mentions
}
