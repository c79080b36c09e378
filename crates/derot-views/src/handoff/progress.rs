//! Where the work stood: What is in progress, and Open questions.

use derot_session::event::Place;
use derot_session::ledger::Ledger;
use derot_session::ledger::talk::{Reply, Turn};
use derot_session::ledger::trail::Verb;
use derot_text::page::{self, Item, Need};
use derot_text::{paths, text};

use super::since::Since;
use super::{Sources, ahead, at, quote, trail};

/// The host's summary tells the story, so a restoration gives only the last steps.
const RESTORED_TRAIL_CHARS: usize = 1_100;

/// What comes before the agent's last messages and calls.
pub fn work_ahead(ledger: &Ledger) -> Vec<Item> {
    [ahead::plan(ledger), ahead::tasks(ledger), Vec::from_iter(ahead::pending(ledger))].concat()
}

/// What comes after them: how the log ends, and the state that it leaves.
pub fn ending(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let mut state = state(ledger);
    let folder = Some(&ledger.trail.folder)
        .filter(|it| !it.is_empty() && !paths::is_temporary(&format!("{it}/")));
    state.extend(folder.map(|folder| format!(" Its last command ran in {}.", text::code(folder))));
    let mut items = vec![Item::new(Need::Vital, state)];
    items.extend(ahead::background(ledger));
    items.extend(stash(ledger));
    items.extend(in_flight(sources));
    items
}

/// The part of "in progress" that stays true while the turn goes on, for use after a compaction.
pub fn lasting(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let mut items = [ahead::plan(ledger), ahead::tasks(ledger), ahead::background(ledger)].concat();
    items.extend(stash(ledger));
    if !ledger.files.edited.is_empty() {
        items.extend(in_flight(sources));
        // These must not crowd out the failures and the goal.
        let last_steps = trail::trail(ledger, RESTORED_TRAIL_CHARS).into_iter();
        items.extend(last_steps.map(|item| Item { need: Need::Normal, ..item }));
    }
    items
}

pub fn questions(ledger: &Ledger) -> Vec<Item> {
    let reply = ledger.talk.reply.as_ref().filter(|r| !r.superseded && ledger.talk.is_waiting());
    let Some(Reply { quote: reply, question: Some(question), .. }) = reply else {
        return Vec::new();
    };
    let (place, question) = (at(&reply.place), quote(question));
    vec![Item::new(
        Need::Vital,
        format!("The agent asked, with no answer yet ({place}): {question}"),
    )]
}

fn stash(ledger: &Ledger) -> Option<Item> {
    let place = at(&ledger.checks.stashed.as_ref()?.place);
    let line = format!("Changes were stashed at {place}, and the log shows no pop.");
    Some(Item::new(Need::Vital, line))
}

fn state(ledger: &Ledger) -> String {
    match (&ledger.talk.turn, ledger.calls.unfinished()) {
        (Turn::Ended, _) if awaits_subagent(ledger) => {
            "The agent had ended its turn, with a subagent's report still to take in.".to_owned()
        }
        (Turn::Ended, _) => "The agent was waiting for the user.".to_owned(),
        _ if ledger.talk.is_waiting() => {
            "The log ends on the agent's reply, and does not say whether the turn was over."
                .to_owned()
        }
        (Turn::Interrupted, _) => {
            "The user interrupted; the agent was waiting for the user.".into()
        }
        (Turn::Failed(error), _) => {
            format!("The turn ended on an API error ({}): {}", at(&error.place), quote(&error.text))
        }
        (_, Some(call)) => format!("The log ends in mid-turn, with no result for {call}."),
        _ => "The log ends in mid-turn.".to_owned(),
    }
}

fn awaits_subagent(ledger: &Ledger) -> bool {
    let is_unread =
        |ended: &Place| ledger.talk.ended.as_ref().is_some_and(|it| it.is_before(ended));
    let mut agents = ledger.trail.background.iter().filter(|job| job.is_agent);
    agents.any(|job| {
        Since::of(&job.started, ledger).requests == 0 && job.ended.as_ref().is_none_or(is_unread)
    })
}

/// What is uncommitted. Without git, this falls back on the edits logged since the last commit.
fn in_flight(sources: &Sources<'_>) -> Vec<Item> {
    let ledger = sources.ledger;
    let Some(repo) = sources.repo else {
        // Someone else may have made the commit, such as the user or a rebase.
        let (clean, pushed) = (&ledger.trail.clean, &ledger.trail.pushed);
        let is_open = |path: &&String| {
            let edited = ledger.files.edited.get(*path);
            let mut marks = clean.iter().chain(pushed);
            edited.is_none_or(|file| marks.all(|mark| mark.is_before(&file.place)))
        };
        let since = ledger.files.in_flight().filter(is_open);
        let since: Vec<String> = since.map(|path| trail::short(path, ledger).to_owned()).collect();
        // Commands may have run in another worktree, on a branch that the log does not state.
        let lead = match paths::is_elsewhere(&ledger.trail.folder) {
            true => "The session's own folder is on",
            false => "The log ends on",
        };
        let branch = ledger.about.branch.as_ref().map(|b| format!(" {lead} {}.", text::code(b)));
        let line = match (since.is_empty(), ledger.commits.is_empty()) {
            (true, _) => {
                return branch.map(|b| Item::new(Need::High, b.trim())).into_iter().collect();
            }
            (_, true) if clean.is_none() && pushed.is_none() => {
                "The log shows no commit of these edits, but the user may have made one: see `git status`."
                    .to_owned()
            }
            _ => format!("Edited since the log's last commit or push: {}.", page::some(&since, 12)),
        };
        let mut acts = ledger.trail.acts.iter();
        let is_partial =
            sources.subagents.is_empty() && acts.any(|act| act.verb == Verb::Delegated);
        let unseen = if is_partial { " The log does not show what subagents edited." } else { "" };
        return vec![Item::new(Need::High, line + unseen + &branch.unwrap_or_default())];
    };
    let name =
        |branch: &Option<String>| branch.as_deref().map_or("a detached HEAD".into(), text::code);
    let mut line = format!("Git is on {}", name(&repo.branch));
    line.extend(repo.head.as_ref().map(|head| format!(" at {head}")));
    if ledger.about.branch.is_some() && ledger.about.branch != repo.branch {
        line += &format!(", though the log ends on {}", name(&ledger.about.branch));
    }
    let edited = super::done::edited(sources);
    let files = repo.uncommitted.iter().filter(|file| !sources.notes.contains(&file.path));
    let names = files.map(|file| text::excerpt(&file.path, 200));
    let (ours, others): (Vec<_>, Vec<_>) = names.partition(|path| edited.contains_key(path));
    line += if ours.is_empty() && others.is_empty() { ", with nothing uncommitted." } else { "." };
    if !ours.is_empty() {
        line += &format!(" Uncommitted: {}.", page::some(&ours, 8));
    }
    if !others.is_empty() {
        line += &format!(" Uncommitted, with no edit in the log: {}.", page::some(&others, 4));
    }
    vec![Item::new(Need::High, line)]
}
