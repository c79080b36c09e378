//! Opens another program's SQLite database without changing it or leaving a file beside it.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::{Error, files};

pub const MAGIC: &[u8] = b"SQLite format 3\0";
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

pub fn is_database(path: &Path) -> bool {
    // Closing any handle on a file drops the locks that other threads' connections hold on it.
    beside(path, "-shm").exists()
        || files::head(path, MAGIC.len() as u64).is_ok_and(|head| head == MAGIC)
}

/// Runs `read` on one consistent state of the database, the write-ahead log included.
pub fn snapshot<T>(
    path: &Path,
    read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, Error> {
    let real = fs::canonicalize(path).map_err(|e| Error::unreadable(path, e))?;
    let before = version(&real);
    let access = Access::for_database(&real);
    let value = connect(&real, access).and_then(|db| read(&db));
    if access != Access::Shared && version(&real) != before {
        return Err(Error::unreadable(path, "it changed while it was being read; try again"));
    }
    value.map_err(|e| Error::unreadable(path, e))
}

/// Even read-only, SQLite creates the side files that it misses, and fails where it may not.
/// Missing ones mean that no program has the database open, so locks can be done without.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Shared,
    /// A write-ahead log without its index, as in a copy: the index is built in memory.
    PrivateIndex,
    FileOnly,
}

impl Access {
    fn for_database(path: &Path) -> Self {
        let has = |suffix| beside(path, suffix).exists();
        match (has("-wal"), has("-shm")) {
            (true, true) => Self::Shared,
            (true, false) => Self::PrivateIndex,
            (false, _) if has("-journal") => Self::Shared,
            (false, _) => Self::FileOnly,
        }
    }
}

fn connect(path: &Path, access: Access) -> rusqlite::Result<Connection> {
    let mut uri = String::from("file:");
    for byte in path.as_os_str().as_encoded_bytes() {
        let _ = write!(uri, "%{byte:02x}");
    }
    uri += match access {
        Access::Shared => "",
        Access::PrivateIndex if cfg!(windows) => "?vfs=win32-none",
        Access::PrivateIndex => "?vfs=unix-none",
        Access::FileOnly => "?immutable=1",
    };
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(uri, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if access == Access::PrivateIndex {
        db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    }
    db.execute_batch("BEGIN")?;
    Ok(db)
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn version(path: &Path) -> Option<(u64, SystemTime)> {
    let meta = fs::metadata(path).ok()?;
    Some((meta.len(), meta.modified().ok()?))
}
