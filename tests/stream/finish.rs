//! Stream termination: truncated input, invalid UTF-8, and limits.

use sapwood::{Deltas, ErrorKind, Event, Parser, Stream, Updates};
use serde_json::{Value, json};

use super::{create_person_parser, create_tool_parser, push_bytewise, stream_and_verify};
use crate::summarize_result;

#[test]
fn finish_equals_parse_for_every_prefix() {
    let value = "<think>a</think>Sure:\n```json\n{name: 'Åse\\n', \"tags\": [\"a\", b], age: 36}\n```";
    let calls = "<function=get_time></function>\n<tool_call>{\"name\": \"get_weather\", \"arguments\": {city: 'Oslo'}}";
    for (parser, text) in [(create_person_parser(), value), (create_tool_parser(), calls)] {
        for (end, _) in text.char_indices() {
            stream_and_verify(&parser, &text[..end], 2);
            stream_and_verify(&parser.clone().allow_truncated(true), &text[..end], 2);
        }
    }
}

#[test]
fn finish_with_applies_the_finished_flag() {
    let (parser, text) = (Parser::schemaless(), "[1, 2");
    for finished in [None, Some(true), Some(false)] {
        let mut stream = parser.stream();
        push_bytewise(&mut stream, text);
        let result = stream.finish_with(finished);
        assert_eq!(result.is_ok(), finished == Some(true));
        assert_eq!(summarize_result(&result), summarize_result(&parser.parse_with(text, finished)));
    }
}

#[test]
fn input_after_end_is_ignored() {
    let mut stream = Parser::schemaless().stream();
    stream.push("[1, 2");
    assert!(stream.end(true).len() > 0);
    assert_eq!((stream.push(", 3]").len(), stream.end(false).len()), (0, 0));
    assert_eq!(stream.text(), "[1, 2");
    assert_eq!(stream.finish().unwrap().value, json!([1, 2]));
}

#[test]
fn invalid_bytes_are_an_error() {
    for bytes in [&b"[\"a\xff\"]"[..], b"[\"a\xc3\"]", b"[\"a\xed\xa0\x80\"]", b"[1]\x80"] {
        for chunk_size in [1, 2, 100] {
            let mut stream = Parser::schemaless().stream();
            for chunk in bytes.chunks(chunk_size) {
                stream.push(chunk);
            }
            let error = stream.finish().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Mismatch);
            assert_eq!(error.to_string(), "expected UTF-8 text, found an invalid byte at offset 3");
        }
    }
}

#[test]
fn input_ending_inside_a_character_is_truncated() {
    let mut stream = Parser::schemaless().stream();
    stream.push(b"[\"a\xf0\x9f");
    assert_eq!(stream.partial_json(), Some(r#"["a"]"#));
    assert_eq!(stream.finish_with(true).unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
fn oversized_input_is_rejected_and_not_buffered() {
    let text = format!("[\"{}\"]", "é".repeat(100));
    assert!(stream_and_verify(&Parser::schemaless().max_bytes(text.len()), &text, 3).value.is_some());
    for chunk_size in [1, 3, 1000] {
        let mut stream = Parser::schemaless().max_bytes(21).stream();
        for chunk in text.as_bytes().chunks(chunk_size) {
            stream.push(chunk);
        }
        assert!(stream.text().len() < 32);
        assert_eq!(stream.finish().unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn limit_error_does_not_depend_on_chunking() {
    for chunk_size in [1, 1000] {
        stream_and_verify(&Parser::schemaless().max_bytes(4), "[1, 2, 3, 4, 5, 6, 7, 8]", chunk_size);
        let mut stream = Parser::schemaless().max_bytes(4).stream();
        for chunk in b"[1, 2, \xff]".chunks(chunk_size) {
            stream.push(chunk);
        }
        assert_eq!(stream.finish().unwrap_err().kind(), ErrorKind::Limit, "chunks of {chunk_size}");
    }
}

#[test]
fn too_deep_input_is_rejected_and_not_emitted() {
    for opening_delimiter in ["[", r#"{"a":"#] {
        let mut stream = Parser::schemaless().max_depth(8).stream();
        push_bytewise(&mut stream, &opening_delimiter.repeat(10_000));
        assert!(stream.partial_json().unwrap_or_default().matches(['[', '{']).count() <= 8);
        assert_eq!(stream.finish().unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_stream_outlives_its_parser_and_moves_between_threads() {
    fn assert_send<T: Send + 'static>() {}
    assert_send::<(Deltas, Event<'static>, Updates<std::vec::IntoIter<String>, Value>)>();

    let mut stream: Stream = create_person_parser().stream();
    stream.push("{name: 'Ada'}");
    assert_eq!(std::thread::spawn(|| stream.finish()).join().unwrap().unwrap().value, json!({"name": "Ada"}));
}

#[test]
fn final_events_do_not_depend_on_input_length() {
    let parser = super::create_parser(&json!({"items": {"properties": {"n": {"type": "integer"}}}}));
    let element = r#"{"n": -7, "": [null, true, false, 0.5, "", {}, []], "é": {"a": "b\n"}},"#;
    let summarize_stream_end = |count: usize, tail: &str| {
        let (mut stream, mut replay) = (parser.stream(), crate::replay::Replay::default());
        replay.extend(stream.push(format!("[{}{tail}", element.repeat(count))));
        let events = stream.end(true);
        let event_count = events.len();
        replay.extend(events);
        assert_eq!(stream.partial(), replay.value, "{tail}");
        let has_open_path = stream.open_path().is_some();
        (
            event_count,
            replay.reset_count,
            has_open_path,
            stream.finish().map(|parsed| Some(parsed.value) == replay.value).ok(),
        )
    };
    for tail in ["{}]", r#"{"n": 1"#, r#"{"a": "cu"#, r#"{"n": "x"}]"#] {
        assert_eq!(summarize_stream_end(2000, tail), summarize_stream_end(2, tail), "{tail}");
    }
}
