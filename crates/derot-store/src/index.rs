//! A project's full-text index. It can be made again from logs, notes and saved output.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use derot_text::env::Env;
use derot_text::hash;
use derot_text::time::Millis;
use derot_views::recall::{Fix, Passage};
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Params, Row, Transaction, TransactionBehavior, params,
};

use crate::{Error, write};

/// Raise this when the tables change, or the way in which text is cut or masked.
const VERSION: u32 = 3;
/// Ranking costs time for each match, so of more than this many only the latest are ranked.
const RANKED: u32 = 1_500;
/// Notes are numbered from here, so that they are always among the latest.
const NOTES: i64 = 1 << 40;
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp INTEGER, agent TEXT, name TEXT, path TEXT);
    CREATE TABLE IF NOT EXISTS progress (source INTEGER PRIMARY KEY, state TEXT);
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, source INTEGER, name TEXT, kind TEXT, line INTEGER,
        time INTEGER, file TEXT, call TEXT, failed INTEGER, title TEXT, text TEXT);
    CREATE INDEX IF NOT EXISTS by_source ON passages (source);
    CREATE UNIQUE INDEX IF NOT EXISTS by_name ON passages (name);
    CREATE TABLE IF NOT EXISTS fixes (source INTEGER, call TEXT, fix TEXT);
    CREATE INDEX IF NOT EXISTS by_call ON fixes (source, call);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (title, text, content = passages, content_rowid = id);";
const SELECT: &str = "SELECT p.name, kind, line, time, coalesce(file, path), failed, title, text, agent, s.name, source, call
    FROM passages p JOIN sources s ON s.id = source";

pub struct Index {
    db: Connection,
    path: PathBuf,
}

/// A session, a note or a saved output.
#[derive(Default)]
pub struct Source {
    pub key: String,
    /// Changes whenever the source does.
    pub stamp: u64,
    /// Set for a session.
    pub agent: Option<&'static str>,
    /// Its id, or a note's path.
    pub name: String,
    pub path: String,
}

pub struct Found {
    pub id: String,
    pub kind: String,
    pub line: Option<u64>,
    pub time: Option<Millis>,
    pub path: String,
    pub failed: bool,
    pub title: String,
    pub text: String,
    pub agent: Option<String>,
    pub name: String,
    source: i64,
    call: Option<String>,
}

/// Changes to one source, which take effect together or not at all.
pub struct Update<'a> {
    change: Transaction<'a>,
    path: &'a Path,
    source: i64,
    key: &'a str,
}

impl Index {
    pub fn path(env: &Env, root: &Path) -> Option<PathBuf> {
        let root = fs::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        let name = format!("{:016x}.db", hash::of(root.as_os_str().as_encoded_bytes()));
        Some(env.xdg("XDG_CACHE_HOME", ".cache")?.join("derot").join(folder(VERSION)).join(name))
    }

    /// A damaged index is started again.
    pub fn open(path: &Path) -> Result<Self, Error> {
        // An older index may hold secrets that were missed then, and `forget` would not reach it.
        if let Some(own) = path.parent() {
            (1..VERSION).for_each(|old| drop(fs::remove_dir_all(own.with_file_name(folder(old)))));
        }
        let connect = || {
            let folder = path.parent().map_or(Ok(()), write::private_folder);
            let made =
                folder.and_then(|()| write::private_file().create(true).append(true).open(path));
            made.map_err(Error::io("write", path))?;
            Self::set_up(Connection::open(path), path)
        };
        match connect() {
            Err(Error::Content { .. }) if fs::remove_file(path).is_ok() => connect(),
            other => other,
        }
    }

    pub fn in_memory() -> Result<Self, Error> {
        Self::set_up(Connection::open_in_memory(), Path::new("the index"))
    }

    fn set_up(db: rusqlite::Result<Connection>, path: &Path) -> Result<Self, Error> {
        let db = db.map_err(fault(path))?;
        db.busy_timeout(Duration::from_secs(120)).map_err(fault(path))?;
        let settings = "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;";
        db.execute_batch(&format!("{settings}{TABLES}")).map_err(fault(path))?;
        Ok(Self { db, path: path.to_owned() })
    }

    pub fn stamps(&self) -> Result<HashMap<String, u64>, Error> {
        let stamp = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64));
        self.rows("SELECT key, stamp FROM sources", [], stamp)
    }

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
        Ok(Update { source: id.map_err(fault(path))?, change, path, key })
    }

    pub fn remove(&mut self, key: &str) -> Result<(), Error> {
        let source = Source { key: key.to_owned(), ..Source::default() };
        let update = self.update(&source)?;
        update.clear()?;
        update.execute("DELETE FROM sources WHERE id = ?", [update.source])?;
        update.finish(None)
    }

    /// Merges the word lists, which speeds queries up and drops the words of removed passages.
    pub fn tidy(&self) -> Result<(), Error> {
        self.db
            .execute_batch("INSERT INTO words (words) VALUES ('optimize')")
            .map_err(fault(&self.path))
    }

    /// The best matches of an FTS5 expression by BM25, the later of equals first. Notes and failures
    /// with a fix are taken besides, however many others match better.
    pub fn search(&self, expression: &str, most: usize) -> Result<Vec<Found>, Error> {
        let sql = format!(
            "WITH latest AS MATERIALIZED (SELECT rowid AS id, bm25(words, 3, 1) AS score FROM words WHERE words MATCH ?1 ORDER BY rowid DESC LIMIT {RANKED}),
                noted AS (SELECT * FROM latest WHERE id > {NOTES} ORDER BY score LIMIT 10),
                fixed AS (SELECT latest.* FROM latest JOIN passages p USING (id) WHERE failed
                    AND EXISTS (SELECT 1 FROM fixes f WHERE f.source = p.source AND f.call = p.call) ORDER BY score LIMIT 10),
                closest AS (SELECT * FROM latest ORDER BY score, id DESC LIMIT {most}),
                best AS MATERIALIZED (SELECT * FROM closest UNION SELECT * FROM noted UNION SELECT * FROM fixed)
            {SELECT} JOIN best ON best.id = p.id ORDER BY score, p.id DESC"
        );
        self.found(&sql, expression)
    }

    /// Finds passages by an id, or by the start of one.
    pub fn named(&self, id: &str) -> Result<Vec<Found>, Error> {
        self.found(&format!("{SELECT} WHERE p.name >= ?1 AND p.name < ?1 || 'z' LIMIT 2"), id)
    }

    pub fn fixes(&self, of: &Found) -> Result<Vec<Fix>, Error> {
        let sql = "SELECT fix FROM fixes WHERE source = ? AND call = ?";
        let rows: Vec<String> = self.rows(sql, params![of.source, of.call], |row| row.get(0))?;
        Ok(rows.iter().filter_map(|json| serde_json::from_str(json).ok()).collect())
    }

    fn found(&self, sql: &str, argument: &str) -> Result<Vec<Found>, Error> {
        let found = |row: &Row<'_>| {
            Ok(Found {
                id: row.get(0)?,
                kind: row.get(1)?,
                line: row.get::<_, Option<i64>>(2)?.map(i64::unsigned_abs),
                time: row.get(3)?,
                path: row.get(4)?,
                failed: row.get(5)?,
                title: row.get(6)?,
                text: row.get(7)?,
                agent: row.get(8)?,
                name: row.get(9)?,
                source: row.get(10)?,
                call: row.get(11)?,
            })
        };
        self.rows(sql, [argument], found)
    }

    fn rows<T, All: FromIterator<T>>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<All, Error> {
        let statement = self.db.prepare_cached(sql);
        statement
            .and_then(|mut it| it.query_map(values, read)?.collect())
            .map_err(fault(&self.path))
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

    pub fn clear(&self) -> Result<(), Error> {
        let words = "INSERT INTO words (words, rowid, title, text) SELECT 'delete', id, title, text FROM passages";
        for start in [words, "DELETE FROM passages", "DELETE FROM fixes", "DELETE FROM progress"] {
            self.execute(&format!("{start} WHERE source = ?"), [self.source])?;
        }
        Ok(())
    }

    pub fn add(&self, passage: &Passage) -> Result<(), Error> {
        let Passage { kind, place, title, text, call, failed } = passage;
        // The id is a hash of the content, so that it stays the same when the index is rebuilt.
        let name = hash::id(
            [title, text].into_iter().fold(hash::of(format!("{}{place:?}", self.key)), hash::chain),
        );
        let floor = if matches!(*kind, "decision" | "note" | "superseded") { NOTES } else { 0 };
        let row = params![
            floor,
            floor + NOTES,
            self.source,
            name,
            kind,
            place.line.map(|n| n as i64),
            place.time,
            place.file,
            call,
            failed,
            title,
            text
        ];

        if self.execute("INSERT OR IGNORE INTO passages VALUES (1 + coalesce((SELECT max(id) FROM passages WHERE id > ?1 AND id < ?2), ?1),
                ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            row,
        )? > 0
        {
            self.execute("INSERT INTO words (rowid, title, text) VALUES (?, ?, ?)",
                params![self.change.last_insert_rowid(), title, text],
            )?;
        }
        Ok(())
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

    /// Returns how many rows changed.
    fn execute(&self, sql: &str, values: impl Params) -> Result<usize, Error> {
        let statement = self.change.prepare_cached(sql);
        statement.and_then(|mut it| it.execute(values)).map_err(fault(self.path))
    }
}

fn folder(version: u32) -> String {
    format!("recall-{version}")
}

/// Turns SQLite's errors into ours. Damage becomes `Error::Content`, which `open` repairs by
/// removing the file.
fn fault(path: &Path) -> impl Fn(rusqlite::Error) -> Error {
    move |error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            Error::content(path, "it is damaged; delete it, and it is made again")
        }
        _ => Error::io("use", path)(std::io::Error::other(error)),
    }
}
