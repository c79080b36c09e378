//! What each of the task's terms is worth in this repository, and BM25.

use super::share;
use crate::query::{self, Hit, Query};
use crate::survey::{File, Role};

pub struct Terms {
    pub worth: Vec<f32>,
    total: f32,
    /// Of a source file.
    pub mean_words: f32,
}

impl Terms {
    pub fn new(query: &Query, files: &[File]) -> Self {
        // A word that is all over the docs or the test data may still be rare in the code.
        let counts = |file: &File| if file.role == Role::Source { 1.0 } else { 0.1 };
        let (mut having, mut all, mut words) = (vec![0.0; query.terms.len()], 0.0, 0.0);
        for file in files {
            let found = set(&file.hits) | query.terms_in(file.path());
            query::each(found).for_each(|term| having[term] += counts(file));
            (all, words) = (all + counts(file), words + counts(file) * file.words as f32);
        }
        let worth = |(term, having): (&query::Term, f32)| match having > 0.0 {
            true => term.weight * rarity(having, all),
            false => 0.0,
        };
        let mut worth: Vec<f32> = query.terms.iter().zip(having).map(worth).collect();
        let mut strong =
            query.terms.iter().zip(&worth).filter(|it| !it.0.is_weak && !it.0.is_pair).peekable();
        if strong.peek().is_some() && strong.all(|it| *it.1 == 0.0) {
            worth.fill(0.0);
        }
        Self { total: worth.iter().sum(), worth, mean_words: share(words, all) }
    }

    pub fn sum(&self, terms: u128) -> f32 {
        query::each(terms).map(|term| self.worth[term]).sum()
    }

    /// How much of the task a set of terms is, from 0 to 1.
    pub fn cover(&self, terms: u128) -> f32 {
        share(self.sum(terms), self.total)
    }

    /// The most of the task that any run of `lines` lines has.
    pub fn peak(&self, hits: &[Hit], lines: u32) -> f32 {
        let runs = hits.chunk_by(|a, b| a.line / lines == b.line / lines);
        runs.map(|run| self.cover(set(run))).fold(0.0, f32::max)
    }
}

/// `length` is relative to the mean.
pub fn bm25(hits: &[Hit], length: f32, worth: &[f32]) -> f32 {
    let mut counts = [0.0; 128];
    hits.iter().for_each(|hit| counts[usize::from(hit.term)] += 1.0);
    let damping = 1.5 * (0.3 + 0.7 * length);
    worth.iter().zip(counts).map(|(worth, count)| worth * count / (count + damping)).sum()
}

/// BM25's inverse document frequency.
pub fn rarity(having: f32, all: f32) -> f32 {
    ((all - having + 0.5) / (having + 0.5)).ln_1p()
}

pub fn set(hits: &[Hit]) -> u128 {
    hits.iter().fold(0, |set, hit| set | 1 << hit.term)
}
