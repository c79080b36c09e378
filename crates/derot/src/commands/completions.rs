//! `derot completions`.

use anyhow::Result;
use derot_app::terminal;
use derot_text::text;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut root: clap::Command) -> Result<()> {
    // Write to a buffer first, because clap panics if standard output is a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "derot", &mut script);
    terminal::data(&text::decode(&script))
}
