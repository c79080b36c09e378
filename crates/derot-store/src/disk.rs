//! This machine's file system, as guards see it. It only reads, and never waits on a pipe.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use derot_text::disk::{Disk, Entry, Uncommitted};
use derot_text::{paths, secret_files, text};

use crate::git::Git;

const MAX_NAMES: usize = 4096;
const MAX_LINKS: usize = 8;

pub struct RealDisk;

/// Whether the file at `path` from `root` is a secrets file.
pub fn holds_secrets(root: &Path, path: &str) -> bool {
    let path = paths::resolve(&root.to_string_lossy(), &format!("./{path}"));
    secret_files::holds_secrets(&path, &RealDisk)
}

impl Disk for RealDisk {
    fn real(&self, path: &str) -> Option<String> {
        let mut path = Path::new(path).to_owned();
        for _ in 0..MAX_LINKS {
            let there = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
            let rest = path.strip_prefix(there).ok()?;
            match fs::canonicalize(there) {
                Ok(real) => {
                    let real = real.to_str()?.trim_start_matches(r"\\?\");
                    return Some(paths::resolve(real, &format!("./{}", rest.to_str()?)));
                }
                // A write through a dangling link makes its target.
                Err(_) => {
                    let target = there.parent()?.join(fs::read_link(there).ok()?);
                    path = target.components().chain(rest.components()).collect();
                }
            }
        }
        None
    }

    fn entry(&self, path: &str) -> Entry {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Entry::Folder,
            Ok(_) => Entry::File,
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Entry::Missing
            }
            Err(_) => Entry::Unknown,
        }
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let entries = fs::read_dir(folder).into_iter().flatten().take(MAX_NAMES).flatten();
        let named = |entry: fs::DirEntry| {
            Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()))
        };
        entries.filter_map(named).collect()
    }

    fn head(&self, path: &str, bytes: usize) -> Option<String> {
        // Read no more than the stated size: kernel files claim to be empty, and reading some of
        // them blocks.
        let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
        let mut start = Vec::new();
        fs::File::open(path).ok()?.take(size.min(bytes as u64)).read_to_end(&mut start).ok()?;
        Some(text::decode(&start).into_owned())
    }

    fn committed(&self, path: &str) -> Option<String> {
        let real = fs::canonicalize(path).ok()?;
        let blob = format!("HEAD:./{}", real.file_name()?.to_str()?);
        let bytes = Git(real.parent()?).ask(&["cat-file", "blob", &blob])?;
        Some(text::decode(&bytes).into_owned())
    }

    fn history(&self, path: &str) -> Option<String> {
        let (folder, name) = path.rsplit_once('/')?;
        let log = ["--literal-pathspecs", "log", "--all", "--patch", "--format="];
        let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature"];
        let patches = Git(Path::new(folder)).ask(&[&log[..], &plain, &["--", name]].concat())?;
        let patches = text::decode(&patches);
        let added = patches.split_inclusive('\n').filter(|line| !line.starts_with("+++ "));
        Some(added.filter_map(|line| line.strip_prefix('+')).collect())
    }

    fn uncommitted(
        &self,
        folder: &str,
        pathspecs: &[String],
        kinds: &[Uncommitted],
    ) -> Vec<String> {
        let git = Git(Path::new(folder));
        let mut args =
            vec!["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
        args.extend(kinds.contains(&Uncommitted::Ignored).then_some("--ignored=matching"));
        args.extend(["--"].into_iter().chain(pathspecs.iter().map(String::as_str)));
        let status = git.ask(&args).unwrap_or_default();
        let top = git.line(&["rev-parse", "--show-toplevel"]).unwrap_or_default();
        let has = |entry: &str, kind: &Uncommitted| match (kind, entry.as_bytes()) {
            (Uncommitted::Ignored, [b'!', ..]) => true,
            (_, [b'!', ..]) => false,
            (Uncommitted::UntrackedFolder, [b'?', .., b'/']) => true,
            (Uncommitted::Untracked, [b'?', .., last]) => *last != b'/',
            (Uncommitted::Staged, [state, ..]) | (Uncommitted::Unstaged, [_, state, ..]) => {
                !b" ?".contains(state)
            }
            _ => false,
        };
        let status = text::decode(&status);
        let entries = status.split('\0').filter(|entry| kinds.iter().any(|kind| has(entry, kind)));
        entries
            .filter_map(|entry| Some(paths::resolve(&top, &format!("./{}", entry.get(3..)?))))
            .collect()
    }

    fn is_revision(&self, folder: &str, name: &str) -> bool {
        let verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
        Git(Path::new(folder)).ask(&verify).is_some()
    }

    fn is_ignored(&self, path: &str) -> bool {
        let Some((folder, name)) = path.rsplit_once('/') else { return false };
        let check = ["check-ignore", "--quiet", "--no-index", "--", &format!("./{name}")];
        Git(Path::new(folder)).ask(&check).is_some()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::write::{self, Keep};

    #[test]
    fn follows_links_to_files_that_do_not_exist_yet() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let at = |path: &str| format!("{}/{path}", root.display());
        write::replace(&root.join("db/schema.sql"), b"create", Keep::Shared).unwrap();
        for (link, target) in [("data", "db"), ("next", "db/next.sql"), ("loop", "loop")] {
            symlink(target, root.join(link)).unwrap();
        }
        assert_eq!(RealDisk.real(&at("data/new/a.sql")), Some(at("db/new/a.sql")));
        assert_eq!(RealDisk.real(&at("next")), Some(at("db/next.sql")));
        assert_eq!(RealDisk.real(&at("loop")), None);
        assert_eq!(RealDisk.head(&at("data/schema.sql"), 3).as_deref(), Some("cre"));
        assert_eq!(RealDisk.head(&at("db"), 3), None);
        let entries = ["data", "db/schema.sql", "db/schema.sql/a"].map(|p| RealDisk.entry(&at(p)));
        assert_eq!(entries, [Entry::Folder, Entry::File, Entry::Missing]);
        let mut folders = RealDisk.list(&at(""));
        folders.retain(|(_, is_folder)| *is_folder);
        assert_eq!(folders, [("db".to_owned(), true)]);
    }

    #[test]
    fn tells_kinds_of_uncommitted_work_apart() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let at = |path: &str| format!("{}/{path}", root.display());
        let put = |path: &str, text: &str| {
            write::replace(&root.join(path), text.as_bytes(), Keep::Shared).unwrap();
        };
        let git = |line: &str| {
            let line = format!("-c user.name=a -c user.email=a@b -c commit.gpgSign=false {line}");
            Git(&root).ask(&line.split(' ').collect::<Vec<_>>()).unwrap();
        };
        [".gitignore", "db/staged", "db/unstaged"].iter().for_each(|path| put(path, "*.log\n"));
        ["init -q", "add .", "commit -qnm first", "branch db"].into_iter().for_each(git);
        ["db/staged", "db/unstaged", "db/new", "db/a.log", "web/new"]
            .iter()
            .for_each(|path| put(path, ""));
        git("add db/staged");
        for (kind, path) in [
            (Uncommitted::Staged, "db/staged"),
            (Uncommitted::Unstaged, "db/unstaged"),
            (Uncommitted::Untracked, "db/new"),
            (Uncommitted::UntrackedFolder, "web"),
            (Uncommitted::Ignored, "db/a.log"),
        ] {
            assert_eq!(RealDisk.uncommitted(&at("db"), &[], &[kind]), [at(path)]);
            let in_web = RealDisk.uncommitted(&at(""), &[".".into(), ":!db".into()], &[kind]);
            assert_eq!(in_web.is_empty(), path != "web");
        }
        assert_eq!(["db", "web"].map(|name| RealDisk.is_revision(&at(""), name)), [true, false]);
        assert_eq!(
            ["db/a.log", "db/new"].map(|path| RealDisk.is_ignored(&at(path))),
            [true, false]
        );
    }
}
