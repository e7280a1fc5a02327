//! Finds where the raw value of an argument ends. A value may contain any tag, and its closing tag may be missing.

use std::cell::Cell;

use crate::cost::scan_limit::MAX_QUOTED_CLOSING_TAG_COUNT;
use crate::cost::stream_limit::MAX_PADDING_BYTES;
use crate::lexer::xml::CDATA_END;
use crate::scan::{Field, FieldEvent, FieldMatcher, Marker, MarkupLexer, Role, TagStyle, scan_name};

/// The end of a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValueEnd {
    /// The offsets after the value, and after its closing tag if it has one.
    pub(super) body_end: usize,
    pub(super) end: usize,
    /// The value has no closing tag, but contains one, so it may have absorbed its delimiters.
    pub(super) is_doubtful: bool,
}

impl ValueEnd {
    pub(super) fn is_closed(self) -> bool {
        self.end > self.body_end
    }
}

/// The argument whose value is scanned, in its call.
#[derive(Clone, Copy)]
pub(super) struct ValueContext<'a, 't> {
    pub(super) matcher: FieldMatcher<'a, 't>,
    pub(super) field: &'a Field,

    /// Returns whether a key is declared and has not occurred yet.
    pub(super) is_new_key: &'a dyn Fn(&str) -> bool,
    /// Receives the offset after the last closing tag and what `matcher` found there, for reuse if the value ends.
    pub(super) next_event: &'a Cell<Option<(usize, FieldEvent)>>,
}

/// The resumable search for the end of one value.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ValueScan {
    /// The value does not end before this offset, except at `fallback`.
    pub(super) offset: usize,
    /// The end of the value, unless its own closing tag follows within the call.
    fallback: Option<ValueEnd>,
    /// The end of the call, or a closing tag before it, confirms `fallback`.
    is_confirmed: bool,
    /// The number of open elements with the name of the value's tag, and of open calls, that the value quotes.
    nesting_depth: usize,
    call_depth: usize,
    has_closing_tag: bool,
    /// The offset of a closing tag that directly follows another.
    doubled_tag_offset: Option<usize>,
    /// The value opens an element that has the name of its key.
    has_key_element: bool,
    /// The first closing tag inside a quoted call, which is the value's own if that call is never closed.
    quoted_end: Option<ValueEnd>,
}

impl ValueScan {
    pub(super) fn new(offset: usize) -> Self {
        Self { offset, ..Self::default() }
    }

    /// Returns the offset up to which the input is certainly part of the value.
    pub(super) fn get_certain_end(&self) -> usize {
        self.fallback.or(self.quoted_end).map_or(self.offset, |end| end.body_end)
    }

    /// Returns the end of the value, given that the input ends here. An element such as `<title>` is too common to end it.
    pub(super) fn get_final_end(&self, field: &Field) -> Option<ValueEnd> {
        self.fallback.filter(|_| self.is_confirmed || !field.is_named_by_key())
    }

    /// Advances past the CDATA section at `start`, and returns whether it has ended.
    pub(super) fn skip_cdata(&mut self, lexer: &MarkupLexer<'_>, start: usize) -> bool {
        let end = lexer.find(self.offset.saturating_sub(CDATA_END.len()).max(start), CDATA_END);
        self.offset = end.map_or(lexer.text.len(), |end| end + CDATA_END.len());
        end.is_some()
    }

    /// Advances to the next byte that can begin a tag of `field`, and returns whether one exists.
    pub(super) fn seek_tag(&mut self, lexer: &MarkupLexer<'_>, field: &Field) -> bool {
        let text = lexer.text;
        let initial = if field.key_tag.span.is_empty() { b'<' } else { text.as_bytes()[field.key_tag.span.start()] };
        self.offset = lexer.find_tag_distance(self.offset, initial).map_or(text.len(), |next| self.offset + next);
        self.offset < text.len()
    }

    /// Consumes the tag at `self.offset`, and returns the end of the value once it is known.
    pub(super) fn consume_tag(&mut self, context: ValueContext<'_, '_>) -> Option<ValueEnd> {
        let ValueContext { matcher, field, .. } = context;
        let (lexer, text, offset) = (matcher.lexer, matcher.lexer.text, self.offset);
        self.offset = text.ceil_char_boundary(offset + 1);
        // If the tags have a sigil, those without it are text.
        let tag = lexer.match_tag(offset).filter(|tag| tag.is_token || !field.key_tag.has_sigil())?;
        self.offset = tag.qualified_name.start().clamp(self.offset, tag.span.end());
        if lexer.opens_unterminated_value(field.value_tag) && lexer.starts_user_marker(offset) {
            return Some(ValueEnd { body_end: text[..offset].trim_end().len(), end: offset, is_doubtful: false });
        }
        if self.closes_value(field, tag, text) {
            return self.consume_closing_tag(context, tag);
        }
        self.has_key_element |= tag.name.slice_text(text) == field.key.slice_text(text);
        let unclosed_end = ValueEnd { body_end: offset, end: offset, is_doubtful: self.has_closing_tag };
        let is_value_tag = !tag.is_closing && tag.has_same_name(field.value_tag, text);
        let may_be_field = !tag.is_closing && (field.is_named_by_key() || tag.has_same_name(field.key_tag, text));
        if may_be_field
            && self.fallback.is_none()
            && self.nesting_depth + self.call_depth == 0
            && let FieldEvent::Field(next) = matcher.match_at(offset)
            && next.is_named_by_key() == field.is_named_by_key()
            && (context.is_new_key)(next.key.slice_text(text))
        {
            self.fallback = Some(unclosed_end);
        } else if !is_value_tag && matcher.starts_call(tag) {
            if self.get_final_end(field).is_some() {
                return self.fallback;
            }
            // Only a call whose name is in this tag, or in a dialect, has a closing tag that can be recognized.
            self.call_depth += usize::from(tag.role.is_some() || tag.find_tool(text, matcher.tools).is_some());
            self.quoted_end = None;
        } else if tag.is_end(text) && context.closes_call(tag) && self.call_depth > 0 {
            self.call_depth -= 1;
        } else if !is_value_tag && context.may_end_call(tag) {
            self.fallback = self.fallback.or(self.quoted_end).or(Some(unclosed_end));
            self.is_confirmed = true;
        }
        self.nesting_depth += usize::from(is_value_tag && !tag.is_self_closing);
        if is_value_tag && tag.style != TagStyle::Xml && !may_be_field && context.precedes_markup(tag) {
            // One token may both open and close a value.
            self.fallback = self.fallback.or(Some(ValueEnd { end: tag.span.end(), ..unclosed_end }));
        }
        None
    }

    /// Returns whether `tag` closes the tag before the value, or has the name of the key and was not opened in the value.
    fn closes_value(&self, field: &Field, tag: Marker, text: &str) -> bool {
        tag.closes(field.value_tag, text)
            || tag.is_closing && !self.has_key_element && tag.name.slice_text(text) == field.key.slice_text(text)
    }

    fn consume_closing_tag(&mut self, context: ValueContext<'_, '_>, tag: Marker) -> Option<ValueEnd> {
        let (lexer, field) = (context.matcher.lexer, context.field);
        // A doubled tag at either end of the value may be data or damage.
        let body = &lexer.text[field.value_tag.span.end().min(tag.span.start())..tag.span.start()];
        let body = &body[body.bytes().take(MAX_PADDING_BYTES).take_while(u8::is_ascii_whitespace).count()..];
        let is_doubtful = self.doubled_tag_offset == Some(tag.span.start())
            || self.nesting_depth > 0 && body.starts_with(field.value_tag.span.slice_text(lexer.text));
        let mut value_end = ValueEnd { body_end: tag.span.start(), end: tag.span.end(), is_doubtful };
        let next = lexer.skip_space(tag.span.end());
        if matches!(lexer.peek_byte(next), Some(b',' | b';')) && lexer.match_tag(lexer.skip_space(next + 1)).is_some() {
            value_end.end = next + 1;
        }
        let is_nested = self.nesting_depth > 0;
        let next_event = context.matcher.match_at(value_end.end);
        context.next_event.set(Some((value_end.end, next_event)));
        // Whether the value certainly or possibly ends here.
        let (is_certain, is_possible) = match next_event {
            FieldEvent::Field(next) => {
                let is_new = (context.is_new_key)(next.key.slice_text(lexer.text));
                let is_same_form = field.is_named_by_key() || next.key_tag.has_same_name(field.key_tag, lexer.text);
                (next.is_certain || is_same_form || next.key_tag.style != TagStyle::Xml, is_new)
            }
            // A closing tag with the name of the key may precede the proper one.
            FieldEvent::Tag(next) if self.closes_value(field, next, lexer.text) && !next.is_generic_end(lexer.text) => {
                let is_doubled = !tag.closes(field.value_tag, lexer.text) && !is_nested;
                self.doubled_tag_offset = (!is_nested && !tag.is_generic_end(lexer.text)).then_some(next.span.start());
                value_end.end = next.span.end();
                (is_doubled, false)
            }
            FieldEvent::Tag(next) if next.is_end(lexer.text) => {
                (!is_followed_by_text(context, next), context.closes_call(next) || !is_nested)
            }
            FieldEvent::Text => {
                // A malformed tag of the next argument.
                let tag_start = &lexer.text
                    [field.key_tag.span.start()..field.key_tag.qualified_name.end().max(field.key_tag.span.start())];
                value_end.is_doubtful =
                    !field.is_named_by_key() && lexer.has_prefix(next, tag_start) && !field.key_tag.span.is_empty();
                (value_end.is_doubtful || lacks_opening_tag(context, next), false)
            }
            FieldEvent::Wrapper(_) | FieldEvent::Tag(_) | FieldEvent::End | FieldEvent::Truncated => (true, true),
        };
        if is_certain && !is_nested {
            // After the end of the call, a generic closing tag belongs to later markup.
            return self.fallback.filter(|_| self.is_confirmed && tag.is_generic_end(lexer.text)).or(Some(value_end));
        }
        if is_possible && self.call_depth > 0 && is_nested {
            self.quoted_end = if self.has_closing_tag { self.quoted_end } else { Some(value_end) };
        } else if is_possible && self.nesting_depth <= 1 {
            // A later closing tag of the value takes precedence, but not that of a later argument.
            let is_preferred = if is_nested {
                field.is_named_by_key()
                    && self.get_final_end(field).is_none()
                    && self.fallback.is_some_and(|end| !end.is_closed())
            } else {
                !(tag.is_generic_end(lexer.text) && self.is_confirmed)
            };
            self.fallback = self.fallback.filter(|_| !is_preferred).or(Some(value_end));
            self.is_confirmed |= !is_nested;
        }
        self.nesting_depth = self.nesting_depth.saturating_sub(1);
        self.has_closing_tag = true;
        None
    }
}

impl ValueContext<'_, '_> {
    fn closes_call(self, tag: Marker) -> bool {
        let text = self.matcher.lexer.text;
        matches!(tag.role, Some(Role::Call | Role::CallStart | Role::Section | Role::SectionEnd | Role::Bracket))
            || self.matcher.open_tags.iter().any(|&opening| tag.closes(opening, text))
            || tag.find_tool(text, self.matcher.tools).is_some()
    }

    /// Returns whether `tag` may end the call, and thus a value that has no closing tag.
    fn may_end_call(self, tag: Marker) -> bool {
        let text = self.matcher.lexer.text;
        let is_marker = tag.is_token && !tag.has_sigil()
            || tag.style == TagStyle::Decorated && self.field.key_tag.style == tag.style && tag.is_end(text);
        let starts_line = || text[..tag.span.start()].trim_end_matches([' ', '\t']).ends_with('\n');
        if tag.is_end(text) && self.closes_call(tag) {
            starts_line() || self.precedes_markup(tag)
        } else {
            is_marker && self.precedes_markup(tag)
        }
    }

    /// Returns whether a line break, a tag or the end of the input follows `tag`.
    fn precedes_markup(self, tag: Marker) -> bool {
        let lexer = self.matcher.lexer;
        let next = lexer.skip_space(tag.span.end());
        lexer.has_line_break(tag.span.end(), next) || lexer.peek_byte(next).is_none() || lexer.match_tag(next).is_some()
    }
}

/// Returns whether the value may continue after the closing tags from `tag`. A stream does not wait for more input.
fn is_followed_by_text(context: ValueContext<'_, '_>, mut tag: Marker) -> bool {
    let lexer = MarkupLexer::new(context.matcher.lexer.text, context.matcher.lexer.table);
    for _ in 0..MAX_QUOTED_CLOSING_TAG_COUNT {
        let offset = lexer.skip_space(tag.span.end());
        tag = match lexer.match_tag(offset) {
            Some(next) if next.closes(context.field.value_tag, lexer.text) && !next.is_generic_end(lexer.text) => {
                return true;
            }
            Some(next) if next.is_end(lexer.text) => next,
            Some(_) => return false,
            None => return lexer.peek_byte(offset).is_some() && !lexer.is_truncated_marker(offset),
        };
    }
    true
}

/// Returns whether the word at `offset` is a tool name whose opening tag is missing.
fn lacks_opening_tag(context: ValueContext<'_, '_>, offset: usize) -> bool {
    let lexer = context.matcher.lexer;
    let word = scan_name(lexer, offset);
    !word.is_empty()
        && lexer.match_marker(lexer.skip_space(word.end())).is_some_and(|next| next.role == Some(Role::FieldKey))
}
