//! Findings against the labels in `notes.tsv`. A file is checked in its own repository where there
//! is a checkout; without one, nothing that it says about files and commits can be judged.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Finding, Sample, findings};
use crate::derot::Derot;
use crate::eval::rows;
use crate::eval::table::{self, Share};

const AT_LEAST: usize = 90;
const NEED_THE_PROJECT: [&str; 8] = [
    "missing-file",
    "missing-commit",
    "missing-command",
    "false-done",
    "stale",
    "other-project",
    "dead-path",
    "dead-command",
];

pub fn run(derot: &Derot, samples: &[Sample], checkouts: Option<&Path>) -> Result<bool> {
    let labels = rows::<4>("notes.tsv")?;
    let mut by_rule: BTreeMap<(&str, String), Share> = BTreeMap::new();
    let (mut unlabelled, mut placed) = (Vec::new(), Share::default());
    for sample in samples {
        let checkout = checkouts.map(|all| all.join(&sample.commit)).filter(|it| it.is_dir());
        placed.count(checkout.is_some());
        let command = if sample.is_note() { "lint" } else { "audit" };
        for found in said(derot, sample, checkout.as_deref())? {
            let key = [&sample.name, &found.rule, &found.line.to_string()];
            let Some(label) = labels.iter().find(|row| row[..3].iter().eq(key)) else {
                unlabelled.push(format!(
                    "{}:{} ({}) {}: {}",
                    sample.name, found.line, found.path, found.rule, found.message
                ));
                continue;
            };
            for rule in [found.rule, "(all)".to_owned()] {
                by_rule.entry((command, rule)).or_default().count(label[3] == "right");
            }
        }
    }
    let row = |((command, rule), share): (&(&str, String), &Share)| {
        vec![command.to_string(), rule.clone(), share.to_string()]
    };
    let rows: Vec<_> = by_rule.iter().map(row).collect();
    table::print("Findings, model-labelled", &["Command", "Rule", "Right"], &rows);
    println!("Checked in their own repository: {placed}\n");
    table::list("Not labelled", &unlabelled);
    let mut totals = by_rule.iter().filter(|((_, rule), _)| rule == "(all)");
    Ok(unlabelled.is_empty() && totals.all(|(_, share)| share.reaches(AT_LEAST)))
}

fn said(derot: &Derot, sample: &Sample, checkout: Option<&Path>) -> Result<Vec<Finding>> {
    let Some(checkout) = checkout else {
        let mut found = findings(&sample.check_alone(derot, &sample.text)?)?;
        found.retain(|it| !NEED_THE_PROJECT.contains(&it.rule.as_str()));
        return Ok(found);
    };
    let path = original(derot, sample, checkout)?;
    let mut found = findings(&sample.check(derot, checkout, &path)?)?;
    found.retain(|it| it.path == path);
    Ok(found)
}

/// The corpus has replaced some names, so it is the file that shares the most lines.
fn original(derot: &Derot, sample: &Sample, checkout: &Path) -> Result<String> {
    let listed = derot
        .isolated("git")
        .current_dir(checkout)
        .args(["ls-files", "-z", "*.md", "*rules"])
        .output()?;
    let lines: HashSet<&str> = sample.text.lines().collect();
    let shared = |path: &&str| {
        let full = checkout.join(path);
        let text = fs::read_to_string(&full).unwrap_or_default();
        (
            lines.intersection(&text.lines().collect()).count(),
            !full.is_symlink(),
            path.ends_with(sample.file_name()),
        )
    };
    let listed = String::from_utf8_lossy(&listed.stdout);
    let best = listed.split_terminator('\0').max_by_key(shared);
    Ok(best.with_context(|| format!("{} has no Markdown file", checkout.display()))?.to_owned())
}
