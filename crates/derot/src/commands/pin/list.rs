//! The pins of every scope, numbered as `--list` shows them and `--remove` names them.

use anyhow::{Result, bail};
use derot_app::app::App;
use derot_app::terminal::{self, DIM, Page};
use derot_notes::constraints::ProjectPin;
use derot_store::config::{GuardTable, Strings};
use derot_text::text::{self, code};
use serde::Serialize;

pub struct ListedPin {
    /// The rule as it is stored. Mask it before printing it.
    pub rule: ProjectPin,
    pub scope: Scope,
    /// The note or the session that holds it.
    pub source: String,
    pub guards: Vec<GuardTable>,
    /// No agent is given it until the user runs `derot trust`.
    pub waits: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Project,
    Session,
}

pub fn all(app: &App) -> Result<Vec<ListedPin>> {
    Ok(super::project::pins(app)?.into_iter().chain(super::session::pins(app)).collect())
}

/// By its whole text, its number, or a part that only one pin has.
pub fn find<'a>(pins: &'a [ListedPin], name: &str) -> Result<&'a ListedPin> {
    let such = |fits: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..pins.len()).filter(|at| fits(&terminal::safe(&pins[*at].rule.to_string()))).collect()
    };
    let mut found = such(&|rule| rule == name);
    if found.is_empty() {
        found = (0..pins.len()).filter(|at| terminal::safe(&pins[*at].rule.text) == name).collect();
    }
    if found.is_empty() {
        found = match name.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|at| *at < pins.len()).into_iter().collect(),
            Err(_) => such(&|rule| rule.to_lowercase().contains(&name.to_lowercase())),
        };
    }
    let line =
        |at: &usize| format!("\n{}  {}", at + 1, text::excerpt(&pins[*at].rule.to_string(), 90));
    match found.as_slice() {
        [at] => Ok(&pins[*at]),
        [] => bail!("no pin matches `{name}`\nsee `derot pin --list`"),
        many => bail!(
            "`{name}` matches {} pins, so none was removed; give its number{}",
            many.len(),
            many.iter().take(10).map(line).collect::<String>()
        ),
    }
}

pub fn show(app: &App, json: bool) -> Result<()> {
    let pins = all(app)?;
    if json {
        return terminal::json_field("pins", &pins.iter().map(entry).collect::<Vec<_>>());
    }
    if pins.is_empty() {
        terminal::note("no pins; add one with: derot pin \"Never edit db/\"");
        return Ok(());
    }
    let mut page = Page::new(&app.env);
    for (index, pin) in pins.iter().enumerate() {
        if index == 0 || pins[index - 1].source != pin.source {
            page.line(terminal::BOLD, &terminal::safe(&pin.source));
        }
        page.entry(&(index + 1).to_string(), DIM, 4, &terminal::safe(&pin.rule.to_string()));
        if pin.waits {
            page.styled_entry(("", DIM), 4, ("waits for `derot trust`", DIM));
        }
        for guard in &pin.guards {
            page.styled_entry(("", DIM), 4, (&format!("guard: {}", describe(guard)), DIM));
        }
    }
    terminal::print(&page.finish())?;
    derot_app::trust::mention_waiting(app, &app.here.notes()?);
    Ok(())
}

pub fn describe(guard: &GuardTable) -> String {
    let lists = [
        ("no reading", &guard.deny_read),
        ("no changing", &guard.deny_write),
        ("no running", &guard.deny_command),
    ];
    let coded = |list: &[String]| list.iter().map(|p| code(p)).collect::<Vec<_>>().join(", ");
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let mut parts: Vec<_> = lists.map(|(lead, list)| format!("{lead} {}", coded(list))).collect();
    if !guard.before.is_empty() {
        parts.push(format!("{} must pass before {}", coded(&guard.require), coded(&guard.before)));
    }
    terminal::safe(&parts.join("; "))
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Entry {
    text: String,
    path: Option<String>,
    scope: Scope,
    source: String,
    guards: Vec<GuardTable>,
    waits: bool,
}

fn entry(pin: &ListedPin) -> Entry {
    let all = |list: &[String]| list.iter().map(|text| terminal::safe(text)).collect();
    let guard = |guard: &GuardTable| GuardTable {
        deny_read: Strings(all(&guard.deny_read)),
        deny_write: Strings(all(&guard.deny_write)),
        deny_command: Strings(all(&guard.deny_command)),
        before: Strings(all(&guard.before)),
        require: Strings(all(&guard.require)),
        ..GuardTable::default()
    };
    Entry {
        text: terminal::safe(&pin.rule.text),
        path: pin.rule.path.as_deref().map(terminal::safe),
        scope: pin.scope,
        source: terminal::safe(&pin.source),
        guards: pin.guards.iter().map(guard).collect(),
        waits: pin.waits,
    }
}
