//! A session's report, as a compiler would give it: the fact, where it is, what to do.
//!
//! Behaviour comes first, then size, then the verdict.

use std::collections::BTreeSet;

use derot_app::app::App;
use derot_app::session::report::{Context, Evidence, Finding, Report};
use derot_app::session::select::LIVE;
use derot_app::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, verdict_style};
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_session::window::Source;
use derot_text::text::{self, count, tokens};
use derot_text::{paths, time};

use super::behaviour;

const LABEL: usize = 10;
const SIGNAL: usize = 16;
const BUDGET: &str = "context-budget";
const SPARK_POINTS: usize = 24;
/// Without `--all`, how many lines of a finding's evidence are shown, and how many other prompts.
const EVIDENCE: usize = 4;
const QUOTES: usize = 3;

#[derive(Default)]
pub struct Shown<'a> {
    /// Why this session was chosen, if derot chose.
    pub why: Option<&'a str>,
    /// How the user named it.
    pub argument: Option<String>,
    /// Recovered findings too, and every quotation.
    pub all: bool,
    pub skipped_at: &'a [u64],
    pub muted: &'a [String],
}

pub fn render(app: &App, report: &Report, shown: &Shown<'_>) -> String {
    let mut page = Page::new(&app.env);
    page.line(BOLD, &header(app, report, shown));
    // The context line states its own limit.
    let is_listed = |it: &&Finding| it.signal != BUDGET && (it.active || shown.all);
    let listed: Vec<_> = report.findings.iter().filter(is_listed).collect();
    let column = listed.iter().map(|finding| finding.signal.len() + 2).fold(SIGNAL, usize::max);
    let (faults, limits): (Vec<&Finding>, Vec<_>) =
        listed.iter().partition(|it| it.kind == SignalKind::Fault);
    faults.iter().for_each(|it| finding(&mut page, it, column, shown));
    if !faults.is_empty() {
        page.blank();
    }
    if let Some(tally) = fault_tally(report, shown) {
        page.entry("faults", DIM, LABEL, &tally);
    }
    pushback(&mut page, report, &faults, shown);
    let (word, style) = if report.moment.good { ("good", GREEN) } else { ("bad", PLAIN) };
    let moment = format!("{word} time to stop: {}", report.moment.why);
    page.styled_entry(("moment", DIM), LABEL, (&moment, style));
    context(&mut page, report);
    if report.counts.skipped_lines > 0 {
        let lines: Vec<String> = shown.skipped_at.iter().map(u64::to_string).collect();
        let more = if report.counts.skipped_lines > lines.len() as u64 { ", …" } else { "" };
        let place =
            if lines.is_empty() { String::new() } else { format!(" ({}{more})", lines.join(", ")) };
        let skipped = count(report.counts.skipped_lines, "line");
        page.entry("skipped", DIM, LABEL, &format!("{skipped} not understood{place}"));
    }
    limits.iter().for_each(|it| finding(&mut page, it, column, shown));

    if (!listed.is_empty() || report.counts.pushback() > 0) && shown.why.is_some() {
        page.blank();
        page.line(DIM, &format!("log: {}", app.short_path(&report.path)));
    }
    page.blank();
    if !shown.muted.is_empty() {
        let names = Vec::from_iter(BTreeSet::from_iter(shown.muted.iter().map(String::as_str)));
        page.line(
            DIM,
            &format!("Muted: {} (see derot mute).", derot_app::terminal::safe(&names.join(", "))),
        );
    }
    if let Some(grounds) = behaviour::grounds(report) {
        page.line(PLAIN, &grounds);
    }
    page.line(verdict_style(report.verdict), &advice(report, shown));
    page.finish()
}

/// A line for each run of evidence with the same text.
pub fn evidence(finding: &Finding) -> Vec<String> {
    let line = |group: &[Evidence]| {
        let lines: Vec<String> = group.iter().filter_map(|e| Some(e.line?.to_string())).collect();
        let place = match lines.len() {
            0 => group[0].r#ref.clone().unwrap_or_else(|| "log".to_owned()),
            1 => format!("log line {}", lines[0]),
            _ => format!("log lines {}", lines.join(", ")),
        };
        let colon = if group[0].text.is_empty() { "" } else { ": " };
        format!("{place}{colon}{}", behaviour::shorten(&group[0].text))
    };
    finding
        .evidence
        .as_deref()
        .unwrap_or_default()
        .chunk_by(|a, b| a.text == b.text)
        .map(line)
        .collect()
}

/// The first and the latest lines of a long run of evidence. `hint` says where the others are.
pub fn abridged(finding: &Finding, hint: &str) -> Vec<String> {
    let mut lines = evidence(finding);
    if lines.len() > EVIDENCE + 1 {
        let between = 1..lines.len() - (EVIDENCE - 1);
        let gap = format!("… {} more{hint}", between.len());
        lines.splice(between, [gap]);
    }
    lines
}

fn header(app: &App, report: &Report, shown: &Shown<'_>) -> String {
    let mut parts = vec![format!("{} {}", report.agent, text::short_id(&report.session))];
    let branch = report.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
    parts.extend(report.project.as_ref().map(|path| format!("{}{branch}", paths::file_name(path))));
    parts.extend(report.parent.as_ref().map(|id| format!("subagent of {}", text::short_id(id))));
    if report.updated.is_some() {
        parts.push(format!("active {}", time::span(report.active_seconds.saturating_mul(1_000))));
    }
    if let Some(why) = shown.why {
        let idle = report.updated.as_deref().and_then(time::parse).map(|time| app.now - time);
        let idle =
            idle.filter(|idle| *idle > LIVE).map(|idle| format!(", idle {}", time::span(idle)));
        parts.push(format!("[{why}{}]", idle.unwrap_or_default()));
    }
    parts.join("  ")
}

/// What the faults listed above leave unsaid: that there are none, or that there were more.
fn fault_tally(report: &Report, shown: &Shown<'_>) -> Option<String> {
    let faults = || report.findings.iter().filter(|it| it.kind == SignalKind::Fault);
    let active = faults().filter(|it| it.active).count();
    match (active, faults().count() - active) {
        // A log that could not be read may well have faults.
        (0, 0) if report.verdict == Verdict::Unknown => None,
        (0, 0) => Some("none found".to_owned()),
        (_, recovered) if recovered == 0 || shown.all => None,
        (0, recovered) => Some(format!("none active; recovered from {recovered} (see --all)")),
        (_, recovered) => {
            Some(format!("{active} above; recovered from {recovered} more (see --all)"))
        }
    }
}

/// The count, and the latest of the prompts that no fault in `above` cites.
fn pushback(page: &mut Page, report: &Report, above: &[&Finding], shown: &Shown<'_>) {
    let Some(summary) = behaviour::summary(report) else { return };
    page.entry("pushback", DIM, LABEL, &summary);
    let (cited, others): (Vec<_>, Vec<_>) = report
        .pushback
        .iter()
        .flatten()
        .partition(|it| !shown.all && behaviour::is_cited(it, above));
    let quoted = &others[if shown.all { 0 } else { others.len().saturating_sub(QUOTES) }..];
    quoted.iter().for_each(|it| page.detail(LABEL, DIM, &behaviour::quote(report, it)));
    let earlier = report.counts.pushback().saturating_sub((cited.len() + quoted.len()) as u64);
    let hint = if shown.all { "no longer kept" } else { "(see --all)" };
    let mut rest =
        Vec::from_iter((!cited.is_empty()).then(|| format!("{} cited above", cited.len())));
    rest.extend((earlier > 0).then(|| format!("{earlier} earlier {hint}")));
    if !quoted.is_empty() && !rest.is_empty() {
        page.detail(LABEL, DIM, &format!("and {}", rest.join(", ")));
    }
}

fn context(page: &mut Page, report: &Report) {
    let context = &report.context;
    let mut parts = vec![match (context.tokens, context.window) {
        (Some(used), Some(window)) => format!("{} of {}", context.size(used), tokens(window)),
        (Some(used), None) => context.size(used),
        (None, _) if report.counts.compactions > 0 => "unknown until the next request".to_owned(),
        (None, _) => "unknown".to_owned(),
    }];
    parts.extend(sparkline(context));
    let limit = report.findings.iter().find(|finding| finding.signal == BUDGET);
    parts.extend(context.tokens.map(|_| match context.pressure.clone() {
        Some(pressure) => pressure,
        None => format!("within the {} working budget", tokens(context.working_budget)),
    }));
    let style = match limit {
        Some(_) if report.verdict == Verdict::HandOff => RED,
        Some(_) => YELLOW,
        None => PLAIN,
    };
    page.styled_entry(("context", DIM), LABEL, (&parts.join("  "), style));

    let model = report.model.as_deref().unwrap_or("this model");
    let mut remarks = Vec::from_iter(match context.window_source {
        Source::ModelTable => Some(format!("window assumed for {model}")),
        Source::Config => Some("window from config".to_owned()),
        Source::Contradicted => Some(format!("window unknown: larger than is usual for {model}")),
        Source::Unknown if context.peak.is_some() => Some(format!("window of {model} unknown")),
        Source::Unknown | Source::Host | Source::Log => None,
    });
    remarks.extend(context.estimated.then(|| "sizes are estimates".to_owned()));
    if let Some(peak) = context.peak_size().filter(|_| report.counts.compactions > 0) {
        remarks.push(format!("{}, peak {peak}", count(report.counts.compactions, "compaction")));
    }
    if !remarks.is_empty() {
        page.styled_entry(("", DIM), LABEL, (&remarks.join("; "), DIM));
    }

    let (Some(detail), Some(used)) = (&context.detail, context.tokens) else { return };
    let notable = detail.by_kind.iter().filter(|part| part.estimated_tokens >= used / 50).take(5);
    let kinds: Vec<_> =
        notable.map(|p| format!("~{} {}", tokens(p.estimated_tokens), p.kind)).collect();
    page.entry("holds", DIM, LABEL, &kinds.join(", "));
    for (index, large) in detail.largest.iter().take(3).enumerate() {
        let size = format!("~{}", tokens(large.estimated_tokens));
        let line = large.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let room = page.width.saturating_sub(LABEL + 7 + line.len()).max(20);
        let item = text::shorten(&large.item.replace('`', ""), room);
        page.entry(
            if index == 0 { "largest" } else { "" },
            DIM,
            LABEL,
            &format!("{size:<5} {item}{line}"),
        );
    }
}

/// Full height is the usable window, so a low line means room to spare.
fn sparkline(context: &Context) -> Option<String> {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let history =
        context.detail.as_ref().map(|d| &d.history).filter(|history| history.len() > 1)?;
    let peak = context.peak?;
    // In a window of 1M every session would be flat.
    let top = context
        .usable_window
        .unwrap_or(peak)
        .min(2 * context.working_budget.min(1 << 40))
        .max(peak);
    let points = history.len().min(SPARK_POINTS);
    let bar = |point: usize| {
        let size = history[point * (history.len() - 1) / (points - 1)];
        BARS[((size as f64 / top as f64 * 8.0) as usize).min(7)]
    };
    Some((0..points).map(bar).collect())
}

fn finding(page: &mut Page, finding: &Finding, column: usize, shown: &Shown<'_>) {
    let (style, suffix) = match (finding.active, finding.preview) {
        (true, false) => (YELLOW, ""),
        (true, true) => (DIM, " (preview)"),
        (false, _) => (DIM, " (recovered)"),
    };
    page.blank();
    page.entry(&finding.signal, style, column, &format!("{}{suffix}", finding.message));
    let lines = if shown.all { evidence(finding) } else { abridged(finding, " (see --all)") };
    lines.iter().for_each(|line| page.detail(column, DIM, line));
    if finding.active {
        page.detail(column, PLAIN, &format!("→ {}", finding.next));
    }
}

fn advice(report: &Report, shown: &Shown<'_>) -> String {
    let plain = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || "/._-#".contains(c));
    let name = match &shown.argument {
        Some(name) if plain(&name) => format!(" {name}"),
        Some(_) => format!(" {}", text::short_id(&report.session)),
        None => String::new(),
    };
    let mut active = report.findings.iter().filter(|it| it.active && !it.preview);
    let is_only_worn = report.rests_on == Some(SignalKind::Limit)
        && active.any(|it| [BUDGET, "long-session"].contains(&&*it.signal));
    match report.verdict {
        Verdict::Unknown => {
            format!("Cannot assess: {}.", report.reason.as_deref().unwrap_or("unknown"))
        }
        Verdict::Healthy => "Healthy: carry on.".to_owned(),
        Verdict::Watch if !is_only_worn => "Watch: see to the above before going on.".to_owned(),
        Verdict::Watch if report.moment.good => {
            format!("Watch: a good time to start fresh: derot handoff{name}")
        }
        Verdict::Watch => format!("Watch: finish this step, then start fresh: derot handoff{name}"),
        Verdict::HandOff => format!("Hand off now: derot handoff{name}"),
    }
}
