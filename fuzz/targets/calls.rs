//! Each call names a declared tool and matches its schema, whole and streamed.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_calls(data).unwrap());
