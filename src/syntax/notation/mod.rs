//! Notations other than JSON that have their own delimiters: XML, `[[ ## field ## ]]` sections, Markdown tables and CSV.
//!
//! `finder` recognizes where one begins by the declared field names. Each reader writes to the same tape as the JSON
//! reader, and like it can pause at any byte. `text` gives raw text the type that the schema expects.

mod finder;
mod sections;
mod table;
mod table_row;
mod text;
mod xml;
mod xml_schema;
mod xml_start;
mod xml_tag;

pub(crate) use self::finder::{Found, NotationFinder};
use self::sections::SectionReader;
use self::table::TableReader;
use self::xml::XmlReader;
use super::tape::{Tape, flag};
use super::{Input, PartialString, Step, Termination};
use crate::schema::SchemaNodeId;
use crate::span::Span;

/// A value in one of the notations, which has been read to the tape.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    pub(crate) span: Span,
    pub(crate) termination: Termination,
    /// No delimiter marks its end.
    pub(crate) is_undelimited: bool,
    /// Input that cannot be read, and a description of the expected input.
    pub(crate) syntax_error: Option<(Span, &'static str)>,
    /// Text that may or may not belong to the value.
    pub(crate) unclear_span: Option<Span>,
}

impl Block {
    fn starting_at(offset: usize) -> Self {
        Self { span: Span::empty_at(offset), ..Self::default() }
    }

    /// Returns the flags of the containers that are open where the block ends.
    fn get_closing_flags(&self) -> u8 {
        if self.termination == Termination::Closed { 0 } else { flag::UNCLOSED | flag::AT_END }
    }
}

/// Reads the table whose header is `line` as an array of the objects `record_id`, if that line is such a header.
pub(super) fn read_table(input: &Input<'_>, line: Span, record_id: SchemaNodeId, tape: &mut Tape) -> Option<Block> {
    TableReader::match_header(input, line, record_id)?.run(input, tape).ok()
}

#[derive(Debug)]
pub(crate) enum NotationReader {
    Xml(XmlReader),
    Sections(SectionReader),
    Table(TableReader),
}

impl NotationReader {
    /// Reads the value to `tape`. Fails with `NeedMore` if the input may grow and ends first, or with `TooDeep`.
    pub(crate) fn run(&mut self, input: &Input<'_>, tape: &mut Tape) -> Step<Block> {
        match self {
            Self::Xml(reader) => reader.run(input, tape),
            Self::Sections(reader) => reader.run(input, tape),
            Self::Table(reader) => reader.run(input, tape),
        }
    }

    /// Returns the span from the start of the value to the offset at which reading resumes.
    pub(crate) fn get_consumed_span(&self) -> Span {
        match self {
            Self::Xml(reader) => reader.get_consumed_span(),
            Self::Sections(reader) => reader.get_consumed_span(),
            Self::Table(reader) => reader.block.span,
        }
    }

    /// Returns the prefix of the string that is being read.
    pub(crate) fn get_partial_string(&self, input: &Input<'_>) -> Option<PartialString> {
        match self {
            Self::Xml(reader) => reader.get_partial_string(input),
            Self::Sections(reader) => reader.get_partial_string(input),
            Self::Table(_) => None,
        }
    }
}
