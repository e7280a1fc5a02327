//! The `Serialize` implementations, which define the format of `sapwood batch`.
//!
//! JSON text is embedded as a [`RawValue`], which preserves key order and every digit of a number.

use std::ops::Range;

use serde::ser::{self, Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use crate::output::Leaf;
use crate::parser::Parsed;
use crate::report::{Call, CallOutcome, Error, Problem, Repair, Repairs};
use crate::stream::{Event, Path};

/// Serializes a map. An entry with `if condition` is evaluated and included only if the condition holds.
macro_rules! serialize_map {
    ($serializer:expr, { $($key:literal $(if $condition:expr)? => $value:expr),* $(,)? }) => {{
        let mut map = $serializer.serialize_map(None)?;
        $(if true $(&& $condition)? {
            map.serialize_entry($key, &$value)?;
        })*
        map.end()
    }};
}

fn to_pair(span: Range<usize>) -> [usize; 2] {
    [span.start, span.end]
}

/// JSON text, which serializes as the value that it denotes.
struct JsonText<'a>(&'a str);

impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

/// `{"value", "cost", "truncated", "repairs"}` and, for tools, `"calls"`, `"prose"` and `"reasoning"`. A value has
/// `"reasoning"` only if it is not empty.
///
/// ```
/// let parsed = sapwood::Parser::schemaless().parse("[1,]")?;
/// let repair = serde_json::json!({"kind": "extra_comma", "path": "", "span": [2, 3], "cost": 1});
/// assert_eq!(
///     serde_json::to_value(&parsed)?,
///     serde_json::json!({"value": [1], "cost": 1, "truncated": false, "repairs": [repair]}),
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl<T: Serialize> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_map!(serializer, {
            "value" => self.value,
            "cost" => self.cost,
            "truncated" => self.truncated,
            "repairs" => self.repairs,
            "calls" if self.has_tools => self.calls,
            "prose" if self.has_tools => self.prose,
            "reasoning" if self.has_tools || !self.reasoning.is_empty() => self.reasoning,
        })
    }
}

impl Serialize for Repairs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

/// `{"kind", "path", "span", "cost"}`.
impl Serialize for Repair<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_map!(serializer, {
            "kind" => self.kind().name(),
            "path" => self.path(),
            "span" => to_pair(self.span()),
            "cost" => self.cost(),
        })
    }
}

/// `{"kind", "message", "feedback", "problems"}` and, where present, `"calls"` and `"salvage"`.
///
/// ```
/// let error = serde_json::to_value(sapwood::from_str::<Vec<u32>>("[1, 2, 3").unwrap_err())?;
/// assert_eq!(error["kind"], "truncated");
/// assert_eq!(error["salvage"], serde_json::json!([1, 2]));
/// # Ok::<(), serde_json::Error>(())
/// ```
impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ErrorFields { error: self, has_problems: true }.serialize(serializer)
    }
}

/// The error of one call omits its problems and partial value, which the enclosing error has.
struct ErrorFields<'a> {
    error: &'a Error,
    has_problems: bool,
}

impl Serialize for ErrorFields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { error, has_problems } = *self;
        let salvage = error.salvage_json().filter(|_| has_problems).map(JsonText);
        serialize_map!(serializer, {
            "kind" => error.kind().name(),
            "message" => error.to_string(),
            "feedback" => error.feedback(),
            "problems" if has_problems => error.problems(),
            "calls" if !error.calls().is_empty() => error.calls(),
            "salvage" if salvage.is_some() => salvage,
        })
    }
}

/// `{"path", "span", "expected", "found"}`.
impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_map!(serializer, {
            "path" => self.path(),
            "span" => to_pair(self.span()),
            "expected" => self.expected(),
            "found" => self.found(),
        })
    }
}

/// `{"name", "id", "span"}`, with `"id"` only if the model wrote one.
impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_call(self, None, serializer)
    }
}

/// The keys of a [`Call`], and either `"value"` or an `"error"` of `{"kind", "message", "feedback"}`.
impl Serialize for CallOutcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_call(self.call(), Some(self.json()), serializer)
    }
}

fn serialize_call<S: Serializer>(
    call: &Call,
    result: Option<Result<&str, &Error>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let value = result.and_then(Result::ok).map(JsonText);
    let error = result.and_then(Result::err).map(|error| ErrorFields { error, has_problems: false });
    serialize_map!(serializer, {
        "name" => call.name(),
        "id" if call.id().is_some() => call.id(),
        "span" => to_pair(call.span()),
        "is_marked" => call.is_marked(),
        "value" if value.is_some() => value,
        "error" if error.is_some() => error,
    })
}

/// `{"op"}` with the fields of the variant.
///
/// ```
/// let mut stream = sapwood::Parser::schemaless().stream();
/// let event = stream.push("{price: 1.50, ").last().unwrap();
/// assert_eq!(serde_json::to_string(&event)?, r#"{"op":"set","path":"/price","value":1.50}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Set { path, value } => {
                serialize_map!(serializer, { "op" => "set", "path" => path, "value" => value })
            }
            Self::Append { path, text } => {
                serialize_map!(serializer, { "op" => "append", "path" => path, "text" => text })
            }
            Self::Done { path } => serialize_map!(serializer, { "op" => "done", "path" => path }),
            Self::Text { text } => serialize_map!(serializer, { "op" => "text", "text" => text }),
            Self::Reasoning { text } => serialize_map!(serializer, { "op" => "reasoning", "text" => text }),
            Self::Reset => serialize_map!(serializer, { "op" => "reset" }),
        }
    }
}

/// A JSON Pointer.
impl Serialize for Path<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_pointer())
    }
}

/// The scalar, `[]` or `{}`.
impl Serialize for Leaf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Integer(value) => value.serialize(serializer),
            Self::Number(text) => JsonText(text).serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::List => serializer.collect_seq([(); 0]),
            Self::Object => serializer.collect_map([((), ()); 0]),
        }
    }
}
