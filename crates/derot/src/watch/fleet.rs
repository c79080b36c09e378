//! The live sessions, kept up to date at little cost: a log is read on only when its file has changed.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use derot_agents::{Cursor, Log};
use derot_app::app::App;
use derot_app::session::report::Report;
use derot_app::session::{Fold, Session, scan, select};
use derot_store::project;
use derot_text::time::Millis;

/// The search for new sessions waits this many times as long as it took, and two seconds at least.
const REST: u32 = 400;
const MOST: usize = 100;

pub struct Fleet {
    /// In the order of their arrival, so that no row moves under a key.
    pub sessions: Vec<Live>,
    pub window: Millis,
    preview: bool,
    next_search: Instant,
}

pub struct Live {
    pub key: String,
    pub session: Session,
    pub report: Report,
    cursor: Option<Cursor>,
    seen: Seen,
}

/// The size and time of a log, of the file that SQLite writes to first, and of the folder in which
/// hooks save the session's window.
type Seen = [Option<(u64, Millis)>; 3];

impl Fleet {
    pub fn new(window: Millis, preview: bool) -> Self {
        Self { sessions: Vec::new(), window, preview, next_search: Instant::now() }
    }

    /// Whether anything has changed.
    pub fn refresh(&mut self, app: &App, now: Millis) -> bool {
        let mut has_changed = Instant::now() >= self.next_search && self.search(app, now);
        for live in &mut self.sessions {
            let now = seen(app, &live.session);
            if now != live.seen {
                live.seen = now;
                live.read_on(app, self.preview);
                has_changed = true;
            }
        }
        has_changed
    }

    fn search(&mut self, app: &App, now: Millis) -> bool {
        let started = Instant::now();
        let mut logs = select::discover(app, None);
        logs.retain(|log| now - log.modified <= self.window);
        self.next_search = started
            + (started.elapsed() * REST).clamp(Duration::from_secs(2), Duration::from_secs(120));
        logs.sort_by_key(|log| (log.parent.is_some(), std::cmp::Reverse(log.modified)));
        logs.truncate(MOST);
        let (keys, before): (Vec<_>, _) =
            (logs.iter().map(scan::key).collect(), self.sessions.len());
        self.sessions.retain(|live| keys.contains(&live.key));
        let kept = self.sessions.len();
        for (key, log) in keys.into_iter().zip(logs) {
            if self.sessions.iter().all(|live| live.key != key) {
                self.sessions.push(Live::new(app, key, log, self.preview));
            }
        }
        kept != before || kept != self.sessions.len()
    }
}

impl Live {
    fn new(app: &App, key: String, log: Log, preview: bool) -> Self {
        let analysis = Fold::new(app).analysis;
        let session = Session { log, analysis, tally: Default::default() };
        let seen = seen(app, &session);
        let mut live =
            Self { key, report: report(app, &session, preview), session, cursor: None, seen };
        live.read_on(app, preview);
        live
    }

    fn read_on(&mut self, app: &App, preview: bool) {
        let session = &mut self.session;
        let mut fold = Fold::new(app);
        if self.cursor.is_some() {
            fold.analysis = std::mem::take(&mut session.analysis);
        }
        match session.log.agent.read(&session.log, self.cursor.take().as_ref(), &mut fold) {
            Ok(progress) => {
                (self.cursor, session.tally, session.analysis) =
                    (progress.cursor, progress.tally, fold.analysis);
                self.report = report(app, session, preview);
            }
            Err(error) => {
                self.report.verdict = derot_session::health::Verdict::Unknown;
                (self.report.reason, self.report.rests_on) = (Some(error.to_string()), None);
            }
        }
    }
}

fn report(app: &App, session: &Session, preview: bool) -> Report {
    Report::of(app, session, &session.log.path.to_string_lossy()).with_preview(preview)
}

fn seen(app: &App, session: &Session) -> Seen {
    let mut ahead = session.log.path.clone().into_os_string();
    ahead.push("-wal");
    let record = session.record(app).map(|record| record.dir().to_owned()).unwrap_or_default();
    [session.log.path.clone(), PathBuf::from(ahead), record]
        .map(|path| Some((path.metadata().ok()?.len(), project::modified(&path)?)))
}
