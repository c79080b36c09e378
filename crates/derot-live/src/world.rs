//! All that the engine may ask about anything outside its input.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use derot_learn::{KnownError, Proposal, Trap};
use derot_rules::PlainRule;
use derot_session::analysis::Analysis;
use derot_session::guard::{Disk, NoDisk, Policy};
use derot_session::health::Health;
use derot_session::ledger::Ledger;
use derot_session::pins::SessionPin;
use derot_session::settings::Settings;
use derot_session::window::{Limits, Window};
use derot_text::time::Millis;
use derot_views::carry::{Earlier, Recent};
use derot_views::handoff::Sources;
use derot_views::repo::Repo;
use serde::{Deserialize, Serialize};

use crate::effect::Ending;
use crate::memory::{Memory, Mentioned};
use crate::playbook::Inquiry;
use crate::rules::Rules;
use crate::voice::Hint;

/// Nothing is read until it is asked for, since most hooks need almost none of it. The engine may
/// be run twice for one hook, so an answer must not change when an effect is carried out.
///
/// The defaults describe an empty project, so a replay or a test gives only what it has.
pub trait World {
    /// The session's memory, and whether another hook has held it for longer than `patience`.
    fn memory(&self, patience: Duration) -> (Memory, bool);

    fn session(&self, need: Need) -> &Followed;

    /// The thresholds for the payload's model, without a look at the log.
    fn settings(&self) -> Settings;

    /// The project's trusted pins and the session's stored ones.
    fn rules(&self) -> Rules {
        Rules::default()
    }

    /// The path patterns of the project's pins, and perhaps more. It is far cheaper than `rules`.
    fn pin_scopes(&self) -> Vec<String> {
        Vec::new()
    }

    /// What `Effect::StorePlainRules` stored. It is far cheaper than `session`.
    fn plain_rules(&self) -> &[PlainRule] {
        &[]
    }

    /// The stored pins of another session.
    fn pins_of(&self, _agent: &str, _session: &str) -> Vec<SessionPin> {
        Vec::new()
    }

    /// The plain rules of another session that go on holding after it.
    fn plain_rules_of(&self, _agent: &str, _session: &str) -> Vec<PlainRule> {
        Vec::new()
    }

    /// What agents have asked for with `derot pin`, by name. `None` is one that cannot be read.
    fn pin_requests(&self) -> Vec<(String, Option<PinRequest>)> {
        Vec::new()
    }

    fn config_problems(&self) -> ConfigProblems {
        ConfigProblems::default()
    }

    /// Whether `Effect::MarkTold` has had this fact, in any session of the project.
    fn was_told(&self, _fact: &str) -> bool {
        false
    }

    fn disk(&self) -> &dyn Disk {
        &NoDisk
    }

    /// The root and guards of a trusted project around this one, while this one is not reviewed.
    fn outer_guards(&self) -> Option<(String, Policy)> {
        None
    }

    fn matches_no_file(&self, _pattern: &str) -> bool {
        false
    }

    /// The project's files that match any of the patterns.
    fn files(&self, _patterns: &[&str]) -> Files {
        Files::default()
    }

    /// A file's text, or why it must not be read. `path` is named from the project's root.
    fn content(&self, _path: &str) -> Content {
        Content::Missing
    }

    fn size(&self, _file: &Path) -> Option<u64> {
        None
    }

    /// All of a call's output, from the file that `Shown::whole` names.
    fn whole_output(&self) -> Option<String> {
        None
    }

    /// What `Effect::KeepSnapshot` kept under this name.
    fn snapshot(&self, _name: &str) -> Option<String> {
        None
    }

    /// The paths of derot's notes, tasks and config in the project.
    fn own_files(&self) -> Vec<String> {
        Vec::new()
    }

    fn has_notes(&self) -> bool {
        false
    }

    fn inquiry(&self) -> Inquiry {
        Inquiry::default()
    }

    fn surroundings(&self, _ledger: &Ledger) -> Surroundings {
        Surroundings::default()
    }

    /// This session's handoff so far, and when the user last asked for one.
    fn own_handoff(&self) -> (Option<String>, Option<Millis>) {
        (None, None)
    }

    /// The session that `/clear` has just ended, if there is no doubt which one that was.
    fn cleared(&self) -> Option<Ending> {
        None
    }

    /// A brief from that session's saved handoff, in at most `room` characters.
    fn brief(&self, _of: &Ending, _room: usize) -> Option<String> {
        None
    }

    /// The sessions that a prompt could continue.
    fn recent(&self) -> Recent {
        Recent::default()
    }

    /// A brief from the log of one of those, in at most `room` characters.
    fn brief_of(&self, _earlier: &Earlier, _room: usize) -> Option<String> {
        None
    }

    /// The recent session that `derot resume` would carry on.
    fn earlier_work(&self, _cleared: Option<&str>) -> Option<Hint> {
        None
    }

    /// Reads a bounded amount of the logs that have changed, for `known_error` in this session.
    fn read_history(&self) {}

    /// How earlier sessions got past the error with this key. It opens no log.
    fn known_error(&self, _key: u64) -> Option<KnownError> {
        None
    }

    /// The traps that the user has accepted, oldest first.
    fn traps(&self) -> &[Trap] {
        &[]
    }

    /// What the latest sessions suggest, best first.
    fn proposals(&self) -> &[Proposal] {
        &[]
    }

    fn mentioned(&self) -> Mentioned {
        Mentioned::default()
    }

    /// How a command of the agent's reaches derot.
    fn program(&self) -> String {
        "derot".to_owned()
    }
}

/// How much of the log a hook needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    /// A trimmed state with the latest events, which takes the same time in any session.
    Latest,
    /// The same without the payload's call, which may be a subagent's.
    LogOnly,
    /// The whole ledger, if that takes about a second at most.
    Whole,
}

/// A session, as far as its log and the payloads have told.
#[derive(Clone, Default)]
pub struct Followed {
    pub analysis: Analysis,
    pub settings: Settings,
    pub limits: Limits,
    /// How many of the log's records were not understood, and how many there are.
    pub skipped: (u64, u64),
    /// Every event of the session has gone into the ledger, so what it lacks did not happen.
    pub complete: bool,
    /// It has not been trimmed either.
    pub whole: bool,
}

impl Followed {
    pub fn window(&self) -> Window {
        Window::of(&self.analysis.ledger, &self.settings, self.limits)
    }

    pub fn health(&self) -> Health {
        let mut health = Health::of(&self.analysis, &self.settings, self.window(), self.skipped);
        // That no check has run can be known only from the complete log.
        health.findings.retain(|finding| self.complete || finding.signal.name != "unproven-claim");
        health
    }
}

/// What a handoff needs besides the ledger and the rules. `Sources` describes the fields.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub log: String,
    pub subagents: Vec<Ledger>,
    pub repo: Option<Repo>,
    /// The commit that the project is at.
    pub head: Option<String>,
    pub lost_commits: Vec<String>,
    pub notes: Vec<String>,
}

impl Surroundings {
    pub fn with_sources<T>(
        &self,
        (agent, session): (&str, &str),
        ledger: &Ledger,
        rules: &Rules,
        make: impl FnOnce(&Sources<'_>) -> T,
    ) -> T {
        make(&Sources {
            agent,
            session,
            log: &self.log,
            ledger,
            subagents: &self.subagents,
            repo: self.repo.as_ref(),
            lost_commits: &self.lost_commits,
            rules: &rules.in_force(),
            lifted: &rules.lifted(),
            notes: &self.notes,
            superseded: &rules.superseded,
        })
    }
}

/// Why some of the project's settings are not in force.
#[derive(Default)]
pub struct ConfigProblems {
    pub errors: Vec<String>,
    /// Why the record of what the user trusts cannot be read.
    pub trust_error: Option<String>,
    /// Settings that wait for `derot trust`.
    pub waiting: Vec<String>,
    /// The user has run `derot trust` or `derot init` here.
    pub is_reviewed: bool,
}

/// It is stored, in the project's inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinRequest {
    pub pin: String,
    /// `None` where the host does not tell a command its session.
    pub session: Option<String>,
    pub time: Millis,
}

/// A file at one moment. It is stored in a snapshot.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Missing,
    Text(String),
    /// Why it is not read, and its size and time, which tell whether it has changed.
    Withheld(String, u64, Option<Millis>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Files {
    pub by_path: BTreeMap<String, FileStamp>,
    /// The search gave up early, so a file that is not listed may still exist.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileStamp {
    /// A hash of the size and the time of the last change.
    pub written: u64,
    /// A hash of the content, for a small file.
    pub content: Option<u64>,
}
