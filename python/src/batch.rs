//! Parses many inputs on a thread pool while the calling thread handles signals.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::error;
use crate::parser::{Outcome, Parsed, Parser};
use crate::reply::Reply;
use crate::stack::compute_stack_size;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Returns a `Parsed` or an exception for each of `inputs`. An exception from a signal handler is raised instead.
pub(crate) fn parse_batch<'py>(
    py: Python<'py>,
    parser: &Parser,
    inputs: &[Bound<'py, PyAny>],
    finished: Option<bool>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let mut replies = Vec::with_capacity(inputs.len());
    for input in inputs {
        py.check_signals()?;
        replies.push(match Reply::new(input) {
            Err(error) if !error.is_instance_of::<PyValueError>(py) && !error.is_instance_of::<PyTypeError>(py) => {
                return Err(error);
            }
            reply => reply,
        });
    }
    let convert_result = |result: PyResult<(Reply, Outcome)>| {
        py.check_signals()?;
        match result {
            Ok((reply, outcome @ Ok(_))) => Parsed::new(py, outcome, reply)?.into_bound_py_any(py),
            Ok((reply, Err(error))) => error::exception(py, &error, &reply.offsets()),
            Err(error) => error.into_value(py).into_bound_py_any(py),
        }
    };
    parse_on_pool(py, parser, replies, finished)?.into_iter().map(convert_result).collect()
}

/// The pool owns `replies`, so that an interrupt need not wait for the parses in progress.
fn parse_on_pool(
    py: Python<'_>,
    parser: &Parser,
    replies: Vec<PyResult<Reply>>,
    finished: Option<bool>,
) -> PyResult<Vec<PyResult<(Reply, Outcome)>>> {
    // A pool that outlived the call would hang in a process that forks afterwards.
    let pool = rayon::ThreadPoolBuilder::new()
        // Rayon's own frames come on top of a parse.
        .stack_size(2 * compute_stack_size(parser.max_depth))
        .panic_handler(drop)
        .build()
        .map_err(std::io::Error::other)?;
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let (sender, mut receiver) = mpsc::channel();
    pool.spawn({
        let (parser, is_cancelled) = (parser.inner.clone(), Arc::clone(&is_cancelled));
        move || {
            let parse_reply = |reply: Reply| {
                let outcome = parser.parse_tree(&reply, finished);
                (reply, outcome)
            };
            let results: Option<Vec<_>> = replies
                .into_par_iter()
                .map(|reply| (!is_cancelled.load(Ordering::Relaxed)).then(|| reply.map(parse_reply)))
                .collect();
            // After a cancellation nothing receives the results.
            drop(results.map(|results| sender.send(results)));
        }
    });
    loop {
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(SIGNAL_POLL_INTERVAL)) {
            Ok(results) => return Ok(results),
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("a parser thread panicked")),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| is_cancelled.store(true, Ordering::Relaxed))?;
            }
        }
    }
}
