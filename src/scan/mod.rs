//! Splits complete or growing input into segments: text, reasoning, markup, and the starts of values and calls.
//!
//! `markers` is the table of every model family's markers, `tag` lexes any tag by its shape, and `markup` matches either
//! at an offset. `scanner` skips reasoning and tracks fences. If tools are offered, it also follows the syntax around
//! calls (`call_syntax`, `call_markers`) and between a call's name and its arguments (`call_header`, `separators`).
//! `tag_name` and `field` infer what a tag that is in no dialect means.

mod call_header;
mod call_markers;
mod call_state;
mod call_syntax;
mod dialect;
mod field;
mod markers;
mod markup;
mod plain_text;
mod quoted_value;
mod reasoning;
mod reasoning_blocks;
mod scanner;
mod separators;
mod tag;
mod tag_cache;
mod tag_name;
mod user_markers;

pub(crate) use self::call_header::{ArgumentSyntax, CallHeader, OfferedTools, begins_line, scan_name};
pub(crate) use self::call_state::CallContext;
pub use self::dialect::Dialect;
pub(crate) use self::field::{Field, FieldEvent, FieldMatcher};
#[cfg(feature = "ablation")]
pub use self::markers::list_dialect_names;
pub(crate) use self::markers::{MarkerTable, Role, SharedTable};
pub(crate) use self::markup::MarkupLexer;
pub(crate) use self::reasoning_blocks::{ReasoningBlock, ReasoningBlocks};
pub(crate) use self::scanner::{Scanner, Segment};
pub(crate) use self::tag::{Marker, TagStyle};
pub(crate) use self::tag_name::is_html_name;
