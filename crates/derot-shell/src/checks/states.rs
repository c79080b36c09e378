//! Which steps ran and succeeded, worked out from exit codes and how the steps are joined.

use crate::shell::wiring::{Fails, Prints, Status};
use crate::shell::{Role, Script};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum StepState {
    Unknown,
    Started,
    Succeeded,
    Failed,
    /// Ended by a timeout or a signal.
    Killed,
    Skipped,
}

pub(super) struct StepStates<'a> {
    script: &'a Script,
    lines: &'a [&'a str],
    states: Vec<StepState>,
    /// Each known code other than zero, with the steps that it may have come from.
    failures: Vec<(i32, &'a Status)>,
    /// The line at which each `echo` of a fixed text was seen.
    pub markers: Vec<Option<usize>>,
}

impl<'a> StepStates<'a> {
    pub fn new(script: &'a Script, lines: &'a [&'a str], exit: Option<i32>) -> Self {
        let count = script.steps.len();
        let mut this = Self {
            script,
            lines,
            states: vec![StepState::Unknown; count],
            failures: Vec::new(),
            markers: vec![None; count],
        };
        let reported = script.reports.iter().filter_map(|report| {
            let is_alone =
                script.reports.iter().filter(|other| other.text == report.text).count() == 1;
            let mut rests = lines.iter().rev().filter_map(|line| line.strip_prefix(&report.text));
            let code = match (is_alone, report.has_code) {
                (false, _) => None,
                (true, false) => rests.any(str::is_empty).then_some(1),
                (true, true) if report.text.is_empty() => {
                    rests.find_map(|rest| rest.parse::<u8>().ok()).map(i32::from)
                }
                (true, true) => rests.find_map(|rest| {
                    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
                }),
            };
            Some((code?, &report.status))
        });
        for (code, status) in reported.chain(exit.map(|code| (code, &script.exit))) {
            match code {
                0 => status.proves.iter().for_each(|step| this.set(*step, StepState::Succeeded)),
                _ => this.failures.push((code, status)),
            }
        }
        this.find_markers();
        this
    }

    pub fn of(&self, step: usize) -> StepState {
        self.states.get(step).copied().unwrap_or(StepState::Unknown)
    }

    /// Records a state that is not yet settled. A step that ran shows that those before it succeeded.
    pub fn set(&mut self, step: usize, state: StepState) {
        let Some(found) = self.script.steps.get(step) else { return };
        if matches!(self.of(step), StepState::Unknown | StepState::Started) {
            self.states[step] = state;
        }
        for earlier in &found.wiring.after {
            if let Some(slot) = self.states.get_mut(*earlier) {
                *slot = StepState::Succeeded;
            }
        }
    }

    /// Pins each failing code on its step where only one is left, and skips what depended on it.
    pub fn settle(&mut self) {
        for (code, status) in self.failures.clone() {
            self.skip_dependants();
            let suspects = self.suspects(status);
            let complained = self.complainer(&suspects);
            match (suspects.as_slice(), complained) {
                _ if is_kill(code) => {
                    suspects.iter().for_each(|step| self.states[*step] = StepState::Killed)
                }
                ([step], _) | (_, Some(step)) => self.set(*step, StepState::Failed),
                _ => {}
            }
        }
        self.skip_dependants();
    }

    /// The first of `steps` that fails only aloud, and has.
    pub fn complainer<'s>(&self, steps: &'s [usize]) -> Option<&'s usize> {
        steps.iter().find(|index| {
            self.script
                .steps
                .get(**index)
                .is_some_and(|step| step.wiring.fails == Fails::Aloud && self.complains(&step.text))
        })
    }

    /// Whether a failing code may be this step's.
    pub fn is_suspect(&self, step: usize) -> bool {
        self.failures.iter().any(|(_, status)| status.blames.contains(&step))
            && !matches!(self.of(step), StepState::Succeeded | StepState::Skipped)
    }

    /// The steps that may have caused a failing status.
    pub fn suspects(&self, status: &Status) -> Vec<usize> {
        let may_have = |index: &usize| {
            let Some(step) = self.script.steps.get(*index) else { return false };
            !matches!(self.of(*index), StepState::Succeeded | StepState::Skipped)
                && match step.wiring.fails {
                    Fails::May | Fails::Answers => true,
                    Fails::Seldom => false,
                    Fails::Aloud => self.complains(&step.text),
                }
        };
        status.blames.iter().copied().filter(may_have).collect()
    }

    /// The first of the steps at the end that are all known not to have done their work.
    pub fn stopped_at(&self) -> Option<usize> {
        let steps = &self.script.steps;
        // In `a && b`, a failure means that `b` failed or never ran.
        let last_failed = self.failures.iter().any(|(code, status)| {
            !is_kill(*code)
                && status.proves.last().is_some_and(|last| last + 1 == steps.len())
                && status.blames == status.proves
        });
        let did_nothing = |index: usize| {
            let state = self.of(index);
            let failed = state == StepState::Failed
                || last_failed && index + 1 == steps.len() && state != StepState::Succeeded;
            state == StepState::Skipped
                || failed
                    && match &steps[index].role {
                        Role::Switch { .. } | Role::Unstash => {
                            !self.lines.iter().any(|line| line.starts_with("CONFLICT"))
                        }
                        Role::Edit(writes) => writes.len() <= 1,
                        Role::Revert(_) | Role::Stash | Role::Commit { .. } | Role::Push => true,
                        _ => false,
                    }
        };
        (0..steps.len()).rev().take_while(|index| did_nothing(*index)).last()
    }

    fn skip_dependants(&mut self) {
        for (index, step) in self.script.steps.iter().enumerate() {
            let blocked =
                step.wiring.after.iter().any(|earlier| {
                    matches!(self.of(*earlier), StepState::Failed | StepState::Skipped)
                });
            if blocked && self.of(index) == StepState::Unknown {
                self.states[index] = StepState::Skipped;
            }
        }
    }

    fn find_markers(&mut self) {
        let mut from = 0;
        for (index, step) in self.script.steps.iter().enumerate() {
            let Prints::Line(text) = &step.wiring.prints else { continue };
            let Some(offset) = self.lines[from..].iter().position(|line| line.trim() == text)
            else {
                continue;
            };
            self.markers[index] = Some(from + offset);
            from += offset + 1;
            let twins =
                self.script.steps.iter().filter(|other| other.wiring.prints == step.wiring.prints);
            // A rule of dashes, or a word such as `OK`, could be anyone's.
            if twins.count() == 1
                && text.contains(char::is_alphabetic)
                && !matches!(text.as_str(), "PASS" | "FAIL")
            {
                self.set(index, StepState::Succeeded);
            }
        }
    }

    /// Whether the output has a line such as `cd: no such file` for this command.
    fn complains(&self, command: &str) -> bool {
        let program = command.split(' ').next().unwrap_or_default();
        let edges = self.lines.iter().take(50).chain(self.lines.iter().rev().take(50));
        edges.into_iter().any(|line| {
            let mut speakers = line
                .split(':')
                .take(3)
                .map(|part| part.trim().rsplit('/').next().unwrap_or_default());
            line.contains(": ") && speakers.any(|speaker| speaker == program)
                || matches!(program, "." | "source") && line.contains("o such file")
        })
    }
}

/// `timeout`'s code, or a signal that is not a crash.
fn is_kill(code: i32) -> bool {
    matches!(code, ..0 | 124 | 129..=131 | 137 | 141..=144)
}
