//! The doctor's findings: each fact, and under it the fix.

use derot_app::app::App;
use derot_app::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use derot_text::{text, time};

use crate::commands::doctor::Document;
use crate::setup::checkup::{Check, Status};
use crate::setup::show::fix;

const COLUMN: usize = 15;
const FAULTS: usize = 5;

pub fn render(app: &App, document: &Document) -> String {
    let mut page = Page::new(&app.env);
    let (seen, absent): (Vec<_>, Vec<_>) =
        document.agents.iter().partition(|a| !a.checks.is_empty());
    for agent in &seen {
        section(&mut page, agent.agent, &agent.checks);
    }
    let project = format!("project {}", app.short_path(&document.project));
    section(&mut page, &project, &document.checks);

    if !document.faults.is_empty() {
        page.line(BOLD, "faults in hooks");
        for faults in document.faults.iter().take(FAULTS) {
            let status = if faults.active { Status::Wrong } else { Status::Note };
            row(&mut page, &text::excerpt(&faults.agent, COLUMN - 5), status, &faults.cause);
            let ago = time::span(
                app.now - faults.last.as_deref().and_then(time::parse).unwrap_or(app.now),
            );
            let when = match faults.count {
                1 => format!("once, {ago} ago"),
                count => format!("{count} times, last {ago} ago"),
            };
            page.styled_entry(("", PLAIN), COLUMN, (&when, DIM));
        }
        if let Some(more @ 1..) = document.faults.len().checked_sub(FAULTS) {
            page.styled_entry(("", PLAIN), COLUMN, (&format!("and {more} more in --json"), DIM));
        }
        page.blank();
    }
    if !absent.is_empty() && !seen.is_empty() {
        let names: Vec<_> = absent.iter().map(|agent| agent.agent).collect();
        page.line(DIM, &format!("Not found on this machine: {}.", names.join(", ")));
    }
    let checks = seen.iter().flat_map(|agent| &agent.checks).chain(&document.checks);
    let wrong = checks.filter(|check| check.status == Status::Wrong).count()
        + document.faults.iter().filter(|faults| faults.active).count();
    match wrong {
        0 if seen.iter().any(|agent| agent.installed && agent.firing.is_none()) => {
            page.line(
                GREEN,
                "Nothing wrong so far. Run this again after a prompt, to see hooks fire.",
            );
        }
        0 => page.line(GREEN, "All is well."),
        _ => page.line(RED, &format!("{} to fix.", text::count(wrong, "thing"))),
    }
    page.finish()
}

fn section(page: &mut Page, title: &str, checks: &[Check]) {
    page.line(BOLD, title);
    for check in checks {
        row(page, check.check, check.status, &check.message);
        fix(page, COLUMN, check);
    }
    page.blank();
}

/// Each status has a mark as well as a colour, for output without colours.
fn row(page: &mut Page, name: &str, status: Status, message: &str) {
    let (mark, style) = match status {
        Status::Ok => (' ', DIM),
        Status::Note => ('-', YELLOW),
        Status::Wrong => ('!', RED),
    };
    page.entry(&format!("{mark} {name}"), style, COLUMN, message);
}
