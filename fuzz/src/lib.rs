//! The check of each fuzz target. A test replays the seeds and past findings through the same functions.

mod input;

use std::sync::LazyLock;

use sapwood::{ErrorKind, Parser, RepairKind};
use sapwood_corruption::{Dialect, Sample, ToolSample, write_calls, write_value};
use sapwood_invariants::{
    CheckResult, ParseResult, check_call_soundness, check_repairs_reported, check_spans, check_stream_matches_parse,
    ensure, is_json_equal, matches_schema,
};
use serde_json::Value;

use crate::input::Input;

static SAMPLES: LazyLock<Vec<(Sample, Parser)>> =
    LazyLock::new(|| compile_samples(Sample::new, |sample| Parser::from_schema(&sample.schema)));
static TOOL_SAMPLES: LazyLock<Vec<(ToolSample, Parser)>> =
    LazyLock::new(|| compile_samples(ToolSample::new, |sample| Parser::from_tools(&sample.tools)));

/// Returns a sample for each value of a byte, with its parser.
fn compile_samples<S>(sample: fn(u64) -> S, compile: fn(&S) -> Result<Parser, sapwood::Error>) -> Vec<(S, Parser)> {
    (0..256)
        .map(sample)
        .map(|sample| (compile(&sample).expect("generated schemas are valid"), sample))
        .map(|(parser, sample)| (sample, parser))
        .collect()
}

/// The first byte of `data` is the offset at which the text after it is truncated.
pub fn fuzz_lexer(data: &[u8]) -> CheckResult {
    if let Some((&truncation_offset, Ok(text))) =
        data.split_first().map(|(truncation_offset, text)| (truncation_offset, str::from_utf8(text)))
    {
        sapwood::check_lexer(text, truncation_offset.into());
    }
    Ok(())
}

/// The data is the text.
pub fn fuzz_json(data: &[u8]) -> CheckResult {
    let Ok(text) = str::from_utf8(data) else { return Ok(()) };
    let result = Parser::schemaless().max_depth(127).parse(text);
    check_spans(text, &result)?;
    match (serde_json::from_str::<Value>(text), result) {
        (Ok(strict), Ok(parsed)) => {
            let count_repairs = |kind: RepairKind| parsed.repairs.iter().filter(|repair| repair.kind() == kind).count();
            let allowed_count = count_repairs(RepairKind::Backslash) + count_repairs(RepairKind::DuplicateKey);
            ensure!(allowed_count == parsed.repairs.len(), "strict JSON was repaired: {:?}", parsed.repairs);
            ensure!(
                count_repairs(RepairKind::Backslash) > 0 || strict == parsed.value,
                "{strict} became {}",
                parsed.value
            );
        }
        (Ok(_), Err(error)) => return Err(format!("strict JSON was rejected: {error}")),
        (Err(_), Ok(parsed)) => check_repairs_reported(text, &parsed)?,
        (Err(_), Err(_)) => {}
    }
    Ok(())
}

fn check_spans_and_repairs(text: &str, result: &ParseResult) -> CheckResult {
    check_spans(text, result)?;
    result.as_ref().map_or(Ok(()), |parsed| check_repairs_reported(text, parsed))
}

/// Returns the schema, the parser and the text that `input` encodes.
fn decode_input(input: &Input<'_>) -> (&'static Value, Parser, String) {
    let (Sample { schema, value }, parser) = &SAMPLES[input.get_sample_index()];
    let text = input.build_text(|corruptions| write_value(schema, value, corruptions, input.get_seed()).text);
    let parser = input.configure_parser(parser.clone());
    (schema, parser, text)
}

/// The data is an [`Input`].
pub fn fuzz_sound(data: &[u8]) -> CheckResult {
    let Some(input) = Input::new(data) else { return Ok(()) };
    let (schema, parser, text) = decode_input(&input);
    let result = parser.parse_with(&text, input.get_finished());
    let check_result =
        sapwood_invariants::check_soundness(schema, &result).and_then(|()| check_spans_and_repairs(&text, &result));
    check_result.map_err(|reason| format!("{reason}\n{text:?}\n{schema}"))
}

/// The data is an [`Input`].
pub fn fuzz_stream(data: &[u8]) -> CheckResult {
    let Some(input) = Input::new(data) else { return Ok(()) };
    let (schema, parser, text) = decode_input(&input);
    let check_result = check_stream_matches_parse(&parser, &text, input.get_finished(), &input.get_chunk_sizes());
    check_result.map(drop).map_err(|reason| format!("{reason}\n{text:?}\n{schema}"))
}

/// The data is an [`Input`].
pub fn fuzz_calls(data: &[u8]) -> CheckResult {
    let Some(input) = Input::new(data) else { return Ok(()) };
    let (ToolSample { tools, calls }, parser) = &TOOL_SAMPLES[input.get_sample_index()];
    let dialect = Dialect::ALL[input.get_selector() % Dialect::ALL.len()];
    let text = input.build_text(|corruptions| {
        write_calls(tools, calls, dialect, corruptions, input.get_seed()).map_or_default(|output| output.text)
    });
    let parser = input.configure_parser(parser.clone());
    let result = parser.parse_with(&text, input.get_finished());
    check_call_soundness(tools, &result)
        .and_then(|()| check_spans_and_repairs(&text, &result))
        .and_then(|()| {
            check_stream_matches_parse(&parser, &text, input.get_finished(), &input.get_chunk_sizes()).map(drop)
        })
        .map_err(|reason| format!("{reason}\n{text:?}\n{tools}"))
}

/// The first line of the data is a schema, and the rest is the text.
pub fn fuzz_schema(data: &[u8]) -> CheckResult {
    let Some((schema, text)) = str::from_utf8(data).ok().and_then(|data| data.split_once('\n')) else { return Ok(()) };
    let Ok(schema) = serde_json::from_str::<Value>(schema) else { return Ok(()) };
    let parser = match Parser::from_schema(&schema) {
        Ok(parser) => parser,
        Err(error) => {
            return (error.kind() == ErrorKind::Schema).then_some(()).ok_or(format!("rejected as {:?}", error.kind()));
        }
    };
    let result = parser.parse(text);
    check_spans_and_repairs(text, &result)?;
    // sapwood reads some schemas that the validator does not, such as one with a number for a title.
    if !sapwood_invariants::is_valid_schema(&schema) {
        return Ok(());
    }
    sapwood_invariants::check_soundness(&schema, &result)?;
    let valid = serde_json::from_str::<Value>(text).ok().filter(|value| matches_schema(&schema, value));
    match (valid, result) {
        (Some(value), Ok(parsed)) if parsed.cost == 0 => {
            ensure!(is_json_equal(&value, &parsed.value), "it became {}", parsed.value);
        }
        (Some(value), Err(error))
            if !value.is_object() && !text.contains('{') && !schema.to_string().contains("format") =>
        {
            ensure!(error.kind() == ErrorKind::Limit || text.contains('\\'), "a valid document was rejected: {error}");
        }
        _ => {}
    }
    Ok(())
}

#[test]
fn seeds_and_past_findings_pass() {
    type Target = fn(&[u8]) -> CheckResult;
    let targets: [(&str, Target); 6] = [
        ("lexer", fuzz_lexer),
        ("json", fuzz_json),
        ("sound", fuzz_sound),
        ("stream", fuzz_stream),
        ("calls", fuzz_calls),
        ("schema", fuzz_schema),
    ];
    for (name, target) in targets {
        let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
        let files: Vec<_> = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!files.is_empty(), "{name} has no seeds");
        for file in files {
            target(&std::fs::read(&file).unwrap()).unwrap_or_else(|reason| panic!("{}: {reason}", file.display()));
        }
    }
}
