//! Checks the rules files that agents load, and sorts their lines by where each would work best.
//!
//! Invariants: only a project's own files are quoted; a drafted guard says no more than its line.

pub mod draft;
mod duplicates;
mod enforceable;
pub mod front;
mod sort;

use std::ops::Range;

use derot_notes::outline::Outline;
use derot_session::guard::Guard;
use derot_text::paths::{self, Nature};
use derot_text::words::{among, unbulleted};
use serde::Serialize;

use crate::lint::{Document, Finding, Severity, World, commands, files, mentions};

pub use self::duplicates::duplicates;

pub const MAX_LINES: usize = 300;
const SAMPLES: &str = "example examples fixture fixtures testdata template templates";

/// When an agent reads a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Always,
    /// Once a file that matches its globs, or that is in its folder, is touched.
    OnMatch,
    /// Its description is always loaded, and the rest when the agent asks.
    OnRequest,
    /// Only when the user names it.
    Manual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// The line should stay where it is. This includes rules that no guard could enforce.
    Fact,
    Workflow,
    Scoped,
    Guard,
}

#[derive(Debug, Default)]
pub struct Audited {
    pub findings: Vec<Finding>,
    /// Where each item, paragraph or block starts, and its sort.
    pub lines: Vec<(usize, Sort)>,
    pub drafts: Vec<(Range<usize>, Guard)>,
}

/// A rule that is loaded only when it is wanted may be as long as a skill.
pub fn too_long(document: &Document, mode: Mode) -> Option<Finding> {
    if mode > Mode::OnMatch || is_in_skill(document) {
        return None;
    }
    let lines = document.text.lines().count();
    let message = format!("it has {lines} lines; past {MAX_LINES}, each rule gets less attention");
    (lines > MAX_LINES).then(|| Finding::warning("too-long", None, message))
}

/// Agents take any `@word` for an import, but `@acme/chart.js` in a sentence is a package.
pub fn is_meant_as_import(document: &Document, name: &str) -> bool {
    paths::nature(name) == Nature::Docs
        || document.text.lines().any(|line| unbulleted(line.trim()) == name)
}

/// Published skills often bring an `AGENTS.md`, which is their reference and not the project's rules.
fn is_in_skill(document: &Document) -> bool {
    document.path.split('/').any(|folder| folder == "skills")
}

/// For one of the project's own files. `known` are the guards that there are already.
pub fn check(document: &Document, mode: Mode, known: &[Guard], world: &dyn World) -> Audited {
    let outline = Outline::new(&document.text);
    let mut mentions = mentions::find(&outline);
    // Only always-loaded files are sorted. The others cost little, and a guard could not be limited
    // to their scope.
    let mut audited = match mode {
        Mode::Always => sort::sort(&outline, &mentions, known, world),
        _ => Audited::default(),
    };
    // Do not check the paths in a test fixture's rules: they belong to another project.
    let folder = document.path.rsplit_once('/').map_or("", |(folder, _)| folder);
    if folder.split(['/', '-', '_']).any(|part| among(part, SAMPLES)) || is_in_skill(document) {
        return audited;
    }
    let named = |rule| move |found| Finding { rule, severity: Severity::Warning, ..found };
    // A rule that is run on request is a procedure, and the documents that it names are mostly
    // those that it makes.
    if mode > Mode::OnMatch {
        let is_code = |path: &String| matches!(paths::nature(path), Nature::Source | Nature::Test);
        mentions.retain(|it| files::paths_in(it).iter().all(is_code));
    }
    let dead = match files::missing(&document.path, &mentions, world, false) {
        files::Missing::Some(dead) => {
            let gone = commands::missing(&mentions, world).into_iter();
            let gone = gone.filter(|found| found.severity == Severity::Error);
            dead.into_iter()
                .map(named("dead-path"))
                .chain(gone.map(named("dead-command")))
                .collect()
        }
        files::Missing::Most(all) => vec![named("dead-path")(all)],
    };
    audited.findings.extend(dead.into_iter().chain(document.secrets().map(named("secret"))));
    audited
}
