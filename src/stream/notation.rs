//! Emits a value in XML, sections or a table as it arrives.

use super::emitter::Destination;
use super::partial_value::PartialValue;
use super::preview::Preview;
use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::schema::Types;
use crate::search::PrecedingContext;
use crate::syntax::Stop;
use crate::syntax::notation::NotationReader;
use crate::syntax::tape::NodeKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The kind of the root is not known yet.
    Undecided,
    Emitting,
    /// The value is only read to find its end.
    Skipping,
}

#[derive(Debug)]
pub(super) struct NotationPreview {
    reader: Box<NotationReader>,
    preview: Preview,
    phase: Phase,
}

impl NotationPreview {
    pub(super) fn new(context: &ParseContext<'_>, reader: Box<NotationReader>, partial_value: &PartialValue) -> Self {
        let (start, mut preview) = (reader.get_consumed_span().start(), Preview::default());
        let is_presented = matches!(
            PrecedingContext::from_offset(context, start),
            PrecedingContext::LineStart | PrecedingContext::Introduced
        );
        preview.start(start);
        Self {
            reader,
            preview,
            phase: if is_presented && partial_value.items.is_empty() { Phase::Undecided } else { Phase::Skipping },
        }
    }

    /// Reads and emits the available input. Returns the end offset of the value, or `Err` with the offset at which
    /// reading resumes.
    pub(super) fn advance(
        &mut self,
        context: &ParseContext<'_>,
        partial_value: &mut PartialValue,
    ) -> Result<usize, usize> {
        let input = context.create_reader_input();
        let result = self.reader.run(&input, &mut self.preview.buffers.tape);
        if let (Phase::Undecided, Some(root)) = (self.phase, self.preview.buffers.tape.nodes.first()) {
            let root_type = if root.kind == NodeKind::Array { Types::ARRAY } else { Types::OBJECT };
            self.phase = Phase::Skipping;
            if context.schema.get_declared_types(context.schema.root).intersects(root_type) {
                self.preview.begin_alignment(NodeIndex::ROOT, context.schema.root, Destination::Root, partial_value);
                self.phase = Phase::Emitting;
            }
        }
        if self.phase == Phase::Emitting {
            self.preview.emit_available(context, self.reader.get_partial_string(&input), partial_value);
        }
        match result {
            Ok(block) => Ok(block.span.end()),
            Err(Stop::NeedMore) => Err(self.reader.get_consumed_span().end()),
            Err(_) => Ok(context.input.len()),
        }
    }
}
