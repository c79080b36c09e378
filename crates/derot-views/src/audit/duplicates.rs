//! `duplicate`: a line that a rules file shares with an earlier line or file.

use std::collections::HashMap;

use derot_notes::outline::{Entry, Outline};
use derot_text::text;
use derot_text::words::Words;

use super::{Mode, is_in_skill};
use crate::lint::{Document, Finding};

/// Shorter lines repeat by chance.
const WORDS_ACROSS_FILES: usize = 5;
const WORDS_IN_ONE_FILE: usize = 7;
/// More repeats of one file than this are one finding.
const LISTED: usize = 3;

/// For each file, what it repeats. `shown` is a file's name for people.
pub fn duplicates(files: &[(&str, &Document, Mode)]) -> Vec<Vec<Finding>> {
    let mut first: HashMap<String, (usize, usize)> = HashMap::new();
    let mut all = Vec::new();
    for (index, (_, document, mode)) in files.iter().enumerate() {
        let outline = Outline::new(&document.text);
        let mut repeats = Vec::new();
        for entry in outline.prose().filter(|entry| is_statement(entry) && !is_in_skill(document)) {
            let words = Words::new(&entry.text);
            // Descriptions may repeat for good reason, but an instruction is needed only once.
            let is_order = words.has("never|always|must|should|do not|dont")
                || words.starts("use|run|prefer|avoid|keep|write");
            let words = words.list();
            let (file, at) = *first.entry(words.join(" ")).or_insert((index, entry.span.start));
            let enough = if file == index { WORDS_IN_ONE_FILE } else { WORDS_ACROSS_FILES };
            // Files for different folders are seldom loaded together.
            let is_always_loaded = *mode == Mode::Always || files[file].2 == Mode::Always;
            // Two procedures may well share a step.
            let is_step = entry.source.starts_with(|c: char| c.is_ascii_digit());
            let meet = if file == index { is_order && !is_step } else { is_always_loaded };
            if (file, at) != (index, entry.span.start) && words.len() >= enough && meet {
                repeats.push((file, at, entry.span.clone()));
            }
        }
        repeats.sort_by_key(|(file, ..)| *file);
        let mut findings = Vec::new();
        for group in repeats.chunk_by(|a, b| a.0 == b.0) {
            let listed = if group.len() > LISTED { 1 } else { group.len() };
            for (file, at, span) in &group[..listed] {
                let (shown, other, _) = files[*file];
                let mut message = format!("this repeats {shown}:{}", other.line_of(*at));
                if listed < group.len() {
                    message += &format!(
                        ", and {} repeat that file",
                        text::count(group.len() - 1, "more line")
                    );
                }
                let help = match listed < group.len() && *file != index {
                    true => {
                        "copies drift apart: keep one file, and have the other link to it or import it"
                    }
                    false => "keep one copy: two cost more, and drift apart",
                };
                findings.push(Finding::warning("duplicate", span.clone(), message).help(help));
            }
        }
        all.push(findings);
    }
    all
}

/// Some rules files are written in YAML or XML, whose fields repeat by their nature.
fn is_statement(entry: &Entry<'_>) -> bool {
    let first = entry.source.split_whitespace().next().unwrap_or_default();
    let is_field = first.ends_with(':') && first.starts_with(|c: char| c.is_ascii_lowercase());
    !entry.is_lead() && !is_field && !first.starts_with('<')
}
