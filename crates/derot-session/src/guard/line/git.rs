//! The paths that a git command names. What it does to a whole work tree cannot be told.

use derot_shell::shell::args::Call;
use derot_shell::shell::git::{GLOBAL_FLAGS, is_path};
use derot_text::words::among;

use super::{Content, Stream, Walk};
use crate::guard::Entry;
use crate::guard::deeds::{Edit, Versions};

const SUMMARIES: &str = "--stat --shortstat --numstat --name-only --name-status --summary --quiet \
    --no-patch -s --check --raw";

impl Walk<'_, '_> {
    pub(super) fn git(&mut self, git: &Call, input: &Stream) -> Stream {
        let (call, before) = git.split(GLOBAL_FLAGS);
        for dir in before.values("-C") {
            self.shell.dir = self.locate(dir);
        }
        let dry = call.has("--dry-run") || call.has_letter('n');
        match call.program {
            "rm" if dry || call.has("--cached") => Stream::default(),
            "rm" => self.write(call.operands(""), Edit::Remove),
            "mv" if !dry => self.copy(&call),
            "restore" if call.has("--staged -S") && !call.has("--worktree -W") => Stream::default(),
            "restore" => self.write(call.operands("-s --source"), Edit::Opaque),
            "clean" if !dry => self.write(call.operands("-e --exclude"), Edit::Opaque),
            "checkout" if !call.has("-b -B --orphan") => {
                self.write(self.paths(&call), Edit::Opaque)
            }
            "apply" | "am" if !call.has("--check --stat --numstat --cached") => {
                self.patch(call.operands("-p").first().copied(), input)
            }
            "grep" => {
                let tracked = Call { program: "git-search", ..call };
                self.grep(&tracked, &Content::new(), &Stream::default())
            }
            "ls-files" => Stream::listing(
                call.operands("").iter().map(|path| format!("{path}/$found")).collect(),
            ),
            "rev-parse" if call.has("--show-toplevel") => {
                let is_here = derot_text::paths::below(&self.scene.root, &self.shell.dir).is_some();
                Stream { text: is_here.then(|| self.scene.root.clone()), ..Stream::default() }
            }
            "cat-file" if call.has("-e -t -s") => Stream::default(),
            "log" if !call.has("-p -u --patch") => Stream::default(),
            verb if among(verb, "show cat-file diff log blame") => {
                let blobs = call.operands("-L -S -G --format --pretty").into_iter();
                let blobs = blobs.filter(|arg| {
                    !arg.starts_with(":!") && !arg.starts_with(":(") && !arg.starts_with(":^")
                });
                let blobs = blobs.filter_map(|arg| Some(arg.rsplit_once(':')?.1));
                let from_root = |path: &str| match path.starts_with("./") || path.starts_with("../")
                {
                    false
                        if derot_text::paths::below(&self.scene.root, &self.shell.dir)
                            .is_some() =>
                    {
                        self.scene.locate(&self.scene.root, path)
                    }
                    _ => self.locate(path),
                };
                let mut paths: Vec<_> = blobs.map(from_root).collect();
                if !call.has(SUMMARIES) || call.has("-p --patch") {
                    paths.extend(self.paths(&call).into_iter().map(str::to_owned));
                }
                let first = self.deeds.accesses.len();
                let output = self.read(paths.iter().map(String::as_str));
                let is_range = |arg: &&str| arg.contains("..") && !arg.contains("../");
                let versions = match verb == "diff" && call.args.iter().any(is_range) {
                    true => Versions::Committed,
                    false => Versions::Both,
                };
                self.deeds.accesses[first..].iter_mut().for_each(|read| read.versions = versions);
                output
            }
            _ => Stream::default(),
        }
    }

    /// The operands that are paths and no revisions.
    fn paths<'c>(&self, call: &Call<'c>) -> Vec<&'c str> {
        let mut paths = match call.args.iter().position(|arg| *arg == "--") {
            Some(at) => call.args[at + 1..].to_vec(),
            None => {
                let exists = |path: &str| {
                    matches!(self.scene.disk.entry(&self.locate(path)), Entry::File | Entry::Folder)
                };
                let mut operands = call.operands("-L -S -G -n");
                operands.retain(|operand| is_path(operand) || exists(operand));
                operands
            }
        };
        paths.retain(|path| !path.contains(':'));
        paths
    }
}
