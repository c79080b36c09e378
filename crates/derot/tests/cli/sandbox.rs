use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use derot_agents::Transcript;
use serde_json::Value;
use tempfile::TempDir;

pub const PASS: &str = "....\n4 passed in 0.12s";

/// pytest's output for one failing test.
pub fn fail(test: &str, assertion: &str) -> String {
    format!("FAILED test_cart.py::{test} - {assertion}\n1 failed, 3 passed in 0.15s")
}

pub fn fixture(name: &str) -> String {
    format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Sandbox {
    _dir: TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    pub vars: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let (home, project) = (root.join("home"), root.join("shop"));
        for folder in [&home, &project] {
            fs::create_dir(folder).unwrap();
        }
        Self { _dir: dir, home, project, vars: Vec::new() }
    }

    /// With a repository that has one commit.
    pub fn with_git() -> Self {
        let sandbox = Self::new();
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox.commit("cart.py", "total = 0\n", "Start the cart");
        sandbox
    }

    pub fn session(&self, id: &str) -> Transcript {
        Transcript::new(id, self.project.to_str().unwrap())
    }

    /// Puts a session where Claude Code would.
    pub fn save(&self, log: &Transcript) -> PathBuf {
        let folder = log.cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = self.home.join(format!(".claude/projects/{folder}/{}.jsonl", log.session));
        put(&path, log.text());
        path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        put(&self.project.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn commit(&self, path: &str, content: &str, subject: &str) -> String {
        self.write(path, content);
        self.git(&["add", "-f", path]);
        self.git(&[
            "-c",
            "user.name=dev",
            "-c",
            "user.email=dev@example.com",
            "commit",
            "-qm",
            subject,
        ]);
        self.git(&["rev-parse", "--short", "HEAD"])
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn derot(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_derot"));
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, b"")
    }

    pub fn pipe(&self, args: &[&str], input: &[u8]) -> Run {
        let mut child = self.derot(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The handoff that hooks keep of a session of Claude Code's.
    pub fn saved_handoff(&self, id: &str) -> String {
        let path = format!(".local/state/derot/sessions/claude-{id}/handoff.md");
        fs::read_to_string(self.home.join(path)).unwrap_or_default()
    }

    pub fn check(&self, log: &Transcript) -> Value {
        self.pipe(&["check", "-", "--json", "--preview"], log.text().as_bytes()).json()
    }

    pub fn handoff(&self, log: &Transcript) -> String {
        self.pipe(&["handoff", "-", "--stdout"], log.text().as_bytes()).ok()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.project).env("HOME", &self.home);
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        // Before any session that `Transcript` writes.
        command.env("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
        command.envs(self.vars.iter().cloned());
        command
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// The message of a command that could not run.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_eq!((self.code, self.out.as_str()), (2, ""), "{self:?}");
        self.err
    }
}

pub fn put(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// The text under a heading of a note or brief.
#[track_caller]
pub fn section<'a>(note: &'a str, heading: &str) -> &'a str {
    let (_, rest) = note.split_once(&format!("## {heading}")).expect(note);
    rest.split("\n## ").next().unwrap()
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} in:\n{text}");
    }
}
