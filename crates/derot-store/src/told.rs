//! What the user has been told about a project, so that a later session does not say it again.

use std::fs;

use derot_core::hash;

use crate::project::{self, Project};
use crate::state::State;
use crate::write::{self, Keep};

impl State {
    /// Notes that the user is being told these facts on a subject, and returns those that are new.
    /// A fact that is not among them is forgotten, so it is new again if it comes back. If nothing
    /// can be noted, nothing is new: otherwise it would be said at every prompt.
    pub fn news<'a>(&self, project: &Project, subject: &str, facts: &'a [String]) -> Vec<&'a str> {
        let path = self.of_project("projects", project).join(format!("told-{subject}"));
        let line = |fact: &String| format!("{:016x}\n", hash::of(fact));
        let before = project::read_text(&path).ok().flatten().unwrap_or_default();
        let now: String = facts.iter().map(line).collect();
        let is_noted = match now.as_str() {
            _ if now == before => true,
            "" => fs::remove_file(&path).is_ok(),
            _ => write::replace(&path, now.as_bytes(), Keep::Cache).is_ok(),
        };
        let new = facts.iter().filter(|fact| is_noted && !before.contains(&line(fact)));
        new.map(String::as_str).collect()
    }
}
