//! Whether verdicts spare runs that succeeded, and whether findings predict failure.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;

use super::report::Report;
use super::table::{self, Share, with_interval};
use crate::derot::Derot;

const FOLDS: usize = 10;
const SHUFFLES: usize = 10;

struct Run {
    failed: bool,
    /// The logarithms of the peak, of the faults found, and of those with the previews.
    features: [f64; 3],
}

pub fn run(derot: &Derot, corpus: &Path) -> Result<bool> {
    let list = fs::read_to_string(corpus.join("outcomes.tsv")).context("outcomes.tsv")?;
    let (mut runs, mut shares) = (Vec::new(), [[Share::default(); 3]; 2]);
    for (file, outcome) in list.lines().skip(1).filter_map(|line| line.split_once('\t')) {
        let (report, failed) =
            (Report::of(derot, &corpus.join(file).canonicalize()?)?, outcome != "resolved");
        let faults = || report.findings.iter().filter(|it| it.kind == "fault");
        let [handed_off, active, with_previews] = &mut shares[usize::from(failed)];
        handed_off.count(report.verdict == "hand-off");
        active.count(faults().any(|it| it.active && !it.preview));
        with_previews.count(faults().any(|it| it.active));
        let counts = [
            report.context.peak.unwrap_or(0) as usize,
            faults().filter(|it| !it.preview).count(),
            report.findings.len(),
        ];
        runs.push(Run { failed, features: counts.map(|count| (count as f64).ln_1p()) });
    }
    let names =
        ["`hand-off` (target 2%)", "An active fault (target 15%)", "The same, with previews"];
    let row = |at: usize| {
        vec![names[at].to_owned(), shares[0][at].to_string(), shares[1][at].to_string()]
    };
    table::print("Outcomes", &["At the end", "Resolved", "Unresolved"], &[0, 1, 2].map(row));

    let alone = |at: usize| runs.iter().map(|run| run.features[at]).collect::<Vec<_>>();
    let scores = [
        ("Peak context", alone(0)),
        ("Faults", alone(1)),
        ("All findings, with previews", alone(2)),
        ("Peak and faults", held_out(&runs, 1)),
        ("Peak and all findings", held_out(&runs, 2)),
    ];
    let row = |(name, own): &(&str, Vec<f64>)| {
        let gain =
            |sample: &[usize]| auroc(&runs, own, sample) - auroc(&runs, &scores[0].1, sample);
        vec![
            (*name).to_owned(),
            with_interval(runs.len(), |it| auroc(&runs, own, it)),
            with_interval(runs.len(), gain),
        ]
    };
    let columns = ["Predictor of failure", "AUROC (95% interval)", "Over peak alone"];
    table::print("Prediction", &columns, &scores.iter().map(row).collect::<Vec<_>>());
    let [handed_off, active, _] = shares[0];
    Ok(handed_off.part * 100 <= handed_off.whole * 2 && active.part * 100 <= active.whole * 15)
}

/// Each run's score by a logistic model of the peak and one more feature, fitted without that run.
fn held_out(runs: &[Run], feature: usize) -> Vec<f64> {
    let mean = runs.iter().map(|run| run.features[0]).sum::<f64>() / runs.len() as f64;
    let inputs = |run: &Run| [1.0, run.features[0] - mean, run.features[feature]];
    let score = |weights: [f64; 3], run: &Run| {
        weights.iter().zip(inputs(run)).map(|(w, x)| w * x).sum::<f64>()
    };
    let (mut scores, mut order) = (vec![0.0; runs.len()], (0..runs.len()).collect::<Vec<_>>());
    let mut rng = Rng::with_seed(1);
    for _ in 0..SHUFFLES {
        rng.shuffle(&mut order);
        // Each fold gets its share of the failures.
        order.sort_by_key(|at| runs[*at].failed);
        for fold in 0..FOLDS {
            let part = |is_held: bool| {
                (0..)
                    .zip(&order)
                    .filter(move |(n, _)| (n % FOLDS == fold) == is_held)
                    .map(|(_, at)| *at)
            };
            let mut weights = [0.0; 3];
            for _ in 0..300 {
                let old = weights;
                for run in part(false).map(|at| &runs[at]) {
                    let error =
                        f64::from(u8::from(run.failed)) - 1.0 / (1.0 + (-score(old, run)).exp());
                    weights
                        .iter_mut()
                        .zip(inputs(run))
                        .for_each(|(w, x)| *w += 2.0 * error * x / runs.len() as f64);
                }
            }
            part(true).for_each(|at| scores[at] += score(weights, &runs[at]));
        }
    }
    scores
}

/// The chance that a failed run of the sample scores above a resolved one; a tie counts half.
fn auroc(runs: &[Run], scores: &[f64], sample: &[usize]) -> f64 {
    let of = |failed: bool| {
        sample
            .iter()
            .filter(|at| runs[**at].failed == failed)
            .map(|at| scores[*at])
            .collect::<Vec<_>>()
    };
    let (failed, mut resolved) = (of(true), of(false));
    resolved.sort_by(f64::total_cmp);
    let halves = |score: &f64| {
        resolved.partition_point(|it| it < score) + resolved.partition_point(|it| it <= score)
    };
    failed.iter().map(halves).sum::<usize>() as f64
        / (2 * failed.len() * resolved.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_that_tells_failure_is_learned_and_ties_count_half() {
        let run = |n: usize| Run { failed: n % 2 == 1, features: [1.0, (n % 2) as f64, 0.0] };
        let (runs, all): (Vec<_>, Vec<_>) = (0..40).map(|n| (run(n), n)).unzip();
        assert_eq!(auroc(&runs, &held_out(&runs, 1), &all), 1.0);
        assert_eq!(auroc(&runs, &[7.0; 40], &all), 0.5);
    }
}
