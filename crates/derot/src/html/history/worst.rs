//! The sessions that went worst, and why.

use std::cmp::Reverse;

use derot_text::text::{self, count, tokens};
use derot_text::time;
use maud::{Markup, html};

use super::digest::{Digest, Fault};
use super::shell_word;
use crate::html::{Prose, Safe};

const LISTED: usize = 5;
const SIGNALS: usize = 3;

/// `by_path` is for logs that were given, and that derot would not find by their ids.
pub fn render(sessions: &[Digest], by_path: bool) -> Markup {
    let trouble = |it: &Digest| it.failures + it.corrections + it.faults.len() as u64;
    let mut worst: Vec<&Digest> = sessions.iter().filter(|it| trouble(it) > 0).collect();
    worst.sort_by_key(|it| Reverse((trouble(it), it.started)));
    html! {
        h2 { "The sessions that went worst" }
        @if worst.is_empty() { p.soft { "No session has pushback or a fault." } } @else {
            p.legend { (worst.len()) " of " (count(sessions.len(), "session")) " had pushback or a fault. These had the most." }
        }
        @for (number, it) in (1..=LISTED).zip(worst) { (session(number, it, by_path)) }
    }
}

fn session(number: usize, it: &Digest, by_path: bool) -> Markup {
    let id = text::short_id(&it.id);
    let about =
        [Some(format!("{} {id}", it.agent)), it.branch.clone(), it.started.and_then(time::date)];
    let about: Vec<String> = about.into_iter().flatten().collect();
    let mut signals: Vec<Vec<&Fault>> = Vec::new();
    for fault in &it.faults {
        match signals.iter_mut().find(|group| group[0].signal == fault.signal) {
            Some(group) => group.push(fault),
            None => signals.push(vec![fault]),
        }
    }
    signals.sort_by_key(|group| Reverse(group.len()));
    let name = if by_path { shell_word(&it.path) } else { id };
    html! {
        article {
            h3 { span.mark.active { (number) } " " (Safe(&it.project)) span.soft { " · " (Safe(&about.join(" · "))) } }
            p { (summary(it)) }
            @if !signals.is_empty() {
                ul {
                    @for group in signals.iter().take(SIGNALS) {
                        @let latest = group[group.len() - 1];
                        li {
                            strong { (latest.signal) @if group.len() > 1 { " ×" (group.len()) } } " " (Prose(&latest.message))
                            @if let Some(line) = latest.line { " (line " (line) ")" }
                        }
                    }
                    @if signals.len() > SIGNALS { li { "and " (count(signals.len() - SIGNALS, "other signal")) } }
                }
            }
            p { "→ " code { "derot report " (Safe(&name)) } }
        }
    }
}

fn summary(it: &Digest) -> String {
    let times = |n: u64| if n == 1 { "once".to_owned() } else { format!("{n} times") };
    let said = [
        (it.failures > 0).then(|| format!("reported {}", count(it.failures, "failure"))),
        (it.corrections > 0).then(|| format!("corrected the agent {}", times(it.corrections))),
    ];
    let said: Vec<String> = said.into_iter().flatten().collect();
    let prompts = count(it.total.prompts.max(it.failures + it.corrections), "follow-up prompt");
    let sentences = [
        (!said.is_empty()).then(|| format!("In {prompts} you {}.", said.join(" and "))),
        it.is_subagent.then(|| "It is a subagent's.".to_owned()),
        it.peak.filter(|peak| *peak > it.sent.budget).map(|peak| {
            let about = if it.is_estimated { "~" } else { "" };
            format!("The context reached {about}{}.", tokens(peak))
        }),
        (it.compactions > 0).then(|| format!("It was compacted {}.", times(it.compactions))),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
