//! Fits the models of what the user types: failures, corrections, failed fixes and successes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use derot_language::pasted::Parts;
use derot_language::prompts::confirms_success;
use derot_language::reaction::{Features, Models, Scores, Trouble};
use derot_model::{Classifier, Ngrams};
use derot_session::event::{Event, Kind, Origin, Status};
use derot_session::ledger::Ledger;
use derot_session::ledger::pushback::Surroundings;

use super::data::{self, Example, Labelled, Session};
use super::fit::{Sample, Settings, fit};
use super::pushback;

/// How many ordinary prompts each fragment is spliced onto.
const SPLICES: usize = 3;
/// In English, real prompts teach the most. Other languages have little but their examples, which
/// therefore count this many times more.
const OTHER_LANGUAGES: f64 = 6.0;

/// What a person typed in a labelled session.
pub struct Prompt<'a> {
    pub session: &'a Session,
    pub line: u64,
    pub typed: String,
    /// A label of the written examples; `None` if it is unlabelled or `unsure`.
    pub label: Option<&'static str>,
    features: Features,
}

struct Written<'a> {
    label: String,
    ngrams: Ngrams,
    weight: f64,
    /// Whose prompt it was spliced onto.
    owner: Option<&'a str>,
}

/// One model: the labels that it must tell apart, and how much a written example counts.
struct Task {
    yes: &'static [&'static str],
    no: &'static [&'static str],
    written: f64,
    settings: Settings,
}

/// A report of a new bug is worded like a failure. Only the facts can tell them apart.
const FAILURE: Task = Task {
    yes: &["broken", "again", "bug"],
    no: &["none", "solved"],
    written: 0.05,
    settings: Settings { closeness: 10.0, facts: 0.3 },
};
const CORRECTION: Task = Task {
    yes: &["correction"],
    no: &["none", "solved"],
    written: 0.1,
    settings: Settings { closeness: 12.0, facts: 0.2 },
};
const AGAIN: Task = Task {
    yes: &["again"],
    no: &["none", "solved", "broken", "bug", "correction"],
    written: 0.05,
    settings: Settings { closeness: 10.0, facts: 0.3 },
};
const SOLVED: Task = Task {
    yes: &["solved"],
    no: &["none", "broken", "again", "bug", "correction"],
    written: 0.3,
    settings: Settings { closeness: 20.0, facts: 0.0 },
};

/// With `scores`, each prompt's scores on its owner's model are saved there, for choosing thresholds.
pub fn run(labelled: &Labelled<'_>, scores_file: Option<&Path>) -> Result<bool> {
    let sessions = labelled.sessions()?;
    let prompts = read(labelled, &sessions)?;
    let written = written(&prompts)?;
    let train = |task: &Task, facts: &[Vec<f32>], left_out: Option<&str>| {
        let is_yes = |label: &str| {
            (task.yes.contains(&label) || task.no.contains(&label))
                .then(|| task.yes.contains(&label))
        };
        let real = prompts.iter().zip(facts).filter(|(it, _)| Some(&*it.session.owner) != left_out);
        let real = real.filter_map(|(it, facts)| {
            Some(Sample {
                text: &it.features.ngrams,
                facts: Some(facts),
                is_yes: is_yes(it.label?)?,
                weight: 1.0,
            })
        });
        let written = written.iter().filter(|it| it.owner.is_none() || it.owner != left_out);
        let written = written.filter_map(|it| {
            Some(Sample {
                text: &it.ngrams,
                facts: None,
                is_yes: is_yes(&it.label)?,
                weight: task.written * it.weight,
            })
        });
        fit(&Vec::from_iter(real.chain(written)), &task.settings)
    };

    // `None` stands for the models that ship, which leave nobody out.
    let owners = BTreeSet::from_iter(sessions.iter().map(|it| Some(&*it.owner)).chain([None]));
    let for_each_owner = |task: &Task, facts: &[Vec<f32>]| {
        BTreeMap::from_iter(owners.iter().map(|owner| (*owner, train(task, facts, *owner))))
    };
    let facts = Vec::from_iter(prompts.iter().map(|it| it.features.facts.clone()));
    let (failures, corrections) =
        (for_each_owner(&FAILURE, &facts), for_each_owner(&CORRECTION, &facts));
    // Success has no real labels to be scored on, and needs no facts.
    let successes = train(&SOLVED, &vec![Vec::new(); prompts.len()], None);
    let score_all = |agains: &BTreeMap<Option<&str>, Vec<u8>>| {
        in_order(&prompts, |prompt, trouble| {
            let owner = Some(&*prompt.session.owner);
            let models = Models {
                failure: Classifier::new(&failures[&owner]),
                correction: Classifier::new(&corrections[&owner]),
                again: Classifier::new(agains.get(&owner).map_or(&[], |bytes| bytes)),
                solved: Classifier::new(&successes),
            };
            models.score(&prompt.features, trouble)
        })
    };
    // The model of failed fixes is told how earlier prompts scored. It learns from the scores of
    // models that have not seen those prompts, since that is what it will get in use.
    let troubles = score_all(&BTreeMap::new()).into_iter().zip(&prompts);
    let facts = troubles.map(|((trouble, scores), it)| trouble.facts(&it.features, scores.failure));
    let facts = Vec::from_iter(facts);
    let agains = for_each_owner(&AGAIN, &facts);

    super::save("failure", &failures[&None])?;
    super::save("correction", &corrections[&None])?;
    super::save("again", &agains[&None])?;
    super::save("solved", &successes)?;
    let scores = Vec::from_iter(score_all(&agains).into_iter().map(|(_, scores)| scores));
    if let Some(path) = scores_file {
        let rows = prompts.iter().zip(&scores).map(|(it, scores)| {
            format!("{}\n", serde_json::json!([it.session.number, it.line, it.label, scores]))
        });
        std::fs::write(path, String::from_iter(rows))?;
    }
    pushback::report(&sessions, &prompts, &scores)
}

/// The user's words in an event, and whether they refuse a call.
pub fn words_of(event: &Event) -> Option<(&str, bool)> {
    match &event.kind {
        _ if event.origin != Origin::Own => None,
        Kind::Prompt(words) => Some((words.trim(), false)),
        Kind::Result(it) if it.status == Status::Rejected => {
            Some((it.reason.as_ref()?.trim(), true))
        }
        _ => None,
    }
}

fn read<'a>(labelled: &Labelled<'_>, sessions: &'a [Session]) -> Result<Vec<Prompt<'a>>> {
    let (labels, mut prompts) = (labelled.labels("prompts.tsv")?, Vec::new());
    for session in sessions {
        let mut ledger = Ledger::default();
        for event in session.events()?.into_iter().map(Event::with_words_masked) {
            if let Some((words, refuses)) = words_of(&event) {
                let (parts, line) = (Parts::of(words), event.place.line.unwrap_or_default());
                let label = labels.get(&(session.number.clone(), line));
                let label = label.and_then(pushback::label);
                // The labels do not mark success, so a list of phrases stands in for them.
                let is_solved = label == Some("none") && confirms_success(words);
                prompts.push(Prompt {
                    session,
                    line,
                    label: if is_solved { Some("solved") } else { label },
                    features: Surroundings::features(&ledger, words, event.place.time, refuses),
                    typed: parts.typed,
                });
            }
            ledger.apply(event, &mut Vec::new());
        }
    }
    Ok(prompts)
}

/// The examples, and each fragment also in front of ordinary prompts in its language. That teaches a
/// model that a few words decide, whatever the rest is about.
fn written<'a>(prompts: &[Prompt<'a>]) -> Result<Vec<Written<'a>>> {
    let (whole, fragments) = (data::examples("prompts")?, data::examples("fragments")?);
    let mut ordinary: BTreeMap<&str, Vec<(&str, Option<&str>)>> = BTreeMap::new();
    for example in whole.iter().filter(|it| it.label == "none" && it.file != "en") {
        ordinary.entry(&example.file).or_default().push((&example.text, None));
    }
    let is_ordinary = |it: &&Prompt<'_>| {
        it.label == Some("none") && it.typed.is_ascii() && (20..300).contains(&it.typed.len())
    };
    let english =
        prompts.iter().filter(is_ordinary).map(|it| (&*it.typed, Some(&*it.session.owner)));
    ordinary.insert("en", english.collect());

    let of = |example: &Example, text: &str, owner| Written {
        label: example.label.clone(),
        weight: if example.file == "en" { 1.0 } else { OTHER_LANGUAGES },
        ngrams: Ngrams::of(&Parts::of(text).typed),
        owner,
    };
    let mut all = Vec::from_iter(whole.iter().chain(&fragments).map(|it| of(it, &it.text, None)));
    let mut random = fastrand::Rng::with_seed(1);
    for fragment in &fragments {
        let hosts = ordinary.get(&*fragment.file).map_or(&[][..], Vec::as_slice);
        for index in 0..SPLICES {
            let Some((host, owner)) = random.choice(hosts) else { break };
            let words = Vec::from_iter(host.split(' '));
            let (start, end) = words.split_at(words.len() / 3);
            let text = match index % 3 {
                0 => format!("{} {}", fragment.text, end.join(" ")),
                1 => format!("{}. {host}", fragment.text),
                _ => format!("{}. {} {}", end.join(" "), fragment.text, start.join(" ")),
            };
            all.push(of(fragment, &text, *owner));
        }
    }
    Ok(all)
}

/// Scores each session's prompts in their order, and gives the trouble before each with its scores.
fn in_order(
    prompts: &[Prompt<'_>],
    score: impl Fn(&Prompt<'_>, &Trouble) -> Scores,
) -> Vec<(Trouble, Scores)> {
    let mut all = Vec::new();
    for session in prompts.chunk_by(|a, b| a.session.number == b.session.number) {
        let mut trouble = Trouble::default();
        for prompt in session {
            let scores = score(prompt, &trouble);
            all.push((trouble.clone(), scores));
            trouble.follow(&prompt.features.words, &scores);
        }
    }
    all
}
