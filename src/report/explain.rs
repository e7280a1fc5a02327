//! Converts a search failure to an `Error`, and defines the message of every problem.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use super::error::{Details, Error, ErrorKind, MISSING, Problem};
use super::paths::Paths;
use crate::align::value_tape::{AlignError, AlignErrorKind, View};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::ItemIndex;
use crate::options::Limit;
use crate::output::{self, DeserializeError};
use crate::schema::{self, SchemaError, SchemaNode};
use crate::search::{Failure, ParseBuffers};
use crate::span::Span;

pub(super) const MAX_PROBLEM_COUNT: usize = 100;

/// The maximum number of input characters that a message quotes.
const MAX_EXCERPT_CHAR_COUNT: usize = 60;

impl Error {
    pub(super) fn new(kind: ErrorKind, problems: Vec<Problem>) -> Self {
        Self(Box::new(Details {
            kind,
            problems,
            omitted_count: 0,
            salvage: None,
            calls: Vec::new(),
            is_call_error: false,
        }))
    }

    /// Creates an error with one problem that has no span in the input.
    fn without_span(kind: ErrorKind, path: String, expected: &str, found: String) -> Self {
        Self::new(kind, vec![Problem { path, span: 0..0, position: (0, 0), expected: expected.into(), found }])
    }

    pub(crate) fn from_deserialize_error(path: String, deserialize_error: &DeserializeError) -> Self {
        Self::without_span(ErrorKind::Mismatch, path, "a value that its type accepts", deserialize_error.to_string())
    }

    pub(crate) fn from_invalid_utf8(offset: usize) -> Self {
        Self::without_span(
            ErrorKind::Mismatch,
            String::new(),
            "UTF-8 text",
            format!("an invalid byte at offset {offset}"),
        )
    }

    #[cold]
    pub(crate) fn from_utf16_or_utf32() -> Self {
        let found = "NUL bytes between the characters, as in UTF-16 or UTF-32".into();
        Self::without_span(ErrorKind::Mismatch, String::new(), "UTF-8 text", found)
    }

    /// `expected` describes what `path` must be.
    pub(crate) fn from_invalid_path(path: &str, expected: &str) -> Self {
        Self::without_span(ErrorKind::Schema, String::new(), expected, quote_excerpt(path))
    }

    pub(crate) fn from_contradicted_element(path: String) -> Self {
        Self::without_span(
            ErrorKind::Ambiguous,
            path,
            "the element that was handed out",
            "that the whole reply reads otherwise".into(),
        )
    }
}

impl From<SchemaError> for Error {
    fn from(SchemaError { path, expected, found }: SchemaError) -> Self {
        let found =
            if expected.starts_with("a valid schema") { format!("that {found}") } else { quote_excerpt(&found) };
        Self::without_span(ErrorKind::Schema, path, &expected, found)
    }
}

/// Location data shared by all the problems of one input.
#[derive(Default)]
pub(crate) struct LocationCache {
    paths: OnceCell<Paths>,
    /// The last offset converted to a position, with the counts of preceding lines and of preceding characters in its
    /// line.
    last_position: Cell<(usize, usize, usize)>,
}

pub(crate) struct Explainer<'a> {
    pub(super) context: &'a ParseContext<'a>,
    pub(super) buffers: &'a ParseBuffers,
    pub(super) location_cache: &'a LocationCache,
    /// The item that paths are relative to, and the range of its errors in the value tape.
    pub(super) root: ItemIndex,
    pub(super) error_range: Range<usize>,
}

impl<'a> Explainer<'a> {
    #[inline]
    pub(crate) fn new(
        context: &'a ParseContext<'a>,
        buffers: &'a ParseBuffers,
        location_cache: &'a LocationCache,
    ) -> Self {
        Self { context, buffers, location_cache, root: ItemIndex::ROOT, error_range: 0..buffers.values.errors.len() }
    }

    /// Describes the note that replaces omitted elements, or else the end of the input, where `expected` is missing.
    pub(super) fn describe_truncation(&self, expected: &str) -> Problem {
        let mut repairs = self.buffers.syntax_repairs.iter().chain(&self.buffers.tape.repairs);
        let note = repairs.rfind(|repair| repair.kind == RepairKind::Truncated && !repair.span.is_empty());
        let (span, expected, found) = match note {
            Some(note) => (note.span, "every element of the array", self.quote_span(note.span)),
            None => (Span::empty_at(self.context.input.len()), expected, "the end of the reply".into()),
        };
        self.create_problem(self.find_path(span), span, expected.into(), found)
    }

    #[cold]
    pub(crate) fn explain_failure(&self, failure: &Failure) -> Error {
        let (input, schema) = (self.context.input, self.context.schema);
        let create_error = |kind, path, span, expected: &str, found| {
            Error::new(kind, vec![self.create_problem(path, span, expected.into(), found)])
        };
        let root_path = String::new;
        match *failure {
            Failure::Empty => create_error(
                ErrorKind::Empty,
                root_path(),
                Span::empty_at(0),
                &schema.describe_node(schema.root),
                "an empty reply".into(),
            ),
            Failure::NotFound => {
                let input_span = Span::new(0, input.len()).trim(input);
                create_error(
                    ErrorKind::NotFound,
                    root_path(),
                    input_span,
                    &schema.describe_node(schema.root),
                    format!("no such value in {}", self.quote_span(input_span)),
                )
            }
            Failure::Limit(limit) => {
                let (expected, found) = self.describe_limit(limit);
                create_error(ErrorKind::Limit, root_path(), Span::empty_at(0), &expected, found)
            }
            Failure::AlignErrors => self.explain_align_errors(),
            Failure::Unreadable(span, expected) => {
                create_error(ErrorKind::Mismatch, self.find_path(span), span, expected, self.quote_span(span))
            }
            Failure::DisabledRepair(repair) => {
                let (expected, found) = describe_disabled_repair(repair.kind, &self.quote_span(repair.span));
                create_error(ErrorKind::Mismatch, self.find_path(repair.span), repair.span, &expected, found)
            }
            Failure::UnknownTool(span) => {
                create_error(ErrorKind::UnknownTool, root_path(), span, "a tool on offer", self.quote_span(span))
            }
            Failure::Invalid(ref validation_errors) => Error::new(
                ErrorKind::Mismatch,
                validation_errors
                    .iter()
                    .map(|(path, message)| self.describe_validation_error(path.clone(), message))
                    .collect(),
            ),
            Failure::AmbiguousCandidates(first, second) => {
                let found = format!("both {} and {}", self.quote_span(first), self.quote_span(second));
                create_error(ErrorKind::Ambiguous, root_path(), second, "one answer", found)
            }
            Failure::SeveralCandidates(ref candidates) => {
                let describe_candidate = |(index, (span, json)): (usize, &(Span, String))| {
                    let expected = "one answer (the option `candidate` selects the `first` or the `last`)";
                    let expected = if index == 0 { expected } else { "one answer" };
                    self.create_problem(
                        root_path(),
                        *span,
                        expected.into(),
                        format!("candidate {}: `{json}`", index + 1),
                    )
                };
                Error::new(ErrorKind::Ambiguous, candidates.iter().enumerate().map(describe_candidate).collect())
            }
            Failure::UnassertedValue(span) => {
                let found = format!("{} in a question, a draft, a quotation or a program", self.quote_span(span));
                create_error(ErrorKind::Ambiguous, root_path(), span, "a value that is stated as the answer", found)
            }
            Failure::MayBeMention(span) => {
                let found = self.describe_unconfirmed_call(span);
                create_error(ErrorKind::Ambiguous, root_path(), span, "a call on its own, or no call", found)
            }
            Failure::AmbiguousSyntax(offset) => {
                let span = Span::new(offset, input.len());
                let found = format!("a quote or bracket that can be read in two ways at {}", self.quote_span(span));
                create_error(ErrorKind::Ambiguous, root_path(), Span::empty_at(offset), "valid JSON", found)
            }
            Failure::UnclearLine(line) => {
                let found = format!("{}, which may or may not belong to an earlier field", self.quote_span(line));
                create_error(ErrorKind::Ambiguous, root_path(), line, "valid JSON", found)
            }
            Failure::InReasoning(opening_tag) => create_error(
                ErrorKind::Truncated,
                root_path(),
                opening_tag,
                "an answer after the reasoning",
                "the end of the reply inside it".into(),
            ),
            Failure::Truncated { salvage } => {
                let mut error =
                    Error::new(ErrorKind::Truncated, vec![self.describe_truncation("the rest of the value")]);
                error.0.salvage =
                    (salvage && schema.parameters.is_none()).then(|| output::to_json(self.view(), ItemIndex::ROOT));
                if !self.error_range.is_empty() {
                    let Details { problems, omitted_count, .. } = *self.explain_align_errors().0;
                    let truncation_path = error.0.problems[0].path.clone();
                    error.0.problems.extend(problems.into_iter().filter(|problem| problem.path != truncation_path));
                    error.0.omitted_count = omitted_count;
                }
                error
            }
        }
    }

    /// Returns the error for a value that the schema allows but the target type rejects.
    #[cold]
    pub(crate) fn explain_deserialize_error(&self, deserialize_error: &DeserializeError) -> Error {
        if let validation_errors @ [_, ..] = deserialize_error.get_validation_errors() {
            let problem = |(path, reason): &(String, String)| Problem {
                expected: "a value that passes validation".into(),
                ..self.describe_validation_error(path.clone(), reason)
            };
            let mut error = Error::new(
                ErrorKind::Mismatch,
                validation_errors.iter().take(MAX_PROBLEM_COUNT).map(problem).collect(),
            );
            error.0.omitted_count = validation_errors.len().saturating_sub(MAX_PROBLEM_COUNT);
            return error;
        }
        let span = self.get_item_span(deserialize_error.item());
        let path = self.get_pointer(deserialize_error.item());
        let found = format!("{} ({})", self.quote_span(span), deserialize_error.message());
        Error::new(
            ErrorKind::Mismatch,
            vec![self.create_problem(path, span, "a value that its type accepts".into(), found)],
        )
    }

    pub(super) fn get_pointer(&self, item: ItemIndex) -> String {
        self.location_cache.paths.get_or_init(|| Paths::new(self.view())).get_pointer(self.view(), self.root, item)
    }

    pub(super) fn view(&self) -> View<'_> {
        self.buffers.values.view(self.context.input)
    }

    fn get_item_span(&self, item: ItemIndex) -> Span {
        self.buffers.tape.nodes[self.view().items[item].node.unpack()].span()
    }

    /// Returns the path of the innermost value that overlaps or touches `span`.
    fn find_path(&self, span: Span) -> String {
        let view = self.view();
        let touches_span = |&item: &ItemIndex| {
            self.get_item_span(item).end >= span.start && self.get_item_span(item).start <= span.end
        };
        let end =
            if self.root < ItemIndex::from_end(view.items) { view.skip_subtree(self.root) } else { ItemIndex::ROOT };
        self.get_pointer(self.root.iter_until(end).rev().find(touches_span).unwrap_or(self.root))
    }

    fn describe_limit(&self, limit: Limit) -> (String, String) {
        let options = self.context.options;
        match limit {
            Limit::Bytes => (format!("a reply of at most {} bytes", options.max_bytes), "a longer one".into()),
            Limit::Depth => (format!("at most {} levels of nesting", options.max_depth), "more".into()),
            Limit::Fuel => {
                ("a reply that can be read within the search's budget".into(), "too many readings to compare".into())
            }
            Limit::Pattern => {
                ("a string that its pattern can check within the step limit".into(), "one that takes more".into())
            }
        }
    }

    fn explain_align_errors(&self) -> Error {
        let errors = &self.buffers.values.errors[self.error_range.clone()];
        let kind = if errors.iter().all(|error| error.kind.is_ambiguity()) {
            ErrorKind::Ambiguous
        } else {
            ErrorKind::Mismatch
        };
        let mut error = Error::new(
            kind,
            errors.iter().take(MAX_PROBLEM_COUNT).map(|error| self.describe_align_error(error)).collect(),
        );
        error.0.omitted_count = errors.len().saturating_sub(MAX_PROBLEM_COUNT);
        error
    }

    fn describe_align_error(&self, error: &AlignError) -> Problem {
        let schema = self.context.schema;
        let (description, excerpt) = (schema.describe_node(error.schema_id), self.quote_span(error.span));
        let (expected, found) = match error.kind {
            AlignErrorKind::TypeMismatch => (description, excerpt),
            AlignErrorKind::Missing => (description, MISSING.into()),
            AlignErrorKind::Truncated => (description, format!("{excerpt} and then the end of the reply")),
            AlignErrorKind::NoDeclaredKey => (description, format!("none of those keys in {excerpt}")),
            AlignErrorKind::Undeclared => match schema.get_node(error.schema_id) {
                SchemaNode::Object(constraints) if !constraints.fields.is_empty() => (
                    format!("only the keys {}", schema::format_list(constraints.names.iter().map(schema::quote_text))),
                    excerpt,
                ),
                _ => ("no such key".into(), excerpt),
            },
            AlignErrorKind::MisplacedField(field_index) => {
                let constraints = schema.iter_objects(error.schema_id).next();
                let field = schema::quote_text(
                    constraints.map_or("", |constraints| constraints.names.get(field_index as usize)),
                );
                (
                    format!("the key {field} in this object"),
                    format!("the undeclared key {excerpt}, which may have its data"),
                )
            }
            AlignErrorKind::DisabledRepair(kind) => (description, describe_disabled_repair(kind, &excerpt).1),
            AlignErrorKind::AmbiguousPosition => (
                "an argument with its keyword".into(),
                format!("{excerpt} at a position for which `properties` and `required` give different parameters"),
            ),
            AlignErrorKind::DecimalSeparator => (
                format!("{description} without digit grouping"),
                format!("{excerpt}, whose separator may be decimal or may group digits"),
            ),
            AlignErrorKind::Position => ("an argument with its keyword".into(), excerpt),
            AlignErrorKind::Variable => (description, format!("the variable or expression {excerpt}")),
            AlignErrorKind::RepeatedElement => ("elements that all differ".into(), format!("{excerpt} again")),
            AlignErrorKind::LoneSurrogate => {
                ("whole characters".into(), format!("half of a surrogate pair in {excerpt}"))
            }
            AlignErrorKind::Backslash => (
                "each literal backslash escaped as `\\\\`".into(),
                format!("{excerpt}, in which a backslash may be content or an escape"),
            ),
            AlignErrorKind::RepeatedKey => ("each key once".into(), format!("{excerpt} again with another value")),
            AlignErrorKind::Percent => (
                format!("{description} without a percent sign"),
                format!("{excerpt}, which may be on a scale of 1 or of 100"),
            ),
            AlignErrorKind::Ambiguous => (description, format!("{excerpt}, which can be read in more than one way")),
        };
        self.create_problem(self.get_pointer(error.item), error.span, expected, found)
    }

    /// Returns the problem for the validator's `message` at `path`.
    fn describe_validation_error(&self, path: String, message: &str) -> Problem {
        let item = self.view().find_by_pointer(self.root, &path);
        let span = self.get_item_span(item.unwrap_or(self.root));
        let found = format!("{} ({message})", if item.is_some() { self.quote_span(span) } else { "nothing".into() });
        self.create_problem(path, span, "a value that meets every rule of the schema".into(), found)
    }

    pub(super) fn create_problem(&self, path: String, span: Span, expected: String, found: String) -> Problem {
        Problem { path, span: span.range(), position: self.compute_position(span.start()), expected, found }
    }

    /// Returns the line and column of `offset`. Problems are nearly sorted, so it counts from the previous offset.
    fn compute_position(&self, offset: usize) -> (usize, usize) {
        let (input, (last_offset, line_count, char_count)) =
            (self.context.input, self.location_cache.last_position.get());
        let count_line_breaks = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let count_chars = |text: &str| text.chars().count();
        let between = &input[last_offset.min(offset)..last_offset.max(offset)];
        let (line_count, char_count) = match (count_line_breaks(between), offset >= last_offset) {
            (0, true) => (line_count, char_count + count_chars(between)),
            (0, false) => (line_count, char_count - count_chars(between)),
            (break_count, is_forward) => (
                if is_forward { line_count + break_count } else { line_count - break_count },
                count_chars(input[..offset].rsplit('\n').next().unwrap_or_default()),
            ),
        };
        self.location_cache.last_position.set((offset, line_count, char_count));
        (1 + line_count, 1 + char_count - usize::from(line_count == 0 && offset > 0 && input.starts_with('\u{feff}')))
    }

    fn quote_span(&self, span: Span) -> String {
        if span.is_empty() { "nothing".into() } else { quote_excerpt(span.slice_text(self.context.input)) }
    }
}

/// Returns what was expected and what was found where `quoted_text` needs the disabled repair `kind`.
fn describe_disabled_repair(kind: RepairKind, quoted_text: &str) -> (String, String) {
    let found = format!("{quoted_text}, which needs the disabled repair `{}`", kind.name());
    ("valid JSON that matches the schema".into(), found)
}

/// Returns the start of `text` on one line, in backticks.
pub(super) fn quote_excerpt(text: &str) -> String {
    let end = text.char_indices().nth(MAX_EXCERPT_CHAR_COUNT).map_or(text.len(), |(offset, _)| offset);
    let lines: Vec<&str> = text[..end].lines().map(str::trim).collect();
    format!("`{}{}`", lines.join(" ").replace('`', "'"), if end < text.len() { "…" } else { "" })
}
