//! Comparable timings of several functions on a noisy machine.
//!
//! The functions run in short interleaved batches, so that load affects all of them, and each reports its minimum.

use std::time::{Duration, Instant};

const BATCH_DURATION: Duration = Duration::from_micros(500);
const ROUND_COUNT: usize = 25;

/// Returns the seconds for one call of each of `functions`.
pub fn time_interleaved(functions: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    let time_batch = |function: &mut dyn FnMut(), call_count: u32| {
        let start = Instant::now();
        (0..call_count).for_each(|_| function());
        start.elapsed() / call_count
    };
    let mut min_durations: Vec<Duration> =
        functions.iter_mut().map(|function| time_batch(function, 1).min(time_batch(function, 1))).collect();
    for round in 0..ROUND_COUNT {
        for (function, min_duration) in functions.iter_mut().zip(&mut min_durations) {
            // Two rounds are enough for a very slow function.
            if round < 2 || *min_duration < 100 * BATCH_DURATION {
                let call_count = 1 + (BATCH_DURATION.as_nanos() / min_duration.as_nanos().max(1)) as u32;
                *min_duration = time_batch(function, call_count).min(*min_duration);
            }
        }
    }
    min_durations.iter().map(Duration::as_secs_f64).collect()
}
