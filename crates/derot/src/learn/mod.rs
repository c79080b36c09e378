//! Gathers what `derot-learn` needs from this machine, for `learn`, `init`, reports and hooks.

pub mod decide;
pub mod history;
pub mod show;

use std::fs;

use derot_agents::Log;
use derot_agents::startup::Scene;
use derot_app::app::{App, Site};
use derot_app::session::select;
use derot_learn::{Decisions, InForce, PastSession, Proposal, WrittenRule};
use derot_live::memory::Mentioned;
use derot_notes::constraints;
use derot_store::cache::Cache;
use derot_store::notes::{NoteKind, Notes};
use derot_store::state::State;
use derot_store::survey::Survey;
use derot_views::audit::{self, Mode};
use derot_views::lint::Document;

/// The proposals from these logs of the project in `folder`, which need not exist on this machine.
/// Best first, and without those that are decided or in force.
pub fn proposals(app: &App, folder: &str, logs: &[Log], cache: Option<&Cache>) -> Vec<Proposal> {
    let site = app.site_of(folder);
    let project = site.as_ref().map(|site| &site.project);
    let sessions = history::read(app, project, logs, cache);
    match site {
        Some(site) => {
            let decided = State::open(&app.env).and_then(|it| it.decisions(&site.project).ok());
            for_site(app, &site, &sessions, &decided.unwrap_or_default())
        }
        None => derot_learn::propose(&sessions, &InForce::default(), &Decisions::default()),
    }
}

/// The same for all the sessions of the project here.
pub fn here(app: &App, cache: Option<&Cache>) -> Vec<Proposal> {
    let root = &app.here.project.root;
    proposals(app, &root.to_string_lossy(), &select::discover(app, Some(root)), cache)
}

pub fn for_site(
    app: &App,
    site: &Site,
    sessions: &[PastSession],
    decided: &Decisions,
) -> Vec<Proposal> {
    if sessions.is_empty() {
        return Vec::new();
    }
    let in_force = InForce { written: written_rules(app, site), ..in_force(site) };
    derot_learn::propose(sessions, &in_force, decided)
}

/// Without the rules files, which take a listing of the project to find.
pub fn in_force(site: &Site) -> InForce {
    let config = site.config_or_default();
    let note = Notes { project: &site.project, config }.shared(NoteKind::State).ok().flatten();
    let pins = note.iter().flat_map(|note| constraints::read(&note.text));
    InForce {
        pins: pins.map(|pin| derot_text::text::safe(&pin.text)).collect(),
        guards: config.policy.guards.clone(),
        checks: config.checks.clone(),
        written: Vec::new(),
    }
}

/// Notes that the user has seen these, so that no session's start mentions them.
pub fn mark_seen(app: &App, proposals: &[Proposal]) {
    if let Some(state) =
        State::open(&app.env).filter(|_| !proposals.is_empty() && !app.is_run_by_agent())
    {
        let ids = proposals.iter().map(|it| it.id.clone()).collect();
        state.mark_mentioned(&app.here.project, Mentioned { time: Some(app.now), ids }).ok();
    }
}

/// The guards that `audit` would draft from the project's own rules files.
fn written_rules(app: &App, site: &Site) -> Vec<WrittenRule> {
    let (project, mut all) = (&site.project, Vec::new());
    let world = Survey::new(project, &app.env);
    // Files in the project's folders are loaded only at times, and give no guard.
    let startups =
        derot_agents::startups(&Scene { env: &app.env, root: &project.root, listed: &[] });
    let mut seen = std::collections::HashSet::new();
    for file in startups.iter().flat_map(|it| &it.files).filter(|it| it.mode == Mode::Always) {
        let Some(name) = file.path.strip_prefix(&project.root).ok().and_then(|it| it.to_str())
        else {
            continue;
        };
        // An import or a link may lead to any file on the machine, and those are never quoted.
        let real = project.inside(name).ok().and_then(|path| fs::canonicalize(path).ok());
        let is_prose = |path: &std::path::PathBuf| {
            path.extension().is_some_and(|it| it == "md" || it == "mdc")
        };
        if real.filter(is_prose).is_some_and(|real| seen.insert(real)) {
            let audited = audit::check(&Document::new(name, &file.text), Mode::Always, &[], &world);
            let rule = |(_, guard)| WrittenRule { file: derot_text::text::safe(name), guard };
            all.extend(audited.drafts.into_iter().map(rule));
        }
    }
    all
}
