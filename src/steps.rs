//! Counts the steps of parsing on the current thread, so that tests can check linear time without a clock.
//!
//! A step is a byte that is searched or classified, a node or item that is appended, or a unit of fuel.

#[cfg(feature = "step_counter")]
thread_local!(static STEP_COUNT: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });

/// Adds `step_count` to the counter. Without the feature `step_counter`, it compiles to nothing.
#[inline(always)]
#[cfg_attr(not(feature = "step_counter"), expect(unused_variables, reason = "there is no counter"))]
pub(crate) fn count_steps(step_count: usize) {
    #[cfg(feature = "step_counter")]
    STEP_COUNT.set(STEP_COUNT.get().saturating_add(step_count as u64));
}

/// Returns the number of steps on the current thread since the previous call.
#[cfg(feature = "step_counter")]
pub fn take_step_count() -> u64 {
    STEP_COUNT.take()
}
