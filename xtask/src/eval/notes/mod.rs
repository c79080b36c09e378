//! `lint`, `audit` and `note` on real notes and rules files.

mod edits;
mod forms;
mod precision;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::table::{self, Share};
use crate::derot::Derot;

pub struct Sample {
    /// As in `notes/04.md` or `rules/02/CLAUDE.md`.
    name: String,
    commit: String,
    text: String,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    rule: String,
    path: String,
    line: usize,
    message: String,
}

pub fn run(derot: &Derot, corpus: &Path, checkouts: Option<&Path>) -> Result<bool> {
    let samples = samples(corpus)?;
    let [mut read, mut alike, mut edited] = [Share::default(); 3];
    let mut faults = Vec::new();
    for sample in &samples {
        let plain = reading(derot, sample, &sample.text);
        read.count(plain.is_ok());
        faults.extend(plain.as_ref().err().map(|error| format!("{}: {error}", sample.name)));
        for (form, text) in forms::all(&sample.text) {
            if form != forms::AS_IT_IS {
                let is_alike = reading(derot, sample, &text)
                    .ok()
                    .is_some_and(|it| Some(&it) == plain.as_ref().ok());
                alike.count(is_alike);
                faults.extend(
                    (!is_alike).then(|| format!("{}, {form}: another result", sample.name)),
                );
            }
            for (edit, is_clean) in
                sample.is_note().then(|| edits::all(derot, &text)).transpose()?.unwrap_or_default()
            {
                edited.count(is_clean);
                faults.extend((!is_clean).then(|| format!("{}, {form}: {edit}", sample.name)));
            }
        }
    }
    let rows = [
        ("Files read", read),
        ("Variants with the same result", alike),
        ("Edits that change no other byte", edited),
    ];
    let rows = rows.map(|(name, share)| vec![name.to_owned(), share.to_string()]);
    table::print("Notes and rules files", &["Measure", "Result"], &rows);
    table::list("Faults", &faults);
    Ok(precision::run(derot, &samples, checkouts)? && faults.is_empty())
}

impl Sample {
    fn is_note(&self) -> bool {
        self.name.starts_with("notes/")
    }

    fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The JSON of `lint` on a note, or of `audit` on a rules file, at `path` in `project`.
    fn check(&self, derot: &Derot, project: &Path, path: &str) -> Result<Value> {
        let args =
            if self.is_note() { vec!["lint", "--json", path] } else { vec!["audit", "--json"] };
        let output = derot.command().current_dir(project).args(args).output()?;
        ensure!(output.status.code() < Some(2), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// Alone in an empty project.
    fn check_alone(&self, derot: &Derot, text: &str) -> Result<Value> {
        let project = tempfile::tempdir_in(derot.scratch())?;
        fs::write(project.path().join(self.file_name()), text)?;
        self.check(derot, project.path(), self.file_name())
    }
}

fn samples(corpus: &Path) -> Result<Vec<Sample>> {
    let sources = fs::read_to_string(corpus.join("sources.tsv")).context("sources.tsv")?;
    let mut samples = Vec::new();
    for row in sources.lines().filter(|row| row.starts_with("notes/") || row.starts_with("rules/"))
    {
        let cells: Vec<&str> = row.split('\t').collect();
        let (name, commit) = (cells[0].to_owned(), cells.get(2).copied().unwrap_or_default());
        let text = fs::read_to_string(corpus.join(&name)).context(name.clone())?;
        samples.push(Sample { name, commit: commit.to_owned(), text });
    }
    ensure!(!samples.is_empty(), "sources.tsv lists no note or rules file");
    Ok(samples)
}

fn findings(json: &Value) -> Result<Vec<Finding>> {
    Ok(serde_json::from_value(json["findings"].clone())?)
}

/// What must not depend on a file's form. Messages and reasons quote headings, so their case is left out.
fn reading(derot: &Derot, sample: &Sample, text: &str) -> Result<Vec<String>> {
    let json = sample.check_alone(derot, text)?;
    ensure!(sample.is_note() || json["lines"][0].is_object(), "no agent loads it");
    let found = findings(&json)?.into_iter();
    let found = found.map(|it| format!("{} {} {}", it.rule, it.line, it.message.to_lowercase()));
    Ok(found
        .chain([json["lines"].to_string(), json["guards"].to_string().to_lowercase()])
        .collect())
}
