//! Compares the events of the option `text_events` with the result's `prose` and `reasoning`.

use sapwood::{Event, Parser};

use crate::{CheckResult, ensure};

/// The joined `Text` events and the joined `Reasoning` events of one stream, without whitespace.
#[derive(Debug, Default, PartialEq, Eq)]
struct JoinedEvents {
    text: String,
    reasoning: String,
}

impl JoinedEvents {
    fn collect(parser: &Parser, text: &str, finished: Option<bool>, chunk_sizes: &[usize]) -> Self {
        let (mut stream, mut joined) = (parser.stream(), Self::default());
        let mut append_event = |event: Event<'_>| match event {
            Event::Text { text } => joined.text += &remove_whitespace(&text),
            Event::Reasoning { text } => joined.reasoning += &remove_whitespace(&text),
            _ => {}
        };
        let (mut rest, mut chunk_sizes) = (text.as_bytes(), chunk_sizes.iter().cycle());
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(chunk_sizes.next().map_or(rest.len(), |&size| size.clamp(1, rest.len())));
            stream.push(chunk).for_each(&mut append_event);
        }
        stream.end(finished).for_each(append_event);
        joined
    }
}

fn remove_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Streams `text` with `text_events`, in chunks as in [`check_stream_matches_parse`](crate::check_stream_matches_parse).
///
/// For tools, checks that the events join to the result's `prose` and `reasoning`, except for the start of reasoning
/// that has no opening marker. For a value, checks that there are none. After an error, checks that no text is repeated.
pub fn check_text_events(parser: &Parser, text: &str, finished: Option<bool>, chunk_sizes: &[usize]) -> CheckResult {
    let parser = parser.clone().text_events(true);
    let actual = JoinedEvents::collect(&parser, text, finished, chunk_sizes);
    let Ok(parsed) = parser.parse_with(text, finished) else {
        let input = remove_whitespace(text);
        ensure!(
            actual.text.len() + actual.reasoning.len() <= input.len()
                && is_subsequence(&actual.text, &input)
                && is_subsequence(&actual.reasoning, &input),
            "chunks of {chunk_sizes:?}: {actual:?} is not part of the input"
        );
        return Ok(());
    };
    let expected = if has_tools(&parser) {
        JoinedEvents { text: remove_whitespace(&parsed.prose), reasoning: remove_whitespace(&parsed.reasoning) }
    } else {
        JoinedEvents::default()
    };
    let is_unopened_reasoning = || {
        actual.text.strip_suffix(&expected.text).is_some_and(|prefix| {
            !prefix.is_empty()
                && prefix.len() + actual.reasoning.len() <= expected.reasoning.len()
                && is_subsequence(prefix, &expected.reasoning)
                && is_subsequence(&actual.reasoning, &expected.reasoning)
        })
    };
    ensure!(
        actual == expected || is_unopened_reasoning(),
        "chunks of {chunk_sizes:?}: the events join to {actual:?}, expected {expected:?}"
    );
    Ok(())
}

/// Returns whether `parser` is for tools, whose result alone has `prose`.
fn has_tools(parser: &Parser) -> bool {
    let parser = parser.clone().with_options(sapwood::Options::default());
    parser.parse("Hello.").is_ok_and(|parsed| !parsed.prose.is_empty())
}

fn is_subsequence(part: &str, text: &str) -> bool {
    let mut characters = text.chars();
    part.chars().all(|expected| characters.any(|c| c == expected))
}
