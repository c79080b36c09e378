//! The recent sessions that a new one could carry on, and the brief of the one that it does.
//!
//! The cost is bounded however many logs a project has: only the newest are opened, a session that
//! hooks followed is not read again, and what was learnt of each is cached.

use std::cmp::Reverse;
use std::collections::HashMap;

use derot_agents::Log;
use derot_app::rules;
use derot_app::session::draft::Handoff;
use derot_app::session::history::{self, SAME_CLOCK};
use derot_app::session::{Session, activity, brief, scan, select};
use derot_session::ledger::talk::Turn;
use derot_session::ledger::work::{Activity, Work};
use derot_store::cache::Cache;
use derot_store::git::Git;
use derot_store::moves::Moves;
use derot_store::notes::{Note, NoteKind};
use derot_store::process::host::Presence;
use derot_store::record::SessionRecord;
use derot_text::text;
use derot_text::time::{MINUTE, Millis};
use derot_views::carry::{Earlier, Recent, Subject};
use derot_views::handoff::Stamp;
use serde::{Deserialize, Serialize};

use super::follow;
use super::machine::Machine;

/// Long enough for a weekend.
const RECENT: Millis = 72 * 60 * MINUTE;
/// How many logs are opened, and how many sessions that did work are kept.
const MAX_LOGS: usize = 40;
const MAX_SESSIONS: usize = 8;
/// How much is read of the logs that no hook has followed.
const MAX_BYTES: u64 = 128 << 20;

/// What a log says of its session.
#[derive(Clone, Serialize, Deserialize)]
struct Digest {
    stamp: u64,
    has_worked: bool,
    subject: Subject,
    branch: Option<String>,
    branches: Vec<String>,
    last_active: Millis,
    turn: State,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum State {
    InCall,
    Working,
    Waiting,
    /// By an API error, such as a rate limit.
    Stopped,
}

pub fn recent(machine: &Machine<'_>) -> Recent {
    let (app, root) = (&machine.app, &machine.project().root);
    let project = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut logs = select::discover_since(app, root, app.now - RECENT);
    logs.retain(|log| log.id != machine.hook.session);
    logs.sort_by_key(|log| Reverse((log.modified, log.id.clone())));
    if logs.is_empty() {
        return Recent::default();
    }
    let (git, agent) = (Git(root), machine.agent.name());
    let (branch, moves) = (git.branch(), std::cell::LazyCell::new(|| Moves::of(&git)));
    let just_cleared = machine.record.as_ref().and_then(|it| it.memory(None).ok()?.cleared);
    let cleared = history::cleared_from(app, agent, just_cleared);

    let (cache, key) = (Cache::open(&app.env), format!("recent {}", root.display()));
    let mut known: HashMap<String, Digest> =
        cache.as_ref().and_then(|cache| cache.get(&key)).unwrap_or_default();
    let (mut digests, mut budget) = (HashMap::new(), MAX_BYTES);
    let (mut sessions, mut elsewhere) = (Vec::new(), Vec::new());
    for log in logs.iter().filter(|log| log.parent.is_none()).take(MAX_LOGS) {
        let cached = known.remove(&scan::key(log)).filter(|digest| digest.stamp == log.stamp);
        // A log that cannot be read may hold the work, so no older one may take its place.
        let Some(digest) = cached.or_else(|| Digest::of(machine, log, &logs, &mut budget)) else {
            break;
        };
        digests.insert(scan::key(log), digest.clone());
        // Some agents log no branch, but git knows which was checked out at the time.
        let own_branch = || digest.branch.clone().or_else(|| moves.branch_at(digest.last_active));
        let is_here = || branch.is_none() || own_branch().is_none_or(|it| Some(it) == branch);
        if !digest.has_worked || app.now - digest.last_active > RECENT {
            continue;
        }
        let list = if is_here() { &mut sessions } else { &mut elsewhere };
        if list.len() == MAX_SESSIONS {
            continue;
        }
        let record = machine.state().map(|state| state.record(log.agent.name(), &log.id));
        let host = record.as_ref().map_or(Presence::Unknown, SessionRecord::host);
        // Such a host gives no sign when the user leaves a session for a new one.
        let was_left = host == Presence::Ours
            && log.agent.name() == agent
            && !machine.agent.capabilities().announces_clear
            && matches!(digest.turn, State::Waiting | State::Stopped);
        let is_live = match (host, digest.turn) {
            _ if was_left || record.as_ref().is_some_and(|it| it.has_ended(log.modified)) => false,
            (Presence::Gone, _) | (_, State::Stopped) => false,
            (Presence::Running, State::InCall) => true,
            _ => app.now - log.modified < select::LIVE,
        };
        list.push(Earlier {
            agent: log.agent.name().to_owned(),
            id: log.id.clone(),
            has_visited: branch.as_ref().is_some_and(|it| digest.branches.contains(it)),
            subject: digest.subject,
            age: app.now - digest.last_active,
            is_live,
            was_here: was_left || cleared.contains(&log.id),
            took_over: record.and_then(|record| record.memory(None).ok()?.carry.from),
        });
        if sessions.len() == MAX_SESSIONS {
            break;
        }
    }
    cache.iter().for_each(|cache| cache.put(&key, &digests));
    sessions.sort_by_key(|earlier| earlier.age);
    elsewhere.sort_by_key(|earlier| earlier.age);
    Recent { sessions, elsewhere, project, branch }
}

/// A recent session of this checkout.
pub fn session(machine: &Machine<'_>, agent: &str, id: &str) -> Option<Session> {
    let (app, root) = (&machine.app, &machine.project().root);
    let logs = derot_agents::named(agent)?.discover_since(&app.env, root, app.now - RECENT);
    follow::earlier(machine, logs.iter().find(|log| log.id == id)?, &mut { MAX_BYTES })
}

/// The notes for a brief, with a handoff that is drafted from the session's log and saved nowhere.
pub fn notes_of(machine: &Machine<'_>, earlier: &Earlier) -> Option<brief::Notes> {
    let (app, root) = (&machine.app, &machine.project().root);
    let session = machine.source(&earlier.agent, &earlier.id)?;
    let (trusted, record) = (machine.trusted_notes(), session.record(app));
    let mut rules = rules::load(Some(&trusted), record.as_ref());
    // The new session takes its pins from the record, which lacks those that no hook saw.
    for pin in rules.take_in(&session.analysis.ledger, machine.config().hooks.agent_pins) {
        record.iter().for_each(|record| _ = machine.trace.ok(record.keep_pin(&pin)));
    }
    let shown = session.log.path.to_string_lossy();
    let handoff = Handoff::with_rules(app, session, &shown, &machine.notes(), &rules);
    let handoff = machine.trace.ok(handoff)?;

    // It is stamped with the commit of its own time, so that the brief tells what git has gained.
    let time = app.now - earlier.age;
    let saved = record.and_then(|record| record.handoff().ok()?);
    let final_note = saved.as_ref().filter(|note| note.modified >= Some(time));
    let head = final_note.and_then(|note| Stamp::find(&note.text).ok()??.head);
    let handoff =
        Handoff { head: head.or_else(|| Moves::of(&Git(root)).commit_at(time)), ..handoff };
    // The user may have edited a handoff of that session.
    let edited = trusted.handoff().ok().flatten().filter(|note| handoff.is_source_of(note));
    let text = machine.trace.ok(handoff.page(edited.or(saved).as_ref()))?.text;
    let path = format!("derot handoff {} --stdout", text::short_id(&earlier.id));
    let shared = |kind| machine.trace.ok(trusted.shared(kind))?;
    Some(brief::Notes {
        state: shared(NoteKind::State),
        progress: shared(NoteKind::Progress),
        handoff: Some(Note { path, text, modified: Some(time) }),
    })
}

impl Digest {
    /// `logs` holds its subagents' logs.
    fn of(machine: &Machine<'_>, log: &Log, logs: &[Log], budget: &mut u64) -> Option<Self> {
        let Session { analysis, tally, .. } = follow::earlier(machine, log, budget)?;
        let ledger = &analysis.ledger;
        let by_subagents = || {
            logs.iter().any(|it| it.parent.as_ref() == Some(&log.id))
                && activity::sample(&machine.app, log, logs)
                    .is_some_and(|sample| sample.activity.work() == Work::Worked)
        };
        let has_worked = Activity::of(ledger).work() == Work::Worked || by_subagents();
        // A host also writes to a log when an idle session is closed.
        let by_log =
            activity::last_active(ledger).filter(|it| (log.modified - it).abs() <= SAME_CLOCK);
        Some(Self {
            stamp: log.stamp,
            has_worked: has_worked && tally.skipped() <= tally.records / 2,
            subject: Subject::of(ledger),
            branch: ledger.about.branch.clone(),
            branches: ledger.about.branches.iter().cloned().collect(),
            last_active: by_log.map_or(log.modified, |time| time.min(log.modified)),
            turn: match ledger.talk.turn {
                Turn::Failed(_) => State::Stopped,
                Turn::Working if ledger.calls.unfinished().is_some() => State::InCall,
                Turn::Working => State::Working,
                _ => State::Waiting,
            },
        })
    }
}
