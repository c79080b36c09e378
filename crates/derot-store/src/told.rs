//! What the user has been told about a project, so that a later session does not say it again.

use std::fs;
use std::path::PathBuf;

use derot_core::hash;

use crate::project::{self, Project};
use crate::state::State;
use crate::write::{self, Keep};

impl State {
    /// Notes that the user is being told these facts on a subject, and returns those that are new.
    /// A fact that is not among them is forgotten, so it is new again if it comes back. If nothing
    /// can be noted, nothing is new: otherwise it would be said at every prompt.
    pub fn news<'a>(&self, project: &Project, subject: &str, facts: &'a [String]) -> Vec<&'a str> {
        let (path, before) = self.told(project, subject);
        let now: String = facts.iter().map(|fact| line(fact)).collect();
        let is_noted = match now.as_str() {
            _ if now == before => true,
            "" => fs::remove_file(&path).is_ok(),
            _ => write::replace(&path, now.as_bytes(), Keep::Cache).is_ok(),
        };
        let new = facts.iter().filter(|fact| is_noted && !before.contains(&line(fact)));
        new.map(String::as_str).collect()
    }

    /// Notes one more fact, which a command has just told the user.
    pub fn note_told(&self, project: &Project, subject: &str, fact: &str) {
        let (path, before) = self.told(project, subject);
        write::replace(&path, (before + &line(fact)).as_bytes(), Keep::Cache).ok();
    }

    fn told(&self, project: &Project, subject: &str) -> (PathBuf, String) {
        let path = self.of_project("projects", project).join(format!("told-{subject}"));
        let text = project::read_text(&path).ok().flatten().unwrap_or_default();
        (path, text)
    }
}

fn line(fact: &str) -> String {
    format!("{:016x}\n", hash::of(fact))
}
