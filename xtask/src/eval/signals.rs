//! How often each signal fires on the corpus, and how often it is right.
//!
//! Faults are judged by `labels.tsv`. `context-budget` is judged by `expected.tsv`, and
//! `long-session` by the logs' own times.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::corpus::{self, AGENTS, OTHERS};
use super::report::{BUDGET, LONG, Report};
use super::table::{self, Share};
use crate::derot::Derot;

const TARGET: usize = 90;

#[derive(Default)]
struct Firings {
    all: usize,
    logs: BTreeSet<String>,
    right: Share,
    preview: bool,
}

pub fn run(derot: &Derot, corpus: &Path) -> Result<bool> {
    let mut labels = BTreeMap::new();
    for [log, signal, line, label, _reason] in super::rows("labels.tsv")? {
        anyhow::ensure!(label == "right" || label == "wrong", "labels.tsv: bad label `{label}`");
        labels.insert([log, signal, line].join(" "), label == "right");
    }
    let known: Value =
        serde_json::from_slice(&derot.command().args(["explain", "--json"]).output()?.stdout)?;
    let known = known["signals"].as_array().into_iter().flatten().filter_map(|it| {
        Some((
            it["signal"].as_str()?,
            Firings { preview: it["preview"] == true, ..Firings::default() },
        ))
    });
    let mut signals: BTreeMap<&str, Firings> = known.collect();
    let (mut unlabelled, mut wrong_budgets) = (Vec::new(), Vec::new());
    let mut budgets = Share::default();
    let logs = corpus::logs(corpus, &[AGENTS, OTHERS].concat())?;
    for log in &logs {
        let report = Report::of(derot, &log.path)?;
        for finding in report.findings.iter().filter(|finding| finding.signal != BUDGET) {
            let key = format!("{} {} {}", log.name, finding.signal, finding.place());
            let firings =
                signals.get_mut(&*finding.signal).context("a signal that is not explained")?;
            firings.all += 1;
            firings.logs.insert(log.name.clone());
            let by_times = || Some(active_minutes(&log.path)? >= 45);
            match labels.remove(&key).or_else(|| (finding.signal == LONG).then(by_times)?) {
                Some(right) => firings.right.count(right),
                None => unlabelled.push(format!("{key}: {}", finding.message)),
            }
        }
        if let Some(&tokens) = log.expected.get("last_tokens") {
            // The standard profile: half of the window, and at most 128k.
            let budget = report.context.window.map_or(u64::MAX, |size| size / 2).min(128_000);
            let fired = report.findings.iter().any(|f| f.signal == BUDGET && f.active);
            let right = fired == (tokens >= budget);
            budgets.count(right);
            if fired {
                let firings = signals.entry(BUDGET).or_default();
                firings.all += 1;
                firings.logs.insert(log.name.clone());
                firings.right.count(right);
            }
            wrong_budgets.extend((!right).then(|| format!("{}: {tokens} of {budget}", log.name)));
        }
    }

    let row = |(name, firings): (&&str, &Firings)| {
        let name = format!("`{name}`{}", if firings.preview { " (preview)" } else { "" });
        let unlabelled = firings.all - firings.right.whole;
        vec![
            name,
            firings.all.to_string(),
            firings.logs.len().to_string(),
            firings.right.to_string(),
            unlabelled.to_string(),
        ]
    };
    let columns = ["Signal", "Firings", "Logs", &format!("Right (target {TARGET}%)"), "Unlabelled"];
    table::print(
        &format!("Signals on {} logs", logs.len()),
        &columns,
        &signals.iter().map(row).collect::<Vec<_>>(),
    );
    println!("Faults are model-labelled. `{BUDGET}` agrees with expected.tsv on {budgets} logs.\n");
    table::list("Unlabelled", &unlabelled);
    table::list(&format!("`{BUDGET}` disagrees"), &wrong_budgets);
    table::list("Labels of findings that no longer fire", &labels.into_keys().collect::<Vec<_>>());
    let precise = signals.values().all(|firings| firings.preview || firings.right.reaches(TARGET));
    Ok(precise && unlabelled.is_empty() && wrong_budgets.is_empty())
}

/// Gaps of over five minutes are breaks. `None` for a log that is no JSONL with times.
fn active_minutes(log: &Path) -> Option<i64> {
    let time = |line: &str| {
        let record: Value = serde_json::from_str(line).ok()?;
        Some(record["timestamp"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_second())
    };
    let mut times: Vec<i64> =
        String::from_utf8_lossy(&std::fs::read(log).ok()?).lines().filter_map(time).collect();
    times.sort_unstable();
    let gaps = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|gap| *gap <= 300);
    (!times.is_empty()).then(|| gaps.sum::<i64>() / 60)
}
