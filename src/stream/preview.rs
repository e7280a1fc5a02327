//! Reads, aligns and emits the first hypothesis of one value, chunk by chunk.

use super::emitter::{Destination, Emitter};
use super::partial_value::{PartialValue, reserve_quarter};
use super::skip_state::SkipState;
use crate::context::ParseContext;
use crate::cost::stream_limit::INITIAL_ITEM_COUNT;
use crate::index::NodeIndex;
use crate::schema::SchemaNodeId;
use crate::search::ParseBuffers;
use crate::syntax::{PartialString, PartialTape, Stop};

#[derive(Debug, Default)]
pub(super) struct Preview {
    pub(super) buffers: Box<ParseBuffers>,
    pub(super) emitter: Emitter,
    /// Whether the value is the root of the tape, so that the reader's context has its schema.
    is_root: bool,
}

impl Preview {
    pub(super) fn start(&mut self, offset: usize) {
        self.buffers.begin_value(offset);
        self.buffers.tape.nodes.reserve(INITIAL_ITEM_COUNT);
        self.is_root = false;
    }

    /// Starts to align the value at `node_index` to `schema_id`, unless that has begun.
    pub(super) fn predict_root(&mut self, node_index: NodeIndex, schema_id: SchemaNodeId) {
        if !self.buffers.aligner.has_root(node_index, schema_id) {
            self.buffers.aligner.begin(node_index, schema_id, &mut self.buffers.values);
            self.buffers.values.items.reserve(INITIAL_ITEM_COUNT);
        }
        self.is_root = node_index == NodeIndex::ROOT;
    }

    /// Starts to align the value at `node_index` to `schema_id`, and to emit it at `destination`.
    pub(super) fn begin_alignment(
        &mut self,
        node_index: NodeIndex,
        schema_id: SchemaNodeId,
        destination: Destination,
        partial_value: &PartialValue,
    ) {
        self.predict_root(node_index, schema_id);
        self.emitter.begin(destination, partial_value);
    }

    pub(super) fn get_offset(&self) -> usize {
        self.buffers.reader.get_offset()
    }

    /// Parses the available input.
    #[inline(always)]
    pub(super) fn read_available(&mut self, context: &ParseContext<'_>) -> Stop {
        let buffers = &mut *self.buffers;
        reserve_quarter(&mut buffers.tape.nodes);
        reserve_quarter(&mut buffers.values.items);
        if self.is_root {
            buffers.read_and_align(context)
        } else {
            buffers.reader.run(&context.create_reader_input(), &mut buffers.tape, usize::MAX)
        }
    }

    /// Aligns and emits the nodes that have been read, and the prefix of the unterminated `string`.
    #[inline(never)]
    pub(super) fn emit_available(
        &mut self,
        context: &ParseContext<'_>,
        string: Option<PartialString>,
        partial_value: &mut PartialValue,
    ) {
        self.emit_available_inline(context, string, partial_value);
    }

    /// Like `emit_available`, for the one caller that runs for most chunks.
    #[inline(always)]
    pub(super) fn emit_available_inline(
        &mut self,
        context: &ParseContext<'_>,
        string: Option<PartialString>,
        partial_value: &mut PartialValue,
    ) {
        // The last node is only the first fragment of a concatenation.
        if string.is_some_and(|string| string.is_fragment) {
            return;
        }
        let ParseBuffers { tape, aligner, values, .. } = &mut *self.buffers;
        let tape = PartialTape { text: context.input, nodes: &tape.nodes, string };
        aligner.advance(context, &tape, values);
        self.emitter.emit_available(context, &tape, aligner, values, partial_value);
    }

    #[inline(always)]
    pub(super) fn get_skip_state(&self, text: &str) -> SkipState {
        let reader = &self.buffers.reader;
        let Some(partial_string) = reader.get_partial_string() else {
            let skip_state = if reader.expects_key() { SkipState::Key } else { SkipState::Word };
            return skip_state.scan_pending(text, reader.get_offset());
        };
        match text.as_bytes().get(partial_string.body.end()) {
            _ if !partial_string.has_ascii_quote => SkipState::MustParse,
            None if self.emitter.has_emitted_up_to(text.len()) && !partial_string.is_fragment => {
                if partial_string.quote == b'"' {
                    SkipState::EmittedInDoubleQuotes
                } else {
                    SkipState::EmittedInSingleQuotes
                }
            }
            None if !self.emitter.may_emit_string() => SkipState::DeferredInQuotes,
            Some(&byte) if byte == partial_string.quote => {
                SkipState::AfterQuote.scan_pending(text, partial_string.body.end() + 1)
            }
            _ => SkipState::MustParse,
        }
    }

    pub(super) fn get_partial_tape<'a>(&'a self, context: &ParseContext<'a>) -> PartialTape<'a> {
        PartialTape {
            text: context.input,
            nodes: &self.buffers.tape.nodes,
            string: self.buffers.reader.get_partial_string(),
        }
    }
}
