//! Adapts an iterator or async stream of chunks to one of events.

use std::collections::VecDeque;

use super::{Event, Stream};
use crate::parser::Parsed;
use crate::report::Error;

/// An item of [`Updates`].
#[derive(Debug)]
pub enum Update<T> {
    /// An update of the partial value.
    Event(Event<'static>),
    /// The last item: the result of [`Stream::finish`].
    Finished(Result<Parsed<T>, Error>),
}

/// The events of a complete input, followed by its result. It is an [`Iterator`] if its chunk source is one and, with
/// the feature `futures`, a `futures::Stream` if its chunk source is one.
#[derive(Debug)]
#[must_use = "nothing is read until it is iterated"]
pub struct Updates<I, T> {
    chunks: I,
    stream: Option<Stream<T>>,
    pending_events: VecDeque<Event<'static>>,
}

impl<T> Stream<T> {
    /// Reads all of `chunks`: an iterator, or with the feature `futures` a pinned `futures::Stream`.
    ///
    /// ```
    /// use sapwood::Update;
    ///
    /// let updates = sapwood::Parser::<Vec<u32>>::new()?.stream().updates(["[1, ", "2]"].into_iter());
    /// let Some(Update::Finished(parsed)) = updates.last() else { unreachable!() };
    /// assert_eq!(parsed?.value, [1, 2]);
    /// # Ok::<(), sapwood::Error>(())
    /// ```
    pub fn updates<I>(self, chunks: I) -> Updates<I, T> {
        Updates { chunks, stream: Some(self), pending_events: VecDeque::new() }
    }
}

impl<I, T> Updates<I, T> {
    /// Returns the stream, for its partial value and elements, or `None` once it has finished.
    pub fn stream(&mut self) -> Option<&mut Stream<T>> {
        self.stream.as_mut()
    }

    fn needs_chunk(&self) -> bool {
        self.pending_events.is_empty() && self.stream.as_ref().is_some_and(|stream| stream.result.is_none())
    }

    fn push_chunk(&mut self, chunk: Option<impl AsRef<[u8]>>) {
        if let Some(stream) = &mut self.stream {
            let is_last = chunk.is_none();
            self.pending_events
                .extend(chunk.map(|chunk| stream.push(chunk)).into_iter().flatten().map(Event::into_owned));
            if is_last || stream.is_refused() {
                self.pending_events.extend(stream.end(None).map(Event::into_owned));
            }
        }
    }

    fn pop_update(&mut self) -> Option<Update<T>> {
        self.pending_events
            .pop_front()
            .map(Update::Event)
            .or_else(|| Some(Update::Finished(self.stream.take()?.finish())))
    }
}

impl<I: Iterator<Item: AsRef<[u8]>>, T> Iterator for Updates<I, T> {
    type Item = Update<T>;

    fn next(&mut self) -> Option<Update<T>> {
        while self.needs_chunk() {
            let chunk = self.chunks.next();
            self.push_chunk(chunk);
        }
        self.pop_update()
    }
}

// No field is structurally pinned, whatever `T` is.
impl<I: Unpin, T> Unpin for Updates<I, T> {}

#[cfg(feature = "futures")]
impl<I: futures_core::Stream<Item: AsRef<[u8]>> + Unpin, T> futures_core::Stream for Updates<I, T> {
    type Item = Update<T>;

    fn poll_next(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Update<T>>> {
        while self.needs_chunk() {
            let chunk = std::task::ready!(std::pin::Pin::new(&mut self.chunks).poll_next(context));
            self.push_chunk(chunk);
        }
        std::task::Poll::Ready(self.pop_update())
    }
}
