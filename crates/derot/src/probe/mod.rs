//! Measures where a model degrades: asks the questions, shortest first, and keeps each answer.
//!
//! Invariant: only a model's reply is marked. Whatever else goes wrong leaves a trial unanswered.

pub mod api;
mod filler;
pub mod scores;
pub mod show;
pub mod tasks;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use derot_store::probes::{Answer, Recorder};

use api::{Client, Reply, Trouble};
use tasks::Trial;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const TRIES: u32 = 4;
/// The number of tries when the server says how long to wait.
const TOLD_TRIES: u32 = 6;
const WORTH_SAYING: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// After so many failures in a row a length is given up, and after twice as many the run.
const STREAK: usize = 3;

#[derive(Default)]
pub struct Outcome {
    pub answers: HashMap<Trial, Answer>,
    /// The latest cause, for each length at which a trial failed.
    pub troubles: HashMap<u64, String>,
    /// The server takes no prompt this long.
    pub refused: Option<u64>,
}

#[derive(Default)]
struct Progress {
    outcome: Outcome,
    next: usize,
    streak: usize,
    given_up: u64,
    /// No job sends a request before this time.
    not_before: Option<Instant>,
}

pub struct Probe<'a> {
    client: &'a Client<'a>,
    recorder: Option<&'a Recorder>,
    /// The shortest first.
    trials: &'a [Trial],
    progress: Mutex<Progress>,
}

impl<'a> Probe<'a> {
    pub fn new(
        client: &'a Client<'a>,
        recorder: Option<&'a Recorder>,
        trials: &'a [Trial],
        known: Outcome,
    ) -> Self {
        Self {
            client,
            recorder,
            trials,
            progress: Mutex::new(Progress { outcome: known, ..Progress::default() }),
        }
    }

    pub fn run(self, jobs: u8, done: &AtomicU64) -> Outcome {
        std::thread::scope(|scope| {
            for _ in 0..jobs {
                scope.spawn(|| {
                    while let Some(trial) = self.take() {
                        self.settle(trial, self.answer(trial));
                        done.fetch_add(1, Relaxed);
                    }
                });
            }
        });
        std::mem::take(&mut self.progress().outcome)
    }

    fn take(&self) -> Option<Trial> {
        let mut progress = self.progress();
        let at = progress.next
            + self.trials[progress.next..].iter().position(|it| it.length > progress.given_up)?;
        progress.next = at + 1;
        Some(self.trials[at])
    }

    fn answer(&self, trial: Trial) -> Result<Answer, Trouble> {
        let question = trial.question();
        let reply = self.ask(&question.messages)?;
        let right = question.is_right(&reply.text);
        if reply.is_cut && !right && !reply.loops() {
            return Err(Trouble::Request(
                "the reply was cut off before its answer; raise --max-reply".to_owned(),
            ));
        }
        Ok(Answer { right, tokens: reply.tokens })
    }

    fn ask(&self, messages: &[String]) -> Result<Reply, Trouble> {
        let mut tries = 0;
        loop {
            while let Some(wait) = self.wait() {
                std::thread::sleep(wait);
            }
            tries += 1;
            let (cause, told) = match self.client.ask(messages) {
                Err(Trouble::Passing(cause, told)) => (cause, told),
                settled => return settled,
            };
            if let Some(wait) = told.filter(|wait| *wait > LONGEST_WAIT) {
                return Err(Trouble::Fatal(format!(
                    "{cause}; it asks for a wait of {} min",
                    wait.as_secs() / 60
                )));
            }
            if let Some(wait) = told.filter(|wait| *wait >= WORTH_SAYING) {
                derot_app::terminal::note(&format!(
                    "{cause}; waiting {} s, as it asks",
                    wait.as_secs()
                ));
            }
            let is_last = tries >= if told.is_some() { TOLD_TRIES } else { TRIES };
            let pause = told.or((!is_last).then(|| FIRST_PAUSE * (1 << (tries - 1))));
            let mut progress = self.progress();
            progress.not_before =
                progress.not_before.max(pause.map(|pause| Instant::now() + pause));
            if is_last {
                return Err(Trouble::Request(cause));
            }
        }
    }

    fn wait(&self) -> Option<Duration> {
        self.progress().not_before?.checked_duration_since(Instant::now())
    }

    fn settle(&self, trial: Trial, result: Result<Answer, Trouble>) {
        let mut progress = self.progress();
        let (cause, is_end) = match result {
            Ok(answer) => {
                progress.streak = 0;
                progress.outcome.answers.insert(trial, answer);
                // Stop if the answer cannot be saved: further answers would cost tokens, and be
                // lost too.
                match self.recorder.map(|it| it.add(trial.id(), answer)) {
                    Some(Err(error)) => (error.to_string(), true),
                    _ => return,
                }
            }
            Err(Trouble::Fatal(cause)) => (cause, true),
            Err(Trouble::TooLong(cause)) => {
                let refused = &mut progress.outcome.refused;
                *refused = Some(refused.map_or(trial.length, |it| it.min(trial.length)));
                (cause, true)
            }
            Err(Trouble::Request(cause) | Trouble::Passing(cause, _)) => {
                progress.streak += 1;
                let most = if progress.outcome.answers.is_empty() { STREAK } else { 2 * STREAK };
                (cause, progress.streak >= most)
            }
        };
        progress.outcome.troubles.insert(trial.length, cause);
        if is_end {
            progress.given_up = u64::MAX;
        } else if progress.streak >= STREAK {
            progress.given_up = progress.given_up.max(trial.length);
        }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
