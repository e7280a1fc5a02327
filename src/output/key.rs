//! A `serde::Deserializer` for an object key, for maps whose keys are not strings.

use serde::de::{self, IntoDeserializer, Visitor};

use super::error::{DeserializeError, from_json};

pub(super) struct KeyDeserializer<'de>(pub(super) &'de str);

macro_rules! forward_to_json {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
            if crate::lexer::Literal::from_text(self.0).is_none() {
                return Err(de::Error::invalid_type(de::Unexpected::Str(self.0), &visitor));
            }
            serde_json::Deserializer::from_str(self.0).$method(visitor).map_err(|error| from_json(&error))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for KeyDeserializer<'de> {
    type Error = DeserializeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visitor.visit_borrowed_str(self.0)
    }

    forward_to_json!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    forward_to_json!(deserialize_f32 deserialize_f64);
    forward_to_json!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_bool);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
