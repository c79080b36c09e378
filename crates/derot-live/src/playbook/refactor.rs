//! Counts edits towards the next confirmation of the rules, and times those that no check followed.

use derot_text::paths::{self, Nature};
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use super::{Settings, Step};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refactor {
    unconfirmed: u32,
    /// Edits to code since the last check, and the working time since the first of them.
    unchecked: u32,
    spent: Millis,
    last: Millis,
    flagged: bool,
}

impl Refactor {
    /// The wait for a prompt is no working time.
    pub fn resume(&mut self, now: Millis) {
        self.last = now;
    }

    /// Whether the rules are due to be confirmed.
    pub fn confirms(&mut self, step: &Step, settings: &Settings) -> bool {
        self.unconfirmed += u32::from(!step.edited.is_empty());
        let is_due = self.unconfirmed >= settings.confirm_every;
        if is_due {
            self.unconfirmed = 0;
        }
        is_due
    }

    /// The edits and the time that have gone by with no check, once until there is one.
    pub fn overdue(
        &mut self,
        step: &Step,
        settings: &Settings,
        now: Millis,
    ) -> Option<(u32, Millis)> {
        let gap = (now - std::mem::replace(&mut self.last, now)).max(0);
        if step.may_check {
            (self.unchecked, self.spent, self.flagged) = (0, 0, false);
            return None;
        }
        self.spent += if self.unchecked > 0 { gap } else { 0 };
        step.edited.iter().find(|path| paths::nature(path) != Nature::Docs)?;
        self.unchecked += 1;
        let is_due = !self.flagged && self.unchecked > 1 && self.spent >= settings.max_unchecked;
        self.flagged |= is_due;
        is_due.then_some((self.unchecked, self.spent))
    }
}
