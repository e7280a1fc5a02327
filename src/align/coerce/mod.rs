//! Parsers for human-readable numbers and dates.

pub(crate) mod arithmetic;
pub(crate) mod date;
pub(crate) mod numeral;
pub(crate) mod quantity;
pub(crate) mod rating;

/// A parser result without error details.
type Parsed<'t, T> = nom::IResult<&'t str, T, ()>;
