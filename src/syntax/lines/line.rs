//! One line: its indentation, bullet and label.

use crate::byte_search::{find_byte, find_char};
use crate::cost::reader_limit::{MAX_LABEL_LENGTH, MAX_LABEL_WORD_COUNT};
use crate::span::Span;

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) indent: usize,
    /// The offset of its first character, which is the bullet if it has one.
    pub(super) start: usize,
    /// The text after the bullet, trimmed.
    pub(super) content: Span,
    /// The offset after its line break.
    pub(super) next_offset: usize,
    /// A blank line or a horizontal rule precedes it.
    pub(super) follows_blank: bool,
    pub(super) follows_rule: bool,
    /// The label and value, if `content` has a separator.
    pub(super) pair: Option<Pair>,
}

/// The level of a line that is all in bold, below the six of `#` headings.
const BOLD_HEADING_LEVEL: u8 = 7;

/// A Markdown heading. Its `pair` has a value only if the heading has a colon, as in `## Score: 7`.
#[derive(Clone, Copy)]
pub(super) struct Heading {
    pub(super) pair: Pair,
    pub(super) level: u8,
    pub(super) is_underlined: bool,
}

/// The parts of a `key: value` line, without Markdown's emphasis.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) key: Span,
    pub(super) value: Span,
    /// The key resembles a name, and a space follows the separator. Otherwise only the schema can identify it.
    pub(super) is_well_formed: bool,
}

impl Line {
    /// Returns the first line from `offset` that is neither blank nor a horizontal rule.
    pub(super) fn find(text: &str, mut offset: usize) -> Option<Self> {
        let (mut follows_blank, mut follows_rule) = (false, false);
        while offset < text.len() {
            let next_offset = find_next_line(text, offset);
            let span = Span::new(offset, next_offset).trim(text);
            if !span.is_empty() && !is_rule(&text.as_bytes()[span.range()]) {
                let line_start = if text[offset..].starts_with('\u{feff}') { offset + 3 } else { offset };
                let content = strip_bullet(text, span);
                return Some(Self {
                    indent: span.start() - line_start,
                    start: span.start(),
                    content,
                    next_offset,
                    follows_blank,
                    follows_rule,
                    pair: parse_pair(text, content),
                });
            }
            offset = next_offset;
            follows_blank = true;
            follows_rule |= !span.is_empty();
        }
        None
    }

    pub(super) fn find_next(self, text: &str) -> Option<Self> {
        Self::find(text, self.next_offset)
    }

    pub(super) fn is_bullet(self) -> bool {
        self.start < self.content.start()
    }

    /// Returns whether `other` has the same indentation, and a bullet only if this line has one.
    pub(super) fn is_sibling(self, other: Self) -> bool {
        self.indent == other.indent && self.is_bullet() == other.is_bullet()
    }

    /// Returns the line as if its bullet were indentation.
    pub(super) fn without_bullet(self) -> Self {
        Self { indent: self.indent + self.content.start() - self.start, start: self.content.start(), ..self }
    }

    pub(super) fn with_content(self, text: &str, content: Span) -> Self {
        Self { content, pair: parse_pair(text, content), ..self }
    }

    /// Returns the line from its second bullet, if it has one, as in `- - a`.
    pub(super) fn find_inner_bullet(self, text: &str) -> Option<Self> {
        let content = strip_bullet(text, self.content);
        (self.is_bullet() && content != self.content && text.as_bytes()[self.content.start()] == b'-')
            .then(|| self.without_bullet().with_content(text, content))
    }

    pub(super) fn with_layout(self, indent: usize, start: usize) -> Self {
        Self { indent, start, ..self }
    }

    /// Returns whether the line opens or closes a code fence.
    pub(super) fn toggles_fence(self, text: &str) -> bool {
        let content = self.content.slice_text(text);
        content.starts_with("~~~")
            || find_byte(content.as_bytes(), *b"`").is_some() && content.matches("```").count() % 2 == 1
    }

    /// Returns whether the line is a `#` heading, or all in bold.
    pub(super) fn is_heading(self, text: &str) -> bool {
        self.find_heading_level(text).is_some()
    }

    #[inline(always)]
    fn find_heading_level(self, text: &str) -> Option<u8> {
        let initial = text.as_bytes()[self.content.range()].first()?;
        if matches!(initial, b'#' | b'*' | 0x80..) { self.parse_heading_level(text) } else { None }
    }

    fn parse_heading_level(self, text: &str) -> Option<u8> {
        let content = self.content.slice_text(text);
        if content.starts_with('#') {
            let title = content.trim_start_matches('#');
            let level = (content.len() - title.len()).min(usize::from(BOLD_HEADING_LEVEL) - 1) as u8;
            return (!self.is_bullet() && title.starts_with([' ', '\t', '\u{3000}'])).then_some(level);
        }
        let title = content.trim_end_matches([':', '：']).strip_suffix("**")?;
        let title = title.trim_start_matches(is_decoration).strip_prefix("**")?;
        let is_title = !has_more_characters(title, MAX_LABEL_LENGTH) && !title.contains("**");
        (is_title && !self.is_bullet() && !title.ends_with(['.', '!', '?', '。'])).then_some(BOLD_HEADING_LEVEL)
    }

    /// Returns the level of the setext underline after the line.
    #[inline(always)]
    fn find_underline_level(self, text: &str) -> Option<u8> {
        let level = match text.as_bytes().get(self.next_offset..self.next_offset + 3)? {
            b"===" => 1,
            b"---" => 2,
            _ => return None,
        };
        self.is_underlined_title(text).then_some(level)
    }

    fn is_underlined_title(self, text: &str) -> bool {
        let content = self.content.slice_text(text);
        let underline = text[self.next_offset..find_next_line(text, self.next_offset)].trim_end();
        let is_title =
            !has_more_characters(content, MAX_LABEL_LENGTH) && !content.ends_with(['.', '!', '?', '。', '`']);
        is_title && self.pair.is_none() && is_rule(underline.as_bytes())
    }

    #[inline(always)]
    pub(super) fn parse_heading(self, text: &str) -> Option<Heading> {
        let marked_level = self.find_heading_level(text);
        let level = marked_level.or_else(|| self.find_underline_level(text))?;
        self.parse_title(text, level, marked_level.is_none())
    }

    fn parse_title(self, text: &str, level: u8, is_underlined: bool) -> Option<Heading> {
        let title = self.content.slice_text(text).trim_matches(['#', ' ']);
        let pair = parse_pair(text, locate_substring(text, title)?).filter(|pair| pair.is_well_formed);
        // A bold label with its value is not a heading.
        if level == BOLD_HEADING_LEVEL && pair.is_some_and(|pair| !pair.value.is_empty()) {
            return None;
        }
        let name = trim_label(title);
        // A bold number or score is a value.
        if level == BOLD_HEADING_LEVEL && !name.contains(char::is_alphabetic) {
            return None;
        }
        let value = Span::empty_at(self.content.end());
        let pair = pair.unwrap_or(Pair { key: locate_substring(text, name)?, value, is_well_formed: true });
        Some(Heading { pair, level, is_underlined })
    }
}

/// Returns the offset after the first line break from `offset`, or the end of `text`.
pub(super) fn find_next_line(text: &str, offset: usize) -> usize {
    find_byte(&text.as_bytes()[offset..], *b"\n").map_or(text.len(), |length| offset + length + 1)
}

/// Returns the offset of the quote that closes the one at `offset`. Fails with the offset at which the text ends, or a
/// line has less than `min_indent` bytes of indentation.
pub(super) fn find_closing_quote(text: &str, mut offset: usize, min_indent: usize) -> Result<usize, usize> {
    let bytes = text.as_bytes();
    let quote = bytes[offset];
    loop {
        offset += 1 + memchr::memchr3(quote, b'\\', b'\n', &bytes[offset + 1..]).ok_or(bytes.len())?;
        match bytes[offset..] {
            [b'\\', b'"' | b'\\', ..] if quote == b'"' => offset += 1,
            [b'\'', b'\'', ..] => offset += 1,
            [b'\\', ..] => {}
            [b'\n', ref rest @ ..] => {
                let indent = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                if indent < min_indent && !matches!(rest[indent..], [] | [b'\r' | b'\n', ..]) {
                    return Err(offset);
                }
            }
            _ => return Ok(offset),
        }
    }
}

/// Returns whether the trimmed `line` is a horizontal rule or a setext underline.
fn is_rule(line: &[u8]) -> bool {
    matches!(line, [b'-', b'-', ..] | [b'=' | b'*' | b'_', _, _, ..]) && line.iter().all(|&byte| byte == line[0])
}

#[inline]
fn strip_bullet(text: &str, line: Span) -> Span {
    if text.as_bytes().get(line.start()).is_some_and(u8::is_ascii_alphabetic) {
        return line;
    }
    if let [b'-', b' ', first, ..] = text.as_bytes()[line.range()]
        && first.is_ascii_graphic()
    {
        return Span::new(line.start() + 2, line.end());
    }
    let source = line.slice_text(text);
    let digit_count = source.bytes().take_while(u8::is_ascii_digit).count();
    let rest = if digit_count > 0 {
        source[digit_count..].strip_prefix(['.', ')'])
    } else {
        source.strip_prefix(['-', '*', '+', '•', '–'])
    };
    rest.filter(|rest| rest.starts_with([' ', '\t']) || source == "-")
        .map_or(line, |rest| Span::new(line.end() - rest.len(), line.end()).trim(text))
}

/// Returns whether `character` is white space, an emoji or another symbol that may decorate a label.
fn is_decoration(character: char) -> bool {
    character == ' ' || !character.is_ascii() && (character.is_whitespace() || is_symbol(character))
}

fn is_symbol(character: char) -> bool {
    matches!(character, '\u{200d}' | '\u{20e3}' | '\u{2139}' | '\u{2190}'..='\u{2bff}' | '【' | '】' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}')
}

/// Returns `label` without emphasis, emoji and numbering.
fn trim_label(label: &str) -> &str {
    let is_markup = |c: char| matches!(c, '*' | '`' | '"' | '\'' | ':' | '：') || is_decoration(c);
    let name = label.trim_matches(is_markup);
    if name.as_bytes().get(1).is_some_and(u8::is_ascii_lowercase) {
        return name;
    }
    let is_numeral = |c: char| c.is_ascii_digit() || "IVX一二三四五六七八九十".contains(c);
    let rest = name.trim_start_matches(is_numeral);
    let title =
        rest.strip_prefix(['.', ')']).map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let title = title.filter(|title| title.starts_with(' ')).or_else(|| rest.strip_prefix(['、', '．', '\u{fe0f}']));
    title.filter(|_| rest.len() < name.len()).map_or(name, |title| title.trim_start_matches(is_markup))
}

/// Whether each byte is an ASCII letter, a digit or an underscore.
static IS_WORD_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// Splits `content` at the separator after its label.
fn parse_pair(text: &str, content: Span) -> Option<Pair> {
    let source = content.slice_text(text);
    let build_pair = |key: Span, value_start: usize, is_well_formed: bool| {
        Some(Pair { key, value: Span::new(value_start, content.end()).trim(text), is_well_formed })
    };
    let word_length = source.bytes().position(|byte| !IS_WORD_BYTE[usize::from(byte)]).unwrap_or(source.len());
    match source.as_bytes()[word_length..] {
        [b':'] | [b':', b' ', ..] if (1..MAX_LABEL_LENGTH).contains(&word_length) => {
            let key = Span::new(content.start(), content.start() + word_length);
            return build_pair(key, key.end() + 1, true);
        }
        [b'"' | b'\'', ..] if word_length == 0 => {
            let end = find_closing_quote(&text[..content.end()], content.start(), 0).ok()?;
            let rest = text[end + 1..content.end()].trim_start().strip_prefix([':', '：', '='])?;
            return build_pair(Span::new(content.start() + 1, end), content.end() - rest.len(), true);
        }
        _ => {}
    }
    let (length, colon) = find_char(source, [':', '：', '='])?;
    if has_more_characters(&source[..length], MAX_LABEL_LENGTH - 1) {
        return None;
    }
    let (label, mut rest) = (&source[..length], &source[length + colon.len_utf8()..]);
    if label.trim_start_matches(is_decoration).starts_with("**") && !label.trim_end().ends_with("**") {
        rest = rest.strip_prefix("**").or_else(|| rest.strip_suffix("**"))?;
    }
    let name = trim_label(label);
    let is_name = name
        .chars()
        .all(|c| matches!(c, ' ' | '_' | '-' | '\\' | '/' | '.' | '(' | ')' | '$' | '@') || c.is_alphanumeric())
        && name.bytes().filter(|&byte| byte == b' ').count() < MAX_LABEL_WORD_COUNT;
    let is_separated = colon == '：' || rest.is_empty() || rest.starts_with([' ', '\t']);
    let (key, value) = (locate_substring(text, name)?, locate_substring(text, rest)?.trim(text));
    (!name.is_empty()).then_some(Pair { key, value, is_well_formed: is_name && is_separated || name == "<<" })
}

/// Splits `content` as YAML does, at the first colon before a space, whatever the unquoted key contains.
pub(super) fn parse_yaml_pair(text: &str, content: Span) -> Option<Pair> {
    let source = content.slice_text(text);
    let length = source.find(": ").or_else(|| source.strip_suffix(':').map(str::len))?;
    let key = Span::new(content.start(), content.start() + length).trim(text);
    let value = Span::new(content.start() + length + 1, content.end()).trim(text);
    let is_plain =
        !source.starts_with(['"', '\'', '[', '{', '#', '&', '*', '!', '`', ':']) && !source.starts_with("? ");
    (is_plain && !source.starts_with("- ") && !source[..length].contains(" #")).then_some(Pair {
        key,
        value,
        is_well_formed: true,
    })
}

/// Returns whether `text` has more than `max_count` characters.
fn has_more_characters(text: &str, max_count: usize) -> bool {
    text.len() > max_count && (text.as_bytes()[..=max_count].is_ascii() || text.chars().nth(max_count).is_some())
}

fn locate_substring(text: &str, substring: &str) -> Option<Span> {
    text.substr_range(substring).map(|range| Span::new(range.start, range.end))
}
