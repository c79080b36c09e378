//! Programs that make, change, copy or remove files.

use derot_text::disk::Entry;
use derot_text::paths;
use derot_text::words::among;

use super::sed;
use crate::shell::args::Call;
use crate::shell::check::runners;
use crate::shell::effects::{Change, Operation};
use crate::shell::walk::Walk;
use crate::shell::walk::stream::Stream;
use crate::shell::workspace::is_generated;
use crate::shell::{How, Role};

const MAX_PATCH_BYTES: usize = 1 << 20;

impl Walk<'_> {
    /// Programs whose purpose is to edit. `None` for a program, or a use of one, of another kind.
    pub(super) fn edit_files(&mut self, call: &Call, input: &Stream) -> Option<Role> {
        match call.program {
            "rm" | "unlink" | "rmdir" | "trash" | "rimraf" | "shred" | "Remove-Item" => {
                return Some(self.remove(call.operands("")));
            }
            "cp" | "mv" | "install" | "rsync" | "Copy-Item" | "Move-Item" => {
                return Some(self.copy(call));
            }
            "truncate" => {
                let empties = call.value("-s --size") == Some("0") || call.has("-s0");
                let change = if empties { Change::Whole(String::new()) } else { Change::Opaque };
                self.write(call.operands("-s --size -r"), change);
            }
            "sed" | "gsed" if call.has_letter('i') || call.has("--in-place") => self.in_place(call),
            "perl" | "ruby" if sed::is_in_place(call) => self.in_place(call),
            "sd" if call.operands("").len() > 2 => {
                self.write(call.operands("").into_iter().skip(2), Change::Opaque);
            }
            "awk" | "gawk" if call.has("inplace") => {
                self.write(call.operands("-i -v -F").into_iter().skip(1), Change::Opaque);
            }
            "yq" if call.has("-i --inplace") => {
                self.write(call.args.last().copied(), Change::Opaque)
            }
            "dos2unix" | "unix2dos" | "ed" | "ex" | "vi" | "vim" | "nvim" | "nano"
            | "Set-Content" | "Add-Content" | "Out-File" => {
                self.write(call.operands("-c -Value -Encoding"), Change::Opaque);
            }
            "patch" if call.has("--dry-run") => return Some(Role::Look),
            "patch" => match call.operands("-p -i -d -o -F").first() {
                Some(path) => self.write([*path], Change::Opaque),
                None => self.patch(call.value("-i --input"), input),
            },
            "apply_patch" | "applypatch" => match call.args.first() {
                Some(text) if input.text.is_none() => self.apply(text),
                _ => self.patch(None, input),
            },
            _ => return None,
        }
        Some(Role::Edit(Vec::new()))
    }

    /// Programs that write files on the way to something else, and so keep their own role.
    pub(super) fn write_in_passing(&mut self, call: &Call, input: &Stream) -> Option<Stream> {
        // These leave the content, or its meaning, as it was. Only guards hear of them.
        let touch = Operation::Write(Change::Append(String::new()));
        match call.program {
            "touch" => drop(self.note_all(call.operands("-d -t -r"), &touch)),
            "mkdir" => {
                // `mkdir -p` of a folder that is there does nothing.
                let mut new = call.operands("-m");
                new.retain(|path| self.workspace.disk.entry(&self.locate(path)) != Entry::Folder);
                self.note_all(new, &touch);
            }
            "chmod" | "chown" | "chgrp" => {
                let operands = call.args.iter().filter(|arg| !among(arg, "-R -v -f -h --"));
                self.note_all(operands.skip(1).copied(), &touch);
            }
            "ln" => drop(self.copy(call)),
            "tee" | "sponge" => {
                self.save(call.operands(""), input, call.has("-a --append"));
                return Some(if call.program == "tee" { input.clone() } else { Stream::default() });
            }
            "dd" => {
                let from = call.value("if").map_or_else(|| input.clone(), |path| self.read([path]));
                let Some(path) = call.value("of") else { return Some(from) };
                self.save([path], &from, false);
            }
            "curl" => self.save(call.values("-o --output"), &Stream::default(), false),
            "wget" => self.save(call.values("-O --output-document -P"), &Stream::default(), false),
            "unzip" => self.save(call.values("-d"), &Stream::default(), false),
            "tar" if call.has_letter('x') || call.args.first()?.starts_with('x') => {
                self.save(call.values("-C --directory"), &Stream::default(), false);
            }
            _ if self.for_guards && runners::role(call)? == Role::Format => {
                let named = call.operands("--config -c --ignore-path --exclude --manifest-path");
                let paths = named.into_iter().filter(|arg| arg.contains(['/', '.']));
                self.note_all(paths, &Operation::Write(Change::Opaque));
            }
            _ => return None,
        }
        Some(Stream::default())
    }

    pub(super) fn save<'p>(
        &mut self,
        paths: impl IntoIterator<Item = &'p str>,
        stream: &Stream,
        append: bool,
    ) {
        for path in paths.into_iter().filter(|path| *path != "-") {
            self.fill(self.locate(path), stream, append);
        }
    }

    /// Removing build output is no edit.
    pub(super) fn remove(&mut self, paths: Vec<&str>) -> Role {
        let (litter, work): (Vec<_>, Vec<_>) = paths.iter().partition(|path| is_generated(path));
        let role = if work.is_empty() { Role::Setup } else { Role::Edit(Vec::new()) };
        self.note_all(litter, &Operation::Write(Change::Remove));
        self.write(work, Change::Remove);
        role
    }

    pub(super) fn copy(&mut self, call: &Call) -> Role {
        let mut sources = call.operands("-t --target-directory -m -o -g -e --exclude --include");
        let named = call.value("-t --target-directory").filter(|_| call.program != "rsync");
        let Some(target) = named.or_else(|| sources.pop()) else { return Role::Unknown };
        if call.has("--dry-run") {
            return Role::Look;
        }
        let folder = self.locate(target);
        let is_folder = named.is_some()
            || sources.len() > 1
            || target.ends_with('/')
            || among(target, ". .. ~ /tmp")
            || self.workspace.disk.entry(&folder) == Entry::Folder;
        let moves = among(call.program, "mv Move-Item");
        // Build output, or a folder on another machine.
        let is_litter = is_generated(target)
            && (!moves || sources.iter().all(|it| is_generated(it)))
            || call.program == "rsync" && target.contains(':');
        for source in sources {
            let from = self.locate(source);
            let only_inside =
                source.ends_with("/.") || call.program == "rsync" && source.ends_with('/');
            let to = match is_folder && !only_inside {
                true => format!("{folder}/{}", paths::file_name(&from)),
                false => folder.clone(),
            };
            // What the disk holds now says nothing about a file that this line has written.
            let is_new = self.effects.accesses.iter().rev().take(64).any(|it| it.path == from);
            let takes = !moves && call.program != "ln";
            let content =
                self.note(from.clone(), if takes { Operation::Read } else { Operation::Peek });
            if moves {
                self.remove(vec![source]);
            }
            self.carry(&to, &content);
            let change = if is_new { Change::Opaque } else { Change::Copy(from) };
            match call.program {
                _ if to.starts_with("/dev/") => self.fill(to, &Stream::of(content), false),
                _ if is_litter => drop(self.note(to, Operation::Write(change))),
                "ln" => self.write_as(to, change, How::Capture),
                _ => self.write_as(to, change, How::Whole(None)),
            }
        }
        if is_litter { Role::Setup } else { Role::Edit(Vec::new()) }
    }

    /// Applies the patch in a file, or else on standard input.
    pub(super) fn patch(&mut self, file: Option<&str>, input: &Stream) {
        let piped = || Some(self.effects.accesses[*input.content.first()?].path.clone());
        let file = file.map(|path| self.locate(path)).or_else(piped);
        let text = file.and_then(|path| self.workspace.disk.head(&path, MAX_PATCH_BYTES));
        self.apply(text.as_deref().or(input.text.as_deref()).unwrap_or_default());
    }

    /// A unified diff, or Codex's patch format.
    fn apply(&mut self, patch: &str) {
        self.spend(patch.len() >> 10);
        let mut old = None;
        for line in patch.lines() {
            let in_diff = |marker, side| {
                let path = line.strip_prefix(marker)?.split('\t').next()?.trim();
                Some(path.strip_prefix(side).unwrap_or(path))
            };
            match (old, in_diff("+++ ", "b/"), line.split_once(": ")) {
                (Some(path), Some("/dev/null"), _) | (_, _, Some(("*** Delete File", path))) => {
                    self.write([path.trim()], Change::Remove);
                }
                (Some(_), Some(path), _)
                | (_, _, Some(("*** Add File" | "*** Update File" | "*** Move to", path))) => {
                    self.write([path.trim()], Change::Opaque);
                }
                _ => {}
            }
            old = in_diff("--- ", "a/");
        }
    }

    fn in_place(&mut self, call: &Call) {
        let (scripts, paths) = sed::scripts_and_paths(call);
        let extended = call.program != "sed" || call.has_letter('E') || call.has("-r");
        let change = match scripts.as_slice() {
            [script] if self.spend((script.len() * paths.len()) >> 12) => {
                sed::change(script, extended)
            }
            _ => None,
        };
        self.write(paths, change.unwrap_or(Change::Opaque));
    }
}
