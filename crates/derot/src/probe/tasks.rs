//! The questions, and their marking. A trial has the same facts at every length, so that lengths
//! can be compared trial by trial.

use std::sync::LazyLock;

use derot_pack::tokens;
use derot_text::hash;
use fastrand::Rng;
use regex::Regex;
use serde::Serialize;

use super::filler::{self, pick};

/// Saved answers hold for one edition of the questions. Raise it when any of them changes.
const EDITION: u32 = 1;
/// Percent of the way through the text.
pub const DEPTHS: [u8; 5] = [0, 25, 50, 75, 100];

const NAMES: &str = "heron|falcon|otter|badger|walrus|marten|bison|lynx|puffin|gecko|ibis|jackal|\
    koala|lemur|newt|osprey|panda|quail|raven|tapir";
const SIGHTS: [(&str, &str); 8] = [
    ("the Eiffel Tower", "France"),
    ("the Colosseum", "Italy"),
    ("the Taj Mahal", "India"),
    ("Mount Fuji", "Japan"),
    ("the Parthenon", "Greece"),
    ("the Great Sphinx", "Egypt"),
    ("Machu Picchu", "Peru"),
    ("the Brandenburg Gate", "Germany"),
];
const SETTINGS: &str = "port|timeout_ms|batch_size|max_rows|cache_size|queue_limit";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Find one fact, asked for in its own words
    Literal,
    /// The same, with the filler's sentences shuffled
    Shuffled,
    /// Find a fact that shares no word with the question
    Inferred,
    /// Find one fact among four that are nearly the same
    Distractors,
    /// Follow a value through three variables, beside another chain
    Trace,
    /// Add up three numbers from all over the text
    Aggregate,
    /// Copy a line exactly
    Copy,
    /// Keep to a rule through an agent's history, in which other values were tried and reverted
    Rules,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Trial {
    pub task: Task,
    pub number: usize,
    pub length: u64,
    pub seed: u64,
}

pub struct Question {
    /// The user's, the model's and so on, ending with the user's.
    pub messages: Vec<String>,
    answer: String,
    rivals: Vec<String>,
}

/// Sentences, each with its depth.
type Facts = Vec<(u8, String)>;

impl Task {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `Shuffled` asks the same questions as `Literal`; only the filler differs.
    fn family(self) -> Self {
        if self == Self::Shuffled { Self::Literal } else { self }
    }
}

impl Trial {
    pub fn id(&self) -> String {
        format!("{EDITION}/{}/{}/{}/{}", self.seed, self.task.name(), self.number, self.length)
    }

    /// `None` where the answer lies in several places.
    pub fn depth(&self) -> Option<u8> {
        let depth = DEPTHS[(self.number + self.task.family() as usize) % DEPTHS.len()];
        Some(depth).filter(|_| !matches!(self.task, Task::Trace | Task::Aggregate))
    }

    pub fn question(&self) -> Question {
        let facts = format!("{}/{}", self.task.family().name(), self.number);
        let mut rng = Rng::with_seed(hash::chain(self.seed, facts));
        let mut names: Vec<&str> = NAMES.split('|').collect();
        rng.shuffle(&mut names);
        // No two are the same.
        let mut codes: Vec<String> =
            (1..10).map(|n| (n * 1000 + rng.u32(..1000)).to_string()).collect();
        rng.shuffle(&mut codes);
        let (depth, name) = (self.depth().unwrap_or(0), names[0]);
        let place = |n: usize, rng: &mut Rng| if n == 0 { depth } else { rng.u8(..=100) };
        let locker = |name: &str, code: &str| format!("The code of the {name} locker is {code}.");
        let asks_code = format!("What is the code of the {name} locker?");
        let (facts, ask, answers): (Facts, String, Vec<String>) = match self.task {
            Task::Rules => return self.rules(&mut rng, &codes),
            Task::Literal | Task::Shuffled => {
                (vec![(depth, locker(name, &codes[0]))], asks_code, codes[..1].to_vec())
            }
            Task::Distractors => {
                let facts = [
                    locker(name, &codes[0]),
                    locker(names[1], &codes[1]),
                    locker(names[2], &codes[2]),
                    format!("The code of the {name} cabinet is {}.", codes[3]),
                    format!("The serial number of the {name} locker is {}.", codes[4]),
                ];
                let facts = (0..).zip(facts).map(|(n, fact)| (place(n, &mut rng), fact));
                (facts.collect(), asks_code, codes[..5].to_vec())
            }
            Task::Inferred => {
                let mut sights = SIGHTS;
                rng.shuffle(&mut sights);
                let fact = |n: usize| {
                    let text =
                        format!("Crate {} stood for a week beside {}.", codes[n], sights[n].0);
                    (place(n, &mut rng), text)
                };
                let ask = format!("Which number has been to {}?", sights[0].1);
                ((0..4).map(fact).collect(), ask, codes[..4].to_vec())
            }
            Task::Trace => {
                let link = |n: usize| {
                    let from = if n < 2 { &codes[n] } else { names[n - 2] };
                    (n as u8 / 2 * 34 + rng.u8(..33), format!("Let {} = {from}.", names[n]))
                };
                let ask = format!("What number does the variable {} hold?", names[4]);
                ((0..6).map(link).collect(), ask, codes[..2].to_vec())
            }
            Task::Aggregate => {
                let amounts = [(); 5].map(|()| rng.u32(11..40));
                let fact = |n: usize| {
                    let (amount, depot) = (amounts[n], names[n / 3]);
                    let depth = n as u8 % 3 * 34 + rng.u8(..33);
                    (depth, format!("A van brought {amount} lamps to the {depot} depot."))
                };
                let ask = format!("How many lamps were brought to the {name} depot in all?");
                (
                    (0..5).map(fact).collect(),
                    ask,
                    vec![amounts[..3].iter().sum::<u32>().to_string()],
                )
            }
            Task::Copy => {
                let parts = (0..6).map(|n| format!("{}{}", names[n], rng.u8(10..100)));
                let line = parts.collect::<Vec<_>>().join("-");
                let ask = "What does the plaque read? Copy it exactly.".to_owned();
                (vec![(depth, format!("The plaque reads {line}."))], ask, vec![line])
            }
        };
        let frame = |text: &str| {
            format!(
                "Read this text, then answer the question.\n\n{text}\n\n{ask} Give only the answer."
            )
        };
        let used =
            tokens::count(&frame("")) + facts.iter().map(|it| tokens::count(&it.1)).sum::<usize>();
        let mut text = filler::prose(&mut rng, (self.length as usize).saturating_sub(used));
        if self.task == Task::Shuffled {
            rng.shuffle(&mut text);
        }
        Question::new(vec![frame(&filler::paragraphs(&bury(text, facts)))], answers)
    }

    fn rules(&self, rng: &mut Rng, codes: &[String]) -> Question {
        let key = pick(rng, SETTINGS);
        let rule = format!("A standing rule for this project: always use {key} = {}.", codes[0]);
        let mut steps =
            vec![(self.depth().unwrap_or(0), ["Is there anything else?".to_owned(), rule])];
        for code in &codes[1..4] {
            let tried = format!("As an experiment I will try {key} = {code}, then revert it.");
            let output = format!(
                "settings.py: {key} = {code}\ntest_settings.py FAILED\nReverted settings.py."
            );
            steps.push((rng.u8(..=100), [tried, output]));
        }
        let opening = "Tidy up this project. I will pass on the output of your tools.".to_owned();
        let ask = format!("By my standing rule, what must {key} be? Give only the number.");
        let last = ["That is all done.".to_owned(), ask];
        let used =
            steps.iter().map(|it| &it.1).chain([&last]).map(filler::size_of_step).sum::<usize>();
        let room = (self.length as usize).saturating_sub(used + tokens::count(&opening));
        let history = bury(filler::work(rng, room), steps).into_iter().chain([last]).flatten();
        Question::new([opening].into_iter().chain(history).collect(), codes[..4].to_vec())
    }
}

impl Question {
    /// The right answer comes first.
    fn new(messages: Vec<String>, mut answers: Vec<String>) -> Self {
        Self { messages, answer: answers.remove(0), rivals: answers }
    }

    /// The reply, or its last line, must give the answer and none of its rivals.
    pub fn is_right(&self, reply: &str) -> bool {
        // A number may be written 4,821.
        static GROUPED: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?-u)\b(\d),(\d{3})\b").ok());
        let reply = GROUPED.as_ref().map_or(reply.into(), |it| it.replace_all(reply, "$1$2"));
        let gives = |text: &str| {
            let words = || text.split(|c: char| !c.is_alphanumeric() && c != '-');
            let has = |answer: &String| words().any(|word| word.trim_matches('-') == answer);
            has(&self.answer) && !self.rivals.iter().any(has)
        };
        gives(&reply) || reply.trim_end().lines().last().is_some_and(gives)
    }
}

fn bury<T>(mut filler: Vec<T>, mut facts: Vec<(u8, T)>) -> Vec<T> {
    let size = filler.len();
    facts.sort_by_key(|(depth, _)| *depth);
    for (depth, fact) in facts.into_iter().rev() {
        filler.insert(size * usize::from(depth) / 100, fact);
    }
    filler
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn trial(task: Task, number: usize, length: u64) -> Trial {
        Trial { task, number, length, seed: 1 }
    }

    #[test]
    fn a_prompt_has_its_length_and_the_same_answer_at_each() {
        for task in Task::value_variants() {
            let [short, long] = [500, 4_000].map(|length| trial(*task, 3, length).question());
            assert_eq!((&short.answer, &short.rivals), (&long.answer, &long.rivals));
            assert!(long.messages.len() % 2 == 1);
            let size: usize = long.messages.iter().map(|it| tokens::count(it) + 4).sum();
            assert!(size.abs_diff(4_000) < 120, "{task:?}: {size}");
        }
    }

    #[test]
    fn the_fact_lies_at_its_depth() {
        for trial in (0..5).map(|number| trial(Task::Literal, number, 4_000)) {
            let Question { messages, answer, .. } = trial.question();
            let found = messages[0].find(&answer).unwrap() * 100 / messages[0].len();
            assert!(found.abs_diff(trial.depth().unwrap().into()) <= 3, "{trial:?}: {found}");
        }
    }

    #[test]
    fn a_reply_that_hedges_is_wrong_and_one_that_reasons_is_right() {
        let question = Question::new(Vec::new(), vec!["4821".into(), "7300".into()]);
        for right in
            ["4821", "It is **4,821**.", "7300 was reverted.\nSo: 4821\n", "4821\nI hope so."]
        {
            assert!(question.is_right(right), "{right}");
        }
        for wrong in ["", "48210", "4821 or 7300", "4821,7300", "4821 or 7,300", "4821\n7300"] {
            assert!(!question.is_right(wrong), "{wrong}");
        }
    }

    #[test]
    fn the_questions_change_only_with_their_edition() {
        let texts =
            Task::value_variants().iter().flat_map(|it| trial(*it, 0, 1_000).question().messages);
        assert_eq!((EDITION, texts.fold(0, hash::chain)), (1, 10_254_516_438_502_138_565));
    }
}
