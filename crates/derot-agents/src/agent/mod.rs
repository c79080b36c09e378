//! What derot asks of an agent. Every agent has logs to read, and all else is optional.

mod host;
mod installer;
pub mod launcher;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;
use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::host::Host;
pub use self::installer::Installer;
use self::launcher::Launcher;
use crate::Error;
use crate::install::hookless::Hookless;
use crate::limits::Query;
use crate::startup::Load;

/// An agent whose logs derot reads.
pub trait Agent: Sync {
    /// The name used on the command line and in JSON.
    fn name(&self) -> &'static str;

    /// What else derot can do with this agent.
    fn integration(&self) -> Integration {
        Integration::default()
    }

    /// The folders or databases in which this agent keeps sessions, whether or not they exist.
    fn stores(&self, _env: &Env) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Every session in the stores, subagents included; with `project`, only those started in that
    /// folder or below it. Reads no more than the start of a log, and passes over unreadable files.
    fn discover(&self, _env: &Env, _project: Option<&Path>) -> Vec<Log> {
        Vec::new()
    }

    /// The project's sessions that were written to after `time`. A start hook asks for these, so a
    /// reader that opens each log to discover it should skip the older ones.
    fn discover_since(&self, env: &Env, project: &Path, time: Millis) -> Vec<Log> {
        let mut logs = self.discover(env, Some(project));
        logs.retain(|log| log.modified > time);
        logs
    }

    /// The sessions in a file, told by content; `None` when it is not this agent's. `head` is the
    /// file's decompressed start without a BOM, and may end in the middle of a record.
    fn recognise(&self, path: &Path, head: &[u8]) -> Option<Result<Vec<Log>, Error>>;

    /// Sends `sink` what follows `cursor`. Reading in pieces must equal reading whole, so a reader
    /// whose cursor no longer fits the log resets the sink and starts again.
    fn read(
        &self,
        log: &Log,
        cursor: Option<&Cursor>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, Error>;

    /// The sessions of the subagents that `log` started itself.
    fn subagents(&self, _log: &Log) -> Vec<Log> {
        Vec::new()
    }

    /// The id of the session that is running this process, if the environment names one.
    fn calling_session(&self, _env: &Env) -> Option<String> {
        None
    }

    /// The window and where the host compacts by itself, under the host's settings and variables.
    fn limits(&self, _env: &Env, query: &Query) -> Limits {
        query.usual()
    }
}

/// An agent's optional capabilities.
#[derive(Default)]
pub struct Integration {
    /// It runs derot's hooks.
    pub host: Option<&'static dyn Host>,
    /// `derot init` can put the hooks into its settings.
    pub installer: Option<&'static dyn Installer>,
    /// derot can start it.
    pub launcher: Option<&'static dyn Launcher>,
    /// The rule that it gets in place of hooks.
    pub hookless: Option<&'static Hookless>,
    /// Finds what it loads before the first prompt.
    pub startup: Option<Load>,
}

impl Integration {
    /// For an agent that has hooks and can be started.
    pub(crate) fn full(agent: &'static (impl Host + Installer + Launcher)) -> Self {
        Self { host: Some(agent), installer: Some(agent), launcher: Some(agent), ..Self::default() }
    }
}

/// One session's record.
#[derive(Clone)]
pub struct Log {
    pub agent: &'static dyn Agent,
    pub path: PathBuf,
    /// The session's id, as far as a name or header tells. In a database it selects the session.
    pub id: String,
    /// Set for a subagent.
    pub parent: Option<String>,
    pub modified: Millis,
    /// Changes whenever the session does.
    pub stamp: u64,
    /// Roughly how much there is to read.
    pub bytes: u64,
}

impl Log {
    /// A session that is one file. Only a regular file will do: opening a pipe would wait for ever.
    pub(crate) fn of_file(
        agent: &'static dyn Agent,
        path: &Path,
        id: String,
        parent: Option<String>,
    ) -> Result<Self, Error> {
        let unreadable = |e| Error::unreadable(path, e);
        let meta = fs::metadata(path).map_err(unreadable)?;
        if !meta.is_file() {
            return Err(Error::unreadable(path, "it is not a regular file"));
        }
        let modified =
            meta.modified().map_err(unreadable)?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let stamp = hash::chain(meta.len(), modified.as_nanos().to_le_bytes());
        let (path, modified) = (path.to_owned(), modified.as_millis() as Millis);
        Ok(Self { agent, path, id, parent, modified, stamp, bytes: meta.len() })
    }
}

impl std::fmt::Debug for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} at {}", self.agent.name(), self.id, self.path.display())
    }
}

/// Where a reader stopped. Only that reader knows what is inside; it holds no unmasked log text.
pub type Cursor = Box<RawValue>;

#[derive(Debug)]
pub struct Progress {
    /// `None` for a log that can only be read whole.
    pub cursor: Option<Cursor>,
    /// Of the whole log so far, not of this piece.
    pub tally: Tally,
    pub extent: Extent,
}

/// How much of a log the sink has had. Only a sink with a limited reach gets less than the whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    #[default]
    Whole,
    /// From its start, but not yet to its end.
    Behind,
    /// Its end, and perhaps not all that came before.
    Partial,
}

/// How much of a log was understood.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub records: u64,
    /// Not JSON, not in the shape of their type, half written or too long.
    pub invalid: u64,
    /// Of a type that the reader does not know.
    pub unknown: u64,
    /// The first few lines that were skipped.
    pub skipped_at: Vec<u64>,
}

impl Tally {
    pub fn skipped(&self) -> u64 {
        self.invalid + self.unknown
    }
}
