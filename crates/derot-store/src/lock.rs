//! Locks that the system drops when their holder dies.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{Error, write};

/// `None` if another process holds it for longer than `patience`.
pub fn take(path: &Path, patience: Duration) -> Result<Option<File>, Error> {
    let open = || File::options().create(true).append(true).open(path);
    let file = match open() {
        Err(e) if e.kind() == ErrorKind::NotFound => {
            write::private_folder(path.parent().unwrap_or(path)).and_then(|()| open())
        }
        other => other,
    };
    let (file, start) = (file.map_err(Error::io("open", path))?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(e)) => return Err(Error::io("lock", path)(e)),
            Err(TryLockError::WouldBlock) if start.elapsed() >= patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// Whether some process holds the lock. The file is not created.
pub fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
