//! What a git command does to the work tree, and what it prints of files.

use derot_text::disk::Entry;
use derot_text::disk::Uncommitted::{self, Ignored, Staged, Unstaged, Untracked, UntrackedFolder};
use derot_text::paths;
use derot_text::words::among;

use crate::shell::Role;
use crate::shell::args::Call;
use crate::shell::effects::{CHANGED, Change, Operation, Scope, Search, Versions};
use crate::shell::walk::Walk;
use crate::shell::walk::command::is_plain_path;
use crate::shell::walk::stream::{Content, Stream};
use crate::shell::wildcards::is_wild;
use crate::shell::wrappers::GIT_FLAGS;

const LOOKS: &str = "status diff log show blame grep rev-parse rev-list ls-files ls-tree ls-remote \
    cat-file describe reflog shortlog merge-base merge-tree check-ignore check-attr show-ref \
    for-each-ref symbolic-ref name-rev diff-tree diff-index range-diff cherry count-objects fsck \
    help version var";
const SETS_UP: &str = "add fetch branch tag remote worktree submodule notes config clone init gc \
    prune update-ref update-index lfs";
const SUMMARIES: &str = "--stat --shortstat --numstat --name-only --name-status --summary --quiet \
    --no-patch -s --check --raw";

impl Walk<'_> {
    pub(super) fn git(&mut self, git: &Call, input: &Stream) -> Stream {
        let call = Call { path: "git", ..git.subcommand(GIT_FLAGS) };
        self.role = Some(self.git_changes(&call, input));
        self.git_output(&call)
    }

    fn git_changes(&mut self, call: &Call, input: &Stream) -> Role {
        let operands = call.operands(match call.program {
            "restore" => "-s --source",
            "clean" => "-e --exclude",
            _ => "-m --message",
        });
        let verb = operands.first().copied().unwrap_or_default();
        match call.program {
            _ if call.has("--help --dry-run") => return Role::Look,
            "rm" | "mv" | "clean" if call.has_letter('n') => return Role::Look,
            "commit" => {
                return Role::Commit { subject: subject(call, input), amend: call.has("--amend") };
            }
            "push" => return Role::Push,
            "stash" => return self.stash(call, &operands),
            "checkout" | "switch" => return self.checkout(call),
            "restore" if call.has("--staged -S") && !call.has("--worktree -W") => {
                return Role::Setup;
            }
            "restore" => {
                let from_head = call.has("--staged -S").then_some("HEAD");
                return self.restore(call, call.value("-s --source").or(from_head), &operands);
            }
            "reset" if !call.has("--hard --merge --keep") => return Role::Setup,
            "reset" => {
                if call.has("--hard") {
                    self.discard(vec![Staged, Unstaged], &[]);
                }
                let stays = matches!(verb, "" | "HEAD");
                return if stays {
                    Role::Revert(Vec::new())
                } else {
                    Role::Switch { branch: None }
                };
            }
            "pull" | "merge" | "rebase" | "cherry-pick" | "revert" | "bisect" => {
                return Role::Switch { branch: None };
            }
            "am" => {
                self.patch(operands.first().copied(), input);
                return Role::Switch { branch: None };
            }
            "apply" if call.has("--check --stat --numstat") => return Role::Look,
            "apply" | "rm" if call.has("--cached") => return Role::Setup,
            "apply" => self.patch(call.operands("-p").first().copied(), input),
            "rm" => return self.remove(operands),
            "mv" => return self.copy(call),
            "clean" => self.clean(call, &operands),
            "checkout-index" if is_forced(call) => self.discard(vec![Unstaged], &operands),
            "read-tree" if call.has("--reset") && call.has("-u") => {
                self.discard(vec![Staged, Unstaged], &[]);
            }
            _ => return harmless_role(call, verb),
        }
        Role::Edit(Vec::new())
    }

    fn checkout(&mut self, call: &Call) -> Role {
        let operands = call.operands("-b -B -c -C --orphan");
        let new_branch = call.value("-b -B -c -C --create --orphan");
        let (source, paths) = match call.args.iter().position(|arg| *arg == "--") {
            Some(at) => {
                (call.args[..at].iter().find(|arg| !arg.starts_with('-')), &call.args[at + 1..])
            }
            None if call.program == "switch" || new_branch.is_some() => (operands.first(), &[][..]),
            None if call.has("--ours --theirs") => (None, &operands[..]),
            None if operands.first().is_some_and(|it| self.is_path(it)) => (None, &operands[..]),
            None => (operands.first(), operands.get(1..).unwrap_or_default()),
        };
        if !paths.is_empty() {
            return self.restore(call, source.copied(), paths);
        } else if is_forced(call) {
            self.discard(vec![Staged, Unstaged], &[]);
        }
        let is_branch = |name: &&str| {
            let is_hash = name.len() >= 7 && name.bytes().all(|b| b.is_ascii_hexdigit());
            !is_hash
                && !name.contains(['~', '^'])
                && !among(name, "- HEAD FETCH_HEAD")
                && !call.has("--detach")
        };
        let branch = new_branch.or(source.copied().filter(is_branch));
        Role::Switch { branch: branch.filter(|name| is_plain_path(name)).map(str::to_owned) }
    }

    /// Puts back the paths as a commit has them or, with no `source`, as the index does.
    fn restore(&mut self, call: &Call, source: Option<&str>, paths: &[&str]) -> Role {
        self.discard(if source.is_some() { vec![Staged, Unstaged] } else { vec![Unstaged] }, paths);
        let is_all = |path: &&str| matches!(*path, "." | "./" | ":/");
        if source.is_some_and(|source| source != "HEAD") || call.has("--ours --theirs") {
            self.write(paths.iter().copied(), Change::Opaque);
            Role::Edit(Vec::new())
        } else if paths.iter().any(is_all) {
            Role::Revert(Vec::new())
        } else if !paths.is_empty() && paths.iter().all(|path| is_plain_path(path)) {
            Role::Revert(paths.iter().map(|path| (*path).to_owned()).collect())
        } else {
            // An empty `Revert` would claim that everything went.
            Role::Edit(Vec::new())
        }
    }

    fn stash(&mut self, call: &Call, operands: &[&str]) -> Role {
        let paths = match operands {
            ["pop" | "apply", ..] => return Role::Unstash,
            ["list" | "show", ..] => return Role::Look,
            ["drop" | "clear" | "create" | "store", ..] => return Role::Setup,
            ["branch", ..] => return Role::Switch { branch: None },
            ["save", ..] => &[],
            ["push", paths @ ..] | paths => paths,
        };
        let has = |letter, flag| call.has_letter(letter) || call.has(flag);
        let untracked = has('u', "--include-untracked") || has('a', "--all");
        let kinds = [
            (Staged, !has('k', "--keep-index")),
            (Unstaged, !has('S', "--staged")),
            (Untracked, untracked),
            (UntrackedFolder, untracked),
            (Ignored, has('a', "--all")),
        ];
        self.discard(chosen(&kinds), paths);
        Role::Stash
    }

    fn clean(&mut self, call: &Call, paths: &[&str]) {
        let only_ignored = call.has_letter('X');
        let kinds = [
            (Untracked, !only_ignored),
            (UntrackedFolder, !only_ignored && (call.has_letter('d') || !paths.is_empty())),
            (Ignored, only_ignored || call.has_letter('x')),
        ];
        let kept: Vec<_> = call.values("-e --exclude").map(|it| format!(":!{it}")).collect();
        let mut pathspecs = if paths.is_empty() { vec!["."] } else { paths.to_vec() };
        pathspecs.extend(kept.iter().map(String::as_str));
        if is_forced(call) {
            self.discard(chosen(&kinds), &pathspecs);
        }
    }

    /// Tells guards that uncommitted work is thrown away. A path that the command names counts as
    /// written even if it has no such work.
    fn discard(&mut self, mut kinds: Vec<Uncommitted>, pathspecs: &[&str]) {
        let named = pathspecs.iter().filter(|path| !among(path, ". ./") && !path.contains(':'));
        self.note_all(named.copied(), &Operation::Write(Change::Opaque));
        // The disk shows the tree as it is before the line, which may commit that work first.
        let ran = |start: &str| self.steps.iter().any(|step| step.text.starts_with(start));
        let mut added = self.steps.iter().filter_map(|step| step.text.strip_prefix("git add "));
        let added_all = added.any(|args| args.split(' ').all(|arg| among(arg, "-A --all .")));
        if added_all && ran("git commit") {
            kinds.retain(|kind| *kind == Ignored);
        } else if ran("git commit -a") {
            kinds.retain(|kind| !matches!(kind, Staged | Unstaged));
        }
        let pathspecs =
            pathspecs.iter().map(|path| path.replace(&format!("/{CHANGED}"), "")).collect();
        self.note(self.locate("."), Operation::Discard { kinds, pathspecs });
    }

    fn git_output(&mut self, call: &Call) -> Stream {
        let is_here = || paths::below(&self.workspace.root, &self.shell.dir).is_some();
        match call.program {
            "grep" => self.grep(call, &Content::new(), &Stream::default()),
            "ls-files" if !call.has("-m --modified -o --others -d --deleted") => {
                let operands = call.operands("-x --exclude");
                let globs = operands.iter().filter_map(|it| match it.strip_prefix(':') {
                    Some(magic) => Some(format!("!{}", magic.strip_prefix(['!', '^'])?)),
                    // In a pathspec, `*` also matches a slash.
                    None => is_wild(it).then(|| it.replace("/*", "/**/*")),
                });
                let search =
                    Search { names_only: true, scope: Scope::Tracked, ..Search::of_globs(globs) };
                let mut paths = operands.clone();
                paths.retain(|path| !is_wild(path) && !path.starts_with(':'));
                self.list_files(if paths.is_empty() { &["."] } else { &paths }, &search, true)
            }
            "ls-files" | "diff" if call.program == "ls-files" || call.has("--name-only") => {
                let mut paths = self.path_operands(call);
                paths.extend(paths.is_empty().then_some("."));
                let name = |path| {
                    if self.is_file(path) {
                        format!("./{CHANGED}/{path}")
                    } else {
                        format!("{path}/{CHANGED}/*")
                    }
                };
                Stream::listing(paths.into_iter().map(name).collect())
            }
            "rev-parse" if call.has("--show-toplevel") && is_here() => {
                Stream::exact(self.workspace.root.clone())
            }
            "cat-file" if call.has("-e -t -s") => Stream::default(),
            "log" if !call.has("-p -u --patch") => Stream::default(),
            "show" | "cat-file" | "diff" | "log" | "blame" if self.for_guards => {
                let blobs = call.operands("-L -S -G --format --pretty").into_iter();
                let blobs =
                    blobs.filter(|arg| ![":!", ":(", ":^"].iter().any(|it| arg.starts_with(it)));
                let from_root = |path: &str| match path.starts_with("./") || path.starts_with("../")
                {
                    false if is_here() => self.workspace.locate(&self.workspace.root, path),
                    _ => self.locate(path),
                };
                let mut paths: Vec<_> =
                    blobs.filter_map(|arg| Some(from_root(arg.rsplit_once(':')?.1))).collect();
                if !call.has(SUMMARIES) || call.has("-p --patch") {
                    paths.extend(self.path_operands(call).into_iter().map(str::to_owned));
                }
                let first = self.effects.accesses.len();
                let output = self.read(paths.iter().map(String::as_str));
                let is_range = |arg: &&str| arg.contains("..") && !arg.contains("../");
                let versions = match call.program == "diff" && call.args.iter().any(is_range) {
                    true => Versions::Committed,
                    false => Versions::Both,
                };
                self.effects.accesses[first..].iter_mut().for_each(|read| read.versions = versions);
                output
            }
            _ => Stream::default(),
        }
    }

    /// The operands that are paths and no revisions.
    fn path_operands<'c>(&self, call: &Call<'c>) -> Vec<&'c str> {
        let mut paths = match call.args.iter().position(|arg| *arg == "--") {
            Some(at) => call.args[at + 1..].to_vec(),
            None => {
                call.operands("-L -S -G -n").into_iter().filter(|it| self.may_be_path(it)).collect()
            }
        };
        paths.retain(|path| !path.contains(':'));
        paths
    }

    /// Where a branch and a folder have the same name, git takes the branch.
    fn is_path(&self, word: &str) -> bool {
        let is_revision = || self.workspace.disk.is_revision(&self.locate("."), word);
        self.may_be_path(word) && (word.starts_with(['.', '/']) || !is_revision())
    }

    /// Branches have slashes and dots too, but seldom a file's extension.
    fn may_be_path(&self, word: &str) -> bool {
        let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
        word.starts_with(['.', '/'])
            || word.ends_with('/')
            || (1..=6).contains(&extension.len())
                && extension != "x"
                && extension.bytes().all(|b| b.is_ascii_alphabetic())
            || matches!(self.workspace.disk.entry(&self.locate(word)), Entry::File | Entry::Folder)
    }
}

/// The role of a command that is not known to touch the work tree. `verb` is its first operand.
fn harmless_role(call: &Call, verb: &str) -> Role {
    let only_lists = match call.program {
        "branch" | "tag" => {
            verb.is_empty() || call.has("-l --list -a -r --contains --merged --points-at")
        }
        "remote" | "worktree" | "submodule" | "notes" => {
            verb.is_empty() || among(verb, "list show get-url status")
        }
        "config" => call.operands("").len() < 2 && !call.has("--unset"),
        program => program.is_empty() || among(program, LOOKS),
    };
    match only_lists {
        true => Role::Look,
        false if among(call.program, SETS_UP) => Role::Setup,
        false => Role::Unknown,
    }
}

fn is_forced(call: &Call) -> bool {
    call.has_letter('f') || call.has("--force --discard-changes")
}

fn chosen(kinds: &[(Uncommitted, bool)]) -> Vec<Uncommitted> {
    kinds.iter().filter(|(_, is_chosen)| *is_chosen).map(|(kind, _)| *kind).collect()
}

fn subject(call: &Call, input: &Stream) -> Option<String> {
    let given = call.args.iter().enumerate().find_map(|(i, arg)| {
        let short = arg.strip_prefix('-').and_then(|flags| {
            flags.trim_start_matches(['a', 'q', 's', 'n', 'v']).strip_prefix('m')
        });
        match short.or_else(|| arg.strip_prefix("--message"))? {
            "" => call.args.get(i + 1).copied(),
            attached => Some(attached.trim_start_matches('=')),
        }
    });
    let message = given.or(input.text.as_deref())?;
    let line = message.lines().map(str::trim).find(|line| !line.is_empty())?;
    (!line.starts_with('$')).then(|| line.to_owned())
}
