//! Finds the project's last session that did work. `resume`, `handoff` and the start hint all ask
//! here, so that they name the same one.

use std::cmp::Reverse;

use anyhow::Result;
use derot_agents::Log;
use derot_session::ledger::work::{Activity, Work};
use derot_store::state::State;
use derot_text::time::{MINUTE, Millis};
use derot_views::handoff::Stamp;

use super::activity;
use super::select::{self, Choice, Selected};
use crate::app::App;

/// How many `/clear`s in a row are followed back.
const MAX_CLEARS: usize = 16;
/// A log's clock is believed if its last activity is no further than this from the file's time.
pub const SAME_CLOCK: Millis = 24 * 60 * MINUTE;

pub struct History<'a> {
    app: &'a App,
    /// Newest first, subagents included.
    logs: Vec<Log>,
    caller: Option<Caller>,
}

/// The session that is asking.
pub struct Caller {
    pub agent: &'static str,
    pub id: String,
    /// The session that `/clear` ended to start this one.
    pub cleared: Option<String>,
}

pub struct Found {
    pub log: Log,
    pub work: Work,
    /// Newer sessions that have a prompt, and did less.
    passed_over: Vec<Log>,
    last_active: Option<Millis>,
}

impl<'a> History<'a> {
    /// For a command. The environment says which session is calling.
    pub fn here(app: &'a App) -> Self {
        let mut logs = select::discover(app, Some(&app.here.project.root));
        let named = select::calling_log(app, &logs);
        if let Some(Ok(log)) = &named
            && !logs.iter().any(|known| is_same(known, log))
        {
            // The agent has moved here from the folder that it was started in.
            logs.push(log.clone());
        }
        // Some hosts tell a command only that they are running it. Their newest log is the caller's.
        let newest = || {
            let agent = app.caller()?.name();
            let own = logs.iter().filter(|log| log.agent.name() == agent && log.parent.is_none());
            own.max_by_key(|log| log.modified).cloned()
        };
        let caller = named.map_or_else(newest, Result::ok).map(|log| Caller::of(app, &log));
        Self::new(app, logs, caller)
    }

    pub fn new(app: &'a App, mut logs: Vec<Log>, caller: Option<Caller>) -> Self {
        logs.sort_by_key(|log| Reverse((log.modified, log.id.clone())));
        Self { app, logs, caller }
    }

    /// Leaves out the sessions that have not been written to after `time`.
    pub fn since(mut self, time: Millis) -> Self {
        self.logs.retain(|log| log.modified > time || log.parent.is_some());
        self
    }

    /// The last session that did work or, if none did, the last of those that did most. It is never
    /// an empty one, nor a caller that has only been catching up.
    pub fn last(&self) -> Option<Found> {
        self.search(|_, _| true)
    }

    /// The last session that did work.
    pub fn last_worked(&self) -> Option<Found> {
        self.last().filter(|found| found.work == Work::Worked)
    }

    /// The session that took the work over after a note was `written`, unless the note's own session
    /// worked later still. A session that ran beside the note's own does not replace it, since the
    /// user chose which one to hand off.
    pub fn successor(&self, stamp: &Stamp, written: Millis) -> Option<Found> {
        let is_own = |log: &Log| stamp.is_of(log.agent.name(), &log.id);
        let (state, cleared) = (State::open(&self.app.env), self.cleared());
        let found = self.search(|log, started| {
            let record = state.as_ref().map(|state| state.record(log.agent.name(), &log.id));
            let is_later = started
                .max(record.as_ref().and_then(|it| it.memory(None).ok()?.started))
                > Some(written);
            let was_cleared = cleared.iter().any(|it| is_same(it, log));
            is_own(log) || (!self.is_caller(log) && (is_later || was_cleared))
        })?;
        (found.work == Work::Worked && !is_own(&found.log)).then_some(found)
    }

    /// The last session that did work, apart from the note's own and the caller.
    pub fn other_than(&self, stamp: &Stamp) -> Option<Log> {
        let is_other = |log: &Log| !stamp.is_of(log.agent.name(), &log.id) && !self.is_caller(log);
        let found = self.search(|log, _| is_other(log))?;
        (found.work == Work::Worked).then_some(found.log)
    }

    pub fn source_of(&self, stamp: &Stamp) -> Option<&Log> {
        self.sessions().find(|log| stamp.is_of(log.agent.name(), &log.id))
    }

    /// What to hand off when no session was named: `current`, unless it has nothing to hand off and
    /// an earlier session has.
    pub fn for_handoff(&self, current: Selected) -> Result<Selected> {
        let (log, own) = (&current.session.log, Activity::of(&current.session.analysis.ledger));
        if log.parent.is_some() || (self.is_caller(log) && own.is_worth_handing_off()) {
            return Ok(current);
        }
        match self.last_worked().filter(|found| !is_same(&found.log, log)) {
            Some(mut found) => {
                if self.is_caller(log) {
                    found.passed_over.insert(0, log.clone());
                }
                self.read(found)
            }
            None => Ok(current),
        }
    }

    pub fn read(&self, found: Found) -> Result<Selected> {
        let Found { log, work, passed_over, .. } = found;
        if self.is_caller(&log) {
            return select::calling(self.app, log, None);
        }
        let is_other = |it: &&Log| {
            !is_same(it, &log) && !self.is_caller(it) && !passed_over.iter().any(|p| is_same(p, it))
        };
        let also_live = select::live(self.app, self.sessions().filter(is_other).cloned().collect());
        let why = match work {
            Work::Worked => "the last session that did work",
            _ => "no session has done more",
        };
        let mut selected = select::named(self.app, log, None)?;
        selected.choice = Some(Choice { why, also_live, passed_over });
        Ok(selected)
    }

    /// `admits` is given each log with the time of its first record.
    fn search(&self, admits: impl Fn(&Log, Option<Millis>) -> bool) -> Option<Found> {
        // After `/clear`, the work of this terminal comes before newer work in another.
        let caller = self.sessions().filter(|log| self.is_caller(log));
        let mut own = caller.chain(self.cleared()).filter_map(|log| self.judge(log, &admits));
        if let Some(found) = own.find(|found| found.work == Work::Worked) {
            return Some(found);
        }
        let (mut best, mut seen) = (None::<Found>, Vec::new());
        for log in self.sessions() {
            let worked = best.as_ref().filter(|best| best.work == Work::Worked);
            // A host also writes to a log when an idle session is closed. So an older file may hold
            // later work, but only if it was written after the best one's last activity.
            let to_beat = worked.map(|best| best.last_active.unwrap_or(best.log.modified));
            if to_beat.is_some_and(|time| log.modified <= time) {
                break;
            }
            let Some(found) = self.judge(log, &admits) else { continue };
            let is_better = match (to_beat, found.last_active) {
                (None, _) => best.as_ref().is_none_or(|best| found.work > best.work),
                (Some(time), Some(active)) if (log.modified - active).abs() <= SAME_CLOCK => {
                    found.work == Work::Worked && active > time
                }
                _ => break,
            };
            let is_minor = found.work < Work::Worked && !self.is_caller(log);
            if is_better {
                best = Some(Found { passed_over: seen.clone(), ..found });
            }
            seen.extend(is_minor.then(|| log.clone()));
        }
        best
    }

    fn judge(&self, log: &Log, admits: impl Fn(&Log, Option<Millis>) -> bool) -> Option<Found> {
        let found = |work, last_active| Found {
            log: log.clone(),
            work,
            passed_over: Vec::new(),
            last_active,
        };
        let Some(sample) = activity::sample(self.app, log, &self.logs) else {
            // The log cannot be read, but may hold the work. If it is the newest, choose it, so
            // that the user sees the error.
            let is_newest = self.sessions().find(|it| !self.is_caller(it));
            let is_chosen = is_newest.is_some_and(|it| is_same(it, log)) && admits(log, None);
            return is_chosen.then(|| found(Work::Worked, None));
        };
        let mut activity = sample.activity;
        let is_fresh_caller = self.is_caller(log) && activity.work() < Work::Worked;
        activity.catching_up |= self.is_caller(log);
        let counts = activity.work() > Work::Empty && !is_fresh_caller;
        (counts && admits(log, sample.started)).then(|| found(activity.work(), sample.last_active))
    }

    fn sessions(&self) -> impl Iterator<Item = &Log> {
        self.logs.iter().filter(|log| log.parent.is_none())
    }

    fn is_caller(&self, log: &Log) -> bool {
        self.caller.as_ref().is_some_and(|it| it.agent == log.agent.name() && it.id == log.id)
    }

    /// The sessions that were cleared on the way to the caller, latest first.
    fn cleared(&self) -> Vec<&Log> {
        let Some(Caller { agent, cleared, .. }) = &self.caller else { return Vec::new() };
        let log = |id: String| self.sessions().find(|it| it.agent.name() == *agent && it.id == id);
        cleared_from(self.app, agent, cleared.clone()).into_iter().filter_map(log).collect()
    }
}

impl Caller {
    pub fn of(app: &App, log: &Log) -> Self {
        let agent = log.agent.name();
        Self { agent, id: log.id.clone(), cleared: cleared_by(app, agent, &log.id) }
    }
}

/// The session that was cleared `last`, and those that were cleared on the way to it.
pub fn cleared_from(app: &App, agent: &str, last: Option<String>) -> Vec<String> {
    std::iter::successors(last, |id| cleared_by(app, agent, id)).take(MAX_CLEARS).collect()
}

fn cleared_by(app: &App, agent: &str, session: &str) -> Option<String> {
    State::open(&app.env)?.record(agent, session).memory(None).ok()?.cleared
}

fn is_same(a: &Log, b: &Log) -> bool {
    a.id == b.id && a.agent.name() == b.agent.name()
}
