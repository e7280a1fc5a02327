//! Invariant checks shared by sapwood's tests and fuzz targets.
//!
//! Each check returns a [`CheckResult`], whose error describes the violation.

mod replay;
mod result;
mod stream;
mod text_events;
mod value;

pub use crate::replay::Replay;
pub use crate::result::{check_call_soundness, check_repairs_reported, check_round_trip, check_soundness, check_spans};
pub use crate::stream::{StreamStats, check_stream_matches_parse};
pub use crate::text_events::check_text_events;
pub use crate::value::{is_json_equal, is_valid_schema, matches_schema};

/// The result of a parse.
pub type ParseResult = Result<sapwood::Parsed<serde_json::Value>, sapwood::Error>;

/// The result of an invariant check.
pub type CheckResult<T = ()> = Result<T, String>;

/// Returns a formatted error from the enclosing function if the condition is false.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
