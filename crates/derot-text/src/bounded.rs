//! A list that keeps its latest items and counts the rest.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Latest<T, const N: usize> {
    items: Vec<T>,
    dropped: u64,
}

impl<T, const N: usize> Latest<T, N> {
    pub fn push(&mut self, item: T) {
        if self.items.len() >= N {
            self.items.remove(0);
            self.dropped += 1;
        }
        self.items.push(item);
    }

    /// Removes and returns the oldest item that fits.
    pub fn take(&mut self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let at = self.items.iter().position(fits)?;
        Some(self.items.remove(at))
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Drops all but the latest `count`, which still count.
    pub fn keep_last(&mut self, count: usize) {
        self.dropped += self.items.drain(..self.items.len().saturating_sub(count)).len() as u64;
    }

    pub fn into_vec(self) -> Vec<T> {
        self.items
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Kept and dropped together.
    pub fn total(&self) -> u64 {
        self.dropped + self.items.len() as u64
    }
}

impl<T: PartialEq, const N: usize> Latest<T, N> {
    /// Adds the items that it does not hold yet.
    pub fn add_missing(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            if !self.contains(&item) {
                self.push(item);
            }
        }
    }
}

impl<T, const N: usize> Default for Latest<T, N> {
    fn default() -> Self {
        Self { items: Vec::new(), dropped: 0 }
    }
}

impl<T, const N: usize> Deref for Latest<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T, const N: usize> DerefMut for Latest<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}
