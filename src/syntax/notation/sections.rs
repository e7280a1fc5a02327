//! Sections that begin with `[[ ## field ## ]]`, as the prompts of `dspy` request.

use super::Block;
use super::text::{get_partial_text, push_text, trim_block};
use crate::cost::RepairKind;
use crate::cost::text_threshold::MAX_CLOSING_LINE_BYTES;
use crate::lexer::Lexer;
use crate::schema::SchemaNodeId;
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape};
use crate::syntax::{Input, PartialString, Step, Termination};
use crate::text::closing::{ends_with_assistance_offer, is_closing_line};

/// The name of the marker that follows the last section.
const END_NAME: &str = "completed";

#[derive(Clone, Copy, Debug)]
pub(super) struct SectionMarker {
    pub(super) span: Span,
    pub(super) name: Span,
}

impl SectionMarker {
    pub(super) fn parse_at(lexer: &Lexer<'_>, offset: usize) -> Option<Self> {
        let skip_run = |offset: usize, symbol: u8| {
            let start = lexer.skip_while(offset, |byte| byte == b' ');
            let end = (start..start + 2).find(|&offset| lexer.peek_byte(offset) != Some(symbol)).unwrap_or(start + 2);
            (end, end - start)
        };
        let (brackets_end, bracket_count) = skip_run(offset, b'[');
        let (start, hash_count) = skip_run(brackets_end, b'#');
        // One symbol may be missing, but `[#1]` is text.
        (bracket_count > 0 && hash_count > 0 && bracket_count + hash_count > 2).then_some(())?;
        let name_end = lexer.skip_while(start, |byte| !b"#[]\n".contains(&byte));
        let (end, closing_count) = skip_run(skip_run(name_end, b'#').0, b']');
        (closing_count > 0 && name_end > start).then_some(())?;
        Some(Self { span: Span::new(offset, end), name: Span::new(start, name_end).trim(lexer.text) })
    }

    /// Returns the first marker from `offset`. `Err` is the offset from which more input may complete one.
    pub(super) fn find(lexer: &Lexer<'_>, mut offset: usize) -> Result<Self, usize> {
        loop {
            offset = memchr::memchr(b'[', &lexer.text.as_bytes()[offset..])
                .map_or(lexer.text.len(), |distance| offset + distance);
            let window = Lexer::new(lexer.text);
            match Self::parse_at(&window, offset) {
                Some(marker) => return Ok(marker),
                None if window.has_reached_end() => {
                    lexer.peek_byte(lexer.text.len());
                    return Err(offset);
                }
                None => offset += 1,
            }
        }
    }

    /// Returns whether this marker ends the value, rather than beginning a field.
    pub(super) fn is_end(self, input: &Input<'_>) -> bool {
        let name = self.name.slice_text(input.lexer.text);
        name.eq_ignore_ascii_case(END_NAME) && !input.schema.declares_key(input.schema.root, name)
    }
}

#[derive(Debug)]
pub(crate) struct SectionReader {
    /// The marker of the section that is being read, and the schema node of its value once its key is on the tape.
    marker: SectionMarker,
    schema_id: Option<SchemaNodeId>,
    /// The section has no marker before this offset.
    offset: usize,
    /// The offset at which the text may end, if a closing remark follows.
    paragraph_end: usize,
    block: Block,
}

impl SectionReader {
    pub(super) fn new(marker: SectionMarker) -> Self {
        let (offset, block) = (marker.span.end(), Block::starting_at(marker.span.start()));
        Self { marker, schema_id: None, offset, paragraph_end: offset, block }
    }

    pub(super) fn get_consumed_span(&self) -> Span {
        Span::new(self.block.span.start(), self.offset)
    }

    pub(super) fn get_partial_string(&self, input: &Input<'_>) -> Option<PartialString> {
        get_partial_text(input, Span::new(self.marker.span.end(), self.paragraph_end), self.schema_id?)
    }

    pub(super) fn run(&mut self, input: &Input<'_>, tape: &mut Tape) -> Step<Block> {
        let (schema, text) = (input.schema, input.lexer.text);
        loop {
            let schema_id = *self.schema_id.get_or_insert_with(|| {
                if self.marker.span.start == self.block.span.start {
                    tape.begin();
                    tape.repair(RepairKind::Notation, self.marker.span);
                    tape.open(NodeKind::Object, self.marker.span.start());
                }
                tape.key(Node::new(NodeKind::Str, self.marker.name));
                schema.get_member_id(schema.root, self.marker.name.slice_text(text))
            });
            let start = self.marker.span.end();
            let next = SectionMarker::find(&input.lexer, self.offset);
            let end = match next {
                Ok(next) => next.span.start(),
                Err(offset) => {
                    self.offset = offset;
                    self.paragraph_end = find_certain_end(text, Span::new(start, offset)).max(self.paragraph_end);
                    input.ensure_input_complete()?;
                    self.end_last_section(text, Span::new(start, offset))
                }
            };
            let (span, flags) = trim_block(text, Span::new(start, end));
            push_text(input, span, schema_id, flags, tape)?;
            match next {
                Ok(next) if !next.is_end(input) => *self = Self { block: self.block, ..Self::new(next) },
                _ => {
                    let closed_end = next.map_or(span.end(), |next| next.span.end());
                    self.offset = if self.block.termination == Termination::Closed { closed_end } else { text.len() };
                    self.block.span.end = self.offset as u32;
                    tape.close(self.offset, self.block.get_closing_flags());
                    return Ok(self.block);
                }
            }
        }
    }

    /// Returns the end offset of the last section, which has the text `span` and no marker after it.
    fn end_last_section(&mut self, text: &str, span: Span) -> usize {
        let mut content = span.slice_text(text).trim_end();
        self.block.is_undelimited = true;
        if text[span.end()..].starts_with("[[") || content.trim_start().is_empty() {
            self.block.termination = Termination::Truncated;
            return span.end();
        }
        content = text[span.start()..].trim_end();
        content = content.strip_suffix("|>").and_then(|rest| Some(rest.rsplit_once("<|")?.0)).unwrap_or(content);
        let closing_fence = if content.contains("\n````") { "\n````" } else { "\n```" };
        if content.matches(&closing_fence[1..]).count() % 2 == 1
            && let Some((rest, _)) =
                content.rsplit_once(closing_fence).filter(|(_, rest)| rest.is_empty() || rest.starts_with(['\n', '\r']))
        {
            content = rest;
        }
        if let Some((rest, last)) = content
            .trim_end()
            .rsplit_once('\n')
            .filter(|(rest, _)| !rest.trim().is_empty() && rest.trim_end_matches('\r').ends_with('\n'))
        {
            if is_closing_line(last) {
                content = rest;
            } else if ends_with_assistance_offer(last) {
                self.block.unclear_span =
                    Some(Span::new(span.start() + rest.len(), span.start() + content.len()).trim(text));
            }
        }
        span.start() + content.len()
    }
}

/// Returns the end offset of the part of `span` that cannot be a closing remark, a fence or a token.
fn find_certain_end(text: &str, span: Span) -> usize {
    let start = text.ceil_char_boundary(span.end().saturating_sub(MAX_CLOSING_LINE_BYTES)).max(span.start());
    let window = &text[start..span.end()];
    let paragraph = window.trim_end().rfind("\n\n").or_else(|| window.trim_end().rfind("\n\r\n"));
    let markup = window
        .rfind("\n`")
        .max(window.rfind('<').filter(|&offset| offset + 1 == window.len() || window[offset..].starts_with("<|")));
    start + [paragraph, markup].into_iter().flatten().fold(window.len(), usize::min)
}
