//! A program that may run for long, and whose every descendant ends with it or with derot.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::keeper;

pub struct Spec<'a> {
    pub program: &'a str,
    pub args: &'a [String],
    pub dir: &'a Path,
    pub env: &'a [(&'a str, String)],
    pub input: Option<&'a Path>,
    /// Files to append to, which may be the same.
    pub output: &'a Path,
    pub errors: &'a Path,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotStarted(String),
}

/// Dropping it ends whatever still runs, and waits for that.
pub struct Job {
    keeper: Child,
    report: Receiver<Exit>,
}

impl Job {
    pub fn start(spec: &Spec<'_>) -> io::Result<Self> {
        let files = [spec.input.unwrap_or(Path::new("")), spec.output, spec.errors];
        let mut args = vec![OsString::from(keeper::ARGUMENT)];
        args.extend(files.map(OsString::from));
        args.push(spec.program.into());
        args.extend(spec.args.iter().map(OsString::from));
        // This name still works after an upgrade has replaced the binary.
        let own = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
        let mut command =
            super::command(own.map_or_else(std::env::current_exe, Ok)?, &args, spec.dir);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, "derot");
        command.envs(spec.env.iter().cloned());
        let mut keeper =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (sender, report) = mpsc::channel();
        let line = keeper.stdout.take().map(|pipe| BufReader::new(pipe).lines());
        std::thread::spawn(move || {
            let exit = line.and_then(|mut lines| serde_json::from_str(&lines.next()?.ok()?).ok());
            sender.send(exit.unwrap_or(Exit::Signal(9))).ok();
        });
        Ok(Self { keeper, report })
    }

    /// How the program itself ended, if it does within `patience`. It is told only once.
    pub fn wait(&self, patience: Duration) -> Option<Exit> {
        match self.report.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => Some(Exit::Signal(9)),
            other => other.ok(),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // This closes the keeper's input, as derot's death would.
        self.keeper.wait().ok();
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
        }
    }
}
