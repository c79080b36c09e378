//! What an event meant. The ledger passes these facts to the signals, and they are never saved.

use serde::{Deserialize, Serialize};

use super::calls::Finished;
use super::checks::Checked;
use super::files::Edit;
use super::pushback::Objection;
use crate::event::Place;
use crate::guard::Denial;

#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    /// The text is raw.
    UserSpoke(String),
    /// The user reported a failure or made a correction. It comes before `UserSpoke`.
    PushedBack(Objection),
    /// The agent's raw words.
    Said(String, Place),
    Edited(Edit),
    Checked(Checked),
    /// Something ran that may have been a check, with a result that the ledger cannot read.
    MaybeChecked,
    /// It comes with `MaybeChecked` when what ran may have been the project's tests, build or linter,
    /// as a script or a subagent may, and a request or a look at processes may not.
    MaybeRanSuite {
        by_subagent: bool,
    },
    /// Something may have changed the project or its surroundings in an unknown way.
    Changed,
    /// Git put other code in the work tree: a switch, pull or stash.
    TreeReplaced,
    /// The agent threw changes of its own away through git.
    Restored,
    Committed,
    /// A call that one of the user's guards forbids was carried out.
    Breached(Denial, Mark),
    /// One of the agent's own calls ended. It comes after the facts about what the call did.
    Finished(Finished),
    Compacted,
    /// The raw summary of the latest compaction.
    Summarised(String, Place),
    /// derot put back what a compaction drops.
    Reminded,
}

/// A place in the log, and the call that it belongs to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub place: Place,
    pub call: Option<String>,
}

impl From<Place> for Mark {
    fn from(place: Place) -> Self {
        Self { place, call: None }
    }
}
