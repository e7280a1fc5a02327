//! UTF-16 and UTF-32 input is an error that names the encoding, in every entry point.

use sapwood::{Error, ErrorKind, Parser, decode_utf8};
use serde_json::json;

/// Returns `text` in UTF-16 and UTF-32, in both byte orders.
fn encode_wide(text: &str) -> [Vec<u8>; 4] {
    [
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
        text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
    ]
}

#[track_caller]
fn assert_encoding_error<T: std::fmt::Debug>(result: Result<T, Error>) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Mismatch && error.to_string().contains("UTF-16"), "{error}");
}

#[test]
fn utf16_and_utf32_are_rejected() {
    let tools = Parser::from_tools(&json!([{"name": "roll"}])).unwrap();
    let texts = ["[12, 34]", "42", r#""oak""#, r#"{"a": "é"}"#, "roll()", "Вот ответ: [12, 34] спасибо"];
    for input in texts.into_iter().flat_map(encode_wide) {
        for parser in [&Parser::schemaless(), &tools] {
            assert_encoding_error(decode_utf8(&input).and_then(|text| parser.parse(text)));
            for chunk_size in [1, input.len()] {
                let mut stream = parser.stream();
                for chunk in input.chunks(chunk_size) {
                    stream.push(chunk).for_each(drop);
                }
                assert_eq!(stream.elements_json("").count(), 0);
                assert_encoding_error(stream.finish());
            }
        }
        assert_encoding_error(decode_utf8(&input).and_then(|text| tools.parse_call("roll", text, true)));
    }
}

#[test]
fn nul_bytes_in_a_string_or_after_the_value_are_accepted() {
    for text in ["\0", "a\0b", "a\0b\0c\0d\0e\0"] {
        for input in [format!("[\"{text}\"]"), format!("Result: ['{text}']"), format!("[\"{text}\"]\n\0\0\0\0")] {
            assert_eq!(Parser::schemaless().parse(&input).unwrap().value, json!([text]), "{input:?}");
        }
    }
}
