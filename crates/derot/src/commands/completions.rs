//! `derot completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use derot_text::text;

use crate::cli::Cli;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // Not to standard output, where it would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "derot", &mut script);
    view::data(&text::decode(&script))?;
    Ok(ExitCode::SUCCESS)
}
