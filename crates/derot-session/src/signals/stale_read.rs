//! `stale-read`: the agent acts on a version of a file that has been replaced.

use derot_text::bounded::Latest;
use derot_text::{hash, paths, text};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Action, Call, Change, Event, Kind, Place, Status, ToolResult};
use crate::ledger::calls::Class;
use crate::ledger::{Fact, Ledger};

const MISMATCHES: [&str; 7] = [
    "String to replace not found",
    "Failed to find expected lines",
    "Failed to find context",
    "could not find the string",
    "oldString not found",
    "Could not find oldString",
    "No match found",
];
const REFUSALS: [&str; 3] = ["modified since", "unexpectedly modified", "has been modified"];

pub static INFO: Info = Info {
    name: "stale-read",
    kind: SignalKind::Fault,
    points_to: Rot::Clash,
    preview: true,
    speaks: false,
    summary: "the agent acts on a version of a file that has since been replaced",
    fires: "An edit fails because the file has changed since the agent read it, or because it \
        quotes lines that an earlier edit took out. Or the agent writes a whole file over \
        one that changed after its last read.",
    quiet: &[
        "an edit that misquotes a file which has not changed",
        "a file that was read again after the change",
    ],
    recovers: "The file is read again or an edit to it succeeds; for a file written over, fifteen \
        calls go by.",
    grave: None,
    next: "Have the agent read the file again; if it wrote over it, check the diff for lost \
        work.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StaleRead {
    files: Latest<File, 30>,
    /// Hashes of the lines that edits took out, each with its file.
    removed: Latest<u64, 200>,
    /// Edits that wait for their results.
    open: Latest<Attempt, 8>,
    found: Recent<15>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct File {
    path: String,
    read: Place,
    replaced: Option<Evidence>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Attempt {
    id: String,
    path: String,
    is_whole: bool,
    removes: Vec<u64>,
    adds: Vec<u64>,
    quotes_removed: bool,
}

pub(super) fn is_mismatch(error: &str) -> bool {
    MISMATCHES.iter().any(|words| text::head(error, 300).contains(words))
}

impl Signal for StaleRead {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match &event.kind {
            Kind::Call(call) => self.call(call, ledger),
            Kind::Result(result) => self.result(result, &event.place, ledger),
            Kind::FileChanged { path } => {
                let path = ledger.about.locate(&ledger.about.cwd, path);
                self.replace(
                    Some(&path),
                    Evidence::at(&event.place, "it was changed from outside"),
                );
            }
            _ => {}
        }
    }

    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let latest = || ledger.calls.latest.clone().unwrap_or_default();
        match fact {
            Fact::TreeReplaced | Fact::Restored => {
                self.replace(None, Evidence::quoting(&latest(), "git changed the files"))
            }
            Fact::Edited(edit) if !edit.is_exact && edit.diff.summary.is_empty() => {
                self.replace(Some(&edit.path), Evidence::new(&edit.mark, "a command changed it"))
            }
            Fact::Finished(call) if call.class == Class::Look => {
                let read = ledger.files.read.last().map(|(path, _)| path);
                if let Some(path) = read.filter(|path| call.label.contains(paths::file_name(path)))
                {
                    self.know(path, &call.mark.place);
                }
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl StaleRead {
    fn know(&mut self, path: &str, place: &Place) {
        self.files.retain(|file| file.path != path);
        self.files.push(File { path: path.to_owned(), read: place.clone(), replaced: None });
        self.found.settle(|subject| subject == hash::of(path));
    }

    fn replace(&mut self, path: Option<&str>, how: Evidence) {
        let files = self.files.iter_mut().filter(|file| path.is_none_or(|path| path == file.path));
        files.for_each(|file| file.replaced = Some(how.clone()));
    }

    fn call(&mut self, call: &Call, ledger: &Ledger) {
        let Action::Edit(edits) = &call.action else { return };
        let [edit] = &edits[..] else { return };
        let path = ledger.about.locate(&ledger.about.cwd, &edit.path);
        let (file, mut old, mut new) = (hash::of(&path), Vec::new(), Vec::new());
        let lines = |text: &str| -> Vec<u64> {
            let telling = text.lines().map(str::trim).filter(|line| line.len() >= 12).take(40);
            telling.map(|line| hash::chain(file, line)).collect()
        };
        if let Change::Replace(hunks) = &edit.change {
            for hunk in hunks.iter().take(8) {
                old.extend(lines(&hunk.old));
                new.extend(lines(&hunk.new));
            }
        }
        let quotes_removed = old.iter().any(|line| self.removed.contains(line));
        old.retain(|line| !new.contains(line));
        let (id, is_whole) =
            (text::excerpt(&call.id, 200), matches!(edit.change, Change::Write(_)));
        self.open.push(Attempt { id, path, is_whole, removes: old, adds: new, quotes_removed });
    }

    fn result(&mut self, result: &ToolResult, place: &Place, ledger: &Ledger) {
        let Some(edit) = self.open.take(|edit| edit.id == result.id) else { return };
        let (path, file) = (&edit.path, self.files.iter().find(|file| file.path == edit.path));
        let replaced = file.and_then(|file| file.replaced.clone());
        let read = file.map(|file| Evidence::quoting(&file.read, &format!("last saw {path}")));
        let before = read.into_iter().chain(replaced.clone());
        let story = |last: &str| before.chain([Evidence::quoting(place, last)]).collect();
        let error = text::head(&result.output, 300);
        match result.status {
            Status::Failed
                if REFUSALS.iter().any(|words| error.contains(words))
                    || is_mismatch(error) && (replaced.is_some() || edit.quotes_removed) =>
            {
                let message =
                    format!("an edit failed, since {path} was no longer as the agent had it");
                self.found.add(hash::of(path), message, story(error), ledger);
            }
            Status::Ok => {
                if edit.is_whole && replaced.is_some() {
                    let message =
                        format!("wrote over {path}, which had changed since the agent saw it");
                    self.found.add(hash::of(&message), message, story("wrote all of it"), ledger);
                }
                self.found.settle(|subject| subject == hash::of(path));
                if edit.is_whole {
                    self.know(path, place);
                }
                self.removed.retain(|line| !edit.adds.contains(line));
                edit.removes.into_iter().for_each(|line| self.removed.push(line));
            }
            _ => {}
        }
    }
}
