//! Evaluations and benchmarks, which treat the `derot` binary as a black box, and the training of its models.
// The ban guards the product's own writes and processes; these tools work in scratch folders.
#![allow(clippy::disallowed_methods)]

mod bench;
mod derot;
mod eval;
mod hosts;
mod layers;
mod rule_labels;
mod train;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure time and memory beside ccusage, and hooks beside /bin/true
    Bench(bench::Args),
    /// Measure derot's counts, handoffs and signals on a corpus of real logs
    Eval(Box<eval::Args>),
    /// Run the four real clients against a scripted model, with derot's hooks installed
    Hosts(hosts::Args),
    /// Check that no crate is too large, or has a cycle between its modules
    Layers,
    /// Fit the models that ship in the binary, and score them on owners left out
    Train(train::Args),
}

/// Exits 1 when a target is missed, and 2 when the task could not run.
fn main() -> ExitCode {
    let met = match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Eval(args) => eval::run(&args),
        Task::Hosts(args) => hosts::run(&args),
        Task::Layers => layers::run(),
        Task::Train(args) => train::run(&args),
    };
    match met {
        Ok(met) => ExitCode::from(u8::from(!met)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
