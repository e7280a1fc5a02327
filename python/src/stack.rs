//! Stack space for the core library and for conversions to Python types, which recurse once or more for each level of nesting.

use pyo3::prelude::*;

/// The upper bound of `max_depth`.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The default of `max_depth`. JSON that `serde_json` reads, such as a schema, is never deeper.
pub(crate) const DEFAULT_MAX_DEPTH: usize = 256;

// Both are at least twice what an unoptimized build uses. Pages that are not touched cost nothing.
const BASE_BYTES: usize = 512 << 10;
const BYTES_PER_LEVEL: usize = 24 << 10;

// The budget for converting a value to Python types. A pydantic wrap validator uses about 8 KiB for each level.
const PYTHON_BASE_BYTES: usize = 32 << 10;
const PYTHON_BYTES_PER_LEVEL: usize = 12 << 10;

/// Returns the stack size in bytes for input that is nested `depth` levels deep.
pub(crate) const fn compute_stack_size(depth: usize) -> usize {
    BASE_BYTES + depth * BYTES_PER_LEVEL
}

/// Calls `work` with enough stack for `depth` levels, on a temporary stack if the thread's is too small.
///
/// `work` must not call Python, which checks the stack pointer against the bounds of the thread's own stack.
#[inline]
pub(crate) fn run_with_stack<R>(depth: usize, work: impl FnOnce() -> R) -> R {
    let stack_size = compute_stack_size(depth);
    stacker::maybe_grow(stack_size, stack_size, work)
}

/// Returns whether this thread's stack lets Python code and pydantic recurse through `depth` levels, by default any.
#[pyfunction]
#[pyo3(signature = (depth = None))]
pub(crate) fn has_stack_for(depth: Option<usize>) -> bool {
    // Pydantic and Python's recursion limit stop a deeper recursion before it uses more than this.
    let depth = depth.unwrap_or(usize::MAX).min(DEFAULT_MAX_DEPTH);
    stacker::remaining_stack().is_none_or(|bytes| bytes >= PYTHON_BASE_BYTES + depth * PYTHON_BYTES_PER_LEVEL)
}

/// Calls `function` on a new thread whose stack suffices for `MAX_DEPTH` levels, and waits for its result.
#[pyfunction]
pub(crate) fn call_on_large_stack(py: Python<'_>, function: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let thread = std::thread::Builder::new()
        .stack_size(compute_stack_size(MAX_DEPTH))
        .spawn(move || Python::attach(move |py| function.call0(py)))?;
    py.detach(|| thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
