//! The one place that starts other programs.

pub mod host;
mod job;
pub mod keeper;
mod piped;
pub mod table;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use derot_text::env::Env;

pub use job::{Exit, Job, Spec};
pub use piped::piped;

/// The executables that a shell would find for this name, in the order of the PATH. A name with a slash is a
/// path.
pub fn find(env: &Env, program: &str) -> impl Iterator<Item = PathBuf> {
    which::which_in_all(program, env.path("PATH"), ".").into_iter().flatten()
}

pub fn is_installed(env: &Env, program: &str) -> bool {
    find(env, program).next().is_some()
}

/// Runs a short command to its end. One that belongs to a run is kept from the terminal's Ctrl-C,
/// which would leave git half done.
pub fn capture(
    program: &str,
    args: &[impl AsRef<OsStr>],
    dir: &Path,
    env: &[(&str, &OsStr)],
    input: &[u8],
) -> io::Result<Output> {
    let mut command = command(program, args, dir);
    command.envs(env.iter().copied()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    if env.iter().any(|(name, _)| *name == table::MARK) {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    if input.is_empty() {
        return command.stdin(Stdio::null()).output();
    }
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    let pipe = child.stdin.take();
    std::thread::scope(|scope| {
        scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(input)));
        child.wait_with_output()
    })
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

/// From now on, Ctrl-C, a hang-up and a request to end only set this flag.
pub fn catch_signals() -> io::Result<Arc<AtomicBool>> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let flag = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    #[cfg(unix)]
    if !table::ignores_hangups() {
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&flag))?;
    }
    Ok(flag)
}

#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
fn command(program: impl AsRef<OsStr>, args: &[impl AsRef<OsStr>], dir: &Path) -> Command {
    let mut command = Command::new(program);
    // Inside a git hook these name another repository than the one asked about.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    // Some agents take their folder from this variable.
    command.args(args).current_dir(dir).env("PWD", dir);
    command
}
