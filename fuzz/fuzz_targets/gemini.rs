//! The `gemini` reader, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|log: &[u8]| derot_fuzz::read("gemini", log));
