//! The user's latest sentences, which are all that an agent may pin.

use std::fmt;

use derot_model::is_unspaced;
use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{text, words};
use serde::{Deserialize, Serialize};

use super::{By, MAX_CHARS, SessionPin, bare};

/// The most sentences kept from one message. The rest of a longer one is assumed to be pasted.
const MAX_SENTENCES: usize = 120;
/// So is a longer sentence.
const MAX_BYTES: usize = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Said(Latest<String, 400>);

/// Why a request to pin was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum NotPinned {
    NotSaid,
    Ambiguous,
    TooLong,
    Lifted,
    TurnedOff,
    /// The agent asked for a project's pin.
    OnlyTheUser,
    /// The user asked for one, in a message that may hold a paste.
    MayBePasted,
    /// The user asked for one, and only the log shows it. Other programs can write to a log.
    NoHook,
}

impl Said {
    /// `message` must be masked. Doing this twice is harmless.
    pub fn remember(&mut self, message: &str) {
        let sentences = words::sentences_in_any_script(message).map(words::unbulleted);
        let kept = sentences.filter(|it| (4..=MAX_BYTES).contains(&it.len())).take(MAX_SENTENCES);
        self.0.add_missing(kept.map(str::to_owned));
    }

    /// The user's whole sentences that hold the agent's words. A clause alone could say the
    /// opposite, as "push to main" does of "Never push to main".
    pub fn widen(&self, quoted: &str, time: Option<Millis>) -> Result<SessionPin, NotPinned> {
        if quoted.chars().count() > MAX_CHARS {
            return Err(NotPinned::TooLong);
        }
        let quoted = text::keep(quoted, MAX_CHARS);
        let said = Vec::from_iter(self.0.iter().map(|sentence| (bare(sentence), &**sentence)));
        let mut whole = Vec::new();
        for part in words::sentences_in_any_script(&quoted) {
            let sentence = sentence_with(&bare(part), &said)?;
            if !whole.contains(&sentence) {
                whole.push(sentence);
            }
        }
        if whole.is_empty() {
            return Err(NotPinned::NotSaid);
        }
        SessionPin::new(&whole.join(" "), By::Agent, time).ok_or(NotPinned::TooLong)
    }
}

/// `said` holds each sentence in its bare form, and as it was typed.
fn sentence_with<'a>(part: &str, said: &[(String, &'a str)]) -> Result<&'a str, NotPinned> {
    if let Some((_, same)) = said.iter().rfind(|(bare, _)| bare == part) {
        return Ok(same);
    }
    // An agent often ends a clause with a stop of its own.
    let part = part.trim_end_matches(['。', '！', ',', ';']);
    let is_clause = derot_model::tokens(part).nth(1).is_some();
    let mut holding = said.iter().rev().filter(|(bare, _)| is_clause && has_words(bare, part));
    let (bare, sentence) = holding.next().ok_or(NotPinned::NotSaid)?;
    if holding.all(|(other, _)| other == bare) { Ok(sentence) } else { Err(NotPinned::Ambiguous) }
}

/// Whether `part` is in the sentence, and cuts no word of it in two.
fn has_words(sentence: &str, part: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    sentence.match_indices(part).any(|(at, _)| {
        let cuts_start = part.starts_with(in_word) && sentence[..at].ends_with(in_word);
        let cuts_end = part.ends_with(in_word) && sentence[at + part.len()..].starts_with(in_word);
        !cuts_start && !cuts_end
    })
}

/// It completes "not pinned, as", for the user and the agent alike.
impl fmt::Display for NotPinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotSaid => "these are not the user's own words from this session",
            Self::Ambiguous => "several of the user's sentences have these words",
            Self::TooLong => return write!(f, "it is over {MAX_CHARS} characters"),
            Self::Lifted => "the user has lifted it",
            Self::TurnedOff => "`agent_pins` is off, so only the user pins rules",
            Self::OnlyTheUser => "only the user pins to the project",
            Self::MayBePasted => {
                "`pin project:` in a long message may be pasted; send it by itself"
            }
            Self::NoHook => {
                "no hook saw this `pin project:`; send it again while the agent is idle"
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widened(message: &str, quoted: &str) -> Result<String, NotPinned> {
        let mut said = Said::default();
        said.remember(message);
        said.widen(quoted, None).map(|pin| pin.text)
    }

    #[test]
    fn a_clause_becomes_its_whole_sentence() {
        let (rule, tabs) = ("Never push to main unless I say so.", "use tabs, and be brief");
        let message =
            format!("Fix the cart. {rule}\n- {tabs}\n先修好它。以后不要改数据库，除非我同意。");
        for (quoted, whole) in [
            ("push to main", rule),
            ("\"Never push to main.\"", rule),
            ("Use tabs. Be brief.", tabs),
            ("不要改数据库。", "以后不要改数据库，除非我同意。"),
            ("Use tabs. Never push.", &format!("{tabs} {rule}")),
        ] {
            assert_eq!(widened(&message, quoted).as_deref(), Ok(whole));
        }
    }

    #[test]
    fn other_words_are_refused_with_the_reason() {
        let message = "Never push to main. Now push to main, this once. Use tabs.\n> Push daily.";
        for quoted in
            ["Push daily.", "Use tabs. Skip the tests.", "ever push", "tabs", "...", "> x"]
        {
            assert_eq!(widened(message, quoted), Err(NotPinned::NotSaid), "{quoted}");
        }
        assert_eq!(widened(message, "push to main"), Err(NotPinned::Ambiguous));
        assert_eq!(widened(message, &"Use tabs. ".repeat(700)), Err(NotPinned::TooLong));
    }
}
