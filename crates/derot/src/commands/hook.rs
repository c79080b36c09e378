//! `derot hook` and `derot statusline`, as the help shows them. `crate::hook` takes their arguments
//! before clap does, unless another option comes first.

#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini or opencode
    agent: String,
}

pub fn run(args: Args) {
    crate::hook::run(false, &[args.agent]);
}

pub fn status_line() {
    crate::hook::run(true, &[]);
}
