//! The top five proposals for each repository, against the verdicts in `learn-proposals.tsv`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{HALVES, Options, Repository, Stage, repositories};
use crate::derot::Derot;
use crate::eval::rows;
use crate::eval::table::{self, Share};

const TOP: usize = 5;
const WORTH_AT_LEAST: usize = 80;
/// Of the repositories with `LARGE` sessions or more, so many must get a proposal worth accepting.
const SERVED_AT_LEAST: usize = 4;
const LARGE: usize = 20;

pub fn run(derot: &Derot, folder: &Path, options: &Options) -> Result<bool> {
    let verdicts = rows::<4>("learn-proposals.tsv")?;
    let (mut table, mut unlabelled) = (Vec::new(), Vec::new());
    let (mut worth, mut served) = ([Share::default(); 2], [Share::default(); 2]);
    for repository in repositories(folder, options)? {
        let (half, mut own) = (usize::from(repository.half == HALVES[1]), Share::default());
        let mut kinds = Vec::new();
        for proposal in proposals(derot, &repository, options)?.iter().take(TOP) {
            kinds.push(proposal["kind"].as_str().unwrap_or_default().to_owned());
            match verdicts.iter().find(|row| row[0] == repository.name && proposal["id"] == row[1])
            {
                Some(row) => {
                    own.count(row[3] == "worth");
                    worth[half].count(row[3] == "worth");
                }
                None => unlabelled.push(format!("{} {}", repository.name, described(proposal))),
            }
        }
        let Repository { name, half: set, sessions, .. } = repository;
        if sessions.len() >= LARGE {
            served[half].count(own.part > 0);
        }
        table.push(vec![name, set, sessions.len().to_string(), kinds.join(", "), own.to_string()]);
    }
    let columns = ["Repository", "Half", "Sessions", "Top proposals", "True and worth accepting"];
    table::print("Proposals of `learn`, model-labelled", &columns, &table);
    let totals =
        [0, 1].map(|at| vec![HALVES[at].to_owned(), worth[at].to_string(), served[at].to_string()]);
    let columns = ["Half", "True and worth accepting", "Repositories of 20 sessions that get one"];
    table::print("In all", &columns, &totals);
    table::list("Proposals that are not labelled", &unlabelled);
    let is_served = options.half.is_some() || served[0].part + served[1].part >= SERVED_AT_LEAST;
    Ok(unlabelled.is_empty() && is_served && worth.iter().all(|it| it.reaches(WORTH_AT_LEAST)))
}

fn proposals(derot: &Derot, repository: &Repository, options: &Options) -> Result<Vec<Value>> {
    let stage = Stage::new(derot)?;
    repository.sessions.iter().try_for_each(|session| stage.add(session))?;
    if let Some(clones) = &options.clones {
        let clone = clones.join(repository.name.replace('/', "+")).join("repo");
        add_rules_files(derot, &clone, &repository.last_start, &stage.project)?;
    }
    let mut command = derot.command();
    command.args(["learn", "--json"]).env("HOME", &stage.home).current_dir(&stage.project);
    let output = command.output()?;
    let document: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    ensure!(document["sessions_read"] != 0, "no session of {} was found", repository.name);
    document["proposals"].as_array().cloned().context("no proposals")
}

/// As they were when the newest session started.
fn add_rules_files(derot: &Derot, clone: &Path, time: &str, project: &Path) -> Result<()> {
    let git = |args: &[&str]| derot.isolated("git").arg("-C").arg(clone).args(args).output();
    let found = git(&["rev-list", "-1", &format!("--before={time}"), "HEAD"])?;
    ensure!(found.status.success(), "{} is no clone", clone.display());
    let commit = String::from_utf8(found.stdout)?;
    for name in ["CLAUDE.md", "AGENTS.md"].into_iter().filter(|_| !commit.is_empty()) {
        let file = git(&["show", &format!("{}:{name}", commit.trim())])?;
        if file.status.success() {
            fs::write(project.join(name), file.stdout)?;
        }
    }
    Ok(())
}

fn described(proposal: &Value) -> String {
    let evidence = proposal["evidence"].as_array().into_iter().flatten().take(6).map(|it| {
        let log = it["path"].as_str().and_then(|path| path.rsplit(['/', '-']).next());
        format!("\n  - {}:{} {}", log.unwrap_or_default(), it["line"], it["text"])
    });
    let head = ["id", "kind", "text", "why"].map(|key| proposal[key].as_str().unwrap_or_default());
    head.join(" | ") + &evidence.collect::<String>()
}
