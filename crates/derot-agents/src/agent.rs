//! What derot asks of each agent.

use std::path::{Path, PathBuf};

use derot_session::event::Sink;
use derot_session::window::Limits;
use derot_text::env::Env;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Error;
use crate::headless::Headless;
use crate::host::Host;
use crate::install::Install;
use crate::limits::Query;

/// An agent that derot also works inside.
pub trait Agent: Reader + Headless + Host + Install {
    /// How to start an interactive session with `prompt` as its first message.
    fn launch(&self, prompt: &str) -> Launch;
}

/// An agent whose logs derot reads.
pub trait Reader: Sync {
    /// The name used on the command line and in JSON.
    fn name(&self) -> &'static str;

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

/// One session's record.
#[derive(Clone)]
pub struct Log {
    pub agent: &'static dyn Reader,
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
    /// All of it up to a point short of its end.
    Behind,
    /// Its end, but not surely all that came before.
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub program: &'static str,
    pub args: Vec<String>,
}
