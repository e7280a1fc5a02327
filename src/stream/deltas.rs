//! Streams a provider's native tool calls, whose deltas may be interleaved in any order.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pointer::RootKind;
use super::source::Source;
use super::{Emit, Events, Stream};
use crate::output::{self, Tree};
use crate::parser::{Parsed, Parser};
use crate::report::Error;

impl Parser<Value> {
    /// Creates a stream for a provider's native tool call deltas.
    pub fn stream_deltas(&self) -> Deltas<Value> {
        Deltas::new(self.erase_type(), output::deserialize)
    }
}

impl<E: DeserializeOwned + JsonSchema> Parser<Vec<E>> {
    /// Creates a stream for a provider's native tool call deltas.
    pub fn stream_deltas(&self) -> Deltas<E> {
        Deltas::new(self.erase_type(), output::deserialize)
    }
}

impl<T> Parser<T> {
    /// Like [`stream_deltas`](Parser::stream_deltas), with each call as compact JSON text.
    pub fn stream_deltas_json(&self) -> Deltas<String> {
        Deltas::new(self.erase_type(), output::json)
    }

    /// Like [`stream_deltas`](Parser::stream_deltas), with each call as a [`Tree`].
    pub fn stream_deltas_tree(&self) -> Deltas<Tree> {
        Deltas::new(self.erase_type(), Tree::emit)
    }
}

/// The native tool calls of one response, each identified by the provider's index.
///
/// ```
/// use serde_json::json;
///
/// let tools = json!([{"name": "roll", "parameters": {"properties": {"sides": {"type": "integer"}}}}]);
/// let mut deltas = sapwood::Parser::from_tools(&tools)?.stream_deltas();
/// deltas.push(0, "roll", r#"{"sid"#);
/// deltas.push(1, "roll", r#"{"sides": 20}"#);
/// assert_eq!(deltas.take(1).unwrap()?, json!({"name": "roll", "arguments": {"sides": 20}}));
/// deltas.push(0, "", r#"es": "6"}"#);
/// let calls = deltas.finish();
/// assert_eq!(calls[&0].as_ref().unwrap().value["arguments"]["sides"], 6);
/// # Ok::<(), sapwood::Error>(())
/// ```
pub struct Deltas<C = Value> {
    parser: Parser<()>,
    emit: Emit<C>,
    calls: BTreeMap<usize, Stream<C>>,
}

impl<C> Deltas<C> {
    fn new(parser: Parser<()>, emit: Emit<C>) -> Self {
        Self { parser: parser.text_events(false), emit, calls: BTreeMap::new() }
    }

    /// Appends the fragments `name` and `arguments` to the call `index`; either may be empty. Event paths are relative
    /// to that call.
    pub fn push(&mut self, index: usize, name: &str, arguments: impl AsRef<[u8]>) -> Events<'_> {
        let core = &mut self.calls.entry(index).or_insert_with(|| Stream::new(self.parser.clone(), self.emit)).core;
        core.partial_value.clear_changes();
        let current_name = core.source.get_native_name();
        // Some servers repeat the whole name in every delta.
        if !core.is_ended
            && current_name.is_none_or(|current_name| {
                !name.is_empty()
                    && current_name != name
                    && current_name.len() <= crate::cost::text_threshold::MAX_NAME_BYTES
            })
        {
            let name = [current_name.unwrap_or_default(), name].concat();
            core.partial_value.reset();
            core.root_kind = RootKind::NativeCall;
            core.source = Source::for_native_call(&core.parser, name, &mut core.partial_value);
        }
        core.read_chunk(arguments.as_ref());
        Events::new(&core.partial_value)
    }

    /// Returns the call `index` if its arguments are complete, it is valid, and it was not returned before.
    pub fn take(&mut self, index: usize) -> Option<Result<C, Error>> {
        let core = &mut self.calls.get_mut(&index)?.core;
        core.take_element(None).map(|item| core.build_value(item, self.emit))
    }

    /// Returns the stream of the call `index`, to read its partial value or to [`end`](Stream::end) it.
    pub fn call(&mut self, index: usize) -> Option<&mut Stream<C>> {
        self.calls.get_mut(&index)
    }

    /// Returns the result of [`Parser::parse_call`] for each call. A result that contradicts what [`take`](Self::take)
    /// returned is an [`Ambiguous`](crate::ErrorKind::Ambiguous) error.
    pub fn finish(self) -> BTreeMap<usize, Result<Parsed<C>, Error>> {
        self.finish_with(None)
    }

    /// Like [`finish`](Self::finish). `finished` is as in [`Parser::parse_with`].
    pub fn finish_with(self, finished: impl Into<Option<bool>>) -> BTreeMap<usize, Result<Parsed<C>, Error>> {
        let finished = finished.into();
        self.calls.into_iter().map(|(index, call)| (index, call.finish_with(finished))).collect()
    }
}

impl<C> fmt::Debug for Deltas<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(&self.calls).finish()
    }
}
