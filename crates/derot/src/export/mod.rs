//! Figures for the systems that a team already runs. None holds a prompt, a reply or an output.

pub mod metrics;
pub mod otlp;
pub mod prometheus;
pub mod rows;
pub mod serve;
