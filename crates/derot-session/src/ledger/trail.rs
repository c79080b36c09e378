//! What the agent last said and did, and what it left running. Only handoffs read this, so the trimmed
//! ledger holds none of it.

use derot_language::plans;
use derot_shell::shell::{Role, Step};
use derot_text::bounded::Latest;
use derot_text::words::Words;
use derot_text::{paths, text};
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::calls::{Ending, Finished};
use super::intent::Intent;
use super::symbols;
use super::talk::Quote;
use crate::event::{Place, Status, ToolResult};

/// Of a longer message, only the start and the end are kept.
const MESSAGE_BYTES: usize = 5_000;
/// A shorter message only announces the next call.
pub const SUBSTANTIAL_BYTES: usize = 300;
const COMMAND_CHARS: usize = 170;
const MESSAGES: usize = 6;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    /// Substantial messages that have dropped out of `messages`.
    pub earlier: Latest<Message, 4>,
    pub messages: Latest<Message, MESSAGES>,
    pub acts: Latest<Act, 24>,
    /// The files edited last, each with the names that its edits touched, latest first.
    pub touched: Latest<(String, Vec<String>), 10>,
    /// The files read last, in whole or in part.
    pub read: Latest<String, 16>,
    pub background: Latest<Background, 8>,
    pub pending: Option<Pending>,
    /// The folder of the latest command.
    pub folder: String,
    /// Where git last said that nothing was left to commit.
    pub clean: Option<Place>,
    /// The latest push or rebase. Either may follow a commit that the log does not show.
    pub pushed: Option<Place>,
    /// The latest command that ends processes. The log does not say which job's they were.
    pub killed: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// With its lines kept.
    pub quote: Quote,
    /// It is the report of a subagent.
    pub is_report: bool,
}

/// A call that has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Act {
    pub verb: Verb,
    /// Paths, a command, or the label of any other call.
    pub objects: Vec<String>,
    pub ending: Ending,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Read,
    Edited,
    Ran,
    /// Ran a test, a build or a linter.
    Checked,
    /// Began a command whose end is not part of this call.
    Started,
    /// Gave work to a subagent, which has returned.
    Delegated,
    Used,
}

/// A command or a subagent that outlived its call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Background {
    pub handle: String,
    pub label: String,
    pub is_agent: bool,
    /// It was sent to the background. Otherwise it only took longer than the host waited.
    pub is_detached: bool,
    pub started: Place,
    pub ended: Option<Place>,
    /// `Calls::finished` when it was last heard of.
    pub seen: u64,
}

/// What the host's latest summary left to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub quote: Quote,
    /// `Calls::finished` at the time.
    pub step: u64,
}

impl Trail {
    /// `words` are masked already.
    pub(super) fn said(&mut self, words: &str, place: Place, is_report: bool) {
        let words = match words.len() > MESSAGE_BYTES {
            true => {
                let (start, end) = (MESSAGE_BYTES / 2, MESSAGE_BYTES / 2);
                let (start, end) = (text::head(words, start), text::tail(words, end));
                let start = start.rsplit_once('\n').map_or(start, |(whole, _)| whole);
                let end = end.split_once('\n').map_or(end, |(_, whole)| whole);
                // A fence that the cut leaves open would turn the conclusion into code.
                let is_open = |part: &str| part.matches("```").count() % 2 == 1;
                let fence = |part| if is_open(part) { "\n```" } else { "" };
                text::plain(&[start, fence(start), fence(end), "\n", end].concat()).into_owned()
            }
            false => text::plain(words.trim()).into_owned(),
        };
        if words.is_empty() {
            return;
        }
        if self.messages.len() == MESSAGES
            && let Some(oldest) = self.messages.take(|_| true)
            && oldest.quote.text.len() >= SUBSTANTIAL_BYTES
        {
            self.earlier.push(oldest);
        }
        self.messages.push(Message { quote: Quote { text: words, place }, is_report });
    }

    pub(super) fn summarised(&mut self, summary: &str, place: Place, step: u64) {
        self.pending =
            plans::pending(summary).map(|text| Pending { quote: Quote { text, place }, step });
    }

    pub(super) fn ended(&mut self, handle: &str, place: &Place, step: u64) {
        for job in self.background.iter_mut().filter(|it| it.handle == handle && it.ended.is_none())
        {
            (job.ended, job.seen) = (Some(place.clone()), step);
        }
    }

    /// Forgets the answers to a prompt that the user has withdrawn.
    pub(super) fn forget_since(&mut self, prompt: &Place) {
        self.messages.retain(|message| message.quote.place.is_before(prompt));
        self.earlier.retain(|message| message.quote.place.is_before(prompt));
    }

    pub(super) fn did(&mut self, mut act: Act, result: &ToolResult) {
        act.objects.dedup();
        match act.verb {
            Verb::Ran if result.status == Status::Running => act.verb = Verb::Started,
            Verb::Delegated if report(result).is_none() => act.verb = Verb::Used,
            Verb::Read if act.ending == Ending::Fine => {
                self.read.retain(|path| !act.objects.contains(path));
                self.read.add_missing(act.objects.iter().cloned());
            }
            _ => {}
        }
        self.acts.push(act);
    }

    pub(super) fn touch(&mut self, path: String, mut names: Vec<String>) {
        let known = self.touched.take(|(known, _)| *known == path).unwrap_or_default().1;
        let older: Vec<String> = known.into_iter().filter(|name| !names.contains(name)).collect();
        names.extend(older);
        names.truncate(2 * symbols::MAX_NAMES);
        self.touched.push((path, names));
    }
}

impl Ledger {
    /// What a call did, in the trail's terms. Polls and bookkeeping are left out.
    pub(super) fn act_of(&mut self, intent: &Intent, label: &str) -> Option<(Verb, Vec<String>)> {
        Some(match intent {
            Intent::Read(path) => (Verb::Read, vec![path.clone()]),
            Intent::Edit(planned) => {
                (Verb::Edited, planned.iter().take(6).map(|edit| edit.path.clone()).collect())
            }
            Intent::Command(command) => {
                let steps = command.script.steps.iter().filter(|it| !it.text.starts_with("cd "));
                let dir = steps.clone().next().and_then(|step| step.dir.as_deref());
                let folder = paths::resolve(&command.cwd, dir.unwrap_or("."));
                self.trail.folder = self.about.locate(&folder, ".");
                let shown = |step: &Step| Some(self.about.locate(&folder, shown_part(step)?));
                match steps.take(6).map(shown).collect::<Option<Vec<_>>>() {
                    Some(paths) if !paths.is_empty() => (Verb::Read, paths),
                    _ => (Verb::Ran, vec![command.line.clone()]),
                }
            }
            Intent::Delegate => (Verb::Delegated, vec![label.to_owned()]),
            Intent::Search | Intent::Other => (Verb::Used, vec![label.to_owned()]),
            _ => return None,
        })
    }

    /// Follows commands and subagents from their start to their end.
    pub(super) fn follow_background(
        &mut self,
        intent: &Intent,
        call: &Finished,
        result: &ToolResult,
    ) {
        let (trail, place, step) = (&mut self.trail, &call.mark.place, self.calls.finished);
        let (is_agent, output) = (matches!(intent, Intent::Delegate), &result.output);
        if let Intent::Command(command) = intent
            && !result.status.is_refusal()
        {
            let steps = &command.script.steps;
            if !trail.background.is_empty() && steps.iter().any(|step| kills(&step.text)) {
                trail.killed = Some(place.clone());
            }
            for step in steps.iter().filter(|_| result.status == Status::Ok) {
                if step.role == Role::Push || text::head(&step.text, 60).contains("git rebase") {
                    trail.pushed = Some(place.clone());
                }
                // A merge late in a long line is beyond the end of the call's label.
                if step.text.starts_with("gh pr merge") && !Words::new(&step.text).has("auto|help")
                {
                    let label = text::code(&text::excerpt(&step.text, 100));
                    self.about.merged = Some((label, place.clone()));
                }
            }
        }
        match (intent, result.status, &result.handle) {
            (Intent::Command(_) | Intent::Delegate, Status::Running, Some(handle)) => {
                trail
                    .background
                    .retain(|job| job.label != call.label && (job.is_agent || job.ended.is_none()));
                trail.background.push(Background {
                    handle: super::calls::call_id(handle),
                    label: call.label.clone(),
                    is_agent,
                    is_detached: is_agent || result.is_detached,
                    started: place.clone(),
                    ended: None,
                    seen: step,
                });
            }
            (Intent::Wait(Some(handle)), Status::Running, _) => {
                let polled = trail.background.iter_mut().filter(|job| job.handle == *handle);
                polled.for_each(|job| job.seen = step);
            }
            (Intent::Wait(Some(handle)), status, _) if !status.is_refusal() => {
                trail.ended(handle, place, step)
            }
            // A call that stops a job names it in its result.
            (Intent::Bookkeeping, ..)
                if ["stopped", "killed", "not running"]
                    .iter()
                    .any(|it| text::head(output, 200).contains(it)) =>
            {
                trail.background.retain(|job| !text::head(output, 400).contains(&job.handle));
            }
            (Intent::Delegate, ..) if let Some(report) = report(result) => {
                trail.said(&text::keep(report, 4 * MESSAGE_BYTES), place.clone(), true);
            }
            (Intent::Command(_), Status::Ok, _)
                if trail.folder.is_empty()
                    && text::tail(output, 60).contains("working tree clean") =>
            {
                trail.clean = Some(place.clone());
            }
            _ => {}
        }
    }
}

/// A masked command line in short, without the change of folder that it may start with.
pub(super) fn short_line(line: &str) -> String {
    let after_cd = line.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    let line = after_cd.filter(|(folder, _)| !folder.contains([';', '\n'])).map_or(line, |it| it.1);
    let line = text::plain(text::head(line, 5 * COMMAND_CHARS)).replace(" 2>&1", "");
    text::shorten(&text::one_line(&line), COMMAND_CHARS)
}

fn kills(step: &str) -> bool {
    step.split(' ').take(4).any(|word| ["kill", "pkill", "killall", "taskkill"].contains(&word))
}

/// What a subagent returned, without the host's footer. JSON or a short text only acknowledges the
/// call.
fn report(result: &ToolResult) -> Option<&str> {
    let output = result.output.as_str();
    let report = output.rsplit_once("agentId: ").map_or(output, |(report, _)| report);
    let is_report = report.len() >= SUBSTANTIAL_BYTES && !report.starts_with('{');
    (result.status == Status::Ok && is_report).then_some(report)
}

/// The file of which a step shows all or a part, if that is all it does.
fn shown_part(step: &Step) -> Option<&str> {
    let words: Vec<&str> = step.text.splitn(6, ' ').collect();
    let path = match words[..] {
        _ if step.role != Role::Look => return None,
        ["cat", path] | ["nl", "-ba", path] | ["sed", "-n", _, path] => path,
        _ => return None,
    };
    Some(path.trim_matches(['\'', '"'])).filter(|path| !path.contains('$'))
}
