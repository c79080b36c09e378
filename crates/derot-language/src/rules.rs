//! Finds the sentences of a prompt that read like standing rules: those meant to hold beyond the
//! next step.
//!
//! Two opinions are added up, since together they find more than either. A learned model knows what
//! rules are about, in nine languages. Lists of English phrases know an order from a report.

mod cues;
mod lexicon;
mod score;
#[cfg(test)]
mod tests;

use derot_model::{Classifier, Ngrams, RULE};
use derot_text::words::sentences_in_any_script;
use derot_text::{markdown, text};

use super::prompts;
use score::Shape;

/// Worth showing to the user, who can pass over a wrong guess.
pub const POSSIBLE: u8 = 30;
/// Worth quoting to a model.
pub const LIKELY: u8 = 50;
/// No candidate is longer.
pub const MAX_BYTES: usize = 600;

/// How much of a prompt's start and end is read. What lies between is assumed to be pasted.
const TYPED_BYTES: (usize, usize) = (8_000, 2_000);

/// The form of a sentence in another language, of which the phrase lists can say nothing.
const FOREIGN_FORM: i32 = 15;
/// The score of a sentence with even odds and no form. It sets how many prompts are flagged, which
/// `cargo xtask train` prints.
const BASE: f32 = 48.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Candidate<'a> {
    /// Word for word, without its bullet.
    pub text: &'a str,
    /// From [`POSSIBLE`] to 100. It ranks, and is no probability.
    pub score: u8,
}

/// A sentence that the user typed, or an order with its list.
#[derive(Debug, Clone, Copy)]
pub struct Sentence<'a> {
    pub text: &'a str,
    /// Points for its grammar and its place in the prompt: about 0 for a report, and 75 for "never".
    form: i32,
    /// It sets its own limit in time, as with "for now".
    is_passing: bool,
}

/// How the line that introduces a list changes the meaning of its items.
#[derive(Clone, Copy)]
enum LeadIn {
    Plain,
    /// "Rules:".
    Rules,
    /// "Do not:", at this offset. An item alone would say the opposite.
    Order(usize),
}

impl Sentence<'_> {
    /// From 0 to 100. `ngrams` are those of its text.
    pub fn score(&self, model: Classifier<'_>, ngrams: &Ngrams) -> u8 {
        let sum = self.sum(model, ngrams);
        match () {
            // A plain ban is worth quoting even if the model has never met its subject.
            () if self.form >= i32::from(LIKELY) => sum.max(LIKELY),
            () if self.is_passing => sum.min(LIKELY - 1),
            () => sum,
        }
    }

    /// The two opinions, added up.
    pub fn sum(&self, model: Classifier<'_>, ngrams: &Ngrams) -> u8 {
        let points = BASE + 10.0 * model.score(ngrams, &[]) + self.form as f32 * 2.0 / 3.0;
        points.clamp(0.0, 100.0) as u8
    }
}

/// In the prompt's order. This runs a model, so a hook on a tool call must not get here.
pub fn candidates(prompt: &str) -> Vec<Candidate<'_>> {
    let scored = |it: Sentence<'_>| it.score(RULE, &Ngrams::of(it.text));
    let all =
        sentences(prompt).into_iter().map(|it| Candidate { text: it.text, score: scored(it) });
    all.filter(|it| it.score >= POSSIBLE).collect()
}

/// How long a sentence's own wording says that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It orders one step, or reports something: "commit before we go on".
    Step,
    /// It forbids something or says how to work, and not for how long: "don't restart the server".
    Unstated,
    /// "Never", "from now on", "we don't".
    Lasting,
}

/// The phrase lists are English, so the reach of any other sentence is unstated.
pub fn reach(sentence: &str) -> Reach {
    let mut words = Vec::new();
    lexicon::read(text::head(sentence, MAX_BYTES), &mut words);
    match Shape::of(&words).reach() {
        Reach::Step if sentence.contains(|c: char| c.is_alphabetic() && !c.is_ascii()) => {
            Reach::Unstated
        }
        // A label in bold, or a link to a file, belongs to a pasted specification or a task.
        _ if is_title(sentence) => Reach::Step,
        _ if sentence.contains("](") || sentence.starts_with("**") && sentence.contains("**:") => {
            Reach::Step
        }
        reach => reach,
    }
}

/// All that could be a rule, in the prompt's order.
pub fn sentences(prompt: &str) -> Vec<Sentence<'_>> {
    let (mut found, mut words) = (Vec::<Sentence<'_>>::new(), Vec::new());
    if prompts::is_template(prompt) {
        return found;
    }
    // Lower the scores in a long prompt: among many sentences, some will read like a rule by
    // chance.
    let crowd = (prompt.len() / 400).min(12) as i32;
    let mut lead_in = LeadIn::Plain;
    for (at, line) in typed_lines(prompt) {
        let item = unbulleted(line);
        let is_item = item.len() < line.len();
        if let LeadIn::Order(start) = lead_in
            && is_item
        {
            let text = &prompt[start..at + line.len()];
            if text.len() <= MAX_BYTES {
                found.pop_if(|shorter| shorter.text.as_ptr() == text.as_ptr());
                found.push(Sentence { text, form: 75, is_passing: false });
            }
            continue;
        }
        let heads = line.starts_with('#') || line.trim_end_matches('*').ends_with(':');
        if heads {
            lexicon::read(text::head(item, MAX_BYTES), &mut words);
            let shape = Shape::of(&words);
            let orders = shape.leading & (cues::BAN | cues::NEVER | cues::ALWAYS) != 0;
            lead_in = match words.last().map_or(0, |word| word.cues) {
                last if orders && words.len() <= 3 || last & (cues::NOT | cues::NEVER) != 0 => {
                    LeadIn::Order(at)
                }
                _ if shape.anywhere & cues::HEADING != 0 && words.len() <= 12 => LeadIn::Rules,
                _ => LeadIn::Plain,
            };
            if words.len() <= 4 || line.starts_with('#') {
                continue;
            }
        } else if !is_item {
            lead_in = LeadIn::Plain;
        }
        let listed = is_item && !heads && matches!(lead_in, LeadIn::Rules);
        for text in sentences_in_any_script(item).filter(|s| s.len() <= MAX_BYTES && !is_pasted(s))
        {
            lexicon::read(text, &mut words);
            let is_foreign = text.contains(|c: char| c.is_alphabetic() && !c.is_ascii());
            let shape = Shape::of(&words);
            let is_passing = shape.anywhere & (cues::ONCE | cues::LOOK_ONLY) != 0;
            let own = shape.score(text);
            let own = if is_foreign { own.max(FOREIGN_FORM) } else { own };
            let form = if listed { own.max(20) + 25 } else { own } - crowd;
            if words.len() > 1 || is_foreign {
                found.push(Sentence { text, form, is_passing });
            }
        }
    }
    found
}

/// The trimmed lines outside fences, quotations and tags, with their offsets. A `pin:` line is a
/// rule already.
fn typed_lines(prompt: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut skip_to = 0;
    // Count tags that are never closed, because each search for a missing end reads the whole
    // prompt.
    let mut unclosed = 0;
    markdown::lines(prompt).filter_map(move |(start, raw, is_code)| {
        let (at, line) = (start + raw.len() - raw.trim_start().len(), raw.trim());
        let deep = at > TYPED_BYTES.0 && at + TYPED_BYTES.1 < prompt.len();
        if is_code || deep || at < skip_to || line.is_empty() {
            return None;
        }
        if let Some(tag) = line.strip_prefix('<').filter(|_| unclosed < 16) {
            let end = format!("</{}>", tag.split([' ', '>']).next().unwrap_or_default());
            skip_to = prompt[at..].find(&end).map_or(0, |found| at + found + 1);
            unclosed += usize::from(skip_to == 0);
        }
        let label = line.split_once(':').map_or("", |(label, _)| label);
        let is_pin = label.eq_ignore_ascii_case("pin") || label.eq_ignore_ascii_case("unpin");
        (at >= skip_to && !is_pin && !line.starts_with('>')).then_some((at, line))
    })
}

/// A heading such as "Naming Conventions". An order in capitals is none.
fn is_title(sentence: &str) -> bool {
    let mut words = sentence.split(' ').filter(|word| word.starts_with(char::is_alphabetic));
    sentence.ends_with(char::is_lowercase) && words.all(|word| word.starts_with(char::is_uppercase))
}

fn unbulleted(line: &str) -> &str {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if unnumbered.len() < line.len() { &['.', ')'] } else { &['-', '*', '•'] };
    unnumbered
        .strip_prefix(marks)
        .filter(|rest| rest.starts_with(' '))
        .map_or(line, str::trim_start)
}

/// Code, or a line from a terminal.
fn is_pasted(sentence: &str) -> bool {
    let prose = sentence.split('`').step_by(2).flat_map(str::bytes);
    let label = sentence.split_once(':').map_or("", |(label, _)| label);
    let labels = ["error", "warning", "warn", "hint", "help", "info", "fatal", "debug"];
    prose.filter(|b| b"=[]{}<>|\\$\t".contains(b)).count() >= 3
        || sentence.starts_with(['❯', '⏺', '⎿', '│', '|', '$', '+', '[', '{', '#'])
        || sentence.starts_with("//")
        || sentence.contains(" // ")
        || sentence.ends_with(['{', '}'])
        || label.ends_with("Error")
        || labels.iter().any(|known| label.eq_ignore_ascii_case(known))
}
