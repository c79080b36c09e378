//! What hooks would have done in recent sessions: counts, and the latest examples.

use derot_text::text::{self, count};

use super::{BOLD, DIM, PLAIN, Page};
use crate::app::App;
use crate::session::replay::{Deed, Replayed};

const EXAMPLES: usize = 2;
/// What was done, in words on either side of how often.
const DEEDS: [(Deed, &str, &str, &str); 5] = [
    (Deed::Denied, "denied", "call", ""),
    (Deed::SentBack, "sent the agent back", "time", ""),
    (Deed::Fault, "told the agent of", "fault", ""),
    (Deed::Restored, "restored the rules and the state of the work after", "compaction", ""),
    (Deed::Notice, "given you", "notice", " of a filling context"),
];

pub fn render(app: &App, sessions: &[Replayed]) -> String {
    let span = match sessions.len() {
        0 => return String::new(),
        1 => "session".to_owned(),
        n => format!("{n} sessions"),
    };
    let cut = sessions.iter().any(|session| session.is_cut);
    let cut = if cut { " (only the start of a long one)" } else { "" };
    let lead = format!("In this project's last {span}{cut}, derot would have");
    let mut page = Page::new(app);
    match sessions.iter().all(|session| session.acts.is_empty()) {
        true => page.line(PLAIN, &format!("{lead} had nothing to say.")),
        false => page.line(BOLD, &format!("{lead}:")),
    }
    for (deed, verb, noun, rest) in DEEDS {
        let acts = sessions.iter().flat_map(|it| it.acts.iter().rev().map(move |act| (it, act)));
        let acts: Vec<_> = acts.filter(|(_, act)| act.deed == deed).collect();
        if acts.is_empty() {
            continue;
        }
        page.markdown(&format!("- {verb} {}{rest}", count(acts.len(), noun)));
        let shown = if deed == Deed::Notice { 1 } else { EXAMPLES };
        for (session, act) in acts.iter().filter(|(_, act)| !act.text.is_empty()).take(shown) {
            let line = act.line.map(|line| format!(", line {line}")).unwrap_or_default();
            let example = format!("{}{line}: {}", session.name, text::shorten(&act.text, 180));
            page.styled_entry(("", PLAIN), 4, (&example, DIM));
        }
    }
    page.blank();
    page.finish()
}
