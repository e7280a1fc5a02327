//! Detects a marker that is the content of a quoted YAML scalar or CSV cell.

use crate::cost::reader_limit::MAX_QUOTED_LINE_BYTES;
use crate::lexer::Lexer;
use crate::span::Span;

const CELL_DELIMITERS: [char; 3] = [',', ';', '\t'];

/// Returns whether `marker` is between quotes that open and close a value on its line.
#[cold]
pub(super) fn is_in_quoted_value(lexer: &Lexer<'_>, marker: Span) -> bool {
    let window_start = lexer.text.ceil_char_boundary(marker.start().saturating_sub(MAX_QUOTED_LINE_BYTES));
    let text_before = lexer.text[window_start..marker.start()].rsplit('\n').next().unwrap_or_default();
    let Some(quote) = find_open_quote(text_before) else { return false };
    let line_end = (marker.end()..marker.end() + MAX_QUOTED_LINE_BYTES)
        .find(|&offset| lexer.peek_byte(offset).is_none_or(|byte| byte == b'\n'));
    let text_after = line_end.and_then(|end| lexer.text.get(marker.end()..end)).unwrap_or_default().trim();
    // A bracket after the marker begins the answer, whose quotes are its own.
    !text_after.starts_with(['{', '['])
        && text_after
            .split(quote)
            .skip(1)
            .any(|rest| rest.starts_with(CELL_DELIMITERS) || rest.is_empty() && text_after.ends_with(quote))
}

/// Returns the quote that begins a value in `line` and is still open at its end.
fn find_open_quote(line: &str) -> Option<char> {
    let mut open_quote = None;
    let mut characters = line.char_indices();
    while let Some((offset, character)) = characters.next() {
        let text_before = &line[..offset];
        match (open_quote, character) {
            (Some('"'), '\\') => drop(characters.next()),
            (Some(quote), _) if quote == character => open_quote = None,
            (None, '"' | '\'') => {
                // A doubled quote reopens the value.
                let begins_value = text_before.ends_with(character)
                    || text_before.ends_with(": ")
                    || text_before.ends_with("- ")
                    || character == '"' && (text_before.is_empty() || text_before.ends_with(CELL_DELIMITERS));
                open_quote = begins_value.then_some(character);
            }
            _ => {}
        }
    }
    open_quote
}
