//! How often each signal fires on real sessions, and how often it is right.
//!
//! `labels.tsv` has a verdict on each finding, under its log, its signal and the line of its first
//! evidence. A finding is `right` if it is true, was a real problem and is worth reading; otherwise
//! it is `wrong`, or true and `useless`. The stage lists the findings that lack a verdict in that form.
//! `context-budget` is judged by `expected.tsv` instead, and `long-session` by the logs' own times.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::corpus::{self, AGENTS, Log, OTHERS};
use super::report::{BUDGET, LONG, Report};
use super::table::{self, Share};
use crate::derot::Derot;

/// For the findings of all default faults together.
const TARGET: usize = 85;
/// A signal that has fired this often is judged: it is a preview if it is right less often than
/// `PREVIEW_BELOW` percent.
const ENOUGH: usize = 5;
const PREVIEW_BELOW: usize = 80;

#[derive(Deserialize)]
struct Explained {
    signals: Vec<Signal>,
}

#[derive(Deserialize)]
struct Signal {
    signal: String,
    kind: String,
    preview: bool,
    #[serde(skip)]
    right: Share,
}

/// `more_logs` is a folder of further sessions. Those that the corpus has too are counted once.
pub fn run(derot: &Derot, corpus: &Path, more_logs: Option<&Path>) -> Result<bool> {
    let labels = labels()?;
    let explained = derot.command().args(["explain", "--json"]).output()?.stdout;
    let mut signals = serde_json::from_slice::<Explained>(&explained)?.signals;
    let mut logs = corpus::logs(corpus, &[AGENTS, OTHERS].concat())?;
    let in_corpus = logs.len();
    for (name, path) in more_logs.map(corpus::logs_in).transpose()?.unwrap_or_default() {
        let path = path.canonicalize()?;
        logs.push(Log { agent: "", name, path, expected: BTreeMap::new() });
    }

    let (mut known, mut read, mut fired) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let (mut unlabelled, mut wrong_budgets) = (Vec::new(), Vec::new());
    let mut faults = Share::default();
    for (index, log) in logs.iter().enumerate() {
        let report = Report::of(derot, &log.path)?;
        // Publishers replace ids, so a session is known by its start and its counts.
        let identity = (report.started.clone(), report.counts.clone());
        if index < in_corpus {
            known.insert(identity);
        } else if known.contains(&identity) {
            continue;
        }
        read.insert(log.name.as_str());
        let past_budget = log.expected.get("last_tokens").map(|&tokens| {
            // The standard profile: half of the window, and at most 128k.
            tokens >= report.context.window.map_or(u64::MAX, |size| size / 2).min(128_000)
        });
        let says_past = report.findings.iter().any(|it| it.signal == BUDGET && it.active);
        wrong_budgets.extend((past_budget == Some(!says_past)).then(|| log.name.clone()));
        for finding in &report.findings {
            let key = [log.name.clone(), finding.signal.clone(), finding.place()];
            let right = match &*finding.signal {
                BUDGET if !finding.active || past_budget.is_none() => continue,
                BUDGET => past_budget,
                LONG => active_minutes(&log.path).map(|minutes| minutes >= 45),
                _ => None,
            };
            let Some(right) = labels.get(&key).copied().or(right) else {
                unlabelled.push(format!("{}\t{}", key.join("\t"), finding.message));
                continue;
            };
            let signal = signals.iter_mut().find(|it| it.signal == finding.signal);
            signal.context("a signal that is not explained")?.right.count(right);
            if finding.kind == "fault" && !finding.preview {
                faults.count(right);
            }
            fired.insert(key);
        }
    }

    let row = |it: &Signal| {
        let preview = if it.preview { " (preview)" } else { "" };
        vec![format!("`{}`{preview}", it.signal), it.kind.clone(), it.right.to_string()]
    };
    let rows = Vec::from_iter(signals.iter().map(row));
    let title = format!("Signals on {} sessions", read.len());
    table::print(&title, &["Signal", "Kind", "Right, of fired (model-labelled)"], &rows);
    println!("Default faults, right and worth reading (target {TARGET}%): {faults}\n");
    let is_misplaced =
        |it: &&Signal| it.right.whole >= ENOUGH && it.preview == it.right.reaches(PREVIEW_BELOW);
    let misplaced = Vec::from_iter(signals.iter().filter(is_misplaced).map(|it| it.signal.clone()));
    let stale = labels.keys().filter(|key| read.contains(&*key[0]) && !fired.contains(*key));
    table::list("To move into or out of preview", &misplaced);
    table::list("Unlabelled", &unlabelled);
    table::list(&format!("`{BUDGET}` disagrees with expected.tsv"), &wrong_budgets);
    table::list(
        "Labels of findings that no longer fire",
        &Vec::from_iter(stale.map(|key| key.join("\t"))),
    );
    Ok(faults.reaches(TARGET) && [misplaced, unlabelled, wrong_budgets].iter().all(Vec::is_empty))
}

/// Whether each finding is right, by its log, signal and line.
fn labels() -> Result<BTreeMap<[String; 3], bool>> {
    let mut labels = BTreeMap::new();
    for [log, signal, line, label, _reason] in super::rows("labels.tsv")? {
        ensure!(
            ["right", "wrong", "useless"].contains(&&*label),
            "labels.tsv: bad label `{label}`"
        );
        labels.insert([log, signal, line], label == "right");
    }
    Ok(labels)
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
