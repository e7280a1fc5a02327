//! A `serde::Deserializer` over a source of tokens that treats each type as `serde_json` does.

use serde::de::{self, IntoDeserializer, Unexpected, Visitor};

use super::error::{DeserializeError, from_json};
use crate::align::pull::Token;
use crate::schema::Decimal;

/// One value that matches its schema: an item of the value tape, or the next value of the input.
pub(super) trait Source<'de>: Sized {
    /// Reads a scalar. After the start of a container, the caller must visit that container.
    fn next_token(&mut self) -> Result<Token<'de>, DeserializeError>;
    /// Like `next_token`, where a container is likely.
    #[inline(always)]
    fn next_container_token(&mut self) -> Result<Token<'de>, DeserializeError> {
        self.next_token()
    }
    /// Reads the value if it is null, and returns whether it was.
    fn try_read_null(&mut self) -> Result<bool, DeserializeError>;
    fn visit_array<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError>;
    fn visit_object<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError>;
    /// Visits an object as an enum variant: its only key is the name, and its value the content.
    fn visit_variant<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError>;
    /// Records that a visitor rejected an owned string, which it might accept from the value tape as a borrowed one.
    fn reject_owned_string(&mut self) {}
    fn skip_value(self) -> Result<(), DeserializeError>;
    fn format_json(self) -> Result<String, DeserializeError>;
}

pub(super) struct SourceDeserializer<S>(pub(super) S);

impl<'de, S: Source<'de>> SourceDeserializer<S> {
    #[inline]
    fn visit_token<V: Visitor<'de>>(mut self, token: Token<'de>, visitor: V) -> Result<V::Value, DeserializeError> {
        match token {
            Token::Null => visitor.visit_unit(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Int(value) => visit_int(value, visitor),
            Token::Number(text) => visit_any_number(text, visitor),
            Token::Str(text) => visitor.visit_borrowed_str(text),
            Token::Decoded(text) => visitor.visit_string(text).inspect_err(|_| self.0.reject_owned_string()),
            Token::Array => self.0.visit_array(visitor),
            Token::Object => self.0.visit_object(visitor),
        }
    }

    /// Like `visit_token`, for a token other than the usual one for the requested type.
    #[cold]
    #[inline(never)]
    fn visit_rare_token<V: Visitor<'de>>(self, token: Token<'de>, visitor: V) -> Result<V::Value, DeserializeError> {
        self.visit_token(token, visitor)
    }
}

#[cold]
pub(super) fn create_variant_error() -> DeserializeError {
    de::Error::invalid_type(Unexpected::Other("another value"), &"a variant's name, or an object with one key")
}

/// Visits `text` as an integer of up to 128 bits, including an integral number with an exponent.
#[cold]
fn visit_wide_integer<'de, V: Visitor<'de>>(text: &'de str, visitor: V) -> Result<V::Value, DeserializeError> {
    let digits = Decimal::parse(text).to_string();
    if let Ok(value) = digits.parse::<u64>() {
        visitor.visit_u64(value)
    } else if let Ok(value) = digits.parse::<i64>() {
        visitor.visit_i64(value)
    } else if let Ok(value) = digits.parse::<u128>() {
        visitor.visit_u128(value)
    } else if let Ok(value) = digits.parse::<i128>() {
        visitor.visit_i128(value)
    } else {
        visit_any_number(text, visitor)
    }
}

/// Parses the JSON number `text`. Returns `None` if it is out of range.
fn parse_f64(text: &str) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    // Up to 15 digits and their power of ten are both exact, so one division rounds correctly.
    let parse_short_decimal = || {
        let digits = Some(text.strip_prefix('-').unwrap_or(text).as_bytes()).filter(|digits| digits.len() <= 15)?;
        let (mut mantissa, mut fraction_length) = (0_i64, 0);
        for (index, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => mantissa = mantissa * 10 + i64::from(byte - b'0'),
                b'.' => fraction_length = digits.len() - index - 1,
                _ => return None,
            }
        }
        #[expect(clippy::cast_precision_loss, reason = "the mantissa has at most 15 digits")]
        let magnitude = mantissa as f64 / POWERS_OF_TEN[fraction_length];
        Some(if digits.len() < text.len() { -magnitude } else { magnitude })
    };
    parse_short_decimal().or_else(|| text.parse().ok().filter(|value: &f64| value.is_finite()))
}

fn parse_f32(text: &str) -> Option<f32> {
    text.parse().ok().filter(|value: &f32| value.is_finite())
}

/// Visits a number for `deserialize_any`, whose representation depends on `serde_json`'s features.
#[inline]
fn visit_any_number<'de, V: Visitor<'de>>(text: &'de str, visitor: V) -> Result<V::Value, DeserializeError> {
    const KEEPS_DIGITS: bool = std::mem::needs_drop::<serde_json::Number>();
    if !KEEPS_DIGITS
        && text.bytes().any(|byte| byte == b'.')
        && let Some(value) = parse_f64(text)
    {
        return visitor.visit_f64(value);
    }
    de::Deserializer::deserialize_any(&mut serde_json::Deserializer::from_str(text), visitor)
        .map_err(|error| from_json(&error))
}

#[inline(always)]
fn visit_int<'de, V: Visitor<'de>>(value: i64, visitor: V) -> Result<V::Value, DeserializeError> {
    match u64::try_from(value) {
        Ok(value) => visitor.visit_u64(value),
        Err(_) => visitor.visit_i64(value),
    }
}

/// Defines methods that handle the usual tokens for their type inline. `$read` is the method of `Source` that reads one.
macro_rules! deserialize_usual_tokens {
    ($($method:ident)*, $read:ident, |$source:ident, $visitor:ident| $arms:tt) => {$(
        deserialize_usual_tokens!(@method $method, $read, $source, $visitor, $arms);
    )*};
    (@method $method:ident, $read:ident, $source:ident, $visitor:ident, { $($token:pat => $result:expr,)* }) => {
        #[inline]
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value, DeserializeError> {
            let mut $source = self.0;
            match $source.$read()? {
                $($token => $result,)*
                token => Self($source).visit_rare_token(token, $visitor),
            }
        }
    };
}

#[cold]
fn create_range_error() -> DeserializeError {
    de::Error::custom("number out of range")
}

impl<'de, S: Source<'de>> de::Deserializer<'de> for SourceDeserializer<S> {
    type Error = DeserializeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, DeserializeError> {
        let token = self.0.next_container_token()?;
        self.visit_token(token, visitor)
    }

    deserialize_usual_tokens!(
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128,
        next_token,
        |source, visitor| {
            Token::Int(value) => visit_int(value, visitor),
            Token::Number(text) => visit_wide_integer(text, visitor),
        }
    );
    deserialize_usual_tokens!(deserialize_f32, next_token, |source, visitor| {
        Token::Number(text) => visitor.visit_f32(parse_f32(text).ok_or_else(create_range_error)?),
    });
    deserialize_usual_tokens!(deserialize_f64, next_token, |source, visitor| {
        Token::Number(text) => visitor.visit_f64(parse_f64(text).ok_or_else(create_range_error)?),
    });
    deserialize_usual_tokens!(deserialize_bool, next_token, |source, visitor| {
        Token::Bool(value) => visitor.visit_bool(value),
    });
    deserialize_usual_tokens!(deserialize_str deserialize_string deserialize_identifier, next_token, |source, visitor| {
        Token::Str(text) => visitor.visit_borrowed_str(text),
    });
    deserialize_usual_tokens!(deserialize_bytes deserialize_byte_buf, next_token, |source, visitor| {
        Token::Str(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
        Token::Decoded(text) => visitor.visit_bytes(text.as_bytes()).inspect_err(|_| source.reject_owned_string()),
    });
    deserialize_usual_tokens!(deserialize_seq, next_container_token, |source, visitor| {
        Token::Array => source.visit_array(visitor),
    });
    deserialize_usual_tokens!(deserialize_map, next_container_token, |source, visitor| {
        Token::Object => source.visit_object(visitor),
    });

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        self.deserialize_map(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, DeserializeError> {
        if self.0.try_read_null()? { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        if name.starts_with("$serde_json::") {
            // `RawValue` requires the JSON text.
            return serde_json::Deserializer::from_reader(self.0.format_json()?.as_bytes())
                .deserialize_newtype_struct(name, visitor)
                .map_err(|error| from_json(&error));
        }
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        match self.0.next_token()? {
            Token::Str(text) => visitor.visit_enum(text.into_deserializer()),
            Token::Decoded(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            Token::Object => self.0.visit_variant(visitor),
            _ => Err(create_variant_error()),
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        self.0.skip_value()?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { char unit unit_struct tuple tuple_struct }
}
