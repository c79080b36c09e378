//! What hooks keep of one session: its pins, what it has been told, and its private handoff. It is
//! keyed by agent and session, never by folder.
//!
//! Each pin is a file of its own, so that hooks that run at once lose none, with or without the lock.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use derot_live::memory::Memory;
use derot_rules::PlainRule;
use derot_session::pins::SessionPin;
use derot_text::hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::notes::Note;
use crate::process::host::{HostProcess, Presence};
use crate::state::{self, State};
use crate::write::{self, Keep};
use crate::{Error, lock, project};

pub struct SessionRecord {
    dir: PathBuf,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Host {
    process: HostProcess,
    /// Two hooks in a row found it. One alone may have found a wrapper, which ends with the hook.
    is_confirmed: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct PlainRules {
    rules: Vec<PlainRule>,
}

impl State {
    pub fn record(&self, agent: &str, session: &str) -> SessionRecord {
        SessionRecord { dir: self.dir().join("sessions").join(file_name(agent, session)) }
    }
}

impl SessionRecord {
    /// Oldest first, lifted ones included, and the cause for each that cannot be read.
    pub fn pins(&self) -> (Vec<SessionPin>, Vec<Error>) {
        let (mut pins, mut errors) = (Vec::<SessionPin>::new(), Vec::new());
        for path in state::files_in(&self.dir.join("pins")) {
            match state::read(&path) {
                Ok(pin) => pins.extend(pin),
                Err(error) => errors.push(error),
            }
        }
        pins.sort_by_cached_key(|pin| (pin.time, pin.text.clone()));
        (pins, errors)
    }

    pub fn keep_pin(&self, pin: &SessionPin) -> Result<(), Error> {
        state::save(&self.dir.join(format!("pins/{:016x}.json", pin.key())), pin, Keep::Private)
    }

    /// The plain rules in force. Every hook before a call asks, so with none there is no file.
    pub fn plain_rules(&self) -> Result<Vec<PlainRule>, Error> {
        Ok(state::read::<PlainRules>(&self.dir.join("plain-rules.json"))?.unwrap_or_default().rules)
    }

    pub fn keep_plain_rules(&self, rules: &[PlainRule]) -> Result<(), Error> {
        let path = self.dir.join("plain-rules.json");
        if rules.is_empty() && std::fs::remove_file(&path).is_ok() {
            return Ok(());
        }
        state::save(&path, &PlainRules { rules: rules.to_vec() }, Keep::Cache)
    }

    /// Locks the memory of this session or subagent against other hooks, until the result is
    /// dropped. `None` if another hook holds the lock for longer than `patience`.
    pub fn lock(&self, subagent: Option<&str>, patience: Duration) -> Result<Option<File>, Error> {
        lock::take(&self.of(subagent, "lock"), patience)
    }

    pub fn memory(&self, subagent: Option<&str>) -> Result<Memory, Error> {
        Ok(state::read(&self.of(subagent, "told.json"))?.unwrap_or_default())
    }

    pub fn remember(&self, subagent: Option<&str>, memory: &Memory) -> Result<(), Error> {
        state::save(&self.of(subagent, "told.json"), memory, Keep::Cache)
    }

    /// The window and compaction point that the latest hook found.
    pub fn limits<T: DeserializeOwned>(&self, subagent: Option<&str>) -> Result<Option<T>, Error> {
        state::read(&self.of(subagent, "window.json"))
    }

    pub fn keep_limits(
        &self,
        subagent: Option<&str>,
        limits: &impl Serialize,
    ) -> Result<(), Error> {
        state::save(&self.of(subagent, "window.json"), limits, Keep::Cache)
    }

    pub fn handoff(&self) -> Result<Option<Note>, Error> {
        let full = self.dir.join("handoff.md");
        let (path, modified) = (full.to_string_lossy().into_owned(), project::modified(&full));
        Ok(project::read_text(&full)?.map(|text| Note { path, text, modified }))
    }

    /// With `on_purpose`, the user asked for it, and a `/clear` may go on from it.
    pub fn keep_handoff(&self, text: &str, on_purpose: bool) -> Result<(), Error> {
        write::replace(&self.dir.join("handoff.md"), text.as_bytes(), Keep::Private)?;
        match on_purpose {
            true => write::replace(&self.dir.join("handed-off"), b"", Keep::Cache),
            false => Ok(()),
        }
    }

    pub fn handed_off(&self) -> Option<derot_text::time::Millis> {
        project::modified(&self.dir.join("handed-off"))
    }

    /// Where a hook before a call keeps the state of some files, for the hook after it. That is
    /// outside the project, since it is not masked.
    pub fn snapshot(&self, name: &str) -> PathBuf {
        self.dir.join("before").join(name)
    }

    pub fn note_end(&self) -> Result<(), Error> {
        // A call that the user refused has left its snapshot behind.
        std::fs::remove_dir_all(self.snapshot("")).ok();
        write::replace(&self.dir.join("ended"), b"", Keep::Cache)
    }

    /// Whether its host ended it, and it has not been resumed since.
    pub fn has_ended(&self, log_modified: derot_text::time::Millis) -> bool {
        // A host may write its last lines after the hook.
        project::modified(&self.dir.join("ended")).is_some_and(|time| log_modified < time + 5_000)
    }

    /// Notes the process that runs this hook.
    pub fn note_host(&self) -> Result<(), Error> {
        let Some(process) = HostProcess::find() else { return Ok(()) };
        let file = self.dir.join("host.json");
        let known = state::read::<Host>(&file).ok().flatten();
        let host =
            Host { is_confirmed: known.as_ref().is_some_and(|it| it.process == process), process };
        if known.as_ref() == Some(&host) { Ok(()) } else { state::save(&file, &host, Keep::Cache) }
    }

    pub fn host(&self) -> Presence {
        let host = state::read::<Host>(&self.dir.join("host.json")).ok().flatten();
        host.filter(|it| it.is_confirmed).map_or(Presence::Unknown, |it| it.process.presence())
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn of(&self, subagent: Option<&str>, name: &str) -> PathBuf {
        match subagent {
            Some(id) => self.dir.join(file_name(name, id)),
            None => self.dir.join(name),
        }
    }
}

/// An id comes from a payload, and may hold anything. Part of the stored format.
pub(crate) fn file_name(lead: &str, id: &str) -> String {
    let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"-_".contains(&b);
    match id.len() <= 80 && id.bytes().all(is_plain) {
        true => format!("{lead}-{id}"),
        false => format!("{lead}.{:016x}", hash::of(id)),
    }
}
