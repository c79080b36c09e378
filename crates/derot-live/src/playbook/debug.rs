//! The error that a hunt began with, and the steps taken since. The hunt ends when the command that
//! gave the error passes.

use derot_shell::checks::{self, Check, Outcome};
use derot_text::{hash, secrets, text};
use serde::{Deserialize, Serialize};

use super::step::Ran;
use super::{Settings, Step};

/// Two quotes and a hypothesis must fit in one text, beside the pins.
const QUOTE_BYTES: usize = 1_200;
const QUOTE_LINES: usize = 40;
/// How much of what leads up to the error is quoted with it.
const LEAD_LINES: usize = 8;
const WHOLE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hunt {
    /// An error in the user's own words.
    pub reported: Option<Quote>,
    pub seen: Option<Seen>,
    pub steps: u32,
    solved: bool,
    suggested: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub command: String,
    pub quote: Quote,
    key: u64,
    check: Option<Check>,
    /// A missing tool or a refusal, which gives way to a failure of the code itself.
    environmental: bool,
}

/// Whole lines as they were printed, but for secrets and escape sequences.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    pub is_part: bool,
    /// The file that holds all of it.
    pub whole: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Due {
    /// This step's output is the original error.
    pub caught: bool,
    pub restate: bool,
    pub reset: bool,
}

impl Hunt {
    /// `save` is given a text that is too long to quote, and says where it has put it.
    pub fn prompt(&mut self, words: &str, save: impl FnOnce(&str) -> Option<String>) {
        if self.reported.is_none() && self.seen.is_none() && checks::states_error(words) {
            *self = Self { reported: Some(Quote::of(words, save)), ..Self::default() };
        }
    }

    pub fn step(
        &mut self,
        step: &Step,
        output: &str,
        settings: &Settings,
        save: impl FnOnce(&str) -> Option<String>,
    ) -> Due {
        match (&step.ran, &self.seen) {
            (Some(ran), Some(seen)) if seen.is_cleared_by(ran) => {
                *self = Self { solved: true, ..Self::default() };
            }
            (Some(ran), seen) if ran.outcome == Outcome::Failed => {
                let environmental = checks::cause(output).environmental;
                if seen.as_ref().is_none_or(|seen| seen.environmental && !environmental) {
                    let seen = Some(Seen {
                        command: text::excerpt(&ran.command, 200),
                        quote: Quote::of(output, save),
                        key: hash::of(&ran.command),
                        check: ran.check.clone(),
                        environmental,
                    });
                    *self = Self { seen, reported: self.reported.take(), ..Self::default() };
                    return Due { caught: true, ..Due::default() };
                }
            }
            _ => {}
        }
        if self.solved {
            return Due::default();
        }
        self.steps += 1;
        let reset = self.steps >= settings.reset_after && !self.suggested;
        self.suggested |= reset;
        Due { caught: false, restate: self.steps.is_multiple_of(settings.restate_every), reset }
    }
}

impl Seen {
    fn is_cleared_by(&self, ran: &Ran) -> bool {
        let covers = self.check.as_ref().zip(ran.check.as_ref()).is_some_and(|(own, other)| {
            (own.kind, &own.runner) == (other.kind, &other.runner)
                && (other.selection.is_empty() || other.selection == own.selection)
        });
        ran.outcome == Outcome::Passed && (covers || self.key == hash::of(&ran.command))
    }
}

impl Quote {
    fn of(output: &str, save: impl FnOnce(&str) -> Option<String>) -> Self {
        let whole = secrets::mask(&text::plain(text::head(output, WHOLE_BYTES))).into_owned();
        let lines: Vec<&str> = whole.trim_matches('\n').lines().collect();
        let size = |lines: &[&str]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
        if size(&lines) <= QUOTE_BYTES && lines.len() <= QUOTE_LINES {
            return Self { text: lines.join("\n"), ..Self::default() };
        }
        let cause = checks::cause(&whole).message;
        let start = text::head(cause.trim_end_matches('…'), 30);
        let at = lines.iter().position(|line| text::one_line(line).contains(start));
        let at = at.unwrap_or(lines.len() - 1);
        let from = (at.saturating_sub(LEAD_LINES)..at)
            .find(|from| size(&lines[*from..=at]) <= QUOTE_BYTES / 2);
        let lines = &lines[from.unwrap_or(at)..];
        let fits = |count: &usize| size(&lines[..*count]) <= QUOTE_BYTES;
        let count = (1..=lines.len().min(QUOTE_LINES)).take_while(fits).last().unwrap_or(1);
        let text = text::head(&lines[..count].join("\n"), QUOTE_BYTES).to_owned();
        Self { text, is_part: true, whole: save(&whole) }
    }
}
