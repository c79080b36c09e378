//! What the user is asked to trust: all of a project the first time, and later only what changed.

use derot_app::app::App;
use derot_app::terminal::{BOLD, PLAIN, Page, safe};
use derot_notes::constraints::ProjectPin;
use derot_store::trust::{Content, Difference};

/// Empty for a project with no notes or config.
pub fn whole(app: &App, content: &Content) -> String {
    let config = safe(content.config.as_deref().unwrap_or_default());
    let config = config.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned);
    let notes = content.notes.iter().map(|note| safe(&note.path));
    page(
        app,
        [
            ("Pins, given to every session", pins(&content.pins)),
            ("Rules in other notes, given in a brief", pins(&content.other_rules)),
            ("Notes, quoted in the brief that `derot resume` prints", notes.collect()),
            (
                "Config, which may loosen guards, and whose reasons an agent is told",
                config.collect(),
            ),
        ],
    )
}

/// Empty if nothing waits.
pub fn difference(app: &App, changed: &Difference) -> String {
    let lines = |settings: &[String]| settings.iter().map(|line| safe(line)).collect();
    page(
        app,
        [
            ("New pins", pins(&changed.new_pins)),
            ("Removed pins, in force until you agree", pins(&changed.removed_pins)),
            ("New settings in .derot/config.toml", lines(&changed.new_settings)),
            ("Removed settings, in force until you agree", lines(&changed.removed_settings)),
        ],
    )
}

pub fn pins(pins: &[ProjectPin]) -> Vec<String> {
    pins.iter().map(|pin| safe(&pin.to_string())).collect()
}

fn page(app: &App, parts: [(&str, Vec<String>); 4]) -> String {
    let mut page = Page::new(&app.env);
    for (title, lines) in parts.iter().filter(|(_, lines)| !lines.is_empty()) {
        page.line(BOLD, title);
        lines.iter().for_each(|line| page.entry("", PLAIN, 2, line));
    }
    page.finish()
}
