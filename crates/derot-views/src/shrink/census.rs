//! Counts all the lines of an output, in bounded memory, to tell the common ones from the rare.

use std::collections::HashMap;

use super::columns::{FEW, Group, Oddity};
use super::severity::{self, Severity};
use super::shape::{Class, Keys, Parsed, Token};

const MAX_SHAPES: usize = 100_000;
const MAX_LAYOUTS: usize = 25_000;
/// Words are counted by their hash in a table of this size, so a few of them share a count.
const WORD_SLOTS: usize = 1 << 16;
/// Once a shape has this many lines, only one in `SAMPLE` is counted under its layout, for speed.
const WELL_KNOWN: u64 = 1_024;
const SAMPLE: u64 = 32;

pub struct Census {
    shapes: HashMap<u64, (Group, Severity)>,
    /// Each line is counted twice here: among all lines with its layout, and among those that also
    /// share its family. The first finds a rare word where lines start with a name. The second
    /// finds one where lines of several kinds share a layout.
    layouts: HashMap<u64, Group>,
    families: HashMap<u64, u64>,
    words: Vec<u32>,
    columns: usize,
}

/// What was known of a line when it came in.
pub struct Sighting {
    /// How many lines of its shape came before it.
    pub earlier: u64,
    /// It is among the first of its family or its layout.
    pub is_unfamiliar: bool,
    /// It is among the first to have a rare value.
    pub is_odd: bool,
}

/// How common a line is in the whole output.
pub struct Standing {
    /// Equal for lines that are like each other: they have one shape, and no status, code or rare
    /// word differs.
    pub kind: u64,
    /// How many lines are of this kind, or at most of this shape.
    pub lines: u64,
    /// From 0 for a line that shares nothing with others, it grows with the logarithm of how many
    /// have its family, its layout and its rarest word.
    pub familiarity: f32,
    pub oddity: Option<Oddity>,
}

impl Default for Census {
    fn default() -> Self {
        Self {
            shapes: HashMap::new(),
            layouts: HashMap::new(),
            families: HashMap::new(),
            words: vec![0; WORD_SLOTS],
            columns: 0,
        }
    }
}

impl Census {
    pub fn severity(&self, keys: &Keys, line: &Parsed) -> Severity {
        self.shapes.get(&keys.shape).map_or_else(|| severity::of(&line.shape), |known| known.1)
    }

    pub fn add(&mut self, keys: &Keys, line: &Parsed, severity: Severity) -> Sighting {
        let (mut earlier, mut is_odd) = (0, false);
        let new = || (Group::default(), severity);
        if let Some((group, _)) = entry(&mut self.shapes, keys.shape, MAX_SHAPES, new) {
            earlier = group.lines;
            is_odd = group.add(line.tokens.iter().filter(is_wildcard), 1, &mut self.columns);
        }
        let weight = if earlier < WELL_KNOWN { 1 } else { SAMPLE };
        if earlier % weight != 0 {
            return Sighting { earlier, is_unfamiliar: false, is_odd };
        }
        let family = entry(&mut self.families, keys.family, MAX_SHAPES, u64::default);
        let mut fewest = family.map_or(0, |count| std::mem::replace(count, *count + weight));
        for key in layout_keys(keys) {
            if let Some(group) = entry(&mut self.layouts, key, MAX_LAYOUTS, Group::default) {
                fewest = fewest.min(group.lines);
                is_odd |= group.add(line.tokens.iter(), weight, &mut self.columns);
            }
        }
        for word in line.tokens.iter().filter(|token| !is_wildcard(token)) {
            let count = &mut self.words[slot(word)];
            *count = count.saturating_add(weight as u32);
        }
        Sighting { earlier, is_unfamiliar: fewest < FEW, is_odd }
    }

    pub fn standing(&self, keys: &Keys, line: &Parsed) -> Standing {
        let lines = self.lines_of(keys.shape);
        let shape = self.shapes.get(&keys.shape).filter(|_| lines >= FEW);
        let in_shape = shape.and_then(|(group, _)| {
            group.oddity(keys.shape, line.tokens.iter().filter(is_wildcard), |_| true)
        });
        // If the shape has enough lines, judge names and numbers within the shape, not the layout.
        let is_judged = |token: &Token| shape.is_none() || !is_wildcard(&token);
        let in_layouts = layout_keys(keys)
            .map(|key| self.layouts.get(&key)?.oddity(key, line.tokens.iter(), is_judged));
        let words = line.tokens.iter().filter(|token| !is_wildcard(token));
        let counts = [
            self.families.get(&keys.family).copied(),
            self.layouts.get(&keys.layout).map(|group| group.lines),
            words.map(|word| self.words[slot(word)].into()).min(),
        ];
        let logarithm = |count: Option<u64>| (count.unwrap_or(lines).max(1) as f32).log2();
        Standing {
            kind: in_shape.map_or(keys.shape, |oddity| oddity.id),
            lines: in_shape.map_or(lines, |oddity| oddity.lines),
            familiarity: counts.map(logarithm).iter().sum::<f32>() / 3.0,
            oddity: in_layouts.into_iter().flatten().chain(in_shape).min_by_key(Oddity::commonness),
        }
    }

    pub fn lines_of(&self, shape: u64) -> u64 {
        self.shapes.get(&shape).map_or(1, |(group, _)| group.lines)
    }

    /// Whether most lines start as many others do.
    pub fn is_repetitive(&self) -> bool {
        let common = self.families.values().filter(|count| **count >= FEW).sum::<u64>();
        common * 10 >= self.families.values().sum::<u64>() * 7
    }
}

/// `None` if the key is new and the map is full.
fn entry<T>(
    map: &mut HashMap<u64, T>,
    key: u64,
    most: usize,
    new: impl FnOnce() -> T,
) -> Option<&mut T> {
    if map.len() < most { Some(map.entry(key).or_insert_with(new)) } else { map.get_mut(&key) }
}

fn layout_keys(keys: &Keys) -> [u64; 2] {
    [keys.layout, !keys.layout ^ keys.family]
}

/// Whether the token appears as `*` in the line's shape.
fn is_wildcard(token: &&Token) -> bool {
    token.class != Class::Word
}

fn slot(word: &Token) -> usize {
    (word.value >> 32) as usize % WORD_SLOTS
}
