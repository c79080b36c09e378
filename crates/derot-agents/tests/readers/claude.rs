//! The claude reader.
