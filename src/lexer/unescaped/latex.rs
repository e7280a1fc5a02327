//! Decides which valid escapes are LaTeX commands or row breaks.

use super::Backslashes;
pub(crate) use super::commands::MAX_COMMAND_BYTES;
use super::commands::{Command, classify_command, get_name, is_common_command};
use super::math::{self, Delimiter, MathSpan, MathSpans};
use crate::cost::lexer_limit::MAX_DOLLAR_DISTANCE_BYTES;
use crate::lexer::escape::{find_escapes, is_control_escape, is_escaped};

/// Returns whether the valid escape at `offset` may be a command in a body that is otherwise strict JSON.
#[inline(always)]
pub(in crate::lexer) fn is_suspicious(body: &[u8], offset: usize) -> bool {
    let rest = &body[offset + 1..];
    rest.get(1).is_some_and(u8::is_ascii_lowercase) && is_control_escape(rest) && may_be_command(body, offset)
}

fn may_be_command(body: &[u8], offset: usize) -> bool {
    match classify_command(&body[offset + 1..]) {
        Some(Command::Distinct) => true,
        Some(Command::Contextual) => !is_indentation(body, offset),
        Some(Command::Relation) => body[offset.saturating_sub(MAX_DOLLAR_DISTANCE_BYTES)..offset].contains(&b'$'),
        Some(Command::Indistinct) | None => false,
    }
}

/// Returns whether the escape at `offset` is `\t` with only whitespace between it and an escaped newline. At the start
/// of the body, a distinct command is not indentation.
fn is_indentation(body: &[u8], offset: usize) -> bool {
    if body[offset + 1] != b't' {
        return false;
    }
    let mut text_before = &body[..offset];
    loop {
        text_before = match text_before {
            [] => return classify_command(&body[offset + 1..]) != Some(Command::Distinct),
            [rest @ .., b' ' | b'\t'] => rest,
            [rest @ .., b'\\', b't'] if !is_escaped(body, rest.len()) => rest,
            [rest @ .., b'\\', b'n'] => return !is_escaped(body, rest.len()),
            _ => return false,
        };
    }
}

/// The evidence of LaTeX in one string body.
pub(super) struct LatexContext<'a> {
    body: &'a [u8],
    spans: MathSpans,
    /// The body is a valid JSON string.
    is_strict: bool,
    /// The body has a command that was provably not escaped.
    pub(super) has_unescaped_command: bool,
    /// The body has a correctly escaped backslash that is not a row break.
    has_escaped_backslash: bool,
}

impl<'a> LatexContext<'a> {
    pub(super) fn new(body: &'a [u8], is_strict: bool) -> Self {
        let has_unescaped_command = find_escapes(body).any(|(offset, rest)| {
            let is_distinct = || classify_command(rest) == Some(Command::Distinct) && !rest.starts_with(b"n");
            is_common_command(rest) || (is_distinct() && !is_indentation(body, offset))
        });
        let has_escaped_backslash = math::has_escaped_backslash(body, false);
        Self { body, spans: MathSpans::new(body, is_strict), is_strict, has_unescaped_command, has_escaped_backslash }
    }

    pub(super) fn is_in_math_span(&self, offset: usize) -> bool {
        self.spans.find_span(offset).is_some()
    }

    /// Returns whether the LaTeX in `span`, or outside all spans for `None`, is written without escaped backslashes.
    fn is_unescaped(&self, span: Option<&MathSpan>) -> bool {
        span.map_or(self.has_unescaped_command && !self.has_escaped_backslash, |span| !span.has_escaped_backslash)
    }

    pub(super) fn mark_commands(&self, backslashes: &mut Backslashes) {
        for (offset, rest) in find_escapes(self.body) {
            if rest.starts_with(b"\\") {
                if self.is_row_break(offset) {
                    backslashes.mark_literal(offset);
                    backslashes.mark_literal(offset + 1);
                }
            } else if !backslashes.is_literal(offset)
                && let Some(command) = classify_command(rest)
            {
                match self.is_command(offset, command) {
                    Some(true) => backslashes.mark_literal(offset),
                    Some(false) => {}
                    None => backslashes.is_ambiguous |= !self.is_strict,
                }
            }
        }
    }

    /// Returns whether the `\\` at `offset` is two backslashes of content.
    fn is_row_break(&self, offset: usize) -> bool {
        let span = self.spans.find_span(offset);
        let is_display = span.is_some_and(|span| span.delimiter == Delimiter::Bracket);
        !self.is_strict && (self.has_unescaped_command || is_display) && self.is_unescaped(span)
    }

    /// Returns whether the escape at `offset` is the `command` that it spells, or `None` if both are plausible.
    fn is_command(&self, offset: usize, command: Command) -> Option<bool> {
        let span = self.spans.find_span(offset);
        let is_unescaped = self.is_unescaped(span);
        let text_before = &self.body[..offset];
        let rest = &self.body[offset + 1..];
        let is_inline = span.is_some_and(MathSpan::is_inline);
        let follows_operator = text_before.last().is_some_and(|byte| b" =+-({_^".contains(byte));
        let is_assigned = rest[get_name(rest).len()..].trim_ascii_start().starts_with(b"=");
        match command {
            Command::Distinct if rest.starts_with(b"n") => {
                Some((is_unescaped || self.has_unescaped_command) && (!is_assigned || rest.starts_with(b"not=")))
            }
            Command::Distinct => Some(!is_indentation(self.body, offset) || is_unescaped),
            Command::Contextual if is_indentation(self.body, offset) => {
                let is_display = span.is_some_and(|span| span.delimiter == Delimiter::Bracket);
                let is_formula = self.has_unescaped_command && (span.is_some() || offset == 0);
                Some(is_unescaped && (is_display || is_formula))
            }
            Command::Contextual if is_unescaped => Some(true),
            Command::Contextual if self.has_unescaped_command && !self.is_strict => {
                (!rest.starts_with(b"t")).then_some(true)
            }
            Command::Relation => Some(is_unescaped && !is_assigned && (is_inline || follows_operator)),
            Command::Indistinct if is_unescaped && (is_inline || follows_operator) => None,
            Command::Contextual | Command::Indistinct => Some(false),
        }
    }
}
