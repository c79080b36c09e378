//! How a prompt reacts to the agent's work, by the learned models.
//!
//! Each threshold is in log-odds. `cargo xtask train` prints what they give on owners left out.

use derot_model::{Classifier, Ngrams};
use serde::{Deserialize, Serialize};

const FAILURE: f32 = -0.5;
const CORRECTION: f32 = -1.8;
const AGAIN: f32 = -2.0;
const SOLVED: f32 = -2.0;
/// For the words alone, which describe a problem whether or not the agent has worked on it.
const PROBLEM: f32 = 2.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reaction {
    /// Anything that is none of the others.
    Other,
    /// It describes a problem that the agent has not worked on.
    Problem,
    /// The agent's work does not work.
    Failure,
    /// A failure too: a fix did not help.
    Again,
    /// The agent did the wrong thing.
    Correction,
    /// It works now.
    Solved,
}

#[derive(Clone, Copy)]
pub struct Models<'a> {
    pub failure: Classifier<'a>,
    pub correction: Classifier<'a>,
    pub again: Classifier<'a>,
    pub solved: Classifier<'a>,
}

/// How much the latest prompts have been about problems, from 0 to 1. A fix can fail only after one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    latest: f32,
    lately: f32,
}

/// Each model's log-odds for one prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub failure: f32,
    pub correction: f32,
    pub again: f32,
    pub solved: f32,
    /// The words' part of `failure`.
    pub problem: f32,
}

impl Models<'_> {
    pub fn shipped() -> Models<'static> {
        use derot_model::{AGAIN, CORRECTION, FAILURE, SOLVED};
        Models { failure: FAILURE, correction: CORRECTION, again: AGAIN, solved: SOLVED }
    }

    pub fn score(&self, text: &Ngrams, facts: &[f32], before: Trouble) -> Scores {
        let problem = self.failure.score_text(text);
        Scores {
            failure: problem + self.failure.score_facts(facts),
            correction: self.correction.score(text, facts),
            again: self.again.score(text, &before.added_to(facts)),
            solved: self.solved.score(text, &[]),
            problem,
        }
    }
}

impl Trouble {
    /// The facts for the model of failed fixes.
    pub fn added_to(self, facts: &[f32]) -> Vec<f32> {
        [facts, &[2.0 * self.latest, 2.0 * self.lately]].concat()
    }

    #[must_use]
    pub fn after(self, scores: &Scores) -> Self {
        let latest = (0.5 + scores.failure.max(scores.problem - PROBLEM) / 6.0).clamp(0.0, 1.0);
        Self { latest, lately: (self.lately + latest) / 2.0 }
    }
}

impl Scores {
    /// With no `has_worked`, the agent has done nothing yet that could be pushed back on.
    pub fn reaction(&self, has_worked: bool) -> Reaction {
        let (failure, correction) = (self.failure - FAILURE, self.correction - CORRECTION);
        match () {
            () if has_worked && self.again >= AGAIN && failure >= -1.0 => Reaction::Again,
            () if has_worked && correction >= failure.max(0.0) => Reaction::Correction,
            () if has_worked && failure >= 0.0 => Reaction::Failure,
            () if self.solved >= SOLVED => Reaction::Solved,
            () if self.problem >= PROBLEM => Reaction::Problem,
            () => Reaction::Other,
        }
    }
}

impl Reaction {
    pub fn is_pushback(self) -> bool {
        matches!(self, Self::Failure | Self::Again | Self::Correction)
    }
}
