//! The metadata of each tool call, and the error that aggregates their outcomes.

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::error::{Error, ErrorKind, Problem};
use super::explain::{Explainer, MAX_PROBLEM_COUNT, quote_excerpt};
use crate::calls::{self, Calls, Tools};
use crate::index::ItemIndex;
use crate::output::{self, DeserializeError};
use crate::schema::{self};
use crate::search::Failure;
use crate::span::Span;

/// Longer arguments are shortened in an error message.
const MAX_REPORTED_ARGUMENT_BYTES: usize = 400;

/// One tool call in the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    name: Arc<str>,
    id: Option<Box<str>>,
    span: Range<usize>,
    is_marked: bool,
}

impl Call {
    pub(crate) fn new(call: &calls::Call, tools: &Tools, input: &str) -> Self {
        Self {
            name: call
                .tool
                .map_or_else(|| call.name.slice_text(input).into(), |tool| Arc::clone(&tools.definitions[tool].name)),
            id: (!call.id.is_empty()).then(|| call.id.slice_text(input).into()),
            span: call.span.range(),
            is_marked: call.is_marked,
        }
    }

    /// Returns the tool's declared name or, for an unknown tool, the name in the input.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the id that the model gave the call, if its dialect has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Returns the byte range of the call in the input.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Returns whether the call is native or has a marker such as `<tool_call>`, which ordinary text never has.
    pub fn is_marked(&self) -> bool {
        self.is_marked
    }
}

/// The result of one call in an input that failed as a whole. See [`Error::calls`].
#[derive(Clone, Debug)]
pub struct CallOutcome {
    call: Call,
    result: Result<String, Error>,
}

impl CallOutcome {
    /// Returns the call's name, id and span.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Returns the call as an element of the parser's value, or an error with paths relative to its arguments.
    pub fn value<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.json().map_err(Error::clone)?).map_err(|error| {
            Error::from_deserialize_error(String::new(), &output::from_json(&error)).mark_as_call_error()
        })
    }

    /// Like [`value`](Self::value), as JSON text.
    pub fn json(&self) -> Result<&str, &Error> {
        self.result.as_deref()
    }
}

impl Error {
    pub(crate) fn mark_as_call_error(mut self) -> Self {
        self.0.is_call_error = true;
        self
    }
}

impl Explainer<'_> {
    /// Describes the call at `span`, whose arguments are the root, and which `call_policy` does not make.
    pub(super) fn describe_unconfirmed_call(&self, span: Span) -> String {
        let mut arguments = output::to_json(self.view(), self.root);
        if arguments.len() > MAX_REPORTED_ARGUMENT_BYTES {
            arguments.replace_range(arguments.floor_char_boundary(MAX_REPORTED_ARGUMENT_BYTES).., "…");
        }
        let call = quote_excerpt(span.slice_text(self.context.input));
        format!(
            "{call} with the arguments {arguments}, in text that may only mention it (see the option `call_policy`)"
        )
    }

    /// Returns the error of `call`, or `None` if it is valid. `name` is its name in the input.
    #[cold]
    pub(crate) fn explain_call(&self, tools: &Tools, call: &calls::Call, name: &str) -> Option<Error> {
        let schema = tools.get_schema(call.tool);
        let error = self.context.with_schema(schema, false, |context| {
            let call_error = Explainer { context, root: call.arguments, error_range: call.errors.clone(), ..*self };

            match &call.failure {
                Some(Failure::UnknownTool(span)) => {
                    let tool_names = schema::format_list(tools.iter_nearest_names(name).map(schema::quote_text));
                    let expected =
                        if tool_names.is_empty() { "no call".into() } else { format!("one of the tools {tool_names}") };
                    Some(Error::new(
                        ErrorKind::UnknownTool,
                        vec![call_error.create_problem(String::new(), *span, expected, quote_excerpt(name))],
                    ))
                }
                Some(failure) => Some(call_error.explain_failure(failure)),
                None => tools
                    .check
                    .and_then(|check| check(self.view(), call.item).err())
                    .map(|deserialize_error| call_error.explain_deserialize_error(&deserialize_error)),
            }
        });
        error.map(Error::mark_as_call_error)
    }

    /// Returns the error for an input that is truncated, has an invalid call, or fails with `deserialize_error`.
    #[cold]
    pub(crate) fn explain_calls(
        &self,
        tools: &Tools,
        calls: &Calls,
        deserialize_error: Option<&DeserializeError>,
    ) -> Error {
        use ErrorKind::{Ambiguous, Mismatch, Truncated, UnknownTool};
        let input = self.context.input;
        let mut error =
            Error::new(if calls.is_truncated { Truncated } else { Ambiguous }, Vec::new()).mark_as_call_error();
        for call in &calls.entries {
            let call_error = self.explain_call(tools, call, call.name.slice_text(input));
            if let Some(call_error) =
                call_error.as_ref().filter(|call_error| !call.is_dropped || call_error.kind() == Truncated)
            {
                let details = &mut *error.0;
                details.kind = [Truncated, UnknownTool, Mismatch]
                    .into_iter()
                    .find(|kind| [details.kind, call_error.kind()].contains(kind))
                    .unwrap_or(details.kind);
                let prefix = self.get_pointer(if call.tool.is_some() { call.arguments } else { call.item });
                let reported = call_error.problems().iter().take(MAX_PROBLEM_COUNT - details.problems.len());
                details.omitted_count += call_error.0.omitted_count + call_error.problems().len() - reported.len();
                details.problems.extend(
                    reported.map(|problem| Problem { path: prefix.clone() + &problem.path, ..problem.clone() }),
                );
            }
            let result = call_error.map_or_else(|| Ok(output::to_json(self.view(), call.item)), Err);
            error.0.calls.push(CallOutcome { call: Call::new(call, tools, input), result });
        }
        if error.problems().is_empty() {
            let truncation = Problem { path: String::new(), ..self.describe_truncation("the rest of the calls") };
            error.0.problems =
                deserialize_error.filter(|_| !calls.is_truncated).map_or(vec![truncation], |deserialize_error| {
                    self.explain_deserialize_error(deserialize_error).0.problems
                });
            error.0.kind = if calls.is_truncated { Truncated } else { Mismatch };
        }
        error.0.salvage = (calls.is_truncated && calls.is_valid() && deserialize_error.is_none())
            .then(|| output::to_json(self.view(), ItemIndex::ROOT));
        error
    }
}
