//! `[playbook]`.

use std::num::NonZeroU32;

use derot_live::playbook::{Playbook, Settings};
use schemars::JsonSchema;
use serde::Deserialize;

use super::units::Span;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub(super) struct Table {
    /// Which is on. Default: `off`.
    r#use: Option<Choice>,
    /// refactor: edits between confirmations. Default: 10.
    confirm_every: Option<NonZeroU32>,
    /// refactor: how long edits may go with no check. Default: 20 min.
    max_unchecked: Option<Span>,
    /// multi-file: edits between checkpoints. Default: 5.
    checkpoint_every: Option<NonZeroU32>,
    /// Checkpoints kept in a worktree, those made by hand included. Default: 50.
    keep_checkpoints: Option<NonZeroU32>,
    /// multi-file: changes kept of a session. Default: 100.
    keep_diffs: Option<NonZeroU32>,
    /// multi-file: sessions whose changes are kept. Default: 20.
    keep_logs: Option<NonZeroU32>,
    /// research: documents before a new session is advised. Default: 20.
    max_documents: Option<NonZeroU32>,
    /// debug: tool calls between restatements. Default: 10.
    restate_every: Option<NonZeroU32>,
    /// debug: tool calls before a reset is advised. Default: 15.
    reset_after: Option<NonZeroU32>,
}

/// `off` overrides the user's choice, where no value would leave it.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Choice(Option<Playbook>);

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
