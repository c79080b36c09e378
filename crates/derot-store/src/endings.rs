//! How a project's sessions ended, for the session that comes next.

use std::fs;
use std::path::PathBuf;

use derot_live::effect::Ending;
use derot_text::time::Millis;

use crate::project::Project;
use crate::state::{self, State};
use crate::write::Keep;
use crate::{Error, record};

/// How long after `/clear` the new session may start. Hosts start it at once, but other hooks may
/// be slow.
const CLEARING: Millis = 60_000;

impl State {
    /// Records the session whose private handoff was just saved. One that did no work never
    /// replaces one that did.
    pub fn note_saved(&self, project: &Project, ending: &Ending) -> Result<(), Error> {
        if !ending.matters() && self.last_saved(project).is_some_and(|last| last.matters()) {
            return Ok(());
        }
        state::save(&self.saved_file(project), ending, Keep::Private)
    }

    /// The session whose private handoff was saved last, by the rule of `note_saved`.
    pub fn last_saved(&self, project: &Project) -> Option<Ending> {
        state::read(&self.saved_file(project)).ok()?
    }

    pub fn note_cleared(&self, project: &Project, ending: &Ending) -> Result<(), Error> {
        let name = record::file_name("session", &ending.session) + ".json";
        state::save(&self.cleared_folder(project, &ending.agent).join(name), ending, Keep::Cache)
    }

    /// Returns the session that was just cleared, and forgets it. If two were cleared, neither is
    /// returned, since we cannot tell which of them the new session continues.
    pub fn take_cleared(&self, project: &Project, agent: &str, now: Millis) -> Option<Ending> {
        let mut recent = Vec::new();
        for path in state::files_in(&self.cleared_folder(project, agent)) {
            let ending = state::read::<Ending>(&path).ok().flatten();
            let taken = fs::remove_file(&path).is_ok();
            if ending.as_ref().is_none_or(|ending| now - ending.time <= CLEARING) {
                recent.push(ending.filter(|_| taken));
            }
        }
        recent.pop().filter(|_| recent.is_empty())?
    }

    fn saved_file(&self, project: &Project) -> PathBuf {
        self.of_project("projects", project).join("saved.json")
    }

    fn cleared_folder(&self, project: &Project, agent: &str) -> PathBuf {
        self.of_project("projects", project).join(format!("cleared-{agent}"))
    }
}
