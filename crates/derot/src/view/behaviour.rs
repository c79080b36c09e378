//! The words that every view uses for pushback, and for what a verdict rests on.

use derot_app::session::report::{Finding, Pushback, Report};
use derot_session::health::Verdict;
use derot_session::ledger::pushback::PushbackKind;
use derot_session::signals::SignalKind;
use derot_text::text::{self, count};

/// Stands in for a prompt that is only a picture.
pub const NO_WORDS: &str = "(a picture)";
const QUOTE_CHARS: usize = 160;
/// The ledger puts this between the start of a long prompt and its end.
const GAP: &str = " […] ";

/// `watch (limit)`, `hand-off (fault)` or `healthy`.
pub fn verdict(verdict: Verdict, rests_on: Option<SignalKind>) -> String {
    match rests_on {
        Some(kind) => format!("{} ({})", verdict.name(), kind.name()),
        None => verdict.name().to_owned(),
    }
}

/// A sentence that names the signals behind a `watch` or a `hand-off`.
pub fn grounds(report: &Report) -> Option<String> {
    let named = |kind: SignalKind| {
        let active = report.findings.iter().filter(|it| it.active && !it.preview);
        let mut names: Vec<_> = active.filter(|it| it.kind == kind).map(|it| &*it.signal).collect();
        names.dedup();
        match names[..] {
            [] => None,
            [name] => Some(format!("a {} ({name})", kind.name())),
            _ => Some(format!("{}s ({})", kind.name(), names.join(", "))),
        }
    };
    report.rests_on?;
    Some(match (named(SignalKind::Fault), named(SignalKind::Limit)) {
        (Some(faults), Some(limits)) => format!("The verdict rests on {faults} and {limits}."),
        (Some(faults), None) => format!("The verdict rests on {faults}."),
        (None, limits) => format!("The verdict rests only on {}; no fault is active.", limits?),
    })
}

/// How many prompts push back, and how many there are. `None` where no person has typed any.
pub fn share(report: &Report) -> Option<(u64, u64)> {
    let pushback = report.counts.pushback();
    // The reason given for refusing a call can push back, though it begins no turn.
    let prompts = report.counts.prompts.max(pushback);
    (report.parent.is_none() && prompts > 0).then_some((pushback, prompts))
}

/// As in `3 of 9 prompts: 2 seem to report a failure, 1 to correct the agent`. It says "seem"
/// because a model reads the prompts, and is sometimes wrong.
pub fn summary(report: &Report) -> Option<String> {
    let (pushback, prompts) = share(report)?;
    let (prompts, counts) = (count(prompts, "prompt"), &report.counts);
    let seem = |n: u64| if n == 1 { "seems" } else { "seem" };
    Some(match (counts.pushback_failures, counts.pushback_corrections) {
        (0, 0) => format!("none seen in {prompts}"),
        (n, 0) => format!("{n} of {prompts} {} to report a failure", seem(n)),
        (0, n) => format!("{n} of {prompts} {} to correct the agent", seem(n)),
        (n, corrections) => format!(
            "{pushback} of {prompts}: {n} {} to report a failure, {corrections} to correct the agent",
            seem(n)
        ),
    })
}

/// Whether one of these findings has the prompt among its evidence.
pub fn is_cited(it: &Pushback, findings: &[&Finding]) -> bool {
    let mut evidence = findings.iter().flat_map(|finding| finding.evidence.iter().flatten());
    evidence.any(|cited| (cited.line, cited.time, &cited.path) == (it.line, it.time, &it.path))
}

/// As in `log line 52, failure`.
pub fn place(report: &Report, it: &Pushback) -> String {
    let kind = match it.kind {
        PushbackKind::Failure => "failure",
        PushbackKind::Correction => "correction",
    };
    match it.line.filter(|_| it.path == report.path) {
        Some(line) => format!("log line {line}, {kind}"),
        None => kind.to_owned(),
    }
}

/// The place, and the user's words.
pub fn quote(report: &Report, it: &Pushback) -> String {
    match &*it.text {
        "" => format!("{}: {NO_WORDS}", place(report, it)),
        words => format!("{}: \"{}\"", place(report, it), shorten(words)),
    }
}

/// Keeps both ends of a long prompt, since pasted output has its error at the end.
pub fn shorten(words: &str) -> String {
    match words.split_once(GAP).filter(|_| words.chars().count() > QUOTE_CHARS) {
        Some((start, end)) => {
            let end = text::shorten(end, QUOTE_CHARS / 2);
            let start = text::shorten(start, QUOTE_CHARS - end.chars().count());
            format!("{}{GAP}{end}", start.trim_end_matches('…'))
        }
        None => text::shorten(words, QUOTE_CHARS),
    }
}
