//! Each adversarial shape gives a value or a clear error, on a small stack and within a memory limit.
//! It is a separate binary because it counts allocations.

use sapwood_benches::adversarial::create_shapes;
use sapwood_benches::memory::measure_peak_memory;

#[global_allocator]
static ALLOCATOR: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const BYTES: usize = 1_000_000;

#[test]
fn adversarial_shapes_stay_within_bounds() {
    let mut violations = Vec::new();
    for shape in create_shapes() {
        let text = shape.generate_text(BYTES);
        let [(whole, whole_peak), (streamed, streamed_peak)] =
            [None, Some(16)].map(|chunk_size| measure_peak_memory(&shape, &text, chunk_size));
        let summarize_result = |result: &sapwood_benches::adversarial::ParseResult| {
            result.as_ref().map(|parsed| parsed.value.clone()).map_err(ToString::to_string)
        };
        let is_clear = whole.as_ref().err().is_none_or(|error| !shape.is_realistic && !error.problems().is_empty());
        let max_bytes = text.len() * if shape.is_realistic { 10 } else { 40 };
        if !is_clear
            || summarize_result(&whole) != summarize_result(&streamed)
            || whole_peak.max(streamed_peak) > max_bytes
        {
            violations.push((
                shape.name,
                whole.err().map(|error| error.kind()),
                whole_peak / text.len(),
                streamed_peak / text.len(),
            ));
        }
    }
    assert!(violations.is_empty(), "name, error, and memory whole and streamed: {violations:?}");
}
