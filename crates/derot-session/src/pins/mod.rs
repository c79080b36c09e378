//! Rules pinned to one session. Only the user's own words become one, and only the user lifts it.

mod orders;
mod said;

use derot_text::time::Millis;
use derot_text::{hash, text, words};
use serde::{Deserialize, Serialize};

pub use orders::{PinCommand, Typed, requests};
pub use said::{NotPinned, Said};

/// A longer line is a paste, not a rule. It is refused, never cut.
pub const MAX_CHARS: usize = 6_000;

/// Part of the stored format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionPin {
    pub text: String,
    pub by: By,
    pub time: Option<Millis>,
    /// A lifted pin is kept, so that no older record brings it back.
    pub lifted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    User,
    /// The agent picked the user's sentence.
    Agent,
}

/// A rule in force, from a session's pins or the project's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ActivePin {
    pub text: String,
    /// The files that it is about; it loads when one is touched.
    pub path: Option<String>,
    /// The note that holds it, for a project's.
    pub note: Option<String>,
}

impl SessionPin {
    pub fn new(words: &str, by: By, time: Option<Millis>) -> Option<Self> {
        let text = text::keep(words, MAX_CHARS + 2);
        let fits = !text.is_empty() && text.chars().count() <= MAX_CHARS && words.len() < 1 << 16;
        fits.then_some(Self { text, by, time, lifted: false })
    }

    pub fn key(&self) -> u64 {
        key(&self.text)
    }

    /// Whether this record of a pin replaces an `old` record of the same one.
    pub fn replaces(&self, old: &Self) -> bool {
        self.lifted != old.lifted && self.time >= old.time && (self.lifted || self.by == By::User)
    }
}

impl ActivePin {
    pub fn key(&self) -> u64 {
        key(&self.text)
    }
}

/// Puts a record among the others, and says whether that changed anything.
pub fn merge(pins: &mut Vec<SessionPin>, pin: &SessionPin) -> bool {
    let key = pin.key();
    match pins.iter_mut().find(|old| old.key() == key) {
        Some(old) if pin.replaces(old) => old.clone_from(pin),
        Some(_) => return false,
        None => pins.push(pin.clone()),
    }
    true
}

/// Identifies a sentence, ignoring its spacing, case, bullet, quotes and final punctuation. Part of
/// the stored format.
pub fn key(sentence: &str) -> u64 {
    hash::of(bare(sentence))
}

/// The records that lift the rules which the user means: all, the one with these words, or the only
/// one that holds them. The error is the number that hold them.
pub fn lift(words: &str, rules: &[&str], time: Option<Millis>) -> Result<Vec<SessionPin>, usize> {
    let words = bare(&text::keep(words, MAX_CHARS));
    let fitting = |fits: &dyn Fn(&str) -> bool| -> Vec<SessionPin> {
        let rules = rules.iter().filter(|rule| fits(&bare(rule)));
        rules
            .map(|rule| SessionPin { text: (*rule).to_owned(), by: By::User, time, lifted: true })
            .collect()
    };
    let exact = fitting(&|rule| rule == words || words == "all");
    match fitting(&|rule| rule.contains(&words)) {
        _ if !exact.is_empty() => Ok(exact),
        found if found.len() == 1 => Ok(found),
        found => Err(found.len()),
    }
}

/// Those of `rules` that a text for a model does not hold whole, however it wraps or quotes them.
pub fn missing_from<'a>(text: &str, rules: &'a [ActivePin]) -> Vec<&'a ActivePin> {
    let squeezed = |words: &str| words.replace(|c: char| c.is_whitespace() || c == '>', "");
    let text = squeezed(text);
    rules.iter().filter(|rule| !text.contains(&squeezed(&rule.text))).collect()
}

/// A key for each sentence of a message.
pub fn sentence_keys(message: &str) -> impl Iterator<Item = u64> {
    words::sentences_in_any_script(message).filter(|sentence| sentence.len() > 3).map(key)
}

fn bare(sentence: &str) -> String {
    let item = words::unbulleted(sentence.trim());
    let unnumbered = item.trim_start_matches(|c: char| c.is_ascii_digit());
    let item = unnumbered.strip_prefix(") ").or(unnumbered.strip_prefix(". ")).unwrap_or(item);
    let words = item.trim_end_matches(['.', '!', '"', '”', ' ']).trim_start_matches(['"', '“']);
    let mut words = text::one_line(words);
    words.make_ascii_lowercase();
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_user_lifts_a_pin_or_brings_it_back() {
        let pin = |by, time, lifted| SessionPin { text: "No new crates.".into(), by, time, lifted };
        let mut pins = vec![pin(By::Agent, Some(1), false)];
        assert!(merge(&mut pins, &pin(By::User, Some(5), true)));
        assert!(!merge(&mut pins, &pin(By::User, Some(4), false)));
        assert!(!merge(&mut pins, &pin(By::Agent, Some(9), false)));
        assert!(merge(&mut pins, &pin(By::User, Some(9), false)));
        assert_eq!(pins, [pin(By::User, Some(9), false)]);
    }

    #[test]
    fn a_part_names_a_rule_only_if_no_other_has_it() {
        let rules = ["Never edit db/.", "Never edit db/ on Fridays.", "Use pnpm."];
        let named = |words| {
            lift(words, &rules, None).map(|pins| Vec::from_iter(pins.into_iter().map(|it| it.text)))
        };
        assert_eq!(named("never edit db/").unwrap(), [rules[0]]);
        assert_eq!(named("pnpm").unwrap(), [rules[2]]);
        assert_eq!((named("edit"), named("yarn")), (Err(2), Err(0)));
        assert_eq!(named("all").unwrap(), rules);
    }
}
