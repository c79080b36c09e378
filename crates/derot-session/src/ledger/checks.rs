//! Each check's last result, the failures that are still open, and the fixes tried on them.

use derot_language::replies;
use derot_shell::checks::{Check, CheckKind, Failure, Outcome, Run, Void, is_file_name};
use derot_shell::shell::{Role, Step};
use derot_text::bounded::Latest;
use derot_text::paths::{self, Nature};
use derot_text::words::Words;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::Mark;
use super::files::{Edit, Files};
use super::talk::Request;
use super::weakening::Weakenings;

const GIT_HOOK: &str = "git hook";
const MAX_CHECKS: usize = 40;
/// Failing checks have this much higher limit. Beyond it, they are only counted.
const MAX_FAILING: usize = 200;
/// After the agent says that it will break something on purpose, failures are expected for this
/// many calls.
const PROBE_CALLS: u64 = 6;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// In the order last run.
    pub all: Vec<Record>,
    /// How many failures were fixed.
    pub fixed: u64,
    /// How many failing checks there was no room for.
    pub forgotten: u64,
    /// Where the agent stashed its changes, until it takes them back.
    pub stashed: Option<Mark>,
    /// Set from a stash until work goes on: checks then run on other code than the session's.
    pub comparing: bool,
    pub weakenings: Weakenings,
    probing_until: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub ran: Ran,
    pub check: Check,
    pub outcome: Outcome,
    pub open: Vec<Open>,
    /// Failures that disappeared when different ones appeared. They count as fixed once the check
    /// passes.
    replaced: Latest<Open, 8>,
    /// A later check that passed and may be equivalent to this one, though derot cannot prove it.
    pub passed_instead: Option<String>,
}

/// The circumstances of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    /// Relative to the project; empty for its root.
    pub dir: String,
    pub branch: Option<String>,
    pub mark: Mark,
    /// `Files::changes` when it started.
    pub changes: u64,
    /// `Calls::finished` when it ended.
    pub step: u64,
    /// It is a script of the project's, which counts as a check only because it has failed.
    pub is_script: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub failure: Failure,
    pub first: Mark,
    pub last: Mark,
    /// The fixes after which it failed in the same way.
    pub attempts: Latest<Attempt, 8>,
    /// It first failed right after its test was written, as it was meant to.
    pub written_first: bool,
    /// The agent said that it has another cause than this work.
    pub disowned: bool,
    /// The number of the last edit before it was last seen.
    seen_after: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub paths: Vec<String>,
    /// The first change, to the first of the paths.
    pub summary: String,
    /// Equal for the same fix made again.
    pub fingerprint: u64,
    /// Where the check failed afterwards.
    pub failed: Mark,
    /// Other failures went away in that run, so the edits were likely aimed at those.
    pub helped_others: bool,
}

/// A run of a check, as it is passed to the signals.
#[derive(Debug, Clone, PartialEq)]
pub struct Checked {
    pub ran: Ran,
    pub kind: CheckKind,
    pub check: Check,
    pub outcome: Outcome,
    pub void: Option<Void>,
    /// With its changes stashed, or broken on purpose: a failure was the aim.
    pub probe: bool,
    pub failures: Vec<Open>,
    /// Failures that this run shows to be gone after an edit.
    pub fixed: Vec<Open>,
}

impl Record {
    pub fn is_git_hook(&self) -> bool {
        self.check.runner == GIT_HOOK
    }

    /// The command, in at most `chars`. Git hooks are described instead, so that nobody reruns a
    /// commit or push as a check.
    pub fn name(&self, chars: usize) -> String {
        match self.is_git_hook() {
            true if self.ran.command.contains(" commit") => "the git commit hooks".to_owned(),
            true => "the git push hooks".to_owned(),
            false => text::code(&text::shorten(&self.ran.command, chars)),
        }
    }

    /// Whether a later run could still show one of its failures to be fixed.
    pub(super) fn has_failures(&self) -> bool {
        !self.open.is_empty() || !self.replaced.is_empty()
    }

    /// Failing in a way that is the work's to fix: neither the environment nor older code is to blame.
    pub fn needs_fixing(&self) -> bool {
        self.is_failing() && self.open.iter().any(|it| !it.disowned && !it.failure.environmental)
    }

    /// Failing, with nothing since to suggest otherwise.
    pub fn is_failing(&self) -> bool {
        !self.open.is_empty() && self.passed_instead.is_none()
    }
}

impl Open {
    /// The test's name, else the place of the diagnostic.
    pub fn subject(&self) -> String {
        let named = self.failure.name.as_deref().or(self.failure.location.as_deref());
        named.map_or_else(|| "the check".to_owned(), |name| text::excerpt(name, 100))
    }
}

impl Checks {
    /// A formatter mends all that its own check complained of.
    pub(super) fn formatted(&mut self, command: &str) {
        let is_its_check = |record: &Record| {
            let mut words = record.check.runner.split(' ');
            record.check.kind == CheckKind::Lint
                && words.all(|word| command.split([' ', '/']).any(|it| it == word))
        };
        self.all.retain(|record| !(record.is_failing() && is_its_check(record)));
    }

    /// In the order last run.
    pub fn failing(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.all.iter().filter(|record| record.is_failing())
    }

    /// Wherever this failure is still open.
    pub fn open(&self, signature: u64) -> impl Iterator<Item = &Open> {
        self.failing().flat_map(|r| &r.open).filter(move |open| open.failure.signature == signature)
    }

    pub fn is_probing(&self, step: u64) -> bool {
        self.comparing || step < self.probing_until
    }

    pub(super) fn read_reply(&mut self, reply: &str, step: u64) {
        // Read only the reply's end, where the agent says what it will do next.
        if replies::announces_probe(&Words::new(text::tail(reply, 400))) {
            self.probing_until = step + PROBE_CALLS;
        }
        let fresh = |record: &&mut Record| !record.open.is_empty() && step - record.ran.step <= 6;
        let mut fresh = self.all.iter_mut().filter(fresh).peekable();
        if fresh.peek().is_some() && replies::disowns_failure(&Words::new(reply)) {
            fresh.flat_map(|record| &mut record.open).for_each(|open| open.disowned = true);
        }
    }

    /// A commit that goes through has passed its hooks, whether or not they said so.
    pub(super) fn commit(&mut self) {
        let hook = |r: &Record| r.is_git_hook() && r.ran.command.contains(" commit");
        self.fixed += self.all.iter().filter(|r| hook(r)).map(|r| r.open.len() as u64).sum::<u64>();
        self.all.retain(|record| !hook(record) || record.open.is_empty());
    }

    /// A script that is deleted was only there to try something out.
    pub(super) fn forget_script(&mut self, path: &str) {
        self.all.retain(|record| !record.ran.is_script || !path.ends_with(&record.check.runner));
    }

    /// The run of a script that has failed before, and is not seen to fail now.
    pub(super) fn rerun_script(&self, found: &Step, step: usize) -> Option<Run> {
        let mut failed = self.failing().filter(|record| record.ran.is_script).peekable();
        let may_be = found.role == Role::Unknown && failed.peek().is_some();
        let check = may_be.then(|| found.own_script())??;
        let (outcome, failures) = (Outcome::Passed, Vec::new());
        (failed.any(|record| record.check == check)).then_some(Run {
            step,
            check,
            outcome,
            failures,
            complete: true,
            void: None,
        })
    }

    pub(super) fn record(
        &mut self,
        run: Run,
        ran: Ran,
        output: &str,
        files: &Files,
        request: Option<&Request>,
    ) -> Checked {
        let (kind, outcome) = (run.check.kind, run.outcome);
        let probe = self.comparing || (outcome == Outcome::Failed && self.is_probing(ran.step));
        let (check, void, failures, fixed) = (run.check.clone(), run.void, Vec::new(), Vec::new());
        let mut checked = Checked { ran, kind, check, outcome, void, probe, failures, fixed };
        if self.comparing {
            return checked;
        }
        let same = |old: &Record| {
            old.check == run.check
                && old.ran.dir == checked.ran.dir
                && !differ_in_setting(&old.ran, &checked.ran)
        };
        let earlier = self.all.iter().find(|old| same(old));
        let mut replaced = earlier.map(|old| old.replaced.clone()).unwrap_or_default();
        let gone = match outcome {
            Outcome::Passed => self.pass(&run.check, &checked.ran, output),
            Outcome::Failed => {
                let earlier = earlier.map_or(&[][..], |r| &r.open);
                let stays = |old: &Open| run.failures.iter().any(|f| is_same(f, &old.failure));
                let gone: Vec<_> = earlier.iter().filter(|old| !stays(old)).cloned().collect();
                let open = |failure: &Failure| {
                    self.reopen(failure, &checked.ran, !gone.is_empty(), files, request)
                };
                checked.failures = run.failures.iter().map(open).collect();
                let (gone, hidden): (Vec<_>, Vec<_>) =
                    gone.into_iter().partition(|old| is_proven_gone(&old.failure, &run));
                replaced.retain(|old| !stays(old));
                hidden.into_iter().for_each(|old| replaced.push(old));
                gone
            }
            Outcome::Unknown => Vec::new(),
        };
        let earlier = self.all.iter().position(same).map(|at| self.all.remove(at));
        let (open, passed_instead) = match (outcome, earlier) {
            (Outcome::Unknown, Some(earlier)) => (earlier.open, earlier.passed_instead),
            _ => (checked.failures.clone(), None),
        };
        for record in &mut self.all {
            record.open.retain(|old| !gone.iter().any(|g| is_same(&g.failure, &old.failure)));
        }
        let gone = self.weakenings.sort_out(gone, &checked, output);
        self.fixed += gone.len() as u64;
        checked.fixed =
            gone.into_iter().filter(|old| old.seen_after < files.recent.total()).collect();
        let ran = checked.ran.clone();
        if outcome == Outcome::Passed {
            replaced.clear();
        }
        self.all.push(Record { ran, check: run.check, outcome, open, replaced, passed_instead });
        let known = || self.all.iter().flat_map(|it| it.open.iter().chain(it.replaced.iter()));
        self.weakenings.settle(|signature| known().any(|it| it.failure.signature == signature));
        if self.all.len() > MAX_CHECKS
            && let Some(at) = self.all.iter().position(|record| !record.is_failing())
        {
            self.all.remove(at);
        } else if self.all.len() > MAX_FAILING {
            self.all.remove(0);
            self.forgotten += 1;
        }
        checked
    }

    /// Closes the failures that a passing run covers, and returns them.
    fn pass(&mut self, check: &Check, ran: &Ran, output: &str) -> Vec<Open> {
        let mut gone: Vec<Open> = Vec::new();
        for record in self.all.iter_mut().filter(|record| !record.open.is_empty()) {
            if differ_in_setting(ran, &record.ran) {
                continue;
            }
            let inside = paths::below(&ran.dir, &record.ran.dir);
            // A command that names its package means the same from any folder of the workspace.
            let again = ran.command == record.ran.command
                && !check.selection.is_empty()
                && paths::below(&record.ran.dir, &ran.dir).is_some();
            let is_same_script = ran.is_script && record.check == *check;
            let covered = again
                || is_same_script
                || (check.covers(&record.check)
                    && inside.is_some_and(|rest| rest.is_empty() || check.selection.is_empty()));
            let rerun = |open: &mut Open| covered || names(check, output, &open.failure);
            let replaced =
                if covered { std::mem::take(&mut record.replaced) } else { Latest::default() };
            for open in record.open.extract_if(.., rerun).chain(replaced.iter().cloned()) {
                if !gone.iter().any(|known| is_same(&known.failure, &open.failure)) {
                    gone.push(open);
                }
            }
            if record.passed_instead.is_none() && may_stand_for(check, ran, record) {
                record.passed_instead = Some(match check.runner == GIT_HOOK {
                    true => "git's hooks".to_owned(),
                    false => text::code(&text::shorten(&ran.command, 80)),
                });
            }
        }
        gone
    }

    /// The same failure keeps its history, whichever command shows it.
    fn reopen(
        &self,
        failure: &Failure,
        ran: &Ran,
        others_gone: bool,
        files: &Files,
        request: Option<&Request>,
    ) -> Open {
        let current = self.all.iter().rev().filter(|record| record.passed_instead.is_none());
        let known = current.flat_map(|record| &record.open).find(|o| is_same(&o.failure, failure));
        let seen_after = files.recent.total();
        let mut open = known.cloned().unwrap_or_else(|| {
            let since = self.all.last().map_or(0, |record| record.ran.changes);
            let mut edits =
                files.recent.iter().rev().take(ran.changes.saturating_sub(since) as usize);
            // Edits are attempts at a failure that the user reported, though no run had shown it yet.
            let reported = request.filter(|request| {
                let text = &request.quote.text;
                let named = failure.name.as_ref().is_some_and(|name| text.contains(name));
                self.fixed == 0
                    && (named || text.contains(&failure.message))
                    && Words::new(text).has("fail*|fix|error|broken")
            });
            Open {
                failure: failure.clone(),
                first: reported
                    .map_or(ran.mark.clone(), |request| request.quote.place.clone().into()),
                last: ran.mark.clone(),
                attempts: Latest::default(),
                written_first: edits.len() > 0 && edits.all(|edit| edit.nature == Nature::Test),
                disowned: false,
                seen_after: reported.map_or(seen_after, |request| request.edits),
            }
        });
        let is_fix = |edit: &&Edit| {
            let rewords = edit.diff.removes && edit.diff.site != 0 && !open.written_first;
            let more_tests = edit.nature == Nature::Test && !rewords;
            edit.number > open.seen_after && !more_tests
        };
        let edits: Vec<&Edit> = files.recent.iter().filter(is_fix).collect();
        if let Some(first) = edits.first() {
            let mut paths: Vec<String> = Vec::new();
            for edit in &edits {
                if !paths.contains(&edit.path) && paths.len() < 8 {
                    paths.push(edit.path.clone());
                }
            }
            open.attempts.push(Attempt {
                paths,
                summary: first.diff.summary.clone(),
                fingerprint: edits.iter().fold(0, |sum, edit| {
                    sum.wrapping_add(edit.diff.shift.key().wrapping_mul(hash::of(&edit.path) | 1))
                }),
                failed: ran.mark.clone(),
                helped_others: others_gone,
            });
        }
        Open { failure: failure.clone(), last: ran.mark.clone(), seen_after, ..open }
    }
}

/// `DB=sqlite pytest` says nothing about `DB=postgres pytest`. Paths and log levels do not count.
fn differ_in_setting(a: &Ran, b: &Ran) -> bool {
    fn settings(ran: &Ran) -> impl Iterator<Item = (&str, &str)> {
        let words = ran.command.trim_start_matches("env ").split(' ');
        let incidental = ["LOG", "DEBUG", "COLOR", "BACKTRACE", "VERBOSE", "OPTIONS"];
        let set = words.map_while(|word| word.split_once('='));
        set.filter(move |(name, value)| {
            !value.contains('/') && !incidental.iter().any(|part| name.contains(part))
        })
    }
    settings(a).any(|(name, value)| settings(b).any(|other| other.0 == name && other.1 != value))
}

fn is_same(a: &Failure, b: &Failure) -> bool {
    a.signature == b.signature
}

/// A failure that is missing from a failing run is fixed only if that run got as far as its stage
/// and listed all of its failures.
fn is_proven_gone(old: &Failure, run: &Run) -> bool {
    run.complete
        && old.name.is_some()
        && run.failures.iter().all(|new| new.name.is_some() && new.name != old.name)
}

/// Whether a passing run was asked for this very test, or lists it.
fn names(check: &Check, output: &str, failure: &Failure) -> bool {
    let Some(name) = failure.name.as_deref().filter(|name| name.len() > 4) else { return false };
    let file = failure.location.as_deref().and_then(|location| location.split(':').next());
    let picks = |part: &String| {
        part.len() > 4 && (name.contains(part.as_str()) || file.is_some_and(|f| part.ends_with(f)))
    };
    let lists = |line: &str| line.contains(name) && !Words::new(line).has("skip*|ignored|fail*");
    check.kind == CheckKind::Test
        && ((!check.selection.is_empty() && check.selection.iter().all(picks))
            || check.selection.iter().any(|part| part.contains(name))
            || (output.contains(name) && output.lines().any(lists)))
}

/// Whether a passing check may be the failed one under another name. Commands cannot always be
/// compared, because a task runner hides what it runs.
fn may_stand_for(check: &Check, ran: &Ran, failed: &Record) -> bool {
    // Most hooks only lint.
    let by_hook = check.runner == GIT_HOOK && failed.check.kind == CheckKind::Test;
    let alike = check.kind == failed.check.kind || (check.kind == CheckKind::Mixed && !by_hook);
    // In the wrong folder, a check finds no project or no code, and so blames no test and no line.
    let is_moved = ran.dir != failed.ran.dir && check.runner == failed.check.runner;
    let blames_nothing = |failure: &Failure| {
        failure.name.as_deref().map_or(failure.location.is_none(), is_file_name)
    };
    let never_ran = (failed.open.iter())
        .all(|open| open.failure.environmental || is_moved && blames_nothing(&open.failure));
    let is_part =
        |part: &String| failed.check.selection.iter().any(|whole| whole.contains(part.as_str()));
    let may_be_as_wide = check.selection.is_empty()
        || !(failed.check.selection.is_empty() || check.selection.iter().all(is_part));
    let may_be_the_same = check.may_overlap(&failed.check);
    let alike = alike && !ran.is_script;
    alike && (never_ran || (ran.changes > failed.ran.changes && may_be_as_wide && may_be_the_same))
}
