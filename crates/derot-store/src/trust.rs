//! The projects whose notes and config the user lets hooks put before a model.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::Error;
use crate::project::Project;
use crate::state::State;
use crate::write::{self, Keep};

impl State {
    /// A repository's worktrees share its trust.
    pub fn trusts(&self, project: &Project) -> bool {
        self.trust_file(project).exists()
    }

    pub fn trust(&self, project: &Project) -> Result<(), Error> {
        let record = serde_json::json!({"version": 1, "project": project.root.to_string_lossy()});
        match self.trusts(project) {
            true => Ok(()),
            false => write::replace(
                &self.trust_file(project),
                record.to_string().as_bytes(),
                Keep::Private,
            ),
        }
    }

    pub fn distrust(&self, project: &Project) -> Result<(), Error> {
        let path = self.trust_file(project);
        match fs::remove_file(&path) {
            Err(e) if e.kind() != ErrorKind::NotFound => Err(Error::io("remove", &path)(e)),
            _ => Ok(()),
        }
    }

    fn trust_file(&self, project: &Project) -> PathBuf {
        self.of_project("trusted", main_worktree(project).as_ref().unwrap_or(project))
    }
}

/// The checkout that this one is a linked worktree of. Anyone can write a `.git` file, so the
/// repository must point back.
fn main_worktree(project: &Project) -> Option<Project> {
    let link = project.root.join(".git");
    let own = project.root.join(fs::read_to_string(&link).ok()?.strip_prefix("gitdir:")?.trim());
    let back = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim());
    let own = fs::canonicalize(own).ok()?;
    let git = own.parent().filter(|dir| dir.ends_with("worktrees"))?.parent()?;
    let linked =
        git.ends_with(".git") && fs::canonicalize(back).ok()? == link.canonicalize().ok()?;
    linked.then(|| Some(Project { root: git.parent()?.to_owned() }))?
}
