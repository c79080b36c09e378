//! Programs that make, change, copy or remove files.

use derot_shell::shell::args::Call;
use derot_shell::shell::{How, Role, edits, sed};
use derot_text::paths;
use derot_text::words::among;

use super::{Stream, Walk};
use crate::event::Hunk;
use crate::guard::Entry;
use crate::guard::deeds::{Act, Edit};

const MAX_PATCH_BYTES: usize = 1 << 20;

impl Walk<'_, '_> {
    /// `None` for a program, or a use of one, that is not of this kind.
    pub(super) fn change_files(&mut self, call: &Call, input: &Stream) -> Option<Stream> {
        let untouched = || Edit::Append(String::new());
        Some(match call.program {
            "rm" | "unlink" | "rmdir" | "trash" | "rimraf" | "shred" | "Remove-Item" => {
                self.write(call.operands(""), Edit::Remove)
            }
            "cp" | "mv" | "ln" | "install" | "rsync" | "Copy-Item" | "Move-Item" => self.copy(call),
            "touch" => self.write(call.operands("-d -t -r"), untouched()),
            "mkdir" => {
                // `mkdir -p` of a folder that is there does nothing.
                let mut new = call.operands("-m");
                new.retain(|path| self.scene.disk.entry(&self.locate(path)) != Entry::Folder);
                self.write(new, untouched())
            }
            "chmod" | "chown" | "chgrp" => {
                let operands = call.args.iter().filter(|arg| !among(arg, "-R -v -f -h --"));
                self.write(operands.skip(1).copied(), untouched())
            }
            "truncate"
                if call.value("-s --size").is_some_and(|size| size == "0") || call.has("-s0") =>
            {
                self.write(call.operands("-s --size"), Edit::Whole(String::new()))
            }
            "truncate" => self.write(call.operands("-s --size -r"), Edit::Opaque),
            "tee" | "sponge" => {
                for path in call.operands("") {
                    self.fill(self.locate(path), input, call.has("-a --append"));
                }
                if call.program == "tee" { input.clone() } else { Stream::default() }
            }
            "dd" => {
                let from = call.value("if").map_or_else(|| input.clone(), |path| self.read([path]));
                let Some(path) = call.value("of") else { return Some(from) };
                self.fill(self.locate(path), &from, false);
                Stream::default()
            }
            "sed" | "gsed" if call.has_letter('i') || call.has("--in-place") => self.in_place(call),
            "perl" | "ruby" if edits::edits_in_place(call) => self.in_place(call),
            "sd" => self.write(call.operands("").into_iter().skip(2), Edit::Opaque),
            "awk" | "gawk" if call.has("inplace") => {
                self.write(call.operands("-i -v -F").into_iter().skip(1), Edit::Opaque)
            }
            "yq" if call.has("-i --inplace") => self.write(call.args.last().copied(), Edit::Opaque),
            "dos2unix" | "unix2dos" | "ed" | "ex" | "vi" | "vim" | "nvim" | "nano"
            | "Set-Content" | "Add-Content" | "Out-File" => {
                self.write(call.operands("-c -Value -Encoding"), Edit::Opaque)
            }
            "patch" if call.has("--dry-run") => Stream::default(),
            "patch" => match call.operands("-p -i -d -o -F").first() {
                Some(path) => self.write([*path], Edit::Opaque),
                None => self.patch(call.value("-i --input"), input),
            },
            "apply_patch" | "applypatch" => {
                let text = call.args.first().map(|text| (*text).to_owned());
                self.patch(None, &Stream { text: text.or(input.text.clone()), ..Stream::default() })
            }
            "curl" => self.write(call.values("-o --output"), Edit::Opaque),
            "wget" => self.write(call.values("-O --output-document -P"), Edit::Opaque),
            "unzip" => self.write(call.values("-d"), Edit::Opaque),
            "tar" if call.has_letter('x') || call.args.first()?.starts_with('x') => {
                self.write(call.values("-C --directory"), Edit::Opaque)
            }
            _ if derot_shell::shell::check::runners::role(call)? == Role::Format => {
                let named = call.operands("--config -c --ignore-path --exclude --manifest-path");
                self.write(named.into_iter().filter(|arg| arg.contains(['/', '.'])), Edit::Opaque)
            }
            _ => return None,
        })
    }

    pub(super) fn copy(&mut self, call: &Call) -> Stream {
        let mut sources = call.operands("-t --target-directory -m -o -g -e --exclude --include");
        let named = call.value("-t --target-directory").filter(|_| call.program != "rsync");
        let Some(target) = named.or_else(|| sources.pop()) else { return Stream::default() };
        if call.has("--dry-run") {
            return Stream::default();
        }
        let folder = self.locate(target);
        let is_folder = named.is_some()
            || sources.len() > 1
            || target.ends_with('/')
            || among(target, ". .. ~ /tmp")
            || self.scene.disk.entry(&folder) == Entry::Folder;
        for source in sources {
            let from = self.locate(source);
            let only_inside =
                source.ends_with("/.") || call.program == "rsync" && source.ends_with('/');
            let to = match is_folder && !only_inside {
                true => format!("{folder}/{}", paths::file_name(&from)),
                false => folder.clone(),
            };
            let act = match call.program {
                "mv" | "Move-Item" => Act::Write(Edit::Remove),
                "ln" => Act::Peek,
                _ => Act::Read,
            };
            let content = self.note(from.clone(), act);
            if to.starts_with("/dev/") {
                self.fill(to, &Stream::of(content), false);
            } else {
                self.carry(&to, &content);
                let is_new =
                    self.deeds.accesses.iter().rev().skip(1).take(64).any(|a| a.path == from);
                // What the disk holds now says nothing about a file that this line writes.
                self.note(to, Act::Write(if is_new { Edit::Opaque } else { Edit::Copy(from) }));
            }
        }
        Stream::default()
    }

    /// Applies the patch in a file, or else on standard input.
    pub(super) fn patch(&mut self, file: Option<&str>, input: &Stream) -> Stream {
        let piped = || Some(self.deeds.accesses[*input.content.first()?].path.clone());
        let file = file.map(|path| self.locate(path)).or_else(piped);
        let text = file.and_then(|path| self.scene.disk.head(&path, MAX_PATCH_BYTES));
        let text = text.as_deref().or(input.text.as_deref());
        self.spend(text.map_or(0, str::len) >> 10);
        if let Role::Edit(writes) = edits::patched(text) {
            for write in writes {
                let edit = if write.how == How::Delete { Edit::Remove } else { Edit::Opaque };
                self.write([write.path.as_str()], edit);
            }
        }
        Stream::default()
    }

    fn in_place(&mut self, call: &Call) -> Stream {
        let (scripts, paths) = edits::scripts_and_paths(call);
        let extended = call.program != "sed" || call.has_letter('E') || call.has("-r");
        let edit = match scripts.as_slice() {
            [script] if script.len() <= 4096 => {
                cut(script).or_else(|| match sed::change(script, extended)? {
                    How::Substitute { old, new } => Some(Edit::Replace(vec![Hunk { old, new }])),
                    _ => None,
                })
            }
            _ => None,
        };
        self.write(paths, edit.unwrap_or(Edit::Opaque))
    }
}

/// `5d`, `3,7d` or `3,$d`.
fn cut(script: &str) -> Option<Edit> {
    let lines = script.strip_suffix('d')?;
    let (first, last) = lines.split_once(',').unwrap_or((lines, lines));
    Some(Edit::Cut(first.parse().ok()?, if last == "$" { usize::MAX } else { last.parse().ok()? }))
}
