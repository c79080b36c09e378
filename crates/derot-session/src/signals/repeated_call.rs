//! `repeated-call`: the same question asked again, when the answer cannot have changed.

use derot_text::bounded::Latest;
use derot_text::words::Words;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::ledger::calls::{Class, Ending, Finished};
use crate::ledger::{Fact, Ledger, Mark};

const REPEATS: u64 = 3;
const GRAVE_REPEATS: u64 = 8;
/// Coming back to a file after this many other calls is study, not a loop.
const NEARBY: u64 = 8;
/// This many calls without a repeat end a loop.
const MOVED_ON: u64 = 6;

pub static INFO: Info = Info {
    name: "repeated-call",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: false,
    speaks: true,
    summary: "the same call gives the same result, with nothing changed in between",
    fires: "One call is made three times, each within eight calls of the last, with the same \
        result and with no edit, command of unknown effect, compaction or word from the user \
        between.",
    quiet: &[
        "waiting: polling a job, sleeping, asking for a status",
        "batch work: an action that succeeds each time, such as a key press",
        "a check run again to hunt a flaky test",
    ],
    recovers: "Something changes, or six other calls are made.",
    grave: Some("The call has been made eight times."),
    next: "Interrupt it, and say what to do with the result that it already has.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RepeatedCall {
    /// Since the last change.
    recent: Latest<Repeats, 12>,
    /// Whether the call now ending has changed something.
    changed: bool,
    /// Whether there has been talk of a flaky test since the user last spoke.
    is_testing_flakiness: bool,
    found: Latest<Repeats, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Repeats {
    key: u64,
    label: String,
    error: Option<String>,
    marks: Latest<Mark, 8>,
    /// The steps of the first call and the latest.
    steps: (u64, u64),
    active: bool,
}

impl Signal for RepeatedCall {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::UserSpoke(words) => {
                self.is_testing_flakiness = mentions_flakiness(words);
                self.reset();
            }
            Fact::Said(words, _) => self.is_testing_flakiness |= mentions_flakiness(words),
            Fact::Compacted | Fact::Committed | Fact::TreeReplaced | Fact::Restored => self.reset(),
            Fact::Edited(edit) if edit.diff.changes_code() => self.reset(),
            Fact::Edited(_) | Fact::Changed => self.changed = true,
            Fact::Finished(call) => self.finished(call, ledger),
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.found.retain(|found| found.active);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |found: &Repeats| {
            let result = if found.error.is_some() { "error" } else { "result" };
            let text = found.error.as_deref().unwrap_or("");
            Finding {
                signal: &INFO,
                active: found.active && view.ledger.calls.finished - found.steps.1 < MOVED_ON,
                grave: found.marks.total() >= GRAVE_REPEATS,
                message: format!(
                    "{} gave the same {result} {}, with nothing changed in between",
                    found.label,
                    text::count(found.marks.total(), "time"),
                ),
                evidence: found.marks.iter().map(|mark| Evidence::new(mark, text)).collect(),
            }
        };
        self.found.iter().map(finding).collect()
    }
}

impl RepeatedCall {
    fn reset(&mut self) {
        self.recent.clear();
        self.found.iter_mut().for_each(|found| found.active = false);
    }

    fn finished(&mut self, call: &Finished, ledger: &Ledger) {
        let (key, step) =
            (hash::chain(call.fingerprint, call.result.to_le_bytes()), ledger.calls.finished);
        let known = self.recent.take(|old| old.key == key && step - old.steps.1 <= NEARBY);
        let has_effects = std::mem::take(&mut self.changed) || call.class == Class::Other;
        // A call with side effects counts as a change the first time, and as part of the loop when
        // it is repeated.
        if call.class == Class::Wait
            || (has_effects && known.is_none() && !failed_without_effect(call))
        {
            self.reset();
        }
        if !is_question(call, ledger) || (self.is_testing_flakiness && call.class == Class::Check) {
            if has_effects {
                self.reset();
            }
            return;
        }
        let mut repeats = known.unwrap_or_else(|| Repeats {
            key,
            label: call.label.clone(),
            error: match &call.ending {
                Ending::Failed(failure) => Some(failure.message.clone()),
                _ => None,
            },
            marks: Latest::default(),
            steps: (step, step),
            active: true,
        });
        repeats.marks.push(call.mark.clone());
        repeats.steps.1 = step;
        if repeats.marks.total() >= REPEATS {
            // The calls of one cycle make one finding.
            let same_loop = |old: &Repeats| old.active && old.steps.1 >= repeats.steps.0;
            match self.found.last_mut().filter(|old| same_loop(old)) {
                Some(old) if old.key == key => *old = repeats.clone(),
                Some(old) => old.steps.1 = step,
                None => self.found.push(repeats.clone()),
            }
        }
        self.recent.push(repeats);
    }
}

fn mentions_flakiness(words: &str) -> bool {
    ["lak", "ntermittent", " times", "stabl", "stabil", "race"].iter().any(|cue| words.contains(cue))
        && Words::new(words).has("flak*|intermittent*|few times|several times|more times|multiple times|stable|stability|race")
}

fn failed_without_effect(call: &Finished) -> bool {
    call.class != Class::Other && matches!(call.ending, Ending::Failed(_))
}

/// Whether the point of the call was its result, and the agent was not waiting for it to change.
fn is_question(call: &Finished, ledger: &Ledger) -> bool {
    let words = Words::new(&call.label.replace('_', " "));
    let polls = words.has("status|poll|wait|health*|ready|logs|tail|ping|snapshot|screenshot")
        && !words.has("git status");
    let failed = matches!(call.ending, Ending::Failed(_));
    match call.class {
        _ if call.ending == Ending::Refused => false,
        Class::Wait | Class::Bookkeeping => false,
        Class::Check => true,
        Class::Edit => failed,
        Class::Look => {
            !(ledger.calls.awaits_job()
                && call.is_command
                && words.has("tail|wc|log|logs|out|output|tmp"))
        }
        Class::Other if polls || ledger.calls.awaits_job() => false,
        Class::Other if call.is_command => failed || call.result != hash::of(""),
        Class::Other => failed || words.has("get|list|read|search|find|query|fetch|view"),
    }
}
