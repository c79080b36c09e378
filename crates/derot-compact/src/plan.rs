//! Decides what goes, by sizes alone.
//!
//! It plays the list from its start, and compacts each time that the budget is passed, just as if it
//! had been called after every turn. So a longer list begins as a shorter one did, until the next batch.

use std::collections::HashSet;

use derot_session::event::{Action, Change};
use derot_session::guess::Ending;
use derot_shell::checks;
use derot_text::words::Words;
use derot_text::{hash, text};

use crate::list::List;
use crate::turn::{Call, Outcome, Turn};
use crate::{LeftOut, Options, digest, size, thinking};

/// A batch goes down to this share of the budget, to leave room for many turns.
const LOW_WATER: f64 = 0.6;
/// If masking gets no further than this share, turns go too.
const CROWDED: f64 = 0.85;
/// For the reply that stands for dropped turns.
const GAP_TOKENS: u64 = 24;
/// Tools whose result a person gave.
const ASKING: &str = "ask user|askuser*|ask the user|ask human|askhuman|ask followup*|askfollowup*|\
    ask question*|user input|userinput|human input|human feedback|clarif*";
/// These may as well ask a database, so only a result as short as a person's answer counts.
const MAYBE_ASKING: &str = "ask*|question*|human";
const ANSWER_TOKENS: u64 = 300;
const STUB: &str = "[derot] Left out";
const REFUSED: &str = "The user doesn't want";

pub struct Plan {
    turns: Vec<Sized>,
    /// Turns before this one are dropped, if they can be.
    pub cut: usize,
    /// The list's size as planned, up to the turn being played.
    size: u64,
    tail: usize,
    /// The first turn whose thinking an edit has made invalid, and which still counts it.
    stale: usize,
    low: u64,
    own_words: u64,
    results_only: bool,
}

struct Sized {
    tokens: u64,
    /// The part of `tokens` that goes when an earlier turn is edited.
    thinking: u64,
    /// The turn after those that are joined to it.
    group_end: usize,
    /// What is left of it once it is dropped; `None` if it must stay.
    remainder: Option<u64>,
    results: Vec<Maskable>,
}

#[derive(Default)]
struct Maskable {
    /// Equal to one of a later result's if that makes this one useless.
    keys: Vec<u64>,
    supersedes: Vec<u64>,
    /// `None` if it must stay, or is too small to be worth it.
    stub: Option<Stub>,
    saving: u64,
    state: Option<Why>,
}

pub struct Stub {
    pub left_out: LeftOut,
    /// Its size, and its failure if it shows one.
    about: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    Superseded,
    Old,
}

impl Plan {
    pub fn replay(list: &List<'_>, options: &Options, budget: u64) -> Self {
        let mut turns = Vec::new();
        for group in list.turns.chunk_by(|_, next| next.is_joined) {
            let must_stay = group
                .iter()
                .filter(|turn| turn.is_agents)
                .any(|turn| turn.must_stay || turn.calls.iter().any(holds_users_words));
            let end = turns.len() + group.len();
            turns.extend(group.iter().map(|turn| Sized::of(list, turn, must_stay, end)));
        }
        let own_words =
            if options.results_only { 0 } else { digest::room(budget) + digest::room(budget) / 2 };
        let (low, results_only) = ((budget as f64 * LOW_WATER) as u64, options.results_only);
        let mut plan = Self {
            turns,
            cut: 0,
            size: list.fixed,
            tail: 0,
            stale: usize::MAX,
            low,
            own_words,
            results_only,
        };
        // The original size of all turns up to each.
        let mut sums = vec![0];
        // The first turn that the model has yet to answer. Its results have not been read.
        let mut unread = 0;
        for (now, turn) in list.turns.iter().enumerate() {
            if turn.is_agents || list.turns[unread].calls.is_empty() && !list.is_system(turn) {
                unread = now;
            }
            plan.size += plan.turns[now].tokens;
            sums.push(sums[now] + plan.turns[now].tokens);
            let recent =
                (sums[now + 1] as f64 * options.keep_recent).min(budget as f64 / 2.0) as u64;
            let start = sums.partition_point(|sum| sums[now + 1] - sum >= recent).saturating_sub(1);
            // The turn that the share begins in stays too, if there is room for it.
            let is_large = sums[now + 1] - sums[start] > budget / 2;
            plan.tail = plan.tail.max((start + usize::from(is_large)).min(unread));
            if plan.size + own_words > budget {
                plan.batch(now, (budget as f64 * CROWDED) as u64);
            }
        }
        plan
    }

    /// Takes out more, and says whether there was more to take.
    pub fn tighten(&mut self) -> bool {
        let before = self.size;
        self.low = self.size.saturating_sub(self.size / 8 + 1) + self.own_words;
        self.batch(self.turns.len().saturating_sub(1), self.low);
        self.size < before
    }

    pub fn is_dropped(&self, turn: usize) -> bool {
        turn < self.cut && self.turns[turn].remainder.is_some()
    }

    pub fn stub(&self, turn: usize, call: usize) -> Option<(&Stub, Why)> {
        let result = &self.turns[turn].results[call];
        result.stub.as_ref().zip(result.state)
    }

    fn batch(&mut self, now: usize, crowded: u64) {
        let mut later = HashSet::new();
        for turn in (self.cut..=now.min(self.turns.len().saturating_sub(1))).rev() {
            for call in (0..self.turns.get(turn).map_or(0, |it| it.results.len())).rev() {
                if turn < self.tail
                    && self.turns[turn].results[call].keys.iter().any(|key| later.contains(key))
                {
                    self.mask(turn, call, Why::Superseded);
                }
                later.extend(self.turns[turn].results[call].supersedes.iter().copied());
            }
        }
        self.strip_thinking(now);
        let is_over = |plan: &Self, limit: u64| plan.size + plan.own_words > limit;
        for turn in self.cut..self.tail {
            if is_over(self, self.low) {
                (0..self.turns[turn].results.len())
                    .for_each(|call| self.mask(turn, call, Why::Old));
                self.strip_thinking(now);
            }
        }
        if self.results_only || !is_over(self, crowded) {
            return;
        }
        while self.cut < self.tail && is_over(self, self.low) {
            let group = self.cut..self.turns[self.cut].group_end;
            if group.end > self.tail {
                break;
            }
            for at in group {
                if let Some(left) = self.turns[at].remainder {
                    self.stale = self.stale.min(at);
                    self.strip_thinking(now);
                    self.size -= self.turns[at].tokens.saturating_sub(left);
                }
                self.cut += 1;
            }
        }
    }

    /// Takes the thinking that edits have made invalid out of the sizes, up to the turn `now`.
    fn strip_thinking(&mut self, now: usize) {
        for turn in self.turns.iter_mut().take(now + 1).skip(self.stale) {
            let saving = std::mem::take(&mut turn.thinking).min(turn.tokens);
            turn.tokens -= saving;
            self.size -= saving;
        }
        self.stale = self.stale.max(now + 1);
    }

    fn mask(&mut self, turn: usize, call: usize, why: Why) {
        let sized = &mut self.turns[turn];
        let result = &mut sized.results[call];
        if result.state.is_none() && result.stub.is_some() {
            result.state = Some(why);
            let saving = result.saving.min(sized.tokens);
            sized.tokens -= saving;
            self.size -= saving;
            self.stale = self.stale.min(turn + 1);
        }
    }
}

impl Sized {
    fn of(list: &List<'_>, turn: &Turn<'_>, must_stay: bool, group_end: usize) -> Self {
        let items = &list.items[turn.items.clone()];
        let results = turn.calls.iter().map(Maskable::of).collect();
        let remainder = crate::items::remainder(items);
        let left = remainder.iter().map(|item| size::tokens(item) + GAP_TOKENS).sum();
        let can_go =
            if turn.is_agents { !must_stay } else { !turn.must_stay && remainder.is_empty() };
        Self {
            tokens: list.sizes[turn.items.clone()].iter().sum(),
            thinking: items.iter().filter(|_| list.binds_thinking).map(thinking::tokens).sum(),
            group_end,
            remainder: can_go.then_some(left),
            results,
        }
    }
}

impl Maskable {
    fn of(call: &Call<'_>) -> Self {
        // A provider replays a program with its results, and a stored call's result is still unread.
        let is_fixed = call.is_programmatic || call.tool.is_empty();
        let Some(result) = call.result.as_ref().filter(|_| !is_fixed) else {
            return Self::default();
        };
        let (whole, size) = (result.whole(), size::tokens(result.content));
        let asked = hash::chain(hash::of(call.tool), call.input.to_string());
        let (mut keys, mut supersedes) = (vec![hash::of(&whole), asked], vec![hash::of(&whole)]);
        let file = |path: &str| hash::chain(1, path);
        // A call that failed does not stand in for one that worked.
        let action = call.action();
        let Ending { failed, output, .. } = result.ending(&action);
        match &action {
            Action::Read { path } => {
                keys.push(file(path));
                supersedes.extend((!failed).then_some(asked));
            }
            Action::Edit(edits) if !failed => {
                let rewritten = edits.iter().filter(|edit| matches!(edit.change, Change::Write(_)));
                supersedes.extend(rewritten.map(|edit| file(&edit.path)));
            }
            _ => supersedes.push(asked),
        }
        let is_ours = whole.contains(STUB) && whole.len() < 600;
        let can_go = result.holding("").is_some() && !is_ours && !holds_users_words(call);
        let stub = (size > 80 && can_go).then(|| {
            let is_run = matches!(action, Action::Shell { .. });
            // One line of it is quoted, and a secret may be on another line than its name.
            let survey = || checks::survey(&derot_text::secrets::mask_by_line(&output));
            let named = is_run.then(survey).filter(|seen| seen.says_failed);
            let failure = named.and_then(|seen| seen.failures.first().cloned());
            let failure = failure.or_else(|| failed.then(|| checks::cause(&output)));
            let failure = failure
                .map(|failure| format!(", failing with: {}", text::shorten(&failure.line(), 160)));
            Stub {
                about: format!("{} tokens{}", text::tokens(size), failure.unwrap_or_default()),
                left_out: LeftOut::new(whole),
            }
        });
        let content = stub.as_ref().and_then(|stub| result.holding(&stub.text(Why::Superseded)));
        let cost = content.map_or(size, |content| size::tokens(&content) + 1);
        Self {
            keys,
            supersedes,
            stub: stub.filter(|_| cost < size),
            saving: size.saturating_sub(cost),
            state: None,
        }
    }
}

impl Stub {
    pub fn text(&self, why: Why) -> String {
        let why = if why == Why::Superseded { ", as a later call supersedes it" } else { "" };
        format!("{STUB}{why}: {}. `derot show {}`", self.about, self.left_out.id)
    }
}

fn holds_users_words(call: &Call<'_>) -> bool {
    let is_refusal = |result: &Outcome<'_>| result.is_error && result.text().starts_with(REFUSED);
    let name = Words::new(&call.tool.replace('_', " "));
    let is_short = |result: &Outcome<'_>| size::tokens(result.content) <= ANSWER_TOKENS;
    name.has(ASKING)
        || name.has(MAYBE_ASKING)
            && (name.list().len() == 1 || call.result.as_ref().is_some_and(is_short))
        || call.result.as_ref().is_some_and(is_refusal)
}
