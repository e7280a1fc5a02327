//! Finds the markers of an explicit answer: `\boxed{42}`, `[[7]]`, `<answer>42</answer>` and labelled lines.

use crate::cost::text_threshold::MAX_NAME_BYTES;
use crate::lexer::latex_text::find_group_end;
use crate::search::trim_closing_markup;
use crate::select::boxed_json::BOX_COMMAND;
use crate::select::wrapper_tag::{classify_tag_name, split_opening_tag};
use crate::text::answer_label::{LabelNoun, LabelSeparator, is_decoration, parse_answer_label};
use crate::text::find_sentence_end;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MarkerKind {
    Box,
    /// A box inside which the input ends.
    UnclosedBox,
    DoubleBrackets,
    Tag,
    Label(LabelSeparator),
}

/// A marker supersedes the earlier ones of a lower rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Intermediate,
    Answer,
    Final,
}

#[derive(Clone, Copy)]
pub(super) struct Marker<'t> {
    pub(super) kind: MarkerKind,
    pub(super) noun: LabelNoun,
    pub(super) rank: Rank,
    /// The marker, including `content`. Both are slices of the input.
    pub(super) source: &'t str,
    pub(super) content: &'t str,
}

impl<'t> Marker<'t> {
    fn new(kind: MarkerKind, (noun, is_final): (LabelNoun, bool), source: &'t str, content: &'t str) -> Self {
        let rank = match noun {
            _ if is_final => Rank::Final,
            LabelNoun::Result => Rank::Intermediate,
            _ => Rank::Answer,
        };
        Self { kind, noun, rank, source, content }
    }

    pub(super) fn is_label(&self) -> bool {
        matches!(self.kind, MarkerKind::Label(_))
    }
}

const FINAL_ANSWER: (LabelNoun, bool) = (LabelNoun::Answer, true);

/// Iterates over the markers of `text`: first the delimited ones, then the labels.
pub(super) fn iter_markers(text: &str) -> impl Iterator<Item = Marker<'_>> {
    let offsets = memchr::memchr3_iter(b'\\', b'[', b'<', text.as_bytes());
    let mut previous_end = 0;
    let delimited_markers = offsets.filter_map(move |offset| {
        let marker = (offset >= previous_end).then(|| match_delimited_marker(text, offset))??;
        previous_end = offset + marker.source.len();
        Some(marker)
    });
    let is_placeholder = |marker: &Marker<'_>| {
        marker.kind != MarkerKind::UnclosedBox && marker.content.trim_matches([' ', '.', '…']).is_empty()
    };
    delimited_markers.filter(move |marker| !is_placeholder(marker)).chain(iter_labels(text))
}

fn match_delimited_marker(text: &str, offset: usize) -> Option<Marker<'_>> {
    let rest = &text[offset..];
    if let Some(content) = rest.strip_prefix(BOX_COMMAND) {
        return Some(match find_group_end(content) {
            Some(end) => Marker::new(MarkerKind::Box, FINAL_ANSWER, &rest[..=BOX_COMMAND.len() + end], &content[..end]),
            None => Marker::new(MarkerKind::UnclosedBox, FINAL_ANSWER, rest, content),
        });
    }
    if let Some(content) = rest.strip_prefix("[[") {
        let end = content.bytes().take(MAX_NAME_BYTES).position(|byte| b"[]\n#".contains(&byte))?;
        // `x[[1]]` is an index, and `[[1, 2]]` a matrix.
        let is_code = text[..offset].trim_end_matches(' ').ends_with('=')
            || text[..offset].ends_with(|c: char| c.is_ascii_alphanumeric() || "[])".contains(c))
            || content[..end].contains(',');
        return (content[end..].starts_with("]]") && !is_code).then(|| {
            Marker::new(MarkerKind::DoubleBrackets, (LabelNoun::Rating, true), &rest[..end + 4], &content[..end])
        });
    }
    let (name, body) = split_opening_tag(rest)?;
    let (content, after) = body.split_at(body.find('<')?);
    let after = after.strip_prefix("</")?.strip_prefix(name)?.strip_prefix('>')?;
    let (noun, is_final) = classify_tag_name(name)?;
    let label = (noun, is_final || noun == LabelNoun::Answer);
    // The inner marker is found separately.
    (!has_delimited_marker(content))
        .then(|| Marker::new(MarkerKind::Tag, label, &rest[..rest.len() - after.len()], content))
}

fn has_delimited_marker(text: &str) -> bool {
    text.contains(BOX_COMMAND) || text.contains("[[") || text.contains("</")
}

/// Iterates over the labels that begin a line or a sentence of `text`, at most one for each line.
fn iter_labels(text: &str) -> impl Iterator<Item = Marker<'_>> {
    let has_content = |line: &&str| line.contains(|c| !is_decoration(c) && !"$\\[]".contains(c));
    let mut lines = text.lines().filter(has_content).peekable();
    std::iter::from_fn(move || {
        loop {
            let line = lines.next()?;
            // GSM8K's notation is a heading that has only a number.
            if let Some(content) = line.strip_prefix("#### ").filter(|rest| !rest.contains(char::is_alphabetic)) {
                let is_last = lines.peek().is_none();
                let label = (if is_last { LabelNoun::Answer } else { LabelNoun::Result }, is_last);
                return Some(Marker::new(MarkerKind::Label(LabelSeparator::Copula), label, line, content));
            }
            let mut sentences = std::iter::successors(Some(line), |rest| {
                Some(rest[find_sentence_end(rest)..].trim_start_matches(is_decoration)).filter(|rest| !rest.is_empty())
            });
            let Some((sentence, label)) = sentences.find_map(|rest| Some((rest, parse_answer_label(rest)?))) else {
                continue;
            };
            let content = Some(label.rest).filter(has_content).or_else(|| lines.peek().copied());
            // In `Final answer: The answer is 42.` the inner label has the value.
            let content = content.map(|content| {
                parse_answer_label(content).map(|inner| inner.rest).filter(has_content).unwrap_or(content)
            });
            let content = content.map(|content| {
                Some(trim_closing_markup(content))
                    .filter(|rest| content.ends_with('>') && !rest.contains('<'))
                    .unwrap_or(content)
            });
            if let Some(content) = content.filter(|content| !has_delimited_marker(content)) {
                let source = &text[text.substr_range(sentence)?.start..text.substr_range(content)?.end];
                let kind = MarkerKind::Label(label.separator);
                return Some(Marker::new(kind, (label.noun, label.is_final), source, content));
            }
        }
    })
}
