//! Follows the symbol graph: from the best chunks to what they call, and to what calls them.

use std::collections::{BTreeMap, HashMap};

use super::Ranked;
use crate::names::{self, Names};
use crate::survey::{File, Role};

const SEED_CHUNKS: usize = 8;
/// A name with more definitions than this, such as `new`, leads nowhere.
const MOST_DEFINITIONS: usize = 3;

/// The names in the best chunks. A name weighs as much as its chunks do, and less if many files
/// have it.
#[derive(Default)]
pub struct Seeds {
    used: BTreeMap<u32, f32>,
    defined: BTreeMap<u32, f32>,
}

impl Seeds {
    pub fn new(best: &[Ranked<'_>], files: &[File]) -> Self {
        let mut chunks: Vec<_> =
            best.iter().flat_map(|it| it.chunks.iter().map(move |chunk| (it, chunk))).collect();
        chunks.sort_by(|a, b| b.1.chance.total_cmp(&a.1.chance));
        chunks.truncate(SEED_CHUNKS);
        let total: f32 = chunks.iter().map(|(_, chunk)| chunk.chance).sum();
        let mut seeds = Self::default();
        for (ranked, chunk) in chunks.into_iter().filter(|it| !it.0.file.names.used.is_empty()) {
            let weight = super::share(chunk.chance, total);
            let names = Names::of(ranked.source.unmasked(&chunk.lines));
            let within = ranked.source.around(chunk.lines.start).filter(|it| it.is_function);
            let mut defined: Vec<_> = within.map(|it| names::hash(it.name.as_bytes())).collect();
            defined.extend(&names.defined);
            defined.sort_unstable();
            defined.dedup();
            for name in names.used.iter().filter(|name| !defined.contains(name)) {
                *seeds.used.entry(*name).or_default() += weight;
            }
            defined.into_iter().for_each(|name| *seeds.defined.entry(name).or_default() += weight);
        }
        let definitions = definitions(files);
        for names in [&mut seeds.used, &mut seeds.defined] {
            names.retain(|name, _| definitions.get(name).is_some_and(|n| *n <= MOST_DEFINITIONS));
            for (name, weight) in names {
                let users = files.iter().filter(|file| file.names.uses(*name)).count();
                *weight /= (users.max(1) as f32).sqrt();
            }
        }
        seeds
    }

    /// How much of what the seeds use is defined here, from 0 to 1.
    pub fn callee(&self, names: &Names) -> f32 {
        strength(&self.used, |name| names.defines(name))
    }

    /// How much of what the seeds define is used here, from 0 to 1.
    pub fn caller(&self, names: &Names) -> f32 {
        strength(&self.defined, |name| names.uses(name) && !names.defines(name))
    }
}

fn strength(weights: &BTreeMap<u32, f32>, counts: impl Fn(u32) -> bool) -> f32 {
    weights.iter().filter(|it| counts(*it.0)).map(|it| it.1).sum::<f32>().sqrt().min(1.0)
}

/// For each name that one file defines, how many other files use it.
pub fn centrality(files: &[File]) -> HashMap<u32, f32> {
    let mut users: HashMap<_, _> =
        definitions(files).into_iter().filter(|it| it.1 == 1).map(|it| (it.0, -1.0)).collect();
    for file in files {
        let weight = if file.role == Role::Source { 1.0 } else { 0.25 };
        for name in &file.names.used {
            if let Some(users) = users.get_mut(name) {
                *users += match file.names.defines(*name) {
                    true => 1.0,
                    false if names::is_word(*name) => weight / 16.0,
                    false => weight,
                };
            }
        }
    }
    users
}

fn definitions(files: &[File]) -> HashMap<u32, usize> {
    let mut counts = HashMap::new();
    for name in files.iter().flat_map(|file| &file.names.defined) {
        *counts.entry(*name).or_default() += 1;
    }
    counts
}
