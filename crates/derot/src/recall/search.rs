//! The order in which the index is asked: the query word for word first, and then ever more loosely.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use derot_app::app::App;
use derot_notes::superseded::Superseded;
use derot_store::index::{Filter, Found, Index, Shelf};
use derot_store::notes::NoteKind;
use derot_views::recall::key::{Class, Key};
use derot_views::recall::query::{Closeness, Query};
use derot_views::recall::rank::{self, Matches, Scored};

use super::hit::{Hit, Route};
use super::meaning::Loading;

/// So many passages of each sort are read, to see how closely they match.
const CANDIDATES: usize = 24;
/// With this many hits, a looser query is not tried.
const ENOUGH: usize = 3;
/// So many calls may come before the messages that have only some of the words.
const CALLS_AMONG_MESSAGES: usize = 2;
/// A file does not hold so many words in the same order by chance.
const QUOTATION: usize = 6;

struct Search<'a> {
    index: &'a Index,
    query: &'a Query,
    /// `None` without a filter.
    passing: Option<HashSet<Key>>,
    most: usize,
    hits: Vec<Hit>,
    taken: HashSet<Key>,
}

struct Candidate {
    key: Key,
    found: Found,
    route: Route,
    closeness: Closeness,
}

/// The best hits first, no two alike.
pub fn search(app: &App, text: &str, filter: &Filter, most: usize) -> Result<Vec<Hit>> {
    let query = &Query::new(text);
    // A question is hardly ever there word for word, so its model is sure to be needed.
    let loading = query.is_question.then(|| Loading::start(app, query)).flatten();
    let index = &super::open(app)?;
    let passing = (!filter.is_empty()).then(|| index.passing(filter)).transpose()?;
    let mut search =
        Search { index, query, passing, most, hits: Vec::new(), taken: HashSet::new() };

    let (first, later): (Vec<_>, Vec<_>) =
        search.phrase()?.into_iter().partition(|it| search.leads(it));
    search.take(first)?;
    match query.is_prose {
        _ if search.hits.len() >= ENOUGH.min(most) => search.take(later)?,
        true => search.prose(later, loading.or_else(|| Loading::start(app, query)))?,
        false => search.code()?,
    }

    // A session that read or wrote the note holds a copy of the decision.
    let state = app.here.notes()?.shared(NoteKind::State).ok().flatten();
    let superseded = Superseded::read(state.as_ref().map_or("", |note| &note.text));
    for hit in search.hits.iter_mut().filter(|hit| hit.agent.is_some()) {
        if superseded.holds(hit.text.trim_start_matches(|c: char| !c.is_alphabetic())) {
            hit.kind = "superseded".to_owned();
        }
    }
    Ok(search.hits)
}

impl Search<'_> {
    /// The passages that have the query's words in their order, best first.
    fn phrase(&self) -> Result<Vec<Candidate>> {
        let Some(phrase) = self.query.phrase() else { return Ok(Vec::new()) };
        let mut sessions = HashSet::new();
        let runs = self.index.runs(self.query.digest())?.into_iter();
        let runs = runs.filter(|(key, session)| self.passes(*key) && sessions.insert(*session));
        let mut keys: Vec<Key> = runs.map(|(key, _)| key).take(self.room()).collect();
        let all = [self.matches(Shelf::Said, &phrase)?, self.matches(Shelf::Done, &phrase)?];
        let all = all.concat();
        if all.len() > self.room() && self.query.word_count() > 1 {
            let titled = self.matches(Shelf::Done, &format!("title : ({phrase})"))?;
            keys.extend(rank::shortest(&titled, self.room()));
        }
        keys.extend(self.likeliest(&all)?);
        self.in_order(keys, Route::Phrase)
    }

    /// Whether an exact match comes before all messages. A file that happens to hold a few words of
    /// prose does not.
    fn leads(&self, it: &Candidate) -> bool {
        !self.query.favours_messages()
            || self.query.word_count() >= QUOTATION
            || it.key.class().is_message()
            || it.found.failed && self.query.word_count() > 2
            || is_command(it)
    }

    /// Messages by their terms and their meaning, with a few calls that have all the words.
    fn prose(&mut self, mut calls: Vec<Candidate>, model: Option<Loading>) -> Result<()> {
        let query = self.query;
        if !query.is_question {
            let is_close = |it: &Candidate| query.is_on_a_line(&it.found.title, &it.found.text);
            let close = self.with_all_words(&[Shelf::Done])?.into_iter().filter(is_close);
            calls.extend(close.take(CALLS_AMONG_MESSAGES));
        }
        let (complete, partial) = self.messages(model)?;
        // An error that was seen before outranks talk of it.
        let is_failure = |it: &Candidate| it.found.failed && !query.favours_messages();
        let (failures, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_failure);
        let more_calls = calls.split_off(CALLS_AMONG_MESSAGES.min(calls.len()));
        for candidates in [failures, complete, calls, partial, more_calls] {
            self.take(candidates)?;
        }
        if self.hits.len() < self.most {
            self.take(self.with_all_words(&[Shelf::Done])?)?;
        }
        if self.hits.is_empty() { self.with_some_terms(&[Shelf::Done]) } else { Ok(()) }
    }

    /// The best messages, split before the first that lacks a term.
    fn messages(&self, model: Option<Loading>) -> Result<(Vec<Candidate>, Vec<Candidate>)> {
        let by_words = self.by_terms(Shelf::Said)?;
        let near = model.map(|model| model.near(self.index)).unwrap_or_default();
        let mut near = rank::by_meaning(self.query, &near);
        near.retain(|it| self.passes(it.key));
        let mut ranked = rank::fuse(&by_words, &near, self.room());
        ranked.truncate(self.room());
        let route = |scored: &Scored| {
            let is_by_words = scored.is_complete
                || by_words.iter().take(self.most).any(|it| it.key == scored.key);
            let near = near.iter().find(|it| it.key == scored.key).filter(|_| !is_by_words);
            (scored.key, near.map_or(Route::Words, |it| Route::Meaning(it.piece)))
        };
        let (complete, rest) =
            ranked.split_at(ranked.iter().take_while(|it| it.is_complete).count());
        Ok((self.read(complete.iter().map(route))?, self.read(rest.iter().map(route))?))
    }

    /// For a command, a name or pasted output, where calls count as much as messages.
    fn code(&mut self) -> Result<()> {
        const BOTH: [Shelf; 2] = [Shelf::Said, Shelf::Done];
        self.take(self.with_all_words(&BOTH)?)?;
        if self.hits.is_empty() { self.with_some_terms(&BOTH) } else { Ok(()) }
    }

    fn with_all_words(&self, shelves: &[Shelf]) -> Result<Vec<Candidate>> {
        let Some(expression) = self.query.all_words() else { return Ok(Vec::new()) };
        let all = shelves.iter().map(|shelf| self.matches(*shelf, &expression));
        self.in_order(self.likeliest(&all.collect::<Result<Vec<_>>>()?.concat())?, Route::Words)
    }

    fn with_some_terms(&mut self, shelves: &[Shelf]) -> Result<()> {
        let ranked = shelves.iter().map(|shelf| self.by_terms(*shelf));
        let ranked = rank::best_first(ranked.collect::<Result<Vec<_>>>()?.concat());
        let best = ranked.iter().take(self.room()).map(|it| (it.key, Route::Words));
        self.take(self.read(best)?)
    }

    fn by_terms(&self, shelf: Shelf) -> Result<Vec<Scored>> {
        let mut terms = Vec::new();
        for term in &self.query.terms {
            // Related words are a matter of talk, and in code they would match anything.
            let others: Vec<_> = match shelf {
                Shelf::Said => term.others().collect(),
                Shelf::Done => term.longer().into_iter().collect(),
            };
            let others = others.iter().map(|other| self.index.matches(shelf, other));
            let own = self.index.matches(shelf, &term.own())?;
            terms.push(Matches { own, others: others.collect::<Result<_, _>>()? });
        }
        let mut ranked = rank::by_terms(self.query, &terms, self.index.count(shelf)?);
        ranked.retain(|it| self.passes(it.key));
        Ok(ranked)
    }

    /// Of passages that match alike, those worth reading: the shortest, and failures with a fix.
    fn likeliest(&self, all: &[Key]) -> Result<Vec<Key>> {
        let mut keys = rank::shortest(all, self.room());
        let mut failures: Vec<_> =
            all.iter().copied().filter(|key| key.class() == Class::Failure).collect();
        if failures.len() > self.room() {
            let fixed = self.index.fixed()?;
            failures.retain(|key| fixed.contains(key));
            keys.extend(rank::shortest(&failures, self.room()));
        }
        Ok(keys)
    }

    /// Decisions and notes come first, and a failed command before text that only quotes its error.
    /// Among equals, each session has a turn before any has a second.
    fn in_order(&self, keys: Vec<Key>, route: Route) -> Result<Vec<Candidate>> {
        let (mut seen, mut turns, mut ranked) = (HashSet::new(), HashMap::new(), Vec::new());
        for it in
            self.read(keys.into_iter().filter(|key| seen.insert(*key)).map(|key| (key, route)))?
        {
            let has_fix = it.found.failed && !self.index.fixes(&it.found)?.is_empty();
            let standing = match &*it.found.kind {
                "decision" => 5,
                "note" => 4,
                "superseded" => 0,
                _ => 1 + u8::from(it.found.failed) + u8::from(has_fix),
            };
            let is_favoured = is_command(&it) || self.query.favours_messages() && self.leads(&it);
            let rank = (standing > 3, is_favoured, it.closeness, standing);
            let turn = turns.entry((rank, it.found.name.clone())).or_insert(0);
            *turn += 1;
            ranked.push(((Reverse(rank), *turn), it));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, it)| it).collect())
    }

    fn read(&self, keys: impl Iterator<Item = (Key, Route)>) -> Result<Vec<Candidate>> {
        let mut all = Vec::new();
        for (key, route) in keys.filter(|(key, _)| !self.taken.contains(key)) {
            let Some(found) = self.index.get(key)? else { continue };
            let closeness = match route {
                Route::Phrase => self.query.closeness(&found.title, &found.text),
                _ => Closeness::Words,
            };
            all.push(Candidate { key, found, route, closeness });
        }
        Ok(all)
    }

    /// Makes hits of the candidates, while there is room.
    fn take(&mut self, candidates: Vec<Candidate>) -> Result<()> {
        for Candidate { key, found, route, .. } in candidates {
            if self.hits.len() < self.most && self.taken.insert(key) {
                let fixes = if found.failed { self.index.fixes(&found)? } else { Vec::new() };
                let hit = Hit::new(self.query, found, fixes, route);
                let is_alike = |it: &Hit| {
                    (&it.kind, &it.session, &it.title, &it.text)
                        == (&hit.kind, &hit.session, &hit.title, &hit.text)
                };
                if !self.hits.iter().any(is_alike) {
                    self.hits.push(hit);
                }
            }
        }
        Ok(())
    }

    fn matches(&self, shelf: Shelf, expression: &str) -> Result<Vec<Key>> {
        let mut keys = self.index.matches(shelf, expression)?;
        keys.retain(|key| self.passes(*key));
        Ok(keys)
    }

    fn passes(&self, key: Key) -> bool {
        self.passing.as_ref().is_none_or(|passing| passing.contains(&key))
    }

    fn room(&self) -> usize {
        CANDIDATES.max(2 * self.most)
    }
}

/// Whether the query is this command, or the start of it.
fn is_command(it: &Candidate) -> bool {
    it.found.kind == "command" && it.closeness >= Closeness::StartOfTitle
}
