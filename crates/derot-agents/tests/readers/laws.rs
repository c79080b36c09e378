//! Checks that hold for any reader of a line-based log, and views of its events.

use std::fs;
use std::path::Path;

use derot_session::event::{Action, Event, Kind, Meta, Origin, Status, ToolResult};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{fixture, log, read};

/// The context (prompt and output), tool calls, failed calls and compactions.
pub fn counts(events: &[Event]) -> (Option<u64>, u32, u32, u32) {
    let mut counts = (None, 0, 0, 0);
    for event in events.iter().filter(|e| matches!(e.origin, Origin::Own | Origin::Rewound)) {
        match &event.kind {
            Kind::Usage(usage) => counts.0 = Some(usage.prompt + usage.output),
            Kind::Call(call) if !call.nested => counts.1 += 1,
            Kind::Result(r) if !matches!(r.status, Status::Ok | Status::Running) => counts.2 += 1,
            Kind::Compaction(_) => (counts.0, counts.3) = (None, counts.3 + 1),
            _ => {}
        }
    }
    counts
}

pub fn pick<T>(events: &[Event], wanted: impl Fn(Kind) -> Option<T>) -> Vec<T> {
    events.iter().filter_map(|event| wanted(event.kind.clone())).collect()
}

pub fn actions(events: &[Event]) -> Vec<Action> {
    pick(events, |kind| if let Kind::Call(call) = kind { Some(call.action) } else { None })
}

pub fn results(events: &[Event]) -> Vec<ToolResult> {
    pick(events, |kind| if let Kind::Result(result) = kind { Some(result) } else { None })
}

pub fn metas(events: &[Event]) -> Vec<Meta> {
    pick(events, |kind| if let Kind::Meta(meta) = kind { Some(meta) } else { None })
}

pub fn times(events: &[Event], kind: &Kind) -> usize {
    events.iter().filter(|event| event.kind == *kind).count()
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// The events of a log, checked to be the same when it grows by `step` bytes between reads.
pub fn in_pieces(content: &[u8], step: usize) -> Vec<Event> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("log.jsonl");
    write(&path, content);
    let log = log(&path);
    let (whole, tally) = read(&log);
    let (mut events, mut cursor) = (Vec::new(), None);
    for end in (0..content.len()).step_by(step).chain([content.len()]) {
        write(&path, &content[..end]);
        let progress = log.agent.read(&log, cursor.as_ref(), &mut events).unwrap();
        assert!(end < content.len() || progress.tally == tally, "{:?}", progress.tally);
        cursor = Some(progress.cursor.unwrap());
    }
    assert_eq!(events, whole);
    whole
}

/// Reformatting changes no count, and neither does the loss of the first line.
pub fn survives_reformatting(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let records = || text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let pretty = || records().map(|record| format!("{record:#}"));
    let (_, headless) = text.split_once('\n').unwrap();
    let variants = [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        pretty().map(|record| record.replace('\n', " ") + "\n").collect(),
        pretty().map(|record| record + "\n").collect(),
        headless.to_owned(),
        format!("{{\"cut\": \"off\n{headless}"),
        "{\"type\":\"from_the_future\",\"payload\":7}\n".repeat(2_000) + &text,
    ];
    let original = log(path);
    let dir = tempfile::tempdir().unwrap();
    for (n, variant) in variants.iter().enumerate() {
        let path = dir.path().join("renamed.txt");
        write(&path, variant);
        let log = log(&path);
        assert_eq!(log.agent.name(), original.agent.name(), "variant {n}");
        assert_eq!(counts(&read(&log).0), counts(&read(&original).0), "variant {n}");
    }
}

/// Overwrites a few stretches of a sample with text that means something to a reader.
pub fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let filler = r#"(null|\[\]|\{\}|-1|"|\\n|\n|é|@@|\*\*\* |Output:|<|>|,|:){0,3}"#;
    let wounds = prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, filler), 1..40);
    (prop::sample::select(samples), wounds).prop_map(|(name, wounds)| {
        let mut content = fs::read(fixture(name)).unwrap();
        // The start stays whole, so that the log is still recognised.
        for (at, length, filler) in wounds {
            let start = 400 + at.index(content.len() - 420);
            content.splice(start..start + length, filler.bytes());
        }
        content
    })
}
