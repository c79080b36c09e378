//! Asking before a change. A question is put only on a terminal.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use derot_app::terminal;

#[derive(clap::Args)]
pub struct Consent {
    /// Show what would be done, and do nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
}

impl Consent {
    pub fn is_given(&self, question: &str) -> Result<bool> {
        if self.dry_run {
            terminal::note("this was a dry run, so nothing was changed");
            return Ok(false);
        }
        match self.yes.then_some(Ok(true)).or_else(|| ask(question)).transpose()? {
            None => {
                bail!("nothing was changed: there is no terminal to ask on\nadd --yes to go ahead")
            }
            Some(false) => {
                terminal::note("nothing was changed");
                Ok(false)
            }
            Some(true) => Ok(true),
        }
    }
}

/// `None` without a terminal.
pub fn ask(question: &str) -> Option<io::Result<bool>> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| {
        anstream::eprint!("{question} [y/N] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    })
}
