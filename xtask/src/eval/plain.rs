//! Plain rules on real sessions: the calls that they would have stopped, against `stops.tsv`, and how
//! many of the rules in `plain-rules.tsv` are translated.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use derot_session::analysis::Analysis;
use derot_session::event::{Kind, Origin, Sink};
use derot_session::signals::Previews;
use derot_text::words::{sentences, unbulleted};

use super::rows;
use super::table::{self, Share};
use crate::derot::Derot;
use crate::train::data::{Labelled, Session};

const RIGHT_AT_LEAST: usize = 90;
const TRANSLATED_AT_LEAST: usize = 60;

/// What the rules of one session come to. Each item starts with its line in the log.
#[derive(Default)]
struct Replayed {
    /// With the ban, and the sentence.
    rules: Vec<(u64, String, String)>,
    /// Every call that breaks a rule in force, though a hook stops only the first.
    stops: Vec<(u64, String)>,
    /// The calls that were made while a rule was in force.
    calls: usize,
}

pub fn run(derot: &Derot, corpus: &Path, labelled: &Path) -> Result<bool> {
    let sessions = Labelled(labelled).sessions()?;
    let replays = sessions.iter().map(replay).collect::<Result<Vec<_>>>()?;
    let all = || sessions.iter().map(|it| &it.number).zip(&replays);

    let (verdicts, mut right, mut unlabelled) =
        (rows::<3>("stops.tsv")?, Share::default(), Vec::new());
    for (number, (line, what)) in all().flat_map(|(n, it)| it.stops.iter().map(move |it| (n, it))) {
        match verdicts.iter().find(|row| row[0] == *number && row[1] == line.to_string()) {
            Some(row) => right.count(row[2] == "breach"),
            None => unlabelled.push(format!("{number}:{line} {what}")),
        }
    }

    let labels = rows::<4>("plain-rules.tsv")?;
    let ([mut checkable, mut with_context], mut missed) = ([Share::default(); 2], Vec::new());
    for [source, line, kind, ban] in &labels {
        let line: u64 = line.parse().context("plain-rules.tsv")?;
        let is_translated = match all().find(|(number, _)| *number == source) {
            Some((_, it)) => it.rules.iter().any(|rule| rule.0 == line && rule.1.starts_with(ban)),
            None => is_translated_in(derot, &corpus.join(source), line, ban)?,
        };
        with_context.count(is_translated);
        if kind == "checkable" {
            checkable.count(is_translated);
            missed.extend((!is_translated).then(|| format!("{source}:{line} {ban}")));
        }
    }
    let mut unexpected = Vec::new();
    for (number, (line, ban, sentence)) in
        all().flat_map(|(n, it)| it.rules.iter().map(move |it| (n, it)))
    {
        let is_it = |row: &[String; 4]| {
            row[0] == *number && row[1] == line.to_string() && ban.starts_with(&row[3])
        };
        unexpected.extend(
            (!labels.iter().any(is_it)).then(|| format!("{number}:{line} {ban}: {sentence}")),
        );
    }

    let sum = |count: fn(&Replayed) -> usize| replays.iter().map(count).sum::<usize>().to_string();
    let row = |name: &str, value: String, target: Option<usize>| {
        vec![name.to_owned(), value, target.map(|it| format!("at least {it}%")).unwrap_or_default()]
    };
    let rows = [
        row("Sessions", sessions.len().to_string(), None),
        row("Rules made from their prompts", sum(|it| it.rules.len()), None),
        row("Calls made under a rule", sum(|it| it.calls), None),
        row("Calls that would be stopped", sum(|it| it.stops.len()), None),
        row("Real breaches among them", right.to_string(), Some(RIGHT_AT_LEAST)),
        row("Checkable rules translated", checkable.to_string(), Some(TRANSLATED_AT_LEAST)),
        row("With rules that need the context to check", with_context.to_string(), None),
    ];
    table::print("Plain rules, model-labelled", &["Measure", "Result", "Target"], &rows);
    table::list("Not translated", &missed);
    table::list("Rules that are not labelled", &unexpected);
    table::list("Stops that are not labelled", &unlabelled);
    let is_labelled = unlabelled.is_empty() && unexpected.is_empty();
    Ok(is_labelled && right.reaches(RIGHT_AT_LEAST) && checkable.reaches(TRANSLATED_AT_LEAST))
}

fn replay(session: &Session) -> Result<Replayed> {
    let (mut analysis, mut replayed) = (Analysis::default(), Replayed::default());
    analysis.signals.previews = Previews::None;
    for event in session.events()? {
        let line = event.place.line.unwrap_or_default();
        if let Kind::Call(call) = &event.kind
            && event.origin != Origin::Rewound
            && analysis.ledger.plain.in_force().next().is_some()
        {
            replayed.calls += 1;
            let breach = analysis.ledger.plain_breach(call);
            replayed.stops.extend(breach.map(|it| (line, format!("{:?}: {}", it.rule, it.what))));
        }
        analysis.event(event);
        for rule in &analysis.ledger.plain.all {
            let ban = format!("{:?}", rule.ban);
            if !replayed.rules.iter().any(|it| it.1 == ban && it.2 == rule.sentence) {
                replayed.rules.push((line, ban, rule.sentence.clone()));
            }
        }
    }
    Ok(replayed)
}

/// For a line of a rules file. A block of commands is no sentence, and only `audit` reads it.
fn is_translated_in(derot: &Derot, file: &Path, line: u64, ban: &str) -> Result<bool> {
    let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
    if ban == "block" {
        let project = derot.scratch().join("plain-rules");
        fs::create_dir_all(&project)?;
        fs::write(project.join("CLAUDE.md"), text)?;
        let output = derot.command().current_dir(&project).args(["audit", "--json"]).output()?;
        let audit: serde_json::Value = serde_json::from_slice(&output.stdout).context("audit")?;
        return Ok(audit["guards"].as_array().into_iter().flatten().any(|it| it["line"] == line));
    }
    let line = text.lines().nth(line as usize - 1).context("plain-rules.tsv names no line")?;
    let mut found = sentences(unbulleted(line)).flat_map(derot_rules::translate);
    Ok(found.any(|it| format!("{:?}", it.ban).starts_with(ban)))
}
