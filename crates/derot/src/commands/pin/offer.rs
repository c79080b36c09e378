//! Offers the guard that says what a new pin says.

use derot_app::app::App;
use derot_app::terminal;
use derot_learn::{guard_flags, shell_quoted};
use derot_session::guard::Guard;
use derot_text::words::sentences;

pub fn mention(app: &App, rule: &str) {
    let checks = &app.here.config_or_default().checks;
    let guards = sentences(rule).filter_map(|sentence| Guard::drafted(sentence, checks));
    let flags: String = guards.map(|guard| guard_flags(&guard)).collect();
    if !flags.is_empty() {
        terminal::note(&format!("a guard can enforce it: derot pin {}{flags}", shell_quoted(rule)));
    }
}
