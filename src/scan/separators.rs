//! Skips the markup between the name of a call and its arguments, and determines their syntax.

use super::call_header::{
    ArgumentSyntax, CallHeader, MarkerConfidence, NameContext, OfferedTools, peek_first_member, scan_name,
};
use super::field::{Field, FieldEvent, FieldMatcher};
use super::markers::Role;
use super::markup::{Delimiter, MarkupLexer};
use super::tag::{Marker, TagStyle};
use super::tag_name::TagPurpose;
use crate::cost::scan_limit::MAX_HEADER_NOISE_BYTES;
use crate::span::Span;

/// The result of one step.
enum Step {
    /// The header continues at this offset.
    Continue(usize),
    /// The syntax of the arguments, or `None` if this is not a call.
    Done(Option<ArgumentSyntax>),
}

/// Tags that are in no dialect. They are part of the header only if arguments follow.
#[derive(Clone, Copy)]
struct SkippedTags {
    /// The offset before the first of them.
    start: usize,
    /// One of them ends an element.
    has_end: bool,
    last: Marker,
    /// The first of them that may be an undeclared argument.
    field_offset: Option<usize>,
}

struct SeparatorScan<'a, 't> {
    header: &'a mut CallHeader,
    matcher: FieldMatcher<'a, 't>,
    context: NameContext,
    skipped: Option<SkippedTags>,
    /// The role of the last marker of a dialect.
    last_role: Option<Role>,
}

/// Advances `header.arguments` to the arguments, and returns their syntax.
pub(super) fn skip_separators(
    header: &mut CallHeader,
    lexer: &MarkupLexer<'_>,
    tools: &dyn OfferedTools,
    context: NameContext,
) -> Option<ArgumentSyntax> {
    let tool = header.tool;
    let is_declared = |key: &str| tool.is_some_and(|tool| tools.declares_parameter(tool, key));
    let matcher = FieldMatcher { lexer, tools, is_declared: &is_declared, open_tags: context.tag.as_slice() };
    let mut scan = SeparatorScan { header, matcher, context, skipped: None, last_role: None };
    if scan.has_argument_attribute() {
        return Some(ArgumentSyntax::Tags);
    }
    loop {
        match scan.step() {
            Step::Continue(offset) => scan.header.arguments = offset,
            Step::Done(syntax) => return syntax,
        }
    }
}

impl SeparatorScan<'_, '_> {
    fn begin_arguments(&mut self, offset: usize, syntax: ArgumentSyntax) -> Step {
        self.header.has_separator |= self.skipped.is_some();
        Step::Done(Some(self.header.begin_arguments(offset, syntax)))
    }

    /// Returns the tag that is in no dialect and contains the name.
    fn get_name_tag(&self) -> Option<Marker> {
        self.context.tag.filter(|tag| tag.span.end() > self.header.name.start())
    }

    fn has_argument_attribute(&self) -> bool {
        let (text, is_declared) = (self.matcher.lexer.text, self.matcher.is_declared);
        self.get_name_tag().is_some_and(|tag| {
            let mut attributes = tag.iter_argument_attributes(text, self.header.name, is_declared);
            attributes.any(|(key, _)| is_declared(key.slice_text(text)))
        })
    }

    fn step(&mut self) -> Step {
        let lexer = self.matcher.lexer;
        let offset = lexer.skip_space(self.header.arguments);
        let is_new_line = lexer.has_line_break(self.header.arguments, offset);
        let is_marked = self.context.is_marked();
        let Some(byte) = lexer.peek_byte(offset) else { return self.end_at_input_end() };
        let may_have_tags = is_marked || self.header.tool.is_some();
        let event = if may_have_tags { self.matcher.match_at(offset) } else { FieldEvent::Text };
        let tag = match event {
            // A placeholder in a line of text: `Usage: search <query>`.
            FieldEvent::Field(field)
                if field.is_named_by_key()
                    && !is_marked
                    && self.context.tag.is_none()
                    && self.skipped.is_none()
                    && (!is_new_line || self.is_in_sentence()) =>
            {
                return Step::Done(None);
            }
            FieldEvent::Field(Field { is_certain: true, .. }) | FieldEvent::Wrapper(_) => {
                return self.begin_arguments(offset, ArgumentSyntax::Tags);
            }
            FieldEvent::Field(Field { key_tag: tag, .. }) | FieldEvent::Tag(tag) => Some(tag),
            FieldEvent::Truncated => return Step::Done(Some(ArgumentSyntax::Truncated)),
            FieldEvent::End => return self.end_at_input_end(),
            FieldEvent::Text => None,
        };
        if let Some(tag) = tag {
            return self.skip_marker(tag, matches!(event, FieldEvent::Field(_)));
        }
        match byte {
            b'{' => self.begin_object(offset),
            b'(' if (is_marked || self.header.has_separator) && !is_new_line => {
                self.begin_arguments(offset, ArgumentSyntax::Python)
            }
            _ if may_have_tags && let Some(step) = self.skip_label(offset, is_new_line) => step,
            // In Kimi's format, the name and a counter form the id.
            b':' if offset == self.header.name.end()
                && lexer.peek_byte(offset + 1).is_some_and(|byte| byte.is_ascii_digit()) =>
            {
                self.header.id =
                    Span::new(self.header.name.start(), lexer.skip_while(offset + 1, |byte| byte.is_ascii_digit()));
                Step::Continue(self.header.id.end())
            }
            _ if let Some((Delimiter::Fence { .. }, fence)) = lexer.match_delimiter(offset) => {
                self.header.is_fenced = !self.header.is_fenced;
                Step::Continue(fence.end())
            }
            b':' | b'`' | b'*' | b'"' | b'>' if !self.header.has_separator && !is_new_line => {
                Step::Continue(offset + 1)
            }
            _ if may_have_tags => self.handle_text(offset, is_new_line),
            _ => Step::Done(None),
        }
    }

    fn begin_object(&mut self, offset: usize) -> Step {
        // After the end of its element, an object may be a hallucinated result.
        let follows_end = self.last_role.is_none()
            && self.skipped.is_some_and(|skipped| skipped.last.is_end(self.matcher.lexer.text));
        if follows_end
            && self.header.tool.is_some()
            && !self.has_declared_key(offset)
            && !self.matcher.lexer.has_prefix(offset, "{}")
        {
            return self.end_without_arguments(true);
        }
        self.begin_arguments(offset, ArgumentSyntax::Object)
    }

    /// Returns whether the object at `offset` begins with a parameter.
    fn has_declared_key(&self, offset: usize) -> bool {
        let lexer = self.matcher.lexer;
        peek_first_member(lexer, offset).is_some_and(|(key, _)| (self.matcher.is_declared)(key.slice_text(lexer.text)))
    }

    /// Skips a label such as `Action Input:`, if one is at `offset`.
    fn skip_label(&mut self, offset: usize, is_new_line: bool) -> Option<Step> {
        let lexer = self.matcher.lexer;
        let label = lexer.match_label(offset).filter(|label| is_new_line || label.role == Some(Role::Separator))?;
        let is_lowercase = lexer.peek_byte(label.qualified_name.start()).is_some_and(|byte| byte.is_ascii_lowercase());
        if label.role.is_some() && !is_lowercase {
            return Some(self.skip_marker(label, false));
        }
        if !label.names_arguments(lexer.text) || (self.matcher.is_declared)(label.qualified_name.slice_text(lexer.text))
        {
            return None;
        }
        // Other labels are those of a log or of YAML, which are not markers.
        let start = lexer.skip_space(label.span.end());
        let has_argument = || (self.matcher.is_declared)(scan_name(lexer, start).slice_text(lexer.text));
        Some(match lexer.peek_byte(start) {
            Some(b'{') => Step::Continue(start),
            _ if self.context.is_marked() || self.context.tag.is_some() && has_argument() => {
                self.begin_arguments(start, ArgumentSyntax::Unreadable)
            }
            _ => Step::Done(None),
        })
    }

    /// Skips `marker`. If `may_be_field`, it has the form of an argument that is not declared.
    fn skip_marker(&mut self, marker: Marker, may_be_field: bool) -> Step {
        let (lexer, end) = (self.matcher.lexer, marker.span.end());
        let follows_message = self.last_role == Some(Role::Message)
            || self.context.confidence == MarkerConfidence::Possible
                && self.skipped.is_some_and(|skipped| skipped.last.is_token && !skipped.has_end);
        match marker.get_opening_role() {
            Some(role @ (Role::Separator | Role::Message | Role::Header | Role::Bracket)) => {
                self.header.has_separator = true;
                self.last_role = Some(role);
                // The word after a header token names a channel or a format.
                Step::Continue(if role == Role::Header { scan_name(lexer, lexer.skip_space(end)).end() } else { end })
            }
            Some(Role::Id) => {
                self.header.id = scan_name(lexer, lexer.skip_space(end));
                Step::Continue(self.header.id.end())
            }
            Some(Role::Section | Role::Call | Role::CallStart) if follows_message => {
                self.begin_arguments(marker.span.start(), ArgumentSyntax::Envelope)
            }
            // Inkling writes the name before the marker of a call too.
            Some(Role::CallStart)
                if marker.span.start() == self.header.name.end()
                    && self.context.tag.is_none()
                    && !self.context.is_marked()
                    && self.header.tool.is_some()
                    && lexer.text[..self.header.name.start()].ends_with("|>")
                    && lexer.has_prefix(end, "{") =>
            {
                self.header.has_separator = true;
                self.begin_arguments(marker.span.start(), ArgumentSyntax::Envelope)
            }
            Some(Role::Field | Role::FieldValue) => self.begin_arguments(marker.span.start(), ArgumentSyntax::Tags),
            // The arguments follow the closing tag of the name.
            None if marker.role == Some(Role::Call) && lexer.has_prefix(end, "{") && self.header.has_separator => {
                Step::Continue(end)
            }
            _ if self.is_transparent(marker) => {
                let has_end = marker.is_end(lexer.text);
                let skipped = self.skipped.get_or_insert(SkippedTags {
                    start: self.header.arguments,
                    has_end,
                    last: marker,
                    field_offset: None,
                });
                skipped.has_end |= has_end;
                skipped.last = marker;
                skipped.field_offset = skipped.field_offset.or(may_be_field.then_some(marker.span.start()));
                self.last_role = None;
                Step::Continue(end)
            }
            _ => self.end_without_arguments(!marker.is_html(lexer.text)),
        }
    }

    /// Returns whether the arguments may follow `marker`, which has no role in a header.
    fn is_transparent(&self, marker: Marker) -> bool {
        let text = self.matcher.lexer.text;
        if marker.is_html(text) && !self.context.is_marked() {
            return false;
        }
        // A tag may both precede the name and end it.
        let is_next_call = self.context.tag.is_some_and(|tag| !marker.is_closing && marker.has_same_name(tag, text))
            && (self.skipped.is_some() || marker.style == TagStyle::Xml);
        match marker.role {
            Some(role) => marker.is_closing && (marker.has_word(text, "name") || role == Role::Bracket),
            None => {
                !is_next_call
                    && !self.matcher.starts_call(marker)
                    && marker.classify_purpose(text) != TagPurpose::Result
            }
        }
    }

    fn handle_text(&mut self, offset: usize, is_new_line: bool) -> Step {
        let (lexer, is_marked) = (self.matcher.lexer, self.context.is_marked());
        let word = scan_name(lexer, offset);
        if let Some(end) = self.find_metadata_end(word).or_else(|| self.find_noise_end(offset)) {
            return Step::Continue(end);
        }
        let is_keyword = !word.is_empty() && matches!(lexer.peek_byte(word.end()), Some(b':' | b'='));
        let has_argument = is_keyword && (self.matcher.is_declared)(word.slice_text(lexer.text));
        match self.skipped.filter(|_| self.last_role.is_none()) {
            Some(_) if has_argument => self.begin_arguments(offset, ArgumentSyntax::Unquoted),
            Some(skipped) if skipped.last.is_end(lexer.text) && skipped.field_offset.is_none() => {
                // A sentence that continues after the tags only mentions the tool.
                let is_mention = !is_new_line && self.context.tag.is_some() && self.is_in_sentence();
                self.end_without_arguments(!is_mention)
            }
            Some(skipped)
                if skipped.has_end && skipped.last.classify_purpose(lexer.text) == TagPurpose::Text && is_new_line =>
            {
                self.end_without_arguments(true)
            }
            Some(_) if !is_marked && self.context.tag.is_none() => Step::Done(None),
            Some(SkippedTags { field_offset: Some(start), .. }) => self.begin_arguments(start, ArgumentSyntax::Tags),
            Some(_) => self.begin_arguments(offset, ArgumentSyntax::Unreadable),
            None if self.last_role.is_none()
                && let Some(tag) = self.get_name_tag() =>
            {
                match tag.style {
                    _ if tag.is_html(lexer.text) => Step::Done(None),
                    _ if tag.is_self_closing => self.end_without_arguments(true),
                    TagStyle::Xml | TagStyle::Decorated if !self.is_in_sentence() => {
                        self.begin_arguments(offset, ArgumentSyntax::Content)
                    }
                    _ => Step::Done(None),
                }
            }
            None if self.header.has_separator => self.begin_arguments(offset, ArgumentSyntax::Unquoted),
            // The start of a label such as `Action Input:`.
            None if lexer
                .table
                .iter_literals(Role::Separator)
                .any(|label| label.starts_with(&lexer.text[offset..]))
                && lexer.find_line_end(offset) == lexer.text.len() =>
            {
                Step::Done(Some(ArgumentSyntax::Truncated))
            }
            None if is_marked
                && is_new_line
                && is_keyword
                && (has_argument || lexer.text.as_bytes()[offset].is_ascii_lowercase()) =>
            {
                self.begin_arguments(offset, ArgumentSyntax::Unquoted)
            }
            None if is_new_line => self.end_without_arguments(false),
            None => Step::Done(None),
        }
    }

    /// Returns the end offset of `word`, if it names a format or is an id, and more of the header follows.
    fn find_metadata_end(&mut self, word: Span) -> Option<usize> {
        let (lexer, source_text) = (self.matcher.lexer, word.slice_text(self.matcher.lexer.text));
        if word.is_empty() {
            return None;
        }
        let next = lexer.skip_space(word.end());
        if let Some(SkippedTags { last, field_offset, .. }) = &mut self.skipped
            && !last.is_end(lexer.text)
            && let Some(next_tag) = lexer.match_tag(next)
        {
            let is_id = last.has_word(lexer.text, "id");
            if is_id || last.is_token && next_tag.is_token && !next_tag.is_end(lexer.text) {
                self.header.id = if is_id { word } else { self.header.id };
                *field_offset = None;
                return Some(word.end());
            }
        }
        let next_byte = lexer.peek_byte(next);
        let is_known = |known: &str| known == source_text || (next_byte.is_none() && known.starts_with(source_text));
        let precedes_arguments =
            next_byte == Some(b'{') || next_byte == Some(b'<') && self.last_role == Some(Role::Header);
        (self.context.is_marked()
            && lexer.table.iter_header_words().any(is_known)
            && (!self.header.has_separator || precedes_arguments))
            .then_some(word.end())
    }

    /// Returns the offset of an object of arguments that follows unrelated text at `offset`, on the same line.
    fn find_noise_end(&self, offset: usize) -> Option<usize> {
        let lexer = self.matcher.lexer;
        let is_certain = self.context.confidence == MarkerConfidence::Certain && !self.header.has_separator;
        // Without a certain marker, only symbols and upper-case words are markup.
        let is_noise =
            |byte: u8| !b"{\n\"'`<[(".contains(&byte) && (is_certain || !byte.is_ascii_lowercase() && byte != b'.');
        let end =
            (offset..offset + MAX_HEADER_NOISE_BYTES).find(|&offset| !lexer.peek_byte(offset).is_some_and(is_noise))?;
        let is_text = !is_certain && lexer.text[offset..end].contains(|c: char| !c.is_ascii() && c.is_alphabetic());
        (end > offset && !is_text && lexer.has_prefix(end, "{") && self.has_declared_key(end)).then_some(end)
    }

    /// Returns whether a word precedes the markup on its line.
    fn is_in_sentence(&self) -> bool {
        let text_before =
            self.matcher.lexer.text[..self.context.start].trim_end_matches([' ', '\t', '*', '"', '`', '(']);
        !self.context.follows_call && text_before.ends_with(|c: char| c.is_alphanumeric() || c == ',')
    }

    fn end_at_input_end(&mut self) -> Step {
        let text = self.matcher.lexer.text;
        let is_closed = match self.skipped {
            Some(skipped) => {
                self.last_role.is_none()
                    && (skipped.has_end || skipped.last.is_token)
                    && !skipped.last.names_arguments(text)
            }
            None => self.get_name_tag().is_some_and(|tag| tag.is_self_closing),
        };
        if is_closed { self.end_without_arguments(true) } else { Step::Done(Some(ArgumentSyntax::Truncated)) }
    }

    /// Ends the header of a call that has no arguments. Without a marker of a dialect, its element must be `is_closed`.
    fn end_without_arguments(&mut self, is_closed: bool) -> Step {
        if let Some(skipped) = self.skipped {
            self.header.arguments = skipped.start;
            self.header.is_fenced = false;
        }
        // An empty XML element may be any record: `<testcase name="get_time"/>`.
        let is_record = self.get_name_tag().is_some_and(|tag| {
            tag.is_self_closing
                && tag.style == TagStyle::Xml
                && !self.context.is_marked()
                && tag.name != self.header.name
        });
        let is_call =
            self.context.confidence > MarkerConfidence::Inferred || is_closed && !is_record && !self.is_in_sentence();
        // Brackets of ordinary text are markup only with a closing tag.
        let is_text = self.context.tag.is_some_and(|tag| tag.style == TagStyle::Prose && !tag.is_self_closing)
            && self.context.confidence <= MarkerConfidence::Inferred
            && self.skipped.is_none_or(|skipped| !skipped.has_end);
        Step::Done((is_call && !is_text).then_some(ArgumentSyntax::None))
    }
}
