//! Requests from commands that an agent runs. A sandbox lets them write to the project alone, so
//! the next hook checks each one and carries it out.

use std::fs;
use std::path::PathBuf;

use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use crate::notes::Notes;
use crate::project::Project;
use crate::write::Keep;
use crate::{Error, state};

const INBOX: &str = ".derot/local/inbox";
/// For one hook, which has little time.
const MAX_LETTERS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub pin: String,
    /// `None` where the host does not tell a command its session.
    pub session: Option<String>,
    pub time: Millis,
}

pub struct Letter {
    /// `None` if it cannot be read.
    pub request: Option<Request>,
    path: PathBuf,
}

pub fn post(notes: &Notes<'_>, request: &Request) -> Result<(), Error> {
    let _lock = notes.lock()?;
    let name = hash::chain(hash::of(&request.pin), request.session.as_deref().unwrap_or_default());
    let path = notes.project.inside(&format!("{INBOX}/{name:016x}.json"))?;
    state::save(&path, request, Keep::Private)
}

pub fn letters(project: &Project) -> Vec<Letter> {
    let mut paths = state::files_in(&project.root.join(INBOX));
    if paths.is_empty() || project.inside(INBOX).is_err() {
        return Vec::new();
    }
    paths.retain(|path| path.symlink_metadata().is_ok_and(|meta| meta.is_file()));
    let letter = |path: PathBuf| Letter { request: state::read(&path).ok().flatten(), path };
    paths.into_iter().take(MAX_LETTERS).map(letter).collect()
}

impl Letter {
    pub fn discard(self) {
        fs::remove_file(self.path).ok();
    }
}
