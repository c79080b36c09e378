//! What the known runners' readers make of an output whose command is not known.

use derot_text::text;

use super::Failure;
use super::output::{Found, Lines, Says};

#[derive(Debug, Default)]
pub struct Survey {
    /// The lines that tell of a failure, counted from 0, in order.
    pub failure_lines: Vec<usize>,
    /// Each once, by its fullest report.
    pub failures: Vec<Failure>,
    pub summary_lines: Vec<usize>,
    pub says_failed: bool,
}

pub fn survey(output: &str) -> Survey {
    let (mut survey, mut found) = (Survey::default(), Vec::<Found>::new());
    for mark in Lines::new(output).marks() {
        match mark.says {
            Says::Found(new) => {
                survey.failure_lines.push(mark.line);
                let is_same = |old: &Found| {
                    old.name
                        .as_ref()
                        .zip(new.name.as_ref())
                        .is_some_and(|(a, b)| a.ends_with(b) || b.ends_with(a))
                };
                match found
                    .iter_mut()
                    .find(|old| **old == new || (old.brief || new.brief) && is_same(old))
                {
                    Some(old) if old.brief && (!new.brief || old.message.is_empty()) => *old = new,
                    Some(_) => {}
                    None => found.push(new),
                }
            }
            Says::Failed { .. } | Says::TaskFailed(_) | Says::Hook { failed: true } => {
                survey.says_failed = true;
                survey.summary_lines.push(mark.line);
            }
            Says::Passed { closes: true } | Says::NoTests => survey.summary_lines.push(mark.line),
            _ => {}
        }
    }
    if !survey.says_failed {
        // With `--nocapture`, a panic that the test expects is printed too.
        let is_expected = |name: &String| output.contains(&format!("{name} - should panic"));
        found.retain(|found| !found.name.as_ref().is_some_and(is_expected));
    }
    survey.says_failed |=
        found.iter().any(|found| found.name.is_some() || found.location.is_some());
    Survey { failures: found.iter().map(Found::failure).collect(), ..survey }
}

impl Failure {
    /// `test_total at cart.py:4: assert 4 == 3`
    pub fn line(&self) -> String {
        let subject = match (&self.name, &self.location) {
            (Some(name), Some(place)) => format!("{name} at {place}: "),
            (Some(subject), None) | (None, Some(subject)) => format!("{subject}: "),
            (None, None) => String::new(),
        };
        text::excerpt(&(subject + &self.message), 400)
    }
}
