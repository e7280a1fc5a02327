//! The core's options, set from keyword arguments.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString, PyTuple};
use sapwood::OptionError;
use serde_json::Value;

/// The nesting depth of the deepest option: a reasoning pair in an array, in a dialect, in an array.
const MAX_OPTION_DEPTH: usize = 4;

#[pyclass(frozen, module = "sapwood._native")]
pub(crate) struct Options(pub(crate) sapwood::Options);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (**keywords))]
    fn new(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        Self(sapwood::Options::default()).replace(keywords)
    }

    /// Returns a copy with `keywords` applied. `None` leaves an option unchanged.
    #[pyo3(signature = (**keywords))]
    fn replace(&self, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let mut options = self.0.clone();
        for (name, value) in keywords.into_iter().flatten() {
            let name: &str = name.extract()?;
            options.set(name, &convert_to_json(name, &value, MAX_OPTION_DEPTH)?).map_err(|error| match error {
                OptionError::InvalidValue(message) => PyValueError::new_err(message),
                error => PyTypeError::new_err(error.to_string()),
            })?;
        }
        Ok(Self(options))
    }

    fn allows_repair(&self, kind: &str) -> PyResult<bool> {
        Ok(self.0.allows_repair(kind.parse().map_err(PyValueError::new_err)?))
    }
}

/// Converts the `value` of the option `name`, in which at most `max_depth` sequences and dicts may nest.
fn convert_to_json(name: &str, value: &Bound<'_, PyAny>, max_depth: usize) -> PyResult<Value> {
    let Some(max_depth) = max_depth.checked_sub(1) else { return convert_scalar(name, value) };
    if let Ok(dict) = value.cast::<PyDict>() {
        let members =
            dict.iter().map(|(key, member)| Ok((key.to_string(), convert_to_json(name, &member, max_depth)?)));
        return members.collect::<PyResult<_>>().map(Value::Object);
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return value.try_iter()?.map(|element| convert_to_json(name, &element?, max_depth)).collect();
    }
    convert_scalar(name, value)
}

fn convert_scalar(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Value> {
    if value.is_none() {
        Ok(Value::Null)
    } else if let Ok(boolean) = value.cast::<PyBool>() {
        Ok(boolean.is_true().into())
    } else if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_str()?.into())
    } else {
        // These also accept the scalars of numpy.
        let scalar = value.extract::<bool>().map(Value::from).or_else(|_| value.extract::<u64>().map(Value::from));
        scalar.or_else(|_| value.extract::<i64>().map(Value::from)).map_err(|_| {
            PyTypeError::new_err(format!("`{name}`: expected a bool, a str or a 64-bit int, found {value:?}"))
        })
    }
}
