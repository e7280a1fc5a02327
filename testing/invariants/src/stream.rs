//! Compares streaming with parsing the complete input.

use sapwood::Parser;
use serde_json::Value;

use crate::{CheckResult, ParseResult, Replay, check_text_events, ensure, is_json_equal};

/// Statistics of a stream that passed the checks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StreamStats {
    /// The number of `Reset` events.
    pub reset_count: usize,
}

/// Streams `text` in chunks, cycling through `chunk_sizes` (in bytes), or as one chunk if it is empty.
///
/// Checks that `partial_json` is well-formed and equals the replayed events, that `finish` equals `parse`, and that the
/// events reconstruct the final value. It includes [`check_text_events`].
pub fn check_stream_matches_parse(
    parser: &Parser,
    text: &str,
    finished: Option<bool>,
    chunk_sizes: &[usize],
) -> CheckResult<StreamStats> {
    let (mut stream, mut replay) = (parser.stream(), Replay::default());
    let (mut rest, mut size_cycle) = (text.as_bytes(), chunk_sizes.iter().cycle());
    let mut change_count = 0;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(size_cycle.next().map_or(rest.len(), |&size| size.clamp(1, rest.len())));
        let mut events = stream.push(chunk);
        let has_events = events.len() > 0;
        events.try_for_each(|event| replay.apply(&event))?;
        let partial_json = stream.partial_json();
        change_count += usize::from(has_events);
        // Comparison is linear in the value's size, so after 8 changes only every eighth is checked.
        if has_events && (change_count < 8 || change_count % 8 == 0) {
            check_partial_json(partial_json, &replay)?;
        }
    }
    stream.end(finished).try_for_each(|event| replay.apply(&event))?;
    check_partial_json(stream.partial_json(), &replay)?;

    let (stream_result, parse_result) = (stream.finish_with(finished), parser.parse_with(text, finished));
    let (actual, expected) = (format_result(&stream_result), format_result(&parse_result));
    ensure!(actual == expected, "the stream returned {actual}, expected {expected}");
    if let Ok(parsed) = parse_result {
        let replayed_value = replay.value.ok_or_else(|| format!("no events for {}", parsed.value))?;
        ensure!(
            is_json_equal(&replayed_value, &parsed.value),
            "the events built {replayed_value}, but the value is {}",
            parsed.value
        );
    }
    check_text_events(parser, text, finished, chunk_sizes)?;
    Ok(StreamStats { reset_count: replay.reset_count })
}

fn check_partial_json(partial_json: Option<&str>, replay: &Replay) -> CheckResult {
    const SERDE_LIMIT_ERRORS: [&str; 2] = ["number out of range", "recursion limit exceeded"];
    let partial_value = match partial_json.map(serde_json::from_str::<Value>).transpose() {
        Ok(partial_value) => partial_value,
        Err(error) if SERDE_LIMIT_ERRORS.iter().any(|limit| error.to_string().starts_with(limit)) => return Ok(()),
        Err(error) => return Err(format!("partial JSON {partial_json:?}: {error}")),
    };
    ensure!(partial_value == replay.value, "partial JSON is {partial_json:?}, but the events built {:?}", replay.value);
    Ok(())
}

/// Formats the observable fields of `result` for comparison.
fn format_result(result: &ParseResult) -> String {
    match result {
        Ok(parsed) => {
            let repairs: Vec<_> =
                parsed.repairs.iter().map(|repair| (repair.kind(), repair.span(), repair.path())).collect();
            format!(
                "{} {:?}",
                parsed.value,
                (parsed.cost, parsed.truncated, repairs, &parsed.calls, &parsed.prose, &parsed.reasoning)
            )
        }
        Err(error) => format!("`{}` ({error}) {:?}", error.kind().name(), error.salvage_json()),
    }
}
