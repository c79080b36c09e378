//! One session of one phase: what it is told, and what its ending means.

use anyhow::Result;
use derot_app::{rules, session, terminal};
use derot_session::guard::Source;
use derot_shell::checks::Outcome;
use derot_store::config::workflow::{Phase, PhaseKind};
use derot_store::notes::{self, LOCAL, Note};
use derot_text::page;
use derot_text::text::{self, count};
use derot_views::brief;

use super::agent_process::{Ended, Ending};
use super::worker::{Next, Worker};
use crate::packs;
use crate::tasks::evidence::{CommandRun, Facts};
use crate::tasks::prompt::{self, Assignment};
use crate::tasks::protect::Protected;
use crate::tasks::review::{self, Case};
use crate::tasks::{Failure, Reason, plan};

const IDLE_ROTATIONS: u32 = 3;

impl Worker<'_> {
    pub fn step(&mut self, phase: &Phase) -> Result<Next> {
        if let Some(next) = self.judge_left_work()? {
            return Ok(next);
        } else if let Some(failure) = self.cap(&self.work.spent) {
            return Ok(Next::Fail(failure));
        } else if !self.run.has_session(true) {
            return Ok(Next::Leave);
        }
        let (before, case) =
            (self.snapshot()?, (phase.kind == PhaseKind::Review).then(|| self.case()).transpose()?);
        let prompt = match &case {
            Some(case) => case.prompt(phase.prompt.as_deref()),
            None => self.prompt(phase, before != self.attempt.began)?,
        };
        let (ended, failure) = self.session(phase, &prompt)?;
        let after = self.snapshot()?;
        let is_new =
            after != before && self.work.failures.iter().all(|it| it.tree.as_ref() != Some(&after));
        if let Some(failure) = failure {
            self.run.note_progress(is_new);
            return Ok(Next::Fail(failure));
        }
        if phase.kind == PhaseKind::Implement {
            self.note_commands(&ended, after != before);
        } else if after != before {
            let saved = self.keep(&after, "changes outside the implement phase")?;
            self.workdir.checkout.put_back(&after, &before)?;
            self.warn(&format!("undid what the {} session changed; it is in {saved}", phase.name));
        }
        let next = match (&ended.how, phase.kind, case) {
            (Ending::Finished | Ending::Cut(_), PhaseKind::Implement, _) => {
                self.judge(&ended, &after)?
            }
            (Ending::Cut(failure), ..) => Next::Retry(failure.clone()),
            (Ending::Finished, _, Some(case)) => self.read_review(&case, phase, &ended.reply)?,
            (Ending::Finished, ..) => self.read_notes(phase, &ended)?,
            _ => return self.after_early_end(&ended, is_new),
        };
        self.attempt.unjudged = false;
        let is_fruitless = !is_new
            && matches!(&next, Next::Fail(it) | Next::Retry(it) if it.reason != Reason::ReviewGaps);
        self.run.note_progress(!is_fruitless);
        Ok(next)
    }

    /// For a session that was stopped before it had finished.
    fn after_early_end(&mut self, ended: &Ended, is_new: bool) -> Result<Next> {
        if self.attempt.checked.is_none() {
            self.hand_off(ended.session.as_ref())?;
        }
        self.attempt.unjudged &= matches!(ended.how, Ending::Interrupted);
        self.save()?;
        match &ended.how {
            Ending::Rotated(why) => {
                self.warn(&format!("going on in a fresh session, as {why}"));
                self.run.note_progress(is_new);
                self.idle_rotations = if is_new { 0 } else { self.idle_rotations + 1 };
                if self.idle_rotations >= IDLE_ROTATIONS {
                    let why = format!(
                        "{IDLE_ROTATIONS} sessions in a row had to be rotated, and changed nothing"
                    );
                    return Ok(Next::Fail(Failure::new(Reason::NoProgress, why)));
                }
            }
            Ending::RateLimited(error) => self.back_off(error),
            Ending::Unavailable(error) => self.run.stop(Reason::AgentError, error),
            _ => return Ok(Next::Leave),
        }
        Ok(Next::Step)
    }

    fn prompt(&self, phase: &Phase, carries_on: bool) -> Result<String> {
        let (graph, notes, work) = (self.run.graph()?, self.run.tasks.notes(), &self.work);
        let mut protected: Vec<String> =
            self.attempt.protected.iter().map(Protected::name).collect();
        protected.extend(self.protected_globs(&graph).map(terminal::safe));
        let guards = self.run.tasks.config.policy.guards.iter();
        let guarded =
            guards.filter(|it| it.source != Source::Untrusted).flat_map(|it| &it.deny_write);
        protected.extend(guarded.map(|glob| terminal::safe(glob)));
        let unattributed = self.workdir.runs.unattributed()?.paths;
        let users_files: Vec<String> =
            unattributed.keys().map(|path| self.workdir.checkout.in_project(path)).collect();
        let assignment = Assignment {
            task: self.task,
            graph: &graph,
            phase,
            passed_on: work.passed_on.as_ref().map(|(phase, words)| (&**phase, &**words)),
            plan: work.plan.as_deref(),
            failures: &work.failures,
            protected: &protected,
            users_files: &users_files,
            carries_on,
        };
        let of_track = |note: Note| match self
            .task
            .track
            .as_ref()
            .and_then(|it| derot_notes::progress::track_in(&note.text, it))
        {
            Some(text) => Note { text: text.to_owned(), ..note },
            None => note,
        };
        let trusted = self.run.app.trusted(&notes);
        let handoff = match self.attempt.handoff.clone() {
            Some(text) => Some(Note {
                path: format!("{LOCAL}/runs/{}/handoff.md", self.task.id),
                text,
                modified: None,
            }),
            None => trusted.handoff()?,
        };
        let (state, progress) =
            (trusted.shared(notes::NoteKind::State)?, trusted.shared(notes::NoteKind::Progress)?);
        let sources = session::brief::Notes { state, progress: progress.map(of_track), handoff };
        let (goal, error) = (assignment.goal(), work.failures.last().map(Failure::line));
        let task = brief::Task {
            goal: &goal,
            error: error.as_deref().filter(|_| self.attempt.handoff.is_none()),
        };
        let brief = sources.brief_for(Some(task), &self.workdir.project, brief::MAX_CHARS);
        let request = packs::for_task(self.task, self.run.options.settings.pack.0);
        Ok(assignment.prompt(&packs::add_to(brief, request, &self.workdir.project, &notes)))
    }

    fn read_notes(&mut self, phase: &Phase, ended: &Ended) -> Result<Next> {
        let (words, name) = (terminal::safe(ended.reply.trim()), &phase.name);
        let lacks = if phase.kind == PhaseKind::Plan { plan::lacks(&words) } else { Vec::new() };
        let (reason, why) = match words.chars().count() {
            0 if self.stop_if_denied(ended) => return Ok(Next::Leave),
            0 => (Reason::EmptyReply, format!("the {name} session wrote nothing")),
            size if size > plan::MAX_CHARS => (
                Reason::BadReply,
                format!("the {name} has {size} characters, and may have {}", plan::MAX_CHARS),
            ),
            _ if !lacks.is_empty() => {
                (Reason::BadReply, format!("the plan does not state: {}", lacks.join(", ")))
            }
            _ => return self.pass_on(phase, words),
        };
        Ok(Next::Retry(Failure::new(reason, why)))
    }

    fn pass_on(&mut self, phase: &Phase, words: String) -> Result<Next> {
        let path = self.save_file(&format!("{}.md", phase.name), format!("{words}\n"))?;
        self.work.phases.push(phase.name.clone());
        self.attempt.handoff = None;
        if phase.kind == PhaseKind::Plan {
            self.work.awaits_approval = self.run.options.settings.approval;
            self.work.plan = Some(words.clone());
        }
        let questions = match plan::questions(&words).len() {
            n if n > 0 && phase.kind == PhaseKind::Plan => {
                format!(", with {}", count(n, "open question"))
            }
            _ => String::new(),
        };
        self.work.passed_on = Some((phase.name.clone(), words));
        self.say(terminal::DIM, &format!("wrote {path}{questions}"));
        Ok(if self.work.awaits_approval { Next::Leave } else { Next::Step })
    }

    fn note_commands(&mut self, ended: &Ended, has_changed: bool) {
        let Some(session) = &ended.session else { return };
        let ran = self.attempt.ran.get_or_insert_default();
        ran.iter_mut().for_each(|earlier| earlier.stale |= has_changed);
        for new in CommandRun::all_in(&session.analysis.ledger) {
            ran.retain(|earlier| earlier.command != new.command);
            ran.push(new);
        }
    }

    fn case(&self) -> Result<Case> {
        let (checkout, attempt) = (&self.workdir.checkout, &self.attempt);
        let (tree, graph) = (self.snapshot()?, self.run.graph()?);
        let checks = self.checks(&graph).into_iter().map(|(_, command)| command);
        let mut ran: Vec<CommandRun> = checks
            .map(|it| CommandRun { command: it.to_owned(), outcome: Outcome::Passed, stale: false })
            .collect();
        let mut facts: Vec<String> =
            ran.iter().map(|ran| format!("derot ran the check itself: {}", ran.line())).collect();
        let theirs = attempt
            .ran
            .iter()
            .flatten()
            .filter(|it| ran.iter().all(|own| own.command != it.command));
        let theirs: Vec<CommandRun> = theirs.cloned().collect();
        facts.extend(theirs.iter().map(|ran| format!("In the author's log: {}", ran.line())));
        facts.extend(self.remarks(&tree)?);
        ran.extend(theirs);
        let found = Facts {
            ran: &ran,
            has_log: attempt.ran.is_some(),
            exists: &|path| self.workdir.project.inside(path).is_ok_and(|path| path.exists()),
            mentions: &|words| checkout.mentions(words),
        };
        let plan = self.work.plan.as_deref().unwrap_or_default();
        let rules =
            rules::load(Some(&self.run.app.trusted(&self.run.tasks.notes())), None).in_force();
        let agreed = (!plan.is_empty()).then(|| format!("\nThe agreed plan:\n{plan}"));
        Ok(Case {
            request: std::iter::once(prompt::request(self.task)).chain(agreed).collect(),
            rules: rules.into_iter().map(|rule| rule.text).collect(),
            patch: text::decode(&checkout.patch(&attempt.base, &tree, false)?).into_owned(),
            diff_command: format!(
                "git diff {} {}",
                text::head(&attempt.base, 12),
                text::head(&tree, 12)
            ),
            facts,
            promised: plan::promises(plan)
                .into_iter()
                .map(|promise| found.piece(promise))
                .collect(),
        })
    }

    fn read_review(&mut self, case: &Case, phase: &Phase, reply: &str) -> Result<Next> {
        self.save_file("review.md", terminal::safe(reply))?;
        let Some(gaps) = review::gaps(reply) else {
            return Ok(Next::Retry(Failure::new(Reason::BadReply, "the reviewer gave no verdict")));
        };
        let details = [case.missing(), gaps].concat();
        if details.is_empty() {
            self.work.phases.push(phase.name.clone());
            return Ok(Next::Step);
        }
        self.attempt.checked = None;
        let why = format!(
            "the review found {}: {}",
            count(details.len(), "gap"),
            page::some(&details, 1)
        );
        Ok(Next::Retry(Failure { details, ..Failure::new(Reason::ReviewGaps, why) }))
    }
}
