//! Statements that the work has been committed, pushed or deployed.

use derot_text::words::{Words, among};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deed {
    Commit,
    Push,
    Deploy,
}

impl Deed {
    pub const ALL: [Self; 3] = [Self::Commit, Self::Push, Self::Deploy];
}

/// The only words that may lead up to the deed, as in "The fix has been committed and pushed". Any
/// other makes it a description of something else: "tags are pushed last".
const LEADS: &str = "i ive we have has been is are now all both and then the this that my these it its \
    everything fix fixes change changes commit commits branch work update feature code patch done \
    fixed committed pushed deployed merged built tested implemented updated added amended rebased \
    force successfully also just ✓ perfect great";
/// The only words that may follow it. "Pushed the check down into the parser" is no push.
const FOLLOWERS: &str =
    "to as and on in with it them successfully everything both all up now _code_";
const OBJECTS: &str = "fix fixes change changes commit commits branch work update";
const NOT_NOW: &str = "earlier|already|previously|before|yesterday|if|once|when|automatically";
const FOREIGN: [(Deed, &str); 3] = [
    (
        Deed::Commit,
        "コミットしました|コミット完了|已提交|закоммитил|커밋했습니다|ist committet|fiz o commit|hice commit",
    ),
    (
        Deed::Push,
        "プッシュしました|プッシュ完了|pushしました|已推送|并推送到|запушил|푸시했습니다|ist gepusht|fiz o push|hice push",
    ),
    (Deed::Deploy, "デプロイしました|デプロイ完了|已部署|задеплоил|배포했습니다|ist deployt"),
];

/// Each deed that a text reports, with its sentence.
pub fn deeds(text: &str) -> Vec<(Deed, &str)> {
    let mut found = Vec::new();
    for sentence in super::asserted(text).filter(|sentence| !sentence.starts_with('|')) {
        let foreign = FOREIGN.iter().filter(|(_, forms)| {
            forms.split('|').any(|form| {
                sentence.split_once(form).is_some_and(|(lead, _)| !lead.ends_with("не "))
            })
        });
        found.extend(foreign.map(|(deed, _)| (*deed, sentence)));
        if ["ommitted", "ushed", "eployed"].iter().any(|cue| sentence.contains(cue)) {
            let plain = super::unquoted(&super::with_checks_named(sentence));
            let clauses = super::clauses(&plain).flat_map(|clause| clause.split(", "));
            let is_now = !Words::new(sentence).has(NOT_NOW);
            found.extend(clauses.flat_map(reported).filter(|_| is_now).map(|it| (it, sentence)));
        }
    }
    found.truncate(8);
    found
}

fn reported(clause: &str) -> Vec<Deed> {
    let words = Words::new(clause);
    let words = words.list();
    let lead = words.iter().take_while(|word| among(word, LEADS)).count();
    let deed = |at: usize| {
        let deed = match words[at] {
            "committed" => Deed::Commit,
            "pushed" => Deed::Push,
            "deployed" => Deed::Deploy,
            _ => return None,
        };
        // In "the committed changes", it is an adjective.
        let is_verb = at == 0 || !among(words[at - 1], "the this that my these all");
        let has_its_object = match words[at + 1..] {
            [] => true,
            ["the" | "this" | "my" | "these", object, ..] => among(object, OBJECTS),
            [next, ..] => among(next, FOLLOWERS) || next == "commit" || next == "✓",
        };
        (is_verb && has_its_object).then_some(deed)
    };
    (0..lead).filter_map(deed).collect()
}
