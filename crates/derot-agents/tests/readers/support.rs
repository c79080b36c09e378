use std::path::{Path, PathBuf};

use derot_agents::{Log, Tally};
use derot_session::event::{Event, Kind};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

/// The only session in a file.
pub fn log(path: &Path) -> Log {
    let mut logs = derot_agents::open(path).unwrap();
    assert_eq!(logs.len(), 1, "{logs:?}");
    logs.remove(0)
}

pub fn read(log: &Log) -> (Vec<Event>, Tally) {
    let mut events = Vec::new();
    let progress = log.agent.read(log, None, &mut events).unwrap();
    (events, progress.tally)
}

/// The events of a log made of these records.
pub fn events_of(records: &[serde_json::Value]) -> Vec<Event> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("log.jsonl");
    std::fs::write(&path, records.iter().map(|r| format!("{r}\n")).collect::<String>()).unwrap();
    read(&log(&path)).0
}

pub fn prompts(events: &[Event]) -> Vec<&str> {
    events
        .iter()
        .filter_map(|event| match &event.kind {
            Kind::Prompt(text) => Some(text.as_str()),
            _ => None,
        })
        .collect()
}
