//! The partial value as Python objects, which grow in place so that a chunk costs only what it adds.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use sapwood::parse_pointer;

use crate::value::Keys;

enum Container {
    List(Py<PyList>),
    Dict(Py<PyDict>),
}

#[derive(Default)]
pub(crate) struct Partial {
    /// A list whose one element is the value; then the lists and dicts down to the last that was set.
    open_containers: Vec<Container>,
}

impl Partial {
    pub(crate) fn value<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(Container::List(holder)) = self.open_containers.first() else { return Ok(None) };
        holder.bind(py).get_item(0).map(Some)
    }

    pub(crate) fn reset(&mut self) {
        self.open_containers.clear();
    }

    /// Returns the container of the value at `pointer`. Events are in input order, so it is still open.
    fn find_parent(&mut self, py: Python<'_>, pointer: &str) -> &Container {
        if self.open_containers.is_empty() {
            self.open_containers.push(Container::List(PyList::empty(py).unbind()));
        }
        self.open_containers.truncate(1 + pointer.bytes().filter(|&byte| byte == b'/').count());
        &self.open_containers[self.open_containers.len() - 1]
    }

    pub(crate) fn set(&mut self, pointer: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = value.py();
        match self.find_parent(py, pointer) {
            Container::List(list) => list.bind(py).append(value)?,
            Container::Dict(dict) => dict.bind(py).set_item(convert_last_key(py, pointer), value)?,
        }
        if let Ok(list) = value.cast_exact::<PyList>() {
            self.open_containers.push(Container::List(list.clone().unbind()));
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.open_containers.push(Container::Dict(dict.clone().unbind()));
        }
        Ok(())
    }

    pub(crate) fn append(&mut self, pointer: &str, text: &Bound<'_, PyString>) -> PyResult<()> {
        let py = text.py();
        let (parent, key) = match self.find_parent(py, pointer) {
            Container::List(list) => (list.bind(py).as_any(), (-1_i32).into_pyobject(py)?.into_any()),
            Container::Dict(dict) => (dict.bind(py).as_any(), convert_last_key(py, pointer).into_any()),
        };
        let head = parent.get_item(&key)?;
        parent.set_item(&key, py.None())?;
        parent.set_item(&key, join(head, text)?)
    }
}

/// Returns the last reference token of `pointer`, unescaped.
fn convert_last_key<'py>(py: Python<'py>, pointer: &str) -> Bound<'py, PyString> {
    let offset = pointer.bytes().rposition(|byte| matches!(byte, b'/' | b'~')).unwrap_or_default();
    if let Some(key) = pointer[offset..].strip_prefix('/') {
        return Keys::with(|keys| keys.get(py, key));
    }
    PyString::new(py, &parse_pointer(pointer).and_then(|mut tokens| tokens.pop()).unwrap_or_default())
}

/// `head + tail`, in place if nothing else refers to `head`.
#[expect(
    unsafe_code,
    reason = "`+` copies, which makes a long string quadratic; see the `stream` rows of `python/bench.py`"
)]
fn join<'py>(head: Bound<'py, PyAny>, tail: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
    let mut joined = head.into_ptr();
    // SAFETY: `joined` is an owned reference, which the call replaces by another, or by null with an error set.
    unsafe {
        pyo3::ffi::PyUnicode_Append(&raw mut joined, tail.as_ptr());
        Bound::from_owned_ptr_or_err(tail.py(), joined)
    }
}
