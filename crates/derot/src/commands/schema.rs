//! `derot schema`.

use anyhow::Result;
use derot_app::terminal;

pub fn run() -> Result<()> {
    terminal::data(&format!("{:#}\n", derot_store::config::schema()))
}
