//! The corpus's prompts, which are labelled by whether they hold a standing rule.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Prompt {
    pub id: String,
    /// The repository, or its owner alone.
    pub source: String,
    pub text: String,
    /// `rule`, `none` or `unsure`.
    pub label: String,
    /// The rule's own words.
    pub span: Option<String>,
}

pub fn read(corpus: &Path) -> Result<Vec<Prompt>> {
    let path = corpus.join("prompts.jsonl");
    let name = || path.display().to_string();
    let file = fs::read_to_string(&path).with_context(name)?;
    file.lines().map(|line| serde_json::from_str(line).with_context(name)).collect()
}

/// Whether one holds the other, or they share four words in a row. Another sentence of the same
/// prompt is no find.
pub fn overlap(a: &str, b: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let (a, b) = (words(a), words(b));
    let run = a.len().min(b.len()).clamp(1, 4);
    a.windows(run).any(|words| b.windows(run).any(|other| other == words))
}
