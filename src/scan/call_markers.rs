//! The scanner's steps at a tag or a token when tools are offered.

use std::ops::ControlFlow;

use super::call_header::{CallHeader, MarkerConfidence, NameContext, OfferedTools, begins_line, scan_name};
use super::call_state::{MarkupEnd, PendingMarker, PrecedingCall, PrecedingText};
use super::field::{FieldEvent, FieldMatcher};
use super::markers::Role;
use super::markup::{Delimiter, MarkupLexer};
use super::scanner::{ScanState, Scanner, Segment};
use super::tag::{Marker, TagStyle};
use super::tag_name::{NamePart, OPENING_WORDS, TagFlags, TagPurpose};
use crate::span::Span;

impl Scanner {
    /// Handles a marker or a namespace of a user dialect at `offset`. Returns `Continue` if there is none.
    pub(super) fn step_at_user_marker(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        offset: usize,
        is_new_line: bool,
    ) -> ControlFlow<Option<Segment>> {
        let follows_markup = self.calls.follows_call() || self.calls.has_marker();
        // One character, such as the `T` of `TOOL>>`, is more likely to be text.
        let is_truncated = lexer.ends_inside_user_marker(offset)
            && (follows_markup || is_new_line && lexer.text[offset..].chars().count() > 1);
        ControlFlow::Break(match lexer.match_user_marker(offset) {
            Some(marker) => self.handle_marker(lexer, tools, marker),
            None if lexer.starts_user_marker(offset) => match lexer.match_reasoning_marker(offset) {
                Some((Delimiter::ReasoningStart(pair_index), end)) => {
                    self.begin_reasoning(Span::new(offset, end), pair_index)
                }
                Some((_, end)) => Some(self.end_prompt_reasoning(Span::new(offset, end))),
                None => return ControlFlow::Continue(()),
            },
            None if is_truncated && lexer.ends_inside_user_call_start(offset) => {
                self.offset = lexer.text.len();
                self.calls.markup_end = MarkupEnd::Truncated;
                None
            }
            None if is_truncated && self.calls.follows_call() => {
                self.skip_closing_markup(Span::new(offset, lexer.text.len()))
            }
            None if lexer.match_user_namespace(offset).is_some() => {
                self.handle_word(lexer, tools, lexer.scan_word(offset, tools), is_new_line)
            }
            None => return ControlFlow::Continue(()),
        })
    }

    /// Returns whether `tag` is not an element of an array of calls, and not the array itself: `[get_time]`.
    pub(super) fn may_be_markup(&self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, tag: Marker) -> bool {
        // A Markdown link is text.
        let is_array = || {
            lexer.has_prefix(tag.span.end(), "(")
                || self.calls.marker.confidence > MarkerConfidence::Inferred
                    && tag.find_tool(lexer.text, tools).is_some()
        };
        tag.role.is_some()
            || !lexer.has_prefix(tag.span.start(), "[")
            || tag.is_closing
            || !(self.calls.is_in_array_with_call() || tag.style == TagStyle::Prose && is_array())
    }

    /// Handles a `<` that begins no tag. Before a tool name and an attribute, it begins a call that cannot be read.
    pub(super) fn handle_malformed_tag(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        offset: usize,
    ) -> Option<Segment> {
        let name = scan_name(lexer, offset + 1);
        let key = if lexer.has_prefix(name.end(), " ") { scan_name(lexer, name.end() + 1) } else { name };
        let value = || scan_name(lexer, lexer.skip_while(key.end() + 1, |byte| b"\"'".contains(&byte)));
        let has_attribute = !name.is_empty() && lexer.has_prefix(key.end(), "=");
        let names = has_attribute.then(|| [name, value()]).into_iter().flatten();
        self.begin_unreadable_call(lexer, tools, offset, names).or_else(|| self.skip_text(offset, offset + 1))
    }

    /// Returns whether `tag`, which is outside any call, is an argument or the end of a call whose start is damaged.
    pub(super) fn is_orphan(&self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, tag: Marker) -> bool {
        let is_declared = |key: &str| tools.has_parameter(key);
        let matcher = FieldMatcher { lexer, tools, is_declared: &is_declared, open_tags: &[] };
        match tag.role {
            _ if self.is_fenced => false,
            Some(Role::Field | Role::FieldKey) => {
                matches!(matcher.match_at(tag.span.start()), FieldEvent::Field(field) if !field.is_named_by_key() && is_declared(field.key.slice_text(lexer.text)))
            }
            None if tag.is_closing && !self.calls.has_call() && !tag.is_html(lexer.text) => {
                lexer.text[..tag.span.start()].trim_end().ends_with('>')
                    && tools.find_index(tag.name.slice_text(lexer.text)).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn handle_marker(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        mut marker: Marker,
    ) -> Option<Segment> {
        let (start, end) = (marker.span.start(), marker.span.end());
        let word = lexer.scan_word(lexer.skip_while(end, |byte| byte == b' '), tools);

        // A marker in backticks is only mentioned.
        if lexer.follows_backtick(start) && lexer.has_prefix(end, "`") {
            return self.skip_text(start, end);
        }
        if self.is_orphan(lexer, tools, marker) {
            self.calls.marked_element_start = Some(start);
            self.calls.marker = PendingMarker::default();
            self.offset = end;
            return Some(Segment::UnexpectedElement(marker.span));
        }
        let (ends_turn, has_content) = (self.ends_turn(lexer, tools, marker, word), self.has_content(marker));
        let calls = &mut self.calls;
        match marker.get_opening_role() {
            _ if ends_turn => {
                calls.markup_end = MarkupEnd::Closed;
                calls.preceding_call = calls.preceding_call.min(PrecedingCall::BeforeText);
                self.offset = start;
                self.state = ScanState::EndOfTurn;
                return Some(Segment::EndOfTurn(start));
            }
            Some(role @ (Role::Call | Role::CallStart))
                if let Some(name) = marker
                    .find_tool(lexer.text, tools)
                    .map(|(name, _)| name)
                    .filter(|&name| name != marker.name && marker.name != marker.span)
                    .or(Some(marker.value).filter(|name| !name.is_empty() && role == Role::Call)) =>
            {
                self.record_opening_marker(lexer, marker);
                let header = CallHeader::parse_after_name(lexer, tools, name, end, self.get_name_context(start))?;
                return self.begin_call(header);
            }
            // A message to the user or to a channel is text.
            Some(Role::CallStart)
                if word.start() == end
                    && lexer.starts_token(word.end())
                    && marker.span.slice_text(lexer.text).ends_with('=')
                    && lexer.table.has_literal(Role::TextRecipient, word.slice_text(lexer.text))
                    && tools.find_index(word.slice_text(lexer.text)).is_none() =>
            {
                self.offset = word.end();
                return Some(Segment::Markup(Span::new(start, word.end())));
            }
            None if marker.role.is_none() && !marker.is_closing && !is_end_marker(lexer, tools, marker) => {
                return self.handle_unknown_tag(lexer, tools, marker);
            }
            Some(Role::CallStart | Role::PossibleCallStart | Role::Call | Role::Section) => {
                self.record_opening_marker(lexer, marker);
            }
            Some(Role::PossibleUserTurn) if has_content => {
                calls.preceding_text = PrecedingText::UserLine;
                return self.skip_text(start, end);
            }
            Some(Role::Turn | Role::Speaker | Role::Header) => {
                calls.marker.is_other_token = marker.role == Some(Role::Turn) && !lexer.is_header_word(word);
                if lexer.is_header_word(word) {
                    marker.span.end = word.end;
                }
                self.skip_opening_markup(marker.span);
            }
            Some(Role::Message) => {
                self.offset = end;
                self.state = ScanState::Message;
            }
            Some(Role::Separator) if calls.has_marker() => self.offset = end,
            _ if marker.is_token
                || marker.is_closing
                || matches!(marker.role, None | Some(Role::Other | Role::SectionEnd)) =>
            {
                let ends_section = || marker.role.is_none() && marker.has_flag(lexer.text, TagFlags::SECTION_WORD);
                if matches!(marker.role, Some(Role::Section | Role::SectionEnd)) || ends_section() {
                    calls.markup_end = MarkupEnd::Closed;
                    calls.in_section = false;
                }
                calls.array = None;
                if !marker.is_token && calls.marker.confidence <= MarkerConfidence::Inferred {
                    calls.marker = PendingMarker::default();
                    return self.skip_closing_markup(marker.span);
                }
                let is_other_token = marker.is_token && marker.role.is_none() && !marker.is_closing;
                calls.marker = PendingMarker { is_other_token, ..PendingMarker::default() };
                self.offset = end;
            }
            _ => return self.skip_text(start, end),
        }
        marker.is_token.then_some(Segment::Markup(marker.span))
    }

    /// Returns whether a call or text precedes `marker`. A token inside a fence is a quoted chat template.
    fn has_content(&self, marker: Marker) -> bool {
        self.calls.has_call() || (self.calls.has_text() && !(self.is_fenced && marker.is_token))
    }

    /// Returns whether `marker`, which `word` follows, ends the model's turn.
    fn ends_turn(&self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, marker: Marker, word: Span) -> bool {
        let (calls, has_content, end) = (&self.calls, self.has_content(marker), marker.span.end());
        match marker.get_opening_role() {
            Some(Role::Result | Role::PossibleUserTurn) => calls.has_call(),
            Some(Role::AssistantTurn) => calls.has_call() || calls.preceding_text == PrecedingText::UserLine,
            Some(Role::UserTurn | Role::EndOfResponse) => has_content,
            Some(Role::EndOfMessage) => {
                has_content && lexer.match_marker(lexer.skip_space(end)).is_none_or(|next| !next.is_token)
            }
            None if marker.role.is_none() && !marker.is_end(lexer.text) => {
                calls.has_call()
                    && marker.classify_purpose(lexer.text) == TagPurpose::Result
                    && marker.find_tool(lexer.text, tools).is_none_or(|(name, _)| name != marker.name)
            }
            Some(role @ (Role::Turn | Role::Speaker)) if lexer.is_header_word(word) => {
                role == Role::Turn && calls.has_call()
            }
            Some(Role::Turn | Role::Speaker) => has_content && !word.is_empty() && !lexer.has_prefix(word.end(), "("),
            _ => false,
        }
    }

    /// Handles an opening tag that is in no dialect. It is the markup of a call if it contains or precedes one.
    pub(super) fn handle_unknown_tag(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        tag: Marker,
    ) -> Option<Segment> {
        let (text, purpose) = (lexer.text, tag.classify_purpose(lexer.text));
        let mut tool_name = tag.find_tool(text, tools).map(|(name, _)| name);
        let affixed_tool = tool_name.is_none().then(|| tag.find_affixed_tool(text, tools)).flatten();
        let mut may_be_call = tag.style != TagStyle::Prose
            || affixed_tool.is_some() && lexer.has_prefix(lexer.skip_space(tag.span.end()), "{");
        if let Some((part, _)) = &affixed_tool
            && let Some(next) = lexer.match_tag(lexer.skip_space(tag.span.end()))
        {
            // The affix is markup if the tag of an argument has it too.
            tool_name = (!next.is_end(text) && part.shares_affixes(next, text)).then_some(part.span);
            may_be_call = true;
        }
        if purpose == TagPurpose::Text
            && tool_name.is_none()
            && affixed_tool.is_none()
            && tag.style != TagStyle::Xml
            && !tag.is_token
            && tag.has_result_word(text)
        {
            return self.skip_text(tag.span.start(), tag.span.end());
        }
        let follows_call = self.calls.follows_call();
        let pending = &mut self.calls.marker;
        // Reserved tokens are numbered, and have no bars: `<ctrl3>`, `<unused12>`. A log has `[INFO]`.
        let source_text = tag.span.slice_text(text);
        let name = source_text.trim_matches(['<', '>']);
        let is_decorated = tag.style == TagStyle::Decorated
            && !lexer
                .peek_char_before(tag.qualified_name.start())
                .is_some_and(|c| c == '[' && !source_text.starts_with("[["));
        let is_template_name =
            tag.qualified_name != tag.name || OPENING_WORDS.iter().any(|word| tag.has_word(text, word));
        pending.is_other_token = tag.is_token
            || name.len() > "h1".len() && name.ends_with(|c: char| c.is_ascii_digit())
            || purpose != TagPurpose::Text
                && (is_decorated || is_template_name || self.is_fenced || lexer.follows_backtick(tag.span.start()));
        pending.tag = (tool_name.is_some() || matches!(purpose, TagPurpose::Call | TagPurpose::Unknown)).then_some(tag);
        if purpose == TagPurpose::Call && (!self.is_fenced || tool_name.is_some()) {
            pending.confidence = pending.confidence.max(MarkerConfidence::Inferred);
            pending.is_standalone |=
                !follows_call && tag.is_template_marker(text) && begins_line(text, tag.span.start());
        }
        let has_marker = self.calls.has_marker();
        self.skip_opening_markup(tag.span);
        let name =
            tool_name.or(Some(tag.value).filter(|name| has_marker && purpose == TagPurpose::Call && !name.is_empty()));
        let context = NameContext { is_in_array: false, ..self.get_name_context(tag.span.start()) };
        match name.and_then(|name| CallHeader::parse_after_name(lexer, tools, name, tag.span.end(), context)) {
            Some(header) => self.begin_call(header),
            None if may_be_call && let Some((NamePart { span: name, .. }, tool)) = affixed_tool => {
                self.begin_call(CallHeader { arguments: tag.span.end(), ..CallHeader::create_unreadable(tool, name) })
            }
            None => tag.is_token.then_some(Segment::Markup(tag.span)),
        }
    }

    pub(super) fn record_opening_marker(&mut self, lexer: &MarkupLexer<'_>, marker: Marker) {
        let calls = &mut self.calls;
        // `to=` is a marker in a header, or with its namespace.
        let is_ambiguous = marker.role == Some(Role::PossibleCallStart)
            || marker.span.slice_text(lexer.text).starts_with(|c: char| c.is_ascii_lowercase())
                && !marker.is_token
                && calls.markup_start.is_none()
                && !lexer
                    .table
                    .iter_literals(Role::Namespace)
                    .any(|prefix| lexer.has_prefix(marker.span.end(), prefix));
        let confidence = if is_ambiguous { MarkerConfidence::Possible } else { MarkerConfidence::Certain };
        calls.marker.confidence = calls.marker.confidence.max(confidence);
        calls.marker.tag = None;
        calls.marker.is_standalone |=
            marker.is_token || calls.follows_call() || begins_line(lexer.text, marker.span.start());
        calls.in_section |= marker.role == Some(Role::Section);
        calls.array = None;
        calls.markup_end = MarkupEnd::Open;
        self.skip_opening_markup(marker.span);
    }
}

/// Returns whether `tag` is named like a closing tag, and not for a tool such as `<end_session>`.
fn is_end_marker(lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, tag: Marker) -> bool {
    tag.is_end(lexer.text) && tools.find_index(tag.name.slice_text(lexer.text)).is_none()
}
