//! Any schema is rejected or enforced.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_schema(data).unwrap());
