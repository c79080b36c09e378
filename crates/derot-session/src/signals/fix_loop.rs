//! `fix-loop`: the user says that a fix did not work.

use derot_language::{admission, replies};

use super::{Challenge, Evidence, Finding, Info, Remedy, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::Ledger;
use crate::ledger::pushback::Symptom;

/// After this many failed fixes, the context holds more wrong theories than facts.
pub const GRAVE_FIXES: u64 = 2;

pub static INFO: Info = Info {
    name: "fix-loop",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    // The prompt's hook says more than one line, and says it before the agent starts.
    speaks: false,
    summary: "you reported that a fix did not work",
    fires: "A prompt of yours says that a problem is still there after the agent tried to fix it, in \
        words or by pasting the error again. A small model reads it, in any of a dozen languages, \
        together with what the agent had just done.",
    quiet: &[
        "a first report of a problem",
        "a question or a new request with the same words, such as \"is this still needed?\"",
        "slash commands, and a subagent's prompts",
    ],
    recovers: "You say that it works, or go on to two other requests.",
    grave: Some("Two fixes for one symptom have failed, and you have not moved on."),
    next: "Have it reproduce the problem before it edits again. After two failed fixes, `derot \
        handoff` gives a fresh session the list of what was tried.",
};

/// The ledger holds the rounds, since handoffs and hooks need them too.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FixLoop;

impl Signal for FixLoop {
    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let symptoms = &view.ledger.pushback.symptoms;
        let finding = |symptom: &Symptom| {
            let active = symptoms.in_loop() == Some(symptom);
            let (rounds, message) = (&symptom.rounds, message(symptom));
            let said =
                rounds.iter().flat_map(|round| [&round.verdict].into_iter().chain(&round.addition));
            let evidence = said.map(|it| Evidence::at(&it.place, &it.text)).collect();
            let grave = rounds.total() >= GRAVE_FIXES && symptom.other_requests == 0;
            Finding { signal: &INFO, active, grave, message, evidence }
        };
        symptoms.all.iter().filter(|symptom| !symptom.rounds.is_empty()).map(finding).collect()
    }
}

pub fn message(symptom: &Symptom) -> String {
    let mut files = Vec::new();
    for path in symptom.rounds.iter().flat_map(|round| round.attempt.paths.iter()) {
        files.extend((!files.contains(path)).then(|| path.clone()));
    }
    let fixes = match symptom.rounds.total() {
        1 if symptom.began_as_problem => "a fix".to_owned(),
        1 => "a change".to_owned(),
        count => format!("{count} fixes"),
    };
    let place = (!files.is_empty()).then(|| format!(" to {}", file_list(&files)));
    format!("you reported that {fixes}{} did not work", place.unwrap_or_default())
}

/// The user has found one fix wanting, and should not be the first to try the next without knowing it.
pub(super) fn challenge(reply: &str, ledger: &Ledger) -> Option<Challenge> {
    let symptoms = &ledger.pushback.symptoms;
    (symptoms.has_untried_fix() && !replies::asks_for_output(reply) && !admission::admits(reply))
        .then(|| {
            let files = file_list(&symptoms.attempt.paths);
            let fact = format!(
                "edited {files} after a failed fix, and ran nothing that could show the problem"
            );
            Challenge { signal: INFO.name, fact, remedy: Remedy::Reproduce }
        })
}
