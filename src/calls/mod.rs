//! Parses tool calls in any dialect into an array of calls whose arguments are aligned to their tools' schemas.
//!
//! `collector` reads the arguments of each call that the scanner finds, `intent` applies the policy to them, `select`
//! chooses the intended calls, and `assemble` aligns them.

mod absorbed_markers;
mod assemble;
mod collector;
mod concatenation;
mod content;
mod declarations;
mod enclosure;
mod envelope;
mod incremental;
mod intent;
mod json;
mod layout;
mod named;
mod native;
mod select;
mod tags;
mod tools;
mod variants;

pub(crate) use self::assemble::{Call, Calls};
pub(crate) use self::content::EMPTY_CALL_ARRAY;
pub(crate) use self::envelope::KeyPurpose;
pub(crate) use self::incremental::{Content, IncrementalCollector};
pub(crate) use self::intent::is_presented;
pub(crate) use self::tags::TagReader;
pub(crate) use self::tools::Tools;
pub(crate) use self::variants::Variants;
