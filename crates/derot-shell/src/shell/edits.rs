//! Commands and redirects that write files.

use std::borrow::Cow;

use derot_text::diff::Weight;
use derot_text::words::among;

use super::args::Call;
use super::syntax::Command;
use super::{How, Role, Write};

/// `piped` is set when the command reads another program's output.
pub(super) fn role(call: &Call, command: &Command, piped: bool) -> Option<Role> {
    let document = command.document();
    Some(match call.program {
        "sed" | "gsed" if call.has_letter('i') || call.has("--in-place") => in_place(call),
        "perl" | "ruby" if edits_in_place(call) => in_place(call),
        "sd" if call.operands("").len() > 2 => modified(&call.operands("")[2..]),
        "awk" | "gawk" if call.has("inplace") => modified(call.operands("-i -v -F").get(1..)?),
        "yq" if call.has("-i --inplace") => modified(call.args.last_chunk::<1>()?),
        "truncate" | "dos2unix" | "ed" | "ex" => {
            modified(&call.operands(if call.program == "truncate" { "-s" } else { "-c" }))
        }
        "tee" => {
            let paths: Vec<_> =
                call.operands("").into_iter().filter(|path| is_file(path)).collect();
            let how = match document {
                _ if piped => How::Capture,
                _ if call.has("-a --append") => How::Modify,
                text => How::Whole(
                    text.filter(|text| !text.dynamic).map(|text| Weight::of(&text.value)),
                ),
            };
            let writes = writes(&paths, &how);
            (!writes.is_empty() || !piped && !paths.is_empty()).then_some(Role::Edit(writes))?
        }
        "patch" if call.has("--dry-run") => Role::Look,
        "patch" => match call.operands("-p -i -d -o -F").first() {
            Some(path) => modified(&[path]),
            None => patched(document.map(|text| text.value.as_str())),
        },
        "apply_patch" | "applypatch" => {
            patched(document.map(|text| text.value.as_str()).or(call.args.first().copied()))
        }
        "rm" | "unlink" | "trash" => {
            let paths: Vec<_> =
                call.operands("").into_iter().filter(|path| !is_generated(path)).collect();
            if paths.is_empty() { Role::Setup } else { Role::Edit(writes(&paths, &How::Delete)) }
        }
        "cp" | "mv" | "rsync" => copied(call),
        _ => return None,
    })
}

/// The files that a command's redirects write: `(fd, path, append)`.
pub(super) fn redirected(
    call: Option<Call>,
    command: &Command,
    targets: &[(i32, Cow<str>, bool)],
    piped: bool,
) -> Option<Role> {
    let program = call.map_or(":", |call| call.program);
    let authored = !piped
        && (among(program, "echo printf :")
            || program == "cat"
                && call.is_some_and(|call| call.operands("").iter().all(|path| *path == "-")));
    let mut all = Vec::new();
    let mut untold = false;
    for (fd, path, append) in targets.iter().filter(|(_, path, _)| is_file(path)) {
        let how = match (*fd == 1, append) {
            (true, true) if authored => content(call, command).map_or(How::Modify, |text| {
                How::Substitute { old: String::new(), new: text.into_owned() }
            }),
            (true, false) if authored => {
                How::Whole(content(call, command).map(|text| Weight::of(&text)))
            }
            // Text tools rewrite source as often as they save output.
            (true, _) if among(program, "cat sed awk head tail jq git") && is_source(path) => {
                if *append {
                    How::Modify
                } else {
                    How::Whole(None)
                }
            }
            _ => How::Capture,
        };
        untold |= how != How::Capture;
        all.extend(writes(&[path], &how));
    }
    (untold || !all.is_empty()).then_some(Role::Edit(all))
}

/// Whether an edit is more than saved output.
pub(super) fn is_authored(role: &Role) -> bool {
    let Role::Edit(writes) = role else { return false };
    writes.is_empty() || writes.iter().any(|write| write.how != How::Capture)
}

/// Forgets paths that do not mean what they seem to: in a container, or below an unknown folder.
pub(super) fn placed(role: Role, dir: Option<&str>, remote: bool) -> Role {
    match role {
        Role::Check(_) | Role::Look | Role::Wait | Role::Setup => role,
        _ if remote => Role::Unknown,
        Role::Edit(_) | Role::Revert(_) if dir.is_some_and(|dir| told(dir).is_none()) => {
            Role::Unknown
        }
        role => role,
    }
}

pub(super) fn modified(paths: &[&str]) -> Role {
    Role::Edit(writes(paths, &How::Modify))
}

/// The files of a unified diff or of Codex's patch format.
pub fn patched(patch: Option<&str>) -> Role {
    let mut all = Vec::new();
    let mut old = None;
    for line in patch.unwrap_or_default().lines() {
        let in_diff = |marker, side| {
            let path = line.strip_prefix(marker)?.split('\t').next()?.trim();
            Some(path.strip_prefix(side).unwrap_or(path))
        };
        let write = match (old, in_diff("+++ ", "b/")) {
            (Some(path), Some("/dev/null")) => Some((path, How::Delete)),
            (Some(_), Some(path)) => Some((path, How::Modify)),
            _ => match line.split_once(": ") {
                Some(("*** Update File" | "*** Move to", path)) => Some((path, How::Modify)),
                Some(("*** Add File", path)) => Some((path, How::Whole(None))),
                Some(("*** Delete File", path)) => Some((path, How::Delete)),
                _ => None,
            },
        };
        all.extend(write.map(|(path, how)| Write { path: path.trim().to_owned(), how }));
        old = in_diff("--- ", "a/");
    }
    Role::Edit(all)
}

/// A path with no variable, glob or placeholder in it. Brackets pass: web routes are named with them.
pub(super) fn told(path: &str) -> Option<&str> {
    let is_plain = !path.contains(['$', '`', '*', '?', '{', '\n']);
    (!path.is_empty() && (is_plain || path.starts_with("/tmp/"))).then_some(path)
}

/// Build output, caches and logs.
pub fn is_generated(path: &str) -> bool {
    let names = "node_modules target dist __pycache__ .pytest_cache .mypy_cache .ruff_cache \
        .cache .next .turbo .venv venv _build .git .DS_Store";
    path.split('/').any(|part| among(part, names))
        || among(
            path.trim_start_matches("./").trim_end_matches('/'),
            "build out coverage .coverage",
        )
        || among(extension(path), "pyc o log tsbuildinfo egg-info pid")
}

fn is_file(path: &str) -> bool {
    !path.starts_with("/dev/") && !path.starts_with("/proc/") && !among(path, "- NUL nul $null")
}

fn is_source(path: &str) -> bool {
    among(
        extension(path),
        "rs py js jsx ts tsx mjs go java kt cs rb c h cc cpp hpp swift php ex sh css vue svelte \
         toml",
    )
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn writes(paths: &[&str], how: &How) -> Vec<Write> {
    let paths = paths.iter().filter_map(|path| told(path));
    paths.map(|path| Write { path: path.to_owned(), how: how.clone() }).collect()
}

/// What `cat <<EOF` or a plain `echo` writes.
fn content<'a>(call: Option<Call>, command: &'a Command) -> Option<Cow<'a, str>> {
    let call = call?;
    let is_plain = |arg: &&str| !arg.starts_with('-') && !arg.contains(['\\', '$', '`']);
    match call.program {
        "cat" => {
            command.document().filter(|text| !text.dynamic).map(|text| text.value.as_str().into())
        }
        "echo" if call.args.iter().all(is_plain) => Some((call.args.join(" ") + "\n").into()),
        _ => None,
    }
}

pub fn edits_in_place(call: &Call) -> bool {
    let mut clusters = call.args.iter().filter_map(|arg| arg.strip_prefix('-'));
    clusters.any(|cluster| {
        cluster.trim_start_matches(['0', '7', 'p', 'n', 'l', 'a', 'w']).starts_with('i')
    })
}

fn in_place(call: &Call) -> Role {
    let (scripts, paths) = scripts_and_paths(call);
    let extended = call.program != "sed" || call.has_letter('E') || call.has("-r");
    let how = match scripts.as_slice() {
        [script] => super::sed::change(script, extended),
        _ => None,
    };
    Role::Edit(writes(&paths, &how.unwrap_or(How::Modify)))
}

/// The arguments of `sed` or `perl -p`.
pub fn scripts_and_paths<'a>(call: &Call<'a>) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut scripts, mut paths) = (Vec::new(), Vec::new());
    let mut args = call.args.iter().copied().peekable();
    while let Some(arg) = args.next() {
        match arg.strip_prefix('-') {
            // BSD sed takes the backup suffix as a word of its own.
            Some("i") => drop(args.next_if(|suffix| matches!(*suffix, "" | ".bak" | ".orig"))),
            Some("f" | "-expression") => scripts.extend(args.next()),
            Some(flags) if flags.ends_with('e') && !flags.contains(['-', '.']) => {
                scripts.extend(args.next())
            }
            Some(_) => {}
            None => paths.push(arg),
        }
    }
    if scripts.is_empty() && !paths.is_empty() {
        scripts.push(paths.remove(0));
    }
    (scripts, paths)
}

fn copied(call: &Call) -> Role {
    let operands = call.operands("-t --exclude --include -e");
    let (target, sources) = match (call.value("-t"), operands.split_last()) {
        (Some(target), _) => (target, operands.as_slice()),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return Role::Unknown,
    };
    if is_generated(target)
        && (call.program != "mv" || sources.iter().all(|path| is_generated(path)))
    {
        return Role::Setup;
    }
    let mut all = Vec::new();
    for source in sources {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or(source);
        let is_folder = sources.len() > 1
            || call.has("-t")
            || target.ends_with('/')
            || among(target, ". .. /tmp");
        let path = if is_folder {
            format!("{}/{name}", target.trim_end_matches('/'))
        } else {
            target.to_owned()
        };
        if call.program == "mv" {
            all.extend(writes(&[source], &How::Delete));
        }
        all.extend(writes(&[&path], &How::Whole(None)));
    }
    Role::Edit(all)
}
