//! A cache of what can be computed again: log cursors and the list of sessions. An entry that is
//! missing, unreadable or from another build counts as absent, and a failure to write one is
//! ignored.

use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use derot_text::env::Env;
use derot_text::hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::write::{self, Keep};

pub struct Cache {
    pub(crate) dir: PathBuf,
    /// Identifies this build, and is the first line of every entry. Another build may read a log
    /// differently.
    pub(crate) build: String,
}

impl Cache {
    pub fn open(env: &Env) -> Option<Self> {
        let program = std::env::current_exe().ok()?;
        let meta = fs::metadata(&program).ok()?;
        let (size, time) =
            (meta.len(), meta.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis());
        Some(Self {
            dir: env.xdg("XDG_CACHE_HOME", ".cache")?.join("derot"),
            build: format!("derot-cache {} {size} {time}\n", env!("CARGO_PKG_VERSION")),
        })
    }

    pub fn build(&self) -> &str {
        &self.build
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let text = fs::read_to_string(self.path(key)).ok()?;
        let (sum, json) = text.strip_prefix(&self.build)?.split_once('\n')?;
        (sum.parse() == Ok(hash::of(json))).then(|| serde_json::from_str(json).ok())?
    }

    pub fn put(&self, key: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_string(value) {
            let text = format!("{}{}\n{json}", self.build, hash::of(&json));
            write::replace(&self.path(key), text.as_bytes(), Keep::Cache).ok();
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.dir.join(format!("{:016x}", hash::of(key)))
    }
}
