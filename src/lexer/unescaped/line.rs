//! Decides the invalid escapes whose meaning depends on their line: `\'`, and a backslash before a raw line break.

use super::Backslashes;
use super::latex::LatexContext;
use crate::lexer::escape::{find_escapes, is_escaped};

const SHELL_COMMANDS: &[&str] = &[
    "apt", "apt-get", "awk", "aws", "call", "cargo", "cat", "cd", "chmod", "cls", "cmake", "copy", "cp", "curl", "del",
    "dir", "docker", "dotnet", "echo", "exit", "export", "ffmpeg", "find", "gcc", "gcloud", "git", "grep", "java",
    "kubectl", "ls", "make", "mkdir", "move", "mv", "node", "npm", "pause", "pip", "printf", "python", "python3",
    "rem", "rm", "rsync", "RUN", "sed", "set", "ssh", "start", "sudo", "tar", "touch", "type", "wget", "xcopy",
];

/// An upper bound on the length of the names in `SHELL_COMMANDS`.
const MAX_SHELL_COMMAND_BYTES: usize = 16;

pub(super) fn starts_with_shell_command(text: &str) -> bool {
    let length = text
        .bytes()
        .take(MAX_SHELL_COMMAND_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
        .count();
    SHELL_COMMANDS.contains(&&text[..length])
}

/// Marks the apostrophes and line continuations in `body` as escapes.
pub(super) fn mark_escapes(body: &str, latex: &LatexContext<'_>, backslashes: &mut Backslashes) {
    let bytes = body.as_bytes();
    // A string that contains raw line breaks does not need line continuations.
    let has_raw_line_break = memchr::memchr_iter(b'\n', bytes)
        .any(|offset| !is_escaped(bytes, offset - usize::from(bytes[..offset].ends_with(b"\r"))));
    let mut is_shell_command = false;
    let mut line_start = 0;
    while line_start < body.len() {
        let line = get_first_line(&body[line_start..]);
        let line_end = line_start + line.len();
        is_shell_command |= starts_with_shell_command(line.trim_start());
        if !is_shell_command {
            mark_apostrophes(line, line_start, latex, backslashes);
        }
        let content = line.trim_end_matches(['\r', '\n']);
        if content.len() < line.len() && is_escaped(content.as_bytes(), content.len()) {
            let offset = line_start + content.len() - 1;
            let next_line = &body[line_end..];
            let is_shell_syntax = content.ends_with(" \\")
                && (is_shell_command
                    || (next_line.starts_with([' ', '\t'])
                        && next_line.trim_start_matches([' ', '\t']).starts_with(['-', '&', '|'])));
            let is_content = has_raw_line_break || is_shell_syntax || latex.has_unescaped_command;
            if !is_content || (offset == line_start && body[..offset].ends_with("\\n")) {
                backslashes.mark_escape(offset);
            }
        } else {
            is_shell_command = false;
        }
        line_start = line_end;
    }
}

/// Returns `text` up to and including its first line break, raw or escaped.
fn get_first_line(text: &str) -> &str {
    let bytes = text.as_bytes();
    let mut offset = 0;
    while offset < bytes.len() {
        offset += match &bytes[offset..] {
            [b'\\', b'n', ..] | [b'\r', b'\n', ..] => return &text[..offset + 2],
            [b'\r' | b'\n', ..] => return &text[..=offset],
            [b'\\', b'\\', ..] => 2,
            _ => 1,
        };
    }
    text
}

/// Marks each `\'` of `line` that is an apostrophe in natural-language text as an escape.
fn mark_apostrophes(line: &str, line_start: usize, latex: &LatexContext<'_>, backslashes: &mut Backslashes) {
    let bytes = line.as_bytes();
    let mut offsets = find_escapes(bytes).filter(|(_, rest)| rest.starts_with(b"'")).peekable();
    if offsets.peek().is_none() {
        return;
    }
    // Inside a single-quoted literal, `\'` is that literal's own escape.
    let literal_start = memchr::memchr_iter(b'\'', bytes).find(|&offset| is_opening_quote(line, offset));
    let is_code = line.contains(['=', '{', '[', '|', '`', '_'])
        || bytes.array_windows().any(|&[previous, byte]| byte == b'(' && previous.is_ascii_alphanumeric());
    for (offset, _) in offsets.take_while(|&(offset, _)| literal_start.is_none_or(|start| offset < start)) {
        let text_after = &line[offset + 2..];
        let is_inside_word =
            line[..offset].ends_with(char::is_alphanumeric) && text_after.starts_with(char::is_alphabetic);
        let is_accent = latex.has_unescaped_command && text_after.starts_with(['a', 'e', 'i', 'o', 'u']);
        if (is_inside_word || !is_code) && !is_accent {
            backslashes.mark_escape(line_start + offset);
        }
    }
}

/// Returns whether the `'` at `offset` is unescaped and follows no word, or only a prefix such as Python's `f`.
fn is_opening_quote(line: &str, offset: usize) -> bool {
    let text_before = &line[..offset];
    let before_prefix = text_before.strip_suffix(['b', 'f', 'r', 'u']).unwrap_or(text_before);
    !before_prefix.ends_with(char::is_alphanumeric) && !is_escaped(line.as_bytes(), offset)
}
