//! Streaming equals parsing the complete input, for every chunking.

use proptest::collection::vec;
use proptest::prelude::*;
use sapwood_corruption::{Corruption, Stage};
use sapwood_invariants::{check_stream_matches_parse, ensure};

use super::check_property;
use super::input::{GeneratedInput, generate_any_inputs, generate_containers, generate_corruptions, generate_seeds};

fn generate_chunk_sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![3 => 1..5_usize, 1 => 5..60_usize], 0..6)
}

#[test]
fn finish_equals_parse_and_the_events_build_that_value() {
    check_property(
        &(generate_any_inputs(), generate_chunk_sizes(), any::<(bool, bool)>()),
        |(input, sizes, (allow_truncated, drop_invalid))| {
            let parser = input.create_parser().allow_truncated(allow_truncated).drop_invalid(drop_invalid);
            input
                .check_with_context(|| {
                    check_stream_matches_parse(&parser, &input.text, input.finished, &sizes).map(|_| ())
                })
                .map_err(|message| format!("in chunks of {sizes:?}: {message}"))
        },
    );
}

#[test]
fn mildly_corrupted_container_never_resets() {
    use Corruption::{BooleanAsString, Fence, NumberAsString, SurroundingText};
    let mild_corruptions = generate_corruptions(0..=4, |corruption| {
        matches!(corruption, Fence | SurroundingText | BooleanAsString | NumberAsString)
            || (corruption.stage() == Stage::Syntax && corruption.is_lossless())
    });
    check_property(
        &(generate_containers(), mild_corruptions, generate_seeds(), generate_chunk_sizes()),
        |(sample, corruptions, seed, sizes)| {
            let input = GeneratedInput::from_sample(sample, &corruptions, seed);
            input.check_with_context(|| {
                check_stream_matches_parse(&input.create_parser(), &input.text, None, &sizes).and_then(|stats| {
                    ensure!(stats.reset_count == 0, "{} resets in chunks of {sizes:?}", stats.reset_count);
                    Ok(())
                })
            })
        },
    );
}
