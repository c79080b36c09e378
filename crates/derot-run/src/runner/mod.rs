//! `derot run`: takes ready tasks, one fresh process at a time, until none is left or a limit stops it.
//!
//! Invariants: a task is done only once derot has run the checks and made the commit; each step is
//! written down before it is taken, and can be taken again after a kill; nothing is undone before
//! it is saved.

pub mod agent_process;
mod baseline;
mod close;
pub mod command;
mod follow;
pub mod ignored;
mod judge;
pub mod options;
mod phases;
pub mod preflight;
pub mod recovery;
mod screen;
mod session;
pub mod verify;
pub mod workdir;
mod worker;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use derot_app::app::{self, App};
use derot_app::terminal;
use derot_store::config::workflow::Phase;
use derot_text::text::count;

use crate::records::Runs;
use crate::task_list::TaskList;
use crate::tasks::{Graph, Reason, Status, Task};
use command::Interrupted;
use options::Options;
use workdir::Workdir;

/// How often the run records that it is alive. After a kill, files written since the last beat may
/// be the agent's or the user's.
const HEARTBEAT: Duration = Duration::from_millis(10);

pub struct Run<'a> {
    pub app: &'a App,
    pub tasks: &'a TaskList<'a>,
    pub options: &'a Options,
    /// The checkout that holds the task file and receives the commits.
    pub home: Workdir,
    pub runs: Runs,
    pub branch: Option<String>,
    /// The tasks that were asked for; all if empty.
    pub wanted: &'a [String],
    /// The checks that the user has agreed to; `None` for any.
    pub agreed: Option<HashSet<String>>,
    pub interrupted: Arc<AtomicBool>,
    pub tally: Mutex<Tally>,
    /// Held during a merge, while the home branch and the list of finished tasks disagree.
    pub landing: Mutex<()>,
}

#[derive(Default)]
pub struct Tally {
    pub sessions: u32,
    pub stop: Option<(Reason, String)>,
    /// Sessions in a row that brought nothing new.
    stalls: u32,
    rate_limits: u32,
    waited: Duration,
    /// Cached results of checks on a clean commit.
    before: HashMap<(String, String), Option<baseline::Failed>>,
}

impl Run<'_> {
    pub fn work(&self) {
        let (ends, ended) = mpsc::channel();
        let (mut busy, mut has_baseline) = (Vec::<Task>::new(), false);
        thread::scope(|scope| {
            let (_is_alive, alive) = mpsc::channel::<()>();
            scope.spawn(move || {
                while alive.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                    self.runs.beat();
                }
            });
            loop {
                match self.next(&busy, &mut has_baseline) {
                    Ok(Some((task, claim))) => {
                        busy.push(task.clone());
                        let ends = ends.clone();
                        scope.spawn(move || {
                            let attempt = AssertUnwindSafe(|| worker::attempt(self, &task));
                            let result = panic::catch_unwind(attempt);
                            self.note(result.unwrap_or_else(|_| Err(anyhow!("derot panicked"))));
                            self.runs.set_agent_health(&task.id, None);
                            drop(claim);
                            ends.send(task.id).ok();
                        });
                        continue;
                    }
                    other => self.note(other.map(drop)),
                }
                let Some(id) = busy.first().and_then(|_| ended.recv().ok()) else { break };
                busy.retain(|task| task.id != id);
            }
        });
    }

    /// Why the run ended, given how the tasks stand.
    pub fn verdict(&self, graph: &Graph) -> Result<(Reason, String)> {
        let open: Vec<&Task> =
            self.asked(graph).filter(|task| task.status != Status::Done).collect();
        match self.tally().stop.take() {
            Some(stop)
                if !open.is_empty()
                    || matches!(
                        stop.0,
                        Reason::Error | Reason::StartFailed | Reason::Interrupted
                    ) =>
            {
                return Ok(stop);
            }
            _ if open.is_empty() => return Ok((Reason::Done, "no task is left".to_owned())),
            _ => {}
        }
        let mut waiting = 0;
        for task in &open {
            waiting += usize::from(self.tasks.work(&task.id)?.awaits_approval);
        }
        let mut ready = self.asked(graph).filter(|task| is_ready(graph, task));
        Ok(match open.iter().filter(|task| task.status == Status::Blocked).count() {
            _ if waiting > 0 => {
                (Reason::Approval, format!("{} to approve", count(waiting, "plan")))
            }
            0 if ready.any(|task| !self.is_agreed(task)) => {
                (Reason::Approval, "a check was added since you agreed; run again".to_owned())
            }
            0 => (Reason::Taken, "another run has the tasks that are ready".to_owned()),
            stuck => (Reason::Blocked, format!("{} could not be finished", count(stuck, "task"))),
        })
    }

    pub fn graph(&self) -> Result<Graph> {
        Ok(self.tasks.load()?.graph)
    }

    pub fn asked<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = &'g Task> {
        let needed = graph.needed_for(self.wanted);
        graph
            .tasks()
            .iter()
            .filter(move |task| self.wanted.is_empty() || needed.contains(&*task.id))
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps new sessions from starting. If this is called twice, the first reason is kept.
    fn stop(&self, reason: Reason, why: impl Into<String>) {
        self.tally().stop.get_or_insert((reason, why.into()));
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    fn is_stopping(&self) -> bool {
        if self.is_interrupted() {
            self.stop(Reason::Interrupted, "run it again to carry on");
        }
        self.tally().stop.is_some()
    }

    /// Whether another session may start. With `take`, it is counted.
    fn has_session(&self, take: bool) -> bool {
        let (is_stopping, mut tally) = (self.is_stopping(), self.tally());
        if self.options.settings.max_sessions.is_some_and(|most| tally.sessions >= most.get()) {
            let why = format!("{} ran", count(tally.sessions, "session"));
            tally.stop.get_or_insert((Reason::MaxSessions, why));
            return false;
        }
        tally.sessions += u32::from(take && !is_stopping);
        !is_stopping
    }

    /// Counts sessions in a row that changed nothing new, and stops the run after too many.
    fn note_progress(&self, is_new: bool) {
        let mut tally = self.tally();
        tally.stalls = if is_new { 0 } else { tally.stalls + 1 };
        if tally.stalls >= self.options.settings.max_stalls.get() {
            let why = format!("{} in a row changed nothing new", count(tally.stalls, "session"));
            tally.stop.get_or_insert((Reason::NoProgress, why));
        }
    }

    fn phases(&self, task: &Task) -> Result<Vec<Phase>> {
        preflight::phases(self.tasks.config, self.options, task)
    }

    fn set_status(&self, id: &str, status: Status, note: Option<&str>) -> Result<()> {
        self.tasks.edit(app::now(), |file| file.set_status(id, status, note))?;
        Ok(())
    }

    /// Undoes a change to the task file that was made between sessions or by an unknown hand.
    pub fn guard_tasks(&self) -> Result<()> {
        if self.tasks.restore(app::now())?.is_some() {
            terminal::warn(
                "undid an edit to .derot/tasks.toml, and kept it in .derot/local/history/; \
                 during a run, use `derot task`",
            );
        }
        Ok(())
    }

    fn is_agreed(&self, task: &Task) -> bool {
        self.agreed
            .as_ref()
            .zip(task.verify.as_ref())
            .is_none_or(|(agreed, it)| agreed.contains(it))
    }

    fn note(&self, result: Result<()>) {
        match result {
            Err(error) if !error.is::<Interrupted>() => {
                self.stop(Reason::Error, format!("{error:#}"))
            }
            _ => drop(self.is_stopping()),
        }
    }

    /// A task to begin an attempt on, with the claim that keeps other runs from it.
    fn next(&self, busy: &[Task], has_baseline: &mut bool) -> Result<Option<(Task, File)>> {
        // Until the baseline is taken, only an attempt that an earlier run left in the home
        // checkout may run.
        let jobs = if *has_baseline { self.options.jobs } else { 1 };
        if self.is_stopping() || busy.len() >= jobs {
            return Ok(None);
        }
        let works = self.runs.all_work()?;
        // Its files are in the home, which nothing else can use until they are committed or undone.
        if let Some((id, _)) = works.iter().find(|(_, work)| work.is_in_place()) {
            return Ok(self.graph()?.get(id).cloned().zip(self.runs.claim(id)?));
        }
        if !std::mem::replace(has_baseline, true) {
            baseline::take(self)?;
        }
        let graph = self.graph()?;
        let work = |task: &Task| works.get(&task.id).cloned().unwrap_or_default();
        let is_free = |task: &&Task| {
            is_ready(&graph, task)
                && self.is_agreed(task)
                && !(work(task).awaits_approval && self.options.settings.approval)
                && busy.iter().all(|other| other.id != task.id && !other.overlaps(task))
        };
        let mut ready: Vec<&Task> = self.asked(&graph).filter(is_free).collect();
        ready.sort_by_key(|task| work(task).attempt.is_none());
        for task in ready {
            if work(task).attempt.is_none() && !self.has_session(false) {
                break;
            }
            if let Some(claim) = self.runs.claim(&task.id)? {
                return Ok(Some((task.clone(), claim)));
            }
        }
        Ok(None)
    }
}

fn is_ready(graph: &Graph, task: &Task) -> bool {
    task.status == Status::Todo && graph.waits_for(task).next().is_none()
}
