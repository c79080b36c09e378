//! Joins each call to its result, and records what the call did.

use derot_language::prompts;
use derot_shell::checks::{self, Failure};
use derot_text::bounded::Latest;
use derot_text::diff::Weight;
use derot_text::words::Words;
use derot_text::{hash, secrets, text};
use serde::{Deserialize, Serialize};

use super::commands::Job;
use super::files::Planned;
use super::intent::Intent;
use super::plain::Progress;
use super::symbols;
use super::talk::{PlanNote, Refusal, RefusedBy};
use super::trail::{Act, Verb};
use super::{Detail, Fact, Ledger, Mark};
use crate::event::{Action, Answer, Call, Origin, Place, Status, ToolResult};
use crate::guard::Denial;

/// A short result with one of these is a poll of something that has not finished.
const UNDER_WAY: &str = "running|pending|queued|in_progress|in progress|starting|waiting|not ready";
/// The most that is kept of output that must wait for a later event.
pub(super) const HELD_BYTES: usize = 12 << 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    /// How many of the agent's calls have ended: the session's clock.
    pub finished: u64,
    /// The latest commands, with how they ended.
    pub commands: Latest<Finished, 12>,
    /// Where the latest call ended.
    pub latest: Option<Place>,
    stopped: Option<u64>,
    pub(super) response: u64,
    pub(super) jobs: Latest<Job, 8>,
    pub(super) pending: Latest<Pending, 64>,
    /// Results that were logged before their calls.
    early: Latest<(ToolResult, Place), 4>,
}

/// A call that has ended, as it is passed to the signals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    /// The call in a few words: "`cargo test`", "Read `cart.py`".
    pub label: String,
    pub class: Class,
    /// Whether it was a shell command.
    pub is_command: bool,
    pub mark: Mark,
    pub fingerprint: u64,
    /// Equal for the same result.
    pub result: u64,
    pub ending: Ending,
    /// Whether the host itself reported a failure.
    pub flagged: bool,
    /// Which model response asked for it. Calls of one response did not see each other's results.
    pub response: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Look,
    Check,
    Edit,
    Wait,
    Bookkeeping,
    /// Its effects are not known.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Fine,
    Failed(Failure),
    Refused,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Pending {
    pub(super) id: String,
    label: String,
    pub(super) fingerprint: u64,
    pub(super) response: u64,
    nested: bool,
    by_subagent: bool,
    intent: Intent,
    /// For each file that it edits, the names that it touches there.
    #[serde(default)]
    names: Vec<Vec<String>>,
    breach: Option<Denial>,
    /// The breach lies behind an `&&`, so a line that failed may not have reached it.
    behind_and: bool,
    progress: Option<Box<Progress>>,
}

impl Calls {
    /// For when the agent asks derot about its own session: the unfinished call is that question,
    /// and should not be reported.
    pub fn forget_unfinished(&mut self) {
        self.pending = Latest::default();
    }

    /// The latest response's call that has no result yet.
    pub fn unfinished(&self) -> Option<&str> {
        // Some logs mark a response only after its calls.
        let current = |call: &&Pending| call.response + 1 >= self.response && !call.by_subagent;
        self.pending.iter().rfind(current).map(|call| call.label.as_str())
    }

    pub(super) fn trim(&mut self) {
        let (finished, response) = (self.finished, self.response);
        self.commands.keep_last(0);
        self.jobs.retain(|job| finished - job.started <= 40);
        self.pending.retain(|call| call.response + 8 >= response);
        self.early.keep_last(0);
    }

    /// Whether the latest call was turned down or stopped by the user.
    pub fn was_refused(&self) -> bool {
        self.stopped == Some(self.finished)
    }

    /// Whether a job was started so lately that the agent may be waiting for it.
    pub fn awaits_job(&self) -> bool {
        self.jobs.iter().any(|job| !job.ended && self.finished - job.started <= 12)
    }
}

impl Ledger {
    pub(super) fn call(&mut self, call: Call, place: Place, origin: Origin, facts: &mut Vec<Fact>) {
        // Heard before it is accepted, since its text is not kept. A plan only ever lifts rules.
        if let Action::ProposePlan(plan) = &call.action {
            self.plain.hear(derot_rules::Speech::Accepted { words: &plan.text, asked: "" });
        }
        let pending = self.pending(&call, &place, origin);
        if let Action::ProposePlan(plan) = &call.action {
            self.checks.read_wish(&plan.text);
        }
        if !pending.by_subagent {
            self.talk.act();
            if matches!(call.action, Action::Delegate { .. }) {
                self.pushback.surroundings.delegate();
            }
            if !call.nested {
                self.context
                    .add(pending.intent.source(), call.bytes, &place, || pending.label.clone());
            }
        }
        match self.calls.early.take(|(result, _)| result.id == pending.id) {
            Some((result, place)) => self.finish(pending, result, place, facts),
            None => self.calls.pending.push(pending),
        }
    }

    pub(super) fn result(&mut self, mut result: ToolResult, place: Place, facts: &mut Vec<Fact>) {
        result.id = call_id(&result.id);
        // Ids may repeat, and an old call may never have been answered: the newest one counts.
        let newest =
            self.calls.pending.iter().filter(|p| p.id == result.id).map(|p| p.response).max();
        match self.calls.pending.take(|p| p.id == result.id && Some(p.response) == newest) {
            Some(pending) => self.finish(pending, result, place, facts),
            None => self.calls.early.push((held_result(result), place)),
        }
    }

    pub(super) fn pending(&self, call: &Call, place: &Place, origin: Origin) -> Pending {
        let (label, intent) = self.intent(call, place);
        let breach = self.breach(call);
        Pending {
            id: call_id(&call.id),
            label,
            fingerprint: call.fingerprint,
            response: self.calls.response,
            nested: call.nested,
            by_subagent: origin == Origin::Subagent,
            intent,
            names: match &call.action {
                Action::Edit(edits) if self.detail() == Detail::Handoff => {
                    edits.iter().take(6).map(symbols::touched).collect()
                }
                _ => Vec::new(),
            },
            behind_and: breach.is_some() && self.lies_behind_and(call),
            breach,
            progress: self.progress(call),
        }
    }

    pub(super) fn finish(
        &mut self,
        call: Pending,
        result: ToolResult,
        place: Place,
        facts: &mut Vec<Fact>,
    ) {
        let mark = Mark { place, call: Some(call.id.clone()) };
        if !call.by_subagent {
            self.calls.finished += 1;
            self.calls.latest = Some(mark.place.clone());
            if matches!(result.status, Status::Rejected | Status::Interrupted) {
                self.calls.stopped = Some(self.calls.finished);
            }
            self.record_user_words(&call, &result, &mark.place, facts);
            self.hear_result(&result);
            if !call.nested {
                let (source, bytes) = (call.intent.source(), result.output.len() as u64);
                self.context.add(source, bytes, &mark.place, || call.label.clone());
            }
        }
        let Pending { label, fingerprint, response, intent, names, by_subagent, breach, .. } = call;
        // A command that failed has still run.
        let ran = result.exit.is_some() && matches!(intent, Intent::Command(_)) && !call.behind_and;
        if matches!(result.status, Status::Ok | Status::Running)
            || (result.status == Status::Failed && ran)
        {
            facts.extend(breach.map(|breach| Fact::Breached(breach, mark.clone())));
        }
        let (ending, outcome) = match result.status {
            Status::Failed => {
                let cause = checks::cause(&result.output);
                let outcome = if cause.vague { hash::of(&result.output) } else { cause.signature };
                (Ending::Failed(cause), outcome)
            }
            status if status.is_refusal() => (Ending::Refused, 0),
            _ => (Ending::Fine, hash::of(result.output.trim())),
        };
        let mut finished = Finished {
            label,
            class: Class::Other,
            is_command: matches!(intent, Intent::Command(_)),
            mark,
            fingerprint,
            result: outcome,
            ending,
            flagged: result.status == Status::Failed,
            response,
        };
        let is_on_trail = !by_subagent && self.detail() == Detail::Handoff;
        let act = is_on_trail.then(|| self.act_of(&intent, &finished.label)).flatten();
        if is_on_trail {
            self.follow_background(&intent, &finished, &result);
        }
        let known = facts.len();
        finished.class = match intent {
            Intent::Command(command) => self.run(command, &result, &mut finished, facts),
            Intent::Wait(job) => self.poll(job.as_deref(), &result, &mut finished, facts),
            intent => self.record_effects(intent, &result, &finished, by_subagent, facts),
        };
        self.follow_rules(call.progress.as_deref(), &result, &facts[known..]);
        if by_subagent {
            return facts.push(Fact::Changed);
        }
        if finished.class == Class::Other && finished.ending == Ending::Fine {
            self.follow_pull_request(&finished, &result.output);
            if result.output.len() < 400 && Words::new(&result.output).has(UNDER_WAY) {
                finished.class = Class::Wait;
            }
        }
        if let Some((verb, objects)) = act {
            let (ending, place) = (finished.ending.clone(), finished.mark.place.clone());
            for (path, names) in objects.iter().zip(names).filter(|_| ending == Ending::Fine) {
                self.trail.touch(path.clone(), names);
            }
            let verb = if finished.class == Class::Check { Verb::Checked } else { verb };
            self.trail.did(Act { verb, objects, ending, place }, &result);
        }
        if finished.is_command {
            self.calls.commands.push(finished.clone());
        }
        facts.push(Fact::Finished(finished));
    }

    fn record_effects(
        &mut self,
        intent: Intent,
        result: &ToolResult,
        Finished { mark, label, .. }: &Finished,
        by_subagent: bool,
        facts: &mut Vec<Fact>,
    ) -> Class {
        let done = matches!(result.status, Status::Ok | Status::Running);
        let handle = || result.handle.as_deref().map(call_id);
        match intent {
            // A job's output file is read to wait for it, and may hold a check's result.
            Intent::Read(path) if path.ends_with(".output") || path.ends_with(".log") => {
                facts.extend([Fact::MaybeChecked, Fact::MaybeRanSuite { by_subagent: false }]);
                Class::Wait
            }
            Intent::Read(path) if done && !by_subagent => {
                self.files.note_read(path, &result.output);
                Class::Look
            }
            Intent::Read(_) | Intent::Search => Class::Look,
            Intent::Edit(planned) => {
                let replaced = result.replaced.as_deref().map(Weight::of);
                for planned in planned.into_iter().filter(|_| done) {
                    self.edit(planned, replaced, mark, facts);
                }
                Class::Edit
            }
            Intent::Todo(update) if done && !by_subagent => {
                let now = (self.talk.requests.total(), self.calls.finished);
                self.todos.apply(update, handle(), mark.place.clone(), now);
                Class::Bookkeeping
            }
            Intent::Plan(plan) if done && !by_subagent => {
                self.talk.accept(PlanNote { path: handle().or(plan.path), ..plan });
                facts.push(Fact::UserSpoke(String::new()));
                Class::Bookkeeping
            }
            Intent::Delegate | Intent::Other => {
                let by_subagent = intent == Intent::Delegate;
                facts.push(Fact::MaybeChecked);
                if by_subagent || may_run_commands(label) {
                    facts.push(Fact::MaybeRanSuite { by_subagent });
                }
                self.delivery.doubt();
                Class::Other
            }
            _ => Class::Bookkeeping,
        }
    }

    pub(super) fn edit(
        &mut self,
        planned: Planned,
        replaced: Option<Weight>,
        mark: &Mark,
        facts: &mut Vec<Fact>,
    ) {
        let branch =
            self.about.branch.clone().filter(|_| !derot_text::paths::is_elsewhere(&planned.path));
        let edit = self.files.edit(planned, replaced, mark.clone(), branch);
        self.checks.comparing &= !edit.invalidates();
        self.checks.edited(&edit);
        if self.files.is_in(&edit.path, super::files::State::Deleted) {
            self.checks.forget_script(&edit.path);
        }
        self.delivery.edited(&edit);
        facts.push(Fact::Edited(edit));
    }

    /// Pull requests are made and merged through a forge's command or its MCP tools.
    fn follow_pull_request(&mut self, call: &Finished, output: &str) {
        if !["pr ", "mr ", "ull", "merge"].iter().any(|cue| call.label.contains(cue)) {
            return;
        }
        let words = Words::new(&call.label.replace('_', " "));
        if words.has("pr merge|mr merge|merge pull request") && !words.has("help|auto") {
            self.about.merged = Some((call.label.clone(), call.mark.place.clone()));
        } else if words.has("create pull request|create merge request") {
            self.about.link_in(output);
        }
    }

    /// The user's words also arrive in results: as answers, and as reasons for a refusal.
    fn record_user_words(
        &mut self,
        call: &Pending,
        result: &ToolResult,
        at: &Place,
        facts: &mut Vec<Fact>,
    ) {
        let asked = call.intent == Intent::Ask;
        for answer in result.answers.iter().filter(|_| asked) {
            self.checks.read_wish(&answer.answer);
            self.talk.answers.push((kept_answer(answer), at.clone()));
        }
        let (by, reason) = match result.status {
            Status::Rejected => (RefusedBy::User, result.reason.as_deref()),
            Status::Denied => (RefusedBy::Rule, Some(result.output.as_str())),
            _ => {
                // It was allowed after all. A rule that refused an edit for its content is satisfied
                // by a later edit to the same file.
                let edited = matches!(call.intent, Intent::Edit(_)) && result.status == Status::Ok;
                self.talk.refusals.retain(|r| match r.by {
                    RefusedBy::User => r.fingerprint != call.fingerprint || r.reason.is_some(),
                    RefusedBy::Rule => {
                        r.fingerprint != call.fingerprint && !(edited && r.what == call.label)
                    }
                });
                facts.extend(asked.then(|| Fact::UserSpoke(String::new())));
                return;
            }
        };
        if by == RefusedBy::User {
            self.pins.remember_sentences(&secrets::mask(reason.unwrap_or_default()));
            if let Some(reason) = reason.filter(|reason| !reason.trim().is_empty()) {
                self.react(secrets::mask(reason).trim(), Some(&call.label), at, facts);
            }
            facts.push(Fact::UserSpoke(reason.unwrap_or_default().to_owned()));
        }
        let reason = reason.map(|reason| text::excerpt(reason, 280)).filter(|r| !r.is_empty());
        if asked && reason.is_none() {
            return;
        }
        self.talk
            .refusals
            .retain(|old| old.fingerprint != call.fingerprint || old.reason != reason);
        self.talk.refusals.push(Refusal {
            what: call.label.clone(),
            plan: match &call.intent {
                Intent::Plan(plan) => Some(plan.title.clone()),
                _ => None,
            },
            explained: reason.is_some(),
            by,
            reason,
            then: None,
            place: at.clone(),
            fingerprint: call.fingerprint,
        });
    }
}

/// Whether the name of a tool, such as an MCP server's, suggests that it can run checks.
fn may_run_commands(tool: &str) -> bool {
    let tool = tool.to_ascii_lowercase();
    let signs = "test check diagnos build compile lint run exec shell bash terminal command \
        workflow pipeline task agent output";
    signs.split(' ').any(|sign| tool.contains(sign)) && !tool.contains("browser")
}

/// Both ends of an output, masked, since it will be saved.
pub(super) fn held(output: &str) -> String {
    let masked = secrets::mask(output);
    match masked.len() > HELD_BYTES {
        true => {
            [text::head(&masked, HELD_BYTES / 3), text::tail(&masked, HELD_BYTES / 2)].join("\n…\n")
        }
        false => masked.into_owned(),
    }
}

pub(super) fn held_result(result: ToolResult) -> ToolResult {
    ToolResult {
        output: held(&result.output),
        reason: result.reason.map(|reason| text::keep(&reason, 400)),
        handle: result.handle.as_deref().map(call_id),
        answers: result.answers.iter().take(8).map(kept_answer).collect(),
        replaced: None,
        ..result
    }
}

pub(super) fn call_id(id: &str) -> String {
    text::plain(text::head(id, 200)).into_owned()
}

fn kept_answer(answer: &Answer) -> Answer {
    let is_secret = prompts::gives_secret(&answer.question, &answer.answer);
    Answer {
        question: text::excerpt(&answer.question, 240),
        answer: text::excerpt(if is_secret { secrets::MASK } else { &answer.answer }, 280),
    }
}
