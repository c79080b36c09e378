//! A line on the terminal for work that takes over a second.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

/// Runs `work` and shows `message`, in which `{n}` stands for the counter that `work` advances.
pub fn show<T>(message: &str, work: impl FnOnce(&AtomicU64) -> T) -> T {
    let counter = Arc::new(AtomicU64::new(0));
    let (message, count) = (message.to_owned(), Arc::clone(&counter));
    let line = move |state: &ProgressState, out: &mut dyn Write| {
        if state.elapsed() >= Duration::from_secs(1) {
            out.write_str(&message.replace("{n}", &count.load(Ordering::Relaxed).to_string())).ok();
        }
    };
    // The bar clears its line when it is dropped.
    let bar = ProgressBar::no_length();
    if let Some(style) = ProgressStyle::with_template("{line}").ok().filter(|_| !bar.is_hidden()) {
        bar.set_style(style.with_key("line", line));
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    work(&counter)
}
