//! The opencode reader.
