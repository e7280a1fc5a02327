//! Blocks of `key: value` lines and bullets as candidates, in addition to bracketed values.

use super::value::{CORRECTION_CUES, ScoredCandidate};
use crate::byte_search::{find_char, get_last_line, iter_chars};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::cost::text_threshold::MAX_CLOSING_MARKER_COUNT;
use crate::index::NodeIndex;
use crate::options::Limit;
use crate::scan::{MarkupLexer, Role, Scanner, Segment};
use crate::schema::Types;
use crate::search::{Candidate, Failure, Search, get_introduction, is_example_in_refusal};
use crate::span::Span;
use crate::syntax::lines::Lines;
use crate::syntax::tape::{self, NodeKind, RepairRecord, Tape, flag};
use crate::syntax::{Input, Termination};
use crate::text::classify::{Cues, classify_text};
use crate::text::omission::is_omission_element;

impl Search<'_> {
    /// Returns whether a block of lines could contain or replace the valid `candidate`.
    fn may_conflict_with_lines(&self, candidate: &Candidate) -> bool {
        let follows_declared_label = || {
            let line = get_last_line(self.context.input[..candidate.span.start()].trim_end());
            line.starts_with(['#', '*', '-'])
                && self.context.schema.is_known_key(line.trim_matches(['#', '*', '-', ':', ' ']))
        };
        self.get_view().follows_declared_key(candidate)
            || follows_declared_label()
            || !candidate.repairs.is_empty() && starts_yaml_document(&self.context.input[..candidate.span.start()])
            || self.context.input.as_bytes()[candidate.span.end()..].contains(&b':')
    }

    /// Selects the input's only block without reading the bracketed values inside it as candidates. Returns `None`
    /// unless that block is valid and nothing else can compete with it.
    #[inline]
    pub(super) fn select_sole_block(&mut self) -> Option<Result<(), Failure>> {
        let (input, schema) = (self.context.input, self.context.schema);
        let may_be_lines = !input.starts_with(['{', '[', '<', '"']) && !input.starts_with("```j");
        if !may_be_lines
            || !self.expects_container()
            || !Lines::new(&Input::new(input, schema, 0), 0, false, false).starts_with_block()
        {
            return None;
        }
        let block = self.read_sole_block().filter(|block| self.realign_candidate(block).is_ok());
        let Some(block) = block else {
            self.buffers.tape.truncate(NodeIndex::ROOT, 0);
            self.buffers.values.clear();
            self.buffers.aligner.reset();
            return None;
        };
        self.buffers.suspended = None;
        Some(self.finalize_candidate(&block, Ok(())))
    }

    fn read_sole_block(&mut self) -> Option<Candidate> {
        let input = self.context.input;
        self.buffers.aligner.stop();
        // Only plain text may surround the block.
        let find_delimiter = |text: &str| {
            find_char(text, ['{', '[', '<', '"', '|', '(', ',', ';', '\t', '｛', '［']).map(|(offset, _)| offset)
        };
        let max_start = find_delimiter(input).unwrap_or(input.len());
        let (mut blocks, continuation_spans) = self.read_blocks(max_start);
        let block = blocks.pop().filter(|_| blocks.is_empty())?;
        if block.span.start() > max_start || find_delimiter(&input[block.span.end()..]).is_some() {
            return None;
        }
        let lexer = MarkupLexer::new(input, self.context.get_marker_table()).with_schema(self.context.schema);
        let mut scanner = Scanner::new(self.context.options.in_reasoning);
        let mut first_bracket = None;
        loop {
            match scanner.next_segment(&lexer, None) {
                Segment::ValueStart(offset) => first_bracket = first_bracket.or(Some(offset)),
                // The lines may be XML.
                Segment::Markup(span) if span.slice_text(input).starts_with('<') => return None,
                Segment::TextStart(_) | Segment::Markup(_) | Segment::LabelledFence(_) => {}
                Segment::End => break,
                _ => return None,
            }
        }
        let nodes = &self.buffers.tape.nodes;
        // `Answer: {"answer": …}` is a label and a value, and an object in a continuation line is a candidate.
        let has_competitor = first_bracket.is_some_and(|offset| {
            let is_only_field =
                nodes[block.root].kind == NodeKind::Object && tape::keys(nodes, block.root).nth(1).is_none();
            (is_only_field || nodes[block.root].kind == NodeKind::Array)
                && !input[block.span.start().min(offset)..offset].contains('\n')
                || continuation_spans.iter().any(|span| span.slice_text(input).contains(['{', '｛', '[', '<']))
        });
        let is_json = input[block.span.start()..].starts_with(['{', '[', '"']) || nodes[block.root].size == 0;
        (!has_competitor && !is_json).then_some(block)
    }

    /// Adds the blocks of lines to `entries`, unless they only comment on a bracketed value.
    pub(super) fn add_line_blocks(&mut self, entries: &mut Vec<ScoredCandidate>) -> Result<(), Limit> {
        let input = self.context.input;
        if !self.expects_container() {
            return Ok(());
        }
        let (mut blocks, continuation_spans) = self.read_blocks(self.find_max_block_start(entries));
        blocks.retain(|block| {
            self.template_spans[..self.template_spans.partition_point(|template| template.start <= block.span.start)]
                .last()
                .is_none_or(|template| template.end <= block.span.start)
        });
        // So do the lines of valid JSON that is weak because one field has a placeholder.
        blocks.retain(|block| {
            let earlier = &entries[..entries.partition_point(|entry| entry.candidate.span.start < block.span.start)];
            earlier.last().is_none_or(|entry| {
                !(entry.candidate.is_weak && entry.is_valid() && block.span.start < entry.candidate.span.end)
            })
        });
        // The last lines of truncated, indented JSON resemble a complete block.
        if let Some(truncated) = self.find_truncated_json(entries) {
            blocks.retain(|block| block.span.start <= truncated.candidate.span.start);
        }
        if blocks.is_empty() {
            return Ok(());
        }
        // Both vectors are in input order, so binary search finds the enclosing block.
        let find_enclosing_block = |entry: &ScoredCandidate| {
            let before = &blocks[..blocks.partition_point(|block| block.span.start <= entry.candidate.span.start)];
            before.last().filter(|block| entry.candidate.span.end <= block.span.end)
        };
        // An object with declared keys is a separate candidate, even if a string field could extend over it.
        let is_separate_object = |entry: &ScoredCandidate| {
            let start = entry.candidate.span.start;
            let span = continuation_spans.get(continuation_spans.partition_point(|span| span.end <= start));
            span.is_some_and(|span| span.start <= start)
                && self.buffers.tape.nodes[entry.candidate.root].kind == NodeKind::Object
                && !entry.is_reshaped
        };
        let is_independent = |entry: &ScoredCandidate| match find_enclosing_block(entry)
            .filter(|_| !is_separate_object(entry))
        {
            // `Answer: {"answer": …}` is a label and a value, not a field.
            Some(block) => {
                let fills_block = block.span.end == entry.candidate.span.end
                    && !input[block.span.start()..entry.candidate.span.start()].contains('\n');
                let is_yaml =
                    [entry.candidate.span, block.span].iter().any(|span| starts_yaml_document(&input[..span.start()]));
                let is_record_field = input[block.span.start()..].starts_with("- ")
                    && self.buffers.tape.nodes[block.root].kind == NodeKind::Array
                    && self.get_view().follows_declared_key(&entry.candidate);
                fills_block && entry.is_valid() && !entry.is_reshaped && !is_yaml && !is_record_field
            }
            None => entry.is_valid() || !self.get_view().follows_declared_key(&entry.candidate),
        };
        if entries.iter().any(|entry| entry.is_relevant && !entry.candidate.is_weak && is_independent(entry)) {
            // Only the first block after the last value competes with it, and only if presented as the result.
            let Some(last) = entries.iter().rev().find(|entry| entry.is_relevant).map(|entry| &entry.candidate) else {
                return Ok(());
            };
            let next = blocks.into_iter().find(|block| block.span.start >= last.span.end);
            // Only the preceding line can introduce the block; earlier lines may be reasoning that contains "final".
            let get_preceding_line = |block: &Candidate| {
                let line = input[..block.span.start()].trim_end().rfind('\n').unwrap_or(0);
                Candidate { span: Span::empty_at(line.max(last.span.end())), ..Candidate::default() }
            };
            let is_presented_as_answer = |block: &Candidate| {
                block.is_fenced
                    || self.has_correction_between(&get_preceding_line(block), block)
                    || self.get_view().is_example(last)
                    || self.is_quotation(last)
            };
            blocks = next.filter(is_presented_as_answer).into_iter().collect();
        } else {
            entries.clear();
            // A later block may continue one whose end is ambiguous, so it must not be selected instead.
            if let Some(index) = blocks.iter().position(|block| block.unclear_line.is_some()) {
                blocks = vec![blocks.swap_remove(index)];
            }
        }
        let has_brackets = !entries.is_empty();
        entries.reserve_exact(blocks.len());
        for block in blocks {
            let entry = self.score_candidate(block)?;
            entries.extend(Some(entry).filter(|entry| entry.is_valid() || !has_brackets));
        }
        entries.sort_by_key(|entry| entry.candidate.span.start);
        Ok(())
    }

    /// Returns the last of `entries` if it is truncated and is not part of ordinary text.
    fn find_truncated_json<'e>(&self, entries: &'e [ScoredCandidate]) -> Option<&'e ScoredCandidate> {
        entries.last().filter(|last| {
            last.is_truncated() && (!last.candidate.is_weak || last.candidate.opens_block(self.context.input))
        })
    }

    /// Returns an offset such that the blocks of lines do not change `entries`, unless one begins at or before it.
    fn find_max_block_start(&self, entries: &[ScoredCandidate]) -> usize {
        if let Some(truncated) = self.find_truncated_json(entries) {
            return truncated.candidate.span.start();
        }
        let Some(entry) = entries.iter().rfind(|entry| entry.is_relevant) else { return usize::MAX };
        let last = &entry.candidate;
        let is_independent = !last.is_weak && (entry.is_valid() || !self.get_view().follows_declared_key(last));
        if is_independent && !self.may_present_block_after(last) { last.span.start() } else { usize::MAX }
    }

    /// Returns whether `add_line_blocks` could keep a block of lines that follows `last`, the last relevant candidate.
    fn may_present_block_after(&self, last: &Candidate) -> bool {
        let (text_until_end, text_after) = self.context.input.split_at(last.span.end());
        let is_labelled_fence = |(offset, _)| {
            text_after.as_bytes()[offset..].strip_prefix(b"```").is_some_and(|rest| !matches!(rest, [] | [b'\n', ..]))
        };
        self.last_segment_start > last.span.start()
            || iter_chars(text_after, ['`']).any(is_labelled_fence)
            || get_last_line(text_until_end.trim_end()).contains("```")
            || self.get_view().is_example(last)
            || self.is_quotation(last)
            || self.cue_cache.has_cue(text_after, CORRECTION_CUES)
    }

    /// Returns `false` if no block of lines can contain or replace `candidate`, which is valid and the only one.
    pub(super) fn may_have_competing_block(&mut self, candidate: &Candidate) -> bool {
        self.may_conflict_with_lines(candidate)
            && (!self.expects_container()
                || !candidate.is_complete()
                || self.may_present_block_after(candidate)
                || !self.read_blocks(candidate.span.start()).0.is_empty())
    }

    fn expects_container(&self) -> bool {
        let schema = self.context.schema;
        schema.get_declared_types(schema.root).intersects(Types::ARRAY.union(Types::OBJECT))
    }

    /// Returns the blocks of lines, and the spans of the continuation lines and gaps inside them. Returns no block if
    /// none begins at or before the offset `max_first_start`.
    fn read_blocks(&mut self, max_first_start: usize) -> (Vec<Candidate>, Vec<Span>) {
        let input = self.context.input;
        let mut blocks: Vec<Candidate> = Vec::new();
        let mut continuation_spans = Vec::new();
        for segment in self.get_segments() {
            let inner = self.trim_markup(segment);
            let reader_input = Input::new(
                &input[..find_content_end(input, inner, segment)],
                self.context.schema,
                self.context.options.max_depth,
            );
            let markup = &input[segment.start()..inner.start()];
            let is_fenced = markup.matches("```").count() % 2 == 1;
            let mut lines = Lines::new(&reader_input, inner.start(), markup.contains("```y"), is_fenced);
            let (tape, mut previous_end) = (&mut self.buffers.tape, segment.start());
            loop {
                let (root, repair_start) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
                let max_start = if blocks.is_empty() { max_first_start } else { usize::MAX };
                let Some(block) = lines.next_block(tape, max_start) else { break };
                let text_before = &input[previous_end.min(block.span.start())..block.span.start()];
                previous_end = block.span.end();
                // Bullets after a refusal are reasons or questions, not data.
                if tape.nodes[root].kind == NodeKind::Array
                    && classify_text(text_before).intersects(Cues::POSSIBLE_REFUSAL | Cues::INPUT_REQUEST)
                {
                    continue;
                }
                // The lines after `class Resume(BaseModel):` declare fields.
                let header = get_last_line(text_before.trim_end());
                if header
                    .strip_prefix("class ")
                    .is_some_and(|rest| rest.starts_with(char::is_uppercase) && rest.ends_with(':'))
                {
                    continue;
                }
                // Labels after a request for input describe what is missing.
                let is_request = self.cue_cache.has_cue(get_introduction(text_before), Cues::INPUT_REQUEST)
                    && get_introduction(text_before).ends_with([':', '：']);
                if block.is_essay
                    || is_request
                    || is_example_in_refusal(text_before, "", self.context.schema, &self.cue_cache)
                {
                    continue;
                }
                reinterpret_scalars(self.context, tape, root);
                let is_undelimited = !input[previous_end..].trim_start().starts_with(['`', '<']);
                let is_truncated = block.is_truncated && is_undelimited;
                if is_truncated {
                    let end = NodeIndex::from_end(&tape.nodes);
                    for node_index in root
                        .iter_until(end)
                        .filter(|&node_index| tape::skip_subtree(&tape.nodes, node_index) == end)
                        .collect::<Vec<_>>()
                    {
                        tape.nodes[node_index].flags |= flag::AT_END;
                    }
                }
                blocks.push(Candidate {
                    termination: if is_truncated { Termination::Truncated } else { Termination::Closed },
                    syntax_error: block.syntax_error,
                    is_fenced: text_before
                        .trim_end()
                        .rsplit('\n')
                        .next()
                        .is_some_and(|line| line.len() > 3 && line.starts_with("```")),
                    is_undelimited,
                    unclear_line: block
                        .unclear_span
                        .or_else(|| find_trailing_call_token(self.context, tape, block.span, markup)),
                    ..Candidate::new(tape, root, repair_start, block.span)
                });
            }
            continuation_spans.append(&mut lines.continuation_spans);
        }
        (blocks, continuation_spans)
    }
}

/// Returns whether `text_before` ends with a fence or a marker after which a bracketed value is YAML, and not JSON.
fn starts_yaml_document(text_before: &str) -> bool {
    text_before.ends_with("--- ") || ["```yaml", "```yml"].iter().any(|fence| text_before.trim_end().ends_with(fence))
}

/// Reclassifies the scalars from `root` on that only resemble JSON values: a bullet that denotes omitted elements, and
/// a number whose point may be a thousands separator.
fn reinterpret_scalars(context: &ParseContext<'_>, tape: &mut Tape, root: NodeIndex) {
    for (index, node) in tape.nodes.iter_mut().enumerate().skip(root.get()) {
        if !matches!(node.kind, NodeKind::Unquoted | NodeKind::Float) {
            continue;
        }
        let text = node.body.slice_text(context.input);
        let is_bullet = || {
            context.input[..node.body.start()].trim_end_matches(' ').ends_with(['-', '*', '•', '.'])
                && !context.input[node.body.end()..].starts_with(':')
        };
        match node.kind {
            NodeKind::Unquoted if is_bullet() && is_omission_element(text) => {
                node.kind = NodeKind::Absent;
                tape.repairs.push(RepairRecord { kind: RepairKind::Truncated, span: node.body, index: index as u32 });
            }
            NodeKind::Float
                if text.len() > 3
                    && text.bytes().position(|byte| byte == b'.') == Some(text.len() - 4)
                    && context.depends_on_separator(text) =>
            {
                node.kind = NodeKind::Str;
            }
            _ => {}
        }
    }
}

/// Returns a tool-call token that follows `block` after a space or indentation, and so may be the last word of its last
/// value. `leading_markup` precedes the block; if it has a tag, the token closes that.
fn find_trailing_call_token(
    context: &ParseContext<'_>,
    tape: &Tape,
    block: Span,
    leading_markup: &str,
) -> Option<Span> {
    let input = context.input;
    let start = input.len() - input[block.end()..].trim_ascii_start().len();
    let last_node = tape.nodes.last().filter(|_| input[..start].ends_with(' ') && !leading_markup.contains('<'))?;
    let marker = MarkupLexer::new(input, context.get_marker_table()).match_marker(start)?;
    let is_text = last_node.quotes == (0, 0)
        && (matches!(last_node.kind, NodeKind::Str | NodeKind::Unquoted) || last_node.body.is_empty());
    (is_text && matches!(marker.role?, Role::CallStart | Role::Section | Role::SectionEnd | Role::Call))
        .then_some(marker.span)
}

/// Returns the end of `inner`, extended over the closing fences and tags in `segment` that may belong to a string
/// field.
fn find_content_end(input: &str, inner: Span, segment: Span) -> usize {
    let mut end = inner.end();
    for _ in 0..MAX_CLOSING_MARKER_COUNT {
        let before = input[inner.start()..end].trim_end();
        let rest = input[end..segment.end()].trim_start();
        let start = segment.end() - rest.len();
        let starts_line = input[inner.start() + before.len()..start].contains('\n');
        let length = if rest.starts_with("```") && starts_line {
            rest.len() - rest.trim_start_matches('`').len()
        } else if let Some((name, _)) = rest.strip_prefix("</").and_then(|tag| tag.split_once('>'))
            && let Some(scope) = if starts_line { Some(before) } else { before.lines().next_back() }
            && scope.contains(&format!("<{name}"))
        {
            name.len() + "</>".len()
        } else if let Some((name, text_after)) = rest.strip_prefix('<').and_then(|tag| tag.split_once('>'))
            && !starts_line
            && input[..start].ends_with(' ')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && text_after.starts_with(['\r', '\n'])
        {
            // An opening tag that ends the last line is a word of its value.
            name.len() + "<>".len()
        } else {
            break;
        };
        end = start + length;
    }
    end
}
