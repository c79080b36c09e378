//! Notices records that a log repeats, and prompts that branch off an earlier point.

use std::collections::{HashSet, VecDeque};

use derot_text::hash;
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

const RECENT: usize = 48;
/// Two generations of this many records are remembered while reading.
const GENERATION: usize = 200_000;
/// How many turns back a rewind is recognised.
const TURNS: usize = 200;

/// Only the latest records are saved. A record newer than all the others cannot be a repeat, so
/// the rest are needed only when time goes back, and are then found by reading the log again.
#[derive(Default, Serialize, Deserialize)]
pub struct Replays {
    recent: VecDeque<(u64, Millis)>,
    /// The latest time of any record that has left `recent`.
    floor: Option<Millis>,
    left: u64,
    #[serde(skip)]
    older: [HashSet<u64>; 2],
    #[serde(skip)]
    left_while_reading: u64,
}

pub enum Seen {
    New,
    Before,
    CannotTell,
}

impl Replays {
    pub fn see(&mut self, key: u64, time: Millis) -> Seen {
        if self.recent.iter().any(|(known, _)| *known == key) {
            return Seen::Before;
        }
        if self.floor.is_some_and(|floor| time <= floor) {
            if self.left_while_reading < self.left {
                return Seen::CannotTell;
            }
            if self.older.iter().any(|keys| keys.contains(&key)) {
                return Seen::Before;
            }
        }
        self.recent.push_back((key, time));
        if self.recent.len() > RECENT
            && let Some((key, time)) = self.recent.pop_front()
        {
            self.floor = self.floor.max(Some(time));
            self.left += 1;
            self.left_while_reading += 1;
            if self.older[0].len() == GENERATION {
                self.older.swap(0, 1);
                self.older[0].clear();
            }
            self.older[0].insert(key);
        }
        Seen::New
    }
}

/// A rewind leaves no mark of its own: the next prompt names the same parent as an earlier one.
#[derive(Default, Serialize, Deserialize)]
pub struct Branches {
    /// For each turn, the record that it follows and the line on which it starts.
    turns: VecDeque<(u64, u64)>,
    last: u64,
    /// A turn may also name the previous response as its parent, skipping any notices between them.
    last_response: Option<u64>,
    response_line: u64,
    /// Set while records other than prompts lead away from an earlier turn.
    detour: Option<u64>,
    /// Logs that were converted or made by hand have no real links.
    linked: bool,
}

pub enum Node {
    Prompt,
    Response,
    Other,
}

impl Branches {
    pub fn trim(&mut self) {
        self.turns.drain(..self.turns.len().saturating_sub(32));
    }

    pub fn is_last(&self, uuid: &str) -> bool {
        self.last == hash::of(uuid)
    }

    pub fn was_answered(&self, line: u64) -> bool {
        self.response_line > line
    }

    /// The first line of the branch that this record abandons, if it does.
    pub fn add(&mut self, node: Node, uuid: &str, parent: &str, line: u64) -> Option<u64> {
        let root = parent.is_empty();
        let (uuid, parent) = (hash::of(uuid), hash::of(parent));
        let follows = parent == std::mem::replace(&mut self.last, uuid);
        self.linked |= follows && !root && uuid != parent;
        if !follows {
            // Compaction boundaries are roots too.
            let may_branch = self.linked && (!root || matches!(node, Node::Prompt));
            let turn = self.turns.iter().find(|(at, _)| may_branch && *at == parent);
            self.detour = turn.map(|(_, line)| *line);
        }
        match node {
            Node::Other => None,
            Node::Response => {
                (self.last_response, self.response_line, self.detour) = (Some(uuid), line, None);
                None
            }
            Node::Prompt => {
                let abandoned = self.detour.take();
                let response = self.last_response.take().filter(|_| abandoned.is_none());
                self.turns.retain(|(_, start)| abandoned.is_none_or(|first| *start <= first));
                self.turns.extend(response.filter(|at| *at != parent).map(|at| (at, line)));
                self.turns.push_back((parent, line));
                self.turns.drain(..self.turns.len().saturating_sub(2 * TURNS));
                abandoned
            }
        }
    }
}
