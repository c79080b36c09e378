//! A yes-or-no linear model, read in place from its bytes so that only the weights in use are loaded.
//!
//! The format is one signed byte for each of `BUCKETS`, and then little-endian `f32`s: the scale of
//! those bytes, the bias, and a weight for each fact.

use crate::{BUCKETS, Ngrams};

#[derive(Debug, Clone, Copy)]
pub struct Classifier<'a>(&'a [u8]);

impl<'a> Classifier<'a> {
    /// Weights that are missing count as zero, so a new model can start as an empty file.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The bytes of a model with these weights.
    pub fn encode(ngrams: &[f32], bias: f32, facts: &[f32]) -> Vec<u8> {
        let largest = ngrams.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
        let scale = largest / f32::from(i8::MAX);
        let bytes = ngrams.iter().map(|weight| (weight / scale).round() as i8 as u8);
        let numbers = [scale, bias].into_iter().chain(facts.iter().copied());
        bytes.chain(numbers.flat_map(f32::to_le_bytes)).collect()
    }

    /// The log-odds of a yes. `facts` are numbers about the text's surroundings, in the order in which
    /// the model was trained on them.
    pub fn score(&self, text: &Ngrams, facts: &[f32]) -> f32 {
        self.score_text(text) + self.score_facts(facts)
    }

    /// The text's part of the score.
    pub fn score_text(&self, text: &Ngrams) -> f32 {
        let weight = |bucket: u32| self.0.get(bucket as usize).map_or(0, |byte| *byte as i8);
        let sum: f32 = text.0.iter().map(|(at, value)| f32::from(weight(*at)) * value).sum();
        sum * self.numbers().next().unwrap_or_default()
    }

    /// The rest of the score, with the bias.
    pub fn score_facts(&self, facts: &[f32]) -> f32 {
        self.numbers().skip(1).zip([1.0].iter().chain(facts)).map(|(a, b)| a * b).sum()
    }

    fn numbers(&self) -> impl Iterator<Item = f32> {
        let (numbers, _) = self.0.get(BUCKETS..).unwrap_or_default().as_chunks();
        numbers.iter().copied().map(f32::from_le_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_survive_encoding() {
        let mut weights = vec![0.0; BUCKETS];
        (weights[7], weights[BUCKETS - 1]) = (-4.0, 1.5);
        let bytes = Classifier::encode(&weights, 0.25, &[2.0, -1.0]);
        let text = Ngrams(vec![(7, 0.5), (9, 1.0), (BUCKETS as u32 - 1, 2.0)]);
        let score = Classifier::new(&bytes).score(&text, &[1.0, 0.5]);
        assert!((score - (-2.0 + 3.0 + 0.25 + 2.0 - 0.5)).abs() < 0.05, "{score}");
    }
}
