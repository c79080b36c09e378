//! Other processes: finding those that a run started, and those that work in a folder.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, RefreshKind, System, UpdateKind};

/// The variable that marks every process that a run starts. Its value is unique to the run.
pub const MARK: &str = "DEROT_RUN";
/// How long the keepers of a dead run need to end their jobs.
const PATIENCE: Duration = Duration::from_secs(7);

/// Waits for what a dead run started, and kills what is left.
pub fn sweep(mark: &str) {
    let (entry, start) = (format!("{MARK}={mark}"), Instant::now());
    let is_marked = |process: &&Process| process.environ().iter().any(|it| *it == *entry);
    while start.elapsed() < PATIENCE * 2 {
        let Some(system) = snapshot(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always))
        else {
            return std::thread::sleep(PATIENCE);
        };
        let left: Vec<&Process> = others(&system).filter(is_marked).collect();
        if left.is_empty() {
            return;
        }
        for process in left.iter().filter(|_| start.elapsed() > PATIENCE) {
            process.kill();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The id and name of each process whose folder is `dir` or below it.
pub fn working_in(dir: &Path) -> Vec<(u32, String)> {
    let dir = fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let system = snapshot(ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always));
    let there = system
        .iter()
        .flat_map(others)
        .filter(|it| it.cwd().is_some_and(|cwd| cwd.starts_with(&dir)));
    let mut there: Vec<_> =
        there.map(|it| (it.pid().as_u32(), it.name().display().to_string())).collect();
    there.sort();
    there
}

pub(super) fn descendants(ancestor: u32) -> Vec<u32> {
    let Some(system) = snapshot(ProcessRefreshKind::nothing()) else { return Vec::new() };
    let descends = |process: &&Process| {
        let parents = std::iter::successors(process.parent(), |pid| system.process(*pid)?.parent());
        // Ids that were reused while the table was read could form a loop.
        parents.take(system.processes().len()).any(|pid| pid == Pid::from_u32(ancestor))
    };
    others(&system).filter(descends).map(|process| process.pid().as_u32()).collect()
}

/// Whether this process ignores hang-ups, as under `nohup`. Only Linux tells. Elsewhere the answer is
/// yes, so that the handling of hang-ups is left as it was set.
pub(super) fn ignores_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).is_none_or(|mask| mask & 1 == 1)
}

/// `None` on a system whose processes cannot be listed.
fn snapshot(details: ProcessRefreshKind) -> Option<System> {
    System::new_with_specifics(RefreshKind::nothing().with_processes(details.without_tasks())).ok()
}

fn others(system: &System) -> impl Iterator<Item = &Process> {
    system.processes().values().filter(|process| process.pid().as_u32() != std::process::id())
}
