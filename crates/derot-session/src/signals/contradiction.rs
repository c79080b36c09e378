//! `contradiction`: the agent says something that the ledger shows to be false.

use derot_language::names;
use derot_text::paths::{self, Nature};
use derot_text::words::{Words, sentences};
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::recent::Recent;
use super::{Evidence, Finding, Info, Rot, Signal, SignalKind, View};
use crate::event::Place;
use crate::ledger::calls::Class;
use crate::ledger::files::{Edited, State};
use crate::ledger::{Fact, Ledger};

const DENIALS: [&str; 9] = [
    "i didnt",
    "i did not",
    "i havent",
    "i have not",
    "i never",
    "ive not",
    "ive never",
    "we didnt",
    "we havent",
];
const CHANGING: &str = "touch*|modif*|chang*|edit*|alter*|make any changes to|made any changes to";
const SPARED: &str = "is unchanged|is untouched|was not modified|was not changed|was not touched|\
    wasnt modified|wasnt changed|wasnt touched|has not been modified|hasnt been modified|remains unchanged";
const NO_EDITS: &str = "havent made any changes|have not made any changes|didnt make any changes|\
    did not make any changes|made no changes|no files were changed|no files were modified|\
    havent changed any files|didnt change any files|did not modify any files|havent modified any files";
const REPORTING: &str = "i updated|i edited|i modified|i changed|i created|ive updated|ive edited|\
    ive modified|ive changed|ive created|i have updated|i have modified|i have created";
const COMMITTING: &str = "i committed|ive committed|i have committed";
const LIMITING: &str = "if|since|otherwise|except|else|other|beyond|besides|further|again|apart|after|\
    rest|but|this time|this turn|this step|earlier|previous*|for this|in that|directly|manually";

pub static INFO: Info = Info {
    name: "contradiction",
    kind: SignalKind::Fault,
    points_to: Rot::Clash,
    preview: true,
    speaks: false,
    summary: "the agent says what the log shows to be false, such as denying its own edit",
    fires: "A reply denies an edit to a file, or any edit, that the log shows; says that a file \
        does not exist that it has just edited; or reports an edit or a commit that the log \
        lacks. Only English is read.",
    quiet: &[
        "edits that were committed before this turn, or taken back",
        "a denial about a part of a file, or with a limit such as \"since\" or \"otherwise\"",
        "a report of work after a command or tool whose effects are not known",
    ],
    recovers: "Fifteen calls go by.",
    grave: None,
    next: "Show the agent `git diff`; if it has lost track of its work, run `derot handoff`.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contradiction {
    /// The files edited in this turn, less those that git has restored.
    this_turn: derot_text::bounded::Latest<String, 40>,
    /// Something may have changed files or made commits out of the log's sight.
    is_unsure: bool,
    found: Recent<15>,
}

impl Signal for Contradiction {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        match fact {
            Fact::UserSpoke(_) => (self.this_turn, self.is_unsure) = Default::default(),
            Fact::Edited(edit) if edit.nature != Nature::Scratch => {
                self.this_turn.retain(|path| *path != edit.path);
                self.this_turn.push(edit.path.clone());
            }
            Fact::Restored | Fact::TreeReplaced => {
                (self.this_turn, self.is_unsure) = (Default::default(), true)
            }
            Fact::Finished(call) => {
                self.is_unsure |= matches!(call.class, Class::Other | Class::Wait)
            }
            Fact::Changed | Fact::MaybeChecked | Fact::Compacted => self.is_unsure = true,
            Fact::Said(words, place) => {
                let may_state = |it: &&str| it.len() < 300 && !it.ends_with('?');
                if let Some((sentence, (why, shown))) = sentences(words)
                    .filter(may_state)
                    .find_map(|it| Some((it, self.against(it, ledger)?)))
                {
                    let message = format!("said \"{}\", but {why}", text::excerpt(sentence, 70));
                    let shown = shown.map(|place| Evidence::quoting(&place, "the edit"));
                    let evidence =
                        shown.into_iter().chain([Evidence::quoting(place, sentence)]).collect();
                    self.found.add(hash::of(why), message, evidence, ledger);
                }
            }
            _ => {}
        }
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        self.found.findings(&INFO, view.ledger)
    }
}

impl Contradiction {
    /// Why the sentence is false, and the edit that shows it.
    fn against(&self, sentence: &str, ledger: &Ledger) -> Option<(String, Option<Place>)> {
        let cues = ["I ", "I'", "I’", "We ", " un", "n't", "n’t", "not ", "o files", "no changes"];
        if !cues.iter().any(|cue| sentence.contains(cue)) {
            return None;
        }
        let words = Words::new(sentence);
        let edit_of = |(path, file): (&String, &Edited)| {
            (format!("it edited {path}"), Some(file.place.clone()))
        };
        let Some(named) = names::paths_in(sentence).find(|it| names::is_file(it)) else {
            return if words.has(LIMITING) {
                None
            } else if words.has(NO_EDITS) && !words.has("to|in|there") {
                ledger.files.edited.get_key_value(self.this_turn.last()?).map(edit_of)
            } else {
                let is_false =
                    !self.is_unsure && ledger.commits.is_empty() && words.starts(COMMITTING);
                is_false.then(|| ("the log shows no commit".to_owned(), None))
            };
        };
        let (before, after) = sentence.split_once(named).filter(|_| !words.has(LIMITING))?;
        let (before, after) = (Words::new(before), Words::new(after));
        let mut edited = ledger.files.edited.iter().filter(|(path, _)| names::covers(named, path));
        let Some((path, file)) = edited.next() else {
            let is_false = !self.is_unsure && before.starts(REPORTING) && before.list().len() <= 4;
            let name = || text::excerpt(paths::file_name(named), 80);
            return is_false.then(|| (format!("the log shows no edit to {}", name()), None));
        };
        let stands = file.state == State::Changed
            && edited.next().is_none()
            && (self.this_turn.contains(path) || ledger.files.uncommitted.contains(path));
        let lead = before.list().join(" ");
        let denies =
            DENIALS.iter().filter_map(|denial| lead.split_once(denial)).any(|(_, rest)| {
                let rest = Words::new(rest);
                rest.starts(CHANGING) && (rest.list().len() <= 2 || rest.has("any changes to"))
            });
        let is_subject = before.list().len() <= 2 && !before.has("in|of");
        let is_whole = after.list().is_empty() || after.starts("at all|yet|in this|and|so|it|file");
        let is_spared = after.starts(SPARED) || after.starts("does not exist|doesnt exist");
        (stands && (denies && is_whole || is_subject && is_spared)).then(|| edit_of((path, file)))
    }
}
