//! Reads a finished command line: joins what its syntax, exit code and output each know.

use std::borrow::Cow;
use std::ops::Range;

use derot_text::{secrets, text};

use super::attribute::{self, Candidate};
use super::cause::{self, Rank};
use super::output::{Lines, Mark, Says};
use super::states::{StepState, StepStates};
use super::verdict::Evidence;
use super::{Check, CheckKind, Commit, Outcome, Reading, Run, commits};
use crate::shell::wiring::{Fails, Filter, Prints, Stderr, View};
use crate::shell::{Role, Script, Step};

/// Of a longer output, only this much of each end is read.
const EDGE_BYTES: usize = 2 << 20;

/// `exit` is `None` when it is not known, or the command has not ended.
pub fn read(script: &Script, output: &str, exit: Option<i32>) -> Reading {
    let has_checks = script
        .steps
        .iter()
        .any(|step| matches!(step.role, Role::Check(_) | Role::Commit { .. } | Role::Push));
    if !has_checks && exit.is_none_or(|code| code == 0) {
        return Reading::default();
    }
    let text = readable(output, if has_checks { EDGE_BYTES } else { 2048 });
    // Single lines of it are quoted, and a secret may be on another line than its name.
    let text = secrets::mask_by_line(&text);
    let lines = Lines::new(&text);
    let mut states = StepStates::new(script, &lines.raw, exit);
    let mut reading = Reading::default();
    if has_checks {
        let announced = announce(script, &lines, &mut states);
        reading.runs = runs(script, &lines, &mut states, exit.is_some());
        reading.commits = made(script, &lines, &states, exit.is_some(), announced);
    } else {
        states.settle();
    }
    if exit.is_some_and(|code| code != 0) || has_checks {
        reading.stopped_at = states.stopped_at();
    }
    reading.failed_scripts = failed_scripts(script, &lines, &states);
    reading.failed_pushes = failed_pushes(script, &lines, &states);
    reading.benign_exit = reading.runs.iter().all(|run| run.outcome != Outcome::Failed)
        && is_answer(script, &lines, &states, exit);
    reading
}

fn readable(output: &str, edge: usize) -> Cow<'_, str> {
    if output.len() > 2 * edge {
        let (start, end) = (text::head(output, edge), text::tail(output, edge));
        return Cow::Owned(format!("{}\n[truncated]\n{}", uncoloured(start), uncoloured(end)));
    }
    uncoloured(output)
}

/// `text::plain`, but only from each escape or carriage return to the end of its line.
fn uncoloured(mut rest: &str) -> Cow<'_, str> {
    let mut out = String::new();
    while let Some(at) = memchr::memchr2(0x1b, b'\r', rest.as_bytes()) {
        let end = rest[at..].find('\n').map_or(rest.len(), |offset| at + offset + 1);
        out.extend([&rest[..at], &text::plain(&rest[at..end])]);
        rest = &rest[end..];
    }
    if out.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(out + rest) }
}

fn failed_scripts(script: &Script, lines: &Lines, states: &StepStates) -> Vec<Run> {
    let failed = |(step, found): (usize, &Step)| {
        let check = (states.of(step) == StepState::Failed).then(|| found.own_script())??;
        let failure = cause::cause(&lines.raw.join("\n"));
        // Bad usage or a missing tool says nothing about the work.
        let never_ran = failure.environmental
            || lines.bare.iter().take(20).any(|line| line.to_lowercase().starts_with("usage:"));
        let (outcome, failures) = (Outcome::Failed, vec![failure]);
        (!never_ran).then_some(Run { step, check, outcome, failures, complete: false, void: None })
    };
    script.steps.iter().enumerate().filter_map(failed).collect()
}

fn failed_pushes(script: &Script, lines: &Lines, states: &StepStates) -> Vec<usize> {
    let failed = |index: &usize| match states.of(*index) {
        _ if script.steps[*index].role != Role::Push => false,
        StepState::Succeeded | StepState::Killed => false,
        StepState::Failed | StepState::Skipped => true,
        StepState::Unknown | StepState::Started => commits::refused_push(&lines.raw),
    };
    (0..script.steps.len()).filter(failed).collect()
}

/// Matches git's announcements to the steps that made them.
fn announce(script: &Script, lines: &Lines, states: &mut StepStates) -> Vec<(usize, Commit)> {
    let commits = script.steps.iter().any(|step| matches!(step.role, Role::Commit { .. }));
    let mut announced = if commits { commits::announced(&lines.raw) } else { Vec::new() };
    let mut made = Vec::new();
    for (index, step) in script.steps.iter().enumerate() {
        match &step.role {
            Role::Commit { subject, .. } => {
                let subject = subject.as_deref().map(|subject| text::excerpt(subject, 40));
                let start = subject.as_deref().unwrap_or_default().trim_end_matches('…');
                let is_only = !script.steps[index + 1..]
                    .iter()
                    .any(|later| matches!(later.role, Role::Commit { .. }));
                let own =
                    announced.iter().position(|(_, commit)| commit.subject.starts_with(start));
                if let Some(at) = own.or((is_only && !announced.is_empty()).then_some(0)) {
                    states.set(index, StepState::Succeeded);
                    made.push((index, announced.remove(at).1));
                }
            }
            Role::Push if commits::reached_remote(&lines.raw) => {
                states.set(index, StepState::Started)
            }
            _ => {}
        }
    }
    made
}

/// Adds the commits that succeeded in silence.
fn made(
    script: &Script,
    lines: &Lines,
    states: &StepStates,
    ended: bool,
    mut all: Vec<(usize, Commit)>,
) -> Vec<(usize, Commit)> {
    for (index, step) in script.steps.iter().enumerate() {
        let Role::Commit { subject, .. } = &step.role else { continue };
        let commit = commits::quiet(subject.as_deref(), &lines.raw);
        let is_logged = commit.hash.is_some()
            && !commits::had_nothing(&lines.raw)
            && !matches!(states.of(index), StepState::Failed | StepState::Skipped);
        let wiring = &step.wiring;
        let is_unopposed = ended
            && step.text.split(' ').any(|word| matches!(word, "-q" | "-qm" | "-qam" | "--quiet"))
            && states.of(index) == StepState::Unknown
            && !states.is_suspect(index)
            && !wiring.optional
            && wiring.view == View { stderr: wiring.view.stderr, ..View::default() }
            && wiring.view.stderr != Stderr::Lost
            && cause::best(&lines.bare).0 < Rank::Error
            && !commits::had_nothing(&lines.raw);
        // A wrapper may report "nothing to commit" with exit 0; `git status` says it after a real one.
        let is_empty = commits::had_nothing(&lines.raw)
            && !script.steps[index..].iter().any(|later| later.text.contains(" status"));
        if (states.of(index) == StepState::Succeeded && !is_empty || is_logged || is_unopposed)
            && all.iter().all(|(step, _)| *step != index)
        {
            all.push((index, commit));
        }
    }
    all.sort_by_key(|(step, _)| *step);
    all
}

fn runs(script: &Script, lines: &Lines, states: &mut StepStates, ended: bool) -> Vec<Run> {
    let candidates = candidates(script, states, lines.raw.len());
    let marks = lines.marks();
    let owners = attribute::owners(&marks, &candidates, &lines.raw);
    let has_gap = marks.iter().any(is_bad) && lines.has_gap();
    let mut all = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let company = Company::of(script, candidate, states, lines.raw.len());
        let suspect = states.is_suspect(candidate.step);
        let owned = marks
            .iter()
            .zip(&owners)
            .filter(|(mark, owners)| **owners == [index] && company.allows(mark, suspect));
        let evidence = Evidence {
            check: &candidate.check,
            view: &script.steps[candidate.step].wiring.view,

            lines: &lines.bare[candidate.window.clone()],
            offset: candidate.window.start,
            marks: owned.map(|(mark, _)| mark).collect(),
            alone: company == Company::None,
            among_checks: company <= Company::Checks,
            is_explained: candidate.window.clone().all(|line| is_explained(line, lines, &marks)),
            has_gap,
            ended,
        };
        // A failure that may be this check's rules out a pass read from the output.
        let is_doubted = marks.iter().zip(&owners).any(|(mark, owners)| {
            is_bad(mark)
                && owners.contains(&index)
                && (owners.len() > 1 || !company.allows(mark, suspect))
        });
        all.push((candidate, evidence, is_doubted, suspect));
    }

    // Later steps first: one that shows any output proves those that it waited for.
    for (candidate, evidence, _, suspect) in all.iter().rev() {
        let step = candidate.step;
        let got_through = candidate.is_hook && states.of(step) == StepState::Started;
        // Without marks, an error may be git's own, or that of a `cd` before the check.
        let is_anothers = evidence.marks.is_empty()
            && (candidate.is_hook || states.complainer(&script.steps[step].wiring.after).is_some());
        if !got_through && !is_anothers && evidence.shows_failure(*suspect) {
            states.set(step, StepState::Failed);
        } else if !candidate.is_hook
            && evidence.marks.iter().any(|mark| mark.kind == CheckKind::Test)
        {
            states.set(step, StepState::Started);
        }
    }
    let pushed: Vec<_> = all
        .iter()
        .map(|(candidate, ..)| candidate.is_hook && states.of(candidate.step) == StepState::Started)
        .collect();
    states.settle();

    let runs = all.iter().zip(pushed).filter_map(
        |((candidate, evidence, is_doubted, suspect), pushed)| {
            let state = states.of(candidate.step);
            let mut outcome = match state {
                StepState::Skipped => return None,
                _ if candidate.is_hook && evidence.marks.is_empty() => return None,
                _ if pushed => Outcome::Passed,
                StepState::Failed if candidate.is_hook && !evidence.shows_failure(*suspect) => {
                    Outcome::Unknown
                }
                _ => evidence.outcome(state),
            };
            let wiring = &script.steps[candidate.step].wiring;
            let may_have_blocked = |step: &usize| {
                states.of(*step) != StepState::Succeeded
                    && matches!(script.steps[*step].wiring.fails, Fails::May | Fails::Answers)
            };
            let may_not_have_run = wiring.optional || wiring.after.iter().any(may_have_blocked);
            let is_unsure = *is_doubted
                || states.suspects(&script.exit).contains(&candidate.step) && *suspect
                || may_not_have_run && evidence.marks.is_empty();
            if outcome == Outcome::Passed && state != StepState::Succeeded && !pushed && is_unsure {
                outcome = Outcome::Unknown;
            }
            let (failures, complete) = match outcome {
                Outcome::Failed => evidence.failures(),
                _ => (Vec::new(), outcome == Outcome::Passed),
            };
            Some(Run {
                step: candidate.step,
                check: candidate.check.clone(),
                outcome,
                failures,
                complete,
                void: if outcome == Outcome::Unknown { evidence.void(state) } else { None },
            })
        },
    );
    runs.collect()
}

fn candidates(script: &Script, states: &StepStates, lines: usize) -> Vec<Candidate> {
    let candidates = script.steps.iter().enumerate().filter_map(|(index, step)| {
        let hook = |name: &str| Check {
            kind: CheckKind::Mixed,
            runner: "git hook".to_owned(),
            selection: vec![name.to_owned()],
            features: Vec::new(),
        };
        let skips_hooks = step.text.contains(" --no-verify");
        let check = match &step.role {
            Role::Check(check) => check.clone(),
            Role::Commit { .. } if !skips_hooks => hook("commit"),
            Role::Push if !skips_hooks => hook("push"),
            _ => return None,
        };
        let view = &step.wiring.view;
        let is_hidden = view.diverted.is_some() && view.stderr != Stderr::Apart;
        Some(Candidate {
            step: index,
            check,
            is_hook: !matches!(step.role, Role::Check(_)),
            window: if is_hidden { 0..0 } else { window(index, step, states, lines) },
            passed: states.of(index) == StepState::Succeeded,
            shows_summary: view.filters.iter().all(|filter| matches!(filter, Filter::Tail(_))),
        })
    });
    candidates.collect()
}

/// The lines between the `echo`s around a step.
fn window(index: usize, step: &Step, states: &StepStates, lines: usize) -> Range<usize> {
    let start = states.markers[..index].iter().flatten().last().map_or(0, |line| line + 1);
    let end = states.markers[index..].iter().flatten().next().copied();
    // Some hosts put standard error after everything else.
    let is_in_order = step.wiring.view.stderr != Stderr::Apart
        || !matches!(step.role, Role::Check(_) | Role::Commit { .. } | Role::Push);
    start..end.filter(|_| is_in_order).unwrap_or(lines)
}

/// What else printed into a check's window.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Company {
    None,
    Checks,
    /// Commands whose output looks like no check's.
    Harmless,
    /// A program that we do not know.
    Program,
    /// Files or logs.
    Text,
}

impl Company {
    fn of(script: &Script, candidate: &Candidate, states: &StepStates, lines: usize) -> Self {
        let others = script.steps.iter().enumerate().filter(|(index, step)| {
            let other = window(*index, step, states, lines);
            *index != candidate.step
                && step.wiring.view.diverted.is_none()
                && other.start < candidate.window.end
                && candidate.window.start < other.end
        });
        let kinds = others.map(|(_, step)| match &step.role {
            _ if step.wiring.prints == Prints::Text => Self::Text,
            Role::Unknown => Self::Program,
            Role::Check(_) => Self::Checks,
            _ if step.wiring.filter
                || matches!(step.wiring.fails, Fails::Seldom | Fails::Aloud)
                    && !step.text.starts_with("ls") =>
            {
                Self::None
            }
            _ => Self::Harmless,
        });
        kinds.max().unwrap_or(Self::None)
    }

    /// Whether a mark can be taken for the check's own. `suspect` is set when an exit code backs it.
    fn allows(self, mark: &Mark, suspect: bool) -> bool {
        match self {
            _ if suspect || !is_bad(mark) => true,
            Self::None | Self::Checks | Self::Harmless => true,
            Self::Program => {
                mark.kind == CheckKind::Test
                    && mark.family != crate::shell::check::runners::Family::Python
            }
            Self::Text => false,
        }
    }
}

/// Whether a line is no news of a failure: a task runner's or the host's, or a pass.
fn is_explained(index: usize, lines: &Lines, marks: &[Mark]) -> bool {
    let line = lines.bare[index];
    let banners = [
        "$ ",
        "> ",
        "go: downloading",
        "yarn run v",
        "Done in ",
        "Finished in ",
        "npm warn",
        "npm notice",
        "Shell cwd was reset",
    ];
    line.is_empty()
        || line.starts_with('(') && (line.ends_with("no output)") || line == "(empty)")
        || banners.iter().any(|start| line.starts_with(start))
        || marks.binary_search_by_key(&index, |mark| mark.line).is_ok_and(|at| !is_bad(&marks[at]))
}

fn is_bad(mark: &Mark) -> bool {
    !matches!(mark.says, Says::Passed { .. } | Says::NoTests | Says::Hook { failed: false })
}

/// Whether the exit code is a "no" from a command such as `grep`.
fn is_answer(script: &Script, lines: &Lines, states: &StepStates, exit: Option<i32>) -> bool {
    let suspects = states.suspects(&script.exit);
    let steps = suspects.iter().map(|index| &script.steps[*index]);
    let answers = |step: &Step| {
        let is_no = match exit {
            // `xargs` passes a "no" on as 123, and `gh` says "pending" with 8.
            Some(123) => step.text.starts_with("xargs"),
            Some(8) => step.role == Role::Wait,
            code => code == Some(1),
        };
        is_no && step.wiring.fails == Fails::Answers
    };
    steps.clone().any(answers)
        && (steps.clone().all(answers)
            || steps.clone().all(|step| step.wiring.fails != Fails::Aloud)
                && cause::best(&lines.bare).0 < Rank::Error)
}
