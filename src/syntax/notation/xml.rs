//! XML as models write it. The schema decides which elements are objects, arrays and text, so a string may contain any
//! tag, and a stray `<` or `&`.

use super::Block;
use super::text::{get_element_id, get_partial_text, push_text, trim_block};
use super::xml_schema::{Content, classify_content, find_field, find_key, get_undeclared_id, is_leaf_type};
use super::xml_tag::{Tag, TagKind};
use crate::cost::RepairKind;
use crate::cost::notation_limit::MAX_XML_TAG_BYTES;
use crate::lexer::xml::{CDATA_END, CDATA_START};
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::syntax::{Input, PartialString, Step, Stop, Termination};
use crate::text::omission::{is_certain_omission, is_omission_element};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FrameKind {
    Object,
    Array,
    /// Adjacent elements with one name, which form an array without an element of its own.
    Repetition,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    kind: FrameKind,
    /// The name of its element; empty for a root that has none. For a repetition, the repeated name.
    name: Span,
    schema_id: SchemaNodeId,
    member_count: usize,
    /// The key of its first child element, and the name of its last.
    first_name: Span,
    last_name: Span,
    /// A bit for each of the first declared fields that has occurred.
    seen_fields: u64,
}

/// An element whose content is text.
#[derive(Clone, Copy, Debug)]
struct Leaf {
    tag: Tag,
    schema_id: SchemaNodeId,
    /// The schema node of the array that it begins if the next element has the same name.
    array_id: Option<SchemaNodeId>,
    /// The number of open elements in the text that have its name.
    depth: usize,
    /// The offset of the next field, which ends the text if it has no closing tag.
    fallback_end: Option<usize>,
    /// The offset of the first `&` or CDATA section.
    encoded_offset: Option<usize>,
    is_in_cdata: bool,
}

#[derive(Debug)]
pub(crate) struct XmlReader {
    offset: usize,
    /// The root, until it is opened: its element and its kind.
    root: Option<(Option<Tag>, NodeKind, SchemaNodeId)>,
    frames: Vec<Frame>,
    leaf: Option<Leaf>,
    block: Block,
}

impl Frame {
    /// Returns whether `tag` has the key of the first child element.
    fn is_first_member(&self, input: &Input<'_>, tag: Tag) -> bool {
        Tag { name: find_key(input, tag, self.schema_id), ..tag }.has_name(self.first_name, input.lexer.text)
    }

    fn has_field(&self, index: usize) -> bool {
        self.seen_fields.unbounded_shr(index as u32) & 1 == 1
    }
}

impl XmlReader {
    /// Creates a reader for the value at `start`, which has the element `root` or begins with its first member.
    pub(super) fn new(start: usize, root: Option<Tag>, kind: NodeKind, schema_id: SchemaNodeId) -> Self {
        let (frames, block) = (Vec::with_capacity(4), Block::starting_at(start));
        Self { offset: start, root: Some((root, kind, schema_id)), frames, leaf: None, block }
    }

    pub(super) fn get_consumed_span(&self) -> Span {
        Span::new(self.block.span.start(), self.offset)
    }

    pub(super) fn get_partial_string(&self, input: &Input<'_>) -> Option<PartialString> {
        let leaf = self.leaf.filter(|leaf| leaf.array_id.is_none())?;
        let end = [leaf.fallback_end, leaf.encoded_offset].into_iter().flatten().fold(self.offset, usize::min);
        get_partial_text(input, Span::new(leaf.tag.span.end(), end), leaf.schema_id)
    }

    pub(super) fn run(&mut self, input: &Input<'_>, tape: &mut Tape) -> Step<Block> {
        if let Some((tag, kind, schema_id)) = self.root.take() {
            let start = Span::empty_at(self.offset);
            let tag = tag.unwrap_or(Tag { kind: TagKind::Opening, span: start, name: start, attributes: start });
            tape.begin();
            tape.repair(RepairKind::Notation, tag.span);
            self.open_container(input, tag, kind, schema_id, tape)?;
        }
        while let Some(&frame) = self.frames.last() {
            match self.leaf {
                Some(leaf) => self.read_leaf(input, leaf, tape)?,
                None => self.read_child(input, frame, tape)?,
            }
        }
        self.block.span.end = self.offset as u32;
        Ok(self.block)
    }

    /// Reads what follows the last child of `frame`.
    #[inline]
    fn read_child(&mut self, input: &Input<'_>, frame: Frame, tape: &mut Tape) -> Step {
        let (lexer, text) = (&input.lexer, input.lexer.text);
        let start = lexer.skip_space(self.offset);
        let tag = Tag::parse_at(lexer, start);
        input.ensure_input_complete()?;
        match tag {
            Some(tag) if tag.kind == TagKind::Comment => {
                let is_omission = frame.kind != FrameKind::Object && is_certain_omission(tag.span.slice_text(text));
                tape.repair(if is_omission { RepairKind::Truncated } else { RepairKind::Comment }, tag.span);
                self.offset = tag.span.end();
            }
            // The next element of an array begins, although this one was not closed.
            Some(tag) if tag.is_element() && self.is_next_record(input, frame, tag) => {
                tape.repair(RepairKind::MissingCloser, Span::empty_at(self.offset));
                self.close_container(flag::UNCLOSED, tape);
            }
            Some(tag) if tag.is_element() && self.is_member(input, frame, tag) => {
                self.read_element(input, frame, tag, tape)?;
            }
            _ if frame.kind == FrameKind::Repetition => self.close_container(0, tape),
            Some(tag) if tag.kind == TagKind::Closing && tag.has_name(frame.name, text) => {
                self.offset = tag.span.end();
                self.close_container(0, tape);
            }
            Some(tag) if tag.kind == TagKind::Closing && self.is_open(tag, text) => {
                tape.repair(RepairKind::MissingCloser, Span::empty_at(self.offset));
                self.close_container(flag::UNCLOSED, tape);
            }
            None if start == text.len() || is_truncated_tag(input, start) => {
                let is_complete = start == text.len() && frame.name.is_empty();
                self.block.is_undelimited = is_complete;
                let is_in_opening_tag = start < text.len() && !lexer.has_prefix(start, "</");
                if !is_complete {
                    self.end_input(
                        if is_in_opening_tag { Termination::Truncated } else { Termination::Open },
                        text,
                        tape,
                    );
                }
                self.close_all(tape);
            }
            _ if frame.name.is_empty() => self.skip_gap(input, frame, start, tape)?,
            _ => {
                let end = lexer.skip_while(start + 1, |byte| byte != b'<');
                input.ensure_input_complete()?;
                let span = Span::new(start, end).trim(text);
                if is_omission_element(span.slice_text(text)) {
                    tape.repair(RepairKind::Truncated, span);
                } else {
                    self.block.syntax_error.get_or_insert((span, "an element or the closing tag of its parent"));
                }
                self.offset = end;
            }
        }
        Ok(())
    }

    #[inline]
    fn is_next_record(&self, input: &Input<'_>, frame: Frame, tag: Tag) -> bool {
        frame.kind == FrameKind::Object
            && tag.has_name(frame.name, input.lexer.text)
            && !input.schema.declares_key(frame.schema_id, tag.name.slice_text(input.lexer.text))
            && matches!(self.frames[..], [.., Frame { kind: FrameKind::Array | FrameKind::Repetition, .. }, _])
    }

    fn is_open(&self, tag: Tag, text: &str) -> bool {
        self.frames.iter().any(|frame| frame.kind != FrameKind::Repetition && tag.has_name(frame.name, text))
    }

    /// Returns whether the element `tag` continues `frame`. A frame that has no element ends at any other.
    #[inline]
    fn is_member(&self, input: &Input<'_>, frame: Frame, tag: Tag) -> bool {
        let text = input.lexer.text;
        match frame.kind {
            FrameKind::Repetition => tag.has_name(frame.name, text),
            _ if !frame.name.is_empty() || frame.member_count == 0 => true,
            FrameKind::Array => frame.is_first_member(input, tag),
            // The first field begins another value, or the next element of the expected array.
            FrameKind::Object if frame.is_first_member(input, tag) => false,
            FrameKind::Object => {
                let name = tag.name.slice_text(text);
                input.schema.declares_key(frame.schema_id, name) || self.is_closed_element(input, tag)
            }
        }
    }

    /// Returns whether the undeclared element `tag` is closed and is not reasoning or a token, such as `<end_of_turn>`.
    fn is_closed_element(&self, input: &Input<'_>, tag: Tag) -> bool {
        let (text, name) = (input.lexer.text, tag.name.slice_text(input.lexer.text));
        let is_closed = || {
            let closing_tag = ["</", name, ">"].concat();
            input.may_grow
                || input.lexer.with_lookahead(self.offset, |lexer| {
                    lexer.find(self.offset, &closing_tag).is_some() || lexer.text.len() < text.len()
                })
        };
        !["think", "thought", "scratchpad"].iter().any(|word| name.contains(word))
            && (tag.kind == TagKind::Empty || is_closed())
    }

    /// Skips the text at `start` up to the next member of `frame`, a root that has no element, or else ends the value.
    fn skip_gap(&mut self, input: &Input<'_>, frame: Frame, start: usize, tape: &mut Tape) -> Step {
        let (lexer, text) = (&input.lexer, input.lexer.text);
        let mut offset = start;
        let next_member = loop {
            offset = lexer.skip_while(offset, |byte| !matches!(byte, b'<' | b'{'));
            let tag = Tag::parse_at(lexer, offset);
            // The opening tag of an absent field is damaged.
            if let Some(tag) = tag.filter(|tag| {
                tag.kind == TagKind::Closing
                    && !text[..offset].ends_with('`')
                    && self.is_absent_field(input, Tag { kind: TagKind::Opening, ..*tag })
            }) {
                self.block.syntax_error.get_or_insert((tag.span, "an opening tag before this closing tag"));
            }
            match tag.filter(|tag| tag.is_element()) {
                _ if lexer.peek_byte(offset).is_none() || lexer.has_prefix(lexer.skip_space(offset + 1), "\"") => {
                    break None;
                }
                Some(tag) if frame.is_first_member(input, tag) => {
                    break (frame.kind == FrameKind::Array).then_some(offset);
                }
                // A tag in a code span only mentions the field.
                Some(tag)
                    if offset > start
                        && input
                            .schema
                            .declares_key(frame.schema_id, find_key(input, tag, frame.schema_id).slice_text(text))
                        && !text[..offset].ends_with('`') =>
                {
                    break Some(offset);
                }
                _ => offset += 1,
            }
        };
        input.ensure_input_complete()?;
        match next_member {
            Some(offset) => {
                tape.repair(RepairKind::SurroundingText, Span::new(start, offset).trim(text));
                self.offset = offset;
            }
            None => self.close_all(tape),
        }
        Ok(())
    }

    /// Begins the element `tag`, which is a member of `frame`.
    #[inline]
    fn read_element(&mut self, input: &Input<'_>, frame: Frame, tag: Tag, tape: &mut Tape) -> Step {
        let (lexer, schema, text) = (&input.lexer, input.schema, input.lexer.text);
        let is_field = frame.kind == FrameKind::Object;
        let key = if is_field { find_key(input, tag, frame.schema_id) } else { tag.name };
        let field = is_field.then(|| find_field(schema, frame.schema_id, key.slice_text(text))).flatten();
        let schema_id = match field {
            Some((_, field_id)) => field_id,
            None if is_field => get_undeclared_id(schema, frame.schema_id, key.slice_text(text)),
            None => get_element_id(schema, frame.schema_id, frame.member_count),
        };
        let content = if is_leaf_type(schema, schema_id) {
            Content::Text
        } else {
            classify_content(input, tag, schema_id, is_field)
        };
        // The first byte of the content shows whether a closing tag or CDATA follows.
        lexer.peek_byte(tag.span.end());
        input.ensure_input_complete()?;
        let is_repeated = frame.member_count > 0 && key == tag.name && tag.has_name(frame.last_name, text);
        if is_field && field.is_none() && is_repeated {
            self.block
                .syntax_error
                .get_or_insert((tag.span, "an element that is declared as an array, or that occurs once"));
        } else if !is_field
            && !is_repeated
            && frame.member_count > 0
            && schema.iter_arrays(frame.schema_id).all(|array| array.prefix.is_empty())
            && !has_same_stem(tag, frame.last_name, text)
            && content == Content::Text
        {
            self.block.syntax_error.get_or_insert((tag.span, "an element with the name of the previous one"));
        }
        if let Some(frame) = self.frames.last_mut() {
            frame.first_name = if frame.member_count == 0 { key } else { frame.first_name };
            frame.last_name = tag.name;
            frame.member_count += 1;
            frame.seen_fields |= field.map_or(0, |(index, _)| 1_u64.unbounded_shl(index as u32));
        }
        if content == Content::Text && !tag.attributes.is_empty() {
            self.read_leaf_attributes(input, frame, tag, key, schema_id, tape)?;
        }
        if is_field {
            tape.key(Node::new(NodeKind::Str, key));
        }
        self.offset = tag.span.end();
        let tag = if key == tag.name || content == Content::Text {
            tag
        } else {
            Tag { attributes: Span::empty_at(self.offset), ..tag }
        };
        match content {
            Content::Text if tag.kind == TagKind::Empty => {
                let value = tag.iter_attributes(text).find(|(key, _)| key.slice_text(text) == "value");
                push_encoded_text(input, value.map_or(Span::empty_at(self.offset), |(_, value)| value), schema_id, tape)
            }
            Content::Text => {
                let may_repeat =
                    is_field && key == tag.name && schema.get_allowed_types(schema_id).intersects(Types::ARRAY);
                let array_id = may_repeat.then_some(schema_id);
                self.leaf = Some(Leaf {
                    tag,
                    schema_id,
                    array_id,
                    depth: 0,
                    fallback_end: None,
                    encoded_offset: None,
                    is_in_cdata: false,
                });
                Ok(())
            }
            Content::Members => self.open_container(input, tag, NodeKind::Object, schema_id, tape),
            Content::Elements => self.open_container(input, tag, NodeKind::Array, schema_id, tape),
            Content::Record => {
                self.open_repetition(tag, schema_id, tape);
                self.open_container(input, tag, NodeKind::Object, get_element_id(schema, schema_id, 0), tape)
            }
        }
    }

    /// Reads the attributes of the text element `tag` that are fields of its parent `frame`.
    fn read_leaf_attributes(
        &mut self,
        input: &Input<'_>,
        frame: Frame,
        tag: Tag,
        key: Span,
        schema_id: SchemaNodeId,
        tape: &mut Tape,
    ) -> Step {
        let (schema, text) = (input.schema, input.lexer.text);
        for (name, value) in tag.iter_attributes(text).filter(|&(_, value)| value != key) {
            let field = find_field(schema, frame.schema_id, name.slice_text(text));
            match field.filter(|&(index, _)| {
                !frame.has_field(index) && name.slice_text(text) != "type" && name.slice_text(text) != "value"
            }) {
                Some((_, field_id)) => {
                    tape.key(Node::new(NodeKind::Str, name));
                    push_encoded_text(input, value, field_id, tape)?;
                }
                // A unit may change what the number means.
                None if is_other_unit(name.slice_text(text), value.slice_text(text), key.slice_text(text))
                    && !schema.get_allowed_types(schema_id).intersects(Types::STRING) =>
                {
                    self.block.syntax_error.get_or_insert((tag.attributes, "a number without a unit attribute"));
                }
                None => tape.repair(RepairKind::SurroundingText, Span::new(name.start(), value.end())),
            }
        }
        Ok(())
    }

    fn push_frame(&mut self, kind: FrameKind, name: Span, schema_id: SchemaNodeId, member_count: usize) {
        self.frames.push(Frame {
            kind,
            name,
            schema_id,
            member_count,
            first_name: name,
            last_name: name,
            seen_fields: 0,
        });
    }

    /// Opens an array whose first element is `tag`.
    fn open_repetition(&mut self, tag: Tag, array_id: SchemaNodeId, tape: &mut Tape) {
        tape.open(NodeKind::Array, tag.span.start());
        self.push_frame(FrameKind::Repetition, tag.name, array_id, 1);
    }

    fn open_container(
        &mut self,
        input: &Input<'_>,
        tag: Tag,
        kind: NodeKind,
        schema_id: SchemaNodeId,
        tape: &mut Tape,
    ) -> Step {
        if self.frames.len() >= input.max_depth {
            return Err(Stop::TooDeep);
        }
        tape.open(kind, tag.span.start());
        self.push_frame(
            if kind == NodeKind::Array { FrameKind::Array } else { FrameKind::Object },
            tag.name,
            schema_id,
            0,
        );
        self.offset = tag.span.end();
        if kind == NodeKind::Object && !tag.attributes.is_empty() {
            for (key, value) in
                tag.iter_attributes(input.lexer.text).filter(|(key, _)| !key.slice_text(input.lexer.text).contains(':'))
            {
                tape.key(Node::new(NodeKind::Str, key));
                push_encoded_text(
                    input,
                    value,
                    input.schema.get_member_id(schema_id, key.slice_text(input.lexer.text)),
                    tape,
                )?;
            }
        }
        if tag.kind == TagKind::Empty {
            self.close_container(0, tape);
        }
        Ok(())
    }

    fn close_container(&mut self, flags: u8, tape: &mut Tape) {
        self.frames.pop();
        tape.close(self.offset, flags);
    }

    fn close_all(&mut self, tape: &mut Tape) {
        while !self.frames.is_empty() {
            self.close_container(self.block.get_closing_flags(), tape);
        }
    }

    /// Records that the input `text` ends inside the value.
    fn end_input(&mut self, termination: Termination, text: &str, tape: &mut Tape) {
        self.block.termination = termination;
        self.offset = text.len();
        if termination == Termination::Open {
            tape.repair(RepairKind::MissingCloser, Span::empty_at(text.len()));
        }
    }

    /// Reads the text of `leaf` to its end, and appends it to `tape`.
    #[inline]
    fn read_leaf(&mut self, input: &Input<'_>, mut leaf: Leaf, tape: &mut Tape) -> Step {
        let (lexer, text) = (&input.lexer, input.lexer.text);
        let (end, next_offset) = loop {
            if leaf.is_in_cdata {
                let end = lexer.find(self.offset, CDATA_END);
                self.offset = end
                    .unwrap_or(text.floor_char_boundary(text.len().saturating_sub(CDATA_END.len())).max(self.offset));
                input.ensure_input_complete()?;
                leaf.is_in_cdata = false;
                self.offset = end.unwrap_or(text.len());
            }
            self.offset = memchr::memchr2(b'<', b'&', &text.as_bytes()[self.offset..])
                .map_or(text.len(), |distance| self.offset + distance);
            let offset = self.offset;
            self.leaf = Some(leaf);
            let Some(byte) = lexer.peek_byte(offset) else {
                input.ensure_input_complete()?;
                match leaf.fallback_end.filter(|&end| text[..end].trim_end_matches([' ', '\t']).ends_with('\n')) {
                    Some(end) => break (end, end),
                    None => return self.read_truncated_leaf(input, leaf, tape),
                }
            };
            let tag = Tag::parse_at(lexer, offset);
            let is_cdata = tag.is_none() && lexer.has_prefix(offset, CDATA_START);
            input.ensure_input_complete()?;
            match tag.map(|tag| (tag, tag.has_name(leaf.tag.name, text))) {
                Some((tag @ Tag { kind: TagKind::Closing, .. }, true)) if leaf.depth == 0 => {
                    break (offset, tag.span.end());
                }
                Some((Tag { kind: TagKind::Closing, .. }, true)) => leaf.depth -= 1,
                // The next element of an array, or the same field of the next object.
                Some((Tag { kind: TagKind::Opening, .. }, true))
                    if leaf.fallback_end.is_some() || self.is_in_array() && begins_line(text, offset) =>
                {
                    let end = leaf.fallback_end.unwrap_or(offset);
                    break (end, end);
                }
                Some((Tag { kind: TagKind::Opening, .. }, true)) => leaf.depth += 1,
                Some((tag @ Tag { kind: TagKind::Closing, .. }, false)) if self.closes_parent(tag, leaf, text) => {
                    let end = leaf.fallback_end.unwrap_or(offset);
                    break (end, end);
                }
                Some((tag, false)) if leaf.fallback_end.is_none() && self.is_absent_field(input, tag) => {
                    leaf.fallback_end = Some(offset);
                }
                None if byte == b'&' || is_cdata => {
                    leaf.encoded_offset.get_or_insert(offset);
                    leaf.is_in_cdata = is_cdata;
                }
                _ => {}
            }
            self.offset = offset + 1;
            self.leaf = Some(leaf);
        };
        let is_next = |next: Tag| next.is_element() && next.has_name(leaf.tag.name, text);
        let array_id =
            leaf.array_id.filter(|_| Tag::parse_at(lexer, lexer.skip_space(next_offset)).is_some_and(is_next));
        input.ensure_input_complete()?;
        let mut schema_id = leaf.schema_id;
        if let Some(array_id) = array_id {
            self.open_repetition(leaf.tag, array_id, tape);
            schema_id = get_element_id(input.schema, array_id, 0);
        }
        if end == next_offset {
            tape.repair_next(RepairKind::MissingCloser, Span::empty_at(end));
        }
        self.offset = next_offset;
        self.leaf = None;
        let (span, flags) = trim_block(text, Span::new(leaf.tag.span.end(), end));
        // Without a closing tag, an angle bracket may be what is left of it.
        if end == next_offset && span.slice_text(text).contains(['<', '>']) {
            self.block.unclear_span.get_or_insert(span);
        }
        push_text(
            input,
            span,
            schema_id,
            if leaf.encoded_offset.is_some_and(|offset| offset < end) { flag::XML } else { flags },
            tape,
        )
    }

    fn is_in_array(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.kind != FrameKind::Object)
    }

    /// Returns whether `tag` closes an element around `leaf`, and not one that its text opened.
    fn closes_parent(&self, tag: Tag, leaf: Leaf, text: &str) -> bool {
        let window_start =
            text.ceil_char_boundary(tag.span.start().saturating_sub(MAX_XML_TAG_BYTES)).max(leaf.tag.span.end());
        self.is_open(tag, text)
            && !text[window_start..tag.span.start()].contains(&["<", tag.name.slice_text(text)].concat())
    }

    fn is_absent_field(&self, input: &Input<'_>, tag: Tag) -> bool {
        let frame = self.frames.last().filter(|frame| frame.kind == FrameKind::Object && tag.is_element());
        frame.is_some_and(|frame| {
            find_field(input.schema, frame.schema_id, tag.name.slice_text(input.lexer.text))
                .is_some_and(|(index, _)| !frame.has_field(index))
        })
    }

    /// Appends `leaf`, inside which the input ends.
    fn read_truncated_leaf(&mut self, input: &Input<'_>, leaf: Leaf, tape: &mut Tape) -> Step {
        let text = input.lexer.text;
        let content = &text[leaf.tag.span.end()..];
        let length = content.rfind('<').filter(|&offset| is_truncated_tag(input, leaf.tag.span.end() + offset));
        let span = Span::new(leaf.tag.span.end(), leaf.tag.span.end() + length.unwrap_or(content.len())).trim(text);
        let is_string = input.schema.get_allowed_types(leaf.schema_id).intersects(Types::STRING);
        let is_word = !is_string && !span.is_empty() && is_leaf_type(input.schema, leaf.schema_id);
        if is_word {
            push_text(input, span, leaf.schema_id, 0, tape)?;
        } else {
            let flags = if leaf.encoded_offset.is_some() { flag::XML } else { 0 };
            tape.scalar(Node { flags, ..Node::new(if is_string { NodeKind::Str } else { NodeKind::Absent }, span) });
        }
        tape.nodes.last_mut().into_iter().for_each(|node| node.flags |= flag::AT_END);
        self.leaf = None;
        self.end_input(if is_word { Termination::Open } else { Termination::Truncated }, text, tape);
        self.close_all(tape);
        Ok(())
    }
}

/// Returns whether the name of `tag` differs from `name` only in a final number: `<step1>`, `<step2>`.
fn has_same_stem(tag: Tag, name: Span, text: &str) -> bool {
    let [left, right] =
        [tag.name, name].map(|name| name.slice_text(text).trim_end_matches(|c: char| c.is_ascii_digit()));
    left == right
}

/// Returns whether the attribute `name` with this `value` states a unit that the field `key` does not have.
fn is_other_unit(name: &str, value: &str, key: &str) -> bool {
    let suffix = key.rsplit_once('_').map(|(_, suffix)| suffix);
    let is_other = suffix.is_none_or(|suffix| !suffix.eq_ignore_ascii_case(value));
    is_other
        && (matches!(name, "unit" | "units" | "scale")
            || name == "currency" && suffix.is_some_and(|suffix| suffix.len() == value.len()))
}

fn begins_line(text: &str, offset: usize) -> bool {
    text[..offset].trim_end_matches([' ', '\t']).ends_with('\n')
}

/// Returns whether the input ends inside a tag that begins at `offset`.
fn is_truncated_tag(input: &Input<'_>, offset: usize) -> bool {
    let rest = &input.lexer.text[offset..];
    rest.len() < MAX_XML_TAG_BYTES
        && rest.strip_prefix('<').is_some_and(|rest| !rest.starts_with(' ') && !rest.contains(['<', '>']))
}

/// Appends the attribute value at `span`.
fn push_encoded_text(input: &Input<'_>, span: Span, schema_id: SchemaNodeId, tape: &mut Tape) -> Step {
    let flags = if span.slice_text(input.lexer.text).contains('&') { flag::XML } else { 0 };
    push_text(input, span, schema_id, flags, tape)
}
