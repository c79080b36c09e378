//! `false-done`: the note says that something is done, and git or the session's log shows otherwise.

use derot_language::claims;
use derot_notes::Topic;
use derot_notes::lines::{marker, span};
use derot_notes::outline::{Entry, Shape};
use derot_session::ledger::Ledger;
use derot_session::ledger::checks::Record;
use derot_session::ledger::files::State;
use derot_shell::checks::CheckKind;
use derot_text::paths::{self, Nature};
use derot_text::words::{Words, sentences};
use derot_text::{page, text};

use super::mentions::Mention;
use super::{Commit, Finding, Note, World, commits, files};

const RULE: &str = "false-done";
const ALL_COMMITTED: &str = "everything is committed|everything committed|all committed|\
    all changes committed|all changes are committed|all work is committed|all work committed|\
    working tree clean|working tree is clean|nothing uncommitted|no uncommitted changes";
const HEDGES: &str = "not|no|never|if|once|until|unless|when|should|must|ensure|make sure|check|\
    verify|confirm|before|except|but|still|uncommitted|tried|reverted|undone";

pub fn against_git(note: &Note<'_>, world: &dyn World) -> Vec<Finding> {
    let written = world.modified(note.path);
    // Skip files changed after the note was written: the note is then out of date, but was not
    // false.
    let was_so = |path: &str| world.modified(path) <= written && path != note.path;
    let uncommitted = world.uncommitted().unwrap_or_default().iter().filter(|path| was_so(path));
    let uncommitted: Vec<&String> = uncommitted.collect();
    let mut findings = Vec::new();
    for mention in note.mentions.iter().filter(|it| note.is_current(it.span.start)) {
        let mut add = |message| findings.push(Finding::error(RULE, mention.span.clone(), message));
        if mention.is_near(HEDGES) {
            continue;
        }
        if is_done(mention)
            && commits::is_commit(mention)
            && world.commit(&mention.text) == Commit::Lost
        {
            add(format!("commit {} is on no branch, and its changes are not here", mention.text));
        }
        for path in files::paths_in(mention) {
            // "Removed `x` from `y`" and "removed `y`'s cache" leave `y` there.
            let is_whole = !mention.after.starts_with(|c: char| c.is_alphabetic() || c == '\'');
            let is_removed = mention.follows("removed deleted", 1) && is_whole && is_done(mention);
            if is_removed && world.files().contains(&path) && was_so(&path) {
                add(format!("{} is said to be removed, and is still there", text::code(&path)));
            } else if mention.is_near("committed") && uncommitted.contains(&&path) {
                add(format!(
                    "{} is said to be committed, and git says it is not",
                    text::code(&path)
                ));
            }
        }
    }
    let code = uncommitted.into_iter().filter(|path| is_code(path));
    let code: Vec<String> = code.map(|path| text::code(path)).collect();
    for (_, sentence) in statements(note).filter(|_| !code.is_empty()) {
        let words = Words::new(sentence);
        if words.has(ALL_COMMITTED)
            && !words.has("not|if|once|ensure|sure|check|verify|before|except")
        {
            let message = format!("git has uncommitted changes to {}", page::some(&code, 3));
            findings.push(Finding::error(RULE, span(note.outline.text, sentence), message));
        }
    }
    findings
}

pub fn against_ledger(note: &Note<'_>, ledger: &Ledger) -> Vec<Finding> {
    let is_open = |record: &&Record| record.open.iter().any(|open| !open.failure.environmental);
    let failing: Vec<&Record> = ledger.checks.failing().rev().filter(is_open).collect();
    let mut findings = Vec::new();
    for (entry, sentence) in statements(note).filter(|(e, _)| !claims::admits_doubt(&e.text)) {
        let words = Words::new(sentence);
        let claim = claims::find(sentence).into_iter().find(|claim| claim.whole);
        let says_fixed = words.has("fixed|resolved|passes|passing") && !words.has(HEDGES);
        let contradicts = |record: &&&Record| {
            let mut names = record.open.iter().filter_map(|open| open.failure.name.as_deref());
            let is_named = |name: &str| {
                let own = name.rsplit("::").next().unwrap_or(name);
                own.len() > 5
                    && sentence.contains(own)
                    && words.has(Words::new(own).list().join(" ").as_str())
            };
            let kinds = [record.check.kind, CheckKind::Mixed];
            claim.as_ref().is_some_and(|claim| kinds.contains(&claim.kind))
                || says_fixed && entry.topic != Some(Topic::Failed) && names.any(is_named)
        };
        if let Some(record) = failing.iter().find(contradicts) {
            let line = record.ran.mark.place.line.map(|line| format!(" (log line {line})"));
            let message = format!(
                "{} was still failing when the session last ran it{}",
                record.name(80),
                line.unwrap_or_default()
            );
            let help = record.open.first().map(|open| open.failure.message.clone());
            let finding = Finding::error(RULE, span(note.outline.text, sentence), message);
            findings.push(Finding { help, ..finding });
        }
    }
    for mention in note.mentions.iter().filter(|it| is_done(it) && note.is_current(it.span.start)) {
        let is_restored = |path: &&String| ledger.files.is_in(path, State::Restored);
        let says_changed =
            mention.is_near("edited|changed|updated|fixed|added|implemented|rewrote");
        if let Some(path) = files::paths_in(mention).iter().find(is_restored)
            && says_changed
            && !mention.is_near(HEDGES)
        {
            let message = format!("the session threw its changes to {} away", text::code(path));
            findings.push(Finding::error(RULE, mention.span.clone(), message));
        }
    }
    findings
}

pub fn is_code(path: &str) -> bool {
    matches!(paths::nature(path), Nature::Source | Nature::Test)
}

fn is_done(mention: &Mention) -> bool {
    let is_marked = mention.before.contains("[x]") || Words::new(&mention.before).starts("done");
    (mention.topic == Some(Topic::Done) || is_marked) && !mention.before.contains("[ ]")
}

/// The sentences that describe the current state, as opposed to goals, plans and expectations.
fn statements<'n, 'a>(note: &'n Note<'a>) -> impl Iterator<Item = (&'n Entry<'a>, &'a str)> {
    let reports = |entry: &&Entry<'_>| {
        let title = Words::new(&note.outline.sections[entry.section].title);
        matches!(entry.topic, None | Some(Topic::Done | Topic::InProgress))
            && entry.shape != Shape::Verbatim
            && !title.has("criteria|definition of|done when|plan")
    };
    note.outline.entries.iter().filter(reports).flat_map(move |entry| {
        let own = sentences(&entry.source[marker(entry.source).len()..]);
        let own = own.filter(|sentence| !Words::new(sentence).starts("next|todo|goal"));
        own.filter(|sentence| note.is_current(span(note.outline.text, sentence).start))
            .map(move |sentence| (entry, sentence))
    })
}
