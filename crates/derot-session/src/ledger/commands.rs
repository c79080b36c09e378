//! Books what a shell command did, step by step, and follows those that outlive their call.

use derot_shell::checks::{self, Commit, Outcome, Reading, Run, Void};
use derot_shell::shell::{self, How, Role, Script, Step, Write};
use derot_text::diff::{Diff, Weight};
use derot_text::paths::{self, Nature};
use derot_text::words::among;
use derot_text::{secrets, text};
use serde::{Deserialize, Serialize};

use super::calls::{Class, Ending, Finished, call_id, held};
use super::checks::Ran;
use super::files::{Planned, Planning, State};
use super::{Committed, Fact, Ledger, Mark};
use crate::carried::{self, Carried};
use crate::event::{Change, Hunk, Place, Status, ToolResult};

/// Stands in for output that was never logged, since silence would read as success.
const NO_OUTPUT: &str = "(its output is not in the log)";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub(super) script: Script,
    pub(super) cwd: String,
    /// The line in short.
    #[serde(default)]
    pub(super) line: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    handle: String,
    /// The label and fingerprint of the call that started it.
    call: (String, u64),
    command: Command,
    output: String,
    /// `Files::changes` and `Calls::finished` when it started.
    changes: u64,
    pub(super) started: u64,
    pub(super) ended: bool,
}

/// Which of a command's steps to book.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Whole,
    /// A job's edits count at once: it may never be seen to end.
    Start,
    /// With `Files::changes` as it was at the start.
    End(u64),
}

impl Ledger {
    pub(super) fn command(&self, line: &str, cwd: Option<&str>) -> Command {
        let line = secrets::mask(line);
        Command {
            line: super::trail::short_line(&line),
            script: shell::understand(&line, &self.setup.checks),
            cwd: paths::resolve(&self.about.cwd, text::head(cwd.unwrap_or("."), 1_024)),
        }
    }

    pub(super) fn run(
        &mut self,
        command: Command,
        result: &ToolResult,
        call: &mut Finished,
        facts: &mut Vec<Fact>,
    ) -> Class {
        let (class, mark) = (class(&command.script), &call.mark.clone());
        match (result.status, &result.handle) {
            (Status::Rejected | Status::Denied, _) => {}
            (Status::Failed | Status::Interrupted, _)
                if result.exit.is_none() && class == Class::Check && timed_out(&result.output) =>
            {
                let reading = unfinished(&command.script, Void::CutShort);
                self.steps(&command, reading, "", mark, Stage::Start, facts);
            }
            (Status::Interrupted, _) => {
                self.unread(facts);
                facts.push(Fact::Changed);
            }
            (Status::Running, handle) => {
                let reading = unfinished(&command.script, Void::Running);
                self.steps(&command, reading, "", mark, Stage::Start, facts);
                self.calls.jobs.push(Job {
                    call: (call.label.clone(), call.fingerprint),
                    handle: call_id(handle.as_deref().unwrap_or_default()),
                    command,
                    output: held(&result.output),
                    changes: self.files.changes,
                    started: self.calls.finished,
                    ended: false,
                });
                return if class == Class::Check { Class::Bookkeeping } else { Class::Wait };
            }
            // With no exit code, the command never started or was cut short.
            (Status::Failed, _) if result.exit.is_none() => self.unread(facts),
            _ => {
                let reading = checks::read(&command.script, &result.output, result.exit);
                judge(&reading, call);
                if carried::is_printed_by(&command.script, &result.output)
                    && self.talk.is_carrying_on()
                    && self.talk.carried.is_none()
                {
                    self.talk.take_over(Carried::from_brief(&result.output), mark.place.clone());
                }
                if let Some(path) = shown_file(&command.script).filter(|_| result.exit == Some(0)) {
                    self.files.note_read(self.about.locate(&command.cwd, path), &result.output);
                }
                self.steps(&command, reading, &result.output, mark, Stage::Whole, facts);
            }
        }
        class
    }

    pub(super) fn poll(
        &mut self,
        handle: Option<&str>,
        result: &ToolResult,
        call: &mut Finished,
        facts: &mut Vec<Fact>,
    ) -> Class {
        let Some(mut job) = self.calls.jobs.take(|job| Some(job.handle.as_str()) == handle) else {
            self.unread(facts);
            return Class::Wait;
        };
        let output = format!("{}{}", job.output, result.output);
        // A slow check is one call, however many polls it takes.
        let is_check = class(&job.command.script) == Class::Check;
        if result.exit.is_none() {
            job.output = held(&output);
            self.calls.jobs.push(job);
            return if is_check { Class::Bookkeeping } else { Class::Wait };
        }
        let reading = checks::read(&job.command.script, &output, result.exit);
        judge(&reading, call);
        self.steps(&job.command, reading, &output, &call.mark, Stage::End(job.changes), facts);
        (call.label, call.fingerprint) = job.call;
        if is_check { Class::Check } else { Class::Wait }
    }

    /// The job is kept: its output may still be asked for.
    pub(super) fn job_ended(
        &mut self,
        id: &str,
        exit: Option<i32>,
        at: Place,
        facts: &mut Vec<Fact>,
    ) {
        facts.push(Fact::Changed);
        let Some(job) = self.calls.jobs.iter_mut().find(|job| job.handle == id) else {
            return self.unread(facts);
        };
        // A job that hung is often run again, and is ended only later, with an error.
        let is_outdone = job.command.script.steps.iter().any(|step| {
            let later = self.checks.all.iter().filter(|it| it.ran.step > job.started);
            let mut passed = later.filter(|it| it.outcome == Outcome::Passed);
            matches!(&step.role, Role::Check(check) if passed.any(|it| it.check.covers(check)))
        });
        if !std::mem::replace(&mut job.ended, true) && exit.is_some() && !is_outdone {
            let (command, stage) = (job.command.clone(), Stage::End(job.changes));
            let reading = checks::read(&command.script, NO_OUTPUT, exit);
            self.steps(&command, reading, "", &at.into(), stage, facts);
        }
    }

    pub(super) fn user_command(
        &mut self,
        line: &str,
        output: &str,
        at: Place,
        facts: &mut Vec<Fact>,
    ) {
        let label = || text::code(&text::excerpt(line, 100));
        self.context.add(super::context::Source::Commands, output.len() as u64, &at, label);
        facts.push(Fact::UserSpoke(String::new()));
        let command = self.command(line, None);
        let reading = checks::read(&command.script, output, None);
        self.steps(&command, reading, output, &at.into(), Stage::Whole, facts);
    }

    /// Something ran of which the log shows too little.
    fn unread(&mut self, facts: &mut Vec<Fact>) {
        self.delivery.doubt();
        facts.extend([Fact::MaybeChecked, Fact::MaybeRanSuite { by_subagent: false }]);
    }

    fn steps(
        &mut self,
        command: &Command,
        mut reading: Reading,
        output: &str,
        mark: &Mark,
        stage: Stage,
        facts: &mut Vec<Fact>,
    ) {
        for (index, step) in command.script.steps.iter().enumerate() {
            let dir = paths::resolve(&command.cwd, step.dir.as_deref().unwrap_or("."));
            let reached = reading.stopped_at.is_none_or(|stopped| index < stopped);
            let script = reading.failed_scripts.extract_if(.., |run| run.step == index).next();
            let script =
                script.or_else(|| self.checks.rerun_script(step, index).filter(|_| reached));
            let is_script = script.is_some();
            let has_failed = script.as_ref().is_some_and(|run| run.outcome == Outcome::Failed);
            if reached && !has_failed && may_run_suite(step, output) {
                facts.push(Fact::MaybeRanSuite { by_subagent: false });
            }
            for run in reading.runs.extract_if(.., |run| run.step == index).chain(script) {
                let ran = Ran {
                    command: text::excerpt(&step.text, 200),
                    dir: self.about.locate(&dir, "."),
                    branch: self
                        .about
                        .branch
                        .clone()
                        .filter(|_| self.about.other_worktree(&dir).is_none()),
                    mark: mark.clone(),
                    changes: if let Stage::End(changes) = stage {
                        changes
                    } else {
                        self.files.changes
                    },
                    step: self.calls.finished,
                    is_script,
                };
                self.check(run, ran, output, facts);
            }
            for (_, commit) in reading.commits.extract_if(.., |(at, _)| *at == index) {
                self.commit(commit, step, &dir, &mark.place, facts);
            }
            if step.text.contains(" pr create") || step.text.contains(" mr create") {
                self.about.link_in(output);
            }
            let has_failed = !reached || reading.failed_pushes.contains(&index);
            self.delivery.ran(step, has_failed, mark);
            // A pop that fails had nothing to take back, or stopped at a conflict: the stash is over.
            let reached = match step.role {
                Role::Stash => reached && !output.contains("No local changes to save"),
                Role::Unstash => {
                    reached
                        || ["No stash", "CONFLICT", "Dropped"]
                            .iter()
                            .any(|said| output.contains(said))
                }
                _ => reached,
            };
            if reached && !matches!(stage, Stage::End(_)) {
                self.step(step, command, &dir, output, mark, facts);
            } else if reached && matches!(step.role, Role::Stash | Role::Unstash) {
                self.checks.comparing = step.role == Role::Stash;
            } else if step.role == Role::Unknown {
                facts.push(Fact::MaybeChecked);
            }
        }
    }

    /// The step ran in `dir`, and `output` is that of the whole command.
    fn step(
        &mut self,
        step: &Step,
        command: &Command,
        dir: &str,
        output: &str,
        mark: &Mark,
        facts: &mut Vec<Fact>,
    ) {
        match &step.role {
            Role::Edit(writes) => {
                facts.push(Fact::Changed);
                for write in writes {
                    if !checks::write_failed(&command.script, step, write, output)
                        && let Some(planned) = self.planned(write, &command.cwd)
                    {
                        self.edit(planned, None, mark, facts);
                    }
                }
                self.files.changes += u64::from(writes.is_empty());
                return;
            }
            Role::Unknown | Role::Wait => return facts.push(Fact::MaybeChecked),
            Role::Setup
                if ["stash drop", "stash clear"].iter().any(|it| step.text.contains(it)) =>
            {
                (self.checks.stashed, self.checks.comparing) = (None, false);
                return facts.push(Fact::Changed);
            }
            Role::Format => {
                self.checks.formatted(&step.text);
                return facts.push(Fact::Changed);
            }
            Role::Setup | Role::Push => return facts.push(Fact::Changed),
            Role::Check(_) | Role::Commit { .. } | Role::Look => return,
            Role::Revert(targets) if !self.checks.is_probing(self.calls.finished) => {
                let targets: Vec<_> = targets.iter().map(|t| self.about.locate(dir, t)).collect();
                self.files.restore(&targets, &mark.place);
                self.checks.restored(|path| self.files.is_in(path, State::Restored));
                self.files.changes += 1;
                return facts.push(Fact::Restored);
            }
            Role::Revert(_) => {}
            Role::Stash => {
                (self.checks.stashed, self.checks.comparing) = (Some(mark.clone()), true)
            }
            Role::Unstash => (self.checks.stashed, self.checks.comparing) = (None, false),
            Role::Switch { branch } => {
                let here = self.about.other_worktree(dir).is_none();
                let standing = self
                    .commits
                    .iter_mut()
                    .rev()
                    .filter(|made| !made.reset && made.commit.branch == self.about.branch);
                standing
                    .take(if here { commits_reset(&step.text) } else { 0 })
                    .for_each(|made| made.reset = true);
                let goes_back = ["git checkout -", "git switch -"]
                    .contains(&step.text.trim_end_matches(" 2>/dev/null"));
                let previous =
                    self.about.branches.iter().rev().nth(1).filter(|_| goes_back).cloned();
                let target = previous.as_ref().or(branch.as_ref());
                target.iter().filter(|_| here).for_each(|branch| self.about.switch(branch));
            }
        }
        self.files.changes += u64::from(!matches!(step.role, Role::Stash | Role::Unstash));
        facts.push(Fact::TreeReplaced);
    }

    fn planned(&self, write: &Write, cwd: &str) -> Option<Planned> {
        let path = self.about.locate(cwd, &write.path);
        let nature = paths::nature(&path);
        let known = self.files.edited.contains_key(&path);
        let is_code = matches!(nature, Nature::Source | Nature::Test);
        let change = match &write.how {
            _ if path.is_empty() || path.contains('$') || path.starts_with(shell::TEMPORARY) => {
                return None;
            }
            How::Whole(Some(content)) => Planning::Whole(*content),
            How::Substitute { old, new } => Planning::Patch(Diff::between([(&**old, &**new)])),
            How::Lines(new) if Weight::of(new).key() == 0 => Planning::Trim,
            How::Whole(None) | How::Modify | How::Lines(_) => Planning::Opaque,
            How::Capture if is_code || known => Planning::Opaque,
            How::Delete if is_code || known || nature == Nature::Docs => Planning::Delete,
            How::Capture | How::Delete => return None,
        };
        let replace = |old: &str, new: &str| {
            Change::Replace(vec![Hunk { old: old.to_owned(), new: new.to_owned() }])
        };
        let weakens = match &write.how {
            How::Substitute { old, new } => self.checks.weakening(&path, &replace(old, new)),
            How::Lines(new) if !new.is_empty() => self.checks.weakening(&path, &replace("", new)),
            How::Delete => self.checks.weakening(&path, &Change::Delete),
            _ => self.checks.weakening(&path, &Change::Opaque),
        };
        Some(Planned { path, change, weakens })
    }

    fn check(&mut self, run: Run, ran: Ran, output: &str, facts: &mut Vec<Fact>) {
        let checked = self.checks.record(run, ran, output, &self.files, self.talk.requests.last());
        if checked.outcome == Outcome::Passed && checked.ran.changes == self.files.changes {
            self.files.unproven.clear();
        }
        facts.push(Fact::Checked(checked));
    }

    fn commit(
        &mut self,
        mut commit: Commit,
        step: &Step,
        dir: &str,
        place: &Place,
        facts: &mut Vec<Fact>,
    ) {
        let worktree = self.about.other_worktree(dir);
        commit.branch = commit.branch.map(|branch| text::excerpt(&branch, 120));
        if worktree.is_none() {
            commit.branch.iter().for_each(|branch| self.about.switch(branch));
            commit.branch.clone_from(&self.about.branch);
        }
        commit.subject = text::excerpt(&commit.subject, 100);
        if commit.hash.is_some() && self.commits.iter().any(|old| old.commit.hash == commit.hash) {
            return;
        }
        if matches!(step.role, Role::Commit { amend: true, .. }) {
            let last =
                self.commits.last().filter(|old| old.commit.branch == commit.branch).cloned();
            self.commits.retain(|old| Some(old) != last.as_ref());
        }
        self.files.commit(worktree.as_deref(), &commit.branch);
        self.checks.comparing = false;
        self.checks.commit();
        self.commits.push(Committed {
            commit,
            place: place.clone(),
            step: self.calls.finished,
            reset: false,
        });
        facts.push(Fact::Committed);
    }
}

/// The host's error flag is wrong both ways: pipes hide failures, and `grep` fakes them.
fn judge(reading: &Reading, call: &mut Finished) {
    match reading.runs.iter().find_map(|run| run.failures.first()) {
        Some(failure) => {
            (call.result, call.ending) = (failure.signature, Ending::Failed(failure.clone()))
        }
        None if reading.benign_exit => call.ending = Ending::Fine,
        None => {}
    }
    // Passes differ only in their times.
    let passed =
        !reading.runs.is_empty() && reading.runs.iter().all(|run| run.outcome == Outcome::Passed);
    if passed && call.ending == Ending::Fine {
        call.result = 0;
    }
}

fn timed_out(output: &str) -> bool {
    [text::head(output, 200), text::tail(output, 400)]
        .iter()
        .any(|end| end.contains("timed out") || end.contains("timeout"))
}

/// Whether a step that is no known check may run one, or show the result of one.
fn may_run_suite(step: &Step, output: &str) -> bool {
    let has = |signs: &[&str]| signs.iter().any(|sign| step.text.contains(sign));
    let program = step.text.split(' ').next().unwrap_or_default();
    match step.role {
        Role::Unknown => {
            let is_inline = has(&["python -c", "python3 -c", "node -e"]) && !has(&["test"]);
            !is_inline && !among(program, "curl wget psql mysql sqlite3 redis-cli aws gcloud")
        }
        // Git's hooks may have run them, even if their output cannot be told apart or was cut.
        Role::Commit { .. } | Role::Push => {
            ["..Passed", "✔", "<persisted-output>"].iter().any(|sign| output.contains(sign))
        }
        Role::Wait => among(program, "gh glab tmux tail wait"),
        Role::Look => {
            has(&[".output", ".log", " /tmp/"]) && among(program, "cat tail head grep rg")
        }
        _ => false,
    }
}

/// How many commits `git reset --hard HEAD~2` takes off the branch.
fn commits_reset(command: &str) -> usize {
    match command.split_once(" reset ").and_then(|(_, rest)| rest.split_once("HEAD")) {
        Some((_, "~" | "^")) => 1,
        Some((_, back)) => back.strip_prefix('~').and_then(|n| n.parse().ok()).unwrap_or(0),
        None => 0,
    }
}

/// The file that a line shows from its start, if that is all it does.
fn shown_file(script: &Script) -> Option<&str> {
    let [step] = script.steps.as_slice() else { return None };
    match step.text.split(' ').collect::<Vec<_>>()[..] {
        ["cat", path] | ["cat", "-n", path] | ["nl", "-ba", path] => Some(path),
        ["sed", "-n", lines, path] if lines.trim_start_matches(['\'', '"']).starts_with("1,") => {
            Some(path)
        }
        _ => None,
    }
}

fn class(script: &Script) -> Class {
    let any = |is: fn(&Role) -> bool| script.steps.iter().any(|step| is(&step.role));
    if any(|role| *role == Role::Wait) {
        Class::Wait
    } else if any(|role| matches!(role, Role::Check(_))) {
        Class::Check
    } else if any(|role| *role != Role::Look) {
        Class::Other
    } else {
        Class::Look
    }
}

/// Checks that have started, with no result yet.
fn unfinished(script: &Script, why: Void) -> Reading {
    let run = |(index, step): (usize, &Step)| match &step.role {
        Role::Check(check) => Some(Run {
            step: index,
            check: check.clone(),
            outcome: Outcome::Unknown,
            failures: Vec::new(),
            complete: false,
            void: Some(why),
        }),
        _ => None,
    };
    Reading {
        runs: script.steps.iter().enumerate().filter_map(run).collect(),
        ..Reading::default()
    }
}
