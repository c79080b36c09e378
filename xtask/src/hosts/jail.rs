//! Namespaces in which a client reaches only the mock, and leaves no process behind.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// What a run needs besides the clients.
pub const TOOLS: &[&str] = &["git", "node", "tmux"];

pub fn command(program: &Path) -> Command {
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin:/sbin");
    let mut command = Command::new("unshare");
    command.env_clear().env("PATH", path).stdin(Stdio::null());
    if !is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    command.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    // The shell stays as the first process, to reap orphans.
    command.args(["sh", "-c", r#"ip link set lo up && "$@"; exit $?"#, "sh"]).arg(program);
    command
}

pub fn check() -> Result<()> {
    const NEEDS: &str = "the clients run only in a loopback-only network, which needs Linux, \
        `unshare`, `ip`, and either root or user namespaces";
    let output = command(Path::new("true")).output().context(NEEDS)?;
    ensure!(output.status.success(), "{NEEDS}: {}", String::from_utf8_lossy(&output.stderr).trim());
    TOOLS.iter().try_for_each(|tool| find(tool).map(drop))
}

pub fn ensure_inside() -> Result<()> {
    let routes = fs::read_to_string("/proc/net/route")?;
    ensure!(routes.lines().count() <= 1, "this network has more than a loopback");
    Ok(())
}

pub fn find(tool: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|dir| dir.join(tool)).find(|path| path.is_file());
    found.with_context(|| format!("`{tool}` is not on the PATH"))
}

fn is_root() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().any(|line| line.starts_with("Uid:\t0\t"))
}
