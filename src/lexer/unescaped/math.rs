//! Finds the math spans in a string body.

use std::ops::Range;

use super::commands::{classify_command, get_name};
use crate::byte_search::find_byte;
use crate::lexer::escape::{find_escapes, is_escaped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delimiter {
    Dollar,
    DoubleDollar,
    /// `\(…\)`
    Parenthesis,
    /// `\[…\]`
    Bracket,
    /// `\begin{…}…\end{…}`
    Environment,
}

#[derive(Clone, Debug)]
pub(super) struct MathSpan {
    range: Range<usize>,
    pub(super) delimiter: Delimiter,
    /// The span contains a correctly escaped backslash that is not a row break.
    pub(super) has_escaped_backslash: bool,
}

impl MathSpan {
    fn new(body: &[u8], range: Range<usize>, delimiter: Delimiter) -> Self {
        let text = &body[range.clone()];
        let has_escaped_backslash = has_escaped_backslash(text, false)
            && has_escaped_backslash(text, text.windows(7).any(|window| window == b"\\begin{"));
        Self { range, delimiter, has_escaped_backslash }
    }

    pub(super) fn is_inline(&self) -> bool {
        matches!(self.delimiter, Delimiter::Dollar | Delimiter::Parenthesis)
    }
}

/// Two sorted lists of disjoint spans. They are found separately, so an unmatched `$` does not hide a `\(…\)`.
pub(super) struct MathSpans([Vec<MathSpan>; 2]);

impl MathSpans {
    pub(super) fn new(body: &[u8], is_strict: bool) -> Self {
        Self([find_backslash_spans(body), find_dollar_spans(body, is_strict)])
    }

    pub(super) fn find_span(&self, offset: usize) -> Option<&MathSpan> {
        self.0.iter().find_map(|spans| {
            let span = spans.get(spans.partition_point(|span| span.range.end <= offset))?;
            span.range.contains(&offset).then_some(span)
        })
    }
}

/// Returns whether `text` has a `\\` that is not a row break.
pub(super) fn has_escaped_backslash(text: &[u8], has_environment: bool) -> bool {
    find_escapes(text).any(|(_, rest)| {
        rest.strip_prefix(b"\\").is_some_and(|text_after| {
            !(starts_with_space(text_after) || (has_environment && starts_with_row(text_after)))
        })
    })
}

/// Returns whether `text`, which follows `\\` in an environment, begins a row and not the name of a command.
fn starts_with_row(text: &[u8]) -> bool {
    match text {
        [b'[', b'0'..=b'9', ..] | [b'0'..=b'9' | b'-' | b'&', ..] => true,
        [b'\\', rest @ ..] => get_name(rest).len() > 1,
        _ => get_name(text).len() == 1,
    }
}

/// Returns whether `text` is empty or begins with whitespace, raw or escaped.
fn starts_with_space(text: &[u8]) -> bool {
    match text {
        [b'\\', rest @ ..] => matches!(rest, [b'n' | b'r' | b't', ..]) && classify_command(rest).is_none(),
        _ => text.first().is_none_or(u8::is_ascii_whitespace),
    }
}

/// Returns whether `text` ends with whitespace, raw or escaped.
fn ends_with_space(text: &[u8]) -> bool {
    match text {
        [.., b'n' | b'r' | b't'] => is_escaped(text, text.len() - 1),
        _ => text.last().is_some_and(u8::is_ascii_whitespace),
    }
}

fn find_backslash_spans(body: &[u8]) -> Vec<MathSpan> {
    let mut spans = Vec::new();
    let mut open_span = None;
    let mut environment_depth = 0_usize;
    for (offset, rest) in find_escapes(body) {
        let open_delimiter = open_span.map(|(_, delimiter)| delimiter);
        let mut is_closed = false;
        match (rest, open_delimiter) {
            (_, None | Some(Delimiter::Environment)) if rest.starts_with(b"begin{") => {
                open_span.get_or_insert((offset, Delimiter::Environment));
                environment_depth += 1;
            }
            (_, Some(Delimiter::Environment)) if rest.starts_with(b"end{") => {
                environment_depth -= 1;
                is_closed = environment_depth == 0;
            }
            (_, Some(Delimiter::Environment)) => {}
            ([b'(', ..], _) => open_span = Some((offset, Delimiter::Parenthesis)),
            ([b'[', ..], _) => open_span = Some((offset, Delimiter::Bracket)),
            ([b')', ..], Some(Delimiter::Parenthesis)) | ([b']', ..], Some(Delimiter::Bracket)) => is_closed = true,
            // The opening delimiter was part of a regular expression in a string literal.
            ([b'"', ..], _) => open_span = None,
            _ => {}
        }
        if let Some((start, delimiter)) = open_span.take_if(|_| is_closed) {
            spans.push(MathSpan::new(body, start..offset + 2, delimiter));
        }
    }
    spans
}

/// Finds `$$…$$`, and `$…$` by Pandoc's rule: no space inside either delimiter, and no digit after the second.
fn find_dollar_spans(body: &[u8], is_strict: bool) -> Vec<MathSpan> {
    let mut spans = Vec::new();
    let mut open_span: Option<(usize, Delimiter)> = None;
    let mut next_offset = 0;
    for offset in memchr::memchr_iter(b'$', body) {
        if offset < next_offset || body[..offset].ends_with(b"\\") {
            continue;
        }
        let text_after = &body[offset + 1..];
        let is_double = text_after.starts_with(b"$");
        let closed_span = open_span.take().filter(|&(start, delimiter)| {
            let content = &body[start..offset];
            let is_closing = match delimiter {
                Delimiter::Dollar => {
                    !ends_with_space(content)
                        && !text_after.first().is_some_and(u8::is_ascii_digit)
                        && !(if is_strict { has_newline_escape(content) } else { has_blank_line(content) })
                }
                _ => is_double,
            };
            is_closing && !(is_strict && has_quote(content))
        });
        let is_inline = closed_span.is_some_and(|(_, delimiter)| delimiter == Delimiter::Dollar);
        next_offset = offset + 1 + usize::from(is_double && !is_inline);
        if let Some((start, delimiter)) = closed_span {
            spans.push(MathSpan::new(body, start..next_offset, delimiter));
        } else if is_double {
            open_span = Some((offset, Delimiter::DoubleDollar));
        } else if !starts_with_space(text_after) {
            open_span = Some((offset, Delimiter::Dollar));
        }
    }
    spans
}

/// Returns whether `text` has a `\n` that begins no command.
fn has_newline_escape(text: &[u8]) -> bool {
    find_escapes(text).any(|(_, rest)| rest.starts_with(b"n") && classify_command(rest).is_none())
}

fn has_blank_line(text: &[u8]) -> bool {
    find_byte(text, *b"\n").is_some_and(|offset| text[offset..].windows(2).any(|window| window == b"\n\n"))
        || find_escapes(text).any(|(offset, rest)| rest.starts_with(b"n\\n") && starts_with_space(&text[offset + 2..]))
}

/// Returns whether `text` has a quote other than a prime, as in `f'(x)`.
fn has_quote(text: &[u8]) -> bool {
    text.array_windows().any(|&[previous, byte]| match byte {
        b'"' | b'`' => true,
        b'\'' => !(previous.is_ascii_alphabetic() || b"')}".contains(&previous)),
        _ => false,
    })
}
