//! The agent's process that runs a hook. It tells whether a session with no recorded end is still open.

use derot_text::words::among;
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// Hosts start their hooks through these.
const SHELLS: &str = "sh bash dash zsh ash ksh fish env cmd.exe powershell.exe pwsh pwsh.exe";
const MAX_SHELLS: usize = 4;

/// It is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostProcess {
    id: u32,
    /// In seconds. It tells the process from a later one with the same id.
    started: u64,
    /// Linux's namespace of process ids, since a container has ids of its own.
    namespace: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// It also runs the hook that is asking.
    Ours,
    Running,
    Gone,
    Unknown,
}

impl HostProcess {
    /// The nearest ancestor of this process that is not a shell.
    pub fn find() -> Option<Self> {
        let mut system = System::new().ok()?;
        let mut id = look_up(&mut system, std::process::id())?.parent()?.as_u32();
        for _ in 0..=MAX_SHELLS {
            let process = look_up(&mut system, id)?;
            if !among(&process.name().to_string_lossy(), SHELLS) {
                return Some(Self { id, started: process.start_time(), namespace: namespace() });
            }
            id = process.parent()?.as_u32();
        }
        None
    }

    pub fn presence(&self) -> Presence {
        let (Some(ours), Ok(mut system)) = (Self::find(), System::new()) else {
            return Presence::Unknown;
        };
        // The start is worked out from the time of booting, which moves when the clock is set.
        let is_it = |process: &Process| {
            process.start_time().abs_diff(self.started) <= 60
                && process.status() != ProcessStatus::Zombie
        };
        match look_up(&mut system, self.id).is_some_and(is_it) {
            _ if ours.namespace != self.namespace => Presence::Unknown,
            true if ours.id == self.id => Presence::Ours,
            true => Presence::Running,
            false => Presence::Gone,
        }
    }
}

fn look_up(system: &mut System, id: u32) -> Option<&Process> {
    let (id, details) = (Pid::from_u32(id), ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details);
    system.process(id)
}

fn namespace() -> Option<String> {
    Some(std::fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned())
}
