//! `derot completions`.

use anyhow::Result;
use clap::CommandFactory;
use derot_app::terminal;
use derot_text::text;

use crate::cli::Cli;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<()> {
    // Write to a buffer first, because clap panics if standard output is a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "derot", &mut script);
    terminal::data(&text::decode(&script))
}
