//! The JSON of `check` and `sessions`. Fields may be added here, and never removed or redefined.

use derot_session::event::Sizes;
use derot_session::health::{Health, Verdict};
use derot_session::ledger::context::Size;
use derot_session::ledger::pushback::{Objection, PushbackKind};
use derot_session::signals::{self, Errors, Replies, Rot, SignalKind};
use derot_session::window;
use derot_text::{secrets, text, time};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::app::App;
use crate::terminal::SCHEMA;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    pub agent: String,
    pub session: String,
    pub parent: Option<String>,
    pub model: Option<String>,
    pub path: String,
    pub project: Option<String>,
    pub branch: Option<String>,
    pub title: Option<String>,
    pub started: Option<String>,
    pub updated: Option<String>,
    pub active_seconds: i64,
    pub context: Context,
    pub counts: Counts,
    pub errors: Errors,
    pub replies: Option<Replies>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub rests_on: Option<SignalKind>,
    pub moment: Moment,
    pub findings: Vec<Finding>,
    /// Oldest first. Only in `check`; `counts` has the numbers.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub pushback: Option<Vec<Pushback>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Context {
    pub tokens: Option<u64>,
    /// The log lacks the latest request's size, or rounds it.
    pub estimated: bool,
    pub last_output: Option<u64>,
    pub peak: Option<u64>,
    pub peak_estimated: bool,
    pub window: Option<u64>,
    pub usable_window: Option<u64>,
    pub window_source: window::Source,
    pub working_budget: u64,
    /// The threshold that it has passed, for the terminal.
    #[serde(skip)]
    pub pressure: Option<String>,
    /// Only in `check`.
    #[serde(flatten, skip_deserializing)]
    pub detail: Option<Detail>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Detail {
    pub history: Vec<u64>,
    pub by_kind: Vec<Part>,
    pub largest: Vec<Large>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Part {
    pub kind: &'static str,
    pub estimated_tokens: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Large {
    pub item: String,
    pub line: Option<u64>,
    pub estimated_tokens: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Counts {
    pub prompts: u64,
    pub pushback_failures: u64,
    pub pushback_corrections: u64,
    pub responses: u64,
    pub tool_calls: u64,
    pub failed_calls: u64,
    pub refused_calls: u64,
    pub compactions: u64,
    pub skipped_lines: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Moment {
    pub good: bool,
    pub why: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub signal: String,
    pub kind: SignalKind,
    pub points_to: Rot,
    pub active: bool,
    pub preview: bool,
    pub message: String,
    pub next: String,
    /// Only in `check`.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub evidence: Option<Vec<Evidence>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Evidence {
    pub path: String,
    pub line: Option<u64>,
    pub r#ref: Option<String>,
    pub text: String,
    #[serde(skip)]
    pub time: Option<time::Millis>,
}

/// A prompt that reports a failure of the agent's work, or corrects the agent.
#[derive(Debug, Clone, Serialize)]
pub struct Pushback {
    pub line: Option<u64>,
    pub kind: PushbackKind,
    pub text: String,
    /// The file that `line` is in. A fork inherits prompts from another log.
    pub path: String,
    #[serde(skip)]
    pub time: Option<time::Millis>,
}

impl Context {
    /// `151k`, or `~151k` for an estimate.
    pub fn size(&self, tokens: u64) -> String {
        Size { tokens, estimated: self.estimated }.to_string()
    }

    pub fn peak_size(&self) -> Option<String> {
        Some(Size { tokens: self.peak?, estimated: self.peak_estimated }.to_string())
    }
}

impl Counts {
    pub fn pushback(&self) -> u64 {
        self.pushback_failures + self.pushback_corrections
    }
}

impl Report {
    /// Judges the session by its own project's config. If that is broken the defaults are used, so
    /// that one project cannot hide the sessions of the others.
    pub fn of(app: &App, session: &Session, path: &str) -> Self {
        let site = app.site_for(session.project());
        Self::new(session, path, session.health(app, site.config_or_default()))
    }

    /// In full, preview findings included. `path` is the log's, as it should be shown.
    pub fn new(session: &Session, path: &str, health: Health) -> Self {
        let ledger = &session.analysis.ledger;
        let (about, context, counts) = (&ledger.about, &ledger.context, ledger.counts);
        let part = |(kind, estimated_tokens)| Part { kind, estimated_tokens };
        let large = context.largest().map(|(item, estimated_tokens)| Large {
            item: item.label.clone(),
            line: item.place.line,
            estimated_tokens,
        });
        let pushback = |Objection { kind, quote, .. }: &Objection| Pushback {
            line: quote.place.line,
            kind: *kind,
            text: quote.text.clone(),
            path: quote.place.file.clone().unwrap_or_else(|| path.to_owned()),
            time: quote.place.time,
        };
        let first_words = || ledger.talk.first.as_ref().map(|first| text::shorten(&first.text, 80));
        let plan = || ledger.talk.plans.first().map(|plan| plan.title.clone());
        let carried = || {
            let goal = ledger.talk.carried.as_ref()?.0.goal.as_ref()?;
            Some(text::shorten(goal.trim_matches('"'), 80))
        };
        Self {
            schema: SCHEMA,
            agent: session.log.agent.name().to_owned(),
            session: text::plain(session.id()).into_owned(),
            parent: about.parent.clone().or(session.log.parent.clone()),
            model: about.model.clone(),
            path: path.to_owned(),
            project: Some(secrets::mask(&about.project).into_owned())
                .filter(|project| !project.is_empty()),
            branch: about.branch.clone(),
            title: about.title.clone().or_else(plan).or_else(first_words).or_else(carried),
            started: about.started.and_then(time::rfc3339),
            updated: about.updated.and_then(time::rfc3339),
            active_seconds: about.active.total() / 1_000,
            context: Context {
                tokens: context.tokens(),
                estimated: ledger.is_size_estimated(),
                last_output: context
                    .latest()
                    .filter(|_| about.sizes != Sizes::Missing && !context.is_estimated())
                    .map(|(usage, _)| usage.output),
                peak: context.peak().map(|peak| peak.tokens),
                peak_estimated: context
                    .peak()
                    .is_some_and(|peak| peak.estimated || about.sizes != Sizes::Measured),
                window: health.window.size,
                usable_window: health.window.usable,
                window_source: health.window.source,
                working_budget: health.window.budget,
                pressure: health.pressure.map(|it| it.text("")),
                detail: Some(Detail {
                    history: context.curve(),
                    by_kind: context.fill().into_iter().map(part).collect(),
                    largest: large.collect(),
                }),
            },
            counts: Counts {
                prompts: ledger.talk.turns.0,
                pushback_failures: ledger.pushback.failures,
                pushback_corrections: ledger.pushback.corrections,
                responses: counts.responses,
                tool_calls: counts.tool_calls,
                failed_calls: counts.failed_calls,
                refused_calls: counts.refused_calls,
                compactions: counts.compactions,
                skipped_lines: session.tally.skipped(),
            },
            errors: health.errors,
            replies: session.analysis.signals.trends.replies(),
            verdict: health.verdict,
            reason: health.reason,
            rests_on: health.rests_on,
            moment: Moment { good: health.moment.good, why: health.moment.why },
            findings: health.findings.into_iter().map(|found| Finding::new(found, path)).collect(),
            pushback: Some(ledger.pushback.all.iter().map(pushback).collect()),
        }
    }

    /// How long the session has been active, as in `52 min`. `None` if its log has no times.
    pub fn active_time(&self) -> Option<String> {
        self.updated.as_ref().map(|_| time::span(self.active_seconds.saturating_mul(1_000)))
    }

    /// Whether this is a good time to stop, and why.
    pub fn moment_text(&self) -> String {
        let word = if self.moment.good { "good" } else { "bad" };
        format!("a {word} time to stop: {}", self.moment.why)
    }

    pub fn without_evidence(mut self) -> Self {
        (self.context.detail, self.pushback) = (None, None);
        self.findings.iter_mut().for_each(|finding| finding.evidence = None);
        self
    }

    pub fn with_preview(mut self, preview: bool) -> Self {
        self.findings.retain(|finding| preview || !finding.preview);
        self
    }
}

impl Finding {
    fn new(finding: signals::Finding, path: &str) -> Self {
        let evidence = |evidence: signals::Evidence| Evidence {
            path: evidence.mark.place.file.unwrap_or_else(|| path.to_owned()),
            line: evidence.mark.place.line,
            r#ref: evidence.mark.call,
            text: evidence.text,
            time: evidence.mark.place.time,
        };
        Self {
            signal: finding.signal.name.to_owned(),
            kind: finding.signal.kind,
            points_to: finding.signal.points_to,
            active: finding.active,
            preview: finding.signal.preview,
            message: finding.message,
            next: finding.signal.next.to_owned(),
            evidence: Some(finding.evidence.into_iter().map(evidence).collect()),
        }
    }
}
