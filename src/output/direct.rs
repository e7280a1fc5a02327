//! Deserializes a value directly from the input, in one pass, if `PullReader` can read all of it.

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, Visitor};

use super::de::{Source, SourceDeserializer};
use super::error::DeserializeError;
use super::key::KeyDeserializer;
use crate::align::pull::{Level, PullReader, Token};
use crate::context::ParseContext;

/// Returns the value that the full parse would, or `None` if only the full parse can decide. Without
/// `allows_repairs`, the value has no repair.
#[inline]
pub(crate) fn deserialize_directly<T: DeserializeOwned>(context: &ParseContext<'_>, allows_repairs: bool) -> Option<T> {
    let mut reader = PullReader::new(context, allows_repairs)?;
    T::deserialize(SourceDeserializer(&mut reader)).ok().filter(|_| reader.is_finished())
}

#[cold]
fn fail(reader: &mut PullReader<'_>) -> DeserializeError {
    reader.fail();
    de::Error::custom("the input needs the full parse")
}

/// Calls `visit` with the members of the next value, an object if `IS_OBJECT`.
#[inline(always)]
fn visit_members<'de, T, const IS_OBJECT: bool>(
    reader: &mut PullReader<'de>,
    visit: impl FnOnce(&mut Members<'_, 'de>) -> Result<T, DeserializeError>,
) -> Result<T, DeserializeError> {
    let Some(branch) = reader.open(IS_OBJECT) else { return Err(fail(reader)) };
    let mut members = Members { level: reader.create_level(branch, IS_OBJECT), reader, is_closed: false };
    // After an error the container stays open, so the root fails even if the target type ignores that error.
    let value = visit(&mut members)?;
    members.close::<IS_OBJECT>().map(|()| value)
}

impl<'de> Source<'de> for &mut PullReader<'de> {
    #[inline(always)]
    fn next_token(&mut self) -> Result<Token<'de>, DeserializeError> {
        self.read_token().ok_or_else(|| fail(self))
    }

    #[inline(always)]
    fn next_container_token(&mut self) -> Result<Token<'de>, DeserializeError> {
        match self.peek_byte() {
            Some(b'{') => Ok(Token::Object),
            Some(b'[') => Ok(Token::Array),
            _ => self.next_token(),
        }
    }

    #[inline(always)]
    fn try_read_null(&mut self) -> Result<bool, DeserializeError> {
        // These are the first letters of every null constant, and of no other regular value.
        Ok(matches!(self.peek_byte(), Some(b'n' | b'N' | b'u')) && matches!(self.next_token()?, Token::Null))
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visit_members::<_, false>(self, |members| visitor.visit_seq(members))
    }

    #[inline]
    fn visit_object<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visit_members::<_, true>(self, |members| visitor.visit_map(members))
    }

    fn visit_variant<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visit_members::<_, true>(self, |members| visitor.visit_enum(MapAccessDeserializer::new(members)))
    }

    fn reject_owned_string(&mut self) {
        self.fail();
    }

    fn skip_value(self) -> Result<(), DeserializeError> {
        SourceDeserializer(self).deserialize_any(IgnoredAny).map(drop)
    }

    fn format_json(self) -> Result<String, DeserializeError> {
        Err(fail(self))
    }
}

struct Members<'r, 'de> {
    reader: &'r mut PullReader<'de>,
    level: Level<'de>,
    is_closed: bool,
}

impl Members<'_, '_> {
    /// Checks and leaves the container. The visitor learns of the end only after this, so it sees no missing member.
    #[inline]
    fn close<const IS_OBJECT: bool>(&mut self) -> Result<(), DeserializeError> {
        self.is_closed = self.is_closed || self.reader.close::<IS_OBJECT>(&self.level).is_some();
        if self.is_closed { Ok(()) } else { Err(fail(self.reader)) }
    }
}

impl<'de> de::SeqAccess<'de> for Members<'_, 'de> {
    type Error = DeserializeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeserializeError> {
        if self.is_closed || !self.reader.has_member(b']') {
            return self.close::<false>().map(|()| None);
        }
        self.reader.begin_element(&mut self.level);
        seed.deserialize(SourceDeserializer(&mut *self.reader)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Members<'_, 'de> {
    type Error = DeserializeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeserializeError> {
        if self.is_closed || !self.reader.has_member(b'}') {
            return self.close::<true>().map(|()| None);
        }
        let name = self.reader.read_key(&mut self.level).ok_or_else(|| fail(self.reader))?;
        seed.deserialize(KeyDeserializer(name)).map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeserializeError> {
        seed.deserialize(SourceDeserializer(&mut *self.reader))
    }
}
