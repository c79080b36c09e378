//! `derot schema`.

use std::process::ExitCode;

use anyhow::Result;
use derot_app::terminal;

pub fn run() -> Result<ExitCode> {
    terminal::data(&format!("{:#}\n", derot_store::config::schema()))?;
    Ok(ExitCode::SUCCESS)
}
