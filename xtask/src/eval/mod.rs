//! `cargo xtask eval`: derot's output on real logs, against truths that owe nothing to its code.

mod corpus;
mod counts;
mod report;
mod table;

use std::path::PathBuf;

use anyhow::Result;

use crate::derot::Derot;
use report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with expected.tsv, and logs under claude/, codex/, gemini/ and opencode/
    corpus: PathBuf,
    /// The binary to measure [default: build the release binary]
    #[arg(long, value_name = "PATH")]
    derot: Option<PathBuf>,
}

/// Whether every target was met.
pub fn run(args: &Args) -> Result<bool> {
    let logs = corpus::logs(&args.corpus)?;
    let derot = Derot::new(args.derot.as_deref())?;
    let reports: Vec<_> = logs.iter().map(|log| Report::of(&derot, &log.path)).collect();
    Ok(counts::run(&logs, &reports))
}
