//! The option `text_events`, and `Parsed::reasoning`. Every case with tools checks the joined events too.

use sapwood::{CallPolicy, Event, Parser};
use sapwood_invariants::check_text_events;
use serde_json::json;

const CALL: &str = r#"<tool_call>{"name": "roll", "arguments": {"sides": 6}}</tool_call>"#;

fn create_parser() -> Parser {
    let tools = json!([{"name": "roll", "parameters": {"properties": {"sides": {"type": "integer"}}}}]);
    Parser::from_tools(&tools).unwrap().text_events(true)
}

/// The joined text and reasoning events of a stream.
#[derive(Clone, Debug, Default, PartialEq)]
struct Joined {
    text: String,
    reasoning: String,
}

impl Joined {
    fn append_events<'a>(&mut self, events: impl Iterator<Item = Event<'a>>) {
        for event in events {
            match event {
                Event::Text { text } => self.text += &text,
                Event::Reasoning { text } => self.reasoning += &text,
                _ => {}
            }
        }
    }
}

/// Streams `input` byte by byte. Returns the events before `end`, and all events.
fn stream_bytes(parser: &Parser, input: &str, finished: Option<bool>) -> (Joined, Joined) {
    for chunk_size in [1, 2, 5, usize::MAX] {
        check_text_events(parser, input, finished, &[chunk_size]).unwrap();
    }
    let (mut stream, mut joined) = (parser.stream(), Joined::default());
    input.bytes().for_each(|byte| joined.append_events(stream.push([byte])));
    let before_end = joined.clone();
    joined.append_events(stream.end(finished));
    (before_end, joined)
}

#[test]
fn text_without_markup_arrives_unchanged_and_before_the_end() {
    for prefix in [
        "  Two *dice* (six sides each), \"fair\" ones.\n\n- 2 < 3 [1]\n",
        "Run this:\n```python\nvalues = [len(a), 2]\nprint(sum(values, start=1))\n```\n",
        "```c\nint main() {\n  printf(\"%d\", a b);\n  return 0;\n}\n```\n",
        "The record is {\"name\": \"Ada\", \"age\": 36}, with {placeholders} too. ",
        "サイコロを二つ振ります。結果は合計で決まります。",
    ] {
        let input = format!("{prefix}That is all there is\n");
        let (before_end, joined) = stream_bytes(&create_parser(), &input, None);
        assert!(before_end.text.starts_with(&format!("{prefix}That is all")), "{before_end:?}");
        assert_eq!(joined.text, input);
    }
}

#[test]
fn text_without_spaces_or_in_a_message_is_not_held_back() {
    let (before_end, _) = stream_bytes(&create_parser(), "サイコロを二つ振ります", None);
    assert_eq!(before_end.text, "サイコロを二つ振りま");
    let input = "<|channel|>analysis<|message|>Easy.<|end|><|start|>assistant<|channel|>final<|message|>It is six";
    let (before_end, _) = stream_bytes(&create_parser(), input, None);
    assert_eq!((before_end.reasoning.as_str(), before_end.text.as_str()), ("Easy.", "It is si"));
}

#[test]
fn text_flows_around_marked_calls() {
    for call in [CALL, "[TOOL_CALLS]roll[ARGS]{\"sides\": 6}"] {
        let input = format!("One moment.{call}\nAnd a second one.{call}\nThat is all");
        let (before_end, joined) = stream_bytes(&create_parser(), &input, None);
        assert_eq!(before_end.text, "One moment.\nAnd a second one.\nThat is");
        assert_eq!(joined.text, "One moment.\nAnd a second one.\nThat is all");
    }
}

#[test]
fn text_after_argument_tags_waits_for_the_end() {
    let input = "One moment.\n<function=roll>\n<parameter=sides>\n6\n</parameter>\n</function>\nThat is all";
    let (before_end, joined) = stream_bytes(&create_parser(), input, None);
    assert_eq!((before_end.text.as_str(), joined.text.as_str()), ("One moment.", "One moment.\nThat is all"));
}

#[test]
fn text_flows_after_an_invalid_call() {
    let input = format!("{}\nThat is all", CALL.replace('6', "\"many\""));
    assert!(create_parser().parse(&input).is_err());
    assert_eq!(stream_bytes(&create_parser(), &input, None).0.text, "That is");
}

#[test]
fn unmarked_call_is_held_back_until_it_is_decided() {
    let input = "For example, `roll(sides=6)` rolls one die.";
    let (before_end, joined) = stream_bytes(&create_parser(), input, None);
    assert_eq!((before_end.text.as_str(), joined.text.as_str()), ("For example,", input));
    let (before_end, _) = stream_bytes(&create_parser().call_policy(CallPolicy::Marked), input, None);
    assert!(before_end.text.starts_with("For example, `roll(sides=6)` rolls"));
    assert_eq!(stream_bytes(&create_parser(), "Rolling.\n[roll(sides=6)]", None).1.text, "Rolling.\n");
    assert_eq!(stream_bytes(&create_parser(), " [] ", None).1.text, "");
}

#[test]
fn reasoning_flows_inside_an_open_block() {
    let draft = format!("If a < b, I could write {CALL} but first I need the number of sides");
    for (parser, opening_marker) in [(create_parser(), "<think>"), (create_parser().in_reasoning(true), "")] {
        let (before_end, joined) = stream_bytes(&parser, &format!("{opening_marker}{draft}"), None);
        assert!(before_end.reasoning.ends_with("the number of"), "{before_end:?}");
        assert_eq!(joined, Joined { text: String::new(), reasoning: draft.clone() });
    }
}

#[test]
fn call_that_ends_unclosed_reasoning_is_not_reasoning() {
    for finished in [None, Some(true)] {
        let input = format!("<think>A die is needed.{CALL}<|im_end|>");
        assert_eq!(stream_bytes(&create_parser(), &input, finished).1.reasoning, "A die is needed.");
    }
}

#[test]
fn concatenated_arguments_are_not_text() {
    assert_eq!(stream_bytes(&create_parser(), r#"[TOOL_CALLS]roll[ARGS]{}{"sides": 6}"#, None).1.text, "");
}

#[test]
fn truncated_call_is_not_text() {
    let input = format!("One moment.\n{CALL}");
    for length in "One moment.\n<t".len()..input.len() {
        let (_, joined) = stream_bytes(&create_parser(), &input[..length], Some(false));
        assert_eq!(joined.text, "One moment.\n", "{}", &input[..length]);
    }
}

#[test]
fn reasoning_without_an_opening_marker_is_emitted_once() {
    let input = format!("Maybe {CALL} will do.</think>Done.");
    assert_eq!(create_parser().parse(&input).unwrap().reasoning, format!("Maybe {CALL} will do."));
    let (_, joined) = stream_bytes(&create_parser(), &input, None);
    assert_eq!(
        (joined.text.split_whitespace().collect::<String>().as_str(), &*joined.reasoning),
        ("Maybewilldo.Done.", "")
    );
}

#[test]
fn reasoning_excludes_its_markers() {
    for (input, expected) in [
        ("<think>\nFirst.\n</think>[1]<thought>Second.</thought>", "First.\nSecond."),
        ("First.</think>[1]", "First."),
        ("<think>First.</think>Second.</think>[1]", "First.\nSecond."),
        ("<|channel|>analysis<|message|>First.<|end|>[1]", "First."),
        ("analysisFirst.assistantfinal\n[1]", "First."),
        ("[1]", ""),
    ] {
        assert_eq!(Parser::schemaless().parse(input).unwrap().reasoning, expected, "{input}");
        assert_eq!(create_parser().parse(&input.replace("[1]", CALL)).unwrap().reasoning, expected, "{input}");
    }
}

#[test]
fn events_need_the_option_and_tools() {
    for parser in [create_parser().text_events(false), Parser::schemaless().text_events(true)] {
        let (mut stream, mut joined) = (parser.stream(), Joined::default());
        joined.append_events(stream.push("<think>Easy.</think>It is [6] today."));
        joined.append_events(stream.end(true));
        assert_eq!(joined, Joined::default());
    }
}

#[test]
fn token_after_the_markup_of_a_call_does_not_panic() {
    let call = "<｜tool▁call▁begin｜>function<｜tool▁sep｜>roll\n```json\n{\"sides\": 6}\n```<｜tool▁call▁end｜>";
    let input = format!(
        "One moment. <｜tool▁calls▁begin｜>{}\n{call}<｜too<l▁calls▁end｜>",
        call.replacen("```", "`\n\n``", 1)
    );
    stream_bytes(&create_parser(), &input, None);
}
