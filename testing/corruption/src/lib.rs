//! Generates random schemas, values and tool calls, and serializes them with typical LLM output errors.
//!
//! Output is deterministic for a `u64` seed. The crate depends on no parser, so it can test one or compare several.
//!
//! ```
//! use sapwood_corruption::{Corruption, Sample, write_value};
//!
//! let Sample { schema, value } = Sample::new(7);
//! let output = write_value(&schema, &value, &[Corruption::Fence, Corruption::SingleQuotes], 7);
//! assert!(output.applied.contains(&Corruption::Fence) && output.is_lossless());
//! ```
//!
//! A value passes through `misalign` (types and structure), `syntax` (punctuation), `layout` (root notation)
//! and `wrap` (the text around it). A corruption is skipped where the text would encode a different value.

mod calls;
mod corruption;
mod injector;
mod layout;
mod misalign;
mod mutate;
mod node;
mod notation;
mod sample;
mod schema;
mod syntax;
mod wrap;

use serde_json::Value;

pub use crate::calls::{Dialect, InventedSample, write_calls};
pub use crate::corruption::{Corruption, Stage};
use crate::injector::CorruptionInjector;
pub use crate::mutate::{generate_noise, mutate_text};
pub use crate::notation::{Notation, NotationSample, write_notation};
pub use crate::sample::{Sample, ToolSample};

/// Generated model output and the corruptions applied to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CorruptedText {
    /// The serialized value or tool calls.
    pub text: String,
    /// The requested corruptions that were applied, in the order of [`Corruption::ALL`].
    pub applied: Vec<Corruption>,
    /// `Some(false)` if truncation is not detectable from `text`, so the parser needs the flag.
    pub finished: Option<bool>,
}

impl CorruptedText {
    /// Returns whether every applied corruption is lossless.
    pub fn is_lossless(&self) -> bool {
        self.applied.iter().all(|corruption| corruption.is_lossless())
    }
}

/// Serializes `value`, which must match `schema`, with the applicable `corruptions`.
///
/// Accepts any schema. Unsupported subschemas, such as a multi-branch `allOf`, get no misalignment.
pub fn write_value(schema: &Value, value: &Value, corruptions: &[Corruption], seed: u64) -> CorruptedText {
    let mut injector = CorruptionInjector::new(corruptions, seed);
    let cursor = schema::SchemaCursor::from_root(schema);
    let node = misalign::misalign_root(cursor, value, &mut injector);
    let body = layout::write_body(cursor, &node, &mut injector);
    wrap::wrap_value(schema, value, body, injector)
}
