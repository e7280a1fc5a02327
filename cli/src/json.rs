//! Writes JSON that embeds JSON text verbatim, so that big numbers keep their digits.

use std::io::{self, Write};

use sapwood::Event;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

/// JSON text that [`write_json`] copies. Unlike a `RawValue`, it is not validated again.
pub(crate) struct Verbatim<T>(pub(crate) T);

impl<T: AsRef<[u8]>> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_ref())
    }
}

struct VerbatimFormatter;

impl Formatter for VerbatimFormatter {
    fn write_byte_array<W: Write + ?Sized>(&mut self, writer: &mut W, json: &[u8]) -> io::Result<()> {
        writer.write_all(json)
    }
}

/// Appends `value` to `buffer` as compact JSON.
pub(crate) fn write_json(buffer: &mut Vec<u8>, value: &impl Serialize) {
    let mut serializer = serde_json::Serializer::with_formatter(buffer, VerbatimFormatter);
    value.serialize(&mut serializer).expect("every key is a string, and writing to memory cannot fail");
}

/// Appends `event` and `terminator` to `buffer`. `offset` is the number of bytes that the stream has received.
pub(crate) fn write_event(buffer: &mut Vec<u8>, event: &Event<'_>, offset: usize, terminator: u8) {
    #[derive(Serialize)]
    struct LocatedEvent<'a> {
        #[serde(flatten)]
        event: &'a Event<'a>,
        at: usize,
    }
    write_json(buffer, &LocatedEvent { event, at: offset });
    buffer.push(terminator);
}
