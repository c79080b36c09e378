//! Proposals, for a person to read.

use derot_app::app::App;
use derot_app::terminal::{BOLD, DIM, PLAIN, Page};
use derot_learn::{Change, Evidence, Proposal};
use derot_text::{text, time};
use derot_views::audit::draft;

const COLUMN: usize = 15;
const EVIDENCE_SHOWN: usize = 3;
const AT_INIT: usize = 3;

pub fn whole(app: &App, proposal: &Proposal) -> String {
    let mut page = Page::new(&app.env);
    heading(&mut page, proposal);
    for evidence in proposal.evidence.iter().take(EVIDENCE_SHOWN) {
        let quote = text::shorten(&evidence.text, 120);
        page.detail(COLUMN, DIM, &format!("{}: {quote}", place(evidence)));
    }
    page.detail(COLUMN, PLAIN, &effect(&proposal.change));
    page.finish()
}

/// The best few, for `init`. Empty if there are none.
pub fn best(app: &App, proposals: &[Proposal]) -> String {
    if proposals.is_empty() {
        return String::new();
    }
    let mut page = Page::new(&app.env);
    page.blank();
    page.line(BOLD, "Your past sessions here suggest:");
    proposals.iter().take(AT_INIT).for_each(|proposal| heading(&mut page, proposal));
    page.line(PLAIN, "See the evidence, and accept or dismiss each: derot learn");
    page.finish()
}

fn heading(page: &mut Page, proposal: &Proposal) {
    let label = format!("{} {}", proposal.id, proposal.kind.name());
    page.styled_entry((&label, DIM), COLUMN, (&proposal.text, BOLD));
    page.detail(COLUMN, PLAIN, &proposal.why);
}

fn place(evidence: &Evidence) -> String {
    let date = time::date(evidence.time).map(|date| format!("{date} ")).unwrap_or_default();
    let line = evidence.line.map(|line| format!(", line {line}")).unwrap_or_default();
    format!("{date}{} {}{line}", evidence.agent, text::short_id(&evidence.session))
}

fn effect(change: &Change) -> String {
    match change {
        Change::Pin => "Accepting pins it to the project.".to_owned(),
        Change::PinWithGuard(guard) => {
            format!("Accepting pins it, with a guard to {}.", draft::describe(guard))
        }
        Change::Guard(guard) => format!("Accepting adds a guard to {}.", draft::describe(guard)),
        Change::PinWithCheck(_) => {
            "Accepting pins it, and adds the command to `checks`.".to_owned()
        }
        Change::Trap(_) => {
            "Accepting tells each new session, even once these logs are gone.".to_owned()
        }
        Change::Advice => "This is advice: change it in the agent's own settings.".to_owned(),
    }
}
