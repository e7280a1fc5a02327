//! YAML's own syntax: quoted and block scalars, flow collections, comments and node properties.

use super::Lines;
use super::line::{Line, find_closing_quote, find_next_line};
use crate::cost::RepairKind;
use crate::cost::reader_limit::{MAX_INDENTATION_DEPTH, MAX_INSPECTED_LINE_COUNT};
use crate::index::NodeIndex;
use crate::lexer::decode::{is_escape, starts_with_drive};
use crate::lexer::{Literal, yaml};
use crate::schema::{SchemaNodeId, Types};
use crate::span::Span;
use crate::syntax::tape::{Node, NodeKind, Sink, Tape, flag};
use crate::text::omission::{is_certain_omission, is_omission_element};

pub(super) const EXPECTED_PLAIN_YAML: &str = "YAML without anchors, aliases, tags or complex keys";

/// The header of a block scalar, such as `|` or `>2-`.
#[derive(Clone, Copy)]
pub(super) struct BlockHeader {
    is_folded: bool,
    chomping: Option<u8>,
    relative_indent: Option<usize>,
}

impl BlockHeader {
    pub(super) fn parse(value: &str) -> Option<Self> {
        let rest = value.strip_prefix(['|', '>'])?;
        let indicators = rest.split_once(" #").map_or(rest, |(indicators, _)| indicators.trim_end());
        let (chomping, digit) = match *indicators.as_bytes() {
            [] => (None, None),
            [chomping @ (b'+' | b'-')] => (Some(chomping), None),
            [digit @ b'1'..=b'9'] => (None, Some(digit)),
            [chomping @ (b'+' | b'-'), digit @ b'1'..=b'9'] | [digit @ b'1'..=b'9', chomping @ (b'+' | b'-')] => {
                (Some(chomping), Some(digit))
            }
            _ => return None,
        };
        let relative_indent = digit.map(|digit| usize::from(digit - b'0'));
        Some(Self { is_folded: value.starts_with('>'), chomping, relative_indent })
    }
}

impl Lines<'_> {
    pub(super) fn is_yaml(&self) -> bool {
        self.is_fenced && self.has_yaml_label
    }

    pub(super) fn may_be_yaml(&self) -> bool {
        self.has_yaml_style || self.is_yaml()
    }

    /// Skips unindented comments, if the line after them satisfies `continues_value`.
    pub(super) fn skip_comments_before(&mut self, continues_value: impl Fn(Line) -> bool) {
        let is_comment = |line: &Line| self.has_yaml_style && self.text[line.start..].starts_with("# ");
        if self.line.as_ref().is_some_and(is_comment)
            && let mut lines =
                std::iter::successors(self.line, |line| line.find_next(self.text)).take(MAX_INSPECTED_LINE_COUNT)
            && let Some(line) = lines.find(|line| !is_comment(line)).filter(|&line| continues_value(line))
        {
            self.line = Some(line);
        }
    }

    /// Reads a document that is one flow collection, and returns whether `line` begins one.
    pub(super) fn read_flow_document(&mut self, tape: &mut Tape, line: Line) -> bool {
        let source = self.text[line.start..].strip_prefix("--- ");
        let offset = source.map_or(line.start, |rest| self.text.len() - rest.len());
        let is_first_line = || self.is_yaml() && self.text[..line.start].trim_end().ends_with("ml");
        if !self.text[offset..].starts_with(['[', '{']) || source.is_none() && !is_first_line() {
            return false;
        }
        self.has_yaml_style = true;
        let Some(end) = self.read_flow_collection(tape, offset, self.input.schema.root) else {
            // The JSON reader has this value.
            self.syntax_error = None;
            self.unclear_span = None;
            return false;
        };
        self.resume_after_value(end);
        true
    }

    /// Returns whether `line` is a YAML comment. Without a label, an unindented one may be a Markdown heading.
    pub(super) fn is_comment(&self, line: Line) -> bool {
        self.text.as_bytes()[line.start] == b'#' && (self.is_yaml() || self.has_yaml_style && line.indent > 0)
    }

    /// Skips the comments from the current line.
    pub(super) fn skip_comments(&mut self) {
        while let Some(line) = self.line.filter(|&line| self.is_comment(line)) {
            if is_certain_omission(line.content.slice_text(self.text)) {
                self.omission_span.get_or_insert(line.content);
            }
            self.line = self.find_line_after(line);
        }
    }

    /// Returns whether `line` is the `...` that ends a YAML document.
    pub(super) fn is_document_end(&self, line: Line) -> bool {
        self.may_be_yaml() && line.start - line.indent == line.content.start() && {
            line.content.slice_text(self.text) == "..."
        }
    }

    /// Returns the unquoted `value` of a schema node with `types`, without the comment that ends it.
    pub(super) fn strip_comment(&mut self, value: Span, types: Types) -> Span {
        if !self.may_be_yaml() {
            return value;
        }
        let (source, bytes) = (value.slice_text(self.text), self.text.as_bytes());
        let is_comment_start = |&offset: &usize| {
            matches!(bytes[..value.start() + offset].last(), Some(b' ' | b'\t'))
                && (self.is_yaml() || source[offset + 1..].starts_with(' '))
        };
        let Some(offset) = memchr::memchr_iter(b'#', source.as_bytes()).find(is_comment_start) else { return value };
        let (content, comment) = source.split_at(offset);
        if !self.is_yaml() && types.intersects(Types::STRING) && !content.is_empty() {
            // In `Room # 5` and in source code, the hash is content.
            let is_number_sign = comment[1..].trim_start().starts_with(|c: char| c.is_ascii_digit());
            if is_number_sign && !content.ends_with("  ") || content.contains(['=', '(']) {
                self.unclear_span.get_or_insert(value);
            }
        }
        Span::new(value.start(), value.start() + content.trim_end().len())
    }

    /// Records a syntax error, and returns `true`, if `value` begins with an anchor, an alias or a tag.
    pub(super) fn reject_node_property(&mut self, value: Span) -> bool {
        let source = value.slice_text(self.text);
        let Some(rest) = source.strip_prefix(['&', '*', '!']) else { return false };
        let (name, text_after) = rest.split_once(' ').unwrap_or((rest, ""));
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let is_property = match source.as_bytes()[0] {
            b'&' => is_name(name),
            b'*' => is_name(name) && (text_after.is_empty() || text_after.trim_start().starts_with('#')),
            _ => name.starts_with(['!', '<']) && name.contains(char::is_alphabetic) || is_name(name) || name.is_empty(),
        };
        let is_rejected = is_property && self.may_be_yaml();
        if is_rejected {
            self.syntax_error.get_or_insert((value, EXPECTED_PLAIN_YAML));
        }
        is_rejected
    }

    /// Reads the block scalar whose `header` is on `line`. Returns `false`, having read nothing, if it has no lines.
    pub(super) fn read_block_scalar(&mut self, tape: &mut Tape, line: Line, header: BlockHeader) -> bool {
        let bytes = self.text.as_bytes();
        let mut indent = header.relative_indent.map(|relative_indent| line.indent + relative_indent);
        let (mut offset, mut body) = (line.next_offset, None::<Span>);
        while offset < bytes.len() {
            let next_offset = find_next_line(self.text, offset);
            let source = self.text[offset..next_offset].trim_end_matches(['\r', '\n']);
            let line_indent = source.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            if line_indent < source.len() || indent.is_some_and(|indent| line_indent > indent) {
                let space_count = source.bytes().take_while(|&byte| byte == b' ').count();
                let indent = *indent.get_or_insert(if space_count > line.indent { space_count } else { line_indent });
                if line_indent <= line.indent || line_indent < indent && source[line_indent..].starts_with('#') {
                    break;
                }
                let start = body.map_or(offset + indent.min(line_indent), Span::start);
                body = Some(Span::new(start, offset + source.len()));
            }
            offset = next_offset;
        }
        let Some(mut body) = body.or((header.chomping == Some(b'+')).then_some(Span::empty_at(line.next_offset)))
        else {
            return false;
        };
        self.end = self.end.max(body.end());
        match header.chomping {
            Some(b'-') => {}
            Some(_) => body.end = offset as u32,
            None => body.end = find_next_line(self.text, body.end()) as u32,
        }
        let flags = if header.is_folded { flag::FOLDED_SCALAR } else { flag::LITERAL_SCALAR };
        let build_node = |body| Node { flags, ..Node::new(NodeKind::Str, body) };
        let blank_lines = self.text[line.next_offset..body.start()].rfind('\n');
        if let Some(length) = blank_lines {
            let breaks = Span::new(line.next_offset, line.next_offset + length + 1);
            tape.scalar(Node { flags: flag::LITERAL_SCALAR, ..Node::new(NodeKind::Str, breaks) });
            tape.append_fragment(build_node(body));
        } else {
            tape.scalar(build_node(body));
        }
        self.resume_after_value(self.end);
        true
    }

    /// Consumes the input up to `end`, and the rest of that line. Fences in it are content.
    pub(super) fn resume_after_value(&mut self, end: usize) {
        self.end = self.end.max(end);
        if self.line.is_some_and(|line| line.start < end) {
            self.line = Line::find(self.text, find_next_line(self.text, end - 1));
            self.skip_comments();
        }
    }

    /// Returns the node of the quoted scalar at `offset`, if it is valid YAML. Its continuation lines must have
    /// `min_indent` bytes of indentation.
    pub(super) fn parse_quoted_scalar(&mut self, offset: usize, min_indent: usize) -> Option<Node> {
        let bytes = self.text.as_bytes();
        let end = find_closing_quote(self.text, offset, min_indent).ok()?;
        let body = Span::new(offset + 1, end);
        let (source, is_double) = (body.slice_text(self.text), bytes[offset] == b'"');
        let mut node = Node { quotes: (1, 1), ..Node::new(NodeKind::Str, body) };
        if memchr::memchr2(if is_double { b'\\' } else { b'\'' }, b'\n', source.as_bytes()).is_none() {
            return Some(node);
        }
        let (mut needs_yaml, mut rest) = (!is_double || source.contains('\n'), source);
        let mut is_valid = !starts_with_drive(source.as_bytes()) || source[2..].starts_with("\\\\");
        while let Some((_, escape)) = rest.split_once('\\').filter(|_| is_double) {
            let (escape_bytes, is_json) = (escape.as_bytes(), is_escape(escape.as_bytes()));
            // `\alpha` and `\epsilon` are LaTeX commands.
            let is_command = matches!(escape_bytes, [b'a' | b'e' | b'v' | b'L' | b'N' | b'P', b'a'..=b'z', ..]);
            is_valid &= !is_command && (escape.starts_with(['\r', '\n']) || yaml::parse_escape(escape_bytes).is_some());
            needs_yaml |= !is_json;
            // Markdown escapes an underscore in the same way as YAML writes a no-break space.
            if escape.starts_with('_') && !self.is_yaml() {
                self.unclear_span.get_or_insert(body);
            }
            rest = escape.get(1..).unwrap_or(escape);
        }
        node.flags = if needs_yaml && (is_valid || !is_double) { flag::FOLDED } else { flag::ESCAPES };
        (node.flags == flag::FOLDED || !source.contains('\n')).then_some(node)
    }

    /// Reads the flow collection at `offset`, and returns its end offset. Returns `None`, having read nothing, if it
    /// is not valid YAML or does not end its line.
    pub(super) fn read_flow_collection(&mut self, tape: &mut Tape, offset: usize, id: SchemaNodeId) -> Option<usize> {
        let (node_end, repair_count) = (NodeIndex::from_end(&tape.nodes), tape.repairs.len());
        let end = self.read_flow_node(tape, offset, id, 0).filter(|&end| self.ends_line(end));
        if end.is_none() {
            tape.truncate(node_end, repair_count);
        }
        end
    }

    /// Returns whether at most a comma or a comment follows `offset` on its line.
    pub(super) fn ends_line(&self, offset: usize) -> bool {
        let rest = self.text[offset..].trim_start_matches([' ', '\t']);
        let is_comment = rest.starts_with("# ") || self.is_yaml() && rest.starts_with('#');
        let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches([' ', '\t', '\r']);
        is_comment || rest.is_empty() || rest.starts_with('\n')
    }

    fn read_flow_node(&mut self, tape: &mut Tape, offset: usize, id: SchemaNodeId, depth: usize) -> Option<usize> {
        let kind = match self.text.as_bytes().get(offset)? {
            b'[' => NodeKind::Array,
            b'{' => NodeKind::Object,
            _ => {
                let node = self.parse_flow_scalar(offset, self.input.schema.get_declared_types(id))?;
                tape.scalar(node);
                return Some(node.span().end());
            }
        };
        if depth >= MAX_INDENTATION_DEPTH {
            return None;
        }
        tape.open(kind, offset);
        let end = self.read_flow_members(tape, offset + 1, kind, id, depth);
        tape.close(end.unwrap_or(offset), 0);
        end
    }

    fn read_flow_members(
        &mut self,
        tape: &mut Tape,
        mut offset: usize,
        kind: NodeKind,
        id: SchemaNodeId,
        depth: usize,
    ) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let closing_delimiter = if kind == NodeKind::Array { b']' } else { b'}' };
        for index in 0.. {
            offset = self.skip_flow_space(offset)?;
            if bytes[offset] == closing_delimiter {
                break;
            }
            let member_id = if kind == NodeKind::Array {
                self.get_element_id(id, index)
            } else {
                let key = self.parse_flow_scalar(offset, Types::NONE)?;
                let colon = self.skip_flow_space(key.span().end()).filter(|&colon| bytes[colon] == b':')?;
                tape.key(if key.kind == NodeKind::Str { key } else { Node::new(NodeKind::Unquoted, key.body) });
                offset = self.skip_flow_space(colon + 1)?;
                self.get_member_id(id, key.body)
            };
            let end = self.read_flow_node(tape, offset, member_id, depth + 1)?;
            offset = self.skip_flow_space(end)?;
            match bytes[offset - 1..] {
                // The comma of `[1,000]` may group digits, which the JSON reader decides.
                [b'0'..=b'9', b',', b'0'..=b'9', ..] => return None,
                [_, b',', ..] => offset += 1,
                [_, delimiter, ..] if delimiter == closing_delimiter => break,
                _ => return None,
            }
        }
        Some(offset + 1)
    }

    /// Returns the offset of the next token from `offset`, or `None` at the end of the text or a note of omission.
    fn skip_flow_space(&self, mut offset: usize) -> Option<usize> {
        loop {
            match self.text.as_bytes().get(offset)? {
                b' ' | b'\t' | b'\r' | b'\n' => offset += 1,
                b'#' => {
                    let end = find_next_line(self.text, offset);
                    offset = (!is_certain_omission(&self.text[offset..end])).then_some(end)?;
                }
                _ => return Some(offset),
            }
        }
    }

    /// Returns the scalar at `offset` in a flow collection, or `None` if it may instead be damaged JSON.
    fn parse_flow_scalar(&mut self, offset: usize, types: Types) -> Option<Node> {
        let rest = &self.text.as_bytes()[offset..];
        if let [quote @ (b'"' | b'\''), ..] = rest {
            let node = self.parse_quoted_scalar(offset, usize::from(!self.is_yaml()))?;
            let body = node.body.slice_text(self.text);
            // Python decodes these escapes between single quotes, and YAML does not.
            if *quote == b'\'' && !self.is_yaml() && ["\\n", "\\t", "\\\\"].iter().any(|escape| body.contains(escape)) {
                self.unclear_span.get_or_insert(node.body);
            }
            return Some(node);
        }
        let length = (0..rest.len()).find(|&index| {
            matches!(
                rest[index..],
                [b',' | b'[' | b']' | b'{' | b'}', ..] | [b':', b' ' | b'\r' | b'\n', ..] | [b' ', b'#', ..]
            )
        })?;
        let body = Span::new(offset, offset + self.text[offset..offset + length].trim_ascii_end().len());
        let source = body.slice_text(self.text);
        if let Some(literal) = Literal::from_text(source).or((source == "~").then_some(Literal::Null)) {
            return Some(Node::new(literal.into(), body));
        }
        let is_wrapped = source.contains('\n');
        let is_damaged = source.is_empty()
            || source.starts_with(['`', '(', '“', '‘', '「'])
            || !self.is_yaml() && (source.contains('，') || source.starts_with("//") || source.contains("/*"))
            || source.contains(" //")
            || source.contains(' ') && types != Types::NONE && !types.intersects(Types::STRING)
            || is_wrapped && !self.may_be_yaml()
            || is_wrapped && !types.intersects(Types::STRING)
            || is_omission_element(source);
        if is_damaged || self.reject_node_property(body) {
            return None;
        }
        let node = Node::new(NodeKind::Unquoted, body);
        Some(if is_wrapped { Node { kind: NodeKind::Str, flags: flag::FOLDED, ..node } } else { node })
    }

    /// Reads the quoted scalar at `offset` if it ends its line, and returns whether it did.
    pub(super) fn read_quoted_scalar(&mut self, tape: &mut Tape, offset: usize, min_indent: usize) -> bool {
        let node = self.parse_quoted_scalar(offset, min_indent);
        let Some(node) = node.filter(|node| self.ends_line(node.span().end())) else { return false };
        if self.text.as_bytes()[offset] == b'\'' {
            tape.repair_next(RepairKind::Quotes, node.span());
        }
        tape.scalar(node);
        self.resume_after_value(node.span().end());
        true
    }
}
