//! The gemini reader.
