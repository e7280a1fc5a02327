//! JSON inside `\boxed{…}`. The LaTeX around it is replaced by spaces, so that every offset stays valid in the input.

use crate::lexer::latex_text::{find_group_end, strip_font_command};
use crate::span::Span;

pub(super) const BOX_COMMAND: &str = "\\boxed{";

/// Returns `input` without the LaTeX of each box that holds a JSON object, and the span of the last such box.
pub(super) fn blank_box_markup(input: &str) -> Option<(String, Span)> {
    let first_backslash = memchr::memchr(b'\\', input.as_bytes())?;
    let first_start =
        first_backslash + memchr::memmem::find(&input.as_bytes()[first_backslash..], BOX_COMMAND.as_bytes())?;
    // After a key, the box may be inside a JSON string.
    if input[..first_start].contains("\":") {
        return None;
    }
    let (mut output, mut last_box, mut offset) = (input.to_owned(), None, first_start);
    while let Some(start) = input[offset..].find(BOX_COMMAND).map(|distance| offset + distance) {
        let content_start = start + BOX_COMMAND.len();
        let content = &input[content_start..content_start + find_group_end(&input[content_start..])?];
        offset = content_start + content.len() + 1;
        if let Some(json) = blank_commands(content).filter(|json| json.trim_start().starts_with(['{', '['])) {
            output.replace_range(start..offset, &format!("{}{json} ", " ".repeat(BOX_COMMAND.len())));
            // The `[` of a display would open an array.
            if let Some(before) = input[..start].trim_end().strip_suffix("\\[") {
                output.replace_range(before.len()..before.len() + 2, "  ");
            }
            last_box = json.contains(':').then_some(Span::new(start, offset)).or(last_box);
        }
    }
    Some((output, last_box?))
}

/// Returns `content` with spaces for the LaTeX outside its strings, or `None` if that LaTeX is unknown.
fn blank_commands(content: &str) -> Option<String> {
    let mut output = String::with_capacity(content.len());
    // For each open brace, whether it belongs to a font command.
    let mut open_braces = Vec::new();
    let (mut rest, mut is_in_string) = (content, false);
    let (mut follows_word, mut follows_markup) = (false, false);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        let mut is_markup = false;
        match c {
            '"' => is_in_string = !is_in_string,
            '\\' if is_in_string => length += rest[1..].chars().next()?.len_utf8(),
            _ if is_in_string => {}
            '\\' => {
                is_markup = true;
                if let Some(argument) = strip_font_command(rest) {
                    open_braces.push(true);
                    length = rest.len() - argument.len();
                } else if !rest[1..].starts_with(['{', '}']) {
                    let commands = ["\\left", "\\right", "\\quad", "\\,", "\\;", "\\ ", "\\\\"];
                    length = commands.iter().find(|command| rest.starts_with(**command))?.len();
                }
            }
            '{' => open_braces.push(false),
            '}' => is_markup = open_braces.pop()?,
            _ => {}
        }
        if is_markup {
            follows_markup = true;
            output.extend(std::iter::repeat_n(' ', length));
        } else {
            // An unquoted value that continues here would include the markup.
            if follows_word && follows_markup && c.is_alphanumeric() {
                return None;
            }
            if !c.is_whitespace() {
                follows_word = c.is_alphanumeric();
                follows_markup = false;
            }
            output.push_str(&rest[..length]);
        }
        rest = &rest[length..];
    }
    Some(output)
}
