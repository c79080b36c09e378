//! The wording that a task's pack and a map share.

use derot_text::text::{self, count};

use crate::outline::Symbol;
use crate::source::{self, Source};
use crate::survey::File;
use crate::{Request, Skipped, render};

pub const DAMAGED: &str = "not valid UTF-8, so some characters show as \u{fffd}";

pub fn purpose(request: &Request) -> String {
    // Shorter in a small budget, which it would otherwise fill.
    let task = text::excerpt(&request.task, (request.budget / 8).clamp(20, 120));
    match &request.diff {
        _ if !task.is_empty() => text::code(source::plain(&task).trim_end()),
        Some(_) => "its changes".to_owned(),
        None => "the session's work".to_owned(),
    }
}

/// A range need not end at what is checked out.
pub fn versions(request: &Request) -> &'static str {
    match request.diff.as_ref().is_some_and(|revision| revision.contains("..")) {
        true => " Only the changes come from the range; all other code is the working tree's.",
        false => "",
    }
}

pub fn paths(paths: &[&str]) -> String {
    paths.iter().map(|path| text::code(&render::name(path))).collect::<Vec<_>>().join(", ")
}

pub fn skipped(skipped: &[Skipped], named: usize) -> Option<String> {
    let group = |group: &[Skipped]| {
        let why = group[0].why.words();
        match group.len() <= named.min(3) {
            true => {
                format!("{} ({why})", paths(&group.iter().map(|it| &*it.path).collect::<Vec<_>>()))
            }
            false => format!("{} ({why})", count(group.len(), "file")),
        }
    };
    let groups: Vec<_> = skipped.chunk_by(|a, b| a.why == b.why).map(group).collect();
    (!groups.is_empty()).then(|| format!("Skipped: {}.", groups.join("; ")))
}

/// Names those of the shown files that could not be decoded, so that nobody takes the replacement
/// characters for the file's own and writes them back.
pub fn damaged<'a>(shown: impl Iterator<Item = &'a File>) -> Option<String> {
    let damaged: Vec<_> = shown.filter(|file| file.is_damaged).map(File::path).collect();
    (!damaged.is_empty()).then(|| format!("{}: {DAMAGED}.", paths(&damaged)))
}

/// The `most` symbols of greatest worth, with those that hold them, in the file's order.
pub fn outline(
    path: &str,
    source: &Source,
    most: usize,
    worth: impl Fn(&Symbol) -> f32,
) -> Option<String> {
    let mut best: Vec<_> = source.symbols.iter().map(|symbol| (worth(symbol), symbol)).collect();
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut symbols: Vec<_> =
        best.iter().take(most).flat_map(|it| source.around(it.1.head)).collect();
    symbols.sort_by_key(|symbol| (symbol.head, symbol.depth));
    symbols.dedup_by_key(|symbol| symbol.head);
    let line = |symbol: &&Symbol| {
        format!(
            "{}{} {}\n",
            "  ".repeat(symbol.depth + 1),
            symbol.head + 1,
            source.signature(symbol)
        )
    };
    let lines: String = symbols.iter().map(line).collect();
    let part = match source.symbols.len() {
        all if all > most && all > symbols.len() => {
            format!(" ({} of {all} definitions)", symbols.len())
        }
        _ => String::new(),
    };
    (!lines.is_empty()).then(|| format!("{}{part}\n{lines}", render::name(path)))
}
