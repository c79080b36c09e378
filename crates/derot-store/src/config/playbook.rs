//! `[playbook]`.

use std::num::NonZeroU32;

use derot_core::playbook::{Playbook, Settings};
use serde::Deserialize;

use super::thresholds::Span;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) struct Table {
    r#use: Option<Choice>,
    confirm_every: Option<NonZeroU32>,
    max_unchecked: Option<Span>,
    checkpoint_every: Option<NonZeroU32>,
    keep_checkpoints: Option<NonZeroU32>,
    keep_diffs: Option<NonZeroU32>,
    keep_logs: Option<NonZeroU32>,
    max_documents: Option<NonZeroU32>,
    restate_every: Option<NonZeroU32>,
    reset_after: Option<NonZeroU32>,
}

/// `off` overrides the user's choice, where no value would leave it.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Choice(Option<Playbook>);

impl Table {
    pub fn over(self, below: Settings) -> Settings {
        let or = |own: Option<NonZeroU32>, below| own.map_or(below, NonZeroU32::get);
        Settings {
            on: self.r#use.map_or(below.on, |choice| choice.0),
            confirm_every: or(self.confirm_every, below.confirm_every),
            max_unchecked: self.max_unchecked.map_or(below.max_unchecked, |span| span.0),
            checkpoint_every: or(self.checkpoint_every, below.checkpoint_every),
            keep_checkpoints: or(self.keep_checkpoints, below.keep_checkpoints),
            keep_diffs: or(self.keep_diffs, below.keep_diffs),
            keep_logs: or(self.keep_logs, below.keep_logs),
            max_documents: or(self.max_documents, below.max_documents),
            restate_every: or(self.restate_every, below.restate_every),
            reset_after: or(self.reset_after, below.reset_after),
        }
    }
}

impl TryFrom<String> for Choice {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match Playbook::named(&name) {
            None if name != "off" => {
                Err(format!("expected {} or off", Playbook::ALL.map(Playbook::name).join(", ")))
            }
            book => Ok(Self(book)),
        }
    }
}
