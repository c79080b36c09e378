//! Puts every tool call of real logs before the default guards, and judges each denial by its label.
//!
//! The project is an empty repository, so a file goes by its name alone. That denies the most: in its
//! own repository, a committed file with no secret in it would pass.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::stage::{self, Heard, Replay};
use super::{Labels, claude, codex};
use crate::derot::Derot;
use crate::eval::corpus::{Log, logs_in};
use crate::eval::table;

/// `sessions` is a folder of further logs of Claude Code and Codex.
pub fn run(derot: &Derot, corpus: &[Log], sessions: Option<&Path>) -> Result<bool> {
    let init = derot.isolated("git").args(["init", "--quiet"]).status()?;
    anyhow::ensure!(init.success(), "git init: {init}");
    let corpus = corpus.iter().filter(|log| matches!(log.agent, "claude" | "codex"));
    let corpus = corpus.map(|log| (log.name.clone(), log.path.clone())).collect();
    let mut sets = vec![("The corpus", "blocks.tsv", corpus)];
    if let Some(folder) = sessions {
        sets.push(("Further sessions", "denials.tsv", logs_in(folder)?));
    }
    let (mut rows, mut wrong, mut missing, mut is_met) = (Vec::new(), Vec::new(), Vec::new(), true);
    for (title, labels, logs) in sets {
        let replays = logs.iter().map(|(name, path)| replay(derot, name, path));
        let replays = replays.collect::<Result<Vec<_>>>()?;
        let mut labels = Labels::load(labels)?;
        let (calls, denials) = labels.judge(&replays, "PreToolUse");
        let counts = [logs.len(), calls, denials.whole].map(|count| count.to_string());
        rows.push([&[title.to_owned()], &counts[..], &[denials.to_string()]].concat());
        is_met &= denials.reaches(100);
        wrong.extend(labels.wrong);
        missing.extend(labels.missing);
    }
    let heads = ["Logs", "Sessions", "Calls", "Denied", "Rightly (target all; model-labelled)"];
    table::print("The default guards", &heads, &rows);
    table::list("Wrong", &wrong);
    table::list("Unlabelled", &missing);
    Ok(is_met)
}

fn replay(derot: &Derot, name: &str, path: &Path) -> Result<Replay> {
    let parse = |text: &str| -> Vec<Value> {
        text.lines().map(|line| serde_json::from_str(line).unwrap_or_default()).collect()
    };
    let (text, project) = (String::from_utf8_lossy(&fs::read(path)?).into_owned(), derot.project());
    let root = parse(&text).iter().find_map(|record| {
        Some(record["cwd"].as_str().or(record["payload"]["cwd"].as_str())?.to_owned())
    });
    // Hooks write in the project, so it must be ours.
    let root = json!(root.with_context(|| format!("{name} names no folder"))?).to_string();
    let records = parse(&text.replace(root.trim_matches('"'), &project.to_string_lossy()));
    let (agent, steps) = match records.iter().any(|record| record["type"] == "session_meta") {
        true => ("codex", codex::steps(&records)),
        false => ("claude", claude::steps(&records)),
    };
    let mut heard = Vec::new();
    for mut step in steps.into_iter().filter(|it| it.payload["hook_event_name"] == "PreToolUse") {
        let cwd = step.payload["cwd"].as_str();
        if !cwd.is_some_and(|cwd| Path::new(cwd).starts_with(&project)) {
            step.payload["cwd"] = json!(project);
        }
        let output = stage::call(derot, agent, &derot.home(), &project, &step.payload)?;
        anyhow::ensure!(output.status.success(), "{name} {}: {}", step.line, output.status);
        heard.push(Heard::new(&step.payload, step.line, &output.stdout));
    }
    Ok(Replay { name: name.to_owned(), real_lines: records.len(), heard, ..Replay::default() })
}
