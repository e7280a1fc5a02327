//! The scanner's steps when tools are offered: the words, fences, arrays and punctuation around calls.

use std::ops::ControlFlow;

use super::call_header::{
    ArgumentSyntax, CallHeader, MarkerConfidence, OfferedTools, scan_free_form_name, scan_name, wraps_call,
};
use super::call_state::{ArrayPosition, MarkupEnd, PendingMarker};
use super::markers::Role;
use super::markup::{Delimiter, MarkupLexer};
use super::scanner::{ScanState, Scanner, Segment};
use super::tag::Marker;
use super::tag_name::starts_with_call_word;
use crate::cost::text_threshold::MAX_NAME_BYTES;
use crate::lexer::{Bracket, Token, TokenKind};
use crate::span::Span;
use crate::text::spelling::fold;

/// Words that begin a line of source code.
const SOURCE_CODE_KEYWORDS: &[&str] = &["def", "class", "import", "from", "assert", "return", "self"];

impl Scanner {
    pub(super) fn step_with_tools(&mut self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools) -> Option<Segment> {
        let offset = lexer.skip_space(self.offset);
        let is_input_start = matches!(&lexer.text.as_bytes()[..self.offset], b"" | b"\xEF\xBB\xBF");
        let is_new_line = is_input_start || lexer.has_line_break(self.offset, offset);
        let Some(byte) = lexer.peek_byte(offset) else {
            self.offset = offset;
            return Some(Segment::End);
        };
        if matches!(self.state, ScanState::Message | ScanState::EndOfTurn) {
            return self.skip_message(lexer, offset);
        }
        if lexer.table.has_user_markers()
            && let ControlFlow::Break(segment) = self.step_at_user_marker(lexer, tools, offset, is_new_line)
        {
            return segment;
        }
        if is_new_line && let Some(label) = lexer.match_label(offset) {
            let precedes_tool = || {
                tools.find_index(scan_name(lexer, lexer.skip_space(label.span.end())).slice_text(lexer.text)).is_some()
            };
            if label.role.is_some() && (!self.is_fenced || byte == b'#') {
                return self.handle_marker(lexer, tools, label);
            } else if label.is_call_label(lexer.text) && byte.is_ascii() && precedes_tool() {
                // A label such as `Tool:` is not a marker.
                self.calls.marker.tag = Some(label);
                return self.skip_opening_markup(label.span);
            }
        }
        match (byte, self.match_call_delimiter(lexer, tools, offset)) {
            (_, Some((Delimiter::ReasoningStart(pair_index), span))) => self.begin_reasoning(span, pair_index),
            (_, Some((Delimiter::ReasoningEnd, span))) => Some(self.end_prompt_reasoning(span)),
            (_, Some((Delimiter::Fence { is_labelled }, span))) => self.handle_fence(lexer, tools, span, is_labelled),
            _ if let Some(marker) = lexer.match_tag(offset).filter(|&tag| self.may_be_markup(lexer, tools, tag)) => {
                self.handle_marker(lexer, tools, marker)
            }
            (b'<' | b'[' | b']', _)
                if lexer.is_truncated_marker(offset)
                    && (self.calls.follows_call()
                        || self.calls.has_marker()
                        || is_new_line
                        || lexer.starts_token(offset)) =>
            {
                self.skip_opening_markup(Span::new(offset, lexer.text.len()));
                if !lexer.has_prefix(offset, "</") {
                    self.calls.markup_end = MarkupEnd::Truncated;
                }
                None
            }
            (b'[', _) if self.calls.accepts_calls() => self.handle_bracket(lexer, tools, offset),
            (b'<', _) => self.handle_malformed_tag(lexer, tools, offset),
            (b'[', _) => self.skip_text(offset, offset + 1),
            (b'{', Some((_, span))) if wraps_call(lexer, offset) => self.skip_opening_markup(span),
            (_, Some((Delimiter::Bracket, _))) if self.calls.accepts_calls() => Some(Segment::ValueStart(offset)),
            (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => {
                self.handle_word(lexer, tools, lexer.scan_word(offset, tools), is_new_line)
            }
            _ => self.handle_symbol(lexer, tools, offset, byte),
        }
    }

    /// Begins a call that cannot be read at `offset`, if one of `names` is an offered tool.
    pub(super) fn begin_unreadable_call(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        offset: usize,
        names: impl IntoIterator<Item = Span>,
    ) -> Option<Segment> {
        let (tool, name) =
            names.into_iter().find_map(|name| Some((tools.find_index(name.slice_text(lexer.text))?, name)))?;
        self.skip_opening_markup(Span::new(offset, name.start()));
        self.begin_call(CallHeader::create_unreadable(tool, name))
    }

    /// Skips the text of a message or of a hallucinated turn, which contains no calls, up to the token that ends it.
    fn skip_message(&mut self, lexer: &MarkupLexer<'_>, offset: usize) -> Option<Segment> {
        let is_message = self.state == ScanState::Message;
        if is_message && lexer.starts_recipient(offset) {
            self.state = ScanState::Text;
            return None;
        }
        if !matches!(lexer.peek_byte(offset), Some(b'<' | b'[')) {
            let is_text = |byte: u8| !(matches!(byte, b'<' | b'[') || is_message && byte == b' ');
            return self.skip_text(offset, lexer.skip_text_run(offset + 1, is_text));
        }
        match (lexer.match_delimiter_with_cache(offset), self.state) {
            (Some((Delimiter::ReasoningEnd, span)), _) if !self.has_reasoning && ends_reasoning(lexer, span) => {
                return Some(self.end_prompt_reasoning(span));
            }
            (Some((Delimiter::ReasoningStart(_), span)), ScanState::EndOfTurn) => {
                self.offset = span.end();
                self.has_reasoning = true;
            }
            (_, ScanState::Message) if lexer.match_marker(offset).is_some_and(|marker| marker.is_token) => {
                self.offset = offset;
                self.state = ScanState::Text;
            }
            _ => return self.skip_text(offset, offset + 1),
        }
        None
    }

    fn handle_fence(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        mut span: Span,
        is_labelled: bool,
    ) -> Option<Segment> {
        let marker = lexer.classify_fence(span);
        let label = span.slice_text(lexer.text).trim_start_matches(['`', '~']);
        // A tool name may directly follow the fence.
        let is_tool_name = is_labelled
            && tools.find_index(label).is_some()
            && lexer.has_prefix(lexer.skip_space(span.end()), "{")
            && (self.is_fenced || label.contains('_'));
        if is_tool_name {
            span.end -= label.len() as u32;
        }
        self.toggle_fence(is_labelled && !is_tool_name);
        self.calls.is_fence_unmarked =
            self.is_fenced && marker.role.is_none() && !self.calls.has_marker() && !self.calls.in_section;
        if marker.role.is_some() {
            return self.handle_marker(lexer, tools, marker);
        }
        let calls = &mut self.calls;
        if self.is_fenced {
            // Consecutive fences used instead of tags form one run.
            let is_next_block = calls.follows_call()
                && !calls.has_closed_array
                && lexer.text[..span.start()].trim_end().ends_with("```");
            calls.run_index += u32::from(!calls.has_marker() && !is_next_block);
            return self.skip_opening_markup(span);
        }
        if calls.follows_call() {
            calls.markup_end = MarkupEnd::Closed;
        }
        calls.array = None;
        calls.in_section = false;
        self.skip_closing_markup(span)
    }

    fn handle_bracket(&mut self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, offset: usize) -> Option<Segment> {
        let Token { kind: first_kind, start, .. } =
            lexer.with_lookahead(offset, |lexer| lexer.next_significant_token(offset + 1));
        if first_kind == TokenKind::Open(Bracket::Curly)
            && !self.calls.is_in_array_with_call()
            && !wraps_call(lexer, start)
        {
            return Some(Segment::ValueStart(offset));
        }
        // A note in place of a call: `[Called search with …]`, `[tool_call: search for …]`.
        let word = scan_name(lexer, offset + 1);
        if !word.is_empty()
            && !self.calls.has_marker()
            && starts_with_call_word(word.slice_text(lexer.text).trim_end_matches("ed").trim_end_matches("ing"))
            && let name = scan_name(lexer, lexer.skip_while(word.end(), |byte| b": ".contains(&byte)))
            && lexer.has_prefix(name.end(), " ")
            && let Some(segment) = self.begin_unreadable_call(lexer, tools, offset, [name])
        {
            return Some(segment);
        }
        // `x[0]` is an index expression, not an array.
        let is_index = lexer.peek_char_before(offset).is_some_and(char::is_alphanumeric)
            && !self.calls.has_marker()
            && !self.is_fenced;
        if is_index && self.calls.has_text() && first_kind != TokenKind::Word {
            return self.skip_text(offset, offset + 1);
        }
        self.calls.open_array();
        self.skip_opening_markup(Span::new(offset, offset + 1))
    }

    pub(super) fn handle_word(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        mut word: Span,
        is_new_line: bool,
    ) -> Option<Segment> {
        if let Some(marker) = lexer.match_prefix(word) {
            return self.handle_marker(lexer, tools, marker);
        }
        if self.is_name_label(lexer, tools, word) {
            self.calls.marker.confidence = self.calls.marker.confidence.max(MarkerConfidence::Possible);
            return self.skip_opening_markup(Span::new(word.start(), word.end() + 1));
        }
        let source_text = word.slice_text(lexer.text);
        let calls = &mut self.calls;
        calls.in_source_code |= calls.has_closed_array
            && is_new_line
            && SOURCE_CODE_KEYWORDS.contains(&source_text.split('.').next().unwrap_or(source_text));
        // If the model defines a function with a tool's name, later calls refer to that function.
        calls.in_source_code |= source_text == "def"
            && tools.find_index(scan_name(lexer, lexer.skip_space(word.end())).slice_text(lexer.text)).is_some();
        // With its tokens stripped, Harmony's reasoning reads `analysisWe need…assistantfinal`.
        if !calls.has_text()
            && !calls.has_call()
            && source_text.bytes().skip(1).any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())
            && let Some(pair_index) = lexer.table.reasoning_pairs.iter().position(|pair| {
                pair.role == Role::StrippedReasoning
                    && source_text.strip_prefix(&*pair.opening).is_some_and(|rest| rest.starts_with(char::is_uppercase))
            })
            && tools.find_index(source_text).is_none()
        {
            let marker_end = word.start() + lexer.table.reasoning_pairs[pair_index].opening.len();
            return self.begin_reasoning(Span::new(word.start(), marker_end), pair_index);
        }
        if !calls.accepts_calls() {
            return self.skip_text(word.start(), word.end());
        }
        if lexer.may_grow && lexer.peek_byte(word.end() + usize::from(lexer.has_prefix(word.end(), " "))).is_none() {
            // Only further input shows whether arguments follow, so this step is rolled back.
            return None;
        }
        if let Some(end) = find_wrapper_end(lexer, word) {
            return self.skip_opening_markup(Span::new(word.start(), end));
        }
        if calls.has_marker() && lexer.peek_byte(word.end()).is_some_and(|byte| matches!(byte, b' ' | 0x80..)) {
            word = scan_free_form_name(lexer, word.start(), tools).unwrap_or(word);
        }
        if calls.has_marker() {
            word = split_name_from_key(lexer, tools, word).unwrap_or(word);
        }
        let header = CallHeader::parse_after_name(lexer, tools, word, word.end(), self.get_name_context(word.start()));
        let calls = &mut self.calls;
        match header {
            Some(header) => self.begin_call(header),
            None if calls.array.is_some()
                && word.end() == lexer.text.len()
                && (calls.is_in_array_with_call()
                    || source_text.contains(['_', '.'])
                    || tools.has_name_prefix(source_text)) =>
            {
                calls.markup_end = MarkupEnd::Truncated;
                self.offset = word.end();
                None
            }
            None if calls.is_after_comma() || (calls.is_in_array_with_call() && !is_new_line) => {
                Some(self.skip_unexpected_element(lexer, word.start()))
            }
            None if self.expects_call()
                && !lexer.table.has_literal(Role::NoTool, &fold(source_text))
                && (is_new_line
                    || lexer.peek_char_before(word.start()) != Some(' ')
                    || self.calls.markup_start.is_some_and(|start| lexer.starts_user_marker(start))
                        && tools.find_index(source_text).is_some()) =>
            {
                Some(self.skip_unexpected_element(lexer, word.start()))
            }
            None => self.skip_text(word.start(), word.end()),
        }
    }

    /// Returns whether `word` and a symbol introduce a tool name among special tokens: `to=name<|…`, `<|…|>call:name{`.
    fn is_name_label(&self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, word: Span) -> bool {
        if !matches!(lexer.peek_byte(word.end()), Some(b'=' | b':')) {
            return false;
        }
        let name = scan_name(lexer, word.end() + 1);
        let follows_marker = self.calls.has_marker() || self.calls.marker.is_other_token;
        !name.is_empty()
            && (follows_marker && lexer.has_prefix(name.end(), "{")
                || lexer.starts_token(lexer.skip_while(name.end(), |byte| byte == b' ')))
            && tools.find_index(name.slice_text(lexer.text)).is_some()
    }

    pub(super) fn begin_call(&mut self, header: CallHeader) -> Option<Segment> {
        self.is_fenced ^= header.is_fenced;
        if header.syntax == ArgumentSyntax::Envelope {
            self.calls.marker = PendingMarker { confidence: MarkerConfidence::Certain, tag: None, ..self.calls.marker };
            return self.skip_opening_markup(Span::new(header.name.start(), header.arguments));
        }
        let mut call_context = self.get_call_context(header.name.start());
        call_context.is_fenced &= !header.is_fenced;
        call_context.is_marked |= header.has_separator
            || matches!(header.syntax, ArgumentSyntax::Tags | ArgumentSyntax::Unreadable)
            || self.calls.has_marker() && (header.tool.is_some() || header.syntax == ArgumentSyntax::Object);
        Some(Segment::CallStart(header, call_context))
    }

    fn skip_unexpected_element(&mut self, lexer: &MarkupLexer<'_>, offset: usize) -> Segment {
        let is_marked = self.calls.marker.confidence == MarkerConfidence::Certain;
        self.offset = lexer.skip_while(offset + 1, |byte| !b",]\n".contains(&byte));
        self.calls.marked_element_start = is_marked.then_some(offset);
        self.calls.marker = PendingMarker::default();
        self.calls.move_in_array(ArrayPosition::AfterCall);
        Segment::UnexpectedElement(Span::new(offset, self.offset))
    }

    fn handle_symbol(
        &mut self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        offset: usize,
        byte: u8,
    ) -> Option<Segment> {
        let span = Span::new(offset, offset + lexer.peek_char(offset).map_or(1, char::len_utf8));
        let (follows_call, in_array) = (self.calls.follows_call(), self.calls.array.is_some());
        let follows_marker = self.offset == offset && self.calls.markup_start.is_some();
        match byte {
            b':' | b'=' if follows_marker && (self.calls.has_marker() || self.calls.marker.tag.is_some()) => {
                self.skip_opening_markup(span)
            }
            // Functionary writes `>>>name` on the line before the arguments.
            b'>' if lexer.has_prefix(offset, ">>>")
                && let name = scan_name(lexer, offset + ">>>".len())
                && lexer.has_prefix(name.end(), "\n{")
                && !name.is_empty() =>
            {
                self.calls.marker.confidence = self.calls.marker.confidence.max(MarkerConfidence::Possible);
                self.skip_opening_markup(Span::new(offset, name.start()))
            }
            b']' => {
                self.calls.close_array();
                self.skip_closing_markup(span)
            }
            b',' | b';' if follows_call => {
                self.calls.move_in_array(ArrayPosition::AfterComma);
                self.skip_closing_markup(span)
            }
            b'#' if in_array || (self.is_fenced && follows_call) => {
                self.skip_closing_markup(Span::new(offset, lexer.find_line_end(offset)))
            }
            b'#' if self.is_fenced => self.skip_text(offset, lexer.find_line_end(offset)),
            b')' | b'}' => self.skip_closing_markup(span),
            b'"' | b'\'' | b'`' | b'*' | b'\\'
                if follows_call && !lexer.peek_byte(offset + 1).is_some_and(|next| next.is_ascii_alphabetic()) =>
            {
                self.skip_closing_markup(span)
            }
            b'\\' if follows_call && lexer.has_prefix(offset, "\\n") => {
                self.skip_closing_markup(Span::new(offset, offset + 2))
            }
            b'"' | b'\'' | b'`' | b'*' | b'(' if !lexer.peek_char_before(offset).is_some_and(char::is_alphanumeric) => {
                self.skip_opening_markup(span)
            }
            0xEF if lexer.has_prefix(offset, "\u{feff}") => {
                self.offset = span.end();
                None
            }
            _ if (self.calls.has_marker() || in_array)
                && let Some(name) = scan_free_form_name(lexer, offset, tools) =>
            {
                self.handle_word(lexer, tools, name, false)
            }
            _ if self.calls.is_after_comma() || follows_marker && self.expects_call() && !b".,;!?".contains(&byte) => {
                Some(self.skip_unexpected_element(lexer, offset))
            }
            _ => {
                // The run ends before any symbol that may be a bracket, all of which begin with one of these bytes.
                let is_text =
                    |byte: u8| byte >= 0x80 && !matches!(byte, 0xC2 | 0xE2 | 0xE3 | 0xEF) || byte.is_ascii_digit();
                let end = lexer.skip_text_run(span.end(), is_text);
                self.skip_text(offset, end)
            }
        }
    }
}

/// Returns whether `closing_marker`, inside a message or a hallucinated turn, ends reasoning that the prompt opened.
fn ends_reasoning(lexer: &MarkupLexer<'_>, closing_marker: Span) -> bool {
    let (text_before, end) = (&lexer.text[..closing_marker.start()], closing_marker.end());
    let opens_call =
        |next: Marker| matches!(next.get_opening_role(), Some(Role::CallStart | Role::Section | Role::Call));
    // Before a closing tag it is the text of an argument.
    !lexer.has_prefix(lexer.skip_space(end), "</")
        && (matches!(lexer.peek_byte(end), None | Some(b'\n' | b'\r'))
            || lexer.match_marker(end).is_some_and(opens_call)
            || text_before.ends_with('\n') && !text_before.ends_with(">\n"))
}

/// Returns the tool name that begins `word`, if the rest is a key whose opening tag is missing: `searchquery</arg_key>`.
fn split_name_from_key(lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, word: Span) -> Option<Span> {
    let source_text = word.slice_text(lexer.text);
    let is_key_end = |tag: &Marker| tag.is_closing && tag.role == Some(Role::FieldKey);
    lexer.has_prefix(word.end(), "</").then(|| lexer.match_marker(word.end()))?.filter(is_key_end)?;
    let mut lengths = (1..source_text.len().min(MAX_NAME_BYTES)).filter(|&length| {
        source_text.split_at_checked(length).is_some_and(|(name, key)| {
            !key.starts_with('_') && tools.find_index(name).is_some_and(|tool| tools.declares_parameter(tool, key))
        })
    });
    lengths.next().filter(|_| lengths.next().is_none()).map(|length| Span::new(word.start(), word.start() + length))
}

/// Returns the end offset of the markup that begins with `word`, if that word only introduces a call: `print(`.
fn find_wrapper_end(lexer: &MarkupLexer<'_>, word: Span) -> Option<usize> {
    let has_role = |role| lexer.table.has_literal(role, word.slice_text(lexer.text));
    match lexer.peek_byte(word.end())? {
        b'(' if has_role(Role::Wrapper) => {
            lexer.has_prefix(scan_name(lexer, lexer.skip_space(word.end() + 1)).end(), "(").then_some(word.end() + 1)
        }
        b'<' | b'[' if has_role(Role::CallType) => {
            let next = lexer.match_marker(word.end())?;
            (next.role == Some(Role::Separator) && !lexer.has_prefix(next.span.end(), "{")).then_some(word.end())
        }
        _ => None,
    }
}
