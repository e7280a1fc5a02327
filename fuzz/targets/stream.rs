//! For any chunking, a stream equals the parse of the whole text, and its events build that value.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_stream(data).unwrap());
