//! Folds a log's events into its digest. It keeps no ledger: it needs few of a ledger's facts, and a
//! session's start has to be able to afford it.

use derot_session::event::{
    Action, Call, Event, Kind, Meta, Origin, Reach, Sink, Status, ToolResult,
};
use derot_shell::checks::{self, Breadth, Outcome, Reading};
use derot_shell::shell::{self, How, Role, Script, Step};
use derot_text::paths::{self, Nature};
use derot_text::words::Words;
use derot_text::{marks, secrets, text};

use crate::at::At;
use crate::command::{Command, Purpose};
use crate::digest::{Deed, Delivery, Digest};
use crate::errors::{Message, Mishap, Move};
use crate::late::{self, LateFailure, Subject};
use crate::speech;

/// The most that a digest keeps of each kind of thing.
const MAX_KEPT: usize = 80;
const MAX_OPENING: usize = 12;
const MAX_TYPED: usize = 8_000;
const MAX_PENDING: usize = 64;
/// CI results that are asked for later than so many commands after a push may be another branch's.
const CI_WITHIN: u32 = 25;

#[derive(Default)]
pub struct Observer {
    digest: Digest,
    /// The project's root, if the caller knows it.
    project: Option<String>,
    limit: Option<u64>,
    is_subagent: bool,
    root: String,
    cwd: String,
    pending: Vec<(String, Pending)>,
    /// The latest prompt, with the end of the reply that it answers.
    request: String,
    reply: String,
    /// The starts of the session's prompts, as far as there is room.
    typed: String,
    /// The checks that have run since the last edit to code; `None` before the first such edit.
    checked: Option<Vec<String>>,
    /// Something has run since that edit that may have been any check.
    may_have_checked: bool,
    /// `checked` as it was at the latest push, and how many commands have run since.
    pushed: Option<(Vec<String>, u32)>,
}

/// A call whose result has not come yet.
enum Pending {
    Shell { line: String, cwd: String, output: String },
    Edit(Vec<String>),
    Poll(String),
}

impl Observer {
    /// With a `limit`, only so many bytes at the log's end are read.
    pub fn new(project: Option<String>, is_subagent: bool, limit: Option<u64>) -> Self {
        let root = project.clone().unwrap_or_default();
        Self { cwd: root.clone(), root, project, is_subagent, limit, ..Self::default() }
    }

    pub fn finish(self) -> Digest {
        let checked_at_end = self.checked.filter(|_| !self.may_have_checked);
        Digest { checked_at_end, ..self.digest }
    }

    fn hear(&mut self, words: &str, at: At) {
        if self.is_subagent || marks::is_ours(words) {
            return;
        }
        let words = secrets::mask(text::head(words, 8_000));
        self.request = format!("{} {}", text::head(&words, 2_000), self.reply);
        if self.typed.len() < MAX_TYPED {
            self.typed.extend([text::head(&words, 400), "\n"]);
        }
        for statement in speech::statements(&words, at) {
            keep(&mut self.digest.statements, statement);
        }
        if let Some((subject, text)) = late::in_prompt(&words) {
            let is_from_ci = late::names_ci(&words);
            let checked = match &self.pushed {
                Some((checked, _)) if is_from_ci => Some(checked.clone()),
                _ => self.checked.clone(),
            };
            if !self.may_have_checked && (checked.is_some() || is_from_ci) {
                self.fail_late(at, subject, text, is_from_ci, checked);
            }
        }
    }

    fn fail_late(
        &mut self,
        at: At,
        subject: Subject,
        text: String,
        is_from_ci: bool,
        checked: Option<Vec<String>>,
    ) {
        let all = &mut self.digest.late_failures;
        // The agent often looks at one failed run several times.
        let pushed = self.digest.deliveries.last().map(|it| it.at.line);
        let is_known = |it: &LateFailure| it.subject == subject && Some(it.at.line) > pushed;
        if !(is_from_ci && all.iter().any(is_known)) {
            keep(all, LateFailure { at, subject, text, is_from_ci, checked });
        }
    }

    fn call(&mut self, call: Call) {
        if let Some((server, _)) =
            call.tool.strip_prefix("mcp__").and_then(|it| it.split_once("__"))
        {
            self.note_use(server);
        }
        let pending = match call.action {
            Action::Shell { command, cwd } => {
                self.note_skill_files(&command);
                let cwd =
                    paths::resolve(&self.cwd, text::head(cwd.as_deref().unwrap_or("."), 1_024));
                Pending::Shell { line: command, cwd, output: String::new() }
            }
            Action::Edit(edits) => {
                Pending::Edit(edits.iter().map(|it| self.locate(&self.cwd, &it.path)).collect())
            }
            Action::Wait { job: Some(job) } => Pending::Poll(job),
            Action::Read { path } => return self.note_skill_files(&path),
            Action::Delegate { .. } => return self.may_have_checked = self.checked.is_some(),
            _ => return,
        };
        self.wait_for(call.id, pending);
    }

    fn wait_for(&mut self, id: String, pending: Pending) {
        if self.pending.len() == MAX_PENDING {
            self.pending.remove(0);
        }
        self.pending.push((id, pending));
    }

    fn take(&mut self, id: &str) -> Option<Pending> {
        Some(self.pending.remove(self.pending.iter().rposition(|(it, _)| it == id)?).1)
    }

    fn result(&mut self, mut result: ToolResult, at: At) {
        let (mut pending, mut job) = (self.take(&result.id), result.handle.clone());
        if let Some(Pending::Poll(polled)) = pending {
            (pending, job) = (self.take(&polled), Some(polled));
            if result.exit.is_none() {
                result.status = Status::Running;
            }
        }
        match pending {
            Some(Pending::Edit(paths)) if result.status == Status::Ok => {
                paths.into_iter().for_each(|path| self.edited(path, at));
            }
            Some(Pending::Shell { line, cwd, output }) if result.status == Status::Running => {
                // Its end may never be logged.
                self.may_have_checked |= result.is_detached && shell::first_check(&line).is_some();
                let output = text::tail(&(output + &result.output), 32_000).to_owned();
                self.wait_for(job.unwrap_or_default(), Pending::Shell { line, cwd, output });
            }
            Some(Pending::Shell { line, cwd, output }) if !result.status.is_refusal() => {
                result.output.insert_str(0, &output);
                self.ran(&line, &cwd, &result, at);
            }
            _ => {}
        }
    }

    fn edited(&mut self, path: String, at: At) {
        let nature = paths::nature(&path);
        if nature == Nature::Scratch || paths::is_absolute(&path) {
            return;
        }
        if matches!(nature, Nature::Source | Nature::Test) {
            (self.checked, self.may_have_checked) = (Some(Vec::new()), false);
        }
        if !self.request.contains(paths::file_name(&path)) {
            self.did(Deed { at, what: path.clone(), is_edit: true });
        }
        if nature != Nature::Docs {
            self.worked(at, Move::Edited(path));
        }
    }

    fn ran(&mut self, line: &str, cwd: &str, result: &ToolResult, at: At) {
        let (message, has_failed) = (Message::of(result), result.status == Status::Failed);
        let script = shell::understand(line, &[]);
        let reading = checks::read(&script, &result.output, result.exit);
        self.digest.mishaps.iter_mut().for_each(Mishap::grow_older);
        let is_watched = message.is_some() || self.digest.mishaps.iter().any(Mishap::is_open);
        let mut commands: Vec<Command> = Vec::new();
        for (index, step) in script.steps.iter().enumerate() {
            let is_reached = reading.stopped_at.is_none_or(|stopped| index < stopped);
            let dir = self.locate(cwd, step.dir.as_deref().unwrap_or("."));
            if is_reached {
                self.note_step(step, index, &reading, (cwd, &dir), at);
            }
            let is_look = matches!(step.role, Role::Look | Role::Wait);
            let is_wanted = is_watched || !is_look || step.text.starts_with("export ");
            let Some(command) = is_wanted.then(|| Command::of(step, dir)).flatten() else {
                continue;
            };
            // A command with two effects is two steps.
            if commands.last() == Some(&command) {
                continue;
            }
            if is_reached && !is_look && !has_failed && !self.was_asked_for(&command) {
                let start = &command.words[..command.words.len().min(8)];
                self.did(Deed { at, what: start.join(" "), is_edit: false });
            }
            if message.as_ref().is_none_or(|it| !it.is_environmental())
                && let Some(next) = outcome(&command, index, &script, &reading, result)
            {
                self.worked(at, next);
            }
            commands.push(command);
        }
        if let Some(mishap) = message.and_then(|it| Mishap::new(at, it, &commands, has_failed)) {
            let all = &mut self.digest.mishaps;
            match all.iter_mut().find(|it| it.is_open() && it.message.key == mishap.message.key) {
                Some(open) => open.repeat(mishap),
                None => keep_mishap(all, mishap),
            }
        }
        self.watch_ci(line, &result.output, at);
    }

    /// Follows edits, checks and deliveries. `dir` is where the step ran, from the project's root.
    fn note_step(
        &mut self,
        step: &Step,
        index: usize,
        reading: &Reading,
        (cwd, dir): (&str, &str),
        at: At,
    ) {
        let delivered = match &step.role {
            Role::Edit(writes) => {
                let written = writes.iter().filter(|it| it.how != How::Capture);
                return written.for_each(|it| self.edited(self.locate(cwd, &it.path), at));
            }
            Role::Check(check) => {
                let outcome =
                    reading.runs.iter().find(|run| run.step == index).map(|run| run.outcome);
                let command = text::excerpt(&step.text, 160);
                if outcome == Some(Outcome::Passed)
                    && check.breadth() >= Breadth::Folders
                    && dir.is_empty()
                    && !self.digest.checks.contains(&command)
                {
                    keep(&mut self.digest.checks, command.clone());
                }
                if let Some(checked) = &mut self.checked {
                    checked.retain(|it| *it != command);
                    if outcome != Some(Outcome::Failed) {
                        keep(checked, command);
                    }
                }
                return;
            }
            Role::Commit { .. } => "git commit",
            Role::Push if !reading.failed_pushes.contains(&index) => "git push",
            _ if step.text.starts_with("gh pr create") => "gh pr create",
            _ => return,
        };
        // The project's git hooks have run some checks, and the log does not tell which.
        self.may_have_checked |=
            reading.runs.iter().any(|run| run.step == index && run.outcome == Outcome::Passed);
        let checked = self.checked.clone().filter(|_| !self.may_have_checked);
        if step.role == Role::Push {
            self.pushed = checked.clone().map(|checked| (checked, 0));
        }
        if let Some(checked) = checked {
            keep(&mut self.digest.deliveries, Delivery { at, command: delivered.into(), checked });
        }
    }

    fn watch_ci(&mut self, line: &str, output: &str, at: At) {
        let Some((checked, since)) = &mut self.pushed else { return };
        *since += 1;
        if *since <= CI_WITHIN && late::asks_ci(line) {
            let checked = checked.clone();
            for (subject, text) in late::in_ci_output(line, output) {
                self.fail_late(at, subject, text, true, Some(checked.clone()));
            }
        }
    }

    fn worked(&mut self, at: At, next: Move) {
        self.digest.mishaps.iter_mut().for_each(|mishap| mishap.follow(at, &next));
        let is_look =
            matches!(&next, Move::Ran(it) if matches!(it.purpose, Purpose::Look | Purpose::Filter));
        let opening = &mut self.digest.opening;
        if !is_look && opening.len() < MAX_OPENING && opening.iter().all(|(_, it)| *it != next) {
            opening.push((at, next));
        }
    }

    /// A rule does not forbid what the user has just asked for, or has spelt out earlier in the session.
    fn was_asked_for(&self, command: &Command) -> bool {
        if command.words.len() > 2 && self.typed.contains(&command.text()) {
            return true;
        }
        let name = Words::new(command.verb().unwrap_or(&command.words[0])).list().join(" ");
        let is_step = ["git", "gh"].contains(&command.words[0].as_str());
        let request = || Words::new(&self.request);
        match is_step {
            true => !name.is_empty() && request().has(&format!("{name}*|ship|release")),
            false => self.request.contains(&command.words[..command.words.len().min(2)].join(" ")),
        }
    }

    fn did(&mut self, deed: Deed) {
        let same_kind = || self.digest.deeds.iter().filter(|it| it.is_edit == deed.is_edit);
        if same_kind().count() < MAX_KEPT && same_kind().all(|it| it.what != deed.what) {
            self.digest.deeds.push(deed);
        }
    }

    /// Some agents use a skill by opening its file.
    fn note_skill_files(&mut self, words: &str) {
        for (at, _) in words.match_indices("/SKILL.md").take(8) {
            self.note_use(paths::file_name(&words[..at]));
        }
    }

    fn note_use(&mut self, name: &str) {
        let name = text::head(name, 100);
        if !self.digest.used.iter().any(|it| it == name) && self.digest.used.len() < 200 {
            self.digest.used.push(text::excerpt(name, 100));
        }
    }

    fn locate(&self, folder: &str, path: &str) -> String {
        let full = paths::resolve(folder, text::head(path, 1_024));
        text::excerpt(paths::below(&self.root, &full).unwrap_or(&full), 200)
    }

    fn learn(&mut self, meta: Meta, at: At) {
        match meta {
            Meta::Cwd(folder) => {
                self.cwd = paths::resolve("", text::head(&folder, 1_024));
                if !self.digest.has_worked && paths::below(&self.root, &self.cwd).is_none() {
                    self.root.clone_from(&self.cwd);
                }
            }
            Meta::Parent(_) => self.is_subagent = true,
            Meta::Loaded(extension) => {
                let all = &mut self.digest.loaded;
                let name = (&extension.name, extension.part);
                match all.iter().position(|(_, it)| (&it.name, it.part) == name) {
                    Some(known) => all[known].1.bytes = all[known].1.bytes.max(extension.bytes),
                    None if all.len() < 500 => all.push((at, extension)),
                    None => {}
                }
            }
            Meta::UsedSkill(name) => self.note_use(&name),
            _ => {}
        }
    }
}

impl Sink for Observer {
    fn event(&mut self, Event { place, origin, kind }: Event) {
        let at = At::from(&place);
        // What a fork inherits is counted in the log that it came from.
        if origin == Origin::Inherited {
            return;
        }
        self.digest.started = self.digest.started.or(at.time);
        match kind {
            Kind::Call(call) => self.call(call),
            Kind::Result(result) => {
                if let Some(reason) = result.reason.as_ref().filter(|_| origin == Origin::Own) {
                    self.hear(reason, at);
                }
                self.result(result, at);
            }
            Kind::Meta(meta @ Meta::UsedSkill(_)) => self.learn(meta, at),
            _ if origin != Origin::Own => {}
            Kind::Meta(meta) => self.learn(meta, at),
            Kind::Prompt(words) => self.hear(&words, at),
            Kind::Slash { name, args } => {
                // A server's prompt is a command too.
                let server = name.strip_prefix("mcp__").and_then(|it| it.split("__").next());
                self.note_use(server.unwrap_or(&name));
                self.request = format!("{name} {}", text::head(&args, 2_000));
            }
            Kind::PlanAccepted(plan) => self.request = plan.text,
            Kind::Withdrawn { line } => self.digest.statements.retain(|it| it.at.line < Some(line)),
            Kind::Response => self.digest.has_worked = true,
            Kind::Reply(words) => self.reply = text::tail(&words, 200).to_owned(),
            _ => {}
        }
    }

    fn reset(&mut self) {
        *self = Self::new(self.project.take(), self.is_subagent, self.limit);
    }

    fn reach(&self) -> Reach {
        self.limit.map_or(Reach::All, Reach::Latest)
    }

    fn wants_extensions(&self) -> bool {
        true
    }
}

/// How far a step is known to have got. A pipe hides its exit code, so the output has to tell.
fn outcome(
    command: &Command,
    index: usize,
    script: &Script,
    reading: &Reading,
    result: &ToolResult,
) -> Option<Move> {
    let (step, is_ok) = (&script.steps[index], result.status == Status::Ok);
    let has_worked = match reading.runs.iter().find(|run| run.step == index) {
        Some(run) if run.outcome == Outcome::Failed => {
            let is_real = run.failures.iter().all(|it| !it.vague && !it.environmental);
            return is_real.then(|| Move::Started(command.clone()));
        }
        Some(run) if run.outcome == Outcome::Passed => true,
        _ if !is_ok || step.wiring.optional => false,
        _ if script.exit.proves.contains(&index) || command.purpose == Purpose::Setup => true,
        // Some runners put "error" before each line of their complaint, and name no cause.
        Some(_) if text::tail(&result.output, 2_000).contains("error") => false,
        _ => {
            !result.output.trim().is_empty()
                && !checks::states_error(text::tail(&result.output, 2_000))
        }
    };
    has_worked.then(|| Move::Ran(command.clone()))
}

fn keep<T>(all: &mut Vec<T>, item: T) {
    if all.len() < MAX_KEPT {
        all.push(item);
    }
}

/// Most failures are of the code at hand, and come to nothing. They make room for later ones.
fn keep_mishap(all: &mut Vec<Mishap>, mishap: Mishap) {
    all.retain(|it| it.remedy.is_some() || it.is_open() || it.may_recur());
    keep(all, mishap);
}
