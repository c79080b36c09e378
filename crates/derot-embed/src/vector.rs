//! A text's direction, in one byte for each dimension.

pub const DIMENSIONS: usize = 384;

/// Its length is `LENGTH`, but for rounding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Vector([i8; DIMENSIONS]);

/// The model puts hardly ever more than a quarter of a vector's length into one dimension, so at this
/// length each fits a byte.
const LENGTH: f32 = 500.0;

impl Vector {
    /// From the model's output, which has `DIMENSIONS` numbers for each token.
    pub(crate) fn mean_of(states: &[f32]) -> Self {
        let mut sum = [0.0; DIMENSIONS];
        for state in states.chunks_exact(DIMENSIONS) {
            sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        let length = sum.iter().map(|it| it * it).sum::<f32>().sqrt();
        Self(sum.map(|it| (it / length * LENGTH).round() as i8))
    }

    /// The cosine: near 1 for the same meaning, and under 0.2 for unrelated texts.
    pub fn similarity(&self, other: &Self) -> f32 {
        self.similarity_to_bytes(&other.to_bytes())
    }

    /// `similarity` to a stored vector.
    pub fn similarity_to_bytes(&self, other: &[u8]) -> f32 {
        let products = self.0.iter().zip(other);
        let sum: i32 = products.map(|(a, b)| i32::from(*a) * i32::from(b.cast_signed())).sum();
        sum as f32 / (LENGTH * LENGTH)
    }

    pub fn to_bytes(&self) -> [u8; DIMENSIONS] {
        self.0.map(i8::cast_unsigned)
    }
}

#[cfg(test)]
mod tests {
    use super::{DIMENSIONS, Vector};

    fn wave(step: f32, height: f32) -> Vec<f32> {
        (0..DIMENSIONS).map(|at| (at as f32 * step).sin() * height).collect()
    }

    #[test]
    fn similarity_is_the_cosine_of_the_tokens_means() {
        let one = Vector::mean_of(&wave(1.0, 1.0));
        let to = |states: &[f32]| (one.similarity(&Vector::mean_of(states)) * 10.0).round();
        assert_eq!(to(&wave(1.0, 30.0)), 10.0);
        assert_eq!(to(&wave(1.0, -1.0)), -10.0);
        assert_eq!(to(&wave(2.0, 1.0)), 0.0);
        assert_eq!(to(&[wave(1.0, 1.0), wave(2.0, 1.0)].concat()), 7.0);
    }
}
