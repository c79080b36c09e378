//! The report on one session.

use derot_app::session::report::{Finding, Pushback, Report};
use derot_app::session::timeline::{Compacted, Files, Request, Timeline};
use derot_session::health::Verdict;
use derot_session::ledger::context::Size;
use derot_session::settings::Settings;
use derot_session::signals::SignalKind;
use derot_text::paths;
use derot_text::text::{self, count, tokens};
use maud::{Markup, html};

use super::chart::{self, Limit, Marker};
use super::{Prose, Safe};
use crate::hook::follow::Spent;
use crate::view::{self, behaviour};

/// Earlier pushback than this is folded away.
const QUOTES: usize = 6;

pub fn page(
    report: &Report,
    timeline: &Timeline,
    settings: &Settings,
    spent: Option<Spent>,
) -> String {
    let mut findings: Vec<_> =
        report.findings.iter().map(|it| (timeline.request_of(it), it)).collect();
    findings.sort_by_key(|(request, it)| (!is_active_fault(it), *request));
    let faults = report.findings.iter().filter(|it| is_active_fault(it)).count();
    let numbered = || (1..).zip(findings.iter().map(|(_, it)| it));
    let prompts = (1..).zip(report.pushback.iter().flatten());
    let prompts: Vec<_> = prompts
        .filter_map(|(number, it)| Some((number, timeline.request_before(it, report)?)))
        .collect();
    let marker = |(number, (request, finding)): (usize, &(Option<usize>, &Finding))| {
        Some(Marker { number, request: (*request)?, class: class(finding) })
    };
    let markers: Vec<_> = (1..).zip(&findings).filter_map(marker).collect();
    let name = format!("{} {}", report.agent, text::short_id(&report.session));
    let body = html! {
        (header(report, &name))
        h2 { "Active faults" }
        @if faults == 0 { p.soft { "None found." } }
        @for (number, it) in numbered().take(faults) { (finding(number, it)) }
        (pushback(report))
        h2 { "Context" }
        @if timeline.requests.is_empty() {
            p.soft { "The log records no request's size." }
        } @else { (chart::render(timeline, &limits(report, settings), &markers, &prompts)) }
        @if findings.len() > faults { h2 { "Limits and earlier faults" } }
        @for (number, it) in numbered().skip(faults) { (finding(number, it)) }
        @if !timeline.compactions.is_empty() { h2 { "What each compaction lost" } }
        @let earlier = timeline.compactions.dropped() as usize;
        @if earlier > 0 { p.soft { "These are the latest " (timeline.compactions.len()) " of " (timeline.compactions.total()) "." } }
        @for (index, it) in (earlier..).zip(timeline.compactions.iter()) { (compaction(index, it, timeline, &findings)) }
        @if !timeline.largest.is_empty() {
            h2 { "The largest items" }
            table {
                tr { th { "Item" } th { "Log line" } th { "Tokens" } }
                @for (label, line, size) in &timeline.largest {
                    tr { td { (Prose(label)) } td { @if let Some(line) = line { (line) } } td { "~" (tokens(*size)) } }
                }
            }
        }
        h2 { "derot's own cost" }
        (cost(timeline, spent))
    };
    super::page(&name, &body)
}

fn header(report: &Report, name: &str) -> Markup {
    let (context, counts) = (&report.context, &report.counts);
    let size = |size: Option<u64>| size.map_or("unknown".to_owned(), |it| context.size(it));
    let project = report.project.as_deref().map(paths::file_name);
    let about: Vec<_> = [Some(name), project, report.branch.as_deref(), report.model.as_deref()]
        .into_iter()
        .flatten()
        .collect();
    let verdict = match report.verdict {
        Verdict::Unknown => "Cannot assess",
        Verdict::Healthy => "Healthy",
        Verdict::Watch => "Watch",
        Verdict::HandOff => "Hand off now",
    };
    let moment = format!("The log ends at {}", report.moment_text());
    let pushback = behaviour::share(report).map(|(n, prompts)| format!("{n} of {prompts}"));
    html! {
        p.soft { (Safe(&about.join(" · "))) }
        h1 { (Prose(report.title.as_deref().unwrap_or("A session"))) }
        p {
            strong class=(report.verdict.name()) { (verdict) ". " }
            @if let Some(grounds) = behaviour::grounds(report) { (Safe(&grounds)) " " }
            (Prose(report.reason.as_ref().unwrap_or(&moment))) "."
        }
        (super::figures(&[
            ("Pushback", pushback.unwrap_or("no prompts".to_owned())),
            ("Failed calls", format!("{} of {}", counts.failed_calls.saturating_sub(counts.refused_calls), counts.tool_calls)),
            ("Context", size(context.tokens)),
            ("Peak", context.peak_size().unwrap_or("unknown".to_owned())),
            ("Window", context.window.map_or("unknown".to_owned(), tokens)),
            ("Active", report.active_time().unwrap_or("unknown".to_owned())),
            ("Compactions", counts.compactions.to_string()),
        ]))
    }
}

fn pushback(report: &Report) -> Markup {
    let all = report.pushback.as_deref().unwrap_or_default();
    let (earlier, latest) = all.split_at(all.len().saturating_sub(QUOTES));
    let list = |first: usize, prompts: &[Pushback]| {
        html! {
            ul.prompts {
                @for (number, it) in (first..).zip(prompts) {
                    li id={ "pushback-" (number) } { span.soft { (behaviour::place(report, it)) } " " @if it.text.is_empty() { (behaviour::NO_WORDS) } @else { q { (Safe(&it.text)) } } }
                }
            }
        }
    };
    html! {
        @if let Some(summary) = behaviour::summary(report) {
            h2 { "Pushback" }
            @if all.is_empty() { p.soft { "None seen." } } @else {
                p { (summary) "." }
                p.legend { "A small model picks them out, and is sometimes wrong." }
                @if !earlier.is_empty() { details { summary { (earlier.len()) " earlier" } (list(1, earlier)) } }
                (list(earlier.len() + 1, latest))
            }
        }
    }
}

fn is_active_fault(finding: &Finding) -> bool {
    finding.active && finding.kind == SignalKind::Fault
}

fn limits(report: &Report, settings: &Settings) -> Vec<Limit> {
    let share = |label, share: f64, is_grave| {
        report.context.usable_window.map(|usable| Limit {
            label,
            tokens: (usable as f64 * share) as u64,
            is_grave,
        })
    };
    let budget =
        Limit { label: "working budget", tokens: report.context.working_budget, is_grave: false };
    let limits = [
        Some(budget),
        share("compact at", settings.compact_at(), false),
        share("hand off at", settings.alert_at(), true),
    ];
    let mut limits: Vec<_> = limits.into_iter().flatten().collect();
    limits.sort_by_key(|limit| limit.tokens);
    limits
}

fn class(finding: &Finding) -> &'static str {
    match (finding.active, finding.kind) {
        (false, _) => "mark",
        (true, SignalKind::Fault) => "mark active",
        (true, SignalKind::Limit) => "mark active of-limit",
    }
}

fn finding(number: usize, finding: &Finding) -> Markup {
    html! {
        article id={ "finding-" (number) } {
            h3 {
                span class=(class(finding)) { (number) } " " (finding.signal)
                span.soft {
                    " · " (if finding.active { "active" } else { "recovered" }) " " (finding.kind.name()) " · " (finding.points_to.name())
                    @if finding.preview { " · preview" }
                }
            }
            p { (Prose(&finding.message)) }
            ul {
                @for line in view::check::evidence(finding) { li { (Prose(&line)) } }
            }
            @if finding.active { p { "→ " (Prose(&finding.next)) } }
        }
    }
}

fn compaction(
    index: usize,
    it: &Compacted,
    timeline: &Timeline,
    findings: &[(Option<usize>, &Finding)],
) -> Markup {
    let size = |size: Option<Size>| size.map_or("an unknown size".to_owned(), |it| it.to_string());
    let is_history = |(source, size): &&(&str, u64)| {
        *size >= 500 && !["system and tools", "not in the log"].contains(source)
    };
    let held: Vec<_> = it
        .held
        .iter()
        .filter(is_history)
        .take(4)
        .map(|(source, size)| format!("~{} of {source}", tokens(*size)))
        .collect();
    let is_its = |(request, finding): &&(Option<usize>, &Finding)| {
        finding.signal == "lost-in-compaction" && request.map(|at| at + 1) == Some(it.next)
    };
    let names = |files: &Files| {
        let first = files.first.iter().map(|it| text::code(it)).collect::<Vec<_>>().join(", ");
        match files.count - files.first.len() {
            0 => first,
            more => format!("{first} and {more} more"),
        }
    };
    html! {
        article {
            h3 {
                "C" (index + 1) ": from " (size(it.before)) " to " (size(timeline.requests.get(it.next).map(Request::size)))
                @if let Some(line) = it.place.line { span.soft { " · line " (line) } }
            }
            @if !held.is_empty() { p { "It replaced " (held.join(", ")) "." } }
            @for (_, lost) in findings.iter().filter(is_its) { p.hand-off { (Prose(&lost.message)) } }
            @if let Some(omitted) = &it.omitted {
                @for (verb, files) in [("edited", &omitted.edited), ("lately read", &omitted.read)] {
                    @if files.count > 0 { p { "The summary does not name " (count(files.count, "file")) " " (verb) ": " (Prose(&names(files))) "." } }
                }
                @if omitted.edited.count == 0 { p.soft { "No edited file is missing from the summary." } }
            } @else { p.soft { "The summary cannot be read, so what it kept is not known." } }
        }
    }
}

fn cost(timeline: &Timeline, spent: Option<Spent>) -> Markup {
    html! {
        p {
            @match timeline.ours {
                (0, _) => "The log shows no text of derot's. ",
                (texts, size) => { "derot put " (count(texts, "text")) " of ~" (tokens(size)) " tokens in all before the model. " }
            }
            @match spent {
                Some(it) => { "Its " (count(it.hooks, "hook")) " that read the log took " (it.micros.div_ceil(1_000)) " ms in all." }
                None => "No time of its hooks is on record here.",
            }
        }
    }
}
