//! Paths as segments and JSON Pointers, and spans in code points and UTF-16 code units.

use proptest::prelude::*;
use sapwood::{Event, OffsetMap, Parser, Segment, format_pointer, parse_pointer};

#[test]
fn segments_distinguish_keys_from_indices() {
    let mut stream = Parser::schemaless().stream();
    let event = stream.push(r#"{"0": [1, {"": {"~1/": true, "#).last().unwrap();
    for event in [event.clone(), event.into_owned()] {
        let Event::Set { path, .. } = event else { panic!("expected a set event, found {event:?}") };
        assert_eq!(path.segments(), ["0".into(), Segment::Index(1), "".into(), "~1/".into()]);
        assert_eq!(path.to_string(), "/0/1//~01~1");
        assert_eq!(path, "/0/1//~01~1");
        for other in ["/0/01//~01~1", "/0/+1//~01~1", "/0/1//~1~1", "0/1//~01~1", "/0/1/", "/0/1//~01~1/"] {
            assert_ne!(path, other);
        }
    }
}

#[test]
fn pointer_matches_segments_for_every_chunk_size() {
    let elements = (0..120).map(|index| if index % 7 == 0 { r#"{"a/é": [[], "x"]}"# } else { "1" });
    let input =
        format!(r#"{{"draft": [[1]]}}</think>{{"~": [{}], "": {{}}}}"#, elements.collect::<Vec<_>>().join(", "));
    let check_path = |event: Event<'_>| {
        if let Event::Set { path, .. } | Event::Append { path, .. } | Event::Done { path } = event {
            assert_eq!(path.to_pointer(), format_pointer(path.segments()));
            assert_eq!(path.to_string(), format_pointer(path.segments()));
        }
    };
    for chunk_size in [1, 4, 17, 100, input.len()] {
        let mut stream = Parser::schemaless().stream();
        input.as_bytes().chunks(chunk_size).for_each(|chunk| stream.push(chunk).for_each(check_path));
        stream.end(true).for_each(check_path);
        assert_eq!(stream.finish().unwrap().value["~"][119]["a/é"][1], "x");
    }
}

#[test]
fn invalid_pointer_is_rejected() {
    for pointer in ["a", "/~", "/a~2", "/~/0"] {
        assert_eq!(parse_pointer(pointer), None, "{pointer}");
    }
}

proptest! {
    #[test]
    fn pointer_round_trips(keys in prop::collection::vec("[~/01é]{0,5}", 0..4)) {
        let pointer = format_pointer(keys.iter().map(|key| key.as_str().into()));
        prop_assert_eq!(parse_pointer(&pointer).unwrap(), keys);
    }

    #[test]
    fn converted_offset_is_the_length_of_the_prefix(text in "[aé€🌲]{0,100}") {
        let (code_points, utf16) = (OffsetMap::code_points(&text), OffsetMap::utf16(&text));
        for offset in 0..=text.len() {
            let prefix = &text[..text.ceil_char_boundary(offset)];
            prop_assert_eq!(code_points.convert_span(0..offset), 0..prefix.chars().count());
            prop_assert_eq!(utf16.convert_span(0..offset), 0..prefix.encode_utf16().count());
        }
    }
}
