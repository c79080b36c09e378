use std::fs;
use std::path::{Path, PathBuf};

use derot_agents::{Agent, Cursor, Error, Log, Tally};
use derot_session::event::{Event, Kind, Meta, Origin, Place, Sink};
use derot_text::env::Env;
use proptest::prelude::*;
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::laws::counts;
use crate::support::{fixture, log, prompts, read};

mod parts;

const OLD: &str = "opencode/old-1.1";

fn agent() -> &'static dyn Agent {
    derot_agents::named("opencode").unwrap()
}

/// A sample loaded as OpenCode keeps it. While the connection lives, the rows are only in the WAL.
fn load(sample: &str, path: &Path) -> Connection {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let db = Connection::open(path).unwrap();
    let dump = fs::read_to_string(fixture(&format!("opencode/{sample}.sql"))).unwrap();
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").unwrap();
    db.execute_batch(&dump).unwrap();
    db
}

fn live(sample: &str) -> (TempDir, PathBuf, Connection) {
    let dir = tempdir().unwrap();
    let path = dir.path().join("odd #1?%.db");
    let db = load(sample, &path);
    (dir, path, db)
}

fn old_session(root: &Path) -> PathBuf {
    files_under(&root.join("storage/session")).remove(0)
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

fn copy_old_storage(to: &Path) {
    for file in files_under(&fixture(OLD)) {
        let copy = to.join(file.strip_prefix(fixture(OLD)).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<(Vec<Event>, Tally), Error> {
    let dir = tempdir().unwrap();
    let path = dir.path().join("export");
    fs::write(&path, bytes).unwrap();
    Ok(read(&derot_agents::open(&path)?[0]))
}

fn export() -> String {
    fs::read_to_string(fixture("opencode/basic-export.json")).unwrap()
}

fn kinds(events: Vec<Event>) -> Vec<Kind> {
    events.into_iter().map(|event| event.kind).collect()
}

/// Context, calls, failed calls and compactions.
fn figures(log: &Log) -> [u64; 4] {
    let (events, tally) = read(log);
    assert_eq!(tally.skipped(), 0);
    let (context, calls, failed, compactions) = counts(&events);
    [context.unwrap(), calls.into(), failed.into(), compactions.into()]
}

#[test]
fn samples_give_their_recorded_figures() {
    let of = |sample| {
        let (_dir, path, _db) = live(sample);
        derot_agents::open(&path).unwrap().iter().map(figures).collect::<Vec<_>>()
    };
    assert_eq!(of("basic"), [[26_010, 5, 2, 0], [27_010, 5, 2, 0]]);
    assert_eq!(of("compact"), [[9_540, 3, 1, 1]]);
    assert_eq!(of("subagent"), [[12_050, 1, 0, 0], [6_050, 1, 0, 0]]);
    assert_eq!(figures(&log(&fixture("opencode/basic-export.json"))), [25_300, 5, 2, 0]);
    assert_eq!(figures(&log(&old_session(&fixture(OLD)))), [12_200, 2, 1, 0]);
}

#[test]
fn an_export_and_the_database_tell_the_same() {
    let (_dir, path, _db) = live("basic");
    let stored = kinds(read(&derot_agents::open(&path).unwrap()[0]).0);
    let exported = kinds(read_bytes(export()).unwrap().0);
    assert_eq!(exported.last(), Some(&Kind::TurnEnded));
    assert_eq!(stored[..exported.len()], exported);
}

#[test]
fn a_summary_is_neither_a_reply_nor_the_context_size() {
    let (_dir, path, _db) = live("compact");
    let (events, _) = read(&log(&path));
    assert_eq!(prompts(&events), ["Fix the cart. MK_USER_RULE"]);
    let story: Vec<String> = kinds(events)
        .into_iter()
        .filter_map(|kind| match kind {
            Kind::Usage(usage) => Some(usage.prompt.to_string()),
            Kind::Compaction(c) => Some(format!("{:?}", c.auto)),
            Kind::Summary(text) => Some(format!("summary {}", &text[..12])),
            Kind::Reply(text) => Some(text),
            Kind::TurnEnded => Some("end".to_owned()),
            _ => None,
        })
        .collect();
    let compaction = "Some(true)";
    let summary = "summary MOCK_SUMMARY";
    assert_eq!(story, ["10000", "95000", compaction, summary, "9000", "Done.", "9500", "end"]);
}

#[test]
fn subagents_are_found_by_their_parent() {
    let (_dir, path, _db) = live("subagent");
    let [parent, child] = &derot_agents::open(&path).unwrap()[..] else { panic!("two sessions") };
    let found = agent().subagents(parent);
    assert_eq!(found.iter().map(|log| &log.id).collect::<Vec<_>>(), [&child.id]);
    assert!(agent().subagents(child).is_empty());
    assert!(kinds(read(child).0).contains(&Kind::Meta(Meta::Parent(parent.id.clone()))));

    let dir = tempdir().unwrap();
    copy_old_storage(dir.path());
    let parent = log(&old_session(dir.path()));
    let child = json!({"id": "ses_child", "parentID": parent.id});
    fs::write(parent.path.with_file_name("ses_child.json"), child.to_string()).unwrap();
    assert_eq!(agent().subagents(&parent)[0].id, "ses_child");
}

#[test]
fn reading_a_database_leaves_its_folder_as_it_was() {
    let (dir, path, db) = live("compact");
    let unchanged_by_reading = |path: &Path| {
        let contents = || {
            let files = files_under(path.parent().unwrap()).into_iter();
            // Readers of a live database register in its shared memory.
            let shared = |file: &Path| file.to_string_lossy().ends_with("-shm");
            files.map(|f| ((!shared(&f)).then(|| fs::read(&f).unwrap()), f)).collect::<Vec<_>>()
        };
        let before = contents();
        assert_eq!(figures(&log(path)), [9_540, 3, 1, 1]);
        assert!(contents() == before);
    };
    unchanged_by_reading(&path);

    let copy = tempdir().unwrap();
    fs::copy(&path, copy.path().join("a.db")).unwrap();
    fs::copy(dir.path().join("odd #1?%.db-wal"), copy.path().join("a.db-wal")).unwrap();
    unchanged_by_reading(&copy.path().join("a.db"));

    drop(db);
    assert_eq!(files_under(dir.path()).len(), 1);
    let writable = fs::metadata(dir.path()).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(dir.path(), read_only).unwrap();
    unchanged_by_reading(&path);
    fs::set_permissions(dir.path(), writable).unwrap();
}

#[test]
fn a_stamp_follows_the_rows_of_its_own_session() {
    let (_dir, path, db) = live("subagent");
    let stamps = || derot_agents::open(&path).unwrap().iter().map(|l| l.stamp).collect::<Vec<_>>();
    let child = "(SELECT id FROM session WHERE parent_id NOT NULL)";
    for change in [
        format!("UPDATE part SET time_updated = time_updated + 1 WHERE session_id = {child}"),
        format!("UPDATE message SET data = data || ' ' WHERE session_id = {child}"),
        format!("UPDATE session SET title = 'Other' WHERE id = {child}"),
        format!(
            "DELETE FROM part WHERE id = (SELECT min(id) FROM part WHERE session_id = {child})"
        ),
    ] {
        let before = stamps();
        db.execute_batch(&change).unwrap();
        assert_eq!([stamps()[0] == before[0], stamps()[1] == before[1]], [true, false], "{change}");
    }
}

#[test]
fn a_bad_row_costs_only_itself() {
    let (_dir, path, db) = live("compact");
    db.execute_batch(
        r#"UPDATE part SET data = '{"type":"text","te' WHERE data LIKE '%MK_PROMPT%';
        UPDATE part SET data = '{"type":"hologram"}' WHERE data LIKE '%compaction_continue%';
        UPDATE part SET data = replace(data, 'Done.', 'Done \ud83d' || x'ff');
        UPDATE message SET data = 7 WHERE data LIKE '%95100%';"#,
    )
    .unwrap();
    let (events, tally) = read(&log(&path));
    assert_eq!((tally.invalid, tally.unknown), (2, 1));
    let kinds = kinds(events);
    assert_eq!(kinds.iter().filter(|kind| matches!(kind, Kind::Result(_))).count(), 3);
    assert!(kinds.contains(&Kind::Reply("Done \u{fffd}\u{fffd}".to_owned())));
}

#[derive(Default)]
struct Follower {
    events: Vec<Event>,
    cursor: Option<Cursor>,
    resets: usize,
}

impl Sink for Follower {
    fn event(&mut self, event: Event) {
        self.events.push(event);
    }

    fn reset(&mut self) {
        self.events.clear();
        self.resets += 1;
    }
}

impl Follower {
    #[track_caller]
    fn catch_up(&mut self, log: &Log) {
        let cursor = self.cursor.take();
        let progress = log.agent.read(log, cursor.as_ref(), self).unwrap();
        assert_eq!((self.events.clone(), progress.tally), read(log));
        self.cursor = progress.cursor;
    }
}

/// Empties the sample, and gives the statements that write it again as OpenCode did: each message
/// unfinished, then its parts, with calls running before they end, then the finished message.
fn replay(db: &Connection) -> Vec<Vec<String>> {
    db.execute_batch(
        "CREATE TEMP TABLE m AS SELECT * FROM message; CREATE TEMP TABLE p AS SELECT * FROM part;
        DELETE FROM part; DELETE FROM message",
    )
    .unwrap();
    let ids = |sql: &str| -> Vec<String> {
        db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().flatten().collect()
    };
    let finish = |table: &str, id: &str| {
        let whole = format!("(SELECT data FROM {} WHERE id = '{id}')", &table[..1]);
        format!("UPDATE {table} SET data = {whole} WHERE id = '{id}'")
    };
    let steps = |id: String| {
        let begun = "json_remove(data, '$.time.completed', '$.finish', '$.tokens')";
        let mut steps = vec![format!(
            "INSERT INTO message SELECT id, session_id, time_created, 0, {begun} FROM m WHERE id = '{id}'"
        )];
        for part in ids(&format!("SELECT id FROM p WHERE message_id = '{id}' ORDER BY id")) {
            let begun = "json_replace(data, '$.state.status', 'running', '$.text', '')";
            steps.push(format!(
                "INSERT INTO part SELECT id, message_id, session_id, 0, 0, {begun} FROM p WHERE id = '{part}'"
            ));
            steps.push(finish("part", &part));
        }
        steps.push(finish("message", &id));
        steps
    };
    ids("SELECT id FROM m ORDER BY id").into_iter().map(steps).collect()
}

#[test]
fn a_cursor_holds_until_a_row_that_was_read_changes() {
    let (_dir, path, db) = live("compact");
    let mut follower = Follower::default();
    for message in replay(&db) {
        db.execute_batch(&message.join(";")).unwrap();
        follower.catch_up(&log(&path));
    }
    assert_eq!(follower.resets, 0);
    for (before, change) in [
        "UPDATE part SET data = replace(data, 'Done.', 'Gone.'), time_updated = 1",
        "UPDATE session SET revert = json_object('messageID', (SELECT max(id) FROM message))",
        "DELETE FROM message WHERE id = (SELECT max(id) FROM message)",
    ]
    .iter()
    .enumerate()
    {
        db.execute_batch(change).unwrap();
        follower.catch_up(&log(&path));
        assert_eq!(follower.resets, before + 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn reading_in_pieces_equals_reading_whole(looks in prop::collection::vec(any::<bool>(), 64)) {
        let (_dir, path, db) = live("compact");
        let (log, mut follower) = (log(&path), Follower::default());
        for (step, look) in replay(&db).concat().iter().zip(looks.iter().cycle()) {
            db.execute_batch(step).unwrap();
            if *look {
                follower.catch_up(&log);
            }
        }
        follower.catch_up(&log);
        prop_assert_eq!(figures(&log), [9_540, 3, 1, 1]);
    }

    #[test]
    fn a_damaged_export_gives_no_extra_calls(damage in prop::collection::vec(any::<(u16, u8)>(), 1..20)) {
        let mut bytes = export().into_bytes();
        for (at, byte) in damage {
            let at = usize::from(at) % bytes.len();
            bytes[at] = *b"{}[]\"\\\n".get(usize::from(byte % 16)).unwrap_or(&byte);
        }
        let events = read_bytes(bytes).map(|(events, _)| events).unwrap_or_default();
        prop_assert!(events.iter().filter(|e| matches!(e.kind, Kind::Call(_))).count() <= 5);
    }
}

#[test]
fn an_export_reads_however_it_was_saved() {
    let plain = kinds(read_bytes(export()).unwrap().0);
    let document: Value = serde_json::from_str(&export()).unwrap();
    let (info, messages) = (&document["info"], &document["messages"]);
    let padding = "x".repeat(40_000);
    for text in [
        document.to_string(),
        format!("\u{feff}{}", export().replace('\n', "\r\n")),
        format!("Exporting session: ses_1\n{}", export()),
        format!("Exporting session: ses_1{document}"),
        format!(r#"{{"pad":["{padding}",{{"info":{{}}}}],"messages":{messages},"info":{info}}}"#),
    ] {
        let (events, tally) = read_bytes(&text).unwrap();
        assert_eq!((kinds(events), tally.skipped()), (plain.clone(), 0), "{}", &text[..40]);
    }
}

#[test]
fn a_cut_export_gives_what_came_before() {
    let (text, whole) = (export(), read_bytes(export()).unwrap().0);
    let (events, tally) = read_bytes(&text[..text.find("seq 1 15000").unwrap()]).unwrap();
    assert_eq!(events, whole[..events.len()]);
    assert_eq!(events.iter().filter(|event| matches!(event.kind, Kind::Call(_))).count(), 4);
    assert_eq!(tally.invalid, 1);
}

#[test]
fn events_point_at_their_part() {
    let call = |events: Vec<Event>| -> Place {
        events.into_iter().find(|event| matches!(event.kind, Kind::Call(_))).unwrap().place
    };
    let line = call(read_bytes(export()).unwrap().0).line.unwrap() as usize;
    let text = export();
    let there: Vec<_> = text.lines().skip(line - 1).take(2).map(str::trim).collect();
    assert_eq!(there, ["{", r#""type": "tool","#]);

    let file = call(read(&log(&old_session(&fixture(OLD)))).0).file.unwrap();
    assert!(fs::read_to_string(file).unwrap().contains("callID"));
}

#[test]
fn other_files_are_not_claimed() {
    for other in [
        json!({"info": {"exit_status": "Submitted"}, "messages": [{"role": "user"}]}),
        json!({"messages": [{"role": "user", "parts": [{"type": "text", "text": "hi"}]}]}),
        json!({"info": {"id": "ses_1"}}),
        json!({"id": "ses_1", "directory": "/shop"}),
    ] {
        assert!(matches!(read_bytes(other.to_string()), Err(Error::NotALog { .. })), "{other}");
    }
    let logs = files_under(&fixture(OLD)).into_iter().filter(|f| derot_agents::open(f).is_ok());
    assert_eq!(logs.collect::<Vec<_>>(), [old_session(&fixture(OLD))]);

    let dir = tempdir().unwrap();
    let path = dir.path().join("opencode.db");
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE session (id)").unwrap();
    let error = derot_agents::open(&path).unwrap_err();
    assert!(matches!(&error, Error::NotALog { cause, .. } if cause.contains("SQLite")), "{error}");
}

#[test]
fn discovery_covers_every_store_and_lists_a_session_once() {
    let home = tempdir().unwrap();
    let data = home.path().join(".local/share/opencode");
    let main = load("compact", &data.join("opencode.db"));
    load("subagent", &data.join("opencode-dev.db"));
    load("basic", &data.join("mine.db"));
    fs::write(data.join("opencode-broken.db"), "no database").unwrap();
    copy_old_storage(&data);
    let count = |vars: &[(&str, &Path)], project: Option<&str>| {
        let env: Env = vars.iter().copied().collect();
        agent().discover(&env, project.map(Path::new)).len()
    };
    let at_home = ("HOME", home.path());
    assert_eq!(count(&[at_home], None), 4);
    assert_eq!(count(&[("XDG_DATA_HOME", data.parent().unwrap())], None), 4);
    assert_eq!(count(&[at_home], Some("/home/dev")), 4);
    assert_eq!(count(&[at_home], Some("/home/dev/sh")), 0);
    assert_eq!(count(&[at_home, ("OPENCODE_DB", Path::new("mine.db"))], None), 3);
    assert_eq!(count(&[("OPENCODE_DB", &data.join("mine.db"))], None), 2);

    let migrated = log(&old_session(&data)).id;
    main.execute_batch(&format!("PRAGMA foreign_keys = OFF; UPDATE session SET id = '{migrated}'"))
        .unwrap();
    assert_eq!(count(&[at_home], None), 3);
}

#[test]
fn undone_messages_and_parts_are_rewound() {
    let text = |id: &str| json!({"id": id, "type": "text", "text": id});
    let messages = json!([
        {"info": {"id": "m1", "role": "user"}, "parts": [text("a")]},
        {"info": {"id": "m2", "role": "assistant"}, "parts": [text("b"), text("c")]},
        {"info": {"id": "m3", "role": "user"}, "parts": [text("d")]},
    ]);
    let rewound = |revert: Value| -> String {
        let export = json!({"info": {"id": "ses_1", "revert": revert}, "messages": messages});
        let events = read_bytes(export.to_string()).unwrap().0.into_iter();
        let words = |event: Event| match (event.origin, event.kind) {
            (Origin::Rewound, Kind::Prompt(text) | Kind::Reply(text)) => Some(text),
            _ => None,
        };
        events.filter_map(words).collect()
    };
    assert_eq!(rewound(Value::Null), "");
    assert_eq!(rewound(json!({"messageID": "m3"})), "d");
    assert_eq!(rewound(json!({"messageID": "m2"})), "bcd");
    assert_eq!(rewound(json!({"messageID": "m2", "partID": "c"})), "cd");
}

#[test]
fn the_host_is_described() {
    let launcher = agent().integration().launcher.unwrap();
    assert_eq!(launcher.interactive("go on").args, ["--prompt", "go on"]);
    assert_eq!(launcher.interactive("- go on").args, ["--prompt=- go on"]);
}
