//! What the evaluation reads of `derot check --json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::derot::Derot;

pub const BUDGET: &str = "context-budget";
pub const BROKEN_RULE: &str = "broken-rule";
pub const LOST: &str = "lost-in-compaction";
pub const FAULTS: [&str; 8] = [
    BROKEN_RULE,
    "circular-fix",
    "error-streak",
    LOST,
    "regression",
    "repeated-call",
    "undone-edit",
    "unproven-claim",
];

#[derive(Deserialize)]
pub struct Report {
    pub agent: String,
    pub context: Context,
    pub counts: BTreeMap<String, u64>,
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
