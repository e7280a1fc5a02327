//! Converts the value tape to a Rust value, JSON text or the validator's input, without an intermediate tree. `direct`
//! needs no tape.

mod cursor;
mod de;
mod direct;
mod error;
mod json;
mod key;
mod tree;
#[cfg(feature = "jsonschema")]
mod validate;

pub(crate) use self::cursor::deserialize;
pub(crate) use self::direct::deserialize_directly;
pub(crate) use self::error::{DeserializeError, from_json};
pub(crate) use self::json::{to_json, write_escaped, write_value};
#[cfg(feature = "jsonschema")]
pub(crate) use self::validate::collect_validation_errors;
use crate::index::ItemIndex;

pub use self::tree::{Leaf, Node, Tree};

/// Returns the JSON text of the value at `item_index`, with the signature of `deserialize`.
#[expect(clippy::unnecessary_wraps, reason = "it must have the signature of `deserialize`")]
pub(crate) fn json(
    view: crate::align::value_tape::View<'_>,
    item_index: ItemIndex,
) -> Result<String, DeserializeError> {
    Ok(to_json(view, item_index))
}

/// Never called: without the feature `jsonschema`, `Validator` is uninhabited.
#[cfg(not(feature = "jsonschema"))]
pub(crate) fn collect_validation_errors(
    validator: &crate::schema::Validator,
    _big_integers: &crate::schema::BigIntegers,
    _view: crate::align::value_tape::View<'_>,
    _item_index: ItemIndex,
) -> Vec<(String, String)> {
    match *validator {}
}
