//! What the user has been told about a project, so that a later session does not say it again.

use std::fs;
use std::path::PathBuf;

use derot_text::hash;

use crate::project::{self, Project};
use crate::state::State;
use crate::write::{self, Keep};

impl State {
    /// Notes that the user is being told these facts, and returns those that are new. If nothing can
    /// be noted, nothing is new: otherwise it would be said at every prompt.
    pub fn news<'a>(&self, project: &Project, facts: &'a [String]) -> Vec<&'a str> {
        if facts.is_empty() {
            return Vec::new();
        }
        let (path, line) = (self.told_file(project), |fact| format!("{:016x}\n", hash::of(fact)));
        let mut told = project::read_text(&path).ok().flatten().unwrap_or_default();
        let mut new: Vec<&str> = facts.iter().map(String::as_str).collect();
        new.retain(|fact| !told.contains(&line(*fact)));
        told.extend(new.iter().map(|fact| line(*fact)));
        let is_noted =
            new.is_empty() || write::replace(&path, told.as_bytes(), Keep::Cache).is_ok();
        if is_noted { new } else { Vec::new() }
    }

    /// After a yes, whatever waits again is news again.
    pub(crate) fn forget_told(&self, project: &Project) {
        fs::remove_file(self.told_file(project)).ok();
    }

    fn told_file(&self, project: &Project) -> PathBuf {
        self.of_project("projects", project).join("told")
    }
}
