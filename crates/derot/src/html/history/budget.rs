//! How many tokens were sent past the working budget.

use std::cmp::Reverse;

use derot_text::text::{self, count, tokens};
use maud::{Markup, html};

use super::digest::{Digest, Sent};
use crate::html::Safe;

const LISTED: usize = 5;

pub fn past(sessions: &[Digest]) -> String {
    amount(sessions, |it| it.past_budget)
}

pub fn render(sessions: &[Digest]) -> Markup {
    let mut over: Vec<&Digest> = sessions.iter().filter(|it| it.sent.past_budget > 0).collect();
    over.sort_by_key(|it| Reverse(it.sent.past_budget));
    let all = sum(sessions, |it| it.tokens);
    let share =
        |part: u64, whole: u64| format!("{:.0}%", part as f64 * 100.0 / whole.max(1) as f64);
    let budget = over.first().map(|it| it.sent.budget);
    let budget = budget.filter(|budget| over.iter().all(|it| it.sent.budget == *budget));
    html! {
        h2 { "Tokens past the working budget" }
        @if let Some(most) = over.first() {
            p {
                strong { (past(sessions)) } " of the " (amount(sessions, |it| it.tokens)) " tokens that were sent, or "
                (share(sum(sessions, |it| it.past_budget), all)) ", lay past the working budget"
                @if let Some(budget) = budget { " of " (tokens(budget)) } ". "
                (over.len()) " of " (count(sessions.len(), "session")) " went past it, in "
                (share(sum(sessions, |it| it.requests_past), sum(sessions, |it| it.requests))) " of all requests."
            }
            table.rates {
                tr { th { "Session" } th.extra { "Requests" } th { "Peak" } th.rate { "Past the budget" } th.wide {} }
                @for it in over.iter().take(LISTED) {
                    tr {
                        td { (Safe(&it.project)) " " span.soft { (Safe(&text::short_id(&it.id))) } }
                        td.extra { (it.sent.requests) }
                        td { @if it.is_estimated { "~" } (tokens(it.peak.unwrap_or_default())) }
                        td { (past(std::slice::from_ref(*it))) }
                        td { div.bar { i style={ "width:" (share(it.sent.past_budget, most.sent.past_budget)) } {} } }
                    }
                }
            }
            p.legend { "Each request sends the whole context again, mostly from the cache. This adds up the part of each that lay past the budget." }
            p { "→ When a session passes the budget, run " code { "derot handoff" } " and carry on in a fresh one." }
        } @else if all == 0 {
            p.soft { "The logs record no request's size." }
        } @else {
            p.soft { "None of the " (amount(sessions, |it| it.tokens)) " tokens that were sent lay past the working budget." }
        }
    }
}

fn sum(sessions: &[Digest], of: fn(&Sent) -> u64) -> u64 {
    sessions.iter().fold(0, |sum, it| sum.saturating_add(of(&it.sent)))
}

/// With `~` if any of it is an estimate.
fn amount(sessions: &[Digest], of: fn(&Sent) -> u64) -> String {
    let is_estimated = sessions.iter().any(|it| it.is_estimated && of(&it.sent) > 0);
    let number = match sum(sessions, of) {
        n @ 999_500_000.. => format!("{:.1}B", n as f64 / 1e9),
        n @ 100_000_000.. => format!("{:.0}M", n as f64 / 1e6),
        n => tokens(n),
    };
    if is_estimated { format!("~{number}") } else { number }
}
