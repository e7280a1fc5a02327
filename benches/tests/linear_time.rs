//! The number of steps for each adversarial shape grows linearly with the input length, whole and streamed.

use sapwood::take_step_count;
use sapwood_benches::adversarial::{Shape, create_shapes};

const SIZE_FACTOR: usize = 4;
/// The maximum growth of the step count, as a percentage of the growth of the input. Quadratic time gives 400.
const MAX_GROWTH_PERCENT: u64 = 125;

/// Parses `shape` at `byte_count` bytes and at `SIZE_FACTOR` times that, and returns the growth of the step count as a
/// percentage of the growth of the input.
fn measure_growth_percent(shape: &Shape, chunk_size: Option<usize>, byte_count: usize) -> u64 {
    let [small_count, large_count] = [byte_count, SIZE_FACTOR * byte_count].map(|byte_count| {
        take_step_count();
        drop(shape.parse_text(&shape.generate_text(byte_count), chunk_size));
        take_step_count()
    });
    assert!(small_count > 0, "expected steps for the shape {}, found none", shape.name);
    100 * large_count / (small_count * SIZE_FACTOR as u64)
}

#[test]
fn step_count_grows_linearly() {
    let mut violations = Vec::new();
    for shape in create_shapes() {
        for chunk_size in [None, Some(16)] {
            let mut growth_percent = measure_growth_percent(&shape, chunk_size, 10_000);
            // Work that only the fuel budget bounds, as in `unquoted-inputs`, is linear once the input exhausts that budget.
            if growth_percent > MAX_GROWTH_PERCENT {
                growth_percent = measure_growth_percent(&shape, chunk_size, 50_000);
            }
            if growth_percent > MAX_GROWTH_PERCENT {
                violations.push(format!("{}, chunk size {chunk_size:?}: {growth_percent}%", shape.name));
            }
        }
    }
    assert!(violations.is_empty(), "expected a growth of at most {MAX_GROWTH_PERCENT}%, found {violations:#?}");
}

#[test]
fn finish_does_not_parse_the_value_again() {
    let clean = sapwood_benches::shapes::write_clean(&sapwood_benches::create_orders(100_000));
    let parser = sapwood::Parser::<Vec<sapwood_benches::Order>>::new().unwrap();
    for text in [sapwood_benches::shapes::write_messy(&clean), sapwood_benches::shapes::write_misaligned(&clean), clean]
    {
        let mut stream = parser.stream();
        take_step_count();
        for chunk in text.as_bytes().chunks(7) {
            stream.push(chunk);
        }
        let push_step_count = take_step_count();
        stream.finish().unwrap();
        let finish_step_count = take_step_count();
        assert!(finish_step_count * 100 < push_step_count, "{finish_step_count} steps after {push_step_count}");
    }
}
