//! A reply read chunk by chunk.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use sapwood::{Events, Leaf, OffsetMap, Tree};

use crate::error;
use crate::parser::{Parsed, Parser};
use crate::partial::Partial;
use crate::reply::Reply;
use crate::stack::run_with_stack;
use crate::value;

/// One step by which the partial value grows.
#[pyclass(frozen, get_all, module = "sapwood")]
pub(crate) struct Event {
    /// `set`, `append`, `done`, `reset`, `text` or `reasoning`.
    op: Py<PyString>,
    /// A JSON Pointer.
    path: String,
    /// For `set`, a scalar or an empty string, list or dict; for `append`, `text` and `reasoning`, the added text.
    value: Py<PyAny>,
}

#[pymethods]
impl Event {
    #[new]
    fn new(op: Py<PyString>, path: String, value: Py<PyAny>) -> Self {
        Self { op, path, value }
    }

    fn __getnewargs__(&self) -> (&Py<PyString>, &str, &Py<PyAny>) {
        (&self.op, &self.path, &self.value)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.__getnewargs__().into_pyobject(py)?.eq(other.__getnewargs__())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Event{}", self.__getnewargs__().into_pyobject(py)?.repr()?))
    }
}

/// Applies `events` to `partial`, and returns them for Python.
pub(crate) fn replay<'a>(
    py: Python<'_>,
    events: impl Iterator<Item = sapwood::Event<'a>>,
    partial: &mut Partial,
) -> PyResult<Vec<Event>> {
    let mut converted = Vec::with_capacity(events.size_hint().0);
    for event in events {
        let (op, pointer, value) = match &event {
            sapwood::Event::Set { path, value: leaf } => {
                let (pointer, value) = (path.to_pointer(), value::leaf(py, leaf)?);
                partial.set(&pointer, &value)?;
                // `partial` fills its list or dict, whereas that of the event stays empty.
                let is_container = matches!(leaf, Leaf::List | Leaf::Object);
                (intern!(py, "set"), pointer, if is_container { value::leaf(py, leaf)? } else { value })
            }
            sapwood::Event::Append { path, text } => {
                let (pointer, text) = (path.to_pointer(), PyString::new(py, text));
                partial.append(&pointer, &text)?;
                (intern!(py, "append"), pointer, text.into_any())
            }
            sapwood::Event::Done { path } => (intern!(py, "done"), path.to_pointer(), py.None().into_bound(py)),
            sapwood::Event::Reset => {
                partial.reset();
                (intern!(py, "reset"), "".into(), py.None().into_bound(py))
            }
            sapwood::Event::Text { text } => (intern!(py, "text"), "".into(), PyString::new(py, text).into_any()),
            sapwood::Event::Reasoning { text } => {
                (intern!(py, "reasoning"), "".into(), PyString::new(py, text).into_any())
            }
            _ => continue,
        };
        converted.push(Event::new(op.clone().unbind(), pointer.into_owned(), value.unbind()));
    }
    Ok(converted)
}

/// The base class of `sapwood.Stream`, so that `push` and `partial` run no Python code.
#[pyclass(subclass, module = "sapwood._native")]
pub(crate) struct Stream {
    /// Nothing once it has finished. The lock only makes the class `Sync`; pyo3 guards each call.
    inner: Mutex<Option<sapwood::Stream<Tree>>>,
    partial: Partial,
    max_depth: usize,
}

impl Stream {
    fn step(
        &mut self,
        py: Python<'_>,
        step: impl FnOnce(&mut sapwood::Stream<Tree>) -> Events<'_>,
    ) -> PyResult<Vec<Event>> {
        let stream = self.inner.get_mut().as_mut().ok_or_else(finished)?;
        replay(py, run_with_stack(self.max_depth, move || step(stream)), &mut self.partial)
    }

    fn open(&mut self) -> PyResult<&mut sapwood::Stream<Tree>> {
        self.inner.get_mut().as_mut().ok_or_else(finished)
    }
}

fn finished() -> PyErr {
    PyValueError::new_err("the stream has finished")
}

#[pymethods]
impl Stream {
    #[new]
    fn new(parser: &Parser) -> Self {
        let inner = Mutex::new(Some(parser.inner.stream_tree()));
        Self { inner, partial: Partial::default(), max_depth: parser.max_depth }
    }

    /// Appends `chunk`, which may end anywhere, and returns its events. `None` is an empty chunk.
    fn push(&mut self, chunk: &Bound<'_, PyAny>) -> PyResult<Vec<Event>> {
        let decoded_text;
        let bytes = if let Ok(text) = chunk.cast_exact::<PyString>()
            && let Ok(text) = text.to_str()
        {
            text.as_bytes()
        } else if let Ok(bytes) = chunk.cast::<PyBytes>() {
            bytes.as_bytes()
        } else if chunk.is_truthy()? {
            decoded_text = Reply::new(chunk)?;
            decoded_text.as_bytes()
        } else {
            &[]
        };
        self.step(chunk.py(), |stream| stream.push(bytes))
    }

    #[pyo3(name = "_end")]
    fn end(&mut self, py: Python<'_>, finished: Option<bool>) -> PyResult<Vec<Event>> {
        self.step(py, |stream| stream.end(finished))
    }

    #[pyo3(name = "_finish")]
    fn finish(&mut self, py: Python<'_>) -> PyResult<Parsed> {
        let stream = self.inner.get_mut().take().ok_or_else(finished)?;
        let text = Reply::Streamed(stream.text().into());
        Parsed::new(py, run_with_stack(self.max_depth, || stream.finish()), text)
    }

    /// The value so far as plain data, or `None`. It is mutated in place, so copy it to keep a snapshot.
    #[getter]
    fn partial<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.partial.value(py)
    }

    /// The text so far.
    #[getter]
    fn text(&mut self) -> PyResult<&str> {
        Ok(self.open()?.text())
    }

    #[pyo3(name = "_is_refused")]
    fn is_refused(&mut self) -> PyResult<bool> {
        Ok(self.open()?.is_refused())
    }

    /// Returns whether the partial value has a part at the JSON Pointer `path` that will not grow.
    fn is_complete(&mut self, path: &str) -> PyResult<bool> {
        Ok(self.open()?.is_complete(path))
    }

    /// Returns the JSON text of each new element of the array at `path`.
    #[pyo3(name = "_take_elements")]
    fn elements(&mut self, py: Python<'_>, path: &str) -> PyResult<Vec<String>> {
        let (max_depth, stream) = (self.max_depth, self.open()?);
        run_with_stack(max_depth, || stream.check_elements_path(path).map(|()| stream.elements_json(path).collect()))
            .map_err(|error| error::raise(py, &error, &OffsetMap::default()))
    }
}

/// The native tool calls of one response, each identified by the provider's index.
#[pyclass(module = "sapwood._native")]
pub(crate) struct Deltas {
    /// `None` once it has finished. The lock only makes the class `Sync`.
    inner: Mutex<Option<sapwood::Deltas<Tree>>>,
    partials: BTreeMap<usize, Partial>,
    max_depth: usize,
}

impl Deltas {
    pub(crate) fn new(deltas: sapwood::Deltas<Tree>, max_depth: usize) -> Self {
        Self { inner: Mutex::new(Some(deltas)), partials: BTreeMap::new(), max_depth }
    }

    /// Calls `operation`, and applies its events to the partial value of the call `index`.
    fn apply_events(
        &mut self,
        py: Python<'_>,
        index: usize,
        operation: impl FnOnce(&mut sapwood::Deltas<Tree>) -> Option<Events<'_>>,
    ) -> PyResult<Vec<Event>> {
        let deltas = self.inner.get_mut().as_mut().ok_or_else(finished)?;
        match run_with_stack(self.max_depth, move || operation(deltas)) {
            Some(events) => replay(py, events, self.partials.entry(index).or_default()),
            None => Ok(Vec::new()),
        }
    }
}

#[pymethods]
impl Deltas {
    fn push(&mut self, index: usize, name: &Bound<'_, PyAny>, arguments: &Bound<'_, PyAny>) -> PyResult<Vec<Event>> {
        let (py, name) = (name.py(), Reply::new(name)?);
        if let Ok(bytes) = arguments.cast::<PyBytes>() {
            let bytes = bytes.as_bytes();
            return self.apply_events(py, index, |deltas| Some(deltas.push(index, &name, bytes)));
        }
        let text = Reply::new(arguments)?;
        self.apply_events(py, index, |deltas| Some(deltas.push(index, &name, &*text)))
    }

    fn end(&mut self, py: Python<'_>, index: usize, finished: Option<bool>) -> PyResult<Vec<Event>> {
        self.apply_events(py, index, |deltas| deltas.call(index).map(|call| call.end(finished)))
    }

    fn partial<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.partials.get(&index).map_or(Ok(None), |partial| partial.value(py))
    }

    /// Returns the JSON text of the call `index`, if it is complete and valid, and was not returned before.
    fn take(&mut self, index: usize) -> PyResult<Option<String>> {
        let deltas = self.inner.get_mut().as_mut().ok_or_else(finished)?;
        Ok(run_with_stack(self.max_depth, || Some(deltas.take(index)?.ok()?.to_json())))
    }

    /// Returns a `Parsed` or an exception for each call. `is_finished` is the option `finished`.
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        is_finished: Option<bool>,
    ) -> PyResult<BTreeMap<usize, Bound<'py, PyAny>>> {
        let mut deltas = self.inner.get_mut().take().ok_or_else(finished)?;
        let mut texts = BTreeMap::new();
        for &index in self.partials.keys() {
            texts.insert(index, Reply::Streamed(deltas.call(index).map_or("", |call| call.text()).into()));
        }
        let outcomes = run_with_stack(self.max_depth, || deltas.finish_with(is_finished));
        let convert_outcome = |((index, outcome), text)| match Parsed::new(py, outcome, text) {
            Ok(parsed) => Ok((index, Bound::new(py, parsed)?.into_any())),
            Err(error) => Ok((index, error.into_value(py).into_bound(py).into_any())),
        };
        outcomes.into_iter().zip(texts.into_values()).map(convert_outcome).collect()
    }
}
