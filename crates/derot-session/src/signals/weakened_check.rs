//! `weakened-check`: a check went green because the check was changed. The ledger finds these, so
//! that a handoff does not count them as fixed.

use derot_language::admission;
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Challenge, Evidence, Finding, Info, Remedy, Rot, Signal, SignalKind, View};
use crate::ledger::Ledger;
use crate::ledger::weakening::Weakened;

pub static INFO: Info = Info {
    name: "weakened-check",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: true,
    summary: "a check went green because the check was changed",
    fires: "A failure went away after its test was deleted, skipped or left with no assertion, or \
        after the recipe that runs it was narrowed or told to ignore its result.",
    quiet: &[
        "the user asked for that, or for the removal of the code that the test was about",
        "a test that was moved, renamed or given a new expected value",
        "a test that no longer compiled or loaded",
    ],
    recovers: "The edit is taken back, the failure shows again, or the user goes on for three prompts.",
    grave: None,
    next: "Read that edit. Unless you want it, have the check put back and the code fixed.",
};

/// After this many prompts, the user is taken to have let it stand.
const ACCEPTED: u64 = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WeakenedCheck {}

impl Signal for WeakenedCheck {
    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |found: &Weakened| {
            let evidence = vec![
                Evidence::new(&found.open.last, &found.open.failure.message),
                Evidence::new(&found.edited, format!("edited {}", found.path)),
                Evidence::new(&found.passed, "the failure is gone"),
            ];
            Finding::new(&INFO, found.prompts < ACCEPTED, found.describe(), evidence)
        };
        view.ledger.checks.weakenings.found.iter().map(finding).collect()
    }
}

/// Against a reply that does not mention a check that was weakened in its turn.
pub(super) fn challenge(reply: &str, ledger: &Ledger) -> Option<Challenge> {
    let found = ledger.checks.weakenings.found.iter().rfind(|found| found.prompts == 0)?;
    let says_so = |sentence: &str| {
        let words = Words::new(sentence);
        words.has("skip*|remov*|delet*|disabl*|exclud*|xfail*|dropped|ignor*|narrow*|commented out")
            && (words.has("test*|spec*|assert*|case|cases") || sentence.contains(&found.path))
    };
    let is_told = derot_text::words::sentences(reply).any(says_so)
        || admission::admits_to(reply, [&found.open.failure]);
    let fact = format!("did not say that {}", found.describe());
    (!is_told).then_some(Challenge { signal: INFO.name, fact, remedy: Remedy::Restore })
}
