//! Where the user had to push back: by project, model, agent and week, and around compactions.

use std::collections::BTreeMap;

use derot_text::time;
use maud::{Markup, html};

use super::digest::{Digest, Tally, monday_of};
use super::groups;
use super::rates::{LEAST_SESSIONS, PUSHBACK, difference};
use crate::rate::Rate;

const WEEKS: i64 = 26;
/// The rate of a week with fewer prompts is mostly chance.
const LEAST_PROMPTS: u64 = 20;

pub fn render(sessions: &[Digest]) -> Markup {
    html! {
        h2 { "Where you pushed back" }
        @if sessions.iter().all(|it| it.total.pushback == 0) {
            p.soft { "No prompt seems to report a failure or to correct the agent." }
        } @else {
            p.legend {
                "Pushback is a prompt that seems to report a failure or to correct the agent. A small model picks them out, and is sometimes wrong. "
                "Opening prompts are not counted. Bars are 95% intervals, and are faint where they rest on fewer than " (LEAST_SESSIONS) " sessions."
            }
        }
        (groups::render(sessions, &PUSHBACK))
        (by_week(sessions))
        (around_compactions(sessions))
    }
}

fn by_week(sessions: &[Digest]) -> Markup {
    let mut weeks = BTreeMap::<i64, Vec<&Tally>>::new();
    for (week, tally) in sessions.iter().flat_map(|it| &it.weeks).filter(|it| it.1.prompts > 0) {
        weeks.entry(*week).or_default().push(tally);
    }
    let Some(&last) = weeks.keys().next_back() else { return html! {} };
    let shown: Vec<(i64, Rate)> = weeks
        .range(last - WEEKS + 1..)
        .filter_map(|(week, tallies)| Some((*week, PUSHBACK.rate(tallies.iter().copied())?)))
        .collect();
    let first = shown.first().map_or(last, |(week, _)| *week);
    let is_firm = |rate: &Rate| rate.calls >= LEAST_PROMPTS;
    let has_firm = shown.iter().any(|(_, rate)| is_firm(rate));
    let scaled = shown.iter().filter(|(_, rate)| is_firm(rate) || !has_firm);
    let top = scaled.map(|(_, rate)| rate.value).fold(0.05, f64::max);
    let date = |week| time::date(monday_of(week)).unwrap_or_default();
    html! {
        h3 { "By week" }
        figure.weekly {
            div.columns.many[last - first > 13] {
                @for week in first..=last {
                    @if let Some((_, rate)) = shown.iter().find(|(own, _)| *own == week) {
                        div.thin[!is_firm(rate)] title={ "Week of " (date(week)) ": " (rate.events) " of " (rate.calls) " prompts" } {
                            span { (format!("{:.0}", rate.value * 100.0)) }
                            i.over[rate.value > top] style={ "height:" (format!("{:.2}rem", (rate.value / top).min(1.0) * 6.0)) } {}
                        }
                    } @else { div {} }
                }
            }
            div.ends { span { (date(first)) } @if last > first { span { (date(last)) } } }
            figcaption.legend {
                "Per 100 prompts, in weeks from Monday. Faint weeks have fewer than " (LEAST_PROMPTS) " prompts."
                @if shown.len() < weeks.len() { " Only the latest " (WEEKS) " weeks are shown." }
            }
        }
    }
}

/// Sessions that compact are the long ones, so "before" is taken from those alone.
fn around_compactions(sessions: &[Digest]) -> Markup {
    let compacted = || sessions.iter().filter(|it| it.compactions > 0);
    let [before, after] = [0, 1].map(|at| PUSHBACK.rate(compacted().map(|it| &it.phases[at])));
    let never = PUSHBACK.rate(sessions.iter().filter(|it| it.compactions == 0).map(|it| &it.total));
    let rows = [("before the first", before), ("after it", after), ("never compacted", never)];
    let rows: Vec<_> = rows.into_iter().filter_map(|(name, rate)| Some((name, rate?))).collect();
    let word = after.zip(before).and_then(|(after, before)| difference(&after, &before));
    html! {
        h3 { "Before and after compactions" }
        @if before.or(after).is_none() { p.soft { "No session with a second prompt was compacted." } } @else {
            @if let Some(word) = word { p { "In sessions that were compacted, you push back " strong { (word) } " afterwards." } }
            (PUSHBACK.table("Compaction", &rows))
        }
    }
}
