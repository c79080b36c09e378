//! A line on the terminal for work that takes over a second.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Runs `work`, showing `describe` of the counter that it advances.
pub fn show<T>(describe: impl Fn(u64) -> String + Sync, work: impl FnOnce(&AtomicU64) -> T) -> T {
    let counter = AtomicU64::new(0);
    if !std::io::stderr().is_terminal() {
        return work(&counter);
    }
    let (running, stopped) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let (counter, describe) = (&counter, &describe);
        scope.spawn(move || {
            let (mut pause, mut width) = (Duration::from_secs(1), 0);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let line = describe(counter.load(Ordering::Relaxed));
                (pause, width) = (Duration::from_millis(100), width.max(line.len()));
                // The cursor goes back, so that a message writes over the line.
                write!(std::io::stderr(), "{line:width$}\r").ok();
            }
            if width > 0 {
                write!(std::io::stderr(), "\r{:width$}\r", "").ok();
            }
        });
        let result = work(counter);
        drop(running);
        result
    })
}
