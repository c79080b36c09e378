//! The user's own folder for what hooks must remember. No repository can write to it.

use std::path::{Path, PathBuf};

use derot_text::env::Env;
use derot_text::hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::project::{self, Project};
use crate::write::{self, Keep};

/// The version of every JSON file in the folder.
const VERSION: u32 = 1;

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

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    let Some(text) = project::read_text(path)? else { return Ok(None) };
    let damaged = |e: serde_json::Error| Error::content(path, format!("it is damaged: {e}"));
    match serde_json::from_str::<Head>(&text).map_err(damaged)?.version {
        version if version > VERSION => {
            Err(Error::content(path, format!("version {version} needs a newer derot")))
        }
        _ => serde_json::from_str(&text).map_err(damaged),
    }
}

/// Like `read`, but a file that a crash left empty or cut short counts as absent.
pub fn read_unless_torn<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    read(path).or_else(|error| if is_torn(path) { Ok(None) } else { Err(error) })
}

pub fn is_torn(path: &Path) -> bool {
    let parses = |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
    std::fs::read(path).is_ok_and(|bytes| !parses(&bytes))
}

pub fn save<T: Serialize>(path: &Path, value: &T, keep: Keep) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        version: u32,
        #[serde(flatten)]
        value: &'a T,
    }
    let json = serde_json::to_vec(&Versioned { version: VERSION, value });
    write::replace(path, &json.map_err(|e| Error::content(path, e.to_string()))?, keep)
}

/// The JSON files in a folder; none if it cannot be listed.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}
