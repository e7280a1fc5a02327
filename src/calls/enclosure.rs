//! Determines from punctuation and keywords whether calls are in a program, a comment or a quotation.

use crate::byte_search::{find_byte, find_last_byte, get_last_line, iter_chars};
use crate::select::calls::{Enclosure, skip_markup_lines};

/// Words that open a block, in common programming languages.
#[rustfmt::skip]
const BLOCK_KEYWORDS: &[&str] = &[
    "async", "case", "catch", "class", "def", "elif", "else", "except", "finally", "fn", "for", "func", "function", "if",
    "match", "try", "while", "with",
];
/// Words that open a statement, and are followed by a name or an expression.
#[rustfmt::skip]
const STATEMENT_KEYWORDS: &[&str] = &[
    "assert", "await", "const", "def", "defer", "echo", "export", "from", "import", "lambda", "let", "local", "new",
    "package", "puts", "raise", "require", "return", "throw", "use", "val", "var", "yield",
];
/// The `STATEMENT_KEYWORDS` that take a call as their operand.
const OPERAND_KEYWORDS: &[&str] = &["assert", "await", "defer", "puts", "raise", "return", "throw", "yield"];
const COMMENT_PREFIXES: &[&str] = &["#", "//", "/*", "-- ", "<!--"];
const QUOTING_TAGS: &[&str] = &["<!--", "<blockquote", "<del>", "<example", "<q>", "<quote", "<sample"];
const QUOTATION_MARKS: &[(char, char)] =
    &[('"', '"'), ('`', '`'), ('“', '”'), ('„', '“'), ('«', '»'), ('「', '」'), ('『', '』')];

/// The input around a group of calls.
pub(super) struct Surroundings<'a> {
    /// The text before the opening markup, and after the closing markup.
    pub(super) before: &'a str,
    pub(super) after: &'a str,
    pub(super) opening_markup: &'a str,
    pub(super) closing_markup: &'a str,
    pub(super) is_fenced: bool,
}

impl Surroundings<'_> {
    /// Returns what encloses the calls. `is_expression` is true if they are unmarked and outside an array, so that a
    /// statement after them makes them part of a program.
    pub(super) fn classify(&self, has_markers: bool, is_expression: bool) -> Enclosure {
        // A fence or a line break in the opening markup separates the calls from the line before them.
        let has_own_line = self.opening_markup.starts_with("```") || self.opening_markup.starts_with("~~~");
        let line_prefix = if has_own_line { "" } else { get_last_line(self.before) };
        if (self.is_fenced || !has_markers)
            && !has_own_line
            && let Some(enclosure) = self.find_program(line_prefix)
        {
            enclosure
        } else if is_expression && self.precedes_statement() {
            Enclosure::Program
        } else if self.is_comment(line_prefix, has_markers) {
            let is_block = !has_markers && line_prefix.trim().is_empty() && self.before.trim_end().ends_with("<!--");
            if is_block { Enclosure::BlockComment } else { Enclosure::Comment }
        } else if self.is_fenced {
            Enclosure::Fence
        } else if self.is_quotation() {
            Enclosure::Quotation
        } else {
            Enclosure::None
        }
    }

    /// Returns whether anything precedes the calls but markup, a list marker, and a fence with its comments.
    pub(super) fn has_text_before(&self) -> bool {
        let text = skip_markup_lines(self.before).trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let is_list_marker = |c: char| c.is_whitespace() || c.is_ascii_digit() || "-*.:)".contains(c);
        if self.is_fenced && text.ends_with(char::is_whitespace) {
            let code = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')).map(|(_, code)| code);
            if code.is_some_and(|code| iter_code_lines(code).next().is_none()) {
                return false;
            }
        }
        !text.chars().all(is_list_marker)
    }

    /// Returns whether a line of the calls' fence follows them.
    pub(super) fn has_fenced_text_after(&self) -> bool {
        self.is_fenced
            && split_at_fence(self.closing_markup).is_none()
            && split_at_fence(self.after).is_some_and(|code| iter_code_lines(code).next().is_some())
    }

    /// Returns the kind of program that the text before the calls begins, if any.
    fn find_program(&self, line_prefix: &str) -> Option<Enclosure> {
        let start = ["```", "~~~"].iter().filter_map(|fence| find_last(self.before, fence)).max();
        let code =
            start.map_or(self.before, |start| self.before[start..].split_once('\n').map_or("", |(_, code)| code));
        let mut lines = iter_code_lines(code.strip_suffix(line_prefix).unwrap_or("")).rev();
        let indentation = count_indentation(line_prefix);
        let parent_line = (indentation > 0).then(|| lines.clone().find(|line| count_indentation(line) < indentation));
        let previous_line = lines.next();
        if [parent_line.flatten(), previous_line.filter(|_| self.is_fenced), Some(line_prefix)]
            .into_iter()
            .flatten()
            .any(opens_block)
        {
            return Some(Enclosure::Block);
        }
        // Outside a function, `return` only presents the answer.
        if previous_line.is_none() && line_prefix.trim() == "return" {
            return None;
        }
        let is_program = !line_prefix.is_empty() && is_operand(line_prefix)
            || if self.is_fenced {
                previous_line.into_iter().chain(lines).chain(iter_code_lines(line_prefix)).any(is_fenced_statement)
            } else {
                line_prefix.trim().is_empty() && previous_line.is_some_and(is_statement)
            };
        is_program.then_some(Enclosure::Program)
    }

    fn precedes_statement(&self) -> bool {
        if split_at_fence(self.closing_markup).is_some() {
            false
        } else if self.is_fenced {
            iter_code_lines(split_at_fence(self.after).unwrap_or(self.after)).any(is_fenced_statement)
        } else {
            // A method of the result, or the next line.
            self.after.strip_prefix('.').is_some_and(starts_with_call)
                || self.after.lines().next().is_some_and(|line| {
                    self.closing_markup.matches('\n').count() == 1 && (is_statement(line) || opens_block(line))
                })
        }
    }

    fn is_comment(&self, line_prefix: &str, has_markers: bool) -> bool {
        let is_open = |opening: &str, closing| {
            find_last(self.before, opening).is_some_and(|start| !self.before[start + opening.len()..].contains(closing))
        };
        let starts_quoting_tag = |offset: usize| {
            QUOTING_TAGS.iter().any(|tag| self.opening_markup.as_bytes()[offset..].starts_with(tag.as_bytes()))
        };
        let line_prefix = line_prefix.trim();
        is_open("<!--", "-->")
            || iter_chars(self.opening_markup, ['<']).any(|(offset, _)| starts_quoting_tag(offset))
            || is_open("/* ", "*/")
            || line_prefix.starts_with('>')
            || line_prefix.starts_with("//")
            // Before a marker, `#` begins a heading: `### Action:`.
            || (line_prefix == "#" || line_prefix.ends_with(" #")) && (!has_markers || self.opening_markup.starts_with('<'))
    }

    fn is_quotation(&self) -> bool {
        if self.opening_markup.starts_with(['`', '"', '\'']) && !self.opening_markup.starts_with("```") {
            return true;
        }
        if self.before.is_ascii() && find_byte(self.before.as_bytes(), *b"\"`").is_none() {
            return false;
        }
        let paragraph = ["\n\n", "```"].iter().fold(self.before, |text, separator| {
            find_last(text, separator).map_or(text, |start| &text[start + separator.len()..])
        });
        QUOTATION_MARKS.iter().any(|&(opening, closing)| {
            let is_open = || {
                if opening == closing {
                    paragraph.matches(opening).count() % 2 == 1
                } else {
                    paragraph.rfind(opening) > paragraph.rfind(closing)
                }
            };
            (self.after.contains(closing) || self.closing_markup.trim_end().ends_with(closing)) && is_open()
        })
    }
}

/// Like [`str::rfind`], which is slow to set up for a short `text`. `needle` must not be empty.
#[inline]
fn find_last(text: &str, needle: &str) -> Option<usize> {
    let (bytes, needle) = (text.as_bytes(), needle.as_bytes());
    let mut end = bytes.len();
    loop {
        end = find_last_byte(&bytes[..end], [needle[0]])?;
        if bytes[end..].starts_with(needle) {
            return Some(end);
        }
    }
}

/// Returns the part of `text` before its first fence.
fn split_at_fence(text: &str) -> Option<&str> {
    let is_fence = |&offset: &usize| text[offset..].starts_with("```") || text[offset..].starts_with("~~~");
    Some(&text[..memchr::memchr2_iter(b'`', b'~', text.as_bytes()).find(is_fence)?])
}

/// Iterates over the lines of `code` that are neither blank nor comments.
fn iter_code_lines(code: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    code.lines().filter(|line| {
        !line.trim().is_empty() && !COMMENT_PREFIXES.iter().any(|prefix| line.trim_start().starts_with(prefix))
    })
}

fn count_indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Splits `line` after its leading name, which may be qualified or empty.
fn split_name(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c)).unwrap_or(line.len()))
}

fn starts_with_call(line: &str) -> bool {
    let (name, rest) = split_name(line);
    name.contains(char::is_alphabetic) && (rest.starts_with('(') || rest.starts_with("!("))
}

/// Returns whether `line` is the header of a function, a loop or a branch.
fn opens_block(line: &str) -> bool {
    let (line, (name, rest)) = (line.trim(), split_name(line));
    let is_keyword = BLOCK_KEYWORDS.contains(&name);
    // A lower-case sentence may also open with "for" or "if", but has more words than operators.
    let is_header = || {
        rest.split_whitespace().count() <= 1
            || rest.contains(['(', '=', '<', '>', '[', '_'])
            || matches!(name, "for" | "except") && (rest.contains(" in ") || rest.contains(" as "))
            || rest.starts_with(" not ")
    };
    is_keyword && is_header() && line.ends_with([':', ')']) && !line.contains("__main__")
        || is_keyword && (line.ends_with(" do") || line.ends_with(" then"))
        || name == "def"
        || line.ends_with('{') && (is_keyword || line.contains(['(', '|']))
        || line.ends_with('|') && line.contains(" do |")
}

/// Returns whether a call after `line_prefix` is assigned, awaited, returned or passed to a function.
fn is_operand(line_prefix: &str) -> bool {
    let (prefix, (name, rest)) = (line_prefix.trim(), split_name(line_prefix));
    let is_keyword = prefix.rsplit([' ', '(']).next().is_some_and(|word| word == "await")
        || OPERAND_KEYWORDS.contains(&name) && rest.trim().is_empty();
    is_keyword
        || prefix.starts_with(">>>")
        || prefix.ends_with('(') && starts_with_call(prefix)
        || is_assignment(prefix) && prefix.ends_with(['=', '-', '+', ';', '(', '&', '|'])
}

/// Returns whether `line` begins with a target and an assignment operator: `x =`, `let x: T =`, `a, b :=`.
fn is_assignment(line: &str) -> bool {
    let Some((target, _)) = line.split_once('=').or_else(|| line.split_once(" <-")) else { return false };
    let target = target.trim().trim_end_matches([':', '+']).trim_end();
    let word_count = target.split_whitespace().filter(|word| !word.ends_with([',', ':'])).count();
    target.is_ascii()
        && !split_name(target).0.is_empty()
        && !target.contains(['`', '('])
        && (word_count <= 1 || STATEMENT_KEYWORDS.contains(&split_name(target).0))
}

/// Returns whether `line`, which is outside a fence, is certainly a statement and not a sentence.
fn is_statement(line: &str) -> bool {
    let (line, (name, rest)) = (line.trim(), split_name(line));
    matches!(name, "import" | "await") && !line.ends_with(['.', ':'])
        || name == "from" && rest.contains(" import ")
        || starts_with_call(line) && line.ends_with([')', ';', '('])
        || line.starts_with(|c: char| c.is_ascii_lowercase()) && is_assignment(line) && !line.ends_with(['.', ':'])
}

/// Returns whether `line`, which is in a fence, has the punctuation or a keyword of a statement.
fn is_fenced_statement(line: &str) -> bool {
    let line = line.trim();
    STATEMENT_KEYWORDS.contains(&split_name(line).0)
        || is_assignment(line)
        || line.ends_with(" =")
        || starts_with_call(line.trim_start_matches('?'))
        || line.ends_with([';', '{', '('])
        || line.starts_with(['.', '@']) && line.contains(char::is_alphabetic)
        || opens_block(line)
}
