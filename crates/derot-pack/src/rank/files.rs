//! The evidence for a file: its words, its path, its names and its history.

use std::collections::HashMap;

use derot_text::paths;
use derot_text::words::among;
use rayon::prelude::*;

use super::graph::Seeds;
use super::terms::{self, Terms, bm25};
use super::{Task, share, softmax};
use crate::names::Names;
use crate::survey::{File, Role};

/// Files that are named for their folder.
const INDEXES: &str = "index mod __init__ lib main";

#[derive(Default)]
pub struct Evidence {
    /// As a share of the best file's.
    bm25: f32,
    // How much of the task is in the file, in its best line, in its best paragraph, in its name
    // and in its folders.
    cover: f32,
    line: f32,
    paragraph: f32,
    name: f32,
    folder: f32,
    /// How much of its name the task has.
    named: f32,
    topic: f32,
    /// It defines an identifier of the task's.
    defines: f32,
    uses: f32,
    size: f32,
    recency: f32,
    /// Commits with subjects like the task changed it.
    precedent: f32,
    /// A test or a page of the same name matches.
    twin: f32,
    callee: f32,
    caller: f32,
    co_change: f32,
    /// From the task naming its path, the working set and the diff.
    asked: f32,
    role: f32,
}

impl Evidence {
    fn score(&self) -> f32 {
        2.2 * self.bm25
            + self.cover
            + 0.7 * self.line
            + 1.2 * self.paragraph
            + 3.2 * self.name
            + 4.0 * self.folder
            + 0.9 * self.named
            + 2.2 * self.topic
            + 1.8 * self.defines
            + 2.3 * self.uses
            + 0.2 * self.size
            + 1.5 * self.recency
            + 2.0 * self.precedent
            + 0.9 * self.twin
            + 0.7 * self.callee
            + 0.6 * self.caller
            + 1.8 * self.co_change
            + self.asked
            + self.role
    }

    /// Whether there is any evidence besides the file's size and how often it changes.
    fn is_relevant(&self) -> bool {
        [
            self.bm25,
            self.name,
            self.folder,
            self.asked,
            self.precedent,
            self.callee,
            self.caller,
            self.co_change,
        ]
        .iter()
        .any(|it| *it > 0.0)
    }
}

pub fn evidence(task: &Task<'_>, terms: &Terms) -> Vec<Evidence> {
    let (query, files) = (task.query, task.files);
    let topic = query
        .terms
        .iter()
        .enumerate()
        .filter(|it| it.1.is_topic)
        .fold(0, |set, it| set | 1 << it.0);
    let rarity = |has: &dyn Fn(&File) -> bool| {
        1.0 / (files.iter().filter(|it| has(it)).count().max(1) as f32).sqrt()
    };
    // How many of the task's identifiers a file has in some way. The rare ones count for more.
    let naming = |has: fn(&Names, u32) -> bool| {
        let worth = |&(name, is_code): &(u32, bool)| {
            let weight = if is_code { 1.0 } else { 0.25 };
            (name, weight * rarity(&|it| has(&it.names, name)))
        };
        let names: Vec<_> = query.names.iter().map(worth).collect();
        move |file: &File| {
            names.iter().filter(|it| has(&file.names, it.0)).map(|it| it.1).sum::<f32>().min(1.5)
        }
    };
    let (defines, uses) = (naming(Names::defines), naming(Names::uses));
    let mentions = query.paths.iter().map(|(path, _)| (path, rarity(&|it| is_called(it, path))));
    let mentions: Vec<_> = mentions.collect();
    let focus: HashMap<_, _> = task.focus.iter().map(|it| (it.path.as_str(), it.weight)).collect();
    let wants = |words: &str| query.terms_in(words) != 0;
    let (tests, docs) = (wants("test spec"), wants("doc documentation document readme guide"));
    let evidence = files.par_iter().map(|file| {
        let (folder, name) = name_of(file.path());
        let (in_name, in_folder) = (query.terms_in(name), query.terms_in(folder));
        let mentioned =
            mentions.iter().filter(|it| is_called(file, it.0)).map(|it| it.1).fold(0.0, f32::max);
        let focus = focus.get(file.path()).unwrap_or(&0.0);
        Evidence {
            bm25: bm25(&file.hits, share(file.words as f32, terms.mean_words), &terms.worth),
            cover: terms.cover(terms::set(&file.hits)),
            line: terms.peak(&file.hits, 1),
            paragraph: terms.peak(&file.hits, 16),
            name: terms.cover(in_name),
            folder: terms.cover(in_folder & !in_name),
            named: query.share_of(name).powi(2),
            topic: share(terms.sum((in_name | in_folder) & topic), terms.sum(topic)),
            defines: defines(file),
            uses: uses(file),
            size: (file.bytes.clamp(200, 100_000) as f32).ln(),
            asked: 8.0 * mentioned + 5.0 * focus,
            role: match file.role {
                Role::Source => 0.0,
                Role::Test if tests => -0.5,
                Role::Docs if docs => 0.0,
                Role::Test | Role::Docs => -3.5 + 2.5 * focus,
                Role::Other => -3.0 + 2.0 * focus,
                Role::Bulk => -7.0,
            },
            ..Evidence::default()
        }
    });
    let mut all: Vec<_> = evidence.collect();
    let best = files
        .iter()
        .zip(&all)
        .filter(|it| it.0.role != Role::Bulk)
        .map(|it| it.1.bm25)
        .fold(0.0, f32::max);
    all.iter_mut().for_each(|it| it.bm25 = share(it.bm25, best.max(it.bm25)));
    add_twins(files, &mut all);
    add_history(task, terms, &mut all);
    all
}

/// The relevant files and their chances, best first.
pub fn chances(evidence: &[Evidence]) -> Vec<(usize, f32)> {
    let relevant = evidence.iter().enumerate().filter(|it| it.1.is_relevant());
    let (indices, mut scores): (Vec<_>, Vec<_>) = relevant.map(|it| (it.0, it.1.score())).unzip();
    softmax(&mut scores);
    let mut chances: Vec<_> = indices.into_iter().zip(scores).collect();
    chances.sort_by(|a, b| b.1.total_cmp(&a.1));
    chances
}

/// Adds what leads from the best files to others: their names, and the commits that they share.
pub fn follow(task: &Task<'_>, best: &[(usize, f32)], seeds: &Seeds, all: &mut [Evidence]) {
    for (file, evidence) in task.files.iter().zip(&mut *all) {
        evidence.callee = seeds.callee(&file.names);
        evidence.caller = seeds.caller(&file.names);
    }
    for (seed, chance) in best {
        let path = task.files[*seed].path();
        let commits: Vec<_> =
            task.commits.iter().filter(|it| it.paths.iter().any(|it| it == path)).collect();
        let others = commits.iter().flat_map(|it| &it.paths).filter(|other| *other != path);
        for index in others.filter_map(|other| index_of(task.files, other)) {
            all[index].co_change += chance / (commits.len() + 1) as f32;
        }
    }
}

/// Whether a word of the task is this file's path, the end of it, or a longer path to it.
pub fn is_called(file: &File, word: &str) -> bool {
    let ends = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    ends(file.path(), word) || word.starts_with('/') && ends(word, file.path())
}

fn add_twins(files: &[File], all: &mut [Evidence]) {
    let subject = |file: &File| {
        let name = name_of(file.path()).1.trim_start_matches("test_").trim_start_matches("spec_");
        let ends = ["_test", "_spec", "Tests", "Test"];
        ends.iter().fold(name, |name, end| name.trim_end_matches(end)).to_owned()
    };
    let mut best = HashMap::<String, f32>::new();
    for (file, evidence) in
        files.iter().zip(&*all).filter(|it| matches!(it.0.role, Role::Test | Role::Docs))
    {
        let best = best.entry(subject(file)).or_default();
        *best = best.max(evidence.bm25);
    }
    for (file, evidence) in files.iter().zip(all) {
        let twin = best.get(&subject(file)).filter(|_| file.role == Role::Source);
        evidence.twin = twin.map_or(0.0, |twin| twin * twin);
    }
}

fn add_history(task: &Task<'_>, terms: &Terms, all: &mut [Evidence]) {
    for (age, commit) in task.commits.iter().enumerate() {
        let likeness = terms.cover(task.query.terms_in(&commit.subject));
        let part = 1.0 / (commit.paths.len() as f32).sqrt();
        for index in commit.paths.iter().filter_map(|path| index_of(task.files, path)) {
            let evidence = &mut all[index];
            evidence.recency = evidence.recency.max(1.0 / (1.0 + age as f32 / 8.0));
            evidence.precedent += part * likeness * likeness;
        }
    }
    for evidence in all {
        evidence.precedent = evidence.precedent.sqrt().min(1.5);
    }
}

fn index_of(files: &[File], path: &str) -> Option<usize> {
    files.binary_search_by(|file| file.path().cmp(path)).ok()
}

/// The folders, and what the file is called without its extensions.
fn name_of(path: &str) -> (&str, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    match name.split('.').find(|part| !part.is_empty()).unwrap_or(name) {
        stem if among(stem, INDEXES) && !folder.is_empty() => {
            (folder, paths::file_name(folder.trim_end_matches("/src")))
        }
        stem => (folder, stem),
    }
}
