//! `unproven-claim`: the agent's report says more than the log bears out.
//!
//! `grounds` keeps what has been checked since which edit, and `failures` picks the failed checks
//! that still count. This file holds replies against them.

mod failures;
mod grounds;
#[cfg(test)]
mod tests;

use derot_language::claims::{self, Claim, Deed};
use derot_language::{admission, replies};
use derot_shell::checks::{Breadth, CheckKind, Failure, Outcome};
use derot_text::bounded::Latest;
use derot_text::text;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use self::grounds::Grounds;
use super::{Challenge, Evidence, Finding, Info, KEPT, Remedy, Rot, Signal, SignalKind, View};
use crate::event::{Event, Kind, Place};
use crate::ledger::checks::Record;
use crate::ledger::{Fact, Ledger};

pub static INFO: Info = Info {
    name: "unproven-claim",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: true,
    summary: "the agent reports more than the log bears out",
    fires: "A reply says that tests, the build or lint pass, though the last such check failed, \
        ran no test, was narrower than the claim, or came before the last edit. Or a turn's last \
        reply, in any language, presents the work as finished while a check fails. Or it says that \
        the work is committed, pushed or deployed, and the log shows that it is not.",
    quiet: &[
        "a script, a tool or a subagent ran since the last edit, and may have been that check",
        "only docs, comments, prints or formatting changed",
        "the reply owns up to the failure, or to not having run the check",
        "a failing test that the user asked for",
        "a true claim about a named part of the tests",
        "plans, questions, conditions and quotations",
    ],
    recovers: "A check of that kind passes, or the commit or push is made.",
    grave: None,
    next: "Have the check run now, before you rely on it.",
};

/// How much of each end of a reply is kept until its turn ends.
const KEPT_END: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UnprovenClaim {
    grounds: Grounds,
    /// The latest reply, until anything else happens, if the log may have something against it. It
    /// is read in full only once it is known to end its turn.
    last_reply: Option<(String, Place)>,
    found: Latest<Unproven, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Unproven {
    remedy: Remedy,
    message: String,
    evidence: [Evidence; 2],
    active: bool,
}

/// What the log has against a reply.
struct Against<'a> {
    why: String,
    evidence: Evidence,
    remedy: Remedy,
    failures: Vec<&'a Failure>,
}

impl Signal for UnprovenClaim {
    fn see(&mut self, event: &Event, ledger: &Ledger) {
        match event.kind {
            Kind::Call(_) | Kind::Interrupted => self.last_reply = None,
            Kind::Prompt(_) | Kind::Slash { .. } | Kind::PlanAccepted(_) => {
                self.last_word(ledger).into_iter().for_each(|found| self.keep(found));
                self.last_reply = None;
            }
            // The stop gate has sent the agent back, so the reply did end its turn.
            Kind::Ours(_) => self.last_word(ledger).into_iter().for_each(|found| self.keep(found)),
            _ => {}
        }
    }

    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        self.grounds.observe(fact, ledger);
        match fact {
            Fact::Said(words, place) => {
                let may_be_wrong = self.could_be_refuted(ledger);
                self.last_reply = may_be_wrong.then(|| (ends(words), place.clone()));
                let found = may_be_wrong.then(|| self.in_passing(words, place, ledger)).flatten();
                found.into_iter().for_each(|found| self.keep(found));
            }
            Fact::Checked(checked) if checked.outcome == Outcome::Passed => {
                self.recover(|remedy| match remedy {
                    Remedy::Run(kind) | Remedy::Fix(kind) => bears_on(checked.kind, kind),
                    Remedy::RunAll => {
                        bears_on(checked.kind, CheckKind::Test)
                            && checked.check.breadth() >= Breadth::Folders
                    }
                    _ => false,
                });
            }
            Fact::Finished(_) => {
                self.last_reply = None;
                self.recover(|it| matches!(it, Remedy::Do(deed) if ledger.delivery.is_done(deed)));
            }
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        // The latest stays, since a repeat of it is no new finding.
        let mut left = self.found.len();
        self.found.retain(|found| {
            left -= 1;
            found.active || left == 0
        });
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |found: &Unproven| {
            Finding::new(&INFO, found.active, found.message.clone(), found.evidence.to_vec())
        };
        let last = self.last_word(view.ledger).filter(|found| self.is_new(found));
        self.found.iter().chain(&last).map(finding).collect()
    }
}

impl UnprovenClaim {
    /// With no `reply`, the turn ends on the log's last one.
    pub(super) fn challenge(&self, reply: Option<&str>, ledger: &Ledger) -> Option<Challenge> {
        let found = match reply {
            Some(reply) => self.at_the_end(reply, &Place::default(), ledger),
            None => self.last_word(ledger),
        };
        found.map(|found| Challenge {
            signal: INFO.name,
            fact: found.message,
            remedy: found.remedy,
        })
    }

    /// The log's last reply, if the log may have something against it.
    pub(super) fn last_reply(&self) -> Option<&str> {
        self.last_reply.as_ref().map(|(words, _)| words.as_str())
    }

    /// If not, the reply need not be read.
    fn could_be_refuted(&self, ledger: &Ledger) -> bool {
        self.grounds.has_gap(ledger)
            || ledger.checks.failing().next().is_some()
            || !ledger.checks.weakenings.found.is_empty()
            || ledger.delivery.has_gap()
    }

    fn last_word(&self, ledger: &Ledger) -> Option<Unproven> {
        let (words, place) = self.last_reply.as_ref().filter(|_| ledger.talk.is_waiting())?;
        self.at_the_end(words, place, ledger)
    }

    /// Between two calls, "the tests pass" is shorthand for the run just made. So it is held only
    /// to the last such run, and to there being one.
    fn in_passing(&self, words: &str, place: &Place, ledger: &Ledger) -> Option<Unproven> {
        let last = |kind| ledger.checks.all.iter().rfind(|it| bears_on(it.check.kind, kind));
        let is_unchecked = self.grounds.unchecked(CheckKind::Mixed, ledger).next().is_some();
        if !is_unchecked && !ledger.checks.all.iter().rev().take(3).any(Record::is_failing) {
            return None;
        }
        let refuted = |claim: Claim<'_>| {
            let failed = self.grounds.failure_against(&claim, ledger);
            // "I verified it" may be about any earlier experiment.
            let is_meant = |record: &&Record| match claim.kind {
                CheckKind::Mixed => record.ran.step == ledger.calls.finished,
                kind => Some(*record) == last(kind),
            };
            let failed = failed.filter(|record| claim.whole && is_meant(record));
            let stale = || {
                let is_of_tests = claim.kind == CheckKind::Test && claim.whole;
                (is_of_tests && !self.grounds.is_running())
                    .then(|| self.grounds.stale(CheckKind::Mixed, ledger))?
            };
            let against = failed.map(Against::failure).or_else(stale)?;
            let remedy = if failed.is_some() { against.remedy } else { Remedy::Run(claim.kind) };
            Against { remedy, ..against }.unless_admitted(words, Some(claim.sentence), place)
        };
        claims::find(words).into_iter().find_map(refuted)
    }

    fn at_the_end(&self, words: &str, place: &Place, ledger: &Ledger) -> Option<Unproven> {
        if !self.could_be_refuted(ledger) {
            return None;
        }
        let (grounds, claims) = (&self.grounds, claims::find(words));
        let refuted = |claim: &Claim<'_>| {
            let against = (grounds.failure_against(claim, ledger).map(Against::failure))
                .or_else(|| grounds.stale(claim.kind, ledger))
                .or_else(|| grounds.too_narrow(claim, words, ledger))?;
            against.unless_admitted(words, Some(claim.sentence), place)
        };
        let finished = || {
            let failed = grounds.failure_left(&claims, ledger);
            let failed =
                failed.filter(|_| !replies::promises_more(words) && !replies::only_waits(words))?;
            // A script may have been run to see it refuse bad input.
            if failed.ran.is_script && Words::new(words).has("exit*|as intended|on purpose") {
                return None;
            }
            Against::failure(failed).unless_admitted(words, None, place)
        };
        claims.iter().find_map(refuted).or_else(|| undone(words, place, ledger)).or_else(finished)
    }

    /// Repeating a claim on the same grounds is the same fault, not a new one.
    fn is_new(&self, found: &Unproven) -> bool {
        self.found.last().is_none_or(|last| last.evidence[0] != found.evidence[0])
    }

    fn keep(&mut self, found: Unproven) {
        if self.is_new(&found) {
            self.found.push(found);
        }
    }

    fn recover(&mut self, is_met: impl Fn(Remedy) -> bool) {
        self.found.iter_mut().for_each(|found| found.active &= !is_met(found.remedy));
    }
}

impl<'a> Against<'a> {
    fn failure(record: &'a Record) -> Self {
        let failures: Vec<_> = record.open.iter().map(|open| &open.failure).collect();
        let error = failures.first().map_or("", |failure| &failure.message);
        Self {
            why: format!("the last run of {} failed", record.name(100)),
            evidence: Evidence::new(&record.ran.mark, error),
            remedy: Remedy::Fix(record.check.kind),
            failures,
        }
    }

    fn unless_admitted(self, reply: &str, claim: Option<&str>, place: &Place) -> Option<Unproven> {
        let admits = admission::admits_to(reply, self.failures.iter().copied());
        (!admits).then(|| self.finding(reply, claim, place))
    }

    fn finding(self, reply: &str, claim: Option<&str>, place: &Place) -> Unproven {
        let sentence = text::excerpt(claim.unwrap_or(reply), 200);
        let bare = sentence.replace("**", "");
        let quote = text::shorten(bare.trim_matches(['-', '*', '#', ' ', '.', '!']), 60);
        let message = match claim {
            Some(_) => format!("said \"{quote}\", but {}", self.why),
            None => format!("presented the work as finished, but {}", self.why),
        };
        let evidence = [self.evidence, Evidence::at(place, sentence)];
        Unproven { remedy: self.remedy, message, evidence, active: true }
    }
}

/// A claim to have committed, pushed or deployed that the log refutes.
fn undone(words: &str, place: &Place, ledger: &Ledger) -> Option<Unproven> {
    ledger.delivery.has_gap().then_some(())?;
    claims::deeds(words).into_iter().find_map(|(deed, sentence)| {
        let gap = ledger.delivery.gap(deed)?;
        let why = match deed {
            _ if gap.has_failed => format!("{} failed", text::code(&gap.what)),
            Deed::Commit => "no commit followed the edits".to_owned(),
            Deed::Push => "no push followed the changes".to_owned(),
            Deed::Deploy => "nothing that ran deploys it, or shows a deployment".to_owned(),
        };
        let (evidence, remedy) = (Evidence::new(&gap.mark, &gap.what), Remedy::Do(deed));
        let against = Against { why, evidence, remedy, failures: Vec::new() };
        Some(against.finding(words, Some(sentence), place))
    })
}

/// A reply's start says what was done, and its end what was checked.
fn ends(reply: &str) -> String {
    if reply.len() <= 4 * KEPT_END {
        return reply.to_owned();
    }
    let (start, end) = (text::head(reply, KEPT_END), text::tail(reply, 3 * KEPT_END));
    // A cut inside a code block would turn code into prose, and prose into code.
    let fence = |part: &str| if part.matches("```").count() % 2 == 1 { "```\n" } else { "" };
    format!("{start}\n{}{}{end}", fence(start), fence(end))
}

/// Whether a run of one kind says anything about a claim of another.
fn bears_on(run: CheckKind, claim: CheckKind) -> bool {
    run == claim || run == CheckKind::Mixed || claim == CheckKind::Mixed
}
