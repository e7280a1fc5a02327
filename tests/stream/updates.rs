//! The adapters for an iterator and for an asynchronous stream of chunks.

use std::cell::Cell;

use sapwood::{ErrorKind, Update};
use serde_json::{Value, json};

use super::create_person_parser;
use crate::replay::Replay;

const INPUT: &str = "Sure: {name: 'Åse', tags: ['a'], age: '36'}";

fn assert_complete_updates(mut updates: Vec<Update<Value>>) {
    let Some(Update::Finished(result)) = updates.pop() else { panic!("the last update is not `Finished`") };
    let mut replay = Replay::default();
    for update in updates {
        let Update::Event(event) = update else { panic!("`Finished` precedes the last update") };
        replay.apply(&event);
    }
    assert_eq!(replay.value, Some(json!({"name": "Åse", "tags": ["a"], "age": 36})));
    assert_eq!(replay.value, Some(result.unwrap().value));
}

#[test]
fn iterator_yields_the_events_and_then_the_result() {
    let mut updates = create_person_parser().stream().updates(INPUT.as_bytes().chunks(1));
    assert_complete_updates(updates.by_ref().collect());
    assert!(updates.next().is_none() && updates.stream().is_none());
}

#[test]
fn chunks_are_read_lazily() {
    let read_count = Cell::new(0);
    let chunks = ["Sure: ", "{name: 'A", "da'}"].into_iter().inspect(|_| read_count.set(read_count.get() + 1));
    let mut updates = create_person_parser().stream().updates(chunks);
    updates.next();
    assert_eq!((read_count.get(), updates.stream().unwrap().partial_json()), (2, Some(r#"{"name":"A"}"#)));
}

#[test]
fn no_chunks_is_an_empty_error() {
    let updates: Vec<_> = create_person_parser().stream().updates(std::iter::empty::<String>()).collect();
    assert!(matches!(&updates[..], [Update::Finished(Err(error))] if error.kind() == ErrorKind::Empty));
}

#[test]
fn infinite_source_stops_at_the_byte_limit() {
    let chunks = (0..)
        .map(|count| if count < 1000 { "word " } else { panic!("a chunk was read after `max_bytes` was exceeded") });
    let last = create_person_parser().max_bytes(100).stream().updates(chunks).last();
    assert!(matches!(last, Some(Update::Finished(Err(error))) if error.kind() == ErrorKind::Limit));
}

#[cfg(feature = "futures")]
#[test]
fn async_stream_yields_the_same_updates() {
    use futures_lite::{StreamExt, future, stream};

    let chunks = stream::iter(INPUT.as_bytes().chunks(2)).then(|chunk| async move {
        future::yield_now().await;
        chunk
    });
    assert_complete_updates(future::block_on(create_person_parser().stream().updates(Box::pin(chunks)).collect()));
}
