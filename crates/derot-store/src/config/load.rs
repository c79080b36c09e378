//! Reads the two config files as they are written. `trust` decides what counts of the project's.

use std::path::Path;

use derot_session::guard::Source;
use derot_text::env::Env;

use super::{Config, PROJECT_CONFIG};
use crate::Error;
use crate::project::{self, Project};

impl Config {
    /// All that is valid, trusted or not.
    pub fn as_written(env: &Env, project: &Project) -> Self {
        let mut config = Self::of_user(env).0;
        config.add_project(project);
        config
    }

    pub(crate) fn of_user(env: &Env) -> (Self, Vec<Error>) {
        let mut config = Self::default();
        let added = Self::user_path(env).map(|path| config.add_file(&path, Source::User).1);
        (config, added.unwrap_or_default())
    }

    pub(crate) fn add_project(&mut self, project: &Project) -> (String, Vec<Error>) {
        // Most projects have no `.derot` folder, and checking that is cheaper than `inside`.
        if project.root.join(".derot").symlink_metadata().is_err() {
            return Default::default();
        }
        match project.inside(PROJECT_CONFIG) {
            Ok(path) => self.add_file(&path, Source::Project),
            Err(error) => (String::new(), vec![error]),
        }
    }

    /// Returns the file's text, and its faults.
    fn add_file(&mut self, path: &Path, source: Source) -> (String, Vec<Error>) {
        let read = match path.metadata() {
            Ok(found) if !found.is_file() => Err(Error::content(path, "it is not a file")),
            Err(e) if e.kind() == std::io::ErrorKind::NotFound => Ok(None),
            _ => project::read_lossy(path),
        };
        match read {
            Ok(Some((text, flaw))) => {
                self.warnings.extend(flaw.map(|flaw| flaw.to_string()));
                let errors = self.add(path, &text, source);
                (text, errors)
            }
            Ok(None) => Default::default(),
            Err(error) => (String::new(), vec![error]),
        }
    }
}
