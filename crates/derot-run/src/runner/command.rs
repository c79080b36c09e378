//! A check, a start script or a commit: a command whose output is kept, and whose exit code counts.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use derot_store::notes::Notes;
use derot_store::process::{Exit, Job, Spec};
use derot_text::text;

use super::options;
use crate::tasks::proof::{self, Challenge, CheckOutput};
use crate::tasks::{Failure, Reason};

pub const POLL: Duration = Duration::from_millis(50);
/// More output than this suggests a loop, and would fill the disk.
const MAX_OUTPUT: u64 = 256 << 20;
const KEPT_OUTPUT: u64 = 8 << 20;
const READ_EDGE: u64 = 1 << 20;

/// A file in the local folder. It stays open, since an agent may clean that folder away.
pub struct Output {
    /// Its path from the project's root.
    pub name: String,
    pub path: PathBuf,
    pub file: File,
}

pub struct Command<'a> {
    pub program: &'a str,
    pub args: Vec<String>,
    pub dir: &'a Path,
    pub env: &'a [(&'a str, String)],
    pub limit: Duration,
    pub interrupted: &'a AtomicBool,
}

pub struct Outcome {
    /// How it went wrong; `None` if it exited 0.
    pub trouble: Option<String>,
    pub output: String,
    /// What it left running ends when this is dropped.
    pub job: Option<Job>,
}

/// One run of a check.
pub struct CheckRun {
    /// `None` if it passed.
    pub failure: Option<Failure>,
    pub output: String,
}

/// The user stopped the run. This travels as an error to unwind the task, but is not reported as
/// one.
#[derive(Debug)]
pub struct Interrupted;

impl Output {
    pub fn new(notes: &Notes<'_>, name: &str, content: &str) -> Result<Self> {
        let name = notes.keep_local(&format!("runs/{name}"), content)?;
        let path = notes.project.root.join(&name);
        let file = File::options().read(true).append(true).open(&path);
        Ok(Self { file: file.with_context(|| format!("cannot open {name}"))?, name, path })
    }

    pub fn size(&self) -> u64 {
        self.file.metadata().map_or(0, |meta| meta.len())
    }

    pub fn overflow(&self) -> Option<String> {
        (self.size() > MAX_OUTPUT).then(|| format!("printed over {} MiB", MAX_OUTPUT >> 20))
    }

    /// The start and the end of the output. A file that overflowed is also truncated.
    pub fn text(&self) -> String {
        let (mut bytes, mut file, len) = (Vec::new(), &self.file, self.size());
        for start in [0, len.saturating_sub(READ_EDGE).max(READ_EDGE)] {
            if start > READ_EDGE {
                bytes.extend(proof::GAP.as_bytes());
            }
            if file.seek(SeekFrom::Start(start)).is_ok() {
                file.take(READ_EDGE).read_to_end(&mut bytes).ok();
            }
        }
        if len > MAX_OUTPUT {
            file.set_len(KEPT_OUTPUT).ok();
        }
        text::decode(&bytes).into_owned()
    }
}

impl Command<'_> {
    pub fn run(&self, output: &Output) -> Result<Outcome> {
        let (program, args, dir, env, path) =
            (self.program, &self.args, self.dir, self.env, &*output.path);
        let spec = Spec { program, args, dir, env, input: None, output: path, errors: path };
        let (job, start) =
            (Job::start(&spec).with_context(|| format!("cannot start {program}"))?, Instant::now());
        let trouble = loop {
            let exit = job.wait(POLL);
            match exit {
                Some(Exit::Code(0)) => {
                    return Ok(Outcome { trouble: None, output: output.text(), job: Some(job) });
                }
                _ if self.interrupted.load(Ordering::Relaxed) => return Err(Interrupted.into()),
                Some(Exit::Code(1)) => break "fails".to_owned(),
                Some(exit) => break exit.to_string(),
                None if start.elapsed() > self.limit => {
                    break format!("did not end in {}", options::shown(self.limit));
                }
                None => match output.overflow() {
                    Some(trouble) => break trouble,
                    None => continue,
                },
            }
        };
        drop(job);
        Ok(Outcome { trouble: Some(trouble), output: output.text(), job: None })
    }
}

impl Outcome {
    /// A check is judged by its output as well as its exit code.
    pub fn of_check(mut self, command: &str) -> CheckRun {
        let challenge = self
            .trouble
            .is_none()
            .then(|| CheckOutput::new(command, &self.output).challenge())
            .flatten();
        self.trouble = self.trouble.or(challenge.map(|it| it.to_string()));
        let failure = match challenge {
            // No line of the output is a cause worth quoting.
            Some(Challenge::NoTests) => {
                self.lead(command).map(|it| Failure::new(Reason::NoTests, it))
            }
            _ => self.failure(Reason::CheckFailed, command),
        };
        CheckRun { failure, output: self.output }
    }

    pub fn failure(&self, reason: Reason, command: &str) -> Option<Failure> {
        Some(Failure::of_command(reason, &self.lead(command)?, command, &self.output))
    }

    fn lead(&self, command: &str) -> Option<String> {
        Some(format!("{} {}", text::code(&text::excerpt(command, 120)), self.trouble.as_ref()?))
    }
}

pub fn shell(command: &str) -> Vec<String> {
    vec!["-c".to_owned(), command.to_owned()]
}

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
