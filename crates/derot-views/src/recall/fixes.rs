//! What was done between a failure and the run in which it was gone.

use derot_session::ledger::Fact;
use derot_session::ledger::calls::{Class, Ending, Finished};
use derot_shell::checks::Outcome;
use derot_shell::shell::{Role, Script};
use derot_text::bounded::Latest;
use derot_text::hash;
use serde::{Deserialize, Serialize};

const STEPS_SHOWN: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    /// The call that failed.
    pub call: String,
    pub error: String,
    /// The call in which it was gone, in a few words, and its line.
    pub gone_in: String,
    pub line: Option<u64>,
    /// The last edits and commands since it was last seen, and how many there were.
    pub after: Vec<String>,
    pub steps: u64,
    /// The whole call passed, so all of its earlier failures are gone.
    pub is_whole: bool,
}

/// Hashes of a shell line's commands: those that its exit code shows to have worked, and those that
/// may have caused its failure.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Work {
    proved: Vec<u64>,
    blamed: Vec<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fixes {
    open: Latest<Sighting, 400>,
    steps: Latest<String, STEPS_SHOWN>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sighting {
    call: String,
    fingerprint: u64,
    blamed: Vec<u64>,
    signature: u64,
    error: String,
    /// How many steps had been taken when this failure was last seen, in any call.
    seen: u64,
}

impl Work {
    pub fn of(script: &Script) -> Self {
        let work = |indexes: &[usize]| {
            let steps = indexes.iter().filter_map(|at| script.steps.get(*at));
            let steps = steps.filter(|step| step.role != Role::Look && !step.wiring.filter);
            steps.map(|step| hash::of(format!("{:?} {}", step.dir, step.text))).collect()
        };
        Self { proved: work(&script.exit.proves), blamed: work(&script.exit.blames) }
    }
}

impl Fixes {
    /// Takes the facts of one event, and the work of the command that it ends.
    pub fn observe(&mut self, facts: &[Fact], work: &Work, found: &mut Vec<Fix>) {
        let (mut failures, mut gone, mut is_settled) = (Vec::new(), Vec::new(), true);
        for fact in facts {
            match fact {
                Fact::Edited(edit) if edit.diff.summary.is_empty() => {
                    self.steps.push(format!("edited {}", edit.path))
                }
                Fact::Edited(edit) => {
                    self.steps.push(format!("edited {}: {}", edit.path, edit.diff.summary))
                }
                Fact::Checked(run) => {
                    failures.extend(run.failures.iter().map(|open| &open.failure));
                    gone.extend(run.fixed.iter().map(|open| open.failure.signature));
                    // A pass with the changes stashed, or an unreadable result, fixes nothing.
                    is_settled &= run.outcome == Outcome::Passed && !run.probe;
                }
                Fact::Finished(call) => {
                    if let (Ending::Failed(failure), true) = (&call.ending, failures.is_empty()) {
                        failures.push(failure);
                    }
                    let passed =
                        is_settled && call.ending == Ending::Fine && call.class != Class::Wait;
                    let is_within = |old: &Sighting| {
                        !old.blamed.is_empty()
                            && old.blamed.iter().all(|it| work.proved.contains(it))
                    };
                    let is_gone = |old: &Sighting| {
                        gone.contains(&old.signature)
                            || passed && (old.fingerprint == call.fingerprint || is_within(old))
                    };
                    while let Some(old) = self.open.take(is_gone) {
                        // A line such as `npm install x && node app.js` contains the fix as well as
                        // the command that failed.
                        let has_remedy = is_within(&old) && work.proved.len() > old.blamed.len();
                        let mut fix = self.fix(old, call, passed);
                        if has_remedy {
                            fix.after.push(format!("ran {}", call.label));
                            fix.steps += 1;
                        }
                        found.push(fix);
                    }
                    for failure in failures.drain(..) {
                        let (signature, seen) = (failure.signature, self.steps.total());
                        for old in self.open.iter_mut().filter(|old| old.signature == signature) {
                            old.seen = seen;
                        }
                        let name = failure.name.as_ref().map(|name| format!("{name}: "));
                        self.open.push(Sighting {
                            call: call.mark.call.clone().unwrap_or_default(),
                            fingerprint: call.fingerprint,
                            blamed: work.blamed.clone(),
                            signature,
                            error: name.unwrap_or_default() + &failure.message,
                            seen,
                        });
                    }
                    if call.class == Class::Other && passed {
                        self.steps.push(format!("ran {}", call.label));
                    }
                }
                _ => {}
            }
        }
    }

    fn fix(&self, old: Sighting, passing: &Finished, is_whole: bool) -> Fix {
        let steps = self.steps.total() - old.seen;
        let after = self.steps[self.steps.len().saturating_sub(steps as usize)..].to_vec();
        let (gone_in, line) = (passing.label.clone(), passing.mark.place.line);
        Fix { call: old.call, error: old.error, gone_in, line, after, steps, is_whole }
    }
}
