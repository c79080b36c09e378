//! Reads the patches of `apply_patch`, and the diffs that Codex logs once one has applied.

use std::collections::BTreeMap;

use derot_session::event::{Change, FileEdit, Hunk};
use serde::Deserialize;

use crate::raw::Raw;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "\n*** End Patch";

/// The edits of a patch, whose relative paths start from `dir`.
pub fn parse(patch: &str, dir: Option<&str>) -> Vec<FileEdit> {
    let mut edits = Vec::new();
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((verb, path)) = file_header(line) else { continue };
        let moved = lines.next_if(|line| line.starts_with("*** Move to: "));
        let moved = moved.and_then(|line| line.split_once(": ")).map(|(_, to)| under(dir, to));
        let in_body = |line: &&str| file_header(line).is_none() && line.trim() != END.trim();
        let body = std::iter::from_fn(|| lines.next_if(in_body));
        let path = under(dir, path);
        match verb {
            "Add" => {
                let content = body.filter_map(|line| line.strip_prefix('+'));
                edits.push(FileEdit { path, change: Change::Write(text_of(content)) });
            }
            "Delete" => edits.push(FileEdit { path, change: Change::Delete }),
            _ => update(path, moved, hunks(body), &mut edits),
        }
    }
    edits
}

/// The edits in the `changes` of a patch that was tried.
pub fn changes(changes: Raw<'_>) -> Vec<FileEdit> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Logged {
        r#type: String,
        content: Option<String>,
        unified_diff: String,
        move_path: Option<String>,
    }
    let mut edits = Vec::new();
    for (path, logged) in changes.get::<BTreeMap<String, Logged>>().unwrap_or_default() {
        match (logged.r#type.as_str(), logged.content) {
            ("add", Some(content)) => edits.push(FileEdit { path, change: Change::Write(content) }),
            ("delete", _) => edits.push(FileEdit { path, change: Change::Delete }),
            _ => {
                let diff = logged.unified_diff.lines().skip_while(|line| !line.starts_with("@@"));
                update(path, logged.move_path, hunks(diff), &mut edits);
            }
        }
    }
    edits
}

/// A patch given to `apply_patch` on a command line.
pub struct Embedded {
    pub edits: Vec<FileEdit>,
    /// The command does nothing else.
    pub alone: bool,
}

pub fn in_command(command: &str, cwd: Option<&str>) -> Option<Embedded> {
    let (before, rest) = command.split_once(BEGIN)?;
    let (patch, after) = rest.rsplit_once(END)?;
    let (lead, _) =
        before.rsplit_once("apply_patch").or_else(|| before.rsplit_once("applypatch"))?;
    let cd = lead.trim().strip_prefix("cd ").and_then(|lead| lead.strip_suffix("&&"));
    let cd = cd.filter(|dir| !dir.contains(['&', ';', '\n', '|']));
    let dir = cd.map(|dir| under(cwd, dir.trim().trim_matches(['"', '\''])));
    let edits = parse(patch, dir.as_deref().or(cwd));
    // One word may follow: the end of the here-document or of the quotes.
    let alone = (cd.is_some() || lead.trim().is_empty()) && after.split_whitespace().count() <= 1;
    (!edits.is_empty()).then_some(Embedded { edits, alone })
}

fn file_header(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("*** ")?.split_once(" File: ")
}

fn under(dir: Option<&str>, path: &str) -> String {
    let path = path.trim();
    let absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    match dir.filter(|dir| !absolute && !matches!(*dir, "" | ".")) {
        Some(dir) => format!("{}/{path}", dir.trim_end_matches('/')),
        None => path.to_owned(),
    }
}

fn update(path: String, moved: Option<String>, hunks: Vec<Hunk>, edits: &mut Vec<FileEdit>) {
    let change = if hunks.is_empty() { Change::Opaque } else { Change::Replace(hunks) };
    match moved.filter(|to| *to != path) {
        Some(to) => {
            edits.push(FileEdit { path, change: Change::Delete });
            edits.push(FileEdit { path: to, change });
        }
        None => edits.push(FileEdit { path, change }),
    }
}

fn hunks<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Hunk> {
    let lines: Vec<_> = lines.filter(|line| !line.starts_with(['\\', '*'])).collect();
    let changed = |line: &str| line.starts_with(['+', '-']);
    let mut hunks = Vec::new();
    for section in lines.split(|line| line.starts_with("@@")) {
        let runs: Vec<_> = section.chunk_by(|a, b| changed(a) == changed(b)).collect();
        for (at, _) in runs.iter().enumerate().filter(|(_, run)| changed(run[0])) {
            let around = runs[at.saturating_sub(1)..runs.len().min(at + 2)].concat();
            let without = |sign: char| {
                let kept = around.iter().filter(|line| !line.starts_with(sign));
                text_of(kept.map(|line| line.strip_prefix([' ', '+', '-']).unwrap_or(line)))
            };
            hunks.push(Hunk { old: without('+'), new: without('-') });
        }
    }
    hunks
}

fn text_of<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(|line| [line, "\n"]).collect()
}
