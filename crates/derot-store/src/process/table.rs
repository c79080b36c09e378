//! Other processes, as Linux's `/proc` shows them. Elsewhere there seem to be none.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

/// Set for all that a run starts, to a word that is that run's alone.
pub const MARK: &str = "DEROT_RUN";
/// A dead run's keepers end their jobs within this.
const PATIENCE: Duration = Duration::from_secs(7);

/// Waits for what a dead run started, and kills what is left.
pub fn sweep(mark: &str) {
    if !Path::new("/proc/self/environ").exists() {
        return std::thread::sleep(PATIENCE);
    }
    let (entry, start) = (format!("{MARK}={mark}"), Instant::now());
    let is_marked = |pid: &u32| {
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|variable| variable == entry.as_bytes())
    };
    while start.elapsed() < PATIENCE * 2 {
        let left: Vec<u32> = all().filter(is_marked).collect();
        if left.is_empty() {
            return;
        }
        #[cfg(unix)]
        for pid in left.iter().filter(|_| start.elapsed() > PATIENCE) {
            use rustix::process::{Pid, Signal, kill_process};
            Pid::from_raw(*pid as i32).map(|pid| kill_process(pid, Signal::KILL));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The id and name of each process whose folder is `dir` or below it.
pub fn working_in(dir: &Path) -> Vec<(u32, String)> {
    let dir = fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let is_there = |pid: &u32| {
        fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(&dir))
    };
    let name = |pid| fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    all().filter(is_there).map(|pid| (pid, name(pid).trim().to_owned())).collect()
}

pub(super) fn descendants(ancestor: u32) -> Vec<u32> {
    let parent = |pid: u32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        Some((pid, stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse::<u32>().ok()?))
    };
    let mut family: Vec<(u32, u32)> = all().filter_map(parent).collect();
    let (mut found, mut open) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = open.pop() {
        let children = family.extract_if(.., |(_, own)| *own == parent).map(|(pid, _)| pid);
        let children: Vec<u32> = children.collect();
        open.extend(&children);
        found.extend(children);
    }
    found
}

/// As under `nohup`. Where that cannot be told, a hang-up is left as it was set.
pub(super) fn ignores_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).is_none_or(|mask| mask & 1 == 1)
}

fn all() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != std::process::id())
}
