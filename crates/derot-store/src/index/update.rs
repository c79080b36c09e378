//! Writing one source's passages to the index.

use std::collections::HashMap;
use std::path::Path;

use derot_text::hash;
use derot_views::recall::key::{Class, Key};
use derot_views::recall::{Fix, Passage, query, words};
use rusqlite::{OptionalExtension, Params, Transaction, TransactionBehavior, params};

use super::{Index, Shelf, Source, fault};
use crate::Error;

/// Changes to one source, which take effect together or not at all.
pub struct Update<'a> {
    change: Transaction<'a>,
    path: &'a Path,
    source: i64,
    key: &'a str,
    last_message: Key,
    last_other: Key,
    /// The vectors of the messages that were cleared, by digest. A log that has grown is often read
    /// again from its start, and its old messages should not be embedded again.
    cleared: HashMap<i64, Vec<u8>>,
}

impl Index {
    pub fn update<'a>(&'a mut self, source: &'a Source) -> Result<Update<'a>, Error> {
        let (path, key) = (&*self.path, &*source.key);
        let change = self
            .db
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map_err(fault(path))?;
        let id = change.query_row(
            "INSERT INTO sources (key, stamp, agent, name, path) VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT (key) DO UPDATE SET stamp = ?2 RETURNING id",
            params![key, source.stamp as i64, source.agent, source.name, source.path],
            |row| row.get(0),
        );
        let last = |after: i64, before: i64| {
            let sql = "SELECT coalesce(max(id), ?1) FROM passages WHERE id > ?1 AND id < ?2";
            change.query_row(sql, [after, before], |row| row.get(0)).map(Key).map_err(fault(path))
        };
        let (last_message, last_other) =
            (last(Key::MESSAGES.0, i64::MAX)?.apart(), last(0, Key::MESSAGES.0)?);
        let (source, cleared) = (id.map_err(fault(path))?, HashMap::new());
        Ok(Update { source, change, path, key, last_message, last_other, cleared })
    }
}

impl Update<'_> {
    /// What the last update was finished with.
    pub fn state(&self) -> Result<Option<String>, Error> {
        let state = self.change.query_row(
            "SELECT state FROM progress WHERE source = ?",
            [self.source],
            |row| row.get(0),
        );
        state.optional().map_err(fault(self.path))
    }

    pub fn clear(&mut self) -> Result<(), Error> {
        let sql = "DELETE FROM vectors WHERE passage IN (SELECT id FROM passages WHERE source = ?)
            RETURNING digest, data";
        let rows = self.change.prepare_cached(sql).and_then(|mut it| {
            it.query_map([self.source], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        });
        let rows: Vec<(i64, Option<Vec<u8>>)> = rows.map_err(fault(self.path))?;
        self.cleared.extend(rows.into_iter().filter_map(|(digest, data)| Some((digest, data?))));
        for shelf in [Shelf::Said, Shelf::Done] {
            let sql = format!(
                "INSERT INTO {0} ({0}, rowid, title, text, parts) SELECT 'delete', id, title, text, parts
                    FROM passages WHERE id IN (SELECT id FROM passages WHERE source = ? AND (id > ?) = ?) ORDER BY id",
                shelf.table()
            );
            self.execute(&sql, params![self.source, Key::MESSAGES.0, shelf == Shelf::Said])?;
        }
        for table in ["passages", "fixes", "progress"] {
            self.execute(&format!("DELETE FROM {table} WHERE source = ?"), [self.source])?;
        }
        Ok(())
    }

    pub fn add(&mut self, passage: &Passage) -> Result<(), Error> {
        let Passage { kind, place, title, text, call, failed } = passage;
        // The id is a hash of the content, so that it stays the same when the index is rebuilt.
        let name = hash::id(
            [title, text].into_iter().fold(hash::of(format!("{}{place:?}", self.key)), hash::chain),
        );
        let is_message = Class::of(passage).is_message();
        let last = if is_message { &mut self.last_message } else { &mut self.last_other };
        *last = last.next(passage);
        let id = last.0;
        let parts = words::all_parts([title, text]);
        let row = params![
            id,
            self.source,
            name,
            kind,
            place.line.map(|n| n as i64),
            place.time,
            place.file,
            call,
            failed,
            (*kind == "command").then(|| query::title_digest(title) as i64),
            title,
            text,
            parts
        ];
        let sql = "INSERT OR IGNORE INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        if self.execute(sql, row)? == 0 {
            return Ok(());
        }
        let table = if is_message { Shelf::Said } else { Shelf::Done }.table();
        let sql = format!("INSERT INTO {table} (rowid, title, text, parts) VALUES (?, ?, ?, ?)");
        self.execute(&sql, params![id, title, text, parts])?;
        if is_message {
            self.add_vector(id, hash::chain(hash::of(title), text) as i64)?;
        }
        Ok(())
    }

    /// Takes the vector of the same text, if there is one. Otherwise the message waits for its own.
    fn add_vector(&self, id: i64, digest: i64) -> Result<(), Error> {
        let known = self.change.prepare_cached("SELECT data FROM vectors WHERE digest = ? LIMIT 1");
        let known = known.and_then(|mut it| it.query_row([digest], |row| row.get(0)).optional());
        let known: Option<Vec<u8>> = known.map_err(fault(self.path))?.flatten();
        let row = params![id, digest, known.as_ref().or(self.cleared.get(&digest))];
        self.execute("INSERT INTO vectors VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn add_fix(&self, fix: &Fix) -> Result<(), Error> {
        let row = params![self.source, fix.call, serde_json::to_string(fix).ok()];
        self.execute("INSERT INTO fixes VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn finish(self, state: Option<String>) -> Result<(), Error> {
        if let Some(state) = state {
            self.execute("REPLACE INTO progress VALUES (?, ?)", params![self.source, state])?;
        }
        self.change.commit().map_err(fault(self.path))
    }

    pub(super) fn remove(mut self) -> Result<(), Error> {
        self.clear()?;
        self.execute("DELETE FROM sources WHERE id = ?", [self.source])?;
        self.finish(None)
    }

    /// Returns how many rows changed.
    fn execute(&self, sql: &str, values: impl Params) -> Result<usize, Error> {
        let statement = self.change.prepare_cached(sql);
        statement.and_then(|mut it| it.execute(values)).map_err(fault(self.path))
    }
}
