//! Packs of scratch folders. What needs git is tested through the command.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod choice;
mod properties;
mod safety;

use std::fs;

use derot_pack::{Error, Pack, Request};
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn of<P: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.into_iter().for_each(|(path, content)| project.write(path.as_ref(), content));
        project
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn ask(&self, request: &Request) -> Result<Pack, Error> {
        derot_pack::pack(self.0.path(), request)
    }

    fn pack(&self, task: &str, budget: usize) -> Pack {
        self.ask(&Request::new(task, budget)).unwrap()
    }
}

/// Functions of six lines that have nothing to do with any task.
fn filler(name: &str, functions: usize) -> String {
    let function = |n| {
        format!(
            "def {name}{n}(row):\n    left = row.left * {n}\n    right = row.right + {n}\n    both = left - right\n    return both\n\n"
        )
    };
    (0..functions).map(function).collect()
}

fn shown(pack: &Pack) -> Vec<&str> {
    let mut paths: Vec<_> = pack.slices.iter().map(|slice| slice.path.as_str()).collect();
    paths.dedup();
    paths
}

#[track_caller]
fn has(pack: &Pack, parts: &[&str]) {
    for part in parts {
        assert!(pack.text.contains(part), "no {part:?} in:\n{}", pack.text);
    }
}
