//! The tape: the reader's output, as a flat array of nodes in input order.
//!
//! Nodes refer to the input by span and own no data, so a hypothesis is discarded by truncating the array.

use std::borrow::Cow;

use super::{Input, Reader};
use crate::cost::RepairKind;
use crate::index::{ItemIndex, NodeIndex, impl_tape_index};
use crate::lexer::decode::{self, DecodeOptions, Escapes};
use crate::lexer::{Literal, xml, yaml};
use crate::span::Span;
use crate::steps::count_steps;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NodeKind {
    Null,
    True,
    False,
    Int,
    Float,
    /// A quoted string. The further fragments of a concatenation are its children.
    Str,
    /// Any other unquoted value. Its interpretation depends on the expected type.
    Unquoted,
    /// A missing value: the input ended after its key.
    Absent,
    /// A placeholder key for a positional argument.
    Position,
    Array,
    /// Its children alternate between keys and values.
    Object,
}

impl From<Literal> for NodeKind {
    #[inline(always)]
    fn from(literal: Literal) -> Self {
        match literal {
            Literal::Null => Self::Null,
            Literal::True => Self::True,
            Literal::False => Self::False,
            Literal::Int => Self::Int,
            Literal::Float => Self::Float,
        }
    }
}

/// Bits of `Node::flags`.
pub(crate) mod flag {
    /// The body has backslashes to decode.
    pub(crate) const ESCAPES: u8 = 1;
    /// The input ended inside this node, or directly after a word that may be incomplete.
    pub(crate) const AT_END: u8 = 2;
    /// A container without a closing delimiter, whether or not the input continues.
    pub(crate) const UNCLOSED: u8 = 4;
    /// Indented lines whose line breaks are preserved.
    pub(crate) const BLOCK: u8 = 8;
    /// Indented lines whose line breaks are folded to spaces. With quotes, a quoted YAML scalar.
    pub(crate) const FOLDED: u8 = 16;
    /// XML text, with entities and CDATA sections. It shares the bits of `BLOCK` and `FOLDED`, which exclude each other.
    pub(crate) const XML: u8 = BLOCK | FOLDED;
    /// The LaTeX source of an unquoted scalar. XML text never has `ESCAPES`.
    pub(crate) const LATEX: u8 = XML | ESCAPES;
    /// A YAML block scalar after `|`. Its indentation is the column at which the body begins.
    pub(crate) const LITERAL_SCALAR: u8 = BLOCK | ESCAPES;
    /// A YAML block scalar after `>`.
    pub(crate) const FOLDED_SCALAR: u8 = FOLDED | ESCAPES;
    /// In a Python call: a word that may be a variable, or a string with escapes.
    pub(crate) const PYTHON_CALL: u8 = 32;
    /// A container that is still being read.
    pub(crate) const OPEN: u8 = 64;
    /// A string in an input that is entirely escaped, although the string's quotes are not.
    pub(crate) const ESCAPED_TWICE: u8 = 128;
}

/// One value or key. A container's children follow it directly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) kind: NodeKind,
    pub(crate) flags: u8,
    /// The lengths of a string's opening and closing quotes.
    pub(crate) quotes: (u8, u8),
    /// The span of the source text, without a string's quotes.
    pub(crate) body: Span,
    /// The number of descendants.
    pub(crate) size: u32,
}

const _: () = assert!(size_of::<Node>() == 16);

impl_tape_index!(NodeIndex, Node);

impl Node {
    #[inline]
    pub(crate) fn new(kind: NodeKind, body: Span) -> Self {
        Self { kind, flags: 0, quotes: (0, 0), body, size: 0 }
    }

    #[inline]
    pub(crate) fn has_flags(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub(crate) fn is_container(&self) -> bool {
        matches!(self.kind, NodeKind::Array | NodeKind::Object)
    }

    /// Returns the span of the source text, including quotes.
    #[inline]
    pub(crate) fn span(&self) -> Span {
        Span { start: self.body.start - u32::from(self.quotes.0), end: self.body.end + u32::from(self.quotes.1) }
    }

    /// Returns whether `body` equals the content, with no decoding.
    #[inline]
    pub(crate) fn is_verbatim(&self) -> bool {
        !self.has_flags(flag::ESCAPES | flag::BLOCK | flag::FOLDED) && self.size == 0
    }

    /// Appends the content of this string fragment to `output`.
    pub(crate) fn decode(&self, text: &str, is_path_field: bool, output: &mut String) -> Escapes {
        let mut body = self.body.slice_text(text);
        if self.has_flags(flag::BLOCK | flag::FOLDED) {
            match self.flags & flag::XML {
                _ if self.flags & flag::LATEX == flag::LATEX => crate::lexer::latex_text::decode_latex(body, output),
                flag::XML => xml::decode(body, output),
                style if self.has_flags(flag::ESCAPES) => {
                    let indent = text[..self.body.start()].bytes().rev().take_while(|&byte| byte != b'\n').count();
                    let indent = if body.trim_ascii().is_empty() && indent == 0 { usize::MAX } else { indent };
                    yaml::decode_block(body, indent, style == flag::FOLDED, output);
                }
                flag::FOLDED if self.quotes.0 > 0 => {
                    yaml::decode_quoted(body, text.as_bytes()[self.body.start() - 1], output);
                }
                style => unindent(body, style == flag::FOLDED, output),
            }
            return Escapes::Json;
        }
        if !self.has_flags(flag::ESCAPES) {
            output.push_str(body);
            return Escapes::Json;
        }
        if self.has_flags(flag::AT_END) {
            body = decode::strip_truncated_escape(body);
        }
        let opening_quote = &text.as_bytes()[self.span().start()..self.body.start()];
        let options = DecodeOptions {
            quote: opening_quote.last().copied().unwrap_or(0),
            is_path_field,
            is_python: self.has_flags(flag::PYTHON_CALL),
        };
        // Each level of escaping doubles the quote's backslashes and adds one.
        let backslash_count = opening_quote.iter().take_while(|&&byte| byte == b'\\').count();
        let escape_level_count = (1 + backslash_count).ilog2() + u32::from(self.has_flags(flag::ESCAPED_TWICE));
        if escape_level_count == 0 {
            return decode::decode(body, options, output);
        }
        let mut encoded_text = body.to_owned();
        let mut escapes = Escapes::Json;
        for _ in 0..escape_level_count {
            let mut decoded_text = String::new();
            if decode::decode(&encoded_text, DecodeOptions::default(), &mut decoded_text) == Escapes::Ambiguous {
                escapes = Escapes::Ambiguous;
            }
            encoded_text = decoded_text;
        }
        decode::decode(&encoded_text, options, output).max(escapes)
    }
}

fn unindent(body: &str, is_folded: bool, output: &mut String) {
    let indent = body.len() - body.trim_start_matches([' ', '\t']).len();
    let mut separator = "";
    for line in body.lines() {
        let whitespace_length = line.len() - line.trim_start_matches([' ', '\t']).len();
        let line = if is_folded { line.trim() } else { &line[whitespace_length.min(indent)..] };
        output.push_str(if is_folded && line.is_empty() { "\n" } else { separator });
        output.push_str(line);
        separator = match (is_folded, line) {
            (false, _) => "\n",
            (true, "") => "",
            (true, _) => " ",
        };
    }
}

/// A repair before its path is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RepairRecord {
    pub(crate) kind: RepairKind,
    pub(crate) span: Span,
    /// The index of the repaired tape node; after alignment, of the value node.
    pub(crate) index: u32,
}

impl RepairRecord {
    /// Returns the repaired node of a record in the syntax tape.
    #[inline(always)]
    pub(crate) fn get_node(&self) -> NodeIndex {
        NodeIndex::new(self.index as usize)
    }

    /// Returns the repaired item of a record in the value tape.
    #[inline(always)]
    pub(crate) fn get_item(&self) -> ItemIndex {
        ItemIndex::new(self.index as usize)
    }
}

/// A consumer of the reader's events: the tape, the aligner, or the search's cost accumulator.
pub(crate) trait Sink {
    fn key(&mut self, key: Node);
    fn scalar(&mut self, value: Node);
    /// Appends `fragment` to the last string.
    fn append_fragment(&mut self, fragment: Node);
    /// Records a repair to the next key or value.
    fn repair_next(&mut self, kind: RepairKind, span: Span);
    /// Records the repair of the next `key`, a regular one, unless its `first_byte` is a double quote.
    #[inline(always)]
    fn repair_key_quotes(&mut self, first_byte: u8, key: Node) {
        if first_byte != b'"' {
            self.repair_next(
                if first_byte == b'\'' { RepairKind::Quotes } else { RepairKind::UnquotedKey },
                key.span(),
            );
        }
    }
    fn open(&mut self, kind: NodeKind, offset: usize);
    /// Converts the object just opened to an array, because it is a set.
    fn convert_to_array(&mut self);
    fn close(&mut self, end: usize, flags: u8);
    /// Records a repair to the innermost open container.
    fn repair(&mut self, kind: RepairKind, span: Span);
    /// Lets the sink read ahead of `reader`, which is before a member on its first pass.
    #[inline(always)]
    fn run_fast_path(&mut self, _reader: &mut Reader, _input: &Input<'_>) {}
    /// Adds to the cost by which the search ranks this hypothesis. It is not reported.
    fn add_penalty(&mut self, _penalty: u32) {}
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub(crate) nodes: Vec<Node>,
    pub(crate) repairs: Vec<RepairRecord>,
    /// The index of the innermost open container. While a container is open, its `size` is its parent's index.
    open_index: u32,
    last_scalar_index: u32,
}

impl Tape {
    pub(crate) fn truncate(&mut self, end: NodeIndex, repair_count: usize) {
        self.nodes.truncate(end.get());
        self.repairs.truncate(repair_count);
    }

    /// Appends the nodes and repairs of `other` as the next value.
    pub(crate) fn append(&mut self, other: &Self) {
        let base_index = self.nodes.len() as u32;
        self.repairs
            .extend(other.repairs.iter().map(|record| RepairRecord { index: record.index + base_index, ..*record }));
        self.nodes.extend_from_slice(&other.nodes);
    }

    /// Returns the index of the innermost open container.
    #[inline(always)]
    pub(crate) fn get_open_index(&self) -> NodeIndex {
        NodeIndex::new(self.open_index as usize)
    }

    /// Begins a root value.
    pub(crate) fn begin(&mut self) {
        self.open_index = self.nodes.len() as u32;
    }
}

/// Returns the index after the subtree at `node_index`.
#[inline]
pub(crate) fn skip_subtree(nodes: &[Node], node_index: NodeIndex) -> NodeIndex {
    node_index + 1 + nodes[node_index].size as usize
}

/// Returns the indices of the direct children of `node_index`.
#[inline]
pub(crate) fn children(nodes: &[Node], node_index: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone {
    nodes_between(nodes, node_index + 1, skip_subtree(nodes, node_index))
}

/// Returns the indices of the sibling nodes from `next_index` up to `end`.
#[inline]
pub(crate) fn nodes_between(
    nodes: &[Node],
    mut next_index: NodeIndex,
    end: NodeIndex,
) -> impl Iterator<Item = NodeIndex> + Clone {
    std::iter::from_fn(move || {
        let child = Some(next_index).filter(|&child| child < end)?;
        next_index = skip_subtree(nodes, child);
        Some(child)
    })
}

/// Returns the decoded content of the string at `node_index`, or the source text of any other node.
#[inline(always)]
pub(crate) fn get_content<'t>(nodes: &[Node], text: &'t str, node_index: NodeIndex) -> Cow<'t, str> {
    let node = &nodes[node_index];
    if node.is_verbatim() || node.is_container() {
        return Cow::Borrowed(node.body.slice_text(text));
    }
    let mut content = String::new();
    for fragment in &nodes[node_index.get()..skip_subtree(nodes, node_index).get()] {
        fragment.decode(text, false, &mut content);
    }
    Cow::Owned(content)
}

/// Returns the indices of the keys of the object at `node_index`. Each key's value is the next node.
#[inline]
pub(crate) fn keys(nodes: &[Node], node_index: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone {
    keys_between(nodes, node_index + 1, skip_subtree(nodes, node_index))
}

#[inline]
pub(crate) fn keys_between(
    nodes: &[Node],
    mut next_index: NodeIndex,
    end: NodeIndex,
) -> impl Iterator<Item = NodeIndex> + Clone {
    std::iter::from_fn(move || {
        let key = Some(next_index).filter(|&key| key < end)?;
        next_index = skip_subtree(nodes, key + 1);
        Some(key)
    })
}

impl Sink for Tape {
    #[inline(always)]
    fn key(&mut self, key: Node) {
        count_steps(1);
        self.nodes.push(key);
    }

    #[inline(always)]
    fn scalar(&mut self, value: Node) {
        self.last_scalar_index = self.nodes.len() as u32;
        count_steps(1);
        self.nodes.push(value);
    }

    #[inline(always)]
    fn append_fragment(&mut self, fragment: Node) {
        let head = &mut self.nodes[self.last_scalar_index as usize];
        head.size += 1;
        head.flags |= fragment.flags & flag::AT_END;
        self.nodes.push(fragment);
    }

    #[inline(always)]
    fn repair_next(&mut self, kind: RepairKind, span: Span) {
        self.repairs.push(RepairRecord { kind, span, index: self.nodes.len() as u32 });
    }

    #[inline(always)]
    fn open(&mut self, kind: NodeKind, offset: usize) {
        count_steps(1);
        let parent_index = std::mem::replace(&mut self.open_index, self.nodes.len() as u32);
        self.nodes.push(Node { size: parent_index, flags: flag::OPEN, ..Node::new(kind, Span::empty_at(offset)) });
    }

    fn convert_to_array(&mut self) {
        self.nodes[self.open_index as usize].kind = NodeKind::Array;
    }

    #[inline(always)]
    fn close(&mut self, end: usize, flags: u8) {
        let size = self.nodes.len() as u32 - self.open_index - 1;
        let node = &mut self.nodes[self.open_index as usize];
        self.open_index = std::mem::replace(&mut node.size, size);
        node.body.end = end as u32;
        node.flags = flags;
    }

    #[inline(always)]
    fn repair(&mut self, kind: RepairKind, span: Span) {
        // A run of commas or closing delimiters is one repair.
        if matches!(kind, RepairKind::ExtraComma | RepairKind::SurplusCloser)
            && let Some(last) = self
                .repairs
                .last_mut()
                .filter(|last| last.kind == kind && last.span.end == span.start && last.index == self.open_index)
        {
            last.span.end = span.end;
            return;
        }
        self.repairs.push(RepairRecord { kind, span, index: self.open_index });
    }
}
