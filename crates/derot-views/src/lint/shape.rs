//! Whether a note is current, fits a page and has the parts that its reader needs.

use derot_notes::Topic;
use derot_notes::entry::current;
use derot_notes::outline::{Entry, Shape};
use derot_notes::superseded::Superseded;
use derot_text::time::{MINUTE, Millis};
use derot_text::words::Words;
use derot_text::{page, text};

use super::done::is_code;
use super::mentions::{Form, Mention};
use super::{DocumentKind, Finding, Note, World, language};
use crate::handoff::{MAX_CHARS, Stamp};

const NEXT_STEPS: std::ops::RangeInclusive<usize> = 3..=7;
/// A note that is kept up during the work always lags it a little, and copying sets files' times.
const LAG: Millis = 10 * MINUTE;
const FAILED: &str = "fail*|tried|attempt*|didnt work|did not work|not work*|dead end*|gotcha*|\
    pitfall*|traps|mistakes|learnings|lessons|rejected|ruled out|blocker*|known issues|\
    caveat*|troubleshoot*|known bugs|workaround*";
const VERIFY: &str = "verif*|test|tests|testing|validat*|checks|gates|commands|\
    how to check|how to run|how to see|reproduc*";

/// A note may also tell of these things in passing.
const TELLS_OF_FAILURE: &str =
    "we tried|i tried|tried to|didnt work|did not work|dead end*|reverted";
const CHECKS: &str = "test|tests|pytest|vitest|jest|check|typecheck|lint|verify|tsc|build|curl";

pub fn check(note: &Note<'_>, superseded: &Superseded) -> Vec<Finding> {
    let mut findings = Vec::new();
    // derot leaves out a section that has nothing to say.
    let is_ours = Stamp::find(note.outline.text).is_ok_and(|stamp| stamp.is_some());
    let in_english = language::is_english(note.outline.text);
    if note.kind == DocumentKind::Handoff && !is_ours && in_english {
        let wanted = [
            (FAILED, Topic::Failed, "the next session may try the same things again"),
            (VERIFY, Topic::Verify, "give the command, and what it should print"),
        ];
        let is_missing = |(cues, topic, _): &(&str, Topic, &str)| {
            !has_part(note, cues) && !tells_of(note, *topic)
        };
        for (_, topic, help) in wanted.into_iter().filter(is_missing) {
            let message = format!("there is no section like \"{}\"", topic.heading());
            findings.push(Finding::warning("missing-section", None, message).help(help));
        }
    }
    match note.kind {
        DocumentKind::State => findings.extend(next_steps(note).filter(|_| in_english)),
        _ => findings.extend(superseded.copies(&note.outline).into_iter().map(|entry| {
            let message = "the state note has superseded this decision".to_owned();
            Finding::warning("superseded-decision", entry.span.clone(), message)
        })),
    }
    if matches!(note.kind, DocumentKind::Handoff | DocumentKind::State) {
        findings.extend(length(note));
    }
    findings
}

/// Uses git's history if the note is committed unchanged, because a checkout resets every file's
/// time.
pub fn stale(note: &Note<'_>, world: &dyn World) -> Option<Finding> {
    let written = world.modified(note.path).filter(|_| note.kind != DocumentKind::Other)?;
    let uncommitted = world.uncommitted();
    let lag = if note.kind == DocumentKind::Handoff && uncommitted.is_some() { 0 } else { LAG };
    let is_newer = |path: &&String| is_code(path) && world.modified(path) > Some(written + lag);
    let is_clean = uncommitted.is_some_and(|paths| paths.iter().all(|path| path != note.path));
    let mut changed = match is_clean.then(|| world.last_commit_of(note.path)).flatten() {
        Some(commit) => {
            let edited = uncommitted.unwrap_or_default().iter().filter(is_newer).cloned();
            world.changed_since(&commit).into_iter().filter(|p| is_code(p)).chain(edited).collect()
        }
        None => world.files().iter().filter(is_newer).cloned().collect::<Vec<_>>(),
    };
    // A change to the agent's or the editor's own scripts does not date a note.
    changed.retain(|path| !path.starts_with('.'));
    changed.sort();
    changed.dedup();
    let files = text::count(changed.len(), "source file");
    let message = format!("{files} changed after this note: {}", page::some(&changed, 3));
    (!changed.is_empty()).then(|| Finding::warning("stale", None, message))
}

/// Under a heading, or after a label such as `**Tried:**`.
fn has_part(note: &Note<'_>, cues: &str) -> bool {
    let sections = note.outline.sections.iter().enumerate();
    let titles = sections.filter(|(at, _)| Some(*at) != note.outline.title).map(|(_, s)| &*s.title);
    let labels = note.outline.text.lines().filter_map(|line| {
        let tag = line.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        tag.or(Some(line.split_once(':')?.0)).filter(|label| Words::new(label).list().len() <= 4)
    });
    // A fence within a fence can hide the headings after it from the parser, though not from a reader.
    let hidden = note.outline.text.lines().filter_map(|line| line.strip_prefix("## "));
    titles.chain(hidden).chain(labels).any(|name| Words::new(&name.replace('_', " ")).has(cues))
}

fn tells_of(note: &Note<'_>, topic: Topic) -> bool {
    let is_check = |it: &Mention| {
        matches!(it.form, Form::Code | Form::Shell)
            && derot_rules::is_command(&it.text)
            && Words::new(&it.text).has(CHECKS)
    };
    match topic {
        Topic::Verify => note.mentions.iter().any(is_check),
        _ => note.outline.prose().any(|entry| Words::new(&entry.text).has(TELLS_OF_FAILURE)),
    }
}

fn next_steps(note: &Note<'_>) -> Option<Finding> {
    let mut steps = current(&note.outline, Topic::NextSteps);
    if steps.iter().any(|entry| entry.shape != Shape::Paragraph) {
        steps.retain(|entry| entry.shape != Shape::Paragraph);
    } else if !steps.is_empty() {
        // Steps that are told in prose cannot be counted.
        return None;
    }
    steps.retain(|entry| !entry.text.to_lowercase().starts_with("[x]"));
    steps.retain(|entry| !entry.text.starts_with("~~"));
    let section = note.outline.sections.iter().find(|s| s.topic == Some(Topic::NextSteps));
    // Some tools keep the plan in another file, and the state note only says where to pick it up.
    let is_own_list = section.is_some_and(|it| Words::new(&it.title).has("next"));
    if !is_own_list && has_part(note, "next|resume|upcoming") {
        return None;
    }
    let heading = section
        .map(|section| section.span.start..section.body.saturating_sub(1).max(section.span.start));
    let heading = heading.filter(|span| note.outline.text.is_char_boundary(span.end));
    let message = match steps.len() {
        0 => "there is no list of next steps".to_owned(),
        1 => "there is only 1 next step".to_owned(),
        n => format!("there are {n} next steps"),
    };
    let help = "three to seven give a fresh session a start without a backlog to read";
    (!NEXT_STEPS.contains(&steps.len()))
        .then(|| Finding::warning("next-steps", heading, message).help(help))
}

/// Markup and padding are not counted.
fn length(note: &Note<'_>) -> Option<Finding> {
    let chars = |entry: &Entry<'_>| {
        let words = entry.text.split_whitespace().filter(|word| !["-", "*", "+"].contains(word));
        words.map(|word| word.chars().count() + 1).sum::<usize>()
    };
    let total: usize = note.outline.entries.iter().map(chars).sum();
    let sections = note.outline.sections.iter().enumerate();
    let size = |at: usize| note.outline.within(at).iter().map(chars).sum::<usize>();
    let (at, longest) = sections.max_by_key(|(at, _)| size(*at))?;
    let message = format!("it has {total} characters, and a page holds {MAX_CHARS}");
    let help = (!longest.title.is_empty()).then(|| {
        format!(
            "the longest section is \"{}\", with {}",
            text::shorten(&longest.title, 60),
            size(at)
        )
    });
    (total > MAX_CHARS).then(|| Finding { help, ..Finding::warning("too-long", None, message) })
}
