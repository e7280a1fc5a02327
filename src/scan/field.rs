//! Recognizes the start of an argument in tags. The offered tools and their parameters are the evidence.

use super::call_header::{OfferedTools, scan_name};
use super::markers::Role;
use super::markup::MarkupLexer;
use super::tag::{Marker, TagStyle};
use super::tag_name::{NamePart, TagFlags, TagPurpose};
use crate::cost::scan_limit::MAX_WRAPPER_TAG_COUNT;
use crate::cost::text_threshold::MAX_KEY_BYTES;
use crate::span::Span;

/// Attributes whose value is neither a key nor a tool name.
const METADATA_ATTRIBUTES: &[&str] =
    &["alt", "class", "href", "placeholder", "src", "string", "style", "title", "value"];

/// Attributes of a call that are not arguments.
const CALL_ATTRIBUTES: &[&str] = &["call_id", "id", "index", "type"];

/// The start of one argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(crate) key: Span,
    /// The first tag of the argument, and the tag before its value. They differ if the key has its own element.
    pub(crate) key_tag: Marker,
    pub(crate) value_tag: Marker,
    /// The name of the value's type, if the markup states it.
    pub(crate) type_name: Option<Span>,
    /// The tag before the value is missing.
    pub(crate) lacks_value_tag: bool,
    /// A parameter or a dialect shows that this is an argument, not just an element.
    pub(crate) is_certain: bool,
}

impl Field {
    pub(crate) fn new(key: Span, tag: Marker, is_certain: bool) -> Self {
        Self { key, key_tag: tag, value_tag: tag, type_name: None, lacks_value_tag: false, is_certain }
    }

    /// Returns whether the key is the name of the tag: `<city>`.
    pub(crate) fn is_named_by_key(&self) -> bool {
        self.key_tag.qualified_name.range().contains(&self.key.start())
    }
}

/// What is at an offset where an argument may begin.
#[derive(Clone, Copy)]
pub(crate) enum FieldEvent {
    Field(Field),
    /// A tag that only encloses or separates the arguments after it.
    Wrapper(Marker),
    /// Any other tag.
    Tag(Marker),
    Text,
    /// The input ends, at most inside a closing tag.
    End,
    /// The input ends inside the start of an argument.
    Truncated,
}

/// Matches the arguments of one call, or the members of one value.
#[derive(Clone, Copy)]
pub(crate) struct FieldMatcher<'a, 't> {
    pub(crate) lexer: &'a MarkupLexer<'t>,
    pub(crate) tools: &'a dyn OfferedTools,
    /// Returns whether the schema declares a key.
    pub(crate) is_declared: &'a dyn Fn(&str) -> bool,
    /// The open tags of the call.
    pub(crate) open_tags: &'a [Marker],
}

impl FieldMatcher<'_, '_> {
    fn declares(self, key: Span) -> bool {
        !key.is_empty() && (self.is_declared)(key.slice_text(self.lexer.text))
    }

    /// Returns what follows `offset` and any whitespace.
    pub(crate) fn match_at(self, offset: usize) -> FieldEvent {
        let event = self.match_without_wrappers(offset);
        let (FieldEvent::Field(Field { key_tag: first_tag, is_certain: false, .. }) | FieldEvent::Tag(first_tag)) =
            event
        else {
            return event;
        };
        let mut tag = first_tag;
        for _ in 0..MAX_WRAPPER_TAG_COUNT {
            // In GLM's format, a model may write `<tool_call>` for `<arg_key>`.
            let is_key_tag = || self.match_key_without_tag(tag.span.end()).is_some();
            if tag.is_closing || tag.is_self_closing || self.starts_call(tag) && !is_key_tag() {
                break;
            }
            tag = match self.match_without_wrappers(tag.span.end()) {
                FieldEvent::Field(Field { is_certain: true, .. }) => return FieldEvent::Wrapper(first_tag),
                FieldEvent::Field(Field { key_tag: next, .. }) | FieldEvent::Tag(next) => next,
                FieldEvent::End | FieldEvent::Truncated if !tag.is_token && !tag.is_end(self.lexer.text) => {
                    return FieldEvent::Truncated;
                }
                _ => break,
            };
        }
        event
    }

    /// Returns whether `tag` opens a call or several calls.
    pub(crate) fn starts_call(self, tag: Marker) -> bool {
        let has_tool_name = || {
            let word = scan_name(self.lexer, tag.span.end());
            !word.is_empty()
                && !matches!(self.lexer.peek_byte(word.end()), Some(b' ' | b'.' | b','))
                && self.tools.find_index(word.slice_text(self.lexer.text)).is_some()
        };
        match tag.role {
            _ if tag.is_closing || tag.is_html(self.lexer.text) => false,
            None if tag.is_end(self.lexer.text) => {
                self.tools.find_index(tag.name.slice_text(self.lexer.text)).is_some()
            }
            Some(role) => matches!(role, Role::Call | Role::CallStart | Role::Section),
            None => tag.find_tool(self.lexer.text, self.tools).is_some() || !self.declares(tag.name) && has_tool_name(),
        }
    }

    /// Like [`Self::match_at`], but never looks for an argument inside a wrapper.
    pub(crate) fn match_without_wrappers(self, offset: usize) -> FieldEvent {
        let (lexer, offset) = (self.lexer, self.lexer.skip_space(offset));
        let Some(tag) = lexer.match_tag(offset).or_else(|| self.match_key_without_tag(offset)) else {
            return match lexer.peek_byte(offset) {
                Some(_) if !lexer.is_truncated_marker(offset) => FieldEvent::Text,
                Some(_) if !lexer.has_prefix(offset, "</") => FieldEvent::Truncated,
                _ => FieldEvent::End,
            };
        };
        if tag.is_closing {
            return FieldEvent::Tag(tag);
        }
        let text = lexer.text;
        // An affix is markup if a tag of the call has it too.
        let is_shared = |part: &NamePart<'_>| {
            part.prefix.is_empty() && part.suffix.is_empty()
                || self.open_tags.iter().any(|&open| part.shares_affixes(open, text))
        };
        let find_own_name = || match self.open_tags {
            [] => tag.iter_segments(text).find(|&segment| self.declares(segment)),
            _ => tag.find_name_part(text, |part| (is_shared(&part) && self.declares(part.span)).then_some(part.span)),
        };
        if self.open_tags.iter().any(|&open| tag.closes(open, text)) && find_own_name().is_none() {
            return FieldEvent::Tag(tag);
        }
        let is_call = matches!(tag.role, Some(Role::Call | Role::CallStart | Role::Section));
        let key_attribute = tag.find_attribute(text, "key").or(Some(tag.value)).filter(|key| !key.is_empty());
        let declared_attribute = || {
            let mut attributes = tag.iter_attributes(text);
            let is_key = |name: &str| name != "type" && !METADATA_ATTRIBUTES.contains(&name);
            attributes.find(|&(name, value)| is_key(name) && self.declares(value)).map(|(_, value)| value)
        };
        let mut field = match (tag.role, key_attribute) {
            (Some(Role::FieldKey), _) if tag.attributes.is_empty() => return self.match_key_element(tag),
            (Some(Role::Field), Some(key)) => Field::new(key, tag, true),
            (_, Some(key)) if self.declares(key) && !is_call => Field::new(key, tag, true),
            // `{{city: Oslo}}` is an object.
            _ if lexer.has_prefix(offset, "{") && !tag.attributes.is_empty() && find_own_name().is_some() => {
                return FieldEvent::Text;
            }
            (None | Some(Role::Field), _) if let event @ FieldEvent::Field(_) = self.match_key_element(tag) => {
                return event;
            }
            _ if tag.value.is_empty()
                && let Some(key) = find_own_name() =>
            {
                Field::new(key, tag, true)
            }
            _ if !is_call && let Some(key) = declared_attribute() => Field::new(key, tag, true),
            _ if self.starts_call(tag) => return FieldEvent::Tag(tag),
            (None, Some(key)) => Field::new(key, tag, false),
            (None | Some(Role::Field), _) if tag.style == TagStyle::Xml || !(tag.is_token || tag.is_end(text)) => {
                Field::new(tag.name, tag, false)
            }
            _ => return FieldEvent::Tag(tag),
        };
        field.type_name = tag.find_attribute(text, "type");
        FieldEvent::Field(field)
    }

    /// Returns an empty opening tag for the key at `offset`, if only its closing tag exists: `city</arg_key>`.
    fn match_key_without_tag(self, offset: usize) -> Option<Marker> {
        let word = Some(scan_name(self.lexer, offset)).filter(|word| !word.is_empty())?;
        let tag =
            self.lexer.match_marker(word.end()).filter(|tag| tag.is_closing && tag.role == Some(Role::FieldKey))?;
        Some(Marker { span: Span::empty_at(offset), is_closing: false, ..tag })
    }

    /// Matches a key that is the content of `key_tag`: `<k>city</k><v>`, `<k>city<v>`, `<k>city</k>` or `<k>city=`.
    fn match_key_element(self, key_tag: Marker) -> FieldEvent {
        let (lexer, text) = (self.lexer, self.lexer.text);
        let is_known = key_tag.role == Some(Role::FieldKey);
        let start = lexer.skip_space(key_tag.span.end());
        let initial = text.as_bytes()[key_tag.span.start()];
        // Longer text is a value, which a stream must not wait for.
        let is_key_end =
            |offset| lexer.peek_byte(offset).is_none_or(|byte| byte == initial || b"<=:\n{".contains(&byte));
        if !is_known && !(start..=start + MAX_KEY_BYTES).any(is_key_end) {
            return FieldEvent::Tag(key_tag);
        }
        let end = lexer.with_marker_lookahead(start, |window| {
            let is_stop = |byte| byte == b'<' || !is_known && (byte == initial || b"=:\n{".contains(&byte));
            window.text.floor_char_boundary(window.skip_text_while(start, |byte| !is_stop(byte)))
        });
        let key = Span::new(start, end).trim(text);
        if !is_known && (!key_tag.attributes.is_empty() || !self.declares(key)) {
            return FieldEvent::Tag(key_tag);
        }
        let is_parameter = |tag: Marker| tag.role.is_none() && self.declares(tag.name);
        let mut field = Field::new(key, key_tag, true);
        let mut offset = end;
        let names_argument =
            || ["arg", "argument", "param", "parameter"].iter().any(|word| key_tag.has_word(text, word));
        if !is_known && matches!(lexer.peek_byte(end), Some(b'=' | b':')) && !is_parameter(key_tag) && names_argument()
        {
            field.value_tag.span.end = lexer.skip_while(end + 1, |byte| byte == b' ') as u32;
            return FieldEvent::Field(field);
        }
        let mut is_closed = false;
        for _ in 0..MAX_WRAPPER_TAG_COUNT {
            let next = lexer.skip_space(offset);
            let Some(tag) = lexer.match_tag(next) else {
                if lexer.peek_byte(next).is_none() || lexer.is_truncated_marker(next) {
                    return if is_known { FieldEvent::Truncated } else { FieldEvent::Tag(key_tag) };
                }
                offset = next;
                break;
            };
            let type_name = scan_name(lexer, tag.span.end());
            if tag.closes(key_tag, text) && (!is_closed || is_known) {
                is_closed = true;
                offset = tag.span.end();
            } else if tag.has_flag(text, TagFlags::TYPE_WORD)
                && !is_parameter(tag)
                && let Some(type_end) = lexer.match_tag(type_name.end()).filter(|next| next.closes(tag, text))
            {
                field.type_name = Some(type_name);
                offset = type_end.span.end();
            } else if tag.is_end(text) || tag.has_same_name(key_tag, text) || is_known && tag.role.is_none() {
                break;
            } else if is_parameter(key_tag) && is_parameter(tag) {
                return FieldEvent::Tag(key_tag);
            } else {
                return FieldEvent::Field(Field { value_tag: tag, ..field });
            }
        }
        if !is_known && (is_parameter(key_tag) || !is_closed) {
            return FieldEvent::Tag(key_tag);
        }
        field.value_tag.span.end = offset as u32;
        field.value_tag.role = is_known.then_some(Role::FieldValue);
        field.value_tag.qualified_name = key;
        field.value_tag.attributes = Span::empty_at(key.end());
        field.value_tag.flags = TagFlags::empty();
        FieldEvent::Field(Field { lacks_value_tag: true, ..field })
    }
}

impl Marker {
    /// Iterates over the key and value of each attribute that is an argument. `name` is the tool name in this tag.
    pub(crate) fn iter_argument_attributes(
        self,
        text: &str,
        name: Span,
        is_declared: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (Span, Span)> {
        // In an element that is named for the tool, an undeclared attribute is an argument too, and so an error.
        let is_named_for_tool = self.qualified_name.range().contains(&name.start());
        self.iter_attributes(text).filter_map(move |(key, value)| {
            let is_metadata = CALL_ATTRIBUTES.contains(&key);
            let is_argument =
                if is_named_for_tool { is_declared(key) || !is_metadata } else { !is_metadata && is_declared(key) };
            (is_argument && !key.is_empty() && value != name).then(|| Some((Span::from_slice(text, key)?, value)))?
        })
    }

    /// Returns the span and the index of the offered tool that an attribute or the name of this tag contains.
    pub(crate) fn find_tool(&self, text: &str, tools: &dyn OfferedTools) -> Option<(Span, usize)> {
        let find_index = |name: Span| Some((name, tools.find_index(name.slice_text(text))?));
        let is_call = || self.classify_purpose(text) == TagPurpose::Call;
        let is_name =
            |key: &str| !self.is_html(text) && !METADATA_ATTRIBUTES.contains(&key) && (key != "type" || is_call());
        let find_in_attributes =
            || self.iter_attributes(text).filter(|(key, _)| is_name(key)).find_map(|(_, value)| find_index(value));
        let find_in_name = || {
            // In `[search result]`, the first word is not a tool name.
            let is_phrase = self.style == TagStyle::Prose && !self.attributes.is_empty();
            if is_phrase || self.role.is_some() && self.name == self.qualified_name {
                return None;
            }
            self.find_name_part(text, |part| {
                let is_role = self.role.is_some() && self.name.range().contains(&part.span.start());
                (!is_role).then(|| find_index(part.span))?.filter(|_| part.has_only_markup(text, self.span.start()))
            })
        };
        let tool = (!self.attributes.is_empty()).then(find_in_attributes).flatten().or_else(find_in_name)?;
        let is_report = self.has_result_word(text)
            && find_index(self.name).is_none()
            && self.find_affixed_tool(text, tools).is_none();
        (!is_report).then_some(tool)
    }

    /// Like [`Self::find_tool`], for a name with an affix that may change its meaning: `<undo_delete_file>`.
    pub(super) fn find_affixed_tool<'t>(
        self,
        text: &'t str,
        tools: &dyn OfferedTools,
    ) -> Option<(NamePart<'t>, usize)> {
        // XML may have any common word in a name: `<search_terms>`.
        let is_distinctive =
            |part: &NamePart<'_>| self.style != TagStyle::Xml || part.span.slice_text(text).contains(['_', '.', '-']);
        self.find_name_part(text, |part| {
            let tool = tools.find_index(part.span.slice_text(text))?;
            (is_distinctive(&part) && !part.has_text_affix()).then_some((part, tool))
        })
    }
}
