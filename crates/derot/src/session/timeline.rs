//! A session request by request, for reports and rows. It is read whole, and never saved.

use std::sync::atomic::AtomicU64;

use derot_agents::Log;
use derot_core::event::{Event, Kind, Origin, Place, Sink};
use derot_core::ledger::context::BYTES_PER_TOKEN;
use derot_core::ledger::{Counts, Ledger};
use derot_core::signals::SignalKind;
use derot_core::{paths, voice};

use super::report::{Finding, Report};
use super::{Fold, Session, scan};
use crate::app::App;
use crate::{progress, view};

const LARGEST: usize = 10;

#[derive(Default)]
pub struct Timeline {
    pub requests: Vec<Request>,
    pub compactions: Vec<Compacted>,
    /// The label, the line and the estimated tokens of each.
    pub largest: Vec<(String, Option<u64>, u64)>,
    /// How many texts derot put before the model, and their estimated tokens.
    pub ours: (u64, u64),
}

pub struct Request {
    pub place: Place,
    pub model: Option<String>,
    pub tokens: u64,
    pub output: u64,
    pub by_source: Vec<(&'static str, u64)>,
    pub active_seconds: i64,
    pub compactions: u64,
    /// Of the calls that it led to. Refusals are no failures here.
    pub calls: u64,
    pub failed: u64,
}

pub struct Compacted {
    pub place: Place,
    /// The index of the first request after it.
    pub next: usize,
    pub before: Option<u64>,
    pub held: Vec<(&'static str, u64)>,
    /// `None` where the summary cannot be read.
    pub omitted: Option<Omitted>,
}

/// What the ledger knew, and the summary does not name.
pub struct Omitted {
    pub edited: Vec<String>,
    pub read: Vec<String>,
}

struct Recorder<'a> {
    fold: Fold<'a>,
    timeline: Timeline,
    /// The counts when the latest request was recorded, and when calls were last booked.
    response: u64,
    booked: Counts,
}

impl Timeline {
    pub fn read(app: &App, log: &Log) -> Result<(Session, Self), derot_agents::Error> {
        let line = AtomicU64::new(0);
        let mut recorder = Recorder {
            fold: Fold::new(app, &line),
            timeline: Self::default(),
            response: 0,
            booked: Counts::default(),
        };
        let tally = log.agent.read(log, None, &mut recorder)?.tally;
        let Recorder { fold: Fold { analysis, .. }, mut timeline, .. } = recorder;
        timeline.keep_largest(&analysis.ledger);
        Ok((Session { log: log.clone(), analysis, tally }, timeline))
    }

    /// What `digest` makes of each session, oldest first. One that cannot be read is left out, with a warning.
    pub fn of_each<T: Send>(
        app: &App,
        logs: &[Log],
        digest: impl Fn(Report, Self) -> T + Sync,
    ) -> Vec<T> {
        let read = |log: &Log| {
            let (session, timeline) = Self::read(app, log)?;
            let health = scan::with_config(app, session.project(), |it| session.health(app, it));
            let report = Report::new(&session, &log.path.to_string_lossy(), health);
            Ok::<_, derot_agents::Error>((
                (report.started.clone(), report.session.clone()),
                digest(report, timeline),
            ))
        };
        let logs: Vec<&Log> = logs.iter().collect();
        let describe = |done| format!("reading {done} of {} logs", logs.len());
        let all = progress::show(describe, |done| scan::in_parallel(&logs, done, read));
        let is_read = |(_, read): (_, Result<_, derot_agents::Error>)| {
            read.inspect_err(|it| view::warn(&it.to_string())).ok()
        };
        let mut all: Vec<_> = all.into_iter().filter_map(is_read).collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.into_iter().map(|(_, digest)| digest).collect()
    }

    /// The request during which a finding's last evidence arose.
    pub fn request_of(&self, finding: &Finding) -> Option<usize> {
        let last = finding
            .evidence
            .as_deref()?
            .iter()
            .rfind(|it| it.line.is_some() || it.time.is_some())?;
        let is_before = |request: &Request| match last.line.zip(request.place.line) {
            Some((line, own)) => own <= line,
            None => request.place.time <= last.time,
        };
        self.requests.iter().rposition(is_before).or((!self.requests.is_empty()).then_some(0))
    }

    /// Each fault, by the index of its request.
    pub fn faults<'a>(&self, report: &'a Report) -> Vec<(usize, &'a Finding)> {
        let faults = report.findings.iter().filter(|finding| finding.kind == SignalKind::Fault);
        faults.filter_map(|fault| Some((self.request_of(fault)?, fault))).collect()
    }

    fn keep_largest(&mut self, ledger: &Ledger) {
        let items = ledger.context.largest();
        self.largest.extend(items.map(|(item, size)| (item.label.clone(), item.place.line, size)));
        self.largest.sort_by_key(|(.., size)| std::cmp::Reverse(*size));
        self.largest.truncate(LARGEST);
    }
}

impl Recorder<'_> {
    fn before(&mut self, event: &Event) {
        let (ledger, timeline) = (&self.fold.analysis.ledger, &mut self.timeline);
        match &event.kind {
            Kind::Compaction(compaction) => {
                timeline.keep_largest(ledger);
                timeline.compactions.push(Compacted {
                    place: event.place.clone(),
                    next: timeline.requests.len(),
                    before: compaction.tokens_before.or(ledger.context.tokens()),
                    held: ledger.context.fill(),
                    omitted: None,
                });
            }
            Kind::Summary(summary) => {
                let is_omitted = |path: &&String| !summary.contains(paths::file_name(path));
                let edited = ledger.files.edited.keys().filter(is_omitted).cloned().collect();
                let read = ledger.files.read.iter().map(|(path, _)| path).filter(is_omitted);
                let read =
                    read.filter(|path| !ledger.files.edited.contains_key(*path)).cloned().collect();
                if let Some(compaction) = timeline.compactions.last_mut() {
                    compaction.omitted = Some(Omitted { edited, read });
                }
            }
            Kind::Ours(text) | Kind::Prompt(text)
                if matches!(event.kind, Kind::Ours(_)) || voice::is_ours(text) =>
            {
                timeline.ours = (
                    timeline.ours.0 + 1,
                    timeline.ours.1 + (text.len() as f64 / BYTES_PER_TOKEN) as u64,
                );
            }
            _ => {}
        }
    }

    /// A response's later figures replace its earlier ones.
    fn record(&mut self) {
        let (ledger, requests) = (&self.fold.analysis.ledger, &mut self.timeline.requests);
        let Some((usage, place)) = &ledger.context.latest else { return };
        let is_same = std::mem::replace(&mut self.response, ledger.counts.responses)
            == ledger.counts.responses;
        match requests.last_mut().filter(|last| is_same && last.tokens == usage.prompt) {
            Some(last) => last.output = usage.output,
            None => requests.push(Request {
                place: place.clone(),
                model: ledger.about.model.clone(),
                tokens: usage.prompt,
                output: usage.output,
                by_source: ledger.context.fill(),
                active_seconds: ledger.about.active / 1_000,
                compactions: ledger.counts.compactions,
                calls: 0,
                failed: 0,
            }),
        }
    }
}

impl Sink for Recorder<'_> {
    fn event(&mut self, event: Event) {
        let is_own = event.origin == Origin::Own;
        let is_guessed = self.fold.analysis.ledger.about.sizes == derot_core::event::Sizes::Missing;
        let is_request = matches!(event.kind, Kind::Usage(_)) && !is_guessed
            || event.kind == Kind::Response && is_guessed;
        if is_own {
            self.before(&event);
        }
        self.fold.event(event);
        if is_own && is_request {
            self.record();
        }
        if let Some(last) = self.timeline.requests.last_mut() {
            let now = self.fold.analysis.ledger.counts;
            let then = std::mem::replace(&mut self.booked, now);
            last.calls += now.tool_calls - then.tool_calls;
            last.failed +=
                (now.failed_calls - now.refused_calls) - (then.failed_calls - then.refused_calls);
        }
    }

    fn reset(&mut self) {
        self.fold.reset();
        (self.timeline, self.response, self.booked) = Default::default();
    }
}
