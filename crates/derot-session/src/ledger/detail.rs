//! How much of a session a ledger quotes. Masking and clipping quotations is a large part of a fold,
//! so a reader that will not show them leaves them out.
//!
//! Invariant: the verdict, the findings' messages, the moment and the counts are the same at any detail.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Detail {
    /// For a list of sessions. Findings may lack the text of their evidence.
    Verdict,
    /// For hooks on tool calls, which tell the agent of findings.
    Evidence,
    /// Also what only a handoff needs, such as guessed rules and the latest steps.
    #[default]
    Handoff,
}
