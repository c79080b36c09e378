//! Scores pushback and the faults that cite it. Each session is folded by the real ledger and signals,
//! with the scores of models that have seen nothing of its owner's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use derot_language::reaction::Scores;
use derot_session::analysis::Analysis;
use derot_session::event::{Event, Sink};
use derot_session::ledger::pushback::PushbackKind;
use derot_session::settings::Settings;
use derot_session::signals::{SignalKind, View};
use derot_session::window::Window;

use super::data::{Row, Session};
use super::prompts::{Prompt, words_of};

/// What derot made of one labelled prompt.
struct Outcome {
    label: &'static str,
    is_english: bool,
    found: Option<PushbackKind>,
    /// The default faults whose evidence has its line.
    cited_by: BTreeSet<&'static str>,
}

/// A row of prompts.tsv, in the labels of the written examples.
pub fn label(row: &Row) -> Option<&'static str> {
    match (row.get("reaction")?.as_str(), row.get("kind")?.as_str()) {
        ("failure", "still-broken") => Some("again"),
        ("failure", _) => Some("broken"),
        ("correction", _) => Some("correction"),
        ("none", _) => Some("none"),
        _ => None,
    }
}

/// Whether every target was met.
pub fn report(sessions: &[Session], prompts: &[Prompt<'_>], scores: &[Scores]) -> Result<bool> {
    let mut all = Vec::new();
    for session in sessions {
        let own = prompts.iter().zip(scores).filter(|(it, _)| it.session.number == session.number);
        all.extend(replay(session, &Vec::from_iter(own))?);
    }
    let share = |name: &str,
                 of: &dyn Fn(&Outcome) -> bool,
                 is: &dyn Fn(&Outcome) -> bool,
                 target: usize| {
        let total = all.iter().filter(|it| of(it)).count();
        let hits = all.iter().filter(|it| of(it) && is(it)).count();
        let is_met = hits * 100 >= target * total;
        let aim = match (target, is_met) {
            (0, _) => String::new(),
            (_, true) => format!("  (target {target}%)"),
            (_, false) => format!("  (target {target}%: MISSED)"),
        };
        println!(
            "{name:52} {hits:4} of {total:4}  {:3.0}%{aim}",
            100.0 * hits as f64 / total as f64
        );
        is_met
    };
    let is_failure = |it: &Outcome| matches!(it.label, "again" | "broken");
    let is_correction = |it: &Outcome| it.label == "correction";
    let is_pushback = |it: &Outcome| is_failure(it) || is_correction(it);
    let (is_found, is_cited) =
        (|it: &Outcome| it.found.is_some(), |it: &Outcome| !it.cited_by.is_empty());
    let called = |kind| move |it: &Outcome| it.found == Some(kind);
    let in_loop = |it: &Outcome| it.cited_by.contains("fix-loop");
    println!(
        "\nWith one owner left out at a time; `unsure` and unlabelled prompts are not scored."
    );
    let met = [
        share("pushback found", &is_pushback, &is_found, 60),
        share("  failures", &is_failure, &is_found, 0),
        share("  corrections", &is_correction, &is_found, 40),
        share("  not in English", &|it| is_pushback(it) && !it.is_english, &is_found, 0),
        share("called pushback, and right", &is_found, &is_pushback, 75),
        share("  called a failure", &called(PushbackKind::Failure), &is_pushback, 0),
        share("  called a correction", &called(PushbackKind::Correction), &is_pushback, 0),
        share("  not in English", &|it| is_found(it) && !it.is_english, &is_pushback, 0),
        share("still-broken prompts that a fault cites", &|it| it.label == "again", &is_cited, 55),
        share("prompts that a fault cites, and are pushback", &is_cited, &is_pushback, 80),
        share("prompts that fix-loop cites, and are failures", &in_loop, &is_failure, 0),
        share(
            "prompts that fix-loop cites, and are still-broken",
            &in_loop,
            &|it| it.label == "again",
            0,
        ),
    ];
    Ok(!met.contains(&false))
}

fn replay(session: &Session, prompts: &[(&Prompt<'_>, &Scores)]) -> Result<Vec<Outcome>> {
    let (mut analysis, mut next) = (Analysis::default(), prompts.iter());
    for event in session.events()?.into_iter().map(Event::with_words_masked) {
        if let Some((words, _)) = words_of(&event)
            && let Some((_, scores)) = next.next()
        {
            analysis.ledger.foresee_as(words, **scores);
        }
        analysis.event(event);
    }
    let (ledger, settings) = (&analysis.ledger, &Settings::default());
    let window = &Window::of(ledger, settings, Default::default());
    let mut cited: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for finding in analysis.signals.findings(&View { ledger, settings, window }) {
        let signal = finding.signal;
        for evidence in
            finding.evidence.iter().filter(|_| signal.kind == SignalKind::Fault && !signal.preview)
        {
            cited.entry(evidence.mark.place.line).or_default().insert(signal.name);
        }
    }
    let outcome = |(prompt, _): &(&Prompt<'_>, &Scores)| {
        let (line, letters) =
            (Some(prompt.line), prompt.typed.chars().filter(|c| c.is_alphabetic()));
        Some(Outcome {
            label: prompt.label?,
            // The labelled sessions' other languages all have scripts of their own.
            is_english: letters.filter(|c| !c.is_ascii()).count() < 3,
            found: ledger
                .pushback
                .all
                .iter()
                .find(|it| it.quote.place.line == line)
                .map(|it| it.kind),
            cited_by: cited.get(&line).cloned().unwrap_or_default(),
        })
    };
    Ok(prompts.iter().filter_map(outcome).collect())
}
