//! A session's changes, and how a new one bears on them. It goes by lines and names, and parses no
//! language: a definition is a name after a keyword, or one assigned at the margin.

use std::collections::BTreeSet;

use derot_text::paths::{self, Nature};
use derot_text::time::{self, Millis};
use derot_text::words::among;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::Settings;

/// The folder in `.derot/local/` that holds a folder for each session.
pub const FOLDER: &str = "changes";
/// Of each kind of thing that is remembered of one change.
const MAX_MARKS: usize = 200;
const MAX_NAMES: usize = 30;
const DEFINERS: &str = "fn def func fun function class struct enum trait interface type";
/// Indented, these make locals.
const BINDERS: &str = "const let var val static exports";
const MODIFIERS: &str = "pub crate super export default async unsafe public private protected \
    abstract final module mut data";
/// So many files define these that a match says nothing.
const COMMON: &str = "new main init __init__ default from run get set fmt test setup self name \
    value data result error Error Result exports";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// Where the diffs and `changes.md` are, below the local folder.
    pub folder: Option<String>,
    pub total: u32,
    pub kept: Vec<Change>,
    /// Edits since the last checkpoint; `None` before the first.
    pub unsaved: Option<u32>,
    /// The user knows that checkpoints fail.
    pub warned: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    pub number: u32,
    pub path: String,
    /// Its line in `changes.md`.
    entry: String,
    /// Hashes of the lines that it wrote and that still stand, and of the names in them.
    lines: BTreeSet<u32>,
    uses: BTreeSet<u32>,
    defines: BTreeSet<String>,
    /// Hashes of the links to it that the model has been told of.
    told: BTreeSet<u32>,
}

/// The lines that an edit takes out of a file and puts in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Delta {
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// The earlier change, and its file.
    pub number: u32,
    pub path: String,
    pub tie: Tie,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tie {
    /// The edit replaces lines that the change wrote.
    Overlaps,
    /// The edit uses a name whose definition the change wrote or removed.
    Needs(String),
    /// The edit alters the definition of a name that the change uses.
    NeededBy(String),
}

impl Changes {
    /// Newest first.
    pub fn links(&self, path: &str, delta: &Delta) -> Vec<Link> {
        let (gone, altered) = (line_marks(&delta.removed), definitions(path, &delta.removed));
        let mut used = name_marks(path, &delta.added);
        for own in definitions(path, &delta.added) {
            used.remove(&mark(&own));
        }
        let mut links = Vec::new();
        for change in self.kept.iter().rev() {
            let tie = if change.path == path {
                (!change.lines.is_disjoint(&gone)).then_some(Tie::Overlaps)
            } else {
                // Only the latest definition counts.
                let needed = change.defines.iter().find(|name| used.remove(&mark(name)));
                let needs = altered.iter().find(|name| change.uses.contains(&mark(name)));
                needed.cloned().map(Tie::Needs).or(needs.cloned().map(Tie::NeededBy))
            };
            links.extend(tie.map(|tie| Link {
                number: change.number,
                path: change.path.clone(),
                tie,
            }));
        }
        links
    }

    /// Those of the links from `path` that the model has not heard of; it now has.
    pub fn news(&mut self, path: &str, mut links: Vec<Link>) -> Vec<Link> {
        links.retain(|link| {
            let change = self.kept.iter_mut().find(|change| change.number == link.number);
            change.is_some_and(|change| change.told.insert(mark(&format!("{path} {}", link.tie))))
        });
        links
    }

    /// `delta` is the reason where there is no diff. Returns the numbers that are kept no longer.
    pub fn record(
        &mut self,
        path: &str,
        delta: Result<&Delta, &str>,
        now: Millis,
        settings: &Settings,
    ) -> Vec<u32> {
        self.total += 1;
        let mut change = Change { number: self.total, path: path.to_owned(), ..Change::default() };
        let what = match delta {
            Ok(delta) => {
                let mut what = summary(self.total, delta);
                for Link { number, tie, .. } in self.links(path, delta).iter().take(8) {
                    what += &format!("\n  - change {number}: {tie}");
                }
                let gone = line_marks(&delta.removed);
                for earlier in self.kept.iter_mut().filter(|earlier| earlier.path == path) {
                    earlier.lines.retain(|line| !gone.contains(line));
                }
                change.lines = line_marks(&delta.added).into_iter().take(MAX_MARKS).collect();
                change.defines = definitions(path, &delta.added);
                change.uses = name_marks(path, &delta.added).into_iter().take(MAX_MARKS).collect();
                change.defines.iter().for_each(|own| _ = change.uses.remove(&mark(own)));
                change.defines.extend(definitions(path, &delta.removed));
                what
            }
            Err(reason) => format!("no diff, as {reason}"),
        };
        let (name, when) = (text::code(&text::excerpt(path, 200)), time::date_time(now));
        change.entry = format!("- {}. {name}, {}: {what}", self.total, when.unwrap_or_default());
        self.kept.push(change);
        let excess = self.kept.len().saturating_sub(settings.keep_diffs as usize);
        self.kept.drain(..excess).map(|change| change.number).collect()
    }

    /// The text of `changes.md`.
    pub fn log(&self) -> String {
        let mut log = "# Changes\n\nOldest first. derot writes this file anew after each edit.\n\n"
            .to_owned();
        let dropped = (self.total as usize).saturating_sub(self.kept.len());
        if dropped > 0 {
            log += &format!("{} no longer kept.\n\n", text::count(dropped, "earlier change"));
        }
        log.extend(self.kept.iter().flat_map(|change| [change.entry.as_str(), "\n"]));
        log
    }
}

impl std::fmt::Display for Tie {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Overlaps => write!(f, "it wrote lines that this edit replaces"),
            Self::Needs(name) => {
                write!(f, "it changed the definition of `{name}`, which this edit uses")
            }
            Self::NeededBy(name) => {
                write!(f, "it uses `{name}`, whose definition this edit changes")
            }
        }
    }
}

pub fn diff_name(number: u32) -> String {
    format!("{number:04}.diff")
}

fn summary(number: u32, delta: &Delta) -> String {
    let first = delta.added.iter().chain(&delta.removed).find(|line| !line.trim().is_empty());
    let first = first.map(|line| format!(", from {}", text::code(&text::excerpt(line, 80))));
    let (added, removed) = (delta.added.len(), delta.removed.len());
    format!("+{added} -{removed}{} ({})", first.unwrap_or_default(), diff_name(number))
}

fn mark(text: &str) -> u32 {
    hash::of(text) as u32
}

/// A lone brace or `else` is in every change.
fn line_marks(lines: &[String]) -> BTreeSet<u32> {
    let is_telling = |line: &&String| words(line).nth(1).is_some() || line.trim().len() > 12;
    lines.iter().filter(is_telling).map(|line| mark(line.trim())).collect()
}

fn name_marks(path: &str, lines: &[String]) -> BTreeSet<u32> {
    code(path, lines).flat_map(words).filter(|word| is_name(word)).map(mark).collect()
}

fn definitions(path: &str, lines: &[String]) -> BTreeSet<String> {
    code(path, lines).filter_map(defined).take(MAX_NAMES).map(str::to_owned).collect()
}

fn defined(line: &str) -> Option<&str> {
    let at_margin = !line.starts_with(char::is_whitespace);
    // An import binds a name that is defined elsewhere.
    if line.contains("require(") || line.contains("import(") {
        return None;
    }
    // A Go method's receiver stands before its name.
    let method = line.strip_prefix("func (").and_then(|rest| words(rest.split_once(')')?.1).next());
    let mut rest = words(line).filter(|word| !among(word, MODIFIERS));
    let first = rest.next()?;
    let binds = among(first, BINDERS) && (at_margin || line.contains("const fn "));
    let name = if binds || among(first, DEFINERS) {
        method.or_else(|| rest.find(|word| !among(word, DEFINERS)))?
    } else {
        let after = line.strip_prefix(first)?.trim_start();
        (after.starts_with('=') && !after.starts_with("==")).then_some(first)?
    };
    is_name(name).then_some(name)
}

/// Without prose and comments, whose words are no names.
fn code<'a>(path: &str, lines: &'a [String]) -> impl Iterator<Item = &'a str> {
    let is_code = matches!(paths::nature(path), Nature::Source | Nature::Test);
    let is_comment = |line: &str| ["//", "# ", "/*", "* "].iter().any(|it| line.starts_with(it));
    lines.iter().map(String::as_str).filter(move |line| is_code && !is_comment(line.trim_start()))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_name(word: &str) -> bool {
    (3..=60).contains(&word.len()) && !word.starts_with(char::is_numeric) && !among(word, COMMON)
}
