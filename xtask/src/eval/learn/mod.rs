//! `learn` and known errors on the labelled sessions, one repository at a time. `learn-split.tsv` says
//! which repositories they were tuned on.

pub mod errors;
pub mod proposals;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Regex;

use super::rows;
use crate::derot::Derot;
use crate::train::data::{Labelled, Session};

const HALVES: [&str; 2] = ["tuning", "held-out"];

#[derive(clap::Args)]
#[group(id = "learn")]
pub struct Options {
    /// For `learn` and `known-errors`: only this half of the repositories
    #[arg(long, value_parser = HALVES)]
    half: Option<String>,
    /// For `learn`: a folder with a git clone of each repository at OWNER+NAME/repo, for its rules files
    #[arg(long, value_name = "DIR")]
    clones: Option<PathBuf>,
}

struct Repository {
    name: String,
    half: String,
    /// Oldest first.
    sessions: Vec<Session>,
    /// When the newest one started.
    last_start: String,
}

/// A scratch home and project for one repository's history.
struct Stage {
    home: PathBuf,
    project: PathBuf,
}

fn repositories(folder: &Path, options: &Options) -> Result<Vec<Repository>> {
    let (labelled, time) = (Labelled(folder), Regex::new(r#""timestamp": ?"(20[^"]+)""#)?);
    let (table, mut all) = (labelled.table("sessions.tsv")?, Vec::new());
    for [name, _, half] in rows::<3>("learn-split.tsv")? {
        if options.half.as_ref().is_some_and(|wanted| *wanted != half) {
            continue;
        }
        let mut timed = Vec::new();
        for (row, session) in table.iter().zip(labelled.sessions()?) {
            if row.get("repo") == Some(&name) {
                let text = read(&session)?;
                timed.push((time.captures(&text).map(|it| it[1].to_owned()), session));
            }
        }
        timed.sort_by(|a, b| a.0.cmp(&b.0));
        let last_start = timed.last().and_then(|it| it.0.clone()).unwrap_or_default();
        let sessions = timed.into_iter().map(|it| it.1).collect();
        all.push(Repository { name, half, sessions, last_start });
    }
    Ok(all)
}

fn read(session: &Session) -> Result<String> {
    let bytes = fs::read(&session.path).with_context(|| session.path.display().to_string())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Stage {
    fn new(derot: &Derot) -> Result<Self> {
        let folder = derot.scratch().join("learn");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let stage = Self { home: folder.join("home"), project: folder.join("work") };
        fs::create_dir_all(&stage.home)?;
        fs::create_dir_all(&stage.project)?;
        Ok(stage)
    }

    /// Puts a log where its agent would have, had it run in the scratch project. The file's name
    /// starts or ends with the session's number.
    fn add(&self, session: &Session) -> Result<()> {
        let (text, project) = (read(session)?, self.project.to_string_lossy());
        let number = &session.number;
        let path = match session.agent.as_str() {
            "codex" => {
                format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{number}.jsonl")
            }
            _ => {
                let folder = project.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
                format!(".claude/projects/{folder}/{number}.jsonl")
            }
        };
        // Codex's logs are found by the folder in their first line.
        let text = match session.agent.as_str() {
            "codex" => {
                let cwd =
                    Regex::new(r#""cwd": ?"([^"]+)""#)?.captures(&text).map(|it| it[1].to_owned());
                text.replace(&cwd.context("a log names no folder")?, &project)
            }
            _ => text,
        };
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().context("a log needs a folder")?)?;
        Ok(fs::write(path, text)?)
    }
}
