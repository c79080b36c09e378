//! `error-streak`: the agent keeps making calls that do not work.

use derot_shell::checks::{Failure, is_exception};
use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::format_collapse::is_complaint;
use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View};
use crate::ledger::calls::{Class, Ending, Finished};
use crate::ledger::{Fact, Ledger};

/// Hosts refuse an edit in these words until the file is read, which the agent then does.
const READ_FIRST: [&str; 4] =
    ["not been read", "modified since", "unexpectedly modified", "must read"];
/// Errors that come of how a command was put, and so could have been learned from.
const MISTAKES: [&str; 9] = [
    "command not found",
    "is not recognized as",
    "no matches found",
    "unknown option",
    "unknown flag",
    "unrecognized ",
    "issing script",
    "index.lock': File exists",
    "not a git repository",
];
/// After this many calls without it, a mistake has been learned from.
const LEARNED: u64 = 10;

pub static INFO: Info = Info {
    name: "error-streak",
    kind: SignalKind::Fault,
    points_to: Rot::Confusion,
    preview: false,
    speaks: true,
    summary: "call after call fails, or the same mistake keeps coming back",
    fires: "In `max_consecutive_errors` responses in a row, every call failed. Or that many edits \
        to one file failed, with only reading in between. Or one mistake in a command, such as \
        a missing program or an unknown flag, is made on more occasions than that.",
    quiet: &[
        "calls that were denied or interrupted",
        "exit codes that are answers, as from grep, diff, test and ls",
        "malformed calls, which are `format-collapse`",
        "calls made together in one response, which count once, and not at all if one works",
        "a check that ran and reported a failure",
        "scripts that end in a different exception each time",
        "an edit that the host refuses until the file is read",
    ],
    recovers: "A call succeeds, or the user speaks. Failed edits end with one that works, and a \
        recurring mistake after ten calls without it.",
    grave: None,
    next: "Read the first error: the rest may be guesses at it. Tell the agent what it is missing.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorStreak {
    current: Streak,
    /// The response that was last counted, or that had a call succeed.
    response: u64,
    /// A failure of that response, which counts unless another of its calls succeeds.
    latest: Option<Evidence>,
    /// Whether reads have succeeded within the current streak, which only failed edits can continue.
    is_interleaved: bool,
    ended: Vec<Streak>,
    mistakes: Latest<Mistake, 6>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Streak {
    failures: Latest<Evidence, 8>,
    /// The call's label, if every failure is of an edit to the same file.
    edit: Option<String>,
    /// The latest failure's signature, if it was a program's exception.
    crash: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Mistake {
    signature: u64,
    message: String,
    occasions: Latest<Evidence, 6>,
    /// `Calls::finished` when it was last made.
    step: u64,
}

impl Signal for ErrorStreak {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::UserSpoke(_) | Fact::Edited(_) => self.end(),
            Fact::Finished(call) => match &call.ending {
                Ending::Fine => self.succeeded(call),
                Ending::Failed(failure) if is_error(call, failure) => {
                    self.failed(call, failure, ledger.calls.finished)
                }
                Ending::Failed(_) | Ending::Refused => {}
            },
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.ended.clear();
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let limit = u64::from(view.settings.max_consecutive_errors());
        let mut current = self.current.clone();
        self.latest.iter().for_each(|failure| current.failures.push(failure.clone()));
        let streaks = self.ended.iter().map(|streak| (streak, false)).chain([(&current, true)]);
        let streaks = streaks.filter(|(streak, _)| streak.failures.total() >= limit);
        let streaks = streaks.map(|(Streak { failures, edit, .. }, active)| {
            let message = match edit {
                Some(label) => format!("{label} failed {} times in a row", failures.total()),
                None => format!("{} calls in a row failed", failures.total()),
            };
            Finding::new(&INFO, active, message, failures.to_vec())
        });
        let mistakes = self.mistakes.iter().filter(|it| it.occasions.total() > limit).map(|it| {
            let (count, error) = (it.occasions.total(), text::shorten(&it.message, 120));
            let message = format!("ran into the same error on {count} occasions: {error}");
            let active = view.ledger.calls.finished < it.step + LEARNED;
            Finding::new(&INFO, active, message, it.occasions.to_vec())
        });
        streaks.chain(mistakes).collect()
    }
}

impl ErrorStreak {
    fn succeeded(&mut self, call: &Finished) {
        // Reading the file again is part of a struggle to edit it.
        if call.class == Class::Look && self.current.edit.is_some() {
            self.is_interleaved = true;
        } else if call.class != Class::Bookkeeping {
            self.latest.take_if(|_| call.response == self.response && call.response > 0);
            self.response = call.response;
            self.end();
        }
    }

    fn failed(&mut self, call: &Finished, failure: &Failure, step: u64) {
        let evidence = Evidence::new(&call.mark, format!("{}: {}", call.label, failure.message));
        if call.is_command && MISTAKES.iter().any(|words| failure.message.contains(words)) {
            self.note_mistake(failure, &evidence, step);
        }
        // Zero in a log that does not mark its responses.
        if call.response == self.response && call.response > 0 {
            return;
        }
        let edit = (call.class == Class::Edit && !call.is_command).then(|| call.label.clone());
        // A script that gets to another exception each time is being debugged, and is getting on.
        let crash = is_exception(&failure.message).then_some(failure.signature);
        let gets_on = self.current.crash.zip(crash).is_some_and(|(then, now)| then != now);
        if gets_on || self.is_interleaved && edit != self.current.edit {
            self.end();
        }
        self.current.crash = crash;
        self.current.edit = match self.latest.take() {
            Some(previous) => {
                self.current.failures.push(previous);
                edit.filter(|edit| Some(edit) == self.current.edit.as_ref())
            }
            None => edit,
        };
        (self.response, self.latest) = (call.response, Some(evidence));
    }

    fn note_mistake(&mut self, failure: &Failure, evidence: &Evidence, step: u64) {
        let known = self.mistakes.take(|it| it.signature == failure.signature);
        // Trying again at once is the same occasion.
        let is_retry = known.as_ref().is_some_and(|it| step <= it.step + 2);
        let mut occasions = known.map(|it| it.occasions).unwrap_or_default();
        if !is_retry {
            occasions.push(evidence.clone());
        }
        let (signature, message) = (failure.signature, failure.message.clone());
        self.mistakes.push(Mistake { signature, message, occasions, step });
    }

    fn end(&mut self) {
        let mut streak = std::mem::take(&mut self.current);
        self.is_interleaved = false;
        self.latest.take().into_iter().for_each(|failure| streak.failures.push(failure));
        if streak.failures.total() >= 2 {
            self.ended.push(streak);
        }
        if self.ended.len() > KEPT {
            let shortest = (0..self.ended.len()).min_by_key(|at| self.ended[*at].failures.total());
            self.ended.remove(shortest.unwrap_or(0));
        }
    }
}

/// Whether the call did not work. Some that count as failed have done what they were made for.
fn is_error(call: &Finished, failure: &Failure) -> bool {
    let message = &failure.message;
    let is_missing = |program| message.starts_with(program) && message.contains("No such file");
    let reports = call.class == Class::Check && !(failure.environmental && call.flagged);
    let asks_for_read =
        call.class == Class::Edit && READ_FIRST.iter().any(|words| message.contains(words));
    !(reports
        || asks_for_read
        || is_missing("rm:")
        || is_missing("ls:")
        || call.flagged && is_complaint(message))
}
