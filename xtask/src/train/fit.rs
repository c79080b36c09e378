//! Logistic regression, by stochastic dual coordinate ascent. The order of samples has a fixed seed,
//! and `libm` does the arithmetic, so the same samples give the same bytes on any machine.

use derot_model::{BUCKETS, Classifier, Ngrams};

const EPOCHS: usize = 15;
/// An n-gram must be in this many samples to get a weight. So nothing is learned of a single prompt.
const MIN_SAMPLES: f64 = 2.0;
/// How many samples' worth of doubt is added to each n-gram's counts.
const SMOOTHING: f64 = 4.0;
/// The weights after those for n-grams: the bias, a second bias for written examples, the facts.
const BIAS: usize = BUCKETS;
const WRITTEN: usize = BUCKETS + 1;
const FACTS: usize = BUCKETS + 2;

pub struct Sample<'a> {
    pub text: &'a Ngrams,
    /// `None` for a written example, which has no surroundings.
    pub facts: Option<&'a [f32]>,
    pub is_yes: bool,
    /// How much it counts, where a real sample counts 1.
    pub weight: f64,
}

pub struct Settings {
    /// How closely the samples are fitted: the inverse of the L2 penalty.
    pub closeness: f64,
    /// Facts are multiplied by this while fitting. The lower it is, the less they can outweigh text.
    pub facts: f64,
}

/// The bytes of a `Classifier`.
pub fn fit(samples: &[Sample<'_>], settings: &Settings) -> Vec<u8> {
    let mut scales = ngram_scales(samples);
    let facts = samples.iter().filter_map(|it| Some(it.facts?.len())).max().unwrap_or(0);
    scales.extend([1.0, 1.0].into_iter().chain(vec![settings.facts; facts]));
    let rows = Vec::from_iter(samples.iter().map(|sample| {
        let text = sample.text.0.iter().map(|(bucket, value)| (*bucket as usize, *value));
        let facts = (FACTS..).zip(sample.facts.unwrap_or_default().iter().copied());
        let biases = [(BIAS, 1.0), (WRITTEN, f32::from(sample.facts.is_none()))];
        let sign = if sample.is_yes { 1.0 } else { -1.0 };
        let scaled = |(at, value): (usize, f32)| (at, sign * scales[at] * f64::from(value));
        Vec::from_iter(text.chain(biases).chain(facts).map(scaled).filter(|it| it.1 != 0.0))
    }));

    // Each sample has a dual variable between 0 and 1, and the weights are always the sum of the
    // rows, each times its variable and its cost.
    let (mut weights, mut duals) = (vec![0.0; scales.len()], vec![0.0; rows.len()]);
    let (mut order, mut random) = (Vec::from_iter(0..rows.len()), fastrand::Rng::with_seed(1));
    for _ in 0..EPOCHS {
        random.shuffle(&mut order);
        for &index in &order {
            let (row, cost) = (&rows[index], settings.closeness * samples[index].weight);
            let margin: f64 = row.iter().map(|(at, value)| weights[*at] * value).sum();
            let curvature = cost * row.iter().map(|(_, value)| value * value).sum::<f64>();
            let dual = best_dual(duals[index], margin, curvature);
            let step = cost * (dual - std::mem::replace(&mut duals[index], dual));
            row.iter().for_each(|(at, value)| weights[*at] += step * value);
        }
    }
    let weights = Vec::from_iter(weights.iter().zip(scales).map(|(a, b)| (a * b) as f32));
    Classifier::encode(&weights[..BUCKETS], weights[BIAS], &weights[FACTS..])
}

/// Finds by bisection the value at which one sample's dual variable equals its chance of error.
fn best_dual(old: f64, margin: f64, curvature: f64) -> f64 {
    let chance = |odds: f64| 1.0 / (1.0 + libm::exp(-odds));
    let (mut low, mut high) = (-margin - curvature * (1.0 - old), -margin + curvature * old);
    for _ in 0..20 {
        let middle = (low + high) / 2.0;
        match middle + margin + curvature * (chance(middle) - old) > 0.0 {
            true => high = middle,
            false => low = middle,
        }
    }
    chance(low)
}

/// Scales each n-gram by how unevenly it falls on yes and no (its naive Bayes log-ratio). With few
/// samples, this keeps words that are merely common from soaking up the weight.
fn ngram_scales(samples: &[Sample<'_>]) -> Vec<f64> {
    let (mut counts, mut totals) = (vec![[0.0; 2]; BUCKETS], [0.0; 2]);
    for sample in samples {
        let side = usize::from(sample.is_yes);
        totals[side] += 1.0;
        sample.text.0.iter().for_each(|(bucket, _)| counts[*bucket as usize][side] += 1.0);
    }
    let doubt = SMOOTHING / samples.len() as f64;
    let scale = |[no, yes]: &[f64; 2]| match no + yes >= MIN_SAMPLES {
        true => libm::log((yes / totals[1] + doubt) / (no / totals[0] + doubt)).abs() + 0.2,
        false => 0.0,
    };
    let scales = Vec::from_iter(counts.iter().map(scale));
    let uses = || counts.iter().map(|[no, yes]| no + yes);
    let squares: f64 = uses().zip(&scales).map(|(uses, scale)| uses * scale * scale).sum();
    let usual = (squares / uses().sum::<f64>()).sqrt();
    scales.into_iter().map(|scale| scale / usual).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learns_words_and_facts_and_gives_the_same_bytes_twice() {
        let things = ["cart", "login", "search", "upload", "menu", "footer"];
        let texts = things.map(|it| ["it crashed on the", "add a"].map(|a| format!("{a} {it}")));
        let ngrams = Vec::from_iter(texts.as_flattened().iter().map(|text| Ngrams::of(text)));
        let sample = |(index, text)| {
            let is_yes = index % 2 == 0;
            Sample { text, facts: Some(if is_yes { &[1.0] } else { &[0.0] }), is_yes, weight: 1.0 }
        };
        let samples = Vec::from_iter(ngrams.iter().enumerate().map(sample));
        let settings = Settings { closeness: 10.0, facts: 0.3 };
        let bytes = fit(&samples, &settings);
        assert_eq!(bytes, fit(&samples, &settings));
        let score = |text, fact| Classifier::new(&bytes).score(&Ngrams::of(text), &[fact]);
        assert!(score("it crashed on the basket", 0.5) > 0.0 && score("add a basket", 0.5) < 0.0);
        assert!(score("basket", 1.0) > score("basket", 0.0));
    }
}
