//! `vague`: an entry that would be true of any project.

use derot_notes::Topic;
use derot_notes::entry::Parts;
use derot_notes::lines::{marker, span};
use derot_text::words::{Words, among};

use super::{DocumentKind, Finding, Note, is_within};

const VERBS: &str = "made make making did do finish finished finishing continue continued \
    continuing keep work worked working fix fixed fixing improve improved update updated clean \
    cleaned cleanup polish polished refactor refactored complete wrap tweak tweaked implement \
    implemented various misc miscellaneous some minor general tried handle address addressed good";
const OBJECTS: &str = "progress app application project it thing things stuff work working going \
    bug bugs issue issues problems code codebase feature features rest everything changes fixes \
    improvements updates tweaks cleanup refactoring implementation development tasks up better";
const FILLER: &str = "the a an on with of to and more few several lot lots bit remaining other \
    small great all this that as needed etc i we still further overall today off where left";
/// The topics under which an entry should say something about this project.
const REPORTS: [Topic; 5] =
    [Topic::Goal, Topic::Done, Topic::InProgress, Topic::NextSteps, Topic::Failed];
const LABELS: &str = "done|next|todo|status|progress|goal|objective|tried|tried and failed";

pub fn entries(note: &Note<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in note.outline.prose() {
        let is_report = note.kind == DocumentKind::Progress
            || entry.topic.is_some_and(|topic| REPORTS.contains(&topic));
        let body = entry.source[marker(entry.source).len()..].trim();
        // Lines that follow an entry say more about it, unless each has its own label.
        let lines: Vec<&str> = body.lines().map(str::trim).collect();
        for line in &lines {
            let labelled = line.split_once(':').filter(|(label, _)| Words::new(label).is(LABELS));
            let words = match labelled {
                Some((_, rest)) => rest.trim_start_matches(['*', ' ']),
                None if is_report && lines.len() == 1 => line,
                None => continue,
            };
            let parts = Parts::of(words.trim_start_matches("[ ] ").trim_start_matches("[x] "));
            let at = span(note.outline.text, parts.text);
            if parts.why.is_none() && is_vague(parts.text) && !is_within(&note.recorded, at.start) {
                let message = format!("\"{}\" would be true of any project", parts.text);
                let help = "name the file, the behaviour or the check";
                findings.push(Finding::warning("vague", at, message).help(help));
            }
        }
    }
    findings
}

fn is_vague(text: &str) -> bool {
    let words = Words::new(text);
    let list = words.list();
    let is_empty = |word: &&str| [VERBS, OBJECTS, FILLER].iter().any(|known| among(word, known));
    let has = |known: &str| list.iter().any(|word| among(word, known));
    let only_progress =
        words.starts("made progress|made some progress|made good progress") && list.len() <= 6;
    let is_label = text.trim_end_matches('*').ends_with(':') || text.starts_with("**");
    !text.contains(['`', '/', '#'])
        && !is_label
        && (only_progress
            || list.len() > 1 && list.iter().all(is_empty) && has(VERBS) && has(OBJECTS))
}
