//! `derot hook` and `derot statusline`, as the help shows them. `crate::hook` takes their arguments
//! before clap does, unless another option comes first.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini or opencode
    agent: String,
}

pub fn run(args: Args) -> ExitCode {
    crate::hook::run(false, &[args.agent]);
    ExitCode::SUCCESS
}

pub fn status_line() -> ExitCode {
    crate::hook::run(true, &[]);
    ExitCode::SUCCESS
}
