//! Records the reasoning blocks that the scanner reports.

use crate::span::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReasoningBlock {
    /// The block, including its markers.
    pub(crate) span: Span,
    /// The text between its markers.
    pub(crate) content: Span,
}

/// The reasoning blocks of one input, in input order.
#[derive(Debug, Default)]
pub(crate) struct ReasoningBlocks {
    blocks: Vec<ReasoningBlock>,
    /// The number of leading `blocks` that cover a prefix of the input without a gap.
    contiguous_count: usize,
}

impl ReasoningBlocks {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.blocks.clear();
        self.contiguous_count = 0;
    }

    pub(crate) fn push(&mut self, block: ReasoningBlock) {
        self.blocks.push(block);
    }

    /// Records that all input before `closing_marker`, which has no opening marker, was reasoning.
    pub(crate) fn extend_to(&mut self, closing_marker: Span) {
        let last_block = ReasoningBlock { span: closing_marker, content: Span::empty_at(closing_marker.start()) };
        for block in self.blocks.split_off(self.contiguous_count).into_iter().chain([last_block]) {
            let gap_start = self.blocks.last().map_or(0, |previous| previous.span.end());
            let gap = Span::new(gap_start.min(block.span.start()), block.span.start());
            self.blocks.extend([ReasoningBlock { span: gap, content: gap }, block]);
        }
        self.contiguous_count = self.blocks.len();
    }

    /// Iterates over the content of the blocks that end after `offset`.
    #[inline]
    pub(crate) fn iter_content(&self, offset: usize) -> impl Iterator<Item = Span> {
        self.blocks[self.blocks.partition_point(|block| block.span.end() <= offset)..].iter().map(|block| block.content)
    }

    /// Returns the content of the blocks in `input`. See [`Span::join_trimmed`].
    #[inline]
    pub(crate) fn join_content(&self, input: &str) -> String {
        if self.blocks.is_empty() { String::new() } else { Span::join_trimmed(self.iter_content(0), input) }
    }
}
