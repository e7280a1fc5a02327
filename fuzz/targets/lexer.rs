//! Tokens cover the text, appended text changes no complete token, and literals and escapes match JSON.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sapwood_fuzz::fuzz_lexer(data).unwrap());
