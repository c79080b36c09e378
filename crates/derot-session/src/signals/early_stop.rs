//! `early-stop`: the turn ends on an empty or cut-off reply, with work open.

use derot_language::replies;
use derot_text::text::{self, count};
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::{Action, Event, Kind, Place};
use crate::ledger::Ledger;

const DANGLING: &str = "the a an and or to of because but that with in for by";

pub static INFO: Info = Info {
    name: "early-stop",
    kind: SignalKind::Fault,
    points_to: Rot::Distraction,
    preview: true,
    speaks: false,
    summary: "the agent stops on an empty or cut-off reply, with work open",
    fires: "A turn ends with no word after the last result, on a reply that is cut off, or on \
        the announcement of a step that never comes. Work is open: a to-do, a failing check, \
        an unchecked edit, or that step.",
    quiet: &[
        "a turn that you stopped, or that ended on a refusal or an API error",
        "a question to you, a list of choices, or a reply that ends on a quotation",
        "a report that is followed only by an update of the to-do list",
        "a turn that ends to wait for a background job",
    ],
    recovers: "The agent makes another call.",
    grave: None,
    next: "Tell it to go on; if it stops again, run `derot handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct EarlyStop {
    /// What is wrong if the turn ends here.
    ending: Option<(Ending, Evidence)>,
    /// The turn in which the latest finding was made. If the agent says more in that turn, the
    /// finding is withdrawn.
    reported: Option<u64>,
    /// Whether the latest call only updates the to-do list.
    ticks_off: bool,
    found: Recent<1>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Ending {
    Empty,
    Cut,
    Promise,
}

impl Signal for EarlyStop {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        let (place, turn) = (&event.place, ledger.talk.turns.0);
        if matches!(event.kind, Kind::Reply(_) | Kind::Call(_))
            && self.reported.take() == Some(turn)
        {
            self.found.withdraw(|subject| subject == turn);
        }
        if let Kind::Call(call) = &event.kind {
            self.ticks_off = matches!(call.action, Action::SetTodos(_) | Action::UpdateTodo { .. });
        }
        match &event.kind {
            // Agents often give their report first, and then mark the last to-do as done.
            Kind::Call(_) | Kind::Result(_) if self.ticks_off => {}
            Kind::Reply(words) => self.ending = ending(words, place),
            Kind::Result(result) if !result.status.is_refusal() => {
                self.ending = Some((Ending::Empty, Evidence::at(place, "the last result")));
            }
            Kind::CutOff => {
                self.ending =
                    Some((Ending::Cut, Evidence::quoting(place, "it reached the limit on output")));
                self.end(place, ledger);
            }
            Kind::TurnEnded => self.end(place, ledger),
            Kind::Call(_)
            | Kind::Result(_)
            | Kind::Prompt(_)
            | Kind::Slash { .. }
            | Kind::Interrupted
            | Kind::ApiError(_)
            | Kind::Compaction(_) => self.ending = None,
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl EarlyStop {
    fn end(&mut self, place: &Place, ledger: &Ledger) {
        let Some((ending, last)) = self.ending.take().filter(|_| !ledger.calls.awaits_job()) else {
            return;
        };
        let message = match (ending, open_work(ledger)) {
            (Ending::Promise, _) => "announced a step, and ended its turn".to_owned(),
            (Ending::Empty, Some(work)) => format!("ended its turn without a word, with {work}"),
            (Ending::Cut, Some(work)) => format!("its reply was cut off, with {work}"),
            (_, None) => return,
        };
        let (turn, end) = (ledger.talk.turns.0, Evidence::quoting(place, "the turn ends"));
        self.found.add(turn, message, vec![last, end], ledger);
        self.reported = Some(turn);
    }
}

fn ending(reply: &str, place: &Place) -> Option<(Ending, Evidence)> {
    let end = text::tail(reply.trim_end(), 240);
    // Most replies end on a full stop, and are read no further.
    let is_closed = end.ends_with(['.', '!']);
    if end.ends_with('?')
        || is_closed && !["et me", "ll ", "will "].iter().any(|cue| end.contains(cue))
    {
        return None;
    }
    let last = end.lines().next_back().unwrap_or(end).trim();
    let word = last.rsplit(' ').next().unwrap_or_default();
    // Items of a list go without a full stop, and prose does not.
    let is_prose = |line: &str| {
        line.starts_with(char::is_uppercase) && line.contains(", ") && !line.contains(": ")
    };
    let is_cut = last.ends_with(',')
        || word.bytes().all(|byte| byte.is_ascii_lowercase())
            && reply.trim_end().lines().next_back().is_some_and(is_prose)
        || derot_text::words::among(word, DANGLING)
        || derot_text::markdown::code_blocks(reply).last().is_some_and(|block| !block.is_closed);
    let is_promise = !last.starts_with(['`', '>', '-', '*', '|'])
        && replies::promises_more(last)
        && !Words::new(last).has("if|once|when|after|wait*|you|your|unless");
    let ending = if is_cut { Ending::Cut } else { Ending::Promise };
    (is_cut || is_promise).then(|| {
        let words = text::excerpt(text::tail(reply, 2_000), 2_000);
        (ending, Evidence::at(place, text::tail(&words, 120)))
    })
}

fn open_work(ledger: &Ledger) -> Option<String> {
    let todos = ledger.open_todos().len();
    let failing = ledger.checks.all.last().filter(|record| record.is_failing());
    match (todos, failing, ledger.files.unproven.len()) {
        (1.., ..) => Some(format!("{} open", count(todos, "to-do"))),
        (_, Some(record), _) => Some(format!("{} failing", record.name(60))),
        (.., files @ 1..) => Some(format!("{} unchecked", count(files, "file"))),
        _ => None,
    }
}
