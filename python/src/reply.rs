//! A reply as Python hands it over, and offsets into it as Python counts them.

use std::ops::Deref;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyByteArray, PyBytes, PyString};
use sapwood::{OffsetMap, decode_utf8};

use crate::error;

/// The text of a `str`, or of `bytes`.
pub(crate) enum Reply {
    Str(PyBackedStr),
    Bytes(String),
    /// The text of a stream, which is read back as a `str`.
    Streamed(String),
}

impl Reply {
    pub(crate) fn new(reply: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = reply.py();
        if let Ok(text) = reply.cast::<PyString>() {
            return text.clone().try_into().map(Self::Str).map_err(|cause: PyErr| {
                let at = cause.value(py).getattr("start").map_or_default(|start| start.to_string());
                error::create_error(py, "mismatch", "whole characters", &format!("a lone surrogate at index {at}"))
            });
        }
        let text = match (reply.cast::<PyBytes>(), reply.cast::<PyByteArray>()) {
            (Ok(bytes), _) => decode_utf8(bytes.as_bytes()).map(String::from),
            (_, Ok(bytes)) => decode_utf8(&bytes.to_vec()).map(String::from),
            _ => {
                let found = reply.get_type().name()?;
                return Err(pyo3::exceptions::PyTypeError::new_err(format!("expected str or bytes, found {found}")));
            }
        };
        text.map(Self::Bytes).map_err(|error| error::raise(py, &error, &OffsetMap::default()))
    }

    /// Returns the map from byte offsets to the indices of the original `str` or `bytes`.
    pub(crate) fn offsets(&self) -> OffsetMap<'_> {
        if matches!(self, Self::Bytes(_)) { OffsetMap::default() } else { OffsetMap::code_points(self) }
    }
}

impl Deref for Reply {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Str(text) => text,
            Self::Bytes(text) | Self::Streamed(text) => text,
        }
    }
}
