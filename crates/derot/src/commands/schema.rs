//! `derot schema`.

use std::process::ExitCode;

use anyhow::Result;

use crate::view;

pub fn run() -> Result<ExitCode> {
    view::data(&format!("{:#}\n", derot_store::config::schema()))?;
    Ok(ExitCode::SUCCESS)
}
