//! Under a generated schema, a success validates and reports its repairs.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_sound(data).unwrap());
