//! Peak memory, for a binary whose allocator is `PeakAlloc`.

use peak_alloc::PeakAlloc;

use crate::adversarial::{ParseResult, Shape};

/// The default stack size of a new thread.
const STACK_BYTES: usize = 2 << 20;

/// Parses `text` on a new thread. Returns the result, and the peak allocation in bytes excluding that result.
///
/// # Panics
/// If parsing panics.
pub fn measure_peak_memory(shape: &Shape, text: &str, chunk_size: Option<usize>) -> (ParseResult, usize) {
    PeakAlloc.reset_peak_usage();

    let result = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || shape.parse_text(text, chunk_size));
        thread.expect("a thread starts").join().unwrap_or_else(|_| panic!("{} panicked", shape.name))
    });
    (result, PeakAlloc.peak_usage().saturating_sub(PeakAlloc.current_usage()))
}
