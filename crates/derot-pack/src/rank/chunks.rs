//! The evidence for a chunk, among those of its file.

use std::ops::Range;

use super::files::is_called;
use super::graph::Seeds;
use super::terms::{self, Terms, bm25};
use super::{Chunk, Task, flag, share, softmax};
use crate::names::{self, Names};
use crate::query::{self, Hit};
use crate::source::Source;
use crate::survey::{File, Role};

/// A task seldom says everything, so this share of a file's probability is spread evenly over its
/// lines.
const DOUBT: f32 = 0.25;
const IMPORTS: [&str; 7] =
    ["import ", "from ", "use ", "pub use ", "#include", "require", "using "];

pub struct Judge<'a> {
    pub task: &'a Task<'a>,
    pub terms: &'a Terms,
    pub file: &'a File,
    pub source: &'a Source,
    pub seeds: &'a Seeds,
    /// The lines that the last few commits wrote.
    pub fresh: &'a [Range<usize>],
}

#[derive(Default)]
struct Evidence {
    size: f32,
    /// As a share of the best chunk's, by the terms that are rare in this file.
    bm25: f32,
    neighbours: f32,
    // How much of the task is in the chunk, in its best line, in its name and in those around it.
    cover: f32,
    line: f32,
    name: f32,
    outer_name: f32,
    /// How much of its name the task has.
    named: f32,
    defines: f32,
    uses: f32,
    is_function: f32,
    is_test: f32,
    imports: f32,
    comments: f32,
    callee: f32,
    caller: f32,
    fresh: f32,
    /// The task, a failure or the diff points at these lines.
    asked: f32,
}

impl Evidence {
    fn score(&self) -> f32 {
        0.6 * self.size
            + 2.1 * self.bm25
            + 0.8 * self.neighbours
            + 1.3 * self.cover
            + 0.3 * self.line
            + self.name
            + 2.5 * self.outer_name
            + 0.5 * self.named
            + self.defines
            + self.uses
            + 0.5 * self.is_function
            - 1.7 * self.is_test
            + self.imports
            - 1.2 * self.comments
            + 0.6 * self.callee
            + 0.3 * self.caller
            + 0.8 * self.fresh
            + 5.0 * self.asked
    }
}

impl Judge<'_> {
    /// Divides the file's probability among its chunks.
    pub fn chunks(&self, chance: f32) -> Vec<Chunk> {
        let chunks = self.source.chunks();
        let mut having = vec![0.0; self.terms.worth.len()];
        for term in chunks.iter().flat_map(|lines| query::each(terms::set(self.hits(lines)))) {
            having[term] += 1.0;
        }
        let local = |(worth, having): (&f32, f32)| {
            (worth * terms::rarity(having, chunks.len() as f32 + 1.0)).sqrt()
        };
        let worth: Vec<f32> = self.terms.worth.iter().zip(having).map(local).collect();
        let matches: Vec<f32> =
            chunks.iter().map(|it| bm25(self.hits(it), it.len() as f32 / 25.0, &worth)).collect();
        let best = matches.iter().copied().fold(0.0, f32::max);
        let matched = |index: usize| share(matches.get(index).copied().unwrap_or(0.0), best);

        let asked = self.asked();
        let score = |(index, lines): (usize, &Range<usize>)| {
            let evidence = Evidence {
                bm25: matched(index),
                neighbours: matched(index.wrapping_sub(1)).max(matched(index + 1)),
                asked: flag(overlaps(&asked, lines)),
                ..self.evidence(lines)
            };
            evidence.score()
        };
        let mut scores: Vec<f32> = chunks.iter().enumerate().map(score).collect();
        softmax(&mut scores);
        chunks
            .into_iter()
            .zip(scores)
            .map(|(lines, part)| Chunk {
                chance: chance
                    * (part * (1.0 - DOUBT)
                        + DOUBT * lines.len() as f32 / self.source.lines() as f32),
                lines,
            })
            .collect()
    }

    fn evidence(&self, lines: &Range<usize>) -> Evidence {
        let (query, source, hits) = (self.task.query, self.source, self.hits(lines));
        let first = source.symbols.partition_point(|symbol| symbol.lines.start < lines.start);
        let within = source.symbols[first..].iter().take_while(|it| it.lines.start < lines.end);
        let outer: Vec<_> =
            source.around(lines.start).filter(|it| it.lines.start < lines.start).collect();
        let own: Vec<_> = within.chain(outer.iter().copied().filter(|it| it.is_function)).collect();
        let most = |of: &dyn Fn(&str) -> f32| own.iter().map(|it| of(&it.name)).fold(0.0, f32::max);
        let names = Names::of(source.unmasked(lines));
        let naming = |fits: &dyn Fn(u32) -> bool| {
            let fitting = query.names.iter().filter(|(name, _)| fits(*name));
            fitting.map(|(_, is_code)| if *is_code { 1.0 } else { 0.25 }).fold(0.0, f32::max)
        };
        let part = |fits: &dyn Fn(usize) -> bool| {
            lines.clone().filter(|line| fits(*line)).count() as f32 / lines.len() as f32
        };
        let is_test =
            outer.iter().chain(&own).any(|it| it.name == "tests" || it.name.starts_with("test_"));
        Evidence {
            size: (lines.len() as f32).ln(),
            cover: self.terms.cover(terms::set(hits)),
            line: self.terms.peak(hits, 1),
            name: most(&|name| self.terms.cover(query.terms_in(name))),
            outer_name: self
                .terms
                .cover(outer.iter().fold(0, |set, it| set | query.terms_in(&it.name))),
            named: most(&|name| query.share_of(name).powi(2)),
            defines: most(&|name| naming(&|asked| asked == names::hash(name.as_bytes()))),
            uses: naming(&|name| names.uses(name)),
            is_function: flag(own.iter().any(|it| it.is_function)),
            is_test: flag(is_test && self.file.role != Role::Test),
            imports: part(&|line| IMPORTS.iter().any(|it| source.line(line).starts_with(it)))
                .sqrt(),
            comments: part(&|line| source.is_comment(line)),
            callee: self.seeds.callee(&names).sqrt().min(1.0),
            caller: self.seeds.caller(&names).sqrt().min(1.0),
            fresh: flag(overlaps(self.fresh, lines)),
            ..Evidence::default()
        }
    }

    fn asked(&self) -> Vec<Range<usize>> {
        let focus = self.task.focus.iter().filter(|it| it.path == self.file.path());
        let mentions = self.task.query.paths.iter().filter(|it| is_called(self.file, &it.0));
        let mentioned = mentions.filter_map(|it| it.1).map(|line| line.saturating_sub(1)..line);
        focus.flat_map(|it| it.lines.clone()).chain(mentioned).collect()
    }

    fn hits(&self, lines: &Range<usize>) -> &[Hit] {
        let first = |line: usize| self.file.hits.partition_point(|hit| (hit.line as usize) < line);
        &self.file.hits[first(lines.start)..first(lines.end)]
    }
}

fn overlaps(ranges: &[Range<usize>], lines: &Range<usize>) -> bool {
    ranges.iter().any(|range| range.start < lines.end && lines.start < range.end)
}
