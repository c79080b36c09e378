//! For the tests of `init`, `uninstall` and `doctor`: a sandbox whose PATH holds only git.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sandbox::Sandbox;

pub const DEROT: &str = env!("CARGO_BIN_EXE_derot");
pub const LOCAL: &str = ".claude/settings.local.json";
pub const CODEX: &str = ".codex/hooks.json";
pub const GEMINI: &str = ".gemini/settings.json";
pub const PLUGIN: &str = ".opencode/plugins/derot.js";
pub const ALL: &str = "--agent=claude,codex,gemini,opencode";

impl Sandbox {
    /// Agents that are installed on the real machine are not seen.
    pub fn without_agents() -> Self {
        let mut sandbox = Self::with_git();
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.is_file());
        let bin = sandbox.home.join("bin");
        fs::create_dir(&bin).unwrap();
        symlink(git.unwrap(), bin.join("git")).unwrap();
        sandbox.vars.push(("PATH", bin.to_str().unwrap().to_owned()));
        sandbox
    }

    /// Makes a new folder the only place on the PATH with a link to derot, and returns the link.
    pub fn put_derot_in(&mut self, folder: &str) -> PathBuf {
        let folder = self.home.join(folder);
        fs::create_dir(&folder).unwrap();
        symlink(DEROT, folder.join("derot")).unwrap();
        self.vars.push(("PATH", format!("{}:{}/bin", folder.display(), self.home.display())));
        folder.join("derot")
    }

    #[track_caller]
    pub fn init(&self, args: &[&str]) -> String {
        self.run(&[&["init", "--yes"], args].concat()).ok()
    }

    #[track_caller]
    pub fn uninstall(&self, args: &[&str]) -> String {
        self.run(&[&["uninstall", "--yes"], args].concat()).ok()
    }

    pub fn settings(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_slice(&fs::read(self.project.join(path)).unwrap()).unwrap()
    }

    pub fn status(&self) -> String {
        self.git(&["status", "--porcelain", "--untracked-files=all"])
    }

    /// Every file and folder of the project and the home, but for derot's state and git's own.
    pub fn tree(&self) -> BTreeMap<PathBuf, String> {
        let mut tree = BTreeMap::new();
        let mut todo =
            vec![self.home.clone(), self.project.clone(), self.project.join(".git/info")];
        while let Some(path) = todo.pop() {
            if path.ends_with(".git") || path.ends_with(".local") {
                continue;
            }
            if let Ok(target) = fs::read_link(&path) {
                tree.insert(path, format!("-> {}", target.display()));
            } else if let Ok(entries) = fs::read_dir(&path) {
                todo.extend(entries.map(|entry| entry.unwrap().path()));
                tree.insert(path, "folder".to_owned());
            } else if let Ok(bytes) = fs::read(&path) {
                tree.insert(path, bytes.escape_ascii().to_string());
            }
        }
        tree
    }
}

/// The command of an event's last hook.
pub fn command<'a>(settings: &'a Value, event: &str) -> &'a str {
    let group = settings["hooks"][event].as_array().unwrap().last().unwrap();
    group["hooks"][0]["command"].as_str().unwrap()
}
