//! The corpus's logs, and the counts that an independent reader found in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const AGENTS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];
/// The folders of logs that only the signals are measured on.
pub const OTHERS: [&str; 4] = ["copilot", "aider", "cursor", "outcomes"];

pub struct Log {
    pub agent: &'static str,
    /// As in `claude/04.jsonl`.
    pub name: String,
    pub path: PathBuf,
    /// The log's row of `expected.tsv`, by column.
    pub expected: BTreeMap<String, u64>,
}

pub fn logs(folder: &Path, agents: &[&'static str]) -> Result<Vec<Log>> {
    let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
    let table = fs::read_to_string(folder.join("expected.tsv")).context("expected.tsv")?;
    let mut logs = Vec::new();
    for &agent in agents {
        for entry in fs::read_dir(folder.join(agent)).context(agent)? {
            let entry = entry?;
            let name = format!("{agent}/{}", entry.file_name().to_string_lossy());
            logs.push(Log { agent, expected: row(&table, &name), name, path: entry.path() });
        }
    }
    logs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(logs)
}

/// The JSONL logs in a folder, each with its file name.
pub fn logs_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut logs = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let entry = entry?;
        logs.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    logs.retain(|(name, _)| name.ends_with(".jsonl"));
    logs.sort();
    Ok(logs)
}

fn row(table: &str, name: &str) -> BTreeMap<String, u64> {
    let mut lines = table.lines();
    let columns = lines.next().unwrap_or_default().split('\t');
    let row = lines.find(|line| line.split('\t').next() == Some(name)).unwrap_or_default();
    let cells = columns.zip(row.split('\t'));
    cells.filter_map(|(column, cell)| Some((column.to_owned(), cell.parse().ok()?))).collect()
}
