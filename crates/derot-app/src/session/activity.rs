//! Reads just enough of a log to tell whether its session did work, and when. A start hook does
//! this too, so a long log must cost no more than a short one.

use derot_agents::{Error, Extent, Log};
use derot_session::event::Reach;
use derot_session::ledger::work::{Activity, Work};
use derot_session::ledger::{Detail, Ledger};
use derot_session::signals::Previews;
use derot_text::time::Millis;

use super::load::Fold;
use crate::app::App;

/// How many bytes of a log are read at a time.
const STEP: u64 = 512 << 10;

pub struct Sample {
    pub activity: Activity,
    /// The times of its first record and of the agent's last reply or call, by the log's clock.
    pub started: Option<Millis>,
    pub last_active: Option<Millis>,
}

/// `None` if the log cannot be read or is mostly not understood. `logs` holds its subagents' logs.
pub fn sample(app: &App, log: &Log, logs: &[Log]) -> Option<Sample> {
    let (start, extent) = read_start(app, log).ok()??;
    let mut activity = Activity::of(&start);
    for subagent in logs.iter().filter(|it| it.parent.as_ref() == Some(&log.id)) {
        if !is_certain(activity)
            && let Ok(Some((ledger, _))) = read_start(app, subagent)
        {
            activity.add_subagent(&ledger);
        }
    }
    let last_active = match extent {
        Extent::Behind => last_active(&read_end(app, log).ok()?),
        _ => last_active(&start),
    };
    Some(Sample { activity, started: start.about.started, last_active })
}

/// Whether the session counts as having worked even by the strictest rule, so that the rest of its
/// log need not be read.
fn is_certain(mut activity: Activity) -> bool {
    activity.catching_up = true;
    activity.work() == Work::Worked
}

/// When the agent last replied or called a tool.
pub fn last_active(ledger: &Ledger) -> Option<Millis> {
    let replied = ledger.talk.reply.as_ref().and_then(|reply| reply.quote.place.time);
    replied.max(ledger.calls.latest.as_ref().and_then(|place| place.time))
}

/// Reads until the log ends or has shown work.
fn read_start(app: &App, log: &Log) -> Result<Option<(Ledger, Extent)>, Error> {
    let mut sink = limited_fold(app, Reach::Next(STEP));
    let mut cursor = None;
    loop {
        let progress = log.agent.read(log, cursor.as_ref(), &mut sink)?;
        let has_more = progress.extent == Extent::Behind && progress.cursor.is_some();
        if !has_more || is_certain(Activity::of(&sink.analysis.ledger)) {
            let is_understood = progress.tally.skipped() <= progress.tally.records / 2;
            return Ok(is_understood.then_some((sink.analysis.ledger, progress.extent)));
        }
        cursor = progress.cursor;
    }
}

fn read_end(app: &App, log: &Log) -> Result<Ledger, Error> {
    let mut sink = limited_fold(app, Reach::Latest(STEP));
    log.agent.read(log, None, &mut sink)?;
    Ok(sink.analysis.ledger)
}

fn limited_fold(app: &App, reach: Reach) -> Fold<'_> {
    let mut fold = Fold::new(app);
    fold.analysis.signals.previews = Previews::None;
    fold.analysis.ledger.set_detail(Detail::Evidence);
    fold.reach = reach;
    fold
}
