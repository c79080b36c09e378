//! What the user has been told about a project, so that a later session does not say it again.

use std::fs;
use std::path::PathBuf;

use derot_text::hash;

use crate::Error;
use crate::project::{self, Project};
use crate::state::State;
use crate::write::{self, Keep};

pub fn line(fact: &str) -> String {
    format!("{:016x}\n", hash::of(fact))
}

impl State {
    /// A line for each fact that the user has been told. `told::line` gives a fact's line.
    pub fn told(&self, project: &Project) -> String {
        project::read_text(&self.told_file(project)).ok().flatten().unwrap_or_default()
    }

    pub fn mark_told(&self, project: &Project, facts: &[String]) -> Result<(), Error> {
        let mut told = self.told(project);
        told.extend(facts.iter().map(|fact| line(fact)));
        write::replace(&self.told_file(project), told.as_bytes(), Keep::Cache)
    }

    /// Called after `derot trust`, so that the user is told again if the same item waits later.
    pub(crate) fn forget_told(&self, project: &Project) {
        fs::remove_file(self.told_file(project)).ok();
    }

    fn told_file(&self, project: &Project) -> PathBuf {
        self.of_project("projects", project).join("told")
    }
}
