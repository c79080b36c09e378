//! The real world as the engine sees it: this machine's files, git and logs, for one hook.
//!
//! Whatever an effect could change is read once and kept, since the engine may ask again.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use derot_agents::{Host, Log};
use derot_app::app::App;
use derot_app::session::{Session, brief, draft};
use derot_app::{notebook, rules};
use derot_learn::{Decisions, KnownError, PastSession, Proposal, ProposalKind, Trap};
use derot_live::effect::Ending;
use derot_live::hook::Hook;
use derot_live::memory::{Memory, Mentioned};
use derot_live::playbook::Inquiry;
use derot_live::rules::Rules;
use derot_live::voice::Hint;
use derot_live::world::{
    ConfigProblems, Content, Files, Followed, Need, PinRequest, Surroundings, World,
};
use derot_notes::constraints;
use derot_rules::{PlainRule, PlainRules};
use derot_session::guard::{Disk, Policy};
use derot_session::ledger::Ledger;
use derot_session::pins::SessionPin;
use derot_session::settings::Settings;
use derot_store::config::Config;
use derot_store::disk::RealDisk;
use derot_store::notes::{Note, NoteKind, Notes};
use derot_store::project::{self, Project};
use derot_store::record::SessionRecord;
use derot_store::state::State;
use derot_store::trust::{Asker, Trust, TrustedNotes};
use derot_store::{inbox, matching, told};
use derot_text::env::Env;
use derot_text::time::Millis;
use derot_text::{secret_files, text};
use derot_views::carry::{Earlier, Recent};
use derot_views::handoff::Stamp;

use super::trace::Trace;
use super::{follow, hint, recent};
use crate::learn::{self, history};
use crate::trim;

/// The largest file that the multi-file playbook copies, and the largest output that is shrunk.
/// They keep a hook well inside its host's time limit.
const MAX_COPY: u64 = 1 << 20;
const MAX_OUTPUT: u64 = 32 << 20;

pub struct Machine<'a> {
    pub app: App,
    pub agent: &'static dyn Host,
    pub hook: Hook,
    pub trust: Trust,
    pub trace: &'a Trace,
    /// `None` if there is no state folder, or the payload names no session.
    pub record: Option<SessionRecord>,
    config_errors: Vec<String>,
    read: Read,
}

#[derive(Default)]
struct Read {
    log: OnceCell<Option<Log>>,
    /// The session's lock. The inner `None` means that another hook holds it.
    lock: OnceCell<Option<Option<File>>>,
    memory: OnceCell<Memory>,
    latest: OnceCell<Box<Followed>>,
    whole: OnceCell<Box<Followed>>,
    rules: OnceCell<Rules>,
    plain_rules: OnceCell<Vec<PlainRule>>,
    scopes: OnceCell<Vec<String>>,
    told: OnceCell<String>,
    surroundings: OnceCell<Surroundings>,
    handoff: OnceCell<(Option<String>, Option<Millis>)>,
    cleared: OnceCell<Option<Ending>>,
    recent: OnceCell<Recent>,
    history: OnceCell<Vec<PastSession>>,
    decisions: OnceCell<Decisions>,
    proposals: OnceCell<Vec<Proposal>>,
    mentioned: OnceCell<Mentioned>,
    /// Of the one earlier session that a prompt continues.
    source: OnceCell<Option<Box<Session>>>,
    earlier: OnceCell<Option<Box<brief::Notes>>>,
}

impl<'a> Machine<'a> {
    pub fn new(
        env: Env,
        agent: &'static dyn Host,
        mut hook: Hook,
        trace: &'a Trace,
    ) -> Result<Self> {
        if !hook.cwd.is_absolute() {
            let here = std::env::current_dir().context("cannot tell the current folder")?;
            hook.cwd = here.join(&hook.cwd).components().collect();
        }
        let project = Project::around(hook.project.as_ref().unwrap_or(&hook.cwd));
        let trust = Trust::of(&env, &project);
        let (config, errors) = Config::for_hooks(&env, &trust);
        let config_errors: Vec<String> = errors.iter().map(ToString::to_string).collect();
        config_errors.iter().for_each(|error| trace.fault(error));
        let state = trace.state.as_ref().filter(|_| !hook.session.is_empty());
        let record = state.map(|state| state.record(agent.name(), &hook.session));
        let app = App::with_config(env, project, config);
        Ok(Self { app, agent, hook, trust, trace, record, config_errors, read: Read::default() })
    }

    pub fn project(&self) -> &Project {
        &self.app.here.project
    }

    pub fn state(&self) -> Option<&State> {
        self.trace.state.as_ref()
    }

    pub fn config(&self) -> &Config {
        self.app.here.config_or_default()
    }

    pub fn notes(&self) -> Notes<'_> {
        Notes { project: self.project(), config: self.config() }
    }

    /// The notes as they may be put before a model.
    pub fn trusted_notes(&self) -> TrustedNotes<'_> {
        TrustedNotes::new(self.trust.clone(), self.notes(), Asker::Agent)
    }

    pub fn log(&self) -> Option<&Log> {
        self.read.log.get_or_init(|| self.agent.log(&self.app.env, &self.hook)).as_ref()
    }

    /// Takes the session's lock until the process ends, and says whether another hook holds it.
    pub fn lock(&self, patience: Duration) -> bool {
        let take =
            || self.trace.ok(self.record.as_ref()?.lock(self.hook.subagent.as_deref(), patience));
        matches!(self.read.lock.get_or_init(take), Some(None))
    }

    /// The plain rules that the session has taken over from another.
    pub fn carried_rules(&self) -> &[PlainRule] {
        self.read.memory.get().map_or(&[], |memory| &memory.carry.rules)
    }

    /// The earlier session that this one carries on. A hook asks about no second one.
    pub fn source(&self, agent: &str, id: &str) -> Option<&Session> {
        let read = || recent::session(self, agent, id).map(Box::new);
        self.read.source.get_or_init(read).as_deref().filter(|session| session.log.id == id)
    }

    fn history(&self) -> &[PastSession] {
        self.read.history.get_or_init(|| history::catch_up(&self.app, &self.hook.session))
    }

    fn decisions(&self) -> &Decisions {
        let read = || self.trace.ok(self.state()?.decisions(self.project()));
        self.read.decisions.get_or_init(|| read().unwrap_or_default())
    }

    pub fn holds_lock(&self) -> bool {
        matches!(self.read.lock.get(), Some(Some(Some(_))))
    }
}

impl World for Machine<'_> {
    fn memory(&self, patience: Duration) -> (Memory, bool) {
        let is_busy = self.lock(patience);
        let read = || self.trace.ok(self.record.as_ref()?.memory(self.hook.subagent.as_deref()));
        (self.read.memory.get_or_init(|| read().unwrap_or_default()).clone(), is_busy)
    }

    fn session(&self, need: Need) -> &Followed {
        let kept = if need == Need::Whole { &self.read.whole } else { &self.read.latest };
        kept.get_or_init(|| follow::follow(self, need))
    }

    fn settings(&self) -> Settings {
        self.config().settings(self.hook.model.as_deref(), None)
    }

    fn rules(&self) -> Rules {
        let load = || {
            let rules = rules::load(Some(&self.trusted_notes()), self.record.as_ref());
            rules.errors.iter().chain(&rules.flaw).for_each(|error| self.trace.fault(error));
            rules
        };
        self.read.rules.get_or_init(load).clone()
    }

    fn pin_scopes(&self) -> Vec<String> {
        let load = || {
            let note =
                self.trust.has_record().then(|| self.notes().shared(NoteKind::State).ok()?);
            let mut scopes = self.trust.last_scopes();
            scopes.extend(note.iter().flatten().flat_map(|it| constraints::scopes_in(&it.text)));
            scopes
        };
        self.read.scopes.get_or_init(load).clone()
    }

    fn plain_rules(&self) -> &[PlainRule] {
        let read = || self.trace.ok(self.record.as_ref()?.plain_rules());
        self.read.plain_rules.get_or_init(|| read().unwrap_or_default())
    }

    fn pins_of(&self, agent: &str, session: &str) -> Vec<SessionPin> {
        self.state().map(|state| state.record(agent, session).pins().0).unwrap_or_default()
    }

    fn plain_rules_of(&self, agent: &str, session: &str) -> Vec<PlainRule> {
        let Some(record) = self.state().map(|state| state.record(agent, session)) else {
            return Vec::new();
        };
        let stored = || PlainRules { all: record.plain_rules().unwrap_or_default(), heard: 0 };
        let logged = self.source(agent, session).map(|it| it.analysis.ledger.plain.clone());
        let mut plain = logged.unwrap_or_else(stored);
        plain.set_carried(&record.memory(None).unwrap_or_default().carry.rules);
        plain.to_carry()
    }

    fn pin_requests(&self) -> Vec<(String, Option<PinRequest>)> {
        inbox::requests(self.project())
    }

    fn config_problems(&self) -> ConfigProblems {
        let config = self.config();
        ConfigProblems {
            errors: [&self.config_errors[..], &config.warnings].concat(),
            trust_error: self.trust.error.as_ref().map(ToString::to_string),
            waiting: [&config.waiting[..], &config.kept].concat(),
            is_reviewed: self.trust.is_reviewed(),
        }
    }

    fn was_told(&self, fact: &str) -> bool {
        let read = || self.state().map(|state| state.told(self.project())).unwrap_or_default();
        self.read.told.get_or_init(read).contains(&told::line(fact))
    }

    fn disk(&self) -> &dyn Disk {
        &RealDisk
    }

    fn outer_guards(&self) -> Option<(String, Policy)> {
        let root = &self.project().root;
        let is_nested = !self.trust.is_reviewed() && !root.join(".git").exists();
        let outer = Project::around(root.parent().filter(|_| is_nested)?);
        let trust = Some(Trust::of(&self.app.env, &outer)).filter(Trust::has_record)?;
        Some((outer.root.to_string_lossy().into_owned(), trust.config().policy))
    }

    fn matches_no_file(&self, pattern: &str) -> bool {
        matching::matches_nothing(self.project(), pattern)
    }

    fn files(&self, patterns: &[&str]) -> Files {
        matching::stamps(self.project(), patterns)
    }

    fn content(&self, path: &str) -> Content {
        let full = self.project().root.join(path);
        let Ok(meta) = fs::metadata(&full) else { return Content::Missing };
        let real = fs::canonicalize(&full).unwrap_or_default();
        let reason =
            if secret_files::is_listed(path) || secret_files::is_listed(&real.to_string_lossy()) {
                "it is a secrets file"
            } else if self.project().inside(path).is_err() {
                "it leads out of the project"
            } else if meta.len() > MAX_COPY {
                "it is over 1 MiB"
            } else if let Ok(Some(text)) = project::read_text(&full) {
                return Content::Text(text);
            } else {
                "it is not a text file"
            };
        Content::Withheld(reason.to_owned(), meta.len(), project::modified(&real))
    }

    fn size(&self, file: &Path) -> Option<u64> {
        fs::metadata(file).ok().filter(fs::Metadata::is_file).map(|meta| meta.len())
    }

    fn whole_output(&self) -> Option<String> {
        let file = self.hook.shown.whole.as_ref();
        let file = file.filter(|file| self.size(file).is_some_and(|size| size <= MAX_OUTPUT))?;
        Some(text::decode(&self.trace.ok(fs::read(file))?).into_owned())
    }

    fn snapshot(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.record.as_ref()?.snapshot(name)).ok()
    }

    fn own_files(&self) -> Vec<String> {
        self.notes().own_files()
    }

    fn has_notes(&self) -> bool {
        let exists = |kind| self.project().root.join(self.notes().shared_path(kind)).exists();
        [NoteKind::State, NoteKind::Handoff, NoteKind::Progress].into_iter().any(exists)
    }

    fn inquiry(&self) -> Inquiry {
        self.trace.ok(notebook::inquiry(&self.trusted_notes())).unwrap_or_default()
    }

    fn surroundings(&self, ledger: &Ledger) -> Surroundings {
        let gather = || draft::surroundings(&self.app, self.log(), None, ledger, &self.notes());
        self.read.surroundings.get_or_init(gather).clone()
    }

    fn own_handoff(&self) -> (Option<String>, Option<Millis>) {
        // A stranger cannot know the session's id, so a note that names it is the user's.
        let is_own = |note: &Note| is_of(note, self.agent.name(), &self.hook.session);
        let in_project = || {
            // Most notes are another session's, which is cheaper to find out than what is trusted.
            self.notes().handoff().ok()?.filter(is_own)?;
            TrustedNotes::new(self.trust.clone(), self.notes(), Asker::User)
                .handoff()
                .ok()?
                .filter(is_own)
        };
        let read = || {
            let (note, record) = (in_project(), self.record.as_ref());
            let asked = record
                .and_then(SessionRecord::handed_off)
                .max(note.as_ref().and_then(|it| it.modified));
            (note.or_else(|| record?.handoff().ok()?).map(|note| note.text), asked)
        };
        self.read.handoff.get_or_init(read).clone()
    }

    fn cleared(&self) -> Option<Ending> {
        let take = || self.state()?.take_cleared(self.project(), self.agent.name(), self.app.now);
        self.read.cleared.get_or_init(take).clone()
    }

    fn brief(&self, Ending { agent, session, .. }: &Ending, room: usize) -> Option<String> {
        let saved = self.trace.ok(self.state()?.record(agent, session).handoff())??;
        let notes = self.trusted_notes();
        let shared = |kind| self.trace.ok(notes.shared(kind))?;
        // The project's note is the one that the agent can open, if it is still of that session.
        let path = match notes.handoff().ok().flatten().filter(|note| is_of(note, agent, session)) {
            Some(note) => note.path,
            None => self.app.short_path(&saved.path),
        };
        let (state, progress) = (shared(NoteKind::State), shared(NoteKind::Progress));
        Some(
            brief::Notes { state, progress, handoff: Some(Note { path, ..saved }) }
                .brief(self.project(), room),
        )
    }

    fn recent(&self) -> Recent {
        self.read.recent.get_or_init(|| recent::recent(self)).clone()
    }

    fn brief_of(&self, earlier: &Earlier, room: usize) -> Option<String> {
        let notes = self.read.earlier.get_or_init(|| recent::notes_of(self, earlier).map(Box::new));
        Some(notes.as_ref()?.brief(self.project(), room))
    }

    fn earlier_work(&self, cleared: Option<&str>) -> Option<Hint> {
        hint::earlier_work(self, cleared)
    }

    fn read_history(&self) {
        self.history();
    }

    fn known_error(&self, key: u64) -> Option<KnownError> {
        let mut known = history::known_errors(&self.app)?.get(key)?.clone();
        known.fixes.retain(|it| history::is_kept(&self.app, &it.agent, &it.session, &it.path));
        Some(known).filter(|_| !self.decisions().has_dismissed_error(key))
    }

    fn traps(&self) -> &[Trap] {
        &self.decisions().traps
    }

    fn proposals(&self) -> &[Proposal] {
        self.read.proposals.get_or_init(|| {
            let in_force = learn::in_force(&self.app.here);
            let mut all = derot_learn::propose(self.history(), &in_force, self.decisions());
            // That no session used something can be known only from all of them.
            all.retain(|proposal| proposal.kind != ProposalKind::Unload);
            all
        })
    }

    fn mentioned(&self) -> Mentioned {
        let read = || self.state().map(|it| it.mentioned(self.project())).unwrap_or_default();
        self.read.mentioned.get_or_init(read).clone()
    }

    fn program(&self) -> String {
        trim::program(&self.app.env)
    }
}

fn is_of(note: &Note, agent: &str, session: &str) -> bool {
    Stamp::find(&note.text).is_ok_and(|stamp| stamp.is_some_and(|it| it.is_of(agent, session)))
}
