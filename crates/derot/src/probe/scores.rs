//! What the answers come to: accuracies, and the effective length. This is the JSON of `probe`;
//! fields may be added, and never removed or redefined.

use derot_text::text::tokens;
use serde::Serialize;

use super::Outcome;
use super::api::{Api, Client};
use super::tasks::{DEPTHS, Task, Trial};
use crate::rate::Rate;

/// The share of the short-context score that a length must keep, in percent.
pub const KEPT: u64 = 85;
/// Losing fewer right answers than this could always be chance.
const LEAST_RIGHT: u64 = 5;
const LEAST_ACCURACY: f64 = 0.2;
const CHANCE: f64 = 0.05;

#[derive(Serialize)]
pub struct Scores {
    pub model: String,
    pub url: String,
    api: Api,
    pub seed: u64,
    /// Every trial was answered, but for those too long for the server.
    pub complete: bool,
    pub effective_tokens: Option<u64>,
    /// The next length showed no fall, so the true length may be greater.
    pub at_least: bool,
    pub reason: String,
    pub lengths: Vec<Length>,
    pub saved: bool,
}

#[derive(Serialize)]
pub struct Length {
    pub length: u64,
    /// The median of the prompts' sizes by the server's own count.
    pub server_tokens: Option<u64>,
    #[serde(flatten)]
    pub score: Score,
    pub unanswered: u64,
    pub error: Option<String>,
    /// Against the shortest length, on the trials that both answered.
    pub kept: Option<f64>,
    pub state: State,
    pub by_depth: Vec<Part<u8>>,
    pub by_task: Vec<Part<Task>>,
}

#[derive(Serialize)]
pub struct Part<T> {
    pub of: T,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Copy, Serialize)]
pub struct Score {
    pub right: u64,
    pub answered: u64,
    pub accuracy: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Holds,
    Falls,
    /// Lower, but by no more than chance.
    Unclear,
    /// Too few answers, or too few right ones at the shortest length.
    Unknown,
}

impl Scores {
    /// `trials` are in order of length.
    pub fn new(client: &Client<'_>, trials: &[Trial], outcome: &Outcome) -> Self {
        let shortest = trials.first().map_or(0, |trial| trial.length);
        let groups = trials.chunk_by(|a, b| a.length == b.length);
        let lengths: Vec<_> = groups.map(|group| Length::new(group, shortest, outcome)).collect();
        let (effective_tokens, at_least, reason) = conclude(&lengths);
        let is_refused = |it: &Length| outcome.refused.is_some_and(|from| it.length >= from);
        Self {
            model: derot_app::terminal::safe(&client.options.model),
            url: derot_app::terminal::safe(&client.address),
            api: client.api,
            seed: trials.first().map_or(0, |trial| trial.seed),
            complete: lengths.iter().all(|it| it.unanswered == 0 || is_refused(it)),
            effective_tokens,
            at_least,
            reason,
            lengths,
            saved: false,
        }
    }

    pub fn headline(&self) -> String {
        match (self.effective_tokens.map(tokens), self.at_least) {
            (Some(length), true) => format!("Effective length: at least {length}"),
            (Some(length), false) => format!("Effective length: {length}"),
            (None, _) => "This run cannot tell the effective length".to_owned(),
        }
    }

    /// The first length of which the server counted a far smaller share than of the shortest.
    pub fn cut_short(&self) -> Option<&Length> {
        let share = |it: &Length| Some(it.server_tokens? as f64 / it.length as f64);
        let usual = share(self.lengths.first()?)?;
        self.lengths.iter().find(|it| share(it).is_some_and(|share| share < usual * 0.7))
    }
}

impl Length {
    fn new(trials: &[Trial], shortest: u64, outcome: &Outcome) -> Self {
        let answer = |trial: &Trial| outcome.answers.get(trial);
        let score = |fits: &dyn Fn(&Trial) -> bool| {
            Score::of(trials.iter().filter(|it| fits(it)).filter_map(answer).map(|it| it.right))
        };
        let pair = |it: &Trial| {
            Some((answer(&Trial { length: shortest, ..*it })?.right, answer(it)?.right))
        };
        let (kept, state) =
            compare(&trials.iter().filter_map(pair).collect::<Vec<_>>(), trials.len());
        // If a whole task went unanswered at this length, the score may be too high, since the
        // hardest tasks are the likeliest to go unanswered.
        let is_lost = |task: Task| {
            let own = || trials.iter().filter(|it| it.task == task);
            own().all(|it| answer(it).is_none())
                && own().any(|it| answer(&Trial { length: shortest, ..*it }).is_some())
        };
        let is_partial =
            state == State::Holds && trials.iter().any(|it| it.number == 0 && is_lost(it.task));
        let state = if is_partial { State::Unknown } else { state };
        let mut sizes: Vec<_> = trials.iter().filter_map(|it| answer(it)?.tokens).collect();
        sizes.sort_unstable();
        let tasks = trials.iter().filter(|it| it.number == 0).map(|it| it.task);
        let (length, all) = (trials.first().map_or(0, |it| it.length), score(&|_| true));
        Self {
            length,
            server_tokens: sizes.get(sizes.len() / 2).copied(),
            score: all,
            unanswered: trials.len() as u64 - all.answered,
            error: outcome.troubles.get(&length).cloned(),
            kept,
            state,
            by_depth: DEPTHS
                .map(|of| Part { of, score: score(&|it| it.depth() == Some(of)) })
                .into(),
            by_task: tasks.map(|of| Part { of, score: score(&|it| it.task == of) }).collect(),
        }
    }
}

impl Score {
    fn of(marks: impl Iterator<Item = bool>) -> Self {
        let (right, answered) = marks.fold((0, 0), |sum, it| (sum.0 + u64::from(it), sum.1 + 1));
        let rate = Rate::of([(right, answered)].into_iter());
        let (accuracy, low, high) =
            (rate.map(|it| it.value), rate.map(|it| it.low), rate.map(|it| it.high));
        Self { right, answered, accuracy, low, high }
    }

    /// The accuracy and its interval, in percent.
    pub fn shown(&self) -> Option<(String, String)> {
        let [accuracy, low, high] = [self.accuracy?, self.low?, self.high?].map(|it| it * 100.0);
        Some((format!("{accuracy:.0}%"), format!("{low:.0}–{high:.0}")))
    }
}

impl State {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Each pair is a trial's mark at the shortest length, and at this one.
fn compare(pairs: &[(bool, bool)], planned: usize) -> (Option<f64>, State) {
    let count = |pair| pairs.iter().filter(|it| **it == pair).count() as u64;
    let [both, lost, gained] = [(true, true), (true, false), (false, true)].map(count);
    let (short, long) = (both + lost, both + gained);
    if pairs.len() * 2 < planned
        || short < LEAST_RIGHT
        || (short as f64) < LEAST_ACCURACY * pairs.len() as f64
    {
        return (None, State::Unknown);
    }
    let state = match long * 100 >= short * KEPT {
        true => State::Holds,
        false if chance_of(lost, gained) < CHANCE => State::Falls,
        false => State::Unclear,
    };
    (Some(long as f64 / short as f64), state)
}

/// The sign test: how often fair coins would give as few gains.
fn chance_of(lost: u64, gained: u64) -> f64 {
    let n = (lost + gained) as f64;
    let mut log = -n * 2f64.ln();
    let term = |k: u64| {
        let chance = log.exp();
        log += ((n - k as f64) / (k + 1) as f64).ln();
        chance
    };
    (0..=gained).map(term).sum()
}

/// The effective length, whether that is only a lower bound, and why.
fn conclude(lengths: &[Length]) -> (Option<u64>, bool, String) {
    let cannot = |why: String| (None, false, why);
    let [base, _, ..] = lengths else { return cannot("It takes two lengths to compare.".into()) };
    let (short, Score { right, answered, .. }) = (tokens(base.length), base.score);
    if base.state == State::Unknown {
        return cannot(match answered < base.unanswered {
            true => format!(
                "Only {answered} of {} requests were answered at {short}.",
                answered + base.unanswered
            ),
            false => format!(
                "Only {right} of {answered} answers were right at {short}, too few to see a fall from."
            ),
        });
    }
    let fall = lengths.iter().position(|it| it.state == State::Falls);
    let last = lengths.iter().rposition(|it| it.state == State::Holds).unwrap_or(0);
    let (length, name) = (lengths[last].length, |at: usize| tokens(lengths[at].length));
    let keeps = format!("Up to {} it keeps {KEPT}% of its score at {short}", name(last));
    let next = lengths.get(last + 1).map(|next| match next.state {
        State::Unknown => format!("Too few requests were answered at {}.", name(last + 1)),
        State::Unclear => {
            format!("The drop at {} may be chance; more --trials would tell.", name(last + 1))
        }
        _ => String::new(),
    });
    match (fall, next) {
        (Some(fall), _) if fall < last => {
            cannot(format!("The score falls at {} and is back at {}.", name(fall), name(last)))
        }
        (Some(fall), next) => {
            let falls = match last {
                0 => format!("At {} it has under {KEPT}% of its score at {short}.", name(fall)),
                _ => format!("{keeps}; at {} it does not.", name(fall)),
            };
            let reason = format!("{falls} {}", next.unwrap_or_default());
            (Some(length), lengths[last + 1].state == State::Unknown, reason.trim_end().to_owned())
        }
        (None, Some(next)) if last == 0 => cannot(next),
        (None, Some(next)) => (Some(length), true, format!("{keeps}. {next}")),
        (None, None) => (Some(length), true, format!("{keeps}. Nothing longer was tried.")),
    }
}

#[cfg(test)]
mod tests {
    use derot_store::probes::Answer;

    use super::*;

    /// From each length's right answers and answers, out of 40.
    fn found(marks: &[(usize, usize)]) -> (Option<u64>, bool) {
        let (mut outcome, mut lengths) = (Outcome::default(), Vec::new());
        for (length, (right, answered)) in (1..).zip(marks) {
            let trials: Vec<_> =
                (0..40).map(|number| Trial { task: Task::Copy, number, length, seed: 1 }).collect();
            let answer = |it: &Trial| (*it, Answer { right: it.number < *right, tokens: None });
            outcome.answers.extend(trials[..*answered].iter().map(answer));
            lengths.push(Length::new(&trials, 1, &outcome));
        }
        let (length, at_least, _) = conclude(&lengths);
        (length, at_least)
    }

    #[test]
    fn a_length_is_given_only_where_the_answers_bear_it_out() {
        assert_eq!(found(&[(40, 40), (34, 40), (33, 40)]), (Some(2), false));
        assert_eq!(found(&[(40, 40), (40, 40)]), (Some(2), true));
        assert_eq!(found(&[(12, 40), (12, 40), (9, 40)]), (Some(2), true));
        assert_eq!(found(&[(40, 40), (40, 40), (0, 3)]), (Some(2), true));
        assert_eq!(found(&[(40, 40), (20, 20), (0, 40)]), (Some(2), false));
        assert_eq!(found(&[(40, 40), (0, 0), (0, 40)]), (Some(1), true));
        let unclear: [&[_]; 5] = [
            &[(40, 40)],
            &[(6, 40), (0, 40)],
            &[(12, 40), (9, 40)],
            &[(40, 40), (0, 40), (40, 40)],
            &[(9, 9), (40, 40)],
        ];
        unclear.iter().for_each(|marks| assert_eq!(found(marks), (None, false), "{marks:?}"));
    }

    #[test]
    fn the_sign_test_is_the_binomial_tail() {
        assert!((chance_of(5, 0) - 1.0 / 32.0).abs() < 1e-9);
        assert!((chance_of(8, 2) - 56.0 / 1024.0).abs() < 1e-9);
    }
}
