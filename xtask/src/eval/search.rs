//! `derot recall` on errors and commands sampled from the corpus, with all of it as one project's history.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::raw::{Fact, Raw};
use super::table::{self, Share};
use crate::derot::Derot;

const EACH: usize = 100;

pub fn run(derot: &Derot, logs: &[Raw<'_>], seed: u64, model: Option<&Path>) -> Result<bool> {
    let paths = install(derot, logs)?;
    model.map(|folder| derot.search_by_meaning(folder)).transpose()?;
    let (mut commands, mut errors) = (BTreeSet::new(), BTreeSet::new());
    for (n, log) in logs.iter().enumerate() {
        for (_, fact) in &log.facts {
            let Fact::Ran(run) = fact else { continue };
            commands.insert((n, run.command.as_str()));
            errors.extend(
                run.output
                    .lines()
                    .find(|line| is_error(line))
                    .filter(|_| run.exit != 0)
                    .map(|line| (n, line.trim())),
            );
        }
    }
    let (mut rows, mut misses, mut met) = (Vec::new(), Vec::new(), true);
    for (name, pool) in [("Commands", commands), ("Errors", errors)] {
        let (size, mut share) = (pool.len(), Share::default());
        for (n, query) in fastrand::Rng::with_seed(seed).choose_multiple(pool, EACH) {
            let found = finds(derot, query, &paths[n].to_string_lossy())?;
            share.count(found);
            misses.extend(
                (!found)
                    .then(|| format!("{}: {:.100}", logs[n].log.name, query.replace('\n', " "))),
            );
        }
        met &= share.reaches(98);
        rows.push(vec![name.to_owned(), size.to_string(), share.to_string()]);
    }
    table::print("Search", &["Query", "Sampled from", "In the top five (target 98%)"], &rows);
    table::list("Missed", &misses);
    uninstall(derot);
    Ok(met)
}

/// Makes the logs the scratch project's history, and returns where each is.
pub fn install(derot: &Derot, logs: &[Raw<'_>]) -> Result<Vec<PathBuf>> {
    logs.iter().enumerate().map(|(n, log)| install_one(derot, n, log)).collect()
}

pub fn uninstall(derot: &Derot) {
    for folder in [".claude", ".codex", ".cache/derot/models"] {
        fs::remove_dir_all(derot.home().join(folder)).ok();
    }
}

/// What `recall` gives by default: at most five hits.
pub fn hits(derot: &Derot, query: &str) -> Result<Vec<Value>> {
    let output = derot.command().args(["recall", "--json", "--", query]).output()?;
    let answer: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    answer["hits"].as_array().cloned().context("recall gave no list of hits")
}

fn is_error(line: &str) -> bool {
    let lower = line.to_lowercase();
    let marks = ["error", "fail", "not found", "no such", "cannot", "denied", "panic"];
    (20..400).contains(&line.trim().len())
        && !line.contains(['\u{1b}', '\r'])
        && marks.iter().any(|mark| lower.contains(mark))
}

/// The right place is in the log that the query came from, and has it word for word.
fn finds(derot: &Derot, query: &str, path: &str) -> Result<bool> {
    let start: String = query.chars().take(10_000).collect();
    for hit in hits(derot, &start)?.iter().filter(|hit| hit["path"] == path) {
        let shown =
            derot.command().args(["show", hit["id"].as_str().unwrap_or_default()]).output()?;
        if String::from_utf8_lossy(&shown.stdout).contains(query.trim()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn install_one(derot: &Derot, n: usize, log: &Raw<'_>) -> Result<PathBuf> {
    let (mut text, id) =
        (fs::read_to_string(&log.log.path)?, format!("{n:08}-0000-4000-8000-000000000000"));
    let path = match log.log.agent {
        "claude" => derot.claude_folder().join(format!("{id}.jsonl")),
        _ => {
            let (head, rest) = text.split_once('\n').context("a log of one line")?;
            let mut head: Value = serde_json::from_str(head)?;
            head["payload"]["cwd"] = derot.project().to_string_lossy().into();
            text = format!("{head}\n{rest}");
            derot
                .home()
                .join(format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl"))
        }
    };
    fs::create_dir_all(path.parent().context("no folder")?)?;
    fs::write(&path, text)?;
    Ok(path)
}
