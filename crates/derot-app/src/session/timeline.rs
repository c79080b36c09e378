//! A session request by request, for reports and rows. It is read whole, and never saved.
//!
//! Invariant: it grows by one small `Request` for each request, and by one index for each
//! compaction. All else in it is bounded, so that a log of any size fits in memory.

use std::collections::HashSet;

use derot_agents::Log;
use derot_session::event::{Event, Kind, Origin, Place, Sink, Sizes};
use derot_session::ledger::context::{BYTES_PER_TOKEN, Size};
use derot_session::ledger::pushback::PushbackKind;
use derot_session::ledger::{Counts, Ledger};
use derot_session::signals::SignalKind;
use derot_text::bounded::Latest;
use derot_text::time::Millis;
use derot_text::{marks, paths};

use super::report::{Finding, Pushback, Report};
use super::{Fold, Session, scan};
use crate::app::App;
use crate::terminal;

const LARGEST: usize = 10;
const COLUMNS: usize = 800;
/// How many compactions are described, and how many files each description names.
const DESCRIBED: usize = 500;
const NAMED: usize = 8;

#[derive(Default)]
pub struct Timeline {
    pub requests: Vec<Request>,
    /// Each model, with the index of the first request that went to it.
    models: Vec<(usize, Option<String>)>,
    /// What filled the context, for each run of `column_width` requests.
    pub columns: Vec<Column>,
    halvings: u32,
    /// For each compaction, the index of the first request after it.
    pub cuts: Vec<usize>,
    pub compactions: Latest<Compacted, DESCRIBED>,
    /// The label, the line and the estimated tokens of each.
    pub largest: Vec<(String, Option<u64>, u64)>,
    /// How many texts derot put before the model, and their estimated tokens.
    pub ours: (u64, u64),
}

pub struct Request {
    pub line: Option<u64>,
    pub time: Option<Millis>,
    pub tokens: u64,
    pub output: u64,
    pub estimated: bool,
    pub active_seconds: u32,
    /// How many tool calls the request led to, and how many of them failed. Refusals do not count
    /// as failures.
    pub calls: u32,
    pub failed: u32,
    /// How many prompts the user typed before the next request.
    pub prompts: u32,
}

/// The largest request among its neighbours, which stands for them all in a chart.
#[derive(Clone)]
pub struct Column {
    tokens: u64,
    pub by_source: Vec<(&'static str, u64)>,
}

pub struct Compacted {
    pub place: Place,
    /// The index of the first request after it.
    pub next: usize,
    pub before: Option<Size>,
    pub held: Vec<(&'static str, u64)>,
    /// `None` where the summary cannot be read.
    pub omitted: Option<Omitted>,
}

/// What the ledger knew, and the summary does not name.
pub struct Omitted {
    pub edited: Files,
    pub read: Files,
}

/// The first few paths, and how many there are in all.
pub struct Files {
    pub first: Vec<String>,
    pub count: usize,
}

struct Recorder<'a> {
    fold: Fold<'a>,
    timeline: Timeline,
    /// The counts when the latest request was recorded, and when calls were last booked.
    response: u64,
    booked: Counts,
    /// The latest request's column, which waits here because its figures may still be replaced.
    column: Option<Column>,
}

impl Timeline {
    pub fn read(app: &App, log: &Log) -> Result<(Session, Self), derot_agents::Error> {
        let mut recorder = Recorder {
            fold: Fold::new(app),
            timeline: Self::default(),
            response: 0,
            booked: Counts::default(),
            column: None,
        };
        let tally = log.agent.read(log, None, &mut recorder)?.tally;
        let Recorder { fold: Fold { analysis, .. }, mut timeline, column, .. } = recorder;
        timeline.add_column(column);
        timeline.keep_largest(&analysis.ledger);
        Ok((Session { log: log.clone(), analysis, tally }, timeline))
    }

    /// What `digest` makes of each session, oldest first. One that cannot be read is left out, with a warning.
    pub fn of_each<T: Send>(
        app: &App,
        logs: &[Log],
        digest: impl Fn(Report, Self) -> T + Sync,
    ) -> Vec<T> {
        let read = |log: &Log| -> Result<_, derot_agents::Error> {
            let (session, timeline) = Self::read(app, log)?;
            let report = Report::of(app, &session, &log.path.to_string_lossy());
            Ok(((report.started.clone(), report.session.clone()), digest(report, timeline)))
        };
        let mut all = Vec::new();
        for (_, result) in scan::in_parallel(&Vec::from_iter(logs), read) {
            all.extend(result.inspect_err(|error| terminal::warn(&error.to_string())));
        }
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
        self.request_at(last.line, last.time).or((!self.requests.is_empty()).then_some(0))
    }

    fn request_at(&self, line: Option<u64>, time: Option<Millis>) -> Option<usize> {
        let is_before = |request: &Request| match line.zip(request.line) {
            Some((line, own)) => own <= line,
            None => request.time <= time,
        };
        self.requests.iter().rposition(is_before)
    }

    /// The request that a prompt pushed back on. What a fork inherited belongs to none of its own.
    pub fn request_before(&self, pushback: &Pushback, report: &Report) -> Option<usize> {
        // A line of another file says nothing of the order.
        self.request_at(pushback.line.filter(|_| pushback.path == report.path), pushback.time)
    }

    /// The kind of each prompt that pushes back, by the index of its request.
    pub fn pushback(&self, report: &Report) -> Vec<(usize, PushbackKind)> {
        let all = report.pushback.iter().flatten();
        all.filter_map(|it| Some((self.request_before(it, report)?, it.kind))).collect()
    }

    /// Each fault, by the index of its request.
    pub fn faults<'a>(&self, report: &'a Report) -> Vec<(usize, &'a Finding)> {
        let faults = report.findings.iter().filter(|finding| finding.kind == SignalKind::Fault);
        faults.filter_map(|fault| Some((self.request_of(fault)?, fault))).collect()
    }

    /// Drops the data that only the HTML report needs.
    pub fn requests_only(self) -> Self {
        Self { requests: self.requests, models: self.models, cuts: self.cuts, ..Self::default() }
    }

    pub fn model_of(&self, request: usize) -> Option<&str> {
        let changes = self.models.partition_point(|(first, _)| *first <= request);
        self.models.get(changes.checked_sub(1)?)?.1.as_deref()
    }

    pub fn compactions_before(&self, request: usize) -> usize {
        self.cuts.partition_point(|next| *next <= request)
    }

    /// How many requests each column but the last stands for.
    pub fn column_width(&self) -> usize {
        1 << self.halvings
    }

    /// Takes the column of the last request in `requests`.
    fn add_column(&mut self, column: Option<Column>) {
        let Some(column) = column else { return };
        if self.requests.len() > COLUMNS * self.column_width() {
            let larger = |pair: &[Column]| pair.iter().max_by_key(|it| it.tokens).cloned();
            self.columns = self.columns.chunks(2).filter_map(larger).collect();
            self.halvings += 1;
        }
        let index = (self.requests.len() - 1) / self.column_width();
        match self.columns.get_mut(index) {
            Some(old) if old.tokens > column.tokens => {}
            Some(old) => *old = column,
            None => self.columns.push(column),
        }
    }

    fn keep_largest(&mut self, ledger: &Ledger) {
        let items = ledger.context.largest();
        self.largest.extend(items.map(|(item, size)| (item.label.clone(), item.place.line, size)));
        self.largest.sort_by_key(|(.., size)| std::cmp::Reverse(*size));
        self.largest.truncate(LARGEST);
    }
}

impl Request {
    pub fn size(&self) -> Size {
        Size { tokens: self.tokens, estimated: self.estimated }
    }
}

impl Files {
    fn of<'a>(mut paths: impl Iterator<Item = &'a String>) -> Self {
        let first: Vec<String> = paths.by_ref().take(NAMED).cloned().collect();
        Self { count: first.len() + paths.count(), first }
    }
}

/// Tells whether a summary has a file's name. Searching it anew for each of thousands of edited files
/// would take most of a report's time, so its words are indexed once.
fn names_in(summary: &str) -> impl Fn(&str) -> bool {
    let is_break = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
    let words: HashSet<&str> = summary.split(is_break).map(|it| it.trim_end_matches('.')).collect();
    move |name| words.contains(name) || name.contains(is_break) && summary.contains(name)
}

impl Recorder<'_> {
    fn before(&mut self, event: &Event) {
        let (ledger, timeline) = (&self.fold.analysis.ledger, &mut self.timeline);
        match &event.kind {
            Kind::Compaction(compaction) => {
                timeline.keep_largest(ledger);
                timeline.cuts.push(timeline.requests.len());
                let logged =
                    compaction.tokens_before.map(|tokens| Size { tokens, estimated: false });
                timeline.compactions.push(Compacted {
                    place: event.place.clone(),
                    next: timeline.requests.len(),
                    before: logged.or(ledger.size()),
                    held: ledger.context.fill(),
                    omitted: None,
                });
            }
            Kind::Summary(summary) => {
                let names = names_in(summary);
                let is_omitted = |path: &&String| !names(paths::file_name(path));
                let edited = Files::of(ledger.files.edited.keys().filter(is_omitted));
                let read = ledger.files.read.iter().map(|(path, _)| path).filter(is_omitted);
                let read = Files::of(read.filter(|path| !ledger.files.edited.contains_key(*path)));
                if let Some(compaction) = timeline.compactions.last_mut() {
                    compaction.omitted = Some(Omitted { edited, read });
                }
            }
            Kind::Ours(text) | Kind::Prompt(text)
                if matches!(event.kind, Kind::Ours(_)) || marks::is_ours(text) =>
            {
                timeline.ours.0 += 1;
                timeline.ours.1 += (text.len() as f64 / BYTES_PER_TOKEN) as u64;
            }
            _ => {}
        }
    }

    /// A response's later figures replace its earlier ones, and a reported size its estimate.
    fn record(&mut self) {
        let (ledger, timeline) = (&self.fold.analysis.ledger, &mut self.timeline);
        let Some((usage, place)) = ledger.context.latest() else { return };
        let is_same = std::mem::replace(&mut self.response, ledger.counts.responses)
            == ledger.counts.responses;
        let mut request = Request {
            line: place.line,
            time: place.time,
            tokens: usage.prompt,
            output: usage.output,
            estimated: ledger.is_size_estimated(),
            active_seconds: (ledger.about.active.total() / 1_000) as u32,
            calls: 0,
            failed: 0,
            prompts: 0,
        };
        match timeline.requests.last_mut().filter(|_| is_same) {
            Some(last) if last.estimated => {
                (request.calls, request.failed) = (last.calls, last.failed);
                request.prompts = last.prompts;
                *last = request;
            }
            Some(last) if last.tokens == usage.prompt => return last.output = usage.output,
            _ => {
                timeline.add_column(self.column.take());
                timeline.requests.push(request);
            }
        }
        if timeline.models.last().is_none_or(|(_, model)| *model != ledger.about.model) {
            timeline.models.push((timeline.requests.len() - 1, ledger.about.model.clone()));
        }
        self.column = Some(Column { tokens: usage.prompt, by_source: ledger.context.fill() });
    }
}

impl Sink for Recorder<'_> {
    fn event(&mut self, event: Event) {
        let is_own = event.origin == Origin::Own;
        let is_response = event.kind == Kind::Response;
        let is_report = matches!(&event.kind, Kind::Usage(usage)
            if !self.fold.analysis.ledger.context.is_placeholder(usage));
        if is_own {
            self.before(&event);
        }
        let turns = self.fold.analysis.ledger.talk.turns.0;
        self.fold.event(event);
        let ledger = &self.fold.analysis.ledger;
        // A subagent's prompts are another agent's words.
        let is_typed = is_own && ledger.talk.turns.0 > turns && ledger.about.parent.is_none();
        let is_request = match ledger.about.sizes {
            Sizes::Missing => is_response,
            _ => is_report || is_response && ledger.context.is_estimated(),
        };
        if is_own && is_request {
            self.record();
        }
        if let Some(last) = self.timeline.requests.last_mut() {
            let now = self.fold.analysis.ledger.counts;
            let then = std::mem::replace(&mut self.booked, now);
            let failed = |counts: Counts| counts.failed_calls - counts.refused_calls;
            last.prompts += u32::from(is_typed);
            last.calls += (now.tool_calls - then.tool_calls) as u32;
            last.failed += (failed(now) - failed(then)) as u32;
        }
    }

    fn reset(&mut self) {
        self.fold.reset();
        (self.timeline, self.response, self.booked, self.column) = Default::default();
    }
}
