//! Offers the guard that says what a new pin says.

use derot_app::app::App;
use derot_app::terminal;
use derot_session::guard::Guard;
use derot_text::words::sentences;

pub fn mention(app: &App, rule: &str) {
    let checks = &app.here.config_or_default().checks;
    let guards = sentences(rule).filter_map(|sentence| Guard::drafted(sentence, checks));
    let flags: String = guards.map(|guard| flags(&guard)).collect();
    if !flags.is_empty() {
        terminal::note(&format!("a guard can enforce it: derot pin {}{flags}", quoted(rule)));
    }
}

fn flags(guard: &Guard) -> String {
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
    each.map(|(flag, value)| format!(" {flag} {}", quoted(value))).collect()
}

/// For a shell.
fn quoted(text: &str) -> String {
    match text.contains('\'') && !text.contains(['"', '`', '$', '\\', '!']) {
        true => format!("\"{text}\""),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
