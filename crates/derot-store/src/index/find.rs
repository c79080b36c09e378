//! Which passages match, and what they hold. Ranking them is left to the caller.

use std::collections::HashSet;

use derot_text::time::Millis;
use derot_views::recall::Fix;
use derot_views::recall::key::Key;
use rusqlite::{Params, Row, params};

use super::Index;
use crate::Error;

const SELECT: &str = "SELECT p.name, kind, line, time, coalesce(file, path), failed, title, text, agent, s.name, source, call
    FROM passages p JOIN sources s ON s.id = source";

/// The two word lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// Messages and notes.
    Said,
    /// Calls and saved output.
    Done,
}

/// An empty list allows all. A passage with no agent or no time passes no filter on that.
#[derive(Default)]
pub struct Filter {
    pub kinds: Vec<String>,
    pub agents: Vec<String>,
    pub since: Option<Millis>,
    pub before: Option<Millis>,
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

impl Shelf {
    pub(super) fn table(self) -> &'static str {
        match self {
            Self::Said => "said",
            Self::Done => "done",
        }
    }
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && self.agents.is_empty() && self.since.or(self.before).is_none()
    }
}

impl Index {
    /// Every match of an FTS5 expression, in order.
    pub fn matches(&self, shelf: Shelf, expression: &str) -> Result<Vec<Key>, Error> {
        let sql = format!("SELECT rowid FROM {0} WHERE {0} MATCH ?", shelf.table());
        self.rows(&sql, [expression], key)
    }

    pub fn count(&self, shelf: Shelf) -> Result<usize, Error> {
        // Each message has a row in `vectors`, with or without a model.
        let sql = match shelf {
            Shelf::Said => "SELECT count(*) FROM vectors",
            Shelf::Done => {
                "SELECT (SELECT count(*) FROM passages) - (SELECT count(*) FROM vectors)"
            }
        };
        self.number(sql)
    }

    /// The runs of the command with this digest, the latest first, each with a number for its session.
    pub fn runs(&self, digest: u64) -> Result<Vec<(Key, i64)>, Error> {
        let sql = "SELECT id, source FROM passages WHERE digest = ? ORDER BY id DESC";
        self.rows(sql, [digest as i64], |row| Ok((key(row)?, row.get(1)?)))
    }

    /// The failures that have a fix.
    pub fn fixed(&self) -> Result<HashSet<Key>, Error> {
        let sql = "SELECT p.id FROM fixes f CROSS JOIN passages p INDEXED BY failures
            ON p.source = f.source AND p.call = f.call WHERE failed";
        self.rows(sql, [], key)
    }

    pub fn passing(&self, filter: &Filter) -> Result<HashSet<Key>, Error> {
        let sql = "SELECT p.id FROM sources s CROSS JOIN passages p ON source = s.id
            WHERE (?1 IS NULL OR instr(?1, ',' || agent || ',')) AND (?2 IS NULL OR instr(?2, ',' || kind || ','))
                AND (?3 IS NULL OR time >= ?3) AND (?4 IS NULL OR time < ?4)";
        let list = |all: &[String]| (!all.is_empty()).then(|| format!(",{},", all.join(",")));
        let Filter { kinds, agents, since, before } = filter;
        self.rows(sql, params![list(agents), list(kinds), since, before], key)
    }

    /// `None` if another process has removed it meanwhile.
    pub fn get(&self, key: Key) -> Result<Option<Found>, Error> {
        Ok(self.found(&format!("{SELECT} WHERE p.id = ?"), [key.0])?.pop())
    }

    /// Finds passages by an id, or by the start of one.
    pub fn named(&self, id: &str) -> Result<Vec<Found>, Error> {
        self.found(&format!("{SELECT} WHERE p.name >= ?1 AND p.name < ?1 || 'z' LIMIT 2"), [id])
    }

    pub fn fixes(&self, of: &Found) -> Result<Vec<Fix>, Error> {
        let sql = "SELECT fix FROM fixes WHERE source = ? AND call = ?";
        let rows: Vec<String> = self.rows(sql, params![of.source, of.call], |row| row.get(0))?;
        Ok(rows.iter().filter_map(|json| serde_json::from_str(json).ok()).collect())
    }

    pub(super) fn number(&self, sql: &str) -> Result<usize, Error> {
        let rows: Vec<i64> = self.rows(sql, [], |row| row.get(0))?;
        Ok(rows.first().map_or(0, |n| n.unsigned_abs() as usize))
    }

    fn found(&self, sql: &str, values: impl Params) -> Result<Vec<Found>, Error> {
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
        self.rows(sql, values, found)
    }
}

fn key(row: &Row<'_>) -> rusqlite::Result<Key> {
    row.get(0).map(Key)
}
