//! Reads and aligns regular tokens of a complete input by recursive descent, with the offset in a register.
//!
//! It appends to both tapes what the reader and the aligner would, by the same functions. At any other token it is
//! suspended: its open containers move to their stacks, they handle that token, and the next member resumes it.

use super::IncrementalAligner;
use super::exact::{self, KeyMatch};
use super::frame::Frame;
use super::lookahead::select_branch;
use crate::align::value_tape::{ValueKind, ValueTape};
use crate::context::ParseContext;
use crate::cost::RepairKind;
use crate::index::NodeIndex;
use crate::lexer::{Bracket, Lexer, Quote};
use crate::schema::{ArrayConstraints, KeyPredictor, ObjectConstraints};
use crate::span::Span;
use crate::syntax::Reader;
use crate::syntax::regular::{self, Separator};
use crate::syntax::tape::{Node, NodeKind, RepairRecord, Sink, Tape, flag};

/// The fast path is suspended at this depth, which bounds its use of the call stack.
const MAX_RECURSION_DEPTH: usize = 24;

pub(super) struct FastPath<'a> {
    context: &'a ParseContext<'a>,
    reader: &'a mut Reader,
    tape: &'a mut Tape,
    aligner: &'a mut IncrementalAligner,
    output: &'a mut ValueTape,
    /// The sizes of the reader's and the aligner's stacks, the latter without the resumed container.
    reader_depth: usize,
    aligner_depth: usize,
    /// The number of open containers inside the resumed one, and its limit.
    depth: usize,
    max_depth: usize,
    /// The offset of the last string's opening quote; 0 if there is none.
    string_offset: usize,
    /// The last node is not aligned.
    is_behind: bool,
}

impl<'a> FastPath<'a> {
    /// Continues the innermost container of `reader` and `aligner`, which has aligned all of `tape`.
    #[inline(never)]
    pub(super) fn resume(
        context: &'a ParseContext<'a>,
        reader: &'a mut Reader,
        tape: &'a mut Tape,
        aligner: &'a mut IncrementalAligner,
        output: &'a mut ValueTape,
    ) {
        let Some(mut frame) = aligner.frames.pop() else { return };
        let (offset, reader_depth, aligner_depth) = (reader.get_offset(), reader.get_depth(), aligner.frames.len());
        let max_depth = context.options.max_depth.saturating_sub(reader_depth).min(MAX_RECURSION_DEPTH);
        let mut path = Self {
            context,
            reader,
            tape,
            aligner,
            output,
            reader_depth,
            aligner_depth,
            depth: 0,
            max_depth,
            string_offset: 0,
            is_behind: false,
        };
        let end = if frame.is_object {
            path.read_members::<true>(&mut frame, offset)
        } else {
            path.read_members::<false>(&mut frame, offset)
        };
        // The reader closes this container, because the root's closing delimiter needs lookahead.
        if let Some((end, _)) = end {
            path.suspend_after_token(end, frame.is_object);
        }
        path.aligner.frames.insert(aligner_depth, frame);
        path.aligner.set_next_node(NodeIndex::from_end(&path.tape.nodes) - usize::from(path.is_behind));
        if path.string_offset > 0 {
            path.reader.set_last_string(context.input, path.string_offset);
        }
    }

    /// Reads members from `offset`. Returns the end of the last value or comma and the offset of the next token, or
    /// `None` if the path is suspended.
    #[inline(always)]
    fn read_members<const IS_OBJECT: bool>(&mut self, frame: &mut Frame, mut offset: usize) -> Option<(usize, usize)> {
        let (schema, text) = (self.context.schema, self.context.input);
        let (lexer, bytes, schema_id) = (Lexer::new(text), text.as_bytes(), frame.container.cursor.schema_id);
        let object = IS_OBJECT.then(|| schema.get_object(schema_id)).map(|object| (object, object.get_key_predictor()));
        let array = (!IS_OBJECT).then(|| schema.get_array(schema_id));
        let mut start = lexer.skip_space(offset);
        loop {
            if bytes.get(start) == Some(&b'/')
                && let Some(end) = self.skip_comment(offset, start, IS_OBJECT)
            {
                (offset, start) = (end, lexer.skip_space(end));
                continue;
            }
            if let Some((constraints, predictor)) = object {
                let Some(end) = self.read_key(bytes, frame, constraints, predictor, start) else {
                    return Some((offset, start));
                };
                start = regular::skip_space_after_colon(&lexer, end);
            }
            let first_byte = bytes.get(start).copied().unwrap_or(0);
            let value = if first_byte == b'"' {
                self.read_string::<IS_OBJECT>(&lexer, frame, array, start, Quote::Double)
            } else if first_byte == b'\'' {
                self.read_string::<IS_OBJECT>(&lexer, frame, array, start, Quote::Single)
            } else if matches!(first_byte, b'{' | b'[') {
                let end = if first_byte == b'{' {
                    self.read_container::<true>(frame, start)
                } else {
                    self.read_container::<false>(frame, start)
                };
                end.map(|end| {
                    frame.count_element(array);
                    regular::skip_separator(&lexer, end)
                })
            } else {
                self.read_word::<IS_OBJECT>(&lexer, frame, array, start)
            };
            let separator = match value {
                Ok(separator) => separator,
                Err(Exit::Suspended) => return None,
                Err(Exit::Irregular) if IS_OBJECT => {
                    self.suspend_at_value(offset, start);
                    return None;
                }
                Err(Exit::Irregular) => return Some((offset, start)),
            };
            (offset, start) = (separator.end, separator.next_offset);
            if !separator.has_comma {
                return Some((offset, start));
            }
        }
    }

    /// Lets the reader skip the comment at `start`, after the token that ends at `offset`. Returns the comment's end.
    #[cold]
    fn skip_comment(&mut self, offset: usize, start: usize, is_object: bool) -> Option<usize> {
        self.suspend_after_token(offset, is_object);
        self.reader.skip_comment(&self.context.create_reader_input(), self.tape, start, is_object)
    }

    /// Reads the key at `start`, and returns the end of its colon.
    #[inline(always)]
    fn read_key(
        &mut self,
        bytes: &[u8],
        frame: &mut Frame,
        constraints: &ObjectConstraints,
        predictor: &KeyPredictor,
        start: usize,
    ) -> Option<usize> {
        let Some(prediction) = predictor
            .match_next(frame.get_previous_index(constraints), bytes, start)
            .filter(|key| !frame.container.cursor.seen_fields.contains(key.field_index))
        else {
            return (bytes.get(start) != Some(&b'}')).then(|| self.read_unpredicted_key(frame, constraints, start))?;
        };
        let key = regular::create_quoted_node(Span::new(start + 1, prediction.end - 2));
        if prediction.is_single_quoted {
            self.tape.repair_next(RepairKind::Quotes, key.span());
        }
        frame.select_field(constraints, prediction.field_index, self.push_key(key, key.body));
        Some(prediction.end)
    }

    #[inline(never)]
    fn read_unpredicted_key(
        &mut self,
        frame: &mut Frame,
        constraints: &ObjectConstraints,
        start: usize,
    ) -> Option<usize> {
        let previous_index = frame.get_previous_index(constraints);
        let (key, key_match) = exact::match_key(self.context, start, constraints, &frame.container, previous_index)?;
        self.tape.repair_key_quotes(self.context.input.as_bytes()[start], key);
        match key_match {
            KeyMatch::Field(index) => frame.select_field(constraints, index, self.push_key(key, key.body)),
            KeyMatch::Renamed(index) => {
                self.add_repair(RepairKind::KeySpelling, key.span());
                let name = self.output.store_text(constraints.names.get(index));
                frame.select_field(constraints, index, self.push_key(key, name));
            }
            KeyMatch::MapEntry(value_id) => frame.select_map_entry(value_id, self.push_key(key, key.body)),
        }
        Some(key.span().end() + 1)
    }

    /// Appends `key` to the tape and `name` to the output. Returns the index of the key's node.
    #[inline(always)]
    fn push_key(&mut self, key: Node, name: Span) -> NodeIndex {
        let node_index = NodeIndex::from_end(&self.tape.nodes);
        self.tape.key(key);
        self.output.push_item(ValueKind::Str(name), node_index);
        node_index
    }

    /// Records a repair of the next item.
    #[inline(always)]
    fn add_repair(&mut self, kind: RepairKind, span: Span) {
        self.output.add_repair(RepairRecord { kind, span, index: self.output.items.len() as u32 });
    }

    #[inline(always)]
    fn read_string<const IS_OBJECT: bool>(
        &mut self,
        lexer: &Lexer<'_>,
        frame: &mut Frame,
        array: Option<&ArrayConstraints>,
        start: usize,
        quote: Quote,
    ) -> Result<Separator, Exit> {
        let (body, has_escapes) = regular::match_string(lexer, start, quote).ok_or(Exit::Irregular)?;
        let (node, end) = (regular::create_quoted_node(body), body.end() + 1);
        let separator = match regular::find_token_after_string(lexer, end, Bracket::from_is_object(IS_OBJECT)) {
            Some(separator) => separator,
            None => regular::find_comment_after_string(lexer.text, end).ok_or(Exit::Irregular)?,
        };
        self.string_offset = start;
        if quote == Quote::Single {
            self.tape.repair_next(RepairKind::Quotes, node.span());
        }
        if has_escapes {
            self.tape.scalar(Node { flags: flag::ESCAPES, ..node });
            self.align_last_node(frame)?;
        } else {
            self.push_scalar(lexer.text, frame, array, node)?;
        }
        Ok(separator)
    }

    #[inline(always)]
    fn read_word<const IS_OBJECT: bool>(
        &mut self,
        lexer: &Lexer<'_>,
        frame: &mut Frame,
        array: Option<&ArrayConstraints>,
        start: usize,
    ) -> Result<Separator, Exit> {
        let end = if let Some(node) = regular::match_literal(lexer, start, IS_OBJECT) {
            self.push_scalar(lexer.text, frame, array, node)?;
            node.body.end()
        } else {
            let end = regular::find_constant_end(lexer.text, start, IS_OBJECT).ok_or(Exit::Irregular)?;
            self.tape.scalar(Node::new(NodeKind::Unquoted, Span::new(start, end)));
            self.align_inexact_scalar(frame, array)?;
            end
        };
        Ok(regular::skip_separator(lexer, end))
    }

    #[inline(always)]
    fn push_scalar(
        &mut self,
        text: &str,
        frame: &mut Frame,
        array: Option<&ArrayConstraints>,
        node: Node,
    ) -> Result<(), Exit> {
        let (schema, node_index) = (self.context.schema, NodeIndex::from_end(&self.tape.nodes));
        self.tape.scalar(node);
        match exact::match_exact_scalar(schema, text, node, schema.get_flat_node(frame.container.cursor.value_id)) {
            Some(value_kind) => {
                self.output.push_item(value_kind, node_index);
                frame.count_element(array);
                Ok(())
            }
            None => self.align_inexact_scalar(frame, array),
        }
    }

    /// Aligns the last node, a scalar without escapes that `match_exact_scalar` rejects.
    #[inline(never)]
    fn align_inexact_scalar(&mut self, frame: &mut Frame, array: Option<&ArrayConstraints>) -> Result<(), Exit> {
        let node_index = NodeIndex::from_end(&self.tape.nodes) - 1;
        let node = self.tape.nodes[node_index];
        let Some((value_kind, repair)) =
            exact::match_inexact_scalar(self.context, node, frame.container.cursor.value_id)
        else {
            return self.align_last_node(frame);
        };
        if let Some(repair) = repair {
            self.add_repair(repair, node.span());
        }
        self.output.push_item(value_kind, node_index);
        frame.count_element(array);
        Ok(())
    }

    /// Passes the last node, a scalar, to the aligner.
    #[inline(never)]
    fn align_last_node(&mut self, frame: &mut Frame) -> Result<(), Exit> {
        let (nodes, depth) = (&self.tape.nodes, self.aligner_depth + 1 + self.depth);
        if self.aligner.align_last_node(self.context, nodes, self.output, frame, depth) {
            return Ok(());
        }
        self.is_behind = true;
        self.suspend_after_token(nodes[nodes.len() - 1].span().end(), frame.is_object);
        Err(Exit::Suspended)
    }

    /// Reads the container that opens at `start` inside `parent`, and returns its end offset.
    #[inline(never)]
    fn read_container<const IS_OBJECT: bool>(&mut self, parent: &Frame, start: usize) -> Result<usize, Exit> {
        let (schema, text) = (self.context.schema, self.context.input);
        let flat_node = schema.get_flat_node(parent.container.cursor.value_id);
        if self.depth >= self.max_depth {
            return Err(Exit::Irregular);
        }
        let Some(branch) = select_branch(schema, text, start, IS_OBJECT, flat_node) else {
            return Err(Exit::Irregular);
        };
        let (node_index, field) = (NodeIndex::from_end(&self.tape.nodes), parent.get_member_field(schema));
        let mut frame = self.aligner.open_frame(schema, branch, IS_OBJECT, node_index, field, self.output);
        self.tape.open(if IS_OBJECT { NodeKind::Object } else { NodeKind::Array }, start);
        self.depth += 1;
        let members_end = self.read_members::<IS_OBJECT>(&mut frame, start + 1);
        self.depth -= 1;
        if let Some((offset, delimiter_offset)) = members_end {
            let bytes = text.as_bytes();
            if bytes.get(delimiter_offset) == Some(if IS_OBJECT { &b'}' } else { &b']' })
                && frame.try_close(self.context, IS_OBJECT, self.output)
            {
                let comma = self.reader.find_comma_before(text, offset);
                if !comma.is_empty() {
                    self.tape.repair(RepairKind::ExtraComma, comma);
                }
                self.tape.close(delimiter_offset + 1, 0);
                return Ok(delimiter_offset + 1);
            }
            self.suspend_after_token(offset, IS_OBJECT);
        }
        // The containers arrive here from the innermost to the outermost.
        self.reader.insert_container(self.reader_depth, IS_OBJECT);
        self.aligner.frames.insert(self.aligner_depth, frame);
        Err(Exit::Suspended)
    }

    /// Moves the reader to `offset`, the end of an opening delimiter, a comma or a value, unless it is there already.
    #[cold]
    fn suspend_after_token(&mut self, offset: usize, is_object: bool) {
        if offset != self.reader.get_offset() {
            self.reader.continue_after_token(self.context.input, offset, is_object);
        }
    }

    /// Moves the reader to `value_offset`, after the key that follows `member_offset`.
    #[cold]
    fn suspend_at_value(&mut self, member_offset: usize, value_offset: usize) {
        self.suspend_after_token(member_offset, true);
        self.reader.continue_at_value(value_offset);
    }
}

/// The reason that the fast path does not continue after a value.
enum Exit {
    /// The value needs the reader. None of it is consumed.
    Irregular,
    /// The reader has been moved into or after the value.
    Suspended,
}
