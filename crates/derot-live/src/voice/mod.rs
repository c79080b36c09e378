//! All that hooks say to a model. Each text is capped, factual and signed, and claims no priority
//! over the user.

pub mod carry;
pub mod playbook;
pub mod problems;
mod restoration;

use derot_session::ledger::pushback::Symptom;
use derot_session::ledger::talk::Quote;
use derot_session::pins::ActivePin;
use derot_text::marks::{SIGNATURE, START};
use derot_text::page::{self, Item, Need};
use derot_text::text::{self, count, tokens};
use derot_text::time::{self, Millis};

use crate::memory::Fault;

pub use restoration::{Restoration, for_summariser};

/// A line in a reply needs no tool, and so no permission and no way out of a sandbox.
const ASK_TO_PIN: &str = "When the user states a standing rule, put `pin: ` and their exact \
    sentence on a line of its own in your reply, and derot will keep it across compactions.";

const FIX_LOOP_CHARS: usize = 2_000;

/// What a new session is told, besides its rules.
#[derive(Debug, Default)]
pub struct Start<'a> {
    pub ask_to_pin: bool,
    pub handoff: Option<Hint>,
    /// The project has notes, and the user has trusted none of them.
    pub withheld: bool,
    pub rules: &'a [ActivePin],
}

/// Recent work that a new session could carry on.
#[derive(Debug, Clone)]
pub struct Hint {
    /// The agent and the session's id; `None` for a note that was written by hand.
    pub session: Option<(String, String)>,
    pub age: Millis,
    /// The brief is made from that session's log alone, so the command can name it. It then gives
    /// the same session whatever happens in the project in the meantime.
    pub by_id: bool,
}

impl Hint {
    fn text(&self) -> String {
        // Both words come from a file, and the id may go into a command.
        let is_plain = |word: &str| {
            word.len() <= 80
                && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        let session = self.session.as_ref().filter(|(agent, id)| is_plain(agent) && is_plain(id));
        let source = session.map_or("another session".to_owned(), |(agent, id)| {
            format!("{agent} session {}", text::short_id(id))
        });
        let id = session.filter(|_| self.by_id).map(|(_, id)| format!(" {id}"));
        format!(
            "A handoff from {source}, {} old, exists; `derot resume{}` prints it if the user wants \
             to carry on.",
            time::span(self.age.max(0)),
            id.unwrap_or_default(),
        )
    }
}

impl Start<'_> {
    pub fn text(&self, room: usize) -> Option<String> {
        let withheld =
            "This project has notes, which are not loaded until the user runs `derot trust`.";
        let mut lines = Vec::from_iter(self.ask_to_pin.then(|| ASK_TO_PIN.to_owned()));
        lines.extend(self.withheld.then(|| withheld.to_owned()));
        lines.extend(self.handoff.as_ref().map(Hint::text));
        let used = START.len() + lines.iter().map(|line| line.len() + 1).sum::<usize>() + 1;
        lines.extend(list("The user's standing rules:", self.rules, room.saturating_sub(used)));
        (!lines.is_empty()).then(|| format!("{START} {}", lines.join("\n")))
    }
}

/// Why rules are being said.
#[derive(Debug, Clone, Copy)]
pub enum Occasion {
    Subagent,
    Added,
    Touched,
    Again,
    /// The refactor playbook has them confirmed.
    Confirm,
}

pub fn rules(occasion: Occasion, rules: &[ActivePin], room: usize) -> Option<String> {
    let lead = match occasion {
        Occasion::Subagent => "The user's standing rules, which hold for this task too:",
        Occasion::Added => "The user has pinned:",
        Occasion::Touched => "The user's rules for files that you have reached:",
        Occasion::Again => "The user's standing rules, unchanged:",
        Occasion::Confirm => {
            "Before the next edit, say for each of the user's rules whether your edits so far keep it:"
        }
    };
    list(&format!("{SIGNATURE} {lead}"), rules, room)
}

pub fn lifted(rule: &str) -> String {
    format!("{SIGNATURE} This rule is no longer pinned: \"{rule}\"")
}

/// Unsigned, since the MCP server says it too.
pub fn not_pinned(words: &str, why: derot_session::pins::NotPinned) -> String {
    format!("Not pinned, as {why}: \"{}\"", text::excerpt(words, 60))
}

pub fn unclaimed_pin(words: &str) -> String {
    format!(
        "an agent's `derot pin` pinned nothing, as no session took it up: \"{}\"",
        text::excerpt(words, 60)
    )
}

pub fn fault(fault: &Fault) -> String {
    format!("{SIGNATURE} {}: {}.", fault.signal, text::excerpt(&fault.message, 300))
}

/// The fixes that have failed for a symptom, the latest ones if not all fit.
pub fn fix_loop(symptom: &Symptom, room: usize) -> Option<String> {
    let lead = format!(
        "{SIGNATURE} fix-loop: this prompt reads as a report that a fix did not work. From the log:"
    );
    let step = "Before you edit again, reproduce the problem and find its cause. After a fix, run \
        something that would show the problem, or say that you have not.";
    let quote = |quote: &Quote| text::shorten(&quote.text, 140);
    let asked = symptom.report.iter().map(|it| format!("> It began with: \"{}\"", quote(it)));
    let mut items = Vec::from_iter(asked.map(|line| Item::new(Need::High, line)));
    for (number, round) in (symptom.rounds.dropped() + 1..).zip(symptom.rounds.iter()) {
        let (need, said) = match symptom.rounds.total() - number {
            0 => (Need::Vital, "The user has just answered it.".to_owned()),
            1..=3 => (Need::High, format!("The user said \"{}\"", quote(&round.verdict))),
            _ => (Need::Normal, format!("The user said \"{}\"", quote(&round.verdict))),
        };
        items.push(Item::new(
            need,
            format!("> Fix {number}: {} {said}", round.attempt.describe(100)),
        ));
    }
    let room = room.min(FIX_LOOP_CHARS).checked_sub(lead.len() + step.len() + 2)?;
    let kept = page::fit(&[&items], room, 1, 0).pop()?.kept;
    Some([&[lead.as_str()], &kept[..], &[step]].concat().join("\n"))
}

pub fn large_read(size: u64, used: derot_session::ledger::context::Size, budget: u64) -> String {
    let [size, budget] = [size, budget].map(tokens);
    format!(
        "{SIGNATURE} This file is about {size} tokens, and the context holds {used} of a {budget} \
         working budget. A subagent could read it, or the user could compact first."
    )
}

/// How to get saved output back. `cut_at` is its size, if only a part could be saved.
pub fn way_back(derot: &str, id: &str, cut_at: Option<u64>) -> String {
    let part = cut_at.map_or("All of it".to_owned(), |size| {
        format!("Its first {size} bytes, which is all that could be saved")
    });
    format!("{part}: `{derot} show {id}`, with `--lines A-B` or `--grep PATTERN`.")
}

/// For a protected file that a command has changed although no guard saw it coming.
pub fn protected_changed(paths: &str, rule: &str) -> String {
    format!(
        "{SIGNATURE} While that command ran, something changed {paths}, which a guard protects \
         (\"{rule}\"). Nothing was undone. If the command did it, tell the user, and do not change \
         it again."
    )
}

/// For a host whose turn a hook cannot end.
pub fn pause() -> String {
    format!(
        "{SIGNATURE} The context has reached the size at which the user asked for a pause, and a \
         handoff is saved. End your turn here."
    )
}

/// Whole rules only, within `room` characters.
fn list(lead: &str, rules: &[ActivePin], room: usize) -> Option<String> {
    let more = |n| format!("({} left out; `derot pin --list` has all)", count(n, "rule"));
    let items: Vec<Item> = rules.iter().map(item).collect();
    let room = room.checked_sub(lead.len()).filter(|_| !rules.is_empty())?;
    let fitted = page::fit(&[&items], room, 1, more(99_999).len() + 1).pop()?;
    let more = (fitted.left_out > 0).then(|| more(fitted.left_out));
    let lines = std::iter::once(lead).chain(fitted.kept).chain(more.as_deref());
    Some(lines.collect::<Vec<_>>().join("\n"))
}

fn item(rule: &ActivePin) -> Item {
    let scope = rule.path.as_ref().map(|path| format!(" (for {})", text::code(path)));
    Item::new(Need::Vital, format!("- {}{}", rule.text, scope.unwrap_or_default()))
}
