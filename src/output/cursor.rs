//! Deserializes a value from the value tape.

use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::de::{Source, SourceDeserializer, create_variant_error};
use super::error::DeserializeError;
use super::key::KeyDeserializer;
use crate::align::pull::Token;
use crate::align::value_tape::{ValueKind, View};
use crate::index::ItemIndex;

#[inline]
pub(crate) fn deserialize<T: DeserializeOwned>(view: View<'_>, item_index: ItemIndex) -> Result<T, DeserializeError> {
    Cursor { view: &view, item_index }.deserialize_seed(std::marker::PhantomData)
}

/// One item of the value tape.
#[derive(Clone, Copy)]
struct Cursor<'v, 'de> {
    view: &'v View<'de>,
    item_index: ItemIndex,
}

impl<'v, 'de> Cursor<'v, 'de> {
    #[inline(always)]
    fn get_kind(self) -> ValueKind {
        self.view.items[self.item_index].kind
    }

    #[inline(always)]
    fn deserialize_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, DeserializeError> {
        seed.deserialize(SourceDeserializer(self)).map_err(|error| error.with_item_index(self.item_index))
    }

    #[inline(always)]
    fn access_members(self) -> MemberAccess<'v, 'de> {
        let remaining_count = self.view.members(self.item_index).len() as u32;
        MemberAccess { view: self.view, next_index: self.item_index + 1, remaining_count }
    }
}

impl<'de> Source<'de> for Cursor<'_, 'de> {
    #[inline(always)]
    fn next_token(&mut self) -> Result<Token<'de>, DeserializeError> {
        Ok(Token::from_value_kind(
            self.get_kind(),
            #[inline(always)]
            |span| self.view.get_text(span),
        ))
    }

    #[inline(always)]
    fn try_read_null(&mut self) -> Result<bool, DeserializeError> {
        Ok(matches!(self.get_kind(), ValueKind::Null))
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        let mut elements = self.access_members();
        let len = elements.remaining_count;
        let value = visitor.visit_seq(&mut elements)?;
        if elements.remaining_count == 0 {
            Ok(value)
        } else {
            Err(de::Error::invalid_length(len as usize, &"fewer elements"))
        }
    }

    #[inline]
    fn visit_object<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visitor.visit_map(self.access_members())
    }

    fn visit_variant<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        if self.access_members().remaining_count != 1 {
            return Err(create_variant_error());
        }
        visitor.visit_enum(Self { item_index: self.view.skip_tombstones(self.item_index + 1) + 1, ..self })
    }

    #[inline]
    fn skip_value(self) -> Result<(), DeserializeError> {
        Ok(())
    }

    fn format_json(self) -> Result<String, DeserializeError> {
        Ok(super::to_json(*self.view, self.item_index))
    }
}

/// `item_index` is the variant's value; the preceding item is its name.
impl<'de> de::EnumAccess<'de> for Cursor<'_, 'de> {
    type Error = DeserializeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), DeserializeError> {
        Ok((seed.deserialize(KeyDeserializer(self.view.get_name(self.item_index - 1)))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Cursor<'_, 'de> {
    type Error = DeserializeError;

    fn unit_variant(self) -> Result<(), DeserializeError> {
        de::Deserialize::deserialize(SourceDeserializer(self))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, DeserializeError> {
        self.deserialize_seed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, DeserializeError> {
        de::Deserializer::deserialize_any(SourceDeserializer(self), visitor)
            .map_err(|error| error.with_item_index(self.item_index))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        self.tuple_variant(0, visitor)
    }
}

struct MemberAccess<'v, 'de> {
    view: &'v View<'de>,
    next_index: ItemIndex,
    remaining_count: u32,
}

impl MemberAccess<'_, '_> {
    /// Returns the index of the next element or key.
    #[inline(always)]
    fn advance_to_member(&mut self) -> Option<ItemIndex> {
        self.remaining_count = self.remaining_count.checked_sub(1)?;
        self.next_index = self.view.skip_tombstones(self.next_index);
        Some(self.next_index)
    }
}

impl<'de> de::SeqAccess<'de> for MemberAccess<'_, 'de> {
    type Error = DeserializeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeserializeError> {
        let Some(item_index) = self.advance_to_member() else { return Ok(None) };
        self.next_index = self.view.skip_subtree(item_index);
        Cursor { view: self.view, item_index }.deserialize_seed(seed).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.remaining_count as usize)
    }
}

impl<'de> de::MapAccess<'de> for MemberAccess<'_, 'de> {
    type Error = DeserializeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DeserializeError> {
        let Some(item_index) = self.advance_to_member() else { return Ok(None) };
        seed.deserialize(KeyDeserializer(self.view.get_name(item_index)))
            .map(Some)
            .map_err(|error| error.with_item_index(item_index))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DeserializeError> {
        let item_index = self.next_index + 1;
        self.next_index = self.view.skip_subtree(item_index);
        Cursor { view: self.view, item_index }.deserialize_seed(seed)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.remaining_count as usize)
    }
}
