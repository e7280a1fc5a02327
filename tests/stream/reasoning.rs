//! Reasoning and leading text emit no events.

use sapwood::{ErrorKind, Parser};
use serde_json::json;

use super::{
    assert_no_failures, assert_no_resets, create_array_parser, create_person_parser, create_tool_parser,
    stream_and_verify, stream_prefix,
};

const REASONING_MARKERS: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];

#[track_caller]
fn assert_no_events(parser: &Parser, preambles: impl IntoIterator<Item: AsRef<str>>) {
    let find_event = |preamble: &str| {
        let mut stream = parser.stream();
        preamble.bytes().any(|byte| stream.push([byte]).len() > 0).then(|| format!("events at {:?}", stream.text()))
    };
    assert_no_failures(preambles.into_iter().filter_map(|preamble| find_event(preamble.as_ref())));
}

#[test]
fn draft_in_reasoning_is_not_emitted() {
    let drafts = [
        (create_person_parser(), "{\"name\": \"Bo\"}", "{\"name\": \"Ada\"}"),
        (create_array_parser(&json!({"type": "integer"})), "[1, 2]", "[3, 4]"),
        (create_tool_parser(), "<function=get_time>{}</function>", "<function=get_weather>{city: 'Oslo'}</function>"),
    ];
    for (parser, draft, final_text) in drafts {
        let blocks = REASONING_MARKERS.map(|(opening_marker, closing_marker)| {
            format!("{opening_marker}Say\n```json\n{draft}\n```\n{closing_marker}\n")
        });
        assert_no_events(&parser, &blocks);
        assert_no_resets(&parser, blocks.map(|block| block + final_text));

        let parser = parser.in_reasoning(true);
        let blocks = REASONING_MARKERS.map(|(_, closing_marker)| format!("Say\n{draft}\n{closing_marker}\n"));
        assert_no_events(&parser, &blocks[..2]);
        assert_no_resets(&parser, blocks[..2].iter().map(|block| format!("{block}{final_text}")));
    }
}

#[test]
fn leading_text_is_not_emitted() {
    let preambles = [
        "Sure! Here's \"the\" person:\n```json\n",
        "As [1] and [the docs](a.md) say, fill in {name} and {age}: ",
        "The set {1, 2} is small, and a < b.\n",
        "Steps:\n- [x] read\n- [ ] answer\n",
        "[Note] I guessed.\n",
        "[1] is my source.\n",
    ];
    assert_no_events(&create_person_parser(), preambles);
    assert_no_events(&create_tool_parser(), preambles);
    assert_no_resets(&create_person_parser(), preambles.map(|preamble| format!("{preamble}{{\"name\": \"Ada\"}}")));
}

#[test]
fn brackets_in_leading_text_do_not_reset_an_array() {
    let preambles =
        ["As [1] says:\n", "See [the docs](a.md):\n", "[Note] I guessed.\n", "- [x] read\n", "In [0, 1]:\n"];
    let texts = preambles.map(|preamble| format!("{preamble}```json\n[{{\"a\": 1}}]\n```"));
    assert_no_resets(&create_array_parser(&json!({"type": "object"})), &texts);
    assert_no_resets(&Parser::schemaless(), &texts);
}

#[test]
fn reasoning_that_the_prompt_opened_must_close() {
    let (parser, text) = (create_person_parser().in_reasoning(true), r#"{"name": "Bo"}"#);
    assert_eq!(stream_and_verify(&parser, text, 1).value, None);
    assert_eq!(parser.parse(text).unwrap_err().kind(), ErrorKind::Truncated);
    assert_eq!(stream_prefix(&parser, r#"{"name": "Bo"}</think>{"name": "Ad"#), json!({"name": "Ad"}));
}

#[test]
fn unopened_reasoning_causes_a_reset() {
    let replay = stream_and_verify(&create_person_parser(), r#"{"name": "Bo"}</think>{"name": "Ada"}"#, 1);
    assert_eq!((replay.reset_count, replay.value.clone()), (1, Some(json!({"name": "Ada"}))));
}

#[test]
fn resets_are_bounded() {
    let drafts = r#"{"name": "Bo"}</think>"#.repeat(50);
    assert!(stream_and_verify(&create_person_parser(), &(drafts + r#"{"name": "Ada"}"#), 1).reset_count <= 4);
    let drafts = "<function=get_time>{}</function></think>".repeat(50);
    assert!(stream_and_verify(&create_tool_parser(), &(drafts + "No need."), 1).reset_count <= 4);
}
