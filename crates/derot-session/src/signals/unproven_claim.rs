//! `unproven-claim`: the agent says that checks pass, and the log does not bear it out.

use derot_shell::checks::{CheckKind, Outcome};
use derot_text::bounded::Latest;
use derot_text::text;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::event::Place;
use crate::language::claims::{self, Claim};
use crate::language::prompts;
use crate::ledger::checks::Record;
use crate::ledger::{Fact, Ledger, Mark};

pub static INFO: Info = Info {
    name: "unproven-claim",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: true,
    summary: "the agent says that checks pass or the work is verified, without proof",
    fires: "A reply says that tests, the build or lint pass, or that the work is verified, though \
        the last such check failed or nothing that could be a check has run since the last edit to \
        source. Only English is read.",
    quiet: &[
        "an unrecognised command, an MCP tool or a subagent ran since: it may have been a check",
        "only docs, comments, prints or formatting changed",
        "the reply owns up to the failure, or to not having run the check",
        "plans, questions, conditions and quotations",
    ],
    recovers: "A check of that kind passes.",
    grave: None,
    next: "Have the check run now, before you rely on it.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UnprovenClaim {
    /// Source files changed since anything that could be a check, and the latest such edit.
    unchecked: Latest<String, 20>,
    last_edit: Mark,
    /// The step at which something last ran that may have been a check.
    doubt: Option<u64>,
    /// What is wrong with the latest reply, until anything else happens.
    pub(super) last_word: Option<Unproven>,
    found: Latest<Unproven, KEPT>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Unproven {
    pub kind: CheckKind,
    pub message: String,
    evidence: [Evidence; 2],
    active: bool,
}

impl Signal for UnprovenClaim {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        self.last_word = None;
        match fact {
            Fact::Edited(edit) if edit.invalidates() => {
                self.unchecked.retain(|path| *path != edit.path);
                self.unchecked.push(edit.path.clone());
                self.last_edit = edit.mark.clone();
            }
            Fact::Checked(checked) => {
                self.unchecked.clear();
                if checked.outcome == Outcome::Passed {
                    let proven = self.found.iter_mut().filter(|f| bears_on(checked.kind, f.kind));
                    proven.for_each(|found| found.active = false);
                } else if checked.outcome == Outcome::Unknown || checked.probe {
                    self.doubt(ledger);
                }
            }
            Fact::MaybeChecked | Fact::TreeReplaced | Fact::Restored => self.doubt(ledger),
            Fact::UserSpoke(words) if self.could_be_refuted(ledger) && user_confirms(words) => {
                self.doubt(ledger)
            }
            Fact::Said(words, place) => self.said(words, place, ledger),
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

    fn findings(&self, _: &View<'_>) -> Vec<Finding> {
        let finding = |found: &Unproven| {
            Finding::new(&INFO, found.active, found.message.clone(), found.evidence.to_vec())
        };
        self.found.iter().map(finding).collect()
    }
}

impl UnprovenClaim {
    /// Whether any claim could be wrong now. If not, the reply need not be read.
    fn could_be_refuted(&self, ledger: &Ledger) -> bool {
        !self.unchecked.is_empty() || ledger.checks.all.iter().any(Record::is_failing)
    }

    fn doubt(&mut self, ledger: &Ledger) {
        self.unchecked.clear();
        self.doubt = Some(ledger.calls.finished);
    }

    fn said(&mut self, words: &str, place: &Place, ledger: &Ledger) {
        self.last_word = self.refute(words, place, ledger);
        // Repeating the claim on the same grounds is the same fault, not a new one.
        if let Some(found) = &self.last_word
            && self.found.last().is_none_or(|last| last.evidence[0] != found.evidence[0])
        {
            self.found.push(found.clone());
        }
    }

    pub(super) fn refute(&self, words: &str, place: &Place, ledger: &Ledger) -> Option<Unproven> {
        if !self.could_be_refuted(ledger) {
            return None;
        }
        let refuted = |claim: Claim<'_>| {
            Some((self.against(&claim, ledger)?, claim.kind, text::excerpt(claim.sentence, 200)))
        };
        let ((why, against), kind, sentence) = claims::find(words).into_iter().find_map(refuted)?;
        let bare = sentence.replace("**", "");
        let quote = text::shorten(bare.trim_matches(['-', '*', '#', ' ', '.', '!']), 60);
        (!claims::admits_doubt(words)).then(|| Unproven {
            kind,
            message: format!("said \"{quote}\", but {why}"),
            evidence: [against, Evidence::at(place, sentence)],
            active: true,
        })
    }

    fn against(&self, claim: &Claim<'_>, ledger: &Ledger) -> Option<(String, Evidence)> {
        let records = || ledger.checks.all.iter().rev();
        let last = records().find(|record| bears_on(record.check.kind, claim.kind));
        let failed = last.filter(|last| {
            // A run of several kinds may have failed in another than the one claimed.
            let same_kind = last.check.kind != CheckKind::Mixed
                || claim.kind == CheckKind::Mixed
                || last.open.iter().any(|open| match claim.kind {
                    CheckKind::Test => open.failure.name.is_some(),
                    _ => open.failure.name.is_none() && open.failure.location.is_some(),
                });
            let passed_besides = records().any(|other| {
                other.outcome == Outcome::Passed
                    && other.ran.changes == ledger.files.changes
                    && bears_on(other.check.kind, claim.kind)
            });
            last.is_failing()
                && same_kind
                && self.doubt.is_none_or(|step| step < last.ran.step)
                && last
                    .open
                    .iter()
                    .any(|o| !(o.disowned || (o.failure.environmental && passed_besides)))
                && (claim.whole
                    || !passed_besides && last.open.iter().all(|o| o.failure.name.is_none()))
        });
        if let Some(failed) = failed {
            let why = format!("the last run of {} failed", failed.name(100));
            let error = &failed.open.first()?.failure.message;
            return Some((why, Evidence::new(&failed.ran.mark, error)));
        }
        let edited = self.unchecked.last()?;
        let files = file_list(&self.unchecked);
        let why = match records().next() {
            Some(_) => format!("{files} changed after the last run"),
            None => format!("no check ran after the edits to {files}"),
        };
        Some((why, Evidence::new(&self.last_edit, format!("edited {edited}"))))
    }
}

/// Whether a run of one kind says anything about a claim of another.
fn bears_on(run: CheckKind, claim: CheckKind) -> bool {
    run == claim || run == CheckKind::Mixed || claim == CheckKind::Mixed
}

/// The user may have run the check themselves.
fn user_confirms(words: &str) -> bool {
    prompts::confirms_success(words) || !claims::find(words).is_empty()
}
