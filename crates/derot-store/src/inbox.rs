//! Requests from commands that an agent runs. A sandbox lets them write to the project alone, so
//! the next hook checks each one and carries it out.

use std::fs;
use std::path::PathBuf;

use derot_live::world::PinRequest;
use derot_text::hash;

use crate::notes::Notes;
use crate::project::Project;
use crate::write::Keep;
use crate::{Error, state};

const INBOX: &str = ".derot/local/inbox";
/// The most requests that one hook handles, since a hook has little time.
const MAX_REQUESTS: usize = 32;

pub fn post(notes: &Notes<'_>, request: &PinRequest) -> Result<(), Error> {
    let _lock = notes.lock()?;
    let name = hash::chain(hash::of(&request.pin), request.session.as_deref().unwrap_or_default());
    let path = notes.project.inside(&format!("{INBOX}/{name:016x}.json"))?;
    state::save(&path, request, Keep::Private)
}

/// Each with its file's name. A request that cannot be read is `None`.
pub fn requests(project: &Project) -> Vec<(String, Option<PinRequest>)> {
    let mut paths = state::files_in(&project.root.join(INBOX));
    if paths.is_empty() || project.inside(INBOX).is_err() {
        return Vec::new();
    }
    paths.retain(|path| path.symlink_metadata().is_ok_and(|meta| meta.is_file()));
    let read = |path: PathBuf| {
        Some((path.file_name()?.to_str()?.to_owned(), state::read(&path).ok().flatten()))
    };
    paths.into_iter().take(MAX_REQUESTS).filter_map(read).collect()
}

pub fn remove(project: &Project, name: &str) {
    fs::remove_file(project.root.join(INBOX).join(name)).ok();
}
