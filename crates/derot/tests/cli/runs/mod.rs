//! `derot run` with scripted agents.

mod chain;
mod faults;
mod jobs;
mod kills;
mod limits;
mod phases;
mod proof;
mod recovery;
mod rotation;
mod screening;

use std::fs;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::sandbox::{Run, Sandbox, put};

/// Makes the file that `add` checks for.
pub const BUILD: &str = "echo built > $DEROT_TASK.txt; echo Built.";

impl Sandbox {
    /// A task whose check wants a file of its name.
    pub fn add(&self, id: &str, flags: &[&str]) {
        let (title, check) = (format!("Build {id}"), format!("grep -q built {id}.txt"));
        self.run(&[&["task", "add", &title, "--id", id, "--verify", &check], flags].concat()).ok();
    }

    /// A command that keeps its prompt in `$PROMPT` and its number in `$N`, then runs `script`.
    pub fn agent(&self, script: &str) -> String {
        let prelude =
            "echo $DEROT_TASK >> ~/calls; N=$(wc -l < ~/calls); PROMPT=~/prompt.$N; cat > $PROMPT";
        put(&self.home.join("agent.sh"), format!("{prelude}\n{script}\n"));
        "sh ~/agent.sh".to_owned()
    }

    pub fn work(&self, script: &str, flags: &[&str]) -> Run {
        self.run(&[&["run", "--yes", "--agent-cmd", &self.agent(script)], flags].concat())
    }

    /// The run's account.
    pub fn account(&self, script: &str, flags: &[&str]) -> Value {
        let run = self.work(script, &[flags, &["--json"]].concat());
        let account: Value = serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{run:?}"));
        assert_eq!(run.code, i32::from(account["reason"] != "done"), "{run:?}");
        account
    }

    pub fn start_work(&self, script: &str, flags: &[&str]) -> Child {
        self.derot(&[&["run", "--yes", "--agent-cmd", &self.agent(script)], flags].concat())
            .spawn()
            .unwrap()
    }

    pub fn in_home(&self, name: &str) -> String {
        fs::read_to_string(self.home.join(name)).unwrap_or_default()
    }

    pub fn calls(&self) -> String {
        self.in_home("calls").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn prompt(&self, number: usize) -> String {
        self.in_home(&format!("prompt.{number}"))
    }

    pub fn board(&self) -> Vec<Value> {
        self.run(&["task", "list", "--json"]).json()["tasks"].as_array().unwrap().clone()
    }

    /// `a=done b=todo`
    pub fn statuses(&self) -> String {
        let word = |task: &Value| {
            format!("{}={}", task["id"].as_str().unwrap(), task["status"].as_str().unwrap())
        };
        self.board().iter().map(word).collect::<Vec<_>>().join(" ")
    }

    /// What is uncommitted, besides derot's own files.
    pub fn dirt(&self) -> String {
        self.git(&["status", "--porcelain", "--", ":!.derot", ":!progress.md"])
    }

    pub fn exists(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(name: &str, target: &str) -> bool {
    let mut kill = std::process::Command::new("sh");
    kill.args(["-c", &format!("kill -s {name} -- {target} 2>/dev/null")])
        .status()
        .unwrap()
        .success()
}

/// A zombie that nobody has reaped is not running.
pub fn is_running(pid: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
    signal("0", pid.trim()) && !stat.contains(") Z ")
}
