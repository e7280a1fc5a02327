//! A span of the input that may be the result, and its classification by syntax and surrounding text.

use std::ops::Range;

use super::beam::DecisionList;
use crate::context::ParseContext;
use crate::cost::text_threshold::{CONSTRUCTOR_CONTEXT_BYTES, MAX_INSPECTED_KEY_COUNT, VALUE_CONTEXT_BYTES};
use crate::cost::{RepairKind, RepairSet};
use crate::index::NodeIndex;
use crate::lexer::constructor::{find_constructor_start, get_class_name};
use crate::lexer::{Lexer, Literal, normalize_loose_number};
use crate::schema::Schema;
use crate::span::Span;
use crate::syntax::Termination;
use crate::syntax::tape::{self, Node, NodeKind, Tape};
use crate::text::classify::{Cues, has_cue};
use crate::text::vocabulary::INTRODUCING_VERBS;

#[derive(Clone, Debug, Default)]
pub(crate) struct Candidate {
    /// The index of its root node, and the range of its repairs, on the tape.
    pub(crate) root: NodeIndex,
    pub(crate) repairs: Range<usize>,
    /// The kinds of `repairs`.
    pub(crate) repair_kinds: RepairSet,
    pub(crate) span: Span,
    pub(crate) termination: Termination,
    /// The span of the syntax error, and a description of the expected input.
    pub(crate) syntax_error: Option<(Span, &'static str)>,
    /// The offset of text that has two interpretations.
    pub(crate) ambiguous_offset: Option<u32>,
    pub(crate) is_fenced: bool,
    /// It may be part of ordinary text, so it is used only if no strong candidate exists.
    pub(crate) is_weak: bool,
    /// No delimiter marks its end.
    pub(crate) is_undelimited: bool,
    /// Other hypotheses whose cost is within `MARGIN`.
    pub(crate) tied_hypotheses: Box<[DecisionList]>,
    /// In `key: value` lines, a line that may or may not belong to a field.
    pub(crate) unclear_line: Option<Span>,
}

impl Candidate {
    /// Creates the candidate for the node `root` of `tape`, with the repairs from the index `repair_start` to the last.
    #[inline]
    pub(crate) fn new(tape: &Tape, root: NodeIndex, repair_start: usize, span: Span) -> Self {
        let repair_kinds = tape.repairs[repair_start..].iter().map(|repair| repair.kind).collect();
        Self { root, repairs: repair_start..tape.repairs.len(), repair_kinds, span, ..Self::default() }
    }

    /// Returns whether it is closed and has no syntax error.
    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        self.syntax_error.is_none() && self.termination == Termination::Closed
    }

    /// Returns whether an ellipsis or a comment in it denotes omitted array elements.
    #[inline]
    pub(crate) fn has_omission(&self) -> bool {
        self.repair_kinds.contains(RepairKind::Truncated)
    }

    /// Returns whether a closing delimiter in it was missing, extra or of the wrong kind.
    #[inline]
    pub(crate) fn has_delimiter_repair(&self) -> bool {
        self.repair_kinds.contains_any([RepairKind::MissingCloser, RepairKind::SurplusCloser, RepairKind::WrongCloser])
    }

    /// Returns whether it is a constructor call in `input`.
    pub(crate) fn is_constructor(&self, input: &str) -> bool {
        self.repair_kinds.contains(RepairKind::Notation) && get_class_name(self.span.slice_text(input)).is_some()
    }

    /// Returns whether its first line in `input` is only an opening delimiter, as in indented JSON.
    pub(crate) fn opens_block(&self, input: &str) -> bool {
        self.span.slice_text(input).lines().next().is_some_and(|line| matches!(line.trim_end(), "{" | "[" | "("))
    }

    /// Returns the span between this candidate and `later`.
    pub(crate) fn get_gap_to(&self, later: &Self) -> Span {
        Span::new(self.span.end().min(later.span.start()), later.span.start())
    }

    /// Returns whether only whitespace, commas and semicolons separate this candidate from `later`.
    pub(crate) fn is_adjacent_to(&self, later: &Self, input: &str) -> bool {
        self.get_gap_to(later).slice_text(input).chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';'))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Confidence {
    /// Brackets that are part of ordinary text: `[see note 2]`, `{name}`, `x[0]`.
    Text,
    /// A template, an echo of the schema, source code, or the example in a refusal.
    Template,
    Weak,
    Strong,
}

/// The classification of the text that precedes a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PrecedingContext {
    Example,
    Inline,
    Introduced,
    LineStart,
}

impl PrecedingContext {
    pub(crate) fn from_offset(context: &ParseContext<'_>, start: usize) -> Self {
        let view = CandidateView { text: context.input, nodes: &[], schema: context.schema };
        let candidate = Candidate { span: Span::empty_at(start), ..Candidate::default() };
        if view.is_example(&candidate) || view.follows_declared_key(&candidate) {
            Self::Example
        } else if view.begins_line(&candidate) {
            Self::LineStart
        } else if view.is_introduced(&candidate) {
            Self::Introduced
        } else {
            Self::Inline
        }
    }
}

/// The tape's nodes, with the input text and the schema.
#[derive(Clone, Copy)]
pub(crate) struct CandidateView<'a> {
    pub(super) text: &'a str,
    pub(super) nodes: &'a [Node],
    pub(super) schema: &'a Schema,
}

impl<'a> CandidateView<'a> {
    pub(super) fn get_body(self, node_index: NodeIndex) -> &'a str {
        self.nodes[node_index].body.slice_text(self.text)
    }

    /// Returns whether `candidate` has a quoted key, a declared key or a quoted element, which are rare in text.
    pub(super) fn looks_like_data(self, candidate: &Candidate) -> bool {
        let node_index = candidate
            .root
            .iter_until(NodeIndex::from_end(self.nodes))
            .find(|&node_index| match self.nodes[node_index].kind {
                NodeKind::Object => self.nodes[node_index].size > 0,
                kind => !matches!(kind, NodeKind::Array | NodeKind::Null | NodeKind::True | NodeKind::False),
            })
            .unwrap_or(candidate.root);
        match self.nodes[node_index].kind {
            NodeKind::Object => tape::keys(self.nodes, node_index)
                .take(MAX_INSPECTED_KEY_COUNT)
                .any(|key| self.nodes[key].kind == NodeKind::Str || self.schema.is_known_key(self.get_body(key))),
            NodeKind::Str => {
                !self.nodes[node_index].has_flags(tape::flag::AT_END)
                    || self.begins_line(candidate)
                    || self.is_introduced(candidate)
            }
            NodeKind::Int | NodeKind::Float => {
                self.nodes[candidate.root].size > 1 && (candidate.syntax_error.is_none() || self.begins_line(candidate))
            }
            _ => false,
        }
    }

    /// Returns whether `candidate` begins a line and is an array of containers, which ordinary text does not have.
    pub(super) fn opens_nested_array(self, candidate: &Candidate) -> bool {
        self.nodes[candidate.root].kind == NodeKind::Array
            && self.nodes.get(candidate.root.get() + 1).is_some_and(Node::is_container)
            && self.begins_line(candidate)
    }

    /// Returns whether `candidate` is a truncated or malformed array that is presented as a value, even if its first
    /// elements are inconclusive.
    pub(super) fn is_incomplete_array(self, candidate: &Candidate) -> bool {
        if candidate.is_complete() {
            return false;
        }
        let opening_delimiters =
            if self.nodes[candidate.root].kind == NodeKind::Array { ['[', '{', '('] } else { ['['; 3] };
        let Some(rest) = candidate.span.slice_text(self.text).strip_prefix(opening_delimiters).map(str::trim_start)
        else {
            return false;
        };
        let leaf = self.nodes[candidate.root.get()..].iter().find(|node| !node.is_container());
        let is_word = leaf.is_some_and(|leaf| {
            let word = leaf.body.slice_text(self.text);
            leaf.kind == NodeKind::Unquoted
                && Literal::from_constant(word).is_none()
                && normalize_loose_number(word).is_none()
        });
        let is_malformed = candidate.syntax_error.is_some()
            && rest.trim_start_matches(['[', ']', ',', ' ', '\n', '\r', '\t']).starts_with(['{', '"']);
        let is_truncated = candidate.syntax_error.is_none()
            && candidate.termination != Termination::Closed
            && !rest.is_empty()
            && (!is_word || rest.starts_with(['{', '[']) || candidate.opens_block(self.text));
        (is_malformed || is_truncated) && (self.begins_line(candidate) || self.is_introduced(candidate))
    }

    pub(crate) fn get_text_before(self, candidate: &Candidate) -> &'a str {
        let start = candidate.span.start();
        let context_start = self.text.ceil_char_boundary(start.saturating_sub(VALUE_CONTEXT_BYTES));
        &self.text[context_start..start]
    }

    pub(super) fn begins_line(self, candidate: &Candidate) -> bool {
        let before = self.get_text_before(candidate).trim_end_matches([' ', '\t', '\u{feff}']);
        before.is_empty()
            || before.ends_with(['\n', '\r', '>'])
            || before.trim_end_matches(char::is_alphabetic).ends_with("```")
    }

    fn ends_line(self, candidate: &Candidate) -> bool {
        let after = self.text[candidate.span.end()..].trim_start_matches([' ', '\t', ',', '.']);
        after.is_empty() || after.starts_with(['\n', '\r', '<', '`'])
    }

    /// Returns whether the preceding text introduces `candidate`: `Result: [1]`, `it is [1]`.
    fn is_introduced(self, candidate: &Candidate) -> bool {
        let before = self.get_text_before(candidate).trim_end().trim_end_matches(['`', '*']).trim_end();
        before.ends_with([':', '=', '：']) || INTRODUCING_VERBS.is_suffix_of(before)
    }

    pub(crate) fn is_example(self, candidate: &Candidate) -> bool {
        has_cue(self.get_text_before(candidate), Cues::EXAMPLE | Cues::EXAMPLE_NOUN)
    }

    /// Returns whether `candidate` is in the middle of a sentence: not fenced, on its own line or after a colon.
    pub(crate) fn is_mid_sentence(self, candidate: &Candidate) -> bool {
        let text_before = self.get_text_before(candidate);
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '`' | '*');
        // A bullet or a number may precede a value that is on its own line.
        let follows_word =
            text_before.rsplit(['\n', '>']).next().is_some_and(|line| line.contains(char::is_alphabetic))
                || text_before.ends_with("-> ");
        let text_after = self.text[candidate.span.end()..].trim_start_matches([' ', '`', '*']);
        !candidate.is_fenced
            && !text_before.trim_end_matches(is_padding).ends_with([':', '：'])
            && (follows_word || text_after.starts_with(char::is_lowercase))
    }

    /// Returns whether `candidate` is the value on a `key: value` line whose key the schema declares.
    pub(crate) fn follows_declared_key(self, candidate: &Candidate) -> bool {
        let label = self.get_text_before(candidate).trim_end().trim_end_matches('*').strip_suffix(':');
        label
            .and_then(|label| label.rsplit('\n').next())
            .is_some_and(|key| self.schema.is_known_key(key.trim_start_matches([' ', '-'])))
    }

    /// Returns whether `candidate` is the end of a block comment, as in `/* like {1} */`.
    fn is_inside_comment(self, candidate: &Candidate) -> bool {
        self.text[candidate.span.end()..].trim_start_matches(' ').starts_with("*/")
            && self.get_text_before(candidate).contains("/*")
    }

    /// Returns whether the constructor call `candidate` shows how a class is used: it has a variable, is an operand, or
    /// is in the middle of a sentence that does not introduce it.
    fn is_constructor_usage(self, candidate: &Candidate) -> bool {
        let is_variable = |node: &Node| {
            let word = node.body.slice_text(self.text);
            node.kind == NodeKind::Unquoted
                && node.has_flags(tape::flag::PYTHON_CALL)
                && !node.has_flags(tape::flag::AT_END)
                && word.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
                && !["date", "time", "dt."].iter().any(|prefix| word.starts_with(prefix) && word.ends_with(')'))
                && Literal::from_constant(word).is_none()
        };
        let text_after = &self.text[candidate.span.end()..];
        let is_presented = self.begins_line(candidate) || self.is_introduced(candidate);
        self.nodes[candidate.root.get()..].iter().any(is_variable)
            || text_after.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()))
            || !is_presented && text_after.trim_start_matches([' ', '`']).starts_with(char::is_lowercase)
    }

    /// Returns whether another constructor call is near `candidate`. Skipping one of them would lose an element or an
    /// alternative.
    fn is_near_constructor(self, candidate: &Candidate) -> bool {
        let (lexer, start, end) = (Lexer::new(self.text), candidate.span.start(), candidate.span.end());
        let offsets_before = (start.saturating_sub(CONSTRUCTOR_CONTEXT_BYTES)..start).rev();
        let offsets_after = end..self.text.len().min(end + CONSTRUCTOR_CONTEXT_BYTES);
        offsets_before.chain(offsets_after).any(|offset| {
            self.text.as_bytes()[offset] == b'(' && find_constructor_start(&lexer, self.schema, offset).is_some()
        })
    }

    pub(super) fn classify_confidence(self, candidate: &Candidate) -> Confidence {
        let root = &self.nodes[candidate.root];
        let is_entire_input = candidate.span.start() <= VALUE_CONTEXT_BYTES
            && [Span::new(0, candidate.span.start()), Span::new(candidate.span.end(), self.text.len())]
                .iter()
                .all(|surrounding| surrounding.trim(self.text).is_empty());
        if self.is_schema_echo(candidate.root) || !is_entire_input && self.is_source_code(candidate) {
            return Confidence::Template;
        }
        if !is_entire_input
            && candidate.is_constructor(self.text)
            && self.is_constructor_usage(candidate)
            && !self.is_near_constructor(candidate)
        {
            return Confidence::Template;
        }
        if !is_entire_input && self.is_inside_comment(candidate) {
            return Confidence::Text;
        }
        let placeholders = self.classify_placeholders(candidate, is_entire_input);
        if placeholders == Some(Confidence::Template) {
            return Confidence::Template;
        }
        if !root.is_container() {
            return placeholders.unwrap_or(Confidence::Strong);
        }
        if self.is_incomplete_array(candidate)
            || self.looks_like_data(candidate)
                && (root.kind == NodeKind::Object
                    || self.nodes.get(candidate.root.get() + 1).is_none_or(|first| first.kind != NodeKind::Int))
        {
            return placeholders.unwrap_or(Confidence::Strong);
        }
        let is_on_own_line = self.begins_line(candidate)
            && (self.ends_line(candidate) || candidate.syntax_error.is_some() && candidate.is_fenced);
        let is_presented = is_on_own_line || self.is_introduced(candidate);
        let mut leaves = self.nodes[candidate.root.get()..]
            .iter()
            .filter(|node| !node.is_container())
            .map(|node| (node.kind, node.body.slice_text(self.text)));
        let is_attached =
            self.get_text_before(candidate).ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, ']' | ')'))
                && !self.begins_line(candidate);
        match (leaves.next(), leaves.next()) {
            _ if is_attached => Confidence::Text,
            _ if !candidate.is_complete() => {
                if is_presented || is_entire_input {
                    Confidence::Weak
                } else {
                    Confidence::Text
                }
            }
            // `[]` may be the result, but `[ ]` is a checkbox.
            (None, _) if is_on_own_line => Confidence::Strong,
            (None, _) => {
                if candidate.span.slice_text(self.text) == "[ ]" {
                    Confidence::Text
                } else {
                    Confidence::Weak
                }
            }
            // `[No results]` is a comment, and `[1]` is a citation.
            (Some((NodeKind::Unquoted, word)), None)
                if Literal::from_constant(word).is_none()
                    && !word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) =>
            {
                let is_word = !word.contains(|c: char| c.is_uppercase() || c.is_whitespace());
                if is_on_own_line && (is_word || candidate.is_fenced) { Confidence::Weak } else { Confidence::Text }
            }
            (Some((NodeKind::Unquoted, first)), Some((_, second)))
                if has_cue(first, Cues::POSSIBLE_REFUSAL) || has_cue(second, Cues::POSSIBLE_REFUSAL) =>
            {
                Confidence::Text
            }
            (Some(_), None) if !is_presented => Confidence::Text,
            _ if is_presented => placeholders.unwrap_or(Confidence::Strong),
            _ => Confidence::Weak,
        }
    }
}
