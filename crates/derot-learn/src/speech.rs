//! The user's sentences that may be instructions, and whether two of them say the same.

use derot_language::{prompts, rules};
use derot_text::words::{Words, among};
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use crate::at::At;

/// A longer prompt is a document, and its rules are about the work that it describes.
const MAX_PROMPT: usize = 3_000;
/// A prompt past this length was likely pasted, or sent by a program.
const TYPED: usize = 500;
const MAX_SENTENCE: usize = 240;

/// The user says that they have said it before, or that it is how things are done here.
const INSISTS: &str = "i told you|ive told you|i already said|i said|as i said|how many times|\
    we never|we dont|we do not|we always|we use|remember to|remember that|dont forget|you forgot|\
    you keep|next time|from now on|in the future|going forward";
const NEGATIONS: &str =
    "no not never dont stop avoid without nothing none shouldnt doesnt cant wont";
const FILLER: &str = "a about actually again all already also always an and any anything are as at \
    be been but by can could did do does ever every everything for forget from going forward future \
    has have here how i if im in into is it its ive just keep let lets make many me must my need next \
    now of ok okay on only or our please project remember repo said should so sure that the them \
    then there these they thing this those time times to told use used uses using want was we what \
    when which will with would yeah yes you your add adding put write writing run running file files \
    code instead rather than prefer one like get wrong";
/// The stems of everyday requests. People type these daily and mean them for the moment.
const ROUTINE: &str = "commit push pr creat open merg review comment check fix edit test branch \
    continu go ahead main updat pull rebas issu new draft address look see plan implement finish \
    start up ci build lint doc readm releas tag after befor first don work good stag sound proceed";
/// Words with the same meaning in a rule. The first of each group stands for all.
const SYNONYMS: [&str; 9] = [
    "edit touch change modify modifi alter",
    "remove delete drop",
    "dependency dependenci dep package library librari",
    "short brief concise terse",
    "reply repli answer response",
    "doc documentation",
    "folder directory directori dir",
    "main master",
    "lint linter",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub at: At,
    pub text: String,
    /// From 0 to 100: how much it reads like a standing rule.
    pub score: u8,
    /// What it says to use, as in "open a PR using the PR template".
    pub means: Option<String>,
    pub is_in_long_prompt: bool,
}

/// The words that tell one rule from another, each with whether the rule is against it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gist(Vec<(String, bool)>);

/// `prompt` is masked.
pub fn statements(prompt: &str, at: At) -> Vec<Statement> {
    if prompt.len() > MAX_PROMPT || prompt.len() < 8 || prompts::is_template(prompt) {
        return Vec::new();
    }
    let candidates = rules::candidates(prompt);
    let statement = |sentence: &str| {
        let words = Words::new(sentence);
        let own = candidates.iter().find(|it| it.text == sentence).map_or(0, |it| it.score);
        let is_question = sentence.ends_with(['?', '？']);
        let score = match words.has(INSISTS) && !is_question {
            true => own.max(rules::POSSIBLE).saturating_add(25).min(100),
            false => own,
        };
        let means = means(sentence);
        (score > 0 || means.is_some()).then(|| Statement {
            at,
            text: text::one_line(&text::plain(sentence)),
            score,
            means,
            is_in_long_prompt: prompt.len() > TYPED,
        })
    };
    let sentences = rules::sentences(prompt).into_iter().map(|it| it.text);
    sentences.filter(|it| it.len() <= MAX_SENTENCE).filter_map(statement).collect()
}

/// The thing after an imperative "use" or a "using" that qualifies an order.
fn means(sentence: &str) -> Option<String> {
    let words = Vec::from_iter(sentence.split_whitespace());
    let bare = |word: &str| word.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    let at = (0..words.len()).find(|at| {
        let before = at.checked_sub(1).map(|it| words[it]);
        let last = before.map(bare).unwrap_or_default();
        match bare(words[*at]).as_str() {
            "use" => {
                before.is_none_or(|it| it.ends_with(',')) || among(&last, "please and always also")
            }
            "using" => {
                !last.is_empty()
                    && !among(
                        &last,
                        "when while am im is are were was be been not stop of by without \
                        before after we you i youre still keep from than",
                    )
            }
            _ => false,
        }
    })?;
    let mut thing = Vec::new();
    for word in words[at + 1..].iter().take(4) {
        if among(
            &bare(word),
            "to for and in on with as when if so then instead but from or it this that",
        ) {
            break;
        }
        thing.push(word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
        if word.ends_with(['.', ',', ';', ':', '!', '?']) {
            break;
        }
    }
    let thing = thing.join(" ");
    let is_denied = Words::new(&words[..at].join(" ")).has("dont|not|never|why|how|what|if");
    (!is_denied && !Gist::of(&thing).is_empty()).then_some(thing)
}

impl Gist {
    pub fn of(sentence: &str) -> Self {
        let mut terms: Vec<(String, bool)> = Vec::new();
        let sentence = sentence.to_lowercase().replace("pull request", "pr").replace("forget", "");
        let sentence = sentence.replace("instead of", ", not").replace("rather than", ", not");
        // People give another reason each time that they repeat a rule.
        let reasons = [" because ", " since ", " - ", " so that ", ", it ", ", they ", ", that "];
        let end = reasons.iter().filter_map(|it| sentence.find(it)).filter(|at| *at >= 16).min();
        let sentence = &sentence[..end.unwrap_or(sentence.len())];
        for clause in sentence.split([',', ';', '—', '!']).flat_map(|it| it.split(" but ")) {
            let (words, mut is_against) = (Words::new(clause), false);
            for word in words.list() {
                is_against |= among(word, NEGATIONS);
                if word.is_ascii() && !among(word, NEGATIONS) && !among(word, FILLER) {
                    terms.push((stem(word), is_against));
                } else if !word.is_ascii() {
                    terms.extend(pieces(word).into_iter().map(|piece| (piece, false)));
                }
            }
        }
        terms.sort();
        terms.dedup_by(|a, b| a.0 == b.0);
        Self(terms)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fingerprint(&self) -> u64 {
        self.0.iter().fold(0, |all, (term, _)| hash::chain(all, term))
    }

    pub fn is_routine(&self) -> bool {
        self.0.iter().all(|(term, _)| is_routine(term))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let (small, large) = (self.0.len().min(other.0.len()), self.0.len().max(other.0.len()));
        let shared = || self.0.iter().filter(|term| other.0.binary_search(term).is_ok());
        let count = shared().count();
        // Any two requests may have "before" and "commit" in common.
        let is_telling = || count >= 4 || count >= 2 && shared().any(|(term, _)| !is_routine(term));
        count > 0 && count == large
            || count * 3 >= small * 2
                && count * 5 >= large * 2
                && is_telling()
                && !self.opposes(other)
    }

    /// Whether the two have a word in common.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().any(|(term, _)| other.0.iter().any(|it| it.0 == *term))
    }

    /// Whether one asks for what the other forbids.
    pub fn opposes(&self, other: &Self) -> bool {
        let is_reversed = |(term, is_against): &&(String, bool)| {
            other.0.iter().any(|it| it.0 == *term && it.1 != *is_against)
        };
        let reversed = self.0.iter().filter(is_reversed).count();
        reversed > 0 && reversed * 2 >= self.0.len().max(other.0.len())
    }
}

fn is_routine(term: &str) -> bool {
    among(term, ROUTINE) || term.parse::<u64>().is_ok()
}

fn stem(word: &str) -> String {
    let bare = ["ing", "ed", "es", "s"].iter().find_map(|end| word.strip_suffix(end));
    let bare = bare.filter(|it| it.len() >= 3 || *it == "pr").unwrap_or(word);
    let without_e = |it: &'_ str| it.strip_suffix('e').unwrap_or(it).to_owned();
    let mut stem = without_e(bare);
    if stem.ends_with("tt") || stem.ends_with("pp") {
        stem.pop();
    }
    let group = SYNONYMS.iter().find(|group| group.split(' ').any(|it| without_e(it) == stem));
    group.and_then(|group| group.split(' ').next()).map_or(stem, without_e)
}

/// A word of another alphabet without its ending, or each pair of characters where words have no
/// spaces between them.
fn pieces(word: &str) -> Vec<String> {
    let chars = Vec::from_iter(word.chars());
    match chars.iter().any(|c| *c >= '\u{2e80}') {
        true => chars.windows(2).map(String::from_iter).collect(),
        false => vec![chars.iter().take(5).collect()],
    }
}
