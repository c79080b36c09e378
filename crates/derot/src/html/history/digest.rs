//! What a history keeps of each session. It is small, so that thousands of them fit in memory.

use std::collections::BTreeMap;

use derot_app::session::report::Report;
use derot_app::session::timeline::Timeline;
use derot_session::health::Verdict;
use derot_session::signals::SignalKind;
use derot_text::paths;
use derot_text::time::{self, MINUTE, Millis};

/// Each band of context size, by where it starts.
pub const BANDS: [(u64, &str); 5] = [
    (0, "under 50k"),
    (50_000, "50k to 100k"),
    (100_000, "100k to 150k"),
    (150_000, "150k to 200k"),
    (200_000, "over 200k"),
];
const DAY: Millis = 24 * 60 * MINUTE;
const UNKNOWN: &str = "unknown";

pub struct Digest {
    pub agent: String,
    pub id: String,
    pub path: String,
    /// The project's folder in full, and its name.
    pub folder: Option<String>,
    pub project: String,
    pub branch: Option<String>,
    pub is_subagent: bool,
    pub started: Option<Millis>,
    pub peak: Option<u64>,
    pub is_estimated: bool,
    pub compactions: u64,
    /// How many prompts report a failure, and how many correct the agent.
    pub failures: u64,
    pub corrections: u64,
    pub signals: Vec<String>,
    /// Oldest first.
    pub faults: Vec<Fault>,
    pub ending: Ending,
    pub sent: Sent,
    pub total: Tally,
    pub bands: [Tally; BANDS.len()],
    /// A session may change its model, and run into another week, so these go by request.
    pub models: BTreeMap<String, Tally>,
    pub weeks: BTreeMap<i64, Tally>,
    /// Before the first compaction, and after it.
    pub phases: [Tally; 2],
}

/// The verdict as a log ends, and what it rests on.
pub type Ending = (Verdict, Option<SignalKind>);

pub struct Fault {
    pub signal: String,
    pub message: String,
    pub line: Option<u64>,
}

/// The tokens of a session's requests, added up. Each request sends the whole context again.
#[derive(Default)]
pub struct Sent {
    pub budget: u64,
    pub tokens: u64,
    /// The part of each request that lay beyond the budget.
    pub past_budget: u64,
    pub requests: u64,
    pub requests_past: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub calls: u64,
    pub failed: u64,
    pub faults: u64,
    pub prompts: u64,
    pub pushback: u64,
}

impl Digest {
    pub fn new(report: &Report, timeline: &Timeline) -> Self {
        let faults = report.findings.iter().filter(|it| it.kind == SignalKind::Fault);
        let faults = faults.map(|it| Fault {
            signal: it.signal.clone(),
            message: it.message.clone(),
            line: it.evidence.iter().flatten().rev().find_map(|evidence| evidence.line),
        });
        let mut digest = Self {
            agent: report.agent.clone(),
            id: report.session.clone(),
            path: report.path.clone(),
            folder: report.project.clone(),
            project: report.project.as_deref().map_or(UNKNOWN, paths::file_name).to_owned(),
            branch: report.branch.clone(),
            is_subagent: report.parent.is_some(),
            started: report.started.as_deref().and_then(time::parse),
            peak: report.context.peak,
            is_estimated: report.context.estimated || report.context.peak_estimated,
            compactions: report.counts.compactions,
            failures: report.counts.pushback_failures,
            corrections: report.counts.pushback_corrections,
            signals: report.findings.iter().map(|finding| finding.signal.clone()).collect(),
            faults: faults.collect(),
            ending: (report.verdict, report.rests_on),
            sent: Sent { budget: report.context.working_budget, ..Sent::default() },
            total: Tally::default(),
            bands: Default::default(),
            models: BTreeMap::new(),
            weeks: BTreeMap::new(),
            phases: Default::default(),
        };
        digest.faults.sort_by_key(|fault| fault.line);
        for (at, request) in timeline.requests.iter().enumerate() {
            digest.sent.add(request.tokens);
            digest.count(timeline, at, |tally| {
                tally.calls += u64::from(request.calls);
                tally.failed += u64::from(request.failed);
                tally.prompts += u64::from(request.prompts);
            });
        }
        for (at, _) in timeline.pushback(report) {
            digest.count(timeline, at, |tally| tally.pushback += 1);
        }
        for (at, _) in timeline.faults(report) {
            digest.count(timeline, at, |tally| tally.faults += 1);
        }
        digest
    }

    /// Adds to each tally that a request belongs to.
    fn count(&mut self, timeline: &Timeline, at: usize, add: impl Fn(&mut Tally)) {
        let request = &timeline.requests[at];
        let band = BANDS.iter().rposition(|(from, _)| request.tokens >= *from).unwrap_or(0);
        add(&mut self.total);
        add(&mut self.bands[band]);
        add(&mut self.phases[timeline.compactions_before(at).min(1)]);
        add(self.models.entry(timeline.model_of(at).unwrap_or(UNKNOWN).to_owned()).or_default());
        if let Some(time) = request.time {
            add(self.weeks.entry(week_of(time)).or_default());
        }
    }
}

impl Sent {
    fn add(&mut self, tokens: u64) {
        self.tokens = self.tokens.saturating_add(tokens);
        self.past_budget = self.past_budget.saturating_add(tokens.saturating_sub(self.budget));
        self.requests += 1;
        self.requests_past += u64::from(tokens > self.budget);
    }
}

/// Weeks start on a Monday, and 1970 began on a Thursday.
fn week_of(time: Millis) -> i64 {
    (time.div_euclid(DAY) + 3).div_euclid(7)
}

pub fn monday_of(week: i64) -> Millis {
    (week * 7 - 3).saturating_mul(DAY)
}
