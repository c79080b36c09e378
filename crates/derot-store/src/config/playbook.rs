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

/// A playbook, or `off`, with which a project overrides the user's choice.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Choice(Option<Playbook>);

impl From<Table> for Settings {
    fn from(table: Table) -> Self {
        let default = Self::default();
        let or = |own: Option<NonZeroU32>, default| own.map_or(default, NonZeroU32::get);
        Self {
            on: table.r#use.map_or(default.on, |choice| choice.0),
            confirm_every: or(table.confirm_every, default.confirm_every),
            max_unchecked: table.max_unchecked.map_or(default.max_unchecked, |span| span.0),
            checkpoint_every: or(table.checkpoint_every, default.checkpoint_every),
            keep_checkpoints: or(table.keep_checkpoints, default.keep_checkpoints),
            keep_diffs: or(table.keep_diffs, default.keep_diffs),
            keep_logs: or(table.keep_logs, default.keep_logs),
            max_documents: or(table.max_documents, default.max_documents),
            restate_every: or(table.restate_every, default.restate_every),
            reset_after: or(table.reset_after, default.reset_after),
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
