//! Counts and times, with 95% confidence intervals.

use serde::Serialize;

use crate::contest::Outcome;
use crate::score::Verdict;

/// The standard normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;

#[derive(Debug, Serialize)]
pub struct Tally {
    pub replies: u32,
    pub right: Share,
    pub wrong: Share,
    pub refused: Share,
    pub crashed: Share,
    pub nanos: Option<Time>,
}

/// A percentage, with Wilson's score interval.
#[derive(Debug, Serialize)]
pub struct Share {
    pub count: u32,
    pub percent: f64,
    pub low: f64,
    pub high: f64,
}

/// A median, with the interval of its order statistics.
#[derive(Debug, Serialize)]
pub struct Time {
    pub median: u64,
    pub low: u64,
    pub high: u64,
}

impl Tally {
    /// `None` if there is no outcome.
    pub fn of<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Option<Self> {
        let outcomes: Vec<_> = outcomes.collect();
        let replies = outcomes.len() as u32;
        let share = |verdict| Share::new(outcomes.iter().filter(|it| it.verdict == verdict).count() as u32, replies);
        (replies > 0).then(|| Self {
            replies,
            right: share(Verdict::Right),
            wrong: share(Verdict::Wrong),
            refused: share(Verdict::Refused),
            crashed: share(Verdict::Crashed),
            nanos: Time::of(outcomes.iter().filter_map(|outcome| outcome.nanos).collect()),
        })
    }
}

impl Share {
    fn new(count: u32, total: u32) -> Self {
        let (hits, n) = (f64::from(count), f64::from(total));
        let spread = Z * (hits * (n - hits) / n + Z * Z / 4.0).sqrt();
        let bound = |offset: f64| (100.0 * (hits + Z * Z / 2.0 + offset) / (n + Z * Z)).clamp(0.0, 100.0);
        Self { count, percent: 100.0 * hits / n, low: bound(-spread), high: bound(spread) }
    }
}

impl Time {
    fn of(mut times: Vec<u64>) -> Option<Self> {
        times.sort_unstable();
        let (middle, last) = (times.len() / 2, times.len().checked_sub(1)?);
        // The rank of the true median has a deviation of √n / 2, and `Z` is nearly 2.
        let reach = times.len().isqrt();
        Some(Self {
            median: times[middle],
            low: times[middle.saturating_sub(reach)],
            high: times[last.min(middle + reach)],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons() {
        let bounds = |share: Share| format!("{:.1} {:.1}", share.low, share.high);
        assert_eq!(bounds(Share::new(50, 100)), "40.4 59.6");
        assert_eq!(bounds(Share::new(0, 10)), "0.0 27.8");
    }
}
