//! Reads and aligns one value in a single pass. A stream runs that pass chunk by chunk, and the search resumes it.

use super::{Candidate, ParseBuffers};
use crate::align::AligningSink;
use crate::context::ParseContext;
use crate::index::NodeIndex;
use crate::syntax::{Mode, Stop};

impl ParseBuffers {
    /// Clears the tape, and positions the reader at the value that begins at `offset`.
    #[inline]
    pub(crate) fn begin_value(&mut self, offset: usize) {
        self.tape.truncate(NodeIndex::ROOT, 0);
        self.tape.begin();
        self.reader.start(offset, Mode::First);
        self.aligner.stop();
    }

    /// Removes `candidate`, the last one read, from the tape.
    pub(super) fn discard_candidate(&mut self, candidate: &Candidate) {
        self.tape.truncate(candidate.root, candidate.repairs.start);
        if candidate.root == NodeIndex::ROOT {
            self.aligner.stop();
        }
    }

    /// Reads as far as the input allows, and aligns the tokens as they arrive.
    #[inline(never)]
    pub(crate) fn read_and_align(&mut self, context: &ParseContext<'_>) -> Stop {
        let Self { reader, tape, aligner, values, .. } = self;
        reader.run(
            &context.create_reader_input(),
            &mut AligningSink { context, tape, aligner, output: values },
            usize::MAX,
        )
    }

    /// Reads the value at `offset` to the empty tape, from where a stream suspended it if possible.
    #[inline]
    pub(super) fn read_first_value(&mut self, context: &ParseContext<'_>, offset: usize) -> Stop {
        if let Some(suspended) =
            self.suspended.take_if(|suspended| suspended.reader.can_resume(&context.create_reader_input(), offset))
        {
            let Self { reader, tape, aligner, values, .. } = *suspended;
            self.reader = reader;
            self.tape = tape;
            self.aligner = aligner;
            self.values = values;
        } else {
            self.begin_value(offset);
            self.aligner.begin(NodeIndex::ROOT, context.schema.root, &mut self.values);
        }
        self.read_and_align(context)
    }
}
