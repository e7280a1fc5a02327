//! The validator for the keywords that the schema nodes cannot express. It needs the feature `jsonschema`.

#[cfg(not(feature = "jsonschema"))]
mod disabled;
#[cfg(feature = "jsonschema")]
mod enabled;

#[cfg(not(feature = "jsonschema"))]
pub(crate) use self::disabled::*;
#[cfg(feature = "jsonschema")]
pub(crate) use self::enabled::*;
