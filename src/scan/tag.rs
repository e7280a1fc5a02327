//! Lexes a tag or a special token by its shape, in any brackets: `<ns:name key="value">`, `<|name|>`, `[[/name]]`, `«name»`.

use super::markers::{MarkerSyntax, MarkerTable, Role};
use super::tag_name::TagFlags;
use crate::cost::scan_limit::{MAX_BRACKET_REPETITION_COUNT, MAX_TAG_BYTES, MAX_TAG_WORD_COUNT};
use crate::lexer::{Lexer, xml};
use crate::span::Span;

/// Brackets other than `<>` and `[]` whose two sides differ. Any other symbol closes itself: `@@name@@`, `✿name✿`.
#[rustfmt::skip]
const BRACKET_PAIRS: &[(char, char)] = &[
    ('{', '}'), ('«', '»'), ('‹', '›'), ('⟦', '⟧'), ('⟨', '⟩'), ('⟪', '⟫'), ('〈', '〉'), ('《', '》'), ('【', '】'), ('〔', '〕'),
    ('〖', '〗'), ('〚', '〛'), ('◁', '▷'), ('◀', '▶'), ('⦃', '⦄'), ('⌈', '⌉'), ('⌊', '⌋'), ('❮', '❯'), ('❰', '❱'), ('＜', '＞'),
];
const BARS: [char; 4] = ['|', '｜', '‖', '¦'];

/// How unlike ordinary text the brackets of a tag are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TagStyle {
    /// Brackets that ordinary text also has, around words: `[name]`, `«name»`.
    Prose,
    /// `<name>`, with or without a namespace.
    Xml,
    /// Any other: `<|name|>`, `[NAME]`, `@@name@@`.
    Decorated,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Marker {
    /// `None` for a tag that is in no dialect.
    pub(crate) role: Option<Role>,
    pub(crate) span: Span,
    /// The name of a tag with its prefixes and suffixes, and the segment of it that has the role, or else the last.
    pub(crate) qualified_name: Span,
    pub(crate) name: Span,
    /// The text between the name and the closing bracket.
    pub(crate) attributes: Span,
    /// The value in `=value` or `name="value"`.
    pub(crate) value: Span,
    pub(crate) style: TagStyle,
    pub(crate) is_closing: bool,
    pub(crate) is_self_closing: bool,
    /// It is a special token, which ordinary text does not contain.
    pub(crate) is_token: bool,
    /// What the name and the attributes contain, if that was precomputed. A change to their spans must clear it.
    pub(crate) flags: TagFlags,
}

impl Marker {
    pub(super) fn new(role: Option<Role>, span: Span) -> Self {
        Self {
            role,
            span,
            qualified_name: span,
            name: span,
            attributes: Span::empty_at(span.end()),
            value: Span::default(),
            style: TagStyle::Decorated,
            is_closing: false,
            is_self_closing: false,
            is_token: false,
            flags: TagFlags::empty(),
        }
    }

    /// Returns this marker with each span `distance` bytes later.
    #[inline]
    pub(super) fn shift_spans(self, distance: usize) -> Self {
        let shift = |span: Span| Span::new(span.start() + distance, span.end() + distance);
        Self {
            span: shift(self.span),
            qualified_name: shift(self.qualified_name),
            name: shift(self.name),
            attributes: shift(self.attributes),
            value: if self.value == Span::default() { self.value } else { shift(self.value) },
            ..self
        }
    }

    /// Returns the role, or `None` for a closing marker.
    pub(crate) fn get_opening_role(self) -> Option<Role> {
        self.role.filter(|_| !self.is_closing)
    }

    /// Returns whether a `Role::TagSigil` precedes the bracket.
    pub(crate) fn has_sigil(self) -> bool {
        self.is_token && self.style == TagStyle::Xml
    }

    /// Iterates over the segments of the qualified name: `ns`, `name` and `1a2b` for `<ns|name:1a2b>`.
    #[inline]
    pub(crate) fn iter_segments(self, text: &str) -> impl Iterator<Item = Span> {
        let (mut rest, is_single) = (self.qualified_name, self.flags.contains(TagFlags::SINGLE_SEGMENT));
        std::iter::from_fn(move || {
            let segment = if is_single { rest } else { find_first_segment(text, rest) };
            rest.start = segment.end;
            (!segment.is_empty()).then_some(segment)
        })
    }

    /// Iterates over the key and value of each attribute. The key is empty in `<name=value>` and `<name value>`.
    pub(crate) fn iter_attributes(self, text: &str) -> impl Iterator<Item = (&str, Span)> {
        xml::iter_attributes(text, self.attributes)
    }

    /// Returns the value of the attribute `name`, which must not be empty.
    #[inline]
    pub(crate) fn find_attribute(&self, text: &str, name: &str) -> Option<Span> {
        // A search for `name` is faster than lexing the attributes, and usually fails.
        if self.flags.contains(TagFlags::NO_ATTRIBUTE_KEY)
            || !text.as_bytes()[self.attributes.range()]
                .windows(name.len())
                .any(|key| key[0] == name.as_bytes()[0] && key == name.as_bytes())
        {
            return None;
        }
        self.iter_attributes(text).find(|(key, _)| *key == name).map(|(_, value)| value)
    }
}

/// Returns the first segment in `span`, a part of a qualified name. It is empty if there is none.
fn find_first_segment(text: &str, span: Span) -> Span {
    let is_separator = |c| is_segment_separator(c) || c == ' ' || c == '/';
    let rest = span.slice_text(text).trim_start_matches(is_separator);
    let start = span.end() - rest.len();
    Span::new(start, start + rest.find(is_separator).unwrap_or(rest.len()))
}

fn is_segment_separator(c: char) -> bool {
    matches!(c, ':' | '#') || BARS.contains(&c)
}

/// Returns whether `c` may be between a bracket and the name.
fn is_decoration(c: char) -> bool {
    matches!(c, '@' | '$' | '%' | '~' | '*' | '+' | '^' | '!') || is_segment_separator(c)
}

/// The opening bracket of a tag, which is one character or a run of it.
#[derive(Clone, Copy)]
struct Bracket {
    closing: char,
    count: usize,
    end: usize,
    style: TagStyle,
}

impl Bracket {
    fn parse_at(lexer: &Lexer<'_>, offset: usize) -> Option<Self> {
        let opening = lexer.peek_char(offset)?;
        let closing = match opening {
            '<' => '>',
            '[' => ']',
            '@' | '%' | '#' | '$' | ':' | '=' | '+' | '!' | '^' | '~' | '|' | '-' => opening,
            _ if let Some(&(_, closing)) = BRACKET_PAIRS.iter().find(|pair| pair.0 == opening) => closing,
            // Punctuation of sentences.
            '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{303f}' | '\u{fe00}'..='\u{ff5b}' => return None,
            _ if opening.is_ascii() || opening.is_alphanumeric() || opening.is_whitespace() => return None,
            _ => opening,
        };
        let mut count = 1;
        while lexer.peek_char(offset + count * opening.len_utf8()) == Some(opening) {
            count += 1;
            if count > MAX_BRACKET_REPETITION_COUNT {
                return None;
            }
        }
        let end = offset + count * opening.len_utf8();
        let style = match (opening, count) {
            ('<', 1) => TagStyle::Xml,
            ('{', 1) if lexer.has_prefix(end, "%") => TagStyle::Decorated,
            ('[' | '«' | '‹' | '〈' | '《' | '【' | '〔', 1) | ('#' | '=' | '-' | '~' | '$', 2..) => {
                TagStyle::Prose
            }
            (_, 1) if opening.is_ascii() => return None,
            _ => TagStyle::Decorated,
        };
        Some(Self { closing, count, end, style })
    }

    /// Returns the end offset of the closing bracket, if it is at `offset`.
    fn match_closing(self, lexer: &Lexer<'_>, offset: usize) -> Option<usize> {
        let length = self.closing.len_utf8();
        (0..self.count)
            .all(|index| lexer.peek_char(offset + index * length) == Some(self.closing))
            .then_some(offset + self.count * length)
    }
}

/// Parses the tag or token at `offset`.
pub(super) fn parse_tag(lexer: &Lexer<'_>, table: &MarkerTable, offset: usize) -> Option<Marker> {
    extend_to_compound_tag(lexer, table, parse_simple_tag(lexer, table, offset)?)
}

/// Returns the compound tag that `marker` opens, or else `marker`. Returns `None` if the input ends inside that tag.
pub(super) fn extend_to_compound_tag(lexer: &Lexer<'_>, table: &MarkerTable, marker: Marker) -> Option<Marker> {
    if marker.may_open_compound_tag() {
        if let Some(mut compound) = parse_compound_tag(lexer, marker) {
            compound.resolve_role(lexer.text, table);
            return Some(compound);
        } else if is_truncated_compound_tag(lexer, marker.span.start()) {
            return None;
        }
    }
    Some(marker)
}

/// Like [`parse_tag`], but a token that opens a compound tag is parsed alone.
pub(super) fn parse_simple_tag(lexer: &Lexer<'_>, table: &MarkerTable, offset: usize) -> Option<Marker> {
    let sigil = table.iter_literals(Role::TagSigil).find(|sigil| lexer.has_prefix(offset, sigil));
    let mut marker = parse_bracketed_tag(lexer, offset + sigil.map_or(0, str::len))?;
    marker.span.start = offset as u32;
    marker.is_token |= sigil.is_some();
    marker.resolve_role(lexer.text, table);
    // In `<function=name{…}` and `<parameter=key=value`, the `>` is missing.
    let is_closed = !lexer.has_prefix(marker.span.start(), "<") || marker.span.slice_text(lexer.text).ends_with('>');
    (is_closed || matches!(marker.role, Some(Role::Call | Role::Field))).then_some(marker)
}

fn parse_bracketed_tag(lexer: &Lexer<'_>, offset: usize) -> Option<Marker> {
    let bracket = Bracket::parse_at(lexer, offset)?;
    let mut marker = Marker { style: bracket.style, ..Marker::new(None, Span::empty_at(offset)) };
    let mut start = bracket.end;
    loop {
        let c = lexer.peek_char(start)?;
        match c {
            '/' => marker.is_closing = true,
            ' ' if marker.style != TagStyle::Xml && !lexer.has_prefix(start + 1, " ") => {}
            _ if is_decoration(c) && c != bracket.closing => {
                marker.is_token |= bracket.closing == '>' && BARS.contains(&c);
                marker.style = TagStyle::Decorated;
            }
            _ => break,
        }
        start += c.len_utf8();
    }
    let end = skip_qualified_name(lexer, start, bracket.closing, &mut marker)?;
    marker.qualified_name = Span::new(start, end);
    let name = marker.qualified_name.slice_text(lexer.text);
    let is_generic_end = name.is_empty() && marker.is_closing;
    if !is_generic_end && !name.contains(char::is_alphabetic) {
        return None;
    }
    let (attributes_end, tag_end) = find_attributes_end(lexer, end, offset + MAX_TAG_BYTES, bracket)?;
    marker.span = Span::new(offset, tag_end);
    let source_text = &lexer.text[end..attributes_end];
    let attributes = source_text.trim_end_matches(|c| is_decoration(c) || matches!(c, ' ' | '/' | '\r'));
    marker.is_self_closing = source_text[attributes.len()..].contains('/');
    marker.attributes = Span::new(end, end + attributes.len());
    if source_text == "|" && bracket.style == TagStyle::Xml && !lexer.has_prefix(bracket.end, "|") {
        // Gemma closes `<|tool_call>` with `<tool_call|>`.
        marker = Marker { is_closing: true, is_token: true, style: TagStyle::Decorated, ..marker };
    }
    let has_assignment = attributes.contains('=');
    let is_sentence = || !has_assignment && attributes.split_whitespace().count() > MAX_TAG_WORD_COUNT;
    if !attributes.is_empty() && !attributes.starts_with([' ', '=', ':']) || bracket.closing != '>' && is_sentence() {
        return None;
    }
    if marker.style == TagStyle::Prose
        && (marker.is_closing || has_assignment || name.contains(':') || !name.contains(char::is_lowercase))
    {
        marker.style = TagStyle::Decorated;
    }
    Some(marker)
}

/// Returns the end offset of the name at `offset`. Records in `marker` a slash after a prefix.
fn skip_qualified_name(lexer: &Lexer<'_>, mut offset: usize, closing: char, marker: &mut Marker) -> Option<usize> {
    loop {
        offset = lexer.skip_while(offset, |byte| {
            (byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) && char::from(byte) != closing
        });
        let c = lexer.peek_char(offset)?;
        if c == '▁' || !c.is_ascii() && c.is_alphanumeric() {
            offset += c.len_utf8();
            continue;
        }
        let mut next = offset;
        while let Some(separator) = lexer.peek_char(next).filter(|&c| is_segment_separator(c) && c != closing) {
            next += separator.len_utf8();
        }
        let is_closing = next > offset && lexer.has_prefix(next, "/");
        next += usize::from(is_closing || BARS.contains(&c) && lexer.has_prefix(next, " "));
        if next == offset || !lexer.peek_char(next).is_some_and(|c| c.is_alphanumeric() || c == '_') {
            return Some(offset);
        }
        marker.is_closing |= is_closing;
        offset = next;
    }
}

/// Returns the end offsets of the attributes that begin at `start`, and of their tag, which ends before `limit`.
fn find_attributes_end(lexer: &Lexer<'_>, start: usize, limit: usize, bracket: Bracket) -> Option<(usize, usize)> {
    let is_assigned = lexer.has_prefix(start, "=") && bracket.style == TagStyle::Xml;
    let mut offset = start;
    while offset < limit {
        if let Some(end) = bracket.match_closing(lexer, offset) {
            return Some((offset, end));
        }
        let c = lexer.peek_char(offset)?;
        match c {
            '"' | '\'' if lexer.peek_char_before(offset) == Some('=') => {
                let end = lexer.skip_while(offset + 1, |byte| char::from(byte) != c && !b"<\n".contains(&byte));
                // Without its closing quote, the value ends with the tag.
                offset = if lexer.peek_char(end) == Some(c) { end } else { offset };
            }
            '=' if is_assigned && offset > start + 1 && &lexer.text[start..offset] != "=name" => {
                return Some((offset, offset + 1));
            }
            '<' | '{' | '(' | '\n' => return is_assigned.then_some((offset, offset)),
            '[' | ']' | ',' if bracket.closing != '>' => return None,
            _ => {}
        }
        offset += c.len_utf8();
    }
    None
}

/// Returns whether the input ends inside a tag at `offset` whose brackets are tokens.
pub(super) fn is_truncated_compound_tag(lexer: &Lexer<'_>, offset: usize) -> bool {
    ["<|open|>", "<|close|>"].into_iter().find(|bracket| lexer.has_prefix(offset, bracket)).is_some_and(|bracket| {
        let start = offset + bracket.len();
        lexer.text.len() - start < MAX_TAG_BYTES
            && lexer.skip_while(start, |byte| !b">\n{".contains(&byte)) == lexer.text.len()
    })
}

/// Parses a tag whose brackets are tokens, `<|open|>name key="value"<|sep|>`. `opening` is the first of them.
fn parse_compound_tag(lexer: &Lexer<'_>, opening: Marker) -> Option<Marker> {
    let start = opening.span.end();
    let skip_word = |offset| lexer.skip_while(offset, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let name = Some(Span::new(start, skip_word(start))).filter(|name| !name.is_empty())?;
    let token_name = opening.name.slice_text(lexer.text);
    let end = if lexer.has_prefix(name.end(), " ") && lexer.has_prefix(skip_word(name.end() + 1), "=\"") {
        lexer.skip_while(name.end(), |byte| !b"<\n".contains(&byte))
    } else {
        matches!(token_name, "open" | "close").then_some(name.end())?
    };
    let last_token = parse_bracketed_tag(lexer, end).filter(|token| token.is_token && !token.is_end(lexer.text))?;
    Some(Marker {
        span: Span::new(opening.span.start(), last_token.span.end()),
        qualified_name: name,
        attributes: Span::new(name.end(), end),
        is_closing: token_name == "close",
        flags: TagFlags::empty(),
        ..opening
    })
}

impl Marker {
    #[inline]
    pub(super) fn may_open_compound_tag(self) -> bool {
        self.is_token && self.role.is_none() && !self.is_closing && self.attributes.is_empty()
    }

    /// Sets `name`, `value` and `role`.
    fn resolve_role(&mut self, text: &str, table: &MarkerTable) {
        self.name = self.qualified_name;
        for segment in self.iter_segments(text) {
            self.name = segment;
            self.role = table.find_role(MarkerSyntax::Tag, segment.slice_text(text));
            if self.role.is_some() {
                break;
            }
        }
        if !self.attributes.is_empty() {
            let is_assigned = self.attributes.slice_text(text).starts_with('=');
            let mut attributes = self.iter_attributes(text);
            let attribute = if is_assigned { attributes.next() } else { attributes.find(|(key, _)| *key == "name") };
            self.value = attribute.map_or_default(|(_, value)| value);
        }
        // `</s>` has no opening form, and `<user>` or `[function]` may be ordinary text.
        let is_special_token = self.is_token && !self.has_sigil();
        let is_ordinary_word = || !is_special_token && !self.name.slice_text(text).contains('_');
        match self.role {
            Some(Role::EndOfResponse) if is_ordinary_word() && self.is_closing && self.style == TagStyle::Xml => {
                self.is_closing = false;
            }
            Some(
                Role::EndOfResponse
                | Role::EndOfMessage
                | Role::Turn
                | Role::Speaker
                | Role::UserTurn
                | Role::Header
                | Role::Message
                | Role::Result
                | Role::Other,
            ) if is_ordinary_word() => self.role = None,
            Some(_) if self.style == TagStyle::Prose && is_ordinary_word() => self.role = None,
            _ => {}
        }
    }
}
