//! Wall time, CPU time and peak memory of whole processes.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

#[derive(Debug, Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Never below this process's own peak, which a child inherits.
    pub mib: f64,
}

/// Each command's median. They take turns, so that a busy moment falls on all alike, after one
/// round that only warms the caches.
pub fn race<const N: usize>(runs: u8, mut commands: [Command; N]) -> Result<[Cost; N]> {
    let mut costs: [Vec<Cost>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..=runs {
        for (command, costs) in commands.iter_mut().zip(&mut costs) {
            costs.push(once(command)?);
        }
    }
    Ok(costs.map(|costs| {
        let median = |of: fn(&Cost) -> f64| {
            let mut values: Vec<f64> = costs[1..].iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Cost {
            seconds: median(|cost| cost.seconds),
            cpu_seconds: median(|cost| cost.cpu_seconds),
            mib: median(|cost| cost.mib),
        }
    }))
}

pub fn once(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let child = command
        .stdout(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot start {command:?}"))?;
    let usage = child.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(usage.status.success(), "{command:?}: {}", usage.status);
    let cpu_seconds = (usage.rusage.utime + usage.rusage.stime).as_secs_f64();
    Ok(Cost { seconds, cpu_seconds, mib: usage.rusage.maxrss as f64 / f64::from(1 << 20) })
}
