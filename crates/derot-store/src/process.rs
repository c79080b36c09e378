//! The one place that starts other programs.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

/// What a program prints, if it starts and exits 0.
pub fn output(program: &str, args: &[impl AsRef<OsStr>], dir: &Path) -> Option<Vec<u8>> {
    let mut command = command(program, args, dir);
    // Inside a git hook these name another repository than the one asked about.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    let output = command.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

/// Gives the terminal over to a program, and returns its exit code. On Unix it takes this
/// process's place, so that signals reach it directly.
pub fn hand_over(program: &str, args: &[String], dir: &Path) -> io::Result<i32> {
    let mut command = command(program, args, dir);
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    return Ok(command.status()?.code().unwrap_or(1));
}

#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
fn command(program: &str, args: &[impl AsRef<OsStr>], dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(dir);
    command
}
