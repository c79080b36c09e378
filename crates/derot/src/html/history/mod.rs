//! The report on many sessions. It leads with what to do, and what shows nothing goes last.
//!
//! Invariant: it quotes a session only in a proposal or in a finding's message.

mod budget;
mod curves;
mod digest;
mod groups;
mod proposals;
mod pushback;
mod rates;
mod worst;

use std::cmp::Reverse;

use derot_session::health::Verdict;
use derot_session::signals::{self, SignalKind};
use derot_text::text::{count, tokens};
use derot_text::time;
use maud::{Markup, html};

pub use digest::Digest;
use digest::{Ending, Tally};
pub use proposals::Proposed;

/// `by_path` says that the logs were given, so that a command must name each by its path.
pub fn page(sessions: &[Digest], proposed: &[Proposed], by_path: bool) -> String {
    let starts = || sessions.iter().filter_map(|it| it.started);
    let span = starts().min().and_then(time::date).zip(starts().max().and_then(time::date));
    let total = |of: fn(&Tally) -> u64| sessions.iter().map(|it| of(&it.total)).sum::<u64>();
    let estimated = sessions.iter().filter(|it| it.is_estimated).count();
    let (telling, flat): (Vec<_>, Vec<_>) =
        curves::all(sessions).into_iter().partition(|curve| curve.shows_something);
    let body = html! {
        @if let Some((first, last)) = span { p.soft { (first) @if last != first { " to " (last) } } }
        h1 { "A history of " (count(sessions.len(), "session")) }
        (super::figures(&[
            ("Pushback", format!("{} of {}", total(|it| it.pushback), total(|it| it.prompts))),
            ("Faults", total(|it| it.faults).to_string()),
            ("Failed calls", format!("{:.1}%", total(|it| it.failed) as f64 * 100.0 / total(|it| it.calls).max(1) as f64)),
            ("Compactions", sessions.iter().map(|it| it.compactions).sum::<u64>().to_string()),
            ("Median peak", median_peak(sessions)),
            ("Tokens past budget", budget::past(sessions)),
        ]))
        (proposals::render(proposed))
        (worst::render(sessions, by_path))
        (pushback::render(sessions))
        (budget::render(sessions))
        @for curve in &telling { h2 { (curve.title()) } (curve.render()) }
        div.pair {
            section { h2 { "By signal" } (by_signal(sessions)) }
            section { h2 { "How the sessions end" } (by_ending(sessions)) }
        }
        @if total(|it| it.calls) > 0 {
            h2 { "By project and model" }
            @for measure in [&rates::FAULTS, &rates::FAILED] {
                details { summary { (measure.name) } (groups::render(sessions, measure)) }
            }
        }
        @if !flat.is_empty() { h2 { "No clear link with context size" } }
        @for curve in &flat { details { summary { (curve.title()) } (curve.render()) } }
        @if estimated > 0 { p.legend { "The sizes of " (count(estimated, "session")) " are estimates." } }
    };
    super::page(&count(sessions.len(), "session"), &body)
}

/// A path in a command that the reader may paste. It comes from a log, so it may hold anything.
fn shell_word(path: &str) -> String {
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+@".contains(c));
    if is_plain { path.to_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

fn by_ending(sessions: &[Digest]) -> Markup {
    use {SignalKind::*, Verdict::*};
    let endings: [(Ending, &str); 6] = [
        ((HandOff, Some(Fault)), "Hand off, with a fault"),
        ((Watch, Some(Fault)), "Watch, with a fault"),
        ((HandOff, Some(Limit)), "Hand off, only for a limit"),
        ((Watch, Some(Limit)), "Watch, only for a limit"),
        ((Healthy, None), "Healthy"),
        ((Unknown, None), "Cannot assess"),
    ];
    html! {
        table {
            tr { th {} th { "Sessions" } th { "With pushback" } }
            @for (ending, name) in endings {
                @let members: Vec<_> = sessions.iter().filter(|it| it.ending == ending).collect();
                @let with_pushback = members.iter().filter(|it| it.total.pushback > 0).count();
                @if !members.is_empty() { tr { td { (name) } td { (members.len()) } td { (with_pushback) } } }
            }
        }
    }
}

fn by_signal(sessions: &[Digest]) -> Markup {
    let row = |name: &'static str| {
        let counts =
            sessions.iter().map(|it| it.signals.iter().filter(|signal| *signal == name).count());
        (name, counts.clone().sum::<usize>(), counts.filter(|count| *count > 0).count())
    };
    let mut rows: Vec<_> =
        signals::ALL.iter().map(|it| row(it.name)).filter(|it| it.1 > 0).collect();
    rows.sort_by_key(|(_, findings, _)| Reverse(*findings));
    html! {
        @if rows.is_empty() { p.soft { "No signal fired." } } @else {
            table {
                tr { th {} th { "Findings" } th { "Sessions" } }
                @for (name, findings, sessions) in rows { tr { td { (name) } td { (findings) } td { (sessions) } } }
            }
        }
    }
}

fn median_peak(sessions: &[Digest]) -> String {
    let mut peaks: Vec<_> =
        sessions.iter().filter_map(|it| Some((it.peak?, it.is_estimated))).collect();
    peaks.sort_unstable();
    let shown = |(peak, is_estimated): &(u64, bool)| {
        format!("{}{}", if *is_estimated { "~" } else { "" }, tokens(*peak))
    };
    peaks.get(peaks.len() / 2).map_or("unknown".to_owned(), shown)
}
