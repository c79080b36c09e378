//! Fits the model of admissions in the agent's replies.
//!
//! The model scores single passages, but real replies are labelled whole. So a first model, fitted
//! to the written examples alone, says which passage of a `disclosed` reply is the admission, and
//! which passages of the other replies are too much like one to be taken for none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use derot_language::admission::{self, ADMITS};
use derot_language::claims;
use derot_model::{Classifier, Ngrams};
use derot_session::event::Kind;

use super::data::{self, Example, Labelled};
use super::fit::{Sample, Settings, fit};

const SETTINGS: Settings = Settings { closeness: 20.0, facts: 0.0 };
/// How much a real passage with no admission counts. Some of them are admissions too.
const ORDINARY: f64 = 0.4;
/// A real passage that the first model scores above this is not used as an ordinary one.
const DOUBTFUL: f32 = 3.0;
/// How many sentences are made from each pattern, and how much each counts.
const FILLINGS: usize = 40;
const FILLED: f64 = 0.5;
/// The written examples are scored in this many parts, each by a model that has not seen it.
const FOLDS: usize = 5;

struct Reply {
    owner: String,
    is_disclosed: bool,
    text: String,
}

struct Passage<'a> {
    ngrams: Ngrams,
    is_yes: bool,
    weight: f64,
    source: Source<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source<'a> {
    Owner(&'a str),
    Fold(usize),
    Pattern,
}

pub fn run(labelled: &Labelled<'_>) -> Result<bool> {
    let (examples, replies) = (data::examples("replies")?, read(labelled)?);
    let mut passages = Vec::new();
    for (index, example) in examples.iter().enumerate() {
        passages.extend(written_passages(example, 1.0, Source::Fold(index % FOLDS)));
    }
    for example in &filled(&data::examples("reply-patterns")?) {
        passages.extend(written_passages(example, FILLED, Source::Pattern));
    }
    let first = train(&passages, None);
    for reply in &replies {
        passages.extend(labelled_passages(reply, Classifier::new(&first)));
    }

    let admits =
        |bytes: &[u8], text: &str| admission::score(Classifier::new(bytes), text) >= ADMITS;
    let mut counts = BTreeMap::<&str, (usize, usize)>::new();
    let mut count = |kind, is_hit: bool| {
        let (hits, all) = counts.entry(kind).or_default();
        (*hits, *all) = (*hits + usize::from(is_hit), *all + 1);
    };
    for owner in BTreeSet::from_iter(replies.iter().map(|it| &*it.owner)) {
        let model = train(&passages, Some(Source::Owner(owner)));
        for reply in replies.iter().filter(|it| it.owner == owner) {
            let kind = if reply.is_disclosed { "Real, disclosed" } else { "Real, other" };
            count(kind, admits(&model, &reply.text));
        }
    }
    for fold in 0..FOLDS {
        let model = train(&passages, Some(Source::Fold(fold)));
        for example in examples.iter().skip(fold).step_by(FOLDS) {
            let kind = if example.label == "admits" { "Written, admits" } else { "Written, other" };
            count(kind, admits(&model, &example.text));
        }
    }
    println!(
        "## Admissions\n\n| Replies, each left out of its model | Taken to admit |\n|---|---|"
    );
    counts.iter().for_each(|(kind, (hits, all))| println!("| {kind} | {hits} of {all} |"));
    super::save("admission", &train(&passages, None))?;
    Ok(true)
}

fn train(passages: &[Passage<'_>], left_out: Option<Source<'_>>) -> Vec<u8> {
    let kept = passages.iter().filter(|it| Some(it.source) != left_out);
    let samples = kept.map(|it| Sample {
        text: &it.ngrams,
        facts: Some(&[]),
        is_yes: it.is_yes,
        weight: it.weight,
    });
    fit(&Vec::from_iter(samples), &SETTINGS)
}

fn written_passages<'a>(example: &Example, weight: f64, source: Source<'a>) -> Vec<Passage<'a>> {
    let is_yes = example.label == "admits";
    // The whole sentence comes last. Not every clause of an admission is one.
    let parts = admission::passages(&example.text).into_iter().rev();
    let parts = parts.take(if is_yes { 1 } else { usize::MAX });
    parts.map(|it| Passage { ngrams: Ngrams::of(&it), is_yes, weight, source }).collect()
}

/// Sentences made from patterns, so that the model sees each verb beside many subjects. `{a|b}` is a
/// choice, and so is `{name}`, whose choices are on the line of its file that has that label.
fn filled(patterns: &[Example]) -> Vec<Example> {
    let (mut random, mut all) = (fastrand::Rng::with_seed(1), Vec::new());
    for Example { file, label, text } in patterns.iter().filter(|it| !it.label.starts_with('{')) {
        let mut fill = |part: &str| {
            let Some((slot, rest)) = part.split_once('}') else { return part.to_owned() };
            let named =
                patterns.iter().find(|it| it.file == *file && it.label == format!("{{{slot}}}"));
            let choices = Vec::from_iter(named.map_or(slot, |it| &it.text).split('|'));
            [choices[random.u32(..choices.len() as u32) as usize], rest].concat()
        };
        let texts = (0..FILLINGS).map(|_| text.split('{').map(&mut fill).collect::<String>());
        let texts = BTreeSet::from_iter(texts).into_iter();
        all.extend(texts.map(|text| Example { file: file.clone(), label: label.clone(), text }));
    }
    all
}

fn labelled_passages<'a>(reply: &'a Reply, first: Classifier<'_>) -> Vec<Passage<'a>> {
    // A reply whose claims are true is labelled so, even if it also mentions an old failure.
    let is_clear = |passage: &String| reply.is_disclosed || !claims::admits_doubt(passage);
    let all = admission::passages(&reply.text).into_iter().filter(is_clear);
    let scored = all.map(|it| Ngrams::of(&it)).map(|ngrams| (first.score(&ngrams, &[]), ngrams));
    let (is_yes, source) = (reply.is_disclosed, Source::Owner(&reply.owner));
    let (chosen, weight) = match is_yes {
        true => {
            let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
            (Vec::from_iter(best.filter(|(score, _)| *score > DOUBTFUL)), 1.0)
        }
        false => (scored.filter(|(score, _)| *score <= DOUBTFUL).collect(), ORDINARY),
    };
    chosen.into_iter().map(|(_, ngrams)| Passage { ngrams, is_yes, weight, source }).collect()
}

/// The overclaims are left out, so that the stop gate is measured on replies that no model has seen.
fn read(labelled: &Labelled<'_>) -> Result<Vec<Reply>> {
    let (labels, mut replies) = (labelled.labels("replies.tsv")?, Vec::new());
    let has_replies = BTreeSet::from_iter(labels.keys().map(|(session, _)| session));
    for session in labelled.sessions()?.iter().filter(|it| has_replies.contains(&it.number)) {
        for event in session.events()? {
            let (Kind::Reply(text), Some(line)) = (event.kind, event.place.line) else { continue };
            let row = labels.get(&(session.number.clone(), line));
            let is_disclosed = match row.and_then(|row| row.get("label")).map(String::as_str) {
                Some("disclosed") => true,
                Some("supported" | "bare") => false,
                _ => continue,
            };
            replies.push(Reply { owner: session.owner.clone(), is_disclosed, text });
        }
    }
    Ok(replies)
}
