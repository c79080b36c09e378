//! Handoffs and briefs, made from events with no process and no file.

mod chain;
mod content;
mod continuing;
mod edits;
mod legacy;
mod proof;

use derot_session::carried::Carried;
use derot_session::pins::ActivePin;
use derot_session::tests::{Log, PASS, fail};

use super::{Draft, Sources, refresh};
use crate::brief;

fn draft(session: &str, log: &Log) -> Draft {
    let pins = log.ledger().pins.standing();
    let rules: Vec<ActivePin> =
        pins.map(|pin| ActivePin { text: pin.text.clone(), path: None, note: None }).collect();
    Draft::new(&Sources { agent: "claude", session, rules: &rules, ..Sources::bare(log.ledger()) })
}

/// The handoff of `session`, laid into the note `old`.
fn refreshed(session: &str, log: &Log, old: &str) -> String {
    refresh(&draft(session, log), old, None).unwrap().text
}

fn handoff(log: &Log) -> String {
    refreshed("s1", log, "")
}

fn brief(note: &str) -> String {
    let handoff = Some(brief::Note { path: ".derot/local/handoff.md", text: note });
    brief::write(&brief::Sources { handoff, ..brief::Sources::default() }, brief::MAX_CHARS)
}

fn started_on(brief: &str) -> Log {
    Log::default().user(brief).clone()
}

/// What the ledger of a session that was started on `brief` takes from it.
fn carried(brief: &str) -> Carried {
    started_on(brief).ledger().talk.carried.clone().unwrap().0
}

/// A session with a goal, a later request, a pin, a rule and a failing check.
fn busy() -> Log {
    let mut log = Log::default();
    log.user("Fix the total. Never round it.\npin: Keep the cart small.").reply("Fixed.");
    log.user("Now the tax.").edit("tax.py", "a", "b");
    log.shell("pytest", 1, &fail("test_tax", "assert 4 == 3")).reply("It fails.");
    log
}

fn section<'a>(note: &'a str, heading: &str) -> &'a str {
    let (_, rest) = note.split_once(&format!("## {heading}")).expect(note);
    rest.split("\n## ").next().unwrap()
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} in:\n{text}");
    }
}
