//! The readers of the agents that have no hooks, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    for reader in ["copilot", "cursor", "aider", "mini-swe-agent", "messages"] {
        derot_fuzz::read(reader, log);
    }
});
