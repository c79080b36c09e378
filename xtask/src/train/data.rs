//! What models are fitted from: the labelled sessions, and the examples under `xtask/examples/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use derot_session::event::Event;

/// A folder with `N.jsonl` for each row of its `sessions.tsv`, and tables of labels.
pub struct Labelled<'a>(pub &'a Path);

pub struct Session {
    pub number: String,
    pub owner: String,
    pub agent: String,
    pub path: PathBuf,
}

/// A row of a table, by its headings.
pub type Row = BTreeMap<String, String>;

/// A line that was written for training, and is no part of anyone's session.
pub struct Example {
    /// Its file's name, without the ending.
    pub file: String,
    pub label: String,
    pub text: String,
}

impl Labelled<'_> {
    pub fn table(&self, name: &str) -> Result<Vec<Row>> {
        let path = self.0.join(name);
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let mut rows = text.lines().map(|line| line.split('\t').map(str::to_owned));
        let headings = rows.next().with_context(|| format!("{} is empty", path.display()))?;
        Ok(rows.map(|cells| headings.clone().zip(cells).collect()).collect())
    }

    pub fn sessions(&self) -> Result<Vec<Session>> {
        let session = |row: &Row| {
            let (number, agent) = (row.get("session")?.clone(), row.get("agent")?.clone());
            let owner = row.get("repo")?.split('/').next()?.to_owned();
            Some(Session { path: self.0.join(format!("{number}.jsonl")), number, owner, agent })
        };
        let sessions: Option<_> = self.table("sessions.tsv")?.iter().map(session).collect();
        sessions.context("sessions.tsv needs the columns session, agent and repo")
    }

    /// The rows of a table of labels, by session and line.
    pub fn labels(&self, name: &str) -> Result<BTreeMap<(String, u64), Row>> {
        let keyed =
            |row: Row| Some(((row.get("session")?.clone(), row.get("line")?.parse().ok()?), row));
        let labels: Option<_> = self.table(name)?.into_iter().map(keyed).collect();
        labels.with_context(|| format!("{name} needs the columns session and line"))
    }
}

impl Session {
    /// As derot's own reader gives them.
    pub fn events(&self) -> Result<Vec<Event>> {
        let name = || self.path.display().to_string();
        let agent = derot_agents::named(&self.agent).with_context(name)?;
        let bytes = fs::read(&self.path).with_context(name)?;
        let logs = agent.recognise(&self.path, &bytes[..bytes.len().min(1 << 20)]);
        let mut events = Vec::new();
        for log in logs.with_context(name)?? {
            agent.read(&log, None, &mut events)?;
        }
        Ok(events)
    }
}

/// Each line is a label, a tab and a text, in which `\n` stands for a line break.
pub fn examples(folder: &str) -> Result<Vec<Example>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(folder);
    let mut examples = Vec::new();
    for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let path = entry?.into_path();
        let file = path.file_stem().unwrap_or_default().to_string_lossy();
        for line in fs::read_to_string(&path)?.lines() {
            let (label, text) = line.split_once('\t').with_context(|| format!("{file}: {line}"))?;
            let (label, text) = (label.to_owned(), text.replace("\\n", "\n"));
            examples.push(Example { file: file.to_string(), label, text });
        }
    }
    Ok(examples)
}
