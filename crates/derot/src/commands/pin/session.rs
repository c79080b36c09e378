//! A session's own pins, from the command line. An agent's command can only leave a request, which
//! the next hook checks against the user's words.

use anyhow::{Context, Result, ensure};
use derot_agents::Host;
use derot_app::app::App;
use derot_app::session::select;
use derot_app::{rules, terminal};
use derot_live::rules::Rules;
use derot_live::world::PinRequest;
use derot_notes::constraints::ProjectPin;
use derot_session::pins::{self, By};
use derot_store::inbox;
use derot_store::record::SessionRecord;
use derot_store::state::State;
use derot_text::text;

use super::list::{ListedPin, Scope};

struct Current {
    name: String,
    record: SessionRecord,
    rules: Rules,
}

pub fn pins(app: &App) -> Vec<ListedPin> {
    let Some(Current { name, rules, .. }) = current(app) else { return Vec::new() };
    rules.errors.iter().for_each(|error| terminal::warn(&format!("a pin is left out: {error}")));
    let pin = |pin: &pins::SessionPin| ListedPin {
        waits: false,
        rule: ProjectPin { text: pin.text.clone(), path: None },
        scope: Scope::Session,
        source: name.clone(),
        guards: Vec::new(),
    };
    rules.pins.iter().filter(|pin| !pin.lifted).map(pin).collect()
}

pub fn remove(app: &App, rule: &ProjectPin) -> Result<()> {
    let Current { name, record, .. } = current(app).context("the session has gone")?;
    let text = rule.text.clone();
    record.keep_pin(&pins::SessionPin { text, by: By::User, time: Some(app.now), lifted: true })?;
    terminal::note(&format!("lifted in {name}: {rule}"));
    Ok(())
}

pub fn request(app: &App, agent: &dyn Host, words: &str, is_plain: bool) -> Result<()> {
    ensure!(
        is_plain,
        "only the user can scope a pin or add a guard\nthey can run this in a terminal of their own"
    );
    let notes = app.here.notes()?;
    let session = agent.calling_session(&app.env);
    inbox::post(&notes, &PinRequest { pin: words.to_owned(), session, time: app.now })?;
    terminal::note("if these are the user's words, their whole sentence is pinned for the session");
    Ok(())
}

/// The calling session, else the one that hooks last heard from here, else the project's newest.
fn current(app: &App) -> Option<Current> {
    let (state, project) = (State::open(&app.env)?, &app.here.project);
    let calling =
        derot_agents::hosts().find_map(|agent| Some((agent, agent.calling_session(&app.env)?)));
    let heard = || {
        let agent =
            derot_agents::hosts().max_by_key(|agent| state.last_fired(agent.name(), project))?;
        Some((agent, state.last_session(agent.name(), project)?))
    };
    let mut logs = select::discover(app, Some(&project.root));
    logs.retain(|log| log.parent.is_none());
    let hooked = logs.iter().filter_map(|log| Some((log.agent.integration().host?, log)));
    let newest =
        || hooked.max_by_key(|(_, log)| log.modified).map(|(agent, log)| (agent, log.id.clone()));
    let (agent, id) = calling.or_else(heard).or_else(newest)?;
    let record = state.record(agent.name(), &id);
    let mut rules = rules::load(None, Some(&record));
    if let Some(log) = logs.into_iter().find(|log| log.id == id)
        && let Ok(selected) = select::named(app, log, None)
    {
        let by_agent = app.here.config().is_ok_and(|config| config.hooks.agent_pins);
        rules.take_in(&selected.session.analysis.ledger, by_agent);
    }
    Some(Current {
        name: format!("{} session {}", agent.name(), text::short_id(&id)),
        record,
        rules,
    })
}
