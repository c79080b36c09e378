//! Each finding has a citation, and each quotation is in its source. Only the project's own files
//! are read, so a quotation from a URL passes unchecked.

use std::ops::Range;

use derot_notes::Topic;
use derot_notes::entry::{Parts, current};
use derot_notes::outline::{Entry, Shape};
use derot_text::words::Words;
use derot_text::{page, paths, text};

use super::{DocumentKind, Finding, Note, World};

/// Fewer words in quotation marks are taken for a term, not a quotation.
const QUOTED_WORDS: usize = 3;

pub fn check(note: &Note<'_>, world: &dyn World) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in claims(note) {
        let cited = Cited::of(entry, note, world);
        if let Some(path) = &cited.missing {
            let message = format!("its source {} does not exist", text::code(path));
            findings.push(Finding::error("missing-source", entry.span.clone(), message));
        } else if cited.local.is_empty() && !cited.remote {
            let help = "end it with `source: FILE` or a URL, as `derot note finding --source` does";
            let message = "this finding cites no source".to_owned();
            findings.push(Finding::error("uncited", entry.span.clone(), message).help(help));
        } else if !cited.remote {
            let names: Vec<String> = cited.local.iter().map(|(path, _)| text::code(path)).collect();
            let sources: Vec<String> = cited.local.iter().map(|(_, text)| letters(text)).collect();
            for at in quotations(entry) {
                if !sources.iter().any(|source| holds(source, &note.outline.text[at.clone()])) {
                    let message = format!("this quotation is not in {}", page::some(&names, 3));
                    findings.push(Finding::error("misquoted", at, message));
                }
            }
        }
    }
    findings
}

/// What stands under Findings or Claims; in a report without such a section, every list item.
fn claims<'n, 'a>(note: &'n Note<'a>) -> Vec<&'n Entry<'a>> {
    let mut claims = current(&note.outline, Topic::Findings);
    if claims.is_empty() && note.kind == DocumentKind::Other {
        let is_claim = |entry: &&Entry<'_>| entry.shape == Shape::Item && entry.topic.is_none();
        claims.extend(note.outline.entries.iter().filter(is_claim));
    }
    claims.retain(|entry| {
        let title = Words::new(&note.outline.sections[entry.section].title);
        !title.has("sources|references|bibliography|contents")
            && !entry.is_lead()
            && !entry.text.starts_with("[^")
    });
    claims
}

#[derive(Default)]
struct Cited {
    /// Paths and their text.
    local: Vec<(String, String)>,
    /// Whether it cites something that cannot be read here.
    remote: bool,
    missing: Option<String>,
}

impl Cited {
    fn of(entry: &Entry<'_>, note: &Note<'_>, world: &dyn World) -> Self {
        let lower = entry.text.to_ascii_lowercase();
        let labelled = ["source:", "sources:"].iter().find_map(|l| Some(lower.rfind(l)? + l.len()));
        let stated = Parts::of(&entry.text).source.or(labelled.map(|at| &entry.text[at..]));
        let stated = stated.map(|source| source.trim_matches(['*', ' '])).filter(|s| !s.is_empty());
        let title = &note.outline.sections[entry.section].title;
        let mut text = stated.map_or_else(|| format!("{} {title}", entry.text), str::to_owned);
        let references = references(&entry.text, note.outline.text);
        text.extend(references.iter().flat_map(|line| [" ", line]));

        let folder = note.path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut cited = Self::default();
        let words = text.split(|c: char| c.is_whitespace() || "`()[]<>,;\"".contains(c));
        for word in words.chain(stated).map(|word| word.trim_end_matches('.')) {
            cited.remote |= word.contains("://") || word.starts_with("doi:");
            let name = word.split([':', '#']).next().unwrap_or_default();
            let places = [paths::resolve("", name), paths::resolve(folder, name)];
            let is_file = name.contains(['.', '/']) || Some(word) == stated;
            match places.into_iter().find(|path| is_file && !path.is_empty() && world.exists(path))
            {
                Some(path) => match world.read(&path) {
                    Some(text) => cited.local.push((path, text)),
                    None => cited.remote = true,
                },
                None if Some(word) == stated && !word.contains(' ') => {
                    cited.missing = super::files::path(word)
                }
                None => {}
            }
        }
        cited.local.sort();
        cited.local.dedup();
        // A book or a person is a source too.
        cited.remote |= cited.local.is_empty() && (stated.is_some() || !references.is_empty());
        cited
    }
}

/// The lines that `[1]` and `[^a]` point to.
fn references<'a>(entry: &str, note: &'a str) -> Vec<&'a str> {
    let labels = entry.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let line = |label: &str| {
        let starts = [format!("[{label}]:"), format!("[{label}] "), format!("{label}. ")];
        let is_number = label.parse::<u32>().is_ok();
        let starts = &starts[..if is_number { 3 } else { 1 }];
        let lines = note.lines().rev().map(derot_text::words::unbulleted);
        lines
            .filter(|line| !line.contains(entry))
            .find(|line| starts.iter().any(|s| line.starts_with(s)))
    };
    labels.filter_map(line).collect()
}

fn quotations(entry: &Entry<'_>) -> Vec<Range<usize>> {
    let (mut found, mut open, mut in_code) = (Vec::new(), None, false);
    // A title in the citation is not quoted from the source.
    let end = entry.source.to_ascii_lowercase().rfind("source:").unwrap_or(entry.source.len());
    for (at, c) in entry.source[..end].char_indices() {
        match (c, open) {
            ('`', _) => in_code = !in_code,
            ('"' | '“', None) if !in_code => open = Some(at + c.len_utf8()),
            ('"' | '”', Some(start)) if !in_code => {
                let is_long = entry.source[start..at].split_whitespace().count() >= QUOTED_WORDS;
                found.extend(is_long.then(|| entry.span.start + start..entry.span.start + at));
                open = None;
            }
            _ => {}
        }
    }
    found
}

/// The parts around each `…` must come in order.
fn holds(source: &str, quotation: &str) -> bool {
    let quotation = quotation.replace("...", "…");
    let mut parts = quotation.split('…').map(letters);
    parts.try_fold(source, |rest, part| Some(rest.split_once(part.trim_end())?.1)).is_some()
}

/// Wrapping, case, punctuation and markup do not make a quotation false.
fn letters(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ", word]).collect::<String>().to_lowercase()
}
