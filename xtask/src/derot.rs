//! Builds the `derot` binary, and runs it where it can see nothing of this machine's sessions.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub struct Derot {
    binary: PathBuf,
    scratch: TempDir,
}

impl Derot {
    /// Without a `binary`, builds the workspace's own in release mode.
    pub fn new(binary: Option<&Path>) -> Result<Self> {
        let binary = match binary {
            Some(path) => path.canonicalize().with_context(|| path.display().to_string())?,
            None => build("release")?,
        };
        let derot = Self { binary, scratch: tempfile::tempdir()? };
        fs::create_dir(derot.home())?;
        fs::create_dir(derot.project())?;
        Ok(derot)
    }

    /// A folder that is removed when this value is dropped.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn is_static(&self) -> Result<bool> {
        let libraries = Command::new("ldd").arg(&self.binary).output().context("cannot run ldd")?;
        Ok(!String::from_utf8(libraries.stdout)?.contains("libc.so"))
    }

    pub fn home(&self) -> PathBuf {
        self.scratch().join("home")
    }

    pub fn command(&self) -> Command {
        self.isolated(&self.binary)
    }

    /// Any program, in an empty project, with only `PATH` and a scratch `HOME` set.
    pub fn isolated(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.home()).current_dir(self.project());
        command.envs(env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::null());
        command
    }

    /// What `derot ARGS PATH` prints; an error unless it exits 0.
    pub fn stdout(&self, args: &[&str], path: &Path) -> Result<String> {
        let output = self.command().args(args).arg(path).output().context("cannot run derot")?;
        ensure!(
            output.status.success(),
            "derot {} {}: {}: {}",
            args.join(" "),
            path.display(),
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Turns on `recall`'s search by meaning, with the model in a folder.
    pub fn search_by_meaning(&self, model: &Path) -> Result<()> {
        let model = model.canonicalize().with_context(|| model.display().to_string())?;
        self.stdout(&["recall", "--meaning", "on", "--from"], &model).map(drop)
    }

    /// Where Claude Code keeps the project's logs.
    pub fn claude_folder(&self) -> PathBuf {
        let name =
            self.project().to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.home().join(".claude/projects").join(name)
    }

    pub fn project(&self) -> PathBuf {
        self.scratch().join("project")
    }
}

pub fn build(profile: &str) -> Result<PathBuf> {
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--profile", profile, "--package", "derot"])
        .arg("--message-format=json-render-diagnostics")
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "derot did not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut built = messages.flatten().filter_map(|m| m["executable"].as_str().map(PathBuf::from));
    built.next().context("cargo named no binary")
}
