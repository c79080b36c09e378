//! What hooks leave for other commands: when they last fired, for whom, and what went wrong. A hook
//! cannot report that it failed to write here.

use std::fs;
use std::path::PathBuf;

use derot_text::text;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::project::{self, Project};
use crate::state::State;
use crate::write::{self, Keep};

/// Past this size the log of faults starts again.
const MAX_FAULTS: u64 = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub version: u32,
    pub time: Millis,
    pub agent: String,
    pub cause: String,
}

impl State {
    pub fn note_fired(&self, agent: &str, project: &Project, session: &str) {
        write::replace(&self.fired_file(agent, project), session.as_bytes(), Keep::Cache).ok();
    }

    /// The session for which a start, prompt or stop hook last ran.
    pub fn last_session(&self, agent: &str, project: &Project) -> Option<String> {
        project::read_text(&self.fired_file(agent, project)).ok()?.filter(|id| !id.is_empty())
    }

    /// When a start, prompt or stop hook last ran. Tool hooks do not record this, to save time.
    pub fn last_fired(&self, agent: &str, project: &Project) -> Option<Millis> {
        project::modified(&self.fired_file(agent, project))
    }

    /// Records which session is calling one of derot's MCP tools. A host starts one server for many
    /// sessions, and does not tell it which is calling.
    pub fn note_asking(&self, agent: &str, project: &Project, session: &str) {
        let line = format!("{agent} {session}");
        write::replace(&self.asking_file(project), line.as_bytes(), Keep::Cache).ok();
    }

    /// The agent and session that last called one of derot's tools, if that was after `since`.
    pub fn asking(&self, project: &Project, since: Millis) -> Option<(String, String)> {
        let path =
            Some(self.asking_file(project)).filter(|it| project::modified(it) > Some(since))?;
        let line = project::read_text(&path).ok()??;
        line.split_once(' ').map(|(agent, session)| (agent.to_owned(), session.to_owned()))
    }

    pub fn note_fault(&self, agent: &str, cause: &str, time: Millis) {
        let (agent, cause) = (text::excerpt(agent, 40), text::excerpt(cause, 400));
        let Ok(line) = serde_json::to_string(&Fault { version: 1, time, agent, cause }) else {
            return;
        };
        let (path, line) = (self.faults_file(), line + "\n");
        let has_room = fs::metadata(&path).is_ok_and(|meta| meta.len() < MAX_FAULTS);
        if !has_room || write::append(&path, line.as_bytes()).is_err() {
            write::replace(&path, line.as_bytes(), Keep::Cache).ok();
        }
    }

    /// Oldest first.
    pub fn faults(&self) -> Vec<Fault> {
        let bytes = fs::read(self.faults_file()).unwrap_or_default();
        bytes.split(|b| *b == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    fn fired_file(&self, agent: &str, project: &Project) -> PathBuf {
        self.of_project("projects", project).join(format!("fired-{agent}"))
    }

    fn asking_file(&self, project: &Project) -> PathBuf {
        self.of_project("projects", project).join("asking")
    }

    fn faults_file(&self) -> PathBuf {
        self.dir().join("faults.jsonl")
    }
}
