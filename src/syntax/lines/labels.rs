//! Classifies a label relative to the object that is being read.

use super::Lines;
use super::line::{Line, Pair};
use crate::schema::{FieldSet, Match, SchemaNodeId};
use crate::span::Span;
use crate::text::spelling::{fold, split_identifier};
use crate::text::vocabulary::LABEL_QUALIFIERS;

/// An object whose last field has not been read.
pub(super) struct OpenObject {
    pub(super) id: SchemaNodeId,
    pub(super) first_line: Line,
    pub(super) is_root: bool,
    /// The key of its first declared field.
    first_key: Option<Span>,
    seen_fields: FieldSet,
    /// The index of its first entry in `Lines::field_values`.
    pub(super) value_start: usize,
    /// The level of the section that contains it, or 0.
    pub(super) outer_level: u8,
    /// The level of its latest field that is a section, or 0.
    pub(super) field_level: u8,
}

/// A declared field of an object or of a union of objects.
#[derive(Clone, Copy)]
pub(super) struct DeclaredField {
    /// The index among the fields of all branches.
    pub(super) index: usize,
    pub(super) id: SchemaNodeId,
}

impl OpenObject {
    pub(super) fn new(id: SchemaNodeId, first_line: Line, is_root: bool, value_start: usize, outer_level: u8) -> Self {
        let seen_fields = FieldSet::default();
        Self { id, first_line, is_root, first_key: None, seen_fields, value_start, outer_level, field_level: 0 }
    }

    /// Returns whether `line` is indented too little to be inside this object.
    pub(super) fn is_dedented(&self, line: Line) -> bool {
        !self.is_root && line.indent < self.first_line.indent
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    /// A declared field that the object lacks so far.
    NewField,
    RepeatedField,
    /// A field of an enclosing object.
    OuterField,
    /// One of the [`LABEL_QUALIFIERS`] and a field that the object has with another value.
    ConflictingField,
    /// An undeclared label with a word that names an absent field: `Email address` for `email`.
    SimilarField,
    Undeclared,
}

impl Lines<'_> {
    /// Returns the field of `object_id` that `key` names. Several rules ask about each key, so the result is cached.
    #[inline]
    pub(super) fn find_field(&self, object_id: SchemaNodeId, key: Span) -> Option<DeclaredField> {
        match self.field_cache.get() {
            Some((cached_id, cached_key, field)) if (cached_id, cached_key) == (object_id, key) => field,
            _ => {
                let field = self.find_field_by_name(object_id, key.slice_text(self.text));
                self.field_cache.set(Some((object_id, key, field)));
                field
            }
        }
    }

    fn find_field_by_name(&self, object_id: SchemaNodeId, name: &str) -> Option<DeclaredField> {
        let mut first_index = 0;
        for constraints in self.input.schema.iter_objects(object_id) {
            let index =
                constraints.names.find_exact(name.as_bytes()).or_else(|| constraints.key_cache.get(name.as_bytes()));
            match index.map(Match::One).or_else(|| constraints.names.find_normalized(name)) {
                Some(Match::One(index)) => {
                    let id = self.input.schema.widen_field_id(object_id, name, constraints.fields[index].schema_id);
                    return Some(DeclaredField { index: first_index + index, id });
                }
                Some(Match::Several) => return Some(DeclaredField { index: first_index, id: SchemaNodeId::ANY }),
                None => first_index += constraints.fields.len(),
            }
        }
        None
    }

    /// Returns whether an open object declares `key`.
    pub(super) fn is_outer_key(&self, key: Span) -> bool {
        self.outer_ids.iter().any(|&id| self.find_field(id, key).is_some())
    }

    pub(super) fn record_field(&mut self, object: &mut OpenObject, pair: Pair) {
        let Some(field) = self.find_field(object.id, pair.key) else { return };
        object.first_key.get_or_insert(pair.key);
        if !object.seen_fields.contains(field.index) {
            object.seen_fields.insert(field.index);
            self.field_values.push((field.index, pair.value));
        } else if let Some(entry) = self.field_values.iter_mut().rfind(|(index, _)| *index == field.index) {
            entry.1 = pair.value;
        }
    }

    /// Returns the pair on `line`. A heading counts if it names a field, or resembles the name of one.
    pub(super) fn parse_field(&self, line: Line, object: &OpenObject) -> Option<Pair> {
        let Some(heading) = self.parse_heading(line) else { return self.parse_member(line, object.id) };
        if let Some(pair) = self.parse_pair(line) {
            return Some(pair);
        }
        let key = heading.pair.key;
        let is_field = if self.find_field(object.id, key).is_some() {
            self.parse_field_heading(line, object.id).is_some()
        } else {
            self.is_outer_key(key) && !object.is_root
                || heading.level == object.field_level
                    && self.classify_undeclared(heading.pair, object) != Label::Undeclared
                || object.outer_level > 0 && self.is_map(object.id)
        };
        (is_field && heading.level > object.outer_level).then_some(heading.pair)
    }

    pub(super) fn classify_label(&self, line: Line, object: &OpenObject) -> Option<Label> {
        let pair = self.parse_field(line, object)?;
        Some(match self.find_field(object.id, pair.key) {
            Some(field) if object.seen_fields.contains(field.index) => Label::RepeatedField,
            Some(_) => Label::NewField,
            None if line.indent > 0 && line.is_sibling(object.first_line) && self.is_map(object.id) => {
                Label::Undeclared
            }
            None if line.indent <= object.first_line.indent && self.is_outer_key(pair.key) => Label::OuterField,
            None => match self.classify_undeclared(pair, object) {
                Label::SimilarField if pair.value.is_empty() && self.parse_pair(line).is_some() => Label::Undeclared,
                label => label,
            },
        })
    }

    fn classify_undeclared(&self, pair: Pair, object: &OpenObject) -> Label {
        let find_index = |name: &str| self.find_field_by_name(object.id, name).map(|field| field.index);
        let key = pair.key.slice_text(self.text);
        let words = split_identifier(key);
        let is_conflicting = words.split_first().is_some_and(|(qualifier, name)| {
            let is_different = |&(index, value): &(usize, Span)| {
                Some(index) == find_index(&name.concat())
                    && (value.is_empty() || fold(value.slice_text(self.text)) != fold(pair.value.slice_text(self.text)))
            };
            LABEL_QUALIFIERS.contains(qualifier) && self.field_values[object.value_start..].iter().any(is_different)
        });
        let is_absent = |word: &String| find_index(word).is_some_and(|index| !object.seen_fields.contains(index));
        let word_count = split_identifier(key.split('(').next().unwrap_or(key)).len();
        if is_conflicting {
            Label::ConflictingField
        } else if word_count <= 2 && words[..word_count].iter().any(is_absent) {
            Label::SimilarField
        } else {
            Label::Undeclared
        }
    }

    /// Returns whether the lines from `line` repeat `object`, from its first field to its latest, `key`.
    pub(super) fn restates_object(&mut self, line: Line, object: &OpenObject, key: Span) -> bool {
        [object.first_key.unwrap_or(key), key].into_iter().all(|key| self.has_later_key(line, key))
    }

    pub(super) fn has_later_key(&mut self, line: Line, key: Span) -> bool {
        let key = fold(key.slice_text(self.text));
        if self.exhausted_keys.contains(&key) {
            return false;
        }
        let mut lines = std::iter::successors(Some(line), |line| line.find_next(self.text));
        let is_found = lines.any(|line| {
            let pair = self.parse_pair(line).or_else(|| Some(self.parse_heading(line)?.pair));
            pair.is_some_and(|pair| fold(pair.key.slice_text(self.text)) == key)
        });
        if !is_found {
            self.exhausted_keys.insert(key);
        }
        is_found
    }
}
