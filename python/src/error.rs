//! The library's errors as the exceptions of `sapwood._errors`.

use std::ops::Range;

use pyo3::prelude::*;
use sapwood::{Call, Error, OffsetMap};

pub(crate) type CallFields = (String, Option<String>, (usize, usize), bool);

pub(crate) fn convert_span(offsets: &OffsetMap<'_>, span: Range<usize>) -> (usize, usize) {
    let Range { start, end } = offsets.convert_span(span);
    (start, end)
}

pub(crate) fn call_fields(call: &Call, offsets: &OffsetMap<'_>) -> CallFields {
    (call.name().into(), call.id().map(String::from), convert_span(offsets, call.span()), call.is_marked())
}

pub(crate) fn exception<'py>(py: Python<'py>, error: &Error, offsets: &OffsetMap<'_>) -> PyResult<Bound<'py, PyAny>> {
    let problems: Vec<_> = error
        .problems()
        .iter()
        .map(|problem| {
            (
                problem.path(),
                problem.expected(),
                problem.found(),
                convert_span(offsets, problem.span()),
                problem.line(),
                problem.column(),
                problem.is_missing(),
            )
        })
        .collect();
    let outcomes = error.calls().iter().map(|outcome| {
        let error = outcome.json().err().map(|error| exception(py, error, offsets)).transpose()?;
        Ok((call_fields(outcome.call(), offsets), outcome.json().ok(), error))
    });
    let outcomes = outcomes.collect::<PyResult<Vec<_>>>()?;
    let fields = (error.kind().name(), error.to_string(), error.feedback(), problems, error.salvage_json(), outcomes);
    py.import("sapwood._errors")?.call_method1("from_native", fields)
}

pub(crate) fn raise(py: Python<'_>, error: &Error, offsets: &OffsetMap<'_>) -> PyErr {
    exception(py, error, offsets).map_or_else(|failure| failure, PyErr::from_value)
}

/// An error that arises outside the library.
pub(crate) fn create_error(py: Python<'_>, kind: &str, expected: &str, found: &str) -> PyErr {
    let made =
        py.import("sapwood._errors").and_then(|errors| errors.call_method1("create_error", (kind, expected, found)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}
