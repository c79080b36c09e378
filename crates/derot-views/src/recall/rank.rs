//! Ranks passages by which terms they have and by their meaning, and joins the two rankings.
//!
//! The weights were chosen on the questions marked `tune` in `xtask/questions.tsv`.

use std::cmp::Reverse;

use super::key::{Class, Key};
use super::query::Query;

/// What a related word is worth, beside the word itself.
const RELATED: f32 = 0.85;
/// A message seldom names its subject in full, since those around it do. So many on each side count.
const NEIGHBOURS: i64 = 3;
/// What a neighbour's term is worth to a question, and to other prose.
const NEIGHBOURS_TERM: [f32; 2] = [0.5, 0.3];
/// What the neighbours' mean similarity is worth.
const NEIGHBOURS_MEANING: f32 = 0.6;
/// BM25's `k1` and `b`, and the bytes of a usual message. A word counts once however often it is
/// there, so these only set how much a long text loses.
const SATURATION: f32 = 0.3;
const LENGTH: f32 = 0.5;
const USUAL_BYTES: f32 = 400.0;
const NOTE: f32 = 1.5;
/// What one point of `promise` is worth: as a share of the rarest term, and in similarity.
const PROMISE_IN_TERMS: f32 = 0.15;
const PROMISE_IN_MEANING: f32 = 0.05;
/// A text that is less similar than this is about something else.
const UNRELATED: f32 = 0.2;
/// Unless some text is this similar, the history has nothing on the subject.
const ON_THE_SUBJECT: f32 = 0.3;
/// So many places of each ranking are joined.
const PLACES: usize = 100;
/// The smaller this is, the more the first places count when two rankings are joined.
const FUSION: f32 = 40.0;

/// The passages that have one term. Each list is in order.
pub struct Matches {
    pub own: Vec<Key>,
    /// Those that have each of the words that may stand in its place.
    pub others: Vec<Vec<Key>>,
}

/// A message's piece that is closest to the query in meaning.
#[derive(Debug, Clone, Copy)]
pub struct Near {
    pub key: Key,
    pub piece: usize,
    pub similarity: f32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scored {
    pub key: Key,
    pub score: f32,
    /// It has every term itself.
    pub is_complete: bool,
}

/// What one term is worth in one passage.
#[derive(Clone, Copy)]
struct Worth {
    key: Key,
    worth: f32,
    /// The term itself is there, and no mere stand-in.
    is_own: bool,
}

/// The passages that have enough of the terms, best first. `all` is how many there are to search.
pub fn by_terms(query: &Query, terms: &[Matches], all: usize) -> Vec<Scored> {
    let terms: Vec<_> = terms.iter().map(|term| worths(term, all)).collect();
    let mut keys: Vec<Key> = terms.iter().flatten().map(|it| it.key).collect();
    keys.sort();
    keys.dedup();
    // A question has words that its answer lacks, so two of its terms are enough.
    let needed = terms.len().div_ceil(2).min(if query.is_prose { 2 } else { usize::MAX });
    let share = NEIGHBOURS_TERM[usize::from(!query.is_question)];
    let point = PROMISE_IN_TERMS * rarity(1, all);
    let mut rests: Vec<&[Worth]> = terms.iter().map(Vec::as_slice).collect();
    let scored = keys.into_iter().filter_map(|key| {
        let is_talk = query.is_prose && matches!(key.class(), Class::Prompt | Class::Reply);
        let (mut score, mut own, mut held, mut nearby) = (0.0, 0, 0, 0);
        for rest in &mut rests {
            let around = around(rest, key, |it| it.key);
            let here = around.iter().find(|it| it.key == key);
            let worth = here.map_or(0.0, |it| it.worth);
            let best = around.iter().filter(|_| is_talk).map(|it| it.worth).fold(worth, f32::max);
            score += worth + share * (best - worth);
            own += usize::from(here.is_some_and(|it| it.is_own));
            held += usize::from(here.is_some());
            nearby += usize::from(best > 0.0);
        }
        // One related word alone is a guess.
        let is_enough = match query.is_question {
            true => nearby >= needed && (own > 0 || nearby >= terms.len().min(2)),
            false => held >= needed && (own > 0 || held >= terms.len().min(2)),
        };
        let weight = if key.class() == Class::Note { NOTE } else { 1.0 };
        let score = weight * score + point * promise(query, key);
        is_enough.then_some(Scored { key, score, is_complete: own == terms.len() })
    });
    best_first(scored.collect())
}

/// The messages that are near enough, best first. `all` is in order.
pub fn by_meaning(query: &Query, all: &[Near]) -> Vec<Near> {
    if !all.iter().any(|it| it.similarity >= ON_THE_SUBJECT) {
        return Vec::new();
    }
    let (mut rest, mut scored) = (all, Vec::new());
    for near in all.iter().filter(|it| it.similarity >= UNRELATED) {
        let around = around(&mut rest, near.key, |it| it.key);
        let mean = around.iter().map(|it| it.similarity).sum::<f32>() / around.len() as f32;
        let promise = promise(query, near.key);
        scored.push((
            near.similarity + NEIGHBOURS_MEANING * mean + PROMISE_IN_MEANING * promise,
            near,
        ));
    }
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.key.cmp(&a.1.key)));
    scored.into_iter().map(|(_, near)| *near).collect()
}

/// Joins the two rankings by the places that a passage has in them, since their scores cannot be
/// compared. At least `most` places of each count.
pub fn fuse(by_terms: &[Scored], by_meaning: &[Near], most: usize) -> Vec<Scored> {
    let worth = |place: usize| 1.0 / (FUSION + place as f32);
    let placed = by_terms.iter().take(PLACES.max(most)).enumerate();
    let mut all: Vec<_> = placed.map(|(place, it)| Scored { score: worth(place), ..*it }).collect();
    for (place, Near { key, .. }) in by_meaning.iter().take(PLACES.max(most)).enumerate() {
        match all.iter_mut().find(|it| it.key == *key) {
            Some(known) => known.score += worth(place),
            None => all.push(Scored { key: *key, score: worth(place), is_complete: false }),
        }
    }
    best_first(all)
}

/// Of passages that all match alike: the `most` shortest of each class, the later of equals first.
pub fn shortest(keys: &[Key], most: usize) -> Vec<Key> {
    let order = |key: &Key| (key.size(), Reverse(*key));
    let mut chosen = Vec::new();
    for class in Class::ALL {
        let mut same: Vec<Key> = keys.iter().copied().filter(|key| key.class() == class).collect();
        if same.len() > most {
            same.select_nth_unstable_by_key(most, order);
        }
        chosen.extend(same.into_iter().take(most));
    }
    chosen.sort_by_key(order);
    chosen
}

pub fn best_first(mut all: Vec<Scored>) -> Vec<Scored> {
    all.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.key.cmp(&a.key)));
    all
}

fn rarity(matches: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(matches) as f32 + 0.5) / (matches as f32 + 0.5)).ln()
}

fn worths(Matches { own, others }: &Matches, all: usize) -> Vec<Worth> {
    let mut found = Vec::new();
    for (at, keys) in [own].into_iter().chain(others).enumerate() {
        let worth = rarity(keys.len().max(own.len()), all);
        found.extend(keys.iter().map(|key| Worth { key: *key, worth, is_own: at == 0 }));
    }
    // The sort is stable, so the term itself stays before its stand-ins.
    found.sort_by_key(|it| it.key);
    let passages = || found.chunk_by(|a, b| a.key == b.key);
    // A term with many common stand-ins says little, however rare the one that was found.
    let of_any = rarity(passages().count(), all);
    let worth = |same: &[Worth]| {
        let (first, rarest) = (same[0], same.iter().map(|it| it.worth).fold(0.0, f32::max));
        let worth = if first.is_own { rarest } else { RELATED * f32::midpoint(rarest, of_any) };
        let length = 1.0 + SATURATION * (1.0 - LENGTH + LENGTH * first.key.bytes() / USUAL_BYTES);
        Worth { worth: worth / length, ..first }
    };
    passages().map(worth).collect()
}

/// How likely a message is to answer a question, whatever its words: roughly, the logarithm of the odds.
/// A very short reply only announces a step, and a very long one touches on every subject.
fn promise(query: &Query, key: Key) -> f32 {
    if !query.is_question {
        return 0.0;
    }
    let short = |bytes: f32| (2.0 * (key.bytes() / bytes).ln()).clamp(-3.0, 0.0);
    let long = -0.6 * (key.bytes() / USUAL_BYTES).ln().max(0.0);
    match key.class() {
        Class::Prompt if query.is_about_user => 3.0 + short(90.0) + long,
        Class::Prompt => -1.0 + short(90.0) + long,
        Class::Reply => short(200.0) + long,
        _ => 0.0,
    }
}

/// The items at `key` and at its neighbours. Keys must be asked for in order, since `rest` moves on.
fn around<'a, T>(rest: &mut &'a [T], key: Key, key_of: impl Fn(&T) -> Key) -> &'a [T] {
    let distance = |item: &T| key_of(item).serial() - key.serial();
    *rest = &rest[rest.iter().take_while(|it| distance(it) < -NEIGHBOURS).count()..];
    &rest[..rest.iter().take_while(|it| distance(it) <= NEIGHBOURS).count()]
}
