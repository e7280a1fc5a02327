//! The resource limits of a parse.

/// A resource limit that the input exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Bytes,
    Depth,
    Fuel,
    Pattern,
}
