//! What a git command does to the work tree.

use derot_text::words::among;

use super::args::Call;
use super::syntax::Command;
use super::{Role, edits};

pub const GLOBAL_FLAGS: &str = "-C -c --git-dir --work-tree";

pub(super) fn role(git: &Call, command: &Command) -> Role {
    let call = git.subcommand(GLOBAL_FLAGS);
    let verb = call.operands("-m --message").first().copied().unwrap_or_default();
    match call.program {
        _ if call.has("--help --dry-run") => Role::Look,
        "commit" => Role::Commit { subject: subject(&call, command), amend: call.has("--amend") },
        "push" => Role::Push,
        "stash" => match verb {
            "pop" | "apply" => Role::Unstash,
            "list" | "show" => Role::Look,
            "drop" | "clear" | "create" | "store" => Role::Setup,
            _ => Role::Stash,
        },
        "checkout" | "switch" => checkout(&call),
        "restore" if call.has("--staged -S") && !call.has("--worktree -W") => Role::Setup,
        "restore"
            if call.value("-s --source").is_some_and(|source| source != "HEAD")
                || call.has("--ours --theirs") =>
        {
            edits::modified(&call.operands("-s --source"))
        }
        "restore" => revert(&call.operands("-s --source")),
        "reset" if !call.has("--hard --merge --keep") => Role::Setup,
        "reset" if matches!(verb, "" | "HEAD") => Role::Revert(Vec::new()),
        "reset" | "pull" | "merge" | "rebase" | "cherry-pick" | "revert" | "am" | "bisect" => {
            Role::Switch { branch: None }
        }
        "apply" if call.has("--check --stat --numstat") => Role::Look,
        "apply" if call.has("--cached") => Role::Setup,
        "apply" => edits::patched(command.document().map(|word| word.value.as_str())),
        "rm" if call.has("--cached") => Role::Setup,
        "rm" | "mv" => edits::role(&call, command, false).unwrap_or(Role::Unknown),
        "clean" if call.has_letter('n') => Role::Look,
        "clean" => Role::Edit(Vec::new()),
        "branch" | "tag"
            if verb.is_empty() || call.has("-l --list -a -r --contains --merged --points-at") =>
        {
            Role::Look
        }
        "remote" | "worktree" | "submodule" | "notes"
            if among(verb, "list show get-url status") || verb.is_empty() =>
        {
            Role::Look
        }
        "config" if call.operands("").len() < 2 && !call.has("--unset") => Role::Look,
        "add" | "fetch" | "branch" | "tag" | "remote" | "worktree" | "submodule" | "notes"
        | "config" | "clone" | "init" | "gc" | "prune" | "update-ref" | "update-index" | "lfs" => {
            Role::Setup
        }
        "" | "status" | "diff" | "log" | "show" | "blame" | "grep" | "rev-parse" | "rev-list"
        | "ls-files" | "ls-tree" | "ls-remote" | "cat-file" | "describe" | "reflog"
        | "shortlog" | "merge-base" | "merge-tree" | "check-ignore" | "check-attr" | "show-ref"
        | "for-each-ref" | "symbolic-ref" | "name-rev" | "diff-tree" | "diff-index"
        | "range-diff" | "cherry" | "count-objects" | "fsck" | "help" | "version" | "var" => {
            Role::Look
        }
        _ => Role::Unknown,
    }
}

/// Whether exit 1 means "no".
pub(super) fn answers(git: &Call) -> bool {
    let call = git.subcommand(GLOBAL_FLAGS);
    among(call.program, "grep diff diff-index check-ignore merge-base config show-ref")
        || call.has("--verify --error-unmatch")
}

pub(super) fn prints_text(git: &Call) -> bool {
    let call = git.subcommand(GLOBAL_FLAGS);
    among(call.program, "diff show log grep blame cat-file")
        && !call
            .has("--stat --shortstat --numstat --name-only --name-status --oneline --check --quiet")
}

fn checkout(call: &Call) -> Role {
    let operands = call.operands("-b -B -c -C --orphan");
    if let Some(branch) = call.value("-b -B -c -C --create --orphan") {
        return Role::Switch { branch: edits::told(branch).map(str::to_owned) };
    }
    let (source, paths) = match call.args.iter().position(|arg| *arg == "--") {
        Some(at) => {
            (call.args[..at].iter().find(|arg| !arg.starts_with('-')), &call.args[at + 1..])
        }
        None if call.program == "switch" => (operands.first(), &[][..]),
        None if operands.first().is_some_and(|first| is_path(first)) => (None, &operands[..]),
        None => (operands.first(), operands.get(1..).unwrap_or_default()),
    };
    match source {
        _ if call.has("--ours --theirs") => edits::modified(&operands),
        _ if paths.is_empty() => {
            let is_branch = |name: &&str| {
                let is_hash = name.len() >= 7 && name.bytes().all(|b| b.is_ascii_hexdigit());
                !is_hash
                    && !name.contains(['~', '^'])
                    && !among(name, "- HEAD FETCH_HEAD")
                    && !call.has("--detach")
            };
            Role::Switch {
                branch: source
                    .and_then(|name| edits::told(name))
                    .filter(is_branch)
                    .map(str::to_owned),
            }
        }
        None | Some(&"HEAD") => revert(paths),
        Some(_) => edits::modified(paths),
    }
}

/// Branches have slashes and dots too, but seldom a file's extension.
pub fn is_path(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    word.starts_with(['.', '/'])
        || word.ends_with('/')
        || (1..=6).contains(&extension.len())
            && extension != "x"
            && extension.bytes().all(|b| b.is_ascii_alphabetic())
}

fn revert(paths: &[&str]) -> Role {
    if paths.iter().any(|path| matches!(*path, "." | "./" | ":/")) {
        Role::Revert(Vec::new())
    } else if !paths.is_empty() && paths.iter().all(|path| edits::told(path).is_some()) {
        Role::Revert(paths.iter().map(|path| (*path).to_owned()).collect())
    } else {
        // An empty `Revert` would claim that everything went.
        Role::Edit(Vec::new())
    }
}

fn subject(call: &Call, command: &Command) -> Option<String> {
    let given = call.args.iter().enumerate().find_map(|(i, arg)| {
        let short = arg.strip_prefix('-').and_then(|flags| {
            flags.trim_start_matches(['a', 'q', 's', 'n', 'v']).strip_prefix('m')
        });
        match short.or_else(|| arg.strip_prefix("--message"))? {
            "" => call.args.get(i + 1).copied(),
            attached => Some(attached.trim_start_matches('=')),
        }
    });
    let message = given.or_else(|| command.document().map(|word| word.value.as_str()))?;
    let line = message.lines().map(str::trim).find(|line| !line.is_empty())?;
    (!line.starts_with('$')).then(|| line.to_owned())
}
