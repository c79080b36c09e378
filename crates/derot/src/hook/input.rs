//! Reads a payload from a standard input that may be huge, or never closed.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

const MAX_BYTES: usize = 64 << 20;
const PATIENCE: Duration = Duration::from_millis(600);
/// After this long with nothing more, a whole JSON value is taken for the payload.
const LULL: Duration = Duration::from_millis(20);

pub fn read() -> Result<Vec<u8>> {
    let (mut payload, start) = (Vec::with_capacity(8 << 10), Instant::now());
    let mut checked = 0;
    loop {
        if payload.len() > MAX_BYTES {
            bail!("the payload is over 64 MiB");
        }
        if start.elapsed() > PATIENCE {
            bail!("the payload did not end in time");
        }
        match more(&mut payload, LULL)? {
            Some(0) => return Ok(payload),
            None if std::mem::replace(&mut checked, payload.len()) < payload.len()
                && serde_json::from_slice::<IgnoredAny>(&payload).is_ok() =>
            {
                return Ok(payload);
            }
            _ => {}
        }
    }
}

/// How many bytes came, which is 0 at the end; `None` if none came in time.
#[cfg(unix)]
fn more(payload: &mut Vec<u8>, wait: Duration) -> std::io::Result<Option<usize>> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::Errno;

    let stdin = rustix::stdio::stdin();
    let wait = Timespec { tv_sec: 0, tv_nsec: wait.subsec_nanos().into() };
    payload.reserve(4 << 10);
    let read = match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&wait)) {
        Ok(0) => return Ok(None),
        Ok(_) => rustix::io::read(stdin, rustix::buffer::spare_capacity(payload)),
        Err(error) => Err(error),
    };
    match read {
        Err(Errno::INTR | Errno::AGAIN) => Ok(None),
        read => Ok(Some(read?)),
    }
}

/// The host's own time limit has to do.
#[cfg(not(unix))]
fn more(payload: &mut Vec<u8>, _: Duration) -> std::io::Result<Option<usize>> {
    use std::io::Read;
    std::io::stdin().take(1 << 20).read_to_end(payload).map(Some)
}
