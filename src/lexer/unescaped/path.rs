//! Decides which valid escapes are separators in a Windows path.

use super::Backslashes;
use super::commands::is_common_command;
use super::latex::LatexContext;
use super::line::starts_with_shell_command;
use crate::cost::lexer_limit::{MAX_LOWERCASE_NAME_SPACE_COUNT, MAX_PATH_BYTES, MAX_SPACED_NAME_BYTES};
use crate::lexer::escape::{find_escapes, is_control_escape, is_escape, is_unicode_escape};

/// A component with one of these extensions is a file, so it ends its path.
const FILE_EXTENSIONS: &[&str] = &[
    "bat", "c", "cfg", "cmd", "cpp", "cs", "csv", "dll", "docx", "exe", "h", "html", "ini", "java", "jpg", "json",
    "log", "md", "pdf", "php", "png", "ps1", "py", "rs", "sql", "ts", "txt", "xlsx", "xml", "yaml", "yml", "zip",
];

/// Common first words of file names that begin with `n` and leave no word when the `n` is removed.
const COMMON_NAMES: &[&str] = &[
    "name",
    "names",
    "native",
    "net",
    "network",
    "new",
    "news",
    "nginx",
    "node",
    "nodejs",
    "note",
    "notebook",
    "notebooks",
    "notepad",
    "notes",
    "npm",
    "nuget",
    "numbers",
    "nvidia",
    "nvm",
];

/// Returns whether a field called `name` holds a path.
pub(crate) fn is_path_field_name(name: &str) -> bool {
    let has_suffix = |suffix: &str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        suffix.bytes().rev().all(|expected| letters.next().is_some_and(|letter| letter.eq_ignore_ascii_case(&expected)))
    };
    let suffixes = ["path", "paths", "file", "files", "filename", "dir", "directory", "folder"];
    let last_letter = name.bytes().rfind(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    suffixes.into_iter().any(|suffix| suffix.bytes().next_back() == last_letter && has_suffix(suffix))
        && !has_suffix("profile")
        && !has_suffix("profiles")
}

/// Returns whether `body` begins like `C:\dir`, with a single backslash.
#[inline]
pub(crate) fn starts_with_drive(body: &[u8]) -> bool {
    matches!(body, [letter, b':', b'\\', rest @ ..] if letter.is_ascii_alphabetic() && rest.first() != Some(&b'\\'))
}

/// Returns whether the backslash at `offset` follows a drive such as `C:`.
pub(crate) fn follows_drive(body: &[u8], offset: usize) -> bool {
    match &body[..offset] {
        [.., b'\\', b'n' | b't', letter, b':'] | [letter, b':'] => letter.is_ascii_alphabetic(),
        [.., previous, letter, b':'] => letter.is_ascii_alphabetic() && !previous.is_ascii_alphanumeric(),
        _ => false,
    }
}

/// Returns whether all of `body` is one path with unescaped separators.
#[inline]
pub(crate) fn is_whole_path(body: &str) -> bool {
    body.len() <= MAX_PATH_BYTES && has_path_syntax(body)
}

fn has_path_syntax(body: &str) -> bool {
    let unc_path = body.strip_prefix(r"\\");
    let text = unc_path.unwrap_or(body);
    let Some((root, relative_path)) = text.split_once('\\') else { return false };
    let has_drive = root.len() == 2 && starts_with_drive(body.as_bytes());
    if !(has_drive || (!root.is_empty() && root.chars().all(is_name_character))) {
        return false;
    }
    // A `\u` escape shows that the string was escaped, so its `\\` is one backslash.
    if unc_path.is_some() && find_escapes(text.as_bytes()).any(|(_, rest)| is_unicode_escape(rest)) {
        return false;
    }
    let is_anchored = has_drive || unc_path.is_some() || is_anchor(root);
    let is_name = |name: &str| {
        let is_whitespace = matches!(name.as_bytes(), [b'n'] | [b'n' | b'r' | b't', b' ', ..]);
        !name.is_empty() && !is_whitespace && !name.contains(|c: char| c < ' ' || "<>\"|?:/".contains(c))
    };
    let mut names = relative_path.strip_suffix('\\').unwrap_or(relative_path).split('\\');
    let mut directories = text.rsplit('\\').skip(1);
    names.all(is_name)
        && !directories.any(is_file_name)
        && (is_anchored || (!text.contains(' ') && text.rsplit('\\').next().is_some_and(is_file_name)))
}

/// Marks the separators of a `body` that satisfies [`is_whole_path`] as content.
pub(super) fn mark_whole_path(body: &[u8], backslashes: &mut Backslashes) {
    for offset in memchr::memchr_iter(b'\\', body) {
        if !is_unicode_escape(&body[offset + 1..]) {
            backslashes.mark_literal(offset);
        }
    }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | '~' | '%' | '$' | '+' | '@' | '*')
}

/// Returns the name characters at the start of `text`.
fn get_name(text: &str) -> &str {
    &text[..text.find(|character| !is_name_character(character)).unwrap_or(text.len())]
}

fn is_file_name(name: &str) -> bool {
    let is_listed = |extension: &str| {
        FILE_EXTENSIONS.iter().any(|listed_extension| listed_extension.eq_ignore_ascii_case(extension))
    };
    name.rsplit_once('.').is_some_and(|(_, extension)| is_listed(extension))
}

fn has_extension(name: &str) -> bool {
    name.trim_end_matches('.').contains('.')
}

fn is_common_name(name: &str) -> bool {
    name.split(|character: char| !character.is_ascii_lowercase())
        .next()
        .is_some_and(|word| COMMON_NAMES.contains(&word))
}

/// Returns whether `name`, as a first component, occurs only in paths: `..`, `%TEMP%`, `HKEY_USERS`.
fn is_anchor(name: &str) -> bool {
    matches!(name, "." | ".." | "~" | "HKLM" | "HKCU")
        || name.starts_with("HKEY_")
        || (name.len() > 2 && name.starts_with('%') && name.ends_with('%'))
}

fn starts_with_invalid_escape(text: &str) -> bool {
    text.strip_prefix('\\').is_some_and(|rest| !is_escape(rest.as_bytes()) && !get_name(rest).is_empty())
}

/// How likely a valid escape inside a path is to be a separator.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Confidence {
    Certain,
    /// A separator, unless the string uses the same escape as a control character.
    Likely,
    Ambiguous,
}

/// A run of components that may be a path.
struct PathCandidate {
    end: usize,
    /// The path begins with a drive, a server or an anchor.
    is_anchored: bool,
    /// The path has an invalid escape, which proves that it was not escaped.
    is_proven: bool,
    /// The separators that are also valid escapes, or that precede a raw line break.
    separators: Vec<(usize, Confidence)>,
}

/// Marks the separators of each path in `body` that has an invalid escape as content.
pub(super) fn mark_separators(body: &str, latex: &LatexContext<'_>, backslashes: &mut Backslashes) {
    let bytes = body.as_bytes();
    let mut candidates = Vec::new();
    let mut has_proven_path = false;
    let mut scanned_end = 0;
    for (offset, rest) in find_escapes(bytes) {
        if offset < scanned_end {
            continue;
        }
        let candidate = scan_path(body, scanned_end, offset);
        let escape_end = offset + 1 + usize::from(is_escape(rest));
        scanned_end = candidate.as_ref().map_or(escape_end, |candidate| candidate.end.max(escape_end));
        if let Some(candidate) = candidate.filter(|candidate| candidate.is_anchored || !latex.is_in_math_span(offset)) {
            has_proven_path |= candidate.is_proven;
            if !candidate.separators.is_empty() {
                candidates.push((follows_drive(bytes, offset) && !rest.starts_with(b"n"), candidate));
            }
        }
    }
    let mut likely_letters = Vec::new();
    for (has_drive, candidate) in candidates {
        if !(candidate.is_proven || (has_drive && has_proven_path)) {
            backslashes.is_ambiguous |= has_drive;
            continue;
        }
        for (offset, confidence) in candidate.separators {
            backslashes.mark_literal(offset);
            backslashes.is_ambiguous |= confidence == Confidence::Ambiguous;
            if confidence == Confidence::Likely && !likely_letters.contains(&bytes[offset + 1]) {
                likely_letters.push(bytes[offset + 1]);
            }
        }
    }
    backslashes.is_ambiguous |= find_escapes(bytes).any(|(offset, rest)| {
        rest.first().is_some_and(|letter| likely_letters.contains(letter)) && !backslashes.is_literal(offset)
    });
}

/// Scans the path whose first backslash is at `first_offset`. It begins no earlier than `min_start`.
fn scan_path(body: &str, min_start: usize, first_offset: usize) -> Option<PathCandidate> {
    let bytes = body.as_bytes();
    let has_drive = follows_drive(bytes, first_offset);
    let root_end = first_offset - usize::from(has_drive);
    let start = min_start + body.get(min_start..root_end)?.trim_end_matches(is_name_character).len();
    let mut name = &body[start..root_end];
    let mut offset = first_offset;
    let mut separators = Vec::new();
    let is_unc = name.is_empty() && body[offset..].starts_with(r"\\");
    if is_unc {
        name = get_name(&body[offset + 2..]);
        separators.extend([(offset, Confidence::Certain), (offset + 1, Confidence::Certain)]);
        offset += 2 + name.len();
    }
    if name.is_empty() || (is_unc && (is_common_command(name.as_bytes()) || body[offset..].starts_with(r"\\"))) {
        return None;
    }
    let is_anchored = has_drive || is_unc || is_anchor(name);
    let is_quoted = is_anchored && body[..start].ends_with(['"', '\'', '`']);
    // `A:\nx\cdot y` is a label, a newline and a formula.
    let needs_word_as_proof = !is_anchored || is_unc || body[offset..].starts_with("\\n");
    let is_whole_string = start == 0 && !body.contains(' ');
    let mut is_proven = false;
    while let Some(rest) = body[offset..].strip_prefix('\\') {
        if name.ends_with('.') && !is_anchor(name) {
            break;
        }
        let is_doubled = rest.starts_with('\\');
        let next_name = get_name(&rest[usize::from(is_doubled)..]);
        let name_end = offset + 1 + usize::from(is_doubled) + next_name.len();
        let text_after = &body[name_end..];
        if next_name.is_empty() {
            is_proven |= is_anchored && rest.is_empty();
            if is_anchored && is_proven && rest.starts_with(['\r', '\n']) {
                separators.push((offset, Confidence::Certain));
            }
            break;
        } else if is_control_escape(rest.as_bytes()) {
            if !continues_path(name, next_name, text_after) {
                break;
            }
            separators.push((offset, rate_separator(next_name, text_after, is_anchored, is_quoted, is_whole_string)));
        } else if !is_escape(rest.as_bytes()) {
            let is_word = next_name.chars().take(2).filter(|character| character.is_alphanumeric()).count() == 2
                && !is_common_command(rest.as_bytes())
                && !text_after.starts_with('{');
            is_proven |= is_word || !needs_word_as_proof;
        }
        let spaced_length =
            if is_anchored && !is_file_name(next_name) { measure_spaced_name(text_after, is_quoted) } else { 0 };
        name = &body[name_end - next_name.len()..name_end + spaced_length];
        offset = name_end + spaced_length;
    }
    Some(PathCandidate { end: offset, is_anchored, is_proven, separators })
}

/// Returns whether `name`, which begins with the letter of a control escape, can be the component after
/// `previous_name`. `text_after` follows `name`.
fn continues_path(previous_name: &str, name: &str, text_after: &str) -> bool {
    match name.as_bytes() {
        [b'b' | b'f', ..] => true,
        _ if is_file_name(previous_name) || text_after.starts_with(":\\") => false,
        [_] => starts_with_invalid_escape(text_after),
        [_, b'a'..=b'z', ..] => true,
        [] | [b'n', ..] => false,
        [_, second, ..] => second.is_ascii_digit() || b"_-.".contains(second),
    }
}

/// Returns the confidence that the backslash before `name` is a separator. `text_after` follows `name`.
fn rate_separator(
    name: &str,
    text_after: &str,
    is_anchored: bool,
    is_quoted: bool,
    is_whole_string: bool,
) -> Confidence {
    let is_inner_component = is_anchored && starts_with_invalid_escape(text_after);
    if is_quoted || is_common_name(name) || name.starts_with(['b', 'f', 'r']) {
        return Confidence::Certain;
    }
    let Some(next_line) = name.strip_prefix('n') else {
        return if is_inner_component || is_file_name(name) { Confidence::Certain } else { Confidence::Likely };
    };
    let may_begin_sentence = !has_extension(name) && text_after.starts_with([' ', '=', '(', ':']);
    if starts_with_shell_command(next_line) || may_begin_sentence || !(is_anchored || is_whole_string) {
        Confidence::Ambiguous
    } else if is_inner_component {
        Confidence::Certain
    } else {
        Confidence::Likely
    }
}

/// Returns how many bytes of `text` belong to the directory name before it, as ` Files` in `Program Files\`.
fn measure_spaced_name(text: &str, is_quoted: bool) -> usize {
    let window = &text[..text.floor_char_boundary(MAX_SPACED_NAME_BYTES)];
    let Some((words, _)) = window.split_once('\\').filter(|(words, _)| words.starts_with(' ')) else { return 0 };
    if words.ends_with(' ') || !words.chars().all(|c| is_name_character(c) || " ()".contains(c)) {
        return 0;
    }
    let next_name = get_name(&text[words.len() + 1..]);
    let is_capitalized = !words.split(' ').any(|word| word.starts_with(char::is_lowercase));
    let may_be_newline = next_name.starts_with('n') && !is_common_name(next_name) && !has_extension(next_name);
    let is_short = words.matches(' ').count() <= MAX_LOWERCASE_NAME_SPACE_COUNT;
    if is_quoted || is_capitalized || (is_short && !may_be_newline) { words.len() } else { 0 }
}
