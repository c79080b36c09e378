//! How often each signal fires on the corpus, and how often it is right.
//!
//! Faults are judged by `labels.tsv`. `context-budget` is judged by `expected.tsv`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::corpus::Log;
use super::report::{BUDGET, FAULTS, Report};
use super::table::{self, Share};

const TARGET: usize = 90;

#[derive(Default)]
struct Firings {
    all: usize,
    right: Share,
    preview: bool,
}

pub fn run(logs: &[Log], reports: &[Result<Report>]) -> Result<bool> {
    let mut labels = BTreeMap::new();
    for [log, signal, line, label, _reason] in super::rows("labels.tsv")? {
        anyhow::ensure!(label == "right" || label == "wrong", "labels.tsv: bad label `{label}`");
        labels.insert([log, signal, line].join(" "), label == "right");
    }
    let mut signals: BTreeMap<&str, Firings> = FAULTS.map(|name| (name, Firings::default())).into();
    let (mut unlabelled, mut wrong_budgets) = (Vec::new(), Vec::new());
    let mut budgets = Share::default();
    for (log, report) in logs.iter().zip(reports) {
        let Ok(report) = report else { continue };
        for finding in report.findings.iter().filter(|finding| finding.signal != BUDGET) {
            let key = format!("{} {} {}", log.name, finding.signal, finding.place());
            let firings = signals.entry(&finding.signal).or_default();
            firings.all += 1;
            firings.preview |= finding.preview;
            match labels.remove(&key) {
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
                firings.right.count(right);
            }
            wrong_budgets.extend((!right).then(|| format!("{}: {tokens} of {budget}", log.name)));
        }
    }

    let row = |(name, firings): (&&str, &Firings)| {
        let name = format!("`{name}`{}", if firings.preview { " (preview)" } else { "" });
        let unlabelled = firings.all - firings.right.whole;
        vec![name, firings.all.to_string(), firings.right.to_string(), unlabelled.to_string()]
    };
    let columns = ["Signal", "Firings", &format!("Right (target {TARGET}%)"), "Unlabelled"];
    table::print("Signals on the corpus", &columns, &signals.iter().map(row).collect::<Vec<_>>());
    println!("Faults are model-labelled. `{BUDGET}` agrees with expected.tsv on {budgets} logs.\n");
    table::list("Unlabelled", &unlabelled);
    table::list(&format!("`{BUDGET}` disagrees"), &wrong_budgets);
    table::list("Labels of findings that no longer fire", &labels.into_keys().collect::<Vec<_>>());
    let precise = signals.values().all(|firings| firings.preview || firings.right.reaches(TARGET));
    Ok(precise && unlabelled.is_empty() && wrong_budgets.is_empty())
}
