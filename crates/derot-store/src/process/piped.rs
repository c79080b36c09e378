//! The user's own command, run just as the shell would have run it, with its output passed on.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(50);
/// A server that the command left running may hold its pipes for ever.
const LINGER: Duration = Duration::from_millis(500);
const CHUNK: usize = 64 << 10;

/// Gives `take` the output in whole lines where it can, with whether they are standard error's.
/// Returns the exit code as a shell would.
pub fn piped(words: &[OsString], mut take: impl FnMut(&[u8], bool)) -> io::Result<i32> {
    let (program, args) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
    #[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
    let mut child =
        Command::new(program).args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // Outlive a timeout or Ctrl-C, so that what the command has printed until then is not lost.
    let stopped = super::catch_signals()?;
    let (sender, chunks) = mpsc::sync_channel(8);
    child.stdout.take().into_iter().for_each(|pipe| pump(pipe, false, sender.clone()));
    child.stderr.take().into_iter().for_each(|pipe| pump(pipe, true, sender.clone()));
    drop(sender);
    let (mut exited, mut partial, mut is_open) =
        (None::<(ExitStatus, Duration)>, [Vec::new(), Vec::new()], true);
    let status = loop {
        let start = Instant::now();
        let received = chunks.recv_timeout(POLL);
        exited.iter_mut().for_each(|(_, waited)| *waited += start.elapsed());
        match received {
            Ok((bytes, is_stderr)) => {
                let held: &mut Vec<u8> = &mut partial[usize::from(is_stderr)];
                held.extend::<Vec<u8>>(bytes);
                let whole = held.iter().rposition(|b| *b == b'\n').map_or(0, |end| end + 1);
                let whole = if held.len() - whole > CHUNK { held.len() } else { whole };
                take(&held[..whole], is_stderr);
                held.drain(..whole);
            }
            Err(RecvTimeoutError::Disconnected) if std::mem::take(&mut is_open) => {}
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 10),
            Err(RecvTimeoutError::Timeout) => {}
        }
        #[cfg(unix)]
        if stopped.swap(false, Ordering::Relaxed) && exited.is_none() {
            use rustix::process::{Pid, Signal, kill_process};
            kill_process(Pid::from_child(&child), Signal::TERM).ok();
        }
        exited = exited.or(child.try_wait()?.map(|status| (status, Duration::ZERO)));
        match exited {
            Some((status, waited)) if !is_open || waited > LINGER => break status,
            _ => {}
        }
    };
    partial.iter().zip([false, true]).for_each(|(bytes, is_stderr)| take(bytes, is_stderr));
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    let signal = None;
    Ok(status.code().unwrap_or(128 + signal.unwrap_or(0)))
}

fn pump(
    mut pipe: impl Read + Send + 'static,
    is_stderr: bool,
    sender: SyncSender<(Vec<u8>, bool)>,
) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            match pipe.read(&mut buffer) {
                Ok(size @ 1..) if sender.send((buffer[..size].to_vec(), is_stderr)).is_ok() => {}
                Err(e) if e.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    });
}
