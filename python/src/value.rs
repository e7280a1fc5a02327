//! A tree as Python objects.

use std::hash::BuildHasher;
use std::sync::Mutex;

use foldhash::fast::FixedState;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyString, PyType};
use sapwood::{Leaf, Node, Tree};

use crate::error;

/// `Converter` recurses through at most this many levels, so that its stack use does not grow with the nesting.
const MAX_RECURSION_DEPTH: usize = 16;

const KEPT_KEYS: usize = 1024;
const LONGEST_KEPT_KEY: usize = 48;

/// The keys met lately. A kept key is neither decoded nor hashed again.
#[derive(Default)]
pub(crate) struct Keys(Vec<(String, Option<Py<PyString>>)>);

impl Keys {
    /// Runs `work` with the shared keys or, if another thread has them, with none.
    pub(crate) fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        static SHARED: Mutex<Keys> = Mutex::new(Keys(Vec::new()));
        let Ok(mut keys) = SHARED.try_lock() else { return work(&mut Self::default()) };
        keys.0.resize_with(KEPT_KEYS, Default::default);
        work(&mut keys)
    }

    #[inline]
    pub(crate) fn get<'py>(&mut self, py: Python<'py>, key: &str) -> Bound<'py, PyString> {
        let slot = FixedState::default().hash_one(key) as usize % KEPT_KEYS;
        match self.0.get_mut(slot).filter(|_| key.len() <= LONGEST_KEPT_KEY) {
            Some((text, Some(kept))) if text == key => kept.bind(py).clone(),
            Some((text, kept)) => {
                key.clone_into(text);
                kept.insert(PyString::new(py, key).unbind()).bind(py).clone()
            }
            None => PyString::new(py, key),
        }
    }
}

/// A scalar, or an empty list or dict.
#[inline(always)]
pub(crate) fn leaf<'py>(py: Python<'py>, leaf: &Leaf<'_>) -> PyResult<Bound<'py, PyAny>> {
    match leaf {
        Leaf::Null => Ok(py.None().into_bound(py)),
        Leaf::Bool(value) => value.into_bound_py_any(py),
        Leaf::Integer(value) => value.into_bound_py_any(py),
        Leaf::Number(text) => number(py, text),
        Leaf::String(text) => Ok(PyString::new(py, text).into_any()),
        Leaf::List => Ok(PyList::empty(py).into_any()),
        Leaf::Object => Ok(PyDict::new(py).into_any()),
    }
}

fn is_float(number: &str) -> bool {
    number.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Returns whether the magnitude of the JSON `number` is at least 2^53, above which floats skip integers.
pub(crate) fn is_large_number(number: &str) -> bool {
    const MIN_MAGNITUDE: f64 = 9_007_199_254_740_992.0;
    let count_integer_digits = || number.bytes().position(|byte| byte == b'.').unwrap_or(number.len());
    let max_digit_count = f64::DIGITS as usize;
    (number.bytes().any(|byte| byte.is_ascii_alphabetic())
        || number.len() > max_digit_count && count_integer_digits() > max_digit_count)
        && number.parse().is_ok_and(|value: f64| value.abs() >= MIN_MAGNITUDE)
}

fn number<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    let value = if is_float(text) {
        text.parse().ok().filter(|value: &f64| value.is_finite()).map(|value| value.into_bound_py_any(py))
    } else {
        // `int` raises `ValueError` past its digit limit. Any other exception comes from a signal handler.
        Some(py.get_type::<PyInt>().call1((text,)))
            .filter(|result| !result.as_ref().is_err_and(|error| error.is_instance_of::<PyValueError>(py)))
    };
    value.unwrap_or_else(|| {
        let found = format!("`{}{}`", &text[..text.len().min(40)], if text.len() > 40 { "…" } else { "" });
        Err(error::create_error(py, "limit", "a number that Python can hold", &found))
    })
}

/// Converts `tree` to dicts, lists and scalars. With `float_type`, each float is `float_type(source_text)`.
pub(crate) fn convert_tree<'py>(
    py: Python<'py>,
    tree: &Tree,
    float_type: Option<&Bound<'py, PyType>>,
) -> PyResult<Bound<'py, PyAny>> {
    Keys::with(|keys| {
        let mut converter = Converter { py, keys, float_type, deferred: Vec::new() };
        let root = converter.convert_node(tree.root(), 0)?;
        while let Some((node, container)) = converter.deferred.pop() {
            let method = if container.is_instance_of::<PyList>() { "extend" } else { "update" };
            container.call_method1(method, (converter.convert_node(node, 0)?,))?;
        }
        Ok(root)
    })
}

struct Converter<'a, 'py> {
    py: Python<'py>,
    keys: &'a mut Keys,
    float_type: Option<&'a Bound<'py, PyType>>,
    /// The nodes below `MAX_RECURSION_DEPTH`, each with the empty list or dict that is to receive its members.
    deferred: Vec<(Node<'a>, Bound<'py, PyAny>)>,
}

impl<'a, 'py> Converter<'a, 'py> {
    #[inline(always)]
    fn convert_node(&mut self, node: Node<'a>, depth: usize) -> PyResult<Bound<'py, PyAny>> {
        match node.leaf() {
            Leaf::List | Leaf::Object if depth == MAX_RECURSION_DEPTH => self.defer_node(node),
            Leaf::List => self.convert_list(node, depth + 1),
            Leaf::Object => self.convert_object(node, depth + 1),
            Leaf::Number(text) if let Some(float_type) = self.float_type.filter(|_| is_float(&text)) => {
                number(self.py, &text).and_then(|_| float_type.call1((text,)))
            }
            scalar => leaf(self.py, &scalar),
        }
    }

    #[cold]
    fn defer_node(&mut self, node: Node<'a>) -> PyResult<Bound<'py, PyAny>> {
        let container = leaf(self.py, &node.leaf())?;
        self.deferred.push((node, container.clone()));
        Ok(container)
    }

    fn convert_list(&mut self, node: Node<'a>, depth: usize) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let mut failure = None;
        let elements = node.members().map(|(_, element)| {
            self.convert_node(element, depth).unwrap_or_else(|error| {
                failure.get_or_insert(error);
                py.None().into_bound(py)
            })
        });
        let list = PyList::new(py, elements)?;
        failure.map_or(Ok(list.into_any()), Err)
    }

    fn convert_object(&mut self, node: Node<'a>, depth: usize) -> PyResult<Bound<'py, PyAny>> {
        let dict = PyDict::new(self.py);
        for (key, member) in node.members() {
            dict.set_item(self.keys.get(self.py, key), self.convert_node(member, depth)?)?;
        }
        Ok(dict.into_any())
    }
}
