//! The answers that a probe has had, a line each, so that none is paid for twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use derot_text::hash;
use derot_text::text;
use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::{Error, lock};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub right: bool,
    /// The prompt's size, if the server stated it.
    pub tokens: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    question: String,
    #[serde(flatten)]
    answer: Answer,
}

/// The answers of one model at one address.
pub struct Answers {
    path: PathBuf,
}

/// While it lives, no other probe can add to the same answers.
pub struct Recorder {
    path: PathBuf,
    file: File,
}

impl Answers {
    pub fn of(state: &State, url: &str, model: &str) -> Self {
        let name = format!("probes/{:016x}.jsonl", hash::chain(hash::of(url), model));
        Self { path: state.dir().join(name) }
    }

    /// The latest answer to each question. Damaged lines are skipped.
    pub fn read(&self) -> HashMap<String, Answer> {
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        let text = text::decode(&bytes);
        let lines = text.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok());
        lines.filter(|it| it.version <= VERSION).map(|it| (it.question, it.answer)).collect()
    }

    /// With `afresh`, the earlier answers go, so that a resumed run cannot mix the two.
    pub fn record(self, afresh: bool) -> Result<Recorder, Error> {
        let file = lock::take(&self.path, Duration::ZERO)?;
        let busy = || Error::content(&self.path, "another probe of this model is running");
        let mut file = file.ok_or_else(busy)?;
        // A kill may have left half a line.
        let ready = if afresh { file.set_len(0) } else { file.write_all(b"\n") };
        ready.map_err(Error::io("write", &self.path))?;
        Ok(Recorder { path: self.path, file })
    }
}

impl Recorder {
    pub fn add(&self, question: String, answer: Answer) -> Result<(), Error> {
        let line = serde_json::to_string(&Line { version: VERSION, question, answer });
        let line = line.map_err(|e| Error::content(&self.path, e.to_string()))? + "\n";
        (&self.file).write_all(line.as_bytes()).map_err(Error::io("write", &self.path))
    }
}
