//! The line that tells a new session which earlier one `derot resume` would carry on.

use derot_agents::Log;
use derot_app::session::history::{Caller, History};
use derot_app::session::select;
use derot_live::effect::Ending;
use derot_live::voice::Hint;
use derot_text::time::{MINUTE, Millis};
use derot_views::handoff::Stamp;

use super::machine::Machine;

const RECENT: Millis = 24 * 60 * MINUTE;

/// `None` if there is no work from the last day to carry on.
pub fn earlier_work(machine: &Machine<'_>, cleared: Option<&str>) -> Option<Hint> {
    let app = &machine.app;
    let (agent, id) = (machine.agent.name(), machine.hook.session.clone());
    let caller = Caller { agent, id, cleared: cleared.map(str::to_owned) };
    let (root, since) = (&machine.project().root, app.now - RECENT);
    let logs = select::discover_since(app, root, since);
    // What hooks saved of a session stands in for its log if that is gone.
    let is_gone = |ending: &Ending| {
        let lacks = |logs: &[Log]| logs.iter().all(|log| log.id != ending.session);
        let reader = derot_agents::named(&ending.agent);
        lacks(&logs) && reader.is_some_and(|it| lacks(&it.discover(&app.env, Some(root))))
    };
    let saved = machine.state().and_then(|state| state.last_saved(machine.project()));
    let saved = saved.filter(|it| it.matters() && it.time > since && is_gone(it));
    let history = History::new(app, logs, Some(caller));
    let hint = |agent: &str, id: &str, time: Millis, by_id| Hint {
        session: (!id.is_empty()).then(|| (agent.to_owned(), id.to_owned())),
        age: app.now - time,
        by_id,
    };

    let note = machine.trusted_notes().handoff().ok().flatten();
    let found = match note.and_then(|note| Some((note.modified?, note.text))) {
        Some((written, text)) => {
            let stamp = Stamp::find(&text).ok().flatten().unwrap_or_default();
            let history = history.since(written);
            let saved = saved.filter(|saved| saved.worked && saved.started > written);
            Some(match (history.successor(&stamp, written), saved) {
                (Some(it), _) => hint(it.log.agent.name(), &it.log.id, it.log.modified, false),
                (None, Some(it)) => hint(&it.agent, &it.session, it.time, false),
                (None, None) => {
                    let time = history.source_of(&stamp).map_or(written, |log| log.modified);
                    hint(&stamp.agent, &stamp.session, time, false)
                }
            })
        }
        None => {
            let log = history.last_worked().map(|found| found.log);
            match saved.filter(|it| log.as_ref().is_none_or(|log| it.time > log.modified)) {
                Some(it) => Some(hint(&it.agent, &it.session, it.time, false)),
                None => log.map(|log| hint(log.agent.name(), &log.id, log.modified, true)),
            }
        }
    };
    found.filter(|hint| hint.age <= RECENT)
}
