//! A tape whose last arrays, objects and string may still be open.

use super::PartialString;
use super::tape::{self, Node, NodeKind, flag};
use crate::cost::text_threshold::MAX_INSPECTED_KEY_COUNT;
use crate::index::NodeIndex;

/// The input, and the nodes parsed from it so far.
#[derive(Clone, Copy)]
pub(crate) struct PartialTape<'a> {
    pub(crate) text: &'a str,
    pub(crate) nodes: &'a [Node],
    /// The unterminated string at the end of the input, which has no node yet.
    pub(crate) string: Option<PartialString>,
}

impl<'a> PartialTape<'a> {
    pub(crate) fn get_body(&self, node_index: NodeIndex) -> &'a str {
        self.nodes[node_index].body.slice_text(self.text)
    }

    #[inline]
    pub(crate) fn is_open(&self, node_index: NodeIndex) -> bool {
        self.nodes[node_index].has_flags(flag::OPEN)
    }

    /// Returns the node indices of the first keys of the object at `node_index`, which may be open.
    pub(crate) fn iter_keys(&self, node_index: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone + use<'a> {
        let nodes = self.nodes;
        let end =
            if self.is_open(node_index) { NodeIndex::from_end(nodes) } else { tape::skip_subtree(nodes, node_index) };
        let next_key = move |&key_index: &NodeIndex| {
            (key_index + 1 < end && !nodes[key_index + 1].has_flags(flag::OPEN))
                .then(|| tape::skip_subtree(nodes, key_index + 1))
        };
        std::iter::successors(Some(node_index + 1), next_key)
            .take_while(move |&key_index| key_index < end)
            .take(MAX_INSPECTED_KEY_COUNT)
    }

    /// Returns the kind of the node at `node_index`, or `None` if it has not started.
    pub(crate) fn get_kind(&self, node_index: NodeIndex) -> Option<NodeKind> {
        let is_in_string = self.string.is_some() && node_index == NodeIndex::from_end(self.nodes);
        self.nodes.get(node_index.get()).map(|node| node.kind).or(is_in_string.then_some(NodeKind::Str))
    }
}
