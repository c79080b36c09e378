//! A user's machine in a scratch folder: a home, a small project, one client and the mock.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::clients::Client;
use super::jail;
use super::mock::{Mock, Step};

/// Only a run that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(50);

const PROJECT: &[(&str, &str)] = &[
    ("package.json", r#"{"name": "shop", "scripts": {"test": "node --test"}}"#),
    ("cart.js", "exports.fee = 0\nexports.total = (xs) => xs.reduce((sum, x) => sum + x, 0)\n"),
    (
        "cart.test.js",
        "const { total } = require('./cart')\n\
         require('node:test')('total', () => require('node:assert').equal(total([1, 2]), 3))\n",
    ),
];

pub struct Stage {
    pub client: &'static dyn Client,
    pub mock: Mock,
    pub root: PathBuf,
    /// Where npm has installed the clients.
    clients: PathBuf,
}

impl Stage {
    pub fn new(
        client: &'static dyn Client,
        root: &Path,
        clients: &Path,
        derot: &Path,
    ) -> Result<Self> {
        let mock = Mock::start(client, &root.join("requests.jsonl"))?;
        let stage = Self { client, mock, root: root.to_owned(), clients: clients.to_owned() };
        for dir in ["bin", "tmp"] {
            fs::create_dir(root.join(dir))?;
        }
        let link = |name: &str, to: &Path| symlink(to, &root.join("bin").join(name));
        link("derot", derot)?;
        for tool in jail::TOOLS {
            link(tool, &jail::find(tool)?)?;
        }
        for (name, content) in PROJECT {
            stage.write(&format!("shop/{name}"), content)?;
        }
        stage.write(".gitconfig", "[user]\nname = dev\nemail = dev@example.com\n")?;
        // Codex runs commands in a login shell, which sets the PATH anew.
        stage.write(".profile", format!("PATH=\"{}/bin:$PATH\"\n", root.display()))?;
        stage.run("sh", &["-c", "git init -qb main && git add . && git commit -qm Start"])?;
        stage.with_client()
    }

    /// Another client on the same machine, with a mock of its own.
    pub fn beside(&self, client: &'static dyn Client) -> Result<Self> {
        let mock =
            Mock::start(client, &self.root.join(format!("requests-{}.jsonl", client.name())))?;
        Self { client, mock, root: self.root.clone(), clients: self.clients.clone() }.with_client()
    }

    fn with_client(self) -> Result<Self> {
        for (name, path) in self.client.programs() {
            symlink(
                &self.clients.join("node_modules").join(path),
                &self.root.join("bin").join(name),
            )?;
        }
        self.client.configure(&self)?;
        Ok(self)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn project(&self) -> PathBuf {
        self.home().join("shop")
    }

    /// `path` is relative to the home.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.home().join(path);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        Ok(fs::write(path, content)?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = format!("{}/bin:/usr/bin:/bin", self.root.display());
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.project()).stdin(Stdio::null());
        command.envs([("HOME", self.home()), ("PWD", self.project())]);
        command.env("TMPDIR", self.root.join("tmp")).env("PATH", path);
        command.envs([("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")]);
        command.envs(self.client.env(&self.mock.url));
        command
    }

    /// What a short command prints; an error unless it exits 0.
    pub fn run(&self, program: &str, args: &[&str]) -> Result<String> {
        let output = self.command(program).args(args).output().context(program.to_owned())?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{program} {}: {}", args.join(" "), said.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Does what the user does once.
    pub fn install(&self) -> Result<()> {
        self.run("derot", &["init", "--agent", self.client.name(), "--yes"])?;
        self.client.approve_hooks(self)
    }

    /// A whole session of one prompt, with no terminal, in which the model takes all of `steps`.
    pub fn headless(&self, prompt: &str, steps: Vec<Step>) -> Result<()> {
        self.headless_with(&[], prompt, steps)
    }

    pub fn headless_with(&self, flags: &[&str], prompt: &str, steps: Vec<Step>) -> Result<()> {
        self.mock.expect(prompt, steps);
        let (input, log) = (self.root.join("prompt.txt"), self.root.join("client.log"));
        fs::write(&input, prompt)?;
        let output = File::options().create(true).append(true).open(&log)?;
        let mut child = (self.command(self.client.name()).args(self.client.headless()))
            .args(flags)
            .args(self.client.unattended())
            .stdin(File::open(input)?)
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()?;
        until("the client to exit", || Ok(child.try_wait()?.is_some()))?;
        let (status, said) = (child.wait()?, fs::read_to_string(log)?);
        let end = &said[said.ceil_char_boundary(said.len().saturating_sub(600))..];
        ensure!(status.success(), "the client ended with {status}:\n{end}");
        ensure!(self.mock.has_ended(), "the client ended before the model's script did:\n{end}");
        Ok(())
    }
}

pub fn until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() > PATIENCE {
            bail!("waited {} s for {what}", PATIENCE.as_secs());
        }
        thread::sleep(POLL);
    }
    Ok(())
}

fn symlink(to: &Path, link: &Path) -> Result<()> {
    ensure!(to.exists(), "{} is missing", to.display());
    ensure!(Command::new("ln").arg("-s").args([to, link]).status()?.success(), "ln failed");
    Ok(())
}
