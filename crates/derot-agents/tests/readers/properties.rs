//! What holds for every reader on every fixture, all the way to findings and a handoff.
//!
//! `PROPTEST_CASES` sets the number of cases for each fixture, for a longer search.

mod damage;
mod sessions;

use std::fs;
use std::path::{Path, PathBuf};

use derot_agents::{Cursor, Log, Tally, files_under};
use derot_session::analysis::Analysis;
use derot_session::health::Health;
use derot_session::ledger::Detail;
use derot_session::settings::Settings;
use derot_session::window::{Limits, Window};
use derot_views::handoff::{self, Draft, Sources};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{TestRunner, contextualize_config};
use rusqlite::Connection;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::laws::write;
use crate::support::{fixture, log};
use damage::Damage;

#[test]
fn a_fixture_read_in_pieces_equals_it_read_whole() {
    for (name, content) in single_files() {
        for_any(&name, 4, cuts(), |cuts| pieces_equal_whole(&content, &cuts));
    }
}

#[test]
fn a_damaged_fixture_read_in_pieces_equals_it_read_whole() {
    for (name, content) in single_files() {
        for_any(&name, 4, (damage::any(), cuts()), |(damage, cuts)| {
            pieces_equal_whole(&Damage::all(&damage, &content), &cuts);
        });
    }
}

#[test]
fn a_session_with_rewinds_and_replays_read_in_pieces_equals_it_read_whole() {
    for_any("a generated session", 48, (sessions::any(), cuts()), |(steps, cuts)| {
        pieces_equal_whole(sessions::write(&steps).as_bytes(), &cuts);
    });
}

#[test]
fn a_database_read_as_it_fills_equals_it_read_whole() {
    for (name, dump) in dumps() {
        let statements: Vec<&str> = dump.split_inclusive(";\n").collect();
        for_any(&name, 6, cuts(), |cuts| {
            let (_dir, path, db) = database();
            let (mut readings, mut done) = (Vec::<(String, Reading)>::new(), 0);
            for end in ends(&cuts, statements.len()) {
                db.execute_batch(&statements[done..end].concat()).unwrap();
                done = end;
                for log in derot_agents::open(&path).unwrap_or_default() {
                    let at = readings.iter().position(|(id, _)| *id == log.id);
                    let reading = at.map(|at| readings.remove(at).1).unwrap_or_default();
                    readings.push((log.id.clone(), reading.go_on(&log)));
                }
            }
            let logs = derot_agents::open(&path).unwrap();
            assert_eq!(logs.len(), readings.len());
            for (log, (_, reading)) in logs.iter().zip(&readings) {
                reading.assert_equals(&Reading::default().go_on(log));
            }
        });
    }
}

#[test]
fn no_damage_to_a_log_causes_a_panic() {
    let generated = ("a generated session".to_owned(), sessions::troubled().into_bytes());
    for (name, content) in single_files().into_iter().chain([generated]) {
        let (_dir, path) = scratch(&content);
        let intact = derot_agents::open(&path).unwrap();
        for_any(&name, 10, damage::any(), |damage| {
            write(&path, Damage::all(&damage, &content));
            // Its reader must also cope with a log that was damaged after it was recognised.
            conclude(&derot_agents::open(&path).unwrap_or_else(|_| intact.clone()));
        });
    }
}

#[test]
fn no_damage_to_a_database_row_causes_a_panic() {
    for (name, dump) in dumps() {
        for_any(&name, 12, vec((any::<Index>(), damage::any()), 1..6), |rows| {
            let (_dir, path, db) = database();
            db.execute_batch(&dump).unwrap();
            for (table, (row, damage)) in ["part", "message"].iter().cycle().zip(&rows) {
                let select = format!("SELECT id, CAST(data AS BLOB) FROM {table}");
                let mut select = db.prepare(&select).unwrap();
                let all = select.query_map([], |row| <(String, Vec<u8>)>::try_from(row)).unwrap();
                let all: Vec<_> = all.map(Result::unwrap).collect();
                let (id, data) = row.get(&all);
                let update = format!("UPDATE {table} SET data = CAST(?1 AS TEXT) WHERE id = ?2");
                db.execute(&update, (Damage::all(damage, data), id)).unwrap();
            }
            conclude(&derot_agents::open(&path).unwrap());
        });
    }
}

#[test]
fn no_damage_to_a_file_of_the_old_storage_causes_a_panic() {
    let root = fixture("opencode/old-1.1");
    let files = files_under(&root);
    for_any("old-1.1", 32, (any::<Index>(), damage::any()), |(victim, damage)| {
        let dir = tempdir().unwrap();
        let copy = |file: &Path| dir.path().join(file.strip_prefix(&root).unwrap());
        files.iter().for_each(|file| write(&copy(file), fs::read(file).unwrap()));
        let intact = log(&files_under(&dir.path().join("storage/session"))[0]);
        let victim = victim.get(&files);
        write(&copy(victim), Damage::all(&damage, &fs::read(victim).unwrap()));
        conclude(&[intact]);
    });
}

#[test]
fn less_detail_changes_no_verdict_or_message() {
    let judge = |log: &Log, detail| {
        let mut analysis = Analysis::default();
        analysis.ledger.set_detail(detail);
        log.agent.read(log, None, &mut analysis).unwrap();
        let settings = Settings::default();
        let window = Window::of(&analysis.ledger, &settings, Limits::default());
        let mut health = Health::of(&analysis, &settings, window, (0, 0));
        if detail == Detail::Verdict {
            health.findings.iter_mut().for_each(|finding| finding.evidence.clear());
        }
        health
    };
    let generated = ("a generated session".to_owned(), sessions::troubled().into_bytes());
    let mut findings = 0;
    for (name, content) in single_files().into_iter().chain([generated]) {
        let (_dir, path) = scratch(&content);
        for log in derot_agents::open(&path).unwrap() {
            let mut full = judge(&log, Detail::Handoff);
            assert_eq!(judge(&log, Detail::Evidence), full, "{name}");
            full.findings.iter_mut().for_each(|finding| finding.evidence.clear());
            assert_eq!(judge(&log, Detail::Verdict), full, "{name}");
            findings += full.findings.len();
        }
    }
    assert!(findings > 0);
}

#[test]
fn the_layout_of_the_json_changes_no_count() {
    let measure = |content: &[u8]| {
        let (_dir, path) = scratch(content);
        let Reading { analysis: Analysis { ledger, .. }, tally, .. } =
            Reading::default().go_on(&log(&path));
        let context = (ledger.context.tokens(), ledger.context.peak(), ledger.context.curve());
        (ledger.counts, context, tally.records, tally.skipped())
    };
    for (name, content) in
        single_files().iter().filter(|(name, _)| !name.ends_with(".zst") && !name.ends_with(".md"))
    {
        let (records, expected) = (damage::records(content).unwrap(), measure(content));
        for_any(name, 4, any::<Layout>(), |layout| {
            assert_eq!(measure(lay_out(&records, layout).as_bytes()), expected);
        });
    }
}

/// What is kept of a log between two reads.
#[derive(Default)]
struct Reading {
    cursor: Option<Cursor>,
    analysis: Analysis,
    tally: Tally,
}

impl Reading {
    /// Goes through JSON first, as between two runs of a hook. Without a cursor nothing is saved.
    fn go_on(self, log: &Log) -> Self {
        let saved = self.cursor.map(|cursor| serde_json::to_string(&(cursor, self.analysis)));
        let loaded = saved.map(|saved| serde_json::from_str(&saved.unwrap()).unwrap());
        let (cursor, mut analysis): (Option<Cursor>, Analysis) = loaded.unwrap_or_default();
        match log.agent.read(log, cursor.as_ref(), &mut analysis) {
            Ok(progress) => Self { cursor: progress.cursor, analysis, tally: progress.tally },
            Err(_) => Self::default(),
        }
    }

    fn assert_equals(&self, whole: &Self) {
        assert_eq!(self.tally, whole.tally);
        if self.analysis != whole.analysis {
            let [ours, theirs] = [self, whole].map(|reading| format!("{:#?}", reading.analysis));
            let first = ours.lines().zip(theirs.lines()).position(|(a, b)| a != b).unwrap_or(0);
            let near = |text: &str| -> String {
                text.split_inclusive('\n').skip(first.saturating_sub(12)).take(18).collect()
            };
            panic!("in pieces:\n{}whole:\n{}", near(&ours), near(&theirs));
        }
    }
}

fn pieces_equal_whole(content: &[u8], cuts: &[Index]) {
    let (_dir, path) = scratch(content);
    // Damage may leave something that is no log.
    for log in derot_agents::open(&path).unwrap_or_default() {
        let whole = Reading::default().go_on(&log);
        let mut reading = Reading::default();
        for end in ends(cuts, content.len()) {
            write(&path, &content[..end]);
            reading = reading.go_on(&log);
        }
        reading.assert_equals(&whole);
    }
}

/// Takes each log to a verdict and a handoff, which must fit its page whatever the log holds.
fn conclude(logs: &[Log]) {
    for log in logs {
        let Reading { analysis, tally, .. } = Reading::default().go_on(log);
        let (ledger, settings) = (&analysis.ledger, Settings::default());
        let limits =
            Limits { window: Some(200_000), compacts_at: Some(167_000), ..Limits::default() };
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
        let page = handoff::refresh(&draft, "", None).unwrap().text;
        assert!(page.chars().count() <= handoff::MAX_CHARS, "{page}");
    }
}

/// A BOM, CRLF, how much space, and the seed of the keys' order.
type Layout = (bool, bool, u8, u64);

fn lay_out(records: &[Value], (bom, crlf, space, order): Layout) -> String {
    let mut text = if bom { "\u{feff}" } else { "" }.to_owned();
    for record in records {
        let pretty = shuffled(record, order, "");
        text += &match space % 3 {
            0 => pretty.lines().map(str::trim_start).collect(),
            1 => pretty.replace('\n', " "),
            _ => pretty,
        };
        text.push('\n');
    }
    if crlf { text.replace('\n', "\r\n") } else { text }
}

fn shuffled(value: &Value, order: u64, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    let inner = |value| shuffled(value, order, &deeper);
    let (open, items, close): (_, Vec<_>, _) = match value {
        Value::Array(items) => ('[', items.iter().map(inner).collect(), ']'),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| derot_text::hash::chain(order, key));
            let field =
                |(key, value): (&String, _)| format!("{}: {}", Value::from(&**key), inner(value));
            ('{', fields.into_iter().map(field).collect(), '}')
        }
        scalar => return scalar.to_string(),
    };
    format!("{open}\n{deeper}{}\n{indent}{close}", items.join(&format!(",\n{deeper}")))
}

fn for_any<S: Strategy>(name: &str, cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    let passes = |value| {
        test(value);
        Ok(())
    };
    if let Err(failure) = TestRunner::new(contextualize_config(config)).run(&strategy, passes) {
        panic!("{name}: {failure}");
    }
}

fn cuts() -> impl Strategy<Value = Vec<Index>> {
    vec(any::<Index>(), 1..12)
}

/// Where each piece of something this long ends.
fn ends(cuts: &[Index], length: usize) -> Vec<usize> {
    let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(length + 1)).chain([length]).collect();
    ends.sort_unstable();
    ends
}

/// Each fixture that is a whole session in one file, by name.
fn single_files() -> Vec<(String, Vec<u8>)> {
    let found = fixtures(|path| {
        !path.starts_with(fixture("opencode/old-1.1")) && derot_agents::open(path).is_ok()
    });
    for agent in derot_agents::hosts() {
        assert!(found.iter().any(|(name, _)| name.starts_with(agent.name())), "{}", agent.name());
    }
    found
}

fn dumps() -> Vec<(String, String)> {
    let found = fixtures(|path| path.extension().is_some_and(|extension| extension == "sql"));
    assert!(!found.is_empty());
    found.into_iter().map(|(name, dump)| (name, String::from_utf8(dump).unwrap())).collect()
}

fn fixtures(wanted: impl Fn(&Path) -> bool) -> Vec<(String, Vec<u8>)> {
    let name = |path: &Path| path.strip_prefix(fixture("")).unwrap().display().to_string();
    let paths = files_under(&fixture("")).into_iter().filter(|path| wanted(path));
    paths.map(|path| (name(&path), fs::read(&path).unwrap())).collect()
}

fn scratch(content: &[u8]) -> (TempDir, PathBuf) {
    let dir = tempdir().unwrap();
    let path = dir.path().join("log");
    write(&path, content);
    (dir, path)
}

fn database() -> (TempDir, PathBuf, Connection) {
    let (dir, path) = scratch(b"");
    let db = Connection::open(&path).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").unwrap();
    (dir, path, db)
}
