//! Calls that a hook has seen, but that the log does not show yet. They are saved beside the
//! ledger, never in it, and are applied to a copy of it for each decision until the log catches up.

use derot_text::bounded::Latest;
use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use super::calls::{Pending, call_id, held_result};
use super::{Fact, Ledger};
use crate::event::{Action, Call, Event, Kind, Origin, Place, Status, ToolResult};

/// A log that has moved on by this many responses will not show the call any more.
const PATIENCE: u64 = 4;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unlogged {
    calls: Latest<UnloggedCall, 32>,
    /// The ids of the log's latest results.
    logged: Latest<u64, 32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnloggedCall {
    call: Pending,
    result: ToolResult,
    time: Millis,
}

impl Unlogged {
    /// A call with no id must be told before the log is read on, or it cannot be joined.
    pub fn tell(&mut self, ledger: &Ledger, call: &Call, mut result: ToolResult, time: Millis) {
        result.id = call_id(&call.id);
        let known = self.logged.contains(&hash::of(&result.id))
            || self.calls.iter().any(|told| told.call.id == result.id);
        // Skip reads and searches: they change nothing, and a hook's payload words their results
        // differently from the log.
        let looks = matches!(call.action, Action::Read { .. } | Action::Search { .. });
        if (known && !result.id.is_empty()) || (looks && result.status == Status::Ok) {
            return;
        }
        let call = ledger.pending(call, &Place::default(), Origin::Own);
        self.calls.push(UnloggedCall { call, result: held_result(result), time });
    }

    /// Follows the log. A call with no id is joined by its tool, arguments and order, which only
    /// holds of events that are `new` since it was told.
    pub fn see(&mut self, event: &Event, new: bool) {
        match &event.kind {
            Kind::Call(call) if new => {
                let is_it = |told: &&mut UnloggedCall| {
                    told.call.id.is_empty() && told.call.fingerprint == call.fingerprint
                };
                if let Some(told) = self.calls.iter_mut().find(is_it) {
                    told.call.id = call_id(&call.id);
                }
            }
            Kind::Result(result) => {
                let id = call_id(&result.id);
                self.logged.push(hash::of(&id));
                self.calls.retain(|told| told.call.id != id);
            }
            _ => {}
        }
    }

    /// Drops the calls that the log has passed by.
    pub fn settle(&mut self, ledger: &Ledger) {
        self.calls.retain(|told| ledger.calls.response < told.call.response + PATIENCE);
    }

    /// Moves the calls from one fold of the session to another.
    pub fn rebase(&mut self, from: &Ledger, to: &Ledger) {
        for told in self.calls.iter_mut() {
            let age = from.calls.response.saturating_sub(told.call.response);
            told.call.response = to.calls.response.saturating_sub(age);
        }
    }

    pub fn is_complete(&self) -> bool {
        self.calls.is_empty() || self.calls.dropped() == 0
    }

    pub fn into_calls(self) -> impl Iterator<Item = UnloggedCall> {
        self.calls.into_vec().into_iter()
    }
}

impl Ledger {
    pub(crate) fn assume(&mut self, told: UnloggedCall, facts: &mut Vec<Fact>) {
        let UnloggedCall { mut call, result, time } = told;
        // A host logs a response whole, so a call that is missing belongs to the next one.
        call.response = self.calls.response + 1;
        let call = self.calls.pending.take(|logged| logged.id == call.id).unwrap_or(call);
        self.talk.act();
        self.finish(call, result, Place { time: Some(time), ..Place::default() }, facts);
        self.pushback.observe(facts);
    }
}
