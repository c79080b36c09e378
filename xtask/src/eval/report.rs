//! What the evaluation reads of `derot check --json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::derot::Derot;

pub const BUDGET: &str = "context-budget";
pub const BROKEN_RULE: &str = "broken-rule";
pub const LONG: &str = "long-session";
pub const LOST: &str = "lost-in-compaction";

#[derive(Deserialize)]
pub struct Report {
    pub agent: String,
    pub started: Option<String>,
    pub context: Context,
    pub counts: BTreeMap<String, u64>,
    pub verdict: String,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Context {
    pub tokens: Option<u64>,
    pub peak: Option<u64>,
    pub window: Option<u64>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub signal: String,
    pub kind: String,
    pub active: bool,
    pub preview: bool,
    pub message: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Deserialize)]
pub struct Evidence {
    pub line: Option<usize>,
    r#ref: Option<String>,
}

impl Report {
    pub fn of(derot: &Derot, log: &Path) -> Result<Self> {
        let json = derot.stdout(&["check", "--json", "--preview", "--no-cache"], log)?;
        Ok(serde_json::from_str(&json)?)
    }
}

impl Finding {
    /// The line of the first evidence, or its call's id in a log without lines.
    pub fn place(&self) -> String {
        let place = |e: &Evidence| e.line.map(|line| line.to_string()).or(e.r#ref.clone());
        self.evidence.first().and_then(place).unwrap_or_else(|| "-".to_owned())
    }
}
