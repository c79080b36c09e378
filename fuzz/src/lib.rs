//! Takes any bytes through one agent's reader, the ledger and the signals, to a handoff.
#![allow(clippy::disallowed_methods)]

use std::fs;

use derot_agents::Log;
use derot_session::analysis::Analysis;
use derot_session::health::Health;
use derot_session::settings::Settings;
use derot_session::window::{Limits, Window};
use derot_views::handoff::{self, Draft, Sources};

/// The reader gets the bytes even when it would not have recognised them as its own.
pub fn read(agent: &str, bytes: &[u8]) {
    let agent = derot_agents::named(agent).expect("a known reader");
    let folder = tempfile::tempdir().expect("a scratch folder");
    let path = folder.path().join("log");
    fs::write(&path, bytes).expect("a scratch file");
    let logs = agent.recognise(&path, bytes).and_then(Result::ok).unwrap_or_else(|| {
        let (id, bytes) = ("fuzz".to_owned(), bytes.len() as u64);
        vec![Log { agent, path, id, parent: None, modified: 0, stamp: 0, bytes }]
    });
    logs.iter().for_each(conclude);
}

fn conclude(log: &Log) {
    let mut analysis = Analysis::default();
    let Ok(progress) = log.agent.read(log, None, &mut analysis) else { return };
    let (ledger, tally, settings) = (&analysis.ledger, progress.tally, Settings::default());
    let limits = Limits { window: Some(200_000), compacts_at: Some(167_000), ..Limits::default() };
    let window = Window::of(ledger, &settings, limits);
    Health::of(&analysis, &settings, window, (tally.skipped(), tally.records));
    let draft = Draft::new(&Sources {
        agent: log.agent.name(),
        session: &log.id,
        log: "log.jsonl",
        ledger,
        subagents: &[],
        repo: None,
        lost_commits: &[],
        rules: &[],
        lifted: &[],
        notes: &[],
        superseded: &Default::default(),
    });
    let page = handoff::refresh(&draft, "", None).expect("an empty note has no format").text;
    assert!(page.chars().count() <= handoff::MAX_CHARS, "{page}");
}
