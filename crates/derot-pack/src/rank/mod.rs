//! How likely each chunk is to be what a task needs: the chance of its file, times its own chance
//! within that file. Each is a softmax over weighted evidence; `docs/pack.md` says how the weights
//! were set.

mod chunks;
mod files;
mod graph;
mod terms;

use std::ops::Range;
use std::path::Path;

use crate::Focus;
use crate::history::{self, Commit};
use crate::query::Query;
use crate::source::Source;
use crate::survey::File;
use graph::Seeds;
pub use graph::centrality;
use rayon::prelude::*;
use terms::Terms;

/// How many of the best files the graph and the history are followed from.
const SEED_FILES: usize = 4;
/// The files that are parsed: at least so many, and more for a larger budget.
const FEWEST_FILES: usize = 16;
const TOKENS_A_FILE: usize = 1_200;
const BYTES_A_TOKEN: usize = 12;

pub struct Task<'a> {
    pub root: &'a Path,
    pub query: &'a Query,
    pub files: &'a [File],
    pub commits: &'a [Commit],
    pub focus: &'a [Focus],
    pub budget: usize,
}

/// The files that have to do with the task, best first.
pub struct Ranking<'a> {
    pub read: Vec<Ranked<'a>>,
    pub rest: Vec<&'a File>,
}

pub struct Ranked<'a> {
    pub file: &'a File,
    pub source: Source,
    pub chunks: Vec<Chunk>,
}

pub struct Chunk {
    pub lines: Range<usize>,
    pub chance: f32,
}

pub fn rank<'a>(task: &Task<'a>) -> Ranking<'a> {
    let terms = Terms::new(task.query, task.files);
    let mut evidence = files::evidence(task, &terms);
    let read = |(index, _): &(usize, f32)| {
        let file = &task.files[*index];
        Source::new(
            file.path(),
            &file.entry.read(task.root).and_then(Result::ok).unwrap_or_default().text,
        )
    };
    let judge =
        |(index, chance): (usize, f32), source: Source, seeds: &Seeds, fresh: &[Range<usize>]| {
            let file = &task.files[index];
            let chunks = chunks::Judge { task, terms: &terms, file, source: &source, seeds, fresh }
                .chunks(chance);
            Ranked { file, source, chunks }
        };

    let mut best = files::chances(&evidence);
    best.truncate(SEED_FILES);
    let first = best.iter().zip(best.par_iter().map(read).collect::<Vec<_>>());
    let first: Vec<_> =
        first.map(|(it, source)| judge(*it, source, &Seeds::default(), &[])).collect();
    let seeds = Seeds::new(&first, task.files);
    files::follow(task, &best, &seeds, &mut evidence);

    let mut order = files::chances(&evidence);
    let mut bytes = 0;
    let wanted = order.iter().enumerate().take_while(|(place, (index, _))| {
        let is_short = bytes < task.budget.saturating_mul(BYTES_A_TOKEN);
        bytes += task.files[*index].bytes.min(task.budget);
        is_short || *place < FEWEST_FILES + task.budget / TOKENS_A_FILE
    });
    let rest = order.split_off(wanted.count());
    let paths: Vec<_> = order.iter().map(|(index, _)| task.files[*index].path()).collect();
    let known = |index: usize| best.iter().position(|(seed, _)| *seed == index);
    let (fresh, sources) = rayon::join(
        || match task.commits.is_empty() || paths.is_empty() {
            true => Default::default(),
            false => history::fresh_lines(task.root, &paths),
        },
        || order.par_iter().map(|it| known(it.0).is_none().then(|| read(it))).collect::<Vec<_>>(),
    );
    let mut first: Vec<_> = first.into_iter().map(|it| Some(it.source)).collect();
    let ranked = order.iter().zip(sources).filter_map(|(it, source)| {
        let source = source.or_else(|| first[known(it.0)?].take())?;
        let fresh = fresh.get(task.files[it.0].path()).map_or(&[][..], Vec::as_slice);
        Some(judge(*it, source, &seeds, fresh))
    });
    Ranking { read: ranked.collect(), rest: rest.iter().map(|it| &task.files[it.0]).collect() }
}

fn softmax(scores: &mut [f32]) {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - best).exp());
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
}

/// `part / whole`, and 0 of nothing.
fn share(part: f32, whole: f32) -> f32 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

fn flag(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}
