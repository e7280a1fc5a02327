//! Strict JSON parses as with `serde_json`, and no other text has cost 0.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_json(data).unwrap());
