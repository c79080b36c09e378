//! Cuts logs where a handoff would be wanted, and compares it with what the raw log holds.

mod checks;
mod files;
pub mod names;

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::raw::{Fact, Raw};
use super::table::{self, Share};
use crate::derot::Derot;
use checks::{Check, Rule};

const FILES_TARGET: usize = 95;
const MAX_CHARS: usize = 6_000;
/// Files in these folders, outside the project, are no part of the work.
const TEMPORARY: [&str; 4] = ["/tmp/", "/private/", "/var/folders/", "/var/tmp/"];
const SIZE_TARGET: f64 = 0.5;

pub fn run(derot: &Derot, logs: &[Raw<'_>]) -> Result<bool> {
    let rule = Rule::new()?;
    let (mut compactions, mut failures) = (Score::default(), Score::default());
    let mut summaries = Summaries::default();
    for raw in logs {
        let checks = rule.checks(raw);
        for (index, (line, fact)) in raw.facts.iter().enumerate() {
            if matches!(fact, Fact::Compaction) {
                let cut = Cut::new(derot, raw, line - 1)?;
                compactions.add(&cut, &checks);
                if let Some((_, Fact::Summary(summary))) = raw.facts.get(index + 1) {
                    summaries.add(&cut, summary);
                }
            }
        }
        for check in checks.iter().filter(|check| check.failed) {
            failures.add(&Cut::new(derot, raw, check.line)?, &checks);
        }
    }

    let row = |name: &str, target: &str, cell: fn(&Score) -> String| {
        vec![name.to_owned(), cell(&compactions), cell(&failures), target.to_owned()]
    };
    let rows = [
        row("Cuts", "", |score| score.cuts.to_string()),
        row("Edited files named", &format!("{FILES_TARGET}%"), |score| score.files.to_string()),
        row("Failing checks named", "all", |score| score.checks.to_string()),
        row("The same, runner since passed with other arguments", "", |s| s.overtaken.to_string()),
    ];
    let columns = ["", "Before a compaction", "After a failing check", "Target at a compaction"];
    table::print("Handoffs", &columns, &rows);
    let small = summaries.print();
    compactions.list("before a compaction");
    failures.list("after a failing check");
    Ok(small && compactions.files.reaches(FILES_TARGET) && compactions.checks.reaches(100))
}

struct Cut<'a> {
    name: &'a str,
    lines: usize,
    note: String,
    project: &'a str,
    edited: BTreeSet<&'a str>,
}

#[derive(Default)]
struct Score {
    cuts: usize,
    files: Share,
    checks: Share,
    overtaken: Share,
    /// Each thing missed, and the first cut at which it was.
    misses: Vec<(String, usize)>,
}

/// The cuts at which the agent's own summary is readable.
#[derive(Default)]
struct Summaries {
    ratios: Vec<f64>,
    in_handoff: Share,
    by_path: Share,
    by_name: Share,
}

impl<'a> Cut<'a> {
    fn new(derot: &Derot, raw: &'a Raw<'_>, lines: usize) -> Result<Self> {
        let path = derot.scratch().join("cut.jsonl");
        fs::write(&path, raw.cut(lines))?;
        let note = derot.stdout(&["handoff", "--stdout"], &path)?;
        let mut cut = Self { name: &raw.log.name, lines, note, project: "", edited: [].into() };
        for (_, fact) in raw.facts_until(lines) {
            match fact {
                Fact::Folder(folder) if cut.project.is_empty() => cut.project = folder,
                Fact::Edited(path)
                    if !path.starts_with(cut.project)
                        && TEMPORARY.iter().any(|it| path.starts_with(it)) => {}
                Fact::Edited(path) => drop(cut.edited.insert(path)),
                _ => {}
            }
        }
        Ok(cut)
    }

    /// Each edited file, and whether `text` names it.
    fn files_in(&self, text: &str) -> impl Iterator<Item = (&str, bool)> {
        let named = files::named(text, self.project);
        self.edited.iter().map(move |path| (*path, named.contains(*path)))
    }
}

impl Score {
    fn add(&mut self, cut: &Cut<'_>, checks: &[Check]) {
        self.cuts += 1;
        let mut missed = Vec::new();
        for (path, named) in cut.files_in(&cut.note) {
            self.files.count(named);
            missed.extend((!named).then(|| format!("file {path}")));
        }
        for check in checks::failing(checks, cut.lines) {
            let named = check.is_named_in(&cut.note);
            let command = check.commands.join(" && ");
            let what = format!("`{command:.70}`, failed at line {}", check.line);
            let (share, since) = match check.overtaken {
                false => (&mut self.checks, ""),
                true => (&mut self.overtaken, "; its runner has since passed"),
            };
            share.count(named);
            missed.extend((!named).then(|| what + since));
        }
        for miss in missed.iter().map(|what| format!("{}: {what}", cut.name)) {
            if self.misses.iter().all(|(known, _)| *known != miss) {
                self.misses.push((miss, cut.lines));
            }
        }
    }

    fn list(&self, when: &str) {
        let misses = self.misses.iter().map(|(miss, lines)| format!("{miss} (cut at {lines})"));
        table::list(&format!("Not named {when}"), &misses.collect::<Vec<_>>());
    }
}

impl Summaries {
    fn add(&mut self, cut: &Cut<'_>, summary: &str) {
        self.ratios.push(cut.note.chars().count() as f64 / summary.chars().count().max(1) as f64);
        cut.files_in(&cut.note).for_each(|(_, named)| self.in_handoff.count(named));
        for (path, named) in cut.files_in(summary) {
            self.by_path.count(named);
            self.by_name.count(path.rsplit('/').next().is_some_and(|name| summary.contains(name)));
        }
    }

    /// Whether the handoffs were small enough.
    fn print(&self) -> bool {
        let mean = self.ratios.iter().sum::<f64>() / self.ratios.len().max(1) as f64;
        let rows = [
            ("Compactions with a readable summary", self.ratios.len().to_string()),
            (
                "Handoff's size over summary's, mean",
                format!("{mean:.2} (target: under {SIZE_TARGET})"),
            ),
            ("Files that the handoff names by path", self.in_handoff.to_string()),
            ("Files that the summary names by path", self.by_path.to_string()),
            ("Files that the summary names at least by file name", self.by_name.to_string()),
        ];
        let rows = rows.map(|(name, value)| vec![name.to_owned(), value]);
        table::print("Against the agent's own summary", &["Measure", "Result"], &rows);
        mean < SIZE_TARGET
    }
}
