//! `lost-in-compaction`: a summary leaves out what the work still rests on.

use derot_shell::checks::Failure;
use derot_text::bounded::Latest;
use derot_text::paths;
use derot_text::text::{self, count};
use derot_text::words::Words;
use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Info, KEPT, Rot, Signal, SignalKind, View, file_list};
use crate::ledger::checks::Record;
use crate::ledger::{Fact, Ledger, Mark};

/// After this many calls, a lost file or check has been found again or is done with.
const CALLS: u64 = 30;
/// Only this many of the files edited last are in flight. No summary lists every file of a wide
/// change, and git has the rest.
const FILES: usize = 3;
pub const FAILING: &str =
    "fail*|error*|broke*|warn*|red|wrong|crash*|not pass*|not compil*|not build*";
const RULING: &str = "rule*|constraint*|never|not|no|dont|must|should|always|only|avoid*|off limits|\
    instead|user|prefer*|use|keep|leave";

pub static INFO: Info = Info {
    name: "lost-in-compaction",
    kind: SignalKind::Fault,
    points_to: Rot::Poisoning,
    preview: false,
    speaks: false,
    summary: "a compaction's summary leaves out a pin, a file in flight or a failing check",
    fires: "The summary can be read, and does not name a pin of the session, one of the last \
        three source files changed since a passing check or commit, or a check that is still \
        failing.",
    quiet: &[
        "a summary that is encrypted",
        "a pin that the summary gives in nearly the same words, or whose prompt the host keeps",
        "a file named without its folder, and a check named by its test or its runner",
        "files and checks from before your last two messages, and those that an earlier summary left behind",
        "a write that failed",
        "the call just before the compaction, which hosts keep",
    ],
    recovers: "derot's hooks restore it, or 30 calls go by and no pin is among what was lost.",
    grave: None,
    next: "Tell the agent what was lost; after `derot init`, hooks do that for you.",
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LostInCompaction {
    found: Latest<Lost, KEPT>,
    /// The restoration came before the summary, in the message that a compaction keeps.
    reminded: bool,
    /// When the user last spoke, and the time before. Work older than both has been left behind.
    turns: [Progress; 2],
    /// When the previous summary was written.
    summarised: Progress,
}

/// How many calls and edits the session had made at some point.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Progress {
    calls: u64,
    edits: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Lost {
    message: String,
    evidence: Vec<Evidence>,
    has_pin: bool,
    step: u64,
    settled: bool,
}

impl Signal for LostInCompaction {
    fn observe(&mut self, fact: &Fact, ledger: &Ledger) {
        let now = Progress { calls: ledger.calls.finished, edits: ledger.files.recent.total() };
        match fact {
            Fact::UserSpoke(_) => self.turns = [self.turns[1], now],
            Fact::Summarised(summary, place) => {
                self.settle();
                // Work from before the previous summary is left behind only once other work follows.
                let previous = Some(std::mem::replace(&mut self.summarised, now));
                let since = self.turns[0].max(previous.filter(|it| *it < now).unwrap_or_default());
                let kept = ledger.context.compactions.last().is_some_and(|(c, _)| c.keeps_prompts);
                let pins = ledger.pins.standing().filter(|_| !kept).map(|pin| pin.text.as_str());
                if let Some(mut lost) = dropped(summary, pins, since, ledger) {
                    lost.evidence.push(Evidence::at(place, "the summary"));
                    self.found.push(Lost { settled: self.reminded, ..lost });
                }
            }
            Fact::Reminded => {
                self.settle();
                self.reminded = true;
            }
            Fact::Said(..) | Fact::Finished(_) => self.reminded = false,
            _ => {}
        }
    }

    fn trim(&mut self, _: &Ledger) {
        self.found.retain(|lost| !lost.settled);
    }

    fn findings(&self, view: &View<'_>) -> Vec<Finding> {
        let finding = |lost: &Lost| {
            let matters = lost.has_pin || view.ledger.calls.finished < lost.step + CALLS;
            Finding::new(
                &INFO,
                !lost.settled && matters,
                lost.message.clone(),
                lost.evidence.clone(),
            )
        };
        self.found.iter().map(finding).collect()
    }
}

impl LostInCompaction {
    fn settle(&mut self) {
        self.found.iter_mut().for_each(|lost| lost.settled = true);
    }
}

/// What `summary` leaves out, of `pins` and the work left open `since`.
fn dropped<'a>(
    summary: &str,
    pins: impl Iterator<Item = &'a str>,
    since: Progress,
    ledger: &Ledger,
) -> Option<Lost> {
    let summary = summary.to_lowercase();
    let names = |words: &str| summary.contains(&words.to_lowercase());
    let step = ledger.calls.finished;
    let (mut parts, mut evidence) = (Vec::new(), Vec::new());

    let pins: Vec<&str> = pins.filter(|pin| !restates(&summary, pin)).collect();
    parts.extend(match pins.as_slice() {
        [] => None,
        [one] => Some(format!("the pin \"{}\"", text::shorten(one, 60))),
        many => Some(count(many.len(), "pin")),
    });
    let pinned =
        |pin: &&str| Evidence::new(&Mark::default(), format!("pin: {}", text::shorten(pin, 200)));
    evidence.extend(pins.iter().take(8).map(pinned));

    let mut files = Vec::new();
    let is_recent = |path: &&String| {
        ledger.files.recent.iter().any(|edit| edit.number > since.edits && edit.path == **path)
    };
    let latest = ledger.files.unproven.iter().rev().take(FILES).rev().filter(is_recent);
    for path in latest.filter(|path| !names(paths::file_name(path))) {
        let Some(file) = ledger.files.edited.get(path) else { continue };
        if ledger.calls.latest.as_ref() != Some(&file.place) {
            files.push(path.clone());
            evidence.push(Evidence::at(&file.place, format!("edited {path}")));
        }
    }
    parts.extend((!files.is_empty()).then(|| format!("the edits to {}", file_list(&files))));

    let is_named = |record: &Record| {
        names(&record.check.runner)
            || names(&record.ran.command)
            || record.open.iter().any(|open| tells_of(&summary, &open.failure))
    };
    let is_open = |record: &&Record| {
        let ran = record.ran.step;
        record.needs_fixing() && ran > since.calls && (1..=CALLS).contains(&(step - ran))
    };
    for record in ledger.checks.all.iter().rev().filter(is_open).filter(|r| !is_named(r)).take(2) {
        parts.push(format!("the failure of {}", record.name(60)));
        evidence.push(Evidence::new(&record.ran.mark, &record.open.first()?.failure.message));
    }
    let message = format!("the summary leaves out {}", parts.join("; "));
    let has_pin = !pins.is_empty();
    (!parts.is_empty()).then_some(Lost { message, evidence, has_pin, step, settled: false })
}

/// Whether the summary mentions a failure: by its message, by its test's name in any spelling, or
/// by its file on a line about failing.
pub fn tells_of(summary: &str, failure: &Failure) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let test = failure.name.as_deref().unwrap_or_default();
    let parts: Vec<&str> = test.split([':', '/', '>', '#', '.', '(']).collect();
    let last = parts.last().copied().unwrap_or_default().trim();
    let parts: Vec<String> = parts.iter().map(|part| letters(part).replace("test", "")).collect();
    // `test_discount` is not named by any mention of a discount.
    let bare_name = last.trim_start_matches("test").trim_start_matches("Test").trim_matches('_');
    let is_phrase = bare_name.chars().skip(1).any(|c| c.is_uppercase() || !c.is_alphanumeric());
    let name = if is_phrase { parts.last().cloned() } else { Some(letters(last)) };
    let name = name.filter(|name| is_phrase || name.contains("test"));
    let file = failure.location.as_deref().and_then(|place| place.split(':').next());
    let file = file.map(|path| letters(paths::file_name(path)));
    summary.contains(&failure.message.to_lowercase())
        || summary.lines().any(|line| {
            let (bare, fails) = (letters(line), Words::new(line).has(FAILING));
            let has = |part: &String| part.len() > 3 && bare.contains(part);
            name.as_ref().is_some_and(has)
                || fails
                    && (parts.iter().chain(&file).any(has)
                        || !test.is_empty() && Words::new(line).has("test*|spec|case"))
        })
}

/// Whether one line of the summary has all of the rule's longer words, or has three quarters of
/// them and reads like a rule.
pub fn restates(summary: &str, rule: &str) -> bool {
    let rule = Words::new(rule);
    let filler = "a an the to of in on is are be and or any it please do not dont never always";
    let words = rule.list();
    let words: Vec<&str> =
        words.into_iter().filter(|w| !derot_text::words::among(w, filler)).collect();
    summary.lines().any(|line| {
        let line = Words::new(line);
        let stem = |word: &str| format!("{}*", text::head(word, 5));
        let found = words.iter().filter(|word| line.has(&stem(word))).count();
        found == words.len()
            || found * 4 >= words.len() * 3 && (words.len() > 4 || line.has(RULING))
    })
}
