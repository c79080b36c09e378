//! A project's full-text index, with the vectors of its messages. It can be made again from logs, notes
//! and saved output.

mod find;
mod update;
mod vectors;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use derot_text::env::Env;
use derot_text::hash;
use rusqlite::{Connection, ErrorCode, Params, Row};

use crate::{Error, write};

pub use find::{Filter, Found, Shelf};
pub use update::Update;
pub use vectors::Unembedded;

/// Raise this when the tables change, or the way in which text is cut, masked or embedded.
const VERSION: u32 = 4;
/// A passage's `id` is its `Key`. Its `parts` are those of its identifiers, and a command's `digest` is
/// that of its line. Messages have their words in `said`, and all else in `done`, so that a question
/// need not wade through files and output.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp INTEGER, agent TEXT, name TEXT, path TEXT);
    CREATE TABLE IF NOT EXISTS progress (source INTEGER PRIMARY KEY, state TEXT);
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, source INTEGER, name TEXT, kind TEXT, line INTEGER,
        time INTEGER, file TEXT, call TEXT, failed INTEGER, digest INTEGER, title TEXT, text TEXT, parts TEXT);
    CREATE INDEX IF NOT EXISTS by_source ON passages (source, kind, time);
    CREATE UNIQUE INDEX IF NOT EXISTS by_name ON passages (name);
    CREATE INDEX IF NOT EXISTS commands ON passages (digest, source) WHERE digest IS NOT NULL;
    CREATE INDEX IF NOT EXISTS failures ON passages (source, call) WHERE failed;
    CREATE TABLE IF NOT EXISTS fixes (source INTEGER, call TEXT, fix TEXT);
    CREATE INDEX IF NOT EXISTS by_call ON fixes (source, call);
    CREATE TABLE IF NOT EXISTS vectors (passage INTEGER PRIMARY KEY, digest INTEGER, data BLOB);
    CREATE INDEX IF NOT EXISTS by_digest ON vectors (digest);
    CREATE INDEX IF NOT EXISTS unembedded ON vectors (passage) WHERE data IS NULL;
    CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5 (title, text, parts, content = passages, content_rowid = id,
        columnsize = 0, tokenize = 'porter unicode61');
    CREATE VIRTUAL TABLE IF NOT EXISTS done USING fts5 (title, text, parts, content = passages, content_rowid = id,
        columnsize = 0, tokenize = 'porter unicode61');";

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
        let settings =
            "PRAGMA page_size = 8192; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;";
        db.execute_batch(&format!("{settings}{TABLES}")).map_err(fault(path))?;
        Ok(Self { db, path: path.to_owned() })
    }

    pub fn stamps(&self) -> Result<HashMap<String, u64>, Error> {
        let stamp = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64));
        self.rows("SELECT key, stamp FROM sources", [], stamp)
    }

    pub fn remove(&mut self, key: &str) -> Result<(), Error> {
        let source = Source { key: key.to_owned(), ..Source::default() };
        self.update(&source)?.remove()
    }

    /// Merges the word lists, which speeds queries up and drops the words of removed passages.
    pub fn tidy(&self) -> Result<(), Error> {
        let sql = "INSERT INTO said (said) VALUES ('optimize'); INSERT INTO done (done) VALUES ('optimize')";
        self.db.execute_batch(sql).map_err(fault(&self.path))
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
