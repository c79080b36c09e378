//! Fits the model of standing rules, and scores it together with the phrase lists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use derot_language::rules::{self, LIKELY, POSSIBLE, Sentence};
use derot_model::{Classifier, Ngrams};
use derot_session::event::Event;
use derot_text::text;

use super::data::{self, Labelled};
use super::fit::{Sample, Settings, fit};
use super::prompts::words_of;
use crate::rule_labels::{self, Prompt, overlap};

const FOUND_AT_LEAST: usize = 75;
const FLAGGED_AT_MOST: usize = 10;

const SETTINGS: Settings = Settings { closeness: 10.0, facts: 0.0 };
/// How much a sample counts, where a written example of a rule or a look-alike counts 1.
const REAL_RULE: f64 = 3.0;
const ORDINARY: f64 = 0.3;

/// A real prompt, taken apart as derot does it.
struct Real<'a> {
    prompt: &'a Prompt,
    owner: &'a str,
    sentences: Vec<(Sentence<'a>, Ngrams)>,
}

impl Real<'_> {
    fn is_rule(&self) -> bool {
        self.prompt.label == "rule"
    }

    /// With `in_span`, only those that overlap the rule's words, where the label gives them.
    fn sentences(&self, in_span: bool) -> impl Iterator<Item = &(Sentence<'_>, Ngrams)> {
        let span = self.prompt.span.as_ref().filter(|_| in_span);
        self.sentences.iter().filter(move |it| span.is_none_or(|span| overlap(it.0.text, span)))
    }

    fn likeliest(&self, model: Classifier<'_>) -> Option<&Ngrams> {
        Some(&self.sentences(true).max_by_key(|(it, ngrams)| it.sum(model, ngrams))?.1)
    }

    fn score(&self, model: Classifier<'_>, in_span: bool) -> u8 {
        self.sentences(in_span).map(|(it, ngrams)| it.score(model, ngrams)).max().unwrap_or(0)
    }
}

/// Whether both targets were met.
pub fn run(labelled: &Labelled<'_>, corpus: &Path) -> Result<bool> {
    let prompts = pool(labelled, corpus)?;
    let real = Vec::from_iter(prompts.iter().map(|prompt| {
        let sentences = rules::sentences(prompt.text.trim()).into_iter();
        Real {
            prompt,
            owner: prompt.source.split('/').next().unwrap_or_default(),
            sentences: sentences.map(|it| (it, Ngrams::of(it.text))).collect(),
        }
    }));
    ensure!(real.iter().any(Real::is_rule), "no prompt is labelled `rule`");

    let examples = written()?;
    let written = || {
        let all = examples.iter();
        all.map(|(text, is_yes, weight)| Sample {
            text,
            facts: None,
            is_yes: *is_yes,
            weight: *weight,
        })
    };
    // A label does not always say which sentence is the rule, so the examples alone pick one.
    let picker = fit(&Vec::from_iter(written()), &SETTINGS);
    let train = |left_out: Option<&str>| {
        let mut samples = Vec::from_iter(written());
        for it in real.iter().filter(|it| Some(it.owner) != left_out) {
            let (is_yes, facts) = (it.is_rule(), Some(&[][..]));
            let (texts, weight) = match is_yes {
                true => (Vec::from_iter(it.likeliest(Classifier::new(&picker))), REAL_RULE),
                false => (it.sentences.iter().map(|(_, ngrams)| ngrams).collect(), ORDINARY),
            };
            samples.extend(texts.into_iter().map(|text| Sample { text, facts, is_yes, weight }));
        }
        fit(&samples, &SETTINGS)
    };
    super::save("rule", &train(None))?;
    let owners = BTreeSet::from_iter(real.iter().map(|it| it.owner));
    Ok(report(&real, &owners.into_iter().map(|owner| (owner, train(Some(owner)))).collect()))
}

/// Each owner's model has seen nothing of theirs.
fn report(real: &[Real<'_>], models: &BTreeMap<&str, Vec<u8>>) -> bool {
    let score = |it: &Real<'_>, in_span| it.score(Classifier::new(&models[it.owner]), in_span);
    let rules = Vec::from_iter(real.iter().filter(|it| it.is_rule()));
    println!("\nStanding rules, with one owner left out at a time.");
    let [is_met, _] = [("suggested", POSSIBLE), ("quoted", LIKELY)].map(|(name, least)| {
        let found = rules.iter().filter(|it| score(it, true) >= least).count();
        let flagged = real.iter().filter(|it| score(it, false) >= least).count();
        let share = |part: usize, whole: usize| {
            format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole as f64)
        };
        let shares = (share(found, rules.len()), share(flagged, real.len()));
        println!("{name:10} rules found {}, prompts flagged {}", shares.0, shares.1);
        found * 100 >= FOUND_AT_LEAST * rules.len() && flagged * 100 <= FLAGGED_AT_MOST * real.len()
    });
    let missed = rules.iter().filter(|it| score(it, true) < POSSIBLE).map(|it| &*it.prompt.id);
    println!("Not suggested: {}", Vec::from_iter(missed).join(", "));
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("Target: {FOUND_AT_LEAST}% suggested with {FLAGGED_AT_MOST}% flagged: {verdict}");
    is_met
}

/// The prompts of both sets that are not `unsure`, each once. One that either set calls a rule is one.
fn pool(labelled: &Labelled<'_>, corpus: &Path) -> Result<Vec<Prompt>> {
    let (mut prompts, labels) = (rule_labels::read(corpus)?, labelled.labels("prompts.tsv")?);
    for session in labelled.sessions()? {
        for event in session.events()?.into_iter().map(Event::with_words_masked) {
            let line = event.place.line.unwrap_or_default();
            if let Some((words, _)) = words_of(&event)
                && let Some(row) = labels.get(&(session.number.clone(), line))
            {
                prompts.push(Prompt {
                    id: format!("{}:{line}", session.number),
                    source: session.owner.clone(),
                    text: words.to_owned(),
                    label: row.get("rule").cloned().unwrap_or_default(),
                    span: None,
                });
            }
        }
    }
    prompts.sort_by_key(|it| ["rule", "unsure"].map(|label| it.label != label));
    // By their start, since the corpus has replaced names and addresses.
    let mut seen = BTreeSet::new();
    prompts.retain(|it| seen.insert(text::head(&text::one_line(&it.text), 200).to_owned()));
    prompts.retain(|it| matches!(&*it.label, "rule" | "none"));
    Ok(prompts)
}

/// The examples, with whether each is a rule and how much it counts. Few real prompts are in other
/// languages, so the ordinary ones that were written for the models of pushback stand in for them.
fn written() -> Result<Vec<(Ngrams, bool, f64)>> {
    let own = data::examples("rules")?.into_iter().map(|it| (it.label == "rule", 1.0, it.text));
    let mut ordinary = data::examples("prompts")?;
    ordinary.retain(|it| it.file != "en" && it.label != "correction");
    let all = own.chain(ordinary.into_iter().map(|it| (false, ORDINARY, it.text)));
    Ok(all.map(|(is_yes, weight, text)| (Ngrams::of(&text), is_yes, weight)).collect())
}
