//! Parser options and limits.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::cost::{RepairClass, RepairKind, RepairSet};
pub(crate) use crate::limit::Limit;
use crate::scan::{Dialect, SharedTable};

/// The default maximum input length: 64 MiB.
pub const DEFAULT_MAX_BYTES: usize = 64 << 20;

/// The upper bound of `max_bytes`. Offsets into the input and its decoded strings must together fit in `u32`.
pub(crate) const HARD_MAX_BYTES: usize = 1 << 30;

/// The upper bound of `max_depth`. Alignment and deserialization recurse, and must not overflow a small stack.
pub(crate) const HARD_MAX_DEPTH: usize = 1024;

/// Defines [`Options`] from a table of `name: type = default => function that converts a JSON value`.
macro_rules! define_options {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $default:expr => $convert:expr,)*) => {
        /// The options of a [`Parser`](crate::Parser), as data. Each has the name and effect of a builder method.
        ///
        /// They deserialize from a map in which `null` is the same as an absent key. An unknown key is an error, except
        /// under `#[serde(flatten)]`.
        ///
        /// ```
        /// use sapwood::{Options, Parser};
        ///
        /// let options: Options = serde_json::from_str(r#"{"allow_truncated": true, "repairs": "syntax"}"#)?;
        /// assert!(Parser::schemaless().with_options(options).parse("[1, 2")?.truncated);
        ///
        /// let error = serde_json::from_str::<Options>(r#"{"drop_invalid": 1}"#).unwrap_err();
        /// assert!(error.to_string().starts_with("`drop_invalid`: expected true or false, found `1`"));
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Options {
            $($(#[$attribute])* pub(crate) $name: $type,)*
            #[cfg(feature = "ablation")]
            pub(crate) first_reading: bool,
        }

        impl Default for Options {
            fn default() -> Self {
                Self {
                    $($name: $default,)*
                    #[cfg(feature = "ablation")]
                    first_reading: false,
                }
            }
        }

        impl Options {
            /// The name of every option.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Sets the option `name` to `value`. `null` leaves it unchanged.
            ///
            /// ```
            /// let mut options = sapwood::Options::default();
            /// options.set("max_depth", &8.into())?;
            /// assert_eq!(options.max_depth(), 8);
            /// # Ok::<(), sapwood::OptionError>(())
            /// ```
            pub fn set(&mut self, name: &str, value: &Value) -> Result<(), OptionError> {
                match name {
                    $(stringify!($name) => if !value.is_null() {
                        self.$name = $convert(Argument { name, value })?.into();
                    })*
                    _ => return Err(OptionError::UnknownName(format!(
                        "expected one of the options {}, found {name:?}",
                        Self::NAMES.join(", "),
                    ))),
                }
                Ok(())
            }
        }
    };
}

define_options! {
    allow_truncated: bool = false => Argument::to_boolean,
    drop_invalid: bool = false => Argument::to_boolean,
    /// The prompt opened a reasoning block.
    in_reasoning: bool = false => Argument::to_boolean,
    /// A stream of tool calls also yields its text and its reasoning.
    text_events: bool = false => Argument::to_boolean,
    /// `None` allows every class. A parser for tools replaces it with its own default.
    repairs: Option<RepairClass> = None => Argument::to_variant::<RepairClass>,
    disabled_repairs: RepairSet = RepairSet::default() => Argument::to_repair_set,
    decimal_separator: Option<DecimalSeparator> = None => Argument::to_variant::<DecimalSeparator>,
    candidate: CandidatePolicy = CandidatePolicy::Unique => Argument::to_variant::<CandidatePolicy>,
    call_policy: CallPolicy = CallPolicy::Auto => Argument::to_variant::<CallPolicy>,
    /// The marker table: the built-in dialects, and those that were added.
    dialects: SharedTable = SharedTable::default() => Argument::to_marker_table,
    max_bytes: usize = DEFAULT_MAX_BYTES => Argument::to_limit::<HARD_MAX_BYTES>,
    max_depth: usize = 256 => Argument::to_limit::<HARD_MAX_DEPTH>,
}

impl Options {
    /// Returns the maximum input length in bytes.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// Returns the maximum nesting depth.
    pub fn max_depth(&self) -> usize {
        self.max_depth
    }

    /// Returns when an unmarked tool call is made.
    pub fn call_policy(&self) -> CallPolicy {
        self.call_policy
    }

    /// Returns whether `repairs` and `disabled_repairs` both permit `kind`. If `repairs` is not set, it permits all.
    #[inline]
    pub fn allows_repair(&self, kind: RepairKind) -> bool {
        self.allows_class(kind.class()) && !self.disabled_repairs.contains(kind)
    }

    #[inline]
    pub(crate) fn allows_class(&self, class: RepairClass) -> bool {
        self.repairs.is_none_or(|max_class| class <= max_class)
    }
}

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Options", Self::NAMES, OptionsVisitor)
    }
}

struct OptionsVisitor;

impl<'de> Visitor<'de> for OptionsVisitor {
    type Value = Options;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of options")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Options, A::Error> {
        let mut options = Options::default();
        while let Some((name, value)) = map.next_entry::<String, Value>()? {
            options.set(&name, &value).map_err(de::Error::custom)?;
        }
        Ok(options)
    }
}

/// The error of [`Options::set`]. Each variant holds a message that names the option.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionError {
    /// No option has this name.
    UnknownName(String),
    /// The value has the wrong JSON type.
    InvalidType(String),
    /// The value has the right type, but is not one that the option accepts.
    InvalidValue(String),
}

impl OptionError {
    pub(crate) fn from_invalid_dialect(cause: &str) -> Self {
        Self::InvalidValue(format!("`dialects`: {cause}"))
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::UnknownName(message) | Self::InvalidType(message) | Self::InvalidValue(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for OptionError {}

/// An enum that an option specifies by name.
trait NamedVariant: FromStr {
    /// The accepted names, for error messages.
    const EXPECTED: &str;
}

impl NamedVariant for RepairClass {
    const EXPECTED: &str = r#""syntax", "coercion" or "fuzzy""#;
}

impl NamedVariant for RepairKind {
    const EXPECTED: &str = r#"the name of a repair kind, such as "to_number""#;
}

impl NamedVariant for DecimalSeparator {
    const EXPECTED: &str = r#""." or ",""#;
}

impl NamedVariant for CandidatePolicy {
    const EXPECTED: &str = r#""unique", "first" or "last""#;
}

impl NamedVariant for CallPolicy {
    const EXPECTED: &str = r#""marked", "auto" or "required""#;
}

/// The `value` that was given for the option `name`.
#[derive(Clone, Copy)]
struct Argument<'a> {
    name: &'a str,
    value: &'a Value,
}

impl Argument<'_> {
    fn to_boolean(self) -> Result<bool, OptionError> {
        self.value.as_bool().ok_or_else(|| self.create_error("true or false", false))
    }

    fn to_limit<const MAX: usize>(self) -> Result<usize, OptionError> {
        let limit = self.value.as_u64().ok_or_else(|| self.create_error("an integer from 0", self.value.is_i64()))?;
        Ok(limit.min(MAX as u64) as usize)
    }

    fn to_variant<T: NamedVariant>(self) -> Result<T, OptionError> {
        let variant = self.value.as_str().and_then(|name| name.parse().ok());
        variant.ok_or_else(|| self.create_error(T::EXPECTED, self.value.is_string()))
    }

    fn to_repair_set(self) -> Result<RepairSet, OptionError> {
        let names = self.value.as_array().ok_or_else(|| self.create_error("an array of strings", false))?;
        names.iter().map(|value| Argument { value, ..self }.to_variant::<RepairKind>()).collect()
    }

    fn to_marker_table(self) -> Result<SharedTable, OptionError> {
        let entries = match self.value {
            Value::Array(entries) => entries.as_slice(),
            Value::Object(_) => std::slice::from_ref(self.value),
            _ => return Err(self.create_error("an array of dialects", false)),
        };
        let dialects = entries.iter().map(Dialect::from_json).collect::<Result<_, _>>();
        dialects.and_then(SharedTable::from_dialects).map_err(|cause| OptionError::from_invalid_dialect(&cause))
    }

    fn create_error(self, expected: &str, has_valid_type: bool) -> OptionError {
        const MAX_CHAR_COUNT: usize = 40;
        let found = self.value.to_string();
        let ellipsis = if found.chars().count() > MAX_CHAR_COUNT { "…" } else { "" };
        let message = format!("`{}`: expected {expected}, found `{found:.MAX_CHAR_COUNT$}{ellipsis}`", self.name);
        if has_valid_type { OptionError::InvalidValue(message) } else { OptionError::InvalidType(message) }
    }
}

/// The character before the fraction of a number that is written as text. The other one groups digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalSeparator {
    /// `1,250.50`
    Point,
    /// `1.250,50`
    Comma,
}

impl DecimalSeparator {
    pub(crate) fn to_char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

impl FromStr for DecimalSeparator {
    type Err = String;

    fn from_str(separator: &str) -> Result<Self, String> {
        match separator {
            "." => Ok(Self::Point),
            "," => Ok(Self::Comma),
            _ => Err(format!("expected `.` or `,`, found {separator:?}")),
        }
    }
}

/// Which value is the result if the input has several different ones that match the schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CandidatePolicy {
    /// None of them: the input is [`Ambiguous`](crate::ErrorKind::Ambiguous).
    #[default]
    Unique,
    /// The first one.
    First,
    /// The last one.
    Last,
}

impl FromStr for CandidatePolicy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "unique" => Ok(Self::Unique),
            "first" => Ok(Self::First),
            "last" => Ok(Self::Last),
            _ => Err(format!("expected `unique`, `first` or `last`, found {name:?}")),
        }
    }
}

/// When a tool call without the markup of a chat template, such as a Python call or plain JSON, is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CallPolicy {
    /// Never: it is text. For models with a tool template.
    Marked,
    /// If the input consists of calls, begins with them, or commits to them in a known phrase.
    #[default]
    Auto,
    /// Unless it is an example, a question or retracted. For prompts that demand a call.
    Required,
}

impl FromStr for CallPolicy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "marked" => Ok(Self::Marked),
            "auto" => Ok(Self::Auto),
            "required" => Ok(Self::Required),
            _ => Err(format!("expected `marked`, `auto` or `required`, found {name:?}")),
        }
    }
}
