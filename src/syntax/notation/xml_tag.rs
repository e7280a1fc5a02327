//! Lexes one tag of XML.

use crate::cost::notation_limit::MAX_XML_TAG_BYTES;
use crate::lexer::{Lexer, xml};
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TagKind {
    Opening,
    Closing,
    /// `<name/>`
    Empty,
    /// A comment, a declaration or a processing instruction.
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tag {
    pub(super) kind: TagKind,
    pub(super) span: Span,
    /// The name, without a namespace prefix.
    pub(super) name: Span,
    pub(super) attributes: Span,
}

impl Tag {
    /// Parses the tag at `offset`. Any other `<` is text.
    #[inline]
    pub(super) fn parse_at(lexer: &Lexer<'_>, offset: usize) -> Option<Self> {
        lexer.has_prefix(offset, "<").then_some(())?;
        let (kind, start) = match lexer.peek_byte(offset + 1)? {
            b'/' => (TagKind::Closing, offset + 2),
            b'!' | b'?' => return Self::parse_comment(lexer, offset),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => (TagKind::Opening, offset + 1),
            _ => return None,
        };
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | 0x80..);
        let mut name = Span::new(start, lexer.skip_while(start, is_name_byte));
        if lexer.peek_byte(name.end())? == b':' {
            name = Span::new(name.end() + 1, lexer.skip_while(name.end() + 1, is_name_byte));
        }
        let tag = Self { kind, span: Span::new(offset, name.end() + 1), name, attributes: Span::empty_at(name.end()) };
        match lexer.peek_byte(name.end())? {
            _ if name.is_empty() => None,
            b'>' => Some(tag),
            b' ' | b'\t' | b'\r' | b'\n' | b'/' => tag.parse_attributes(lexer),
            _ => None,
        }
    }

    fn parse_attributes(mut self, lexer: &Lexer<'_>) -> Option<Self> {
        let (start, mut quote) = (self.name.end(), None);
        let end = (start..start + MAX_XML_TAG_BYTES).find(|&offset| match (lexer.peek_byte(offset), quote) {
            (None | Some(b'<'), _) | (Some(b'>'), None) => true,
            (Some(byte), _) => {
                let is_opening_quote = quote.is_none() && matches!(byte, b'"' | b'\'');
                quote = if is_opening_quote { Some(byte) } else { quote.filter(|&quote| quote != byte) };
                false
            }
        })?;
        lexer.has_prefix(end, ">").then_some(())?;
        let is_empty = self.kind == TagKind::Opening && lexer.text[..end].ends_with('/');
        self.kind = if is_empty { TagKind::Empty } else { self.kind };
        self.span.end = end as u32 + 1;
        self.attributes = Span::new(start, end - usize::from(is_empty)).trim(lexer.text);
        // A model may write a name of several words: `<Final Answer>`.
        if !self.attributes.is_empty() && !self.attributes.slice_text(lexer.text).contains('=') {
            self.name.end = self.attributes.end;
            self.attributes = Span::empty_at(end);
        }
        Some(self)
    }

    fn parse_comment(lexer: &Lexer<'_>, offset: usize) -> Option<Self> {
        if lexer.has_prefix(offset, "<![") {
            return None;
        }
        let terminator = if lexer.has_prefix(offset, "<!--") { "-->" } else { ">" };
        let end = lexer.with_lookahead(offset, |lexer| lexer.find(offset + 2, terminator))?;
        let (span, name) = (Span::new(offset, end + terminator.len()), Span::empty_at(offset));
        Some(Self { kind: TagKind::Comment, span, name, attributes: name })
    }

    pub(super) fn is_element(self) -> bool {
        matches!(self.kind, TagKind::Opening | TagKind::Empty)
    }

    #[inline]
    pub(super) fn has_name(self, name: Span, text: &str) -> bool {
        let (own_name, name) = (&text.as_bytes()[self.name.range()], &text.as_bytes()[name.range()]);
        own_name == name || own_name.eq_ignore_ascii_case(name)
    }

    /// Iterates over the key and value of each attribute, except those of XML itself.
    pub(super) fn iter_attributes(self, text: &str) -> impl Iterator<Item = (Span, Span)> {
        xml::iter_attributes(text, self.attributes).filter_map(|(key, value)| {
            let range = text.substr_range(key).filter(|_| !key.is_empty() && !key.starts_with("xml"))?;
            Some((Span::new(range.start, range.end), value))
        })
    }
}
