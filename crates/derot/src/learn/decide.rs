//! Carries out the user's decision on a proposal.

use anyhow::{Context, Error, Result};
use derot_app::app::App;
use derot_app::pin_files::Files;
use derot_app::{terminal, trust};
use derot_learn::{Change, Decisions, Proposal, Trap};
use derot_notes::constraints::ProjectPin;
use derot_session::guard::Guard;
use derot_store::config::{GuardTable, PROJECT_CONFIG, Strings};
use derot_store::state::State;
use derot_text::text;
use derot_views::audit::draft;

/// `wording` is the proposal's text, or what the user has made of it.
pub fn accept(app: &App, proposal: &Proposal, wording: &str) -> Result<()> {
    let pin = ProjectPin::checked(wording, None).map_err(Error::msg)?;
    let mut trap = None;
    match &proposal.change {
        Change::Pin => add_pin(app, &pin, &GuardTable::default())?,
        Change::PinWithGuard(guard) => {
            add_pin(app, &pin, &table(guard)?)?;
            terminal::note(&format!("guard: {}", draft::describe(guard)));
        }
        Change::Guard(guard) => add_guard(app, &pin.text, guard)?,
        Change::PinWithCheck(command) => {
            add_check(app, command)?;
            add_pin(app, &pin, &GuardTable::default())?;
        }
        Change::Trap(known) => {
            trap = Some(Trap {
                id: proposal.id.clone(),
                text: pin.text.clone(),
                known: known.clone(),
            });
        }
        Change::Advice => {
            terminal::note("derot only advises here: turn it off in the agent's own settings")
        }
    }
    let is_trap = trap.is_some();
    record(app, |decisions| {
        decisions.close(proposal, true);
        decisions.traps.extend(trap);
    })?;
    if is_trap {
        terminal::note(&format!("new sessions will be told: {}", pin.text));
    }
    Ok(())
}

pub fn dismiss(app: &App, proposal: &Proposal) -> Result<()> {
    record(app, |decisions| decisions.close(proposal, false))?;
    terminal::note(&format!("dismissed {}; it will not be proposed again", proposal.id));
    Ok(())
}

pub fn drop_trap(app: &App, id: &str) -> Result<()> {
    record(app, |decisions| {
        decisions.traps.retain(|trap| trap.id != id);
        decisions.closed.iter_mut().filter(|it| it.id == id).for_each(|it| it.accepted = false);
    })?;
    terminal::note(&format!("new sessions will no longer be told of {id}"));
    Ok(())
}

fn record(app: &App, change: impl FnOnce(&mut Decisions)) -> Result<()> {
    let state = State::open(&app.env).context("there is no state folder, as HOME is not set")?;
    Ok(state.decide(&app.here.project, change)?)
}

fn add_pin(app: &App, pin: &ProjectPin, guard: &GuardTable) -> Result<()> {
    let mut files = Files::lock(app)?;
    warn_unless_trusted(files.add(app, pin, guard)?.trusted);
    terminal::note(&format!("pinned in {}: {}", files.path, pin.text));
    Ok(())
}

fn add_guard(app: &App, reason: &str, guard: &Guard) -> Result<()> {
    let (mut files, table) = (Files::lock(app)?, table(guard)?);
    files.config.add_guard(reason, &table)?;
    let alone = table.alone(reason).map_err(Error::msg)?;
    save_config(app, &files, &alone)?;
    terminal::note(&format!("added a guard to {PROJECT_CONFIG}: {}", draft::describe(guard)));
    Ok(())
}

fn add_check(app: &App, command: &str) -> Result<()> {
    let mut files = Files::lock(app)?;
    let alone = files.config.add_check(command)?;
    save_config(app, &files, &alone)?;
    terminal::note(&format!("added {} to `checks` in {PROJECT_CONFIG}", text::code(command)));
    Ok(())
}

/// Trusts the settings in `added`, and nothing else that the file may hold.
fn save_config(app: &App, files: &Files<'_>, added: &str) -> Result<()> {
    let trust = trust::before_writing(app, &app.here.project);
    warn_unless_trusted(trust.and_then(|trust| trust.accept_settings(added)));
    Ok(files.config.save().map(drop)?)
}

fn warn_unless_trusted(trusted: Result<(), derot_store::Error>) {
    if let Err(error) = trusted {
        terminal::warn(&format!("it waits for `derot trust`: {error}"));
    }
}

fn table(guard: &Guard) -> Result<GuardTable> {
    let required = guard.require.iter().flat_map(|all| all.split(" && ")).map(str::to_owned);
    let table = GuardTable {
        deny_read: Strings(guard.deny_read.clone()),
        deny_write: Strings(guard.deny_write.clone()),
        deny_command: Strings(guard.deny_command.clone()),
        before: Strings(guard.before.clone()),
        require: Strings(required.collect()),
        ..GuardTable::default()
    };
    table.check().map_err(Error::msg)?;
    Ok(table)
}
