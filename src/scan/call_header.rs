//! Parses the header of a call that begins with its name: the tool, and the syntax of the arguments.

use super::markers::Role;
use super::markup::MarkupLexer;
use super::separators::skip_separators;
use super::tag::{Marker, TagStyle};
use crate::cost::scan_limit::{MAX_LINE_MARKUP_BYTES, MAX_NAME_PREFIX_BYTES};
use crate::cost::text_threshold::MAX_NAME_BYTES;
use crate::lexer::{Lexer, TokenKind};
use crate::span::Span;
use crate::text::spelling::fold;

/// The queries by which the scanner distinguishes calls from text. `tool` is an index that `find_index` returned.
pub(crate) trait OfferedTools {
    /// Returns the index of the tool named `source_name`, ignoring case and separators.
    fn find_index(&self, source_name: &str) -> Option<usize>;

    /// Returns whether any tool name begins with `prefix`.
    fn has_name_prefix(&self, prefix: &str) -> bool;

    /// Returns whether any tool declares the parameter `key`.
    fn has_parameter(&self, key: &str) -> bool;

    fn declares_parameter(&self, tool: usize, key: &str) -> bool;

    /// Returns whether an object that begins with `key` and the word `value` is an envelope, not arguments of `tool`.
    fn starts_envelope(&self, tool: Option<usize>, key: &str, value: &str) -> bool;
}

/// The syntax of a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArgumentSyntax {
    Object,
    Python,
    Tags,
    /// One value with no key, as in `Action Input: Oslo`.
    Unquoted,
    /// One value that is the whole content of an element: `<search>oak</search>`.
    Content,
    None,
    /// The name is in markup, but no arguments can be read.
    Unreadable,
    /// The name is only markup: a complete call, which has its own name, follows.
    Envelope,
    /// The input ends before the arguments begin.
    Truncated,
}

/// The confidence that a call follows a marker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MarkerConfidence {
    #[default]
    None,
    /// The marker is in no dialect, but is named for a call.
    Inferred,
    Possible,
    Certain,
}

/// The markup before a possible tool name.
#[derive(Clone, Copy, Debug)]
pub(super) struct NameContext {
    pub(super) confidence: MarkerConfidence,
    pub(super) is_in_array: bool,
    /// The tag that contains or directly precedes the name, if it is in no dialect and may be a marker.
    pub(super) tag: Option<Marker>,
    /// The start offset of the markup.
    pub(super) start: usize,
    pub(super) follows_call: bool,
}

impl NameContext {
    pub(super) fn is_marked(&self) -> bool {
        self.confidence > MarkerConfidence::None
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CallHeader {
    /// The tool index, or `None` for an unknown tool.
    pub(crate) tool: Option<usize>,
    pub(crate) name: Span,
    pub(crate) id: Span,
    pub(crate) syntax: ArgumentSyntax,
    /// The start offset of the arguments.
    pub(crate) arguments: usize,
    /// A marker separates the name from the arguments.
    pub(crate) has_separator: bool,
    /// A fence opens between the name and the arguments.
    pub(crate) is_fenced: bool,
}

/// Returns the span of the word at `offset`, including the inner dots and dashes that a tool name can have.
#[inline]
pub(crate) fn scan_name(lexer: &Lexer<'_>, offset: usize) -> Span {
    static IS_LETTER: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < table.len() {
            table[index] = (index as u8).is_ascii_alphanumeric() || index as u8 == b'_';
            index += 1;
        }
        table
    };
    let is_letter = |byte: u8| IS_LETTER[usize::from(byte)];
    let mut end = lexer.skip_while(offset, is_letter);
    while matches!(lexer.peek_byte(end), Some(b'.' | b'-' | b'\\' | b'/'))
        && lexer.peek_byte(end + 1).is_some_and(is_letter)
    {
        end = lexer.skip_while(end + 1, is_letter);
    }
    Span::new(offset, end)
}

/// Like `scan_name`, but allows any script and inner spaces. Returns `None` unless the span names a tool.
pub(super) fn scan_free_form_name(lexer: &MarkupLexer<'_>, offset: usize, tools: &dyn OfferedTools) -> Option<Span> {
    let end =
        lexer.with_marker_lookahead(offset, |lexer| lexer.skip_text_while(offset, |byte| !b"\r\n<[{(".contains(&byte)));
    let name = Span::new(offset, end).trim(lexer.text);
    tools.find_index(name.slice_text(lexer.text)).map(|_| name)
}

impl CallHeader {
    /// Returns the header of a call to `name`, or `None` if the input at `offset` does not continue a call.
    pub(super) fn parse_after_name(
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        name: Span,
        offset: usize,
        context: NameContext,
    ) -> Option<Self> {
        let next_byte = lexer.peek_byte(offset).filter(|_| !lexer.starts_user_marker(offset));
        // Most words of ordinary text are rejected here.
        let continues_sentence = match next_byte {
            Some(b' ') => lexer.peek_byte(offset + 1).is_some_and(|next| next.is_ascii_alphanumeric()),
            Some(b'.' | b',' | b'\'') => !context.is_in_array && !lexer.has_prefix(offset + 1, "("),
            _ => false,
        };
        if continues_sentence && !context.is_marked() && context.tag.is_none() {
            return None;
        }
        let mut header = Self {
            tool: tools.find_index(name.slice_text(lexer.text)),
            name,
            id: Span::default(),
            syntax: ArgumentSyntax::Python,
            arguments: offset,
            has_separator: offset > name.end(),
            is_fenced: false,
        };
        let syntax = match next_byte {
            Some(b'(') => Some(ArgumentSyntax::Python),
            Some(b'\'' | b'"') if lexer.has_prefix(offset + 1, "(") => {
                Some(header.begin_arguments(offset + 1, ArgumentSyntax::Python))
            }
            Some(b'\'' | b'"' | b',') if context.is_in_array => {
                lexer.with_lookahead(offset, |lexer| header.skip_comma(lexer))
            }
            _ => lexer.with_marker_lookahead(offset, |lexer| skip_separators(&mut header, lexer, tools, context)),
        };
        if let Some(syntax) = syntax {
            header.syntax = syntax;
            header.tool = header.tool.or_else(|| header.strip_name_prefix(lexer, tools));
            header.detect_envelope(lexer, tools, context);
            if header.is_call(lexer, tools, name, context) {
                return Some(header);
            }
        }
        // An offered tool's name in markup is never ignored, unless it begins a sentence.
        let (tag, tool) = (context.tag?, header.tool?);
        let is_sentence = continues_sentence
            && offset == name.end()
            && !context.is_marked()
            && !tools.declares_parameter(tool, scan_name(lexer, offset + 1).slice_text(lexer.text));
        let unreadable = Self { arguments: offset, ..Self::create_unreadable(tool, name) };
        (tag.style != TagStyle::Prose
            && !tag.is_html(lexer.text)
            && !is_sentence
            && context.confidence != MarkerConfidence::Possible)
            .then_some(unreadable)
    }

    pub(super) fn create_unreadable(tool: usize, name: Span) -> Self {
        let (id, syntax) = (Span::default(), ArgumentSyntax::Unreadable);
        Self { tool: Some(tool), name, id, syntax, arguments: name.end(), has_separator: false, is_fenced: false }
    }

    /// Changes the syntax to `Envelope` if the object after a marked name contains the name again, or follows an id.
    fn detect_envelope(&mut self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools, context: NameContext) {
        let is_id = self.name.slice_text(lexer.text).contains(|c: char| c.is_ascii_digit()) && self.has_separator;
        if self.syntax == ArgumentSyntax::Object
            && (self.tool.is_some() || is_id)
            && let Some((key, value)) = self.peek_first_member(lexer)
            && tools.starts_envelope(self.tool, key, value)
        {
            self.syntax = ArgumentSyntax::Envelope;
            self.has_separator |= context.is_marked();
        }
    }

    /// Returns the first key of the object of arguments, and the first word of its value.
    pub(crate) fn peek_first_member<'t>(&self, lexer: &MarkupLexer<'t>) -> Option<(&'t str, &'t str)> {
        let (key, value) = lexer.with_lookahead(self.arguments, |lexer| peek_first_member(lexer, self.arguments))?;
        Some((key.slice_text(lexer.text), value.slice_text(lexer.text)))
    }

    /// Returns whether this header begins a call. `source_name` is the name with any concatenated prefix.
    fn is_call(
        &self,
        lexer: &MarkupLexer<'_>,
        tools: &dyn OfferedTools,
        source_name: Span,
        context: NameContext,
    ) -> bool {
        let (source_text, is_marked) = (source_name.slice_text(lexer.text), context.is_marked());
        if self.tool.is_none() && is_marked && lexer.table.has_literal(Role::NoTool, &fold(source_text)) {
            return false;
        }
        let is_certain = context.confidence == MarkerConfidence::Certain
            || self.has_separator && (context.confidence == MarkerConfidence::Possible || self.tool.is_some());
        let follows_template_marker = || is_marked && context.tag.is_some_and(|tag| tag.is_template_marker(lexer.text));
        match (self.syntax, self.tool) {
            (ArgumentSyntax::Python, None) => {
                !lexer.has_prefix(self.arguments, ",") || source_text.contains(['_', '.'])
            }
            (
                ArgumentSyntax::Python | ArgumentSyntax::Tags | ArgumentSyntax::Content | ArgumentSyntax::Unreadable,
                Some(_),
            ) => true,
            (ArgumentSyntax::Envelope, _) => self.has_separator,
            (ArgumentSyntax::Object, Some(tool)) => {
                is_marked
                    || is_certain
                    || context.is_in_array
                    || begins_line(lexer.text, self.name.start())
                    || self.peek_first_member(lexer).is_none_or(|(key, _)| tools.declares_parameter(tool, key))
            }
            (ArgumentSyntax::Truncated, None) => is_certain && self.arguments - source_name.end() < MAX_NAME_BYTES,
            (ArgumentSyntax::Truncated, Some(_)) => {
                is_marked || is_certain && context.tag.is_none_or(|tag| tag.style != TagStyle::Prose)
            }
            (ArgumentSyntax::None, Some(_)) => is_marked || context.tag.is_some(),
            // In `between <tool_call> and </tool_call>`, the word is not a tool name.
            (ArgumentSyntax::None, None) => is_certain && !lexer.text[..source_name.start()].ends_with("> "),
            (ArgumentSyntax::Object, None) => {
                is_certain
                    || follows_template_marker()
                    || (context.is_in_array
                        && lexer.text[..self.arguments].trim_end().ends_with(',')
                        && source_text.contains(['_', '.']))
            }
            (ArgumentSyntax::Tags, None) => is_certain || follows_template_marker(),
            (_, _) => is_certain,
        }
    }

    /// Advances to the arguments in `("name", {…})` or `[name, key=value]`.
    fn skip_comma(&mut self, lexer: &Lexer<'_>) -> Option<ArgumentSyntax> {
        let comma = self.arguments + usize::from(!lexer.has_prefix(self.arguments, ","));
        let next = lexer.has_prefix(comma, ",").then(|| lexer.skip_space(comma + 1))?;
        match lexer.peek_byte(next)? {
            b'{' => Some(self.begin_arguments(next, ArgumentSyntax::Object)),
            b'(' => Some(self.begin_arguments(next, ArgumentSyntax::Python)),
            b'\'' | b'"' if lexer.has_prefix(next + 1, "(") => {
                Some(self.begin_arguments(next + 1, ArgumentSyntax::Python))
            }
            _ => lexer
                .has_prefix(scan_name(lexer, next).end(), "=")
                .then(|| self.begin_arguments(comma, ArgumentSyntax::Python)),
        }
    }

    pub(super) fn begin_arguments(&mut self, offset: usize, syntax: ArgumentSyntax) -> ArgumentSyntax {
        self.arguments = offset;
        syntax
    }

    /// Strips a word concatenated to the name by a server that removes tokens (`functionget_weather`), and returns the
    /// tool index.
    fn strip_name_prefix(&mut self, lexer: &MarkupLexer<'_>, tools: &dyn OfferedTools) -> Option<usize> {
        let source_text = self.name.slice_text(lexer.text);
        if self.syntax != ArgumentSyntax::Object || source_text.len() > MAX_NAME_BYTES {
            return None;
        }
        let ends_sentence = !begins_line(lexer.text, self.name.start()) && lexer.has_prefix(self.name.end(), "\n{");
        let is_prefix_boundary = |offset: usize| {
            lexer.table.has_literal(Role::CallType, &source_text[..offset])
                || (ends_sentence
                    && !source_text[..offset].contains('_')
                    && !source_text[offset..].starts_with(['.', '_']))
        };
        let (offset, tool) = (1..source_text.len().min(MAX_NAME_PREFIX_BYTES))
            .filter(|&offset| source_text.is_char_boundary(offset) && is_prefix_boundary(offset))
            .find_map(|offset| Some((offset, tools.find_index(&source_text[offset..])?)))?;
        self.name.start += offset as u32;
        Some(tool)
    }
}

/// Returns whether the brace at `offset` only encloses a Python call, as in `{'name(…)'}`.
pub(super) fn wraps_call(lexer: &Lexer<'_>, offset: usize) -> bool {
    let name = scan_name(lexer, lexer.skip_while(offset + 1, |byte| b" '\"".contains(&byte)));
    !name.is_empty() && lexer.has_prefix(name.end(), "(")
}

/// Returns whether only markup, such as a bullet or a backtick, precedes `offset` on its line.
pub(crate) fn begins_line(text: &str, offset: usize) -> bool {
    let mut before = text.as_bytes()[..offset].iter().rev().take(MAX_LINE_MARKUP_BYTES);
    let is_markup = |byte: &&u8| b" \t`*-\"'[(.)#".contains(byte) || byte.is_ascii_digit();
    text[..offset].ends_with('\u{feff}')
        || before.find(|byte| !is_markup(byte)).is_none_or(|byte| b"\r\n>".contains(byte))
}

/// Returns the first key of the object at `offset`, and the first word of its value.
pub(super) fn peek_first_member(lexer: &Lexer<'_>, offset: usize) -> Option<(Span, Span)> {
    let scan_word = |offset: usize, is_key: bool| {
        let token = lexer.next_significant_token(offset);
        let quote = if matches!(token.kind, TokenKind::Quote(_)) { token.end - token.start } else { 0 };
        let mut name = scan_name(lexer, token.start + quote);
        if quote == 1 && is_key {
            name.end = lexer.skip_while(name.end(), |byte| {
                !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"_- ".contains(&byte)
            }) as u32;
        }
        (
            name,
            name.end()
                + if lexer.has_prefix(name.end(), &lexer.text[token.start..token.start + quote]) { quote } else { 0 },
        )
    };
    let (key, end) = scan_word(offset + 1, true);
    let colon = lexer.next_significant_token(end);
    (!key.is_empty()).then(|| (key, scan_word(colon.end, false).0))
}
