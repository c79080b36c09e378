//! Sessions in `opencode.db`. It also holds credentials: only `session`, `message` and `part` are
//! ever queried.
//!
//! Rows change in place. A cursor holds a hash of the rows that were read, and is valid only while
//! they are unchanged and none of them was still being written.

use std::collections::HashMap;
use std::path::Path;

use derot_session::event::Sink;
use derot_text::hash;
use derot_text::time::Millis;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};
use serde::{Deserialize, Serialize};

use super::messages::{Reader, Row, State};
use super::wire::{Session, Time};
use super::{OpenCode, Wanted, sqlite};
use crate::{Cursor, Error, Extent, Log, Progress, json};

const SESSIONS: &str =
    "SELECT id, parent_id, directory, title, revert, time_created, time_updated FROM session";

/// A longer row is skipped, so that memory stays bounded.
const MAX_ROW: i64 = 64 << 20;

/// With `parent`, only that session's subagents.
pub fn logs(path: &Path, parent: Option<&str>, wanted: Wanted<'_>) -> Result<Vec<Log>, Error> {
    let logs = sqlite::snapshot(path, |db| {
        if !is_opencode(db)? {
            return Ok(None);
        }
        let filter = if parent.is_some() { "WHERE parent_id = ?1" } else { "" };
        let mut sessions = db.prepare(&format!("{SESSIONS} {filter} ORDER BY time_created, id"))?;
        let mut logs = Vec::new();
        for session in sessions.query_map(rusqlite::params_from_iter(parent), session)? {
            logs.extend(Some(session?).filter(wanted).map(|session| log(path, session)));
        }
        add_rows(db, &mut logs)?;
        Ok(Some(logs))
    })?;
    logs.ok_or_else(|| Error::not_a_log(path, "it is an SQLite database, but not OpenCode's"))
}

pub fn read(log: &Log, cursor: Option<&Cursor>, sink: &mut dyn Sink) -> Result<Progress, Error> {
    let saved = sqlite::snapshot(&log.path, |db| {
        let mut query = db.prepare(&format!("{SESSIONS} WHERE id = ?1"))?;
        let session = query.query_map([&log.id], session)?.next().transpose()?;
        session.map(|session| advance(db, &session, cursor, sink)).transpose()
    })?;
    let gone = || Error::unreadable(&log.path, format!("it holds no session {}", log.id));
    let saved = saved.ok_or_else(gone)?;
    let cursor = serde_json::value::to_raw_value(&saved).ok();
    Ok(Progress { cursor, tally: saved.state.tally, extent: Extent::Whole })
}

#[derive(Serialize, Deserialize)]
struct Saved {
    messages: usize,
    seal: u64,
    state: State,
}

/// A row without its data, which SQLite can list without loading the long values.
struct Entry {
    rowid: i64,
    id: String,
    version: u64,
    parts: Vec<Entry>,
}

fn advance(
    db: &Connection,
    session: &Session,
    cursor: Option<&Cursor>,
    sink: &mut dyn Sink,
) -> rusqlite::Result<Saved> {
    let messages = outline(db, &session.id)?;
    let seal = |messages: &[Entry]| {
        let rows = messages.iter().flat_map(|m| std::iter::once(m).chain(&m.parts));
        rows.fold(header(session), |seal, row| hash::chain(seal, row.version.to_le_bytes()))
    };
    let saved = cursor.and_then(|cursor| serde_json::from_str::<Saved>(cursor.get()).ok());
    let holds = |saved: &Saved| {
        !saved.state.unsettled && messages.get(..saved.messages).map(seal) == Some(saved.seal)
    };
    let (mut reader, done) = match saved.filter(holds) {
        Some(saved) => (Reader::resume(session, saved.state, sink), saved.messages),
        None => {
            if cursor.is_some() {
                sink.reset();
            }
            (Reader::start(session, None, sink), 0)
        }
    };
    let data_of = |table| {
        let short = format!("octet_length(data) <= {MAX_ROW}");
        db.prepare(&format!("SELECT data FROM {table} WHERE rowid = ?1 AND {short}"))
    };
    let (mut message_data, mut part_data) = (data_of("message")?, data_of("part")?);
    for message in &messages[done..] {
        let parts = message.parts.iter().map(|part| load(&mut part_data, part));
        reader.message(load(&mut message_data, message), parts);
    }
    Ok(Saved { messages: messages.len(), seal: seal(&messages), state: reader.state })
}

/// A session's messages in order, each with its parts in order.
fn outline(db: &Connection, session: &str) -> rusqlite::Result<Vec<Entry>> {
    const COLUMNS: &str = "rowid, id, time_updated, octet_length(data)";
    let entry = |row: &rusqlite::Row<'_>| {
        let id = text(row, 1).unwrap_or_default();
        let version = version(hash::of(&id), number(row, 2), number(row, 3));
        Ok(Entry { rowid: row.get(0)?, id, version, parts: Vec::new() })
    };
    let mut parts = HashMap::<String, Vec<Entry>>::new();
    let mut query =
        db.prepare(&format!("SELECT {COLUMNS}, message_id FROM part WHERE session_id = ?1"))?;
    let mut rows = query.query([session])?;
    while let Some(row) = rows.next()? {
        parts.entry(text(row, 4).unwrap_or_default()).or_default().push(entry(row)?);
    }
    let sql =
        format!("SELECT {COLUMNS} FROM message WHERE session_id = ?1 ORDER BY time_created, id");
    let mut messages: Vec<Entry> =
        db.prepare(&sql)?.query_map([session], entry)?.collect::<Result<_, _>>()?;
    for message in &mut messages {
        message.parts = parts.remove(&message.id).unwrap_or_default();
        message.parts.sort_by(|a, b| a.id.cmp(&b.id));
    }
    Ok(messages)
}

fn load<'a>(query: &mut Statement<'_>, entry: &'a Entry) -> Row<'a> {
    let data = query.query_row([entry.rowid], |row| Ok(text(row, 0))).ok().flatten();
    Row { id: Some(&entry.id), json: data.unwrap_or_default().into(), ..Row::default() }
}

/// Asks the schema, so that nothing of a foreign database is run or read.
fn is_opencode(db: &Connection) -> rusqlite::Result<bool> {
    let sql = "SELECT count(*) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND t.name IN ('session', 'message', 'part')
        AND t.name || '.' || c.name IN
            ('session.directory', 'session.parent_id', 'message.data', 'part.message_id', 'part.data')";
    db.query_row(sql, [], |row| Ok(number(row, 0) == Some(5)))
}

fn session(row: &rusqlite::Row<'_>) -> rusqlite::Result<Session> {
    Ok(Session {
        id: text(row, 0).unwrap_or_default(),
        parent: text(row, 1).filter(|id| !id.is_empty()),
        project: None,
        directory: text(row, 2).unwrap_or_default(),
        title: text(row, 3).unwrap_or_default(),
        revert: text(row, 4).and_then(|marker| serde_json::from_str(&marker).ok()),
        time: Time { start: number(row, 5), end: number(row, 6) },
    })
}

fn log(path: &Path, session: Session) -> Log {
    Log {
        agent: &OpenCode,
        path: path.to_owned(),
        stamp: version(header(&session), session.time.end, None),
        modified: session.time.end.unwrap_or_default(),
        id: session.id,
        parent: session.parent,
        bytes: 0,
    }
}

/// A session's own row is not touched by every change, so its stamp takes in all the others.
fn add_rows(db: &Connection, logs: &mut [Log]) -> rusqlite::Result<()> {
    let mut logs: HashMap<String, &mut Log> =
        logs.iter_mut().map(|log| (log.id.clone(), log)).collect();
    let ids = serde_json::Value::from_iter(logs.keys().cloned()).to_string();
    for table in ["message", "part"] {
        let mut query = db.prepare(&format!(
            "SELECT session_id, rowid, time_updated, octet_length(data) FROM {table}
             WHERE session_id IN (SELECT value FROM json_each(?1))"
        ))?;
        let mut rows = query.query([&ids])?;
        while let Some(row) = rows.next()? {
            let id = row.get_ref(0)?.as_str().unwrap_or_default();
            let Some(log) = logs.get_mut(id) else { continue };
            let (updated, length) = (number(row, 2), number(row, 3));
            let seed = hash::chain(number(row, 1).unwrap_or_default().cast_unsigned(), table);
            log.stamp = log.stamp.wrapping_add(version(seed, updated, length));
            log.modified = log.modified.max(updated.unwrap_or_default());
            log.bytes += length.unwrap_or_default().unsigned_abs();
        }
    }
    Ok(())
}

/// A fingerprint of what the session's own row puts into the events.
fn header(session: &Session) -> u64 {
    let revert = session.revert.as_ref();
    let fields = [
        Some(&session.id),
        session.parent.as_ref(),
        Some(&session.directory),
        Some(&session.title),
        revert.map(|revert| &revert.message),
        revert.and_then(|revert| revert.part.as_ref()),
    ];
    let seed = version(0, session.time.start, None);
    fields.iter().fold(seed, |seed, field| hash::chain(seed, field.map_or("", String::as_str)))
}

fn version(seed: u64, updated: Option<Millis>, length: Option<i64>) -> u64 {
    let add = |seed, n: Option<i64>| hash::chain(seed, n.unwrap_or_default().to_le_bytes());
    add(add(seed, updated), length)
}

/// SQLite lets any column hold any type, and text be any bytes.
fn text(row: &rusqlite::Row<'_>, column: usize) -> Option<String> {
    match row.get_ref(column).ok()? {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(json::repair(bytes).into_owned()),
        _ => None,
    }
}

fn number(row: &rusqlite::Row<'_>, column: usize) -> Option<i64> {
    row.get_ref(column).ok()?.as_i64().ok()
}
