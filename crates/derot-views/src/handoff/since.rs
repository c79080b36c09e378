//! What the log shows after a given place. It seldom proves that a to-do is still open or that a choice
//! still stands, so a handoff quotes such things with what has followed them.

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_text::paths::{self, Nature};
use derot_text::text::count;

#[derive(Debug, Clone, Copy)]
pub struct Since {
    pub requests: usize,
    pub commits: usize,
    /// How many files were edited, scratch files apart.
    pub files: usize,
    /// The agent has finished a turn, or seems to have.
    pub has_ended: bool,
    /// The ledger keeps only the latest requests, and all of those are later.
    has_more_requests: bool,
}

impl Since {
    pub fn of(place: &Place, ledger: &Ledger) -> Self {
        let talk = &ledger.talk;
        let requests = talk.requests.iter().filter(|it| place.is_before(&it.quote.place)).count();
        let edited = ledger.files.edited.iter().filter(|(_, file)| place.is_before(&file.place));
        let last_reply = talk.reply.as_ref().filter(|_| talk.is_waiting());
        let ended = last_reply.map(|reply| &reply.quote.place).or(talk.ended.as_ref());
        Self {
            requests,
            commits: ledger.commits.iter().filter(|made| place.is_before(&made.place)).count(),
            files: edited.filter(|(path, _)| paths::nature(path) != Nature::Scratch).count(),
            has_ended: ended.is_some_and(|ended| place.is_before(ended)),
            has_more_requests: requests == talk.requests.len() && talk.requests.dropped() > 0,
        }
    }

    /// As in ` Since then: 2 requests, 3 files edited.`, or nothing if there is nothing to tell.
    pub fn sentence(&self) -> String {
        let parts = [
            (self.requests > 0).then(|| self.requests_in_words()),
            (self.files > 0).then(|| format!("{} edited", count(self.files, "file"))),
            (self.commits > 0).then(|| count(self.commits, "commit")),
        ];
        match Vec::from_iter(parts.into_iter().flatten()).join(", ").as_str() {
            "" => String::new(),
            parts => format!(" Since then: {parts}."),
        }
    }

    fn requests_in_words(&self) -> String {
        match self.has_more_requests {
            true => format!("{}+ requests", self.requests),
            false => count(self.requests, "request"),
        }
    }
}

/// As in `L12, 3 requests ago`.
pub fn dated(place: &Place, ledger: &Ledger) -> String {
    match Since::of(place, ledger) {
        Since { requests: 0, .. } => super::at(place),
        since => format!("{}, {} ago", super::at(place), since.requests_in_words()),
    }
}
