//! The repairs and errors that a parse reports. Only this module builds paths and messages.

mod calls;
mod error;
mod explain;
mod paths;
mod repairs;

pub use self::calls::{Call, CallOutcome};
pub use self::error::{Error, ErrorKind, Problem};
pub(crate) use self::explain::{Explainer, LocationCache};
pub use self::repairs::{Repair, Repairs, RepairsIter};
