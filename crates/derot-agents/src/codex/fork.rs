//! History that a session took over from another: by reference, or, in older logs, as a copy.

use std::path::{Path, PathBuf};

use derot_session::event::{Event, Kind, Meta, Origin, Sink};
use derot_text::time::Millis;
use serde::{Deserialize, Serialize};

use super::header::{Header, born};
use super::rollout::Rollout;
use super::store;
use crate::files;
use crate::jsonl::{self, Out};

const MAX_ANCESTORS: usize = 64;
/// Copied records are written at once, so a longer pause marks the end of the copy.
const PAUSE: Millis = 1_000;

/// Tells the records that were copied from a parent from the session's own.
#[derive(Default, Serialize, Deserialize)]
pub struct Copied {
    own_from: Option<u64>,
    /// When the fork was made, if its id tells.
    born: Option<Millis>,
    inside: bool,
    /// The latest time in a copy that has not shown the age of its turns.
    written: Option<Millis>,
}

impl Copied {
    pub fn new(header: &Header) -> Self {
        let born = header.id.as_deref().filter(|_| header.forked).and_then(born);
        Self { own_from: header.own_from, born, ..Self::default() }
    }

    /// The parent's header is the first thing copied.
    pub fn begin(&mut self, time: Option<Millis>) {
        (self.inside, self.written) = (true, time);
    }

    /// Whether this record is a copy. `turn` is the id of the turn that it starts, if any.
    pub fn holds(&mut self, ordinal: Option<u64>, time: Option<Millis>, turn: &str) -> bool {
        if let Some((ordinal, own_from)) = ordinal.zip(self.own_from) {
            return ordinal < own_from;
        }
        if let Some((fork, turn)) = self.born.zip(born(turn)) {
            (self.inside, self.written) = (turn < fork, None);
            self.born = self.born.filter(|_| self.inside);
        } else if let Some((written, time)) = self.written.zip(time) {
            self.inside = time.saturating_sub(written) <= PAUSE;
            self.written = self.inside.then_some(written.max(time));
        }
        self.inside
    }
}

/// Passes on the history that `header` refers to, as far back as its files can be found.
pub fn inherit(path: &Path, header: &Header, out: &mut Out<'_>) {
    for ancestor in lineage(path, header).iter().rev() {
        let read = |sink: &mut dyn Sink| {
            jsonl::read(&ancestor.path, None, sink, || Rollout::until(ancestor.end)).is_ok()
        };
        // Do a dry run first: a rewind restarts the read, and events that were passed on cannot be
        // taken back.
        let mut rehearsal = Restarts(0);
        if read(&mut rehearsal) {
            read(&mut InheritingSink { out, ancestor, restarts_left: rehearsal.0 });
        }
    }
}

struct Ancestor {
    path: PathBuf,
    end: u64,
    /// An earlier file of the same session is counted nowhere else.
    origin: Origin,
}

fn lineage(path: &Path, header: &Header) -> Vec<Ancestor> {
    let mut ancestors: Vec<Ancestor> = Vec::new();
    let mut next = header.base.clone();
    let mut limit = u64::MAX;
    while let Some((rollout, end)) = next.take()
        && ancestors.len() < MAX_ANCESTORS
        && let Some(path) = store::find(&rollout, path)
        && ancestors.iter().all(|ancestor| ancestor.path != path)
        && let Some(earlier) = files::head(&path, 1 << 20).ok().and_then(|head| Header::find(&head))
    {
        limit = limit.min(end);
        let origin = if earlier.id == header.id { Origin::Own } else { Origin::Inherited };
        ancestors.push(Ancestor { path, end: limit, origin });
        next = earlier.base;
    }
    ancestors
}

struct Restarts(u32);

impl Sink for Restarts {
    fn event(&mut self, _: Event) {}

    fn reset(&mut self) {
        self.0 += 1;
    }
}

struct InheritingSink<'a, 'b> {
    out: &'a mut Out<'b>,
    ancestor: &'a Ancestor,
    restarts_left: u32,
}

impl Sink for InheritingSink<'_, '_> {
    fn event(&mut self, mut event: Event) {
        let identity = matches!(event.kind, Kind::Meta(Meta::Id(_) | Meta::Parent(_)));
        if self.restarts_left > 0 || identity || event.origin == Origin::Rewound {
            return;
        }
        if event.origin == Origin::Own {
            event.origin = self.ancestor.origin;
        }
        event.place.file = Some(self.ancestor.path.display().to_string());
        self.out.forward(event);
    }

    fn reset(&mut self) {
        self.restarts_left = self.restarts_left.saturating_sub(1);
    }
}
