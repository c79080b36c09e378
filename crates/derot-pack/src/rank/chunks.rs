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
            let neighbours = matched(index.wrapping_sub(1)).max(matched(index + 1));
            self.score(lines, matched(index), neighbours, flag(overlaps(&asked, lines)))
        };
        let mut scores: Vec<f32> = chunks.iter().enumerate().map(score).collect();
        softmax(&mut scores);
        let chunk = |(lines, part): (Range<usize>, f32)| {
            let even = DOUBT * lines.len() as f32 / self.source.lines() as f32;
            Chunk { chance: chance * (part * (1.0 - DOUBT) + even), lines }
        };
        chunks.into_iter().zip(scores).map(chunk).collect()
    }

    /// `bm25` is a share of the best chunk's, by the terms that are rare in this file, and
    /// `neighbours` is the same for the better of the two chunks beside it. `asked` says that the
    /// task, a failure or the diff points at these lines.
    fn score(&self, lines: &Range<usize>, bm25: f32, neighbours: f32, asked: f32) -> f32 {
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
        let in_outer_names = outer.iter().fold(0, |set, it| set | query.terms_in(&it.name));
        let is_import = |line| IMPORTS.iter().any(|it| source.line(line).starts_with(it));
        0.6 * (lines.len() as f32).ln()
            + 2.1 * bm25
            + 0.8 * neighbours
            // How much of the task is in the chunk, in its best line, in its name and in those
            // around it.
            + 1.3 * self.terms.cover(terms::set(hits))
            + 0.3 * self.terms.peak(hits, 1)
            + most(&|name| self.terms.cover(query.terms_in(name)))
            + 2.5 * self.terms.cover(in_outer_names)
            // How much of its name the task has.
            + 0.5 * most(&|name| query.share_of(name).powi(2))
            // Whether it defines, and whether it uses, an identifier of the task's.
            + most(&|name| naming(&|wanted| wanted == names::hash(name.as_bytes())))
            + naming(&|name| names.uses(name))
            + 0.5 * flag(own.iter().any(|it| it.is_function))
            - 1.7 * flag(is_test && self.file.role != Role::Test)
            + part(&is_import).sqrt()
            - 1.2 * part(&|line| source.is_comment(line))
            + 0.6 * self.seeds.callee(&names)
            + 0.3 * self.seeds.caller(&names)
            + 0.8 * flag(overlaps(self.fresh, lines))
            + 5.0 * asked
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
