//! The codex reader.
