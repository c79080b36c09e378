//! Finds the value that sets a line apart from lines that are otherwise the same: one `502` among
//! thousands of `200`, or a `nan` where the others have a number.
//!
//! The lines of a group have their tokens in the same places, so they form a table. Each column
//! counts its first few values. A column with more than that holds names or counters, and none of
//! its values is rare.

use super::shape::{Class, Token, mix};

/// Tokens past this many in a line are not counted.
const MOST_COLUMNS: usize = 100;
const MOST_VALUES: usize = 24;
/// At first a group's columns are counted from its first line. With each step of this many columns
/// in use, a group needs twice as many lines. That bounds memory, and leaves room for a late group.
const COLUMNS_PER_STEP: usize = 1_000;
/// A value is rare if the commonest in its column is this many times as common.
const RARE: u64 = 8;
/// A column with no more values than this may hold a state, so even its common values matter.
const STATES: usize = 6;
/// So few lines of one kind are all worth holding and showing.
pub const FEW: u64 = 20;

#[derive(Default)]
pub struct Group {
    pub lines: u64,
    columns: Box<[Column]>,
}

/// A value that sets a line apart from its group.
#[derive(Debug, Clone, Copy)]
pub struct Oddity {
    /// Equal for the lines of a group that have this value in this column.
    pub id: u64,
    /// How many lines have it.
    pub lines: u64,
    /// How many values besides the commonest the column has. The more, the less each one says.
    pub rivals: usize,
    /// Where it stands in the line.
    pub start: usize,
    /// It is a number that is only larger than the others.
    pub is_size: bool,
}

#[derive(Default)]
struct Column {
    values: Tally,
    forms: Tally,
    digits: Tally,
}

#[derive(Default)]
struct Tally {
    counts: Vec<(u64, u64)>,
    /// The commonest value, and its count.
    top: (u64, u64),
    total: u64,
    /// How many lines had a value for which `counts` had no room.
    others: u64,
}

impl Group {
    /// Counts a line as `weight` lines, and says whether it is among the first with a rare value.
    /// `in_use` is the number of columns in all groups.
    pub fn add<'a>(
        &mut self,
        tokens: impl Iterator<Item = &'a Token> + Clone,
        weight: u64,
        in_use: &mut usize,
    ) -> bool {
        self.lines += weight;
        if self.columns.is_empty() && self.lines >> (*in_use / COLUMNS_PER_STEP) > 0 {
            self.columns = tokens.clone().take(MOST_COLUMNS).map(|_| Column::default()).collect();
            *in_use += self.columns.len();
        }
        let mut is_new = false;
        for (column, token) in self.columns.iter_mut().zip(tokens) {
            is_new |= column.values.add(token.value, weight) | column.forms.add(token.form, weight);
            is_new |= token.digits > 0 && column.digits.add(token.digits as u64, weight);
        }
        is_new
    }

    /// The oddest of a line's tokens among those that `is_judged` accepts. `key` names the group.
    pub fn oddity<'a>(
        &self,
        key: u64,
        tokens: impl Iterator<Item = &'a Token>,
        is_judged: impl Fn(&Token) -> bool,
    ) -> Option<Oddity> {
        let judged = self.columns.iter().zip(tokens).zip(0..).filter(|((_, it), _)| is_judged(it));
        let found = judged.filter_map(|((column, token), index)| {
            let oddity = column.oddity(token)?;
            Some(Oddity { id: mix(mix(key, index), oddity.id), ..oddity })
        });
        found.min_by_key(Oddity::commonness)
    }
}

impl Oddity {
    /// The lower, the more it stands out.
    pub fn commonness(&self) -> u64 {
        self.lines * self.rivals as u64 * if self.is_size { 8 } else { 1 }
    }
}

impl Column {
    fn oddity(&self, token: &Token) -> Option<Oddity> {
        let judge = |tally: &Tally, value: u64, ratio: u64, is_size: bool| {
            let (lines, rivals) = (tally.count(value), tally.counts.len().max(2) - 1);
            let is_odd = tally.total >= RARE && value != tally.top.0 && tally.is_rare(lines, ratio);
            is_odd.then_some(Oddity { id: value, lines, rivals, start: token.start, is_size })
        };
        let may_be_state = self.values.counts.len() <= STATES
            && self.values.total >= 2 * FEW
            && (token.class == Class::Name && token.form == token.value
                || token.class == Class::Integer && token.digits == 3);
        let digits = token.digits as u64;
        judge(&self.values, token.value, if may_be_state { 1 } else { RARE }, false)
            .or_else(|| judge(&self.forms, token.form, RARE, false))
            .or_else(|| {
                judge(&self.digits, digits, 8 * RARE, true).filter(|_| digits > self.digits.top.0)
            })
    }
}

impl Tally {
    /// Says whether the value is rare so far, and has been seen only a few times.
    fn add(&mut self, value: u64, weight: u64) -> bool {
        // Searching a column of names or counters on every line would only cost time.
        if self.others > 200 && self.others * 2 > self.total {
            return false;
        }
        self.total += weight;
        let count = if let Some((_, count)) = self.counts.iter_mut().find(|it| it.0 == value) {
            *count += weight;
            *count
        } else if self.counts.len() < MOST_VALUES {
            self.counts.push((value, weight));
            weight
        } else {
            self.others += weight;
            return self.others <= 10 * FEW && self.is_rare(1, RARE);
        };
        if count > self.top.1 {
            self.top = (value, count);
        }
        count <= FEW && self.is_rare(count, RARE)
    }

    /// A value that is not listed came after the list was full, or before counting began.
    fn count(&self, value: u64) -> u64 {
        self.counts.iter().find(|it| it.0 == value).map_or(1, |it| it.1)
    }

    fn is_rare(&self, count: u64, ratio: u64) -> bool {
        self.others * 20 <= self.total && count * ratio <= self.top.1
    }
}
