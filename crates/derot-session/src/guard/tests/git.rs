//! Git commands that throw away uncommitted work.

use derot_text::disk::Uncommitted::{self, *};

use super::rules::no_writes;
use super::*;

/// The shop, with a branch named `db` and one path that holds uncommitted work.
struct Dirty(&'static str, Uncommitted);

impl Disk for Dirty {
    fn real(&self, path: &str) -> Option<String> {
        shop().real(path)
    }

    fn entry(&self, path: &str) -> Entry {
        shop().entry(path)
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        shop().list(folder)
    }

    fn head(&self, path: &str, bytes: usize) -> Option<String> {
        shop().head(path, bytes)
    }

    fn uncommitted(&self, dir: &str, pathspecs: &[String], kinds: &[Uncommitted]) -> Vec<String> {
        let path = paths::resolve(ROOT, self.0);
        let selects = |spec: &str| {
            paths::below(&paths::resolve(dir, spec.trim_end_matches('*')), &path).is_some()
        };
        let is_selected = (pathspecs.is_empty() || pathspecs.iter().any(|it| selects(it)))
            && !pathspecs.iter().any(|it| it.strip_prefix(":!").is_some_and(selects));
        (is_selected && kinds.contains(&self.1)).then_some(path).into_iter().collect()
    }

    fn is_revision(&self, _: &str, name: &str) -> bool {
        name == "db"
    }
}

#[test]
fn a_command_is_denied_only_for_the_work_that_it_would_destroy() {
    let tracked = &[Staged, Unstaged][..];
    for (line, destroys) in [
        ("git reset --hard", tracked),
        ("cd src && git reset --hard origin/main", tracked),
        ("git checkout -- .", &[Unstaged]),
        ("git checkout .", &[Unstaged]),
        ("git checkout HEAD -- .", tracked),
        ("git checkout -f main", tracked),
        ("git switch --discard-changes main", tracked),
        ("git restore .", &[Unstaged]),
        ("git diff --name-only | xargs git restore", &[Unstaged]),
        ("git diff --name-only | grep certs | xargs git restore", &[]),
        ("git restore --staged --worktree .", tracked),
        ("git stash", tracked),
        ("git stash push -m 'save it' --keep-index", &[Unstaged]),
        ("git stash -u", &[Staged, Unstaged, Untracked, UntrackedFolder]),
        ("git clean -f", &[Untracked]),
        ("git clean -fd", &[Untracked, UntrackedFolder]),
        ("git clean -xdf", &[Untracked, UntrackedFolder, Ignored]),
        ("git clean -fX", &[Ignored]),
        ("git commit -am x && git reset --hard && git clean -f", &[Untracked]),
        ("git add -A && git commit -m x && git reset --hard", &[]),
        ("git clean -nd; git clean -d; git clean -fd -e db; git -C web clean -fd", &[]),
        ("git reset; git reset --soft HEAD~; git restore --staged .; git stash pop", &[]),
        ("git checkout -- certs; git stash push certs; cd certs && git checkout .", &[]),
        ("git checkout db; git switch db; git checkout -b next db", &[]),
    ] {
        for kind in [Staged, Unstaged, Untracked, UntrackedFolder, Ignored] {
            let denial = |path| shell(line).ruling(&no_writes(), &Dirty(path, kind)).denial;
            assert_eq!(denial("db/a.sql").is_some(), destroys.contains(&kind), "{line}: {kind:?}");
            assert_eq!(denial("src/main.rs"), None, "{line}: {kind:?}");
        }
    }
}

#[test]
fn a_new_folder_counts_for_what_is_in_it() {
    let denial = shell("git clean -fd").ruling(&no_writes(), &Dirty("src", UntrackedFolder)).denial;
    assert_eq!(denial.unwrap().what, "discarding uncommitted work in src");
}
