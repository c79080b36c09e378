//! The report on many sessions. It quotes no prompt and no output.

use std::collections::BTreeMap;

use derot_app::session::report::Report;
use derot_app::session::timeline::Timeline;
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_text::paths;
use derot_text::text::{count, tokens};
use derot_text::time::{self, MINUTE, Millis};
use maud::{Markup, html};

use super::Safe;
use crate::rate::Rate;

/// Each band of context size, by where it starts.
const BANDS: [(u64, &str); 5] = [
    (0, "under 50k"),
    (50_000, "50k to 100k"),
    (100_000, "100k to 150k"),
    (150_000, "150k to 200k"),
    (200_000, "over 200k"),
];
/// A band with fewer sessions is shown, and nothing is concluded from it.
const LEAST_SESSIONS: usize = 5;
const WEEK: Millis = 7 * 24 * 60 * MINUTE;
const WEEKS: i64 = 12;
const ROWS: usize = 15;

pub struct Digest {
    /// Its project, agent and model.
    groups: [String; 3],
    started: Option<Millis>,
    peak: Option<u64>,
    is_estimated: bool,
    compactions: u64,
    bands: [Tally; BANDS.len()],
    signals: Vec<String>,
    ending: Ending,
}

/// The verdict as a log ends, and what it rests on.
type Ending = (Verdict, Option<SignalKind>);

/// A kind of event, and what it is counted against.
struct Measure {
    name: &'static str,
    /// The name in a sentence, where it must be a plural.
    subject: &'static str,
    events: fn(&Tally) -> u64,
    unit: &'static str,
    chances: fn(&Tally) -> u64,
    /// How many its rate per hundred is shown with.
    decimals: usize,
}

/// A session's opening prompt cannot push back, so it is not counted: that would make small contexts
/// look better than they are.
const PUSHBACK: Measure = Measure {
    name: "Pushback",
    subject: "reported failures and corrections",
    events: |it| it.pushback,
    unit: "prompts",
    chances: |it| it.prompts,
    decimals: 0,
};
const FAULTS: Measure = Measure {
    name: "Faults",
    subject: "faults",
    events: |it| it.faults,
    unit: "calls",
    chances: |it| it.calls,
    decimals: 2,
};
const FAILED: Measure =
    Measure { name: "Failed calls", subject: "failed calls", events: |it| it.failed, ..FAULTS };

#[derive(Clone, Copy, Default)]
struct Tally {
    calls: u64,
    failed: u64,
    faults: u64,
    prompts: u64,
    pushback: u64,
}

impl Digest {
    pub fn new(report: &Report, timeline: &Timeline) -> Self {
        let band = |size: u64| BANDS.iter().rposition(|(from, _)| size >= *from).unwrap_or(0);
        let mut bands = [Tally::default(); BANDS.len()];
        for request in &timeline.requests {
            bands[band(request.tokens)].calls += u64::from(request.calls);
            bands[band(request.tokens)].failed += u64::from(request.failed);
            bands[band(request.tokens)].prompts += u64::from(request.prompts);
        }
        for (at, _) in timeline.pushback(report) {
            bands[band(timeline.requests[at].tokens)].pushback += 1;
        }
        for (at, _) in timeline.faults(report) {
            bands[band(timeline.requests[at].tokens)].faults += 1;
        }
        let groups = [
            report.project.as_deref().map(paths::file_name),
            Some(&report.agent),
            report.model.as_deref(),
        ];
        Self {
            groups: groups.map(|name| name.unwrap_or("unknown").to_owned()),
            started: report.started.as_deref().and_then(time::parse),
            peak: report.context.peak,
            is_estimated: report.context.estimated || report.context.peak_estimated,
            compactions: report.counts.compactions,
            bands,
            signals: report.findings.iter().map(|finding| finding.signal.clone()).collect(),
            ending: (report.verdict, report.rests_on),
        }
    }

    fn sum(&self, of: fn(&Tally) -> u64) -> u64 {
        self.bands.iter().map(of).sum()
    }
}

impl Measure {
    fn rate(&self, sessions: &[&Digest]) -> Option<Rate> {
        Rate::of(sessions.iter().map(|it| (it.sum(self.events), it.sum(self.chances))))
    }
}

pub fn page(sessions: &[Digest]) -> String {
    let all: Vec<&Digest> = sessions.iter().collect();
    let starts = || sessions.iter().filter_map(|it| it.started);
    let (first, last) = (starts().min(), starts().max());
    let total =
        |of: fn(&Tally) -> u64| sessions.iter().map(|it| it.sum(of)).sum::<u64>().to_string();
    let estimated = sessions.iter().filter(|it| it.is_estimated).count();
    let body = html! {
        @if let Some((first, last)) = first.and_then(time::date).zip(last.and_then(time::date)) { p.soft { (first) " to " (last) } }
        h1 { "A history of " (count(sessions.len(), "session")) }
        (super::figures(&[
            ("Pushback", format!("{} of {}", total(|it| it.pushback), total(|it| it.prompts))),
            ("Faults", total(|it| it.faults)),
            ("Failed calls", total(|it| it.failed)),
            ("Tool calls", total(|it| it.calls)),
            ("Compactions", sessions.iter().map(|it| it.compactions).sum::<u64>().to_string()),
            ("Median peak", median_peak(&all)),
        ]))
        p.legend {
            "Pushback is a prompt that seems to report a failure or to correct the agent. A small model picks them out, and is sometimes wrong. Opening prompts are not counted."
        }
        h2 { "How the sessions end" }
        (by_ending(sessions))
        h2 { "By signal" }
        (by_signal(sessions))
        @for measure in [&PUSHBACK, &FAULTS, &FAILED] {
            h2 { (measure.name) " against context size" }
            (by_size(sessions, measure))
        }
        p.legend {
            "Bars are 95% intervals, widened where a few sessions hold most of the events. Harder tasks make longer sessions, so a rise need not come from the size."
            @if estimated > 0 { " The sizes of " (count(estimated, "session")) " are estimates." }
        }
        @for (at, name) in ["project", "agent", "model"].into_iter().enumerate() {
            h2 { "By " (name) }
            (by_group(sessions, at, last.unwrap_or(0)))
        }
    };
    super::page(&count(sessions.len(), "session"), &body)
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
                @let with_pushback = members.iter().filter(|it| it.sum(|it| it.pushback) > 0).count();
                @if !members.is_empty() { tr { td { (name) } td { (members.len()) } td { (with_pushback) } } }
            }
        }
    }
}

fn by_size(sessions: &[Digest], measure: &Measure) -> Markup {
    let Measure { name, subject, events, unit, chances, decimals } = measure;
    let rate = |at: usize| {
        Rate::of(sessions.iter().map(|it| (events(&it.bands[at]), chances(&it.bands[at]))))
    };
    let rates: Vec<(&str, Rate)> =
        (0..BANDS.len()).filter_map(|at| Some((BANDS[at].1, rate(at)?))).collect();
    let top = rates.iter().map(|(_, rate)| rate.high).fold(1e-9, f64::max);
    let share = |value: f64| format!("{:.1}%", value / top * 100.0);
    html! {
        p { (conclusion(subject, &rates)) }
        table {
            tr { th { "Context" } th.extra { "Sessions" } th.unit { (unit) } th.extra { (name) } th { "Per 100 " (unit) } th.wide {} }
            @for (band, rate) in &rates {
                tr {
                    td { (band) } td.extra { (rate.sessions) } td { (rate.calls) } td.extra { (rate.events) } td { (per_hundred(rate, *decimals)) }
                    td { div.range {
                        i style={ "left:" (share(rate.low)) ";width:" (share(rate.high - rate.low)) } {}
                        b style={ "left:" (share(rate.value)) } {}
                    } }
                }
            }
        }
    }
}

/// Only intervals that do not overlap count as a difference.
fn conclusion(what: &str, rates: &[(&str, Rate)]) -> String {
    let sound: Vec<_> = rates.iter().filter(|(_, rate)| rate.sessions >= LEAST_SESSIONS).collect();
    let [(small, base), larger @ ..] = &sound[..] else { return too_few() };
    let differing = |differs: &dyn Fn(&Rate) -> bool| larger.iter().find(|(_, rate)| differs(rate));
    match (differing(&|it| it.low > base.high), differing(&|it| it.high < base.low)) {
        _ if larger.is_empty() => too_few(),
        (Some((band, _)), _) => {
            format!("In these sessions, {what} are more frequent at {band} than at {small}.")
        }
        (_, Some((band, _))) => {
            format!("In these sessions, {what} are less frequent at {band} than at {small}.")
        }
        _ => format!(
            "The data cannot tell whether {what} rise with the context: the intervals overlap."
        ),
    }
}

fn too_few() -> String {
    format!("The data cannot tell: it takes {LEAST_SESSIONS} sessions in each of two bands.")
}

fn by_group(sessions: &[Digest], at: usize, last: Millis) -> Markup {
    let mut groups = BTreeMap::<&str, Vec<&Digest>>::new();
    sessions.iter().for_each(|it| groups.entry(&it.groups[at]).or_default().push(it));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    if groups.len() > ROWS {
        let rest = groups.drain(ROWS - 1..).flat_map(|(_, members)| members).collect();
        groups.push(("all others", rest));
    }
    let first = sessions.iter().filter_map(|it| it.started).min().unwrap_or(last);
    let period = ((last - first) / WEEK / WEEKS + 1) * WEEK;
    html! {
        table {
            tr {
                th {} th { "Sessions" } th { "Pushback per 100 prompts" } th { "Faults per 100 calls" }
                th.extra { "Failed calls, by " @if period == WEEK { "week" } @else { (period / WEEK) " weeks" } }
                th.extra { "Median peak" } th.extra { "Compactions" }
            }
            @for (name, members) in &groups {
                tr {
                    td { (Safe(name)) } td { (members.len()) }
                    @for measure in [&PUSHBACK, &FAULTS] { td { @if let Some(rate) = measure.rate(members) { (per_hundred(&rate, measure.decimals)) } } }
                    td.extra { (trend(members, last, period)) }
                    td.extra { (median_peak(members)) }
                    td.extra { (members.iter().map(|it| it.compactions).sum::<u64>()) }
                }
            }
        }
    }
}

/// A full bar is one call in five.
fn trend(sessions: &[&Digest], last: Millis, period: Millis) -> Markup {
    let rate = |ago: i64| {
        let within = sessions
            .iter()
            .filter(|it| it.started.is_some_and(|start| (last - start) / period == ago));
        FAILED.rate(&Vec::from_iter(within.copied()))
    };
    html! {
        span.weeks {
            @for ago in (0..WEEKS).rev() {
                @if let Some(rate) = rate(ago) {
                    i style={ "height:" (format!("{:.0}%", (rate.value * 500.0).min(100.0))) }
                        title={ (rate.events) " of " (rate.calls) " calls, up to " (time::date(last - ago * period).unwrap_or_default()) } {}
                } @else { i.none {} }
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
        derot_session::signals::ALL.iter().map(|it| row(it.name)).filter(|it| it.1 > 0).collect();
    rows.sort_by_key(|(_, findings, _)| std::cmp::Reverse(*findings));
    html! {
        @if rows.is_empty() { p.soft { "No signal fired." } } @else {
            table {
                tr { th {} th { "Findings" } th { "Sessions" } }
                @for (name, findings, sessions) in rows { tr { td { (name) } td { (findings) } td { (sessions) } } }
            }
        }
    }
}

fn per_hundred(rate: &Rate, decimals: usize) -> Markup {
    let shown = |value: f64| format!("{:.decimals$}", value * 100.0);
    html! { (shown(rate.value)) " " span.soft { "(" (shown(rate.low)) "–" (shown(rate.high)) ")" } }
}

fn median_peak(sessions: &[&Digest]) -> String {
    let mut peaks: Vec<_> =
        sessions.iter().filter_map(|it| Some((it.peak?, it.is_estimated))).collect();
    peaks.sort_unstable();
    let shown = |(peak, is_estimated): &(u64, bool)| {
        format!("{}{}", if *is_estimated { "~" } else { "" }, tokens(*peak))
    };
    peaks.get(peaks.len() / 2).map_or("unknown".to_owned(), shown)
}
