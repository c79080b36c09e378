//! The metrics. Names and labels may be added here, and never removed or redefined.
//!
//! All are gauges: hosts delete old logs, and a counter that falls would read as a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use derot_app::session::report::Report;
use derot_text::{paths, text};

/// Further projects, and further models, are all `other`.
const MOST_VALUES: usize = 20;

type Measure = fn(&Report) -> Option<f64>;
pub type Labels = Vec<(&'static str, String)>;

/// The worst of the live sessions.
const WORST: [(&str, &str, Measure); 5] = [
    ("derot_context_tokens", "The largest context of a live session.", |it| {
        Some(it.context.tokens? as f64)
    }),
    (
        "derot_context_window_ratio",
        "The largest share of its usable window that a live session fills.",
        |it| Some(it.context.tokens? as f64 / it.context.usable_window?.max(1) as f64),
    ),
    (
        "derot_context_budget_ratio",
        "The largest context of a live session over its working budget.",
        |it| Some(it.context.tokens? as f64 / it.context.working_budget.max(1) as f64),
    ),
    ("derot_active_seconds", "The longest active time of a live session.", |it| {
        it.updated.as_ref().map(|_| it.active_seconds as f64)
    }),
    (
        "derot_error_rise_ratio",
        "The failure rate of a live session's last third over its first, where chance is ruled out.",
        |it| it.errors.rise,
    ),
];

/// Sums over all the sessions in the logs.
const SUMS: [(&str, &str, Measure); 8] = [
    ("derot_logged_sessions", "Sessions in the logs, subagents included.", |_| Some(1.0)),
    ("derot_logged_active_seconds", "Their active time.", |it| Some(it.active_seconds as f64)),
    ("derot_logged_prompts", "Their prompts, those of subagents left out.", |it| {
        Some(if it.parent.is_none() { it.counts.prompts as f64 } else { 0.0 })
    }),
    ("derot_logged_calls", "Their tool calls.", |it| Some(it.counts.tool_calls as f64)),
    ("derot_logged_failed_calls", "Their failed calls, refusals left out.", |it| {
        Some((it.counts.failed_calls - it.counts.refused_calls) as f64)
    }),
    ("derot_logged_compactions", "Their compactions.", |it| Some(it.counts.compactions as f64)),
    (
        "derot_logged_calls_after_compaction",
        "Their calls among the first 40 after a compaction.",
        |it| Some(it.errors.after_compactions.calls as f64),
    ),
    ("derot_logged_failed_calls_after_compaction", "The failed ones of those.", |it| {
        Some(it.errors.after_compactions.failed as f64)
    }),
];

pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    pub points: BTreeMap<Labels, f64>,
}

/// Each session comes with whether it is live.
pub fn of(sessions: &[(Report, bool)]) -> Vec<Metric> {
    let project = |report: &Report| label(report.project.as_deref().map(paths::file_name));
    let model = |report: &Report| label(report.model.as_deref());
    let (projects, models) = (latest(sessions, project), latest(sessions, model));
    let bounded = |value: String, kept: &BTreeSet<String>| {
        if kept.contains(&value) { value } else { "other".to_owned() }
    };
    let labelled = sessions.iter().map(|(report, is_live)| {
        let labels = vec![
            ("agent", report.agent.clone()),
            ("project", bounded(project(report), &projects)),
            ("model", bounded(model(report), &models)),
        ];
        (labels, report, *is_live)
    });
    let all: Vec<(Labels, &Report, bool)> = labelled.collect();
    let live = || all.iter().filter(|(.., is_live)| *is_live);
    let with = |labels: &Labels, more: &[(&'static str, &str)]| -> Labels {
        let more = more.iter().map(|(key, value)| (*key, (*value).to_owned()));
        labels.iter().cloned().chain(more).collect()
    };
    let findings =
        |only_active: bool| {
            let sessions = all.iter().filter(move |(.., is_live)| *is_live || !only_active);
            sessions.flat_map(move |(labels, report, _)| {
                report.findings.iter().filter(move |it| it.active || !only_active).map(move |it| {
                    with(labels, &[("signal", &it.signal), ("kind", it.kind.name())])
                })
            })
        };
    let verdicts =
        live().map(|(labels, report, _)| with(labels, &[("verdict", report.verdict.name())]));
    let unhealthy = live().filter_map(|(labels, report, _)| {
        let more = [("verdict", report.verdict.name()), ("rests_on", report.rests_on?.name())];
        Some(with(labels, &more))
    });
    let pushback = |(labels, report, _): &(Labels, &Report, bool)| {
        let counts = &report.counts;
        [("failure", counts.pushback_failures), ("correction", counts.pushback_corrections)]
            .map(|(kind, count)| (with(labels, &[("kind", kind)]), count as f64))
    };
    let estimated = live().filter(|(_, report, _)| report.context.estimated);
    let estimated = estimated.map(|(labels, ..)| labels.clone());
    let version = vec![("version", env!("CARGO_PKG_VERSION").to_owned())];
    let mut metrics = vec![
        Metric::count("derot_build_info", "Always 1.", [version]),
        Metric::count("derot_live_sessions", "Live sessions, by verdict.", verdicts),
        Metric::count(
            "derot_unhealthy_sessions",
            "Live sessions to watch or hand off, by whether that rests on a fault or only on a limit.",
            unhealthy,
        ),
        Metric::new(
            "derot_live_pushback",
            "Prompts of live sessions that seem to report a failure or to correct the agent.",
            live().flat_map(pushback),
            f64::add,
        ),
        Metric::new(
            "derot_logged_pushback",
            "Prompts of all sessions that seem to report a failure or to correct the agent.",
            all.iter().flat_map(pushback),
            f64::add,
        ),
        Metric::count(
            "derot_estimated_sessions",
            "Live sessions whose sizes are estimates.",
            estimated,
        ),
        Metric::count("derot_active_findings", "Active findings of live sessions.", findings(true)),
        Metric::count(
            "derot_logged_findings",
            "Findings of all sessions, recovered ones included.",
            findings(false),
        ),
    ];
    for (name, help, measure) in WORST {
        let points =
            live().filter_map(|(labels, report, _)| Some((labels.clone(), measure(report)?)));
        metrics.push(Metric::new(name, help, points, f64::max));
    }
    for (name, help, measure) in SUMS {
        let points =
            all.iter().filter_map(|(labels, report, _)| Some((labels.clone(), measure(report)?)));
        metrics.push(Metric::new(name, help, points, f64::add));
    }
    metrics.retain(|metric| !metric.points.is_empty());
    metrics
}

impl Metric {
    /// How often each set of labels occurs.
    fn count(
        name: &'static str,
        help: &'static str,
        all: impl IntoIterator<Item = Labels>,
    ) -> Self {
        Self::new(name, help, all.into_iter().map(|labels| (labels, 1.0)), f64::add)
    }

    fn new(
        name: &'static str,
        help: &'static str,
        all: impl IntoIterator<Item = (Labels, f64)>,
        join: fn(f64, f64) -> f64,
    ) -> Self {
        let mut points = BTreeMap::new();
        for (labels, value) in all {
            points.entry(labels).and_modify(|known| *known = join(*known, value)).or_insert(value);
        }
        Self { name, help, points }
    }
}

fn label(value: Option<&str>) -> String {
    value
        .map(|it| text::excerpt(it, 60))
        .filter(|it| !it.is_empty())
        .unwrap_or("unknown".to_owned())
}

/// The values that were in use most lately.
fn latest(sessions: &[(Report, bool)], value: impl Fn(&Report) -> String) -> BTreeSet<String> {
    let mut order: Vec<_> = sessions.iter().collect();
    order.sort_by_key(|(report, is_live)| {
        std::cmp::Reverse((*is_live, &report.updated, &report.session))
    });
    let mut kept = BTreeSet::new();
    for (report, _) in order {
        kept.extend((kept.len() < MOST_VALUES).then(|| value(report)));
    }
    kept
}
