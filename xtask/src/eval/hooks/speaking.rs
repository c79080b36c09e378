//! Replays the labelled sessions through the hooks, and counts how often derot speaks or stops in
//! those with pushback and in those without.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::stage::{self, Heard, Replay};
use super::{RESTORED, START, Spread};
use crate::derot::Derot;
use crate::eval::corpus::Log;
use crate::eval::raw::Raw;
use crate::eval::table;
use crate::train::data::Labelled;

const FIX_LOOP: &str = "[derot] fix-loop";

type Measure = fn(&Heard) -> bool;

const MEASURES: [(&str, Measure); 8] = [
    ("The agent is told of a failed fix", |it| it.context.contains(FIX_LOOP)),
    ("The agent is told of another fault", tells_of_fault),
    ("The agent is sent back for an untried fix", is_for_untried_fix),
    ("The agent is sent back for its report", |it| is_sent_back(it) && !is_for_untried_fix(it)),
    ("The user is advised to leave a fix loop", |it| it.user.contains("fixes for this")),
    ("The user is told of the context's size", |it| it.user.contains("the context is at")),
    ("A call is denied", |it| it.event == "PreToolUse" && !it.refusal.is_empty()),
    ("Anything but a start text or a restoration", is_news),
];

/// With `keep`, each log as it grew and all that was said in it are saved there.
pub fn run(derot: &Derot, folder: &Path, keep: Option<&Path>) -> Result<bool> {
    let labelled = Labelled(folder);
    let labels = labelled.labels("prompts.tsv")?.into_iter();
    let pushes_back = |reaction: &String| reaction == "failure" || reaction == "correction";
    let labels = labels.filter(|(_, row)| row.get("reaction").is_some_and(pushes_back));
    let with_pushback = BTreeSet::from_iter(labels.map(|((session, _), _)| session));

    let mut groups: [Vec<Replay>; 2] = Default::default();
    for session in labelled.sessions()? {
        let agent = if session.agent == "codex" { "codex" } else { "claude" };
        let name = format!("{}.jsonl", session.number);
        let log = Log { agent, name, path: session.path, expected: BTreeMap::new() };
        let Some(raw) = Raw::read(&log)? else { continue };
        let replay = stage::replay(derot, &raw)?;
        keep.map(|folder| super::save(&replay, folder)).transpose()?;
        replay.log.parent().map(fs::remove_dir_all).transpose()?;
        groups[usize::from(!with_pushback.contains(&session.number))].push(replay);
    }

    let counts = |group: &[Replay], measure: Measure| {
        Spread::of(group.iter().map(|replay| replay.real().filter(|it| measure(it)).count()))
    };
    let rows = MEASURES.map(|(name, measure)| {
        let cells = groups.iter().map(|group| {
            let counts = counts(group, measure);
            let (times, sessions) =
                (counts.0.iter().sum::<usize>(), counts.0.iter().filter(|n| **n > 0));
            format!("{times} times in {} sessions; {counts}", sessions.count())
        });
        Vec::from_iter([name.to_owned()].into_iter().chain(cells))
    });
    let [with, without] = [0, 1].map(|at| groups[at].len());
    let heads = [format!("{with} sessions with pushback"), format!("{without} without")];
    table::print("How often hooks speak", &["What", &heads[0], &heads[1]], &rows);
    let troubles = Vec::from_iter(groups.iter().flatten().flat_map(|it| it.troubles.clone()));
    table::list("Troubles", &troubles);
    Ok(troubles.is_empty() && counts(&groups[1], is_news).median() == 0)
}

fn tells_of_fault(heard: &Heard) -> bool {
    let is_other = |line: &&str| ![START, RESTORED, FIX_LOOP].iter().any(|it| line.starts_with(it));
    heard.event != "PreCompact"
        && heard.context.lines().filter(is_other).any(|line| line.starts_with("[derot]"))
}

fn is_sent_back(heard: &Heard) -> bool {
    heard.event == "Stop" && !heard.refusal.is_empty()
}

fn is_for_untried_fix(heard: &Heard) -> bool {
    is_sent_back(heard) && heard.refusal.contains("could show")
}

fn is_news(heard: &Heard) -> bool {
    !(heard.user.is_empty() && heard.refusal.is_empty())
        || heard.context.contains(FIX_LOOP)
        || tells_of_fault(heard)
}
