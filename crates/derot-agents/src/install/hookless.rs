//! Agents for which derot has no hooks. Each gets a rule that loads with every session.

use std::path::Path;

use super::Servers;
use super::server::Json;
use super::skills::Text;

pub(crate) const RULE: &str = include_str!("skills/rule.md");

pub struct Hookless {
    pub title: &'static str,
    /// A file or folder, in the project or the home, that shows it to be in use.
    pub signs: &'static [&'static str],
    /// Set for the commands that it runs.
    pub variable: &'static str,
    /// In the project.
    pub rule: &'static str,
    pub text: Text,
    /// Its list of MCP servers, in the project and the home alike.
    pub(crate) servers: Option<&'static str>,
}

impl Hookless {
    pub fn servers(&self, home: &Path) -> Option<Servers> {
        self.servers.map(|project| Servers {
            project,
            user: home.join(project),
            format: &Json::Usual,
        })
    }
}
