//! A second derot that stands between a run and each job. It starts the job, reports its exit, and
//! ends all that the job left when its own input closes. So even `kill -9` leaves no orphan.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use super::Exit;

/// The internal flag that starts a keeper. After it come the input, output and error files, the
/// program and its arguments.
pub const ARGUMENT: &str = "--keep-job";

pub fn keep(args: &[OsString]) {
    #[cfg(unix)]
    unix::detach();
    match start(args) {
        #[cfg(unix)]
        Ok(child) => unix::watch(&child),
        #[cfg(not(unix))]
        Ok(mut child) => {
            child.kill().ok();
            report(&Exit::NotStarted("this needs Linux, macOS or WSL".to_owned()));
        }
        Err(e) if e.kind() == io::ErrorKind::NotFound => {
            report(&Exit::NotStarted("it is not on the PATH".to_owned()));
        }
        Err(e) => report(&Exit::NotStarted(e.to_string())),
    }
}

fn start(args: &[OsString]) -> io::Result<Child> {
    let [input, output, errors, program, args @ ..] = args else {
        return Err(io::Error::other("too few arguments"));
    };
    let append = |path| File::options().append(true).open(path).map_err(io::Error::other);
    let mut command = super::command(program, args, &std::env::current_dir()?);
    command.stdout(append(output)?).stderr(append(errors)?).stdin(Stdio::null());
    if !input.is_empty() {
        command.stdin(File::open(Path::new(input)).map_err(io::Error::other)?);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()
}

fn report(exit: &Exit) {
    writeln!(io::stdout(), "{}", serde_json::to_string(exit).unwrap_or_default()).ok();
}

#[cfg(unix)]
mod unix {
    use std::process::Child;
    use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
    use std::time::Duration;
    use std::{io, thread};

    use rustix::io::Errno;
    use rustix::process::{self, Pid, Signal, WaitOptions};

    use super::super::table;
    use super::{Exit, report};

    /// The time that an agent gets to stop its command, run its hooks and close its log.
    const GRACE: Duration = Duration::from_secs(4);

    pub fn detach() {
        // With no terminal, a job that asks for a password fails, and does not hang.
        process::setsid().ok();
        // Orphans of the job become this process's children, however they detach.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid())).ok();
        super::super::catch_signals().ok();
    }

    pub fn watch(child: &Child) {
        let job = Pid::from_child(child);
        let ((job_runs, job_ended), (some_run, all_ended)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            let (mut job_runs, _some_run) = (Some(job_runs), some_run);
            loop {
                match process::wait(WaitOptions::empty()) {
                    Ok(Some((pid, status))) if pid == job => {
                        job_runs.take();
                        let signal = Exit::Signal(status.terminating_signal().unwrap_or(0));
                        report(&status.exit_status().map_or(signal, Exit::Code));
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => break,
                }
            }
        });
        io::copy(&mut io::stdin(), &mut io::sink()).ok();

        // Signal only the agent at first: Gemini CLI loses its command if the whole group is
        // signalled.
        if !within(&job_ended, Duration::ZERO) {
            process::kill_process(job, Signal::TERM).ok();
            within(&job_ended, GRACE);
        }
        if cfg!(target_os = "linux") && within(&all_ended, Duration::ZERO) {
            return;
        }
        let rounds = std::iter::once((Signal::TERM, GRACE / 2));
        for (signal, patience) in rounds.chain([(Signal::KILL, GRACE / 40); 40]) {
            let group_lives = process::kill_process_group(job, signal).is_ok();
            for pid in table::descendants(std::process::id()) {
                Pid::from_raw(pid as i32).map(|pid| process::kill_process(pid, signal));
            }
            match within(&all_ended, patience) {
                true if group_lives && !cfg!(target_os = "linux") => thread::sleep(patience),
                true => return,
                false => {}
            }
        }
    }

    /// Whether the channel's other end is dropped by then.
    fn within(ended: &Receiver<()>, patience: Duration) -> bool {
        ended.recv_timeout(patience) == Err(RecvTimeoutError::Disconnected)
    }
}
