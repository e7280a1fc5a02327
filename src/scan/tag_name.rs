//! Infers the purpose of a tag that is in no dialect from the words of its name.

use super::tag::{Marker, TagStyle};
use crate::cost::scan_limit::{MAX_AFFIX_WORD_COUNT, MAX_TAG_BYTES};
use crate::span::Span;

/// The words that only state which end of an element a marker is.
pub(super) const OPENING_WORDS: &[&str] = &["begin", "start", "open"];
pub(super) const CLOSING_WORDS: &[&str] = &["end", "stop", "close"];
#[rustfmt::skip]
const CALL_WORDS: &[&str] = &[
    "action", "api", "call", "cmd", "command", "dispatch", "exec", "execute", "fn", "func", "function", "invocation",
    "invoke", "plugin", "tool", "toolcall",
];
/// The words of a tag around several calls.
const SECTION_WORDS: &[&str] = &["calls", "requests", "tools"];
const ARGUMENT_WORDS: &[&str] = &["arg", "argument", "input", "param", "parameter"];
const RESULT_WORDS: &[&str] = &["observation", "output", "response", "result"];
const LOG_WORDS: &[&str] = &["debug", "error", "info", "log", "trace", "warn", "warning"];
const TEXT_WORDS: &[&str] = &["answer", "content", "final", "message", "note", "reply", "response", "summary", "text"];
/// The HTML elements that format text.
#[rustfmt::skip]
const HTML_NAMES: &[&str] = &[
    "a", "b", "blockquote", "br", "button", "code", "dd", "del", "details", "div", "dl", "dt", "em", "form", "h1", "h2",
    "h3", "h4", "h5", "h6", "head", "hr", "html", "i", "img", "kbd", "label", "li", "mark", "ol", "option", "p", "pre", "q", "samp",
    "section", "small", "span", "strong", "sub", "sup", "table", "tbody", "td", "th", "thead", "tr", "tt", "u", "ul", "var",
];

bitflags::bitflags! {
    /// What the name and the attributes of a tag contain.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct TagFlags: u16 {
        /// The other flags are valid. Without it they are all clear.
        const PRECOMPUTED = 1;
        const CALL_WORD = 1 << 1;
        const RESULT_WORD = 1 << 2;
        const TEXT_WORD = 1 << 3;
        const ARGUMENT_WORD = 1 << 4;
        const CLOSING_WORD = 1 << 5;
        const TYPE_WORD = 1 << 6;
        /// The qualified name has one of the `RESULT_WORDS` or `LOG_WORDS`.
        const REPORT_WORD = 1 << 7;
        const HTML_NAME = 1 << 8;
        const SINGLE_SEGMENT = 1 << 9;
        const NO_ATTRIBUTE_KEY = 1 << 10;
        /// The name has a word other than the `OPENING_WORDS` and `CLOSING_WORDS`.
        const STEM = 1 << 11;
        const SECTION_WORD = 1 << 12;
    }
}

/// What the name of an opening tag states about its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TagPurpose {
    Call,
    /// The result of a call.
    Result,
    Text,
    Unknown,
}

pub(crate) fn is_html_name(name: &str) -> bool {
    is_any_of(name, HTML_NAMES)
}

pub(super) fn is_any_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| other.eq_ignore_ascii_case(word))
}

/// Iterates over the words of `name`, in snake case, kebab case or camel case.
pub(super) fn iter_name_words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut follows_lowercase = false;
        let length = rest.find(|c: char| {
            std::mem::replace(&mut follows_lowercase, c.is_ascii_lowercase()) && c.is_ascii_uppercase()
                || !c.is_alphanumeric()
        });
        let word;
        (word, rest) = rest.split_at(length.unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
}

/// Returns whether the names `left` and `right` are equal apart from case and from words such as `begin` and `end`.
pub(super) fn has_equal_stem(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (iter_stem_words(left), iter_stem_words(right));
    left.all(|word| right.next().is_some_and(|other| other.eq_ignore_ascii_case(word))) && right.next().is_none()
}

fn iter_stem_words(name: &str) -> impl Iterator<Item = &str> {
    iter_name_words(name).filter(|word| !is_any_of(word, OPENING_WORDS) && !is_any_of(word, CLOSING_WORDS))
}

/// Returns whether `name` has one of `words`, or its plural.
fn has_any_word(name: &str, words: &[&str]) -> bool {
    iter_name_words(name).any(|word| is_any_of(word.strip_suffix(['s', 'S']).unwrap_or(word), words))
}

pub(super) fn starts_with_call_word(name: &str) -> bool {
    iter_name_words(name).next().is_some_and(|word| is_any_of(word, CALL_WORDS))
}

/// A segment of a tag's name, without some of its first and last words.
pub(super) struct NamePart<'t> {
    pub(super) span: Span,
    /// The removed words, with their separators.
    pub(super) prefix: &'t str,
    pub(super) suffix: &'t str,
}

impl NamePart<'_> {
    pub(super) fn shares_affixes(&self, tag: Marker, text: &str) -> bool {
        let mut names = tag.iter_segments(text).map(|name| name.slice_text(text));
        names.any(|name| name.starts_with(self.prefix) && name.ends_with(self.suffix))
    }

    /// Returns whether a removed word states that the element is text or a result: `<search_results>`.
    pub(super) fn has_text_affix(&self) -> bool {
        [self.prefix, self.suffix]
            .iter()
            .any(|affix| has_any_word(affix, TEXT_WORDS) || has_any_word(affix, RESULT_WORDS))
    }

    /// Returns whether each removed word is markup: `begin`, `tool`, a version, or an affix of a tag before `offset`.
    pub(super) fn has_only_markup(&self, text: &str, offset: usize) -> bool {
        let text_before = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_TAG_BYTES))..offset];
        let previous_tag = text_before
            .split_whitespace()
            .next_back()
            .filter(|word| !word.ends_with(|c: char| c.is_alphanumeric() || ".:".contains(c)));
        iter_name_words(self.prefix).chain(iter_name_words(self.suffix)).all(|word| {
            is_any_of(word, OPENING_WORDS)
                || is_any_of(word, CLOSING_WORDS)
                || is_any_of(word, &["call", "tool"]) && self.span.slice_text(text).contains('_')
                || word.contains(|c: char| c.is_ascii_digit())
                || previous_tag.is_some_and(|tag| iter_name_words(tag).any(|other| other == word))
        })
    }
}

impl Marker {
    /// Returns the first result of `match_part` for the parts of the name that may be a tool name or a key, from the
    /// longest of each segment.
    #[inline]
    pub(super) fn find_name_part<'t, R>(
        self,
        text: &'t str,
        mut match_part: impl FnMut(NamePart<'t>) -> Option<R>,
    ) -> Option<R> {
        for segment in self.iter_segments(text) {
            let name = segment.slice_text(text);
            let separators = (0..name.len()).filter(|&offset| matches!(name.as_bytes()[offset], b'_' | b'-' | b'.'));
            let mut ends = [0; MAX_AFFIX_WORD_COUNT + 1];
            ends[0] = name.len();
            ends[1..].iter_mut().zip(separators.clone().rev()).for_each(|(end, offset)| *end = offset);
            for start in std::iter::once(0).chain(separators.map(|offset| offset + 1).take(MAX_AFFIX_WORD_COUNT)) {
                for end in ends.into_iter().take_while(|&end| end > start) {
                    let span = Span::new(segment.start() + start, segment.start() + end);
                    if let Some(result) = match_part(NamePart { span, prefix: &name[..start], suffix: &name[end..] }) {
                        return Some(result);
                    }
                }
            }
        }
        None
    }

    /// Returns this marker with its `flags` set.
    pub(super) fn precompute_flags(self, text: &str) -> Self {
        Self { flags: TagFlags::all().iter().filter(|&flag| self.compute_flag(text, flag)).collect(), ..self }
    }

    #[inline(always)]
    pub(super) fn has_flag(&self, text: &str, flag: TagFlags) -> bool {
        if self.flags.is_empty() { self.compute_flag(text, flag) } else { self.flags.contains(flag) }
    }

    /// Returns whether `flag`, which is a single flag, applies to this marker.
    #[inline(never)]
    fn compute_flag(&self, text: &str, flag: TagFlags) -> bool {
        let (name, has_word) =
            (self.qualified_name.slice_text(text), |words| has_any_word(self.get_words(text), words));
        match flag {
            TagFlags::CALL_WORD => has_word(CALL_WORDS),
            TagFlags::RESULT_WORD => has_word(RESULT_WORDS),
            TagFlags::TEXT_WORD => has_word(TEXT_WORDS) || has_word(LOG_WORDS),
            TagFlags::ARGUMENT_WORD => has_word(ARGUMENT_WORDS),
            TagFlags::CLOSING_WORD => iter_name_words(self.get_words(text)).any(|word| is_any_of(word, CLOSING_WORDS)),
            TagFlags::TYPE_WORD => self.has_word(text, "type"),
            TagFlags::REPORT_WORD => has_any_word(name, RESULT_WORDS) || has_any_word(name, LOG_WORDS),
            TagFlags::HTML_NAME => is_html_name(name),
            TagFlags::SINGLE_SEGMENT => self.iter_segments(text).next() == Some(self.qualified_name),
            TagFlags::NO_ATTRIBUTE_KEY => self.iter_attributes(text).all(|(key, _)| key.is_empty()),
            TagFlags::SECTION_WORD => iter_name_words(self.get_words(text)).any(|word| is_any_of(word, SECTION_WORDS)),
            TagFlags::STEM => iter_stem_words(self.get_words(text)).next().is_some(),
            _ => true,
        }
    }

    /// Returns whether this tag can end any element: `</>`, `[END]`.
    pub(crate) fn is_generic_end(&self, text: &str) -> bool {
        self.is_end(text) && !self.has_flag(text, TagFlags::STEM)
    }

    /// Returns the qualified name, with any upper-case words after it: `BEGIN CALL` for `[BEGIN CALL]`.
    fn get_words<'t>(&self, text: &'t str) -> &'t str {
        let has_words = text.as_bytes()[self.attributes.range()].iter().all(|byte| matches!(byte, b' ' | b'A'..=b'Z'));
        &text[self.qualified_name.start()..if has_words { self.attributes } else { self.qualified_name }.end()]
    }

    pub(super) fn classify_purpose(&self, text: &str) -> TagPurpose {
        let has_flag = |flag| self.has_flag(text, flag);
        if self.is_html(text) {
            return TagPurpose::Text;
        }
        match (has_flag(TagFlags::CALL_WORD), has_flag(TagFlags::RESULT_WORD)) {
            (true, true) => TagPurpose::Result,
            (true, false) => TagPurpose::Call,
            (false, has_result_word) if has_result_word || has_flag(TagFlags::TEXT_WORD) => TagPurpose::Text,
            (false, _) => TagPurpose::Unknown,
        }
    }

    #[inline]
    pub(crate) fn is_html(&self, text: &str) -> bool {
        self.style == TagStyle::Xml && !self.is_token && self.has_flag(text, TagFlags::HTML_NAME)
    }

    /// Returns whether this label has only words such as `Tool name`.
    pub(super) fn is_call_label(&self, text: &str) -> bool {
        iter_name_words(self.get_words(text)).all(|word| is_any_of(word, CALL_WORDS) || is_any_of(word, &["name"]))
    }

    /// Returns whether the element reports on a call that was already made.
    pub(super) fn has_result_word(&self, text: &str) -> bool {
        self.has_flag(text, TagFlags::REPORT_WORD)
    }

    pub(crate) fn names_arguments(&self, text: &str) -> bool {
        self.has_flag(text, TagFlags::ARGUMENT_WORD)
    }

    /// Returns whether this tag is unlike that of any XML document, so that it also announces a tool that is not offered.
    pub(crate) fn is_template_marker(&self, text: &str) -> bool {
        let has_word = |words| has_any_word(self.get_words(text), words);
        self.classify_purpose(text) == TagPurpose::Call
            && (has_word(&["call", "invoke"]) || self.style == TagStyle::Decorated && has_word(&["function", "tool"]))
    }

    pub(crate) fn has_word(&self, text: &str, word: &str) -> bool {
        iter_name_words(self.get_words(text)).any(|other| other.eq_ignore_ascii_case(word))
    }

    /// Returns whether this is a closing tag, or is named like one: `<|end_call|>`, `{% endcall %}`.
    #[inline(always)]
    pub(crate) fn is_end(&self, text: &str) -> bool {
        let has_end_name =
            || self.has_flag(text, TagFlags::CLOSING_WORD) || text.as_bytes()[self.span.range()].starts_with(b"{% end");
        self.is_closing
            || self.value.is_empty()
                && !self.is_self_closing
                && has_end_name()
                && !self.attributes.slice_text(text).contains('=')
    }

    /// Returns whether this tag and `other` have one name, apart from a key or a tool name in its last segment.
    #[inline(always)]
    pub(crate) fn has_same_name(&self, other: Self, text: &str) -> bool {
        let get_name = |tag: &Self| &text.as_bytes()[tag.qualified_name.range()];
        self.role.is_some() && self.role == other.role || get_name(self).eq_ignore_ascii_case(get_name(&other))
    }

    /// Returns whether this tag ends the element that `opening` begins.
    #[inline(always)]
    pub(crate) fn closes(&self, opening: Self, text: &str) -> bool {
        self.is_end(text) && (self.is_closing && self.has_same_name(opening, text) || self.has_end_name(&opening, text))
    }

    /// Returns whether the name of this tag, which is an end, refers to `opening` in another spelling.
    fn has_end_name(&self, opening: &Self, text: &str) -> bool {
        let (name, opening_name) = (self.get_words(text), opening.get_words(text));
        // `</param>` closes `<param:city>`.
        let has_segments = !opening.flags.contains(TagFlags::SINGLE_SEGMENT);
        let names = [Some(opening_name), has_segments.then(|| Some(opening_name.rsplit_once(':')?.0)).flatten()];
        let has_brackets = text.as_bytes()[self.span.start()] == text.as_bytes()[opening.span.start()];
        if self.is_closing && !name.is_empty() {
            return names.contains(&Some(name));
        }

        has_brackets
            && !opening.is_closing
            && name != opening_name
            && (!self.has_flag(text, TagFlags::STEM)
                || name.strip_prefix("end") == Some(opening_name)
                || names.into_iter().flatten().any(|other| has_equal_stem(name, other)))
    }
}
