//! What flows between commands and files, and the one place where reads and writes are noted.
//!
//! What a command reads travels on as a `Stream` through pipes, variables and files. Only what
//! reaches the line's own output is `shown`.

use std::collections::BTreeSet;

use derot_text::diff::Weight;
use derot_text::paths::{self, Nature};
use derot_text::words::among;

use super::{Context, START, Walk};
use crate::shell::effects::{Change, FileAccess, Operation};
use crate::shell::syntax::{Redirect, Unread};
use crate::shell::{How, Write};

pub(super) const MAX_NAMES: usize = 8192;
const MAX_ACCESSES: usize = 32_768;
const MAX_WRITES: usize = 1024;
const MAX_COPIES: usize = 256;

/// Reads, by their place among the accesses.
pub(super) type Content = BTreeSet<usize>;

/// What is known of a command's input or output, or of a variable's value.
#[derive(Debug, Clone, Default)]
pub(super) struct Stream {
    pub content: Content,
    /// The paths that it lists.
    pub names: Vec<String>,
    /// All of it, where the line spells it out.
    pub text: Option<String>,
    pub origin: Origin,
    /// As input, it comes from a pipe or a redirect and not from the terminal.
    pub is_given: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    #[default]
    Program,
    /// The agent wrote it on the line, but `text` may be missing or differ in its expansions.
    Typed,
    /// `text` is exactly what the agent wrote.
    Exact,
}

impl Stream {
    pub fn of(content: Content) -> Self {
        Self { content, ..Self::default() }
    }

    pub fn listing(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn exact(text: String) -> Self {
        Self { text: Some(text), origin: Origin::Exact, ..Self::default() }
    }

    /// The outputs of several commands, one after another.
    pub fn joined(streams: impl IntoIterator<Item = Self>) -> Self {
        let then = |mut all: Self, next: Self| {
            all.content.extend(next.content);
            all.names.extend(next.names);
            all.names.truncate(MAX_NAMES);
            Self { text: None, origin: all.origin.min(next.origin).min(Origin::Typed), ..all }
        };
        streams.into_iter().reduce(then).unwrap_or_default()
    }

    /// What `xargs` or `read` would take for paths.
    pub fn listed(&self) -> Vec<String> {
        match self.text.as_ref().filter(|_| self.names.is_empty()) {
            Some(text) => text.split_whitespace().take(MAX_NAMES).map(str::to_owned).collect(),
            None => self.names.clone(),
        }
    }
}

impl Walk<'_> {
    /// Runs a command with its input and output redirected.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        input: &Stream,
        context: &Context,
        run: impl FnOnce(&mut Self, &Stream) -> Stream,
    ) -> Stream {
        let (mut own_input, mut targets) = (None, Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    let paths = self.expand(std::slice::from_ref(word), context);
                    let read = self.read(paths.all.iter().map(AsRef::as_ref));
                    // `< <(command)` is that command's output.
                    own_input = Some(Stream::joined([read, paths.substituted()]));
                }
                Redirect::Document(word) => own_input = Some(self.document(word, context)),
                Redirect::Write { fd, target, append } => {
                    let paths = self.expand(std::slice::from_ref(target), context).all;
                    targets.extend(paths.first().map(|path| (*fd, self.locate(path), *append)));
                }
                Redirect::Merge { .. } => {}
            }
        }
        let own_input = own_input.map(|input| Stream { is_given: true, ..input });
        let mut output = run(self, own_input.as_ref().unwrap_or(input));
        for (fd, path, append) in targets {
            let sent = if fd == 1 { std::mem::take(&mut output) } else { Stream::default() };
            self.fill(path, &sent, append);
        }
        output
    }

    pub(super) fn locate(&self, path: &str) -> String {
        let dir = if self.shell.remote { "$container" } else { &self.shell.dir };
        self.workspace.locate(dir, path)
    }

    /// Tells guards of an access to a located path, and returns it as content.
    pub(super) fn note(&mut self, path: String, operation: Operation) -> Content {
        let mut content = self.copies.get(&path).cloned().unwrap_or_default();
        if self.effects.accesses.len() >= MAX_ACCESSES {
            self.leave_unread(Unread::TooLarge);
        } else if self.for_guards && !path.starts_with("/dev/") {
            content.insert(self.effects.accesses.len());
            self.effects.accesses.push(FileAccess::new(path, operation));
        }
        content
    }

    pub(super) fn note_all<'p>(
        &mut self,
        paths: impl IntoIterator<Item = &'p str>,
        operation: &Operation,
    ) -> Stream {
        let mut content = Content::new();
        for path in paths {
            if self.for_guards && !matches!(path, "" | "-") {
                content.extend(self.note(self.locate(path), operation.clone()));
            }
        }
        Stream::of(content)
    }

    pub(super) fn read<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> Stream {
        self.note_all(paths, &Operation::Read)
    }

    pub(super) fn write<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>, change: Change) {
        for path in paths.into_iter().filter(|path| !matches!(*path, "" | "-")) {
            self.write_as(self.locate(path), change.clone(), How::of(&change));
        }
    }

    /// Tells both guards and the ledger of a write to a located path.
    pub(super) fn write_as(&mut self, path: String, change: Change, how: How) {
        let is_device = path.starts_with("/dev/")
            || path.starts_with("/proc/")
            || among(paths::file_name(&path), "NUL nul $null");
        if !is_device && self.writes.len() < MAX_WRITES {
            let own = if self.shell.remote { "$container" } else { from_start(&path) };
            self.writes.push(Write { path: own.to_owned(), how });
        }
        self.note(path, Operation::Write(change));
    }

    /// Sends a stream to a located file.
    pub(super) fn fill(&mut self, path: String, stream: &Stream, append: bool) {
        if among(&path, "/dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2") {
            return self.show(stream);
        }
        let text = stream.text.clone().filter(|text| self.spend(text.len() >> 12));
        let how = match (stream.origin, &text) {
            (Origin::Program, _) if !is_source(paths::file_name(&path)) => How::Capture,
            (Origin::Exact, Some(text)) if append => {
                How::Substitute { old: String::new(), new: text.clone() }
            }
            (Origin::Exact, Some(text)) => How::Whole(Some(Weight::of(text))),
            _ if append => How::Modify,
            _ => How::Whole(None),
        };
        let change =
            text.map_or(Change::Opaque, if append { Change::Append } else { Change::Whole });
        self.carry(&path, &stream.content);
        self.write_as(path, change, how);
    }

    /// Notes that a file now holds what was read from others.
    pub(super) fn carry(&mut self, path: &str, content: &Content) {
        if !content.is_empty() && !path.starts_with("/dev/") && self.copies.len() < MAX_COPIES {
            self.copies.entry(path.to_owned()).or_default().extend(content);
        }
    }

    pub(super) fn show(&mut self, stream: &Stream) {
        stream.content.iter().for_each(|at| self.effects.accesses[*at].shown = true);
    }
}

/// A located path as a step gives it: relative, if the line's own folder is not known.
pub(super) fn from_start(path: &str) -> &str {
    paths::below(START, path).unwrap_or(path)
}

fn is_source(name: &str) -> bool {
    matches!(paths::nature(name), Nature::Source | Nature::Test) || name.ends_with(".toml")
}
