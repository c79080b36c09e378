//! The `opencode` reader, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|log: &[u8]| derot_fuzz::read("opencode", log));
