//! Splits one row of a Markdown table or of CSV into cells.
//!
//! `csv-core` is not used: it has no input offsets for cells, and reads `a, "b, c"` as three cells.

use crate::lexer::Lexer;
use crate::span::Span;

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// The text, without quotes and outer whitespace.
    pub(super) span: Span,
    pub(super) is_quoted: bool,
    /// It contains `""` or `\|`.
    pub(super) has_escape: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The row, without outer whitespace, and the offset after its line break.
    pub(super) span: Span,
    pub(super) next_offset: usize,
    /// The input ends inside a quoted cell.
    pub(super) is_in_quote: bool,
}

/// Reads the row at `start` into `cells`. With the `delimiter` `|`, outer delimiters are optional.
#[inline]
pub(super) fn split_row(lexer: &Lexer<'_>, start: usize, delimiter: u8, cells: &mut Vec<Cell>) -> Row {
    let (text, is_markdown) = (lexer.text, delimiter == b'|');
    let is_padding = |byte: u8| matches!(byte, b' ' | b'\t' | b'\r') && byte != delimiter;
    let mut offset = lexer.skip_while(start, is_padding);
    offset += usize::from(is_markdown && lexer.has_prefix(offset, "|"));
    cells.clear();
    let mut is_in_quote = false;
    loop {
        offset = lexer.skip_while(offset, is_padding);
        let quoted_cell =
            (!is_markdown && lexer.has_prefix(offset, "\"")).then(|| parse_quoted_cell(lexer, offset, delimiter));
        let cell = if let Some(cell) = quoted_cell.flatten() {
            is_in_quote = cell.span.end() == text.len();
            offset = lexer.skip_while((cell.span.end() + 1).min(text.len()), is_padding);
            cell
        } else {
            let (cell_start, mut has_escape) = (offset, false);
            offset = lexer.skip_while(offset, |byte| byte != delimiter && byte != b'\n');
            while is_markdown && text.as_bytes()[cell_start..offset].ends_with(b"\\") && lexer.has_prefix(offset, "|") {
                has_escape = true;
                offset = lexer.skip_while(offset + 1, |byte| byte != delimiter && byte != b'\n');
            }
            Cell { span: Span::new(cell_start, offset).trim(text), is_quoted: false, has_escape }
        };
        let is_last = lexer.peek_byte(offset) != Some(delimiter);
        if !(is_last && is_markdown && cell.span.is_empty()) {
            cells.push(cell);
        }
        if is_last {
            return Row {
                span: Span::new(start, offset).trim(text),
                next_offset: (offset + 1).min(text.len()),
                is_in_quote,
            };
        }
        offset += 1;
    }
}

/// Parses the cell whose opening quote is at `start`. Returns `None` if that quote only begins its text: `"Big" sale`.
fn parse_quoted_cell(lexer: &Lexer<'_>, start: usize, delimiter: u8) -> Option<Cell> {
    let (mut offset, mut has_escape, mut has_inner_quote) = (start + 1, false, false);
    loop {
        offset =
            lexer.skip_while(offset, |byte| byte != b'"' && !(has_inner_quote && (byte == b'\n' || byte == delimiter)));
        let cell = Cell { span: Span::new(start + 1, offset), is_quoted: true, has_escape };
        if !lexer.has_prefix(offset, "\"") {
            return (!has_inner_quote).then_some(cell);
        }
        let next = lexer.peek_byte(lexer.skip_while(offset + 1, |byte| matches!(byte, b' ' | b'\r')));
        if lexer.has_prefix(offset + 1, "\"") {
            has_escape = true;
            offset += 1;
        } else if next.is_none_or(|byte| byte == delimiter || byte == b'\n') {
            return Some(cell);
        } else {
            has_inner_quote = true;
        }
        offset += 1;
    }
}
