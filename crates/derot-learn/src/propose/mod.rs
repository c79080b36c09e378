//! Turns what recurs in a history into proposals. Each file beside this one makes one kind.
//!
//! Invariant: a proposal's id does not depend on how many sessions bear it out, and a dismissal keeps
//! enough to know the proposal again when the logs that it came from are gone.

mod checks;
mod guards;
mod rules;
mod traps;
mod unload;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use derot_session::guard::Guard;
use derot_text::time::{MINUTE, Millis};
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use crate::at::At;
use crate::digest::{self, PastSession};
use crate::known::KnownError;

const MAX_PROPOSALS: usize = 10;
const MAX_EVIDENCE: usize = 12;
/// What has not happened for this long before the newest session has stopped.
const STALE: Millis = 90 * 24 * 60 * MINUTE;

#[derive(Debug, Clone, Serialize)]
pub struct Proposal {
    pub id: String,
    pub kind: ProposalKind,
    pub text: String,
    /// How often it would have mattered, in words.
    pub why: String,
    /// A shell command that makes the change. `None` for mere advice.
    pub command: Option<String>,
    pub times: usize,
    pub sessions: usize,
    /// Newest first.
    pub evidence: Vec<Evidence>,
    #[serde(skip)]
    pub change: Change,
    /// Ranks it, together with the number of its sessions.
    #[serde(skip)]
    weight: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProposalKind {
    Rule,
    Guard,
    Check,
    Trap,
    Unload,
}

#[derive(Debug, Clone, Serialize)]
pub struct Evidence {
    pub agent: String,
    pub session: String,
    pub line: Option<u64>,
    pub text: String,
    /// The log, which may be that of one of the session's subagents.
    pub path: String,
    #[serde(skip)]
    pub time: Millis,
}

/// What accepting a proposal does. The proposal's text is the pin's, or the guard's reason.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Pin,
    PinWithGuard(Guard),
    /// For a rule that a rules file or a pin already puts before the model.
    Guard(Guard),
    /// A pin, and this command among the config's `checks`.
    PinWithCheck(String),
    Trap(KnownError),
    Advice,
}

/// The rules that the project has now.
#[derive(Debug, Clone, Default)]
pub struct InForce {
    pub pins: Vec<String>,
    pub guards: Vec<Guard>,
    pub checks: Vec<String>,
    pub written: Vec<WrittenRule>,
}

/// A line of a rules file that a guard could enforce.
#[derive(Debug, Clone)]
pub struct WrittenRule {
    pub file: String,
    /// Its reason is the line.
    pub guard: Guard,
}

/// What the user has made of proposals. It is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decisions {
    /// Those that were accepted are here too, so that an edited or lifted pin does not come back.
    pub closed: Vec<Dismissal>,
    pub traps: Vec<Trap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    pub id: String,
    pub kind: ProposalKind,
    pub text: String,
    pub accepted: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trap {
    pub id: String,
    /// As the user saw or edited it.
    pub text: String,
    pub known: KnownError,
}

/// Best first.
pub fn propose(sessions: &[PastSession], in_force: &InForce, decided: &Decisions) -> Vec<Proposal> {
    let sessions = digest::in_order(sessions);
    let newest = sessions.last().map_or(0, |session| session.started());
    let guards = guards::propose(&sessions, in_force);
    let mut all = rules::propose(&sessions, in_force, decided, &guards);
    all.extend(guards);
    let checks = checks::propose(&sessions, in_force, &all);
    all.extend(
        checks.into_iter().chain(traps::propose(&sessions)).chain(unload::propose(&sessions)),
    );
    all.retain(|proposal| {
        decided.closed.iter().all(|it| it.id != proposal.id)
            && proposal.evidence.first().is_some_and(|latest| newest - latest.time < STALE)
    });
    all.sort_by_key(|it| {
        (Reverse(it.weight * it.sessions.min(6)), Reverse(it.times), it.id.clone())
    });
    all.truncate(MAX_PROPOSALS);
    all
}

impl ProposalKind {
    /// Part of the stored format.
    fn id(self, key: &str) -> String {
        hash::id(hash::chain(hash::of(self.name()), key))[..6].to_owned()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rule => "rule",
            Self::Guard => "guard",
            Self::Check => "check",
            Self::Trap => "trap",
            Self::Unload => "unload",
        }
    }
}

impl Proposal {
    /// `key` is what the proposal is about. Each piece of evidence counts as one time.
    fn new(
        kind: ProposalKind,
        key: &str,
        text: String,
        change: Change,
        all: Vec<Evidence>,
    ) -> Self {
        let mut evidence = distinct(all);
        let (times, sessions) = (evidence.len(), sessions_in(&evidence));
        evidence.truncate(MAX_EVIDENCE);
        let id = kind.id(key);
        let pin = format!("derot pin {}", shell_quoted(&text));
        let command = match &change {
            Change::Pin => Some(pin),
            Change::PinWithGuard(guard) | Change::Guard(guard) => Some(pin + &guard_flags(guard)),
            Change::PinWithCheck(_) | Change::Trap(_) => Some(format!("derot learn --accept {id}")),
            Change::Advice => None,
        };
        // What the user had to say or to clean up costs more than what cost the agent a call.
        let weight = match kind {
            ProposalKind::Rule | ProposalKind::Check => 6,
            ProposalKind::Guard => 5,
            ProposalKind::Trap => 4,
            ProposalKind::Unload => 1,
        };
        Self {
            id,
            kind,
            text,
            why: String::new(),
            command,
            times,
            sessions,
            evidence,
            change,
            weight,
        }
    }

    /// "5 times in 3 sessions", or "in 3 sessions".
    fn how_often(&self) -> String {
        match (self.times, text::count(self.sessions, "session")) {
            (1, _) => "once".to_owned(),
            (times, sessions) if times == self.sessions => format!("in {sessions}"),
            (times, sessions) => format!("{times} times in {sessions}"),
        }
    }
}

impl Evidence {
    fn new(session: &PastSession, at: At, text: impl Into<String>) -> Self {
        let (agent, path) = (session.agent.clone(), session.path.clone());
        // A log without times must not make different events look like copies of one.
        let time = at.time.unwrap_or(session.started() + at.line.unwrap_or(0) as Millis);
        Self { agent, session: session.id.clone(), line: at.line, text: text.into(), path, time }
    }

    /// Hosts log to the millisecond. Two events at the same whole second may be a coincidence.
    fn is_copy_of(&self, other: &Self) -> bool {
        self.session == other.session || self.time % 1_000 != 0
    }
}

impl Decisions {
    /// Whether the user has turned down the trap for the error with this key.
    pub fn has_dismissed_error(&self, key: u64) -> bool {
        let id = ProposalKind::Trap.id(&key.to_string());
        self.closed.iter().any(|it| it.id == id && !it.accepted)
    }

    pub fn close(&mut self, proposal: &Proposal, accepted: bool) {
        let Proposal { id, kind, text, .. } = proposal.clone();
        self.closed.retain(|it| it.id != id);
        self.closed.push(Dismissal { id, kind, text, accepted });
    }
}

/// Newest first, and without the copies that a resumed or forked session makes of its history.
fn distinct(mut all: Vec<Evidence>) -> Vec<Evidence> {
    all.sort_by(|a, b| (b.time, &a.text).cmp(&(a.time, &b.text)));
    all.dedup_by(|a, b| a.time == b.time && a.text == b.text && a.is_copy_of(b));
    all
}

fn sessions_in(evidence: &[Evidence]) -> usize {
    BTreeSet::from_iter(evidence.iter().map(|it| (&it.agent, &it.session))).len()
}

/// The flags of `derot pin` that add this guard, each after a space.
pub fn guard_flags(guard: &Guard) -> String {
    let required: Vec<String> =
        guard.require.iter().flat_map(|it| it.split(" && ")).map(Into::into).collect();
    let flags = [
        ("--deny-read", &guard.deny_read),
        ("--deny-write", &guard.deny_write),
        ("--deny-command", &guard.deny_command),
        ("--before", &guard.before),
        ("--require", &required),
    ];
    let each = flags.iter().flat_map(|(flag, values)| values.iter().map(move |it| (flag, it)));
    each.map(|(flag, value)| format!(" {flag} {}", shell_quoted(value))).collect()
}

pub fn shell_quoted(text: &str) -> String {
    match text.contains('\'') && !text.contains(['"', '`', '$', '\\', '!']) {
        true => format!("\"{text}\""),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
