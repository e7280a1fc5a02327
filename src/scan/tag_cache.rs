//! Memoizes the lexing and classification of tags in angle brackets, for each thread.
//!
//! A model writes the same few tags in every response, and the scanner and the readers visit each of them several times.

use std::cell::RefCell;

use foldhash::HashMap;

use super::markup::{Delimiter, MarkupLexer};
use super::tag::{Marker, parse_simple_tag};
use crate::byte_search::find_byte;
use crate::span::Span;
use crate::steps::count_steps;

/// Longer tags are not cached.
const MAX_CACHED_TAG_BYTES: usize = 64;
/// The cache is cleared when it has this many entries.
const MAX_ENTRY_COUNT: usize = 256;

/// What the text from a `<` to the next `>` is, whatever surrounds it.
#[derive(Clone, Copy)]
struct Entry {
    /// The tag at offset 0, or `None` if the text is not a tag or the result depends on what follows it.
    tag: Option<Marker>,
    may_be_reasoning: bool,
}

impl Entry {
    #[cold]
    fn from_text(lexer: &MarkupLexer<'_>, text: &str) -> Self {
        let lexer = MarkupLexer::new(text, lexer.table);
        let tag = parse_simple_tag(&lexer, lexer.table, 0).filter(|_| !lexer.has_reached_end());
        Self {
            tag: tag.map(|tag| tag.precompute_flags(text)),
            may_be_reasoning: lexer.match_builtin_reasoning(0).is_some() || lexer.has_reached_end(),
        }
    }
}

impl MarkupLexer<'_> {
    /// Calls `read_entry` with the entry for the `<` at `offset`. Returns `None` if that text cannot be cached.
    #[inline]
    fn read_cache<R>(&self, offset: usize, read_entry: impl Fn(&Entry) -> Option<R>) -> Option<R> {
        thread_local!(static CACHE: RefCell<HashMap<Box<[u8]>, Entry>> = RefCell::default());
        if self.table.lacks_builtin_rows {
            return None;
        }
        let rest = &self.text.as_bytes()[offset..];
        let key = &rest[..=find_byte(&rest[..rest.len().min(MAX_CACHED_TAG_BYTES)], *b">")?];
        count_steps(key.len());
        let result = CACHE.try_with(|cache| {
            let mut cache = cache.borrow_mut();
            if let Some(entry) = cache.get(key) {
                return read_entry(entry);
            }
            if cache.len() == MAX_ENTRY_COUNT {
                cache.clear();
            }
            let entry = Entry::from_text(self, &self.text[offset..offset + key.len()]);
            cache.insert(key.into(), entry);
            read_entry(&entry)
        });
        result.ok()?
    }

    /// Returns the result of [`parse_simple_tag`] for the `<` at `offset`, or `None` if the cache cannot determine it.
    #[inline]
    pub(super) fn find_cached_tag(&self, offset: usize) -> Option<Marker> {
        self.read_cache(offset, |entry| entry.tag.map(|tag| tag.shift_spans(offset)))
    }

    /// Like [`Self::match_delimiter`], and faster at a tag that is cached.
    #[inline]
    pub(super) fn match_delimiter_with_cache(&self, offset: usize) -> Option<(Delimiter, Span)> {
        match self.peek_byte(offset)? {
            _ if self.table.has_user_markers() => self.match_delimiter(offset),
            b'<' if self.read_cache(offset, |entry| Some(entry.may_be_reasoning)) == Some(false) => None,
            byte if byte.is_ascii_alphanumeric() => None,
            _ => self.match_delimiter(offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::markers::SharedTable;
    use super::super::tag::parse_tag;
    use super::super::tag_name::TagFlags;
    use super::*;

    #[test]
    fn cached_results_equal_uncached_results() {
        let table = SharedTable::default();
        let tags = [
            "<tool_call>",
            "</arg_key>",
            "<｜tool▁calls▁end｜>",
            "<function=get_time>",
            "<function=get_time{}>",
            r#"<invoke name="a>b">"#,
            r#"<|open|>call tool="get_time"<|sep|>"#,
            "<|channel|>analysis<|message|>",
            "<|channel|>final<|message|>",
            "<think>",
            "< 3 and 4 >",
        ];
        let numbered_tags = (0..2 * MAX_ENTRY_COUNT).map(|index| format!("<item{index}>"));
        for tag in tags.map(String::from).into_iter().chain(numbered_tags) {
            for (prefix, suffix) in [("", ""), ("Text. ", " More text."), ("`", "`")] {
                let (text, offset) = (format!("{prefix}{tag}{suffix}"), prefix.len());
                let [cached_lexer, lexer] = [(); 2].map(|()| MarkupLexer::new(&text, &table));
                let format_marker = |marker: Option<Marker>| {
                    format!("{:?}", marker.map(|marker| Marker { flags: TagFlags::empty(), ..marker }))
                };
                let expected = format_marker(parse_tag(&lexer, &table, offset));
                assert_eq!(format_marker(cached_lexer.match_marker(offset)), expected, "{text}");
                assert_eq!(cached_lexer.match_delimiter_with_cache(offset), lexer.match_delimiter(offset), "{text}");
                assert_eq!(cached_lexer.has_reached_end(), lexer.has_reached_end(), "{text}");
            }
        }
    }
}
