//! Reads the handoffs and briefs of release 5cd2f86, which stored no roles.
//!
//! The words here are that release's, and are frozen: do not change them when today's are reworded.

use derot_text::label::{Label, Labels, Role};
use derot_text::words::unbulleted;

use super::{MAX_LABELS, Stamp};

const INTRO: &str = "derot brief: notes on earlier work";
const SOURCE: &str = "It carries on session ";
const PLAN_TAIL: &str = ", in full at";

/// Leads that were always the same.
const WHOLE: [(&str, Role); 5] = [
    ("Latest accepted plan: ", Role::Plan),
    ("Pinned: ", Role::Pin),
    ("Not shown: ", Role::Remark),
    ("None recorded.", Role::Placeholder),
    (
        "Before you build, restate the rules, the goal and the latest error in your own words, and \
         check them against the code. If the next step is not clear, ask the user.",
        Role::Closing,
    ),
];

/// The starts of leads that went on to a place in brackets, as in `Request (L4, open): `.
const PLACED: [(&str, Role); 9] = [
    ("The session started with", Role::Goal),
    ("Carried over from the last handoff", Role::Goal),
    ("Request (", Role::Request),
    ("Latest request", Role::LatestRequest),
    ("The latest request before this session", Role::LatestRequest),
    ("The user said", Role::Rule),
    ("Still failing", Role::Error),
    ("The user reported", Role::Error),
    ("The agent's last reply", Role::Reply),
];

pub fn labels(text: &str) -> Labels {
    let lines = text.lines().map(|line| unbulleted(line.trim_start_matches(['>', ' '])));
    let mut labels: Vec<Label> = lines.filter_map(label).collect();
    labels.dedup();
    // The last ones matter most: a brief ends with its goal and rules.
    Labels(labels.split_off(labels.len().saturating_sub(MAX_LABELS)))
}

/// `first` is the first line of `brief`.
pub fn brief_stamp(first: &str, brief: &str) -> Option<Stamp> {
    let source = first.split_once(SOURCE).and_then(|(_, source)| source.split_once(" of "));
    let (session, agent) = source.unwrap_or_default();
    first.contains(INTRO).then(|| Stamp {
        agent: agent.split('.').next().unwrap_or_default().to_owned(),
        session: session.to_owned(),
        labels: labels(brief),
        ..Stamp::default()
    })
}

fn label(line: &str) -> Option<Label> {
    let starts = |(lead, _): &&(&str, Role)| line.starts_with(lead);
    if let Some((lead, role)) = WHOLE.iter().find(starts) {
        let tail = line.rfind(PLAN_TAIL).filter(|_| *role == Role::Plan);
        return Some(Label::new(*role, lead, tail.map_or("", |at| &line[at..])));
    }
    match PLACED.iter().find(starts) {
        Some((_, role)) => Some(Label::new(*role, &line[..line.find("):")? + 2], "")),
        None => {
            line.contains(" more: `derot handoff ").then(|| Label::new(Role::Overflow, line, ""))
        }
    }
}
