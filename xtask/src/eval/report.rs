//! What the evaluation reads of `derot check --json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::derot::Derot;

#[derive(Deserialize)]
pub struct Report {
    pub agent: String,
    pub context: Context,
    pub counts: BTreeMap<String, u64>,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
pub struct Context {
    pub tokens: Option<u64>,
    pub peak: Option<u64>,
}

impl Report {
    pub fn of(derot: &Derot, log: &Path) -> Result<Self> {
        let json = derot.stdout(&["check", "--json", "--preview", "--no-cache"], log)?;
        Ok(serde_json::from_str(&json)?)
    }
}
