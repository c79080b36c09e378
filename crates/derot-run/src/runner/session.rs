//! A session of a task: its caps, its rotation, and what it leaves for the next.

use std::time::{Duration, Instant};

use anyhow::Result;
use derot_agents::launcher;
use derot_app::session::draft::Handoff;
use derot_app::session::{Session, select};
use derot_app::{app, rules, terminal};
use derot_notes::constraints;
use derot_session::signals::SignalKind;
use derot_store::config::PROJECT_CONFIG;
use derot_store::config::workflow::{Phase, PhaseKind};
use derot_store::notes::{self, Notes};
use derot_text::text::{count, tokens};
use derot_text::time::Millis;

use super::agent_process::{AgentProcess, Ended, Ending};
use super::command::POLL;
use super::options::shown;
use super::worker::Worker;
use crate::records::{AgentHealth, Spent};
use crate::tasks::rotation::Rotation;
use crate::tasks::{Failure, Reason};

/// How long to wait before rotating a session whose turn has ended. The agent is about to exit by
/// itself.
const EXIT_WAIT: Duration = Duration::from_secs(3);
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

impl Worker<'_> {
    /// Runs one session. The second result is a failure for something that the agent did, however
    /// the session ended.
    pub fn session(&mut self, phase: &Phase, prompt: &str) -> Result<(Ended, Option<Failure>)> {
        let (run, id, settings) = (self.run, &self.task.id, &self.run.options.settings);
        run.guard_tasks()?;
        self.work.sessions += 1;
        self.attempt.unjudged = phase.kind == PhaseKind::Implement;
        self.save()?;
        let attempt = self.work.spent.attempts + 1;
        let mut env = self.workdir.checkout.env().to_vec();
        env.retain(|(name, _)| {
            !name.starts_with("GIT_AUTHOR") && !name.starts_with("GIT_COMMITTER")
        });
        env.extend([
            ("DEROT_TASK", id.clone()),
            ("DEROT_PHASE", phase.name.clone()),
            ("DEROT_ATTEMPT", attempt.to_string()),
        ]);
        let own =
            self.notes().own_files().into_iter().filter(|path| path != derot_store::notes::TASKS);
        let own: Vec<_> = own.map(|path| (self.workdir.read(&path), path)).collect();
        let watched = self.watch_unattributed()?;

        let (runner, files) = (&run.options.runner, (&run.tasks.notes(), &*self.file("")));
        let process =
            AgentProcess::start(run.app, runner, files, &self.workdir.project.root, &env, prompt)?;
        let of = format!("attempt {attempt} of {}", settings.max_attempts.get());
        self.say(
            terminal::DIM,
            &format!(
                "session {} ({}, {of}); output in {}",
                self.work.sessions, phase.name, process.output.name
            ),
        );
        let (mut rotation, mut agent_health) = (Rotation::default(), None);
        let ended = process.run(runner, |process, has_read| {
            let session = process.follower.session.as_ref();
            let cut = self.cap(&self.spent(
                session,
                process.follower.tokens(),
                process.started.elapsed(),
            ));
            let hung = || {
                let why = format!(
                    "the agent printed and logged nothing for {}",
                    shown(settings.max_idle.duration())
                );
                (process.idle() > settings.max_idle.duration())
                    .then(|| Failure::new(Reason::Hung, why))
            };
            if run.is_interrupted() {
                self.say(terminal::DIM, "stopping the agent");
                return Some(Ending::Interrupted);
            } else if let Some(failure) = cut.or_else(hung) {
                return Some(Ending::Cut(failure));
            } else if !has_read {
                return None;
            }
            let now = Some(self.agent_health(phase, session));
            if agent_health != now {
                run.runs.set_agent_health(id, now.as_ref());
                agent_health = now;
            }
            let session = session.filter(|_| settings.rotate && phase.kind != PhaseKind::Review)?;
            let (ledger, config) = (&session.analysis.ledger, run.tasks.config);
            let why = rotation.due(
                ledger,
                &session.health(run.app, config),
                &session.settings(run.app, config),
            )?;
            (!ledger.talk.is_waiting() || process.idle() > EXIT_WAIT)
                .then_some(Ending::Rotated(why))
        });
        self.work.spent = self.spent(ended.session.as_ref(), ended.tokens, ended.length);
        let caps_need_log = settings.max_tokens.is_some() || settings.max_tool_calls.is_some();
        if ended.session.is_none() && caps_need_log && self.work.sessions == 1 {
            terminal::warn(
                "found no log of the session, so its tool calls and tokens are not counted",
            );
        }
        if !matches!(ended.how, Ending::RateLimited(_)) {
            run.tally().rate_limits = 0;
        }

        watched.map(|watched| self.guard_unattributed(watched)).transpose()?;
        self.workdir.sort_artifacts()?;
        let mut failure = self.tampering()?;
        let progress = self.notes().shared_path(notes::NoteKind::Progress);
        for (old, path) in own {
            let now = self.workdir.read(&path);
            let pins =
                |text: &Option<String>| constraints::read(text.as_deref().unwrap_or_default());
            let has_lost = now.is_none()
                || !pins(&old).iter().all(|pin| pins(&now).iter().any(|it| it.text == pin.text));
            let forbidden = self.forbids(&path).filter(|_| path != progress);
            if now == old
                || !(has_lost || path == progress || path == PROJECT_CONFIG || forbidden.is_some())
            {
                continue;
            }
            self.notes().overwrite(&path, old.as_deref(), app::now())?;
            let why = format!(
                "{path} was changed, and is put back; the edit is in .derot/local/history/"
            );
            match now {
                Some(_) if path == PROJECT_CONFIG => {
                    failure = failure.or(Some(Failure::new(Reason::EditedCheck, why)))
                }
                _ if forbidden.is_some() => {
                    failure = failure.or(forbidden.map(|why| Failure::new(Reason::Forbidden, why)))
                }
                Some(_) if path != progress => self.warn(&why),
                _ => {}
            }
        }
        Ok((ended, failure))
    }

    /// A failure, if `spent` has reached one of the task's limits.
    pub fn cap(&self, spent: &Spent) -> Option<Failure> {
        let caps = &self.run.options.settings;
        let (reason, cap) = match (caps.max_tool_calls, caps.max_tokens) {
            (Some(most), _) if spent.tool_calls > most.get().into() => {
                (Reason::ToolCallLimit, count(most.get(), "tool call"))
            }
            (_, Some(most)) if spent.tokens > most.0 => {
                (Reason::TokenLimit, format!("{} tokens", tokens(most.0)))
            }
            _ if spent.millis >= caps.max_time.0 => {
                (Reason::TimeLimit, shown(caps.max_time.duration()))
            }
            _ => return None,
        };
        Some(Failure::new(reason, format!("the agent did not finish within the task's {cap}")))
    }

    /// Keeps a handoff of the session for its successor.
    pub fn hand_off(&mut self, session: Option<&Session>) -> Result<()> {
        let Some(session) = session.filter(|it| it.analysis.ledger.counts.tool_calls > 0) else {
            return Ok(());
        };
        let (app, notes) = (self.run.app, self.notes());
        let rules = rules::load(Some(&app.trusted(&notes)), session.record(app).as_ref());
        let handoff =
            Handoff::with_rules(app, session, &session.log.path.to_string_lossy(), &notes, &rules);
        match handoff.and_then(|handoff| handoff.page(None)) {
            Ok(page) => {
                self.save_file("handoff.md", &page.text)?;
                self.attempt.handoff = Some(page.text);
            }
            Err(error) => terminal::warn(&format!("the next session gets no handoff: {error:#}")),
        }
        Ok(())
    }

    /// The same for the session that a killed run was watching.
    pub fn hand_off_last(&mut self) -> Result<()> {
        let app = self.run.app;
        let Some(id) =
            self.run.runs.agent_health(&self.task.id).and_then(|agent_health| agent_health.session)
        else {
            return Ok(());
        };
        let log = select::discover(app, Some(&self.workdir.project.root))
            .into_iter()
            .find(|log| log.id == id);
        let last = log.and_then(|log| select::named(app, log, None).ok());
        self.hand_off(last.as_ref().map(|selected| &selected.session))
    }

    /// Waits longer each time, or for as long as the error says.
    pub fn back_off(&self, error: &str) {
        let (run, mut tally) = (self.run, self.run.tally());
        let doubled = FIRST_WAIT.saturating_mul(1 << tally.rate_limits.min(16)).min(LONGEST_WAIT);
        let stated = launcher::retry_after(error).filter(|_| tally.rate_limits < 3);
        let wait = stated.unwrap_or(doubled).max(FIRST_WAIT / 5);
        (tally.rate_limits, tally.waited) =
            (tally.rate_limits + 1, tally.waited.saturating_add(wait));
        let is_last =
            run.options.settings.max_sessions.is_some_and(|most| tally.sessions >= most.get());
        let is_too_long = tally.waited > run.options.settings.max_wait.duration();
        drop(tally);
        if is_last || is_too_long {
            return run.stop(Reason::RateLimit, error);
        }
        self.warn(&format!("rate limited, so waiting {}: {error}", shown(wait)));
        let start = Instant::now();
        while start.elapsed() < wait && !run.is_stopping() {
            std::thread::sleep(POLL);
        }
    }

    /// The notes of the checkout in which the agent works.
    pub fn notes(&self) -> Notes<'_> {
        Notes { project: &self.workdir.project, config: self.run.tasks.config }
    }

    fn spent(&self, session: Option<&Session>, tokens: u64, length: Duration) -> Spent {
        let (before, calls) =
            (self.work.spent, session.map(|it| it.analysis.ledger.counts.tool_calls));
        Spent {
            millis: before.millis + length.as_millis() as Millis,
            tool_calls: before.tool_calls + calls.unwrap_or(0),
            tokens: before.tokens.saturating_add(tokens),
            ..before
        }
    }

    fn agent_health(&self, phase: &Phase, session: Option<&Session>) -> AgentHealth {
        let agent =
            session.map_or(self.run.options.runner.name(), |session| session.log.agent.name());
        let agent_health = AgentHealth {
            agent: agent.to_owned(),
            phase: phase.name.clone(),
            ..AgentHealth::default()
        };
        let Some(session) = session else { return agent_health };
        let health = session.health(self.run.app, self.run.tasks.config);
        let active = health.findings.iter().filter(|it| it.active && !it.signal.preview);
        let top = active.min_by_key(|finding| finding.signal.kind != SignalKind::Fault);
        AgentHealth {
            session: Some(session.log.id.clone()),
            tokens: session.analysis.ledger.context.tokens(),
            estimated: session.analysis.ledger.is_size_estimated(),
            working_budget: Some(health.window.budget),
            verdict: Some(health.verdict),
            finding: top.map(|finding| finding.message.clone()),
            ..agent_health
        }
    }
}
