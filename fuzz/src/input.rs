//! Decodes fuzzer data: eight bytes that select a sample, its options and its corruptions, then the text to insert.

use sapwood::{Parser, RepairClass};
use sapwood_corruption::Corruption;

pub(crate) struct Input<'a> {
    header: [u8; 8],
    text: &'a str,
}

impl<'a> Input<'a> {
    pub(crate) fn new(data: &'a [u8]) -> Option<Self> {
        let (header, text) = data.split_first_chunk()?;
        Some(Self { header: *header, text: str::from_utf8(text).ok()? })
    }

    pub(crate) fn get_seed(&self) -> u64 {
        self.header[0].into()
    }

    pub(crate) fn get_sample_index(&self) -> usize {
        self.header[0].into()
    }

    fn has_flag(&self, bit: u8) -> bool {
        self.header[1] >> bit & 1 == 1
    }

    pub(crate) fn configure_parser(&self, parser: Parser) -> Parser {
        let parser = parser.allow_truncated(self.has_flag(0)).drop_invalid(self.has_flag(1));
        if self.has_flag(2) && self.has_flag(3) { parser.repairs(RepairClass::Syntax) } else { parser }
    }

    pub(crate) fn get_finished(&self) -> Option<bool> {
        self.has_flag(4).then(|| self.has_flag(5))
    }

    /// Returns the byte that selects the dialect and the chunk sizes.
    pub(crate) fn get_selector(&self) -> usize {
        self.header[5].into()
    }

    pub(crate) fn get_chunk_sizes(&self) -> [usize; 2] {
        [1 + self.get_selector() % 5, 1 + self.get_selector() / 5]
    }

    /// Returns the fuzzer's text alone, inserted into the corrupted sample, or replacing the end of that sample.
    pub(crate) fn build_text(&self, write: impl FnOnce(&[Corruption]) -> String) -> String {
        if self.has_flag(7) {
            return self.text.into();
        }
        let corruptions: Vec<Corruption> =
            self.header[2..5].iter().filter_map(|&index| Corruption::ALL.get(usize::from(index)).copied()).collect();
        let mut text = write(&corruptions);
        let raw_offset = usize::from(u16::from_le_bytes([self.header[6], self.header[7]])) % (text.len() + 1);
        let offset = text.floor_char_boundary(raw_offset);
        text.replace_range(offset..if self.has_flag(6) { text.len() } else { offset }, self.text);
        text
    }
}
