//! Traverses incomplete JSON for the standard keys of a call's name and arguments.

use crate::calls::{KeyPurpose, Tools};
use crate::index::NodeIndex;
use crate::scan::OfferedTools;
use crate::span::Span;
use crate::syntax::PartialTape;
use crate::syntax::tape::{self, NodeKind};

/// The result of one traversal step.
pub(super) enum EnvelopeEvent {
    /// More input is needed.
    NeedMore,
    Name(usize),
    /// The arguments are open: the tool index and their node index.
    Arguments(usize, NodeIndex),
    /// A call with this span closed.
    End(Span),
}

#[derive(Debug, Default)]
pub(super) struct EnvelopeCursor {
    next_node: NodeIndex,
    /// The node index of each entered container, with the index of the tool that it names.
    frames: Vec<(NodeIndex, Option<usize>)>,
    has_call: bool,
}

impl EnvelopeCursor {
    pub(super) fn has_call(&self) -> bool {
        self.has_call
    }

    pub(super) fn next_event(&mut self, partial_tape: PartialTape<'_>, tools: &Tools) -> EnvelopeEvent {
        let nodes = partial_tape.nodes;
        if self.next_node == NodeIndex::ROOT && !nodes.is_empty() {
            self.enter_container(NodeIndex::ROOT);
        }
        while let Some(&mut (node_index, ref mut tool)) = self.frames.last_mut() {
            if !partial_tape.is_open(node_index) && self.next_node >= tape::skip_subtree(nodes, node_index) {
                if self.frames.pop().is_some_and(|(_, tool)| tool.is_some()) {
                    return EnvelopeEvent::End(nodes[node_index].span());
                }
                continue;
            }
            let is_keyed = nodes[node_index].kind == NodeKind::Object;
            let value_index = self.next_node + usize::from(is_keyed);
            let Some(node) = nodes.get(value_index.get()) else { break };
            let purpose = if is_keyed {
                KeyPurpose::from_key(partial_tape.get_body(self.next_node), node.is_container())
            } else {
                KeyPurpose::Nesting
            };
            match (purpose, *tool) {
                (KeyPurpose::Nesting, None) if node.is_container() => self.enter_container(value_index),
                (KeyPurpose::Arguments, Some(tool))
                    if partial_tape.is_open(value_index) && node.kind == NodeKind::Object =>
                {
                    return EnvelopeEvent::Arguments(tool, value_index);
                }
                _ if partial_tape.is_open(value_index) => break,
                (KeyPurpose::Name, None) => {
                    *tool = tools.find_index(partial_tape.get_body(value_index));
                    self.next_node = tape::skip_subtree(nodes, value_index);
                    if let Some(tool) = *tool {
                        self.has_call = true;
                        return EnvelopeEvent::Name(tool);
                    }
                }
                _ => self.next_node = tape::skip_subtree(nodes, value_index),
            }
        }
        EnvelopeEvent::NeedMore
    }

    fn enter_container(&mut self, node_index: NodeIndex) {
        self.frames.push((node_index, None));
        self.next_node = node_index + 1;
    }
}
