//! How a prompt reacts to the agent's work, by the learned models.
//!
//! Each threshold is in log-odds. `cargo xtask train` prints what they give on owners left out.

use derot_model::{Classifier, Ngrams};
use serde::{Deserialize, Serialize};

use super::likeness::Sketch;

const FAILURE: f32 = -0.5;
const CORRECTION: f32 = -1.5;
const AGAIN: f32 = -1.5;
const SOLVED: f32 = -2.0;
/// For the words alone, which describe a problem whether or not the agent has worked on it.
const PROBLEM: f32 = 2.5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reaction {
    /// Anything that is none of the others.
    #[default]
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

/// What the prompts so far have said of problems. A fix can fail only after one was reported.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// How much the latest prompt was about a problem, from 0 to 1, and a fading mean of that.
    latest: f32,
    lately: f32,
    /// The words of the latest prompt that was about one.
    symptom: Sketch,
}

/// A prompt, as the models see it.
pub struct Features {
    pub ngrams: Ngrams,
    pub words: Sketch,
    /// Numbers about what the log shows around it.
    pub facts: Vec<f32>,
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

    pub fn score(&self, prompt: &Features, before: &Trouble) -> Scores {
        let Features { ngrams, facts, .. } = prompt;
        let problem = self.failure.score_text(ngrams);
        let failure = problem + self.failure.score_facts(facts);
        Scores {
            failure,
            correction: self.correction.score(ngrams, facts),
            again: self.again.score(ngrams, &before.facts(prompt, failure)),
            solved: self.solved.score(ngrams, &[]),
            problem,
        }
    }
}

impl Trouble {
    /// The facts for the model of failed fixes. Those added here are scaled up, so that training
    /// trusts them more than the others.
    pub fn facts(&self, prompt: &Features, failure: f32) -> Vec<f32> {
        let same_words = prompt.words.overlap(&self.symptom);
        let added = [self.latest, self.lately, 2.0 * same_words, 2.0 * level(failure)];
        prompt.facts.iter().copied().chain(added.map(|fact| 2.0 * fact)).collect()
    }

    pub fn follow(&mut self, words: &Sketch, scores: &Scores) {
        let odds = (scores.failure - FAILURE).max(scores.problem - PROBLEM);
        self.latest = level(odds);
        self.lately = (self.lately + self.latest) / 2.0;
        if odds >= 0.0 {
            self.symptom = words.clone();
        }
    }
}

/// Log-odds as a number from 0 to 1. Unlike a sigmoid, it is the same on every platform.
fn level(odds: f32) -> f32 {
    (0.5 + odds / 6.0).clamp(0.0, 1.0)
}

impl Scores {
    /// With no `may_object`, the prompt is known to be no pushback, as before the agent has worked.
    pub fn reaction(&self, may_object: bool) -> Reaction {
        let (failure, correction) = (self.failure - FAILURE, self.correction - CORRECTION);
        match () {
            () if may_object && self.again >= AGAIN && failure >= -1.5 => Reaction::Again,
            () if may_object && correction >= failure.max(0.0) => Reaction::Correction,
            () if may_object && failure >= 0.0 => Reaction::Failure,
            () if self.solved >= SOLVED => Reaction::Solved,
            () if self.problem >= PROBLEM => Reaction::Problem,
            () => Reaction::Other,
        }
    }
}

impl Reaction {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Other => "no pushback",
            Self::Problem => "a new problem",
            Self::Failure => "a first report of a failure",
            Self::Again => "a report of a failed fix",
            Self::Correction => "a correction",
            Self::Solved => "a report of success",
        }
    }
}
