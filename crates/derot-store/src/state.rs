//! The user's own folder for what hooks must remember. No repository can write to it.

use std::path::{Path, PathBuf};

use derot_core::env::Env;
use derot_core::hash;

use crate::project::Project;

pub struct State {
    dir: PathBuf,
}

impl State {
    /// `None` without a home folder. Nothing is made until something is written.
    pub fn open(env: &Env) -> Option<Self> {
        Some(Self { dir: env.xdg("XDG_STATE_HOME", ".local/state")?.join("derot") })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A file or folder of one project's, below `kind`. Part of the stored format.
    pub fn of_project(&self, kind: &str, project: &Project) -> PathBuf {
        let root = std::fs::canonicalize(&project.root).unwrap_or_else(|_| project.root.clone());
        self.dir.join(kind).join(format!("{:016x}", hash::of(root.as_os_str().as_encoded_bytes())))
    }
}
