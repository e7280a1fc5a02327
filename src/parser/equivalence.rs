//! Checks on generated input that each fast path gives the result of the general one.

use sapwood_corruption::{Corruption, Sample, mutate_text, write_value};
use serde_json::Value;

use super::Parser;
use crate::context::ParseContext;
use crate::index::{ItemIndex, NodeIndex};
use crate::options::Options;
use crate::output::{deserialize, deserialize_directly, to_json};
use crate::schema::Schema;
use crate::search::ParseBuffers;
use crate::syntax::Stop;

const SAMPLE_COUNT: u64 = 2000;

/// Calls `check` with each schema and input, and returns the number of calls that returned `true`.
fn count_passing_inputs(mut check: impl FnMut(&Value, &ParseContext<'_>) -> bool) -> usize {
    let sample_count = std::env::var("PROPTEST_CASES").map_or(SAMPLE_COUNT, |count| count.parse().unwrap());
    let mut passing_count = 0;
    for seed in 0..sample_count {
        let (Sample { schema, value }, mut rng) = (Sample::new(seed), fastrand::Rng::with_seed(seed));
        let source_schema = if seed % 8 == 0 { Value::Bool(true) } else { schema.clone() };
        let compiled_schema = Schema::compile(&source_schema).unwrap();
        // The first input of a schema teaches it the spellings of keys, which the repeated one uses.
        for corruption_count in [0, 1, 2, 4, 8] {
            let corruptions = rng.choose_multiple(Corruption::ALL.iter().copied(), corruption_count);
            let text = write_value(&schema, &value, &corruptions, seed).text;
            for text in [&text, &text, &mutate_text(&text, rng.u64(..))] {
                let options = Options::default();
                passing_count +=
                    usize::from(check(&source_schema, &ParseContext::new(text, &compiled_schema, &options)));
            }
        }
    }
    passing_count
}

#[test]
fn direct_deserialization_equals_the_full_parse() {
    let mut repaired_count = 0;
    let direct_count = count_passing_inputs(|schema, context| {
        let full_result = super::run::parse_value(context, None, None, deserialize::<Value>, |value, buffers, _| {
            (value.to_string(), buffers.iter_repairs().count())
        });
        let [exact_value, repaired_value] =
            [false, true].map(|allows_repairs| deserialize_directly::<Value>(context, allows_repairs));
        let Some(value) = repaired_value else {
            assert_eq!(exact_value, None, "{}\n{schema}", context.input);
            return false;
        };
        let (expected_json, repair_count) =
            full_result.unwrap_or_else(|error| panic!("{error}\n{}\n{schema}", context.input));
        assert_eq!(value.to_string(), expected_json, "{}\n{schema}", context.input);
        assert_eq!(exact_value, (repair_count == 0).then_some(value), "{}\n{schema}", context.input);
        repaired_count += usize::from(repair_count > 0);
        true
    });
    assert!(direct_count > 5000 && repaired_count > 500, "only {direct_count} inputs, {repaired_count} with repairs");
}

/// Formats the tape and the state of the reader after `stop`.
fn format_reader_output(buffers: &ParseBuffers, stop: Stop) -> String {
    let reader = &buffers.reader;
    let state = (stop, reader.termination, reader.ambiguity, reader.syntax_error, reader.get_depth());
    format!("{state:?}\n{:?}\n{:?}", buffers.tape.nodes, buffers.tape.repairs)
}

fn format_aligner_output(buffers: &ParseBuffers, input: &str) -> String {
    let values = &buffers.values;
    format!("{}\n{:?}", to_json(values.view(input), ItemIndex::ROOT), (&values.repairs, &values.errors, values.score))
}

#[test]
fn aligning_while_reading_equals_two_passes() {
    let aligned_count = count_passing_inputs(|schema, context| {
        let Some(start) = context.input.find(['{', '[']) else { return false };
        let (mut fused, mut separate) = (ParseBuffers::default(), ParseBuffers::default());
        fused.begin_value(start);
        fused.aligner.begin(NodeIndex::ROOT, context.schema.root, &mut fused.values);
        let fused_stop = fused.read_and_align(context);
        separate.begin_value(start);
        let stop = separate.reader.run(&context.create_reader_input(), &mut separate.tape, usize::MAX);
        let input = context.input;
        assert_eq!(
            format_reader_output(&fused, fused_stop),
            format_reader_output(&separate, stop),
            "{input}\n{schema}"
        );
        if stop != Stop::Done || !fused.aligner.finish(context, &fused.tape.nodes, &mut fused.values) {
            return false;
        }
        context.align(&separate.tape.nodes, NodeIndex::ROOT, context.schema.root, true, &mut separate.values).unwrap();
        assert_eq!(format_aligner_output(&fused, input), format_aligner_output(&separate, input), "{input}\n{schema}");
        true
    });
    assert!(aligned_count > 10_000, "only {aligned_count} inputs were aligned while they were read");
}

#[test]
fn type_that_ignores_errors_never_sees_those_of_the_direct_path() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Lenient {
        #[serde(deserialize_with = "deserialize_or_default")]
        sizes: Vec<u32>,
    }

    #[expect(clippy::unnecessary_wraps, reason = "`deserialize_with` requires it")]
    fn deserialize_or_default<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        Ok(serde::Deserialize::deserialize(deserializer).unwrap_or_default())
    }

    for input in [r#"{"sizes": [1, 2.0]}"#, r#"{"sizes": [1, "2"]}"#, r#"{"sizes": [1 2]}"#, r#"{"sizes": "[1, 2]"}"#] {
        let expected = Lenient { sizes: vec![1, 2] };
        assert_eq!(crate::from_str::<Lenient>(input).unwrap(), expected, "{input}");
        assert_eq!(Parser::<Lenient>::new().unwrap().parse(input).unwrap().value, expected, "{input}");
    }
    assert!(crate::from_str::<Lenient>(r#"{"sizes": [1, -2]}"#).is_err());
}

#[test]
fn visitor_never_sees_the_end_of_an_incomplete_array() {
    #[derive(Debug, schemars::JsonSchema)]
    struct Pair(u8, u8);

    impl<'de> serde::Deserialize<'de> for Pair {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_seq(Self(0, 0))
        }
    }

    impl<'de> serde::de::Visitor<'de> for Pair {
        type Value = Self;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("a pair")
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut elements: A) -> Result<Self, A::Error> {
            Ok(Self(elements.next_element()?.unwrap(), elements.next_element()?.unwrap()))
        }
    }

    assert!(matches!(crate::from_str("[1, 2]"), Ok(Pair(1, 2))));
    assert_eq!(crate::from_str::<Pair>("[1]").unwrap_err().kind(), crate::ErrorKind::Mismatch);
}

#[test]
fn string_with_escapes_can_be_borrowed() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Note {
        #[serde(deserialize_with = "copy_borrowed_text")]
        text: Option<String>,
    }

    #[expect(clippy::unnecessary_wraps, reason = "`deserialize_with` requires it")]
    fn copy_borrowed_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
        Ok(<&str as serde::Deserialize>::deserialize(deserializer).ok().map(str::to_owned))
    }

    assert_eq!(crate::from_str::<Note>(r#"{"text": "a\nb"}"#).unwrap().text.as_deref(), Some("a\nb"));
}

#[test]
fn marker_of_a_user_dialect_precedes_the_direct_path() {
    let options = serde_json::from_str(r#"{"dialects": [{"reasoning": [["[[", "]]"]]}]}"#).unwrap();
    let error = Parser::schemaless().with_options(options).parse("[[1]]").unwrap_err();
    assert_eq!(error.kind(), crate::ErrorKind::NotFound);
}
