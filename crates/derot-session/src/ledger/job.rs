//! Which request began the present job. A session often moves on to other work, and its first prompt
//! then says nothing of what is under way.

use derot_language::prompts;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::Ledger;
use super::talk::Quote;
use crate::event::Place;

/// A job may be over once it has a commit, has lasted this long, or has edits and this many requests.
const LONG: Millis = 60 * MINUTE;
const MANY_REQUESTS: u64 = 6;
/// A shorter prompt, such as "commit and push it", only steers the work in hand.
const MIN_WORDS: usize = 6;
const ASKS_FOR_WORK: &str = "add|fix|implement|create|build|write|make|update|remove|refactor|\
    change|move|rename|investigate|review|debug|address|port|migrate|replace|switch|set up|\
    lets|need|want|id like";
const FOLLOWS_UP: &str = "also|and|but|no|nope|yes|yeah|still|it|its|that|thats|this|then|why|\
    wait|actually|commit|push|ok commit|please commit|what|how|is|does|did";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// Set once the work has moved on from the first prompt, the brief or the latest plan.
    pub request: Option<Quote>,
    /// Where it began, and the number of requests by then.
    began: Option<(Place, u64)>,
}

impl Job {
    pub(super) fn begin(&mut self, request: Option<Quote>, place: Place, requests: u64) {
        *self = Self { request, began: Some((place, requests)) };
    }
}

impl Ledger {
    /// Called with each prompt, before `Talk` takes it in.
    pub(super) fn follow_job(&mut self, prompt: &str, place: &Place, is_pushback: bool) {
        let (talk, requests) = (&self.talk, self.talk.requests.total());
        let Some((began, before)) = &talk.job.began else {
            return self.talk.job.begin(None, place.clone(), requests);
        };
        let has_edits = || self.files.edited.values().any(|file| began.is_before(&file.place));
        let may_be_over = self.commits.last().is_some_and(|it| began.is_before(&it.place))
            || place
                .time
                .zip(began.time)
                .is_some_and(|(now, then)| now.saturating_sub(then) >= LONG)
            || (requests.saturating_sub(*before) >= MANY_REQUESTS && has_edits());
        let has_goal = talk.first.is_some() || talk.carried.is_some() || !talk.plans.is_empty();
        // An answer to the agent's question belongs to the work in hand.
        let is_answer = talk.reply.as_ref().is_some_and(|reply| reply.quote.text.ends_with('?'));
        let is_answer = is_answer && self.commits.last().is_none_or(|it| it.place.is_before(began));
        if !may_be_over || !has_goal || is_answer || is_pushback || !talk.is_waiting() {
            return;
        }
        let words = Words::new(text::head(prompt, 600));
        let asks = match prompt.is_ascii() || words.has(ASKS_FOR_WORK) {
            true => words.list().len() >= MIN_WORDS && words.has(ASKS_FOR_WORK),
            // The phrases are English, so in other languages only the length can tell.
            false => prompt.len() >= 60 && !prompt.ends_with(['?', '？']),
        };
        let is_question = prompt.ends_with('?') && !words.has("can you|can we|could you|could we");
        let follows_up = words.starts(FOLLOWS_UP) || words.has("lets proceed|lets continue");
        if asks && !is_question && !follows_up {
            let request = Quote { text: prompts::condense(prompt, 1_400), place: place.clone() };
            self.talk.job.begin(Some(request), place.clone(), requests);
        }
    }
}
